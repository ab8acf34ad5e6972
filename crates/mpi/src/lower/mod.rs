//! Rewrites a partitioned module so that no shard op is left.

mod calls;
mod collectives;
mod grids;
mod queries;

use rustc_hash::FxHashSet;
use shardwright_ir::views::Function;
use shardwright_ir::{
    BlockId, Body, Builder, Copier, Family, Key, OpId, OpKind, Problem, RegionId, TypeId, ValueId,
};
use smallvec::SmallVec;

use calls::Calls;
pub(crate) use grids::{Axes, GridId, Grids, Group};

/// What the symbols of the runtime start with.
const RESERVED_PREFIX: &str = "shardwright_";

/// Why an op cannot be lowered.
pub(crate) type Refusal = String;

/// `body`, which holds one partitioned `builtin.module`, with calls to the runtime in place of its
/// shard ops. Its functions keep their names and types.
pub fn lower(body: &Body) -> Result<Body, Problem> {
    let Some(module) = module_of(body) else { return Ok(body.clone()) };
    let mut lowering = Lowering::open(body, module, |lowering, op, regions| {
        lowering.copier.op_with_regions(&mut lowering.out, op, regions);
        Ok(())
    });
    lowering.module_ops()?;
    Ok(lowering.close())
}

/// The `builtin.module` that a parsed file consists of.
pub(crate) fn module_of(body: &Body) -> Option<OpId> {
    body.ops(body.entry()).iter().copied().find(|&op| body.kind(op) == OpKind::BuiltinModule)
}

/// The ops directly in `module`.
pub(crate) fn symbols(body: &Body, module: OpId) -> &[OpId] {
    body.region_entry(module, 0).map_or(&[], |block| body.ops(block))
}

/// Writes an op of another dialect, whose regions are already lowered.
type CopyOp = fn(&mut Lowering<'_>, OpId, &[RegionId]) -> Result<(), Refusal>;

/// A module that is being written.
pub(crate) struct Lowering<'a> {
    pub(crate) source: &'a Body,
    pub(crate) out: Builder,
    pub(crate) copier: Copier<'a>,
    pub(crate) grids: Grids,
    /// The functions that have a body.
    pub(crate) defined: FxHashSet<&'a str>,
    module: OpId,
    calls: Calls,
    copy: CopyOp,
    /// The number of modules around the current op, less the outermost. Grids are not visible in them.
    nesting: usize,
}

impl<'a> Lowering<'a> {
    /// Starts the module's block.
    pub(crate) fn open(source: &'a Body, module: OpId, copy: CopyOp) -> Self {
        let mut out = Builder::extending(source);
        out.open_block();
        let (copier, grids) = (Copier::new(source), Grids::of(source, module));
        let functions = symbols(source, module).iter().filter_map(|&op| Function::of(source, op));
        let defined = functions.filter(|it| it.entry.is_some()).map(|it| it.name).collect();
        Lowering {
            source,
            out,
            copier,
            grids,
            defined,
            module,
            calls: Calls::default(),
            copy,
            nesting: 0,
        }
    }

    /// Lowers all that the source's module holds.
    pub(crate) fn module_ops(&mut self) -> Result<(), Problem> {
        for &op in symbols(self.source, self.module) {
            let name = self.source.text_attr(op, Key::SYM_NAME).unwrap_or_default();
            if name.starts_with(RESERVED_PREFIX) && self.source.kind(op) != OpKind::ShardGrid {
                let message = format!(
                    "the MPI runtime reserves the names that start with `{RESERVED_PREFIX}`"
                );
                return Err(Problem::error(op, message).with_help(format!("rename @{name}")));
            }
            self.op(op)?;
        }
        Ok(())
    }

    /// Adds what the calls to the runtime need, and ends the module.
    pub(crate) fn close(mut self) -> Body {
        self.out.set_origin(self.module, None);
        self.declare_grids();
        self.declare_calls();
        let region = self.out.close_region();
        self.copier.op_with_regions(&mut self.out, self.module, &[region]);
        self.out.finish()
    }

    fn op(&mut self, op: OpId) -> Result<(), Problem> {
        let source = self.source;
        let name = source.op_name(op);
        if name.starts_with("shard.") {
            return self
                .shard_op(op)
                .map_err(|why| Problem::error(op, format!("cannot lower `{name}` to MPI: {why}")));
        }
        if source.operands(op).iter().any(|&operand| source.ty(operand) == TypeId::SHARDING) {
            return Err(Problem::error(
                op,
                format!("cannot lower `{name}` to MPI: a sharding has no value at run time"),
            ));
        }
        let is_module = usize::from(source.kind(op) == OpKind::BuiltinModule);
        self.nesting += is_module;
        let mut regions = SmallVec::<[RegionId; 2]>::new();
        for &region in source.regions(op) {
            let blocks = source.blocks(region).iter().map(|&block| self.block(block));
            let blocks = blocks.collect::<Result<SmallVec<[_; 1]>, _>>()?;
            regions.push(self.out.region(&blocks));
        }
        self.nesting -= is_module;
        (self.copy)(self, op, &regions)
            .map_err(|why| Problem::error(op, format!("cannot compile `{name}`: {why}")))
    }

    fn block(&mut self, block: BlockId) -> Result<BlockId, Problem> {
        self.out.open_block();
        self.copier.arguments(&mut self.out, block);
        self.source.ops(block).iter().try_for_each(|&op| self.op(op))?;
        Ok(self.out.close_block())
    }

    fn shard_op(&mut self, op: OpId) -> Result<(), Refusal> {
        let source = self.source;
        if self.nesting > 0 {
            return Err("it is in a nested module".into());
        }
        self.copier.enter(&mut self.out, op);
        let results: SmallVec<[ValueId; 4]> = match (source.kind(op), source.kind(op).family()) {
            (OpKind::ShardGrid | OpKind::ShardSharding | OpKind::ShardGetSharding, _) => {
                return Ok(());
            }
            (OpKind::ShardShard, _) => [self.input(op)?].into_iter().collect(),
            (_, Family::GridQuery) => {
                self.query(op)?.into_iter().map(|index| self.out.materialize(index)).collect()
            }
            (_, Family::Collective) => [self.collective(op)?].into_iter().collect(),
            _ => return Err("the op is unknown".into()),
        };
        if results.len() != source.results(op).len() {
            return Err(format!("it must have {} results", results.len()));
        }
        for (old, new) in source.results(op).zip(results) {
            self.copier.bind(&mut self.out, old, new);
        }
        Ok(())
    }

    /// What `values` of the source have become.
    pub(crate) fn values(&mut self, values: &[ValueId]) -> SmallVec<[ValueId; 4]> {
        values.iter().map(|&value| self.copier.value(&mut self.out, value)).collect()
    }

    /// What the first operand of `op` has become.
    fn input(&mut self, op: OpId) -> Result<ValueId, Refusal> {
        let &input = self.source.operands(op).first().ok_or("it has no operand")?;
        Ok(self.copier.value(&mut self.out, input))
    }
}
