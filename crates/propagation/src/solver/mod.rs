//! The state of one run, and the order of its steps.

mod assignment;
mod boundary;
mod calls;
mod outcomes;
mod precedent;
mod relocation;
mod resweep;
mod search;
mod splitting;
mod start;
mod survey;
mod sweep;
mod ties;
mod tighten;
mod turns;
mod windows;

use std::sync::Arc;

use rustc_hash::FxHashSet;
use shardwright_ir::shard::Grid;
use shardwright_sharding::{ChoiceId, Graph, NodeId, Solution};

use crate::Callees;
use crate::options::Options;
use crate::prices::Prices;
use crate::wiring::Wiring;
pub(crate) use assignment::Assignment;
pub(crate) use boundary::Terms;
use calls::CallMemo;
pub(crate) use outcomes::Outcomes;
pub(crate) use resweep::Edit;
pub(crate) use start::Start;
use turns::Bias;

/// Two costs that differ by a smaller share are the same.
const ROUNDING: f64 = 1e-12;

pub(crate) struct Solver<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) terms: Terms<'a>,
    pub(crate) callees: &'a dyn Callees,
    /// The plan's grid and the function's own, or else its caller's or a callee's.
    pub(crate) grids: Vec<Arc<Grid>>,
    pub(crate) wiring: &'a Wiring,
    pub(crate) options: Options,
    pub(crate) calls: CallMemo,
    pub(crate) prices: Prices<'a>,
    pub(crate) state: Assignment,
    /// The assignment of the other bias, if both were tried.
    pub(crate) loser: Option<Assignment>,
    /// Whether the run is kept for the next one, which needs its outcomes and [rewinds](Assignment::rewound) it.
    pub(crate) is_kept: bool,
    pub(crate) outcomes: Outcomes,
    /// The nodes whose layouts [ties](Solver::honour_ties) have fixed.
    pub(crate) tied: FxHashSet<NodeId>,
}

impl<'a> Solver<'a> {
    pub(crate) fn new(
        graph: &'a Graph,
        wiring: &'a Wiring,
        terms: Terms<'a>,
        callees: &'a dyn Callees,
    ) -> Self {
        let grids = terms.grids(&graph.grids);
        Solver {
            graph,
            terms,
            callees,
            grids,
            wiring,
            options: Options::new(graph),
            calls: CallMemo::default(),
            prices: Prices::new(graph, wiring),
            state: Assignment::default(),
            loser: None,
            is_kept: false,
            outcomes: Outcomes::default(),
            tied: FxHashSet::default(),
        }
    }

    /// Chooses for every node, unless the graph has problems.
    pub(crate) fn solve(&mut self) -> Start {
        let start = self.start();
        if self.graph.problems.is_empty() {
            self.choose_all(&start, None);
        } else {
            self.state = Assignment::new(self.graph, Bias::Cheapest);
        }
        start
    }

    /// If the two biases disagree anywhere, it tries both.
    pub(crate) fn choose_all(&mut self, start: &Start, mut edit: Option<&mut Edit>) {
        self.sweep(start, Bias::Cheapest, edit.as_deref_mut());
        self.search(start, None);
        if self.biases_disagree() {
            let cost = self.total_cost(self.state.survey.cost());
            let mut other = std::mem::take(&mut self.state);
            self.sweep(start, Bias::Activations, edit);
            if self.search(start, Some(cost * (1.0 + ROUNDING))) {
                std::mem::swap(&mut self.state, &mut other);
            }
            self.loser = Some(other);
        }
        self.split_large_tensors(start);
        self.fuse_windows(true);
    }

    /// It takes the layouts and the table of choices with it.
    pub(crate) fn take_solution(&mut self) -> Solution {
        let choices = self.state.choices.as_slice().iter();
        Solution {
            grid: self.grids.first().cloned(),
            boundary: self.boundary(),
            calls: self.call_boundaries(),
            problems: self.graph.problems.clone(),
            choices: choices.map(|choice| choice.unwrap_or(ChoiceId::WHOLE)).collect(),
            layouts: std::mem::take(&mut self.prices.list.layouts),
            table: std::mem::take(&mut self.options.table),
        }
    }
}
