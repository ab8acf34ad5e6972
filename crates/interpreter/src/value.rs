//! Values at run time, and an op together with the values of its operands.

use std::sync::Arc;

use shardwright_ir::shard::Sharding;
use shardwright_ir::{
    AffineMap, Attr, Body, DYNAMIC, Elements, Key, OpId, OpKind, Scalar, Type, TypeId,
};
use smallvec::{SmallVec, smallvec};

use crate::error::{Result, bad_shape, malformed, unsupported};
use crate::quantization::Quantization;
use crate::scalar::Int;
use crate::tensor::{
    Array, Dims, Ints, POISON, Tensor, checked_sizes, defined, shape_fits, shape_text,
};

/// What an SSA value holds.
#[derive(Clone, Debug)]
pub(crate) enum Value {
    Scalar(Scalar, u64),
    /// A tensor, a vector or a TOSA shape.
    Tensor(Tensor),
    /// A tensor of complex numbers.
    Complex(Box<Array>),
    /// A tuple, or a token as an empty one.
    Tuple(Vec<Value>),
    Sharding(Arc<Sharding>),
    /// A function, by its symbol.
    Function(Box<str>),
}

pub(crate) type Values = SmallVec<[Value; 2]>;

/// An op that is about to run. Its accessors fail where the op breaks its definition.
pub(crate) struct Invocation<'a> {
    pub(crate) body: &'a Body,
    pub(crate) op: OpId,
    pub(crate) operands: Values,
}

impl Value {
    pub(crate) fn index(value: i64) -> Value {
        Value::Scalar(Scalar::Index, value as u64)
    }

    /// The inverse of [`Value::into_tensor`], for a value of type `ty`.
    pub(crate) fn typed(tensor: Tensor, body: &Body, ty: TypeId) -> Result<Value> {
        Ok(match (&body.table()[ty], tensor.words()) {
            (&Type::Scalar(scalar), &[word]) => Value::Scalar(scalar, word),
            (Type::Token, _) => Value::Tuple(Vec::new()),
            _ if body.table().complex_part(ty).is_some() => Array::of_pairs(&tensor)?.into(),
            _ => Value::Tensor(tensor),
        })
    }

    pub(crate) fn array(&self) -> Result<Array> {
        match self {
            Value::Complex(array) => Ok(Array::clone(array)),
            other => Ok(other.tensor()?.clone().into()),
        }
    }

    pub(crate) fn tensor(&self) -> Result<&Tensor> {
        match self {
            Value::Tensor(tensor) => Ok(tensor),
            Value::Complex(_) => Err(unsupported("this op on complex numbers")),
            _ => Err(malformed("tensor operand")),
        }
    }

    /// The tensor, or a scalar as a tensor of rank 0. Complex numbers get a last dimension for their
    /// two parts, and a token is a tensor without elements.
    pub(crate) fn into_tensor(self) -> Result<Tensor> {
        match self {
            Value::Scalar(scalar, word) => Ok(Tensor::single(scalar, word)),
            Value::Tensor(tensor) => Ok(tensor),
            Value::Complex(array) => array.into_tensor(),
            Value::Tuple(items) if items.is_empty() => Tensor::filled(Scalar::Int(1), &[0], 0),
            _ => Err(unsupported("a tuple, a sharding or a function where numbers are needed")),
        }
    }

    /// The word of a scalar, or of a tensor with one element.
    pub(crate) fn word(&self) -> Result<u64> {
        match self {
            Value::Scalar(_, word) => Ok(*word),
            Value::Tensor(tensor) if tensor.words().len() == 1 => Ok(tensor.words()[0]),
            _ => Err(malformed("scalar operand")),
        }
    }

    /// The signed integer, which must be defined because it serves as `role`.
    pub(crate) fn int(&self, role: &'static str) -> Result<i64> {
        let scalar = match self {
            Value::Scalar(scalar, _) => *scalar,
            other => other.tensor()?.scalar(),
        };
        Ok(Int::new(defined(self.word()?, role)?, scalar).signed())
    }

    pub(crate) fn condition(&self) -> Result<bool> {
        Ok(self.int("the condition")? != 0)
    }

    /// Fails if this is a tensor of a shape that `ty` does not allow.
    pub(crate) fn check_shape(&self, body: &Body, ty: TypeId) -> Result<()> {
        match (self, body.table().tensor(ty)) {
            (Value::Tensor(tensor), Some(ty)) if !shape_fits(tensor.shape(), &ty.shape) => {
                let (found, declared) = (shape_text(tensor.shape()), shape_text(&ty.shape));
                Err(bad_shape(format!("the value has shape {found}, but its type says {declared}")))
            }
            _ => Ok(()),
        }
    }
}

impl From<Array> for Value {
    fn from(mut array: Array) -> Value {
        if array.is_complex() {
            Value::Complex(Box::new(array))
        } else {
            Value::Tensor(array.parts.swap_remove(0))
        }
    }
}

impl From<Array> for Values {
    fn from(array: Array) -> Values {
        smallvec![array.into()]
    }
}

impl From<Tensor> for Values {
    fn from(tensor: Tensor) -> Values {
        smallvec![Value::Tensor(tensor)]
    }
}

impl<'a> Invocation<'a> {
    pub(crate) fn kind(&self) -> OpKind {
        self.body.kind(self.op)
    }

    pub(crate) fn operand(&self, index: usize) -> Result<&Value> {
        self.operands.get(index).ok_or_else(|| malformed("number of operands"))
    }

    pub(crate) fn tensor(&self, index: usize) -> Result<&Tensor> {
        self.operand(index)?.tensor()
    }

    /// Takes a tensor out, so that it is changed in place if nothing else needs it.
    pub(crate) fn take_tensor(&mut self, index: usize) -> Result<Tensor> {
        self.tensor(index)?;
        std::mem::replace(&mut self.operands[index], Value::index(0)).into_tensor()
    }

    /// Every operand, each of which must be a tensor.
    pub(crate) fn arrays(&self) -> Result<Vec<Array>> {
        self.operands.iter().map(Value::array).collect()
    }

    /// An array attribute of sizes or dimensions.
    pub(crate) fn dims(&self, key: Key) -> Result<Dims> {
        checked_sizes(self.array(key))
    }

    /// Every operand as a tensor.
    pub(crate) fn into_tensors(self) -> Result<Vec<Tensor>> {
        self.operands.into_iter().map(Value::into_tensor).collect()
    }

    /// The operands from number `first`, as indices.
    pub(crate) fn indices(&self, first: usize) -> Result<Ints> {
        self.operands.iter().skip(first).map(|value| value.int("the index")).collect()
    }

    /// The arrays under `keys`, whose dynamic places take the operands from number `first`.
    pub(crate) fn mixed<const N: usize>(&self, keys: [Key; N], first: usize) -> Result<[Ints; N]> {
        let mut lists = keys.map(|key| Ints::from(self.array(key)));
        let places = lists.iter_mut().flatten().filter(|entry| **entry == DYNAMIC);
        for (place, operand) in places.zip(first..) {
            *place = self.operand(operand)?.int("an offset, size or index")?;
        }
        Ok(lists)
    }

    /// The key of an attribute that the op has, and that too few ops have for it to be a constant.
    pub(crate) fn key(&self, name: &'static str) -> Result<Key> {
        let entry = self.body.table().named_entry(self.body[self.op].attrs, name);
        entry.map(|entry| entry.0).ok_or_else(|| malformed(name))
    }

    pub(crate) fn attr(&self, key: Key) -> Option<&'a Attr> {
        self.body.attr(self.op, key)
    }

    pub(crate) fn array(&self, key: Key) -> &'a [i64] {
        self.body.array_attr(self.op, key)
    }

    pub(crate) fn int(&self, key: Key) -> Result<i64> {
        self.body.int_attr(self.op, key).ok_or_else(|| malformed("integer attribute"))
    }

    /// A unit or Boolean attribute.
    pub(crate) fn flag(&self, key: Key) -> bool {
        self.attr(key).is_some() && self.body.int_attr(self.op, key) != Some(0)
    }

    pub(crate) fn text(&self, key: Key) -> &'a str {
        self.body.text_attr(self.op, key).unwrap_or_default()
    }

    /// The integers of an `array<..>` or a `dense<..>` attribute.
    pub(crate) fn ints(&self, key: Key) -> Ints {
        let dense =
            self.body.attr_id(self.op, key).map(|attr| Elements::of(self.body.table(), attr));
        match dense {
            Some(Ok(elements)) => elements.ints().collect(),
            _ => self.array(key).into(),
        }
    }

    pub(crate) fn result_type(&self) -> Result<TypeId> {
        let result = self.body.results(self.op).next().ok_or_else(|| malformed("result"))?;
        Ok(self.body.ty(result))
    }

    pub(crate) fn result_scalar(&self) -> Result<Scalar> {
        scalar_of(self.body, self.result_type()?)
    }

    /// The declared shape of the result.
    pub(crate) fn result_shape(&self) -> Result<&'a [i64]> {
        let tensor = self.body.table().tensor(self.result_type()?);
        tensor.map(|tensor| &tensor.shape[..]).ok_or_else(|| malformed("ranked result"))
    }
}

/// The element type of `ty`, or that of the parts of complex elements.
pub(crate) fn scalar_of(body: &Body, ty: TypeId) -> Result<Scalar> {
    let table = body.table();
    let stored = || Some(Quantization::of(table, ty)?.storage);
    table.scalar(ty).or(table.complex_part(ty)).or_else(stored).ok_or_else(|| {
        match &table[table.element(ty)] {
            Type::Opaque(name) => unsupported(format!("ops on the type `{name}`")),
            Type::Complex(part) => unsupported(format!("ops on the type `complex<{part}>`")),
            _ => unsupported("ops on this type"),
        }
    })
}

/// The result of `affine.apply`, `affine.min` or `affine.max`.
pub(crate) fn affine_result(kind: OpKind, map: &AffineMap, operands: &[i64]) -> Result<u64> {
    if operands.contains(&(POISON as i64)) {
        return Ok(POISON);
    }
    let split = operands.split_at_checked(map.dims as usize);
    let (dims, symbols) = split.ok_or_else(|| malformed("number of operands"))?;
    let results: Option<Ints> =
        map.results.iter().map(|expr| expr.evaluate(dims, symbols)).collect();
    let pick = if kind == OpKind::AffineMin { i64::min } else { i64::max };
    Ok(results
        .and_then(|results| results.into_iter().reduce(pick))
        .map_or(POISON, |result| result as u64))
}
