//! The aliases of locations, and what a location says.

use std::ops::Range;

use rustc_hash::FxHashMap;
use shardwright_ir::limits;

use crate::lexical::{is_name, leading_string};

/// The lines `#name = loc(..)` of a file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Locations {
    pub(crate) lines: String,
    /// Where the value of each is among the lines.
    values: FxHashMap<Box<str>, Range<usize>>,
}

/// The place in a framework's source that an op was traced from.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SourceLine {
    /// The file, such as `model.py`.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
}

/// The alias that `text`, which starts with `#`, starts with.
fn leading_alias(text: &str) -> &str {
    &text[..1 + text.bytes().skip(1).take_while(|&byte| is_name(byte)).count()]
}

impl Locations {
    pub(crate) fn define(&mut self, name: &str, value: &str) {
        self.lines.extend([name, " = ", value, "\n"]);
        let end = self.lines.len() - 1;
        self.values.insert(name.into(), end - value.len()..end);
    }

    /// The `loc(..)` that the alias `name` stands for.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.values.get(name).map(|range| &self.lines[range.clone()])
    }

    /// Whether `text` may use one of the aliases.
    pub(crate) fn occur_in(&self, text: &str) -> bool {
        !self.values.is_empty()
            && text.match_indices('#').any(|(at, _)| self.get(leading_alias(&text[at..])).is_some())
    }

    /// The name in `loc("name")` or `loc("name"(..))`, also behind aliases.
    pub(crate) fn name_in<'a>(&'a self, mut location: &'a str) -> Option<String> {
        for _ in 0..limits::NESTING {
            let inner = location.strip_prefix("loc(")?.strip_suffix(')')?.trim();
            let Some(value) = self.get(inner) else {
                let (name, rest) = leading_string(inner)?;
                return (!rest.trim_start().starts_with(':')).then_some(name);
            };
            location = value;
        }
        None
    }

    /// The first `"file":line` in `location`, which in a stack of calls is the innermost.
    pub(crate) fn line_in(&self, location: &str) -> Option<SourceLine> {
        let (mut pending, mut aliases) = (vec![location], 0);
        while let Some(text) = pending.pop() {
            let Some(text) = text.find(['"', '#']).map(|at| &text[at..]) else { continue };
            if let Some((file, rest)) = leading_string(text) {
                let digits = rest
                    .strip_prefix(':')
                    .and_then(|it| it.split(|c: char| !c.is_ascii_digit()).next());
                match digits.and_then(|digits| digits.parse().ok()) {
                    Some(line) => return Some(SourceLine { file, line }),
                    None => pending.push(rest),
                }
            } else if aliases < limits::NESTING {
                aliases += 1;
                let alias = leading_alias(text);
                pending.push(&text[alias.len()..]);
                pending.extend(self.get(alias));
            }
        }
        None
    }
}
