//! Calls. A caller never looks into a callee: it makes offers, and the callee answers with the
//! boundary that it would like and its cost.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_sharding::{Axis, Boundary, Graph, Layout};

/// What propagation needs from outside its function.
pub trait Callees {
    /// What [`estimate`](crate::estimate) gives for the function called `callee`.
    fn estimate(&self, callee: &str, offer: &Offer) -> Arc<Estimate>;

    /// Called now and then in long loops, so that a cancelled run can unwind.
    fn poll(&self) {}
}

/// The layouts that a caller has for the arguments and wants for the results, where it knows them.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Offer {
    pub(crate) grids: Vec<Arc<Grid>>,
    pub(crate) arguments: Vec<Option<Layout>>,
    pub(crate) results: Vec<Option<Layout>>,
}

/// The boundary that a callee would like, and its cost. The default is the all-replicated boundary,
/// which is the answer for a declaration or a recursive function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    pub(crate) boundary: Boundary,
    /// Only bytes and contractions count, so that most edits to the callee leave it equal.
    pub(crate) cost_bits: u64,
}

impl Offer {
    /// The layouts that a plan gives on `grid`.
    pub fn new(
        grid: Arc<Grid>,
        arguments: Vec<Option<Layout>>,
        results: Vec<Option<Layout>>,
    ) -> Offer {
        Offer { grids: vec![grid], arguments, results }
    }

    pub(crate) fn suits(&self, graph: &Graph) -> bool {
        compatible(&self.grids, &graph.grids)
    }
}

fn compatible(ours: &[Arc<Grid>], theirs: &[Arc<Grid>]) -> bool {
    ours.first().zip(theirs.first()).is_none_or(|(ours, theirs)| Axis::same_devices(ours, theirs))
}
