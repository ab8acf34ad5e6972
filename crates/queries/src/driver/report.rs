//! From notes to diagnostics with lines and columns.

use rustc_hash::FxHashMap;

use crate::Diagnostic;
use crate::note::{Anchor, Note};
use crate::parsing::parse;
use crate::source::Revision;

/// After this many errors, the rest tell a reader nothing new.
const MOST_DIAGNOSTICS: usize = 100;

/// The notes about the plan, and then those about the module.
pub(crate) fn diagnostics(revision: &Revision, notes: Vec<Note>) -> Vec<Diagnostic> {
    let (mut of_plan, mut of_module) = (Vec::new(), Vec::new());
    for note in notes {
        match note.anchor.clone() {
            Anchor::Plan(span) => of_plan.push(note.map(|_| span)),
            _ => of_module.push(note),
        }
    }
    let plan = revision.db.module().plan(&revision.db).as_ref();
    let mut diagnostics = plan.map(|plan| plan.diagnostics(of_plan)).unwrap_or_default();
    diagnostics.extend(in_module(revision, of_module));
    diagnostics
}

/// The notes in the order of the text. Equal warnings become one, which counts the others.
fn in_module(revision: &Revision, notes: Vec<Note>) -> Vec<Diagnostic> {
    if notes.is_empty() {
        return Vec::new();
    }
    let starts: FxHashMap<_, _> = revision.index.starts().collect();
    let with_span = |note: Note| {
        let span = note.anchor.bytes(&revision.db).and_then(|(piece, span)| {
            starts.get(&piece).map(|start| (start + span.start, start + span.end))
        });
        (span, note)
    };
    let mut notes: Vec<_> = notes.into_iter().map(with_span).collect();
    notes.sort_by(|a, b| (a.0, &a.1.message).cmp(&(b.0, &b.1.message)));
    notes.dedup_by(|a, b| (a.0, &a.1.message) == (b.0, &b.1.message));

    let mut counts = FxHashMap::<String, usize>::default();
    notes.retain(|(_, note)| {
        note.is_error()
            || *counts.entry(note.message.clone()).and_modify(|count| *count += 1).or_insert(1) == 1
    });
    let mut errors = 0..MOST_DIAGNOSTICS;
    notes.retain(|(_, note)| !note.is_error() || errors.next().is_some());
    let mut places = revision
        .index
        .places(notes.iter().filter_map(|entry| entry.0).map(|(start, end)| start..end));
    let diagnostic = |(span, note): &(Option<(usize, usize)>, Note)| {
        let message = match counts.get(&note.message) {
            Some(count @ 2..) => {
                format!("{} (here and in {} more places)", note.message, count - 1)
            }
            _ => note.message.clone(),
        };
        let mut diagnostic = Diagnostic::new(
            note.severity,
            message,
            note.help.clone(),
            &revision.index.name,
            span.and_then(|_| places.next()),
        );
        let anchor = match note.anchor {
            Anchor::Bytes(..) => span.and_then(|(start, _)| op_at(revision, start)),
            _ => Some(note.anchor.clone()),
        };
        diagnostic.traced_from = anchor.and_then(|anchor| anchor.provenance(&revision.db));
        diagnostic
    };
    notes.iter().map(diagnostic).collect()
}

/// The op whose name starts at this offset in the file.
fn op_at(revision: &Revision, offset: usize) -> Option<Anchor> {
    let entry = revision.index.entries.get(revision.index.entry_at(offset))?;
    let parsed = parse(&revision.db, entry.piece).as_ref().ok()?;
    let op = parsed.body.all_ops().find(|&op| entry.start + parsed.map.op(op).start == offset)?;
    Some(Anchor::Op(entry.piece, op))
}
