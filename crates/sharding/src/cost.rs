//! What anything costs. The reshard planner, propagation and reports all ask here, so the price that chose
//! a partition is the price that is shown.

use shardwright_ir::DYNAMIC;

use crate::{
    Axis, Dim, Effort, Factor, FactorKind, Layout, Rule, ShardingOption, Split, TensorSize,
};

/// What one floating-point operation of a contraction counts as, in bytes sent. A contraction does
/// many per element, so repeating one is a last resort.
const CONTRACTION_WORK: f64 = 1.0;
/// The same for other ops.
const LIGHT_WORK: f64 = 0.02;
/// What holding a byte counts as. It only breaks ties, towards smaller shards.
const MEMORY: f64 = 1e-7;
/// What each collective adds to a reshard, in bytes and as a share of its bytes. Both only break ties.
const LATENCY: (f64, f64) = (1.0, 1e-4);

/// How a group of devices exchanges a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// An all-reduce.
    Reduce,
    /// An all-gather.
    Gather,
    /// Each device keeps one part and sends the others: a reduce-scatter, an all-to-all or a scatter.
    Scatter,
    /// The tensor goes to one other device.
    Send,
}

impl Traffic {
    /// The bytes that each of a ring of `devices` sends, if its operand has `bytes`.
    pub fn sent(self, bytes: f64, devices: f64) -> f64 {
        match self {
            Traffic::Reduce => 2.0 * bytes * (devices - 1.0) / devices,
            Traffic::Gather => bytes * (devices - 1.0),
            Traffic::Scatter => bytes / devices * (devices - 1.0),
            Traffic::Send => bytes * (devices - 1.0).min(1.0),
        }
    }
}

/// The cost of a reshard whose steps send these bytes.
pub fn of_reshard(steps: impl Iterator<Item = f64> + Clone) -> f64 {
    let (bytes, collectives) =
        (steps.clone().sum::<f64>(), steps.filter(|&sent| sent > 0.0).count());
    bytes + collectives as f64 * (LATENCY.0 + LATENCY.1 * bytes)
}

/// The floating-point operations of an op.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Operations {
    /// Those of the whole op.
    pub whole: f64,
    /// Those of one device, without its padding.
    pub useful: f64,
    /// Those of one device, with its padding.
    pub padded: f64,
}

impl Operations {
    /// Those of `rule` under `option`, if each dynamic factor has `dynamic_size`.
    pub fn of(rule: &Rule, option: &ShardingOption, dynamic_size: i64) -> Operations {
        let (mut points, mut padded) = (1.0, f64::from(rule.work_per_point));
        for factor in (0..rule.factors.len()).map(Factor::new) {
            let (splits, size) = (option.splits.of(factor), rule.size(factor));
            let global = if size == DYNAMIC { dynamic_size } else { size } as f64;
            points *= global;
            padded *= match Split::local_size(splits, size) {
                DYNAMIC => global / Axis::group_size(splits.iter().map(|it| it.axis)) as f64,
                local => local as f64,
            };
        }
        let whole = points * f64::from(rule.work_per_point);
        Operations { whole, useful: whole / Axis::group_size(option.splits.axes()) as f64, padded }
    }
}

fn work(rule: &Rule, option: &ShardingOption) -> f64 {
    Operations::of(rule, option, TensorSize::NOMINAL_SIZE).useful
}

/// What a choice costs, apart from the reshards around it.
#[derive(Clone, Copy, Debug, Default)]
pub struct ChoiceCost {
    /// Contractions, and bytes that the op exchanges itself.
    pub heavy: f64,
    /// Other work, and memory.
    pub light: f64,
}

impl ChoiceCost {
    /// The cost of a node without a rule, such as a call.
    pub fn without_rule(heavy: f64, bytes_held: f64) -> ChoiceCost {
        ChoiceCost { heavy, light: MEMORY * bytes_held }
    }

    /// Both together.
    #[inline]
    pub fn total(self) -> f64 {
        self.heavy + self.light
    }
}

/// A bound on what an op can cost: its work and all its bytes, on whole tensors.
pub fn whole_cost(rule: &Rule) -> f64 {
    let bytes: f64 = rule.ports.iter().map(|port| rule.shard_bytes(port, Layout::whole())).sum();
    bytes + CONTRACTION_WORK * work(rule, &ShardingOption::default())
}

/// What a contraction costs at least, if at most this many devices share it.
pub fn least_contraction_cost(rule: &Rule, devices: f64) -> f64 {
    CONTRACTION_WORK * work(rule, &ShardingOption::default()) / devices
}

/// The cost of `option`, which gives the results these layouts.
#[inline]
pub fn choice_cost<'a>(
    rule: &Rule,
    option: &ShardingOption,
    results: impl Iterator<Item = &'a Layout>,
) -> ChoiceCost {
    let is_reduction = |factor: Factor| rule.factors[factor.index()].kind == FactorKind::Reduction;
    let mut cost = ChoiceCost::default();
    for (port, layout) in rule.results().iter().zip(results) {
        let bytes = rule.shard_bytes(port, layout);
        cost.light += MEMORY * bytes;
        if port.combiner.is_none() && rule.reduced_axes(option).next().is_some() {
            // The op finishes the reduction itself, for about the price of an all-reduce.
            // A result that spans the reduction, as a softmax's does, needs only two statistics of it.
            let spanned = port
                .dims
                .iter()
                .enumerate()
                .find(|(_, access)| access.factor().is_some_and(is_reduction));
            let rows = spanned.map_or(1.0, |(dim, _)| {
                TensorSize::nominal(layout.shard_size(Dim::new(dim), rule.shape(port)[dim])) / 2.0
            });
            cost.heavy += 2.0 * bytes / rows;
        }
    }
    match rule.effort {
        Effort::Contraction => cost.heavy += CONTRACTION_WORK * work(rule, option),
        Effort::Light | Effort::Unknown => cost.light += LIGHT_WORK * work(rule, option),
    }
    cost
}
