//! The layouts of one function, by id.

use std::ops::Index;
use std::sync::Arc;

use super::Layout;
use crate::interner::{Interner, Number};

/// A layout in a [`Layouts`]. Its number depends on earlier edits, so ids have no order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct LayoutId(Number);

impl LayoutId {
    /// The layout that is whole on every device.
    pub const WHOLE: LayoutId = LayoutId(Number::FIRST);

    /// A small number for dense side tables.
    #[inline]
    pub fn index(self) -> usize {
        self.0.index()
    }
}

/// The interned layouts of one function.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layouts(Interner<Layout>);

impl Default for Layouts {
    fn default() -> Layouts {
        Layouts::with_capacity(0)
    }
}

impl Layouts {
    /// Only the whole layout, and room for `count` others.
    pub fn with_capacity(count: usize) -> Layouts {
        Layouts(Interner::with_capacity(count))
    }

    /// The id of `layout`.
    pub fn intern(&mut self, layout: &Layout) -> LayoutId {
        if layout.is_whole() { LayoutId::WHOLE } else { LayoutId(self.0.intern(layout)) }
    }

    /// The layout with this id, for those who keep it.
    #[inline]
    pub fn shared(&self, id: LayoutId) -> &Arc<Layout> {
        &self.0.values()[id.index()]
    }

    /// The number of layouts.
    pub fn count(&self) -> usize {
        self.0.values().len()
    }

    pub(crate) fn extends(&self, other: &Layouts) -> bool {
        self.0.extends(&other.0)
    }

    /// Whether any layout has windows.
    pub fn has_windows(&self) -> bool {
        self.0.values().iter().any(|layout| layout.has_windows())
    }
}

impl Index<LayoutId> for Layouts {
    type Output = Layout;

    #[inline]
    fn index(&self, id: LayoutId) -> &Layout {
        self.shared(id)
    }
}
