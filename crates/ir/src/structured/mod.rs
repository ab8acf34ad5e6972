//! Every structured linalg op as one thing: loops, indexing maps and a scalar body.

mod einsum;
mod nest;
mod scalar;

use std::borrow::{Borrow, Cow};

use smallvec::SmallVec;

use crate::{
    AffineExpr, AffineMap, Body, DYNAMIC, IteratorKind, Key, OpId, OpKind, Shape, Table, ValueId,
};

pub(crate) use nest::window_steps;
pub use nest::{default_loops, loops};
pub(crate) use scalar::implicit_input_count;
pub use scalar::{is_implicit_product, write_implicit_body};

/// The loop nest of a structured op.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Loops<'a> {
    /// The kind of each loop, outermost first.
    pub iterators: SmallVec<[IteratorKind; 8]>,
    /// For each operand, the map from the loops to its dimensions.
    pub maps: SmallVec<[Cow<'a, AffineMap>; 4]>,
}

impl Loops<'_> {
    /// Each operand and dimension that is indexed by loop number `position` alone.
    pub fn carriers(&self, position: usize) -> impl Iterator<Item = (usize, usize)> {
        let variable = AffineExpr::Dim(position as u32);
        let dims = self.maps.iter().enumerate().flat_map(|(operand, map)| {
            map.results.iter().enumerate().map(move |(dim, index)| (operand, dim, index))
        });
        dims.filter(move |entry| *entry.2 == variable).map(|(operand, dim, _)| (operand, dim))
    }

    /// The trip count of each loop of `op`; [`DYNAMIC`] where no operand's type gives it.
    pub fn sizes(&self, body: &Body<impl Borrow<Table>>, op: OpId) -> Shape {
        let mut sizes = Shape::from_elem(DYNAMIC, self.iterators.len());
        for (map, &operand) in self.maps.iter().zip(body.operands(op)) {
            for (index, &size) in map.results.iter().zip(body.shape(operand)) {
                if let AffineExpr::Dim(position) = *index
                    && let Some(unknown @ &mut DYNAMIC) = sizes.get_mut(position as usize)
                {
                    *unknown = size;
                }
            }
        }
        sizes
    }
}

/// The `ins` and the `outs` of a structured op, or of another linalg op whose last operand is its init.
pub fn inputs_and_inits(body: &Body<impl Borrow<Table>>, op: OpId) -> (&[ValueId], &[ValueId]) {
    let operands = body.operands(op);
    let inits = match body.kind(op) {
        OpKind::LinalgGeneric => {
            let groups = body.array_attr(op, Key::OPERAND_SEGMENT_SIZES);
            groups.get(1).and_then(|&inits| usize::try_from(inits).ok()).unwrap_or(0)
        }
        OpKind::LinalgReduce => operands.len() / 2,
        _ => 1,
    };
    operands.split_at(operands.len().saturating_sub(inits))
}

/// Whether this is a structured op that is stored without a region.
pub fn has_implicit_body(kind: OpKind) -> bool {
    kind.declaration().nest.is_some()
}

/// Whether the op may have `indexing_maps` of the user's choice.
pub fn takes_indexing_maps(kind: OpKind) -> bool {
    kind.declaration().lists(Key::INDEXING_MAPS)
}
