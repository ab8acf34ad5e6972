//! The bytes that collectives send.

/// How a group of devices exchanges a tensor.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Traffic {
    /// An all-reduce.
    Reduce,
    /// An all-gather.
    Gather,
    /// Each device keeps one part and sends the others: a reduce-scatter or a scatter.
    Scatter,
    /// An all-to-all.
    Exchange,
    /// The tensor goes to one other device.
    Send,
}

impl Traffic {
    /// The bytes that each of a ring of `devices` sends, if its operand has `bytes`.
    pub fn sent(self, bytes: f64, devices: f64) -> f64 {
        match self {
            Traffic::Reduce => 2.0 * bytes * (devices - 1.0) / devices,
            Traffic::Gather => bytes * (devices - 1.0),
            Traffic::Scatter | Traffic::Exchange => bytes / devices * (devices - 1.0),
            Traffic::Send => bytes * (devices - 1.0).min(1.0),
        }
    }
}
