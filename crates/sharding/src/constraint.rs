//! What users say about a tensor, in whichever language they say it.

use crate::{Axes, Dim, Layout, Split};

/// The layouts that an annotation or an entry of a plan allows. The names of its axes are the grid's.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Constraint {
    /// The layout with no more axes than were named.
    pub layout: Layout,
    /// The dimensions on which more axes may follow, in order.
    pub open: Vec<Dim>,
    /// The axes that may split no dimension, not even an open one.
    pub replicated: Axes,
    /// Constraints with a lower number spread first.
    pub priority: u8,
}

impl From<Layout> for Constraint {
    fn from(layout: Layout) -> Constraint {
        Constraint { layout, ..Constraint::default() }
    }
}

impl Constraint {
    /// The one that allows a tensor of this rank any layout.
    pub fn any(rank: usize) -> Constraint {
        Constraint { open: (0..rank).map(Dim::new).collect(), ..Constraint::default() }
    }

    /// The layout, if it allows only one.
    #[inline]
    pub fn closed(&self) -> Option<&Layout> {
        self.open.is_empty().then_some(&self.layout)
    }

    /// The layout that it allows a tensor of `shape`, with as many of the axes of `wanted` as divide.
    pub fn nearest(&self, wanted: &Layout, shape: &[i64]) -> Layout {
        if self.layout.is_whole()
            && self.replicated.is_empty()
            && self.open.len() == shape.len()
            && !shape.is_empty()
        {
            return wanted.clone();
        }
        let mut layout = self.layout.clone();
        for &dim in &self.open {
            for split in wanted.splits.of(dim) {
                let taken: Axes = layout.axes().chain(self.replicated.iter().copied()).collect();
                let axes = layout.splits.of(dim).iter().map(|split| split.axis);
                let axes: Axes = axes.chain(split.axis.without_all(&taken)).collect();
                let mut longer = layout.clone();
                longer.splits.retain(|split| split.place != dim);
                longer.splits.insert_standard(dim, shape[dim.index()], axes.iter().copied());
                if !Split::pad(longer.splits.of(dim), shape[dim.index()]) {
                    layout = longer;
                }
            }
        }
        layout
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Axis;

    const SHAPE: [i64; 2] = [8, 6];
    const X: Axis = Axis { stride: 8, size: 2, dynamic: false };
    const Y: Axis = Axis { stride: 1, size: 4, dynamic: false };

    fn layout(dims: [&[Axis]; 2]) -> Layout {
        let mut layout = Layout::default();
        for (dim, axes) in dims.into_iter().enumerate() {
            layout.splits.insert_standard(Dim::new(dim), SHAPE[dim], axes.iter().copied());
        }
        layout
    }

    #[test]
    fn an_open_dimension_takes_free_axes_that_divide_after_its_own() {
        let open =
            Constraint { open: vec![Dim::new(0), Dim::new(1)], ..layout([&[X], &[]]).into() };
        assert_eq!(open.nearest(&layout([&[Y], &[X]]), &SHAPE), layout([&[X, Y], &[]]));
        assert_eq!(open.nearest(&layout([&[], &[Y]]), &SHAPE), open.layout);
        let replicated = Constraint { replicated: Axes::from_slice(&[Y]), ..open };
        assert_eq!(replicated.nearest(&layout([&[Y], &[]]), &SHAPE), replicated.layout);
    }
}
