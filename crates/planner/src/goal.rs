//! What is asked of the planner, and what it says while it works.

use shardwright_sharding::Machine;

/// What a plan is to be found for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Goal {
    /// The machine on which a step is to be quickest.
    pub machine: Machine,
    /// The number of devices. It may be left out if there is a grid: here, in the file's plan or in its module.
    pub devices: Option<u64>,
    /// The shape of the grid, if that is not to be chosen.
    pub grid: Option<Vec<u64>>,
    /// The most bytes that a device may hold. The default is the file's cap, or else the machine's memory.
    pub memory: Option<u64>,
    /// Whether to choose only what PyTorch's DTensor can be told: even splits of arguments, and no inner values.
    pub dtensor: bool,
}

impl Goal {
    /// The quickest plan on `machine`.
    pub fn new(machine: Machine) -> Goal {
        Goal { machine, devices: None, grid: None, memory: None, dtensor: false }
    }
}

/// How far a search has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// The number of devices that it is planning for.
    pub devices: u64,
    /// How many shapes of the grid it has laid the function out on.
    pub grids: usize,
    /// How many partitions it has measured.
    pub trials: usize,
}
