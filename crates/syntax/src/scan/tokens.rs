//! Just enough of a lexer to find where the items of a module start.

use memchr::{memchr2, memchr3};

use crate::chunk::Chunk;
use crate::lexical::is_word;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Token<'a> {
    /// A bare identifier.
    Word(&'a str),
    /// An identifier after `#`, `!`, `@`, `%` or `^`, which is this byte.
    Named(u8),
    /// The inside of a string.
    Text(&'a str),
    /// `->`.
    Arrow,
    /// Any other byte, or the first digit of a number.
    Byte(u8),
    End,
}

#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    pub(super) text: &'a str,
    /// After spaces and comments.
    pub(super) at: usize,
    /// The end of the last token.
    pub(super) last_end: usize,
}

/// The end of the string that starts at `start`. One that is not closed ends with its line.
pub(super) fn string_end(bytes: &[u8], start: usize) -> usize {
    let mut at = start + 1;
    while let Some(found) = bytes.get(at..).and_then(|rest| memchr3(b'"', b'\\', b'\n', rest)) {
        at += found;
        match bytes[at] {
            b'"' => return at + 1,
            b'\\' if matches!(bytes.get(at + 1), Some(b'"' | b'\\')) => at += 2,
            b'\\' => at += 1,
            _ => return at,
        }
    }
    bytes.len()
}

pub(super) fn line_end(bytes: &[u8], at: usize) -> usize {
    memchr2(b'\n', b'\r', &bytes[at..]).map_or(bytes.len(), |found| at + found)
}

impl<'a> Cursor<'a> {
    pub(super) fn new(text: &'a str, at: usize) -> Self {
        let mut cursor = Cursor { text, at, last_end: at };
        cursor.skip_trivia();
        cursor
    }

    pub(super) fn peek(mut self) -> Token<'a> {
        self.next()
    }

    pub(super) fn rest(self) -> &'a [u8] {
        &self.text.as_bytes()[self.at..]
    }

    /// Whether nothing but spaces comes before the next token on its line.
    pub(super) fn starts_line(self) -> bool {
        self.text.as_bytes()[self.last_end..self.at].contains(&b'\n')
    }

    pub(super) fn next(&mut self) -> Token<'a> {
        let (rest, start) = (self.rest(), self.at);
        let name_len =
            |from: usize| from + rest[from..].iter().take_while(|&&byte| is_word(byte)).count();
        let (len, token) = match rest {
            [] => (0, Token::End),
            [b'"', ..] => {
                let len = string_end(rest, 0);
                (len, Token::Text(self.text[start..start + len].trim_matches('"')))
            }
            [sigil @ (b'#' | b'!' | b'@' | b'%' | b'^'), b'"', ..] => {
                (string_end(rest, 1), Token::Named(*sigil))
            }
            [sigil @ (b'#' | b'!' | b'@' | b'%' | b'^'), ..] => (name_len(1), Token::Named(*sigil)),
            [b'-', b'>', ..] => (2, Token::Arrow),
            [b'>' | b'<', b'=', ..] => (2, Token::Byte(0)),
            [digit @ b'0'..=b'9', ..] => (name_len(1), Token::Byte(*digit)),
            [letter, ..] if letter.is_ascii_alphabetic() || *letter == b'_' => {
                let len = name_len(1);
                (len, Token::Word(&self.text[start..start + len]))
            }
            [byte, ..] => (self.text.ceil_char_boundary(start + 1) - start, Token::Byte(*byte)),
        };
        self.at += len;
        self.last_end = self.at;
        self.skip_trivia();
        token
    }

    /// Goes on inside `depth` brackets, which is quicker than by tokens, and returns the new depth.
    ///
    /// It passes only words, values and what separates them, and not the bracket that closes them all.
    pub(super) fn skip_nested(&mut self, mut depth: usize) -> usize {
        loop {
            while let Some(bytes) = self.rest().first_chunk() {
                let chunk = Chunk::new(bytes);
                let separates = chunk.is(b' ') | chunk.is(b',') | chunk.is(b':') | chunk.is(b'%');
                let len = (chunk.is_word() | separates).run();
                self.at += len;
                if len < Chunk::LEN {
                    break;
                }
            }
            self.at += match self.rest() {
                [b' ' | b',' | b':' | b'%', ..] => 1,
                [b'-', b'>', ..] | [b'>' | b'<', b'=', ..] => 2,
                [b'(' | b'[' | b'<', ..] => {
                    depth += 1;
                    1
                }
                [b')' | b']' | b'>', ..] if depth > 1 => {
                    depth -= 1;
                    1
                }
                &[byte, ..] if is_word(byte) => 1,
                _ => break,
            };
        }
        self.last_end = self.at;
        self.skip_trivia();
        depth
    }

    fn skip_trivia(&mut self) {
        loop {
            self.at = match self.rest() {
                [b' ' | b'\t' | b'\r' | b'\n', ..] => self.at + 1,
                [b'/', b'/', ..] => line_end(self.text.as_bytes(), self.at),
                [0xEF, 0xBB, 0xBF, ..] => self.at + 3,
                _ => return,
            };
        }
    }
}
