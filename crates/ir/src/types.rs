//! Types.

use std::fmt;

use smallvec::SmallVec;

use crate::float::{Format, SmallFloat};
use crate::{AttrId, TypeId};

/// MLIR's marker for a size, offset or index that is known only at run time.
pub const DYNAMIC: i64 = i64::MIN;

/// The sizes of a tensor's dimensions; some may be [`DYNAMIC`].
pub type Shape = SmallVec<[i64; 5]>;

/// A type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Type {
    /// An integer, an index or a float.
    Scalar(Scalar),
    /// `complex<T>`.
    Complex(Scalar),
    /// A ranked tensor.
    Tensor(Shaped),
    /// `tensor<*xT>`.
    UnrankedTensor(TypeId),
    /// A vector of fixed size.
    Vector(Shaped),
    /// `(inputs) -> results`.
    Function {
        /// The argument types.
        inputs: Box<[TypeId]>,
        /// The result types.
        results: Box<[TypeId]>,
    },
    /// `tuple<..>`.
    Tuple(Box<[TypeId]>),
    /// `!stablehlo.token`.
    Token,
    /// `!shard.sharding`.
    Sharding,
    /// `!tosa.shape<rank>`.
    TosaShape(u32),
    /// Any other type, as it was written.
    Opaque(Box<str>),
}

/// A shape and an element type.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Shaped {
    /// The size of each dimension.
    pub shape: Shape,
    /// The element type.
    pub element: TypeId,
    /// A tensor's encoding attribute.
    pub encoding: Option<AttrId>,
}

impl Shaped {
    /// Whether every size is known.
    pub fn is_static(&self) -> bool {
        !self.shape.contains(&DYNAMIC)
    }

    /// The number of elements, if every size is known and the product fits.
    pub fn element_count(&self) -> Option<u64> {
        self.shape.iter().try_fold(1u64, |count, &size| count.checked_mul(size.try_into().ok()?))
    }
}

/// A type whose values we can compute with.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Scalar {
    /// `iN`, of at most 64 bits.
    Int(u8),
    /// `siN`.
    Signed(u8),
    /// `uiN`.
    Unsigned(u8),
    /// `index`, of 64 bits.
    Index,
    /// Any other float of fewer than 32 bits. Not all have infinities, NaN or even a zero.
    Small(SmallFloat),
    /// `f16`.
    F16,
    /// `bf16`.
    Bf16,
    /// `f32`.
    F32,
    /// `f64`.
    F64,
}

impl Scalar {
    /// The width in bits.
    pub fn width(self) -> u32 {
        match self {
            Scalar::Int(width) | Scalar::Signed(width) | Scalar::Unsigned(width) => width.into(),
            Scalar::Small(small) => small.format().width(),
            Scalar::F16 | Scalar::Bf16 => 16,
            Scalar::F32 => 32,
            Scalar::Index | Scalar::F64 => 64,
        }
    }

    /// The bytes that one element takes in memory.
    pub fn bytes(self) -> u32 {
        self.width().div_ceil(8).next_power_of_two()
    }

    /// Whether this is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Scalar::Small(_) | Scalar::F16 | Scalar::Bf16 | Scalar::F32 | Scalar::F64)
    }

    /// The bit pattern of `value` rounded to this floating-point type.
    pub fn float_bits(self, value: f64) -> u64 {
        match self {
            Scalar::Small(small) => small.format().round(value),
            Scalar::F16 => Format::F16.round(value),
            Scalar::Bf16 => Format::BF16.round(value),
            Scalar::F32 => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        }
    }

    /// The number that a bit pattern of this floating-point type stands for.
    pub fn float_value(self, bits: u64) -> f64 {
        match self {
            Scalar::Small(small) => small.format().value(bits),
            Scalar::F16 => Format::F16.value(bits),
            Scalar::Bf16 => Format::BF16.value(bits),
            Scalar::F32 => f32::from_bits(bits as u32).into(),
            _ => f64::from_bits(bits),
        }
    }

    /// The bit pattern of `value` in this type: its low bits, or the nearest float.
    pub fn bits_of(self, value: i64) -> u64 {
        if self.is_float() { self.float_bits(value as f64) } else { value as u64 & self.mask() }
    }

    /// The integer that a bit pattern stands for. `i1` and `uiN` have no sign.
    pub fn int_value(self, bits: u64) -> i64 {
        if matches!(self, Scalar::Unsigned(_) | Scalar::Int(0 | 1) | Scalar::Signed(0)) {
            return (bits & self.mask()) as i64;
        }
        let unused = 64 - self.width();
        (bits << unused) as i64 >> unused
    }

    /// The bit pattern with every bit of this type set.
    pub fn mask(self) -> u64 {
        u64::MAX.checked_shr(64 - self.width()).unwrap_or(0)
    }
}

/// As MLIR writes it.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Int(width) => write!(f, "i{width}"),
            Scalar::Signed(width) => write!(f, "si{width}"),
            Scalar::Unsigned(width) => write!(f, "ui{width}"),
            Scalar::Index => f.write_str("index"),
            Scalar::Small(small) => f.write_str(small.name()),
            Scalar::F16 => f.write_str("f16"),
            Scalar::Bf16 => f.write_str("bf16"),
            Scalar::F32 => f.write_str("f32"),
            Scalar::F64 => f.write_str("f64"),
        }
    }
}
