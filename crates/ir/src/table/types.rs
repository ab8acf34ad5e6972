//! Making and reading the types of a table.

use super::Table;
use crate::{AttrId, Scalar, Shaped, Type, TypeId, WordHasher, copy_few, same_few};

impl Table {
    /// The id of `ty`.
    pub fn intern_type(&mut self, ty: Type) -> TypeId {
        match ty {
            Type::Scalar(scalar) if let Some(id) = TypeId::of_common(scalar) => id,
            Type::Sharding => TypeId::SHARDING,
            Type::Tensor(Shaped { shape, element, encoding }) => {
                self.intern_tensor(&shape, element, encoding)
            }
            _ => {
                let hash = WordHasher::hash(&ty);
                let known = self.find(|table| &table.types, hash, |other| *other == ty);
                TypeId(known.unwrap_or_else(|at| self.types.push(at, ty)))
            }
        }
    }

    /// Most types are tensors, and are known, so they are looked up without being made.
    fn intern_tensor(
        &mut self,
        shape: &[i64],
        element: TypeId,
        encoding: Option<AttrId>,
    ) -> TypeId {
        let head = u64::from(encoding.map_or(u32::MAX, |it| it.0)) << 32 | u64::from(element.0);
        // A few sizes are hashed quicker one by one than as the bytes of a slice.
        let hash = WordHasher::hash_words(head, shape.iter().map(|&size| size as u64));
        let is_wanted = |other: &Type| {
            matches!(other, Type::Tensor(it)
                if (it.element, it.encoding) == (element, encoding) && same_few(&it.shape, shape))
        };
        TypeId(self.find(|table| &table.types, hash, is_wanted).unwrap_or_else(|at| {
            self.types.push(at, Type::Tensor(Shaped { shape: copy_few(shape), element, encoding }))
        }))
    }

    /// A scalar type.
    #[inline]
    pub fn scalar_type(&mut self, scalar: Scalar) -> TypeId {
        TypeId::of_common(scalar).unwrap_or_else(|| self.intern_type(Type::Scalar(scalar)))
    }

    /// A ranked tensor type.
    #[inline]
    pub fn tensor_type(&mut self, shape: &[i64], element: TypeId) -> TypeId {
        self.intern_tensor(shape, element, None)
    }

    /// The tensor type `ty` with another shape. Any other type stays as it is.
    #[inline]
    pub fn with_shape(&mut self, ty: TypeId, shape: &[i64]) -> TypeId {
        match self.tensor(ty) {
            Some(tensor) if !same_few(&tensor.shape, shape) => {
                self.intern_tensor(shape, tensor.element, tensor.encoding)
            }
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

    /// The [element type](Table::element) of `ty`, if we can compute with it.
    #[inline]
    pub fn scalar(&self, ty: TypeId) -> Option<Scalar> {
        match self[self.element(ty)] {
            Type::Scalar(scalar) => Some(scalar),
            _ => None,
        }
    }
}
