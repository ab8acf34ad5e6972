//! Tensors whose elements are bit patterns or poison.

mod array;
mod movement;
mod view;

use std::fmt::Display;
use std::sync::Arc;

use shardwright_ir::Scalar;
use smallvec::SmallVec;

use crate::error::{Fault, Result, bad_shape};
use crate::memory;

pub(crate) use array::Array;
pub(crate) use view::{Span, View, for_each_index};

/// The sizes of a tensor or a grid, or a position in one.
pub type Dims = SmallVec<[usize; 5]>;

/// Integers that a program computed or wrote, which nothing has checked yet.
pub(crate) type Ints = SmallVec<[i64; 6]>;

/// The word of an undefined element.
///
/// It is no pattern of a type below 64 bits, and as an `f64` it is a signalling NaN, which
/// arithmetic never yields. That leaves one arbitrary 64-bit integer that reads as undefined.
pub(crate) const POISON: u64 = 0x7FF4_9D2C_5B1E_A367;

/// A dense tensor in row-major order. Clones share their elements. A scalar has rank 0.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Tensor {
    scalar: Scalar,
    shape: Dims,
    words: Arc<Vec<u64>>,
}

/// One element of a [`Tensor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Element {
    scalar: Scalar,
    word: u64,
}

impl Tensor {
    /// A tensor of these bit patterns, if they fill the shape.
    pub fn from_bits(
        scalar: Scalar,
        shape: &[usize],
        bits: impl IntoIterator<Item = u64>,
    ) -> Option<Tensor> {
        let words: Vec<u64> = bits.into_iter().map(|bits| bits & scalar.mask()).collect();
        (element_count(shape).ok()? == words.len()).then(|| Tensor::new(scalar, shape, words))
    }

    /// A tensor of little-endian elements, if they fill the shape. A Boolean takes one byte.
    pub fn from_bytes(scalar: Scalar, shape: &[usize], bytes: &[u8]) -> Option<Tensor> {
        let elements = bytes.chunks_exact(scalar.bytes() as usize);
        let word = |bytes: &[u8]| bytes.iter().rfold(0, |word, &byte| word << 8 | u64::from(byte));
        elements.remainder().is_empty().then_some(())?;
        Tensor::from_bits(scalar, shape, elements.map(word))
    }

    /// The inverse of [`Tensor::from_bytes`]. An undefined element has all its bits set.
    pub fn to_bytes(&self) -> Vec<u8> {
        let width = self.scalar.bytes() as usize;
        let bits = self.elements().map(|element| element.bits().unwrap_or(self.scalar.mask()));
        bits.flat_map(|bits| bits.to_le_bytes().into_iter().take(width)).collect()
    }

    /// The element type.
    pub fn scalar(&self) -> Scalar {
        self.scalar
    }

    /// The size of each dimension.
    pub fn shape(&self) -> &[usize] {
        &self.shape
    }

    /// The elements, in row-major order.
    pub fn elements(&self) -> impl ExactSizeIterator<Item = Element> {
        self.words.iter().map(|&word| Element::new(self.scalar, word))
    }

    /// `words` must fill `shape`.
    pub(crate) fn new(scalar: Scalar, shape: &[usize], words: Vec<u64>) -> Tensor {
        debug_assert_eq!(element_count(shape).ok(), Some(words.len()));
        Tensor { scalar, shape: shape.into(), words: Arc::new(words) }
    }

    pub(crate) fn filled(scalar: Scalar, shape: &[usize], word: u64) -> Result<Tensor> {
        Ok(Tensor::new(scalar, shape, vec![word; element_count(shape)?]))
    }

    /// A tensor of rank 0.
    pub(crate) fn single(scalar: Scalar, word: u64) -> Tensor {
        Tensor::new(scalar, &[], vec![word])
    }

    /// A tensor with `element(index)` at each index.
    pub(crate) fn generate(
        scalar: Scalar,
        shape: &[usize],
        mut element: impl FnMut(&[usize]) -> Result<u64>,
    ) -> Result<Tensor> {
        let mut words = Vec::with_capacity(element_count(shape)?);
        for_each_index(shape, |index| element(index).map(|word| words.push(word)))?;
        Ok(Tensor::new(scalar, shape, words))
    }

    pub(crate) fn rank(&self) -> usize {
        self.shape.len()
    }

    /// The shape, which must have rank `N`.
    pub(crate) fn sizes<const N: usize>(&self) -> Result<[usize; N]> {
        let wrong_rank = |_| bad_shape(format!("expected rank {N}, found rank {}", self.rank()));
        self.shape().try_into().map_err(wrong_rank)
    }

    /// The size of a dimension that a program named.
    pub(crate) fn size(&self, dimension: i64) -> Result<usize> {
        let size = usize::try_from(dimension).ok().and_then(|index| self.shape.get(index));
        size.copied().ok_or_else(|| {
            bad_shape(format!("a tensor of rank {} has no dimension {dimension}", self.rank()))
        })
    }

    pub(crate) fn words(&self) -> &[u64] {
        &self.words
    }

    /// The elements, which are copied first if another tensor shares them.
    pub(crate) fn words_mut(&mut self) -> &mut [u64] {
        Arc::make_mut(&mut self.words).as_mut_slice()
    }

    /// The bytes that the tensor takes on a real device.
    pub(crate) fn byte_count(&self) -> usize {
        self.words.len() * self.scalar.bytes() as usize
    }

    /// The position in [`Tensor::words`] of `index`, which is checked.
    #[inline]
    pub(crate) fn offset(&self, index: impl ExactSizeIterator<Item = i64>) -> Result<usize> {
        if index.len() != self.rank() {
            return Err(bad_shape(format!("{} indices for rank {}", index.len(), self.rank())));
        }
        let mut offset = 0;
        for (dimension, (index, &size)) in index.zip(&self.shape).enumerate() {
            offset = offset * size + checked_index(dimension, index.into(), size)?;
        }
        Ok(offset)
    }

    /// The word at `index`, which is checked.
    pub(crate) fn at(&self, index: &[usize]) -> Result<u64> {
        Ok(self.words[self.offset(index.iter().map(|&index| index as i64))?])
    }

    /// The elements as integers, which must be defined because they serve as `role`.
    pub(crate) fn ints(&self, role: &'static str) -> Result<Ints> {
        self.words.iter().map(|&word| Ok(self.scalar.int_value(defined(word, role)?))).collect()
    }

    /// The same bit patterns as another type.
    pub(crate) fn reinterpreted(self, scalar: Scalar) -> Tensor {
        Tensor { scalar, ..self }
    }

    /// Changes the type, and each word with it.
    pub(crate) fn convert(&mut self, scalar: Scalar, mut convert: impl FnMut(u64) -> u64) {
        self.scalar = scalar;
        self.words_mut().iter_mut().for_each(|word| *word = convert(*word));
    }

    /// The same elements in another shape.
    pub(crate) fn reshaped(&self, shape: &[usize]) -> Result<Tensor> {
        if element_count(shape)? != self.words.len() {
            let (from, to) = (shape_text(&self.shape), shape_text(shape));
            return Err(bad_shape(format!("cannot reshape {from} to {to}")));
        }
        Ok(Tensor { shape: shape.into(), ..self.clone() })
    }
}

impl Element {
    pub(crate) fn new(scalar: Scalar, word: u64) -> Element {
        Element { scalar, word }
    }

    /// The bit pattern, unless the element is undefined.
    pub fn bits(self) -> Option<u64> {
        (self.word != POISON).then_some(self.word)
    }

    /// Whether they have the same bits, or are both NaN.
    pub fn is_same(self, other: Element) -> bool {
        self == other || [self, other].iter().all(|it| it.number().is_some_and(f64::is_nan))
    }

    /// The nearest `f64`, unless the element is undefined.
    pub fn number(self) -> Option<f64> {
        self.bits().map(|bits| match self.scalar {
            float if float.is_float() => float.float_value(bits),
            Scalar::Unsigned(_) => bits as f64,
            int => int.int_value(bits) as f64,
        })
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Some(bits) = self.bits() else { return f.write_str("undefined") };
        match self.scalar {
            Scalar::F64 => write!(f, "{:?}", f64::from_bits(bits)),
            float if float.is_float() => write!(f, "{:?}", float.float_value(bits) as f32),
            Scalar::Unsigned(_) => write!(f, "{bits}"),
            int => write!(f, "{}", int.int_value(bits)),
        }
    }
}

/// `2x?x3`, or `()` for rank 0.
pub fn shape_text<Size: Copy + TryInto<usize>>(shape: &[Size]) -> String {
    let size = |&size: &Size| size.try_into().map_or("?".into(), |size| size.to_string());
    let sizes: Vec<String> = shape.iter().map(size).collect();
    if sizes.is_empty() { "()".into() } else { sizes.join("x") }
}

/// `word`, which must not be poison because it serves as `role`.
#[inline]
pub(crate) fn defined(word: u64, role: &'static str) -> Result<u64> {
    if word == POISON { Err(Fault::Undefined(role).into()) } else { Ok(word) }
}

#[inline]
pub(crate) fn checked_index(dimension: usize, index: i128, size: usize) -> Result<usize> {
    if (0..size as i128).contains(&index) {
        return Ok(index as usize);
    }
    Err(Fault::OutOfBounds { dimension, index, size }.into())
}

/// Sizes that a program computed, which must not be negative.
pub(crate) fn checked_sizes(sizes: &[i64]) -> Result<Dims> {
    sizes.iter().map(|&size| checked_size(size.into())).collect()
}

pub(crate) fn checked_size(size: i128) -> Result<usize> {
    let fitting = i64::try_from(size).ok().and_then(|size| usize::try_from(size).ok());
    fitting.ok_or_else(|| bad_shape(format!("{size} is not a valid size")))
}

/// Whether `shape` is one that a type with the `declared` sizes allows.
pub(crate) fn shape_fits(shape: &[usize], declared: &[i64]) -> bool {
    shape.len() == declared.len()
        && shape
            .iter()
            .zip(declared)
            .all(|(&size, &declared)| declared < 0 || declared == size as i64)
}

/// The number of elements. Sizes of 0 aside, their product must fit in memory, so that no stride
/// of an existing tensor overflows.
pub(crate) fn element_count(shape: &[usize]) -> Result<usize> {
    let product = shape.iter().try_fold(1usize, |count, &size| count.checked_mul(size.max(1)));
    match product.filter(|&count| memory::holds_words(count)) {
        Some(_) if shape.contains(&0) => Ok(0),
        Some(count) => Ok(count),
        None => Err(Fault::TooLarge(shape_text(shape)).into()),
    }
}
