//! The ops that generated programs are made of. Each function writes one op and its operands.
//!
//! An op that jumps (a comparison, a rounding) takes only exact values, so that a sum in another
//! order cannot change its result by more than rounding does.

pub(super) mod arith;
mod chains;
pub(super) mod control;
mod generic;
mod named;
mod narrow;
mod nests;
pub(super) mod positions;
pub(super) mod tensor;
mod tosa;

use super::generator::{Generator, Writer};
use super::program::list;

/// A family is drawn first, and then one of its ops.
pub(crate) const FAMILIES: &[&[Writer]] = &[
    arith::OPS,
    generic::OPS,
    generic::OPS,
    named::OPS,
    narrow::OPS,
    tensor::OPS,
    tensor::OPS,
    tosa::OPS,
    tosa::OPS,
    control::OPS,
    chains::OPS,
    nests::OPS,
    positions::OPS,
];

/// A random window over a dimension.
struct Window {
    size: usize,
    stride: usize,
    dilation: usize,
    /// How many times it fits.
    count: usize,
}

impl Window {
    /// `is_flush` asks that the last window end where the dimension does.
    fn random(g: &mut Generator, length: usize, most_dilation: usize, is_flush: bool) -> Window {
        loop {
            let (size, stride, dilation) =
                (g.between(1..=3), g.choose(&[1, 1, 2, 3]), g.between(1..=most_dilation));
            if let Some(room) = length.checked_sub((size - 1) * dilation + 1)
                && (!is_flush || room.is_multiple_of(stride))
            {
                return Window { size, stride, dilation, count: room / stride + 1 };
            }
        }
    }
}

/// A random shape with `count` elements.
pub(super) fn factors(g: &mut Generator, mut count: usize, rank: usize) -> Vec<usize> {
    let mut shape = Vec::new();
    for _ in 1..rank {
        let size =
            g.choose(&(1..=count).filter(|&size| count.is_multiple_of(size)).collect::<Vec<_>>());
        shape.push(size);
        count /= size;
    }
    shape.push(count);
    g.permutation(rank).into_iter().map(|position| shape[position]).collect()
}

fn identity(rank: usize) -> Vec<usize> {
    (0..rank).collect()
}

/// The map from `rank` loops to those in `dims`.
fn map(rank: usize, dims: &[usize]) -> String {
    let names = |dims: &[usize]| list(dims.iter().map(|dim| format!("d{dim}")));
    format!("affine_map<({}) -> ({})>", names(&identity(rank)), names(dims))
}
