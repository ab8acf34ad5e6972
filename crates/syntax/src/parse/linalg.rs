//! The linalg ops that have a region.

use shardwright_ir::{Attr, AttrId, Key, OpKind, Scalar, ValueId};
use smallvec::SmallVec;

use super::Parser;
use super::attrs::iterator_named;
use super::region::{Arguments, Entry};
use super::statement::Draft;
use crate::SyntaxError;
use crate::error::Parse;

impl<'a> Parser<'a> {
    pub(super) fn linalg_generic(&mut self, op: &mut Draft<'a>) -> Parse {
        let start = self.start();
        self.attributes_or_alias(op)?;
        if let Some(names) = self.out.table().lookup(op.dictionary, Key::ITERATOR_TYPES) {
            op.entries.push((Key::ITERATOR_TYPES, self.iterators(names, start)?));
        }
        self.ins_and_outs(op)?;
        self.set_segments(op, 2);
        if self.eat_token("attrs") {
            self.expect(b'=')?;
            self.attributes_or_alias(op)?;
        }
        // A pattern of the head brings all its attributes before those of the region.
        op.dictionary = self.all_attributes(op);
        op.entries.clear();
        op.head_end = Some(self.start());
        self.region(op, Entry::default())?;
        op.results = self.arrow_types()?;
        Ok(())
    }

    /// The custom form writes the kinds of loops as strings.
    fn iterators(&mut self, names: AttrId, start: usize) -> Parse<AttrId> {
        let table = self.out.table();
        let kind = |&item: &AttrId| match &table[item] {
            Attr::String(name) => iterator_named(name),
            &Attr::Iterator(kind) => Some(kind),
            _ => None,
        };
        let kinds: Option<SmallVec<[_; 8]>> = match &table[names] {
            Attr::List(items) => items.iter().map(kind).collect(),
            _ => None,
        };
        let message = r#"`iterator_types` is a list of "parallel" and "reduction""#;
        let kinds = kinds.ok_or_else(|| self.error_from(start, message))?;
        Ok(self.out.list(kinds.into_iter().map(Attr::Iterator)))
    }

    fn ins_and_outs(&mut self, op: &mut Draft<'a>) -> Parse {
        for (group, keyword) in [(0, "ins"), (1, "outs")] {
            if self.eat_token(keyword) {
                self.expect(b'(')?;
                self.typed_operands(op, group)?;
                self.expect(b')')?;
            }
        }
        Ok(())
    }

    pub(super) fn map_or_reduce(&mut self, op: &mut Draft<'a>) -> Parse {
        let mut payload = None;
        if self.eat(b'{') {
            let name = self.word("an op")?;
            let kind = self.kind_named(name)?;
            self.attributes(op)?;
            payload = Some((kind, self.all_attributes(op)));
            op.entries.clear();
            op.dictionary = AttrId::EMPTY;
            self.expect(b'}')?;
        }
        self.ins_and_outs(op)?;
        let inits = op.operands.iter().filter(|operand| operand.group == 1);
        op.results = inits.filter_map(|init| init.ty).filter(|&ty| self.is_tensor(ty)).collect();
        if op.kind == OpKind::LinalgReduce {
            self.expect_token("dimensions")?;
            self.expect(b'=')?;
            let dimensions = self.integers(Scalar::Int(64))?;
            self.set_array(op, Key::DIMENSIONS, Scalar::Int(64), &dimensions);
        }
        self.attributes(op)?;
        if let Some((kind, attrs)) = payload {
            return self.short_body(op, kind, attrs);
        }
        let mut arguments = Arguments::new();
        self.list(b"()", |parser| parser.argument().map(|argument| arguments.push(argument)))?;
        self.region(op, Entry::with(&arguments))
    }

    /// The region that `{ arith.addf }` stands for. A reduction passes its init first.
    fn short_body(&mut self, op: &mut Draft<'a>, kind: OpKind, attrs: AttrId) -> Parse {
        if op.group_size(1) != 1 {
            let message = "the short form of this op takes exactly one value in `outs`";
            return Err(SyntaxError::at(op.span.clone(), message));
        }
        self.out.open_block();
        let mut elements = SmallVec::<[ValueId; 4]>::new();
        for ty in op.operands.iter().filter_map(|operand| operand.ty) {
            let element = self.out.table().element(ty);
            elements.push(self.out.add_argument(element));
        }
        elements.rotate_right(1);
        let ty = self.out.ty(elements[0]);
        let operands = &elements[usize::from(op.kind == OpKind::LinalgMap)..];
        let payload = self.out.op(kind, operands, &[ty], attrs, &[]);
        let result = self.out.result(payload);
        self.out.terminator(OpKind::LinalgYield, &[result]);
        op.regions.push(self.out.close_region());
        self.place(op.span.clone());
        Ok(())
    }
}
