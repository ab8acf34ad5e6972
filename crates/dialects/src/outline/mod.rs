//! From the ops of one segment to the nodes and wires of its outline.

mod control;
mod sdy;

use std::sync::Arc;

use indexmap::IndexSet;
use rustc_hash::FxBuildHasher;
use shardwright_ir::shard::Grid;
use shardwright_ir::{
    BlockId, Body, Column, Family, Op, OpId, OpKind, Pooled, Problem, TypeId, ValueId, id_at,
    index_of,
};
use shardwright_sharding::{
    CallSite, Node, NodeId, NodeKind, Outline, OutlineMap, Role, Rule, TensorSize, Wire, WireId,
};
use smallvec::SmallVec;

use crate::arith::can_trap;
use crate::builder::RuleBuilder;
use crate::captures::{Capture, captures, outer_uses};
use crate::facts::Facts;
use crate::registry::rule_of;
use crate::setting::{Language, Setting};
use crate::{rounding, shard, stablehlo};

/// The outline of a verified body of one block.
pub fn outline(body: &Body, facts: &Facts, setting: &Setting) -> (Outline, OutlineMap) {
    let map =
        OutlineMap { wires: Column::filled(body.value_count(), None), ..OutlineMap::default() };
    let room = (body.ops(body.entry()).len() / 2).min(128);
    let mut outliner = Outliner {
        body,
        facts,
        setting,
        alike: setting.mesh().map(|mesh| mesh.shape.iter().product()),
        last_grid: None,
        outline: Outline { imports: body.arguments(body.entry()).len(), ..Outline::default() },
        map,
        rules: IndexSet::with_capacity_and_hasher(room, FxBuildHasher),
        undescribed: Vec::with_capacity(room),
        models: Column::filled(body.op_count(), None),
        size_of_type: vec![None; body.table().type_count()],
        repeats: 1,
    };
    outliner.reserve();
    for &import in body.arguments(body.entry()) {
        outliner.add_wire(Some(import));
    }
    outliner.block(body.entry());
    outliner.find_rules();
    (Outline { rules: outliner.rules.into_iter().collect(), ..outliner.outline }, outliner.map)
}

struct Outliner<'a> {
    body: &'a Body,
    facts: &'a Facts,
    setting: &'a Setting<'a>,
    /// How many devices run the current region of StableHLO alike, if that is known.
    alike: Option<i64>,
    last_grid: Option<Arc<Grid>>,
    outline: Outline,
    map: OutlineMap,
    rules: IndexSet<Arc<Rule>, FxBuildHasher>,
    /// The ops that still need a rule, with their nodes. Until then, a node has a position here in its place.
    undescribed: Vec<(OpId, NodeId)>,
    /// The node of each op that a [like](Facts::like) one can copy.
    models: Column<Op, Option<NodeId>>,
    size_of_type: Vec<Option<u32>>,
    repeats: u32,
}

impl Outliner<'_> {
    fn reserve(&mut self) {
        let top = self.body.ops(self.body.entry());
        let annotations = top.iter().filter(|&&op| self.body.kind(op) == OpKind::ShardShard);
        self.outline.annotations.reserve_exact(annotations.count());
        let ops = top.len();
        let wires = ops + self.outline.imports;
        self.outline.nodes.reserve(ops);
        self.map.ops.reserve(ops);
        self.outline.wires.reserve(wires);
        self.map.values.reserve(wires);
        self.outline.uses.reserve(5 * ops / 2);
        self.outline.sizes.reserve(self.body.table().type_count());
    }

    fn block(&mut self, block: BlockId) {
        for &op in self.body.ops(block) {
            match self.body.kind(op) {
                OpKind::FuncReturn => self.results(op),
                // It belongs to the carries of its parent.
                kind if kind.family() == Family::Terminator => {}
                OpKind::ShardShard => self.annotation(op),
                kind if kind.family() == Family::SdyAnnotation => self.constraint(op),
                OpKind::SdyManualComputation | OpKind::SdyNamedComputation => self.computation(op),
                OpKind::FuncCall | OpKind::StablehloComposite
                    if self.body.regions(op).is_empty() && !self.facts.op_varies(self.body, op) =>
                {
                    self.call(op)
                }
                _ if let Some(model) = self.models[self.facts.like(op)] => self.repeat(op, model),
                _ if self.control(op) => {}
                _ => self.op(op),
            }
            if self.setting.language != Language::Shard {
                self.read_attributes(op);
            }
            if !self.setting.added.is_empty() {
                self.body.results(op).for_each(|value| self.add_planned(op, value));
            }
        }
    }

    /// Gives `value` a second wire, which its users read, if the plan has an annotation for it.
    fn add_planned(&mut self, op: OpId, value: ValueId) {
        let Ok(at) = self.setting.added.binary_search_by_key(&value, |it| it.0) else { return };
        let kind = NodeKind::Annotation(self.outline.annotations.len() as u32);
        self.outline.annotations.push(self.setting.added[at].1.clone());
        self.add_node(op, kind, 1, [value], [value]);
    }

    #[inline(never)]
    fn op(&mut self, op: OpId) {
        let (body, calls) = (self.body, self.outline.calls.len());
        let mut captured = SmallVec::<[ValueId; 2]>::new();
        let mut scalars = SmallVec::<[ValueId; 4]>::new();
        let has_regions = !body.regions(op).is_empty();
        if has_regions {
            outer_uses(body, op, |_, _, value| match body.tensor(value) {
                Some(_) => captured.push(value),
                None => scalars.push(value),
            });
        }
        let operands = body.operands(op).iter().chain(&captured).copied();
        let touches_tensor =
            body.results(op).chain(operands.clone()).any(|value| body.tensor(value).is_some());
        let error = self.setting.custom.error(body, op);
        self.map.problems.extend(error.iter().map(|error| Problem::error(op, error.to_string())));
        let (kind, ports) = if touches_tensor {
            self.undescribed.push((op, id_at(self.outline.nodes.len())));
            (
                NodeKind::Op(self.undescribed.len() as u32 - 1),
                body.operands(op).len() + captured.len(),
            )
        } else {
            (NodeKind::Plain, 0)
        };
        let node = self.add_node(op, kind, ports, operands.chain(scalars), body.results(op));
        let is_structured = body.kind(op).is_structured();
        let mut has_effect =
            body.kind(op).has_effect() || is_structured && body.results(op).len() == 0;
        self.add_call_site(node, op);
        if has_regions {
            body.walk(op, &mut |inner| {
                let kind = body.kind(inner);
                has_effect |= has_own_effect(kind) || can_trap(kind);
                self.add_call_site(node, inner);
            });
        }
        self.outline.nodes[node].has_effect = has_effect;
        if error.is_none() && calls == self.outline.calls.len() {
            self.models[op] = Some(node);
        }
    }

    /// Gives each op its rule. Ops of one kind go together, so that their code stays in the processor's cache.
    fn find_rules(&mut self) {
        let (body, ops) = (self.body, std::mem::take(&mut self.undescribed));
        let mut order =
            Vec::from_iter(ops.iter().zip(0u32..).map(|(it, at)| (body.kind(it.0), at)));
        order.sort_unstable();
        let mut rules = vec![None; ops.len()];
        for (kind, at) in order {
            let (op, node) = ops[at as usize];
            let has_captures =
                self.outline.nodes[node].operand_ports as usize > body.operands(op).len();
            let captures = if has_captures { captures(body, op) } else { SmallVec::new() };
            let rule = Arc::new(self.rule(op, &captures));
            if kind == OpKind::StablehloConcatenate {
                self.forgo_borders(node, &rule);
            }
            rules[at as usize] = Some(rule);
        }
        // They are numbered in the order of the text, so that an op of another kind with the same rule changes nothing.
        let numbers = Vec::from_iter(rules.into_iter().flatten().map(|it| self.intern(it)));
        for node in self.outline.nodes.as_mut_slice() {
            if let NodeKind::Op(rule) = &mut node.kind {
                *rule = numbers[*rule as usize];
            }
        }
    }

    /// A concatenation that makes some operands itself from another uses only that one, so that they can be dead.
    fn forgo_borders(&mut self, node: NodeId, rule: &Rule) {
        let ports = rule.operands();
        let uses = &mut self.outline.uses[self.outline.nodes[node].uses.range()];
        if ports.iter().any(|port| port.role == Role::Shape)
            && let Some(read) = ports.iter().position(|port| port.role == Role::Data)
        {
            uses.fill(uses[read]);
        }
    }

    /// A local form writes ops of its own language, so an op of the other one runs whole.
    fn rule(&self, op: OpId, captures: &[Capture]) -> Rule {
        let (kind, custom) = (self.body.kind(op), self.setting.custom);
        let is_native = stablehlo::owns(kind) != (self.setting.language == Language::Shard);
        if is_native || kind.family() == Family::Constant || custom.covers(self.body, op) {
            let mut rule = rule_of(self.body, self.facts, custom, op, captures);
            if self.setting.narrow_sums {
                rounding::pass_sums(self.body, op, &mut rule);
            }
            rule
        } else {
            RuleBuilder::new(self.body, self.facts, op, captures).fallback()
        }
    }

    /// Adds the node of an op that is like that of `model`, and so has its rule and its captures.
    fn repeat(&mut self, op: OpId, model: NodeId) {
        let (model, first_use) = (self.outline.nodes[model], self.use_operands(op));
        for captured in model.uses.range().skip(self.body.operands(op).len()) {
            self.outline.uses.push(self.outline.uses[captured]);
        }
        self.finish_node(op, model, first_use, self.body.results(op));
    }

    /// Adds a use of each operand of `op`, and returns the position of the first.
    #[inline]
    fn use_operands(&mut self, op: OpId) -> usize {
        let first = self.outline.uses.len();
        for &operand in self.body.operands(op) {
            self.outline.uses.push(self.wire(operand));
        }
        first
    }

    fn results(&mut self, op: OpId) {
        for (index, &value) in self.body.operands(op).iter().enumerate() {
            let node = self.add_node(op, NodeKind::Result(index as u32), 1, [value], []);
            self.outline.nodes[node].has_effect = true;
        }
    }

    fn call(&mut self, op: OpId) {
        let (operands, kind) =
            (self.body.operands(op), NodeKind::Call(self.outline.calls.len() as u32));
        let node = self.add_node(
            op,
            kind,
            operands.len(),
            operands.iter().copied(),
            self.body.results(op),
        );
        self.outline.nodes[node].has_effect = true;
        self.add_call_site(node, op);
    }

    fn add_call_site(&mut self, node: NodeId, op: OpId) {
        let Some(key) = self.body.kind(op).callee_key() else { return };

        let callee = self.body.text_attr(op, key).unwrap_or_default().into();
        self.outline.calls.push(CallSite { callee, node });
        self.map.calls.push(op);
    }

    fn annotation(&mut self, op: OpId) {
        let mut find_grid = |name: &str| {
            let known = self.last_grid.take().filter(|grid| *grid.name == *name);
            self.last_grid = known.or_else(|| (self.setting.find_grid)(name));
            self.last_grid.clone()
        };
        match shard::annotation(self.body, self.facts, op, &mut find_grid) {
            Ok(annotation) => {
                let kind = NodeKind::Annotation(self.outline.annotations.len() as u32);
                self.outline.annotations.push(annotation);
                self.add_node(op, kind, 1, [self.body.operands(op)[0]], self.body.results(op));
            }
            Err(problem) => {
                self.map.problems.push(problem);
                self.op(op);
            }
        }
    }

    fn intern(&mut self, rule: Arc<Rule>) -> u32 {
        self.rules.insert_full(rule).0 as u32
    }

    fn wire(&self, value: ValueId) -> WireId {
        self.map.wires[value].expect("a verified value is defined before its use")
    }

    fn add_node(
        &mut self,
        op: OpId,
        kind: NodeKind,
        operand_ports: usize,
        uses: impl IntoIterator<Item = ValueId>,
        results: impl IntoIterator<Item = ValueId>,
    ) -> NodeId {
        let first_use = self.outline.uses.len();
        uses.into_iter().for_each(|value| self.outline.uses.push(self.wire(value)));
        self.finish_node(op, bare_node(kind, operand_ports), first_use, results)
    }

    /// Adds `node` at the current depth of loops, with the uses from `first_use` on and with `results`.
    #[inline]
    fn finish_node(
        &mut self,
        op: OpId,
        node: Node,
        first_use: usize,
        results: impl IntoIterator<Item = ValueId>,
    ) -> NodeId {
        let first_result = self.outline.wires.len();
        for value in results {
            self.add_wire(Some(value));
        }
        self.map.ops.push(op);
        self.outline.nodes.push(Node {
            repeats: self.repeats,
            uses: Pooled::between(first_use, self.outline.uses.len()),
            results: Pooled::between(first_result, self.outline.wires.len()),
            ..node
        })
    }

    /// The number of the size of `ty`, if it is a ranked tensor.
    #[inline(never)]
    fn add_size(&mut self, ty: TypeId) -> Option<u32> {
        self.body.table().tensor(ty)?;
        self.size_of_type[ty.index()] = Some(self.outline.sizes.len() as u32);
        self.outline.sizes.push(TensorSize::of(self.body.table(), ty));
        self.size_of_type[ty.index()]
    }

    #[inline(always)]
    fn add_wire(&mut self, value: Option<ValueId>) -> WireId {
        let size = value.and_then(|value| {
            let ty = self.body.ty(value);
            self.size_of_type[ty.index()].or_else(|| self.add_size(ty))
        });
        let wire = self.outline.wires.push(Wire { size, repeats: self.repeats });
        debug_assert_eq!(index_of(wire), self.map.values.len());
        self.map.values.push(value);
        if let Some(value) = value {
            self.map.wires[value] = Some(wire);
        }
        wire
    }
}

/// A node that has no wires yet.
fn bare_node(kind: NodeKind, operand_ports: usize) -> Node {
    let (operand_ports, none) = (operand_ports as u32, Pooled::default());
    Node { kind, operand_ports, has_effect: false, repeats: 1, uses: none, results: none }
}

/// Whether an op inside a region keeps the region's op alive.
fn has_own_effect(kind: OpKind) -> bool {
    kind.has_effect()
        && kind.family() != Family::Terminator
        && kind != OpKind::TensorParallelInsertSlice
}
