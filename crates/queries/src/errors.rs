//! What is wrong with a function or with the ops around it.

use shardwright_ir::verify::{self, Around, Strictness};
use shardwright_ir::{Body, Family, OpKind, Problem, Severity};
use shardwright_syntax::name_text;

use super::bodies::verified;
use super::links::origins;
use super::module::ScopeSymbols;
use super::note::{Anchor, Note};
use super::parsing::{Header, Parsed, parse_header, parse_text, parsed_ops};
use super::{Db, Function, Piece};

/// Whether the symbols that a segment names exist and fit, and what it returns does.
#[salsa::tracked(returns(copy))]
pub(crate) fn symbols_fit(db: &dyn salsa::Database, segment: Piece) -> bool {
    let (Some(body), Some(function)) = (verified(db, segment), segment.function(db)) else {
        return false;
    };
    if segment.ops(db).is_some() {
        return true;
    }
    let written =
        || Some((parse_header(db, function).as_ref()?, &*parsed_ops(db, segment).as_ref()?.0));
    let symbols = ScopeSymbols { db, scope: function.scope(db).number };
    let last = body
        .ops(body.entry())
        .last()
        .map(|&op| body.kind(op))
        .filter(|kind| kind.family() == Family::Terminator);
    let fits = |(header, written): (&Header, _)| {
        verify::returns(written, header.body.table(), header.function().ty).is_empty()
    };
    verify::symbol_uses(body, &symbols, Strictness::Strict).is_empty()
        && last.is_none_or(|kind| kind == OpKind::FuncReturn && written().is_some_and(fits))
}

/// Whether a function is valid MLIR. If it is not, [`explain_errors`] says why.
#[salsa::tracked(returns(copy))]
pub(crate) fn is_sound(db: &dyn salsa::Database, function: Function) -> bool {
    let (Some(header), segments) = (parse_header(db, function), function.segments(db)) else {
        return false;
    };
    let has_its_body = match header.function().entry {
        Some(_) => !segments.is_empty(),
        None => !header.function().is_public || function.head(db).ops(db).is_some(),
    };
    let symbols = ScopeSymbols { db, scope: function.scope(db).number };
    has_its_body
        && (function.head(db).ops(db).is_some()
            || verify::symbol_uses(&header.body, &symbols, Strictness::Strict).is_empty())
        && segments
            .iter()
            .all(|&segment| origins(db, segment).is_some() && symbols_fit(db, segment))
}

/// The errors of a function that is not sound. It is read in one piece, so that they are the same
/// wherever its segments end.
#[salsa::tracked]
pub(crate) fn explain_errors(db: &dyn salsa::Database, function: Function) -> Vec<Note> {
    let (text, head) = (function.text(db), function.head(db));
    let notes = match parse_text(db, &text.trim_end().into()) {
        Ok(parsed) => check(db, head, &parsed, function.scope(db).number),
        Err(error) => vec![head.syntax_error(&error)],
    };
    if notes.iter().any(Note::is_error) {
        return notes;
    }
    let message = match function.segments(db).is_empty() {
        true if function.tail(db).is_none()
            || parse_header(db, function)
                .as_ref()
                .is_some_and(|header| header.function().entry.is_none()) =>
        {
            "a function without a body must be `private`"
        }
        _ => "this function must end in `return`, and define each value before it uses it",
    };
    vec![Note::error(Anchor::Function(function), message)]
}

/// The errors of a whole op, or of a run of them, whose text starts with `piece`.
pub(crate) fn check(db: Db, piece: Piece, parsed: &Parsed, scope: u32) -> Vec<Note> {
    let body: &Body = &parsed.body;
    if let Some(&value) = body.arguments(body.entry()).first() {
        let message =
            format!("the value {} is not defined", name_text(body.table(), body.name(value)));
        return vec![Note::error(Anchor::Bytes(piece, parsed.map.value(value)), message)];
    }
    let mut problems = verify::ops(body, Around::Module);
    if problems.iter().all(|problem| problem.severity != Severity::Error) {
        problems.extend(verify::symbol_uses(body, &ScopeSymbols { db, scope }, Strictness::Strict));
    }
    problems
        .iter()
        .map(|problem: &Problem| {
            Note::of_problem(problem, Anchor::Bytes(piece, parsed.map.op(problem.op)))
        })
        .collect()
}
