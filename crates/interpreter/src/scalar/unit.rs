//! The arithmetic unit of one device: how it rounds sums, and what it has done.

use std::collections::BTreeSet;

use fastrand::Rng;
use shardwright_ir::{OpKind, Scalar};

use super::Operation;
use crate::error::{Fault, Result};
use crate::tensor::POISON;

/// How sums of floats are rounded. A partition may change their order, and so their rounding.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Rounding {
    /// A sum of floats below 32 bits is rounded once, at its end, so its order hardly matters.
    #[default]
    Once,
    /// Each step rounds to the sum's type, as compiled loops do.
    Stepwise,
    /// Each addition gets a random error, from this seed, a little larger than its rounding.
    /// What that does to a result shows how much another order of the sums may change it.
    Perturbed(u64),
}

/// Applies operations, and keeps account of them.
#[derive(Clone, Debug)]
pub(crate) struct Unit {
    /// Floating-point additions, subtractions, multiplications and divisions so far.
    pub(crate) work: u64,
    /// The messages of the assertions that were tested.
    pub(crate) assertions: BTreeSet<String>,
    rounding: Rounding,
    random: Rng,
}

impl Default for Unit {
    fn default() -> Unit {
        Unit::new(Rounding::Once)
    }
}

impl Unit {
    pub(crate) fn new(rounding: Rounding) -> Unit {
        let random =
            Rng::with_seed(if let Rounding::Perturbed(seed) = rounding { seed } else { 0 });
        Unit { work: 0, assertions: BTreeSet::new(), rounding, random }
    }

    /// Fills `out` from `rows`. Only the `active` lanes can fail or count as work.
    #[inline]
    pub(crate) fn apply(
        &mut self,
        operation: &Operation,
        rows: [&[u64]; 3],
        out: &mut [u64],
        active: impl ExactSizeIterator<Item = usize> + Clone,
    ) -> Result<()> {
        let second = active.map(|lane| rows[1][lane]);
        operation.check_divisors(second.clone())?;
        operation.apply(rows, out);
        self.work += operation.work(second);
        match (self.rounding, operation.kind, operation.total) {
            (Rounding::Stepwise, _, Some(total)) => {
                for word in out.iter_mut().filter(|word| **word != POISON) {
                    let rounded = total.float_bits(operation.to.float_value(*word));
                    *word = operation.to.float_bits(total.float_value(rounded));
                }
            }
            (Rounding::Perturbed(_), OpKind::ArithAddf | OpKind::ArithSubf, _) => {
                self.perturb(operation, rows, out);
            }
            _ => {}
        }
        Ok(())
    }

    /// The `word` of a wide accumulator as the type `to` of its sum.
    pub(crate) fn narrowed(&mut self, word: u64, to: Scalar) -> u64 {
        let value = f64::from_bits(word);
        if word == POISON { word } else { to.float_bits(value + self.rounding_error(value, to)) }
    }

    /// What to add to a sum of this type whose terms have this `magnitude`.
    pub(crate) fn rounding_error(&mut self, magnitude: f64, scalar: Scalar) -> f64 {
        match self.rounding {
            Rounding::Perturbed(_) if magnitude.is_normal() => {
                magnitude * error(scalar) * (2.0 * self.random.f64() - 1.0)
            }
            _ => -0.0,
        }
    }

    pub(crate) fn assert(&mut self, holds: bool, message: &str) -> Result<()> {
        if !self.assertions.contains(message) {
            self.assertions.insert(message.into());
        }
        if holds { Ok(()) } else { Err(Fault::Assertion(message.into()).into()) }
    }

    fn perturb(&mut self, operation: &Operation, [a, b, _]: [&[u64]; 3], sums: &mut [u64]) {
        let &Operation { kind, from, last, to, total, .. } = operation;
        let sign = if kind == OpKind::ArithSubf { -1.0 } else { 1.0 };
        let [a_error, b_error] = [from, last].map(|scalar| {
            // A part of a sum is rounded to the type of the whole.
            error(total.filter(|_| scalar != to).unwrap_or(scalar)) / f64::from(i32::MAX)
        });
        // A lone addition may join two sums into one.
        let summed = total.or((kind == OpKind::ArithAddf).then_some(to));
        let (huge, most) = (summed.map_or(f64::NAN, largest) / 64.0, largest(to));
        for ((sum, &a), &b) in sums.iter_mut().zip(a).zip(b).filter(|it| *it.0.0 != POISON) {
            let (a, b) = (from.float_value(a), sign * last.float_value(b));
            let random = self.random.u64(..);
            let error = a * a_error * f64::from(random as i32)
                + b * b_error * f64::from((random >> 32) as i32);
            let is_exact = error == 0.0 || (a == 0.0 || b == 0.0) && total.is_none();
            if a.abs() > huge && b.abs() > huge && a * b < 0.0 {
                // Where huge terms cancel, their order decides whether the sum overflows.
                *sum = POISON;
            } else if !is_exact && (a + b + error).abs() < most {
                *sum = to.float_bits(a + b + error);
            }
        }
    }
}

/// The largest relative error to add. Wide types have bits to spare, so theirs is many roundings.
fn error(scalar: Scalar) -> f64 {
    match scalar.width() {
        64 => 1e-14,
        32 => 2e-6,
        _ => scalar.float_value(scalar.bits_of(1) + 1) - 1.0,
    }
}

/// The largest finite number of a float type.
pub(crate) fn largest(scalar: Scalar) -> f64 {
    scalar.float_value(scalar.float_bits(f64::INFINITY).saturating_sub(1)).abs()
}
