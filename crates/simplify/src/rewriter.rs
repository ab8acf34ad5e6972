//! One sweep of local rewrites, from top to bottom.
//!
//! A rule looks at the ops that are already written, so a chain of rewrites needs a single sweep. It
//! leaves the ops that it makes needless for the removal of dead code.

use std::ops::{Deref, DerefMut};

use rustc_hash::FxHashMap;
use shardwright_ir::shard::Grid;
use shardwright_ir::{
    BlockId, Body, Builder, Column, Definition, Family, Key, Name, Op, OpId, OpKind, Value,
    ValueId, id_at, index_of,
};
use smallvec::SmallVec;

use crate::uniform::{Group, Uniform};
use crate::walk::{Output, Walk};

/// The values that stand for an op's results.
pub(crate) type Replacement = SmallVec<[ValueId; 2]>;

/// Which rules apply, beside the folding of constants.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rules {
    Fold,
    Canonicalize,
    Upstream,
    Simplify,
    LowerAllSlice,
    LowerProcessMultiIndex,
}

/// The rewritten body, unless no rule applies. `grids` are those that `source` does not declare.
pub(crate) fn rewrite(source: &Body, grids: &[Grid], rules: Rules) -> Option<Body> {
    let mut source_uses = Column::filled(source.value_count(), 0);
    for op in source.all_ops() {
        source.operands(op).iter().for_each(|&operand| source_uses[operand] += 1);
    }
    let mut rewriter = Rewriter {
        source,
        rules,
        output: Output::new(source),
        grids: grids.iter().map(|grid| (grid.name.clone(), grid.clone())).collect(),
        source_uses,
        states: Column::default(),
        counted: 0,
        block: source.entry(),
        cuts: FxHashMap::default(),
        gathers: FxHashMap::default(),
        annotations: FxHashMap::default(),
        effects: crate::dead::effects(source),
        last_steps: None,
        changed: false,
    };
    let body = rewriter.finish();
    rewriter.changed.then_some(body)
}

/// Dereferences to the body that is being written.
pub(crate) struct Rewriter<'a> {
    pub(crate) source: &'a Body,
    pub(crate) rules: Rules,
    pub(crate) output: Output<'a>,
    grids: FxHashMap<Box<str>, Grid>,
    pub(crate) source_uses: Column<Value, u32>,
    pub(crate) states: Column<Value, State>,
    /// How many of the written ops `states` accounts for.
    counted: usize,
    /// The source block that is being written.
    pub(crate) block: BlockId,
    /// The source ops of which only a slice is needed.
    pub(crate) cuts: FxHashMap<OpId, Cut>,
    /// For the result of each written `all_gather`, a source collective with the same group.
    pub(crate) gathers: FxHashMap<ValueId, OpId>,
    /// The last annotation of each written value.
    pub(crate) annotations: FxHashMap<ValueId, OpId>,
    pub(crate) effects: Column<Op, bool>,
    /// The highest step of the names that are derived from each source name.
    last_steps: Option<FxHashMap<(&'a str, u32, u32), u32>>,
    changed: bool,
}

/// One dimension of a tensor, divided among the group of a source collective.
#[derive(Clone, Copy)]
pub(crate) struct Cut {
    pub(crate) collective: OpId,
    pub(crate) dim: usize,
}

/// What is known about a written value.
#[derive(Clone, Copy)]
pub(crate) struct State {
    /// Its uses by written ops, and by the source ops after the current one.
    uses: u32,
    /// The source block that it was written for.
    block: BlockId,
    uniform: Uniform,
}

impl<'a> Rewriter<'a> {
    /// The grid that a source op names.
    pub(crate) fn grid(&self, op: OpId) -> Option<&Grid> {
        self.grids.get(self.source.text_attr(op, Key::GRID)?)
    }

    /// The written op of `kind` that gives `value`.
    pub(crate) fn producer(&self, value: ValueId, kind: OpKind) -> Option<OpId> {
        self.defining_op(value).filter(|&op| self.kind(op) == kind)
    }

    /// Whether `value` is defined in the current block.
    pub(crate) fn is_here(&self, value: ValueId) -> bool {
        self.states[value].block == self.block
    }

    /// Whether all the devices of `group` hold the same written `value`.
    pub(crate) fn is_uniform(&self, value: ValueId, group: Group) -> bool {
        self.states[value].uniform.covers(group)
    }

    /// Where the results of a written op are the same.
    fn uniform(&self, op: OpId) -> Uniform {
        Uniform::of(self, op, self.operands(op).iter().map(|&value| self.states[value].uniform))
    }

    /// Like [`Rewriter::producer`], if the current op is the only user and is in the same block.
    /// A collective must not move into a loop, or into a branch that only some devices take.
    pub(crate) fn private_producer(&self, value: ValueId, kind: OpKind) -> Option<OpId> {
        self.producer(value, kind).filter(|_| self.states[value].uses == 0 && self.is_here(value))
    }

    /// Brings `states` up to date with what has been written.
    pub(crate) fn count(&mut self) {
        while self.states.len() < self.value_count() {
            self.states.push(State { uses: 0, block: self.block, uniform: Uniform::Unknown });
        }
        for op in (self.counted..self.op_count()).map(id_at) {
            let uniform =
                if self.rules == Rules::Simplify { self.uniform(op) } else { Uniform::Unknown };
            let written = &self.output.builder;
            written.operands(op).iter().for_each(|&operand| self.states[operand].uses += 1);
            written.results(op).for_each(|result| self.states[result].uniform = uniform);
        }
        self.counted = self.op_count();
    }

    fn apply(&mut self, op: OpId, operands: &[ValueId]) -> Option<Replacement> {
        use {OpKind::*, Rules::*};
        let kind = self.source.kind(op);
        if let Some(&cut) = self.cuts.get(&op) {
            return Some(Replacement::from_elem(self.write_cut(op, operands, cut), 1));
        }
        let value = match (self.rules, kind) {
            (Upstream | Simplify, ShardGridShape) => return self.fold_grid_shape(op),
            (LowerProcessMultiIndex, ShardProcessMultiIndex) => return self.lower_multi_index(op),
            (Canonicalize | Simplify, CfAssert) => {
                return (self.int(operands[0]) == Some(-1)).then(Replacement::new);
            }
            (LowerAllSlice, ShardAllSlice) => Some(self.lower_all_slice(op, operands[0])),
            (Canonicalize, ShardSharding) => self.fold_sharding(op, operands),
            (Canonicalize, ShardShard) => self.merge_annotation(op, operands),
            (Canonicalize | Simplify, _) if self.is_no_op(op) => Some(operands[0]),
            (Simplify, ShardAllSlice) => self.simplify_slice(op, operands[0]),
            (Simplify, ShardAllGather) => self.simplify_gather(op, operands[0]),
            _ if kind.family() == Family::Collective => None,
            _ => (self.fold(op, operands))
                .or_else(|| self.merge_reductions(op, operands))
                .or_else(|| self.move_before_gather(op, operands)),
        };
        Some(Replacement::from_elem(value?, 1))
    }

    /// Gives the values from `first_new` on the names of the results of `op`, or names derived from them.
    fn name_new_values(&mut self, op: OpId, first_new: usize, replacement: &[ValueId]) {
        let source = self.source;
        let Some(stem) = source.results(op).next().map(|result| source.name(result)) else {
            return;
        };
        for (old, &new) in source.results(op).zip(replacement) {
            if index_of(new) >= first_new {
                self.set_name(new, source.name(old));
            }
        }
        let key = |name: Name| (&source.table()[name.base], name.member, name.version);
        let last_steps = self.last_steps.get_or_insert_with(|| {
            let mut steps = FxHashMap::default();
            let names = (0..source.value_count()).map(|value| source.name(id_at(value)));
            for name in names.filter(|name| name.step > 0) {
                let last: &mut u32 = steps.entry(key(name)).or_default();
                *last = name.step.max(*last);
            }
            steps
        });
        let (step, builder) = (last_steps.entry(key(stem)).or_default(), &mut self.output.builder);
        for value in (first_new..builder.value_count()).map(id_at) {
            if builder.name(value) == Name::default() && stem != Name::default() {
                *step += 1;
                builder.set_name(value, Name { step: *step, ..stem });
            }
        }
    }

    /// Adds the source's uses of `values` to what they became.
    fn inherit_uses(&mut self, values: impl Iterator<Item = ValueId>) {
        self.count();
        for old in values {
            if let Some(new) = self.output.copier.bound(old) {
                self.states[new].uses += self.source_uses[old];
            }
        }
    }
}

impl<'a> Walk<'a> for Rewriter<'a> {
    fn output(&mut self) -> &mut Output<'a> {
        &mut self.output
    }

    fn block(&mut self, parent: Option<OpId>, block: BlockId) {
        let source = self.source;
        self.inherit_uses(source.arguments(block).iter().copied());
        let outer_block = std::mem::replace(&mut self.block, block);
        let is_module = parent.is_some_and(|parent| source.kind(parent) == OpKind::BuiltinModule);
        let outer_grids = is_module.then(|| std::mem::take(&mut self.grids));
        let grids = source.ops(block).iter().filter_map(|&op| Grid::of(source, op));
        self.grids.extend(grids.map(|grid| (grid.name.clone(), grid)));
        if self.rules == Rules::Simplify {
            self.find_cuts(block);
        }
        self.visit_all(block);
        self.block = outer_block;
        if let Some(grids) = outer_grids {
            self.grids = grids;
        }
    }

    fn visit(&mut self, op: OpId) {
        let source = self.source;
        let Output { builder, copier } = &mut self.output;
        let operands: SmallVec<[ValueId; 4]> =
            source.operands(op).iter().map(|&old| copier.value(builder, old)).collect();
        copier.enter(builder, op);
        self.count();
        for &operand in &operands {
            self.states[operand].uses = self.states[operand].uses.saturating_sub(1);
        }
        let first_new = self.value_count();
        let is_defined =
            |&value: &ValueId| self.output.builder[value].definition != Definition::Forward;
        let may_apply = operands.iter().all(is_defined) || self.cuts.contains_key(&op);
        match may_apply.then(|| self.apply(op, &operands)).flatten() {
            Some(replacement) => {
                self.changed = true;
                self.name_new_values(op, first_new, &replacement);
                let Output { builder, copier } = &mut self.output;
                for (old, new) in source.results(op).zip(replacement) {
                    copier.bind(builder, old, new);
                }
            }
            None => {
                let copy = self.copy(op);
                if source.kind(op) == OpKind::ShardShard {
                    self.annotations.insert(operands[0], copy);
                } else if source.kind(op) == OpKind::ShardAllGather {
                    self.gathers.insert(self.output.builder.result(copy), op);
                }
            }
        }
        self.inherit_uses(source.results(op));
    }
}

impl Deref for Rewriter<'_> {
    type Target = Builder;

    fn deref(&self) -> &Builder {
        &self.output.builder
    }
}

impl DerefMut for Rewriter<'_> {
    fn deref_mut(&mut self) -> &mut Builder {
        &mut self.output.builder
    }
}
