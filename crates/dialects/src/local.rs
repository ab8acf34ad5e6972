//! One op with its shards, as a local form is given it.

use std::ops::Range;

use shardwright_emit::shard::IndexMap;
use shardwright_emit::{Emitter, Held};
use shardwright_ir::{AttrId, Body, Copier, Mixed, OpId, Scalar, TypeId, ValueId};
use shardwright_sharding::{Access, Dim, FactorKind, Layout, Rule, ShardingOption};
use smallvec::SmallVec;

use crate::captures::Capture;
use crate::facts::Facts;

/// The values that stand for an op's results.
pub type Results = SmallVec<[ValueId; 2]>;
pub(crate) type Operands = SmallVec<[ValueId; 5]>;

/// One op that is to be written with one option.
///
/// The ports are those of the rule: operands, captures, results. Scalars keep their global meaning.
pub struct Local<'a, 'body> {
    /// Where it is written.
    pub out: &'a mut Emitter,
    /// Knows every outer scalar that the op or its regions use, and the shard of every capture.
    pub copier: &'a mut Copier<'body>,
    /// The source.
    pub body: &'body Body,
    /// What is known about the source.
    pub facts: &'a Facts,
    /// The op.
    pub op: OpId,
    /// Its rule.
    pub rule: &'a Rule,
    /// How it is split.
    pub option: &'a ShardingOption,
    /// The uses of outer tensors in its regions.
    pub captures: &'a [Capture],
    /// The shard at each operand port, captures included.
    pub operands: &'a [ValueId],
    /// The layout at each port. That of a `Role::Shape` port is whatever its tensor has.
    pub layouts: &'a [&'a Layout],
    /// The shard type that each result must have.
    pub result_types: &'a [TypeId],
    /// Whether anything uses each result. One that is not used need only have the right type.
    pub used: &'a [bool],
    /// The ops that the last plain copy of the op has written, with those in its regions.
    pub copied: Range<usize>,
}

impl<'a> Local<'a, '_> {
    /// The same op on the shards.
    pub(crate) fn copy(&mut self) -> Results {
        self.copy_with(self.own_operands(), self.body[self.op].attrs)
    }

    /// The same op and regions, with the shard types of its results, on other operands and attributes.
    pub(crate) fn copy_with(&mut self, operands: &[ValueId], attrs: AttrId) -> Results {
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
    pub(crate) fn own_operands(&self) -> &'a [ValueId] {
        &self.operands[..self.body.operands(self.op).len()]
    }

    /// The layout of the first result.
    pub(crate) fn result_layout(&self) -> &'a Layout {
        self.layouts[self.operands.len()]
    }

    /// The global shape at a port.
    pub(crate) fn shape(&self, port: usize) -> &'a [i64] {
        self.rule.shape(&self.rule.ports[port])
    }

    /// The shard at an operand port, with its global shape and its layout.
    pub(crate) fn held(&self, port: usize) -> Held<'a> {
        Held { shard: self.operands[port], shape: self.shape(port), layout: self.layouts[port] }
    }

    pub(crate) fn access(&self, port: usize, dim: usize) -> Access {
        self.rule.ports[port].dims[dim].under(self.option)
    }

    pub(crate) fn is_split(&self, port: usize, dim: usize) -> bool {
        !self.layouts[port].splits.of(Dim::new(dim)).is_empty()
    }

    /// The dimensions of a port that follow a split reduction.
    pub(crate) fn reduced_dims(&self, port: usize) -> SmallVec<[usize; 2]> {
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
    pub(crate) fn dim_map(&mut self, port: usize, dim: usize) -> IndexMap {
        let size = self.shape(port)[dim];
        self.out.dim_map(self.operands[port], self.layouts[port], Dim::new(dim), size)
    }

    /// An operand with the bit pattern `filler` wherever one of `dims` lies outside its tensor.
    pub(crate) fn masked(
        &mut self,
        port: usize,
        dims: impl IntoIterator<Item = usize>,
        filler: impl FnOnce(Scalar) -> u64,
    ) -> ValueId {
        let (operand, whole) = (self.operands[port], (self.shape(port), self.layouts[port]));
        let Some(scalar) = self.rule.ports[port].scalar else { return operand };
        self.out.mask_padding(operand, whole, dims, |out| out.constant(filler(scalar), scalar))
    }

    /// An entry of one of the op's lists, with its value as the new code knows it.
    pub(crate) fn mixed(&mut self, entry: Mixed) -> Mixed {
        entry.value().map_or(entry, |value| Mixed::Dynamic(self.copier.value(self.out, value)))
    }
}
