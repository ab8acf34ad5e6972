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
    match scalar {
        Scalar::F32 => out.push_str("f32"),
        _ => _ = write!(out, "{scalar}"),
    }
}

/// The literal for a bit pattern, without its type. Returns whether it is hexadecimal.
pub(super) fn write_bits(out: &mut String, bits: u64, scalar: Scalar) -> bool {
    match scalar {
        Scalar::Int(1) => out.push_str(if bits == 0 { "false" } else { "true" }),
        Scalar::Unsigned(_) => out.push_str(itoa::Buffer::new().format(bits)),
        _ if !scalar.is_float() => write_int(out, scalar.int_value(bits)),
        _ if write_short(out, bits, scalar).is_some() => {}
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

/// What [`decimal`] gives for a float of a moderate size that six digits spell, at a tenth of its cost.
fn write_short(out: &mut String, bits: u64, scalar: Scalar) -> Option<()> {
    // In these types no other six digits read back as the same float.
    matches!(scalar, Scalar::F32 | Scalar::F64).then_some(())?;
    let (value, mut scale, mut exponent) = (scalar.float_value(bits), 1.0, 5i64);
    (1e-15..1e6).contains(&value.abs()).then_some(())?;
    while value.abs() * scale < 99_999.5 {
        (scale, exponent) = (10.0 * scale, exponent - 1);
    }
    // Both numbers are exact, so their quotient is rounded as a parser would round the text.
    let digits = (value.abs() * scale + 0.5) as u32;
    (digits < 1_000_000 && scalar.float_bits((f64::from(digits) / scale).copysign(value)) == bits)
        .then_some(())?;
    let mut buffer = itoa::Buffer::new();
    let (first, rest) = buffer.format(digits).split_at(1);
    let [sign, power] =
        [if value < 0.0 { "-" } else { "" }, if exponent < 0 { "0e-" } else { "0e+" }];
    out.extend([sign, first, ".", rest, power, if exponent > -10 { "0" } else { "" }]);
    write_int(out, exponent.abs());
    Some(())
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_short_way_spells_floats_as_the_long_one_does() {
        let mut taken = 0;
        for digits in [1, 5, 99_999, 100_001, 123_456, 999_999, 9_999_995, 9_999_994, 12_345_678] {
            for (exponent, scalar) in (-25..8).flat_map(|it| [(it, Scalar::F32), (it, Scalar::F64)])
            {
                let value: f64 = format!("-{digits}e{exponent}").parse().unwrap();
                for bits in [value, -value].map(|it| scalar.float_bits(it)) {
                    for bits in bits - 1..=bits + 1 {
                        let mut text = String::new();
                        if write_short(&mut text, bits, scalar).is_some() {
                            assert_eq!(Some(text), decimal(bits, scalar));
                            taken += 1;
                        }
                    }
                }
            }
        }
        assert!(taken > 400);
    }
}
