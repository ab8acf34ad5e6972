//! What the ops of arith, math and index compute from single elements.

mod float;
mod int;
mod single;
mod unit;

use shardwright_ir::{Body, Key, OpId, OpKind, Scalar};

use crate::error::{Fault, Result};
use crate::tensor::{POISON, defined};

pub(crate) use int::Int;
pub use single::ScalarFunction;
pub use unit::Rounding;
pub(crate) use unit::{Unit, largest};

/// One result of an elementwise op, ready to be applied to rows of words.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Operation {
    kind: OpKind,
    formula: Formula,
    /// The type of the first operand.
    from: Scalar,
    /// The type of the last operand.
    last: Scalar,
    to: Scalar,
    /// The predicate or the rounding mode.
    mode: i64,
    /// The type of the sum or product that this is a step of.
    total: Option<Scalar>,
}

/// A function of defined operands. `None` is poison.
#[derive(Clone, Copy, Debug)]
enum Formula {
    /// Computed in `f64` and rounded to the result type.
    Float1(fn(f64) -> f64),
    Float2(fn(f64, f64) -> f64),
    /// Cut to the width of the result type.
    Int1(fn(Int) -> u64),
    Int2(fn(Int, Int) -> Option<u64>),
    General(fn(&Operation, [u64; 3]) -> Option<u64>),
    Select,
}

impl Operation {
    /// Result number `result` of `op`, if that is an elementwise op on types that we know.
    pub(crate) fn of(body: &Body, op: OpId, result: usize) -> Option<Operation> {
        let (kind, operands) = (body.kind(op), body.operands(op));
        let formula = float::formula(kind, result).or_else(|| int::formula(kind, result))?;
        let scalar = |value| body.table().scalar(body.ty(value));
        Some(Operation {
            kind,
            formula,
            from: scalar(*operands.first()?)?,
            last: scalar(*operands.last()?)?,
            to: scalar(body.results(op).get(result)?)?,
            mode: mode(body, op).unwrap_or(0),
            total: None,
        })
    }

    /// The op `kind` from operands of one type to a result of another.
    pub(crate) fn new(kind: OpKind, from: Scalar, to: Scalar) -> Option<Operation> {
        let formula = float::formula(kind, 0).or_else(|| int::formula(kind, 0))?;
        Some(Operation { kind, formula, from, last: from, to, mode: 0, total: None })
    }

    pub(crate) fn with_predicate(self, predicate: i64) -> Operation {
        Operation { mode: predicate, ..self }
    }

    /// This operation as a step of an accumulation, of which the marked operands are running
    /// totals of type `wide`. `None` if it is no step of a sum or a product.
    pub(crate) fn accumulating(self, is_total: [bool; 3], wide: Scalar) -> Option<Operation> {
        use OpKind::*;
        let [from, last] = [(is_total[0], self.from), (is_total[1], self.last)]
            .map(|(is_total, own)| if is_total { wide } else { own });
        match self.kind {
            ArithAddf | ArithSubf | ArithMulf => {
                Some(Operation { from, last, to: wide, total: Some(self.to), ..self })
            }
            ArithSelect if is_total == [false, true, true] => Some(self),
            _ => None,
        }
    }

    pub(crate) fn result_type(&self) -> Scalar {
        self.to
    }

    /// The floating-point additions, subtractions, multiplications and divisions that compiled code
    /// makes for elements with these `second` operands.
    #[inline]
    fn work(&self, second: impl ExactSizeIterator<Item = u64>) -> u64 {
        use OpKind::*;
        // MLIR squares for each later bit, multiplies for each set one, and divides for a sign.
        let power = |word| {
            let exponent = Int::new(word, self.last).signed();
            let Some(squarings) = exponent.unsigned_abs().checked_ilog2() else { return 0 };
            u64::from(squarings + exponent.unsigned_abs().count_ones()) + u64::from(exponent < 0)
        };
        match self.kind {
            ArithAddf | ArithSubf | ArithMulf | ArithDivf | MathRsqrt => second.len() as u64,
            MathFpowi => second.filter(|&word| word != POISON).map(power).sum(),
            _ => 0,
        }
    }

    /// Fails if this is an integer division that one of `divisors` would trap.
    #[inline]
    fn check_divisors(&self, divisors: impl Iterator<Item = u64>) -> Result<()> {
        if int::divides(self.kind) {
            for divisor in divisors {
                if defined(divisor, "the divisor")? == 0 {
                    return Err(Fault::DivisionByZero.into());
                }
            }
        }
        Ok(())
    }

    /// Fills `out` from three rows of its length. An op with fewer operands gets its last again.
    pub(crate) fn apply(&self, rows: [&[u64]; 3], out: &mut [u64]) {
        let (from, to, mask) = (self.from, self.to, self.to.mask());
        let single = |word: u64| f32::from_bits(word as u32);
        match self.formula {
            // Contractions spend their time in these two.
            _ if (self.kind, to) == (OpKind::ArithAddf, Scalar::F32) => {
                strict(rows, out, |a, b| (single(a) + single(b)).to_bits().into());
            }
            _ if (self.kind, to) == (OpKind::ArithMulf, Scalar::F32) => {
                strict(rows, out, |a, b| (single(a) * single(b)).to_bits().into());
            }
            Formula::Float1(f) => strict(rows, out, |a, _| to.float_bits(f(from.float_value(a)))),
            Formula::Float2(f) => {
                strict(rows, out, |a, b| {
                    to.float_bits(f(from.float_value(a), self.last.float_value(b)))
                });
            }
            Formula::Int1(f) => strict(rows, out, |a, _| f(Int::new(a, from)) & mask),
            Formula::Int2(f) => {
                let absorbing = int::absorbing(self.kind, to);
                each(rows, out, |[a, b, _]| match absorbing {
                    Some(word) if a == word || b == word => word,
                    _ if a == POISON || b == POISON => POISON,
                    _ => f(Int::new(a, from), Int::new(b, from)).map_or(POISON, |bits| bits & mask),
                });
            }
            Formula::General(f) => each(rows, out, |words| {
                let result = if words.contains(&POISON) { None } else { f(self, words) };
                result.map_or(POISON, |bits| bits & mask)
            }),
            Formula::Select => each(rows, out, |[condition, then, otherwise]| match condition {
                POISON if then != otherwise => POISON,
                0 => otherwise,
                _ => then,
            }),
        }
    }
}

/// The rows of an op's operands, as [`Operation::apply`] takes them. There must be at least one.
#[inline]
pub(crate) fn three<T, U>(operands: &[T], mut row: impl FnMut(usize) -> U) -> [U; 3] {
    std::array::from_fn(|index| row(index.min(operands.len() - 1)))
}

fn mode(body: &Body, op: OpId) -> Option<i64> {
    let number = body.int_attr(op, Key::PREDICATE).or(body.int_attr(op, Key::ARITH_ROUNDING_MODE));
    number.or_else(|| int::index_predicate(body, op))
}

#[inline(always)]
fn each([a, b, c]: [&[u64]; 3], out: &mut [u64], f: impl Fn([u64; 3]) -> u64) {
    for (((out, &a), &b), &c) in out.iter_mut().zip(a).zip(b).zip(c) {
        *out = f([a, b, c]);
    }
}

/// Applies a function of two operands whose result is poison if either is.
#[inline(always)]
fn strict([a, b, _]: [&[u64]; 3], out: &mut [u64], f: impl Fn(u64, u64) -> u64) {
    for ((out, &a), &b) in out.iter_mut().zip(a).zip(b) {
        let result = f(a, b);
        *out = if (a == POISON) | (b == POISON) { POISON } else { result };
    }
}
