//! The linalg ops that have a region, and the regions that the others have in generic form.

use shardwright_ir::structured::{has_implicit_body, write_implicit_body};
use shardwright_ir::{Attr, AttrId, Builder, Key, OpKind, Scalar, ValueId};
use smallvec::SmallVec;

use super::Parser;
use super::attrs::iterator_named;
use super::draft::Draft;
use super::region::{Arguments, Entry};
use crate::SyntaxError;
use crate::error::Parse;
use crate::release::op_named;

/// Those of `kinds` that compute, sorted and each once.
fn computing_kinds(kinds: impl Iterator<Item = OpKind>) -> Vec<OpKind> {
    let mut kinds = Vec::from_iter(kinds.filter(|kind| kind.is_arithmetic()));
    kinds.sort_unstable();
    kinds.dedup();
    kinds
}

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

    /// MLIR ignores `cast` in the custom form of most named ops.
    pub(super) fn drop_unheeded_cast(&mut self, op: &mut Draft<'a>) {
        if has_implicit_body(op.kind)
            && self.out.table().lookup(op.dictionary, Key::CAST).is_some()
            && !op.kind.declaration().lists(Key::CAST)
        {
            self.spread(op);
            op.take(Key::CAST);
        }
    }

    /// In generic form, a named op does what its `region` says, whatever its name and its `cast`. So this
    /// gives it the `cast` with which it has the ops of that text, and refuses it if there is none.
    pub(super) fn heed_region(&mut self, op: &mut Draft<'a>, region: &str) -> Parse {
        // An op's name is a word with a dot, in quotes or not, that follows no sigil.
        let words = region.split(|c: char| c.is_ascii_whitespace() || matches!(c, '"' | '('));
        let named =
            words.filter(|word| word.contains('.')).filter_map(op_named).map(|found| found.0);
        let written = computing_kinds(named);
        self.spread(op);
        if self.implied_kinds(op).is_none_or(|implied| implied == written) {
            return Ok(());
        }
        let cast = op.take(Key::CAST).map(|cast| &self.out.table()[cast]);
        if !matches!(cast, Some(Attr::Enum { case, .. }) if &**case == "cast_unsigned") {
            let unsigned = Attr::Enum { name: "linalg.type_fn", case: "cast_unsigned".into() };
            op.entries.push(self.out.entry_of(Key::CAST, unsigned));
        }
        if self.implied_kinds(op) == Some(written) {
            return Ok(());
        }
        let message = format!("this region does not compute what `{}` stands for", op.kind.name());
        Err(SyntaxError::at(op.span.clone(), message).helped("write it as a `linalg.generic`"))
    }

    /// The [`computing_kinds`] in the body that the name and the attributes of `op` imply, if we know it.
    fn implied_kinds(&self, op: &Draft<'a>) -> Option<Vec<OpKind>> {
        let (table, mut head, mut body) =
            (self.out.table(), Builder::default(), Builder::default());
        let choices = op.entries.iter().filter(|entry| matches!(table[entry.1], Attr::Enum { .. }));
        let choices =
            Vec::from_iter(choices.map(|&(key, attr)| head.entry_of(key, table[attr].clone())));
        let attrs = head.table_mut().dictionary(&choices);
        let named = head.op(op.kind, &[], &[], attrs, &[]);
        let mut elements = Vec::new();
        for operand in &op.operands {
            let element = body.table_mut().scalar_type(table.scalar(operand.ty?)?);
            elements.push(body.add_argument(element));
        }
        write_implicit_body(&head, named, &mut body, &elements)?;
        Some(computing_kinds(body.all_ops().map(|inner| body.kind(inner))))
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
