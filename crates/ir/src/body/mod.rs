//! A self-contained piece of IR.

mod mixed;

use std::ops::{Index, Range};
use std::sync::Arc;

use la_arena::Idx;
use smallvec::SmallVec;

pub use mixed::Mixed;

use crate::{
    Attr, AttrId, Column, DYNAMIC, Key, Name, NameText, OpKind, Pooled, Shaped, Table, TypeId,
    id_at,
};

/// An op of a [`Body`]. The ops in an op's regions have smaller ids than the op itself.
pub type OpId = Idx<Op>;
/// A value of a [`Body`].
pub type ValueId = Idx<Value>;
/// A block of a [`Body`].
pub type BlockId = Idx<Block>;
/// A region of a [`Body`].
pub type RegionId = Idx<Region>;

/// An op, as in LLVM 22's generic form, except that:
///
/// - a named linalg op, `linalg.transpose` and `linalg.broadcast` have no region
///   ([`structured`](crate::structured) gives their loops and their scalar body);
/// - an attribute that has its default value may be absent;
/// - successors are under [`Key::SUCCESSORS`], as an array of positions in the region;
/// - an unknown op has its name under [`Key::OP_NAME`] and its properties under [`Key::PROPERTIES`];
/// - `shard.sharding` may have the `partial_axes` and `partial_type` of LLVM 19 to 21, and TOSA ops
///   may have their older operands and attributes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Op {
    /// Which op it is.
    pub kind: OpKind,
    /// Its dictionary of properties and attributes.
    pub attrs: AttrId,
    pub(crate) operands: Pooled,
    pub(crate) results: Pooled,
    pub(crate) regions: Pooled,
}

const _: () = assert!(size_of::<Op>() == 32);

/// A result of an op or an argument of a block.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Value {
    /// Its type.
    pub ty: TypeId,
    /// Where it comes from.
    pub definition: Definition,
}

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Definition {
    /// It is a result of this op.
    Result(OpId),
    /// It is an argument of this block.
    Argument(BlockId),
    /// It stood in for a value that was used before its definition. No op uses it any more.
    Forward,
}

/// A list of ops with arguments.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Block {
    pub(crate) arguments: Pooled,
    pub(crate) ops: Pooled,
}

/// A list of blocks.
///
/// Ops at the top of a body may have the same one, if it [can be shared](Body::can_share).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Region {
    pub(crate) blocks: Pooled,
}

/// Ops with their own arenas and table: a whole file, a function's body or a part of one.
///
/// The arguments of the [entry block](Body::entry) are the values that it takes from outside.
/// It holds no source positions, so that moving text leaves it equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Body<T = Arc<Table>> {
    pub(crate) table: T,
    pub(crate) ops: Column<Op, Op>,
    pub(crate) values: Column<Value, Value>,
    pub(crate) blocks: Column<Block, Block>,
    pub(crate) regions: Column<Region, Region>,
    pub(crate) value_pool: Vec<ValueId>,
    pub(crate) op_pool: Vec<OpId>,
    pub(crate) block_pool: Vec<BlockId>,
    pub(crate) region_pool: Vec<RegionId>,
    pub(crate) root: Pooled,
    pub(crate) names: Column<Value, Name>,
    pub(crate) lineage: Column<Op, Lineage>,
    /// Sorted by value.
    pub(crate) argument_locations: Vec<(ValueId, AttrId)>,
}

/// Where an op comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Lineage {
    pub(crate) origin: OpId,
    pub(crate) twin: Hint<OpId>,
    /// Its `loc(..)`, or [`AttrId::EMPTY`].
    pub(crate) location: AttrId,
}

/// Something that only saves work, and so takes no part in comparisons.
#[derive(Clone, Debug, Default, Eq)]
pub struct Hint<T>(pub T);

impl<T> PartialEq for Hint<T> {
    fn eq(&self, _: &Self) -> bool {
        true
    }
}

/// The results of an op.
#[derive(Clone, Debug)]
pub struct Values(Range<usize>);

impl Values {
    /// Result number `index`.
    pub fn get(&self, index: usize) -> Option<ValueId> {
        self.clone().nth(index)
    }
}

impl Iterator for Values {
    type Item = ValueId;

    #[inline]
    fn next(&mut self) -> Option<ValueId> {
        self.0.next().map(id_at)
    }

    #[inline]
    fn nth(&mut self, n: usize) -> Option<ValueId> {
        self.0.nth(n).map(id_at)
    }

    #[inline]
    fn size_hint(&self) -> (usize, Option<usize>) {
        self.0.size_hint()
    }
}

impl ExactSizeIterator for Values {}

impl Body {
    /// The blocks at the top. There is at least one.
    #[inline]
    pub fn root(&self) -> &[BlockId] {
        self.root.of(&self.block_pool)
    }

    /// The first block at the top.
    #[inline]
    pub fn entry(&self) -> BlockId {
        self.root()[0]
    }
}

/// Reading, which also works on the body that a [`Builder`](crate::Builder) is writing.
impl<T: std::borrow::Borrow<Table>> Body<T> {
    /// The types, attributes and names.
    #[inline]
    pub fn table(&self) -> &Table {
        self.table.borrow()
    }

    /// The number of ops, at any depth.
    pub fn op_count(&self) -> usize {
        self.ops.len()
    }

    /// The number of values, at any depth.
    pub fn value_count(&self) -> usize {
        self.values.len()
    }

    /// The number of regions, at any depth.
    pub fn region_count(&self) -> usize {
        self.regions.len()
    }

    /// Every op at any depth, each after those in its regions. Those of a shared region come once.
    pub fn all_ops(&self) -> impl DoubleEndedIterator<Item = OpId> + use<T> {
        (0..self.ops.len()).map(id_at)
    }

    /// Which op `op` is.
    #[inline]
    pub fn kind(&self, op: OpId) -> OpKind {
        self.ops[op].kind
    }

    /// The name of `op`, also if it is unknown.
    pub fn op_name(&self, op: OpId) -> &str {
        self.text_attr(op, Key::OP_NAME).unwrap_or(self.kind(op).name())
    }

    /// The operands of `op`.
    #[inline]
    pub fn operands(&self, op: OpId) -> &[ValueId] {
        self.ops[op].operands.of(&self.value_pool)
    }

    /// Group `group` of the operands, according to `operandSegmentSizes`. Empty if there is none.
    pub fn operand_group(&self, op: OpId, group: usize) -> &[ValueId] {
        let sizes = self.array_attr(op, Key::OPERAND_SEGMENT_SIZES);
        let end = |groups: usize| {
            sizes
                .get(..groups)?
                .iter()
                .try_fold(0usize, |sum, &n| sum.checked_add(n.try_into().ok()?))
        };
        let range = end(group).zip(end(group + 1));
        range.and_then(|(start, end)| self.operands(op).get(start..end)).unwrap_or_default()
    }

    /// The results of `op`.
    #[inline]
    pub fn results(&self, op: OpId) -> Values {
        Values(self.ops[op].results.range())
    }

    /// The first result of `op`, which must have one.
    #[inline(always)]
    pub fn result(&self, op: OpId) -> ValueId {
        self.results(op).next().expect("the op has a result")
    }

    /// The regions of `op`.
    #[inline]
    pub fn regions(&self, op: OpId) -> &[RegionId] {
        self.ops[op].regions.of(&self.region_pool)
    }

    /// The blocks of `region`.
    #[inline]
    pub fn blocks(&self, region: RegionId) -> &[BlockId] {
        self.regions[region].blocks.of(&self.block_pool)
    }

    /// The first block of region number `region` of `op`.
    pub fn region_entry(&self, op: OpId, region: usize) -> Option<BlockId> {
        self.blocks(*self.regions(op).get(region)?).first().copied()
    }

    /// The arguments of `block`.
    #[inline]
    pub fn arguments(&self, block: BlockId) -> &[ValueId] {
        self.blocks[block].arguments.of(&self.value_pool)
    }

    /// The ops of `block`.
    #[inline]
    pub fn ops(&self, block: BlockId) -> &[OpId] {
        self.blocks[block].ops.of(&self.op_pool)
    }

    /// The operands of the last op of `block`.
    pub fn yielded(&self, block: BlockId) -> &[ValueId] {
        self.ops(block).last().map_or(&[], |&op| self.operands(op))
    }

    /// Whether `region` does nothing but compute named scalars. No message names one of its ops once it is
    /// verified, and nothing is noted about them but for its owner, so one region can serve many owners.
    pub fn can_share(&self, region: RegionId) -> bool {
        let is_named_scalar =
            |value| self.tensor(value).is_none() && self.name(value).base != NameText::default();
        let is_scalar = |&op: &OpId| {
            let kind = self.kind(op);
            (kind.is_arithmetic()
                || matches!(
                    kind,
                    OpKind::ArithConstant | OpKind::LinalgIndex | OpKind::LinalgYield
                ))
                && self.results(op).all(is_named_scalar)
        };
        matches!(*self.blocks(region), [block] if self.ops(block).iter().all(is_scalar))
    }

    /// Calls `visit` on every op in the regions of `op`, at any depth, in the order of the text.
    pub fn walk(&self, op: OpId, visit: &mut impl FnMut(OpId)) {
        for &region in self.regions(op) {
            for &inner in self.blocks(region).iter().flat_map(|&block| self.ops(block)) {
                visit(inner);
                if !self.regions(inner).is_empty() {
                    self.walk(inner, visit);
                }
            }
        }
    }

    /// The type of `value`.
    #[inline]
    pub fn ty(&self, value: ValueId) -> TypeId {
        self.values[value].ty
    }

    /// The type of `value`, if it is a ranked tensor.
    #[inline]
    pub fn tensor(&self, value: ValueId) -> Option<&Shaped> {
        self.table().tensor(self.ty(value))
    }

    /// The shape of `value`; empty unless it is a ranked tensor.
    #[inline]
    pub fn shape(&self, value: ValueId) -> &[i64] {
        self.tensor(value).map_or(&[], |tensor| &tensor.shape)
    }

    /// The op whose result `value` is.
    #[inline]
    pub fn defining_op(&self, value: ValueId) -> Option<OpId> {
        match self.values[value].definition {
            Definition::Result(op) => Some(op),
            Definition::Argument(_) | Definition::Forward => None,
        }
    }

    /// The name of `value`.
    #[inline]
    pub fn name(&self, value: ValueId) -> Name {
        self.names[value]
    }

    /// The op of the parsed body that `op` was made for. A parsed op is its own origin.
    pub fn origin(&self, op: OpId) -> OpId {
        self.lineage[op].origin
    }

    /// An earlier op that `op` is known to repeat, or else `op`. That op is its own twin.
    ///
    /// Twins have the same kind, attributes and types, and regions with the same names, locations and
    /// captures. So what a pass finds out about one, apart from its operands, holds for the others.
    /// Equal bodies may know different twins, so no result may depend on them.
    #[inline]
    pub fn twin(&self, op: OpId) -> OpId {
        self.lineage[op].twin.0
    }

    /// The `loc(..)` that was written on `op`.
    #[inline]
    pub fn location(&self, op: OpId) -> Option<AttrId> {
        Some(self.lineage[op].location).filter(|&location| location != AttrId::EMPTY)
    }

    /// The `loc(..)` that was written on a block argument.
    #[inline]
    pub fn argument_location(&self, argument: ValueId) -> Option<AttrId> {
        let found = self.argument_locations.binary_search_by_key(&argument, |entry| entry.0);
        found.ok().map(|index| self.argument_locations[index].1)
    }

    /// The id of the attribute of `op` under `key`.
    #[inline(always)]
    pub fn attr_id(&self, op: OpId, key: Key) -> Option<AttrId> {
        self.table().lookup(self.ops[op].attrs, key)
    }

    /// The attribute of `op` under `key`.
    #[inline(always)]
    pub fn attr(&self, op: OpId, key: Key) -> Option<&Attr> {
        self.attr_id(op, key).map(|attr| &self.table()[attr])
    }

    /// An integer or Boolean attribute of `op`.
    pub fn int_attr(&self, op: OpId, key: Key) -> Option<i64> {
        self.table().int(self.attr_id(op, key)?)
    }

    /// An `array<..>` attribute of `op`; empty if it is absent.
    #[inline]
    pub fn array_attr(&self, op: OpId, key: Key) -> &[i64] {
        match self.attr(op, key) {
            Some(Attr::Array(_, values)) => values,
            _ => &[],
        }
    }

    /// A list attribute of `op`; empty if it is absent.
    pub fn list_attr(&self, op: OpId, key: Key) -> &[AttrId] {
        match self.attr(op, key) {
            Some(Attr::List(items)) => items,
            _ => &[],
        }
    }

    /// A string, a symbol or the case of an enumeration.
    pub fn text_attr(&self, op: OpId, key: Key) -> Option<&str> {
        match self.attr(op, key)? {
            Attr::String(text) | Attr::Symbol(text) | Attr::Enum { case: text, .. } => Some(text),
            _ => None,
        }
    }

    /// The array under `key`, with `values` in its dynamic places.
    pub fn mixed_attr(&self, op: OpId, key: Key, values: &[ValueId]) -> SmallVec<[Mixed; 5]> {
        let mut values = values.iter();
        let entry = |&constant: &i64| match (constant == DYNAMIC).then(|| values.next()).flatten() {
            Some(&value) => Mixed::Dynamic(value),
            None => Mixed::Static(constant),
        };
        self.array_attr(op, key).iter().map(entry).collect()
    }
}

impl<T> Index<OpId> for Body<T> {
    type Output = Op;

    #[inline]
    fn index(&self, op: OpId) -> &Op {
        &self.ops[op]
    }
}

impl<T> Index<ValueId> for Body<T> {
    type Output = Value;

    #[inline]
    fn index(&self, value: ValueId) -> &Value {
        &self.values[value]
    }
}
