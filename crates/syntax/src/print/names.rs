//! The names of values in the source's style.

use shardwright_ir::Name;

use super::number::write_int;

/// Starts the number of a value that has no name.
pub(super) const NAMELESS: &str = "%.n";
/// Starts the number of a value in the body that a named linalg op implies.
pub(super) const IMPLIED: &str = "%.b";

/// Writes `name` without `%`. Different names give different text, whatever else is printed.
#[inline]
pub(super) fn write_name(out: &mut String, name: Name<&str>) {
    let base = name.base;
    let is_derived = name.member | name.version | name.step != 0;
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
        for (mark, number) in [(".r", name.member), (".v", name.version), (".", name.step)] {
            if number != 0 {
                out.push_str(mark);
                write_int(out, number.into());
            }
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
