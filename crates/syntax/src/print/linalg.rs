//! The linalg ops that have a region, and the regions that the others imply.

use shardwright_ir::structured::{
    default_loops, has_implicit_body, inputs_and_inits, write_implicit_body,
};
use shardwright_ir::{Attr, AttrId, Builder, Key, OpId, OpKind, Type, ValueId};
use smallvec::SmallVec;

use super::attrs::iterator_name;
use super::names::IMPLIED;
use super::number::write_ints;
use super::printer::{Custom, Printer, Shown, require};
use crate::{Names, PrintOptions, Release};

/// What `linalg.generic` has in its first dictionary, and then its operand groups.
const GENERIC_KEYS: [Key; 5] = [
    Key::DOC,
    Key::INDEXING_MAPS,
    Key::ITERATOR_TYPES,
    Key::LIBRARY_CALL,
    Key::OPERAND_SEGMENT_SIZES,
];

impl Printer<'_> {
    pub(super) fn linalg_generic(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let &[region] = body.regions(op) else { return None };
        self.generic_head(op)?;
        self.region(op, region, Shown::ALL);
        self.arrow(op);
        Some(())
    }

    fn generic_head(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let &[inputs, inits] = body.array_attr(op, Key::OPERAND_SEGMENT_SIZES) else { return None };
        let (inputs, outputs) = body.operands(op).split_at_checked(inputs.try_into().ok()?)?;
        require(outputs.len() as i64 == inits)?;
        self.out.push(' ');
        match self.traits.get(&body[op].attrs).copied() {
            Some(kept) if !kept.is_empty() => self.recall(kept),
            _ => self.new_traits(op)?,
        }
        self.ins_and_outs(inputs, outputs);
        self.attributes(op, " attrs = ", &GENERIC_KEYS);
        self.out.push(' ');
        Some(())
    }

    fn new_traits(&mut self, op: OpId) -> Custom {
        let (body, table, start) = (self.body, self.table, self.out.len());
        let Attr::List(iterators) = body.attr(op, Key::ITERATOR_TYPES)? else { return None };
        let name = |&item: &AttrId| match table[item] {
            Attr::Iterator(kind) => Some(iterator_name(kind)),
            _ => None,
        };
        let names = iterators.iter().map(name).collect::<Option<SmallVec<[_; 8]>>>()?;
        let entries = table.entries(body[op].attrs).iter().copied();
        let entries = entries.filter(|it| GENERIC_KEYS[..4].contains(&it.0));
        self.dictionary(&SmallVec::<[_; 4]>::from_iter(entries), |writer, key, attr| {
            if key != Key::ITERATOR_TYPES {
                return writer.entry_value(key, attr);
            }
            writer.text(" = [");
            writer.commas(&names, |writer, name| writer.out.extend(["\"", name, "\""]));
            writer.text("]");
        });
        let kept = self.keep(start);
        self.traits.insert(body[op].attrs, kept);
        Some(())
    }

    fn ins_and_outs(&mut self, inputs: &[ValueId], inits: &[ValueId]) {
        for (opening, values) in [(" ins(", inputs), (" outs(", inits)] {
            if !values.is_empty() {
                self.text(opening);
                self.typed_values(values);
                self.out.push(')');
            }
        }
    }

    pub(super) fn map_or_reduce(&mut self, op: OpId) -> Custom {
        let body = self.body;
        let (&[region], Some(block)) = (body.regions(op), body.region_entry(op, 0)) else {
            return None;
        };
        let (inputs, inits) = inputs_and_inits(body, op);
        let tensors = self.types_of(inits.iter().copied()).filter(|&ty| self.is_tensor(ty));
        require(tensors.eq(self.types_of(body.results(op))))?;
        let payload = self.payload(op);
        if let Some(payload) = payload {
            self.out.extend([" { ", body.kind(payload).name()]);
            self.attributes(payload, " ", &[]);
            self.text(" }");
        }
        self.ins_and_outs(inputs, inits);
        if body.kind(op) == OpKind::LinalgReduce {
            let dimensions = self.constants(op, Key::DIMENSIONS)?;
            self.text(" dimensions = ");
            write_ints(self.out, dimensions);
            self.attributes(op, " ", &[Key::DIMENSIONS]);
        } else {
            self.attributes(op, " ", &[]);
        }
        if payload.is_none() {
            self.indent += 2;
            self.new_line();
            self.arguments(block, Some(op));
            self.out.push(' ');
            self.region(op, region, Shown::BODY);
            self.indent -= 2;
        }
        Some(())
    }

    /// The op that alone says what the region of a `linalg.map` or a `linalg.reduce` does.
    fn payload(&self, op: OpId) -> Option<OpId> {
        let body = self.body;
        let &[block] = body.blocks(*body.regions(op).first()?) else { return None };
        let &[payload, last] = body.ops(block) else { return None };
        let (inputs, &[init]) = inputs_and_inits(body, op) else { return None };
        let (arguments, operands) = (body.arguments(block), body.operands(payload));
        let element = |&value: &ValueId| self.table.element(body.ty(value));
        let in_order = match (body.kind(op), arguments) {
            (OpKind::LinalgReduce, &[input, init]) => operands == [init, input],
            (OpKind::LinalgMap, _) => Some(operands) == arguments.get(..inputs.len()),
            _ => false,
        };
        let is_short = in_order
            && !operands.is_empty()
            && body.kind(payload).is_arithmetic()
            && body.kind(last) == OpKind::LinalgYield
            && body[last].attrs == AttrId::EMPTY
            && body.results(payload).eq(body.operands(last).iter().copied())
            && self.types_of(body.results(payload)).eq([element(&init)])
            && arguments
                .iter()
                .zip(body.operands(op))
                .all(|(&it, operand)| body.ty(it) == element(operand))
            && (!self.options.locations || body.location(payload).is_none());
        is_short.then_some(payload)
    }

    /// The block of a `linalg.map` has an argument for the init since LLVM 22, and none before.
    pub(super) fn map_arguments(&mut self, op: OpId, mut arguments: &[ValueId]) {
        let body = self.body;
        let operands = body.operands(op);
        let has_init = arguments.len() == operands.len();
        if self.release < Release::Llvm22
            && has_init
            && let Some(init) = arguments.split_off_last()
        {
            let mut is_used = false;
            body.walk(op, &mut |inner| is_used |= body.operands(inner).contains(init));
            if is_used {
                self.cannot_say(op, "a `linalg.map` that reads its init", "use `linalg.generic`");
            }
        }
        self.each(arguments, |printer, &argument| printer.argument(argument, AttrId::EMPTY));
        if self.release >= Release::Llvm22 && arguments.len() + 1 == operands.len() {
            // The op's id keeps the name apart from that in a `linalg.map` around it.
            self.twins.positional_names += 1;
            let separator = if arguments.is_empty() { "" } else { ", " };
            let name = format!("{separator}{IMPLIED}{}.: ", shardwright_ir::index_of(op));
            self.text(&name);
            self.ty(body.table().element(body.ty(operands[arguments.len()])));
        }
    }

    /// Whether `op` is a named op that converts without a sign, which MLIR would not read from its custom form.
    pub(super) fn has_unheeded_cast(&self, op: OpId) -> bool {
        let kind = self.body.kind(op);
        has_implicit_body(kind)
            && self.body.text_attr(op, Key::CAST) == Some("cast_unsigned")
            && !kind.declaration().lists(Key::CAST)
    }

    /// Whether the `indexing_maps` of a named op are those that it has anyway.
    pub(super) fn has_default_maps(&self, op: OpId) -> bool {
        let written = self.body.list_attr(op, Key::INDEXING_MAPS);
        shardwright_ir::structured::takes_indexing_maps(self.body.kind(op))
            && default_loops(self.body, op).is_some_and(|loops| {
                let is_map = |(&attr, map): (&AttrId, &std::borrow::Cow<'_, _>)| {
                    matches!(&self.table[attr], Attr::Map(own) if *own == **map)
                };
                written.len() == loops.maps.len() && written.iter().zip(&loops.maps).all(is_map)
            })
    }

    /// The text of the `indexing_maps` that a named op has anyway.
    pub(super) fn default_maps(&mut self, op: OpId) -> Option<String> {
        let (loops, start) = (default_loops(self.body, op)?, self.out.len());
        self.out.push('[');
        self.commas(&loops.maps, |writer, map| writer.map(map));
        self.out.push(']');
        Some(self.out.split_off(start))
    }

    /// The text of the region of an op that is stored without one.
    pub(super) fn implied_region(&self, op: OpId) -> Option<String> {
        let mut out = Builder::default();
        out.open_block();
        let mut elements = Vec::new();
        for &operand in self.body.operands(op) {
            let element = &self.table[self.table.element(self.body.ty(operand))];
            require(matches!(element, Type::Scalar(_) | Type::Complex(_) | Type::Opaque(_)))?;
            require(!matches!(element, Type::Opaque(text) if text.starts_with("memref")))?;
            let ty = out.table_mut().intern_type(element.clone());
            elements.push(out.add_argument(ty));
        }
        let yielded = write_implicit_body(self.body, op, &mut out, &elements)?;
        out.terminator(OpKind::LinalgYield, &yielded);
        let region = out.close_region();
        let owner = out.op(OpKind::LinalgGeneric, &[], &[], AttrId::EMPTY, &[region]);
        let body = out.finish();

        let mut text = String::new();
        let options = PrintOptions { names: Names::Source, ..self.options };
        let mut printer = Printer::new(&mut text, &body, self.indent, &options);
        printer.aliases = None;
        printer.nameless = IMPLIED;
        printer.region(owner, region, Shown::ALL);
        Some(text)
    }
}
