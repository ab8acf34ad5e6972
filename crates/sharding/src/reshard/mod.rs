//! The cheapest chain of collectives from one layout to another.
//!
//! A split is a digit of an index. `digits` moves digits between dimensions and grid axes, and
//! `retile` moves the borders between neighbouring shards.

mod digits;
mod permute;
mod retile;

use smallvec::SmallVec;

pub use digits::Run;
pub use retile::Retiling;

use crate::traffic::Traffic;
use crate::{Axes, Axis, Dim, Layout, Machine, Partial, Pieces, Split, TensorSize, Tiling};

/// One step of a reshard.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    /// What it does.
    pub action: Action,
    /// The layout after it.
    pub layout: Layout,
    /// About how many bytes the busiest device sends.
    pub bytes: f64,
}

/// What a step does.
#[derive(Clone, Debug, PartialEq)]
pub enum Action {
    /// Each device keeps its own part.
    Slice(Run),
    /// Each device gets the parts of its group.
    Gather(Run),
    /// The axes of the first run come to split the second.
    AllToAll(Run, Run),
    /// A reduction is finished, and each device keeps its own part.
    ReduceScatter(Run),
    /// A reduction is finished over these axes.
    AllReduce(Axes),
    /// A value becomes partial over these axes.
    MakePartial(Axes),
    /// Whole shards change devices: the one at some position in the group `from` goes to the same
    /// position in the group `to`. Both span the same devices.
    Permute {
        /// The axes that number the shards before, the most significant first.
        from: Vec<Axis>,
        /// Those that number them afterwards.
        to: Vec<Axis>,
    },
    /// The shards of one dimension get other borders.
    Retile(Dim, Retiling),
    /// Each device cuts its pieces out of whole dimensions.
    Cut(Pieces<Dim>),
    /// Each device gets the pieces of its group, and puts them together.
    Join(Pieces<Dim>),
}

impl Step {
    /// How it communicates and along which axes, unless it is local.
    pub fn traffic(&self) -> Option<(Traffic, Axes)> {
        Some(match &self.action {
            Action::Slice(_) | Action::MakePartial(_) | Action::Retile(_, Retiling::Local) => {
                return None;
            }
            Action::Cut(_) => return None,
            Action::Join(pieces) => (Traffic::Gather, Axes::from_slice(&[pieces.axis])),
            Action::Gather(run) => (Traffic::Gather, run.axes.clone()),
            Action::AllToAll(run, _) => (Traffic::Exchange, run.axes.clone()),
            Action::ReduceScatter(run) => (Traffic::Scatter, run.axes.clone()),
            Action::AllReduce(axes) => (Traffic::Reduce, axes.clone()),
            Action::Permute { from, .. } => (Traffic::Send, Axes::from_slice(from)),
            Action::Retile(dim, _) => {
                (Traffic::Send, self.layout.splits.of(*dim).iter().map(|it| it.axis).collect())
            }
        })
    }
}

impl Machine {
    /// The seconds of the steps of a reshard, one after the other.
    pub fn reshard_seconds(&self, steps: &[Step]) -> f64 {
        let seconds = |step: &Step| {
            let (traffic, axes) = step.traffic()?;
            Some(self.collective_seconds(traffic, step.bytes, &axes))
        };
        steps.iter().filter_map(seconds).fold(0.0, |total, own| total + own)
    }
}

/// The steps that take a tensor from one layout to another. If `from` has windows, it covers `to`.
pub fn plan(size: &TensorSize, from: &Layout, to: &Layout) -> Vec<Step> {
    plan_on(None, size, from, to)
}

/// The same, for the least time on `machine` or else the fewest bytes.
pub fn plan_on(
    machine: Option<&Machine>,
    size: &TensorSize,
    from: &Layout,
    to: &Layout,
) -> Vec<Step> {
    if from.splits == to.splits && from.tilings == to.tilings {
        // Most reshards only finish or start a reduction.
        let only = |action, bytes| vec![Step { action, layout: to.clone(), bytes }];
        match (from.partial_axes(), to.partial_axes()) {
            ([], []) => return Vec::new(),
            ([], axes) => return only(Action::MakePartial(Axes::from_slice(axes)), 0.0),
            (axes, []) if from.tilings.is_empty() => {
                return only(
                    Action::AllReduce(Axes::from_slice(axes)),
                    all_reduce_bytes(size, from, axes),
                );
            }
            _ => {}
        }
    }
    if from.pieces() != to.pieces() {
        return between_pieces(machine, size, from, to);
    }
    let mut steps = Vec::new();
    let mut current = from.clone();
    if from.has_windows() {
        for dim in (0..size.shape.len()).map(Dim::new).filter(|&dim| !same_dim(from, to, dim)) {
            current.copy_dim(to, dim);
            let action = Action::Retile(dim, Retiling::Local);
            steps.push(Step { action, layout: current.clone(), bytes: 0.0 });
        }
        return steps;
    }
    for (dim, tiling) in &from.tilings {
        let stays = same_dim(from, to, *dim);
        let goes_directly =
            !matches!(tiling, Tiling::Halo { .. }) && same_group(size, from, to, *dim);
        if !stays && !goes_directly {
            let plain = Layout { tilings: Vec::new(), ..from.clone() };
            steps.push(retile::step(size, &mut current, &plain, *dim));
        }
    }

    let mut before_retiling = Layout { tilings: Vec::new(), ..to.clone() };
    for dim in (0..size.shape.len()).map(Dim::new) {
        let is_cut_locally = to.tiling(dim).is_some() && can_cut_locally(&current, to, dim);
        if is_cut_locally || same_dim(&current, to, dim) || same_group(size, &current, to, dim) {
            before_retiling.copy_dim(&current, dim);
        }
    }
    steps.extend(digits::plan(machine, size, &current, &before_retiling));
    current = steps.last().map_or(current, |step| step.layout.clone());

    for dim in (0..size.shape.len()).map(Dim::new) {
        if !same_dim(&current, to, dim) {
            steps.push(retile::step(size, &mut current, to, dim));
        }
    }
    if current.partial != to.partial {
        let added =
            to.partial_axes().iter().flat_map(|axis| axis.without_all(current.partial_axes()));
        steps.push(Step {
            action: Action::MakePartial(added.collect()),
            layout: to.clone(),
            bytes: 0.0,
        });
    }
    steps
}

/// Pieces are made from whole dimensions, and the other way round.
#[cold]
fn between_pieces(
    machine: Option<&Machine>,
    size: &TensorSize,
    from: &Layout,
    to: &Layout,
) -> Vec<Step> {
    let mut steps = Vec::from_iter(from.pieces().map(|pieces| Step {
        action: Action::Join(pieces),
        layout: from.joined(),
        bytes: Traffic::Gather.sent(size.shard_bytes(from), pieces.axis.size.into()),
    }));
    steps.extend(plan_on(machine, size, &from.joined(), &to.joined()));
    let cut = |pieces| Step { action: Action::Cut(pieces), layout: to.clone(), bytes: 0.0 };
    steps.extend(to.pieces().map(cut));
    steps
}

fn all_reduce_bytes(size: &TensorSize, layout: &Layout, axes: &[Axis]) -> f64 {
    Traffic::Reduce.sent(size.shard_bytes(layout), Axis::group_size(axes.iter().copied()) as f64)
}

/// What the planner minimises.
fn price(machine: Option<&Machine>, steps: &[Step]) -> f64 {
    let bytes = || steps.iter().map(|step| step.bytes).sum();
    machine.map_or_else(bytes, |machine| machine.reshard_seconds(steps))
}

fn same_dim(one: &Layout, other: &Layout, dim: Dim) -> bool {
    one.splits.of(dim) == other.splits.of(dim) && one.tiling(dim) == other.tiling(dim)
}

/// Whether both layouts cut `dim` in one run per device, and number the runs alike.
fn same_group(size: &TensorSize, one: &Layout, other: &Layout, dim: Dim) -> bool {
    let [ours, theirs] = [one, other].map(|layout| layout.splits.of(dim));
    let axes =
        |splits: &[Split<Dim>]| splits.iter().map(|split| split.axis).collect::<SmallVec<[_; 4]>>();
    !ours.is_empty()
        && axes(ours) == axes(theirs)
        && [ours, theirs]
            .iter()
            .all(|splits| Split::are_contiguous(splits, size.shape[dim.index()]))
}

/// Whether each device already has all of `dim`, and the same as the others that will share it.
fn can_cut_locally(from: &Layout, to: &Layout, dim: Dim) -> bool {
    let is_free = |split: &Split<Dim>| from.axes().all(|axis| !axis.overlaps(split.axis));
    from.splits.of(dim).is_empty() && to.splits.of(dim).iter().all(is_free)
}

/// The part of the reduction `from` that is still unfinished in `to`.
fn kept_partial(from: &Layout, to: &Layout, atoms: &[Axis]) -> Option<Partial> {
    let (ours, theirs) = (from.partial.as_ref()?, to.partial.as_ref()?);
    let stays = |atom: &Axis| theirs.axes().iter().any(|axis| axis.contains(*atom));
    Partial::new(ours.combiner, atoms.iter().copied().filter(stays))
        .filter(|_| ours.combiner == theirs.combiner)
}
