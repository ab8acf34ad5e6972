//! What is known about a dynamic size.

use std::sync::Arc;

use num_integer::Integer;
use shardwright_ir::OwnedName;

/// A dynamic size, as a multiple of a dimension of some value.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Extent {
    origin: Arc<(OwnedName, usize)>,
    /// A numerator and a denominator without a common divisor.
    scale: [i64; 2],
    /// What annotations say of it.
    pub(crate) said: Said,
}

/// What the annotations of a dynamic dimension have said.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(crate) enum Said {
    Nothing,
    Whole,
    /// It must divide, and so it is not 1.
    Split,
}

impl Extent {
    /// Dimension `dim` of the value with this name.
    pub(crate) fn new(value: OwnedName, dim: usize) -> Extent {
        Extent { origin: Arc::new((value, dim)), scale: [1, 1], said: Said::Nothing }
    }

    /// Whether the two sizes are sure to be equal.
    pub(crate) fn equals(&self, other: &Extent) -> bool {
        self.origin == other.origin && self.scale == other.scale
    }

    /// This size times `times`, and then divided by `over`. Both are positive.
    pub(crate) fn scaled(&self, times: i64, over: i64) -> Option<Extent> {
        let scale = [self.scale[0].checked_mul(times)?, self.scale[1].checked_mul(over)?];
        let common = scale[0].gcd(&scale[1]);
        let said = if times < over && self.said == Said::Split { Said::Nothing } else { self.said };
        Some(Extent { origin: self.origin.clone(), scale: scale.map(|it| it / common), said })
    }
}
