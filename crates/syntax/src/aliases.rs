//! Names for attributes and types.

use std::sync::atomic::{AtomicU64, Ordering};

use rustc_hash::FxHashMap;
use shardwright_ir::{AffineMap, Hint, SharedText};

/// The definitions `#name = attribute` and `!name = type` of a file, except those of locations.
///
/// It holds no positions, so moving a definition leaves it equal.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Aliases {
    definitions: Vec<Alias>,
    by_name: FxHashMap<Box<str>, usize>,
    /// The first alias for each value, as the printer writes the value.
    by_value: FxHashMap<Box<[u8]>, usize>,
    longest_value: usize,
    /// The [bit](filter_bit) of each value.
    filter: u64,
    longest_text: usize,
    /// A number that no other definitions have had in this process. 0 while there are none.
    identity: Hint<u64>,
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

/// A hash so cheap that it can rule out most texts before they are looked up.
#[inline]
fn filter_bit(text: &[u8]) -> u64 {
    let first = text.first().copied().unwrap_or(0);
    1 << (text.len().wrapping_add(first.into()) % u64::BITS as usize)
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

    /// A number that is the same only for the same definitions.
    pub(crate) fn identity(&self) -> u64 {
        self.identity.0
    }

    /// The most bytes that an alias stands for.
    pub(crate) fn longest_text(&self) -> usize {
        self.longest_text
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Alias> {
        self.by_name.get(name).map(|&index| &self.definitions[index])
    }

    /// Whether a value whose text has `length` bytes or more may have an alias.
    pub(crate) fn may_name(&self, length: usize) -> bool {
        length <= self.longest_value
    }

    /// The alias to print in place of `printed`.
    #[inline(always)]
    pub(crate) fn name_of(&self, printed: &[u8]) -> Option<&str> {
        if self.filter & filter_bit(printed) == 0 || !self.may_name(printed.len()) {
            return None;
        }
        self.look_up(printed)
    }

    #[inline(never)]
    fn look_up(&self, printed: &[u8]) -> Option<&str> {
        self.by_value.get(printed).map(|&index| &*self.definitions[index].name)
    }

    pub(crate) fn define(&mut self, alias: Alias, printed: String) {
        static NEXT_IDENTITY: AtomicU64 = AtomicU64::new(1);
        self.identity = Hint(NEXT_IDENTITY.fetch_add(1, Ordering::Relaxed));
        self.longest_text = self.longest_text.max(alias.text.len());
        let index = self.definitions.len();
        self.by_name.insert(alias.name.clone(), index);
        if alias.is_portable {
            self.longest_value = self.longest_value.max(printed.len());
            self.filter |= filter_bit(printed.as_bytes());
            self.by_value.entry(printed.into_bytes().into()).or_insert(index);
        }
        self.definitions.push(alias);
    }
}
