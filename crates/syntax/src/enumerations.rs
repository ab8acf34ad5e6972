//! The enumerations of dialects, and the cases of them that go without saying.

use shardwright_ir::{Attr, Key};

/// The dialect attributes that are read as [`Attr::Enum`]: `#dialect.mnemonic<case>`, or with a space
/// `#dialect<mnemonic case>`.
pub(crate) const ENUMERATIONS: &[&str] = &[
    "arith.fastmath",
    "arith.overflow",
    "linalg.binary_fn",
    "linalg.elementwise_kind",
    "linalg.ternary_fn",
    "linalg.type_fn",
    "linalg.unary_fn",
    "tosa.block_size",
    "tosa.nan_mode",
    "tosa.resize_mode",
    "tosa.rounding_mode",
    "stablehlo comparison_direction",
    "stablehlo comparison_type",
    "stablehlo fft_type",
    "stablehlo precision",
    "stablehlo rng_algorithm",
    "stablehlo rng_distribution",
    "stablehlo transpose",
    "chlo comparison_direction",
    "chlo comparison_type",
    "chlo precision",
];

/// The enumeration that is written `#dialect<mnemonic case>`.
pub(crate) fn dialect_enumeration(dialect: &str, mnemonic: &str) -> Option<&'static str> {
    ENUMERATIONS.iter().copied().find(|name| name.split_once(' ') == Some((dialect, mnemonic)))
}

/// The enumeration whose cases a TOSA op's custom form writes bare under `key`.
pub(crate) fn tosa_enumeration(key: Key) -> Option<&'static str> {
    match key {
        Key::NAN_MODE => Some("tosa.nan_mode"),
        Key::MODE => Some("tosa.resize_mode"),
        Key::ROUNDING_MODE => Some("tosa.rounding_mode"),
        Key::BLOCK_SIZE => Some("tosa.block_size"),
        _ => None,
    }
}

/// Whether a known op means the same without this attribute. The parser drops those, so that both
/// forms of an op give equal IR.
pub(crate) fn is_default(key: Key, attr: &Attr) -> bool {
    match (key, attr) {
        (Key::FASTMATH | Key::OVERFLOW_FLAGS, Attr::Enum { case, .. }) => &**case == "none",
        (Key::NAN_MODE, Attr::Enum { case, .. }) => &**case == "PROPAGATE",
        (Key::DISJOINT, Attr::Number { bits, .. }) => *bits == 0,
        _ => false,
    }
}
