//! What the custom forms of StableHLO, CHLO and sdy have of their own.

use shardwright_ir::{Key, OpKind, Scalar, Shape, Type, TypeId};

use super::Parser;
use super::draft::{Draft, Types};
use super::region::{Arguments, Entry};
use crate::error::Parse;
use crate::format::{FLOAT_FORMAT_KEYS, HloPiece, RANGE_KEYS, WINDOW_LISTS};

impl<'a> Parser<'a> {
    pub(super) fn hlo_piece(&mut self, op: &mut Draft<'a>, piece: HloPiece) -> Parse {
        use HloPiece::*;
        let start = self.start();
        // A type that others follow from is no `value_type`, so that a pattern has no hole for it.
        let (operands, result): (Types, TypeId) = match piece {
            SameType | PredicateAndType | ComplexType if self.peek() == b'(' => {
                return self.op_signature(op);
            }
            SameType => {
                let ty = self.value_type()?;
                (Types::from_elem(ty, op.operands.len()), ty)
            }
            PredicateAndType => {
                let predicate = self.value_type()?;
                self.expect(b',')?;
                let ty = self.value_type()?;
                (Types::from_slice(&[predicate, ty, ty]), ty)
            }
            ComplexType => {
                let ty = self.ty()?;
                let table = self.out.table();
                let found = table.complex_part(ty).zip(table.tensor(ty).cloned());
                let (part, mut tensor) = found.ok_or_else(|| {
                    self.error_from(start, "expected a tensor of complex numbers")
                })?;
                tensor.element = self.out.table_mut().scalar_type(part);
                (Types::from_elem(self.out.table_mut().intern_type(Type::Tensor(tensor)), 2), ty)
            }
            TupleType => {
                let ty = self.ty()?;
                let Type::Tuple(items) = &self.out.table()[ty] else {
                    return Err(self.error_from(start, "expected a tuple type"));
                };
                (Types::from_slice(items), ty)
            }
            PassedThrough if self.eat(b'(') => return self.expect(b')'),
            PassedThrough => {
                self.typed_operands(op, 0)?;
                op.results = op.operands.iter().filter_map(|operand| operand.ty).collect();
                return Ok(());
            }
            Ranges => return self.slice_ranges(op),
            FloatFormat => return self.float_format(op),
            Window => return self.list(b"{}", |parser| parser.window_list(op)),
            Computation => return self.computation(op),
            Carries => {
                let sizes = [op.results.len().saturating_sub(op.group_size(1)), op.group_size(1)];
                self.set_array(
                    op,
                    Key::RESULT_SEGMENT_SIZES,
                    Scalar::Int(32),
                    &sizes.map(|it| it as i64),
                );
                return Ok(());
            }
        };
        op.results.push(result);
        self.assign_types(op.operands.iter_mut(), &operands, start)
    }

    fn slice_ranges(&mut self, op: &mut Draft<'a>) -> Parse {
        let [mut starts, mut limits, mut strides] = [const { Shape::new_const() }; 3];
        self.list(b"[]", |parser| {
            starts.push(parser.integer(Scalar::Int(64))?);
            parser.expect(b':')?;
            limits.push(parser.integer(Scalar::Int(64))?);
            strides.push(if parser.eat(b':') { parser.integer(Scalar::Int(64))? } else { 1 });
            Ok(())
        })?;
        for (key, list) in RANGE_KEYS.into_iter().zip([starts, limits, strides]) {
            self.set_array(op, key, Scalar::Int(64), &list);
        }
        Ok(())
    }

    fn float_format(&mut self, op: &mut Draft<'a>) -> Parse {
        let word = self.peek_word();
        let counts = word.strip_prefix('e').and_then(|rest| rest.split_once('m'));
        let counts = counts.and_then(|(exponent, mantissa)| {
            Some([exponent.parse().ok()?, mantissa.parse().ok()?])
        });
        let counts: [i32; 2] = counts.ok_or_else(|| self.expected("a format such as `e5m10`"))?;
        self.at += word.len();
        for (key, count) in FLOAT_FORMAT_KEYS.into_iter().zip(counts) {
            self.set_number(op, key, count.into(), Scalar::Int(32));
        }
        Ok(())
    }

    fn window_list(&mut self, op: &mut Draft<'a>) -> Parse {
        let found = WINDOW_LISTS
            .into_iter()
            .find(|list| op.get(list.1).is_none() && self.eat_token(list.0));
        let (_, key) = found.ok_or_else(|| {
            self.expected("`stride`, `pad`, `lhs_dilate`, `rhs_dilate` or `reverse`, each once")
        })?;
        self.expect(b'=')?;
        let (start, mut rows, mut entries) = (self.start(), Vec::new(), Shape::new());
        self.list(b"[]", |parser| {
            match key {
                Key::PADDING => rows.push(parser.integers(Scalar::Int(64))?),
                Key::WINDOW_REVERSAL => entries.push(parser.flag()?.into()),
                _ => entries.push(parser.integer(Scalar::Int(64))?),
            }
            Ok(())
        })?;
        if rows.iter().any(|row| row.len() != 2) {
            return Err(
                self.error_from(start, "`pad` has a low and a high number for each dimension")
            );
        }
        match key {
            Key::PADDING => op.entries.push(self.out.matrix_entry(key, &rows, 2)),
            Key::WINDOW_REVERSAL => self.set_array(op, key, Scalar::Int(1), &entries),
            _ => self.set_array(op, key, Scalar::Int(64), &entries),
        }
        Ok(())
    }

    pub(super) fn computation(&mut self, op: &mut Draft<'a>) -> Parse {
        let mut arguments = Arguments::new();
        self.list(b"()", |parser| parser.argument().map(|argument| arguments.push(argument)))?;
        self.region(op, Entry::with(&arguments).ending_in(OpKind::SdyReturn))
    }

    /// `(%argument = %init, ..) : types cond { .. } do { .. }`. Both regions have those arguments.
    pub(super) fn hlo_while(&mut self, op: &mut Draft<'a>) -> Parse {
        let mut arguments = Arguments::new();
        self.assignments(op, 0, &mut arguments)?;
        let start = self.start();
        let types = if self.eat(b':') { self.types()? } else { Types::new() };
        self.type_assignments(op, 0, &mut arguments, &types, start)?;
        op.results = types;
        self.keyword_attributes(op)?;
        for keyword in ["cond", "do"] {
            self.expect_token(keyword)?;
            self.region(op, Entry::with(&arguments))?;
        }
        Ok(())
    }

    /// `(%input init: %init), .. across dimensions = [..] : signature`, with `applies op` before `across`
    /// or a `reducer` at the end.
    pub(super) fn hlo_reduce(&mut self, op: &mut Draft<'a>) -> Parse {
        self.separated(|parser| {
            parser.expect(b'(')?;
            parser.operand(op, 0)?;
            ["init", ":"].into_iter().try_for_each(|token| parser.expect_token(token))?;
            parser.operand(op, 1)?;
            parser.expect(b')')
        })?;
        op.operands.sort_by_key(|operand| operand.group);
        let mut applied = None;
        if self.eat_token("applies") {
            let name = self.word("an op")?;
            applied = Some(self.kind_named(name)?);
        }
        ["across", "dimensions", "="].into_iter().try_for_each(|token| self.expect_token(token))?;
        let dimensions = self.integers(Scalar::Int(64))?;
        self.set_array(op, Key::DIMENSIONS, Scalar::Int(64), &dimensions);
        self.attributes(op)?;
        self.expect(b':')?;
        self.op_signature(op)?;
        if let Some((kind, input)) = applied.zip(op.operands[0].ty) {
            let element = self.out.table().element(input);
            let region = self.out.hlo_reducer(kind, element);
            op.regions.push(region);
            op.region_model = Some(*self.reducers.entry((kind, element)).or_insert(region));
            self.place(op.span.clone());
            return Ok(());
        }
        self.expect_token("reducer")?;
        let (mut arguments, mut seconds) = (Arguments::new(), Arguments::new());
        while self.eat(b'(') {
            arguments.push(self.argument()?);
            self.expect(b',')?;
            seconds.push(self.argument()?);
            self.expect(b')')?;
        }
        arguments.append(&mut seconds);
        self.region(op, Entry::with(&arguments))
    }
}
