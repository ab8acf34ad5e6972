//! Gathering the constants of each function at its top, each one once.

use rustc_hash::FxHashMap;
use shardwright_ir::{AttrId, BlockId, Body, Family, OpId, OpKind, TypeId, ValueId};

use crate::walk::{Output, Walk, isolates};

pub(crate) fn hoist(body: &Body) -> Body {
    Hoister { body, output: Output::new(body) }.finish()
}

struct Hoister<'a> {
    body: &'a Body,
    output: Output<'a>,
}

type Written = FxHashMap<(OpKind, AttrId, TypeId), ValueId>;

impl Hoister<'_> {
    fn write_constants(&mut self, blocks: &[BlockId], written: &mut Written) {
        let body = self.body;
        for &op in blocks.iter().flat_map(|&block| body.ops(block)) {
            if body.kind(op).family() == Family::Constant {
                let Output { builder, copier } = &mut self.output;
                let key = (body.kind(op), body[op].attrs, body.ty(body.result(op)));
                let value = *written.entry(key).or_insert_with(|| {
                    let copy = copier.op(builder, op);
                    builder.result(copy)
                });
                copier.bind(builder, body.result(op), value);
            } else if !isolates(body, op) {
                for &region in body.regions(op) {
                    self.write_constants(body.blocks(region), written);
                }
            }
        }
    }
}

impl<'a> Walk<'a> for Hoister<'a> {
    fn output(&mut self) -> &mut Output<'a> {
        &mut self.output
    }

    fn block(&mut self, parent: Option<OpId>, block: BlockId) {
        let body = self.body;
        if let Some(function) = parent.filter(|&parent| body.kind(parent) == OpKind::FuncFunc)
            && body.region_entry(function, 0) == Some(block)
        {
            self.write_constants(body.blocks(body.regions(function)[0]), &mut Written::default());
        }
        self.visit_all(block);
    }

    fn visit(&mut self, op: OpId) {
        let is_constant = self.body.kind(op).family() == Family::Constant;
        if !is_constant || self.output.copier.bound(self.body.result(op)).is_none() {
            self.copy(op);
        }
    }
}
