//! The floating-point formats that the processor lacks.
//!
//! The crate `half` has two of them, but drops the low bits of an `f64` before it rounds.

use crate::keywords::keywords;

keywords! {
    /// A floating-point type with a name of its own: those of 8 bits or fewer, and `tf32`.
    SmallFloat: F4E2M1FN = "f4E2M1FN", F6E2M3FN = "f6E2M3FN", F6E3M2FN = "f6E3M2FN",
        F8E3M4 = "f8E3M4", F8E4M3 = "f8E4M3", F8E4M3B11FNUZ = "f8E4M3B11FNUZ", F8E4M3FN = "f8E4M3FN",
        F8E4M3FNUZ = "f8E4M3FNUZ", F8E5M2 = "f8E5M2", F8E5M2FNUZ = "f8E5M2FNUZ",
        F8E8M0FNU = "f8E8M0FNU", Tf32 = "tf32"
}

/// How the bits of a float stand for a number.
#[derive(Clone, Copy)]
pub(crate) struct Format {
    exponent_bits: u32,
    mantissa_bits: u32,
    bias: i32,
    specials: Specials,
}

/// Which bit patterns are no finite numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Specials {
    /// Those with the highest exponent: infinities and NaNs.
    Ieee,
    /// The highest magnitude is NaN.
    HighestIsNan,
    /// The place of -0 is NaN.
    NegativeZeroIsNan,
    /// The highest is NaN. There is no sign and no zero.
    PowersOfTwo,
    None,
}

impl SmallFloat {
    pub(crate) fn format(self) -> Format {
        use {SmallFloat::*, Specials::*};
        match self {
            F4E2M1FN => Format::new(2, 1, 1, None),
            F6E2M3FN => Format::new(2, 3, 1, None),
            F6E3M2FN => Format::new(3, 2, 3, None),
            F8E3M4 => Format::new(3, 4, 3, Ieee),
            F8E4M3 => Format::new(4, 3, 7, Ieee),
            F8E4M3B11FNUZ => Format::new(4, 3, 11, NegativeZeroIsNan),
            F8E4M3FN => Format::new(4, 3, 7, HighestIsNan),
            F8E4M3FNUZ => Format::new(4, 3, 8, NegativeZeroIsNan),
            F8E5M2 => Format::new(5, 2, 15, Ieee),
            F8E5M2FNUZ => Format::new(5, 2, 16, NegativeZeroIsNan),
            F8E8M0FNU => Format::new(8, 0, 127, PowersOfTwo),
            Tf32 => Format::new(8, 10, 127, Ieee),
        }
    }
}

impl Format {
    pub(crate) const F16: Format = Format::new(5, 10, 15, Specials::Ieee);
    pub(crate) const BF16: Format = Format::new(8, 7, 127, Specials::Ieee);

    const fn new(exponent_bits: u32, mantissa_bits: u32, bias: i32, specials: Specials) -> Format {
        Format { exponent_bits, mantissa_bits, bias, specials }
    }

    pub(crate) fn width(self) -> u32 {
        self.exponent_bits + self.mantissa_bits + u32::from(self.specials != Specials::PowersOfTwo)
    }

    fn sign_bit(self) -> u64 {
        1 << (self.exponent_bits + self.mantissa_bits)
    }

    /// The bits of the largest finite number.
    fn largest(self) -> u64 {
        self.sign_bit()
            - 1
            - match self.specials {
                Specials::Ieee => 1 << self.mantissa_bits,
                Specials::HighestIsNan | Specials::PowersOfTwo => 1,
                Specials::NegativeZeroIsNan | Specials::None => 0,
            }
    }

    /// The bits of the nearest number, or of the even one of two. What is too large becomes infinite, or else
    /// NaN, or else the largest number.
    #[inline(always)]
    pub(crate) fn round(self, value: f64) -> u64 {
        let is_unsigned = self.specials == Specials::PowersOfTwo;
        let sign = if value.is_sign_negative() && !is_unsigned { self.sign_bit() } else { 0 };
        // No format reaches this, and infinity and NaN both become it.
        let size = value.abs().min(power_of_two(200));
        let lowest = i32::from(!is_unsigned) - self.bias;
        let exponent = ((size.to_bits() >> 52) as i32 - 1023).max(lowest);
        let steps = (size * power_of_two(self.mantissa_bits as i32 - exponent)).round_ties_even();
        // The leading 1 of `steps` adds one to the exponent, and a subnormal number has none.
        let magnitude = (i64::from(exponent + self.bias - 1) << self.mantissa_bits) + steps as i64;
        let magnitude = magnitude.max(0) as u64;
        match self.specials {
            Specials::NegativeZeroIsNan if magnitude == 0 => 0,
            Specials::PowersOfTwo if value < 0.0 => self.largest() + 1,
            _ if magnitude <= self.largest() => sign | magnitude,
            Specials::Ieee if value.is_nan() => {
                let payload = (value.to_bits() | QUIET_NAN) << 12 >> (64 - self.mantissa_bits);
                sign | (self.largest() + 1) | payload
            }
            Specials::NegativeZeroIsNan => self.sign_bit(),
            Specials::None if value.is_nan() => 0,
            Specials::None => sign | self.largest(),
            _ => sign | (self.largest() + 1),
        }
    }

    /// The number that `bits` stand for.
    #[inline(always)]
    pub(crate) fn value(self, bits: u64) -> f64 {
        let (magnitude, is_negative) = (bits & (self.sign_bit() - 1), bits & self.sign_bit() != 0);
        let exponent = (magnitude >> self.mantissa_bits) as i32;
        let mantissa = magnitude & ((1 << self.mantissa_bits) - 1);
        let size = match self.specials {
            Specials::NegativeZeroIsNan if is_negative && magnitude == 0 => return f64::NAN,
            Specials::Ieee if magnitude == self.largest() + 1 => f64::INFINITY,
            _ if magnitude > self.largest() => {
                f64::from_bits(QUIET_NAN | mantissa << (52 - self.mantissa_bits))
            }
            Specials::PowersOfTwo => return power_of_two(exponent - self.bias),
            _ => {
                let steps = mantissa | (exponent.min(1) as u64) << self.mantissa_bits;
                steps as f64 * power_of_two(exponent.max(1) - self.bias - self.mantissa_bits as i32)
            }
        };
        if is_negative { -size } else { size }
    }
}

const QUIET_NAN: u64 = 0x7FF8 << 48;

#[inline]
fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

#[cfg(test)]
mod tests {
    use super::{SmallFloat::*, *};

    #[test]
    fn a_number_rounds_to_its_nearest_neighbour_or_to_the_even_one() {
        let small = SmallFloat::ALL.iter().filter(|&&it| it != Tf32).map(|it| it.format());
        for format in small.chain([Format::F16, Format::BF16]) {
            for bits in 0..format.largest() {
                let (low, high) = (format.value(bits), format.value(bits + 1));
                let middle = f64::midpoint(low, high);
                let rounded =
                    [low, middle.next_down(), middle.next_up(), high].map(|it| format.round(it));
                assert_eq!(rounded, [bits, bits, bits + 1, bits + 1]);
                if format.mantissa_bits > 0 {
                    assert_eq!(format.round(middle), bits.next_multiple_of(2));
                    assert_eq!(format.value(format.round(-high)), -high);
                }
            }
        }
    }

    #[test]
    fn each_format_has_its_own_end() {
        let infinite = f64::INFINITY;
        for (format, largest, beyond) in [
            (Format::F16, 65504.0, infinite),
            (F4E2M1FN.format(), 6.0, 6.0),
            (F6E2M3FN.format(), 7.5, 7.5),
            (F6E3M2FN.format(), 28.0, 28.0),
            (F8E3M4.format(), 15.5, infinite),
            (F8E4M3.format(), 240.0, infinite),
            (F8E4M3B11FNUZ.format(), 30.0, f64::NAN),
            (F8E4M3FN.format(), 448.0, f64::NAN),
            (F8E4M3FNUZ.format(), 240.0, f64::NAN),
            (F8E5M2.format(), 57344.0, infinite),
            (F8E5M2FNUZ.format(), 57344.0, f64::NAN),
            (F8E8M0FNU.format(), 2f64.powi(127), f64::NAN),
        ] {
            assert_eq!(format.value(format.largest()), largest);
            for value in [2.0 * largest, infinite] {
                assert_eq!(format.value(format.round(value)).to_string(), beyond.to_string());
            }
        }
        assert_eq!([f64::NAN, -0.0].map(|it| Format::BF16.round(it)), [0x7FC0, 0x8000]);
    }
}
