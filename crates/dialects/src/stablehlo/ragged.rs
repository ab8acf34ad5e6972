//! `chlo.ragged_dot`: a product in which one dimension of the left operand is cut into groups.

use shardwright_emit::axes_of;
use shardwright_emit::stablehlo::{Hlo, first_indices, index_type};
use shardwright_ir::stablehlo::{ComparisonDirection, RaggedDotDimensions};
use shardwright_ir::{OpKind, ValueId};
use shardwright_sharding::{Combiner, Dim, FactorKind};

use super::sums::{masked_factors, product};
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::local::Local;

const SIZES: usize = 2;

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    let summary = "Batch, rows, columns and the sum, but not the groups. Each device takes its own part of each group.";
    (kind == OpKind::ChloRaggedDot).then(|| Entry::new(ragged_dot, summary).local(local_ragged_dot))
}

fn ragged_dot(rule: &mut RuleBuilder) -> Option<()> {
    let dims =
        RaggedDotDimensions::of(rule.body, rule.op).filter(|_| rule.shape(SIZES).len() == 1)?;
    let (ragged, factors) = (*dims.lhs_ragged_dimensions.first()?, rule.result_factors());
    let (groups, factors) =
        factors.split_at_checked(dims.lhs_contracting_dimensions.contains(&ragged).into())?;
    for &group in groups {
        // Each group has a result of its own, which is no more work.
        (rule.info(group).kind, rule.info(group).is_lookup) = (FactorKind::Fixed, true);
    }
    product(rule, &dims.without_groups(), factors, &dims.rhs_group_dimensions)?;
    rule.info(rule.access(0, ragged).factor()?).contiguous = true;
    Some(())
}

fn local_ragged_dot(local: &mut Local) -> Option<ValueId> {
    let ragged = *RaggedDotDimensions::of(local.body, local.op)?.lhs_ragged_dimensions.first()?;
    let [left, right] = masked_factors(local);
    let sizes =
        if local.is_split(0, ragged) { own_sizes(local, ragged) } else { local.operands[SIZES] };
    Some(local.copy_with(&[left, right, sizes], local.body[local.op].attrs)[0])
}

/// How many of this device's indices of the `ragged` dimension each group has.
fn own_sizes(local: &mut Local, ragged: usize) -> ValueId {
    use OpKind::*;
    let (layout, size, count) = (local.layouts[0], local.shape(0)[ragged], local.shape(SIZES)[0]);
    let (given, dim, mut out) = (local.operands[SIZES], Dim::new(ragged), Hlo(local.out));
    let (len, element) = (out.dims(local.operands[0])[ragged], out.table().element(out.ty(given)));
    let index = out.table_mut().scalar_type(index_type(size));
    let (sizes, groups) = (out.convert(given, index), out.iota(count, index_type(count)));

    let [rows, columns] = [0, 1].map(|dim| out.broadcast(groups, &[count; 2], &[dim]));
    let is_earlier = out.compare(ComparisonDirection::Lt, columns, rows);
    let (terms, zero) = (out.broadcast(sizes, &[count; 2], &[1]), out.zero(sizes));
    let terms = out.select((is_earlier, &[0, 1]), terms, zero);
    let starts = out.reduce(terms, zero, &[1], Combiner::Sum);

    let first = out.own(&axes_of(layout.splits.of(dim)), &first_indices(layout, dim, size));
    let starts = out.with_scalar(StablehloSubtract, starts, first);
    let ends = out.binary(StablehloAdd, starts, sizes);
    let [starts, ends] = [starts, ends].map(|bounds| {
        let bounds = out.with(StablehloMaximum, bounds, 0);
        out.with(StablehloMinimum, bounds, len)
    });
    let own = out.binary(StablehloSubtract, ends, starts);
    out.convert(own, element)
}
