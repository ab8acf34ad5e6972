//! Local search by trials, for functions that are small enough to be partitioned hundreds of times.
//!
//! There the model is at its worst, since latency and the order of a few kernels decide.

use std::collections::BTreeMap;

use rustc_hash::FxHashSet;
use shardwright_plan::{Draft, SplitAxes};

use crate::model::{Model, Place};
use crate::proposals::{grid, split_of};
use crate::trials::{Trial, best};

/// A tensor with more layouts than this on some grid is left as it is.
const MOST_LAYOUTS: usize = 256;

/// An argument or a result whose layout is to be chosen.
struct Port<'a> {
    is_result: bool,
    index: usize,
    shape: &'a [i64],
}

pub(crate) struct Polish<'a> {
    ports: Vec<Port<'a>>,
    /// Whether shards must be without padding.
    is_even: bool,
    /// The grids on which nothing has been started yet, the last first.
    grids: Vec<Vec<(String, i64)>>,
    /// Every draft that has been tried or offered.
    seen: FxHashSet<Draft>,
    /// The drafts whose neighbours have been.
    visited: FxHashSet<Draft>,
}

impl<'a> Polish<'a> {
    pub(crate) fn new(model: &'a Model, is_even: bool, mut grids: Vec<Vec<(String, i64)>>) -> Self {
        let side = |places: &'a [Option<Place>], is_result| {
            let port = move |(index, place): (usize, &Option<Place>)| {
                Some(Port { is_result, index, shape: &model.size((*place)?).shape })
            };
            places.iter().enumerate().filter_map(port)
        };
        let ports = side(&model.arguments, false).chain(side(&model.results, true)).collect();
        grids.reverse();
        Polish { ports, is_even, grids, seen: FxHashSet::default(), visited: FxHashSet::default() }
    }

    /// The next drafts to try, unless they are more than `budget`.
    ///
    /// On each grid, each port alone gets each layout, and propagation finds the others. From then on the best
    /// draft that has not had its turn is changed at one port.
    pub(crate) fn next(&mut self, trials: &[Trial], budget: usize) -> Option<Vec<Draft>> {
        (self.ports.len() < budget).then_some(())?;
        self.seen.extend(trials.iter().map(|trial| trial.draft.clone()));
        let leader = best(trials.iter()).filter(|it| !self.visited.contains(&it.draft));
        let start = match leader.is_none().then(|| self.grids.pop()).flatten() {
            Some(axes) => Draft { axes, ..Draft::default() },
            None => {
                let trial = best(trials.iter().filter(|it| !self.visited.contains(&it.draft)))?;
                self.visited.insert(trial.draft.clone());
                self.completed(trial)
            }
        };
        let mut drafts = vec![start.clone()];
        for port in &self.ports {
            for split in self.splits(port.shape, &start) {
                port.side(drafts.push_mut(start.clone())).insert(port.index, split);
            }
        }
        drafts.retain(|draft| self.seen.insert(draft.clone()));
        (drafts.len() <= budget).then_some(drafts)
    }

    /// The draft of `trial` with the layouts that propagation has given its other ports.
    fn completed(&self, trial: &Trial) -> Draft {
        let mut draft = trial.draft.clone();
        let grid = grid(&Vec::from_iter(draft.axes.iter().map(|axis| axis.1)));
        for port in &self.ports {
            let layout = match port.is_result {
                true => trial.boundary.result(port.index),
                false => trial.boundary.argument(port.index),
            };
            port.side(&mut draft)
                .extend(split_of(layout, &grid, port.shape).map(|it| (port.index, it)));
        }
        draft
    }

    /// Each way to put the axes of `draft` on a tensor of `shape`, in their order.
    fn splits(&self, shape: &[i64], draft: &Draft) -> Vec<SplitAxes> {
        let mut all = vec![vec![Vec::new(); shape.len()]];
        for axis in (0..draft.axes.len()).filter(|&axis| draft.axes[axis].1 > 1) {
            for (at, dim) in
                (0..all.len()).flat_map(|at| (0..shape.len()).map(move |dim| (at, dim)))
            {
                let mut split: Vec<Vec<i64>> = all[at].clone();
                split[dim].push(axis as i64);
                let devices: i64 =
                    split[dim].iter().map(|&axis| draft.axes[axis as usize].1).product();
                let suits = shape[dim] >= devices && (!self.is_even || shape[dim] % devices == 0);
                all.extend(suits.then_some(split));
            }
            if all.len() > MOST_LAYOUTS {
                return Vec::new();
            }
        }
        all.into_iter().map(|split| split.into_iter().map(Vec::into).collect()).collect()
    }
}

impl Port<'_> {
    fn side<'a>(&self, draft: &'a mut Draft) -> &'a mut BTreeMap<usize, SplitAxes> {
        if self.is_result { &mut draft.results } else { &mut draft.arguments }
    }
}
