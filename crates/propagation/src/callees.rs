//! Calls. A caller never looks into a callee: it makes offers, and the callee answers with the
//! boundary that it would like and its cost.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_sharding::{Axis, Boundary, Constraint, Graph, Layout};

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
    pub(crate) arguments: Vec<Option<Constraint>>,
    pub(crate) results: Vec<Option<Constraint>>,
    /// Pairs of an argument and a result that get one layout, if their constraints allow that.
    pub(crate) ties: Vec<(usize, usize)>,
}

/// The boundary that a callee would like, and its cost. The default is the all-replicated boundary,
/// which is the answer for a declaration or a recursive function.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Estimate {
    pub(crate) boundary: Boundary,
    /// Only bytes, contractions and work on tensors larger than the boundary count, so that most edits to the callee
    /// leave it equal.
    pub(crate) cost_bits: u64,
    /// The arguments that a loop reads one layer at a time.
    pub(crate) stacks: Vec<usize>,
}

impl Offer {
    /// The layouts that a plan gives on `grid`.
    pub fn new(
        grid: Arc<Grid>,
        arguments: Vec<Option<Layout>>,
        results: Vec<Option<Layout>>,
    ) -> Offer {
        let [arguments, results] = [arguments, results]
            .map(|side| side.into_iter().map(|it| it.map(Constraint::from)).collect());
        Offer { grids: vec![grid], arguments, results, ties: Vec::new() }
    }

    /// This offer with the constraints of a function's header, which go before its own.
    #[must_use]
    pub fn under(mut self, grid: Option<&Arc<Grid>>, sides: [&[Option<Constraint>]; 2]) -> Offer {
        self.grids.extend(grid.filter(|_| self.grids.is_empty()).cloned());
        for (own, given) in [&mut self.arguments, &mut self.results].into_iter().zip(sides) {
            own.resize(own.len().max(given.len()), None);
            for (own, given) in own.iter_mut().zip(given).filter(|pair| pair.1.is_some()) {
                let says_nothing = |it: &Constraint| it.layout.is_whole() && it.closed().is_none();
                if own.is_none() || !given.as_ref().is_some_and(says_nothing) {
                    own.clone_from(given);
                }
            }
        }
        self
    }

    /// Gives an argument and a result of the same type one layout, if their constraints allow that.
    pub fn tie(&mut self, argument: usize, result: usize) {
        self.results.resize(self.results.len().max(result + 1), None);
        let given = self.arguments.get(argument).and_then(Option::as_ref);
        match (given.filter(|it| it.closed().is_some()), &mut self.results[result]) {
            (Some(closed), free @ None) => *free = Some(closed.clone()),
            _ => self.ties.push((argument, result)),
        }
    }

    pub(crate) fn suits(&self, graph: &Graph) -> bool {
        compatible(&self.grids, &graph.grids)
    }
}

fn compatible(ours: &[Arc<Grid>], theirs: &[Arc<Grid>]) -> bool {
    ours.first().zip(theirs.first()).is_none_or(|(ours, theirs)| Axis::same_devices(ours, theirs))
}
