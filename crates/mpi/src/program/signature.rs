//! The entry function's ports as the C tables that `ports.c` declares.

use shardwright_ir::Table;

use super::PortNames;
use super::port::{Dimension, Port};
use crate::SIGNATURE_MARK;
use crate::lower::Axes;

/// The text of `signature.c`.
pub(super) fn signature(
    table: &Table,
    arguments: &[Port],
    results: &[Port],
    names: &PortNames<'_>,
) -> String {
    let rows = |ports: &[Port], names: &dyn Fn(usize) -> Vec<String>| -> String {
        ports.iter().enumerate().map(|(index, port)| port_row(table, port, &names(index))).collect()
    };
    let (arguments, results) =
        (rows(arguments, names.argument), rows(results, &|index| vec![(names.result)(index)]));
    format!(
        "{SIGNATURE_MARK}\
         const Port shardwright_arguments[] = {{\n{arguments}  {{0}}}};\n\
         const Port shardwright_results[] = {{\n{results}  {{0}}}};\n"
    )
}

fn port_row(table: &Table, port: &Port, names: &[String]) -> String {
    let names = array("char *const", names.iter().map(|name| string(name)).chain(["NULL".into()]));
    let dims = array("Dimension", port.dims.iter().map(dimension));
    let (partial, neutral) =
        port.neutral(table).map_or((axes(&Axes::new()), 0), |(list, bits)| (axes(list), bits));
    let (dtype, code, grid, rank) =
        (&port.dtype, port.element.code(), port.grid.map_or(0, |grid| grid.0), port.dims.len());
    format!("  {{{names}, \"{dtype}\", {code}, {grid}, {rank}, {dims}, {partial}, {neutral}u}},\n")
}

fn dimension(dim: &Dimension) -> String {
    let ([low, high], offsets) =
        (dim.halos, array("int64_t", dim.offsets.iter().map(i64::to_string)));
    format!("{{{}, {}, {low}, {high}, {offsets}}}", dim.size, axes(&dim.axes))
}

fn axes(axes: &Axes) -> String {
    let list: String = axes.iter().map(|axis| format!("{axis}, ")).collect();
    format!("{{{}, {{{}}}}}", axes.len(), list.strip_suffix(", ").unwrap_or("0"))
}

fn array(ty: &str, items: impl Iterator<Item = String>) -> String {
    let items = items.collect::<Vec<_>>().join(", ");
    if items.is_empty() { "NULL".into() } else { format!("(const {ty}[]){{{items}}}") }
}

/// A C literal in which no character of `text` means anything to the compiler.
fn string(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b'0'..=b'9' | b'a'..=b'z' | b'A'..=b'Z' | b'_' | b'.' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", text.bytes().map(escaped).collect::<String>())
}
