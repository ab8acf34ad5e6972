//! The releases that the output can be written for.

use shardwright_syntax::Release;

/// A release of LLVM, each of which spells the sharding dialect in its own way.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Llvm {
    /// LLVM 19.
    V19,
    /// LLVM 20.
    V20,
    /// LLVM 21.
    V21,
    /// LLVM 22.
    V22,
}

impl Llvm {
    #[doc(hidden)]
    pub fn release(self) -> Release {
        Release::ALL[self as usize]
    }
}
