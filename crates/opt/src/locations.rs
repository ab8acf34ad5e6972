//! Locations for the ops that the text gives none.

use shardwright_diagnostics::Lines;
use shardwright_ir::{Attr, Body, Builder, Copier};
use shardwright_syntax::{File, attr_text};

/// `body`, in which each op without a location has the file, line and column of its origin.
/// `file` was parsed from `text`, which starts at `first_line` of the file called `name`.
pub(super) fn complete(
    body: &Body,
    file: &File,
    name: &str,
    text: &str,
    first_line: usize,
) -> Body {
    let (mut out, mut copier) = (Builder::extending(body), Copier::new(body));
    body.ops(body.entry()).iter().for_each(|&op| _ = copier.op(&mut out, op));
    let name = out.table_mut().intern_attr(Attr::String(name.into()));
    let name = attr_text(out.table(), name);
    let lines = Lines::new(text);
    for op in out.all_ops() {
        if out.location(op).is_none() {
            let at = file.parsed.map.op(out.origin(op)).start;
            let line = lines.number(at);
            let column = at.saturating_sub(lines.range(line).start) + 1;
            let text = format!("loc({name}:{}:{column})", first_line + line);
            let location = out.table_mut().intern_attr(Attr::Opaque(text.as_str().into()));
            out.set_location(op, location);
        }
    }
    out.finish()
}
