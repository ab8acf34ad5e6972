//! Runs a program on simulated devices. Internal to Shardwright: no stable interface.
//!
//! It knows nothing of sharding rules or propagation, so it cannot share their mistakes.
//!
//! A [`Program`] runs whole or on every device. A [`Contract`] says how the arguments and results
//! of the two runs correspond, and compares them.
//!
//! Padding, `tensor.empty` and undefined results are *poison*. It spreads through arithmetic and
//! is dropped by the unselected side of a select. It is a [`Fault`] where it could stop a real
//! device (as an address, a branch condition or an integer divisor), and a [`Mismatch`] in a result.

mod calculator;
mod compare;
mod contract;
mod devices;
mod error;
pub mod files;
mod footprint;
mod indices;
mod inputs;
mod loops;
mod machine;
mod memory;
mod ops;
mod program;
mod quantization;
mod run;
mod scalar;
mod schedule;
mod stablehlo;
mod tensor;
mod value;

pub use compare::{Difference, Expected, Mismatch, Tolerance};
pub use contract::{Contract, DynamicSplit};
pub use devices::Traffic;
pub use error::{Fault, RunError};
pub use inputs::{Hint, HintError, Input, Spread, ValueRange, draw_inputs};
pub use machine::{Outcome, Progress};
pub use memory::available_memory;
pub use program::{EntryError, Parameter, Program, Resources, Settings};
pub use scalar::{Rounding, ScalarFunction};
pub use tensor::{Dims, Element, Tensor, shape_text};
