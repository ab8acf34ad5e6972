//! The cap on memory. A file is partitioned with more and more [thrift](shardwright_sharding::Thrift) until its peak is under that.

use shardwright_sharding::amounts;

use crate::note::{Anchor, Note};
use crate::source::Revision;
use crate::{Db, Module};

/// Measures the partition of a file as it is now; nothing if it has errors.
pub type Gauge = fn(&Revision) -> Option<Peak>;

/// The most that a device holds at once.
#[derive(Clone, Debug, Default)]
pub struct Peak {
    /// Its bytes.
    pub bytes: u64,
    /// What they are, with a line for each of the largest tensors.
    pub account: String,
}

/// The cap that is given, or else that of the plan, or else the memory of the machine.
pub fn cap(db: Db) -> Option<u64> {
    let module = Module::get(db);
    let planned = module.plan(db).as_ref();
    let machine = module.given_machine(db).as_ref().or_else(|| planned?.machine());
    module.given_memory(db).or_else(|| planned?.memory()).or(machine.map(|it| it.memory_bytes()))
}

/// The error for a partition whose `least` peak is above `cap`.
pub(crate) fn refusal(cap: u64, least: &Peak) -> Note {
    let message = format!(
        "the partition does not fit in {}: the least that a device holds at its peak is {} ({} bytes)\n{}",
        amounts::bytes(cap),
        amounts::bytes(least.bytes),
        least.bytes,
        least.account
    );
    Note::error(Anchor::File, message)
        .with_help("split more, let `shardwright plan` choose the layouts, or raise `--memory`")
}
