//! TOML values of an expected kind, or errors that say what was expected.

use std::ops::Range;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::nearest::nearest;
use super::{At, Note, error, quoted};

pub(super) type Value<'a> = &'a Spanned<DeValue<'a>>;

/// A table whose keys are all known.
pub(super) struct Table<'a> {
    entries: &'a DeTable<'a>,
    /// What messages call it.
    title: &'static str,
    pub(super) span: Range<usize>,
}

impl<'a> Table<'a> {
    pub(super) fn new(
        entries: &'a DeTable<'a>,
        span: Range<usize>,
        title: &'static str,
        keys: &[&str],
    ) -> Result<Self, Note> {
        let unknown = entries.keys().filter(|key| !keys.contains(&&**key.get_ref()));
        match unknown.min_by_key(|key| key.span().start) {
            None => Ok(Table { entries, title, span }),
            Some(key) => Err(error(&key.span(), format!("{title} has no key `{}`", key.get_ref()))
                .with_help(suggestion(key.get_ref(), "keys", keys.iter().copied()))),
        }
    }

    pub(super) fn of(value: Value<'a>, title: &'static str, keys: &[&str]) -> Result<Self, Note> {
        let entries = value.get_ref().as_table().ok_or_else(|| unexpected(value, "a table"))?;
        Table::new(entries, value.span(), title, keys)
    }

    pub(super) fn get(&self, key: &str) -> Option<Value<'a>> {
        self.entries.get(key)
    }

    /// `example` shows how the key is written.
    pub(super) fn require(&self, key: &str, example: &str) -> Result<Value<'a>, Note> {
        self.get(key).ok_or_else(|| {
            error(&self.span, format!("{} needs `{key}`", self.title))
                .with_help(format!("add it, as in `{example}`"))
        })
    }
}

pub(super) fn string(value: Value, expected: &str) -> Result<At<String>, Note> {
    let text = value.get_ref().as_str().ok_or_else(|| unexpected(value, expected))?;
    Ok(At { value: text.to_owned(), span: value.span() })
}

pub(super) fn integer(value: Value) -> Result<i64, Note> {
    let digits = value.get_ref().as_integer().ok_or_else(|| unexpected(value, "an integer"))?;
    i64::from_str_radix(digits.as_str(), digits.radix())
        .map_err(|_| error(&value.span(), "this integer does not fit in 64 bits"))
}

pub(super) fn array<'a>(
    value: Value<'a>,
    expected: &str,
) -> Result<&'a [Spanned<DeValue<'a>>], Note> {
    value.get_ref().as_array().map(|items| &items[..]).ok_or_else(|| unexpected(value, expected))
}

pub(super) fn unexpected(value: Value, expected: &str) -> Note {
    let kind = value.get_ref().type_str();
    let article = if kind.starts_with(['a', 'i']) { "an" } else { "a" };
    error(&value.span(), format!("expected {expected}, but this is {article} {kind}"))
}

/// The help for a word that is none of the few `known` ones, which are `plural`.
pub(super) fn suggestion<'a>(
    word: &str,
    plural: &str,
    known: impl Iterator<Item = &'a str> + Clone,
) -> String {
    let closest = nearest(word, known.clone()).unwrap_or_default();
    format!("the nearest is `{closest}`; the {plural} are {}", quoted(known))
}
