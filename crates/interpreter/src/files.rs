//! Tensors in `.npy` and `.safetensors` files.

use std::borrow::Cow;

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
    let malformed = || FileError::Format(".npy", "its header is missing or malformed".into());
    let (mut header, data) = NpyHeader::read(bytes).ok_or_else(malformed)?;
    let scalar = match header.dtype.trim_start_matches(['<', '>', '|', '=']) {
        "b1" => Scalar::Int(1),
        "i1" => Scalar::Int(8),
        "i2" => Scalar::Int(16),
        "i4" => Scalar::Int(32),
        "i8" => Scalar::Int(64),
        "u1" => Scalar::Unsigned(8),
        "u2" => Scalar::Unsigned(16),
        "u4" => Scalar::Unsigned(32),
        "u8" => Scalar::Unsigned(64),
        "f2" => Scalar::F16,
        "f4" => Scalar::F32,
        "f8" => Scalar::F64,
        _ => return Err(FileError::Unreadable(header.dtype.into())),
    };
    let mut data = Cow::from(data);
    if header.dtype.starts_with('>') {
        data.to_mut().chunks_mut(scalar.bytes() as usize).for_each(<[u8]>::reverse);
    }
    let tensor = if header.is_column_major {
        header.shape.reverse();
        let order = Vec::from_iter((0..header.shape.len()).rev());
        Tensor::from_bytes(scalar, &header.shape, &data)
            .and_then(|tensor| tensor.transposed(&order).ok())
    } else {
        Tensor::from_bytes(scalar, &header.shape, &data)
    };
    converted(tensor.ok_or(FileError::Size)?, wanted)
}

/// `{'descr': '<f4', 'fortran_order': False, 'shape': (2, 3), }`.
///
/// The libraries for it parse any Python literal, and need a C compiler to build.
struct NpyHeader<'a> {
    dtype: &'a str,
    is_column_major: bool,
    shape: Vec<usize>,
}

impl<'a> NpyHeader<'a> {
    /// The header of a file, and the bytes after it.
    fn read(file: &'a [u8]) -> Option<(NpyHeader<'a>, &'a [u8])> {
        let (length, rest) = match *file.strip_prefix(b"\x93NUMPY")? {
            [1, _, a, b, ref rest @ ..] => ([a, b, 0, 0], rest),
            [2 | 3, _, a, b, c, d, ref rest @ ..] => ([a, b, c, d], rest),
            _ => return None,
        };
        let (text, data) = rest.split_at_checked(u32::from_le_bytes(length) as usize)?;
        let text = str::from_utf8(text).ok()?;
        let entry = |key: &str| Some(text.split_once(key)?.1.split_once(':')?.1.trim_start());
        let sizes = entry("shape")?.strip_prefix('(')?.split_once(')')?.0.split(',').map(str::trim);
        let header = NpyHeader {
            dtype: entry("descr")?.strip_prefix(['\'', '"'])?.split(['\'', '"']).next()?,
            is_column_major: entry("fortran_order")?.starts_with("True"),
            shape: sizes
                .filter(|size| !size.is_empty())
                .map(|size| size.parse().ok())
                .collect::<Option<_>>()?,
        };
        Some((header, data))
    }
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
