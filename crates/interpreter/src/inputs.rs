//! Seeded random inputs.

use std::f64::consts::TAU;
use std::str::FromStr;

use fastrand::Rng;
use shardwright_ir::Scalar;

use crate::error::RunError;
use crate::program::{Parameter, Program};
use crate::scalar::largest;
use crate::tensor::{Dims, Tensor, element_count};

/// What is known about the values of one argument.
#[derive(Clone, Debug, PartialEq)]
pub enum Hint {
    /// `int LO HI`, `float LO HI`, `normal DEVIATION`, `positive`, `permutation` or `special`.
    Range(ValueRange),
    /// `shape 6x4`.
    Shape(Dims),
}

/// Which values are drawn. A range has its first bound, but not its second.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ValueRange {
    /// Whole numbers.
    Int(i64, i64),
    /// Any numbers.
    Float(f64, f64),
    /// Normal numbers around 0, with this deviation.
    Normal(f64),
    /// Each index of an element once.
    Permutation,
    /// Small whole numbers and zeros of either sign, with a few infinities, NaNs and huge numbers.
    Special,
}

/// A text that is no [`Hint`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "expected `int LO HI` or `float LO HI` with LO below HI, `normal DEVIATION`, `positive`, `permutation`, `special`, or a shape such as `shape 6x4`"
)]
pub struct HintError;

/// How floats without a range are drawn.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spread {
    /// From -1 to 1, so that every input matters.
    Uniform,
    /// Normal, and smaller in larger tensors, so that deep models do not saturate.
    Scaled,
    /// Like `Scaled`, without signs, for models that take roots or logarithms of their inputs.
    Positive,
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
            ["permutation"] => Some(Hint::Range(ValueRange::Permutation)),
            ["special"] => Some(Hint::Range(ValueRange::Special)),
            ["normal", deviation] => {
                let deviation = deviation.parse().ok().filter(|it: &f64| it.is_finite());
                deviation.map(ValueRange::Normal).map(Hint::Range)
            }
            ["float" | "uniform", low, high] => {
                let finite =
                    bounds::<f64>(low, high).filter(|(low, high)| (high - low).is_finite());
                finite.map(|(low, high)| Hint::Range(ValueRange::Float(low, high)))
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

/// Where the values of one argument come from.
#[derive(Clone, Debug, PartialEq)]
pub enum Input {
    /// These.
    Given(Tensor),
    /// They are drawn.
    Random {
        /// The sizes, none of them dynamic.
        shape: Dims,
        /// By default it follows the element type.
        range: Option<ValueRange>,
    },
}

impl Input {
    /// Random values for `parameter`, whose dynamic dimensions get `dynamic_size`.
    pub fn random(parameter: &Parameter, dynamic_size: usize) -> Input {
        let shape = parameter.shape.iter().map(|&size| size.try_into().unwrap_or(dynamic_size));
        Input::Random { shape: shape.collect(), range: None }
    }

    /// Follows `hint`, unless the values are given.
    pub fn follow(&mut self, hint: Hint) {
        match (self, hint) {
            (Input::Given(_), _) => {}
            (Input::Random { range, .. }, Hint::Range(hinted)) => *range = Some(hinted),
            (Input::Random { shape, .. }, Hint::Shape(hinted)) => *shape = hinted,
        }
    }

    /// The sizes of the tensor.
    pub fn shape(&self) -> &[usize] {
        match self {
            Input::Given(tensor) => tensor.shape(),
            Input::Random { shape, .. } => shape,
        }
    }
}

/// The arguments of `program`, one for each of `inputs`. No argument's values depend on another's.
pub fn draw_inputs(
    program: &Program<'_>,
    inputs: &[Input],
    seed: u64,
    spread: Spread,
) -> Result<Vec<Tensor>, RunError> {
    let mut seeds = Rng::with_seed(seed);
    let draw = |(input, parameter): (&Input, &Parameter)| {
        let mut random = seeds.fork();
        let (shape, range) = match input {
            Input::Given(tensor) => return Ok(tensor.clone()),
            Input::Random { shape, range } => (shape, range),
        };
        let scalar = parameter.scalar;
        let count = element_count(shape)?;
        let fan_in = count as f64 / shape.iter().max().map_or(1.0, |&size| size as f64);
        let deviation = (1.5 / fan_in.max(1.0).sqrt()).min(1.0);
        let is_positive = range.is_none() && spread == Spread::Positive;
        let range = range.unwrap_or(match scalar {
            Scalar::Int(1) => ValueRange::Int(0, 2),
            Scalar::Unsigned(_) => ValueRange::Int(0, 8),
            _ if !scalar.is_float() => ValueRange::Int(if is_positive { 1 } else { -4 }, 8),
            _ if spread == Spread::Uniform => ValueRange::Float(-1.0, 1.0),
            _ => ValueRange::Normal(deviation),
        });
        let word = |position: usize| match range {
            ValueRange::Int(low, high) => {
                scalar.bits_of(random.i64(low..high.max(low.saturating_add(1))))
            }
            ValueRange::Float(low, high) => nearest(scalar, low + (high - low) * random.f64()),
            ValueRange::Normal(deviation) => {
                let number = deviation * normal(&mut random);
                nearest(scalar, if is_positive { number.abs() } else { number })
            }
            ValueRange::Permutation => scalar.bits_of(position as i64),
            ValueRange::Special => special(&mut random, scalar, count),
        };
        let mut words: Vec<u64> = (0..count).map(word).collect();
        if range == ValueRange::Permutation {
            random.shuffle(&mut words);
        }
        Ok(Tensor::new(scalar, shape, words))
    };
    program.at_entry(inputs.iter().zip(&program.parameters()?).map(draw).collect())
}

/// One of `count` elements. Only about two are extreme, so that most sums stay finite.
fn special(random: &mut Rng, scalar: Scalar, count: usize) -> u64 {
    let sign = if random.bool() { 1.0 } else { -1.0 };
    if random.usize(..count.max(8)) >= 2 {
        return nearest(scalar, sign * f64::from(random.u8(0..4)));
    }
    if !scalar.is_float() {
        return [scalar.mask(), scalar.mask() / 2, scalar.mask() / 2 + 1][random.usize(..3)];
    }
    scalar.float_bits(sign * [f64::NAN, f64::INFINITY, 0.75 * largest(scalar)][random.usize(..3)])
}

fn nearest(scalar: Scalar, value: f64) -> u64 {
    if scalar.is_float() { scalar.float_bits(value) } else { scalar.bits_of(value.round() as i64) }
}

/// The Box-Muller transform.
fn normal(random: &mut Rng) -> f64 {
    (-2.0 * libm::log(1.0 - random.f64())).sqrt() * libm::cos(TAU * random.f64())
}
