//! When each kernel and each collective runs.
//!
//! A device runs its kernels in order. It starts a collective where the program has it, and waits for it only
//! at the first kernel that needs the result. Each level of links carries one collective at a time.

use shardwright_ir::Column;
use shardwright_sharding::Machine;

use super::fusion::Kernels;
use super::graph::{Class, Flow, Node, Tensor};
use crate::program::OpRef;

/// The seconds of one call.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Time {
    /// From start to end: `work` and `exposed`.
    pub step: f64,
    /// Those in which the device computes.
    pub work: f64,
    /// Those in which it waits for collectives.
    pub exposed: f64,
    /// Those of collectives that it does not wait for.
    pub hidden: f64,
}

/// A stretch of time in which one thing happens.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Span {
    /// The op that runs, or that waits.
    pub op: OpRef,
    /// Where it happens.
    pub lane: Lane,
    /// The seconds from the start of the call.
    pub start: f64,
    /// Its length.
    pub seconds: f64,
}

/// What a [`Span`] keeps busy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lane {
    /// The device computes.
    Work,
    /// The device waits.
    Wait,
    /// The links of this level carry a collective.
    Link(usize),
}

#[derive(Default)]
struct Clock {
    now: f64,
    /// Those of the spans of work and of waiting so far.
    work: f64,
    exposed: f64,
    spans: Vec<Span>,
}

pub(super) fn simulate(flow: &Flow, kernels: &Kernels, machine: &Machine) -> (Time, Vec<Span>) {
    let (mut clock, mut communication, mut scope) = (Clock::default(), 0.0, 0);
    let mut ready = Column::<Tensor, f64>::filled(flow.tensors.len(), 0.0);
    let mut links = vec![0.0f64; machine.links.len()];
    let all_idle = |links: &[f64]| links.iter().copied().fold(0.0, f64::max);
    for (number, node) in kernels.all(flow) {
        // A region stands for all its runs, so nothing is in flight across its ends.
        if std::mem::replace(&mut scope, node.scope) != node.scope {
            clock.wait(node.op, all_idle(&links));
        }
        let runs = flow.scopes[node.scope].runs;
        let inputs =
            kernels.reads(number).iter().map(|read| ready[read.tensor]).fold(0.0, f64::max);
        if let Class::Collective(seconds, level) = node.class {
            let (start, seconds) = (clock.now.max(inputs).max(links[level]), runs * seconds);
            clock.record(node.op, Lane::Link(level), start, seconds);
            (links[level], communication) = (start + seconds, communication + seconds);
            node.results.iter().for_each(|&result| ready[result] = start + seconds);
            if !machine.overlaps {
                clock.wait(node.op, start + seconds);
            }
            continue;
        }
        clock.wait(node.op, inputs);
        if let Class::Call([work, exposed, hidden]) = node.class {
            clock.compute(node.op, runs * work);
            clock.wait(node.op, clock.now + runs * exposed);
            communication += runs * (exposed + hidden);
        } else if node.class != Class::Boundary {
            let read = kernels.reads(number).iter().map(|read| read.bytes as f64).sum();
            clock.compute(node.op, runs * kernel_seconds(flow, node, read, machine));
        }
    }
    flow.nodes.last().inspect(|last| clock.wait(last.op, all_idle(&links)));
    let Clock { work, exposed, spans, .. } = clock;
    // What the sums differ by in their last digits is not hidden.
    let hidden = Some(communication - exposed).filter(|&it| it > 1e-9 * (work + exposed));
    (Time { step: work + exposed, work, exposed, hidden: hidden.unwrap_or(0.0) }, spans)
}

/// The seconds of one run of a kernel that reads this many bytes.
fn kernel_seconds(flow: &Flow, node: &Node, read: f64, machine: &Machine) -> f64 {
    let in_place = node.class == Class::Update && node.destinations.iter().all(Option::is_some);
    let written = if in_place { &node.operands[..] } else { &node.results[..] };
    let bytes = read + written.iter().map(|&it| flow.tensors[it].bytes as f64).sum::<f64>();
    let (operations, width) = match node.class {
        Class::Product(operations, width) => (operations, width),
        _ => (0.0, 1),
    };
    1e-6 * machine.kernel_us + machine.kernel_seconds(operations, width, bytes)
}

impl Clock {
    fn compute(&mut self, op: OpRef, seconds: f64) {
        self.record(op, Lane::Work, self.now, seconds);
        (self.now, self.work) = (self.now + seconds, self.work + seconds);
    }

    fn wait(&mut self, op: OpRef, until: f64) {
        let seconds = (until - self.now).max(0.0);
        self.record(op, Lane::Wait, self.now, seconds);
        (self.now, self.exposed) = (self.now.max(until), self.exposed + seconds);
    }

    fn record(&mut self, op: OpRef, lane: Lane, start: f64, seconds: f64) {
        self.spans.extend((seconds > 0.0).then_some(Span { op, lane, start, seconds }));
    }
}
