//! Names for attributes and types.

use rustc_hash::FxHashMap;
use shardwright_ir::{AffineMap, SharedText};

/// The definitions `#name = attribute` and `!name = type` of a file, except those of locations.
///
/// It holds no positions, so moving a definition leaves it equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Aliases {
    definitions: Vec<Alias>,
    by_name: FxHashMap<Box<str>, usize>,
    /// The first alias for each value, as the printer writes the value.
    by_value: FxHashMap<Box<str>, usize>,
    /// The length of the longest value of an attribute, and that of a type.
    longest_values: [usize; 2],
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Alias {
    /// With `#` or `!`.
    pub(crate) name: Box<str>,
    /// The value, in which no alias is left.
    pub(crate) text: SharedText,
    /// The value if it is a map, as most are, so that each segment need not read it again.
    pub(crate) map: Option<AffineMap>,
    /// Whether every release reads the text.
    pub(crate) is_portable: bool,
}

impl Aliases {
    /// Writes the definitions that printed ops may refer to, one a line.
    pub fn print(&self, out: &mut String) {
        self.print_if(out, |_| true);
    }

    pub(crate) fn print_if(&self, out: &mut String, wanted: impl Fn(&str) -> bool) {
        for alias in self.definitions.iter().filter(|it| it.is_portable && wanted(&it.name)) {
            out.extend([&alias.name, " = ", &alias.text, "\n"]);
        }
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.definitions.is_empty()
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Alias> {
        self.by_name.get(name).map(|&index| &self.definitions[index])
    }

    /// Whether a value whose text has `length` bytes or more may have an alias.
    pub(crate) fn may_name(&self, length: usize) -> bool {
        self.longest_values.iter().any(|&longest| length <= longest)
    }

    /// The alias that starts with `sigil`, to print in place of `printed`.
    #[inline]
    pub(crate) fn name_of(&self, printed: &str, sigil: char) -> Option<&str> {
        (printed.len() <= self.longest_values[usize::from(sigil == '!')]).then_some(())?;
        Some(&*self.definitions[*self.by_value.get(printed)?].name)
            .filter(|it| it.starts_with(sigil))
    }

    pub(crate) fn define(&mut self, alias: Alias, printed: String) {
        let index = self.definitions.len();
        self.by_name.insert(alias.name.clone(), index);
        if alias.is_portable {
            let longest = &mut self.longest_values[usize::from(alias.name.starts_with('!'))];
            *longest = printed.len().max(*longest);
            self.by_value.entry(printed.into()).or_insert(index);
        }
        self.definitions.push(alias);
    }
}
