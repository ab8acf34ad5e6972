//! Loop nests over tensors, whose bodies run on a batch of iterations at a time.

mod compile;
mod kernel;
mod nest;

pub(crate) use compile::Arguments;
pub(crate) use kernel::Kernel;
pub(crate) use nest::{Batch, Nest, Usage};
