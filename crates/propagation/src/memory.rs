//! What one run leaves to the next one for the same function.

use std::sync::Arc;

use shardwright_ir::Column;
use shardwright_sharding::{ChoiceId, Graph, Node, Overlap, Solution};

use crate::assignment::Assignment;
use crate::dead_ends::DeadEnds;
use crate::options::Options;
use crate::prices::{PriceList, Prices};
use crate::resweep::Earlier;
use crate::solver::Solver;
use crate::wiring::Wiring;
use crate::{Callees, Request};

/// Keeps a small function from starting afresh every few edits.
const SPARE_CHOICES: usize = 256;

/// Propagates again after each edit to one function under one request, and redoes little of the work.
#[derive(Default)]
pub struct Propagator {
    last: Option<LastRun>,
}

struct LastRun {
    graph: Arc<Graph>,
    options: Options,
    prices: PriceList,
    /// With more choices than this, most are about ops that are gone.
    most_choices: usize,
    dead_ends: DeadEnds,
    depths: Column<Node, u32>,
    given: Column<Node, Option<ChoiceId>>,
    /// As each sweep has left it.
    assignments: Vec<Assignment>,
}

impl Propagator {
    /// What [`propagate`](crate::propagate) gives, though its ids may have other numbers.
    pub fn propagate(
        &mut self,
        graph: &Arc<Graph>,
        request: &Request,
        callees: &dyn Callees,
    ) -> Solution {
        let wiring = Wiring::new(graph);
        let mut solver = Solver::new(graph, &wiring, request.terms(), callees);
        solver.is_kept = true;
        // Without a grid of its own, the function takes that of the first callee that it asks.
        let last = self.last.take().filter(|last| {
            last.options.table.choice_count() <= last.most_choices
                && last.graph.grids == graph.grids
                && !solver.grids.is_empty()
        });
        let old = last.as_ref().map(|last| last.graph.clone());
        let overlap = old.as_deref().and_then(|old| Overlap::between(old, graph));
        let most_choices = last.as_ref().filter(|_| overlap.is_some()).map(|it| it.most_choices);
        let earlier = last.zip(overlap).map(|(last, overlap)| {
            (solver.options, solver.prices.list) = (last.options, last.prices);
            let earlier =
                Earlier::new(&solver, overlap, (&last.depths, &last.given), last.assignments);
            solver.dead_ends = last.dead_ends.carried(&earlier);
            earlier
        });
        let start = solver.solve(earlier);
        let solution = solver.take_solution();
        let Solver {
            mut options,
            prices: Prices { list: mut prices, .. },
            state,
            loser,
            dead_ends,
            ..
        } = solver;
        (options.table, prices.layouts) = (solution.table.clone(), solution.layouts.clone());
        self.last = start.map(|start| LastRun {
            graph: graph.clone(),
            most_choices: most_choices.unwrap_or(2 * options.table.choice_count() + SPARE_CHOICES),
            options,
            prices,
            dead_ends,
            depths: wiring.depths,
            given: start.given,
            assignments: [state].into_iter().chain(loser).map(Assignment::rewound).collect(),
        });
        solution
    }
}
