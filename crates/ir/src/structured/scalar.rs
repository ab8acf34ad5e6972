//! The scalar bodies of the ops that have no region.

use std::borrow::Borrow;

use smallvec::{SmallVec, smallvec};

use crate::op::nest::{Computation, Function};
use crate::{Body, Builder, Key, Number, OpId, OpKind, Scalar, Table, TypeId, ValueId};

/// Writes what one iteration of a structured op without a region computes.
///
/// `elements` has one scalar per operand, and the result one per init. `out` may have any table.
/// `None` if the op has a region of its own, or element types that it does not support.
pub fn write_implicit_body(
    body: &Body<impl Borrow<Table>>,
    op: OpId,
    out: &mut Builder,
    elements: &[ValueId],
) -> Option<SmallVec<[ValueId; 1]>> {
    let (&init, inputs) = elements.split_last()?;
    let computation = computation(body, op)?;
    let unsigned = body.text_attr(op, Key::CAST) == Some("cast_unsigned")
        || matches!(computation, Computation::Pool(Function::MaxUnsigned | Function::MinUnsigned));
    let target = out.ty(init);
    let mut writer = Writer { out, target, unsigned };
    let result = match (computation, inputs) {
        (Computation::Copy, &[input]) => writer.convert(input)?,
        (Computation::Apply(function), _) => writer.apply(function, inputs)?,
        (Computation::ApplyFun(function), _) => {
            let converted = inputs.iter().map(|&input| writer.convert(input));
            let converted = converted.collect::<Option<SmallVec<[_; 2]>>>()?;
            writer.apply(function, &converted)?
        }
        (Computation::Product, &[left, right]) => {
            let factors = [writer.convert(left)?, writer.convert(right)?];
            writer.accumulate(init, factors)?
        }
        (Computation::Quantized, &[left, right, left_zero, right_zero]) => {
            let factors = [writer.centre(left, left_zero)?, writer.centre(right, right_zero)?];
            writer.accumulate(init, factors)?
        }
        (Computation::Pool(function), &[input, _]) => {
            let input = writer.convert(input)?;
            writer.apply(function, &[init, input])?
        }
        (Computation::Random, &[min, max, seed]) => writer.random(min, max, seed)?,
        _ => return None,
    };
    (out.ty(result) == target).then(|| smallvec![result])
}

/// Whether `op` has no region, and adds the product of its two inputs to its init.
pub fn is_implicit_product(body: &Body<impl Borrow<Table>>, op: OpId) -> bool {
    computation(body, op) == Some(Computation::Product)
}

/// How many inputs a structured op without a region takes. `None` if it names no known function.
pub(crate) fn implicit_input_count(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<usize> {
    Some(match computation(body, op)? {
        Computation::Copy => 1,
        Computation::Apply(function) | Computation::ApplyFun(function) => function.arity(),
        Computation::Product | Computation::Pool(_) => 2,
        Computation::Random => 3,
        Computation::Quantized => 4,
        Computation::ApplyKind => return None,
    })
}

/// The computation of the op's declaration, with the function that its attributes choose.
fn computation(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Computation> {
    match body.kind(op).declaration().nest?.computation {
        Computation::ApplyKind => {
            Function::from_name(body.text_attr(op, Key::KIND)?).map(Computation::Apply)
        }
        Computation::ApplyFun(default) => body
            .text_attr(op, Key::FUN)
            .map_or(Some(default), Function::from_name)
            .filter(|function| function.arity() == default.arity())
            .map(Computation::ApplyFun),
        fixed => Some(fixed),
    }
}

struct Writer<'a> {
    out: &'a mut Builder,
    /// The element type of the init.
    target: TypeId,
    /// Whether conversions read and write integers without a sign.
    unsigned: bool,
}

impl Writer<'_> {
    fn accumulate(&mut self, sum: ValueId, factors: [ValueId; 2]) -> Option<ValueId> {
        let product = self.apply(Function::Mul, &factors)?;
        self.apply(Function::Add, &[sum, product])
    }

    fn centre(&mut self, value: ValueId, zero_point: ValueId) -> Option<ValueId> {
        let operands = [self.convert(value)?, self.convert(zero_point)?];
        self.apply(Function::Sub, &operands)
    }

    /// Two rounds of a linear congruential generator over the seed and the position, scaled from
    /// the range of `i32` to `min..max`.
    fn random(&mut self, min: ValueId, max: ValueId, seed: ValueId) -> Option<ValueId> {
        let int = self.out.table_mut().scalar_type(Scalar::Int(32));
        let float = self.out.table_mut().scalar_type(Scalar::F64);
        let multiplier = self.out.constant(1_103_515_245, Scalar::Int(32));
        let increment = self.out.constant(12_345, Scalar::Int(32));
        let mut state = seed;
        for dim in 0..2 {
            let position = self.out.loop_index(dim);
            let position = self.convert_to(position, int)?;
            state = self.apply(Function::Add, &[position, state])?;
            state = self.apply(Function::Mul, &[state, multiplier])?;
            state = self.apply(Function::Add, &[state, increment])?;
        }
        let offset = self.out.constant(f64::from(i32::MAX).to_bits(), Scalar::F64);
        let inverse_range = self.out.constant(2.328_306_4e-10_f64.to_bits(), Scalar::F64);
        let state = self.convert_to(state, float)?;
        let shifted = self.apply(Function::Add, &[offset, state])?;
        let range = self.apply(Function::Sub, &[max, min])?;
        let scale = self.apply(Function::Mul, &[range, inverse_range])?;
        let scaled = self.apply(Function::Mul, &[shifted, scale])?;
        let number = self.apply(Function::Add, &[scaled, min])?;
        self.convert(number)
    }

    fn convert(&mut self, value: ValueId) -> Option<ValueId> {
        self.convert_to(value, self.target)
    }

    fn convert_to(&mut self, value: ValueId, ty: TypeId) -> Option<ValueId> {
        use {Number::*, OpKind::*};
        if self.out.ty(value) == ty {
            return Some(value);
        }
        let by_sign = |signed, unsigned| if self.unsigned { unsigned } else { signed };
        let table = self.out.table();
        let kind = match (Number::of(table, self.out.ty(value))?, Number::of(table, ty)?) {
            (Float(_), Int(_)) => by_sign(ArithFptosi, ArithFptoui),
            (Int(_), Float(_)) => by_sign(ArithSitofp, ArithUitofp),
            (Index, Int(_)) | (Int(_), Index) => ArithIndexCast,
            (Int(from), Int(to)) if from < to => by_sign(ArithExtsi, ArithExtui),
            (Int(from), Int(to)) if from > to => ArithTrunci,
            (Float(from), Float(to)) if from < to => ArithExtf,
            (Float(from), Float(to)) if from > to => ArithTruncf,
            _ => return None,
        };
        Some(self.out.value_op(kind, &[value], ty, &[]))
    }

    fn apply(&mut self, function: Function, operands: &[ValueId]) -> Option<ValueId> {
        let ty = self.out.ty(*operands.last().filter(|_| operands.len() == function.arity())?);
        let same = |values: &[ValueId]| values.iter().all(|&value| self.out.ty(value) == ty);
        if let (Function::Select, &[condition, then, otherwise]) = (function, operands) {
            let fits = self.out.ty(condition) == TypeId::BOOL && same(&[then]);
            return fits.then(|| self.out.select(condition, then, otherwise));
        }
        let kind =
            op_for(function, Number::of(self.out.table(), ty)?).filter(|_| same(operands))?;
        Some(match function {
            Function::Square => self.out.binary(kind, operands[0], operands[0]),
            Function::Reciprocal => {
                let scalar = self.out.table().scalar(ty)?;
                let one = self.out.constant(scalar.bits_of(1), scalar);
                self.out.binary(kind, one, operands[0])
            }
            _ => self.out.value_op(kind, operands, ty, &[]),
        })
    }
}

/// The op that computes `function` on this kind of number.
fn op_for(function: Function, number: Number) -> Option<OpKind> {
    use {Function::*, OpKind::*};
    Some(match number {
        Number::Float(_) => match function {
            Abs => MathAbsf,
            Ceil => MathCeil,
            Erf => MathErf,
            Exp => MathExp,
            Floor => MathFloor,
            Log => MathLog,
            Negf => ArithNegf,
            Round => MathRound,
            Rsqrt => MathRsqrt,
            Sqrt => MathSqrt,
            Tanh => MathTanh,
            Add => ArithAddf,
            Sub => ArithSubf,
            Mul | Square => ArithMulf,
            Div | Reciprocal => ArithDivf,
            Max | MaxUnsigned => ArithMaximumf,
            Min | MinUnsigned => ArithMinimumf,
            Powf => MathPowf,
            DivUnsigned | Select => return None,
        },
        Number::Int(1) if function == Add => ArithOri,
        Number::Int(1) if function == Mul => ArithAndi,
        Number::Int(1) if matches!(function, Sub | Div | DivUnsigned) => return None,
        Number::Int(_) | Number::Index => match function {
            Add => ArithAddi,
            Sub => ArithSubi,
            Mul => ArithMuli,
            Div => ArithDivsi,
            DivUnsigned => ArithDivui,
            Max => ArithMaxsi,
            MaxUnsigned => ArithMaxui,
            Min => ArithMinsi,
            MinUnsigned => ArithMinui,
            _ => return None,
        },
    })
}
