//! Arithmetic on whole tensors, for ops that are defined by formulas.

use shardwright_ir::{AffineExpr, AffineMap, OpKind, Scalar};
use smallvec::smallvec;

use crate::error::{Result, bad_shape, malformed};
use crate::loops::{Kernel, Nest};
use crate::scalar::{Operation, Unit, three};
use crate::tensor::{Dims, POISON, Tensor, shape_text};

/// An op in its form for floats and in its form for integers.
pub(crate) type Overloaded = [OpKind; 2];

pub(crate) const ADD: Overloaded = [OpKind::ArithAddf, OpKind::ArithAddi];
pub(crate) const SUBTRACT: Overloaded = [OpKind::ArithSubf, OpKind::ArithSubi];
pub(crate) const MULTIPLY: Overloaded = [OpKind::ArithMulf, OpKind::ArithMuli];
pub(crate) const DIVIDE: Overloaded = [OpKind::ArithDivf, OpKind::ArithDivsi];

/// Computes with tensors, and counts the work.
#[derive(Debug, Default)]
pub(crate) struct Calculator {
    pub(crate) unit: Unit,
}

impl Calculator {
    /// Applies `operation` to one or more tensors. Dimensions of size 1 are broadcast.
    pub(crate) fn apply(&mut self, operation: Operation, operands: &[&Tensor]) -> Result<Tensor> {
        let operands = broadcast_together(operands)?;
        let rows = three(&operands, |index| operands[index].words());
        let mut words = vec![0; rows[0].len()];
        self.unit.apply(&operation, rows, &mut words, 0..rows[0].len())?;
        Ok(Tensor::new(operation.result_type(), operands[0].shape(), words))
    }

    /// Applies an op whose result has the type of its last operand.
    pub(crate) fn op(&mut self, kind: OpKind, operands: &[&Tensor]) -> Result<Tensor> {
        let scalar = operands.last().ok_or_else(|| malformed("number of operands"))?.scalar();
        self.apply(operation(kind, scalar, scalar)?, operands)
    }

    pub(crate) fn binary(&mut self, kinds: Overloaded, a: &Tensor, b: &Tensor) -> Result<Tensor> {
        self.op(for_type(kinds, a.scalar()), &[a, b])
    }

    /// Converts by value. `i1` and `uiN` have no sign, and floats are cut toward zero.
    pub(crate) fn convert(&mut self, tensor: &Tensor, to: Scalar) -> Result<Tensor> {
        let from = tensor.scalar();
        let is_unsigned = |scalar| matches!(scalar, Scalar::Int(1) | Scalar::Unsigned(_));
        let kind = match (from.is_float(), to.is_float()) {
            _ if from == to => return Ok(tensor.clone()),
            (true, true) => OpKind::ArithTruncf,
            (true, false) if is_unsigned(to) => OpKind::ArithFptoui,
            (true, false) => OpKind::ArithFptosi,
            (false, true) if is_unsigned(from) => OpKind::ArithUitofp,
            (false, true) => OpKind::ArithSitofp,
            (false, false) if is_unsigned(from) => OpKind::ArithExtui,
            (false, false) => OpKind::ArithExtsi,
        };
        self.apply(operation(kind, from, to)?, &[tensor])
    }

    /// Folds `dimension` to size 1 with `combiner`.
    pub(crate) fn reduce(
        &mut self,
        combiner: OpKind,
        input: &Tensor,
        dimension: i64,
    ) -> Result<Tensor> {
        input.size(dimension)?;
        let (mut shape, mut map) = (Dims::from(input.shape()), AffineMap::identity(input.rank()));
        shape[dimension as usize] = 1;
        map.results[dimension as usize] = AffineExpr::Constant(0);
        let output = Tensor::filled(input.scalar(), &shape, start(combiner, input.scalar()))?;
        self.accumulate(&[AffineMap::identity(input.rank()), map], &[input], output, None, combiner)
    }

    /// Adds the products of `a` and `b`, which have one element type, to `output`.
    pub(crate) fn contract(
        &mut self,
        maps: &[AffineMap; 3],
        [a, b]: [&Tensor; 2],
        output: Tensor,
    ) -> Result<Tensor> {
        let [multiply, add] = match output.scalar() {
            Scalar::Int(1) => [OpKind::ArithAndi, OpKind::ArithOri],
            scalar => [MULTIPLY, ADD].map(|kinds| for_type(kinds, scalar)),
        };
        self.accumulate(maps, &[a, b], output, Some(multiply), add)
    }

    /// Runs `output = combiner(output, term)` over the loops of `maps`. The term is the first
    /// input, or `product` of the first two. Other inputs only give loops their sizes.
    pub(crate) fn accumulate(
        &mut self,
        maps: &[AffineMap],
        inputs: &[&Tensor],
        output: Tensor,
        product: Option<OpKind>,
        combiner: OpKind,
    ) -> Result<Tensor> {
        let loops = maps[0].dims as usize;
        let scalars = Vec::from_iter(inputs.iter().map(|it| it.scalar()).chain([output.scalar()]));
        let kernel = Kernel::written(&scalars, loops, |out, elements| {
            let term =
                product.map_or(elements[0], |kind| out.binary(kind, elements[0], elements[1]));
            Some(smallvec![out.binary(combiner, *elements.last()?, term)])
        });
        let kernel = kernel.ok_or_else(|| malformed("element type"))?;
        let inputs = inputs.iter().map(|&input| input.clone()).collect();
        let nest = Nest::new(loops, maps, inputs, vec![output])?;
        Ok(kernel.run(nest, |_| Err(malformed("body")), &mut self.unit)?.swap_remove(0))
    }
}

pub(crate) fn for_type([float, int]: Overloaded, scalar: Scalar) -> OpKind {
    if scalar.is_float() { float } else { int }
}

pub(crate) fn operation(kind: OpKind, from: Scalar, to: Scalar) -> Result<Operation> {
    Operation::new(kind, from, to).ok_or_else(|| malformed("elementwise form"))
}

/// Applies `formula` to the broadcast elements of `operands`. `None` and poison give poison.
pub(crate) fn map_elements<const N: usize>(
    operands: [&Tensor; N],
    to: Scalar,
    formula: impl Fn([u64; N]) -> Option<u64>,
) -> Result<Tensor> {
    let operands = broadcast_together(&operands)?;
    let element = |position: usize| {
        let words = std::array::from_fn(|operand| operands[operand].words()[position]);
        let result = if words.contains(&POISON) { None } else { formula(words) };
        result.map_or(POISON, |bits| bits & to.mask())
    };
    let words = (0..operands[0].words().len()).map(element).collect();
    Ok(Tensor::new(to, operands[0].shape(), words))
}

/// The word that `combiner` leaves every value unchanged with.
pub(crate) fn neutral(combiner: OpKind, scalar: Scalar) -> u64 {
    use OpKind::*;
    match combiner {
        ArithAddf => scalar.float_bits(-0.0),
        ArithMulf | ArithMuli => scalar.bits_of(1),
        ArithMaximumf => scalar.float_bits(f64::NEG_INFINITY),
        ArithMinimumf => scalar.float_bits(f64::INFINITY),
        ArithMaxnumf | ArithMinnumf => scalar.float_bits(f64::NAN),
        ArithMaxsi => scalar.mask() / 2 + 1,
        ArithMinsi => scalar.mask() / 2,
        ArithAndi | ArithMinui => scalar.mask(),
        _ => 0,
    }
}

/// The word that an op without an init accumulates from. Its sums start at +0.0.
pub(crate) fn start(combiner: OpKind, scalar: Scalar) -> u64 {
    if combiner == OpKind::ArithAddf { 0 } else { neutral(combiner, scalar) }
}

/// A tensor of rank 0.
pub(crate) fn constant(value: i64, scalar: Scalar) -> Tensor {
    Tensor::single(scalar, scalar.bits_of(value))
}

/// The operands, all in the shape that they broadcast to.
pub(crate) fn broadcast_together(operands: &[&Tensor]) -> Result<Vec<Tensor>> {
    let rank = operands.iter().map(|operand| operand.rank()).max();
    let mut shape = Dims::from_elem(1, rank.ok_or_else(|| malformed("number of operands"))?);
    for operand in operands {
        for (size, &own) in shape.iter_mut().rev().zip(operand.shape().iter().rev()) {
            *size = if own == 1 { *size } else { own };
        }
    }
    operands.iter().map(|operand| operand.broadcast(&shape)).collect()
}

/// Fails unless the tensors among the operands of an arith or math op agree in shape.
pub(crate) fn check_same_shape(operands: &[&Tensor]) -> Result<()> {
    let mut shapes =
        operands.iter().map(|operand| operand.shape()).filter(|shape| !shape.is_empty());
    let Some(first) = shapes.next() else { return Ok(()) };
    shapes.find(|&shape| shape != first).map_or(Ok(()), |other| {
        let (first, other) = (shape_text(first), shape_text(other));
        Err(bad_shape(format!("the operands have the shapes {first} and {other}")))
    })
}

/// The bit pattern of the integer of type `scalar` that is nearest to `value`.
pub(crate) fn saturated(value: i128, scalar: Scalar) -> u64 {
    let top = i128::from(scalar.mask());
    let (low, high) =
        if matches!(scalar, Scalar::Unsigned(_)) { (0, top) } else { (-top / 2 - 1, top / 2) };
    value.clamp(low, high) as u64
}
