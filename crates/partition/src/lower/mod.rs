//! Each device's part of one op, in a module per dialect.

mod linalg;
mod tensor;
mod tosa;

use shardwright_ir::{Body, Copier, Family, OpId, RegionId, TypeId, ValueId};
use shardwright_sharding::rules::Capture;
use shardwright_sharding::{Facts, Layout, Rule, ShardingOption};
use smallvec::SmallVec;

use crate::emit::Emitter;

/// The values that stand for an op's results.
pub(crate) type Results = SmallVec<[ValueId; 2]>;

/// One op that is to be written with one option.
///
/// The ports are those of the rule: operands, captures, results. Scalars keep their global meaning.
pub(crate) struct Local<'a, 'body> {
    pub(crate) out: &'a mut Emitter,
    /// Knows every outer scalar that the op or its regions use, and the shard of every capture.
    pub(crate) copier: &'a mut Copier<'body>,
    pub(crate) body: &'body Body,
    pub(crate) facts: &'a Facts,
    pub(crate) op: OpId,
    pub(crate) rule: &'a Rule,
    pub(crate) option: &'a ShardingOption,
    pub(crate) captures: &'a [Capture],
    /// The shard at each operand port, captures included.
    pub(crate) operands: &'a [ValueId],
    /// The layout at each port. That of a `Role::Shape` port is whatever its tensor has.
    pub(crate) layouts: &'a [&'a Layout],
    /// The shard type that each result must have.
    pub(crate) result_types: &'a [TypeId],
    /// Whether anything uses each result. One that is not used need only have the right type.
    pub(crate) used: &'a [bool],
}

/// Writes this device's part of an op of which some port is not whole.
///
/// New values need no names. A dialect's `lower` returns `None`, having written nothing, when the op
/// is simply [the same op on shards](Local::copy).
pub(crate) fn lower(local: &mut Local) -> Results {
    let kind = local.body.kind(local.op);
    let lowered = match kind.family() {
        _ if kind.is_structured() => linalg::lower(local),
        Family::Other if kind.name().starts_with("linalg.") => linalg::lower(local),
        Family::TosaElementwise | Family::TosaReduction | Family::TosaShape | Family::Tosa => {
            tosa::lower(local)
        }
        _ => tensor::lower(local),
    };
    lowered.unwrap_or_else(|| local.copy())
}

impl Local<'_, '_> {
    /// The same op on the shards.
    pub(crate) fn copy(&mut self) -> Results {
        let operands = &self.operands[..self.body.operands(self.op).len()];
        self.copy_with(operands, self.body[self.op].attrs)
    }

    /// The same op and regions, with the shard types of its results, on other operands and attributes.
    pub(crate) fn copy_with(
        &mut self,
        operands: &[ValueId],
        attrs: shardwright_ir::AttrId,
    ) -> Results {
        let regions: SmallVec<[RegionId; 1]> = self
            .body
            .regions(self.op)
            .iter()
            .map(|&region| self.copier.region(self.out, region))
            .collect();
        self.copier.enter(self.out, self.op);
        let op = self.out.op(self.body.kind(self.op), operands, self.result_types, attrs, &regions);
        self.out.results(op).collect()
    }

    /// The layout of result number `result`.
    pub(crate) fn result_layout(&self, result: usize) -> &Layout {
        self.layouts[self.operands.len() + result]
    }
}
