//! Telling rules apart without reading them.

use std::hash::{Hash, Hasher};

use super::Rule;

/// All that a rule says, as a few bytes. Two rules are equal exactly if their keys are.
///
/// Linking compares the rules of every segment after each edit, and a rule is ten times as large.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(super) struct Key(Vec<u8>);

impl Key {
    /// Records what the parts of `rule` feed a hasher. They all derive `Hash`, which leaves nothing
    /// out, and gives the length of each list and the variant of each enum before its contents.
    pub(super) fn of(rule: &Rule) -> Key {
        let mut recorder = Recorder(Vec::with_capacity(32 * (rule.ports.len() + 1)));
        parts(rule).hash(&mut recorder);
        Key(recorder.0)
    }
}

fn parts(rule: &Rule) -> impl Hash + Eq {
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
    (factors, ports, operand_count, linear, effort, work_per_point, tilings)
}

impl PartialEq for Rule {
    #[inline]
    fn eq(&self, other: &Rule) -> bool {
        debug_assert_eq!(self.key == other.key, parts(self) == parts(other));
        self.key == other.key
    }
}

impl Eq for Rule {}

impl Hash for Rule {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write(&self.key.0);
    }
}

/// Keeps what it is fed. Nearly all numbers are small, and take one byte.
struct Recorder(Vec<u8>);

impl Hasher for Recorder {
    fn finish(&self) -> u64 {
        0
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    #[inline]
    fn write_u8(&mut self, byte: u8) {
        self.0.push(byte);
    }

    #[inline]
    fn write_u32(&mut self, number: u32) {
        self.write_usize(number as usize);
    }

    #[inline]
    fn write_usize(&mut self, number: usize) {
        if number < usize::from(u8::MAX) {
            self.0.push(number as u8);
        } else {
            self.0.push(u8::MAX);
            self.0.extend_from_slice(&number.to_le_bytes());
        }
    }
}
