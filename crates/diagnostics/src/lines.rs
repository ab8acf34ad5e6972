//! Lines and columns, for as many places as a text has.

use std::ops::Range;

/// No column takes longer to count than this many bytes, however long its line is.
const STRETCH: usize = 1024;

/// A text, and where its lines start. They are numbered from 0.
#[derive(Debug, PartialEq, Eq)]
pub struct Lines<T> {
    text: T,
    starts: Vec<usize>,
    /// The number of characters before each [`STRETCH`] of the text.
    characters: Vec<usize>,
}

impl<T: AsRef<str>> Lines<T> {
    /// A byte order mark belongs to no line.
    pub fn new(text: T) -> Self {
        let all = text.as_ref();
        let first = all.len() - all.trim_start_matches('\u{feff}').len();
        let later = memchr::memchr_iter(b'\n', all.as_bytes()).map(|end| end + 1);
        let mut characters = vec![0];
        for stretch in all.as_bytes().chunks(STRETCH) {
            characters.push(characters[characters.len() - 1] + character_count(stretch));
        }
        Lines { starts: [first].into_iter().chain(later).collect(), characters, text }
    }

    /// The whole text.
    pub fn text(&self) -> &str {
        self.text.as_ref()
    }

    /// The number of lines.
    pub fn count(&self) -> usize {
        self.starts.len()
    }

    /// The line of the byte `at`.
    pub fn number(&self, at: usize) -> usize {
        self.starts[1..].partition_point(|&start| start <= at)
    }

    /// The bytes of a line, with its end.
    pub fn range(&self, line: usize) -> Range<usize> {
        self.starts[line]..self.starts.get(line + 1).copied().unwrap_or(self.text().len())
    }

    /// The line and the column of the byte `at` as people count them: in characters, and from 1.
    pub fn position(&self, at: usize) -> (usize, usize) {
        let (at, bytes) = (at.clamp(self.starts[0], self.text().len()), self.text().as_bytes());
        let before = |at: usize| {
            self.characters[at / STRETCH] + character_count(&bytes[at - at % STRETCH..at])
        };
        let line = self.number(at);
        (line + 1, before(at) - before(self.starts[line]) + 1)
    }
}

/// How many characters of UTF-8 start in `bytes`.
fn character_count(bytes: &[u8]) -> usize {
    bytes.iter().filter(|&&byte| byte & 0xc0 != 0x80).count()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_column_counts_characters_on_a_line_of_any_length() {
        let text = format!("\u{feff}a\r\n{}b\n", "é".repeat(STRETCH));
        let lines = Lines::new(&text);
        assert_eq!(lines.position(text.find('a').unwrap()), (1, 1));
        assert_eq!(lines.position(text.find('b').unwrap()), (2, STRETCH + 1));
        assert_eq!(lines.position(usize::MAX), (3, 1));
    }
}
