//! Loops, branches and barriers.

use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::{BlockId, Body, OpId, OpKind, TypeId};
use shardwright_sharding::Rule;
use smallvec::{SmallVec, smallvec};

use crate::facts::Facts;
use crate::flow::{Carry, Flow, NOMINAL_TRIPS, Use, blocks, counted_trips};

pub(crate) fn flow(body: &Body, facts: &Facts, op: OpId) -> Option<Flow> {
    use OpKind::*;
    let kind = body.kind(op);
    matches!(kind, StablehloWhile | StablehloCase | StablehloIf | StablehloOptimizationBarrier)
        .then_some(())?;
    let (blocks, results) = (blocks(body, op), Vec::from_iter(body.results(op)));
    let ends: Vec<Use> =
        blocks.iter().map(|&block| Some((*body.ops(block).last()?, 0))).collect::<Option<_>>()?;
    Some(match kind {
        StablehloOptimizationBarrier => {
            Flow { leaving: Carry::each(&[(op, 0)], &[&results]), ..Flow::default() }
        }
        StablehloWhile => {
            let (tested, running) = (body.arguments(blocks[0]), body.arguments(blocks[1]));
            let mut entering = Carry::each(&[(op, 0), ends[1]], &[tested, running, &results]);
            let (trips, mut invariants) = (trips(body, facts, &entering, blocks[0]), Vec::new());
            for carry in &mut entering {
                let (init, ty) = (carry.source(body, 0), body.ty(carry.targets[0]));
                let layers = body.shape(init).first().filter(|_| body.shape(init).len() > 1);
                if trips.is_some_and(|trips| trips > 1 && layers == Some(&trips.into())) {
                    // A scan reads or writes one layer of a stack at a time, and only that one may be gathered.
                    carry.rule = Some(Rule { must_not_grow: true, ..finished(body, ty, carry) });
                } else if carry.source(body, 1) == carry.targets[1] {
                    invariants.push((init, [carry.targets[0], carry.targets[1]]));
                }
            }
            let trips = trips.unwrap_or(NOMINAL_TRIPS);
            Flow { entering, conditions: smallvec![ends[0]], trips, invariants, ..Flow::default() }
        }
        _ => {
            // XLA's sum would lose the sign of a zero that one branch has finished.
            let mut leaving = Carry::each(&ends, &[&results]);
            for carry in leaving.iter_mut().filter(|carry| body.tensor(carry.targets[0]).is_some())
            {
                carry.rule = Some(finished(body, body.ty(carry.targets[0]), carry));
            }
            Flow { leaving, conditions: smallvec![(op, 0)], ..Flow::default() }
        }
    })
}

/// The rule of a carry that is never partial.
fn finished(body: &Body, ty: TypeId, carry: &Carry) -> Rule {
    let identity = Rule::identity(body.table(), ty, carry.sources.len(), carry.targets.len());
    Rule { linear: SmallVec::new(), ..identity }
}

/// The trips of a loop that counts from one constant while it is below another.
fn trips(body: &Body, facts: &Facts, carries: &[Carry], condition: BlockId) -> Option<u32> {
    let test = body.defining_op(*body.yielded(condition).first()?)?;
    (ComparisonDirection::of(body, test)? == ComparisonDirection::Lt).then_some(())?;
    let carry_of = |value| carries.iter().find(|carry| carry.targets.contains(&value));
    let constant = |value| {
        let kept = || carry_of(value).filter(|carry| carry.source(body, 1) == carry.targets[1]);
        facts.int(body, value).or_else(|| facts.int(body, kept()?.source(body, 0)))
    };
    let (counter, end) = (carry_of(body.operands(test)[0])?, constant(body.operands(test)[1])?);
    let next = body
        .defining_op(counter.source(body, 1))
        .filter(|&op| body.kind(op) == OpKind::StablehloAdd)?;
    let step = body.operands(next).iter().find(|&&operand| operand != counter.targets[1])?;
    counted_trips(facts.int(body, counter.source(body, 0))?, end, constant(*step)?)
}
