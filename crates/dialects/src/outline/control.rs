//! Loops and branches, flattened into the graph.
//!
//! The ops of their regions are ordinary nodes. Each value that crosses a region's boundary is a
//! carry node, and a last node, the frame, makes them all live or dead together.

use rustc_hash::FxHashSet;
use shardwright_ir::{OpId, OpKind, Pooled, ValueId, index_of};
use shardwright_sharding::{NodeId, NodeKind, Rule, WireId};
use smallvec::{SmallVec, smallvec};

use super::{Outliner, has_own_effect};
use crate::flow::{Carry, Flow, Use, blocks};
use crate::setting::Language;
use crate::{registry, scf, stablehlo};

impl Outliner<'_> {
    /// Adds the nodes of `op` if it is a loop or a branch that layouts can flow through.
    pub(super) fn control(&mut self, op: OpId) -> bool {
        let is_one_op = match self.setting.language {
            Language::Shard => scf::is_one_op,
            _ => stablehlo::is_one_op,
        };
        if is_one_op(self.body, self.facts, op) {
            return false;
        }
        let flow = registry::flow(self.body, self.facts, op)
            .filter(|_| !self.facts.op_varies(self.body, op));
        flow.map(|flow| self.add_flow(op, flow)).is_some()
    }

    pub(super) fn add_flow(&mut self, op: OpId, mut flow: Flow) {
        let body = self.body;
        // A condition that is a tensor is carried, whole, to nothing.
        for &(user, operand) in &flow.conditions {
            let ty = body.ty(body.operands(user)[operand]);
            if body.table().tensor(ty).is_some() {
                let rule = Some(Rule {
                    linear: SmallVec::new(),
                    ..Rule::identity(body.table(), ty, 1, 1)
                });
                flow.leaving.push(Carry {
                    sources: smallvec![(user, operand)],
                    targets: SmallVec::new(),
                    rule,
                });
            }
        }

        let outer = self.repeats;
        self.repeats = outer.saturating_mul(flow.trips.max(1));
        // These get their uses later, since a loop's yield is among them.
        let mut carries = self.add_carries(op, &flow.entering);
        self.bypass_invariants(op, &flow);
        let token = self.add_wire(None);
        let last_result = flow.counter.map_or(token, |counter| self.add_wire(Some(counter)));
        blocks(body, op).into_iter().for_each(|block| self.block(block));
        self.repeats = outer;
        carries.extend(self.add_carries(op, &flow.leaving));
        for result in body.results(op) {
            let wire = self.wire(result);
            self.outline.wires[wire].repeats = outer;
        }
        let wire = |this: &Self, &(user, operand): &Use| this.wire(body.operands(user)[operand]);
        for (&node, carry) in carries.iter().zip(flow.entering.iter().chain(&flow.leaving)) {
            self.set_uses(
                node,
                carry.sources.iter().map(|it| wire(self, it)).chain([token]).collect(),
            );
            self.map.carried.insert(node, carry.sources.clone());
        }

        let frame = self.add_node(op, NodeKind::Frame, 0, [], []);
        let carried =
            carries.iter().filter_map(|&carry| self.outline.nodes[carry].results().next());
        self.set_uses(
            frame,
            flow.conditions.iter().map(|it| wire(self, it)).chain(carried).collect(),
        );
        let node = &mut self.outline.nodes[frame];
        node.results = Pooled::between(index_of(token), index_of(last_result) + 1);
        body.walk(op, &mut |inner| node.has_effect |= has_own_effect(body.kind(inner)));
    }

    /// A tensor that a loop only hands on is read from outside it, so that it is resharded only once.
    fn bypass_invariants(&mut self, op: OpId, flow: &Flow) {
        let (body, mut annotated) = (self.body, FxHashSet::<ValueId>::default());
        // An annotation speaks for the value inside the loop only.
        body.walk(op, &mut |inner| {
            annotated.extend(
                body.operands(inner).first().filter(|_| body.kind(inner) == OpKind::ShardShard),
            );
        });
        for &(outer, names) in &flow.invariants {
            if body.tensor(outer).is_some() && !names.iter().any(|name| annotated.contains(name)) {
                let outer = self.wire(outer);
                names.into_iter().for_each(|name| self.map.wires[name] = Some(outer));
            }
        }
    }

    fn add_carries(&mut self, op: OpId, carries: &[Carry]) -> Vec<NodeId> {
        let add = |carry: &Carry| {
            let (table, ty) = (self.body.table(), self.body.ty(carry.source(self.body, 0)));
            let identity = || {
                table
                    .tensor(ty)
                    .map(|_| Rule::identity(table, ty, carry.sources.len(), carry.targets.len()))
            };
            let rule = carry.rule.clone().or_else(identity);
            let kind =
                rule.map_or(NodeKind::Plain, |rule| NodeKind::Carry(self.intern(rule.into())));

            let ports = if kind == NodeKind::Plain { 0 } else { carry.sources.len() };
            let node = self.add_node(op, kind, ports, [], carry.targets.iter().copied());
            if carry.targets.is_empty() {
                let token = index_of(self.add_wire(None));
                self.outline.nodes[node].results = Pooled::between(token, token + 1);
            }
            node
        };
        carries.iter().map(add).collect()
    }

    fn set_uses(&mut self, node: NodeId, uses: Vec<WireId>) {
        self.outline.nodes[node].uses = Pooled::append(&mut self.outline.uses, uses);
    }
}
