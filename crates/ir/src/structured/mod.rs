//! Every structured linalg op as one thing: loops, indexing maps and a scalar body.

use std::borrow::Cow;

use smallvec::SmallVec;

use crate::{AffineMap, Body, Builder, IteratorKind, OpId, ValueId};

/// The loop nest of a structured op.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loops<'a> {
    /// The kind of each loop, outermost first.
    pub iterators: SmallVec<[IteratorKind; 8]>,
    /// For each operand, the map from the loops to its dimensions.
    pub maps: SmallVec<[Cow<'a, AffineMap>; 4]>,
}

/// The `ins` and the `outs` of a structured op.
pub fn inputs_and_inits(_body: &Body, _op: OpId) -> (&[ValueId], &[ValueId]) {
    todo!()
}

/// The loops of a structured op, or `None` if it is no such op or is malformed.
pub fn loops(_body: &Body, _op: OpId) -> Option<Loops<'_>> {
    todo!()
}

/// Writes what one iteration of a structured op without a region computes.
///
/// `elements` has one scalar per operand, and the result one per init. `out` may have any table.
/// `None` if the op has a region of its own, or element types that it does not support.
pub fn write_implicit_body(
    _body: &Body,
    _op: OpId,
    _out: &mut Builder,
    _elements: &[ValueId],
) -> Option<SmallVec<[ValueId; 1]>> {
    todo!()
}
