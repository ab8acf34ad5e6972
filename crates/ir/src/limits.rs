//! The largest input that is accepted. `docs/limits.md` lists these for users.

/// Levels of regions, types, attributes or affine expressions inside one another.
pub const NESTING: usize = 128;
/// Dimensions of a tensor, and loops of a structured op.
pub const RANK: usize = 32;
/// Dimension variables of an affine map, and its symbols.
pub const MAP_VARIABLES: usize = 1024;
/// Elements of a tensor, so that its size in bytes, padding included, fits in 64 bits.
pub const ELEMENTS: u64 = 1 << 56;
/// Axes of a grid.
pub const GRID_RANK: usize = 8;
/// Devices of a grid.
pub const DEVICES: u64 = 1 << 24;
/// Bytes that aliases inside other aliases or inside unknown attributes add when they are written out.
pub const ALIAS_EXPANSION: usize = 1 << 24;
/// Levels of calls that a layout flows through. A callee further down is passed whole tensors.
pub const CALL_DEPTH: usize = 10_000;
/// Copies of one function, for callers with different layouts.
pub const SPECIALISATIONS: usize = 1024;
