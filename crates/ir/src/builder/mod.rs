//! Writing a body.

mod common;
mod linalg;
mod repeat;
mod shard;

use std::ops::Deref;
use std::sync::Arc;

use rustc_hash::FxHashMap;

use crate::body::Lineage;
use crate::{
    AttrId, Block, BlockId, Body, Column, Definition, Hint, Name, Op, OpId, OpKind, Pooled, Region,
    RegionId, Table, TypeId, Value, ValueId, id_at,
};

pub use repeat::{Mark, Stretch};

/// Writes a [`Body`] from top to bottom, and reads what it has written.
///
/// Ops go to the end of the innermost open block. The entry block is open from the start. An op's
/// regions are written first, and then the op.
#[derive(Debug)]
pub struct Builder {
    body: Body<Table>,
    open: Vec<OpenBlock>,
    /// The ops of all open blocks, outermost first.
    pending: Vec<OpId>,
    forwards: FxHashMap<ValueId, ValueId>,
    stem: Option<Name>,
    origin: Option<OpId>,
    location: AttrId,
}

#[derive(Debug)]
struct OpenBlock {
    id: BlockId,
    arguments: smallvec::SmallVec<[ValueId; 4]>,
    first_op: usize,
}

impl Default for Builder {
    fn default() -> Builder {
        Builder::with_capacity(Table::default(), 0)
    }
}

impl Builder {
    /// A builder in which the types, attributes and names of `source` keep their ids.
    pub fn extending(source: &Body) -> Builder {
        const MOST_INTERNED: usize = 64;
        let mut table = Table::extending(&source.table);
        // A pass makes about one type for each that it reads.
        let types = source.table.type_count() - TypeId::SHARDING.index();
        table.reserve(types.min(MOST_INTERNED), (types + source.op_count() / 8).min(MOST_INTERNED));
        Builder::with_capacity(table, source.op_count())
    }

    /// A builder that adds to `table`, with room for about `ops` ops.
    pub fn with_capacity(mut table: Table, ops: usize) -> Builder {
        /// Few blocks lie deeper.
        const DEPTH: usize = 4;
        let (values, regions) = (ops + ops / 2, ops / 4);
        table.reserve_text(4 * ops);
        let mut builder = Builder {
            body: Body {
                table,
                ops: Column::with_capacity(ops),
                values: Column::with_capacity(values),
                blocks: Column::with_capacity(regions + DEPTH),
                regions: Column::with_capacity(regions),
                value_pool: Vec::with_capacity(5 * ops / 2),
                op_pool: Vec::with_capacity(ops),
                block_pool: Vec::with_capacity(regions + DEPTH),
                region_pool: Vec::with_capacity(regions),
                root: Pooled::EMPTY,
                names: Column::with_capacity(values),
                lineage: Column::with_capacity(ops),
                argument_locations: Vec::new(),
            },
            open: Vec::with_capacity(DEPTH),
            pending: Vec::with_capacity(ops),
            forwards: FxHashMap::default(),
            stem: None,
            origin: None,
            location: AttrId::EMPTY,
        };
        builder.open_block();
        builder
    }

    /// The table, to add types, attributes and names to.
    #[inline]
    pub fn table_mut(&mut self) -> &mut Table {
        &mut self.body.table
    }

    /// Starts a block inside the current one.
    pub fn open_block(&mut self) -> BlockId {
        let id = self.body.blocks.push(Block::default());
        self.open.push(OpenBlock {
            id,
            arguments: Default::default(),
            first_op: self.pending.len(),
        });
        id
    }

    /// Adds an argument to the current block.
    #[inline]
    pub fn add_argument(&mut self, ty: TypeId) -> ValueId {
        self.add_argument_at(self.open.len() - 1, ty)
    }

    /// Makes room for `count` more arguments of the current block.
    pub fn reserve_arguments(&mut self, count: usize) {
        self.body.values.reserve(count);
        self.body.names.reserve(count);
        self.open.last_mut().expect("a block is open").arguments.reserve(count);
    }

    /// Adds arguments of these `types` to the current block. They have the names and the locations of
    /// the `models` in `source`, which this builder [extends](Builder::extending).
    pub fn add_arguments_like(&mut self, source: &Body, models: &[ValueId], types: &[TypeId]) {
        let (body, open) = (&mut self.body, self.open.last_mut().expect("a block is open"));
        let (pairs, definition) = (models.iter().zip(types), Definition::Argument(open.id));
        let arguments = (body.values.len()..body.values.len() + pairs.len()).map(id_at);
        body.values.extend(pairs.clone().map(|(_, &ty)| Value { ty, definition }));
        body.names.extend(pairs.map(|(&model, _)| source.name(model)));
        open.arguments.extend(arguments.clone());
        if !source.argument_locations.is_empty() {
            let located = |(new, &model)| Some((new, source.argument_location(model)?));
            body.argument_locations.extend(arguments.zip(models).filter_map(located));
        }
    }

    /// Adds an argument to the outermost open block: a value that the body takes from outside.
    #[inline]
    pub fn add_import(&mut self, ty: TypeId) -> ValueId {
        self.add_argument_at(0, ty)
    }

    #[inline(always)]
    fn add_argument_at(&mut self, depth: usize, ty: TypeId) -> ValueId {
        let value = self.add_value(ty, Definition::Argument(self.open[depth].id));
        self.open[depth].arguments.push(value);
        value
    }

    /// Ends the current block.
    pub fn close_block(&mut self) -> BlockId {
        let open = self.open.pop().expect("a block is open");
        let ops = &self.pending[open.first_op..];
        self.body.blocks[open.id] = Block {
            arguments: Pooled::append(&mut self.body.value_pool, open.arguments.iter().copied()),
            ops: Pooled::append(&mut self.body.op_pool, ops.iter().copied()),
        };
        self.pending.truncate(open.first_op);
        open.id
    }

    /// Whether the current block is the entry block.
    #[inline]
    pub fn is_at_top(&self) -> bool {
        self.open.len() == 1
    }

    /// The last op of the current block.
    pub fn last_op(&self) -> Option<OpId> {
        self.pending[self.open.last()?.first_op..].last().copied()
    }

    /// Makes a region of closed blocks.
    pub fn region(&mut self, blocks: &[BlockId]) -> RegionId {
        let blocks = append_few(&mut self.body.block_pool, blocks);
        self.body.regions.push(Region { blocks })
    }

    /// Ends the current block, and makes a region of it alone.
    pub fn close_region(&mut self) -> RegionId {
        let block = self.close_block();
        self.region(&[block])
    }

    /// Adds an op to the current block.
    #[inline]
    pub fn op(
        &mut self,
        kind: OpKind,
        operands: &[ValueId],
        result_types: &[TypeId],
        attrs: AttrId,
        regions: &[RegionId],
    ) -> OpId {
        let (id, first_result) = (id_at(self.body.ops.len()), self.body.values.len());
        for &ty in result_types {
            self.add_value(ty, Definition::Result(id));
        }
        self.add_op((kind, attrs), operands, first_result, regions, id)
    }

    /// Adds a [twin](Body::twin) of `model`, an op of this body. `operands` have the types of its
    /// operands, and `regions` are its regions or [repeat](Builder::repeat) them.
    #[inline]
    pub fn op_like(&mut self, model: OpId, operands: &[ValueId], regions: &[RegionId]) -> OpId {
        let (id, first_result) = (id_at(self.body.ops.len()), self.body.values.len());
        let Op { kind, attrs, .. } = self.body.ops[model];
        for result in self.body.results(model) {
            self.add_value(self.body.ty(result), Definition::Result(id));
        }
        self.add_op((kind, attrs), operands, first_result, regions, self.body.twin(model))
    }

    /// Adds an op whose results are the values from `first_result` on.
    #[inline(always)]
    fn add_op(
        &mut self,
        (kind, attrs): (OpKind, AttrId),
        operands: &[ValueId],
        first_result: usize,
        regions: &[RegionId],
        twin: OpId,
    ) -> OpId {
        let id = self.body.ops.push(Op {
            kind,
            attrs,
            operands: append_few(&mut self.body.value_pool, operands),
            results: Pooled::between(first_result, self.body.values.len()),
            regions: append_few(&mut self.body.region_pool, regions),
        });
        let origin = self.origin.unwrap_or(id);
        self.body.lineage.push(Lineage { origin, twin: Hint(twin), location: self.location });
        self.pending.push(id);
        id
    }

    /// A stand-in for a value that is not defined yet. See [`Builder::resolve_forward`].
    pub fn forward(&mut self, ty: TypeId) -> ValueId {
        self.add_value(ty, Definition::Forward)
    }

    /// Makes every use of `stand_in` a use of `value` in the finished body.
    pub fn resolve_forward(&mut self, stand_in: ValueId, value: ValueId) {
        self.forwards.insert(stand_in, value);
    }

    /// Names `value`.
    #[inline]
    pub fn set_name(&mut self, value: ValueId, name: Name) {
        self.body.names[value] = name;
    }

    /// Names the values that follow as the next steps after `stem`, or not at all. Returns the last
    /// name given out, with which the previous series can be taken up again.
    #[inline]
    pub fn set_stem(&mut self, stem: Option<Name>) -> Option<Name> {
        std::mem::replace(&mut self.stem, stem)
    }

    /// Gives the ops that follow this [origin](Body::origin) and this location.
    #[inline]
    pub fn set_origin(&mut self, origin: OpId, location: Option<AttrId>) {
        self.origin = Some(origin);
        self.location = location.unwrap_or(AttrId::EMPTY);
    }

    /// Adds or replaces an attribute of an op that is already written, and that no later op repeats.
    pub fn set_attr(&mut self, op: OpId, key: crate::Key, attr: AttrId) {
        self.body.lineage[op].twin = Hint(op);
        self.body.ops[op].attrs = self.body.table.updated(self.body.ops[op].attrs, &[(key, attr)]);
    }

    /// Sets the location of an op that is already written.
    pub fn set_location(&mut self, op: OpId, location: AttrId) {
        self.body.lineage[op].location = location;
    }

    /// Sets the location of a block argument.
    pub fn set_argument_location(&mut self, argument: ValueId, location: AttrId) {
        let locations = &mut self.body.argument_locations;
        locations
            .insert(locations.partition_point(|entry| entry.0 < argument), (argument, location));
    }

    /// Ends the entry block, and with it the body.
    pub fn finish(mut self) -> Body {
        let entry = self.close_block();
        self.finish_with(&[entry])
    }

    /// Ends a body whose top is `blocks`, all of them closed.
    pub fn finish_with(mut self, blocks: &[BlockId]) -> Body {
        self.body.root = Pooled::append(&mut self.body.block_pool, blocks.iter().copied());
        if !self.forwards.is_empty() {
            for value in &mut self.body.value_pool {
                *value = self.forwards.get(value).copied().unwrap_or(*value);
            }
        }
        self.body.with_shared_table()
    }

    #[inline]
    fn add_value(&mut self, ty: TypeId, definition: Definition) -> ValueId {
        match &mut self.stem {
            Some(stem) => {
                stem.step += 1;
                self.body.names.push(*stem)
            }
            None => self.body.names.push(Name::default()),
        };
        self.body.values.push(Value { ty, definition })
    }
}

/// [`Pooled::append`] for a list that is too short to pay for the setup of a bulk copy.
#[inline(always)]
fn append_few<T: Copy>(pool: &mut Vec<T>, items: &[T]) -> Pooled {
    let start = pool.len();
    for &item in items {
        pool.push(item);
    }
    Pooled::between(start, pool.len())
}

impl Deref for Builder {
    type Target = Body<Table>;

    #[inline]
    fn deref(&self) -> &Body<Table> {
        &self.body
    }
}

impl Body<Table> {
    fn with_shared_table(self) -> Body {
        Body {
            table: Arc::new(self.table),
            ops: self.ops,
            values: self.values,
            blocks: self.blocks,
            regions: self.regions,
            value_pool: self.value_pool,
            op_pool: self.op_pool,
            block_pool: self.block_pool,
            region_pool: self.region_pool,
            root: self.root,
            names: self.names,
            lineage: self.lineage,
            argument_locations: self.argument_locations,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Copier;

    #[test]
    fn arguments_that_are_added_together_are_like_those_copied_one_by_one() {
        let mut source = Builder::default();
        for (text, location) in [("a", None), ("b", Some(AttrId::UNIT)), ("c", None)] {
            let argument = source.add_argument(TypeId::INDEX);
            let name = Name::new(source.table_mut().add_text(text));
            source.set_name(argument, name);
            location.inspect(|&location| source.set_argument_location(argument, location));
        }
        let source = source.finish();
        let models = source.arguments(source.entry());
        let types = [TypeId::BOOL, TypeId::SHARDING, TypeId::INDEX];

        let [mut together, mut singly] = [(); 2].map(|()| Builder::extending(&source));
        let mut copier = Copier::new(&source);
        for _ in 0..2 {
            together.add_arguments_like(&source, models, &types);
            for (&model, ty) in models.iter().zip(types) {
                copier.argument(&mut singly, model, ty);
            }
        }
        assert_eq!(together.finish(), singly.finish());
    }
}
