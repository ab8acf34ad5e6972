//! What a device holds.

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;
use serde::Serialize;
use shardwright_measure::{OpRef, Run};

use super::{Explainer, Location};

/// How many samples the profile of a long run has.
const MOST_SAMPLES: usize = 500;

/// The bytes that a device holds, as a compiler that fuses ops keeps them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Memory {
    /// Its shards of the arguments, and the constants that the module stores.
    pub parameter_bytes: u64,
    /// The most that is live at once, with the parameters.
    pub peak_bytes: u64,
    /// The op at which that is first reached.
    pub peak_location: Option<Location>,
    /// The tensors that are live there besides the parameters, by type, the largest group first.
    pub live_at_peak: Vec<Live>,
    /// The live bytes over the run. In a long one, each sample is the highest of a stretch.
    pub profile: Vec<Sample>,
}

/// The live bytes at one kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Sample {
    /// The op's line.
    pub line: usize,
    /// The bytes, with the parameters.
    pub bytes: u64,
}

/// Tensors of one type that are live at the peak, and that the same kind of op has written.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Live {
    /// Their type on one device.
    pub shard_type: String,
    /// The op of the per-device program that writes them, which is the last of a fused chain.
    pub op: String,
    /// How many there are.
    pub count: u64,
    /// The bytes of them all.
    pub bytes: u64,
    /// The value of the source that the first belongs to, without `%`.
    pub value: String,
    /// Where that one is written.
    pub location: Location,
}

impl Explainer<'_> {
    pub(super) fn memory(&self, run: &Run) -> Memory {
        let sample = |steps: &[(OpRef, u64)]| {
            // Of equal steps, `max_by_key` takes the last.
            let &(op, bytes) = steps.iter().rev().max_by_key(|step| step.1)?;
            Some(Sample { line: self.op_location(op).line, bytes })
        };
        let stretches = run.profile.chunks(run.profile.len().div_ceil(MOST_SAMPLES).max(1));
        let mut groups = IndexMap::<_, Live, FxBuildHasher>::default();
        for tensor in run.live_at_peak.iter().filter(|tensor| tensor.bytes > 0) {
            let op = self.program.body(tensor.op).op_name(tensor.op.op);
            let group = groups.entry((&tensor.shard_type, op)).or_insert_with(|| Live {
                shard_type: tensor.shard_type.clone(),
                op: op.to_owned(),
                count: 0,
                bytes: 0,
                value: tensor.name.clone(),
                location: self.op_location(tensor.op),
            });
            (group.count, group.bytes) =
                (group.count + 1, group.bytes.saturating_add(tensor.bytes));
        }
        let mut live_at_peak = Vec::from_iter(groups.into_values());
        live_at_peak.sort_by_key(|group| std::cmp::Reverse(group.bytes));
        Memory {
            parameter_bytes: run.parameter_bytes,
            peak_bytes: run.peak_bytes,
            peak_location: run.peak.map(|op| self.op_location(op)),
            live_at_peak,
            profile: stretches.filter_map(sample).collect(),
        }
    }
}
