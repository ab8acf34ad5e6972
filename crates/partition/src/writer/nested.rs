//! Annotations and calls inside the regions of ops that layouts don't flow through.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::{Attr, BlockId, Body, Builder, Copier, Key, OpId, OpKind, RegionId};

use super::Segment;

/// `written` without the annotations that were copied along with a region, where every tensor is
/// whole, and with each reference there naming the right instance of its function.
pub(super) fn clean(written: Body, source: Segment, callees: &[Arc<str>]) -> Body {
    let sites = source.map.calls.iter().map(|&op| source.body.origin(op));
    let callees: FxHashMap<OpId, &str> =
        sites.zip(callees.iter().map(|callee| &**callee)).collect();
    let is_stale = |op| {
        written.kind(op) == OpKind::ShardShard
            || !callees.is_empty() && renamed(&written, op, &callees).is_some()
    };
    if !written.all_ops().any(is_stale) {
        return written;
    }
    let mut cleaner =
        Cleaner { out: Builder::extending(&written), copier: Copier::new(&written), callees };
    cleaner.contents(written.entry());
    cleaner.out.finish()
}

/// The key and the new symbol, if `op` refers to a function by another name than it should.
fn renamed<'a>(
    body: &Body,
    op: OpId,
    callees: &FxHashMap<OpId, &'a str>,
) -> Option<(Key, &'a str)> {
    let key = match body.kind(op) {
        OpKind::FuncCall => Key::CALLEE,
        OpKind::FuncConstant => Key::VALUE,
        _ => return None,
    };
    let callee = *callees.get(&body.origin(op))?;
    (body.text_attr(op, key) != Some(callee)).then_some((key, callee))
}

struct Cleaner<'a> {
    out: Builder,
    copier: Copier<'a>,
    callees: FxHashMap<OpId, &'a str>,
}

impl Cleaner<'_> {
    fn contents(&mut self, block: BlockId) {
        let body = self.copier.source();
        self.copier.arguments(&mut self.out, block);
        for &op in body.ops(block) {
            let regions: Vec<RegionId> =
                body.regions(op).iter().map(|&region| self.region(region)).collect();
            if body.kind(op) == OpKind::ShardShard {
                let value = self.copier.value(&mut self.out, body.operands(op)[0]);
                self.copier.bind(&mut self.out, body.result(op), value);
                continue;
            }
            let copy = self.copier.op_with_regions(&mut self.out, op, &regions);
            if let Some((key, callee)) = renamed(body, op, &self.callees) {
                let symbol = self.out.table_mut().intern_attr(Attr::Symbol(callee.into()));
                self.out.set_attr(copy, key, symbol);
            }
        }
    }

    fn region(&mut self, region: RegionId) -> RegionId {
        let body = self.copier.source();
        let block = |&block: &BlockId| {
            self.out.open_block();
            self.contents(block);
            self.out.close_block()
        };
        let blocks: Vec<BlockId> = body.blocks(region).iter().map(block).collect();
        self.out.region(&blocks)
    }
}
