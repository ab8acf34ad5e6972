//! The rules of what torch-mlir and IREE print beside linalg.

mod combining;
mod scan;
mod scatter;

use shardwright_ir::linalg_ext::{self, Attention, Extension};
use shardwright_ir::{Key, OpKind};
use shardwright_sharding::{Access, Effort, Factor, FactorKind, Role};
use smallvec::SmallVec;

use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::traits::BodyTraits;

pub(crate) fn entry(kind: OpKind) -> Option<Entry> {
    let Some(extension) = Extension::of(kind) else {
        let global = Entry::new(|_| Some(()), "A global is whole on every device.");
        return (kind.dialect() == "ml_program").then_some(global);
    };
    Some(match extension {
        Extension::Attention => Entry::new(
            |rule| with_body(rule, attention),
            "Batches, heads and the positions of the queries.",
        ),
        Extension::Scan => Entry::new(
            |rule| with_body(rule, scan::describe),
            "Every dimension. Along its own it must be inclusive and have a combiner, and only the \
             shards' totals are exchanged.",
        )
        .locals(scan::local),
        Extension::Scatter => Entry::new(
            |rule| with_body(rule, scatter::describe),
            "The result, each device keeping the updates that fall in its shard; with a combiner, \
             also the batch of updates.",
        )
        .local(scatter::local),
        Extension::Sort | Extension::TopK => {
            Entry::new(|rule| with_body(rule, rows), "Every dimension but its own.")
        }
    })
}

/// The rule that `describe` gives, as far as the op's region allows.
fn with_body(rule: &mut RuleBuilder, describe: fn(&mut RuleBuilder) -> Option<()>) -> Option<()> {
    let traits = BodyTraits::of(rule.body, rule.op);
    (!traits.has_effect && !traits.uses_index).then_some(())?;
    describe(rule)?;
    if traits.can_trap {
        rule.exact();
    }
    Some(())
}

/// An op that treats each row along its dimension by itself.
fn rows(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    let along = linalg_ext::dimension(body, op);
    let access = |dim| if dim == along { Access::Whole } else { rule.parallel::<1>()[0].into() };
    let dims: SmallVec<[Access; 5]> = (0..body.shape(body.result(op)).len()).map(access).collect();
    (0..body.operands(op).len()).for_each(|port| _ = rule.operand(port, dims.iter().copied()));
    (0..body.results(op).len()).for_each(|port| _ = rule.result(port, dims.iter().copied()));
    Some(())
}

fn attention(rule: &mut RuleBuilder) -> Option<()> {
    let (body, op) = (rule.body, rule.op);
    // Any other attribute might make it depend on the positions of the queries.
    let is_known = |&(key, _): &(Key, _)| {
        matches!(key, Key::INDEXING_MAPS | Key::OPERAND_SEGMENT_SIZES)
            || body.table().key_name(key) == "decomposition_config"
    };
    body.table().entries(body[op].attrs).iter().all(is_known).then_some(())?;
    let attention = Attention::of(body, op)?;
    let ([rows, keys], result) = (attention.scores(), attention.result());
    let factor = |&number: &usize| {
        let kind = if rows.contains(&number) { FactorKind::Parallel } else { FactorKind::Fixed };
        (number, rule.factor(kind))
    };
    let factors: SmallVec<[(usize, Factor); 6]> = result.iter().chain(&keys).map(factor).collect();
    let access = |number: &usize| {
        factors.iter().find(|it| it.0 == *number).map_or(Access::Whole, |it| it.1.into())
    };
    for (port, loops) in attention.loops.iter().enumerate() {
        rule.operand(port, loops.iter().map(access));
    }
    rule.result(0, result.iter().map(access))
        .role(attention.loops.len() - 1, Role::Destination)
        .work(Effort::Contraction, 4);
    Some(())
}
