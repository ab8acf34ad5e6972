//! What a model leaves open, and how strictly it is compared.

use std::fmt::Display;

use shardwright_diagnostics::Error;
use shardwright_interpreter::Tensor;
use shardwright_interpreter::files::{Archive, FileError, read_npy};
use shardwright_ir::Scalar;

/// How a [`Check`](super::Check) runs.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Options {
    /// The function to run. By default the plan's, `main`, or else the only public one.
    pub entry: Option<String>,
    /// The seed of the random inputs.
    pub seed: u64,
    /// The values of single arguments, each named by its number or its name. They override the
    /// model's `// input N:` comments, and a later one overrides an earlier one.
    pub inputs: Vec<(String, Values)>,
    /// Safetensors files. An argument that `inputs` gives no array takes the tensor with its name:
    /// that in the plan or in its `loc("..")`, one of its `shardwright.aliases`, its SSA name, or `argN`.
    /// Failing those, it takes the one that differs by the base model's prefix. The first file wins.
    pub files: Vec<TensorFile>,
    /// The size of a dynamic dimension that nothing else gives one. By default it is the least size
    /// from 8 up that the arguments' layouts split evenly.
    pub dynamic_size: Option<usize>,
    /// The shapes of dynamic grids, by name. By default a dynamic axis has 2 devices.
    pub grids: Vec<(String, Vec<usize>)>,
    /// A float may be off by `absolute + relative * |expected|`. By default this follows the element type.
    pub relative_tolerance: Option<f64>,
    /// By default it is what rounding is seen to do to each element, and a little more.
    pub absolute_tolerance: Option<f64>,
    /// The bytes of memory that the check may need. By default those that the system has free.
    pub memory: Option<u64>,
}

/// The values of one argument.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Values {
    /// Random ones, as described by a text such as `int 0 10`, `positive` or `shape 6x4`.
    Random(String),
    /// The array in a `.npy` file.
    Npy(TensorFile),
}

/// The contents of a file of tensors.
#[derive(Clone, Debug)]
pub struct TensorFile {
    pub(super) name: String,
    bytes: Vec<u8>,
    /// The files that it stands for, if it is not one itself.
    parts: Option<Vec<TensorFile>>,
}

impl TensorFile {
    /// Messages call it `name`.
    pub fn new(name: impl Into<String>, bytes: Vec<u8>) -> TensorFile {
        TensorFile { name: name.into(), bytes, parts: None }
    }

    /// The safetensors files of one checkpoint as one. No argument may be in two of them.
    pub fn joined(name: impl Into<String>, parts: Vec<TensorFile>) -> TensorFile {
        TensorFile { name: name.into(), bytes: Vec::new(), parts: Some(parts) }
    }

    pub(super) fn parts(&self) -> &[TensorFile] {
        self.parts.as_deref().unwrap_or(std::slice::from_ref(self))
    }

    /// Opens it as a safetensors file.
    pub(super) fn archive(&self) -> Result<Archive<'_>, Error> {
        Archive::read(&self.bytes).map_err(|error| self.refusal(error))
    }

    /// Reads it as a `.npy` file.
    pub(super) fn array(&self, wanted: Scalar) -> Result<Tensor, Error> {
        read_npy(&self.bytes, wanted).map_err(|error| self.refusal(error))
    }

    /// An error about its tensor `name`.
    pub(super) fn refusal_of(&self, name: &str, why: impl Display) -> Error {
        Error::Request(format!("`{name}` in {}: {why}", self.name))
    }

    fn refusal(&self, why: FileError) -> Error {
        Error::Request(format!("{}: {why}", self.name))
    }
}

impl Options {
    pub(super) fn validate(&self) -> Result<(), Error> {
        let mut tolerances = self.relative_tolerance.into_iter().chain(self.absolute_tolerance);
        tolerances.try_for_each(|it| Options::check_tolerance(it).map(drop).map_err(Error::Request))
    }

    pub(super) fn check_tolerance(tolerance: f64) -> Result<f64, String> {
        match (0.0..f64::INFINITY).contains(&tolerance) {
            true => Ok(tolerance),
            false => Err(format!("a tolerance is a finite number from 0 up, not {tolerance}")),
        }
    }
}
