//! The text that is being written.

use std::fmt;

use shardwright_ir::Pooled;

/// A string that is kept as bytes, so that a part of it can be copied without a look at its ends.
///
/// Most of what is appended is too short to pay for a call of `memcpy`. So a fixed number of bytes is
/// copied, and the surplus is cut off.
#[derive(Default)]
pub(super) struct Buffer(Vec<u8>);

impl Buffer {
    pub(super) fn with_capacity(bytes: usize) -> Buffer {
        Buffer(Vec::with_capacity(bytes))
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.0.len()
    }

    /// The text from `start` on.
    #[inline(always)]
    pub(super) fn since(&self, start: usize) -> &[u8] {
        &self.0[start..]
    }

    #[inline(always)]
    pub(super) fn push(&mut self, ascii: char) {
        debug_assert!(ascii.is_ascii());
        self.0.push(ascii as u8);
    }

    #[inline(always)]
    pub(super) fn push_str(&mut self, text: &str) {
        self.0.extend_from_slice(text.as_bytes());
    }

    /// Appends the first `len` of `bytes`, which are whole characters.
    #[inline(always)]
    pub(super) fn push_prefix<const N: usize>(&mut self, bytes: &[u8; N], len: usize) {
        let end = self.0.len() + len.min(N);
        self.0.extend(*bytes);
        self.0.truncate(end);
    }

    /// Appends a `part` of `other`.
    #[inline(always)]
    pub(super) fn push_part(&mut self, other: &Buffer, part: Pooled) {
        const WINDOW: usize = 32;
        let start = part.range().start;
        match other.0.get(start..start + WINDOW).and_then(<[u8]>::first_chunk::<WINDOW>) {
            Some(window) if part.len() <= WINDOW => self.push_prefix(window, part.len()),
            _ => self.0.extend_from_slice(part.of(&other.0)),
        }
    }

    /// Appends the text of `other` from `start` on.
    #[inline(always)]
    pub(super) fn push_since(&mut self, other: &Buffer, start: usize) {
        self.0.extend_from_slice(other.since(start));
    }

    #[inline(always)]
    pub(super) fn extend<const N: usize>(&mut self, texts: [&str; N]) {
        texts.into_iter().for_each(|text| self.push_str(text));
    }

    #[inline(always)]
    pub(super) fn truncate(&mut self, len: usize) {
        self.0.truncate(len);
    }

    /// Takes out the text from `start` on.
    pub(super) fn split_off(&mut self, start: usize) -> String {
        Buffer(self.0.split_off(start)).into_string()
    }

    pub(super) fn into_string(self) -> String {
        String::from_utf8(self.0).expect("only whole characters are written")
    }
}

impl From<String> for Buffer {
    fn from(text: String) -> Buffer {
        Buffer(text.into_bytes())
    }
}

impl fmt::Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}
