//! Interval arithmetic on integers and floats.

use shardwright_ir::Scalar;

/// The least and the greatest value. A float that may be NaN has [`Range::ANY`].
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Range(f64, f64);

/// What a term computes. Integers have a sign, and truth values are 0 and 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Function {
    Add,
    Subtract,
    Multiply,
    /// Between integers it rounds towards zero.
    Divide,
    FloorDivide,
    /// It has the sign of the dividend.
    Remainder,
    Minimum,
    Maximum,
    Sign,
    Floor,
    /// To the nearest integer, with ties either way.
    Round,
    /// To the type of the result. A float becomes an integer by rounding towards zero.
    Convert,
    /// The integer, if it is not negative. Otherwise it is as good as any that is not.
    Unsigned,
    Less,
    Equal,
    Select,
}

impl Range {
    pub(super) const ANY: Range = Range(f64::NEG_INFINITY, f64::INFINITY);
    /// Below this, an `f64` holds each integer and each half.
    pub(super) const EXACT: f64 = (1u64 << 51) as f64;

    pub(super) fn point(value: f64) -> Range {
        Range(value, value)
    }

    /// The indices of a dimension of `size`, which may be dynamic.
    pub(super) fn below(size: i64) -> Range {
        Range(
            0.0,
            if size > 0 && (size as f64) < Range::EXACT {
                (size - 1) as f64
            } else {
                f64::INFINITY
            },
        )
    }

    /// The entries of `list` at these positions.
    pub(super) fn entries(self, list: &[i64]) -> Range {
        let [first, last] = self.clamped([0, (list.len() as i64 - 1).max(0)]);
        let entries = list.get(first as usize..=last as usize).unwrap_or_default();
        Range::hull(entries.iter().map(|&entry| entry as f64)).exact()
    }

    /// With room for the rounding errors of a few operations on `f32`.
    pub(super) fn loosened(self) -> Range {
        let error = |bound: f64| 8.0 * f64::from(f32::EPSILON) * bound.abs();
        Range(self.0 - error(self.0), self.1 + error(self.1))
    }

    pub(super) fn clamped(self, [least, most]: [i64; 2]) -> [i64; 2] {
        [self.0, self.1].map(|bound| (bound as i64).clamp(least, most))
    }

    fn hull(values: impl IntoIterator<Item = f64>) -> Range {
        let widen = |all: Range, next: Range| Range(all.0.min(next.0), all.1.max(next.1));
        values.into_iter().map(Range::point).reduce(widen).unwrap_or(Range::ANY)
    }

    fn exact(self) -> Range {
        if -Range::EXACT < self.0 && self.1 < Range::EXACT { self } else { Range::ANY }
    }

    fn truth(is_sure: bool, is_possible: bool) -> Range {
        Range(is_sure.into(), is_possible.into())
    }

    /// These exact results as values of `ty`. Integers that overflow can be anything.
    fn of_type(self, ty: Scalar) -> Range {
        let half = 2f64.powi(ty.width() as i32 - 1);
        let (least, most) = match ty {
            Scalar::F64 => return self.exact(),
            Scalar::F32 => return Range((self.0 as f32).into(), (self.1 as f32).into()).exact(),
            _ if ty.is_float() => return Range::ANY,
            Scalar::Unsigned(_) | Scalar::Int(1) => (0.0, 2.0 * half - 1.0),
            _ => (-half, half - 1.0),
        };
        if least <= self.0 && self.1 <= most { self } else { Range(least, most) }
    }
}

impl Function {
    /// Whether something can be known of its result though nothing is of an operand.
    pub(super) fn bounds(self) -> bool {
        use Function::*;
        matches!(self, Minimum | Maximum | Remainder | Select)
    }

    pub(super) fn apply(self, [a, b, c]: [Range; 3], ty: Scalar) -> Range {
        let corners = |function: fn(f64, f64) -> f64| match [a, b].map(Range::exact) {
            both if both.contains(&Range::ANY) => Range::ANY,
            _ => {
                Range::hull([a.0, a.1].into_iter().flat_map(|a| [b.0, b.1].map(|b| function(a, b))))
                    .exact()
            }
        };
        // An operand of the result's type has its bounds, even if nothing else is known.
        let own = |it: Range| if it == Range::ANY { it.of_type(ty) } else { it };
        let range = match self {
            Function::Add => corners(|a, b| a + b),
            Function::Subtract => corners(|a, b| a - b),
            Function::Multiply => corners(|a, b| a * b),
            Function::Divide | Function::FloorDivide | Function::Remainder if b.0 <= 0.0 => {
                Range::ANY
            }
            Function::Divide if ty.is_float() => corners(|a, b| a / b),
            Function::Divide => corners(|a, b| (a as i64 / b as i64) as f64),
            Function::FloorDivide => corners(|a, b| (a as i64).div_euclid(b as i64) as f64),
            Function::Remainder => match Function::Divide.apply([a, b, c], ty) {
                _ if ty.is_float() || b.exact() == Range::ANY => Range::ANY,
                Range(times, same) if times == same && b.0 == b.1 => {
                    Range(a.0 - times * b.0, a.1 - times * b.0)
                }
                _ => Range(a.0.clamp(1.0 - b.1, 0.0), a.1.clamp(0.0, b.1 - 1.0)),
            },
            Function::Minimum | Function::Maximum
                if ty.is_float() && [a, b].contains(&Range::ANY) =>
            {
                Range::ANY
            }
            Function::Minimum => Range(own(a).0.min(own(b).0), own(a).1.min(own(b).1)),
            Function::Maximum => Range(own(a).0.max(own(b).0), own(a).1.max(own(b).1)),
            Function::Sign if a == Range::ANY => a,
            Function::Sign => {
                Range::hull([a.0, a.1].map(|it| if it == 0.0 { it } else { it.signum() }))
            }
            Function::Floor => Range(a.0.floor(), a.1.floor()),
            Function::Round => Range((a.0 - 0.5).ceil(), (a.1 + 0.5).floor()),
            Function::Convert if ty.is_float() => a,
            Function::Convert => Range(a.0.trunc(), a.1.trunc()),
            Function::Unsigned => return if a.0 >= 0.0 { a } else { Range(0.0, f64::INFINITY) },
            Function::Less | Function::Equal if [a, b].contains(&Range::ANY) => Range(0.0, 1.0),
            Function::Less => Range::truth(a.1 < b.0, a.0 < b.1 || b.exact() == Range::ANY),
            Function::Equal => Range::truth(a == b && a.0 == a.1, a.0 <= b.1 && b.0 <= a.1),
            Function::Select if a == Range::point(1.0) => b,
            Function::Select if a == Range::point(0.0) => c,
            Function::Select => Range::hull([b.0, b.1, c.0, c.1]),
        };
        range.of_type(ty)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_range_has_the_result_for_all_operands_in_theirs() {
        let ends = [-128, -127, -9, -4, -1, 0, 1, 3, 4, 11, 127];
        let runs = ends.iter().flat_map(|&first| ends.iter().map(move |&last| first..=last));
        let runs = Vec::from_iter(runs.filter(|run| !run.is_empty() && run.len() < 24));
        type Exact = fn(i8, i8) -> Option<i8>;
        let functions: [(Function, Exact); 10] = [
            (Function::Add, |a, b| Some(a.wrapping_add(b))),
            (Function::Subtract, |a, b| Some(a.wrapping_sub(b))),
            (Function::Multiply, |a, b| Some(a.wrapping_mul(b))),
            (Function::Divide, i8::checked_div),
            (Function::FloorDivide, |a, b| (b > 0).then(|| a.div_euclid(b))),
            (Function::Remainder, i8::checked_rem),
            (Function::Minimum, |a, b| Some(a.min(b))),
            (Function::Maximum, |a, b| Some(a.max(b))),
            (Function::Less, |a, b| Some((a < b).into())),
            (Function::Equal, |a, b| Some((a == b).into())),
        ];
        for (function, exact) in functions {
            for (left, right) in runs.iter().flat_map(|a| runs.iter().map(move |b| (a, b))) {
                let [a, b] =
                    [left, right].map(|it| Range((*it.start()).into(), (*it.end()).into()));
                let range = function.apply([a, b, Range::ANY], Scalar::Int(8));
                for result in
                    left.clone().flat_map(|a| right.clone().filter_map(move |b| exact(a, b)))
                {
                    assert!(
                        (range.0..=range.1).contains(&result.into()),
                        "{function:?} {a:?} {b:?}"
                    );
                }
            }
        }
    }
}
