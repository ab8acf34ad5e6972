//! Numbers, names and strings, as MLIR writes them.

use std::fmt::Write;

use shardwright_ir::{DYNAMIC, Scalar};

use super::buffer::Buffer;

#[inline]
pub(super) fn write_int(out: &mut Buffer, value: i64) {
    match value {
        0..10 => write_digits::<1>(out, value as u32),
        10..10_000 => write_short_int(out, value as u32),
        _ => write_long_int(out, value),
    }
}

/// Writes one to four digits without a branch on how many they are.
fn write_short_int(out: &mut Buffer, value: u32) {
    // Both halves of the word are divided by ten at once, so that each byte holds a digit.
    let twos = (value / 100) | (value % 100) << 16;
    let tens = (twos * 103) >> 10 & 0xF_000F;
    let digits = tens | (twos - 10 * tens) << 8;
    let zeros = (digits | 1 << 24).trailing_zeros() / 8;
    let text = (digits | u32::from_le_bytes([b'0'; 4])) >> (8 * zeros);
    out.push_prefix(&text.to_le_bytes(), 4 - zeros as usize);
}

#[inline(never)]
fn write_long_int(out: &mut Buffer, value: i64) {
    out.push_str(itoa::Buffer::new().format(value));
}

/// The last `COUNT` digits of `value`.
#[inline(always)]
fn write_digits<const COUNT: u32>(out: &mut Buffer, value: u32) {
    for place in (0..COUNT).rev() {
        out.push(char::from(b'0' + (value / 10u32.pow(place) % 10) as u8));
    }
}

/// A size or `?`.
#[inline]
pub(super) fn write_size(out: &mut Buffer, size: i64) {
    if size == DYNAMIC { out.push('?') } else { write_int(out, size) }
}

/// `[1, 2]`.
pub(super) fn write_ints(out: &mut Buffer, values: &[i64]) {
    out.push('[');
    for (index, &value) in values.iter().enumerate() {
        if index > 0 {
            out.push_str(", ");
        }
        write_int(out, value);
    }
    out.push(']');
}

pub(super) fn write_scalar(out: &mut Buffer, scalar: Scalar) {
    let (prefix, width) = match scalar {
        Scalar::Int(64) => return out.push_str("i64"),
        Scalar::Int(width) => ("i", width),
        Scalar::Signed(width) => ("si", width),
        Scalar::Unsigned(width) => ("ui", width),
        Scalar::Index => return out.push_str("index"),
        Scalar::F16 => return out.push_str("f16"),
        Scalar::Bf16 => return out.push_str("bf16"),
        Scalar::F32 => return out.push_str("f32"),
        Scalar::F64 => return out.push_str("f64"),
    };
    out.push_str(prefix);
    write_int(out, width.into());
}

/// The literal for a bit pattern, without its type. Returns whether it is hexadecimal.
pub(super) fn write_bits(out: &mut Buffer, bits: u64, scalar: Scalar) -> bool {
    match scalar {
        Scalar::Int(1) => out.push_str(if bits == 0 { "false" } else { "true" }),
        Scalar::Unsigned(_) => out.push_str(itoa::Buffer::new().format(bits)),
        _ if !scalar.is_float() => write_int(out, scalar.int_value(bits)),
        _ if write_short_decimal(out, bits, scalar).is_some() => {}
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

/// Writes the six digits of [`decimal`] if one multiplication or division is sure to give them.
fn write_short_decimal(out: &mut Buffer, bits: u64, scalar: Scalar) -> Option<()> {
    /// Powers of ten up to this one are exact, so scaling by one is correctly rounded.
    const EXACT: u32 = 22;
    let scaled = |value: f64, by: i32| {
        let power = 10u128.pow(Some(by.unsigned_abs()).filter(|&by| by <= EXACT)?) as f64;
        Some(if by < 0 { value / power } else { value * power })
    };
    let value = Some(scalar.float_value(bits)).filter(|value| value.is_finite())?;
    let (mut digits, mut exponent) = (0, 0);
    if value != 0.0 {
        // A float may lie just below the power of ten that it stands for.
        exponent = (value.abs().log10() + 1e-7).floor() as i32;
        let exact = scaled(value.abs(), 5 - exponent)?;
        digits = (exact + 0.5) as u32;
        let is_sure =
            (99_999.96..999_999.0).contains(&exact) && (exact - f64::from(digits)).abs() < 0.49;
        let read_back = scaled(digits.into(), exponent - 5)?.copysign(value);
        (is_sure && scalar.float_bits(read_back) == bits).then_some(())?;
    }
    if value.is_sign_negative() {
        out.push('-');
    }
    write_digits::<1>(out, digits / 100_000);
    out.push('.');
    write_digits::<5>(out, digits);
    out.push_str(if exponent < 0 { "0e-" } else { "0e+" });
    write_digits::<2>(out, exponent.unsigned_abs());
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

pub(super) fn write_string(out: &mut Buffer, text: &str) {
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
pub(super) fn write_identifier(out: &mut Buffer, name: &str) {
    let is_bare = name.starts_with(|c: char| c.is_ascii_alphabetic() || c == '_')
        && name.bytes().all(crate::lexical::is_word);
    if is_bare { out.push_str(name) } else { write_string(out, name) }
}

pub(super) fn write_symbol(out: &mut Buffer, name: &str) {
    out.push('@');
    write_identifier(out, name);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_integer_has_its_decimal_digits() {
        let powers = (0..19).flat_map(|exponent| [-1, 0, 1].map(|by| 10i64.pow(exponent) + by));
        for value in (-10..20_000).chain(powers) {
            let mut text = Buffer::default();
            write_int(&mut text, value);
            assert_eq!(text.into_string(), value.to_string());
        }
    }

    #[test]
    fn the_short_way_to_six_digits_agrees_with_the_long_one() {
        let (mut random, mut short) = (fastrand::Rng::with_seed(4), 0);
        for _ in 0..20_000 {
            let digits = [0, 1, 999_999, 9_999_995, random.i32(-9_999_999..9_999_999) / 10];
            let value = format!("{}e{}", digits[random.usize(..5)], random.i32(-30..30));
            for scalar in [Scalar::F16, Scalar::Bf16, Scalar::F32, Scalar::F64] {
                let bits = scalar.float_bits(value.parse().unwrap()) ^ (random.u64(..4) / 3);
                let mut text = Buffer::default();
                if write_short_decimal(&mut text, bits, scalar).is_some() {
                    assert_eq!(Some(text.into_string()), decimal(bits, scalar));
                    short += 1;
                }
            }
        }
        assert!(short > 20_000, "{short}");
    }
}
