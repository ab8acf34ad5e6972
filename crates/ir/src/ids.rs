//! The ids of types and attributes, which hold each other.

/// A type in a [`Table`](crate::Table). Equal types of one table have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TypeId(pub(crate) u32);

impl TypeId {
    /// A small number for dense side tables; below [`Table::type_count`](crate::Table::type_count).
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// An attribute in a [`Table`](crate::Table). Equal attributes of one table have equal ids.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct AttrId(pub(crate) u32);

impl AttrId {
    /// The empty dictionary, in every table.
    pub const EMPTY: AttrId = AttrId(0);
    /// `unit`, in every table.
    pub const UNIT: AttrId = AttrId(1);

    /// A small number for dense side tables; below [`Table::attr_count`](crate::Table::attr_count).
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}
