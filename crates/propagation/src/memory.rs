//! What one run leaves to the next one for the same function.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_sharding::{Difference, Graph, Solution, Version};

use crate::options::Options;
use crate::prices::PriceList;
use crate::solver::{Assignment, Edit, Outcomes, Solver, Start};
use crate::wiring::Wiring;
use crate::{Callees, Request};

/// Keeps a small function from starting afresh every few edits.
const SPARE_CHOICES: usize = 256;

/// Propagates again after each edit to one function under one request, and redoes little of the work.
#[derive(Default)]
pub struct Propagator {
    last: Option<(Wiring, Run)>,
}

struct Run {
    version: Version,
    grids: Vec<Arc<Grid>>,
    options: Options,
    prices: PriceList,
    /// With more choices than this, most are about ops that are gone.
    most_choices: usize,
    start: Start,
    /// As the passes of each sweep have left it.
    assignments: Vec<Assignment>,
    outcomes: Outcomes,
}

impl Propagator {
    /// What [`propagate`](crate::propagate) gives, though its ids may have other numbers.
    pub fn propagate(
        &mut self,
        graph: &Graph,
        request: &Request,
        callees: &dyn Callees,
    ) -> Solution {
        // A function without a grid takes that of the first callee that it asks, so the order matters.
        if !graph.problems.is_empty() || request.terms().grids(&graph.grids).is_empty() {
            return crate::propagate(graph, request, callees);
        }
        let (wiring, last) =
            match self.last.take().and_then(|last| Some((last.1.difference(graph)?, last))) {
                Some((difference, (mut wiring, run))) => {
                    wiring.update(graph, &difference);
                    (wiring, Some((difference, run)))
                }
                None => (Wiring::new(graph), None),
            };
        let mut solver = Solver::new(graph, &wiring, request.terms(), callees);
        solver.is_kept = true;
        let most_choices = last.as_ref().map(|last| last.1.most_choices);
        let mut start = match last {
            Some((difference, run)) => run.resume(&mut solver, difference),
            None => solver.solve(),
        };
        if solver.honour_ties(&mut start) {
            return solver.take_solution();
        }
        let solution = solver.take_solution();
        let (mut options, mut prices) = (solver.options, solver.prices.list);
        (options.table, prices.layouts) = (solution.table.clone(), solution.layouts.clone());
        let assignments = [solver.state].into_iter().chain(solver.loser);
        let run = Run {
            version: graph.version(),
            grids: graph.grids.clone(),
            most_choices: most_choices.unwrap_or(2 * options.table.choice_count() + SPARE_CHOICES),
            options,
            prices,
            start,
            assignments: assignments.map(Assignment::rewound).collect(),
            outcomes: solver.outcomes,
        };
        self.last = Some((wiring, run));
        solution
    }
}

impl Run {
    /// How `graph` differs from that of this run, if the run is of any use for it.
    fn difference(&self, graph: &Graph) -> Option<Difference> {
        let serves =
            self.options.table.choice_count() <= self.most_choices && self.grids == graph.grids;
        graph.difference(&self.version).filter(|_| serves)
    }

    /// Lets a new `solver` choose for every node.
    fn resume(mut self, solver: &mut Solver, difference: Difference) -> Start {
        let mut edit = Edit::new(solver, difference, self.assignments);
        self.outcomes.prune(&edit.is_suspect);
        (solver.options, solver.prices.list, solver.outcomes) =
            (self.options, self.prices, self.outcomes);
        edit.deepened = solver.restart(&mut self.start, &edit);
        solver.choose_all(&self.start, Some(&mut edit));
        self.start
    }
}
