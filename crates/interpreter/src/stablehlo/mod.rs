//! StableHLO and CHLO, as their specification defines them. Where it leaves a case open, such as
//! a division by zero or a scatter that is partly out of bounds, they do what XLA does.

mod collectives;
mod complex;
mod elementwise;
mod expectations;
mod fourier;
mod indexing;
mod movement;
mod normalization;
mod numbers;
mod products;
mod reductions;
mod regions;
mod solvers;
mod sorting;
mod special;

use fastrand::Rng;
use shardwright_ir::{Family, Key, OpKind};
use smallvec::smallvec;

use crate::error::{Result, malformed, unsupported};
use crate::ops::{quant, unknown};
use crate::quantization::Quantization;
use crate::tensor::{Tensor, checked_sizes};
use crate::value::{Invocation, Value, Values, scalar_of};

pub(crate) use regions::Host;

/// Runs any op but a constant, a call or one of control flow.
pub(crate) fn execute(host: &mut dyn Host<'_>, op: Invocation<'_>) -> Result<Values> {
    use OpKind::*;
    let (kind, family) = (op.kind(), op.kind().family());
    let is_arithmetic = matches!(family, Family::HloElementwise | Family::HloBroadcasting)
        && kind != StablehloSelect
        || matches!(
            kind,
            StablehloDot | StablehloDotGeneral | StablehloConvolution | StablehloDynamicConv
        );
    let is_quantized = |&value| Quantization::of(op.body.table(), op.body.ty(value)).is_some();
    if is_arithmetic && op.body.operands(op.op).iter().any(is_quantized) {
        return Err(unsupported("arithmetic on quantised types"));
    }
    let calculator = host.calculator();
    Ok(match (kind, family) {
        (_, Family::HloElementwise | Family::HloBroadcasting) => {
            elementwise::execute(&op, calculator)?.into()
        }
        (_, Family::HloCollective) => collectives::execute(host, &op)?,
        (StablehloDot | StablehloDotGeneral, _) => products::dot(&op, calculator)?.into(),
        (ChloRaggedDot, _) => products::ragged_dot(&op, calculator)?.into(),
        (StablehloConvolution | StablehloDynamicConv, _) => {
            products::convolution(&op, calculator)?.into()
        }
        (StablehloBatchNormInference | StablehloBatchNormTraining | StablehloBatchNormGrad, _) => {
            normalization::execute(&op, calculator)?
        }
        (StablehloFft, _) => fourier::transform(&op, &mut calculator.unit)?.into(),
        (StablehloCholesky | StablehloTriangularSolve, _) => solvers::execute(&op)?.into(),
        (StablehloGather | StablehloDynamicGather, _) => indexing::gather(&op)?.into(),
        (StablehloScatter, _) => indexing::scatter(host, &op)?,
        (StablehloReduce, _) => reductions::reduce(host, &op)?,
        (StablehloReduceWindow, _) => reductions::reduce_window(host, &op)?,
        (StablehloSelectAndScatter, _) => reductions::select_and_scatter(host, &op)?,
        (StablehloMap, _) => reductions::map(host, &op)?,
        (ChloScan, _) => reductions::scan(host, &op)?,
        (StablehloSort, _) => sorting::sort(host, &op)?,
        (ChloTopK, _) => sorting::top_k(&op)?,
        (StablehloUniformQuantize | StablehloUniformDequantize, _) => quant::convert(&op)?.into(),
        (StablehloRngBitGenerator, _) => random_bits(&op)?,
        (StablehloOptimizationBarrier, _) => op.operands,
        (StablehloTuple, _) => smallvec![Value::Tuple(op.operands.into_vec())],
        (StablehloAfterAll | StablehloCreateToken, _) => smallvec![Value::Tuple(Vec::new())],
        (StablehloGetTupleElement, _) => {
            let Value::Tuple(items) = op.operand(0)? else { return Err(malformed("tuple")) };
            smallvec![
                items.get(op.int(Key::INDEX)? as usize).ok_or_else(|| malformed("index"))?.clone()
            ]
        }
        (StablehloCustomCall, _) => custom_call(host, op)?,
        (_, Family::Hlo) => movement::execute(&op)?.into(),
        _ if kind.dialect() == "check" => expectations::test(host.program(), &op, kind.name())?,
        _ => return unknown(&op),
    })
}

fn custom_call(host: &mut dyn Host<'_>, op: Invocation<'_>) -> Result<Values> {
    match op.text(Key::CALL_TARGET_NAME) {
        "Sharding" | "LayoutConstraint" | "annotate_device_placement" => Ok(op.operands),
        "mhlo.topk" => sorting::top_k(&op),
        name if name.starts_with("check.") => expectations::test(host.program(), &op, name),
        name => solvers::lapack(&op, name)
            .unwrap_or_else(|| Err(unsupported(format!("the custom call @{name}")))),
    }
}

/// Each back end has bits of its own. These too depend on the state alone.
fn random_bits(op: &Invocation<'_>) -> Result<Values> {
    let mix = |seed: u64, &word: &u64| Rng::with_seed(seed ^ word).u64(..);
    let mut random = Rng::with_seed(op.tensor(0)?.words().iter().fold(0, mix));
    let draw = |result| {
        let scalar = scalar_of(op.body, op.body.ty(result))?;
        let shape = checked_sizes(op.body.shape(result))?;
        Tensor::generate(scalar, &shape, |_| Ok(random.u64(..) & scalar.mask())).map(Value::Tensor)
    };
    op.body.results(op.op).map(draw).collect()
}
