//! Attributes whose names have no [`Key`] constant.

use shardwright_ir::{AttrId, Key, Table};

/// The entry called `name` of a dictionary.
pub(crate) fn named_entry(table: &Table, dictionary: AttrId, name: &str) -> Option<(Key, AttrId)> {
    table.entries(dictionary).iter().copied().find(|entry| table.key_name(entry.0) == name)
}
