//! What a label means for a variable on one grid.

use shardwright_ir::{DYNAMIC, limits};
use shardwright_sharding::cost::Operations;
use shardwright_sharding::{
    Access, Axis, Combiner, Factor, FactorKind, Layout, Machine, Partial, Passing, Rule,
    ShardingOption, Split, Splits, TensorSize,
};
use smallvec::SmallVec;

use super::{Nature, Space};

/// What a variable does with each axis of the grid.
pub(super) type Label = [Use; limits::GRID_RANK];

/// What a variable does with one axis.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(super) enum Use {
    #[default]
    Nothing,
    /// It splits the [range](Space::ranges) with this number.
    Split(u8),
    /// A partial sum over it flows through.
    Sum,
}

/// What can be split: a factor, or one of the dimensions that a reshape has merged into it.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct IndexRange {
    factor: Factor,
    stride: i64,
    size: i64,
}

impl Space {
    pub(super) fn ranges(&self, splits_dynamic: bool) -> Vec<IndexRange> {
        let rule = &self.rule;
        if matches!(&self.nature, Nature::Fixed(constraint) if constraint.closed().is_some()) {
            return Vec::new();
        }
        let whole = |factor| IndexRange { factor, stride: 1, size: rule.size(factor) };
        let mut ranges = Vec::from_iter((0..rule.factors.len()).map(Factor::new).map(whole));
        for (access, &size) in rule.ports.iter().flat_map(|it| it.dims.iter().zip(rule.shape(it))) {
            if let Access::Digit { factor, stride: stride @ 1.., major: false } = *access {
                let range = IndexRange { factor, stride, size };
                ranges.extend((size != DYNAMIC && !ranges.contains(&range)).then_some(range));
            }
        }
        ranges.retain(|range| {
            rule.factors[range.factor.index()].kind != FactorKind::Fixed
                && (range.size > 1 || splits_dynamic && range.size == DYNAMIC)
        });
        ranges.truncate(u8::MAX.into());
        ranges
    }

    /// All that it may do with one axis, if it has this many ranges.
    pub(super) fn uses(&self, ranges: usize) -> impl Iterator<Item = Use> + use<> {
        let sum = (self.nature == Nature::Op { passes_sums: true }).then_some(Use::Sum);
        [Use::Nothing].into_iter().chain((0..ranges as u8).map(Use::Split)).chain(sum)
    }

    /// The layout of each port under `label`, and the seconds for each unit of the variable's weight.
    pub(super) fn under(
        &self,
        label: &Label,
        (ranges, axes): (&[IndexRange], &[Axis]),
        machine: &Machine,
    ) -> Option<(SmallVec<[Layout; 4]>, f64)> {
        let rule = &self.rule;
        let is_even = self.nature == Nature::Group { is_even: true };
        let option = option(rule, label, (ranges, axes), is_even)?;
        let mut ports = rule.layouts(&option)?;
        let seconds = match &self.nature {
            Nature::Op { .. } => machine.op_seconds(rule, &option, ports.iter()),
            Nature::Group { .. } => {
                let operations = Operations::of(rule, &option, TensorSize::NOMINAL_SIZE);
                operations.padded / operations.whole.max(1.0)
            }
            Nature::Fixed(constraint) => {
                let nearest = |it| constraint.nearest(it, rule.shape(&rule.ports[0]));
                ports = SmallVec::from_elem(ports.first().map(nearest).unwrap_or_default(), 1);
                0.0
            }
        };
        Some((ports, seconds))
    }
}

fn option(
    rule: &Rule,
    label: &Label,
    (ranges, axes): (&[IndexRange], &[Axis]),
    is_even: bool,
) -> Option<ShardingOption> {
    let used = |how: Use| axes.iter().zip(label).filter(move |it| *it.1 == how).map(|it| *it.0);
    let mut option = ShardingOption::default();
    for (number, range) in ranges.iter().enumerate() {
        let axes = used(Use::Split(number as u8));
        let devices = Axis::group_size(axes.clone());
        if devices == 1 {
            continue;
        }
        let may_pad = !is_even && range.size == rule.size(range.factor) && range.size > devices;
        (range.size == DYNAMIC || range.size % devices == 0 || may_pad).then_some(())?;
        let mut splits = Splits::default();
        splits.insert_standard(range.factor, range.size, axes);
        for split in splits.iter() {
            option.splits.insert(Split { block: split.block * range.stride, ..*split });
        }
    }
    if let Some(partial) = Partial::new(Combiner::Sum, used(Use::Sum)) {
        let adds =
            |it: &&shardwright_sharding::Linear| it.combiner.is_none_or(|it| it == Combiner::Sum);
        let way = *rule.linear.iter().filter(adds).max_by_key(|way| way.operands.count_ones())?;
        option.passing = Some(Passing { partial, way });
    }
    Some(option)
}
