//! Internal to Shardwright, with no stable interface: lowers collectives to MPI.
//!
//! A shard op becomes a call to the small C runtime in `runtime/`, which the user's `mpicc`
//! compiles. So the lowered module does not depend on the ABI of an MPI library, and this crate
//! links none. Tensors stay tensors, and every result is a `memref.alloc` of the module's own, which
//! upstream's passes free.

mod element;
mod lower;
mod program;
mod sources;

pub use lower::lower;
pub use program::{PortNames, Program, ProgramError, program};
pub use sources::{C_MAIN, PASS_PIPELINE, SIGNATURE_FILE, SIGNATURE_MARK, SUPPORT_FILES};
