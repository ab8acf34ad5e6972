//! Names of attributes.

/// The name of a dictionary entry. The constants, which each dialect declares beside its ops,
/// are the same in every [`Table`](crate::Table);
/// other names are interned by [`Table::key`](crate::Table::key).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Key(pub(crate) u32);

impl Key {
    /// A small number that no other key of its table has.
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
