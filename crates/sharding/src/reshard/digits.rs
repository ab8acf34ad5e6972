//! Slicing, gathering and moving the digits of an index.

use shardwright_ir::DYNAMIC;
use smallvec::SmallVec;

use super::{Action, Step, all_reduce_bytes, kept_partial, price};
use crate::traffic::Traffic;
use crate::{Axes, Axis, Dim, EVEN, Layout, Machine, Partial, Split, Splits, TensorSize};

/// Splits whose axes are cut so that any two of a reshard are equal or independent, if they can be.
/// They are in the order of [`Splits`].
pub(super) type Atoms = SmallVec<[Split<Dim>; 6]>;

/// Neighbouring digits of one dimension, which one collective handles.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Run {
    /// The dimension.
    pub dim: Dim,
    /// The axes, the most significant first.
    pub axes: Axes,
    /// The block of the last one, or [`EVEN`].
    pub block: i64,
}

impl Run {
    fn of(atoms: &[Split<Dim>]) -> Run {
        let last = atoms[atoms.len() - 1];
        Run {
            dim: last.place,
            axes: Axis::merge(atoms.iter().map(|atom| atom.axis)),
            block: last.block,
        }
    }

    /// The number of devices in its group.
    pub fn devices(&self) -> i64 {
        Axis::group_size(self.axes.iter().copied())
    }
}

/// The steps to the splits of `to`, and to as much of its partial reduction as `from` has.
/// Both layouts have the same tilings, on dimensions with the same splits.
pub(super) fn plan(
    machine: Option<&Machine>,
    size: &TensorSize,
    from: &Layout,
    to: &Layout,
) -> Vec<Step> {
    if from.splits == to.splits && from.partial.is_none() {
        return Vec::new();
    }
    let direct = Planner::new(machine, size, from, to, Grain::Shared).finish();
    let is_gather = |step: &Step| matches!(step.action, Action::Gather(_));
    let moves = direct.iter().filter(|step| matches!(step.action, Action::AllToAll(..))).count();
    if moves < 2 && direct.iter().skip_while(|step| !is_gather(step)).all(is_gather) {
        return direct;
    }
    let mut planner = Planner::new(machine, size, from, to, Grain::Primes);
    while planner.slice() || planner.reduce_scatter() {}
    let permuted = planner.permute().map(|()| planner.finish());
    permuted.filter(|steps| price(machine, steps) < price(machine, &direct)).unwrap_or(direct)
}

/// How finely axes are cut.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Grain {
    /// Where another axis of the reshard starts or ends.
    Shared,
    /// In prime sizes, so that any atom can take the place of another of its size.
    Primes,
}

pub(super) struct Planner<'a> {
    machine: Option<&'a Machine>,
    size: &'a TensorSize,
    layout: Layout,
    pub(super) current: Atoms,
    pub(super) target: Atoms,
    /// The partial axes that are to be finished.
    unfinished: SmallVec<[Axis; 4]>,
    kept: Option<Partial>,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    fn new(
        machine: Option<&'a Machine>,
        size: &'a TensorSize,
        from: &Layout,
        to: &Layout,
        grain: Grain,
    ) -> Self {
        let all: SmallVec<[Axis; 8]> = from.axes().chain(to.axes()).collect();
        let atoms = |layout: &Layout| {
            let cut = |&split: &Split<Dim>| {
                cut(split.axis, &all, grain).into_iter().map(move |part| split.restricted(part))
            };
            layout.splits.iter().flat_map(cut).collect()
        };
        let mut unfinished: SmallVec<[Axis; 4]> =
            from.partial_axes().iter().flat_map(|&axis| cut(axis, &all, grain)).collect();
        let kept = kept_partial(from, to, &unfinished);
        unfinished
            .retain(|atom| !kept.iter().flat_map(Partial::axes).any(|axis| axis.contains(*atom)));
        Planner {
            machine,
            size,
            layout: from.clone(),
            current: atoms(from),
            target: atoms(to),
            unfinished,
            kept,
            steps: Vec::new(),
        }
    }

    /// Steps that shrink the shard come first, and those that grow it last.
    fn finish(mut self) -> Vec<Step> {
        while self.slice()
            || self.reduce_scatter()
            || self.all_to_all()
            || self.all_reduce()
            || self.gather()
        {}
        self.steps
    }

    pub(super) fn is_partial(&self, axis: Axis) -> bool {
        self.layout.partial_axes().iter().any(|other| other.overlaps(axis))
    }

    fn slice(&mut self) -> bool {
        let is_free = |axis: Axis| self.layout.axes().all(|other| !other.overlaps(axis));
        let Some(run) = self.addable(is_free) else { return false };
        self.add(&run);
        self.record(Action::Slice(Run::of(&run)), 0.0)
    }

    fn reduce_scatter(&mut self) -> bool {
        let Some(atoms) = self.addable(|axis| self.unfinished.contains(&axis)) else {
            return false;
        };
        self.unfinished.retain(|axis| atoms.iter().all(|atom| atom.axis != *axis));
        self.add(&atoms);
        let run = Run::of(&atoms);
        self.record_scattering(run.devices(), Action::ReduceScatter(run))
    }

    fn all_reduce(&mut self) -> bool {
        let axes = Axis::merge(self.unfinished.drain(..));
        let sent = all_reduce_bytes(self.size, &self.layout, &axes);
        !axes.is_empty() && self.record(Action::AllReduce(axes), sent)
    }

    fn all_to_all(&mut self) -> bool {
        let destination = |atom: &Split<Dim>| {
            let wanted = *self.target.iter().find(|wanted| wanted.axis == atom.axis)?;
            let is_even = wanted.block == EVEN || atom.block == EVEN;
            (self.nests(wanted) && !(is_even && wanted.place == atom.place))
                .then_some((*atom, wanted))
        };
        let pairs: SmallVec<[_; 4]> = self.misplaced().iter().filter_map(destination).collect();
        let mut runs = pairs
            .chunk_by(|a, b| adjacent(&a.0, &b.0) && adjacent(&a.1, &b.1))
            .map(|run| run.iter().copied().unzip());
        let Some((from, to)) =
            runs.find(|(from, to): &(Atoms, Atoms)| self.can_remove(from) && self.can_add(to))
        else {
            return false;
        };
        self.current.retain(|atom| !from.contains(atom));
        self.add(&to);
        let (from, to) = (Run::of(&from), Run::of(&to));
        self.record_scattering(to.devices(), Action::AllToAll(from, to))
    }

    /// Gathers an axis that the target does not use, if it can: that has to go anyway.
    fn gather(&mut self) -> bool {
        let misplaced = self.misplaced();
        let is_unused =
            |atom: &Split<Dim>| self.target.iter().all(|wanted| wanted.axis != atom.axis);
        let unused: Atoms = misplaced.iter().copied().filter(is_unused).collect();
        let last = &misplaced[misplaced.len().saturating_sub(1)..];
        // The slowest link goes first, while the shard is small.
        let runs = unused.chunk_by(adjacent).filter(|run| self.can_remove(run));
        let first = runs.min_by_key(|run| std::cmp::Reverse(self.level(run)));
        let last = || Some(last).filter(|last| !last.is_empty() && self.can_remove(last));
        let Some(atoms) = first.or_else(last) else { return false };
        self.current.retain(|atom| !atoms.contains(atom));
        let run = Run::of(atoms);
        let sent = Traffic::Gather.sent(self.shard_bytes(), run.devices() as f64);
        self.record(Action::Gather(run), sent)
    }

    /// The current atoms that the target does not have.
    fn misplaced(&self) -> Atoms {
        let is_placed = |atom: &Split<Dim>| match atom.block {
            EVEN => {
                let pairs = evens(&self.current, atom.place).zip(evens(&self.target, atom.place));
                pairs.take_while(|pair| pair.0 == pair.1).any(|pair| pair.0 == *atom)
            }
            _ => self.target.contains(atom),
        };
        self.current.iter().copied().filter(|atom| !is_placed(atom)).collect()
    }

    /// A run of the target's atoms that can be added now, on axes that are `available`.
    fn addable(&self, available: impl Fn(Axis) -> bool) -> Option<Atoms> {
        let wanted: Atoms = self
            .target
            .iter()
            .copied()
            .filter(|&atom| available(atom.axis) && self.nests(atom))
            .collect();
        // The fastest link goes first, while the shard is large.
        let runs = wanted.chunk_by(adjacent).filter(|run| self.can_add(run));
        runs.min_by_key(|run| self.level(run)).map(Atoms::from_slice)
    }

    /// The outermost level of links that a collective over `run` crosses.
    fn level(&self, run: &[Split<Dim>]) -> usize {
        self.machine.map_or(0, |machine| machine.level_of(&Run::of(run).axes))
    }

    /// Whether `atom` is a digit that no current one on its dimension touches.
    fn nests(&self, atom: Split<Dim>) -> bool {
        let is_dynamic = self.size.shape[atom.place.index()] == DYNAMIC;
        self.current.iter().filter(|other| other.place == atom.place).all(|other| {
            match (other.block, atom.block) {
                (EVEN, EVEN) => true,
                (EVEN, _) | (_, EVEN) => is_dynamic,
                _ => other.block % atom.period() == 0 || atom.block % other.period() == 0,
            }
        })
    }

    /// Even splits say only how to cut what the earlier ones leave, so they are added in order.
    fn can_add(&self, run: &[Split<Dim>]) -> bool {
        let mut wanted = evens(&self.target, run[0].place);
        run[0].block != EVEN
            || evens(&self.current, run[0].place)
                .chain(run.iter().copied())
                .all(|atom| wanted.next() == Some(atom))
    }

    fn can_remove(&self, run: &[Split<Dim>]) -> bool {
        run[0].block != EVEN || evens(&self.current, run[0].place).collect::<Atoms>().ends_with(run)
    }

    fn add(&mut self, atoms: &[Split<Dim>]) {
        self.current.extend_from_slice(atoms);
        self.current.sort_by_key(Split::order);
    }

    /// Records a step that sends each other device of its group one part of a padded shard.
    fn record_scattering(&mut self, devices: i64, action: Action) -> bool {
        let before = self.size.shard_bytes(&self.layout);
        let is_move = matches!(action, Action::AllToAll(..));
        self.record(action, 0.0);
        let padded = self.shard_bytes() * if is_move { 1.0 } else { devices as f64 };
        if let Some(step) = self.steps.last_mut() {
            step.bytes = Traffic::Scatter.sent(padded.max(before), devices as f64);
        }

        true
    }

    pub(super) fn shard_bytes(&self) -> f64 {
        self.size.shard_bytes(&self.layout)
    }

    pub(super) fn record(&mut self, action: Action, bytes: f64) -> bool {
        self.layout.splits = Splits::default();
        self.current.iter().for_each(|&atom| self.layout.splits.insert(atom));
        let axes = self.kept.iter().flat_map(Partial::axes).chain(&self.unfinished).copied();
        self.layout.partial =
            self.layout.partial.as_ref().and_then(|partial| Partial::new(partial.combiner, axes));
        self.steps.push(Step { action, layout: self.layout.clone(), bytes });
        true
    }
}

pub(super) fn adjacent(major: &Split<Dim>, minor: &Split<Dim>) -> bool {
    major.place == minor.place && major.block == minor.period()
}

fn evens(atoms: &[Split<Dim>], dim: Dim) -> impl Iterator<Item = Split<Dim>> {
    atoms.iter().copied().filter(move |atom| atom.place == dim && atom.block == EVEN)
}

/// The atoms of `axis`, the most significant first.
fn cut(axis: Axis, others: &[Axis], grain: Grain) -> SmallVec<[Axis; 4]> {
    let borders = others.iter().flat_map(|other| [other.stride, other.end()]);
    let inside = |&border: &u32| {
        border > axis.stride
            && border < axis.end()
            && border.is_multiple_of(axis.stride)
            && axis.end().is_multiple_of(border)
    };
    let least_prime =
        || (2..).take_while(|n| n * n <= axis.size).find(|&n| axis.size.is_multiple_of(n));
    let shared = borders.clone().find(inside).map(|border| border / axis.stride);
    let Some(below) = shared.or_else(|| least_prime().filter(|_| grain == Grain::Primes)) else {
        return SmallVec::from_slice(&[axis]);
    };
    [axis.part(below, axis.size / below), axis.part(1, below)]
        .into_iter()
        .flat_map(|part| cut(part, others, grain))
        .collect()
}
