//! Whether the shards of a result are the whole program's result.

use shardwright_ir::{OpId, Problem, Scalar};

use crate::devices::{Layout, Place};
use crate::error::Result;
use crate::tensor::{Dims, Element, Span, Tensor, for_each_index, shape_text};

/// How far a float may be from the expected one: `absolute + relative * |expected|`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// By default it follows the element type.
    pub relative: Option<f64>,
    /// By default it is the relative tolerance times a magnitude that is small for the result,
    /// plus what rounding is seen to do to the element.
    pub absolute: Option<f64>,
}

/// The first thing that differs.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("result {result} differs on device {device}: {difference}")]
pub struct Mismatch {
    /// The number of the result.
    pub result: usize,
    /// The op of the whole program that computes it.
    pub op: OpId,
    /// The device's linear index.
    pub device: usize,
    /// How it differs.
    pub difference: Difference,
}

/// How a shard differs from its part of the whole result.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum Difference {
    /// The shard has other sizes than its layout gives it.
    #[error("its shard has shape {}, not {}", shape_text(found), shape_text(expected))]
    Shape {
        /// What the layout says.
        expected: Dims,
        /// What the device returned.
        found: Dims,
    },
    /// The device returned nothing, another element type, or terms that cannot be combined.
    #[error("it has no shard of the result's type")]
    Type,
    /// An element differs.
    #[error("element {index:?} is {found}, but {expected} in the whole program")]
    Element {
        /// Its index in the whole result.
        index: Dims,
        /// The whole program's.
        expected: Element,
        /// The device's.
        found: Element,
    },
}

impl From<Mismatch> for Problem {
    fn from(mismatch: Mismatch) -> Problem {
        Problem::error(mismatch.op, mismatch.to_string())
    }
}

/// A result of the whole program, and how far each element of a right partition may be from it.
#[derive(Clone, Debug)]
pub struct Expected {
    pub(crate) whole: Tensor,
    relative: f64,
    absolute: f64,
    /// For each element, the most that other rounding has changed it, as an `f64`.
    noise: Option<Tensor>,
}

/// A few runs show only a part of what rounding can do.
const NOISE_MARGIN: f64 = 3.0;

impl Expected {
    /// The result `whole`, within `tolerance`.
    pub fn new(whole: Tensor, tolerance: Tolerance) -> Expected {
        let relative = tolerance.relative.unwrap_or(match whole.scalar() {
            Scalar::F64 => 1e-9,
            Scalar::F32 => 2e-4,
            Scalar::F16 => 1e-2,
            _ => 5e-2,
        });
        let absolute = tolerance.absolute.unwrap_or_else(|| relative * small_magnitude(&whole));
        Expected { whole, relative, absolute, noise: None }
    }

    /// Allows for as much as `other` differs, which is this result with sums rounded otherwise.
    pub fn allow_for(&mut self, other: &Tensor) {
        let zeros = || Tensor::new(Scalar::F64, other.shape(), vec![0; other.words().len()]);
        if other.shape() != self.whole.shape() {
            return;
        }
        let pairs = self.whole.elements().zip(other.elements());
        for (noise, (own, other)) in
            self.noise.get_or_insert_with(zeros).words_mut().iter_mut().zip(pairs)
        {
            let distance = match own.number().zip(other.number()) {
                _ if own.is_same(other) => 0.0,
                Some((own, other)) if (own - other).is_finite() => {
                    (own - other).abs().max(f64::MIN_POSITIVE)
                }
                _ => f64::INFINITY,
            };
            *noise = distance.max(f64::from_bits(*noise)).to_bits();
        }
    }

    /// Where the whole program's element is undefined, any other will do.
    fn admits(&self, expected: Element, found: Element, noise: f64) -> bool {
        match (expected.number(), found.number()) {
            (None, _) => true,
            (_, None) => false,
            _ if expected.is_same(found) || noise == f64::INFINITY => true,
            // An integer that rounding can change, such as the index of a maximum, proves nothing.
            _ if !self.whole.scalar().is_float() => noise > 0.0,
            // Their signs differ.
            (Some(0.0), Some(0.0)) => noise > 0.0,
            (Some(expected), Some(found)) => {
                let allowed = self.absolute + self.relative * expected.abs() + NOISE_MARGIN * noise;
                expected.is_finite() && (found - expected).abs() <= allowed
            }
        }
    }
}

/// A magnitude that nine tenths of the elements exceed, zeros aside. However many huge elements a
/// mask puts there, it stays within sight of the smallest.
fn small_magnitude(tensor: &Tensor) -> f64 {
    let magnitudes = tensor.elements().filter_map(Element::number).map(f64::abs);
    let mut magnitudes: Vec<f64> = magnitudes.filter(|number| number.is_normal()).collect();
    let Some(least) = magnitudes.iter().copied().reduce(f64::min) else { return 0.0 };
    let tenth = magnitudes.len() / 10;
    magnitudes.select_nth_unstable_by(tenth, f64::total_cmp).1.min(100.0 * least)
}

/// The first device whose shard is not its part of the result. Padding and halos may hold anything.
pub(crate) fn compare_shards(
    expected: &Expected,
    shards: &[&Tensor],
    layout: &Layout,
) -> Option<(usize, Difference)> {
    (0..Place::count(&layout.grid)).find_map(|rank| {
        let place = layout.place(rank, shards.len());
        let difference = place.and_then(|place| compare_shard(expected, shards, layout, &place));
        Some((rank, difference.unwrap_or(Some(Difference::Type))?))
    })
}

fn compare_shard(
    bounds: &Expected,
    shards: &[&Tensor],
    layout: &Layout,
    place: &Place<'_>,
) -> Result<Option<Difference>> {
    let whole = &bounds.whole;
    let (shard, windows) = (layout.finished(shards, place)?, layout.windows(whole.shape(), place));
    let expected: Dims = windows.iter().map(|window| window.shard_size()).collect();
    if shard.scalar() != whole.scalar() {
        return Ok(Some(Difference::Type));
    }
    if shard.shape() != &expected[..] {
        return Ok(Some(Difference::Shape { expected, found: shard.shape().into() }));
    }
    let (mut in_whole, mut in_shard) = (Vec::new(), Vec::new());
    for (window, &size) in windows.iter().zip(whole.shape()) {
        let real = window.size.min(size.saturating_sub(window.start));
        in_whole.push(Span::dense(window.start, real));
        in_shard.push(Span::dense(window.halo[0], real));
    }
    let (wanted, owned) = (whole.slice(&in_whole)?, shard.slice(&in_shard)?);
    let noise = bounds.noise.as_ref().map(|noise| noise.slice(&in_whole)).transpose()?;
    let mut noise = noise.iter().flat_map(Tensor::words).map(|&word| f64::from_bits(word));
    let mut pairs = wanted.elements().zip(owned.elements());
    let compared = for_each_index(wanted.shape(), |index| match pairs.next() {
        Some((expected, found)) if !bounds.admits(expected, found, noise.next().unwrap_or(0.0)) => {
            let index =
                index.iter().zip(&windows).map(|(index, window)| index + window.start).collect();
            Err(Difference::Element { index, expected, found })
        }
        _ => Ok(()),
    });
    Ok(compared.err())
}
