//! The names that the module gives to the arguments and results of a function.

use shardwright_ir::{Attr, AttrId, Body, OpKind, ValueId};

use super::Side;
use crate::bodies::verified;
use crate::errors::is_sound;
use crate::links::{Origin, origins};
use crate::parsing::parse_aliases;
use crate::parsing::parse_header;
use crate::{Db, Function, Module};

/// The attributes that name a result: JAX's, and that of our own export from PyTorch.
const RESULT_NAMES: [&str; 2] = ["jax.result_info", "shardwright.name"];

/// The names of one argument or result, the most telling first.
pub(super) type Names = Vec<Box<str>>;

pub(crate) fn of(db: Db<'_>, function: Function, side: Side) -> &[Names] {
    match side {
        Side::Argument => argument_names(db, function),
        Side::Result => result_names(db, function),
    }
}

#[salsa::tracked]
fn argument_names(db: &dyn salsa::Database, function: Function) -> Vec<Names> {
    let Some(header) = parse_header(db, function) else { return Vec::new() };
    let body = &header.body;
    let names = |&argument: &ValueId| {
        let located = location_name(db, body, body.argument_location(argument));
        located.into_iter().chain(value_names(body, argument)).collect()
    };
    header.function().entry.iter().flat_map(|&entry| body.arguments(entry)).map(names).collect()
}

/// A result goes by the names of the value that is returned.
#[salsa::tracked]
fn result_names(db: &dyn salsa::Database, function: Function) -> Vec<Names> {
    let Some(header) = parse_header(db, function) else { return Vec::new() };
    let (table, signature) = (header.body.table(), header.function());
    let mut returned = returned_names(db, function).unwrap_or_default().into_iter();
    let names = |index| {
        let entry = RESULT_NAMES
            .iter()
            .find_map(|key| table.named_entry(signature.result_attrs(index), key));
        let given = entry.and_then(|(_, value)| match &table[value] {
            Attr::String(name) => Some(name.clone()),
            _ => None,
        });
        given.into_iter().chain(returned.next().into_iter().flatten()).collect()
    };
    (0..signature.results.len()).map(names).collect()
}

fn returned_names(db: Db, function: Function) -> Option<Vec<Names>> {
    let &last = function.segments(db).last().filter(|_| is_sound(db, function))?;
    let (body, origins) = (verified(db, last).as_ref()?, origins(db, last).as_ref()?);
    let &exit = body.ops(body.entry()).last().filter(|&&op| body.kind(op) == OpKind::FuncReturn)?;
    let imports = body.arguments(body.entry());
    let imports: rustc_hash::FxHashMap<_, _> = imports.iter().zip(origins.iter()).collect();
    let defined = |body: &Body, value: ValueId| -> Names {
        let location = body.defining_op(value).and_then(|op| body.location(op));
        location_name(db, body, location).into_iter().chain(value_names(body, value)).collect()
    };
    let names = |value: &ValueId| match imports.get(value) {
        None => Some(defined(body, *value)),
        Some(&&Origin::Segment(segment, value)) => {
            Some(defined(verified(db, segment).as_ref()?, value))
        }
        Some(&&Origin::Argument(index)) => {
            argument_names(db, function).get(index as usize).cloned()
        }
    };
    body.operands(exit).iter().map(names).collect()
}

/// `x` and `%x`.
pub(super) fn value_names(body: &Body, value: ValueId) -> [Box<str>; 2] {
    let name = body.name(value);
    let base = &body.table()[name.base];
    let name = if name.member == 0 { base.to_owned() } else { format!("{base}#{}", name.member) };
    [name.as_str().into(), format!("%{name}").into()]
}

pub(super) fn location_name(db: Db, body: &Body, location: Option<AttrId>) -> Option<Box<str>> {
    let location = &body.table()[location?];
    Some(parse_aliases(db, Module::get(db)).as_ref().ok()?.name_in(location)?.into())
}
