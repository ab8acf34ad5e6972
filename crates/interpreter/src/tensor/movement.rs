//! Tensors made of the elements of other tensors.

use super::{Dims, POISON, Span, Tensor, View, checked_size, shape_text};
use crate::error::{Result, bad_shape, malformed};

impl Tensor {
    pub(crate) fn slice(&self, spans: &[Span]) -> Result<Tensor> {
        View::slice(self.shape(), spans)?.read(self)
    }

    /// The `size` indices from `start` of `dimension`, which must exist.
    pub(crate) fn rows(&self, dimension: usize, start: usize, size: usize) -> Result<Tensor> {
        View::whole(self.shape()).narrowed(dimension, Span::dense(start, size))?.read(self)
    }

    /// Overwrites the indices from `start` of `dimension`, which both tensors must have.
    pub(crate) fn set_rows(&mut self, dimension: usize, start: usize, rows: &Tensor) -> Result<()> {
        let span = Span::dense(start, rows.size(dimension as i64)?);
        View::whole(self.shape()).narrowed(dimension, span)?.write(self, rows)
    }

    /// Part `index` of `count` equal parts along `dimension`.
    pub(crate) fn part(&self, dimension: i64, index: usize, count: usize) -> Result<Tensor> {
        let size = self.size(dimension)?;
        if !size.is_multiple_of(count) {
            return Err(bad_shape(format!(
                "dimension {dimension} of size {size} does not split into {count} equal parts"
            )));
        }
        self.rows(dimension as usize, index * (size / count), size / count)
    }

    pub(crate) fn concat(parts: &[Tensor], dimension: i64) -> Result<Tensor> {
        let first = parts.first().ok_or_else(|| malformed("operand"))?;
        let mut shape = Dims::from(first.shape());
        let total = parts.iter().map(|part| part.size(dimension)).sum::<Result<usize>>()?;
        let dimension = dimension as usize;
        shape[dimension] = total;
        let mut whole = Tensor::filled(first.scalar(), &shape, POISON)?;
        let mut start = 0;
        for part in parts {
            whole.set_rows(dimension, start, part)?;
            start += part.shape()[dimension];
        }
        Ok(whole)
    }

    /// The tensor whose dimension `n` is dimension `order[n]` of this one.
    pub(crate) fn transposed(&self, order: &[usize]) -> Result<Tensor> {
        if order.len() != self.rank() || !(0..order.len()).all(|at| order.contains(&at)) {
            return Err(malformed("permutation"));
        }
        View::whole(self.shape()).permuted(order).read(self)
    }

    pub(crate) fn reversed(&self, dimension: i64) -> Result<Tensor> {
        let size = self.size(dimension)?;
        let span = Span { start: size as i64 - 1, size, step: -1 };
        View::whole(self.shape()).narrowed(dimension as usize, span)?.read(self)
    }

    /// Repeats dimensions of size 1, and adds leading ones, to reach `shape`.
    pub(crate) fn broadcast(&self, shape: &[usize]) -> Result<Tensor> {
        if self.shape() == shape {
            return Ok(self.clone());
        }
        let view = View::whole(self.shape()).broadcast(shape).ok_or_else(|| {
            bad_shape(format!(
                "cannot broadcast {} to {}",
                shape_text(self.shape()),
                shape_text(shape)
            ))
        })?;
        view.read(self)
    }

    /// Adds `[low, high]` copies of `word` around each dimension. A negative number cuts instead.
    pub(crate) fn padded(&self, margins: &[[i64; 2]], word: u64) -> Result<Tensor> {
        if margins.len() != self.rank() {
            return Err(malformed("padding"));
        }
        let (mut shape, mut from, mut to) = (Dims::new(), Vec::new(), Vec::new());
        for (&size, margin) in self.shape().iter().zip(margins) {
            let [low, high] = margin.map(i128::from);
            shape.push(checked_size(size as i128 + low + high)?);
            let kept = (size as i128 + low.min(0) + high.min(0)).max(0) as usize;
            from.push(Span::dense((-low).max(0) as usize, kept));
            to.push(Span::dense(low.max(0) as usize, kept));
        }
        let mut padded = Tensor::filled(self.scalar(), &shape, word)?;
        View::slice(&shape, &to)?.write(&mut padded, &self.slice(&from)?)?;
        Ok(padded)
    }
}
