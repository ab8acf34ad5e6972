//! Loops, branches and barriers.

use shardwright_ir::{Body, OpId, OpKind, TypeId};
use shardwright_sharding::Rule;
use smallvec::{SmallVec, smallvec};

use super::loops::counter;
use crate::facts::Facts;
use crate::flow::{Carry, Flow, NOMINAL_TRIPS, Use, blocks};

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
            let (trips, mut invariants) = (counter(body, facts, op).map(|it| it.1), Vec::new());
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
