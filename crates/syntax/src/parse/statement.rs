//! One op: its results, its generic form, and the choice of its custom form.

use shardwright_ir::structured::has_implicit_body;
use shardwright_ir::{
    Attr, AttrId, IntPredicate, Key, OpId, OpKind, Scalar, TypeId, ValueId, id_at,
};
use smallvec::SmallVec;

use super::Parser;
use super::cursor::name_end;
use super::draft::{Draft, Entries, Names, Types, check_names};
use super::pattern::Novel;
use super::region::Entry;
use super::scope::Mention;
use crate::SyntaxError;
use crate::enumerations::is_default;
use crate::error::Parse;
use crate::format::Format;
use crate::release::{is_shard_op, op_named};

impl<'a> Parser<'a> {
    pub(super) fn statement(&mut self) -> Parse {
        let written = self.patterns.written.len();
        let (one, any);
        let names: &[_] = match self.only_name() {
            Some(name) => {
                one = [(name, 1)];
                &one
            }
            None => {
                any = self.result_names()?;
                &any
            }
        };
        let op = match self.known_statement(names)? {
            Ok(op) => op,
            Err(novel) => self.novel_statement(novel, names)?,
        };
        self.patterns.written.truncate(written);
        if let Some(location) = self.location()? {
            self.out.set_location(op, location);
        }
        Ok(())
    }

    /// `%name = `, with which nearly every statement starts, if it is next.
    #[inline(always)]
    fn only_name(&mut self) -> Option<Mention> {
        (self.byte(self.at) == b'%').then_some(())?;
        let (start, end) = (self.at, name_end(&self.bytes, self.at + 1));
        (end > start + 1 && self.bytes.window(end) == b" = ").then_some(())?;
        self.at = end + " = ".len();
        Some(Mention::new(start..end, 0))
    }

    #[inline(never)]
    fn result_names(&mut self) -> Parse<Names> {
        let mut names = Names::new();
        if self.peek() == b'%' {
            self.separated(|parser| parser.result_name().map(|name| names.push(name)))?;
            self.expect(b'=')?;
        }
        Ok(names)
    }

    /// A `stablehlo.return` that stands for `func.return`, as at the end of a comparator that JAX writes.
    #[cold]
    pub(super) fn function_return(&mut self) -> Parse {
        let mut op = blank(&[]);
        self.either_form(&mut op)?;
        op.kind = OpKind::FuncReturn;
        let op = self.finish(&mut op)?;
        self.location()?.inspect(|&location| self.out.set_location(op, location));
        Ok(())
    }

    #[inline]
    fn either_form(&mut self, op: &mut Draft<'a>) -> Parse {
        if self.peek() == b'"' { self.generic_form(op) } else { self.custom_form(op) }
    }

    #[inline(never)]
    pub(super) fn novel_statement(
        &mut self,
        novel: Novel,
        names: &[(Mention, u32)],
    ) -> Parse<OpId> {
        let mut op = blank(names);
        self.either_form(&mut op)?;
        let can_repeat =
            op.successors.is_empty() && (op.regions.is_empty() || op.head_end.is_some());
        let next_op = id_at(self.out.op_count());
        let id = self.finish(&mut op)?;
        if can_repeat && id == next_op {
            self.learn(novel, &op, id);
        }
        Ok(id)
    }

    #[inline]
    fn result_name(&mut self) -> Parse<(Mention, u32)> {
        let name = self.new_name()?;
        let count = if self.eat(b':') { self.integer(Scalar::Int(32))? } else { 1 };
        if count < 1 {
            return Err(self.error_from(name.at, "a name stands for at least one result"));
        }
        Ok((name, count as u32))
    }

    /// The op that a custom form calls `name`, which ends here.
    pub(super) fn kind_named(&mut self, name: &str) -> Parse<OpKind> {
        let (kind, releases) = match op_named(name) {
            Some(known) => known,
            None => ["func.", "builtin."]
                .into_iter()
                .find_map(|dialect| op_named(&[dialect, name].concat()))
                .ok_or_else(|| self.unknown_op(name))?,
        };
        self.releases &= releases;
        Ok(kind)
    }

    #[cold]
    fn unknown_op(&self, name: &str) -> Box<SyntaxError> {
        let start = self.at - name.len();
        if !name.contains('.') {
            return self.error_from(start, format!("expected an op, found `{name}`"));
        }
        let help = shardwright_ir::conversion_help(name).unwrap_or(
            "an unknown op is carried along in generic form: \
             print the module with `mlir-opt --mlir-print-op-generic`",
        );
        self.error_from(start, format!("the custom form of `{name}` is not known")).helped(help)
    }

    fn custom_form(&mut self, op: &mut Draft<'a>) -> Parse {
        let name = self.word("an op")?;
        op.span = self.at - name.len()..self.at;
        op.kind = self.kind_named(name)?;
        if is_shard_op(op.kind) && self.other_shard_form(op)? {
            return Ok(());
        }
        // One whose value has another type than its result, as a quantized one does, goes on in generic form.
        if op.kind == OpKind::StablehloConstant && self.peek() == b'(' {
            return self.after_generic_name(op);
        }
        if let Some(format) = Format::of(op.kind) {
            self.formatted(op, format)?;
            self.drop_unheeded_cast(op);
            return Ok(());
        }
        match op.kind {
            OpKind::BuiltinModule => self.module(op),
            OpKind::FuncFunc => self.function(op),
            OpKind::LinalgGeneric => self.linalg_generic(op),
            OpKind::LinalgMap | OpKind::LinalgReduce => self.map_or_reduce(op),
            OpKind::ScfFor => self.scf_for(op),
            OpKind::ScfForall => self.scf_forall(op),
            OpKind::ScfIf => self.scf_if(op),
            OpKind::ScfIndexSwitch => self.scf_index_switch(op),
            OpKind::ScfParallel => self.scf_parallel(op),
            OpKind::ScfWhile | OpKind::TosaWhileLoop => self.while_loop(op),
            OpKind::StablehloReduce => self.hlo_reduce(op),
            OpKind::StablehloWhile => self.hlo_while(op),
            OpKind::CfSwitch => self.cf_switch(op),
            OpKind::TosaCondIf => self.tosa_if(op),
            OpKind::MlProgramGlobal => self.global(op),
            OpKind::TosaVariable => self.tosa_variable(op),
            _ => Err(self.unknown_op(name)),
        }
    }

    fn generic_form(&mut self, op: &mut Draft<'a>) -> Parse {
        let start = self.at;
        let name = self.word_or_string("an op")?;
        op.span = start..self.at;
        match op_named(&name) {
            Some((kind, releases)) => (op.kind, self.releases) = (kind, self.releases & releases),
            None if name.is_empty() => return Err(self.error_from(start, "an op needs a name")),
            None => op.entries.push((Key::OP_NAME, self.intern(Attr::String(name.into())))),
        }
        self.after_generic_name(op)
    }

    fn after_generic_name(&mut self, op: &mut Draft<'a>) -> Parse {
        self.list(b"()", |parser| parser.operand(op, 0))?;
        if self.peek() == b'[' {
            self.list(b"[]", |parser| parser.label().map(|label| op.successors.push(label)))?;
        }
        if self.eat(b'<') {
            if op.kind == OpKind::Unknown {
                op.entries.push((Key::PROPERTIES, self.attribute()?));
            } else {
                self.attributes_or_alias(op)?;
            }
            self.expect(b'>')?;
        }
        let mut skipped = None;
        if self.peek() == b'(' {
            if has_implicit_body(op.kind) {
                let start = self.at;
                self.skip_brackets()?;
                skipped = Some(&self.text[start..self.at]);
            } else {
                // In a part of a file, a module has a block even if only its head and its tail are read.
                let entry = if op.kind == OpKind::BuiltinModule && self.scope.is_open {
                    Entry::with(&[])
                } else {
                    Entry::default()
                };
                self.list(b"()", |parser| parser.region(op, entry))?;
            }
        }
        self.attributes(op)?;
        self.expect(b':')?;
        self.op_signature(op)?;
        if op.kind == OpKind::IndexCmp {
            self.index_predicate(op);
        }
        skipped.map_or(Ok(()), |region| self.heed_region(op, region))
    }

    /// Stores `pred = #index<cmp_predicate slt>` as `arith.cmpi` has it.
    fn index_predicate(&mut self, op: &mut Draft<'a>) {
        self.spread(op);
        let key = self.out.table_mut().key("pred");
        let Some(Attr::Opaque(text)) = op.get(key).map(|attr| &self.out.table()[attr]) else {
            return;
        };
        let word = text.trim_end_matches(['>', ' ']).rsplit([' ', '<']).next();
        if let Some(&predicate) = IntPredicate::ALL.iter().find(|it| Some(it.name()) == word) {
            op.take(key);
            self.set_number(op, Key::PREDICATE, predicate as i64, Scalar::Int(64));
        }
    }

    /// Adds the op to the open block, and names its results.
    fn finish(&mut self, op: &mut Draft<'a>) -> Parse<OpId> {
        let mut operands = SmallVec::<[ValueId; 8]>::new();
        if !op.operands.is_sorted_by_key(|operand| operand.group) {
            op.operands.sort_by_key(|operand| operand.group);
        }
        for operand in &op.operands {
            let Some(ty) = operand.ty else {
                return Err(SyntaxError::at(
                    operand.mention.span(),
                    "this operand's type is missing",
                ));
            };
            operands.push(self.resolve(operand.mention, ty)?);
        }
        if is_shard_op(op.kind) {
            self.modernize(op, &mut operands)?;
        }
        check_names(&op.names, op.results.len(), &op.span)?;
        let attrs = self.all_attributes(op);
        let region = op.regions.first().copied().zip(op.region_model);
        let id = if op.successors.is_empty() && op.regions.len() == region.iter().len() {
            let mut types = SmallVec::<[TypeId; 8]>::new();
            operands.iter().for_each(|&operand| types.push(self.out.ty(operand)));
            op.results.iter().for_each(|&ty| types.push(ty));
            self.repeatable_op((op.kind, attrs), &operands, &types, region)
        } else {
            self.out.op(op.kind, &operands, &op.results, attrs, &op.regions)
        };
        self.place_and_name(id, op.span.clone(), &op.names)?;
        if !op.successors.is_empty() {
            self.labels.branches.push((id, std::mem::take(&mut op.successors)));
        }
        Ok(id)
    }

    pub(super) fn all_attributes(&mut self, op: &mut Draft<'a>) -> AttrId {
        if op.entries.is_empty() && op.dictionary == AttrId::EMPTY {
            return AttrId::EMPTY;
        }
        let table = self.out.table();
        let is_known = op.kind != OpKind::Unknown;
        let is_noise = |&(key, attr): &(Key, AttrId)| {
            is_known && (key == Key::MEMOIZED_INDEXING_MAPS || is_default(key, &table[attr]))
        };
        let written = table.entries(op.dictionary);
        if op.entries.is_empty() && !written.iter().any(is_noise) {
            return op.dictionary;
        }
        op.entries.extend_from_slice(written);
        op.entries.retain(|entry| !is_noise(entry));
        self.out.table_mut().dictionary(&op.entries)
    }

    /// Moves the entries of the op's dictionary to its other entries.
    pub(super) fn spread(&self, op: &mut Draft<'a>) {
        let dictionary = std::mem::replace(&mut op.dictionary, AttrId::EMPTY);
        op.entries.extend_from_slice(self.out.table().entries(dictionary));
    }

    /// `{key = value}`, if it is next.
    #[inline]
    pub(super) fn attributes(&mut self, op: &mut Draft<'a>) -> Parse {
        if self.peek() == b'{' && self.byte(self.at + 1) != b'-' {
            self.attributes_or_alias(op)?;
        }
        Ok(())
    }

    pub(super) fn attributes_or_alias(&mut self, op: &mut Draft<'a>) -> Parse {
        let start = self.start();
        let dictionary = if self.peek() == b'#' { self.attribute()? } else { self.dictionary()? };
        if !matches!(self.out.table()[dictionary], Attr::Dictionary(_)) {
            return Err(self.error_from(start, "expected a dictionary of attributes"));
        }
        self.spread(op);
        op.dictionary = dictionary;
        Ok(())
    }

    /// `attributes {key = value}`, if it is next.
    pub(super) fn keyword_attributes(&mut self, op: &mut Draft<'a>) -> Parse {
        if self.eat_token("attributes") { self.attributes_or_alias(op) } else { Ok(()) }
    }

    pub(super) fn set_number(&mut self, op: &mut Draft<'a>, key: Key, value: i64, ty: Scalar) {
        op.entries.push((key, self.out.table_mut().number(value, ty)));
    }

    pub(super) fn set_array(&mut self, op: &mut Draft<'a>, key: Key, ty: Scalar, values: &[i64]) {
        op.entries.push((key, self.out.table_mut().array(ty, values)));
    }

    /// Records the sizes of the op's first `groups` groups of operands.
    pub(super) fn set_segments(&mut self, op: &mut Draft<'a>, groups: usize) {
        let mut sizes = [0; crate::format::GROUPS];
        for operand in &op.operands {
            sizes[operand.group as usize] += 1;
        }
        self.set_array(op, Key::OPERAND_SEGMENT_SIZES, Scalar::Int(32), &sizes[..groups]);
    }
}

/// An op of which only the names of its results are read.
#[inline]
fn blank<'a>(names: &[(Mention, u32)]) -> Draft<'a> {
    Draft {
        kind: OpKind::Unknown,
        span: 0..0,
        names: Names::from_slice(names),
        operands: SmallVec::new(),
        results: Types::new(),
        entries: Entries::new(),
        dictionary: AttrId::EMPTY,
        regions: SmallVec::new(),
        region_model: None,
        head_end: None,
        successors: Vec::new(),
    }
}
