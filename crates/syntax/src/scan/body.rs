//! Cutting the body of a function in segments.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;

use super::notable::Notable;
use super::tokens::line_end;
use crate::chunk::{Chunk, Padded};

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

/// Where a function is cut into segments.
#[derive(Clone, Copy, Debug)]
pub enum Cuts {
    /// After about this many statements, before one whose name has a certain hash. So a cut depends on nothing
    /// far away, and on no comment, and an edit moves no other cut.
    Steady(usize),
    /// After this many bytes, so that threads finish together.
    Even(usize),
}

/// The end of the segment that starts at `start`, why it ends, and whether it names a block or may
/// hold a per-device op.
pub(super) fn segment_end(bytes: &Padded, start: usize, cuts: Cuts) -> (usize, Stop, bool) {
    let is_due = |statements: usize, at: usize| match cuts {
        Cuts::Steady(size) => {
            let hash = || FxBuildHasher.hash_one(first_word(bytes, at)) >> 20;
            statements > size / 4
                && (statements >= 4 * size || hash().is_multiple_of((size - size / 4) as u64))
        }
        Cuts::Even(len) => at - start >= len,
    };
    let (mut depth, mut statements, mut needs_whole) = (0usize, 1, false);
    let mut notable = Notable::new(bytes, start);
    while let Some(at) = notable.next() {
        match bytes[at] {
            b'\n' => {
                let first = blanks_end(bytes, at + 1);
                let line: &[u8; Chunk::LEN] = bytes.window(first);
                if line[0] != b'%' {
                    if matches!(line[0], b'f' | b'"') && starts_function(line) {
                        return (first, Stop::Unclosed, needs_whole);
                    }
                } else if depth == 0 {
                    if is_due(statements, first) && starts_statement(bytes, first) {
                        return (first, Stop::Cut, needs_whole);
                    }
                    statements += 1;
                }
            }
            b'"' => {
                let text: &[u8; Chunk::LEN] = bytes.window(at + 1);
                if matches!(text[0], b's' | b'm') && starts_device_op(text) {
                    needs_whole = true;
                }
                notable.skip_string(at);
            }
            b's' => {
                let mesh = at.saturating_sub("me".len());
                needs_whole |=
                    starts_device_op(bytes.window(at)) || starts_device_op(bytes.window(mesh));
            }
            b'/' if bytes.get(at + 1) == Some(&b'/') => {
                std::hint::cold_path();
                notable = Notable::new(bytes, line_end(bytes, at));
            }
            b'{' => depth += 1,
            b'}' if depth == 0 => return (at, Stop::Closed, needs_whole),
            b'}' => depth -= 1,
            b'^' if depth == 0 => needs_whole = true,
            _ => {}
        }
    }
    (bytes.len(), Stop::Unclosed, needs_whole)
}

#[inline]
fn blanks_end(bytes: &Padded, at: usize) -> usize {
    bytes.run_end(at, |chunk| chunk.is(b' ') | chunk.is(b'\t'))
}

/// The text from `start` up to a space or a `=`.
#[inline]
fn first_word<'a>(bytes: &Padded<'a>, start: usize) -> &'a [u8] {
    let goes_on = |chunk: Chunk| chunk.is_after(b'=') | chunk.is_between(b'!', b'<');
    &bytes[start..bytes.run_end(start, goes_on)]
}

/// Whether the line at `start` reads `%name = op`.
#[cold]
fn starts_statement(bytes: &Padded, start: usize) -> bool {
    let end = bytes.run_end(start + 1, |chunk| chunk.is_word() | chunk.is(b':'));
    let sign = blanks_end(bytes, end);
    let is_op = |first: &u8| first.is_ascii_alphabetic() || *first == b'"';
    bytes.get(sign) == Some(&b'=') && bytes.get(blanks_end(bytes, sign + 1)).is_some_and(is_op)
}

#[cold]
fn starts_function(line: &[u8]) -> bool {
    line.starts_with(b"func.func ") || line.starts_with(b"\"func.func\"")
}

/// Whether `bytes` may start with an op of the sharding dialect other than an annotation.
#[inline]
fn starts_device_op(bytes: &[u8; Chunk::LEN]) -> bool {
    let name = bytes.strip_prefix(b"shard.").or_else(|| bytes.strip_prefix(b"mesh."));
    name.is_some_and(|name| !name.starts_with(b"shard") || name.starts_with(b"shard_"))
}
