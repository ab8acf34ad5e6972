//! The text that is being written.

use std::fmt;

use shardwright_ir::Pooled;

/// A string that is kept as bytes, so that a part of it can be copied without a look at its ends.
///
/// Most of what is appended is too short to pay for a call of `memcpy`. So a fixed number of bytes is
/// copied, and the surplus is overwritten by what comes next.
#[derive(Default)]
pub(super) struct Buffer {
    /// The text, and then some room.
    bytes: Vec<u8>,
    len: usize,
}

impl Buffer {
    pub(super) fn with_capacity(bytes: usize) -> Buffer {
        Buffer { bytes: Vec::with_capacity(bytes), len: 0 }
    }

    #[inline(always)]
    pub(super) fn len(&self) -> usize {
        self.len
    }

    /// The text from `start` on.
    #[inline(always)]
    pub(super) fn since(&self, start: usize) -> &[u8] {
        &self.bytes[start..self.len]
    }

    #[inline(always)]
    pub(super) fn push(&mut self, ascii: char) {
        debug_assert!(ascii.is_ascii());
        match self.bytes.get_mut(self.len) {
            Some(room) => (*room, self.len) = (ascii as u8, self.len + 1),
            None => self.push_with_growth(&[ascii as u8]),
        }
    }

    #[inline(always)]
    pub(super) fn push_str(&mut self, text: &str) {
        self.push_prefix(text.as_bytes(), text.len());
    }

    /// Appends the first `len` of `bytes`, which are whole characters.
    #[inline(always)]
    pub(super) fn push_prefix(&mut self, bytes: &[u8], len: usize) {
        debug_assert!(len <= bytes.len());
        let start = self.len;
        match self.bytes.get_mut(start..start + bytes.len()) {
            Some(room) => {
                room.copy_from_slice(bytes);
                self.len = start + len;
            }
            None => self.push_with_growth(&bytes[..len]),
        }
    }

    #[cold]
    fn push_with_growth(&mut self, bytes: &[u8]) {
        /// Room is made little by little, so that memory that is never used is never touched.
        const MOST_ROOM: usize = 1024;
        self.bytes.truncate(self.len);
        self.bytes.extend_from_slice(bytes);
        self.len = self.bytes.len();
        self.bytes.resize(self.bytes.capacity().min(self.len + MOST_ROOM), 0);
    }

    /// Appends a `part` of `other`.
    #[inline(always)]
    pub(super) fn push_part(&mut self, other: &Buffer, part: Pooled) {
        self.push_run(other, part.range().start, part.len());
    }

    /// Appends the text of `other` from `start` on.
    #[inline(always)]
    pub(super) fn push_since(&mut self, other: &Buffer, start: usize) {
        self.push_run(other, start, other.len - start);
    }

    #[inline(always)]
    fn push_run(&mut self, other: &Buffer, start: usize, len: usize) {
        const WINDOW: usize = 32;
        match other.bytes.get(start..start + WINDOW) {
            Some(window) if len <= WINDOW => self.push_prefix(window, len),
            _ => self.push_prefix(&other.bytes[start..start + len], len),
        }
    }

    #[inline(always)]
    pub(super) fn extend<const N: usize>(&mut self, texts: [&str; N]) {
        for text in texts {
            self.push_str(text);
        }
    }

    #[inline(always)]
    pub(super) fn truncate(&mut self, len: usize) {
        self.len = self.len.min(len);
    }

    /// Takes out the text from `start` on.
    pub(super) fn split_off(&mut self, start: usize) -> String {
        let mut end = Buffer::default();
        end.push_since(self, start);
        self.truncate(start);
        end.into_string()
    }

    pub(super) fn into_string(mut self) -> String {
        self.bytes.truncate(self.len);
        String::from_utf8(self.bytes).expect("only whole characters are written")
    }

    /// The text, to be kept. An allocator may ignore `shrink_to_fit` unless that frees half of the memory.
    pub(super) fn into_fitted_string(self) -> String {
        /// A longer text is not worth copying.
        const LONGEST_COPIED: usize = 1 << 16;
        let mut text = self.into_string();
        if text.len() <= LONGEST_COPIED {
            return text.as_str().to_owned();
        }
        text.shrink_to_fit();
        text
    }
}

impl From<String> for Buffer {
    fn from(text: String) -> Buffer {
        Buffer { len: text.len(), bytes: text.into_bytes() }
    }
}

impl fmt::Write for Buffer {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.push_str(text);
        Ok(())
    }
}
