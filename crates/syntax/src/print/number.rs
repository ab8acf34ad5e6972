//! Numbers, names and strings, as MLIR writes them.

use std::fmt::Write;

use shardwright_ir::{DYNAMIC, Scalar};

#[inline]
pub(super) fn write_int(out: &mut String, value: i64) {
    out.push_str(itoa::Buffer::new().format(value));
}

/// A size or `?`.
#[inline]
pub(super) fn write_size(out: &mut String, size: i64) {
    if size == DYNAMIC { out.push('?') } else { write_int(out, size) }
}

/// `[1, 2]`.
pub(super) fn write_ints(out: &mut String, values: &[i64]) {
    out.push('[');
    for (index, &value) in values.iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write_int(out, value);
    }
    out.push(']');
}

pub(super) fn write_scalar(out: &mut String, scalar: Scalar) {
    let _ = write!(out, "{scalar}");
}

/// The literal for a bit pattern, without its type. Returns whether it is hexadecimal.
pub(super) fn write_bits(out: &mut String, bits: u64, scalar: Scalar) -> bool {
    match scalar {
        Scalar::Int(1) => out.push_str(if bits == 0 { "false" } else { "true" }),
        Scalar::Unsigned(_) => out.push_str(itoa::Buffer::new().format(bits)),
        _ if !scalar.is_float() => write_int(out, scalar.int_value(bits)),
        _ => match decimal(bits, scalar) {
            Some(text) => out.push_str(&text),
            None => {
                let _ = write!(out, "0x{bits:X}");
                return true;
            }
        },
    }
    false
}

/// Six digits if they read back as the same float, else as many as the type can need.
/// `None` where MLIR writes the bit pattern.
fn decimal(bits: u64, scalar: Scalar) -> Option<String> {
    /// The most zeros that are written in place of an exponent.
    const PADDING: i32 = 3;
    let value = Some(scalar.float_value(bits)).filter(|value| value.is_finite())?;
    let short = format!("{value:.5e}");
    let (mantissa, exponent) = short.split_once('e')?;
    if scalar.float_bits(short.parse().ok()?) == bits {
        return Some(format!("{mantissa}0e{:+03}", exponent.parse::<i32>().ok()?));
    }
    let precision = if scalar == Scalar::F64 { 17 } else { 9 };
    let long = format!("{:.*e}", precision as usize - 1, value.abs());
    let (mantissa, exponent) = long.split_once('e')?;
    let (digits, exponent) = (mantissa.replace('.', ""), exponent.parse::<i32>().ok()?);
    let digits = digits.trim_end_matches('0');
    let trailing_zeros = exponent + 1 - digits.len() as i32;
    let sign = if value < 0.0 { "-" } else { "" };
    if exponent < -PADDING
        || trailing_zeros > PADDING
        || trailing_zeros >= 0 && exponent >= precision
    {
        let (first, rest) = digits.split_at(1);
        Some(format!("{sign}{first}.{rest:0<1}E{exponent:+}"))
    } else if exponent < 0 {
        Some(format!("{sign}0.{}{digits}", "0".repeat((-exponent - 1) as usize)))
    } else if trailing_zeros < 0 {
        let (whole, fraction) = digits.split_at(exponent as usize + 1);
        Some(format!("{sign}{whole}.{fraction}"))
    } else {
        None
    }
}

pub(super) fn write_string(out: &mut String, text: &str) {
    out.push('"');
    for byte in text.bytes() {
        match byte {
            b'\\' => out.push_str("\\\\"),
            b' '..=b'~' if byte != b'"' => out.push(byte.into()),
            _ => {
                let _ = write!(out, "\\{byte:02X}");
            }
        }
    }
    out.push('"');
}

/// The name bare if it is an identifier, else as a string.
pub(super) fn write_identifier(out: &mut String, name: &str) {
    let is_bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(crate::lexical::is_word);
    if is_bare { out.push_str(name) } else { write_string(out, name) }
}

pub(super) fn write_symbol(out: &mut String, name: &str) {
    out.push('@');
    write_identifier(out, name);
}
