//! Numbers, strings, and text that is kept as it was written.

use std::borrow::Cow;
use std::ops::Range;

use shardwright_ir::{DYNAMIC, Scalar, Shape, SharedText, limits};
use smallvec::SmallVec;

use super::Parser;
use crate::error::Parse;
use crate::lexical::{is_name, is_word, string_length, unescape};
use crate::{LEAST_SHARED, SyntaxError};

impl<'a> Parser<'a> {
    /// A string literal as it is written, without its quotes.
    pub(super) fn raw_string(&mut self) -> Parse<&'a str> {
        if self.peek() != b'"' {
            return Err(self.expected("a string"));
        }
        let start = self.at;
        let unclosed = || SyntaxError::at(start..start + 1, "this string has no closing quote");
        self.at += string_length(self.rest()).ok_or_else(unclosed)?;
        Ok(&self.text[start + 1..self.at - 1])
    }

    /// The value of a string literal, or `None` if that is not UTF-8.
    pub(super) fn any_string(&mut self) -> Parse<Option<Cow<'a, str>>> {
        let start = self.start();
        let raw = self.raw_string()?;
        if !raw.contains('\\') {
            return Ok(Some(raw.into()));
        }
        let bytes = unescape(raw).ok_or_else(|| {
            self.error_from(start, "this string has an unknown escape")
                .helped(r#"the escapes are \", \\, \n, \t, and \ with two hexadecimal digits"#)
        })?;
        Ok(String::from_utf8(bytes).ok().map(Cow::Owned))
    }

    /// A bare identifier or a string.
    pub(super) fn word_or_string(&mut self, what: &str) -> Parse<Cow<'a, str>> {
        let start = self.start();
        if self.peek() != b'"' {
            return self.word(what).map(Cow::Borrowed);
        }
        self.any_string()?.ok_or_else(|| self.error_from(start, "this name is not UTF-8"))
    }

    /// `@name`.
    pub(super) fn symbol(&mut self) -> Parse<Cow<'a, str>> {
        if !self.eat(b'@') {
            return Err(self.expected("a symbol such as `@name`"));
        }
        self.word_or_string("a name after `@`")
    }

    /// A number as it is written, with its sign.
    pub(super) fn number_text(&mut self) -> Parse<Cow<'a, str>> {
        let start = self.start();
        let negative = self.eat(b'-');
        if !self.peek().is_ascii_digit() {
            return Err(self.expected("a number"));
        }
        let first = self.at;
        let digits = |parser: &Self, from| parser.end_of(from, |byte| byte.is_ascii_digit());
        self.at = digits(self, first);
        if self.text[first..].starts_with("0x") && self.byte(first + 2).is_ascii_hexdigit() {
            self.at = self.end_of(first + 2, |byte| byte.is_ascii_hexdigit());
        } else if self.byte(self.at) == b'.' {
            self.at = digits(self, self.at + 1);
            let exponent = self.at + 1 + usize::from(matches!(self.byte(self.at + 1), b'+' | b'-'));
            if matches!(self.byte(self.at), b'e' | b'E') && self.byte(exponent).is_ascii_digit() {
                self.at = digits(self, exponent);
            }
        }
        Ok(if negative && first > start + 1 {
            format!("-{}", &self.text[first..self.at]).into()
        } else {
            self.text[start..self.at].into()
        })
    }

    /// The bit pattern of the literal `text`, which was read from `span`.
    pub(super) fn bits(&self, text: &str, span: Range<usize>, scalar: Scalar) -> Parse<u64> {
        let is_signed = matches!(scalar, Scalar::Signed(_)) && !text.starts_with('-');
        let fits = |&bits: &u64| match scalar {
            Scalar::Unsigned(_) => !text.starts_with('-'),
            _ => !is_signed || scalar.int_value(bits) >= 0,
        };
        scalar.parse(text).filter(fits).ok_or_else(|| {
            SyntaxError::at(span, format!("this number is no value of type `{scalar}`"))
        })
    }

    /// A signed integer that fits `scalar`.
    #[inline]
    pub(super) fn integer(&mut self, scalar: Scalar) -> Parse<i64> {
        let first = self.peek();
        if first.is_ascii_digit() && !is_word(self.byte(self.at + 1)) {
            self.at += 1;
            return Ok((first - b'0').into());
        }
        let start = self.at;
        let text = self.number_text()?;
        let signed = Scalar::Signed(scalar.width() as u8);
        Ok(signed.int_value(self.bits(&text, start..self.at, signed)?))
    }

    /// `[1, 2]`.
    pub(super) fn integers(&mut self, scalar: Scalar) -> Parse<Shape> {
        let mut values = Shape::new();
        self.list(b"[]", |parser| parser.integer(scalar).map(|value| values.push(value)))?;
        Ok(values)
    }

    /// A decimal number or `?`, if one is next.
    #[inline]
    pub(super) fn size(&mut self) -> Parse<Option<i64>> {
        if self.eat(b'?') {
            return Ok(Some(DYNAMIC));
        }
        let (start, mut size) = (self.at, Some(0i64));
        while let digit @ b'0'..=b'9' = self.byte(self.at) {
            size = size.and_then(|size| size.checked_mul(10)?.checked_add((digit - b'0').into()));
            self.at += 1;
        }
        if self.at == start {
            return Ok(None);
        }
        size.map(Some).ok_or_else(|| self.error_from(start, "this size does not fit in 64 bits"))
    }

    /// Skips from an opening bracket to after its partner.
    pub(super) fn skip_brackets(&mut self) -> Parse {
        let start = self.start();
        let mut closers = SmallVec::<[u8; 16]>::new();
        loop {
            let byte = self.byte(self.at);
            match byte {
                _ if self.at >= self.text.len() => {
                    let span = start..start + 1;
                    return Err(SyntaxError::at(
                        span,
                        "the text ends before this bracket is closed",
                    ));
                }
                b'"' => {
                    self.raw_string()?;
                    continue;
                }
                // A dialect's own syntax, which is in angle brackets, may use `//`.
                b'/' if self.byte(self.at + 1) == b'/' && self.byte(start) != b'<' => {
                    self.skip_line();
                    continue;
                }
                b'-' if self.byte(self.at + 1) == b'>' => self.at += 1,
                b'<' if self.byte(self.at + 1) == b'=' && !closers.is_empty() => {}
                b'(' => closers.push(b')'),
                b'[' => closers.push(b']'),
                b'{' => closers.push(b'}'),
                b'<' => closers.push(b'>'),
                b'>' if closers.last() != Some(&b'>') => {}
                b')' | b']' | b'}' | b'>' => {
                    if let Some(closer) = closers.pop().filter(|&closer| closer != byte) {
                        return self.expect(closer);
                    }
                }
                _ => {}
            }
            self.at += 1;
            if closers.is_empty() {
                return Ok(());
            }
        }
    }

    /// The text from `start` to here on one line, with what each alias in it stands for.
    pub(super) fn text_from(&mut self, start: usize) -> Parse<SharedText> {
        self.kept_text(start..self.at, !self.aliases.is_empty())
    }

    /// The text at `range` on one line.
    pub(super) fn kept_text(&mut self, range: Range<usize>, expand: bool) -> Parse<SharedText> {
        let text = &self.text[range.clone()];
        let bytes = text.as_bytes();
        let has_alias = expand && memchr::memchr2(b'#', b'!', bytes).is_some();
        let has_lines = memchr::memchr2(b'\n', b'\r', bytes).is_some();
        if !has_alias && !has_lines {
            return Ok(if text.len() < LEAST_SHARED {
                text.into()
            } else {
                self.source.view(range)
            });
        }
        let mut kept = String::new();
        let (mut copied, mut at) = (0, 0);
        while let Some(&byte) = bytes.get(at) {
            let start = at;
            at += 1;
            let replacement = match byte {
                b'"' => {
                    at = start + string_length(&bytes[start..]).unwrap_or(1);
                    continue;
                }
                b'#' | b'!' if has_alias => {
                    at += bytes[at..].iter().take_while(|&&byte| is_name(byte)).count();
                    match self.aliases.get(&text[start..at]) {
                        Some(alias) if bytes.get(at) != Some(&b'<') => &*alias.text,
                        _ => continue,
                    }
                }
                b'/' if has_lines && bytes.get(at) == Some(&b'/') => {
                    let Some(length) = memchr::memchr2(b'\n', b'\r', &bytes[at..]) else { break };
                    at += length;
                    ""
                }
                b'\n' | b'\r' => {
                    at += bytes[at..].iter().take_while(|byte| byte.is_ascii_whitespace()).count();
                    " "
                }
                _ => continue,
            };
            self.expanded += replacement.len() * usize::from(matches!(byte, b'#' | b'!'));
            if self.expanded > limits::ALIAS_EXPANSION {
                let message = format!(
                    "aliases inside other attributes expand to more than {} bytes",
                    limits::ALIAS_EXPANSION
                );
                return Err(SyntaxError::at(range.start + start..range.start + at, message));
            }
            kept.extend([&text[copied..start], replacement]);
            copied = at;
        }
        Ok((kept + &text[copied..]).into())
    }
}
