//! The windows of `convolution`, `reduce_window` and `select_and_scatter`, as one thing.

use std::borrow::Borrow;

use smallvec::SmallVec;

use super::matrix::matrix;
use crate::{Attr, AttrId, Body, Builder, DYNAMIC, Key, OpId, OpKind, Scalar, Table};

/// One [`Window`] for each spatial dimension of a convolution, or for each dimension of any other op.
pub type Windows = SmallVec<[Window; 4]>;

/// How a window moves along one dimension. The input is dilated first, and then padded.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Window {
    /// How many elements it reads. A convolution has this from its kernel, so it may be [`DYNAMIC`].
    pub size: i64,
    /// How far it moves at each step.
    pub stride: i64,
    /// The padding before the input. A negative one cuts.
    pub low: i64,
    /// The padding after it.
    pub high: i64,
    /// The distance between the elements of the input: `lhs_dilation` or `base_dilations`.
    pub base_dilation: i64,
    /// The distance between the elements that it reads: `rhs_dilation` or `window_dilations`.
    pub dilation: i64,
    /// Whether a convolution reads it backwards.
    pub is_reversed: bool,
}

impl Window {
    /// The windows of `op`, with the defaults for what it leaves out. `None` if it is malformed. Those of a
    /// `dynamic_conv` have no padding, because that is an operand.
    pub fn all_of(body: &Body<impl Borrow<Table>>, op: OpId) -> Option<Windows> {
        let operands = body.operands(op);
        let rank = body.shape(*operands.first()?).len();
        let list = |key, count: usize, default: i64| match body.array_attr(op, key) {
            [] => Some(SmallVec::<[i64; 4]>::from_elem(default, count)),
            list => (list.len() == count).then(|| list.into()),
        };
        let sizes = match body.attr(op, Key::DIMENSION_NUMBERS) {
            Some(Attr::Convolution(dims)) => {
                let kernel = body.shape(*operands.get(1)?);
                dims.kernel_spatial_dimensions
                    .iter()
                    .map(|&dim| kernel.get(dim).copied())
                    .collect::<Option<_>>()?
            }
            _ => list(Key::WINDOW_DIMENSIONS, rank, 1)?,
        };
        let (count, [bases, dilations]) = (sizes.len(), dilation_keys(body.kind(op)));
        let padding = match body.attr_id(op, Key::PADDING) {
            Some(_) => matrix(body, op, Key::PADDING).filter(|rows| rows.len() == count)?,
            None => vec![vec![0; 2]; count],
        };
        let (strides, reversals) =
            (list(Key::WINDOW_STRIDES, count, 1)?, list(Key::WINDOW_REVERSAL, count, 0)?);
        let (bases, dilations) = (list(bases, count, 1)?, list(dilations, count, 1)?);
        let window = |at: usize| {
            let &[low, high] = &padding[at][..] else { return None };
            let (size, stride, is_reversed) = (sizes[at], strides[at], reversals[at] != 0);
            Some(Window {
                size,
                stride,
                low,
                high,
                base_dilation: bases[at],
                dilation: dilations[at],
                is_reversed,
            })
        };
        (0..count).map(window).collect()
    }

    /// From its first element to its last, both included.
    pub fn extent(&self) -> i64 {
        dilated(self.size, self.dilation)
    }

    /// How many places it has in an input of this size, or [`DYNAMIC`].
    pub fn count(&self, input: i64) -> i64 {
        if input == DYNAMIC || self.size == DYNAMIC {
            return DYNAMIC;
        }
        let padded =
            dilated(input, self.base_dilation).saturating_add(self.low).saturating_add(self.high);
        if padded <= 0 || padded < self.extent() {
            0
        } else {
            ((padded - self.extent()) / self.stride).saturating_add(1)
        }
    }
}

fn dilated(size: i64, dilation: i64) -> i64 {
    if size > 0 { (size - 1).saturating_mul(dilation).saturating_add(1) } else { size }
}

fn is_convolution(kind: OpKind) -> bool {
    matches!(kind, OpKind::StablehloConvolution | OpKind::StablehloDynamicConv)
}

fn dilation_keys(kind: OpKind) -> [Key; 2] {
    match is_convolution(kind) {
        true => [Key::LHS_DILATION, Key::RHS_DILATION],
        false => [Key::BASE_DILATIONS, Key::WINDOW_DILATIONS],
    }
}

impl Builder {
    /// Every attribute in which an op of `kind` states its `windows`.
    pub fn window_entries(&mut self, kind: OpKind, windows: &[Window]) -> Vec<(Key, AttrId)> {
        let padding = Vec::from_iter(windows.iter().map(|it| [it.low, it.high]));
        let mut entries = vec![self.matrix_entry(Key::PADDING, &padding, 2)];
        let mut list = |key, ty, field: fn(&Window) -> i64| {
            entries.push((
                key,
                self.table_mut().array(ty, &Vec::from_iter(windows.iter().map(field))),
            ));
        };
        list(Key::WINDOW_STRIDES, Scalar::Int(64), |it| it.stride);
        match is_convolution(kind) {
            true => list(Key::WINDOW_REVERSAL, Scalar::Int(1), |it| it.is_reversed.into()),
            false => list(Key::WINDOW_DIMENSIONS, Scalar::Int(64), |it| it.size),
        }
        if kind != OpKind::StablehloSelectAndScatter {
            let [bases, dilations] = dilation_keys(kind);
            list(bases, Scalar::Int(64), |it| it.base_dilation);
            list(dilations, Scalar::Int(64), |it| it.dilation);
        }
        entries
    }
}
