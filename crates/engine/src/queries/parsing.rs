//! From text to verified bodies. Only the `parse` queries see positions.

use std::sync::Arc;

use shardwright_ir::verify::{self, Around};
use shardwright_ir::views;
use shardwright_ir::{Body, OpId, Severity, SharedText};
use shardwright_syntax::{Releases, SourceMap, SyntaxError, parse_ops};

use super::{Db, Function, Module, Piece, module};

/// A parsed text whose ops can be shared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Parsed {
    pub(crate) body: Arc<Body>,
    pub(crate) map: SourceMap,
    pub(crate) releases: Releases,
}

pub(crate) fn parse_text(db: Db, text: &SharedText) -> Result<Parsed, SyntaxError> {
    let parsed = parse_ops(text, module::aliases(db, Module::get(db)))?;
    Ok(Parsed { body: Arc::new(parsed.body), map: parsed.map, releases: parsed.releases })
}

#[salsa::tracked(no_eq)]
pub(crate) fn parse(db: &dyn salsa::Database, piece: Piece) -> Result<Parsed, SyntaxError> {
    parse_text(db, piece.text(db))
}

/// The ops of a piece. A change to comments or spacing stops here.
#[salsa::tracked]
pub(crate) fn parsed_ops(db: &dyn salsa::Database, piece: Piece) -> Option<(Arc<Body>, Releases)> {
    parse(db, piece).as_ref().ok().map(|parsed| (parsed.body.clone(), parsed.releases))
}

/// The ops of a segment in one block, if they are well formed.
#[salsa::tracked(no_eq)]
pub(crate) fn verified(db: &dyn salsa::Database, segment: Piece) -> Option<Arc<Body>> {
    let around = segment.function(db).map_or(Around::Module, |_| Around::Function);
    let (body, _) = parsed_ops(db, segment).as_ref().filter(|(body, _)| is_valid(body, around))?;
    match body.root() {
        [] | [_] => Some(body.clone()),
        blocks => verify::are_terminated(body, blocks)
            .then(|| Arc::new(shardwright_partition::single_block(body))),
    }
}

/// A function without its statements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Header {
    pub(crate) body: Body,
    pub(crate) op: OpId,
}

impl Header {
    pub(crate) fn function(&self) -> views::Function<'_> {
        views::Function::of(&self.body, self.op).expect("a header is a verified function")
    }
}

/// The header of a function, if it is well formed.
#[salsa::tracked]
pub(crate) fn parse_header(db: &dyn salsa::Database, function: Function) -> Option<Header> {
    read_header(db, function)
}

pub(crate) fn read_header(db: Db, function: Function) -> Option<Header> {
    let (head, tail) =
        (function.head(db).text(db), function.tail(db).map_or("", |tail| tail.text(db)));
    let read = |label: &str| {
        let body = parse_ops(
            &[head, "\n", label, tail].concat().into(),
            module::aliases(db, Module::get(db)),
        )
        .ok()?
        .body;
        let (&[op], []) = (body.ops(body.entry()), body.arguments(body.entry())) else {
            return None;
        };
        (is_valid(&body, Around::Module) && views::Function::of(&body, op).is_some())
            .then_some(Header { body, op })
    };
    // In generic form, a block without arguments needs no label, and only its statements show it.
    read("")
        .filter(|header| header.function().entry.is_some() || function.segments(db).is_empty())
        .or_else(|| read("^bb0:"))
}

pub(crate) fn is_valid(body: &Body, around: Around) -> bool {
    verify::ops(body, around).iter().all(|problem| problem.severity != Severity::Error)
}
