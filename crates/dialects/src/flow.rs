//! How a dialect describes an op whose regions layouts flow through.

use shardwright_ir::{BlockId, Body, OpId, ValueId};
use shardwright_sharding::Rule;
use smallvec::SmallVec;

/// What the trip count of a loop counts as when it is not known.
pub(crate) const NOMINAL_TRIPS: u32 = 8;

/// An op and the number of one of its operands.
pub(crate) type Use = (OpId, usize);

/// Values that must share a layout: those that flow in, and those that they become.
pub(crate) struct Carry {
    pub(crate) sources: SmallVec<[Use; 2]>,
    pub(crate) targets: SmallVec<[ValueId; 2]>,
    /// Its rule, unless that is the identity.
    pub(crate) rule: Option<Rule>,
}

impl Carry {
    /// A carry for each position in the lists of `targets`. Each source is the first of a run of operands.
    pub(crate) fn each(sources: &[Use], targets: &[&[ValueId]]) -> Vec<Carry> {
        let carry = |index: usize| Carry {
            sources: sources.iter().map(|&(user, first)| (user, first + index)).collect(),
            targets: targets.iter().map(|list| list[index]).collect(),
            rule: None,
        };
        (0..targets[0].len()).map(carry).collect()
    }

    /// The value of source number `number`.
    pub(crate) fn source(&self, body: &Body, number: usize) -> ValueId {
        body.operands(self.sources[number].0)[self.sources[number].1]
    }
}

/// The wiring of a loop or a branch.
#[derive(Default)]
pub(crate) struct Flow {
    /// The carries that define block arguments, and so come before the regions.
    pub(crate) entering: Vec<Carry>,
    /// The others.
    pub(crate) leaving: Vec<Carry>,
    /// The bounds or the condition, on which all devices agree.
    pub(crate) conditions: SmallVec<[Use; 3]>,
    /// The induction variable.
    pub(crate) counter: Option<ValueId>,
    /// About how often the regions run. 0 counts as once.
    pub(crate) trips: u32,
    /// Each value that a loop only hands on, with the block arguments that it is.
    pub(crate) invariants: Vec<(ValueId, [ValueId; 2])>,
}

/// The blocks of the regions of `op`.
pub(crate) fn blocks(body: &Body, op: OpId) -> SmallVec<[BlockId; 2]> {
    body.regions(op).iter().flat_map(|&region| body.blocks(region)).copied().collect()
}

/// How often a counter is below `end`.
pub(crate) fn counted_trips(start: i64, end: i64, step: i64) -> Option<u32> {
    let distance = u64::try_from(end.checked_sub(start)?).ok()?;
    let step = u64::try_from(step).ok().filter(|&step| step > 0)?;
    Some(u32::try_from(distance.div_ceil(step)).unwrap_or(u32::MAX))
}
