//! The numbers of a `dense<..>` attribute, which stay text until someone needs them.

use crate::{Attr, AttrId, Scalar, Table, Type, TypeId};

/// Decoded elements, as bit patterns in row-major order.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Elements {
    /// The element type.
    pub scalar: Scalar,
    /// One entry per element, or a single one that stands for all.
    pub bits: Vec<u64>,
}

/// Why a constant has no [`Elements`].
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum ElementsError {
    /// It is no `dense` attribute of integers or floats.
    #[error("the constant is not a dense list of integers or floats")]
    Unsupported,
    /// An entry is no number of the element type.
    #[error("`{0}` is not a number of the constant's element type")]
    Number(String),
    /// The entries do not fill the type.
    #[error("the constant has {found} elements, but its type has {expected}")]
    Count {
        /// What the type asks for.
        expected: u64,
        /// What was written.
        found: u64,
    },
}

impl Elements {
    /// Decodes a `dense` attribute, or a number as a single element.
    pub fn of(table: &Table, attr: AttrId) -> Result<Elements, ElementsError> {
        let (ty, literal) = match &table[attr] {
            Attr::Dense { ty, literal } => (*ty, literal.trim()),
            &Attr::Number { bits, ty } => return Ok(Elements { scalar: ty, bits: vec![bits] }),
            _ => return Err(ElementsError::Unsupported),
        };
        let (scalar, expected) = scalar_and_count(table, ty).ok_or(ElementsError::Unsupported)?;
        Elements::decode(literal, scalar, expected, 1)
    }

    /// Decodes a `dense` attribute of complex numbers. Each has two entries, the real part first, so two
    /// entries may stand for all.
    pub fn of_complex(table: &Table, attr: AttrId) -> Result<Elements, ElementsError> {
        let Attr::Dense { ty, literal } = &table[attr] else {
            return Err(ElementsError::Unsupported);
        };
        let count = table.shaped(*ty).and_then(|shaped| shaped.element_count());
        let (part, count) = table.complex_part(*ty).zip(count).ok_or(ElementsError::Unsupported)?;
        Elements::decode(literal.trim(), part, count, 2)
    }

    /// `literal` has `expected` elements or one for all, each of so many `parts`.
    fn decode(
        literal: &str,
        scalar: Scalar,
        expected: u64,
        parts: usize,
    ) -> Result<Elements, ElementsError> {
        let bits: Vec<u64> =
            match literal.strip_prefix("\"0x").and_then(|rest| rest.strip_suffix('"')) {
                Some(hex) => from_bytes(&decode_hex(hex)?, scalar, expected),
                None => literal
                    .split(|c: char| {
                        matches!(c, '[' | ']' | '(' | ')' | ',') || c.is_ascii_whitespace()
                    })
                    .filter(|word| !word.is_empty())
                    .map(|word| scalar.parse(word).ok_or_else(|| bad_number(word)))
                    .collect::<Result<_, _>>()?,
            };
        let found = (bits.len() / parts) as u64;
        if !bits.len().is_multiple_of(parts)
            || found != expected && (found != 1 || literal.starts_with('['))
        {
            return Err(ElementsError::Count { expected, found });
        }
        Ok(Elements { scalar, bits })
    }

    /// The bit pattern that every element has, if they are all equal.
    pub fn splat(&self) -> Option<u64> {
        let first = *self.bits.first()?;
        self.bits.iter().all(|&bits| bits == first).then_some(first)
    }

    /// The stored entries, as integers.
    pub fn ints(&self) -> impl Iterator<Item = i64> {
        self.bits.iter().map(|&bits| self.scalar.int_value(bits))
    }
}

impl Scalar {
    /// The bit pattern of a literal such as `-1`, `true`, `2.5e-1` or `0xFF800000`.
    pub fn parse(self, literal: &str) -> Option<u64> {
        let (negative, digits) =
            literal.strip_prefix('-').map_or((false, literal), |rest| (true, rest));
        let magnitude = match digits {
            "true" | "false" if self.width() == 1 => u64::from(digits == "true"),
            _ if !digits.starts_with(|c: char| c.is_ascii_digit()) => return None,
            _ => match digits.strip_prefix("0x") {
                Some(hex) => u64::from_str_radix(hex, 16).ok()?,
                None if self.is_float() => return Some(self.float_bits(literal.parse().ok()?)),
                None => digits.parse().ok()?,
            },
        };
        if !negative {
            return (magnitude <= self.mask()).then_some(magnitude);
        }
        let fits = !self.is_float() && magnitude <= self.mask() / 2 + 1;
        fits.then_some(magnitude.wrapping_neg() & self.mask())
    }
}

fn scalar_and_count(table: &Table, ty: TypeId) -> Option<(Scalar, u64)> {
    let (Type::Tensor(shaped) | Type::Vector(shaped)) = &table[ty] else { return None };
    Some((table.scalar(ty)?, shaped.element_count()?))
}

fn bad_number(word: &str) -> ElementsError {
    ElementsError::Number(word.chars().take(40).collect())
}

fn decode_hex(hex: &str) -> Result<Vec<u8>, ElementsError> {
    let byte = |pair: &[u8]| {
        let digit = |index: usize| char::from(*pair.get(index)?).to_digit(16);
        Some((digit(0)? * 16 + digit(1)?) as u8)
    };
    hex.as_bytes().chunks(2).map(byte).collect::<Option<_>>().ok_or_else(|| bad_number(hex))
}

/// Elements are little-endian, and Booleans are packed eight to a byte.
fn from_bytes(bytes: &[u8], scalar: Scalar, count: u64) -> Vec<u64> {
    if scalar.width() == 1 && bytes.len() as u64 == count.div_ceil(8) {
        return (0..count as usize).map(|bit| u64::from(bytes[bit / 8] >> (bit % 8) & 1)).collect();
    }
    let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    bytes.chunks(scalar.bytes() as usize).map(|chunk| word(chunk) & scalar.mask()).collect()
}
