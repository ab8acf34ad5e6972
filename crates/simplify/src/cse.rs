//! Merging equal ops.

use rustc_hash::FxHashMap;
use shardwright_ir::{AttrId, BlockId, Body, Column, Family, Op, OpId, OpKind, TypeId, ValueId};
use smallvec::SmallVec;

use crate::dead::effects;
use crate::walk::{Output, Walk, isolates};

/// Which ops merge.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Merged {
    /// Every op without an effect or a region.
    All,
    Collectives,
}

pub(crate) fn merge(body: &Body, merged: Merged) -> Body {
    let (output, effects) = (Output::new(body), effects(body));
    Merger { body, output, merged, effects, known: FxHashMap::default(), added: Vec::new() }
        .finish()
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Expression {
    kind: OpKind,
    attrs: AttrId,
    operands: SmallVec<[ValueId; 3]>,
    types: SmallVec<[TypeId; 2]>,
}

struct Merger<'a> {
    body: &'a Body,
    output: Output<'a>,
    merged: Merged,
    effects: Column<Op, bool>,
    /// The ops that dominate the next one.
    known: FxHashMap<Expression, OpId>,
    /// The keys of `known`, oldest first.
    added: Vec<Expression>,
}

impl Merger<'_> {
    fn expression(&mut self, op: OpId) -> Option<Expression> {
        let (body, kind) = (self.body, self.body.kind(op));
        let is_chosen = self.merged == Merged::All || kind.family() == Family::Collective;
        // What `linalg.index` gives depends on the op around it.
        let is_pure = !self.effects[op] && !kind.has_effect() && kind != OpKind::LinalgIndex;
        if !is_chosen || !is_pure || !body.regions(op).is_empty() {
            return None;
        }
        let Output { builder, copier } = &mut self.output;
        let operands = body.operands(op).iter().map(|&old| copier.value(builder, old)).collect();
        let types = body.results(op).map(|result| body.ty(result)).collect();
        Some(Expression { kind, attrs: body[op].attrs, operands, types })
    }
}

impl<'a> Walk<'a> for Merger<'a> {
    fn output(&mut self) -> &mut Output<'a> {
        &mut self.output
    }

    fn block(&mut self, parent: Option<OpId>, block: BlockId) {
        let is_isolated = parent.is_some_and(|parent| isolates(self.body, parent));
        let outer = is_isolated.then(|| std::mem::take(&mut self.known));
        let first = self.added.len();
        self.visit_all(block);
        for expression in self.added.drain(first..) {
            self.known.remove(&expression);
        }
        if let Some(outer) = outer {
            self.known = outer;
        }
    }

    fn visit(&mut self, op: OpId) {
        let expression = self.expression(op);
        if let Some(&earlier) = expression.as_ref().and_then(|key| self.known.get(key)) {
            let Output { builder, copier } = &mut self.output;
            for (old, new) in self.body.results(op).zip(builder.results(earlier)) {
                copier.bind(builder, old, new);
            }
            return;
        }
        let copy = self.copy(op);
        if let Some(expression) = expression {
            self.known.insert(expression.clone(), copy);
            self.added.push(expression);
        }
    }
}
