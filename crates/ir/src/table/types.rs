//! Making and reading the types of a table.

use super::Table;
use crate::{Scalar, Shape, Shaped, Type, TypeId};

impl Table {
    /// The id of `ty`.
    pub fn intern_type(&mut self, ty: Type) -> TypeId {
        TypeId(self.types.intern::<Type>(self.inherited.as_ref().map(|table| &table.types), ty))
    }

    /// A scalar type.
    #[inline]
    pub fn scalar_type(&mut self, scalar: Scalar) -> TypeId {
        TypeId::of_common(scalar).unwrap_or_else(|| self.intern_type(Type::Scalar(scalar)))
    }

    /// A ranked tensor type.
    #[inline]
    pub fn tensor_type(&mut self, shape: &[i64], element: TypeId) -> TypeId {
        let shape = Shape::from_slice(shape);
        self.intern_type(Type::Tensor(Shaped { shape, element, encoding: None }))
    }

    /// The tensor type `ty` with another shape. Any other type stays as it is.
    #[inline]
    pub fn with_shape(&mut self, ty: TypeId, shape: &[i64]) -> TypeId {
        match self.tensor(ty) {
            Some(tensor) if tensor.shape[..] != *shape => self
                .intern_type(Type::Tensor(Shaped { shape: Shape::from_slice(shape), ..*tensor })),
            _ => ty,
        }
    }

    /// `ty`, if it is a ranked tensor.
    #[inline]
    pub fn tensor(&self, ty: TypeId) -> Option<&Shaped> {
        match &self[ty] {
            Type::Tensor(tensor) => Some(tensor),
            _ => None,
        }
    }

    /// `ty`, if it is a ranked tensor or a vector.
    #[inline]
    pub fn shaped(&self, ty: TypeId) -> Option<&Shaped> {
        match &self[ty] {
            Type::Tensor(shaped) | Type::Vector(shaped) => Some(shaped),
            _ => None,
        }
    }

    /// The rank of a ranked tensor, or of a memref, which is otherwise opaque to us.
    #[inline]
    pub fn rank(&self, ty: TypeId) -> Option<usize> {
        fn of_memref(text: &str) -> Option<usize> {
            let is_size = |word: &&str| word.bytes().all(|c| c == b'?' || c.is_ascii_digit());
            Some(text.strip_prefix("memref<")?.split('x').take_while(is_size).count())
        }
        match &self[ty] {
            Type::Tensor(tensor) => Some(tensor.shape.len()),
            Type::Opaque(text) => of_memref(text),
            _ => None,
        }
    }

    /// The element type of a tensor or vector; any other type is its own element type.
    #[inline]
    pub fn element(&self, ty: TypeId) -> TypeId {
        match &self[ty] {
            Type::Tensor(shaped) | Type::Vector(shaped) => shaped.element,
            Type::UnrankedTensor(element) => *element,
            _ => ty,
        }
    }

    /// The bytes that one [element](Table::element) of `ty` takes, if it is a real or a complex number.
    pub fn element_bytes(&self, ty: TypeId) -> Option<u32> {
        self.scalar(ty).map(Scalar::bytes).or_else(|| Some(2 * self.complex_part(ty)?.bytes()))
    }

    /// The type of each part of the [elements](Table::element) of `ty`, if they are complex.
    pub fn complex_part(&self, ty: TypeId) -> Option<Scalar> {
        match self[self.element(ty)] {
            Type::Complex(part) => Some(part),
            _ => None,
        }
    }

    /// The [element type](Table::element) of `ty`, if we can compute with it.
    #[inline]
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        match self[self.element(ty)] {
            Type::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }
}
