//! A thread for each device.

use std::sync::OnceLock;

use super::network::Network;
use super::{Device, Traffic};
use crate::error::{Result, unsupported};

const MOST_DEVICES: usize = 4096;
/// Room for the deepest nesting that the machine allows.
const STACK_BYTES: usize = 8 << 20;

/// Fails if there are too many devices to simulate.
pub(crate) fn check_device_count(count: usize) -> Result<()> {
    match count > MOST_DEVICES {
        true => Err(unsupported(format!("{count} devices: at most {MOST_DEVICES} are simulated"))),
        false => Ok(()),
    }
}

/// Runs `job` on one device for each of `inputs`, all at once. StableHLO counts them as replicas of so
/// many `partitions`.
pub(crate) fn on_devices<I: Send, T: Send>(
    inputs: Vec<I>,
    partitions: usize,
    job: impl Fn(Device<'_>, I) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    check_device_count(inputs.len())?;
    let network = &Network::new(inputs.len());
    let outcomes = on_threads(inputs, |rank, input| {
        let device = Device { rank, partitions, network, traffic: Traffic::default() };
        job(device, input).map_err(|stop| stop.on(rank))
    })?;
    let (outcomes, stops): (Vec<_>, Vec<_>) = outcomes.into_iter().partition(Result::is_ok);
    // A device that stops leaves its peers waiting, so a deadlock is the last thing to blame.
    let first = stops.into_iter().filter_map(Result::err).min_by_key(|stop| stop.is_deadlock());
    first.or_else(|| network.undelivered()).map_or_else(|| outcomes.into_iter().collect(), Err)
}

/// Runs `job` on one thread for each of `inputs`. None starts unless all can.
pub(crate) fn on_threads<I: Send, T: Send>(
    inputs: Vec<I>,
    job: impl Fn(usize, I) -> T + Sync,
) -> Result<Vec<T>> {
    let all_started = OnceLock::new();
    let (job, all_started) = (&job, &all_started);
    std::thread::scope(|scope| {
        let start = |(rank, input)| {
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES);
            thread.spawn_scoped(scope, move || bool::then(*all_started.wait(), || job(rank, input)))
        };
        let threads: std::io::Result<Vec<_>> = inputs.into_iter().enumerate().map(start).collect();
        all_started.get_or_init(|| threads.is_ok());
        let threads = threads.map_err(|error| unsupported(format!("another thread: {error}")))?;
        let joined = threads.into_iter().map(|thread| thread.join());
        Ok(joined
            .filter_map(|done| done.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect())
    })
}
