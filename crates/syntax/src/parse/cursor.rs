//! Tokens. Each method first skips spaces and comments.

use std::ops::Range;

use super::Parser;
use crate::SyntaxError;
use crate::chunk::{Chunk, Marks, Padded};
use crate::error::Parse;
use crate::lexical::{is_name, is_word};

/// Where the name that starts at `at`, after its sigil, ends.
#[inline(always)]
pub(super) fn name_end(bytes: &Padded, at: usize) -> usize {
    let window = bytes.window(at);
    match name_len(window) {
        Chunk::LEN => long_name_end(bytes, at),
        len => at + len,
    }
}

/// The length of the name that `bytes` start with, as far as they show it.
#[inline(always)]
pub(super) fn name_len(bytes: &[u8; Chunk::LEN]) -> usize {
    let chunk = Chunk::new(bytes);
    // A look at the first byte alone would make the compiler load the chunk in parts.
    match chunk.is_digit().run() {
        0 => name_bytes(chunk).run(),
        digits => digits,
    }
}

#[inline(never)]
fn long_name_end(bytes: &Padded, at: usize) -> usize {
    match bytes[at] {
        b'0'..=b'9' => bytes.run_end(at + Chunk::LEN, Chunk::is_digit),
        _ => bytes.run_end(at + Chunk::LEN, name_bytes),
    }
}

#[inline(always)]
fn name_bytes(chunk: Chunk) -> Marks {
    chunk.is_word() | chunk.is(b'-')
}

impl<'a> Parser<'a> {
    /// The byte at `at`, or 0 past the end.
    #[inline]
    pub(super) fn byte(&self, at: usize) -> u8 {
        self.bytes.get(at).copied().unwrap_or(0)
    }

    #[inline]
    pub(super) fn rest(&self) -> &'a [u8] {
        &self.bytes[self.at..]
    }

    /// The first byte of the next token, or 0 at the end.
    #[inline(always)]
    pub(super) fn peek(&mut self) -> u8 {
        let mut byte = self.byte(self.at);
        if byte == b' ' {
            self.at += 1;
            byte = self.byte(self.at);
        }
        if byte > b' ' && byte != b'/' { byte } else { self.skip_trivia() }
    }

    #[inline(never)]
    fn skip_trivia(&mut self) -> u8 {
        loop {
            self.at = self.bytes.run_end(self.at, |chunk| {
                chunk.is(b' ') | chunk.is(b'\t') | chunk.is(b'\n') | chunk.is(b'\r')
            });
            if !self.rest().starts_with(b"//") {
                return self.byte(self.at);
            }
            self.skip_line();
        }
    }

    pub(super) fn skip_line(&mut self) {
        self.at += memchr::memchr2(b'\n', b'\r', self.rest()).unwrap_or(self.rest().len());
    }

    /// Where the next token starts.
    #[inline(always)]
    pub(super) fn start(&mut self) -> usize {
        self.peek();
        self.at
    }

    pub(super) fn at_end(&mut self) -> bool {
        self.start() == self.text.len()
    }

    /// Where the run of `wanted` bytes that starts at `from` ends.
    #[inline]
    pub(super) fn end_of(&self, mut from: usize, wanted: impl Fn(u8) -> bool) -> usize {
        while self.text.as_bytes().get(from).is_some_and(|&byte| wanted(byte)) {
            from += 1;
        }
        from
    }

    #[inline(always)]
    pub(super) fn eat(&mut self, byte: u8) -> bool {
        // Not `self.at += usize::from(found)`: Rust 1.95 loses that step (rust-lang/rust#158206).
        if self.peek() != byte {
            return false;
        }
        self.at += 1;
        true
    }

    #[inline]
    pub(super) fn expect(&mut self, byte: u8) -> Parse {
        if self.eat(byte) { Ok(()) } else { Err(self.expected_byte(byte)) }
    }

    #[cold]
    fn expected_byte(&mut self, byte: u8) -> Box<SyntaxError> {
        self.expected(&format!("`{}`", char::from(byte)))
    }

    /// Whether the keyword or the punctuation `token` is next.
    #[inline(always)]
    pub(super) fn sees(&mut self, token: &str) -> bool {
        let first = token.as_bytes()[0];
        self.peek() == first
            && self.rest().starts_with(token.as_bytes())
            && !(is_word(first) && is_word(self.byte(self.at + token.len())))
    }

    #[inline]
    pub(super) fn eat_token(&mut self, token: &str) -> bool {
        let found = self.sees(token);
        if found {
            self.at += token.len();
        }
        found
    }

    #[inline]
    pub(super) fn expect_token(&mut self, token: &str) -> Parse {
        if self.eat_token(token) { Ok(()) } else { Err(self.expected(&format!("`{token}`"))) }
    }

    /// The next bare identifier, which stays unread. Empty if there is none.
    #[inline]
    pub(super) fn peek_word(&mut self) -> &'a str {
        let first = self.peek();
        if !(first.is_ascii_alphabetic() || first == b'_') {
            return "";
        }
        &self.text[self.at..self.bytes.run_end(self.at, Chunk::is_word)]
    }

    /// A bare identifier; `what` says what it is for.
    #[inline]
    pub(super) fn word(&mut self, what: &str) -> Parse<&'a str> {
        let word = self.peek_word();
        self.at += word.len();
        if word.is_empty() { Err(self.expected(what)) } else { Ok(word) }
    }

    /// `sigil` and the name after it.
    #[inline]
    pub(super) fn sigil_name(&mut self, sigil: u8, what: &str) -> Parse<&'a str> {
        if self.peek() != sigil || !is_name(self.byte(self.at + 1)) {
            return Err(self.expected(what));
        }
        let start = self.at;
        self.at = name_end(&self.bytes, start + 1);
        Ok(&self.text[start..self.at])
    }

    /// One or more items with commas between them.
    #[inline]
    pub(super) fn separated(&mut self, mut item: impl FnMut(&mut Self) -> Parse) -> Parse {
        loop {
            item(self)?;
            if !self.eat(b',') {
                return Ok(());
            }
        }
    }

    /// Any number of items with commas between them, in `brackets`.
    #[inline]
    pub(super) fn list(
        &mut self,
        &[open, close]: &[u8; 2],
        item: impl FnMut(&mut Self) -> Parse,
    ) -> Parse {
        self.expect(open)?;
        if self.eat(close) {
            return Ok(());
        }
        self.separated(item)?;
        if self.eat(close) {
            return Ok(());
        }
        Err(self.expected(&format!("`,` or `{}`", char::from(close))))
    }

    /// The next token; at the end of the text, the place after the last one.
    pub(super) fn token_span(&mut self) -> Range<usize> {
        const LONGEST: usize = 60;
        if self.at_end() {
            let end = self.text.trim_end().len();
            return end..end;
        }
        let first = self.text[self.at..].chars().next().map_or(0, char::len_utf8);
        let is_long =
            matches!(self.peek(), b'%' | b'^' | b'#' | b'!' | b'@') || is_name(self.peek());
        let end = if is_long { self.end_of(self.at + 1, is_name) } else { self.at + first };
        self.at..end.min(self.at + LONGEST)
    }

    #[cold]
    pub(super) fn expected(&mut self, what: &str) -> Box<SyntaxError> {
        let span = self.token_span();
        let message = match &self.text[span.clone()] {
            "" => format!("expected {what}, but the text ends here"),
            found if found.starts_with(char::is_control) => {
                format!("expected {what}, found `{}`", found.escape_debug())
            }
            found => format!("expected {what}, found `{found}`"),
        };
        SyntaxError::at(span, message)
    }

    /// An error about the text from `start` to here.
    #[cold]
    pub(super) fn error_from(&self, start: usize, message: impl Into<String>) -> Box<SyntaxError> {
        SyntaxError::at(start..self.at, message)
    }
}
