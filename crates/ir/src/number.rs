//! Kinds of numbers.

use crate::{Scalar, Table, Type, TypeId};

/// What kind of number a type holds. Unlike [`Scalar`], it covers the types that we only carry
/// along, such as `f128` and `i128`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Number {
    /// An integer of this width, with or without a sign.
    Int(u32),
    /// `index`.
    Index,
    /// A float of this width.
    Float(u32),
}

impl Number {
    /// The kind of the [elements](Table::element) of `ty`.
    pub fn of(table: &Table, ty: TypeId) -> Option<Number> {
        match &table[table.element(ty)] {
            Type::Scalar(Scalar::Index) => Some(Number::Index),
            Type::Scalar(scalar) if scalar.is_float() => Some(Number::Float(scalar.width())),
            Type::Scalar(scalar) => Some(Number::Int(scalar.width())),
            Type::Opaque(name) => {
                let (prefix, rest) = name.split_at(name.find(|c: char| c.is_ascii_digit())?);
                let width = rest.parse().ok()?;
                match prefix {
                    "i" | "si" | "ui" => Some(Number::Int(width)),
                    "f" => Some(Number::Float(width)),
                    _ => None,
                }
            }
            _ => None,
        }
    }
}
