//! How much time a partition gives up to save memory.

/// The steps after the first: the price of a byte that is held, in bytes sent, and the share of a function's
/// products that a gathered copy may wait through.
const STEPS: [(f64, Option<f64>); 9] = [
    (0.0, None),
    (0.0, Some(0.5)),
    (0.0, Some(0.125)),
    (0.0, Some(0.0)),
    (0.05, Some(0.0)),
    (0.5, Some(0.0)),
    (5.0, Some(0.0)),
    (100.0, Some(0.0)),
    (1e5, Some(0.0)),
];

/// Without thrift, the reshards that start early hold at most this share of a device's memory, and these bytes.
const SHARE_IN_FLIGHT: u64 = 32;
const MOST_IN_FLIGHT: u64 = 2 << 30;

/// One of the steps by which a partition gets leaner. The default saves nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Thrift(u8);

impl Thrift {
    /// The last step that changes no layout.
    pub const MODEST: Thrift = Thrift(4);
    /// The last step.
    pub const UTMOST: Thrift = Thrift(STEPS.len() as u8);

    /// The first step up to `last` whose peak is at most `cap`, or else the first with the least peak.
    /// `measure` gives the peak under a step, and what else the caller wants to know of it.
    pub fn fit<T, E>(
        cap: u64,
        last: Thrift,
        mut measure: impl FnMut(Thrift) -> Result<(u64, T), E>,
    ) -> Result<(Thrift, u64, T), E> {
        let mut best = measure(Thrift::default()).map(|it| (Thrift::default(), it.0, it.1))?;
        for thrift in (1..=last.0).map(Thrift) {
            if best.1 <= cap {
                break;
            }
            let (peak, found) = measure(thrift)?;
            if peak < best.1 {
                best = (thrift, peak, found);
            }
        }
        Ok(best)
    }

    /// Whether it saves anything. At every such step, a shard that is to shrink does so at once.
    pub fn saves(self) -> bool {
        self != Thrift::default()
    }

    /// The first step with its [price](Thrift::price), which is all that propagation knows of it.
    #[must_use]
    pub fn first_of_its_price(self) -> Thrift {
        (0..self.0).map(Thrift).find(|other| other.price() == self.price()).unwrap_or(self)
    }

    /// What it costs to hold a byte throughout a function, in bytes sent.
    #[inline]
    pub fn price(self) -> f64 {
        STEPS[usize::from(self.0.saturating_sub(1))].0
    }

    /// The bytes that the reshards which start early may hold, on a device with this much `memory`.
    pub fn most_in_flight(self, memory: u64) -> u64 {
        let usual = MOST_IN_FLIGHT.min(memory / SHARE_IN_FLIGHT);
        // Each step quarters it.
        if self < Thrift::MODEST { usual >> (2 * self.0) } else { 0 }
    }

    /// If a gathered copy would wait through more than this share of the products, it is gathered again.
    pub fn longest_wait(self) -> Option<f64> {
        STEPS[usize::from(self.0.saturating_sub(1))].1
    }
}
