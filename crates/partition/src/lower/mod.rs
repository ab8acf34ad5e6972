//! Each device's part of one op, in a module per dialect.

mod linalg;
mod movement;
mod shard_shape;
mod tensor;
mod tosa;

use std::ops::Range;

use shardwright_ir::{AttrId, Body, Copier, Family, Mixed, OpId, OpKind, Scalar, TypeId, ValueId};
use shardwright_sharding::Capture;
use shardwright_sharding::{
    Access, Dim, EVEN, Factor, FactorKind, Facts, Layout, Rule, ShardingOption, Split, Tilings,
};
use smallvec::SmallVec;

use crate::emit::{Emitter, IndexMap};

/// The values that stand for an op's results.
pub(crate) type Results = SmallVec<[ValueId; 2]>;
type Operands = SmallVec<[ValueId; 5]>;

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
    /// The ops that the last plain copy of the op has written, with those in its regions.
    pub(crate) copied: Range<usize>,
}

/// Whether it is plain to see that [`lower`] would write the same op on shards, and that the op
/// captures no tensor. Most ops are of this kind, and need no [`Local`].
#[inline]
pub(crate) fn changes_only_types(
    body: &Body,
    op: OpId,
    rule: &Rule,
    option: &ShardingOption,
) -> bool {
    let is_exact = |splits: &[Split<Factor>]| {
        splits[0].block != EVEN && !Split::pad(splits, rule.size(splits[0].place))
    };
    let has_exact_shards = || option.tilings.is_empty() && option.splits.by_place().all(is_exact);
    match body.kind(op) {
        kind if kind.family() == Family::Constant => false,
        OpKind::TensorEmpty => body.operands(op).is_empty() && has_exact_shards(),
        OpKind::TensorSplat => false,
        // Such an op ignores positions, and padding cannot harm it.
        _ if rule.tilings == Tilings::Any => true,
        kind => {
            kind.is_structured()
                && body.regions(op).is_empty()
                && rule.is_plain
                && has_exact_shards()
        }
    }
}

/// Writes this device's part of an op of which some port is not whole.
///
/// New values need no names. A dialect's `lower` returns `None`, having written nothing, when the op
/// is simply [the same op on shards](Local::copy).
pub(crate) fn lower(local: &mut Local) -> Results {
    let kind = local.body.kind(local.op);
    let single = |value| Results::from_slice(&[value]);
    let lowered = match kind.family() {
        _ if kind.is_structured() => linalg::structured(local),
        _ if kind == OpKind::LinalgSoftmax => linalg::softmax(local).map(single),
        Family::TosaElementwise | Family::TosaReduction | Family::Tosa => {
            tosa::lower(local).map(single)
        }
        _ => tensor::lower(local).map(single),
    };
    lowered.unwrap_or_else(|| local.copy())
}

impl<'a> Local<'a, '_> {
    /// The same op on the shards.
    pub(crate) fn copy(&mut self) -> Results {
        self.copy_with(self.own_operands(), self.body[self.op].attrs)
    }

    /// The same op and regions, with the shard types of its results, on other operands and attributes.
    fn copy_with(&mut self, operands: &[ValueId], attrs: AttrId) -> Results {
        let first = self.out.op_count();
        let regions = self.copier.regions(self.out, self.op);
        self.copier.enter(self.out, self.op);
        let op = self.out.op(self.body.kind(self.op), operands, self.result_types, attrs, &regions);
        self.copied = first..self.out.op_count();
        let mut results = Results::new();
        self.out.results(op).for_each(|result| results.push(result));
        results
    }

    /// The operands without the captures.
    fn own_operands(&self) -> &'a [ValueId] {
        &self.operands[..self.body.operands(self.op).len()]
    }

    /// The layout of the first result.
    fn result_layout(&self) -> &'a Layout {
        self.layouts[self.operands.len()]
    }

    /// The global shape at a port.
    fn shape(&self, port: usize) -> &'a [i64] {
        self.rule.shape(&self.rule.ports()[port])
    }

    fn access(&self, port: usize, dim: usize) -> Access {
        self.rule.ports()[port].dims[dim].under(self.option)
    }

    fn is_split(&self, port: usize, dim: usize) -> bool {
        !self.layouts[port].splits.of(Dim::new(dim)).is_empty()
    }

    /// The dimensions of a port that follow a split reduction.
    fn reduced_dims(&self, port: usize) -> SmallVec<[usize; 2]> {
        let reduces = |access: Access| {
            access.factor().is_some_and(|factor| {
                self.rule.factors[factor.index()].kind == FactorKind::Reduction
            })
        };
        (0..self.shape(port).len())
            .filter(|&dim| reduces(self.access(port, dim)) && self.is_split(port, dim))
            .collect()
    }

    /// The index map of one dimension of an operand.
    fn dim_map(&mut self, port: usize, dim: usize) -> IndexMap {
        let size = self.shape(port)[dim];
        self.out.dim_map(self.operands[port], self.layouts[port], Dim::new(dim), size)
    }

    /// An operand with the bit pattern `filler` wherever one of `dims` lies outside its tensor.
    fn masked(
        &mut self,
        port: usize,
        dims: impl IntoIterator<Item = usize>,
        filler: impl FnOnce(Scalar) -> u64,
    ) -> ValueId {
        let (operand, whole) = (self.operands[port], (self.shape(port), self.layouts[port]));
        let Some(scalar) = self.rule.ports()[port].scalar else { return operand };
        self.out.mask_padding(operand, whole, dims, |out| out.constant(filler(scalar), scalar))
    }

    /// An entry of one of the op's lists, with its value as the new code knows it.
    fn mixed(&mut self, entry: Mixed) -> Mixed {
        entry.value().map_or(entry, |value| Mixed::Dynamic(self.copier.value(self.out, value)))
    }
}
