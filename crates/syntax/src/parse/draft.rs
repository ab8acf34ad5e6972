//! An op that is being read.

use std::ops::Range;

use shardwright_ir::{AttrId, Key, OpKind, RegionId, TypeId};
use smallvec::SmallVec;

use super::scope::Mention;
use crate::SyntaxError;
use crate::error::Parse;

pub(super) type Entries = SmallVec<[(Key, AttrId); 6]>;
pub(super) type Types = SmallVec<[TypeId; 4]>;

/// A block's label in the text, with `^`, and where it is.
pub(super) type Label<'a> = (&'a str, usize);

/// An operand whose type may still be to come.
#[derive(Clone, Copy)]
pub(super) struct Operand {
    pub(super) mention: Mention,
    pub(super) group: u8,
    pub(super) ty: Option<TypeId>,
}

/// The names before `=`, each with the number of results that it stands for.
pub(super) type Names = SmallVec<[(Mention, u32); 2]>;

pub(super) struct Draft<'a> {
    pub(super) kind: OpKind,
    /// Its name.
    pub(super) span: Range<usize>,
    pub(super) names: Names,
    pub(super) operands: SmallVec<[Operand; 4]>,
    pub(super) results: Types,
    pub(super) entries: Entries,
    /// A dictionary of further attributes, kept whole because it is often all there is.
    pub(super) dictionary: AttrId,
    pub(super) regions: SmallVec<[RegionId; 2]>,
    /// The [model](Parser::repeatable_region) of its last region.
    pub(super) region_model: Option<RegionId>,
    /// Where the region starts, in the custom form of `linalg.generic`.
    pub(super) head_end: Option<usize>,
    pub(super) successors: Vec<Label<'a>>,
}

impl Draft<'_> {
    pub(super) fn group_size(&self, group: u8) -> usize {
        self.operands.iter().filter(|operand| operand.group == group).count()
    }

    pub(super) fn get(&self, key: Key) -> Option<AttrId> {
        self.entries.iter().find(|entry| entry.0 == key).map(|entry| entry.1)
    }

    pub(super) fn take(&mut self, key: Key) -> Option<AttrId> {
        let position = self.entries.iter().position(|entry| entry.0 == key)?;
        Some(self.entries.remove(position).1)
    }
}

pub(super) fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// Checks that the op whose name is at `span` has no `names`, or one for each of its `results`.
#[inline]
pub(super) fn check_names(names: &[(Mention, u32)], results: usize, span: &Range<usize>) -> Parse {
    #[cold]
    fn mismatch(results: usize, named: usize, span: &Range<usize>) -> Box<SyntaxError> {
        let (results, names) = (counted(results, "result"), counted(named, "name"));
        SyntaxError::at(span.clone(), format!("the op has {results} for {names}"))
    }
    let named = match *names {
        [(_, count)] => count as usize,
        _ => names.iter().map(|name| name.1 as usize).sum(),
    };
    if named == results || named == 0 { Ok(()) } else { Err(mismatch(results, named, span)) }
}
