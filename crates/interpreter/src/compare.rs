//! Whether the shards of a result are the whole program's result.

use shardwright_ir::{OpId, Problem, Scalar};

use crate::devices::{Layout, Place};
use crate::error::Result;
use crate::tensor::{Dims, Element, Span, Tensor, for_each_index, shape_text};

/// How far a float may be from the expected one: `absolute + relative * |expected|`.
/// Integers must be equal.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Tolerance {
    /// By default it follows the element type.
    pub relative: Option<f64>,
    /// By default it is the relative tolerance times the result's largest finite magnitude.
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

/// A [`Tolerance`] for one result.
struct Bounds {
    relative: f64,
    absolute: f64,
}

impl Bounds {
    fn new(tolerance: Tolerance, whole: &Tensor) -> Bounds {
        let relative = tolerance.relative.unwrap_or(match whole.scalar() {
            Scalar::Bf16 => 5e-2,
            Scalar::F16 => 1e-2,
            Scalar::F64 => 1e-9,
            _ => 2e-4,
        });
        let finite =
            whole.elements().filter_map(Element::number).filter(|number| number.is_finite());
        let scale = finite.fold(0.0, |largest, number| number.abs().max(largest));
        Bounds { relative, absolute: tolerance.absolute.unwrap_or(relative * scale) }
    }

    /// Where the whole program's element is undefined, any other will do.
    fn admit(&self, expected: Element, found: Element, scalar: Scalar) -> bool {
        match (expected.number(), found.number()) {
            (None, _) => true,
            (Some(expected), Some(found)) if scalar.is_float() => {
                let allowed = self.absolute + self.relative * expected.abs();
                let is_close = expected.is_finite() && (found - expected).abs() <= allowed;
                is_close || found == expected || found.is_nan() && expected.is_nan()
            }
            _ => found == expected,
        }
    }
}

/// The first device whose shard is not its part of `whole`. Padding and halos may hold anything.
pub(crate) fn compare_shards(
    whole: &Tensor,
    shards: &[&Tensor],
    layout: &Layout,
    tolerance: Tolerance,
) -> Option<(usize, Difference)> {
    let (bounds, devices) = (Bounds::new(tolerance, whole), Place::count(&layout.grid));
    (0..devices).find_map(|rank| {
        let place = Place::of(&layout.grid, rank, shards.len());
        let difference =
            place.and_then(|place| compare_shard(whole, shards, layout, &place, &bounds));
        Some((rank, difference.unwrap_or(Some(Difference::Type))?))
    })
}

fn compare_shard(
    whole: &Tensor,
    shards: &[&Tensor],
    layout: &Layout,
    place: &Place<'_>,
    bounds: &Bounds,
) -> Result<Option<Difference>> {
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
    let mut pairs = wanted.elements().zip(owned.elements());
    let compared = for_each_index(wanted.shape(), |index| match pairs.next() {
        Some((expected, found)) if !bounds.admit(expected, found, whole.scalar()) => {
            let index =
                index.iter().zip(&windows).map(|(index, window)| index + window.start).collect();
            Err(Difference::Element { index, expected, found })
        }
        _ => Ok(()),
    });
    Ok(compared.err())
}
