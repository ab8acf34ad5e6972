//! The generic form.

use shardwright_ir::structured::{has_implicit_body, takes_indexing_maps};
use shardwright_ir::{AttrId, IntPredicate, Key, OpId, OpKind};
use smallvec::SmallVec;

use super::number::{write_identifier, write_string};
use super::printer::{Printer, Shown};
use crate::Release;
use crate::format::is_property;
use crate::release::is_shard_op;

/// An attribute as the release has it.
pub(super) struct Entry<'a> {
    pub(super) name: &'a str,
    pub(super) value: Value,
    pub(super) is_property: bool,
}

pub(super) enum Value {
    Stored(AttrId),
    /// The text of an attribute that the IR has in another way.
    Made(String),
}

pub(super) type Entries<'a> = SmallVec<[Entry<'a>; 8]>;

impl<'a> Printer<'a> {
    pub(super) fn generic_form(&mut self, op: OpId) {
        let (body, start) = (self.body, self.out.len());
        let kind = body.kind(op);
        let implied = has_implicit_body(kind).then(|| self.implied_region(op));
        if let Some(None) = implied {
            // Only MLIR can make this op's region, and it does for the custom form.
            if self.custom_form(op).is_some() {
                return;
            }
            self.take_back(start);
        }
        let name = body.text_attr(op, Key::OP_NAME).unwrap_or(self.release.op_name(kind));
        write_string(self.out, name);
        let mut entries = self.entries(op);
        let operands =
            if is_shard_op(kind) { self.respell(op, &mut entries) } else { body.operands(op) };
        entries.sort_unstable_by_key(|entry| (!entry.is_property, entry.name));
        let (properties, others) = entries.split_at(entries.partition_point(|it| it.is_property));

        self.out.push('(');
        self.values(operands);
        self.out.push(')');
        if let successors @ [_, ..] = body.array_attr(op, Key::SUCCESSORS) {
            self.out.push('[');
            self.each(successors.iter().copied(), Self::label);
            self.out.push(']');
        }
        if let Some(unknown) = body.attr_id(op, Key::PROPERTIES) {
            self.text(" <");
            self.attr(unknown);
            self.out.push('>');
        }
        self.entry_list(" <{", properties, "}>");
        if let Some(Some(region)) = implied {
            self.out.extend([" (", &region, ")"]);
        } else if !body.regions(op).is_empty() {
            self.text(" (");
            self.each(body.regions(op), |printer, &region| printer.region(op, region, Shown::ALL));
            self.out.push(')');
        }
        self.entry_list(" {", others, "}");
        self.text(" : ");
        self.op_signature(op, operands);
    }

    fn entries(&mut self, op: OpId) -> Entries<'a> {
        let (body, table) = (self.body, self.table);
        let kind = body.kind(op);
        let mut entries = Entries::new();
        for &(key, attr) in table.entries(body[op].attrs) {
            let (mut name, mut value) = (table.key_name(key), Value::Stored(attr));
            let is_property = is_property(kind, key);
            match key {
                Key::OP_NAME | Key::PROPERTIES | Key::SUCCESSORS => continue,
                Key::INDEXING_MAPS if self.has_default_maps(op) => continue,
                Key::PREDICATE if kind == OpKind::IndexCmp => {
                    if let Some(predicate) = table.int(attr).and_then(IntPredicate::from_number) {
                        name = "pred";
                        value = Value::Made(format!("#index<cmp_predicate {}>", predicate.name()));
                    }
                }
                _ if is_property && is_shard_op(kind) => {
                    name = self.release.key_name(key).unwrap_or(name)
                }
                _ => {}
            }
            entries.push(Entry { name, value, is_property });
        }
        let has_maps = self.release > Release::Llvm20
            || self.release == Release::Llvm20 && kind == OpKind::LinalgMatmul;
        if has_maps
            && takes_indexing_maps(kind)
            && entries.iter().all(|it| it.name != "indexing_maps")
        {
            let made = self.default_maps(op).map(Value::Made);
            entries.extend(made.map(|value| Entry {
                name: "indexing_maps",
                value,
                is_property: true,
            }));
        }
        entries
    }

    fn entry_list(&mut self, opening: &str, entries: &[Entry<'a>], closing: &str) {
        if entries.is_empty() {
            return;
        }
        self.text(opening);
        self.commas(entries, |writer, entry| {
            write_identifier(writer.out, entry.name);
            match &entry.value {
                &Value::Stored(attr) => writer.entry_value(Key::VALUE, attr),
                Value::Made(text) => writer.out.extend([" = ", text]),
            }
        });
        self.text(closing);
    }
}
