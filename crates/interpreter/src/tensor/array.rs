//! Tensors whose elements may be complex.

use num_complex::Complex64;
use shardwright_ir::Scalar;
use smallvec::{SmallVec, smallvec};

use super::{Dims, Tensor};
use crate::error::{Result, malformed};

/// A tensor of real parts, and one of imaginary parts if the elements are complex.
#[derive(Clone, Debug)]
pub(crate) struct Array {
    /// One or two, of one type and shape.
    pub(crate) parts: SmallVec<[Tensor; 1]>,
}

impl From<Tensor> for Array {
    fn from(tensor: Tensor) -> Array {
        Array { parts: smallvec![tensor] }
    }
}

impl Array {
    pub(crate) fn complex(real: Tensor, imaginary: Tensor) -> Array {
        Array { parts: smallvec![real, imaginary] }
    }

    /// The complex array whose parts are in the last dimension of `pairs`.
    pub(crate) fn of_pairs(pairs: &Tensor) -> Result<Array> {
        let [shape @ .., 2] = pairs.shape() else { return Err(malformed("complex operand")) };
        let part = |number| pairs.rows(shape.len(), number, 1)?.reshaped(shape);
        Ok(Array::complex(part(0)?, part(1)?))
    }

    /// The tensor, with a last dimension for the two parts of complex elements.
    pub(crate) fn into_tensor(mut self) -> Result<Tensor> {
        if !self.is_complex() {
            return Ok(self.parts.swap_remove(0));
        }
        let shape = Dims::from_iter(self.shape().iter().copied().chain([1]));
        Tensor::concat(&self.reshaped(&shape)?.parts, self.shape().len() as i64)
    }

    /// An array of `numbers`, which fill `shape`. It has their real parts alone unless it `is_complex`.
    pub(crate) fn of_numbers(
        scalar: Scalar,
        is_complex: bool,
        shape: &[usize],
        numbers: &[Complex64],
    ) -> Array {
        let part = |number: usize| {
            let words = numbers.iter().map(|it| scalar.float_bits([it.re, it.im][number]));
            Tensor::new(scalar, shape, words.collect())
        };
        Array { parts: (0..=usize::from(is_complex)).map(part).collect() }
    }

    /// The elements, which must be floats.
    pub(crate) fn numbers(&self) -> Vec<Complex64> {
        let part = |number: usize, at: usize| {
            self.parts.get(number).map_or(0.0, |part| part.scalar().float_value(part.words()[at]))
        };
        (0..self.len()).map(|at| Complex64::new(part(0, at), part(1, at))).collect()
    }

    pub(crate) fn real(&self) -> &Tensor {
        &self.parts[0]
    }

    pub(crate) fn is_complex(&self) -> bool {
        self.parts.len() > 1
    }

    pub(crate) fn shape(&self) -> &[usize] {
        self.real().shape()
    }

    pub(crate) fn len(&self) -> usize {
        self.real().words().len()
    }

    /// Does the same to each part.
    pub(crate) fn map(&self, change: impl FnMut(&Tensor) -> Result<Tensor>) -> Result<Array> {
        Ok(Array { parts: self.parts.iter().map(change).collect::<Result<_>>()? })
    }

    /// Combines the real parts of `arrays`, and then the imaginary ones. One that has none, such as
    /// a mask or an index, takes part in both.
    pub(crate) fn zip<'a>(
        arrays: impl IntoIterator<Item = &'a Array> + Clone,
        mut combine: impl FnMut(&[&Tensor]) -> Result<Tensor>,
    ) -> Result<Array> {
        let is_complex = arrays.clone().into_iter().any(Array::is_complex);
        let part = |number: usize| {
            let parts =
                arrays.clone().into_iter().map(|it| it.parts.get(number).unwrap_or(it.real()));
            combine(&parts.collect::<SmallVec<[_; 4]>>())
        };
        Ok(Array { parts: (0..=usize::from(is_complex)).map(part).collect::<Result<_>>()? })
    }

    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Array> {
        self.map(|part| part.reshaped(shape))
    }

    pub(crate) fn transposed(&self, order: &[usize]) -> Result<Array> {
        self.map(|part| part.transposed(order))
    }

    /// The elements at these row-major `positions`, in one dimension.
    pub(crate) fn take(&self, positions: &[usize]) -> Array {
        let take = |part: &Tensor| {
            let words = positions.iter().map(|&position| part.words()[position]);
            Tensor::new(part.scalar(), &[positions.len()], words.collect())
        };
        Array { parts: self.parts.iter().map(take).collect() }
    }

    /// Overwrites the elements at these row-major `positions` with those of `values`.
    pub(crate) fn put(&mut self, positions: &[usize], values: &Array) {
        for (part, values) in self.parts.iter_mut().zip(&values.parts) {
            let words = part.words_mut();
            positions.iter().zip(values.words()).for_each(|(&at, &word)| words[at] = word);
        }
    }
}
