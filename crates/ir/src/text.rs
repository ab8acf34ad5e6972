//! Text that is shared instead of copied.

use std::borrow::Cow;
use std::hash::{Hash, Hasher};
use std::ops::{Deref, Range};
use std::sync::Arc;

/// A part of a shared string, so that a gigabyte of weights is never copied between passes.
#[derive(Clone, Default)]
pub struct SharedText {
    owner: Arc<Cow<'static, str>>,
    range: Range<usize>,
}

impl SharedText {
    /// A shorter part is copied, so that it does not keep a whole file alive.
    const LEAST_SHARED: usize = 1 << 20;
    const HASHED_PREFIX: usize = 256;

    /// The part at `range`, which is relative to this text.
    pub fn part(&self, range: Range<usize>) -> SharedText {
        if range.len() < Self::LEAST_SHARED {
            return self[range].into();
        }
        self.view(range)
    }

    /// The part at `range`, which is never copied and so keeps all that this text does alive.
    pub fn view(&self, range: Range<usize>) -> SharedText {
        debug_assert!(self.get(range.clone()).is_some());
        let start = self.range.start;
        SharedText { owner: self.owner.clone(), range: start + range.start..start + range.end }
    }
}

impl Deref for SharedText {
    type Target = str;

    #[inline]
    fn deref(&self) -> &str {
        &self.owner[self.range.clone()]
    }
}

impl From<Cow<'static, str>> for SharedText {
    fn from(text: Cow<'static, str>) -> Self {
        SharedText { range: 0..text.len(), owner: Arc::new(text) }
    }
}

impl From<String> for SharedText {
    fn from(text: String) -> Self {
        Cow::<str>::Owned(text).into()
    }
}

impl From<&str> for SharedText {
    fn from(text: &str) -> Self {
        text.to_owned().into()
    }
}

impl PartialEq for SharedText {
    fn eq(&self, other: &Self) -> bool {
        std::ptr::eq::<str>(&**self, &**other) || **self == **other
    }
}

impl Eq for SharedText {}

impl Hash for SharedText {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_usize(self.len());
        state.write(&self.as_bytes()[..self.len().min(Self::HASHED_PREFIX)]);
    }
}

impl std::fmt::Debug for SharedText {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        (**self).fmt(f)
    }
}
