//! Lists of constants and values.

use super::ValueId;

/// An entry of a list that holds both constants and values, such as a slice's offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mixed {
    /// A constant.
    Static(i64),
    /// A value of type `index`.
    Dynamic(ValueId),
}

impl Mixed {
    /// The constant, or [`DYNAMIC`](crate::DYNAMIC).
    pub fn or_marker(self) -> i64 {
        self.constant().unwrap_or(crate::DYNAMIC)
    }

    /// The constant, if this is one.
    pub fn constant(self) -> Option<i64> {
        match self {
            Mixed::Static(constant) => Some(constant),
            Mixed::Dynamic(_) => None,
        }
    }

    /// The value, if this is one.
    pub fn value(self) -> Option<ValueId> {
        match self {
            Mixed::Static(_) => None,
            Mixed::Dynamic(value) => Some(value),
        }
    }
}
