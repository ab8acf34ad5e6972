//! IR to text.
//!
//! An op that its custom form cannot say in full is printed in generic form, so the text always
//! means what the IR does, even where the IR is not valid.

mod affine;
mod attrs;
mod control;
mod formatted;
mod function;
mod generic;
mod global;
mod hlo;
mod hlo_attrs;
mod linalg;
mod names;
mod number;
mod numbering;
mod printer;
mod sdy;
mod shard;
mod twins;
mod writer;

use shardwright_ir::{AttrId, Body, Name, OpId, Problem, SharedText, Table, TypeId};

use crate::{Aliases, File, Release};
use printer::Printer;
use writer::Writer;

/// How to print.
#[derive(Clone, Copy, Debug)]
pub struct PrintOptions<'a> {
    /// The release whose spelling is used.
    pub release: Release,
    /// Whether every op is in generic form.
    pub generic: bool,
    /// Whether ops and arguments keep their `loc(..)`.
    pub locations: bool,
    /// What values are called.
    pub names: Names,
    /// The aliases that [`Names::Source`] prints in place of their values.
    pub aliases: &'a Aliases,
}

/// What values, blocks and aliases are called.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Names {
    /// Each value by its [`Name`] alone, so that the parts of a function can be printed apart.
    /// A value without a name goes by its id, which is unique only within its body.
    Source,
    /// As mlir-opt numbers them.
    Upstream,
}

/// Appends the ops of the root blocks, with `indent` spaces before each, as inside a function.
///
/// The problem is what the release cannot say.
pub fn print_ops(
    out: &mut String,
    body: &Body,
    indent: usize,
    options: &PrintOptions<'_>,
) -> Result<(), Problem> {
    let mut printer = Printer::new(out, body, indent, options);
    printer.blocks(body.root(), printer::Shown::BODY);
    printer.finish()
}

/// What [`print_ops`] appends, in parts. Embedded weights are parts of their own, and are not copied.
pub fn print_parts(
    body: &Body,
    indent: usize,
    options: &PrintOptions<'_>,
) -> Result<Vec<SharedText>, Problem> {
    /// More than most ops take, so that the text seldom grows.
    const BYTES_PER_OP: usize = 128;
    /// The same for a region that is shared, whose ops count only once.
    const BYTES_PER_REGION: usize = 384;
    let regions: usize = body.all_ops().map(|op| body.regions(op).len()).sum();
    let repeats = regions.saturating_sub(body.region_count());
    let mut text =
        String::with_capacity(BYTES_PER_OP * body.op_count() + BYTES_PER_REGION * repeats);
    let mut printer = Printer::new(&mut text, body, indent, options);
    printer.left_out = Some(Vec::new());
    printer.blocks(body.root(), printer::Shown::BODY);
    let left_out = printer.left_out.take().unwrap_or_default();
    printer.finish()?;

    let (text, mut parts, mut start) = (SharedText::from(fitted(text)), Vec::new(), 0);
    for (place, literal) in left_out {
        parts.extend([text.view(start..place), literal]);
        start = place;
    }
    parts.push(text.view(start..text.len()));
    Ok(parts)
}

/// The lines of a function or a module before and after the ops of its region.
///
/// A declaration is whole in the first.
pub fn print_frame(
    body: &Body,
    op: OpId,
    indent: usize,
    options: &PrintOptions<'_>,
) -> Result<(String, String), Problem> {
    /// About what an argument with a layout takes.
    const BYTES_PER_VALUE: usize = 160;
    let mut head = String::with_capacity(BYTES_PER_VALUE * body.value_count());
    let mut printer = Printer::new(&mut head, body, indent, options);
    printer.is_frame = true;
    printer.statement(op);
    let gap = printer.gap;
    printer.finish()?;
    let tail = head.split_off(gap.unwrap_or(head.len()));
    Ok((fitted(head), tail))
}

/// The module that `body` holds, with the aliases and resources of `file`.
pub fn print_file(file: &File, body: &Body, options: &PrintOptions<'_>) -> Result<String, Problem> {
    let mut text = String::new();
    let is_upstream = options.names == Names::Upstream;
    // A location may refer to any alias, but the numbered maps are ours to define.
    let is_numbered = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()) == "#map";
    options
        .aliases
        .print_if(&mut text, |name| !is_upstream || options.locations && !is_numbered(name));
    if options.locations {
        text.push_str(file.location_aliases());
    }
    let mut printer = Printer::new(&mut text, body, 0, options);
    printer.maps = is_upstream.then(Default::default);
    printer.blocks(body.root(), printer::Shown::BODY);
    let mut maps = Vec::from_iter(printer.maps.take().unwrap_or_default());
    printer.finish()?;

    maps.sort_unstable_by_key(|entry| entry.1);
    let mut definitions = String::new();
    for (map, number) in maps {
        attrs::write_map_name(&mut definitions, number);
        definitions.push_str(" = ");
        affine::write_map(&mut definitions, &map);
        definitions.push('\n');
    }
    text.insert_str(0, &definitions);
    for section in &file.extras.sections {
        text.push('\n');
        text.extend(section.lines().flat_map(|line| [line, "\n"]));
    }
    Ok(text)
}

/// `text`, to be kept. An allocator may ignore `shrink_to_fit` unless that frees half of the memory.
fn fitted(mut text: String) -> String {
    /// A longer text is not worth copying.
    const LONGEST_COPIED: usize = 1 << 16;
    if text.len() <= LONGEST_COPIED {
        return text.as_str().to_owned();
    }
    text.shrink_to_fit();
    text
}

/// The short text that `write` writes.
fn written(write: impl FnOnce(&mut String)) -> String {
    /// More than most types take.
    const CAPACITY: usize = 48;
    let mut text = String::with_capacity(CAPACITY);
    write(&mut text);
    text
}

/// A type as LLVM 22 writes it.
pub fn type_text(table: &Table, ty: TypeId) -> String {
    written(|out| Writer::new(out, table, Release::Llvm22).ty(ty))
}

/// An attribute as LLVM 22 writes it.
pub fn attr_text(table: &Table, attr: AttrId) -> String {
    written(|out| Writer::new(out, table, Release::Llvm22).attr(attr))
}

/// A name as [`Names::Source`] writes it, with `%`.
pub fn name_text(table: &Table, name: Name) -> String {
    written(|out| names::write_name(out, name.with_base(&table[name.base])))
}

/// The value of an alias.
#[derive(Clone, Copy)]
pub(crate) enum Aliased {
    Type(TypeId),
    Attr(AttrId),
}

/// The text by which the printer will recognise `value`, once `aliases` are defined.
pub(crate) fn alias_value(table: &Table, value: Aliased, aliases: &Aliases) -> String {
    written(|out| {
        let mut writer = Writer::new(out, table, Release::Llvm22);
        writer.aliases = Some(aliases);
        match value {
            Aliased::Type(ty) => writer.spell_type(ty),
            Aliased::Attr(attr) => writer.spell_attr(attr),
        }
    })
}
