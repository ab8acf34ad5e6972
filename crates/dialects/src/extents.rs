//! Following dynamic sizes from operands to results, by the factors of each op's rule.

use std::sync::Arc;

use shardwright_ir::{Body, DYNAMIC, OpId, OpKind, ValueId};
use shardwright_sharding::{Access, Factor};

use crate::captures::captures;
use crate::custom::CustomRules;
use crate::facts::{Extent, Fact, Facts, Said};
use crate::registry::rule_of;

/// The facts of `body`, given those of its imports in order. A function's parameters have none.
pub fn facts(body: &Body, imports: &[Option<Arc<Fact>>]) -> Facts {
    Facts::derive_all(body, imports, inherited)
}

/// For each dimension of `value`, the size of an operand that it must follow.
fn inherited(facts: &Facts, body: &Body, op: OpId, value: ValueId) -> Vec<Option<Extent>> {
    let (operands, dims) = (body.operands(op), 0..body.shape(value).len());
    match body.kind(op) {
        OpKind::ShardShard => {
            let split_axes = facts.sharding(operands[1]).map_or(&[][..], |it| &it.split_axes);
            let annotated = |dim: usize| {
                let is_split = split_axes.get(dim).is_some_and(|axes| !axes.is_empty());
                let mut extent = facts.extent(operands[0], dim)?.clone();
                extent.said = extent.said.max(if is_split { Said::Split } else { Said::Whole });
                Some(extent)
            };
            return dims.map(annotated).collect();
        }
        // A slice shares a factor with its tensor, though it may turn out smaller.
        OpKind::TensorExtractSlice | OpKind::TosaSlice => return Vec::new(),
        OpKind::TensorInsertSlice => {
            return dims.map(|dim| facts.extent(operands[1], dim).cloned()).collect();
        }
        _ => {}
    }
    let rule = rule_of(body, facts, &CustomRules::default(), op, &captures(body, op));
    let inherit = |access: &Access| {
        let (factor, over) = stride(*access)?;
        let of_operands = operands.iter().zip(rule.operands()).flat_map(|(&operand, port)| {
            port.dims.iter().enumerate().filter_map(move |(dim, &access)| {
                let (_, times) = stride(access).filter(|found| found.0 == factor)?;
                facts.extent(operand, dim)?.scaled(times, over)
            })
        });
        of_operands.rev().max_by_key(|extent| extent.said)
    };
    let ports = body.results(op).zip(rule.results()).filter(|pair| pair.0 == value);
    ports.flat_map(|(_, port)| port.dims.iter().map(inherit)).collect()
}

/// The factor whose size is that of the dimension times a constant, and that constant.
fn stride(access: Access) -> Option<(Factor, i64)> {
    match access {
        Access::Factor(factor) => Some((factor, 1)),
        Access::Digit { factor, stride, major: true } if stride != DYNAMIC && stride > 0 => {
            Some((factor, stride))
        }
        _ => None,
    }
}
