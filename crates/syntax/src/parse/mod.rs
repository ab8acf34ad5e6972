//! Text to IR. The parser works on bytes, without a separate lexer, and does not verify.

mod affine;
mod attrs;
mod control;
mod cursor;
mod draft;
mod formatted;
mod function;
mod global;
mod hlo;
mod hlo_attrs;
mod linalg;
mod literal;
mod operands;
mod pattern;
mod region;
mod repeated;
mod scope;
mod sdy;
mod shard;
mod statement;
mod top;
mod twins;
mod types;

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::{Attr, AttrId, Builder, OpKind, RegionId, SharedText, Table, TypeId, limits};

use crate::chunk::Padded;
use crate::error::Parse;
use crate::locations::Locations;
use crate::{Aliases, File, Parsed, Releases, SourceMap, SyntaxError};

/// Reads a run of statements from a function or a module, or all the blocks of a function.
///
/// Ops at the top may share a region, whose place is then that of its first text.
///
/// A value that is used but not defined becomes an argument of the entry block. A function or a
/// module may have an empty body, which is one block without ops. (In generic form that block needs
/// its label, because a function without a block is a declaration.)
pub fn parse_ops(text: &SharedText, aliases: &Aliases) -> Result<Parsed, SyntaxError> {
    parse_with(text, aliases, &Locations::default())
}

/// [`parse_ops`] for a text in which an attribute may also be the alias of one of the locations of `file`.
pub fn parse_ops_in(text: &SharedText, file: &File) -> Result<Parsed, SyntaxError> {
    parse_with(text, &file.aliases, &file.extras.locations)
}

fn parse_with(
    text: &SharedText,
    aliases: &Aliases,
    locations: &Locations,
) -> Result<Parsed, SyntaxError> {
    /// Fewer than most ops take, so that the arenas seldom grow.
    const BYTES_PER_OP: usize = 80;
    const MOST_RESERVED: usize = 1 << 15;
    /// Outside this range the spare room is little, or lies in pages that are never touched.
    const TRIMMED: Range<usize> = 1 << 9..1 << 12;
    /// A shorter text may well be the head of a function, which needs no index of statements.
    const FEWEST_INDEXED: usize = 16;
    /// The head of a function is little else than types.
    const BYTES_PER_TYPE: usize = 24;
    const MOST_TYPES: usize = 64;
    let ops = (text.len() / BYTES_PER_OP).min(MOST_RESERVED);
    let types = (text.len() / BYTES_PER_TYPE).min(MOST_TYPES);
    let table = Table::with_capacity(types, (ops / 3).min(MOST_TYPES));
    let mut out = Builder::with_capacity(table, ops);
    let mut parser = Parser::new(text, Cow::Borrowed(aliases), &mut out);
    parser.locations = Cow::Borrowed(locations);
    parser.map =
        SourceMap { ops: Vec::with_capacity(ops), values: Vec::with_capacity(ops + ops / 2) };
    if ops >= FEWEST_INDEXED {
        parser.scope.reserve(ops / 2);
        parser.patterns.reserve(ops);
        parser.regions.reserve(ops / 8);
        parser.twins.reserve(ops);
    }
    parser.known_types.reserve(types);
    let blocks = parser.root_blocks().map_err(|error| *error)?;
    let Parser { map, releases, .. } = parser;
    let parsed = Parsed { body: out.finish_with(&blocks), map, releases };
    // A copy has no spare room, and the next text can use the room that this one frees.
    Ok(if TRIMMED.contains(&ops) { parsed.clone() } else { parsed })
}

/// Reads a whole file.
pub fn parse_file(text: &SharedText) -> Result<File, SyntaxError> {
    let mut out = Builder::default();
    let mut parser = Parser::new(text, Cow::default(), &mut out);
    let extras = parser.file().map_err(|error| *error)?;
    let Parser { map, releases, aliases, .. } = parser;
    let aliases = aliases.into_owned();
    Ok(File { parsed: Parsed { body: out.finish(), map, releases }, aliases, extras })
}

/// Reads a run of alias definitions. Those of locations are skipped.
pub fn parse_aliases(text: &SharedText) -> Result<Aliases, SyntaxError> {
    let mut out = Builder::default();
    let mut parser = Parser::new(text, Cow::default(), &mut out);
    while !parser.at_end() {
        parser.alias_definition().map_err(|error| *error)?;
    }
    Ok(parser.aliases.into_owned())
}

/// An attribute, and its type if it has one.
type Typed = (AttrId, Option<TypeId>);

struct Parser<'a> {
    source: &'a SharedText,
    text: &'a str,
    /// The same text, to look at in chunks.
    bytes: Padded<'a>,
    at: usize,
    out: &'a mut Builder,
    aliases: Cow<'a, Aliases>,
    locations: Cow<'a, Locations>,
    map: SourceMap,
    releases: Releases,
    scope: scope::Scope,
    /// A number for each name of a value that is too long for a key.
    long_names: FxHashMap<(&'a [u8], u32), u64>,
    labels: region::Labels<'a>,
    patterns: pattern::Patterns,
    regions: repeated::Regions,
    /// The model of the regions that `applies` implies for an op and an element type.
    reducers: FxHashMap<(OpKind, TypeId), RegionId>,
    twins: twins::Twins,
    depth: usize,
    /// The bytes that writing out aliases has added so far.
    expanded: usize,
    /// What texts that were read before stand for. Programs repeat few types and attributes often.
    known_types: types::KnownTypes,
    known_attrs: FxHashMap<&'a str, Typed>,
}

impl<'a> Parser<'a> {
    fn new(source: &'a SharedText, aliases: Cow<'a, Aliases>, out: &'a mut Builder) -> Self {
        const BYTE_ORDER_MARK: &str = "\u{feff}";
        Parser {
            source,
            text: source,
            bytes: Padded::new(source.as_bytes()),
            at: if source.starts_with(BYTE_ORDER_MARK) { BYTE_ORDER_MARK.len() } else { 0 },
            out,
            aliases,
            locations: Cow::default(),
            map: SourceMap::default(),
            releases: Releases::ALL,
            scope: scope::Scope::default(),
            long_names: FxHashMap::default(),
            labels: region::Labels::default(),
            patterns: pattern::Patterns::default(),
            regions: repeated::Regions::default(),
            reducers: FxHashMap::default(),
            twins: twins::Twins::default(),
            depth: 0,
            expanded: 0,
            known_types: types::KnownTypes::default(),
            known_attrs: FxHashMap::default(),
        }
    }

    /// Runs `read` one level deeper.
    #[inline]
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parse<T>) -> Parse<T> {
        if self.depth >= limits::NESTING {
            return Err(self.too_deep());
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn too_deep(&mut self) -> Box<SyntaxError> {
        let message = format!("this is nested more than {} levels deep", limits::NESTING);
        SyntaxError::at(self.token_span(), message)
    }

    /// Runs `read` on another text, which has no alias, and reports its errors at `span`.
    fn elsewhere<T>(
        &mut self,
        text: &SharedText,
        span: Range<usize>,
        read: impl FnOnce(&mut Parser<'_>) -> Parse<T>,
    ) -> Parse<T> {
        let mut parser = Parser::new(text, Cow::default(), self.out);
        parser.depth = self.depth;
        let result = read(&mut parser);
        self.releases &= parser.releases;
        result.map_err(|error| Box::new(SyntaxError { span, ..*error }))
    }

    #[inline(always)]
    fn intern(&mut self, attr: Attr) -> AttrId {
        self.out.table_mut().intern_attr(attr)
    }
}
