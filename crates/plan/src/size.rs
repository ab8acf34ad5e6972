//! Amounts of memory, as people write them.

use bytesize::ByteSize;

/// Why a text is no amount of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
#[error("expected a positive number of bytes, or a size such as 80GiB, 512MiB or 96GB")]
pub struct SizeError;

/// The bytes that a text such as `80GiB`, `1.5 GB` or `4096` stands for.
pub fn parse_size(text: &str) -> Result<u64, SizeError> {
    text.trim().parse().ok().map(|ByteSize(bytes)| bytes).filter(|&it| it > 0).ok_or(SizeError)
}
