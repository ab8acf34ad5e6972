//! What words, names and string literals are made of.

/// Which bytes are letters, digits or among `others`.
const fn alphanumeric_or(others: &[u8]) -> [bool; 256] {
    let mut table = [false; 256];
    let mut index = 0;
    while index < table.len() {
        table[index] |= (index as u8).is_ascii_alphanumeric();
        if index < others.len() {
            table[others[index] as usize] = true;
        }
        index += 1;
    }
    table
}

/// Whether `byte` can be part of a bare identifier.
#[inline]
pub(crate) fn is_word(byte: u8) -> bool {
    static WORD: [bool; 256] = alphanumeric_or(b"_$.");
    WORD[byte as usize]
}

/// Whether `byte` can be part of the name after `%`, `^`, `#` or `!`.
#[inline]
pub(crate) fn is_name(byte: u8) -> bool {
    static NAME: [bool; 256] = alphanumeric_or(b"_$.-");
    NAME[byte as usize]
}

/// The byte that two hexadecimal digits stand for.
pub(crate) fn hex_byte(pair: &[u8]) -> Option<u8> {
    let digit = |index: usize| char::from(*pair.get(index)?).to_digit(16);
    Some((digit(0)? * 16 + digit(1)?) as u8)
}

/// The value of the string literal that `text` starts with, and the text after it.
pub(crate) fn leading_string(text: &str) -> Option<(String, &str)> {
    let length = string_length(text.as_bytes()).filter(|_| text.starts_with('"'))?;
    let value = String::from_utf8(unescape(&text[1..length - 1])?).ok()?;
    Some((value, &text[length..]))
}

/// The length of the string literal that `bytes` start with, quotes included.
pub(crate) fn string_length(bytes: &[u8]) -> Option<usize> {
    let mut at = 1;
    loop {
        at += memchr::memchr3(b'"', b'\\', b'\n', bytes.get(at..)?)?;
        match bytes[at] {
            b'"' => return Some(at + 1),
            b'\\' => at += 2,
            _ => return None,
        }
    }
}

/// The bytes that the text between the quotes of a string literal stands for.
pub(crate) fn unescape(inner: &str) -> Option<Vec<u8>> {
    let mut value = Vec::with_capacity(inner.len());
    let mut rest = inner.as_bytes();
    loop {
        let (byte, length) = match *rest {
            [] => return Some(value),
            [b'\\', b'n', ..] => (b'\n', 2),
            [b'\\', b't', ..] => (b'\t', 2),
            [b'\\', byte @ (b'"' | b'\\'), ..] => (byte, 2),
            [b'\\', ..] => (hex_byte(&rest[1..])?, 3),
            [byte, ..] => (byte, 1),
        };
        value.push(byte);
        rest = &rest[length..];
    }
}

/// The number of the factor `z` of an sdy sharding rule. They start with `i`, and go on with `z_1`.
const LAST_LETTER: usize = (b'z' - b'i') as usize;

/// The number of the factor whose name `text` starts with, and the text after it.
pub(crate) fn leading_factor(text: &str) -> Option<(usize, &str)> {
    if let Some(rest) = text.strip_prefix("z_") {
        let (digits, rest) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
        return Some((LAST_LETTER + usize::from(digits.parse::<u16>().ok()?), rest));
    }
    let letter = text.bytes().next().filter(|letter| (b'i'..=b'z').contains(letter))?;
    Some(((letter - b'i').into(), &text[1..]))
}

/// The name of the factor with this number.
pub(crate) fn factor_name(factor: usize) -> String {
    match factor {
        ..=LAST_LETTER => char::from(b'i' + factor as u8).into(),
        _ => format!("z_{}", factor - LAST_LETTER),
    }
}
