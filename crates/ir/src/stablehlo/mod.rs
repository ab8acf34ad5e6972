//! Reading and writing the structured attributes of StableHLO and CHLO.
//!
//! An op has the operands and attributes of its generic form, so plain ones are read with
//! [`Body::array_attr`] and [`Body::int_attr`] under their [`Key`]. Each type here has `of(body, op)`, and
//! [`Builder::entry_of`](crate::Builder::entry_of) takes it as a value. On an op that has passed the verifier,
//! what the op needs is there, and every dimension that it names exists.

mod build;
mod matrix;
mod window;

use std::borrow::Borrow;
use std::sync::Arc;

pub use matrix::matrix;
pub use window::{Window, Windows};

pub use crate::attr::hlo::{
    ChannelHandle, ComparisonDirection, ComparisonType, ConvolutionDimensions, Dims, DotAlgorithm,
    DotDimensions, FftType, Field, GatherDimensions, RaggedDotDimensions, Record, RngAlgorithm,
    RngDistribution, ScatterDimensions, Transpose,
};
use crate::sdy::{Mesh, MeshRef};
use crate::{Attr, Body, Key, OpId, OpKind, Table};

macro_rules! views {
    ($($type:ident is $variant:ident under $key:ident;)*) => {$(
        impl $type {
            /// Those of `op`.
            pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<&$type> {
                match body.attr(op, Key::$key)? {
                    Attr::$variant(record) => Some(record),
                    _ => None,
                }
            }
        }

        impl From<$type> for Attr {
            fn from(record: $type) -> Attr {
                Attr::$variant(Box::new(record))
            }
        }
    )*};
    ($($type:ident named $name:literal under $key:ident;)*) => {$(
        impl $type {
            /// That of `op`.
            pub fn of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<$type> {
                $type::from_name(body.text_attr(op, Key::$key)?)
            }
        }

        impl From<$type> for Attr {
            fn from(case: $type) -> Attr {
                Attr::Enum { name: concat!("stablehlo ", $name), case: case.name().into() }
            }
        }
    )*};
}

views! {
    DotDimensions is Dot under DOT_DIMENSION_NUMBERS;
    DotAlgorithm is DotAlgorithm under ALGORITHM;
    RaggedDotDimensions is RaggedDot under RAGGED_DOT_DIMENSION_NUMBERS;
    ConvolutionDimensions is Convolution under DIMENSION_NUMBERS;
    GatherDimensions is Gather under DIMENSION_NUMBERS;
    ScatterDimensions is Scatter under SCATTER_DIMENSION_NUMBERS;
    ChannelHandle is Channel under CHANNEL_HANDLE;
}

views! {
    ComparisonDirection named "comparison_direction" under COMPARISON_DIRECTION;
    ComparisonType named "comparison_type" under COMPARE_TYPE;
    FftType named "fft_type" under FFT_TYPE;
    Transpose named "transpose" under TRANSPOSE_A;
    RngAlgorithm named "rng_algorithm" under RNG_ALGORITHM;
    RngDistribution named "rng_distribution" under RNG_DISTRIBUTION;
}

/// The dimensions below `rank` that are in none of `lists`, in order.
pub fn other_dims(rank: usize, lists: &[&[usize]]) -> Dims {
    (0..rank).filter(|dim| !lists.iter().any(|list| list.contains(dim))).collect()
}

impl RaggedDotDimensions {
    /// Those of the same product without any groups.
    pub fn without_groups(&self) -> DotDimensions {
        DotDimensions {
            lhs_batching_dimensions: self.lhs_batching_dimensions.clone(),
            rhs_batching_dimensions: self.rhs_batching_dimensions.clone(),
            lhs_contracting_dimensions: self.lhs_contracting_dimensions.clone(),
            rhs_contracting_dimensions: self.rhs_contracting_dimensions.clone(),
        }
    }
}

impl DotDimensions {
    /// Those of a `dot_general`, or those that a `dot` implies.
    pub fn of_any_dot(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<DotDimensions> {
        if body.kind(op) != OpKind::StablehloDot {
            return DotDimensions::of(body, op).cloned();
        }
        let last = body.shape(*body.operands(op).first()?).len().checked_sub(1)?;
        Some(DotDimensions {
            lhs_contracting_dimensions: Dims::from_slice(&[last]),
            rhs_contracting_dimensions: Dims::from_slice(&[0]),
            ..DotDimensions::default()
        })
    }

    /// The dimensions of a left operand of this rank that the result has after its batch dimensions.
    pub fn lhs_free(&self, rank: usize) -> Dims {
        other_dims(rank, &[&self.lhs_batching_dimensions, &self.lhs_contracting_dimensions])
    }

    /// The dimensions of a right operand of this rank that the result ends with.
    pub fn rhs_free(&self, rank: usize) -> Dims {
        other_dims(rank, &[&self.rhs_batching_dimensions, &self.rhs_contracting_dimensions])
    }
}

impl GatherDimensions {
    /// For each of `offset_dims`, the dimension that it runs along in an operand of this rank.
    pub fn sliced_dims(&self, rank: usize) -> Dims {
        other_dims(rank, &[&self.collapsed_slice_dims, &self.operand_batching_dims])
    }

    /// For each dimension of a result of this rank that is none of `offset_dims`: that dimension, and the
    /// one of the indices that it runs along.
    pub fn batch_dims(&self, rank: usize) -> impl Iterator<Item = (usize, usize)> {
        let of_indices = (0..).filter(|&dim| dim != self.index_vector_dim);
        other_dims(rank, &[&self.offset_dims]).into_iter().zip(of_indices)
    }
}

impl ScatterDimensions {
    /// The gather that reads what this writes: the inputs are its operand, and the updates its result.
    pub fn as_gather(&self) -> GatherDimensions {
        GatherDimensions {
            offset_dims: self.update_window_dims.clone(),
            collapsed_slice_dims: self.inserted_window_dims.clone(),
            operand_batching_dims: self.input_batching_dims.clone(),
            start_indices_batching_dims: self.scatter_indices_batching_dims.clone(),
            start_index_map: self.scatter_dims_to_operand_dims.clone(),
            index_vector_dim: self.index_vector_dim,
        }
    }
}

/// Whether the Boolean or unit attribute `key` of `op`, such as `has_side_effect`, is set.
pub fn flag(body: &Body<impl Borrow<Table>>, op: OpId, key: Key) -> bool {
    body.attr_id(op, key).is_some() && body.int_attr(op, key) != Some(0)
}

/// The dimension that a `sort` orders. The text may leave it out, or count it from the end.
pub fn sort_dimension(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<usize> {
    let rank = body.shape(*body.operands(op).first()?).len() as i64;
    let dimension = body.int_attr(op, Key::DIMENSION).unwrap_or(-1);
    (-rank..rank).contains(&dimension).then(|| dimension.rem_euclid(rank) as usize)
}

/// The devices of each group of a collective. `mesh` finds a mesh by its symbol.
pub fn replica_groups(
    body: &Body<impl Borrow<Table>>,
    op: OpId,
    mesh: impl FnOnce(&str) -> Option<Arc<Mesh>>,
) -> Option<Vec<Vec<i64>>> {
    if let Attr::MeshAxes(named) = body.attr(op, Key::REPLICA_GROUPS)? {
        return match &named.mesh {
            MeshRef::Symbol(name) => mesh(name)?.groups(&named.axes),
            MeshRef::Inline(mesh) => mesh.groups(&named.axes),
        };
    }
    let mut groups = matrix(body, op, Key::REPLICA_GROUPS)?;
    // Shorter groups are filled with -1.
    groups.iter_mut().for_each(|group| group.retain(|&device| device != -1));
    Some(groups)
}

/// The op that is all that region number `region` of `op` does: it takes the two arguments in order, and its
/// result is returned.
pub fn reducer_op(body: &Body<impl Borrow<Table>>, op: OpId, region: usize) -> Option<OpId> {
    let block = body.region_entry(op, region)?;
    let (&[only, _], arguments @ &[_, _]) = (body.ops(block), body.arguments(block)) else {
        return None;
    };
    let is_all = body.operands(only) == arguments
        && body.results(only).eq(body.yielded(block).iter().copied());
    is_all.then_some(only)
}
