//! Tensors in `.npy` and `.safetensors` files.

use std::borrow::Cow;

use npyz::{DType, Endianness, NpyHeader, Order, TypeChar};
use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensorError, SafeTensors};
use shardwright_ir::Scalar;

use crate::tensor::Tensor;

/// The element types that both we and safetensors have.
const DTYPES: [(Dtype, Scalar); 13] = [
    (Dtype::BOOL, Scalar::Int(1)),
    (Dtype::I8, Scalar::Int(8)),
    (Dtype::I16, Scalar::Int(16)),
    (Dtype::I32, Scalar::Int(32)),
    (Dtype::I64, Scalar::Int(64)),
    (Dtype::U8, Scalar::Unsigned(8)),
    (Dtype::U16, Scalar::Unsigned(16)),
    (Dtype::U32, Scalar::Unsigned(32)),
    (Dtype::U64, Scalar::Unsigned(64)),
    (Dtype::F16, Scalar::F16),
    (Dtype::BF16, Scalar::Bf16),
    (Dtype::F32, Scalar::F32),
    (Dtype::F64, Scalar::F64),
];

/// Why a tensor cannot be read or written.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum FileError {
    /// The bytes are not in the named format, for this reason.
    #[error("it is no {0} file: {1}")]
    Format(&'static str, String),
    /// The file has elements of this type, which we lack.
    #[error("elements of type {0} cannot be read")]
    Unreadable(String),
    /// The named tensor has an element type that the format lacks.
    #[error("safetensors has no type for the elements of `{0}`")]
    Unwritable(String),
    /// The data is too short or too long.
    #[error("its data does not have the size of its shape")]
    Size,
    /// Integers are wanted.
    #[error("it holds floats, not integers")]
    Floats,
    /// Floats are wanted.
    #[error("it holds integers, not floats")]
    Integers,
    /// An element does not fit in this many bits.
    #[error("{0} does not fit the element type, of {1} bits")]
    Overflow(i128, u32),
}

/// An open safetensors file.
pub struct Archive<'a>(SafeTensors<'a>);

impl<'a> Archive<'a> {
    /// Reads the header.
    pub fn read(bytes: &'a [u8]) -> Result<Archive<'a>, FileError> {
        SafeTensors::deserialize(bytes).map(Archive).map_err(not_safetensors)
    }

    /// The names of its tensors, sorted.
    pub fn names(&self) -> Vec<&str> {
        let mut names = self.0.names();
        names.sort_unstable();
        names
    }

    /// The tensor called `name`, with elements of type `wanted`.
    pub fn tensor(&self, name: &str, wanted: Scalar) -> Result<Option<Tensor>, FileError> {
        let Ok(view) = self.0.tensor(name) else { return Ok(None) };
        let known = DTYPES.iter().find(|(dtype, _)| *dtype == view.dtype());
        let &(_, scalar) = known.ok_or_else(|| FileError::Unreadable(view.dtype().to_string()))?;
        let tensor =
            Tensor::from_bytes(scalar, view.shape(), view.data()).ok_or(FileError::Size)?;
        converted(tensor, wanted).map(Some)
    }
}

/// A safetensors file with these named tensors.
pub fn write_safetensors<'a>(
    tensors: impl Iterator<Item = (&'a str, &'a Tensor)>,
) -> Result<Vec<u8>, FileError> {
    let tensors: Vec<_> = tensors.map(|(name, tensor)| (name, tensor, tensor.to_bytes())).collect();
    let mut views = Vec::new();
    for &(name, tensor, ref bytes) in &tensors {
        let scalar = match tensor.scalar() {
            Scalar::Index => Scalar::Int(64),
            Scalar::Signed(width) => Scalar::Int(width),
            scalar => scalar,
        };
        let known = DTYPES.iter().find(|(_, known)| *known == scalar);
        let &(dtype, _) = known.ok_or_else(|| FileError::Unwritable(name.into()))?;
        views.push((
            name,
            TensorView::new(dtype, tensor.shape().into(), bytes).map_err(not_safetensors)?,
        ));
    }
    safetensors::serialize(views, None).map_err(not_safetensors)
}

/// The array of a `.npy` file, with elements of type `wanted`.
pub fn read_npy(bytes: &[u8], wanted: Scalar) -> Result<Tensor, FileError> {
    let mut data = bytes;
    let header = NpyHeader::from_reader(&mut data)
        .map_err(|error| FileError::Format(".npy", error.to_string()))?;
    let unreadable = || FileError::Unreadable(header.dtype().descr());
    let DType::Plain(ty) = header.dtype() else { return Err(unreadable()) };
    let scalar = match (ty.type_char(), ty.size_field()) {
        (TypeChar::Bool, 1) => Scalar::Int(1),
        (TypeChar::Int, bytes @ 1..=8) => Scalar::Int(8 * bytes as u8),
        (TypeChar::Uint, bytes @ 1..=8) => Scalar::Unsigned(8 * bytes as u8),
        (TypeChar::Float, 2) => Scalar::F16,
        (TypeChar::Float, 4) => Scalar::F32,
        (TypeChar::Float, 8) => Scalar::F64,
        _ => return Err(unreadable()),
    };
    let mut data = Cow::from(data);
    if ty.endianness() == Endianness::Big {
        data.to_mut().chunks_mut(scalar.bytes() as usize).for_each(<[u8]>::reverse);
    }
    let mut shape = Vec::from_iter(header.shape().iter().map(|&size| size as usize));
    let mut order = Vec::from_iter(0..shape.len());
    if header.order() == Order::Fortran {
        shape.reverse();
        order.reverse();
    }
    let tensor =
        Tensor::from_bytes(scalar, &shape, &data).and_then(|it| it.transposed(&order).ok());
    converted(tensor.ok_or(FileError::Size)?, wanted)
}

fn not_safetensors(error: SafeTensorError) -> FileError {
    FileError::Format("safetensors", error.to_string())
}

/// Floats are rounded to another float type. An integer must fit: a signless type takes either sign.
fn converted(tensor: Tensor, wanted: Scalar) -> Result<Tensor, FileError> {
    let own = tensor.scalar();
    if own == wanted {
        return Ok(tensor);
    }
    if own.is_float() != wanted.is_float() {
        return Err(if own.is_float() { FileError::Floats } else { FileError::Integers });
    }
    let half = 1i128 << wanted.width().saturating_sub(1);
    let range = match wanted {
        Scalar::Unsigned(_) => 0..2 * half,
        Scalar::Signed(_) => -half..half,
        _ => -half..2 * half,
    };
    let convert = |bits: u64| {
        if own.is_float() {
            return Ok(wanted.float_bits(own.float_value(bits)));
        }
        let number = if let Scalar::Unsigned(_) = own {
            i128::from(bits)
        } else {
            own.int_value(bits).into()
        };
        match range.contains(&number) {
            true => Ok(number as u64),
            false => Err(FileError::Overflow(number, wanted.width())),
        }
    };
    let bits = tensor
        .elements()
        .filter_map(|element| element.bits())
        .map(convert)
        .collect::<Result<Vec<_>, _>>()?;
    Tensor::from_bits(wanted, tensor.shape(), bits).ok_or(FileError::Size)
}
