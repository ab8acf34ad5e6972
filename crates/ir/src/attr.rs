//! Attributes.

use smallvec::SmallVec;

use crate::{AffineMap, Key, Scalar, SharedText, TypeId};

/// An attribute in a [`Table`](crate::Table). Equal attributes of one table have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AttrId(pub(crate) u32);

impl AttrId {
    /// The empty dictionary, in every table.
    pub const EMPTY: AttrId = AttrId(0);
    /// `unit`, in every table.
    pub const UNIT: AttrId = AttrId(1);

    /// A small number for dense side tables; below [`Table::attr_count`](crate::Table::attr_count).
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An attribute.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Attr {
    /// `unit`.
    Unit,
    /// An integer, a Boolean (`i1`) or a float.
    Number {
        /// The bit pattern, with zeros above the type's width.
        bits: u64,
        /// Its type.
        ty: Scalar,
    },
    /// A string, without escapes. One that is not UTF-8 is [`Attr::Opaque`].
    String(Box<str>),
    /// `@name`. A nested reference is [`Attr::Opaque`].
    Symbol(Box<str>),
    /// A type.
    Type(TypeId),
    /// `[a, b]`.
    List(SmallVec<[AttrId; 6]>),
    /// `{key = value}`, sorted by [`Key`] id. Made by [`Table::dictionary`](crate::Table::dictionary).
    Dictionary(SmallVec<[(Key, AttrId); 3]>),
    /// `array<i64: 1, 2>`. Floats are stored as bit patterns.
    Array(Scalar, SmallVec<[i64; 3]>),
    /// `affine_map<..>`.
    Map(AffineMap),
    /// `dense<literal> : ty`. [`Elements`](crate::Elements) decodes it.
    Dense {
        /// The tensor or vector type.
        ty: TypeId,
        /// The text between the angle brackets.
        literal: SharedText,
    },
    /// `dense_resource<name> : ty`.
    Resource {
        /// The tensor type.
        ty: TypeId,
        /// The key in the file's `dialect_resources` section.
        name: Box<str>,
    },
    /// `#linalg.iterator_type<..>`.
    Iterator(IteratorKind),
    /// The reduction kind of a collective or of a partial sharding.
    Reduction(ReductionKind),
    /// The `split_axes` of the shard dialect.
    AxisLists(Box<[Box<[i64]>]>),
    /// A dialect's enumeration, `#name<case>`, such as `#arith.fastmath<nnan,ninf>`.
    Enum {
        /// The dialect and the mnemonic.
        name: &'static str,
        /// The text between the angle brackets.
        case: Box<str>,
    },
    /// Any other attribute, or a `loc(..)`, as it was written.
    Opaque(SharedText),
}

const _: () = assert!(size_of::<Attr>() == 40);

/// The kind of a loop of a structured op.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum IteratorKind {
    /// Iterations are independent.
    Parallel,
    /// Iterations accumulate into one element.
    Reduction,
}

/// How a collective combines the values of its group.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum ReductionKind {
    /// `sum`
    #[default]
    Sum,
    /// `max`, which is signed on integers.
    Max,
    /// `min`, which is signed on integers.
    Min,
    /// `product`
    Product,
    /// `average`
    Average,
    /// `bitwise_and`
    BitwiseAnd,
    /// `bitwise_or`
    BitwiseOr,
    /// `bitwise_xor`
    BitwiseXor,
    /// `generic`, which does not say how.
    Generic,
}

impl ReductionKind {
    /// Every kind.
    pub const ALL: [ReductionKind; 9] = {
        use ReductionKind::*;
        [Sum, Max, Min, Product, Average, BitwiseAnd, BitwiseOr, BitwiseXor, Generic]
    };

    /// The keyword.
    pub fn name(self) -> &'static str {
        [
            "sum",
            "max",
            "min",
            "product",
            "average",
            "bitwise_and",
            "bitwise_or",
            "bitwise_xor",
            "generic",
        ][self as usize]
    }
}
