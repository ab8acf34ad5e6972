//! Loops, conditionals and switches.

use shardwright_ir::{Attr, AttrId, DYNAMIC, Key, OpKind, Scalar, Shape, Shaped, Type, TypeId};

use super::Parser;
use super::draft::Draft;
use super::region::{Argument, Arguments, Entry};
use crate::error::Parse;

impl<'a> Parser<'a> {
    /// An argument whose type is `index` until the text says otherwise.
    fn untyped_argument(&mut self, arguments: &mut Arguments) -> Parse {
        let name = self.new_name()?;
        arguments.push(Argument { name, ty: TypeId::INDEX, location: self.location()? });
        Ok(())
    }

    /// `(%argument = %operand, ..)`.
    pub(super) fn assignments(
        &mut self,
        op: &mut Draft<'a>,
        group: u8,
        arguments: &mut Arguments,
    ) -> Parse {
        self.list(b"()", |parser| {
            parser.untyped_argument(arguments)?;
            parser.expect(b'=')?;
            parser.operand(op, group)
        })
    }

    /// Gives `types`, which were read from `start`, to `group` and to the last arguments.
    pub(super) fn type_assignments(
        &self,
        op: &mut Draft<'a>,
        group: u8,
        arguments: &mut [Argument],
        types: &[TypeId],
        start: usize,
    ) -> Parse {
        for (argument, &ty) in arguments.iter_mut().rev().zip(types.iter().rev()) {
            argument.ty = ty;
        }
        self.assign_types(op.operands.iter_mut().filter(|it| it.group == group), types, start)
    }

    /// `keyword(%argument = %init) -> (type)`, if it is next.
    fn carried_values(
        &mut self,
        op: &mut Draft<'a>,
        keyword: &str,
        group: u8,
        arguments: &mut Arguments,
    ) -> Parse {
        if !self.eat_token(keyword) {
            return Ok(());
        }
        self.assignments(op, group, arguments)?;
        self.expect_token("->")?;
        let start = self.start();
        let types = self.result_types()?;
        self.type_assignments(op, group, arguments, &types, start)?;
        op.results = types;
        Ok(())
    }

    pub(super) fn scf_for(&mut self, op: &mut Draft<'a>) -> Parse {
        if self.eat_token("unsigned") {
            op.entries.push((Key::UNSIGNED_CMP, AttrId::UNIT));
        }
        let mut arguments = Arguments::new();
        self.untyped_argument(&mut arguments)?;
        for token in ["=", "to", "step"] {
            self.expect_token(token)?;
            self.operand(op, 0)?;
        }
        self.carried_values(op, "iter_args", 1, &mut arguments)?;
        if self.eat(b':') {
            arguments[0].ty = self.ty()?;
        }
        for bound in &mut op.operands[..3] {
            bound.ty = Some(arguments[0].ty);
        }
        self.region(op, Entry::with(&arguments).ending_in(OpKind::ScfYield))?;
        self.attributes(op)
    }

    pub(super) fn scf_if(&mut self, op: &mut Draft<'a>) -> Parse {
        self.operand_of(op, 0, TypeId::BOOL)?;
        op.results = self.arrow_types()?;
        self.branches(op, Entry::with(&[]).ending_in(OpKind::ScfYield))
    }

    fn branches(&mut self, op: &mut Draft<'a>, entry: Entry<'_>) -> Parse {
        self.region(op, entry)?;
        if self.eat_token("else") {
            self.region(op, entry)?;
        } else {
            op.regions.push(self.empty_region());
        }
        self.attributes(op)
    }

    /// `scf.while` and `tosa.while_loop`.
    pub(super) fn while_loop(&mut self, op: &mut Draft<'a>) -> Parse {
        let mut arguments = Arguments::new();
        if self.peek() == b'(' {
            self.assignments(op, 0, &mut arguments)?;
        }
        self.expect(b':')?;
        let start = self.start();
        let (inputs, results) = self.signature()?;
        op.results = results;
        self.type_assignments(op, 0, &mut arguments, &inputs, start)?;
        self.region(op, Entry::with(&arguments))?;
        self.expect_token("do")?;
        self.region(op, Entry::default())?;
        self.keyword_attributes(op)
    }

    /// The bounds or steps of a loop nest, one for each of `count` loops.
    fn bounds(&mut self, op: &mut Draft<'a>, group: u8, count: usize) -> Parse<Shape> {
        let (start, first) = (self.start(), op.operands.len());
        let constants = self.mixed(op, group, b"()")?;
        for operand in &mut op.operands[first..] {
            operand.ty = Some(TypeId::INDEX);
        }
        if constants.len() != count {
            return Err(
                self.error_from(start, format!("expected one entry for each of {count} loops"))
            );
        }
        if op.kind == OpKind::ScfParallel && constants.iter().any(|&entry| entry != DYNAMIC) {
            return Err(self.error_from(start, "`scf.parallel` takes values here, not numbers"));
        }
        Ok(constants)
    }

    /// `= (lower) to (upper) step (step)`.
    fn ranges(&mut self, op: &mut Draft<'a>, count: usize) -> Parse<[Shape; 3]> {
        let mut ranges = [const { Shape::new_const() }; 3];
        for (group, token) in ["=", "to", "step"].into_iter().enumerate() {
            self.expect_token(token)?;
            ranges[group] = self.bounds(op, group as u8, count)?;
        }
        Ok(ranges)
    }

    pub(super) fn scf_forall(&mut self, op: &mut Draft<'a>) -> Parse {
        let mut arguments = Arguments::new();
        self.list(b"()", |parser| parser.untyped_argument(&mut arguments))?;
        let count = arguments.len();
        let ranges = if self.eat_token("in") {
            [Shape::from_elem(0, count), self.bounds(op, 1, count)?, Shape::from_elem(1, count)]
        } else {
            self.ranges(op, count)?
        };
        let keys = [Key::STATIC_LOWER_BOUND, Key::STATIC_UPPER_BOUND, Key::STATIC_STEP];
        for (key, constants) in keys.into_iter().zip(&ranges) {
            self.set_array(op, key, Scalar::Int(64), constants);
        }
        self.carried_values(op, "shared_outs", 3, &mut arguments)?;
        self.set_segments(op, 4);
        self.region(op, Entry::with(&arguments).ending_in(OpKind::ScfForallInParallel))?;
        self.attributes(op)
    }

    pub(super) fn scf_parallel(&mut self, op: &mut Draft<'a>) -> Parse {
        let mut arguments = Arguments::new();
        self.list(b"()", |parser| parser.untyped_argument(&mut arguments))?;
        self.ranges(op, arguments.len())?;
        if self.eat_token("init") {
            self.list(b"()", |parser| parser.operand(op, 3))?;
        }
        let start = self.start();
        let types = self.arrow_types()?;
        self.type_assignments(op, 3, &mut [], &types, start)?;
        op.results = types;
        self.set_segments(op, 4);
        self.region(op, Entry::with(&arguments).ending_in(OpKind::ScfReduce))?;
        self.attributes(op)
    }

    pub(super) fn scf_index_switch(&mut self, op: &mut Draft<'a>) -> Parse {
        self.operand_of(op, 0, TypeId::INDEX)?;
        self.attributes(op)?;
        if self.eat_token("->") {
            op.results = self.types()?;
        }
        let entry = Entry::with(&[]).ending_in(OpKind::ScfYield);
        let mut cases = Vec::new();
        while self.eat_token("case") {
            cases.push(self.integer(Scalar::Int(64))?);
            self.region(op, entry)?;
        }
        self.set_array(op, Key::CASES, Scalar::Int(64), &cases);
        self.expect_token("default")?;
        self.region(op, entry)?;
        // The default is written last, but is the first region.
        op.regions.rotate_right(1);
        Ok(())
    }

    pub(super) fn cf_switch(&mut self, op: &mut Draft<'a>) -> Parse {
        self.operand(op, 0)?;
        self.expect(b':')?;
        let element = self.ty()?;
        op.operands[0].ty = Some(element);
        [",", "[", "default", ":"].into_iter().try_for_each(|token| self.expect_token(token))?;
        self.successor(op, 1)?;
        let (mut values, mut sizes) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            values.push(self.number_text()?);
            self.expect(b':')?;
            let first = op.operands.len();
            self.successor(op, 2)?;
            sizes.push((op.operands.len() - first) as i64);
        }
        self.expect(b']')?;
        if !values.is_empty() {
            let shape = Shape::from_elem(values.len() as i64, 1);
            let ty = Type::Vector(Shaped { shape, element, encoding: None });
            let ty = self.out.table_mut().intern_type(ty);
            let literal = format!("[{}]", values.join(", ")).into();
            op.entries.push((Key::CASE_VALUES, self.intern(Attr::Dense { ty, literal })));
        }
        self.set_array(op, Key::CASE_OPERAND_SEGMENTS, Scalar::Int(32), &sizes);
        self.set_segments(op, 3);
        self.attributes(op)
    }

    pub(super) fn tosa_if(&mut self, op: &mut Draft<'a>) -> Parse {
        self.operand(op, 0)?;
        // The regions name their arguments again.
        if self.peek() == b'(' {
            self.assignments(op, 1, &mut Arguments::new())?;
        }
        // Before LLVM 21 the condition's type is not written.
        let condition = if self.eat(b':') {
            self.ty()?
        } else {
            self.out.table_mut().tensor_type(&[], TypeId::BOOL)
        };
        op.operands[0].ty = Some(condition);
        let start = self.start();
        if self.peek() == b'(' {
            let (inputs, results) = self.signature()?;
            op.results = results;
            self.type_assignments(op, 1, &mut [], &inputs, start)?;
        } else {
            op.results = self.arrow_types()?;
        }
        self.branches(op, Entry::default())
    }

    /// `@name = initial value` or `@name : type`.
    pub(super) fn tosa_variable(&mut self, op: &mut Draft<'a>) -> Parse {
        self.symbol_name(op)?;
        self.attributes(op)?;
        let start = self.start();
        let ty = if self.eat(b'=') {
            let (value, ty) = self.typed_attribute()?;
            op.entries.push((Key::INITIAL_VALUE, value));
            ty
        } else {
            self.expect(b':')?;
            Some(self.ty()?)
        };
        let Some(Shaped { shape, element, .. }) =
            ty.and_then(|ty| self.out.table().tensor(ty)).cloned()
        else {
            return Err(self.error_from(start, "a variable needs a ranked tensor type"));
        };
        let size = |&size: &i64| if size == DYNAMIC { -1 } else { size }.to_string();
        let literal = format!("[{}]", shape.iter().map(size).collect::<Vec<_>>().join(", ")).into();
        let ty = self.out.table_mut().tensor_type(&[shape.len() as i64], TypeId::INDEX);
        op.entries.push((Key::VAR_SHAPE, self.intern(Attr::Dense { ty, literal })));
        op.entries.push((Key::TYPE, self.intern(Attr::Type(element))));
        Ok(())
    }
}
