//! Dense side columns and pooled lists.

use std::ops::{Index, IndexMut};
use std::{fmt, marker::PhantomData};

use la_arena::{Idx, RawIdx};

/// The position of `id` in its arena.
#[inline]
pub fn index_of<E>(id: Idx<E>) -> usize {
    id.into_raw().into_u32() as usize
}

/// The id at a position of an arena.
#[inline]
pub fn id_at<E>(index: usize) -> Idx<E> {
    Idx::from_raw(RawIdx::from_u32(index as u32))
}

/// One `T` for every entity `E` of an arena.
pub struct Column<E, T> {
    cells: Vec<T>,
    entity: PhantomData<fn() -> E>,
}

impl<E, T> Column<E, T> {
    /// An empty column with room for `count` cells.
    pub fn with_capacity(count: usize) -> Self {
        Vec::with_capacity(count).into()
    }

    /// A column of `len` copies of `value`.
    pub fn filled(len: usize, value: T) -> Self
    where
        T: Clone,
    {
        vec![value; len].into()
    }

    /// Cuts the column to `len` cells, or adds copies of `value` until it has as many.
    pub fn resize(&mut self, len: usize, value: T)
    where
        T: Clone,
    {
        self.cells.resize(len, value);
    }

    /// Makes room for `count` more cells.
    pub fn reserve(&mut self, count: usize) {
        self.cells.reserve(count);
    }

    /// Adds the cell of the next entity, and returns that entity.
    #[inline]
    pub fn push(&mut self, value: T) -> Idx<E> {
        self.cells.push(value);
        id_at(self.cells.len() - 1)
    }

    /// The number of cells.
    #[inline]
    pub fn len(&self) -> usize {
        self.cells.len()
    }

    /// Whether there is no cell.
    pub fn is_empty(&self) -> bool {
        self.cells.is_empty()
    }

    /// Every entity, in order.
    pub fn ids(&self) -> impl DoubleEndedIterator<Item = Idx<E>> + ExactSizeIterator + use<E, T> {
        (0..self.cells.len()).map(id_at)
    }

    /// Every cell, in order.
    pub fn as_slice(&self) -> &[T] {
        &self.cells
    }

    /// The same, to be changed.
    pub fn as_mut_slice(&mut self) -> &mut [T] {
        &mut self.cells
    }
}

impl<E, T> From<Vec<T>> for Column<E, T> {
    fn from(cells: Vec<T>) -> Self {
        Column { cells, entity: PhantomData }
    }
}

impl<E, T> FromIterator<T> for Column<E, T> {
    fn from_iter<I: IntoIterator<Item = T>>(cells: I) -> Self {
        Vec::from_iter(cells).into()
    }
}

impl<E, T> Extend<T> for Column<E, T> {
    fn extend<I: IntoIterator<Item = T>>(&mut self, cells: I) {
        self.cells.extend(cells);
    }
}

impl<E, T> Default for Column<E, T> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<E, T: Clone> Clone for Column<E, T> {
    fn clone(&self) -> Self {
        self.cells.clone().into()
    }
}

impl<E, T: PartialEq> PartialEq for Column<E, T> {
    fn eq(&self, other: &Self) -> bool {
        self.cells == other.cells
    }
}

impl<E, T: Eq> Eq for Column<E, T> {}

impl<E, T: fmt::Debug> fmt::Debug for Column<E, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.cells.fmt(f)
    }
}

impl<E, T> Index<Idx<E>> for Column<E, T> {
    type Output = T;

    #[inline]
    fn index(&self, id: Idx<E>) -> &T {
        &self.cells[index_of(id)]
    }
}

impl<E, T> IndexMut<Idx<E>> for Column<E, T> {
    #[inline]
    fn index_mut(&mut self, id: Idx<E>) -> &mut T {
        &mut self.cells[index_of(id)]
    }
}

/// A list that is stored in a pool shared with other lists, or any range in half the room.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pooled {
    start: u32,
    len: u32,
}

impl Pooled {
    /// The empty list.
    pub const EMPTY: Pooled = Pooled { start: 0, len: 0 };

    /// Appends `items` to `pool` as one list.
    #[inline]
    pub fn append<T>(pool: &mut Vec<T>, items: impl IntoIterator<Item = T>) -> Pooled {
        let start = pool.len();
        pool.extend(items);
        Pooled::between(start, pool.len())
    }

    /// The list at `start..end` of its pool.
    #[inline]
    pub fn between(start: usize, end: usize) -> Pooled {
        Pooled { start: start as u32, len: (end - start) as u32 }
    }

    /// The list of the same length, `by` places further on.
    #[inline]
    pub fn moved(self, by: u32) -> Pooled {
        Pooled { start: self.start + by, ..self }
    }

    /// The number of items.
    #[inline]
    pub fn len(self) -> usize {
        self.len as usize
    }

    /// Whether there is no item.
    #[inline]
    pub fn is_empty(self) -> bool {
        self.len == 0
    }

    /// The positions of the list in its pool.
    #[inline]
    pub fn range(self) -> std::ops::Range<usize> {
        self.start as usize..self.start as usize + self.len as usize
    }

    /// The items of the list.
    #[inline]
    pub fn of<T>(self, pool: &[T]) -> &[T] {
        &pool[self.range()]
    }
}

impl From<std::ops::Range<usize>> for Pooled {
    #[inline]
    fn from(range: std::ops::Range<usize>) -> Pooled {
        Pooled::between(range.start, range.end)
    }
}
