//! What is copied along with an op and must not stay: annotations, and the old names of callees.

use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::sdy::Mesh;
use shardwright_ir::stablehlo::replica_groups;
use shardwright_ir::{
    Attr, AttrId, BlockId, Body, Builder, Copier, Family, Key, OpId, OpKind, RegionId,
};

use super::Segment;

/// `written` without the annotations that were copied along with a region, where every tensor is
/// whole, and with each reference there naming the right instance of its function.
pub(super) fn clean(written: Body, source: Segment, callees: &[Arc<str>]) -> Body {
    let sites = source.map.calls.iter().map(|&op| source.body.origin(op));
    let callees: FxHashMap<OpId, &str> =
        sites.zip(callees.iter().map(|callee| &**callee)).collect();
    let is_stale = |op| {
        written.twin(op) == op && (written.kind(op) == OpKind::ShardShard || is_sdy(&written, op))
            || !callees.is_empty() && renamed(&written, op, &callees).is_some()
    };
    if !written.all_ops().any(is_stale) {
        return written;
    }
    let mut cleaner = Cleaner {
        out: Builder::extending(&written),
        copier: Copier::new(&written),
        callees,
        meshes: source.meshes,
    };
    cleaner.contents(written.entry());
    cleaner.out.finish()
}

const SDY_KEYS: [Key; 2] = [Key::SDY_SHARDING, Key::SDY_SHARDING_RULE];

/// Whether `op` is one of Shardy's, or has an attribute that needs a mesh.
#[inline]
fn is_sdy(body: &Body, op: OpId) -> bool {
    let kind = body.kind(op);
    kind == OpKind::SdyConstant
        || kind.family() == Family::SdyAnnotation
        || names_axes(body, op)
        || body.table().entries(body[op].attrs).iter().any(|entry| SDY_KEYS.contains(&entry.0))
}

fn names_axes(body: &Body, op: OpId) -> bool {
    body.kind(op).family() == Family::HloCollective
        && matches!(body.attr(op, Key::REPLICA_GROUPS), Some(Attr::MeshAxes(_)))
}

/// The key and the new symbol, if `op` refers to a function by another name than it should.
fn renamed<'a>(
    body: &Body,
    op: OpId,
    callees: &FxHashMap<OpId, &'a str>,
) -> Option<(Key, &'a str)> {
    let key = body.kind(op).callee_key()?;

    let callee = *callees.get(&body.origin(op))?;
    (body.text_attr(op, key) != Some(callee)).then_some((key, callee))
}

struct Cleaner<'a> {
    out: Builder,
    copier: Copier<'a>,
    callees: FxHashMap<OpId, &'a str>,
    meshes: &'a dyn Fn(&str) -> Option<Arc<Mesh>>,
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
            let copy = match is_sdy(body, op) {
                true => self.without_sdy(op, &regions),
                false => self.copier.op_with_regions(&mut self.out, op, &regions),
            };
            if let Some((key, callee)) = renamed(body, op, &self.callees) {
                let symbol = self.out.table_mut().intern_attr(Attr::Symbol(callee.into()));
                self.out.set_attr(copy, key, symbol);
            }
        }
    }

    fn without_sdy(&mut self, op: OpId, regions: &[RegionId]) -> OpId {
        let (body, out) = (self.copier.source(), &mut self.out);
        let mut attrs = out.table_mut().without(body[op].attrs, &SDY_KEYS);
        if let Some(groups) =
            names_axes(body, op).then(|| replica_groups(body, op, self.meshes)).flatten()
        {
            let listed =
                out.matrix_entry(Key::REPLICA_GROUPS, &groups, groups.first().map_or(0, Vec::len));
            attrs = out.table_mut().updated(attrs, &[listed]);
        }
        let (kind, attrs, count) = match body.kind(op) {
            OpKind::SdyConstant => (OpKind::StablehloConstant, attrs, 0),
            kind if kind.family() == Family::SdyAnnotation => {
                (OpKind::StablehloOptimizationBarrier, AttrId::EMPTY, body.results(op).len())
            }
            kind => (kind, attrs, usize::MAX),
        };
        let operands = Vec::from_iter(
            body.operands(op).iter().take(count).map(|&old| self.copier.value(out, old)),
        );
        self.copier.enter(out, op);
        let copy = out.op(
            kind,
            &operands,
            &Vec::from_iter(body.results(op).map(|old| body.ty(old))),
            attrs,
            regions,
        );
        body.results(op)
            .zip(out.results(copy))
            .for_each(|(old, new)| self.copier.adopt(out, old, new));
        copy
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
