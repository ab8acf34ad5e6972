//! The values that a snapshot answers with.

use std::fmt;
use std::io::{self, IoSlice, Write};

use shardwright_ir::SharedText;

use crate::Diagnostic;

/// The text of a partitioned module or function.
///
/// It shares its parts with the engine, so it is cheap to get again after an edit.
#[derive(Clone, Debug, Default)]
pub struct Output {
    pub(crate) parts: Vec<SharedText>,
    pub(crate) warnings: Vec<Diagnostic>,
    pub(crate) fallbacks: usize,
}

impl Output {
    /// Writes the text.
    pub fn write_to(&self, out: &mut impl Write) -> io::Result<()> {
        let mut parts: Vec<IoSlice> = self
            .parts
            .iter()
            .filter(|part| !part.is_empty())
            .map(|part| IoSlice::new(part.as_bytes()))
            .collect();
        let mut left = &mut parts[..];
        while !left.is_empty() {
            match out.write_vectored(left) {
                Ok(0) => return Err(io::ErrorKind::WriteZero.into()),
                Ok(written) => IoSlice::advance_slices(&mut left, written),
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }

    /// The warnings, in the order of the source.
    pub fn warnings(&self) -> &[Diagnostic] {
        &self.warnings
    }

    /// How many ops run whole on gathered operands because they have no rule.
    pub fn fallbacks(&self) -> usize {
        self.fallbacks
    }
}

impl fmt::Display for Output {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts.iter().try_for_each(|part| f.write_str(part))
    }
}

/// How a tensor lies on the devices when it is produced.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ValueLayout {
    /// The value's name, without `%`.
    pub name: String,
    /// The type of the whole tensor.
    pub global_type: String,
    /// The type of each device's shard.
    pub shard_type: String,
    /// For each dimension, the axes of the function's grid that split it. `None` for a layout that
    /// `split_axes` cannot express, such as a merged dimension that is split on its minor factor.
    pub split_axes: Option<Vec<Vec<i64>>>,
    /// Whether it is an unfinished reduction.
    pub is_partial: bool,
    /// The layout in words, such as `[[0], []] partial sum [1]`.
    pub description: String,
}

/// The sharding option of an op: the grid axes on each of its factors.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OpOption {
    /// The op's name, such as `linalg.matmul`.
    pub op: String,
    /// Its factors. Those of a linalg op are its loops.
    pub factors: Vec<FactorOption>,
}

/// One factor of an [`OpOption`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct FactorOption {
    /// Its size, unless that is dynamic.
    pub size: Option<u64>,
    /// Whether the devices that split it must combine their results.
    pub is_reduction: bool,
    /// How many devices share it. A dynamic axis counts as 2.
    pub devices: u64,
    /// The axes that split it, in words, such as `[0, 1]`.
    pub axes: String,
}
