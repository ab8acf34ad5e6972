//! What an option costs, apart from the reshards around it.

use shardwright_sharding::{
    Dim, Effort, Factor, FactorKind, Layout, Rule, ShardingOption, TensorSize,
};

/// What one floating-point operation of a contraction counts as, in bytes sent. A contraction does
/// many per element, so repeating one is a last resort.
const CONTRACTION_WORK: f64 = 1.0;
/// The same for other ops.
const LIGHT_WORK: f64 = 0.02;
/// What holding a byte counts as. It only breaks ties, towards smaller shards.
const MEMORY: f64 = 1e-7;

/// What a choice costs, apart from the reshards around it.
#[derive(Clone, Copy, Default)]
pub(crate) struct ChoiceCost {
    /// Contractions, and bytes that the op exchanges itself.
    pub(crate) heavy: f64,
    /// Other work, and memory.
    pub(crate) light: f64,
}

impl ChoiceCost {
    /// The cost of a node without a rule, such as a call.
    pub(crate) fn without_rule(heavy: f64, bytes_held: f64) -> ChoiceCost {
        ChoiceCost { heavy, light: MEMORY * bytes_held }
    }

    #[inline]
    pub(crate) fn total(self) -> f64 {
        self.heavy + self.light
    }
}

/// A bound on what an op can cost: its work and all its bytes, on whole tensors.
pub(crate) fn whole_cost(rule: &Rule) -> f64 {
    let bytes: f64 = rule.ports().iter().map(|port| rule.shard_bytes(port, Layout::whole())).sum();
    bytes + CONTRACTION_WORK * rule.work(&ShardingOption::default())
}

/// What a contraction costs at least, if at most this many devices share it.
pub(crate) fn least_contraction_cost(rule: &Rule, devices: f64) -> f64 {
    CONTRACTION_WORK * rule.work(&ShardingOption::default()) / devices
}

/// The cost of `option`, which gives the results these layouts.
#[inline]
pub(crate) fn choice_cost<'a>(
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
        Effort::Contraction => cost.heavy += CONTRACTION_WORK * rule.work(option),
        Effort::Light | Effort::Unknown => cost.light += LIGHT_WORK * rule.work(option),
    }
    cost
}
