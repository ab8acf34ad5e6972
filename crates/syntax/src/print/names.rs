//! The names of values.

use shardwright_ir::{Name, OpId, ValueId, index_of};

use super::buffer::Buffer;
use super::number::write_int;
use super::printer::Printer;
use super::writer::Printed;
use crate::chunk::Chunk;

/// Starts the number of a value that has no name.
pub(super) const NAMELESS: &str = "%.n";
/// Starts the number of a value in the body that a named linalg op implies.
pub(super) const IMPLIED: &str = "%.b";

/// The bytes of a short name as it was printed, and in the last byte how many they are. Or else 0.
pub(super) type Spelling = u128;
const LONGEST_SPELLING: usize = size_of::<Spelling>() - 1;

impl Printer<'_> {
    /// `%a, %b = `, if `op` has results.
    #[inline]
    pub(super) fn result_names(&mut self, op: OpId) {
        let mut results = self.body.results(op);
        let Some(first) = results.next() else { return };
        match self.numbering.as_ref().map(|numbering| numbering.name(first)) {
            Some((name, Some(_))) => {
                self.patterns.positional_names += 1;
                self.writer.out.extend([name, ":"]);
                write_int(self.out, results.len() as i64 + 1);
            }
            _ => {
                self.inline_value(first);
                for result in results {
                    self.text(", ");
                    self.value(result);
                }
            }
        }
        self.text(" = ");
    }

    pub(super) fn value(&mut self, value: ValueId) {
        self.inline_value(value);
    }

    /// [`Printer::value`], for the few places that print most names.
    #[inline(always)]
    pub(super) fn inline_value(&mut self, value: ValueId) {
        let start = self.out.len();
        match self.spellings[index_of(value)].to_le_bytes() {
            [.., 0] => self.new_name(value),
            ref bytes @ [.., len] => self.out.push_prefix(bytes, len.into()),
        }
        self.record(Printed::Value(value), start);
    }

    #[inline(never)]
    fn new_name(&mut self, value: ValueId) {
        let name = self.body.name(value);
        let (text, base) = self.table.text_around(name.base);
        let len = "%".len() + base.end - base.start;
        match text.as_bytes().get(base.start..).and_then(<[u8]>::first_chunk) {
            Some(window)
                if self.numbering.is_none() && !is_derived(&name) && is_plain(window, len - 1) =>
            {
                let spelling = u128::from_le_bytes(*window) << 16 >> 8 | u128::from(b'%');
                self.spellings[index_of(value)] =
                    spelling | (len as u128) << (8 * LONGEST_SPELLING);
                self.out.push_prefix(&spelling.to_le_bytes(), len);
            }
            _ => self.other_name(value),
        }
    }

    #[inline(never)]
    fn other_name(&mut self, value: ValueId) {
        let (start, name) = (self.out.len(), self.body.name(value));
        let base = &self.table[name.base];
        if base.is_empty() || self.numbering.is_some() {
            return self.positional_name(value);
        }
        write_name(self.writer.out, name.with_base(base));
        let text = self.writer.out.since(start);
        if text.len() <= LONGEST_SPELLING {
            let mut bytes = [text.len() as u8; _];
            bytes[..text.len()].copy_from_slice(text);
            self.spellings[index_of(value)] = Spelling::from_le_bytes(bytes);
        }
    }

    fn positional_name(&mut self, value: ValueId) {
        self.patterns.positional_names += 1;
        let out = &mut *self.writer.out;
        let Some(numbering) = &self.numbering else {
            out.push_str(self.nameless);
            return write_int(out, index_of(value) as i64);
        };
        let (name, member) = numbering.name(value);
        out.push_str(name);
        if let Some(member) = member {
            out.push('#');
            write_int(out, member.into());
        }
    }
}

#[inline(always)]
fn is_derived<Text>(name: &Name<Text>) -> bool {
    name.member | name.version | name.step != 0
}

/// Whether the first `len` of `bytes` fit a [`Spelling`], and are of the most common kinds that need no
/// mark: a number, or a word without a `.`.
#[inline(always)]
fn is_plain(bytes: &[u8; Chunk::LEN], len: usize) -> bool {
    let chunk = Chunk::new(bytes);
    let plain_len = match chunk.is_between(b'a', b'z').bits() & 1 {
        0 => chunk.is_digit().run(),
        _ => chunk.is(b'.').first(),
    };
    (1..LONGEST_SPELLING).contains(&len) && len <= plain_len
}

/// Writes `name` in the source's style, with `%`. Different names give different text, whatever
/// else is printed.
pub(super) fn write_name(out: &mut Buffer, name: Name<&str>) {
    let (base, is_derived) = (name.base, is_derived(&name));
    out.push('%');
    let digits = base.bytes().rev().take_while(u8::is_ascii_digit).count();
    // In MLIR a name that starts with a digit has nothing but digits.
    if base.as_bytes().first().is_some_and(u8::is_ascii_digit)
        && (is_derived || digits < base.len())
    {
        out.push('_');
    }
    out.push_str(base);
    if looks_derived(base.as_bytes(), digits) {
        out.push('.');
    }
    write_part(out, ".r", name.member);
    write_part(out, ".v", name.version);
    write_part(out, ".", name.step);
}

#[inline(always)]
fn write_part(out: &mut Buffer, mark: &str, number: u32) {
    if number != 0 {
        out.push_str(mark);
        write_int(out, number.into());
    }
}

/// Whether `base`, which ends in so many `digits`, has the beginning or the end of a name that we make.
#[inline]
fn looks_derived(base: &[u8], digits: usize) -> bool {
    match base[..base.len() - digits] {
        [.., b'.'] => true,
        [.., b'.', b'r' | b'v' | b'n' | b'b'] if digits > 0 => true,
        _ => matches!(base, [b'_', b'0'..=b'9', ..]),
    }
}
