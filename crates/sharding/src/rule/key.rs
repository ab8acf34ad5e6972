//! Telling rules apart without reading them.

use std::hash::{BuildHasher, Hash, Hasher};

use rustc_hash::FxBuildHasher;

use super::{Access, FactorInfo, Port, Rule};
use crate::TensorSize;

/// All that a rule says, as a few words. Two rules are equal exactly if their keys are.
///
/// Linking compares the rules of every segment after each edit, and a rule is five times as large.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Key {
    hash: u64,
    /// Each list has its length before it, and each access its variant.
    words: Vec<i64>,
}

impl Key {
    /// The patterns name every field, so that a new one cannot be left out.
    pub(super) fn of(rule: &Rule) -> Key {
        let Rule {
            factors,
            ports,
            operand_count,
            linear,
            effort,
            work_per_point,
            tilings,
            is_plain: _,
            key: _,
        } = rule;
        let mut words =
            Vec::with_capacity(8 + 2 * factors.len() + ports.len() * (1 + 2 * factors.len()));
        let counts = [factors.len(), linear.len(), ports.len(), *operand_count];
        words.extend_from_slice(&counts.map(|count| count as i64));
        words.push(packed((effort, work_per_point, tilings)));
        for FactorInfo { size, kind, exact, contiguous } in factors.iter() {
            words.extend_from_slice(&[*size, packed((kind, exact, contiguous))]);
        }
        words.extend(linear.iter().map(packed));
        for Port { size: TensorSize { shape, scalar }, dims, role, combiner } in ports {
            words.push(packed((shape.len() as u8, scalar, role, combiner)));
            for (&size, access) in shape.iter().zip(dims.iter()) {
                match *access {
                    Access::Whole => words.extend_from_slice(&[size, 0]),
                    Access::Factor(factor) => {
                        words.extend_from_slice(&[size, packed((1u8, factor))])
                    }
                    Access::Digit { factor, stride, major } => {
                        words.extend_from_slice(&[size, packed((2u8, factor, major)), stride]);
                    }
                    Access::Window { factor, stride, offset, extent } => {
                        words.extend_from_slice(&[
                            size,
                            packed((3u8, factor)),
                            stride,
                            offset,
                            extent,
                        ]);
                    }
                    Access::Spaced { factor, stride, offset } => {
                        words.extend_from_slice(&[size, packed((4u8, factor)), stride, offset]);
                    }
                    Access::Row { sum, position, offset } => {
                        words.extend_from_slice(&[size, packed((5u8, sum, position)), offset]);
                    }
                }
            }
        }
        Key { hash: FxBuildHasher.hash_one(&words), words }
    }
}

impl PartialEq for Rule {
    #[inline]
    fn eq(&self, other: &Rule) -> bool {
        self.key == other.key
    }
}

impl Eq for Rule {}

impl Hash for Rule {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(self.key.hash);
    }
}

/// A few small enums and numbers that derive `Hash`, as one word that tells them apart.
#[inline(always)]
fn packed(value: impl Hash) -> i64 {
    let mut packer = Packer(1);
    value.hash(&mut packer);
    packer.finish() as i64
}

/// Keeps up to seven bytes that it is fed, behind a leading 1.
struct Packer(u64);

impl Hasher for Packer {
    #[inline]
    fn finish(&self) -> u64 {
        self.0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            debug_assert_eq!(self.0 >> 56, 0, "the value does not fit in a word");
            self.0 = self.0 << 8 | u64::from(byte);
        }
    }

    /// The number of a variant.
    #[inline]
    fn write_isize(&mut self, variant: isize) {
        self.write(&[variant as u8]);
    }
}
