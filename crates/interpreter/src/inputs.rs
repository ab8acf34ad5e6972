//! Seeded random inputs.

use std::f64::consts::TAU;
use std::str::FromStr;

use fastrand::Rng;
use shardwright_ir::Scalar;

use crate::error::{Fault, RunError};
use crate::program::{Parameter, Program};
use crate::tensor::{Dims, Tensor, shape_fits, shape_text};

/// The size of a dynamic dimension, unless a [`Hint`] gives one.
pub(crate) const DYNAMIC_SIZE: usize = 8;

/// What is known about the values of one argument.
#[derive(Clone, Debug, PartialEq)]
pub enum Hint {
    /// `int LO HI`, `float LO HI` or `positive`.
    Range(ValueRange),
    /// `shape 6x4`.
    Shape(Dims),
}

/// Values from the first bound up to, but without, the second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueRange {
    /// Whole numbers.
    Int(i64, i64),
    /// Any numbers.
    Float(f64, f64),
}

/// A text that is no [`Hint`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected `int LO HI` or `float LO HI` with LO below HI, `positive`, or a shape such as `shape 6x4`"
)]
pub struct HintError;

/// How floats without a range are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// From -1 to 1, so that every input matters.
    Uniform,
    /// Normal, and smaller in larger tensors, so that deep models do not saturate.
    Scaled,
}

impl FromStr for Hint {
    type Err = HintError;

    fn from_str(text: &str) -> Result<Hint, HintError> {
        fn bounds<T: FromStr + PartialOrd>(low: &str, high: &str) -> Option<(T, T)> {
            low.parse().ok().zip(high.parse().ok()).filter(|(low, high)| low < high)
        }
        let hint = match text.split_whitespace().collect::<Vec<_>>()[..] {
            ["positive"] => Some(Hint::Range(ValueRange::Float(0.5, 1.5))),
            ["int", low, high] => {
                bounds(low, high).map(|(low, high)| Hint::Range(ValueRange::Int(low, high)))
            }
            ["float", low, high] => {
                bounds(low, high).map(|(low, high)| Hint::Range(ValueRange::Float(low, high)))
            }
            ["shape", sizes] => sizes
                .split('x')
                .map(|size| size.parse().ok())
                .collect::<Option<_>>()
                .map(Hint::Shape),
            _ => None,
        };
        hint.ok_or(HintError)
    }
}

/// One input per argument of `program`: the `given` one, or random values. A later hint for an
/// argument overrides an earlier one, and no argument's values depend on another's.
pub fn random_inputs(
    program: &Program<'_>,
    hints: &[(usize, Hint)],
    given: &[Option<Tensor>],
    seed: u64,
    spread: Spread,
) -> Result<Vec<Tensor>, RunError> {
    let mut seeds = Rng::with_seed(seed);
    let input = |(number, parameter): (usize, &Parameter)| {
        let mut random = seeds.fork();
        if let Some(Some(tensor)) = given.get(number) {
            return Ok(tensor.clone());
        }
        let mut shape: Dims =
            parameter.shape.iter().map(|&size| size.try_into().unwrap_or(DYNAMIC_SIZE)).collect();
        let mut range = None;
        for (_, hint) in hints.iter().filter(|hint| hint.0 == number) {
            match hint {
                Hint::Range(hinted) => range = Some(*hinted),
                Hint::Shape(hinted) => shape.clone_from(hinted),
            }
        }
        if !shape_fits(&shape, &parameter.shape) {
            let (declared, shape) = (shape_text(&parameter.shape), shape_text(&shape));
            return Err(Fault::Interface(format!(
                "argument {number}, typed {declared}, cannot have shape {shape}"
            ))
            .into());
        }
        let scalar = parameter.scalar;
        let range = range.or(default_range(scalar, spread));
        let fan_in = shape.iter().map(|&size| size as f64).product::<f64>()
            / shape.iter().max().map_or(1.0, |&size| size as f64);
        let deviation = (1.5 / fan_in.max(1.0).sqrt()).min(1.0);
        Tensor::generate(scalar, &shape, |_| {
            Ok(match range {
                Some(ValueRange::Int(low, high)) => {
                    scalar.bits_of(random.i64(low..high.max(low.saturating_add(1))))
                }
                Some(ValueRange::Float(low, high)) => {
                    nearest(scalar, low + (high - low) * random.f64())
                }
                None => nearest(scalar, deviation * normal(&mut random)),
            })
        })
    };
    program.at_entry(program.parameters()?.iter().enumerate().map(input).collect())
}

fn default_range(scalar: Scalar, spread: Spread) -> Option<ValueRange> {
    match scalar {
        Scalar::Int(1) => Some(ValueRange::Int(0, 2)),
        _ if !scalar.is_float() => Some(ValueRange::Int(-4, 8)),
        _ => (spread == Spread::Uniform).then_some(ValueRange::Float(-1.0, 1.0)),
    }
}

fn nearest(scalar: Scalar, value: f64) -> u64 {
    if scalar.is_float() { scalar.float_bits(value) } else { scalar.bits_of(value.round() as i64) }
}

/// The Box-Muller transform.
fn normal(random: &mut Rng) -> f64 {
    (-2.0 * libm::log(1.0 - random.f64())).sqrt() * libm::cos(TAU * random.f64())
}
