//! What a check finds.

use std::collections::BTreeMap;

use shardwright_diagnostics::Diagnostic;
use shardwright_interpreter::Outcome;

/// Whether the partitioned program computes the whole program's results.
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub enum Verdict {
    /// It does.
    Right(Report),
    /// The first value that differs, or the fault that stopped a device.
    Wrong(Diagnostic),
}

/// What a right run cost.
#[derive(Clone, Debug, Default, PartialEq)]
#[non_exhaustive]
pub struct Report {
    /// The shape of the grid.
    pub grid: Vec<usize>,
    /// The simulated devices, in row-major order. There are none for a run elsewhere.
    pub devices: Vec<Device>,
    /// The floating-point additions, subtractions, multiplications and divisions of the whole program.
    pub operations: u64,
    /// What the trials warn of.
    pub warnings: Vec<Diagnostic>,
}

/// What one device did.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Device {
    /// The bytes that it sent, if each group of devices is a ring.
    pub bytes: u64,
    /// Its floating-point additions, subtractions, multiplications and divisions.
    pub operations: u64,
    /// How often it took part in each op that sends, by names such as `all_reduce`.
    pub collectives: BTreeMap<String, u64>,
}

impl Report {
    /// The bytes that the busiest device sent.
    pub fn bytes(&self) -> u64 {
        self.devices.iter().map(|device| device.bytes).max().unwrap_or(0)
    }

    /// The operations of all devices over those of the whole program, if it has any: at 1 nothing is
    /// computed twice.
    pub fn work(&self) -> Option<f64> {
        let total: u64 = self.devices.iter().map(|device| device.operations).sum();
        (self.operations > 0 && !self.devices.is_empty())
            .then(|| total as f64 / self.operations as f64)
    }

    /// The costs of the `later` trial, and the warnings of both.
    #[must_use]
    pub fn followed_by(mut self, mut later: Report) -> Report {
        later.warnings.retain(|warning| !self.warnings.contains(warning));
        self.warnings.append(&mut later.warnings);
        Report { warnings: self.warnings, ..later }
    }
}

impl Device {
    pub(super) fn of(outcome: &Outcome) -> Device {
        let collectives = outcome.traffic.collectives.iter();
        let named = collectives
            .map(|(kind, &count)| (kind.name()[kind.dialect().len() + 1..].into(), count));
        Device {
            bytes: outcome.traffic.bytes.round_ties_even() as u64,
            operations: outcome.work,
            collectives: named.collect(),
        }
    }
}
