//! Names of values.
//!
//! Output keeps the source's names and derives new ones from them, so that an edit changes only
//! the text near it.

use crate::Pooled;

/// Text in a [`Table`](crate::Table). Unlike types and attributes, it is not interned.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct NameText(pub(crate) Pooled);

/// The name of a value. Values with different fields get different names in print.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Name<Text = NameText> {
    /// The name in the source, without `%`. Empty for a value that has no name.
    pub base: Text,
    /// The `n` of `%base#n`. As in MLIR, `%base` is `%base#0`.
    pub member: u32,
    /// Which copy of the source value this is; copies differ in layout. The first is 0.
    pub version: u32,
    /// Which intermediate value on the way to that copy this is; 0 for the copy itself.
    pub step: u32,
}

/// A name that needs no table.
pub type OwnedName = Name<Box<str>>;

impl<Text> Name<Text> {
    /// The name `%base`.
    pub fn new(base: Text) -> Self {
        Name { base, member: 0, version: 0, step: 0 }
    }

    /// The same name with its text stored in another way.
    pub fn with_base<Other>(&self, base: Other) -> Name<Other> {
        Name { base, member: self.member, version: self.version, step: self.step }
    }
}
