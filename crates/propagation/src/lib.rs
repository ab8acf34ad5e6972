//! Chooses a sharding option for every op. Internal to Shardwright: no stable interface.
//!
//! The cost of an assignment is the bytes that its reshards send plus the work of its options. A few
//! sweeps find a first assignment, and a bounded local search improves it. Both take linear time.

mod callees;
mod candidates;
mod changes;
mod memory;
mod options;
mod prices;
mod solver;
mod wires;
mod wiring;

use shardwright_sharding::{Boundary, Graph, Solution};

pub use callees::{Callees, Estimate, Offer};
pub use memory::Propagator;

use solver::{Solver, Terms};
use wiring::Wiring;

/// What is asked of a function's boundary.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Request {
    /// It is called from outside. It has the layouts of its annotations, or else those that a plan
    /// offers, or else those that propagation finds, which `split_axes` can express.
    Entry(Offer),
    /// It must have this boundary.
    Exact(Boundary),
}

impl Request {
    /// Whether the function is called from outside.
    pub fn is_entry(&self) -> bool {
        matches!(self, Request::Entry(_))
    }

    fn terms(&self) -> Terms<'_> {
        match self {
            Request::Entry(plan) => Terms::Entry(plan),
            Request::Exact(boundary) => Terms::Exact(boundary),
        }
    }
}

/// Chooses an option for every node of `graph`.
pub fn propagate(graph: &Graph, request: &Request, callees: &dyn Callees) -> Solution {
    let wiring = Wiring::new(graph);
    let mut solver = Solver::new(graph, &wiring, request.terms(), callees);
    let mut start = solver.solve();
    solver.honour_ties(&mut start);
    solver.take_solution()
}

/// The boundary that suits the function of `graph` best under `offer`.
pub fn estimate(graph: &Graph, offer: &Offer, callees: &dyn Callees) -> Estimate {
    if !offer.suits(graph) {
        return Estimate::default();
    }
    let wiring = Wiring::new(graph);
    let mut solver = Solver::new(graph, &wiring, Terms::Offered(offer), callees);
    let mut start = solver.solve();
    solver.honour_ties(&mut start);
    solver.into_estimate()
}
