//! The table of ops that take or give floats.

use std::cmp::Ordering;

use shardwright_ir::{FloatPredicate, OpKind, Scalar};

use super::{Formula, Int, Operation};

pub(super) fn formula(kind: OpKind, result: usize) -> Option<Formula> {
    use Formula::{Float1, Float2, General};
    use OpKind::*;
    Some(match kind {
        ArithNegf => Float1(|x| -x),
        ArithExtf => Float1(|x| x),
        MathAbsf => Float1(f64::abs),
        MathAcos => Float1(libm::acos),
        MathAcosh => Float1(libm::acosh),
        MathAsin => Float1(libm::asin),
        MathAsinh => Float1(libm::asinh),
        MathAtan => Float1(libm::atan),
        MathAtanh => Float1(libm::atanh),
        MathCbrt => Float1(libm::cbrt),
        MathCeil => Float1(f64::ceil),
        MathCos => Float1(libm::cos),
        MathCosh => Float1(libm::cosh),
        MathErf => Float1(libm::erf),
        MathErfc => Float1(libm::erfc),
        MathExp => Float1(libm::exp),
        MathExp2 => Float1(libm::exp2),
        MathExpm1 => Float1(libm::expm1),
        MathFloor => Float1(f64::floor),
        MathLog => Float1(libm::log),
        MathLog10 => Float1(libm::log10),
        MathLog1p => Float1(libm::log1p),
        MathLog2 => Float1(libm::log2),
        MathRound => Float1(f64::round),
        MathRoundeven => Float1(f64::round_ties_even),
        MathRsqrt => Float1(|x| 1.0 / x.sqrt()),
        MathSin => Float1(libm::sin),
        MathSincos => Float1(if result == 0 { libm::sin } else { libm::cos }),
        MathSinh => Float1(libm::sinh),
        MathSqrt => Float1(f64::sqrt),
        MathTan => Float1(libm::tan),
        MathTanh => Float1(libm::tanh),
        MathTrunc => Float1(f64::trunc),

        ArithAddf => Float2(|a, b| a + b),
        ArithSubf => Float2(|a, b| a - b),
        ArithMulf => Float2(|a, b| a * b),
        ArithDivf => Float2(|a, b| a / b),
        ArithRemf => Float2(|a, b| a % b),
        ArithMaximumf => Float2(libm::fmaximum),
        ArithMinimumf => Float2(libm::fminimum),
        ArithMaxnumf => Float2(libm::fmaximum_num),
        ArithMinnumf => Float2(libm::fminimum_num),
        MathAtan2 => Float2(libm::atan2),
        MathCopysign => Float2(f64::copysign),
        MathPowf => Float2(libm::pow),

        MathFma => General(|op, words| {
            let [a, b, c] = words.map(|word| op.float(word));
            op.rounded(a.mul_add(b, c))
        }),
        MathClampf => General(|op, words| {
            let [x, low, high] = words.map(|word| op.float(word));
            op.rounded(libm::fmaximum(libm::fminimum(x, high), low))
        }),
        MathFpowi => General(|op, [x, n, _]| {
            op.rounded(libm::pow(op.float(x), Int::new(n, op.last).signed() as f64))
        }),
        ArithScalingExtf => General(|op, [x, scale, _]| op.rounded(op.float(x) * op.scale(scale))),
        ArithScalingTruncf => {
            General(|op, [x, scale, _]| op.rounded(op.float(x) / op.scale(scale)))
        }
        MathIsfinite => General(|op, [x, ..]| Some(op.float(x).is_finite().into())),
        MathIsinf => General(|op, [x, ..]| Some(op.float(x).is_infinite().into())),
        MathIsnan => General(|op, [x, ..]| Some(op.float(x).is_nan().into())),
        MathIsnormal => General(|op, [x, ..]| {
            let exponent_bits = op.from.float_bits(f64::INFINITY);
            Some((op.float(x).is_finite() && x & exponent_bits != 0).into())
        }),
        ArithCmpf => General(|op, [a, b, _]| {
            let order = op.float(a).partial_cmp(&op.float(b));
            Some(holds(FloatPredicate::from_number(op.mode)?, order).into())
        }),
        ArithTruncf => General(|op, [x, ..]| Some(truncate(op.float(x), op.to, op.mode))),
        ArithFptosi => General(|op, [x, ..]| {
            let limit = libm::exp2(f64::from(op.to.width()) - 1.0);
            let whole = op.float(x).trunc();
            (-limit..limit).contains(&whole).then_some(whole as i64 as u64)
        }),
        ArithFptoui => General(|op, [x, ..]| {
            let whole = op.float(x).trunc();
            (0.0..libm::exp2(op.to.width().into())).contains(&whole).then_some(whole as u64)
        }),
        ArithSitofp => General(|op, [n, ..]| op.rounded_int(Int::new(n, op.from).signed().into())),
        ArithUitofp => General(|op, [n, ..]| op.rounded_int(n.into())),
        _ => return None,
    })
}

impl Operation {
    fn float(&self, word: u64) -> f64 {
        self.from.float_value(word)
    }

    fn rounded(&self, value: f64) -> Option<u64> {
        Some(self.to.float_bits(value))
    }

    /// A wide integer must not be rounded twice on its way to `f32`.
    fn rounded_int(&self, value: i128) -> Option<u64> {
        self.rounded(if self.to == Scalar::F32 { f64::from(value as f32) } else { value as f64 })
    }

    /// A block scale counts only by its exponent.
    fn scale(&self, word: u64) -> f64 {
        let scale = self.last.float_value(word);
        if scale.is_finite() { libm::scalbn(1.0, libm::ilogb(scale).max(-127)) } else { f64::NAN }
    }
}

/// `order` is `None` if either side is NaN.
fn holds(predicate: FloatPredicate, order: Option<Ordering>) -> bool {
    use FloatPredicate::*;
    let Some(order) = order else {
        return matches!(predicate, Ueq | Ugt | Uge | Ult | Ule | Une | Uno | True);
    };
    match predicate {
        Oeq | Ueq => order.is_eq(),
        Ogt | Ugt => order.is_gt(),
        Oge | Uge => order.is_ge(),
        Olt | Ult => order.is_lt(),
        Ole | Ule => order.is_le(),
        One | Une => order.is_ne(),
        Ord | True => true,
        Uno | False => false,
    }
}

/// Rounds by arith's rounding mode number `mode`.
fn truncate(value: f64, to: Scalar, mode: i64) -> u64 {
    const DOWNWARD: i64 = 1;
    const UPWARD: i64 = 2;
    const TOWARD_ZERO: i64 = 3;
    const TO_NEAREST_AWAY: i64 = 4;

    let nearest = to.float_bits(value);
    let magnitude = |bits| to.float_value(bits).abs();
    // Neighbouring magnitudes have neighbouring bit patterns.
    let (smaller, larger) = match magnitude(nearest).partial_cmp(&value.abs()) {
        Some(Ordering::Less) => (nearest, nearest + 1),
        Some(Ordering::Greater) => (nearest.saturating_sub(1), nearest),
        _ => return nearest,
    };
    match mode {
        DOWNWARD | UPWARD if (mode == UPWARD) == (value > 0.0) => larger,
        DOWNWARD | UPWARD | TOWARD_ZERO => smaller,
        TO_NEAREST_AWAY if magnitude(smaller).midpoint(magnitude(larger)) == value.abs() => larger,
        _ => nearest,
    }
}
