//! The few bytes of a function's body that the scan must look at.

use super::tokens::string_end;
use crate::chunk::{Chunk, Padded};

const BLOCK: usize = u64::BITS as usize;

/// The positions of each of `\n"\\^/{}`, of the `s` of each `sh`, and of some rare other bytes.
pub(super) struct Notable<'a> {
    bytes: &'a Padded<'a>,
    /// Where the current block starts.
    start: usize,
    /// A bit for each position in it that is still to come.
    pending: u64,
}

#[inline(always)]
fn notable_bits(bytes: &Padded, start: usize) -> u64 {
    let block: &[u8; BLOCK + 1] = bytes.window(start);
    let (chunks, nexts) = (block.as_chunks().0, block[1..].as_chunks().0);
    (0..BLOCK / Chunk::LEN).fold(0, |bits, index| {
        let (chunk, next) = (Chunk::new(&chunks[index]), Chunk::new(&nexts[index]));
        let marks = chunk.is_like(b'\n', b'"')
            | chunk.is_like(b'\\', b'^')
            | chunk.is(b'/')
            | chunk.is_after(b'z')
            | chunk.is(b's') & next.is(b'h');
        bits | u64::from(marks.bits()) << (index * Chunk::LEN)
    })
}

impl<'a> Notable<'a> {
    /// Those from `start` on.
    #[inline(always)]
    pub(super) fn new(bytes: &'a Padded<'a>, start: usize) -> Self {
        Notable { bytes, start, pending: notable_bits(bytes, start) }
    }

    /// Leaves out the rest of the string whose quote, at `start`, came last.
    #[inline(always)]
    pub(super) fn skip_string(&mut self, start: usize) {
        while let Some(at) = self.next() {
            match self.bytes[at] {
                b'"' => return,
                b'\\' | b'\n' => {
                    std::hint::cold_path();
                    *self = Notable::new(self.bytes, string_end(self.bytes, start));
                    return;
                }
                _ => {}
            }
        }
    }
}

impl Iterator for Notable<'_> {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        while self.pending == 0 {
            self.start += BLOCK;
            if self.start >= self.bytes.len() {
                return None;
            }
            self.pending = notable_bits(self.bytes, self.start);
        }
        let at = self.start + self.pending.trailing_zeros() as usize;
        self.pending &= self.pending - 1;
        Some(at)
    }
}
