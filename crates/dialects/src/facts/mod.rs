//! What is known about values before any layout is chosen.
//!
//! This is one cheap forward pass. A fact has no id of any body, so it can cross segments.

mod constants;
mod excerpts;
mod extent;
mod folding;
mod formula;
mod indices;
mod likeness;
mod margins;
mod rows;
mod scalars;
mod tensors;

use std::sync::Arc;

use shardwright_ir::shard::Sharding;
use shardwright_ir::views::Slice;
use shardwright_ir::{
    BlockId, Body, Column, DYNAMIC, Family, Hint, Key, Mixed, Op, OpId, OpKind, Scalar, Value,
    ValueId,
};

pub use excerpts::Excerpt;
pub use extent::Extent;
pub(crate) use extent::Said;
pub use formula::Formula;
pub(crate) use formula::in_body;
pub(crate) use indices::{Index, Indices};
pub use margins::Margins;

use likeness::Rivals;

use crate::captures::outer_uses;
use shardwright_sharding::Dim;

/// The most elements that [`Fact::ints`] holds.
const MOST_INTS: u64 = 4096;

/// What is known about one value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Fact {
    /// The bit pattern of a scalar, or of every element of a tensor.
    pub splat: Option<u64>,
    /// Every element of a small integer tensor or of a TOSA shape, in row-major order.
    pub ints: Option<Arc<[i64]>>,
    /// The dimension along which the elements count up from 0, whatever the other indices are.
    pub iota: Option<Dim>,
    /// How the elements follow from their indices, where the fields above do not say it all.
    pub formula: Option<Formula>,
    /// The constant that a pad has added along one dimension.
    pub margins: Option<Margins>,
    /// The few rows of another tensor that it is.
    pub excerpt: Option<Box<Excerpt>>,
    /// If it is looked up in a table: a bit for each dimension along which the row that is read may change.
    pub rows: Option<u64>,
    /// For each dimension, what is known of its size if that is dynamic. It may be empty.
    pub extents: Box<[Option<Extent>]>,
    /// What a `!shard.sharding` is, or what a tensor is annotated with.
    pub sharding: Option<Arc<Sharding>>,
    /// Whether it depends on which device computes it, through an explicit collective or grid query.
    pub varies: bool,
}

impl Fact {
    fn of_ints(ints: Arc<[i64]>, shape: &[i64], scalar: Scalar) -> Fact {
        let counts = |&dim: &usize| {
            let stride: i64 = shape[dim + 1..].iter().product();
            shape[dim] > 1
                && (0..).zip(&*ints).all(|(flat, &value)| value == flat / stride % shape[dim])
        };
        let splat = ints.first().filter(|first| ints.iter().all(|value| value == *first));
        let iota = (0..shape.len()).find(counts).filter(|_| !ints.is_empty()).map(Dim::new);
        Fact {
            splat: splat.map(|&value| scalar.bits_of(value)),
            iota,
            ints: Some(ints),
            ..Fact::default()
        }
    }
}

/// The facts of a body's values. Values inside the scalar regions of linalg ops have none.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Facts {
    of_value: Column<Value, Option<Arc<Fact>>>,
    likes: Hint<Column<Op, Option<OpId>>>,
    any_varies: bool,
}

/// For each dimension of a result of an op, the dynamic size that it takes over from an operand.
type Inherited = fn(&Facts, &Body, OpId, ValueId) -> Vec<Option<Extent>>;

impl Facts {
    pub(crate) fn derive_all(
        body: &Body,
        imports: &[Option<Arc<Fact>>],
        inherited: Inherited,
    ) -> Facts {
        let any_varies = imports.iter().flatten().any(|fact| fact.varies)
            || body.all_ops().any(|op| is_per_device(body.kind(op)));
        let mut facts = Facts {
            of_value: Column::filled(body.value_count(), None),
            likes: Hint(Column::filled(body.op_count(), None)),
            any_varies,
        };
        for (&import, fact) in body.arguments(body.entry()).iter().zip(imports) {
            facts.of_value[import] = fact.clone();
        }
        facts.visit(body, body.entry(), &mut Rivals::for_body(body), inherited);
        facts
    }

    /// What is known about the size of a dynamic dimension of `value`.
    pub(crate) fn extent(&self, value: ValueId, dim: usize) -> Option<&Extent> {
        self.of(value)?.extents.get(dim)?.as_ref()
    }

    /// Gives the dynamic dimensions of `value` the `known` extents, and the others new ones.
    fn set_extents(&mut self, body: &Body, value: ValueId, known: &[Option<Extent>]) {
        let name = Some(body.table().owned_name(body.name(value))).filter(|it| !it.base.is_empty());
        let extent = |(dim, &size): (usize, &i64)| {
            (size == DYNAMIC).then_some(())?;
            known.get(dim).cloned().flatten().or_else(|| Some(Extent::new(name.clone()?, dim)))
        };
        let extents = body.shape(value).iter().enumerate().map(extent).collect();
        Arc::make_mut(self.of_value[value].get_or_insert_default()).extents = extents;
    }

    /// The fact of `value`, if anything is known.
    #[inline]
    pub fn of(&self, value: ValueId) -> Option<&Arc<Fact>> {
        self.of_value[value].as_ref()
    }

    /// An earlier [twin](Body::twin) of `op` whose operands have the same facts, or else `op`.
    /// The two have one rule, and are lowered in one way.
    #[inline]
    pub fn like(&self, op: OpId) -> OpId {
        self.likes.0[op].unwrap_or(op)
    }

    /// The bit pattern of a constant scalar or of a tensor of equal elements, at any depth.
    pub fn splat(&self, body: &Body, value: ValueId) -> Option<u64> {
        self.of(value)
            .map_or_else(|| constants::scalar(body, body.defining_op(value)?), |fact| fact.splat)
    }

    /// The value of a constant integer or of a tensor of equal integers, at any depth.
    pub fn int(&self, body: &Body, value: ValueId) -> Option<i64> {
        let scalar = body.table().scalar(body.ty(value)).filter(|scalar| !scalar.is_float())?;
        Some(scalar.int_value(self.splat(body, value)?))
    }

    /// The elements of a small constant integer tensor or TOSA shape.
    pub fn ints(&self, value: ValueId) -> Option<&[i64]> {
        self.of(value)?.ints.as_deref()
    }

    /// The slice that `op` extracts or inserts, with the offsets that are known to fit as constants.
    pub fn slice(&self, body: &Body, op: OpId) -> Option<Slice> {
        let mut slice = Slice::of(body, op)?;
        for (dim, &size) in body.shape(slice.whole).iter().enumerate() {
            if let (Mixed::Dynamic(value), Mixed::Static(len), Mixed::Static(1)) =
                (slice.offsets[dim], slice.sizes[dim], slice.strides[dim])
                && let Some(offset @ 0..) = self.int(body, value)
                && offset < size
                && len <= size - offset
            {
                slice.offsets[dim] = Mixed::Static(offset);
            }
        }
        Some(slice)
    }

    /// The sharding that `value` is, or is annotated with.
    pub fn sharding(&self, value: ValueId) -> Option<&Arc<Sharding>> {
        self.of(value)?.sharding.as_ref()
    }

    /// Whether `value` depends on which device computes it.
    #[inline]
    pub fn varies(&self, value: ValueId) -> bool {
        self.any_varies && self.of(value).is_some_and(|fact| fact.varies)
    }

    /// Whether anything in or around `op` depends on which device runs it.
    #[inline]
    pub fn op_varies(&self, body: &Body, op: OpId) -> bool {
        self.any_varies && self.finds_varying(body, op)
    }

    fn finds_varying(&self, body: &Body, op: OpId) -> bool {
        let mut varies = is_per_device(body.kind(op))
            || body.operands(op).iter().any(|&operand| self.varies(operand));
        body.walk(op, &mut |inner| varies |= is_per_device(body.kind(inner)));
        outer_uses(body, op, |_, _, value| varies |= self.varies(value));
        varies
    }

    fn visit(&mut self, body: &Body, block: BlockId, rivals: &mut Rivals, inherited: Inherited) {
        let is_dynamic = |value: &ValueId| body.shape(*value).contains(&DYNAMIC);
        for argument in body.arguments(block).iter().copied().filter(is_dynamic) {
            if self.of(argument).is_none() {
                self.set_extents(body, argument, &[]);
            }
        }
        for &op in body.ops(block) {
            if self.op_varies(body, op) {
                let fact = Arc::new(Fact { varies: true, ..Fact::default() });
                body.results(op).for_each(|result| self.of_value[result] = Some(fact.clone()));
            } else if body.kind(op).family() == Family::Control {
                for &region in body.regions(op) {
                    body.blocks(region)
                        .iter()
                        .for_each(|&block| self.visit(body, block, rivals, inherited));
                }
            } else {
                let like = rivals.find_like(self, body, op);
                self.likes.0[op] = Some(like);
                if body.results(op).len() == 1 {
                    self.of_value[body.result(op)] = match like == op {
                        true => self.derive(body, op),
                        false => self.of(body.result(like)).cloned(),
                    };
                }
            }
            for result in body.results(op).filter(is_dynamic) {
                self.set_extents(body, result, &inherited(self, body, op, result));
            }
        }
    }

    fn derive(&self, body: &Body, op: OpId) -> Option<Arc<Fact>> {
        let mut fact = self.derive_elements(body, op);
        let is_plain =
            |it: &Arc<Fact>| it.splat.is_some() || it.iota.is_some() || it.ints.is_some();
        if fact.as_ref().is_some_and(is_plain) || body.kind(op) == OpKind::ShardShard {
            return fact;
        }
        let found = (
            formula::derive(self, body, op),
            margins::derive(self, body, op),
            rows::derive(self, body, op),
            excerpts::derive(self, body, op).map(Box::new),
        );
        if !matches!(found, (None, None, None, None)) {
            let fact = Arc::make_mut(fact.get_or_insert_default());
            (fact.formula, fact.margins, fact.rows, fact.excerpt) = found;
        }
        fact
    }

    fn derive_elements(&self, body: &Body, op: OpId) -> Option<Arc<Fact>> {
        let operands = body.operands(op);
        match body.kind(op) {
            OpKind::ShardSharding => Some(Arc::new(Fact {
                sharding: Some(Arc::new(Sharding::of(body, op)?)),
                ..Fact::default()
            })),
            OpKind::ShardGetSharding => Some(Arc::new(Fact {
                sharding: Some(self.sharding(operands[0])?.clone()),
                ..Fact::default()
            })),
            OpKind::ShardShard => {
                let sharding = self.of(operands[1]).cloned();
                // The parts of a partial value are not known, whatever it stands for.
                let is_partial = self
                    .sharding(operands[1])
                    .is_some_and(|sharding| !sharding.partial_axes.is_empty());
                let Some(fact) = self.of(operands[0]).filter(|_| !is_partial) else {
                    return sharding;
                };
                Some(Arc::new(Fact {
                    sharding: self.sharding(operands[1]).cloned(),
                    ..Fact::clone(fact)
                }))
            }
            kind if matches!(kind.family(), Family::TosaElementwise | Family::TosaReduction)
                || matches!(kind, OpKind::TosaTile | OpKind::TosaConcat) =>
            {
                folding::derive(self, body, op).map(Arc::new)
            }
            OpKind::TensorExtract => scalars::derive(self, body, op).map(Arc::new),
            kind if kind.is_arithmetic() => scalars::derive(self, body, op).map(Arc::new),
            _ => constants::derive(self, body, op)
                .or_else(|| tensors::derive(self, body, op).map(Arc::new)),
        }
    }
}

fn is_per_device(kind: OpKind) -> bool {
    kind.family() == Family::Collective
        || matches!(kind, OpKind::ShardProcessLinearIndex | OpKind::ShardProcessMultiIndex)
}

/// The attribute that holds the value of a constant op.
pub(crate) fn constant_key(body: &Body, op: OpId) -> Key {
    if body.attr_id(op, Key::VALUES).is_some() { Key::VALUES } else { Key::VALUE }
}
