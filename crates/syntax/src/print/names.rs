//! The names of values.

use shardwright_ir::{Name, OpId, ValueId, index_of};

use super::number::write_int;
use super::printer::Printer;

/// Starts the number of a value in the body that a named linalg op implies.
pub(super) const IMPLIED: &str = "%.b";

impl Printer<'_> {
    /// `%a, %b = `, if `op` has results.
    #[inline]
    pub(super) fn result_names(&mut self, op: OpId) {
        let mut results = self.body.results(op);
        let Some(first) = results.next() else { return };
        match self.numbering.as_ref().map(|numbering| numbering.name(first)) {
            Some((name, Some(_))) => {
                self.twins.positional_names += 1;
                self.writer.out.extend([name, ":"]);
                write_int(self.out, results.len() as i64 + 1);
            }
            _ => {
                self.value(first);
                for result in results {
                    self.text(", ");
                    self.value(result);
                }
            }
        }
        self.text(" = ");
    }

    pub(super) fn value(&mut self, value: ValueId) {
        let (start, name) = (self.out.len(), self.body.name(value));
        let base = &self.table[name.base];
        if base.is_empty() || self.numbering.is_some() {
            self.positional_name(value);
        } else {
            write_name(self.writer.out, name.with_base(base));
        }
        self.twins.record(value, start..self.writer.out.len());
    }

    /// Whether two values are printed alike.
    pub(super) fn have_one_name(&self, one: ValueId, other: ValueId) -> bool {
        let [first, second] = [one, other]
            .map(|value| self.body.name(value))
            .map(|name| name.with_base(&self.table[name.base]));
        match &self.numbering {
            Some(numbering) => numbering.name(one) == numbering.name(other),
            None => first == second && !first.base.is_empty(),
        }
    }

    fn positional_name(&mut self, value: ValueId) {
        self.twins.positional_names += 1;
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

/// Writes `name` in the source's style, with `%`. Different names give different text, whatever
/// else is printed.
#[inline]
pub(super) fn write_name(out: &mut String, name: Name<&str>) {
    let (base, is_derived) = (name.base, name.member | name.version | name.step != 0);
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
    if is_derived {
        write_parts(out, name);
    }
}

#[inline(never)]
fn write_parts(out: &mut String, name: Name<&str>) {
    for (mark, number) in [(".r", name.member), (".v", name.version), (".", name.step)] {
        if number != 0 {
            out.push_str(mark);
            write_int(out, number.into());
        }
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
