//! Ops that make or change each element by itself, and ops that treat each batch by itself.

use shardwright_emit::stablehlo::Hlo;
use shardwright_ir::stablehlo::sort_dimension;
use shardwright_ir::{Family, Key, OpKind, Scalar, ValueId};
use shardwright_sharding::{Access, Combiner, Dim, Effort, FactorKind, Role, Tilings};

use super::combiners;
use crate::arith;
use crate::arith::ELEMENTWISE;
use crate::builder::RuleBuilder;
use crate::entry::Entry;
use crate::local::Local;

const BATCHES: &str = "The batch dimensions.";

pub(super) fn entry(kind: OpKind) -> Option<Entry> {
    use OpKind::*;
    Some(match kind {
        _ if kind.family() == Family::Constant => arith::CONSTANT,
        _ if kind.family() == Family::SdyAnnotation => Entry::new(pointwise, ""),
        _ if kind.family() == Family::HloElementwise => Entry::new(pointwise, ELEMENTWISE),
        StablehloIota => Entry::new(
            |rule| Some(_ = rule.result_factors()),
            "Every dimension. Each device makes its own shard.",
        )
        .local(local_iota),
        StablehloBitcastConvert => {
            Entry::new(bitcast, "Every dimension but one that it adds or removes.")
        }
        StablehloMap | StablehloUniformQuantize | StablehloUniformDequantize => {
            Entry::new(broadcasting, ELEMENTWISE)
        }
        _ if kind.family() == Family::HloBroadcasting => Entry::new(broadcasting, ELEMENTWISE),
        StablehloBatchNormInference => Entry::new(batch_norm, ELEMENTWISE),
        StablehloBatchNormTraining | StablehloBatchNormGrad => {
            Entry::new(batch_norm, "The features.")
        }
        StablehloCholesky | StablehloTriangularSolve => {
            Entry::new(|rule| leading(rule, 2), BATCHES)
        }
        StablehloSort => Entry::new(
            |rule| Some(_ = except(rule, &[sort_dimension(rule.body, rule.op)?])),
            "Every dimension but its own.",
        ),
        StablehloRngBitGenerator => Entry::new(
            |_| Some(()),
            "The back end defines its bits, so a shard is sliced from the whole.",
        ),
        StablehloGetDimensionSize => Entry::new(
            |rule| Some(_ = rule.role(0, Role::Shape)),
            "Takes any layout, and gives the global size.",
        )
        .local(local_size),
        StablehloTuple | StablehloGetTupleElement => {
            Entry::new(|_| Some(()), "A tuple is whole on every device.")
        }
        _ if kind.family() == Family::HloCollective => Entry::new(
            collective,
            "In a manual region, every dimension that it does not join or deal out.",
        ),
        StablehloDynamicBroadcastInDim
        | StablehloDynamicConv
        | StablehloDynamicGather
        | StablehloDynamicIota
        | StablehloDynamicPad
        | StablehloDynamicReshape
        | StablehloRealDynamicSlice
        | StablehloSetDimensionSize => Entry::without_rule("Nothing: its sizes are values."),
        ChloScan | StablehloEinsum | StablehloUnaryEinsum | StablehloTorchIndexSelect => {
            Entry::without_rule(
                "Nothing. `--chlo-legalize-to-stablehlo` and `--stablehlo-legalize-deprecated-ops` replace it.",
            )
        }
        _ => return None,
    })
}

fn pointwise(rule: &mut RuleBuilder) -> Option<()> {
    let (body, kind, factors) = (rule.body, rule.body.kind(rule.op), rule.result_factors());
    for port in 0..rule.operands().len() {
        rule.operand(port, factors.iter().copied());
    }
    let ty = body.ty(body.result(rule.op));
    let is_float = body.table().scalar(ty).is_none_or(Scalar::is_float);
    rule.tilings(Tilings::Any).work(Effort::Light, is_float.into());
    // Floats may only be added in another order.
    match (kind, combiners::of_op(body.table(), kind, ty)) {
        (_, Some(Combiner::Product)) => {
            _ = rule.linear(Some(Combiner::Sum), [0]).linear(Some(Combiner::Sum), [1])
        }
        (_, own @ Some(_)) => _ = rule.linear(own, [0, 1]),
        (OpKind::StablehloSubtract, _) if !is_float => _ = rule.linear(Some(Combiner::Sum), [0, 1]),
        _ => {}
    }
    Some(())
}

/// Operands of a lower rank follow the `broadcast_dimensions`, or else the last ones.
fn broadcasting(rule: &mut RuleBuilder) -> Option<()> {
    let (factors, shape) = (rule.result_factors(), rule.result_shape());
    let given = rule.body.array_attr(rule.op, Key::BROADCAST_DIMENSIONS);
    for port in 0..rule.operands().len() {
        let own = rule.shape(port);
        let skipped = shape.len().checked_sub(own.len())?;
        let access = |(dim, size): (usize, &i64)| {
            let of_result =
                given.get(dim).filter(|_| skipped > 0).map_or(skipped + dim, |&it| it as usize);
            if shape.get(of_result) == Some(size) {
                factors[of_result].into()
            } else {
                Access::Whole
            }
        };
        rule.operand(port, own.iter().enumerate().map(access));
    }
    rule.work(Effort::Light, 1);
    Some(())
}

fn batch_norm(rule: &mut RuleBuilder) -> Option<()> {
    let (body, rank) = (rule.body, rule.shape(0).len());
    let feature = usize::try_from(body.int_attr(rule.op, Key::FEATURE_INDEX)?)
        .ok()
        .filter(|&it| it < rank)?;
    let is_pointwise = body.kind(rule.op) == OpKind::StablehloBatchNormInference;
    let accesses =
        except(rule, &Vec::from_iter((0..rank).filter(|&dim| dim != feature && !is_pointwise)));
    for port in 0..rule.operands().len() + body.results(rule.op).len() {
        if rule.shape(port).len() == 1 {
            rule.operand(port, [accesses[feature]]);
        }
    }
    Some(())
}

fn local_iota(local: &mut Local) -> Option<ValueId> {
    let dim = local.body.int_attr(local.op, Key::IOTA_DIMENSION)? as usize;
    local.is_split(0, dim).then_some(())?;
    let (layout, shape, mut out) = (local.layouts[0], local.shape(0), Hlo(local.out));
    let indices = out.global_indices(layout, Dim::new(dim), shape[dim]);
    let indices = out.convert(indices, out.table().element(local.result_types[0]));
    Some(out.broadcast(indices, &layout.shard_shape(shape), &[dim]))
}

fn bitcast(rule: &mut RuleBuilder) -> Option<()> {
    let rank = rule.shape(0).len().min(rule.result_shape().len());
    let factors = Vec::from_iter((0..rank).map(|_| rule.factor(FactorKind::Parallel)));
    rule.operand(0, factors.iter().copied()).result(0, factors);
    Some(())
}

fn local_size(local: &mut Local) -> Option<ValueId> {
    let size = local.shape(0)[local.body.int_attr(local.op, Key::DIMENSION)? as usize];
    Some(local.out.hlo_splat(size as u64, local.result_types[0]))
}

/// An op whose operands and results share all but their `last` dimensions.
fn leading(rule: &mut RuleBuilder, last: usize) -> Option<()> {
    let rank = rule.shape(0).len();
    except(rule, &Vec::from_iter(rank.checked_sub(last)?..rank));
    Some(())
}

/// An op whose operands and results share every dimension but those that are `fixed`.
pub(super) fn except(rule: &mut RuleBuilder, fixed: &[usize]) -> Vec<Access> {
    let dims = 0..rule.shape(0).len();
    let access = |dim| {
        if fixed.contains(&dim) { Access::Whole } else { rule.factor(FactorKind::Parallel).into() }
    };
    let accesses = Vec::from_iter(dims.map(access));
    for port in 0..rule.operands().len() {
        rule.operand(port, accesses.iter().copied());
    }
    for result in 0..rule.body.results(rule.op).len() {
        rule.result(result, accesses.iter().copied());
    }
    let each = fixed.iter().fold(1i64, |each, &dim| each.saturating_mul(rule.shape(0)[dim]));
    rule.work(Effort::Light, each.try_into().unwrap_or(u32::MAX));
    accesses
}

/// Its groups span only manual axes, so it works on shards as on whole tensors.
fn collective(rule: &mut RuleBuilder) -> Option<()> {
    let keys =
        [Key::ALL_GATHER_DIM, Key::SCATTER_DIMENSION, Key::SPLIT_DIMENSION, Key::CONCAT_DIMENSION];
    let fixed = Vec::from_iter(
        keys.into_iter().filter_map(|key| Some(rule.body.int_attr(rule.op, key)? as usize)),
    );
    if rule.operands().len() == 1 {
        except(rule, &fixed);
    }
    // It must not be repeated as a cheap op is.
    rule.work(Effort::Contraction, 0);
    Some(())
}
