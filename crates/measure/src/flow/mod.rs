//! One call as a compiler runs it: callees are inlined, ops are fused to kernels, and buffers are reused.

mod build;
mod classes;
mod fusion;
mod graph;
mod memory;
mod time;

use rustc_hash::FxHashMap;
use shardwright_ir::{Body, Name, id_at};
use shardwright_sharding::Machine;
use shardwright_syntax::type_text;

use crate::program::{CodeId, OpRef, Program};
use crate::trace::Trace;
use build::{Builder, Nested};
use fusion::Kernels;
use graph::{Flow, Tensor};
use memory::Memory;
pub use time::{Lane, Span, Time};

/// Calls are inlined until the flow has this many ops more than the program, which keeps the time linear.
const MOST_INLINED: usize = 1 << 17;

/// The memory and the time of one call of a program's entry function, on its first device.
#[derive(Clone, Debug)]
pub struct Run {
    /// The bytes of the arguments, and of the constants that the module stores.
    pub parameter_bytes: u64,
    /// The most that is held at once, with the parameters.
    pub peak_bytes: u64,
    /// The op at which that is first reached.
    pub peak: Option<OpRef>,
    /// The tensors that are held there besides the parameters, the largest first.
    pub live_at_peak: Vec<LiveTensor>,
    /// The bytes that are held at each kernel, with the parameters. A loop is there once.
    pub profile: Vec<(OpRef, u64)>,
    /// How long it takes, if there is a machine.
    pub time: Option<Time>,
    /// What happens when, in the order of the program. A loop is there once, as long as all its iterations.
    pub timeline: Vec<Span>,
}

/// A tensor that a device holds.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveTensor {
    /// The op that writes it.
    pub op: OpRef,
    /// The name of the source's value that it is a shard of or a step towards, without `%`.
    pub name: String,
    /// Its type on one device.
    pub shard_type: String,
    /// Its size there.
    pub bytes: u64,
}

impl Run {
    /// The run of `program`, which has this `trace`. Without a `machine` it takes no time.
    pub fn new(program: &Program, trace: &Trace, machine: Option<&Machine>) -> Run {
        // The number of scalar ops depends on which regions are shared.
        let count = |body: &Body| {
            body.all_ops()
                .filter(|&op| body.results(op).any(|it| body.tensor(it).is_some()))
                .count()
        };
        let ops: usize = program.codes().flat_map(|it| it.1.bodies()).map(count).sum();
        let mut builder = Builder::new(program, trace, machine, nested);
        let flow = builder.function(CodeId::ENTRY, ops + MOST_INLINED);
        let kernels = Kernels::of(&flow);
        let memory = Memory::of(&flow, &kernels);
        let held = trace.arguments.iter().copied().chain(program.stored_bytes());
        let parameter_bytes = held.fold(0, u64::saturating_add);
        let total = |(node, bytes): (usize, u64)| {
            (flow.nodes[node].op, bytes.saturating_add(parameter_bytes))
        };
        let mut types = FxHashMap::default();
        let live = |tensor: usize| {
            let Tensor { node, value, bytes, .. } = flow.tensors[id_at::<Tensor>(tensor)];
            let op = flow.nodes[node?].op;
            let (body, ty) = (program.body(op), program.body(op).ty(value));
            let Name { base, member, .. } = body.name(value);
            let text = types.entry((op.code, op.segment, ty));
            Some(LiveTensor {
                op,
                name: match member {
                    0 => body.table()[base].to_owned(),
                    _ => format!("{}#{member}", &body.table()[base]),
                },
                shard_type: text.or_insert_with(|| type_text(body.table(), ty)).clone(),
                bytes,
            })
        };
        let peak = memory.peak();
        let mut live_at_peak =
            Vec::from_iter(peak.into_iter().flat_map(|it| memory.live_at(it.0)).filter_map(live));
        live_at_peak.sort_by_key(|tensor| std::cmp::Reverse(tensor.bytes));
        let (time, timeline) =
            machine.map(|machine| time::simulate(&flow, &kernels, machine)).unzip();
        Run {
            parameter_bytes,
            peak_bytes: peak.map_or(parameter_bytes, |peak| total(peak).1),
            peak: peak.map(|peak| total(peak).0),
            live_at_peak,
            profile: memory.profile.iter().copied().map(total).collect(),
            time,
            timeline: timeline.unwrap_or_default(),
        }
    }
}

/// What stands for a callee that is not inlined.
fn nested(machine: Option<&Machine>, flow: &Flow) -> Nested {
    let kernels = Kernels::of(flow);
    let time = machine.map(|machine| time::simulate(flow, &kernels, machine).0);
    let Time { work, exposed, hidden, .. } = time.unwrap_or_default();
    let peak_bytes = Memory::of(flow, &kernels).peak().map_or(0, |peak| peak.1);
    Nested { peak_bytes, seconds: [work, exposed, hidden] }
}
