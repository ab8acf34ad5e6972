//! The state of one run, and the order of its steps.

use std::rc::Rc;
use std::sync::Arc;

use shardwright_ir::Column;
use shardwright_ir::shard::Grid;
use shardwright_sharding::{Graph, Layouts, Solution, Spread};

use crate::Callees;
use crate::assignment::Assignment;
use crate::boundary::Terms;
use crate::calls::CallMemo;
use crate::options::Options;
use crate::sweep::Bias;
use crate::wiring::Wiring;

pub(crate) struct Solver<'a> {
    pub(crate) graph: &'a Graph,
    pub(crate) terms: Terms<'a>,
    pub(crate) callees: &'a dyn Callees,
    /// The plan's grid and the function's own, or else its caller's or a callee's.
    pub(crate) grids: Vec<Arc<Grid>>,
    pub(crate) wiring: Rc<Wiring>,
    pub(crate) options: Options,
    pub(crate) calls: CallMemo,
    pub(crate) spread: Spread,
    pub(crate) state: Assignment,
}

impl<'a> Solver<'a> {
    pub(crate) fn new(graph: &'a Graph, terms: Terms<'a>, callees: &'a dyn Callees) -> Self {
        let grids = terms.grids(&graph.grids);
        Solver {
            graph,
            terms,
            callees,
            grids,
            wiring: Rc::new(Wiring::new(graph)),
            options: Options::new(graph.rules.len()),
            calls: CallMemo::default(),
            spread: Spread::default(),
            state: Assignment::new(graph),
        }
    }

    /// Chooses for every node. If the two biases disagree anywhere, it tries both.
    pub(crate) fn solve(&mut self) {
        if !self.graph.problems.is_empty() {
            return;
        }
        let disagree = self.sweep(Bias::Cheapest);
        self.search();
        if disagree {
            let cheapest = (
                self.total_cost(),
                std::mem::replace(&mut self.state, Assignment::new(self.graph)),
            );
            self.sweep(Bias::Activations);
            self.search();
            if cheapest.0 < self.total_cost() {
                self.state = cheapest.1;
            }
        }
        self.fuse_windows();
    }

    pub(crate) fn into_solution(self) -> Solution {
        let choice = |node| self.state.choices[node].unwrap_or(Layouts::whole_choice());
        let choices: Column<_, _> = self.graph.nodes.ids().map(choice).collect();
        Solution {
            grid: self.grids.first().cloned(),
            boundary: self.boundary(),
            calls: self.call_boundaries(),
            problems: self.graph.problems.clone(),
            layouts: self.options.layouts,
            choices,
        }
    }
}
