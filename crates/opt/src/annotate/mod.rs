//! The policy of mlir-opt's `sharding-propagation`, on the same rules as ours.
//!
//! It sweeps over a function once or twice, picks each op's option from the annotations right
//! beside it, and writes the choice down as further annotations. An op without a rule gets none.
//! An annotation never changes what a program computes, so a poor choice costs only reshards.

mod marks;
mod option;
mod ranking;
mod write;

use shardwright_dialects::Facts;
use shardwright_dialects::{CustomRules, rule_of};
use shardwright_dialects::{captures, facts};
use shardwright_ir::{Body, Family, OpId};
use shardwright_sharding::{Effort, Rule};

use marks::Marks;

/// The order of the sweeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) enum Traversal {
    /// From the first op to the last.
    Forward,
    /// From the last op to the first.
    Backward,
    /// Forward, and then backward.
    ForwardBackward,
    /// Backward, and then forward.
    #[default]
    BackwardForward,
}

/// How a release of LLVM writes the shardings that it finds.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Conventions {
    /// Whether a split reduction's result is annotated as partial, as before LLVM 22.
    pub(crate) partial_results: bool,
    /// Whether a whole tensor has `[]` and not `[[]]`, as in LLVM 19.
    pub(crate) bare_whole: bool,
}

/// Annotates the inside of a function that has one block.
pub(crate) fn annotate(
    body: &Body,
    custom: &CustomRules,
    traversal: Traversal,
    conventions: Conventions,
) -> Body {
    let facts = facts(body, &[]);
    let mut marks = Marks::new(body, &facts);
    let with_rule = |&op: &OpId| Some((op, usable_rule(body, &facts, custom, op)?));
    let ops: Vec<(OpId, Rule)> = body.ops(body.entry()).iter().filter_map(with_rule).collect();
    let backward: &[bool] = match traversal {
        Traversal::Forward => &[false],
        Traversal::Backward => &[true],
        Traversal::ForwardBackward => &[false, true],
        Traversal::BackwardForward => &[true, false],
    };
    for &is_backward in backward {
        for index in 0..ops.len() {
            let (op, rule) = &ops[if is_backward { ops.len() - 1 - index } else { index }];
            if let Some(shardings) = ranking::choose(&marks, *op, rule, conventions) {
                marks.annotate(*op, shardings);
            }
        }
    }
    write::write(&marks)
}

fn usable_rule(body: &Body, facts: &Facts, custom: &CustomRules, op: OpId) -> Option<Rule> {
    let is_structure =
        matches!(body.kind(op).family(), Family::Annotation | Family::Terminator | Family::Control);
    let mut values = body.operands(op).iter().copied().chain(body.results(op));
    if is_structure
        || !values.any(|value| body.tensor(value).is_some())
        || facts.op_varies(body, op)
    {
        return None;
    }
    Some(rule_of(body, facts, custom, op, &captures(body, op)))
        .filter(|rule| rule.effort != Effort::Unknown)
}
