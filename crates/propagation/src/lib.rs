//! Chooses a sharding option for every op. Internal to Shardwright: no stable interface.

use std::sync::Arc;

use shardwright_sharding::{Boundary, Graph, Solution};

/// What is asked of a function's boundary.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// It is called from outside. It has the layouts of its annotations, or else those that
    /// propagation finds, which `split_axes` can express.
    Entry,
    /// It must have this boundary.
    Exact(Boundary),
}

/// What a caller has and wants, for a callee to answer with an [`Estimate`].
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Offer {
    grid: Option<Arc<shardwright_ir::shard::Grid>>,
    arguments: Vec<Option<shardwright_sharding::Layout>>,
    results: Vec<Option<shardwright_sharding::Layout>>,
}

/// The boundary that a callee would like, and its cost. The default is the all-replicated boundary,
/// which is the answer for a declaration or a recursive function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    boundary: Boundary,
    cost_bits: u64,
}

/// What propagation needs from outside its function.
pub trait Callees {
    /// What [`estimate`] gives for the function called `callee`.
    fn estimate(&self, callee: &str, offer: &Offer) -> Arc<Estimate>;

    /// Called now and then in long loops, so that a cancelled run can unwind.
    fn poll(&self) {}
}

/// Chooses an option for every node of `graph`.
pub fn propagate(_graph: &Graph, _request: &Request, _callees: &dyn Callees) -> Solution {
    todo!()
}

/// The boundary that suits the function of `graph` best under `offer`.
pub fn estimate(_graph: &Graph, _offer: &Offer, _callees: &dyn Callees) -> Estimate {
    todo!()
}
