//! What one call of a partitioned function sends, holds and takes. Internal to Shardwright: no stable interface.
//!
//! It reads the per-device code as it is written, so whatever the partitioner adds is counted. [`trace()`]
//! finds the sizes, trip counts and bytes. [`Run`] fuses the ops as a compiler would, and follows the kernels
//! through memory and time.

mod flow;
mod program;
mod sizes;
mod trace;

use shardwright_queries::{Function, Revision};
use shardwright_sharding::TensorSize;

pub use flow::{Lane, LiveTensor, Run, Span, Time};
pub use program::{Code, CodeId, OpRef, Program, is_public};
pub use sizes::{axes, devices, element_bytes};
pub use trace::{Event, Guess, Trace, trace};

/// The figures by which partitions are compared. They are those of `explain`.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    /// The time of one call, if there is a machine.
    pub time: Option<Time>,
    /// The most that a device holds at once.
    pub peak_bytes: u64,
    /// The part of that which is arguments and stored constants.
    pub parameter_bytes: u64,
    /// What the busiest device sends.
    pub bytes: u64,
    /// The other tensors at the peak, the largest first.
    pub live_at_peak: Vec<LiveTensor>,
}

/// Measures one call of `function`, and prints nothing. `None` if it has errors or no body.
pub fn measure(revision: &Revision, function: Function) -> Option<Measure> {
    let program = Program::new(&revision.db, function)?;
    let trace = trace(&program, TensorSize::NOMINAL_SIZE);
    let run = Run::new(&program, &trace);
    Some(Measure {
        time: run.time,
        peak_bytes: run.peak_bytes,
        parameter_bytes: run.parameter_bytes,
        bytes: trace.bytes(),
        live_at_peak: run.live_at_peak,
    })
}
