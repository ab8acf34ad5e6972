//! Unfinished reductions.

use shardwright_ir::Scalar;
use shardwright_ir::shard::ReductionKind;

use super::{Axes, Axis};

/// The tensor is the combination of what the devices along some axes hold.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Partial {
    /// How the parts combine.
    pub combiner: Combiner,
    axes: Axes,
}

/// A derived one would copy element by element, which shows in profiles.
impl Clone for Partial {
    #[inline]
    fn clone(&self) -> Partial {
        Partial { combiner: self.combiner, axes: Axes::from_slice(&self.axes) }
    }
}

impl Partial {
    /// A reduction over `axes`, which don't overlap; `None` if there are none.
    pub fn new(combiner: Combiner, axes: impl IntoIterator<Item = Axis>) -> Option<Partial> {
        let mut sorted = Axes::new();
        axes.into_iter().for_each(|axis| sorted.push(axis));
        if sorted.len() > 1 {
            sorted.sort_unstable_by(|a, b| b.cmp(a));
            sorted = Axis::merge(sorted);
        }
        (!sorted.is_empty()).then_some(Partial { combiner, axes: sorted })
    }

    /// The axes, by falling stride.
    #[inline]
    pub fn axes(&self) -> &[Axis] {
        &self.axes
    }
}

/// An operation whose operands may be grouped and ordered at will.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Combiner {
    /// Addition.
    Sum,
    /// Multiplication.
    Product,
    /// The maximum of floats or of signed integers.
    Max,
    /// The minimum of floats or of signed integers.
    Min,
    /// The maximum of unsigned integers, which no collective computes directly.
    UnsignedMax,
    /// The minimum of unsigned integers, which no collective computes directly.
    UnsignedMin,
    /// Bitwise and.
    And,
    /// Bitwise or.
    Or,
    /// Bitwise exclusive or.
    Xor,
    /// The mean over the devices. Only annotations give it, and it has no neutral element.
    Average,
}

impl Combiner {
    /// This combiner as collectives must compute it on `scalar`, if they can.
    pub fn on(self, scalar: Scalar) -> Option<Combiner> {
        use Combiner::*;
        match (scalar, self) {
            // Arith has no ops for these types, and collectives ignore their sign.
            (Scalar::Signed(_) | Scalar::Unsigned(_), _) => None,
            // Not all of these have a zero or an infinity to start from.
            (Scalar::Small(_), _) => None,
            (Scalar::Int(1), Sum) => Some(Xor),
            (Scalar::Int(1), Product | UnsignedMin | Max) => Some(And),
            (Scalar::Int(1), UnsignedMax | Min) => Some(Or),
            (Scalar::Int(width), _) if !matches!(width, 1 | 8 | 16 | 32 | 64) => None,
            _ => Some(self),
        }
    }

    /// The combiner that a collective's reduction kind is.
    pub fn of_kind(kind: ReductionKind) -> Option<Combiner> {
        use Combiner::*;
        [Sum, Product, Max, Min, And, Or, Xor, Average]
            .into_iter()
            .find(|combiner| combiner.kind() == Some(kind))
    }

    /// The reduction kind of a collective that computes this.
    pub fn kind(self) -> Option<ReductionKind> {
        Some(match self {
            Combiner::Sum => ReductionKind::Sum,
            Combiner::Product => ReductionKind::Product,
            Combiner::Max => ReductionKind::Max,
            Combiner::Min => ReductionKind::Min,
            Combiner::And => ReductionKind::BitwiseAnd,
            Combiner::Or => ReductionKind::BitwiseOr,
            Combiner::Xor => ReductionKind::BitwiseXor,
            Combiner::Average => ReductionKind::Average,
            Combiner::UnsignedMax | Combiner::UnsignedMin => return None,
        })
    }

    /// Whether combining copies of one value gives that value.
    pub fn is_idempotent(self) -> bool {
        !matches!(self, Combiner::Sum | Combiner::Product | Combiner::Xor)
    }

    /// The bit pattern that changes nothing when it is combined with a `scalar`.
    pub fn neutral(self, scalar: Scalar) -> u64 {
        match self {
            // Adding +0.0 would turn -0.0 into +0.0.
            Combiner::Sum if scalar.is_float() => scalar.float_bits(-0.0),
            Combiner::Sum
            | Combiner::Or
            | Combiner::Xor
            | Combiner::UnsignedMax
            | Combiner::Average => 0,
            Combiner::Product => scalar.bits_of(1),
            Combiner::And | Combiner::UnsignedMin => scalar.mask(),
            Combiner::Max if scalar.is_float() => scalar.float_bits(f64::NEG_INFINITY),
            Combiner::Min if scalar.is_float() => scalar.float_bits(f64::INFINITY),
            Combiner::Max => scalar.mask() / 2 + 1,
            Combiner::Min => scalar.mask() / 2,
        }
    }
}
