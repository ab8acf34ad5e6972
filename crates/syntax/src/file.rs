//! What the parser returns.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::{Attr, AttrId, Body, OpId, Pooled, SharedText, Stretch, ValueId, index_of};

use crate::lexical::hex_byte;
use crate::locations::{Locations, SourceLine};
use crate::{Aliases, Releases};

/// Ops, and what is known about their text.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parsed {
    /// The ops.
    pub body: Body,
    /// Where each op and value was written.
    pub map: SourceMap,
    /// The releases whose spelling the text fits.
    pub releases: Releases,
}

/// Where the ops and values of a parsed body are, in bytes from the start of its text.
///
/// What the text only implies, such as a terminator, is at the op that implies it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct SourceMap {
    pub(crate) ops: Vec<Pooled>,
    pub(crate) values: Vec<Pooled>,
}

impl SourceMap {
    /// The name of `op`.
    pub fn op(&self, op: OpId) -> Range<usize> {
        self.ops.get(index_of(op)).copied().unwrap_or_default().range()
    }

    /// The definition of `value`, or its first use if it comes from outside.
    pub fn value(&self, value: ValueId) -> Range<usize> {
        self.values.get(index_of(value)).copied().unwrap_or_default().range()
    }

    /// Adds the places of a copy of `stretch`, each where its start has `moved`.
    #[inline]
    pub(crate) fn repeat(&mut self, stretch: &Stretch, moved: impl Fn(usize) -> usize) {
        for (spans, range) in [(&mut self.ops, stretch.ops()), (&mut self.values, stretch.values())]
        {
            for index in range {
                let (start, len) = (moved(spans[index].range().start), spans[index].len());
                spans.push(Pooled::between(start, start + len));
            }
        }
    }
}

/// A whole file.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct File {
    /// The ops. The entry block holds one `builtin.module`.
    pub parsed: Parsed,
    /// The aliases of attributes and types.
    pub aliases: Aliases,
    pub(crate) extras: Extras,
}

/// The parts of a file that stay text.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Extras {
    pub(crate) locations: Locations,
    /// Each `{-# .. #-}`.
    pub(crate) sections: Vec<SharedText>,
    /// The section of each blob, and where its hexadecimal digits are in it.
    pub(crate) blobs: FxHashMap<Box<str>, (usize, Range<usize>)>,
}

impl File {
    /// The `builtin.module`.
    pub fn module(&self) -> OpId {
        self.parsed.body.ops(self.parsed.body.entry())[0]
    }

    /// The lines `#name = loc(..)`.
    pub fn location_aliases(&self) -> &str {
        &self.extras.locations.lines
    }

    /// The bytes of the blob that `dense_resource<name>` refers to, without its alignment.
    pub fn resource(&self, name: &str) -> Option<Vec<u8>> {
        const ALIGNMENT_DIGITS: usize = 8;
        let (section, range) = self.extras.blobs.get(name)?;
        let digits =
            self.extras.sections[*section].as_bytes()[range.clone()].get(ALIGNMENT_DIGITS..)?;
        digits.chunks(2).map(hex_byte).collect()
    }

    /// The name in `loc("name")` or `loc("name"(..))`, also behind aliases.
    pub fn location_name(&self, location: AttrId) -> Option<String> {
        self.name_in(&self.parsed.body.table()[location])
    }

    /// [`File::location_name`] for a location of any body that uses this file's aliases.
    pub fn name_in(&self, location: &Attr) -> Option<String> {
        let Attr::Opaque(text) = location else { return None };
        self.extras.locations.name_in(text)
    }

    /// The line of the framework's source that such a location leads to.
    pub fn line_in(&self, location: &Attr) -> Option<SourceLine> {
        let Attr::Opaque(text) = location else { return None };
        self.extras.locations.line_in(text)
    }
}
