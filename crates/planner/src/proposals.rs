//! The shapes of the grid that are tried, and what the model proposes on each.

use std::collections::BTreeMap;

use shardwright_ir::shard::Grid;
use shardwright_plan::{Draft, SplitAxes};
use shardwright_sharding::{Axis, Layout, Machine};

use crate::model::{Assignment, Descent, Model, Place};

/// The most ways in which one number is cut in two factors.
const MOST_CUTS: usize = 16;

/// Layouts on one grid, and what the model expects of them.
#[derive(Clone)]
pub(crate) struct Proposal {
    /// It has the arguments and results, and no inner value.
    pub(crate) draft: Draft,
    /// The layout of the result of each of the model's products, if a plan can say it.
    pub(crate) products: Vec<Option<SplitAxes>>,
    /// The grid that the assignment is on. That of the draft may have joined axes.
    pub(crate) shape: Vec<i64>,
    pub(crate) assignment: Assignment,
}

impl Proposal {
    /// Its draft with the result of every product fixed.
    pub(crate) fn pinned(&self, model: &Model) -> Draft {
        let pins = model.products.iter().zip(&self.products);
        Draft {
            products: pins.filter_map(|(it, split)| Some((it.key(), split.clone()?))).collect(),
            ..self.draft.clone()
        }
    }
}

/// Makes proposals for a model.
#[derive(Clone, Copy)]
pub(crate) struct Proposer<'a> {
    pub(crate) model: &'a Model,
    pub(crate) machine: &'a Machine,
    pub(crate) cap: u64,
    /// Whether the user has given the shape.
    pub(crate) is_shape_fixed: bool,
    /// The names that the user has given the axes.
    pub(crate) names: Option<&'a [String]>,
}

/// Each shape that has axis number `axis` of `shape` cut in two.
pub(crate) fn cuts(shape: &[i64], axis: usize) -> Vec<Vec<i64>> {
    let size = shape[axis];
    let minors = Vec::from_iter((2..=size / 2).filter(|minor| size % minor == 0));
    let cut = |&minor: &i64| [&shape[..axis], &[size / minor, minor], &shape[axis + 1..]].concat();
    // Small inner axes lie on the fastest links, so none of those is left out.
    let (small, large) = minors.split_at(minors.len().min(MOST_CUTS / 2));
    let step = large.len().div_ceil(MOST_CUTS / 2).max(1);
    small.iter().chain(large.iter().step_by(step)).map(cut).collect()
}

pub(crate) fn grid(shape: &[i64]) -> Grid {
    Grid { name: "grid".into(), shape: shape.into(), mesh: None }
}

/// What a plan on `grid` says for `layout`, if it can.
pub(crate) fn split_of(layout: &Layout, grid: &Grid, shape: &[i64]) -> Option<SplitAxes> {
    let is_plain = layout.partial.is_none() && layout.tilings.is_empty();
    layout.to_sharding(grid, shape).filter(|_| is_plain).map(|sharding| sharding.split_axes)
}

impl Proposer<'_> {
    /// Those on a grid of `shape`, from the quickest to the leanest that is needed.
    pub(crate) fn on(
        &self,
        shape: &[i64],
        start: Option<&Assignment>,
        poll: &dyn Fn(),
    ) -> Vec<Proposal> {
        let axes = (0..shape.len()).filter_map(|index| Axis::of(&grid(shape), index));
        let mut descent = Descent::new(self.model, self.machine, axes.collect());
        let assignments = descent.assignments(start, self.cap as f64, poll);
        assignments.into_iter().map(|it| self.proposal(shape, &mut descent, it)).collect()
    }

    fn proposal(&self, shape: &[i64], descent: &mut Descent, assignment: Assignment) -> Proposal {
        let model = self.model;
        let mut layouts = BTreeMap::<Place, Layout>::new();
        let inner = model.products.iter().flat_map(|it| [&it.result, &it.read]);
        for &place in model.arguments.iter().chain(&model.results).flatten().chain(inner) {
            layouts.entry(place).or_insert_with(|| descent.layout(&assignment, place).clone());
        }
        let joined =
            if self.is_shape_fixed { shape.to_vec() } else { joined(shape, layouts.values()) };
        let grid = grid(&joined);
        let splits = BTreeMap::from_iter(
            layouts
                .iter()
                .map(|(&place, it)| (place, split_of(it, &grid, &model.size(place).shape))),
        );
        let side = |places: &[Option<Place>]| {
            let split = |(index, place): (usize, &Option<Place>)| {
                Some((index, splits[&(*place)?].clone()?))
            };
            places.iter().enumerate().filter_map(split).collect()
        };
        let names = self.names.map_or_else(|| self.axis_names(&grid, &layouts), <[_]>::to_vec);
        let draft = Draft {
            axes: names.into_iter().zip(joined).collect(),
            arguments: side(&model.arguments),
            results: side(&model.results),
            products: BTreeMap::new(),
        };
        let products = model.products.iter().map(|it| splits[&it.result].clone()).collect();
        Proposal { draft, products, shape: shape.to_vec(), assignment }
    }

    /// An axis is called `model` if most work is on arguments that it splits, and else `data`.
    fn axis_names(&self, grid: &Grid, layouts: &BTreeMap<Place, Layout>) -> Vec<String> {
        let mut counts = [0; 2];
        let name = |index: usize| {
            let splits = |place: Place| {
                Axis::of(grid, index)
                    .is_some_and(|axis| layouts[&place].axes().any(|it| it.overlaps(axis)))
            };
            let firsts = self.model.products.iter().filter(|product| product.number == 0);
            let votes =
                firsts.map(|it| if splits(it.read) { it.operations } else { -it.operations });
            let kind = usize::from(votes.sum::<f64>() > 0.0);
            counts[kind] += 1;
            let number = if counts[kind] == 1 { String::new() } else { counts[kind].to_string() };
            ["data", "model"][kind].to_owned() + &number
        };
        (0..grid.shape.len()).map(name).collect()
    }
}

/// `shape` with the neighbouring axes joined that no layout tells apart.
fn joined<'a>(shape: &[i64], layouts: impl Iterator<Item = &'a Layout> + Clone) -> Vec<i64> {
    let mut shape = shape.to_vec();
    for axis in (1..shape.len()).rev() {
        let mut coarser = shape.clone();
        coarser[axis - 1] *= coarser.remove(axis);
        let [before, after] = [&shape, &coarser].map(|shape| grid(shape));
        let mut axes = layouts.clone().flat_map(Layout::axes);
        if axes.all(|axis| axis.in_grid(&after).is_some() || axis.in_grid(&before).is_none()) {
            shape = coarser;
        }
    }
    shape
}
