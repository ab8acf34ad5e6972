//! The state of one run, and the order of its steps.

use std::sync::Arc;

use shardwright_ir::shard::Grid;
use shardwright_sharding::{ChoiceId, Graph, Solution};

use crate::Callees;
use crate::assignment::Assignment;
use crate::boundary::Terms;
use crate::calls::CallMemo;
use crate::options::Options;
use crate::prices::Prices;
use crate::sweep::Bias;
use crate::wiring::Wiring;

pub(crate) struct Solver<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) terms: Terms<'a>,
    pub(crate) callees: &'a dyn Callees,
    /// The plan's grid and the function's own, or else its caller's or a callee's.
    pub(crate) grids: Vec<Arc<Grid>>,
    pub(crate) wiring: &'a Wiring,
    pub(crate) options: Options<'a>,
    pub(crate) calls: CallMemo,
    pub(crate) prices: Prices<'a>,
    pub(crate) state: Assignment,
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
            state: Assignment::new(graph),
        }
    }

    /// Chooses for every node. If the two biases disagree anywhere, it tries both.
    pub(crate) fn solve(&mut self) {
        if !self.graph.problems.is_empty() {
            return;
        }
        let start = self.fix();
        let disagree = self.sweep(&start, Bias::Cheapest);
        self.search(&start, None);
        if disagree {
            let cost = self.total_cost();
            let cheapest = std::mem::replace(&mut self.state, Assignment::new(self.graph));
            for &node in &start.fixed {
                self.set(node, cheapest.choices[node].unwrap_or(ChoiceId::WHOLE));
            }
            self.sweep(&start, Bias::Activations);
            self.search(&start, Some(cost));
            if cost < self.total_cost() {
                self.state = cheapest;
            }
        }
        self.fuse_windows();
    }

    pub(crate) fn into_solution(self) -> Solution {
        let choices = self.state.choices.as_slice().iter();
        Solution {
            grid: self.grids.first().cloned(),
            boundary: self.boundary(),
            calls: self.call_boundaries(),
            problems: self.graph.problems.clone(),
            choices: choices.map(|choice| choice.unwrap_or(ChoiceId::WHOLE)).collect(),
            layouts: self.prices.layouts,
            table: self.options.table,
        }
    }
}
