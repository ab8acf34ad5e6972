//! Batch normalisation.

use shardwright_ir::stablehlo::other_dims;
use shardwright_ir::{Attr, Key, OpKind};

use crate::calculator::{ADD, Calculator, DIVIDE, MULTIPLY, SUBTRACT, constant};
use crate::error::{Result, malformed};
use crate::tensor::Tensor;
use crate::value::{Invocation, Value, Values};

pub(super) fn execute(op: &Invocation<'_>, c: &mut Calculator) -> Result<Values> {
    let (x, feature) = (op.tensor(0)?, op.int(Key::FEATURE_INDEX)?);
    let (features, scalar) = (x.size(feature)?, x.scalar());
    let Some(&Attr::Number { bits, ty }) = op.attr(Key::EPSILON) else {
        return Err(malformed("epsilon"));
    };
    let epsilon = Tensor::single(scalar, scalar.float_bits(ty.float_value(bits)));
    let count = constant((x.words().len() / features.max(1)) as i64, scalar);
    let shape =
        Vec::from_iter((0..x.rank()).map(|it| if it as i64 == feature { features } else { 1 }));
    let operand = |number| op.tensor(number)?.reshaped(&shape);
    let others = other_dims(x.rank(), &[&[feature as usize]]);
    let sum = |c: &mut Calculator, terms: &Tensor| {
        others
            .iter()
            .try_fold(terms.clone(), |sum, &it| c.reduce(OpKind::ArithAddf, &sum, it as i64))
    };
    let mean = |c: &mut Calculator, terms: &Tensor| {
        sum(c, terms).and_then(|sum| c.binary(DIVIDE, &sum, &count))
    };

    let given = match op.kind() {
        OpKind::StablehloBatchNormInference => Some(3),
        OpKind::StablehloBatchNormGrad => Some(2),
        _ => None,
    };
    let centre = given.map_or_else(|| mean(c, x), operand)?;
    let centred = c.binary(SUBTRACT, x, &centre)?;
    let variance = match given {
        Some(number) => operand(number + 1)?,
        None => c.binary(MULTIPLY, &centred, &centred).and_then(|squares| mean(c, &squares))?,
    };
    let deviation =
        c.binary(ADD, &variance, &epsilon).and_then(|it| c.op(OpKind::MathSqrt, &[&it]))?;
    let (normal, scale) = (c.binary(DIVIDE, &centred, &deviation)?, operand(1)?);
    let (first, by_feature) = if op.kind() == OpKind::StablehloBatchNormGrad {
        let gradient = op.tensor(4)?;
        let weighted = c.binary(MULTIPLY, gradient, &normal)?;
        let along = mean(c, &weighted).and_then(|it| c.binary(MULTIPLY, &it, &normal))?;
        let common = mean(c, gradient).and_then(|it| c.binary(ADD, &it, &along))?;
        let (rest, factor) =
            (c.binary(SUBTRACT, gradient, &common)?, c.binary(DIVIDE, &scale, &deviation)?);
        (c.binary(MULTIPLY, &rest, &factor)?, [sum(c, &weighted)?, sum(c, gradient)?])
    } else {
        let scaled = c.binary(MULTIPLY, &scale, &normal)?;
        (c.binary(ADD, &scaled, &operand(2)?)?, [centre, variance])
    };
    let results = [Ok(first)].into_iter().chain(by_feature.map(|it| it.reshaped(&[features])));
    results.take(op.body.results(op.op).len()).map(|it| it.map(Value::Tensor)).collect()
}
