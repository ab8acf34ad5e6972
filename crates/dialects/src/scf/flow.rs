//! How layouts flow through loops and branches.

use shardwright_ir::{Body, OpId, OpKind};
use smallvec::smallvec;

use crate::facts::Facts;
use crate::flow::{Carry, Flow, NOMINAL_TRIPS, blocks, counted_trips};

pub(crate) fn flow(body: &Body, facts: &Facts, op: OpId) -> Option<Flow> {
    let kind = body.kind(op);
    matches!(kind, OpKind::ScfFor | OpKind::ScfWhile | OpKind::ScfIf | OpKind::ScfIndexSwitch)
        .then_some(())?;
    let (blocks, results) = (blocks(body, op), Vec::from_iter(body.results(op)));
    let end = |block: usize| body.ops(blocks[block]).last().copied();
    Some(match kind {
        OpKind::ScfFor => {
            let (&counter, arguments) = body.arguments(blocks[0]).split_first()?;
            let entering = Carry::each(&[(op, 3), (end(0)?, 0)], &[arguments, &results]);
            let bound = |operand: usize| facts.int(body, body.operands(op)[operand]);
            let counted = || counted_trips(bound(0)?, bound(1)?, bound(2)?);
            let kept = entering.iter().filter(|carry| carry.source(body, 1) == carry.targets[0]);
            Flow {
                invariants: kept
                    .map(|carry| (carry.source(body, 0), [carry.targets[0]; 2]))
                    .collect(),
                entering,
                conditions: (0..3).map(|operand| (op, operand)).collect(),
                counter: Some(counter),
                trips: counted().unwrap_or(NOMINAL_TRIPS),
                ..Flow::default()
            }
        }
        OpKind::ScfWhile => {
            let mut entering = Carry::each(&[(op, 0), (end(1)?, 0)], &[body.arguments(blocks[0])]);
            let tested = Carry::each(&[(end(0)?, 1)], &[body.arguments(blocks[1]), &results]);
            let kept = entering.iter().zip(&tested).filter(|(first, second)| {
                second.source(body, 0) == first.targets[0]
                    && first.source(body, 1) == second.targets[0]
            });
            let invariants =
                kept.map(|(a, b)| (a.source(body, 0), [a.targets[0], b.targets[0]])).collect();
            entering.extend(tested);
            let conditions = smallvec![(end(0)?, 0)];
            Flow { entering, conditions, trips: NOMINAL_TRIPS, invariants, ..Flow::default() }
        }
        _ => {
            let yields =
                Vec::from_iter((0..blocks.len()).filter_map(|block| Some((end(block)?, 0))));
            Flow {
                leaving: Carry::each(&yields, &[&results]),
                conditions: smallvec![(op, 0)],
                ..Flow::default()
            }
        }
    })
}
