//! Attributes.

pub(crate) mod hlo;
pub(crate) mod sdy;

use std::sync::Arc;

use smallvec::SmallVec;

use crate::{AffineMap, AttrId, Key, Scalar, SharedText, TypeId};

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
    /// A dialect's enumeration, such as `#arith.fastmath<nnan,ninf>` or `#stablehlo<precision HIGH>`.
    Enum {
        /// The dialect and the mnemonic: `arith.fastmath`, or `stablehlo precision`.
        name: &'static str,
        /// The keyword or keywords.
        case: Box<str>,
    },
    /// `#stablehlo.dot<..>`.
    Dot(Box<hlo::DotDimensions>),
    /// `#stablehlo.dot_algorithm<..>`.
    DotAlgorithm(Box<hlo::DotAlgorithm>),
    /// `#chlo.ragged_dot<..>`.
    RaggedDot(Box<hlo::RaggedDotDimensions>),
    /// `#stablehlo.conv<..>`.
    Convolution(Box<hlo::ConvolutionDimensions>),
    /// `#stablehlo.gather<..>`.
    Gather(Box<hlo::GatherDimensions>),
    /// `#stablehlo.scatter<..>`.
    Scatter(Box<hlo::ScatterDimensions>),
    /// `#stablehlo.channel_handle<..>`.
    Channel(Box<hlo::ChannelHandle>),
    /// `#stablehlo.replica_group_mesh_axes<..>`.
    MeshAxes(Box<sdy::MeshAxes>),
    /// `#sdy.mesh<..>`.
    Mesh(Arc<sdy::Mesh>),
    /// `#sdy.sharding<..>`.
    Sharding(Arc<sdy::TensorSharding>),
    /// `#sdy.sharding_per_value<[..]>`.
    Shardings(Box<[Arc<sdy::TensorSharding>]>),
    /// `#sdy<manual_axes{..}>`.
    ManualAxes(Box<[Box<str>]>),
    /// `#sdy.op_sharding_rule<..>`.
    ShardingRule(Arc<sdy::ShardingRule>),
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
