//! Writing again what has been written before.

use std::ops::Range;

use la_arena::Idx;

use super::Builder;
use crate::body::Lineage;
use crate::{
    AttrId, Block, Definition, Hint, Name, NameText, Op, OpId, Region, Value, ValueId, id_at,
    index_of,
};

/// How much a [`Builder`] has written.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Mark {
    ops: u32,
    values: u32,
    blocks: u32,
    regions: u32,
    value_pool: u32,
    op_pool: u32,
    block_pool: u32,
    region_pool: u32,
    text: u32,
    argument_locations: u32,
}

/// Closed regions that were written one after the other, and nothing else.
#[derive(Clone, Copy, Debug)]
pub struct Stretch {
    start: Mark,
    end: Mark,
}

impl Stretch {
    /// The positions of its ops, at any depth.
    pub fn ops(&self) -> Range<usize> {
        self.start.ops as usize..self.end.ops as usize
    }

    /// The positions of the values that it defines.
    pub fn values(&self) -> Range<usize> {
        self.start.values as usize..self.end.values as usize
    }
}

fn moved<E>(id: Idx<E>, by: u32) -> Idx<E> {
    id_at(index_of(id) + by as usize)
}

/// Appends the ids of `pool` at `range`, each changed by `change`.
fn repeat_ids<E>(pool: &mut Vec<Idx<E>>, range: Range<u32>, change: impl Fn(Idx<E>) -> Idx<E>) {
    for index in range {
        pool.push(change(pool[index as usize]));
    }
}

impl Builder {
    /// How much has been written.
    #[inline]
    pub fn mark(&self) -> Mark {
        let body = &self.body;
        Mark {
            ops: body.ops.len() as u32,
            values: body.values.len() as u32,
            blocks: body.blocks.len() as u32,
            regions: body.regions.len() as u32,
            value_pool: body.value_pool.len() as u32,
            op_pool: body.op_pool.len() as u32,
            block_pool: body.block_pool.len() as u32,
            region_pool: body.region_pool.len() as u32,
            text: body.table.text_len() as u32,
            argument_locations: body.argument_locations.len() as u32,
        }
    }

    /// What has been written since `start`, which must be whole regions that no op owns yet.
    ///
    /// `None` if it cannot be [repeated](Builder::repeat), because it has a stand-in, an argument of an
    /// outer block or an argument with a location.
    pub fn stretch_since(&self, start: Mark) -> Option<Stretch> {
        let stretch = Stretch { start, end: self.mark() };
        let is_own = |index| match self.body.values[id_at(index)].definition {
            Definition::Result(_) => true,
            Definition::Argument(block) => index_of(block) >= start.blocks as usize,
            Definition::Forward => false,
        };
        (start.argument_locations == stretch.end.argument_locations && stretch.values().all(is_own))
            .then_some(stretch)
    }

    /// The values from outside that `stretch` uses, once for each use.
    pub fn captures(&self, stretch: &Stretch) -> impl Iterator<Item = ValueId> {
        let Stretch { start, end } = *stretch;
        let mentioned = &self.body.value_pool[start.value_pool as usize..end.value_pool as usize];
        mentioned.iter().copied().filter(move |&value| index_of(value) < start.values as usize)
    }

    /// [`Builder::repeat`], but the ops at some positions in `stretch` get other attributes.
    ///
    /// The region is then no repeat, so its other ops are marked as twins, unless they have regions.
    pub fn repeat_with(&mut self, stretch: &Stretch, attrs: &[(usize, AttrId)]) -> Idx<Region> {
        let (first, region) = (self.body.ops.len(), self.repeat(stretch));
        let body = &mut self.body;
        for &(position, attrs) in attrs {
            body.ops[id_at(first + position)].attrs = attrs;
        }
        for (old, new) in stretch.ops().map(id_at).zip((first..).map(id_at)) {
            if body.regions(old).is_empty() && body.ops[old].attrs == body.ops[new].attrs {
                body.lineage[new].twin = Hint(body.twin(old));
            }
        }
        region
    }

    /// Writes `stretch` again, with the same names and captures, and returns its last region.
    ///
    /// Each new op is its own origin.
    pub fn repeat(&mut self, stretch: &Stretch) -> Idx<Region> {
        let (Stretch { start, end }, now) = (*stretch, self.mark());
        let body = &mut self.body;
        let (ops, values) = (now.ops - start.ops, now.values - start.values);
        let (blocks, regions) = (now.blocks - start.blocks, now.regions - start.regions);
        let value_pool = now.value_pool - start.value_pool;

        body.table.repeat_text(start.text as usize..end.text as usize);
        for old in stretch.values().map(id_at) {
            let Value { ty, definition } = body.values[old];
            let definition = match definition {
                Definition::Result(op) => Definition::Result(moved(op, ops)),
                Definition::Argument(block) => Definition::Argument(moved(block, blocks)),
                Definition::Forward => definition,
            };
            body.values.push(Value { ty, definition });
            let name: Name = body.names[old];
            body.names.push(if name.base == NameText::default() {
                name
            } else {
                name.with_base(NameText(name.base.0.moved(now.text - start.text)))
            });
        }
        for old in stretch.ops().map(id_at) {
            let op: &Op = &body.ops[old];
            let new: OpId = body.ops.push(Op {
                operands: op.operands.moved(value_pool),
                results: op.results.moved(values),
                regions: op.regions.moved(now.region_pool - start.region_pool),
                ..*op
            });
            let location = body.lineage[old].location;
            body.lineage.push(Lineage { origin: new, twin: Hint(new), location });
        }
        for old in start.blocks..end.blocks {
            let Block { arguments, ops } = body.blocks[id_at(old as usize)];
            let ops = ops.moved(now.op_pool - start.op_pool);
            body.blocks.push(Block { arguments: arguments.moved(value_pool), ops });
        }
        for old in start.regions..end.regions {
            let Region { blocks } = body.regions[id_at(old as usize)];
            body.regions.push(Region { blocks: blocks.moved(now.block_pool - start.block_pool) });
        }
        repeat_ids(&mut body.value_pool, start.value_pool..end.value_pool, |value| {
            if index_of(value) < start.values as usize { value } else { moved(value, values) }
        });
        repeat_ids(&mut body.op_pool, start.op_pool..end.op_pool, |op| moved(op, ops));
        repeat_ids(&mut body.block_pool, start.block_pool..end.block_pool, |it| moved(it, blocks));
        repeat_ids(&mut body.region_pool, start.region_pool..end.region_pool, |it| {
            moved(it, regions)
        });
        id_at(body.regions.len() - 1)
    }
}
