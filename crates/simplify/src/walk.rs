//! Copying a body op by op.

use shardwright_ir::{BlockId, Body, Builder, Copier, OpId, OpKind, RegionId};
use smallvec::SmallVec;

/// The body that a pass writes, and what each value of its source became.
pub(crate) struct Output<'a> {
    pub(crate) builder: Builder,
    pub(crate) copier: Copier<'a>,
}

impl<'a> Output<'a> {
    pub(crate) fn new(source: &'a Body) -> Self {
        Output { builder: Builder::extending(source), copier: Copier::new(source) }
    }
}

/// A pass that decides what to write for each op, in the order of the text.
pub(crate) trait Walk<'a> {
    fn output(&mut self) -> &mut Output<'a>;

    /// Writes what stands for `op`.
    fn visit(&mut self, op: OpId);

    /// Writes the ops of `block`, which belongs to `parent` or else is at the top.
    fn block(&mut self, _parent: Option<OpId>, block: BlockId) {
        self.visit_all(block);
    }

    fn visit_all(&mut self, block: BlockId) {
        let source = self.output().copier.source();
        source.ops(block).iter().for_each(|&op| self.visit(op));
    }

    /// Copies `op`, and visits the ops in its regions.
    fn copy(&mut self, op: OpId) -> OpId {
        let regions = self.regions(op);
        let Output { builder, copier } = self.output();
        copier.op_with_regions(builder, op, &regions)
    }

    fn regions(&mut self, op: OpId) -> SmallVec<[RegionId; 2]> {
        let source = self.output().copier.source();
        let region = |&region: &RegionId| {
            let blocks = self.blocks(Some(op), source.blocks(region));
            self.output().builder.region(&blocks)
        };
        source.regions(op).iter().map(region).collect()
    }

    fn blocks(&mut self, parent: Option<OpId>, blocks: &[BlockId]) -> SmallVec<[BlockId; 1]> {
        let block = |&block: &BlockId| {
            let Output { builder, copier } = self.output();
            builder.open_block();
            copier.arguments(builder, block);
            self.block(parent, block);
            self.output().builder.close_block()
        };
        blocks.iter().map(block).collect()
    }

    /// Walks the whole source.
    fn finish(&mut self) -> Body {
        let source = self.output().copier.source();
        let root = self.blocks(None, source.root());
        std::mem::take(&mut self.output().builder).finish_with(&root)
    }
}

/// Whether the regions of `op` cannot use a value from outside. An unknown op may be such an op.
pub(crate) fn isolates(body: &Body, op: OpId) -> bool {
    matches!(body.kind(op), OpKind::FuncFunc | OpKind::BuiltinModule | OpKind::Unknown)
}
