//! Cutting the body of a function in segments.

use std::hash::BuildHasher;

use memchr::{memchr3, memmem};
use rustc_hash::FxBuildHasher;

use super::tokens::{is_name_byte, line_end, string_end};

/// Why a segment ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Stop {
    /// The next one starts.
    Cut,
    /// The function's `}` follows.
    Closed,
    /// The text ends or the next function starts, so a brace is missing.
    Unclosed,
}

/// Where the next line, brace, string, comment or label may start.
fn next_notable(bytes: &[u8]) -> Option<usize> {
    /// Bounds the search for one kind past the other, so that a long line takes linear time.
    const WINDOW: usize = 256;
    bytes.chunks(WINDOW).enumerate().find_map(|(index, window)| {
        let common = memchr3(b'\n', b'{', b'}', window);
        let rare = memchr3(b'"', b'/', b'^', &window[..common.unwrap_or(window.len())]);
        Some(index * WINDOW + rare.or(common)?)
    })
}

/// The end of the segment that starts at `start`, why it ends, and whether it names a block.
///
/// A cut comes before a statement whose name has a certain hash. So it depends on nothing far away,
/// and on no comment, and an edit moves no other cut. Segments have about `size` statements.
pub(super) fn segment_end(bytes: &[u8], start: usize, size: usize) -> (usize, Stop, bool) {
    let (mut at, mut depth, mut statements, mut has_label) = (start, 0usize, 1, false);
    while let Some(found) = next_notable(&bytes[at..]) {
        at += found;
        match bytes[at] {
            b'"' => {
                at = string_end(bytes, at);
                continue;
            }
            b'/' if bytes.get(at + 1) == Some(&b'/') => {
                at = line_end(bytes, at);
                continue;
            }
            b'{' => depth += 1,
            b'}' if depth == 0 => return (at, Stop::Closed, has_label),
            b'}' => depth -= 1,
            b'^' => has_label |= depth == 0,
            b'\n' => {
                at += bytes[at + 1..]
                    .iter()
                    .take_while(|&&byte| matches!(byte, b' ' | b'\t'))
                    .count();
                let line = &bytes[at + 1..];
                if line.starts_with(b"func.func ") || line.starts_with(b"\"func.func\"") {
                    return (at + 1, Stop::Unclosed, has_label);
                }
                if depth == 0
                    && let Some(name) = defined_name(line)
                {
                    let is_chosen = || {
                        (FxBuildHasher.hash_one(name) >> 20)
                            .is_multiple_of((size - size / 4) as u64)
                    };
                    if statements >= 4 * size || statements > size / 4 && is_chosen() {
                        return (at + 1, Stop::Cut, has_label);
                    }
                    statements += 1;
                }
            }
            _ => {}
        }
        at += 1;
    }
    (bytes.len(), Stop::Unclosed, has_label)
}

/// The `%name` of a line that reads `%name = op`.
fn defined_name(line: &[u8]) -> Option<&[u8]> {
    let len = line
        .strip_prefix(b"%")?
        .iter()
        .take_while(|&&byte| is_name_byte(byte) || byte == b':')
        .count();
    let (name, rest) = line.split_at(len + 1);
    let mut visible = rest.iter().filter(|&&byte| !matches!(byte, b' ' | b'\t'));
    (*visible.next()? == b'='
        && visible.next().is_some_and(|&byte| byte.is_ascii_alphabetic() || byte == b'"'))
    .then_some(name)
}

/// Whether the text may hold an op of the sharding dialect other than an annotation.
pub(super) fn mentions_device_op(bytes: &[u8]) -> bool {
    ["shard.", "mesh."].into_iter().any(|dialect| {
        memmem::find_iter(bytes, dialect).any(|at| {
            let rest = &bytes[at + dialect.len()..];
            !rest.starts_with(b"shard") || rest.starts_with(b"shard_")
        })
    })
}
