//! Statements, blocks and regions.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use shardwright_ir::{
    Attr, AttrId, BlockId, Body, Key, OpId, OpKind, Pooled, Problem, RegionId, TypeId, ValueId,
};
use smallvec::SmallVec;

use super::number::write_int;
use super::numbering::Numbering;
use super::twins::{Twin, Twins};
use super::writer::Writer;
use super::{Names, PrintOptions};
use crate::enumerations::{is_default, tosa_enumeration};
use crate::format::Format;
use crate::release::is_shard_op;

/// Starts the number of a value that has no name.
const NAMELESS: &str = "%.n";

/// `None` if the custom form cannot say the op. That is found out before any region is printed.
pub(super) type Custom = Option<()>;

pub(super) fn require(condition: bool) -> Custom {
    condition.then_some(())
}

/// Whether the name of such an op depends on the op around it.
#[inline(always)]
fn is_named_by_place(kind: OpKind) -> bool {
    use OpKind::*;
    matches!(kind, FuncCall | FuncCallIndirect | FuncConstant | FuncReturn | BuiltinModule)
}

/// Prints the ops of one body.
pub(super) struct Printer<'a> {
    pub(super) writer: Writer<'a>,
    pub(super) body: &'a Body,
    pub(super) options: PrintOptions<'a>,
    pub(super) numbering: Option<Numbering>,
    pub(super) indent: usize,
    /// The op whose region is being printed. `None` at the top.
    parent: Option<OpId>,
    /// What precedes the id of a value without a name.
    pub(super) nameless: &'static str,
    /// Whether the ops of regions are left out.
    pub(super) is_frame: bool,
    /// Where they were left out.
    pub(super) gap: Option<usize>,
    /// The first dictionary of `linalg.generic`, by the op's attributes.
    pub(super) traits: FxHashMap<AttrId, Pooled>,
    pub(super) twins: Twins,
    problem: Option<Problem>,
}

/// What a region prints, when its op's form has not said it already.
#[derive(Clone, Copy)]
pub(super) struct Shown {
    /// The label and the arguments of the entry block.
    pub(super) arguments: bool,
    /// The terminator that is left out when it has nothing to say.
    pub(super) implied: Option<OpKind>,
}

impl Shown {
    pub(super) const ALL: Shown = Shown { arguments: true, implied: None };
    pub(super) const BODY: Shown = Shown { arguments: false, implied: None };

    pub(super) fn without(terminator: OpKind) -> Shown {
        Shown { arguments: false, implied: Some(terminator) }
    }
}

impl<'a> Deref for Printer<'a> {
    type Target = Writer<'a>;

    #[inline]
    fn deref(&self) -> &Writer<'a> {
        &self.writer
    }
}

impl DerefMut for Printer<'_> {
    #[inline]
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.writer
    }
}

impl<'a> Printer<'a> {
    pub(super) fn new(
        out: &'a mut String,
        body: &'a Body,
        indent: usize,
        options: &PrintOptions<'a>,
    ) -> Self {
        let is_upstream = options.names == Names::Upstream;
        let mut writer = Writer::new(out, body.table(), options.release);
        writer.remember();
        writer.respells_splats = is_upstream;
        writer.aliases =
            Some(options.aliases).filter(|aliases| !is_upstream && !aliases.is_empty());
        Printer {
            writer,
            body,
            options: *options,
            numbering: is_upstream.then(|| Numbering::of(body, options)),
            indent,
            parent: None,
            nameless: NAMELESS,
            is_frame: false,
            gap: None,
            traits: FxHashMap::default(),
            twins: Twins::new(body),
            problem: None,
        }
    }

    pub(super) fn finish(self) -> Result<(), Problem> {
        self.problem.map_or(Ok(()), Err)
    }

    /// Records that the release has no way to write `what`.
    #[cold]
    pub(super) fn cannot_say(&mut self, op: OpId, what: &str, help: &str) {
        let message = format!("{} has no way to write {what}", self.release);
        self.problem.get_or_insert_with(|| Problem::error(op, message).with_help(help));
    }

    #[inline]
    pub(super) fn margin(&mut self, width: usize) {
        for _ in 0..width / 2 {
            self.text("  ");
        }
    }

    pub(super) fn new_line(&mut self) {
        self.out.push('\n');
        self.margin(self.indent);
    }

    pub(super) fn statement(&mut self, op: OpId) {
        let (body, kind) = (self.body, self.body.kind(op));
        if is_shard_op(kind) && !self.admits(op) {
            return;
        }
        self.margin(self.indent);
        self.result_names(op);
        match self.twins.of(self.body, op) {
            Twin::Known { steps, indent } if indent as usize == self.indent => {
                for index in steps.range() {
                    let (text, operand) = self.twins.steps[index];
                    self.recall(text);
                    if let Some(operand) = operand {
                        self.value(body.operands(op)[operand as usize]);
                    }
                }
            }
            twin => self.op(op, !matches!(twin, Twin::Alone) && !is_named_by_place(kind)),
        }
        if self.options.locations {
            self.location(self.body.location(op));
        }
        self.out.push('\n');
        if self.lacks_sharding_type {
            self.lacks_sharding_type = false;
            self.cannot_say(op, "a sharding as a value", "LLVM 20 and later have it");
        }
    }

    /// Prints `op` from its name up to its location, and keeps that text if it `has_twins`.
    fn op(&mut self, op: OpId, has_twins: bool) {
        let (start, positional_names) = (self.out.len(), self.twins.positional_names);
        self.twins.places = has_twins.then(Default::default);
        if self.options.generic || self.custom_form(op).is_none() {
            self.take_back(start);
            self.generic_form(op);
        }
        if let Some(places) = self.twins.places.take()
            && (self.body.regions(op).is_empty() || self.twins.positional_names == positional_names)
        {
            self.twins.learn(&mut self.writer, (self.body, op), (start, self.indent), &places);
        }
    }

    /// Takes back what has been printed after `start`, where the current op starts.
    pub(super) fn take_back(&mut self, start: usize) {
        self.writer.take_back(start);
        self.twins.places.iter_mut().for_each(SmallVec::clear);
    }

    pub(super) fn custom_form(&mut self, op: OpId) -> Custom {
        use OpKind::*;
        let kind = self.body.kind(op);
        let parent = self.parent.map(|parent| self.body.kind(parent));
        let name = self.release.op_name(kind);
        require(!self.has_unheeded_cast(op))?;
        self.text(match (kind, parent) {
            (Unknown | TosaConst, _) => return None,
            (FuncCall | FuncCallIndirect | FuncConstant | FuncReturn, None | Some(FuncFunc)) => {
                &name["func.".len()..]
            }
            (BuiltinModule, None | Some(BuiltinModule)) => "module",
            _ => name,
        });
        if is_shard_op(kind) && self.has_other_shard_form(op) {
            return self.other_shard_form(op);
        }
        if let Some(format) = Format::of(kind) {
            return self.formatted(op, format);
        }
        require(kind == CfSwitch || self.body.attr_id(op, Key::SUCCESSORS).is_none())?;
        match kind {
            BuiltinModule => self.module(op),
            FuncFunc => self.function(op),
            LinalgGeneric => self.linalg_generic(op),
            LinalgMap | LinalgReduce => self.map_or_reduce(op),
            ScfFor => self.scf_for(op),
            ScfForall => self.scf_forall(op),
            ScfIf => self.scf_if(op),
            ScfIndexSwitch => self.scf_index_switch(op),
            ScfParallel => self.scf_parallel(op),
            ScfWhile | TosaWhileLoop => self.while_loop(op),
            StablehloReduce => self.hlo_reduce(op),
            StablehloWhile => self.hlo_while(op),
            CfSwitch => self.cf_switch(op),
            MlProgramGlobal => self.global(op),
            // The custom forms of `tosa.cond_if` and `tosa.variable` differ between releases.
            _ => None,
        }
    }

    /// Prints each item, with commas between them.
    #[inline]
    pub(super) fn each<T>(
        &mut self,
        items: impl IntoIterator<Item = T>,
        mut print: impl FnMut(&mut Self, T),
    ) {
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.text(", ");
            }
            print(self, item);
        }
    }

    #[inline]
    pub(super) fn values(&mut self, values: &[ValueId]) {
        self.each(values.iter().copied(), Self::value);
    }

    pub(super) fn types_of<V>(
        &self,
        values: V,
    ) -> impl ExactSizeIterator<Item = TypeId> + Clone + use<'a, V>
    where
        V: ExactSizeIterator<Item = ValueId> + Clone,
    {
        let body = self.body;
        values.map(move |value| body.ty(value))
    }

    pub(super) fn value_types(&mut self, values: &[ValueId]) {
        let types = self.types_of(values.iter().copied());
        self.commas(types, Writer::ty);
    }

    /// `%a, %b : type, type`.
    pub(super) fn typed_values(&mut self, values: &[ValueId]) {
        self.values(values);
        self.text(" : ");
        self.value_types(values);
    }

    /// The types of the results, with commas between them.
    pub(super) fn bare_results(&mut self, op: OpId) {
        let types = self.types_of(self.body.results(op));
        self.commas(types, Writer::ty);
    }

    /// ` -> results`, if there are any.
    pub(super) fn arrow(&mut self, op: OpId) {
        let types = self.types_of(self.body.results(op));
        if types.len() > 0 {
            self.text(" -> ");
            self.result_types(types);
        }
    }

    /// `(operands) -> results`.
    pub(super) fn op_signature(&mut self, op: OpId, operands: &[ValueId]) {
        let inputs = self.types_of(operands.iter().copied());
        let results = self.types_of(self.body.results(op));
        self.signature(inputs, results);
    }

    /// The attributes of `op` that are not `placed` elsewhere, after `prefix` if there are any.
    #[inline]
    pub(super) fn attributes(&mut self, op: OpId, prefix: &str, placed: &[Key]) {
        let attrs = self.body[op].attrs;
        if attrs == AttrId::EMPTY {
            return;
        }
        let table = self.table;
        let entries = table.entries(attrs).iter().copied().filter(|&(key, attr)| {
            !placed.contains(&key) && key != Key::SUCCESSORS && !is_default(key, &table[attr])
        });
        let entries = SmallVec::<[_; 8]>::from_iter(entries);
        if entries.is_empty() {
            return;
        }
        let is_tosa = self.body.kind(op).name().starts_with("tosa.");
        self.text(prefix);
        self.dictionary(&entries, |writer, key, attr| match &table[attr] {
            Attr::Enum { name, case } if is_tosa && tosa_enumeration(key) == Some(name) => {
                writer.out.extend([" = ", case]);
            }
            _ => writer.entry_value(key, attr),
        });
    }

    #[inline]
    pub(super) fn location(&mut self, location: Option<AttrId>) {
        if let Some(location) = location.filter(|_| self.options.locations) {
            self.out.push(' ');
            self.spell_attr(location);
        }
    }

    /// `%name: type`, the `attrs` if there are any, and the location.
    #[inline(always)]
    pub(super) fn argument(&mut self, argument: ValueId, attrs: AttrId) {
        self.value(argument);
        self.text(": ");
        self.type_with(self.body.ty(argument), attrs);
        if self.options.locations {
            self.location(self.body.argument_location(argument));
        }
    }

    #[inline(always)]
    pub(super) fn type_with(&mut self, ty: TypeId, attrs: AttrId) {
        self.ty(ty);
        if attrs != AttrId::EMPTY {
            self.out.push(' ');
            self.argument_attrs(attrs);
        }
    }

    /// `(%a: type, %b: type)`, for the arguments of `block`, which is in `owner`.
    pub(super) fn arguments(&mut self, block: BlockId, owner: Option<OpId>) {
        let arguments = self.body.arguments(block);
        self.out.push('(');
        match owner.filter(|&op| self.body.kind(op) == OpKind::LinalgMap) {
            Some(op) => self.map_arguments(op, arguments),
            None => self.each(arguments, |printer, &it| printer.argument(it, AttrId::EMPTY)),
        }
        self.out.push(')');
    }

    pub(super) fn label(&mut self, position: i64) {
        self.text("^bb");
        write_int(self.out, position);
    }

    /// A region of `op`, in braces.
    pub(super) fn region(&mut self, op: OpId, region: RegionId, shown: Shown) {
        self.text("{\n");
        let outer = self.parent.replace(op);
        self.indent += 2;
        let places = self.twins.places.take();
        self.blocks(self.body.blocks(region), shown);
        self.twins.places = places;
        self.indent -= 2;
        self.parent = outer;
        self.margin(self.indent);
        self.out.push('}');
    }

    pub(super) fn blocks(&mut self, blocks: &[BlockId], shown: Shown) {
        let body = self.body;
        for (position, &block) in (0..).zip(blocks) {
            let mut ops = body.ops(block);
            let has_arguments = !body.arguments(block).is_empty();
            // Without its label, an empty block would read as no block.
            let needs_label =
                has_arguments || ops.is_empty() && (self.options.generic || blocks.len() > 1);
            if position > 0 || shown.arguments && needs_label {
                self.margin(self.indent.saturating_sub(2));
                self.label(position);
                if has_arguments {
                    self.arguments(block, self.parent);
                }
                self.text(":\n");
            }
            if self.is_frame {
                self.gap = Some(self.out.len());
                return;
            }
            if let [others @ .., last] = ops
                && Some(body.kind(*last)) == shown.implied
                && self.says_nothing(*last)
            {
                ops = others;
            }
            for &op in ops {
                self.statement(op);
            }
        }
    }

    fn says_nothing(&self, op: OpId) -> bool {
        let body = self.body;
        let mut blocks = body.regions(op).iter().flat_map(|&region| body.blocks(region));
        body.operands(op).is_empty()
            && body[op].attrs == AttrId::EMPTY
            && blocks.all(|&block| body.ops(block).is_empty())
    }
}
