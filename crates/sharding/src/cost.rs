//! What anything costs. The reshard planner, propagation and reports all ask here, so the price that chose
//! a partition is the price that is shown.
//!
//! A cost is in bytes sent. With a [`Machine`] it is a time, as the bytes that the fastest link sends in it.

use shardwright_ir::DYNAMIC;

use crate::reshard::Step;
pub use crate::traffic::Traffic;
use crate::{
    Axes, Axis, Dim, Effort, Factor, FactorKind, Layout, Machine, Port, Role, Rule, ShardingOption,
    Split, TensorSize, Thrift, Tiling,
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
/// The share of a light op's operands and results that passes through memory. A compiler fuses it with its
/// neighbours, so most do not.
const UNFUSED: f64 = 0.2;
/// How often the matrices of a routed product pass through memory. They are written, tested and multiplied.
const ROUTED_PASSES: f64 = 3.0;

/// The bytes of a shard beyond which holding it has a price without any cap.
pub const HUGE: f64 = (256 << 20) as f64;
/// That price, in bytes sent for each byte beyond.
const HUGE_MEMORY: f64 = 0.01;
/// The share of a function through which the result of an op or of a reshard counts as held.
pub const BRIEFLY: f64 = 0.1;

/// The cost of holding a shard of `bytes` through this `share` of a function.
#[inline]
pub fn of_holding(thrift: Thrift, bytes: f64, share: f64) -> f64 {
    share * (thrift.price() * bytes + HUGE_MEMORY * (bytes - HUGE).max(0.0))
}

/// With a machine, the share of a collective's latency that is gained where a partial sum passes an op that only
/// moves or reduces elements. It breaks ties towards finishing late, which leaves the schedule room to join sums.
const LATE_SUM: f64 = 1e-3;

/// The cost of a reshard.
pub fn of_reshard(machine: Option<&Machine>, steps: &[Step]) -> f64 {
    if let Some(machine) = machine {
        return steps
            .iter()
            .map(|step| machine.bytes_per_second() * machine.step_price(step))
            .sum();
    }
    let bytes: f64 = steps.iter().map(|step| step.bytes).sum();
    let collectives = steps.iter().filter(|step| step.bytes > 0.0).count();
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
        let mut padded = f64::from(rule.work_per_point);
        let counts = |factor: &Factor| !rule.factors[factor.index()].is_lookup;
        for factor in (0..rule.factors.len()).map(Factor::new).filter(counts) {
            let (splits, size) = (option.splits.of(factor), rule.size(factor));
            let global = if size == DYNAMIC { dynamic_size } else { size } as f64;
            padded *= match (Split::local_size(splits, size), option.tiling(factor)) {
                (DYNAMIC, _) => global / Axis::group_size(splits.iter().map(|it| it.axis)) as f64,
                (_, Some(&Tiling::Pieces { len, .. })) => len as f64,
                (local, Some(&Tiling::Piece { count })) => (local / count) as f64,
                (local, _) => local as f64,
            };
        }
        let whole = whole_work(rule, dynamic_size);
        Operations {
            whole,
            useful: whole / sharers(rule, option),
            padded: padded / routes(rule, option),
        }
    }
}

#[inline]
fn whole_work(rule: &Rule, dynamic_size: i64) -> f64 {
    let sizes = rule.factors.iter().zip(&rule.sizes).filter(|it| !it.0.is_lookup);
    let points: f64 =
        sizes.map(|(_, &it)| if it == DYNAMIC { dynamic_size } else { it } as f64).product();
    points * f64::from(rule.work_per_point)
}

/// Among how many devices the points of a routed op are dealt out.
#[inline]
fn routes(rule: &Rule, option: &ShardingOption) -> f64 {
    rule.routing_axes(option).map_or(1.0, |axes| Axis::group_size(axes.iter().copied()) as f64)
}

/// How many devices share the work.
#[inline]
fn sharers(rule: &Rule, option: &ShardingOption) -> f64 {
    let sharing = option.splits.iter().filter(|it| !rule.factors[it.place.index()].is_lookup);
    routes(rule, option) * Axis::group_size(sharing.map(|it| it.axis)) as f64
}

fn work(rule: &Rule, option: &ShardingOption) -> f64 {
    whole_work(rule, TensorSize::NOMINAL_SIZE) / sharers(rule, option)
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
    /// The cost of an argument, a result or an annotation.
    pub fn of_holding(bytes: f64) -> ChoiceCost {
        ChoiceCost { heavy: 0.0, light: MEMORY * bytes }
    }

    /// The cost of a call. Its light work counts as a step for every four bytes at its ports, so that most
    /// edits to the callee leave it equal.
    pub fn of_call(heavy: f64, bytes_held: f64) -> ChoiceCost {
        ChoiceCost { heavy, light: LIGHT_WORK * bytes_held / 4.0 }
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
    bytes + CONTRACTION_WORK * whole_work(rule, TensorSize::NOMINAL_SIZE)
}

/// What comes off the cost of a contraction whose result a user has given a layout. Where that layout asks for
/// copies, computing them is no last resort. A machine has the true price already.
pub fn relief(machine: Option<&Machine>, rule: &Rule, option: &ShardingOption) -> f64 {
    machine.map_or((CONTRACTION_WORK - LIGHT_WORK) * work(rule, option), |_| 0.0)
}

/// What a contraction costs at least, if at most this many devices share it.
pub fn least_contraction_cost(machine: Option<&Machine>, rule: &Rule, devices: f64) -> f64 {
    let weight =
        machine.map_or(CONTRACTION_WORK, |it| it.bytes_per_second() / it.flops(width(rule)));
    weight * whole_work(rule, TensorSize::NOMINAL_SIZE) / devices
}

/// The cost of `option`, which gives the ports these layouts.
#[inline]
pub fn choice_cost<'a>(
    machine: Option<&Machine>,
    rule: &Rule,
    option: &ShardingOption,
    ports: impl Iterator<Item = &'a Layout> + Clone,
) -> ChoiceCost {
    let (mut cost, mut exchanged) = (ChoiceCost::default(), 0.0);
    for (port, layout) in rule.results().iter().zip(ports.clone().skip(rule.operand_count)) {
        cost.light += MEMORY * rule.shard_bytes(port, layout);
        exchanged += finished_bytes(rule, option, port, layout);
    }
    let is_heavy = rule.effort == Effort::Contraction;
    let sent = || if exchanged > 0.0 { finishing(rule, option, exchanged).1 } else { 0.0 };
    let (exchange, work) = match machine {
        Some(it) => (
            it.bytes_per_second() * it.finishing_seconds(rule, option, exchanged),
            it.bytes_per_second() * it.work_seconds(rule, option, ports),
        ),
        None if is_heavy => (sent(), CONTRACTION_WORK * work(rule, option)),
        None => (sent(), LIGHT_WORK * work(rule, option)),
    };
    let reduces = || rule.factors.iter().any(|factor| factor.kind == FactorKind::Reduction);
    let delays = || option.passing.is_some() && (rule.work_per_point == 0 || reduces());
    if let Some(machine) = machine.filter(|_| delays()) {
        cost.light -= LATE_SUM * 1e-6 * machine.collective_us * machine.bytes_per_second();
    }
    cost.heavy += exchange;
    *(if is_heavy { &mut cost.heavy } else { &mut cost.light }) += work;
    cost
}

/// How an op exchanges `bytes` to finish its reduction, what each device sends for that, and over which axes. Results
/// that are chosen together, such as a maximum and its position, are gathered and compared.
fn finishing(rule: &Rule, option: &ShardingOption, bytes: f64) -> (Traffic, f64, Axes) {
    let axes: Axes = rule.reduced_axes(option).collect();
    let traffic = if rule.results().len() > 1 { Traffic::Gather } else { Traffic::Reduce };
    (traffic, traffic.sent(bytes, Axis::group_size(axes.iter().copied()) as f64), axes)
}

/// The bytes that an op exchanges to finish the reduction of the result `port` itself.
fn finished_bytes(rule: &Rule, option: &ShardingOption, port: &Port, layout: &Layout) -> f64 {
    if port.combiner.is_some() || rule.reduced_axes(option).next().is_none() {
        return 0.0;
    }
    // A result that spans the reduction needs only two statistics of it, as a softmax's does, unless each
    // of its elements mixes all of the row, as in a transform.
    let spanned = rule.spanned_dim(port);
    let rows = spanned.filter(|_| rule.effort != Effort::Contraction).map_or(1.0, |dim| {
        TensorSize::nominal(layout.shard_size(Dim::new(dim), rule.shape(port)[dim])) / 2.0
    });
    rule.shard_bytes(port, layout) / rows
}

/// The bytes of an element of the factors of a contraction, which are its first two operands.
pub fn width(rule: &Rule) -> u32 {
    let scalars = rule.operands().iter().take(2).filter_map(|port| port.scalar);
    scalars.map(|scalar| scalar.bytes()).max().unwrap_or(4)
}

impl Machine {
    /// The seconds of an op under `option`, which gives its ports these layouts.
    pub fn op_seconds<'a>(
        &self,
        rule: &Rule,
        option: &ShardingOption,
        ports: impl Iterator<Item = &'a Layout> + Clone,
    ) -> f64 {
        let results = rule.results().iter().zip(ports.clone().skip(rule.operand_count));
        let exchanged = results.map(|(port, it)| finished_bytes(rule, option, port, it)).sum();
        self.work_seconds(rule, option, ports) + self.finishing_seconds(rule, option, exchanged)
    }

    /// The seconds of a kernel that does `operations` on elements of `width` bytes, and reads and writes
    /// `bytes`. Its launch is not among them.
    pub fn kernel_seconds(&self, operations: f64, width: u32, bytes: f64) -> f64 {
        (operations / self.flops(width)).max(self.memory_seconds(bytes))
    }

    /// The seconds that a step of a reshard counts as in a choice. A small all-reduce counts as no slower than a
    /// gather, because the schedule can more often put it in a bucket.
    fn step_price(&self, step: &Step) -> f64 {
        let Some((traffic, axes)) = step.traffic() else { return 0.0 };
        let seconds = |traffic| self.collective_seconds(traffic, step.bytes, &axes);
        match traffic {
            Traffic::Reduce => seconds(traffic).min(seconds(Traffic::Gather)),
            _ => seconds(traffic),
        }
    }

    fn work_seconds<'a>(
        &self,
        rule: &Rule,
        option: &ShardingOption,
        ports: impl Iterator<Item = &'a Layout>,
    ) -> f64 {
        let data = rule.ports.iter().zip(ports).filter(|(port, _)| port.role == Role::Data);
        let bytes: f64 = data.map(|(port, layout)| rule.shard_bytes(port, layout)).sum();
        match rule.effort {
            Effort::Contraction => {
                let operations = Operations::of(rule, option, TensorSize::NOMINAL_SIZE).padded;
                let passes = if routes(rule, option) > 1.0 { ROUTED_PASSES } else { 1.0 };
                self.kernel_seconds(operations, width(rule), passes * bytes)
            }
            _ if rule.work_per_point == 0 => 0.0,
            _ => self.memory_seconds(UNFUSED * bytes),
        }
    }

    fn finishing_seconds(&self, rule: &Rule, option: &ShardingOption, bytes: f64) -> f64 {
        let (traffic, sent, axes) = finishing(rule, option, bytes);
        self.collective_seconds(traffic, sent, &axes)
    }
}
