//! Choosing an op's option from the annotations beside it.

use shardwright_ir::OpId;
use shardwright_ir::shard::Sharding;
use shardwright_sharding::{Port, Role, Rule};
use smallvec::SmallVec;

use super::Conventions;
use super::marks::{Marks, PortShardings, Said, same};
use super::option::NumberedOption;

/// How many hints of the operands, and of the results, are tried both kept and dropped. Later ones
/// are dropped, which bounds the number of candidates.
const WEIGHED_HINTS: u32 = 6;

/// What an option would reshard, from best to worst.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Resharding {
    Nothing,
    /// Only values whose annotations are meant for other ops.
    Hints,
    /// A value whose annotation is meant for this op.
    Demands,
}

/// An annotation beside a port.
#[derive(Clone, Copy)]
struct Neighbour<'a> {
    sharding: &'a Sharding,
    /// Whether it is meant for this op, and not for the op on its other side.
    is_demand: bool,
}

type Shardings<'a> = SmallVec<[Option<&'a Sharding>; 4]>;

/// The shardings of the first of the best options of `op`, if any annotation suggests one.
pub(super) fn choose(
    marks: &Marks,
    op: OpId,
    rule: &Rule,
    conventions: Conventions,
) -> Option<PortShardings> {
    let before = |(&operand, port): (_, &Port)| {
        marks.before(operand).filter(|_| port.role != Role::Shape).map(|said| neighbour(said, true))
    };
    let after = |result| marks.after(result).map(|said| neighbour(said, false));
    let operands: SmallVec<[_; 4]> =
        marks.operands(op).iter().zip(rule.operands()).map(before).collect();
    let strongest =
        |result| after(result).find(|next| next.is_demand).or_else(|| after(result).next());
    let results: SmallVec<[_; 2]> = marks.body.results(op).map(strongest).collect();

    let mut best: Option<(Resharding, PortShardings)> = None;
    for wanted in candidates(&results) {
        for given in candidates(&operands) {
            let Some(option) = NumberedOption::agreeing(rule, &given, &wanted) else { continue };
            let side = |ports: &[Port], is_result| {
                ports.iter().map(|port| option.sharding(port, is_result, conventions)).collect()
            };
            let shardings = PortShardings {
                operands: side(&rule.operands()[..operands.len()], false),
                results: side(rule.results(), true),
            };
            let of_operands = operands
                .iter()
                .zip(&shardings.operands)
                .filter_map(|(next, own)| resharding((*next)?, own));
            let of_results =
                (marks.body.results(op).zip(&shardings.results)).flat_map(|(result, own)| {
                    after(result).filter_map(move |next| resharding(next, own))
                });
            let rank = of_operands.chain(of_results).max().unwrap_or(Resharding::Nothing);
            if rank == Resharding::Nothing {
                return Some(shardings);
            }
            if best.as_ref().is_none_or(|best| rank < best.0) {
                best = Some((rank, shardings));
            }
        }
    }
    best.map(|best| best.1)
}

fn neighbour(said: Said<'_>, is_operand: bool) -> Neighbour<'_> {
    Neighbour { sharding: said.sharding, is_demand: said.for_users == is_operand }
}

fn resharding(next: Neighbour, own: &Option<Sharding>) -> Option<Resharding> {
    let kind = if next.is_demand { Resharding::Demands } else { Resharding::Hints };
    (!same(next.sharding, own.as_ref()?)).then_some(kind)
}

/// Every demand with each subset of the hints. Those that keep the earlier hints come first.
fn candidates<'a>(neighbours: &[Option<Neighbour<'a>>]) -> impl Iterator<Item = Shardings<'a>> {
    let hints = neighbours.iter().flatten().filter(|next| !next.is_demand).count();
    let weighed = hints.min(WEIGHED_HINTS as usize);
    (0..1u32 << weighed).map(move |dropped| {
        let mut kept = (0..weighed).rev().map(|bit| dropped >> bit & 1 == 0);
        let sharding = |next: &Option<Neighbour<'a>>| {
            next.filter(|next| next.is_demand || kept.next() == Some(true))
                .map(|next| next.sharding)
        };
        neighbours.iter().map(sharding).collect()
    })
}
