//! Products with matrices that are looked up in a split table, such as the weights of each token's expert.
//!
//! Such an operand is partial in a special way: one device has all of a matrix, and the others have the neutral
//! element there. So that device can compute the product, and the others offer nothing instead of a product
//! with zeros, which an infinity would turn into NaN. A device tells by the elements whether a matrix is its own.
//! One that is neutral throughout falls to the first device.

use shardwright_sharding::{Access, Combiner, Factor, FactorKind};
use smallvec::SmallVec;

use crate::builder::RuleBuilder;
use crate::local::Local;

/// Lets each of the first `inputs` operands pass as partial by `combiner`, if it is looked up and the result
/// has every dimension along which its rows change. Returns whether there is one.
pub(crate) fn describe(rule: &mut RuleBuilder, inputs: usize, combiner: Combiner) -> bool {
    let (result, mut is_routed) = (rule.operands().len(), false);
    for port in 0..inputs {
        let Some(rows) = rule.facts.of(rule.operands()[port]).and_then(|fact| fact.rows) else {
            continue;
        };
        let is_kept = |dim: usize| match rule.access(port, dim) {
            _ if rule.shape(port)[dim] == 1 => true,
            Access::Factor(factor) => {
                rule.follows(result, factor) && rule.info(factor).kind == FactorKind::Parallel
            }
            _ => false,
        };
        if (0..64).filter(|dim| rows >> dim & 1 == 1).all(is_kept) && rule.is_float(result) {
            rule.linear(Some(combiner), [port]).routed();
            is_routed = true;
        }
    }
    is_routed
}

/// A looked up operand that passes as partial.
pub(crate) struct Routed {
    pub(crate) port: usize,
    /// Its dimensions along which the rows change, each with its factor.
    pub(crate) dims: SmallVec<[(usize, Factor); 2]>,
}

impl Routed {
    /// `None` unless the op's option has one.
    pub(crate) fn of(local: &Local) -> Option<Routed> {
        let operands =
            Some(local.option.passing.as_ref()?.way.operands).filter(|it| it.is_power_of_two())?;
        let port = operands.trailing_zeros() as usize;
        let rows = local.facts.of(local.body.operands(local.op)[port])?.rows?;
        let dims = (0..local.shape(port).len())
            .filter(|&dim| rows >> dim & 1 == 1 && local.shape(port)[dim] != 1);
        let dims = dims.map(|dim| Some((dim, local.access(port, dim).factor()?)));
        Some(Routed { port, dims: dims.collect::<Option<_>>()? })
    }
}
