//! From text to verified bodies. Only the `parse` queries see positions.

use std::ops::Range;
use std::sync::Arc;

use shardwright_diagnostics::Provenance;
use shardwright_ir::verify::{self, Around};
use shardwright_ir::{Body, OpId, Severity, SharedText, views};
use shardwright_syntax::{
    Aliases, File, Releases, SourceMap, SyntaxError, parse_file, parse_ops, parse_ops_in,
};

use super::note::{Anchor, Note};
use super::{Db, Function, Module, Piece};

/// A parsed text whose ops can be shared.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Parsed {
    pub(crate) body: Arc<Body>,
    pub(crate) map: SourceMap,
    pub(crate) releases: Releases,
}

/// Every definition of an alias, read as a file of its own.
#[salsa::tracked(no_eq)]
pub(crate) fn parse_aliases(db: &dyn salsa::Database, module: Module) -> Result<File, Note> {
    let pieces = module.aliases(db);
    let text: String = pieces.iter().map(|piece| &**piece.text(db)).collect();
    parse_file(&text.into()).map_err(|error| {
        let mut span = error.span.clone();
        for (number, &piece) in pieces.iter().enumerate() {
            let len = piece.text(db).len();
            if span.start < len || number + 1 == pieces.len() {
                return Note { anchor: Anchor::Bytes(piece, span), ..piece.syntax_error(&error) };
            }
            span = span.start - len..span.end - len;
        }
        Note::error(Anchor::File, error.message)
    })
}

#[salsa::tracked]
pub(crate) fn aliases(db: &dyn salsa::Database, module: Module) -> Aliases {
    parse_aliases(db, module).as_ref().map(|file| file.aliases.clone()).unwrap_or_default()
}

pub(crate) fn parse_text(db: Db, text: &SharedText) -> Result<Parsed, SyntaxError> {
    let module = Module::get(db);
    // Few texts need the aliases of locations, and the others must not be read again when one changes.
    let parsed =
        parse_ops(text, aliases(db, module)).or_else(|error| match parse_aliases(db, module) {
            Ok(file) if !file.location_aliases().is_empty() => parse_ops_in(text, file),
            _ => Err(error),
        })?;
    Ok(Parsed { body: Arc::new(parsed.body), map: parsed.map, releases: parsed.releases })
}

#[salsa::tracked(no_eq)]
pub(crate) fn parse(db: &dyn salsa::Database, piece: Piece) -> Result<Parsed, SyntaxError> {
    parse_text(db, piece.text(db))
}

/// The ops of a piece. A change to comments or spacing stops here.
#[salsa::tracked]
pub(crate) fn parsed_ops(db: &dyn salsa::Database, piece: Piece) -> Option<(Arc<Body>, Releases)> {
    if let Some(given) = piece.ops(db) {
        return Some((given.clone(), Releases::default()));
    }
    parse(db, piece).as_ref().ok().map(|parsed| (parsed.body.clone(), parsed.releases))
}

/// The ops of a segment in one block, if they are well formed.
pub(crate) fn well_formed(db: Db, segment: Piece) -> Option<Arc<Body>> {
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
pub struct Header {
    pub body: Body,
    pub(crate) op: OpId,
}

impl Header {
    pub fn function(&self) -> views::Function<'_> {
        views::Function::of(&self.body, self.op).expect("a header is a verified function")
    }
}

/// The header of a function, if it is well formed.
#[salsa::tracked]
pub fn parse_header(db: &dyn salsa::Database, function: Function) -> Option<Header> {
    if let Some(body) = function.head(db).ops(db) {
        return Some(Header { op: body.ops(body.entry())[0], body: Body::clone(body) });
    }
    let (head, tail) =
        (function.head(db).text(db), function.tail(db).map_or("", |tail| tail.text(db)));
    let read = |label: &str| {
        let body = Arc::unwrap_or_clone(
            parse_text(db, &[head, "\n", label, tail].concat().into()).ok()?.body,
        );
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

impl Function {
    /// The text of all its pieces.
    pub(crate) fn text(self, db: Db) -> String {
        let segments = self.segments(db).iter().copied();
        let pieces = [self.head(db)].into_iter().chain(segments).chain(self.tail(db));
        pieces.map(|piece| &**piece.text(db)).collect()
    }
}

impl Anchor {
    /// What the location of its op says.
    pub fn provenance(&self, db: Db) -> Option<Provenance> {
        let Anchor::Op(piece, op) = *self else { return None };
        let body = &parse(db, piece).as_ref().ok()?.body;
        let location = &body.table()[body.location(op)?];
        let file = parse_aliases(db, Module::get(db)).as_ref().ok()?;
        Provenance::new(file.name_in(location), file.line_in(location).map(|it| (it.file, it.line)))
    }

    /// The piece, and the bytes from its start.
    pub fn bytes(&self, db: Db) -> Option<(Piece, Range<usize>)> {
        match *self {
            Anchor::File | Anchor::Plan(_) => None,
            Anchor::Bytes(piece, ref range) => Some((piece, range.clone())),
            Anchor::Op(piece, op) => Some((piece, parse(db, piece).as_ref().ok()?.map.op(op))),
            Anchor::Function(function) => Some((function.head(db), 0.."func.func".len())),
        }
    }
}
