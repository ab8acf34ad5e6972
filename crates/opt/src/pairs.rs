//! Resharding alone: the collectives between two annotations, in a program that keeps its types.

use std::sync::Arc;

use shardwright_dialects::shard::layout;
use shardwright_emit::shard::ShardDialect;
use shardwright_emit::{Emitter, Style};
use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::{
    BlockId, Body, Builder, Copier, Key, OpId, OpKind, Problem, RegionId, TypeId, ValueId,
};

type FindGrid<'a> = dyn Fn(&str) -> Option<Arc<Grid>> + 'a;

/// The inside of a function, with a reshard for each `annotate_for_users` of a plain annotation on
/// the same grid, and the grids that the module must declare for it.
///
/// `builtin.unrealized_conversion_cast` leads to the shard type and back. Dead annotations stay.
pub(crate) fn reshard_pairs(body: &Body, grid: &FindGrid) -> Result<(Body, Vec<Grid>), Problem> {
    let out = Emitter::new(Builder::extending(body), &ShardDialect, None, Style::Upstream);
    let mut lowering = Lowering { body, grid, out, copier: Copier::new(body) };
    lowering.contents(body.entry())?;
    let mut blocks = vec![lowering.out.close_block()];
    for &block in &body.root()[1..] {
        blocks.push(lowering.block(block)?);
    }
    let (out, views) = lowering.out.finish();
    Ok((out.finish_with(&blocks), views))
}

struct Lowering<'a> {
    body: &'a Body,
    grid: &'a FindGrid<'a>,
    out: Emitter,
    copier: Copier<'a>,
}

impl Lowering<'_> {
    fn block(&mut self, block: BlockId) -> Result<BlockId, Problem> {
        self.out.open_block();
        self.contents(block)?;
        Ok(self.out.close_block())
    }

    fn contents(&mut self, block: BlockId) -> Result<(), Problem> {
        let body = self.body;
        self.copier.arguments(&mut self.out, block);
        for &op in body.ops(block) {
            if let Some(pair) = pair(body, op) {
                self.reshard(op, pair)?;
                continue;
            }
            let regions = body.regions(op).iter().map(|&region| self.region(region));
            let regions: Vec<RegionId> = regions.collect::<Result<_, _>>()?;
            self.copier.op_with_regions(&mut self.out, op, &regions);
        }
        Ok(())
    }

    fn region(&mut self, region: RegionId) -> Result<RegionId, Problem> {
        let blocks = self.body.blocks(region).iter().map(|&block| self.block(block));
        let blocks: Vec<BlockId> = blocks.collect::<Result<_, _>>()?;
        Ok(self.out.region(&blocks))
    }

    fn reshard(&mut self, op: OpId, Pair { tensor, from, to }: Pair) -> Result<(), Problem> {
        let (body, global) = (self.body, self.body.ty(tensor));
        let grid = (self.grid)(&to.grid)
            .ok_or_else(|| Problem::error(op, format!("grid @{} is not defined", to.grid)))?;
        let (from, to) =
            (layout(body, op, &from, &grid, tensor)?, layout(body, op, &to, &grid, tensor)?);

        let mut value = self.copier.value(&mut self.out, tensor);
        if from != to {
            self.out.grid = Some(grid);

            self.copier.enter(&mut self.out, op);
            let local = from.shard_type(self.out.table_mut(), global);
            let shard = self.convert(value, local);
            let shard = self.out.reshard(shard, global, &from, &to);
            value = self.convert(shard, global);
        }
        self.copier.bind(&mut self.out, body.result(op), value);
        Ok(())
    }

    fn convert(&mut self, value: ValueId, ty: TypeId) -> ValueId {
        if self.out.ty(value) == ty {
            return value;
        }
        self.out.value_op(OpKind::BuiltinUnrealizedConversionCast, &[value], ty, &[])
    }
}

/// A tensor, the sharding that it has and the one that its users want.
struct Pair {
    tensor: ValueId,
    from: Sharding,
    to: Sharding,
}

/// The pair whose second annotation is `op`.
fn pair(body: &Body, op: OpId) -> Option<Pair> {
    let annotation = |op, for_users| {
        let is_for_users = body.attr_id(op, Key::ANNOTATE_FOR_USERS).is_some();
        (body.kind(op) == OpKind::ShardShard && is_for_users == for_users).then_some(())?;
        let &[tensor, sharding] = body.operands(op) else { return None };
        Some((tensor, Sharding::of(body, body.defining_op(sharding)?)?))
    };
    let (annotated, to) = annotation(op, true)?;
    let (tensor, from) = annotation(body.defining_op(annotated)?, false)?;
    (from.grid == to.grid).then_some(Pair { tensor, from, to })
}
