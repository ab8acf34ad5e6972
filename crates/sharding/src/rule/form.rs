//! The parts of a rule.

use shardwright_ir::{Scalar, Table, TypeId};
use smallvec::SmallVec;

use super::{Factor, ShardingOption};
use crate::layout::element_bytes;
use crate::{Axes, Combiner, Layout};

/// What a rule says about one of its factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct FactorInfo {
    /// What splitting it means.
    pub kind: FactorKind,
    /// Whether it may be split only so that there is no padding.
    pub exact: bool,
    /// Whether it may be split only so that each device has a single run of it.
    pub contiguous: bool,
    /// It may be cut only at multiples of this.
    pub unit: i64,
    /// Whether the op reads only one of its indices at a time, so that it neither adds nor shares work.
    pub is_lookup: bool,
}

impl FactorInfo {
    /// A factor that may be split in any way that its kind allows.
    pub fn new(kind: FactorKind) -> FactorInfo {
        FactorInfo { kind, exact: false, contiguous: false, unit: 1, is_lookup: false }
    }
}

/// What splitting a factor means.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum FactorKind {
    /// Each device computes its own elements.
    Parallel,
    /// The devices' results must be combined. See [`Port::combiner`].
    Reduction,
    /// It cannot be split.
    Fixed,
}

/// An operand or a result of a rule.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Port {
    /// The element type, if we can compute with it.
    pub scalar: Option<Scalar>,
    /// The size of an element; 1 if that is not known.
    pub element_bytes: u8,
    /// How each dimension is indexed.
    pub dims: SmallVec<[Access; 4]>,
    /// What the op does with it.
    pub role: Role,
    /// On a result or an accumulator: how it combines over a split reduction, which leaves it partial.
    /// A result without one comes out finished, because the op exchanges what it needs itself.
    pub combiner: Option<Combiner>,
    /// Where its shape starts among the sizes of a rule.
    pub(super) first_size: u32,
    /// An earlier port that every option splits in the same way.
    pub(super) alike: Option<u8>,
}

impl Port {
    /// A port of type `ty` that every device needs all of.
    #[inline]
    pub fn whole(table: &Table, ty: TypeId) -> Port {
        let (tensor, scalar) = (table.tensor(ty), table.scalar(ty));
        Port {
            scalar,
            element_bytes: scalar.map_or_else(|| element_bytes(table, ty), |it| it.bytes() as u8),
            dims: match tensor.map_or(0, |tensor| tensor.shape.len()) {
                rank @ ..=4 => SmallVec::from_buf_and_len([Access::Whole; 4], rank),
                rank => SmallVec::from_elem(Access::Whole, rank),
            },
            role: if tensor.is_some() { Role::Data } else { Role::Scalar },
            combiner: None,
            first_size: 0,
            alike: None,
        }
    }
}

/// How the index of a dimension follows from the factors.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Access {
    /// Every device needs all of it.
    Whole,
    /// It is the factor's index.
    Factor(Factor),
    /// It is `factor / stride % size`: one of the dimensions that a reshape merges or makes.
    Digit {
        /// The flattened range.
        factor: Factor,
        /// The product of the less significant sizes, which may be dynamic.
        stride: i64,
        /// Whether no digit is more significant, so that padding goes here.
        major: bool,
    },
    /// It takes the `extent` values from `stride * factor + offset`, which may lie outside the tensor.
    /// If the factor is split, the operand arrives as [`Tiling::Window`](crate::Tiling::Window) describes.
    Window {
        /// The position of the window.
        factor: Factor,
        /// Not 0; negative in a reversal.
        stride: i64,
        /// The first index for position 0.
        offset: i64,
        /// The size of the window, with its dilation.
        extent: i64,
    },
    /// It is `(factor - offset) / stride` where that divides, as in a strided insertion. If the factor
    /// is split, the operand arrives in windows that hold at least those indices.
    Spaced {
        /// The position in the result.
        factor: Factor,
        /// At least 2.
        stride: i64,
        /// Where index 0 goes.
        offset: i64,
        /// How many positions each index of the factor reads, from its own on.
        extent: i64,
    },
    /// For each index of `factor` it lies in a known span, as a computed position does. If the factor is
    /// split, the operand arrives in the smallest windows that cover those.
    Listed {
        /// The position in the result.
        factor: Factor,
        /// The number of its entry in [`Rule::spans`](super::Rule::spans).
        spans: u8,
    },
    /// It is the one index `offset`, which one device has. Either `sum` is split and the others add
    /// nothing to that row, or the row is sent to the device that has the only index of `position`.
    Row {
        /// A reduction over the dimension.
        sum: Factor,
        /// A factor of size 1.
        position: Factor,
        /// The index.
        offset: i64,
    },
}

impl Access {
    /// The factor that it follows.
    #[inline]
    pub fn factor(self) -> Option<Factor> {
        match self {
            Access::Whole => None,
            Access::Factor(factor)
            | Access::Digit { factor, .. }
            | Access::Window { factor, .. }
            | Access::Spaced { factor, .. }
            | Access::Listed { factor, .. }
            | Access::Row { sum: factor, .. } => Some(factor),
        }
    }

    /// The plain access that a [`Access::Row`] is under `option`. Any other stays as it is.
    #[inline]
    #[must_use]
    pub fn under(self, option: &ShardingOption) -> Access {
        match self {
            Access::Row { sum, position, .. } if option.splits.of(position).is_empty() => {
                sum.into()
            }
            Access::Row { position, offset, .. } => {
                Access::Window { factor: position, stride: 1, offset, extent: 1 }
            }
            other => other,
        }
    }
}

impl From<Factor> for Access {
    fn from(factor: Factor) -> Access {
        Access::Factor(factor)
    }
}

/// What an op does with a port.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// It reads or writes the elements.
    Data,
    /// It is added once to a reduction, as an init or a bias is. Under a split reduction it arrives
    /// partial: on the group's first device, and neutral on the others.
    Accumulator,
    /// It gives a result its shape, and its elements are not read.
    Destination,
    /// Only its sizes are read, so it arrives in any layout.
    Shape,
    /// It is no ranked tensor, and is the same on every device.
    Scalar,
}

/// A set of operands in which an op is linear: if they are all partial and the others are not, so is every result.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Linear {
    /// One bit per operand.
    pub operands: u32,
    /// The combiner for which it holds. `None`, for an op that only moves elements, means all.
    pub combiner: Option<Combiner>,
}

impl Linear {
    /// Whether operand number `operand` is in the set.
    pub fn includes(self, operand: usize) -> bool {
        operand < 32 && self.operands >> operand & 1 == 1
    }
}

/// How much it matters that an op is computed more than once.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Effort {
    /// About one step per element.
    #[default]
    Light,
    /// A matrix product or a convolution.
    Contraction,
    /// The op has no rule, and runs whole on gathered operands.
    Unknown,
}

/// Which tilings an op can compute in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Tilings {
    /// None.
    #[default]
    None,
    /// Any, as an elementwise op that ignores positions can.
    Any,
    /// The windows that its user reads, as a pad can. A convolution's halo is then exchanged once.
    Windows,
}

/// The border of a region whose body is already split along some axes. The factors are the dimensions inside.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manual {
    /// The port that is outside the region.
    pub port: usize,
    /// What that port has on `axes`.
    pub layout: Layout,
    /// The axes that no option may use.
    pub axes: Axes,
}
