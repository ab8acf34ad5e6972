//! Strided selections of a tensor's elements.

use super::{Dims, Ints, Tensor, checked_index, element_count};
use crate::error::{Result, bad_shape};

/// Evenly spaced indices of one dimension.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Span {
    pub(crate) start: i64,
    pub(crate) size: usize,
    pub(crate) step: i64,
}

/// Positions in a row-major tensor: `offset` plus a multiple of each stride. All are in bounds.
#[derive(Clone, Debug)]
pub(crate) struct View {
    offset: i64,
    sizes: Dims,
    strides: Ints,
}

impl Span {
    pub(crate) fn dense(start: usize, size: usize) -> Span {
        Span { start: start as i64, size, step: 1 }
    }
}

impl View {
    /// Every element of a tensor of this shape.
    pub(crate) fn whole(shape: &[usize]) -> View {
        let mut strides = Ints::from_elem(1, shape.len());
        for dimension in (1..shape.len()).rev() {
            strides[dimension - 1] = strides[dimension] * shape[dimension] as i64;
        }
        View { offset: 0, sizes: shape.into(), strides }
    }

    /// One span of each dimension of a tensor of this shape.
    pub(crate) fn slice(shape: &[usize], spans: &[Span]) -> Result<View> {
        if spans.len() != shape.len() {
            return Err(bad_shape(format!(
                "a slice of rank {} in rank {}",
                spans.len(),
                shape.len()
            )));
        }
        let narrow = |view: View, (dimension, &span)| view.narrowed(dimension, span);
        spans.iter().enumerate().try_fold(View::whole(shape), narrow)
    }

    /// The part with `span` along `dimension`. An empty span may start anywhere.
    pub(crate) fn narrowed(mut self, dimension: usize, span: Span) -> Result<View> {
        if span.size > 0 {
            let last = i128::from(span.start) + (span.size as i128 - 1) * i128::from(span.step);
            checked_index(dimension, span.start.into(), self.sizes[dimension])?;
            checked_index(dimension, last, self.sizes[dimension])?;
            self.offset += span.start * self.strides[dimension];
            self.strides[dimension] *= if span.size > 1 { span.step } else { 0 };
        }
        self.sizes[dimension] = span.size;
        Ok(self)
    }

    /// The view whose dimension `n` is dimension `order[n]` of this one.
    pub(crate) fn permuted(&self, order: &[usize]) -> View {
        View {
            offset: self.offset,
            sizes: order.iter().map(|&dimension| self.sizes[dimension]).collect(),
            strides: order.iter().map(|&dimension| self.strides[dimension]).collect(),
        }
    }

    /// The view that repeats dimensions of size 1, and adds leading ones, to reach `shape`.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Option<View> {
        let mut strides = Ints::from_elem(0, shape.len().checked_sub(self.sizes.len())?);
        for (&size, &stride) in self.sizes.iter().zip(&self.strides) {
            let is_kept = size == shape[strides.len()];
            strides.push(if is_kept { stride } else { (size == 1).then_some(0)? });
        }
        Some(View { offset: self.offset, sizes: shape.into(), strides })
    }

    pub(crate) fn sizes(&self) -> &[usize] {
        &self.sizes
    }

    pub(crate) fn strides(&self) -> &[i64] {
        &self.strides
    }

    /// The selected elements of `tensor`, for whose shape the view was made.
    pub(crate) fn read(&self, tensor: &Tensor) -> Result<Tensor> {
        let mut words = Vec::with_capacity(element_count(&self.sizes)?);
        let source = tensor.words();
        self.for_each_position(|position| words.push(source[position]));
        Ok(Tensor::new(tensor.scalar(), &self.sizes, words))
    }

    /// Overwrites the selected elements of `tensor` with `part`, in which sizes of 1 may be left out.
    pub(crate) fn write(&self, tensor: &mut Tensor, part: &Tensor) -> Result<()> {
        let significant =
            |sizes: &[usize]| -> Dims { sizes.iter().copied().filter(|&size| size != 1).collect() };
        if significant(part.shape()) != significant(&self.sizes) {
            let (part, place) = (super::shape_text(part.shape()), super::shape_text(&self.sizes));
            return Err(bad_shape(format!("cannot put {part} elements in a place of {place}")));
        }
        let (target, source) = (tensor.words_mut(), part.words());
        let mut next = 0;
        self.for_each_position(|position| {
            target[position] = source[next];
            next += 1;
        });
        Ok(())
    }

    fn for_each_position(&self, mut visit: impl FnMut(usize)) {
        let Some((&length, rows)) = self.sizes.split_last() else {
            return visit(self.offset as usize);
        };
        let step = self.strides[rows.len()];
        let Ok(()) = for_each_index::<std::convert::Infallible>(rows, |row| {
            let steps = row.iter().zip(&self.strides).map(|(&index, stride)| index as i64 * stride);
            let start = self.offset + steps.sum::<i64>();
            (0..length as i64).for_each(|index| visit((start + index * step) as usize));
            Ok(())
        });
    }
}

/// Calls `visit` on every index of `shape`, in row-major order.
pub(crate) fn for_each_index<E>(
    shape: &[usize],
    mut visit: impl FnMut(&[usize]) -> Result<(), E>,
) -> Result<(), E> {
    if shape.contains(&0) {
        return Ok(());
    }
    let mut storage = Dims::from_elem(0, shape.len());
    let index = storage.as_mut_slice();
    loop {
        visit(index)?;
        let Some(moving) = (0..shape.len()).rfind(|&at| index[at] + 1 < shape[at]) else {
            return Ok(());
        };
        index[moving] += 1;
        index[moving + 1..].fill(0);
    }
}
