//! Finds the grid and the layouts with the least step time under a cap on memory. Internal to Shardwright: no
//! stable interface.
//!
//! `model` proposes layouts on each grid, from costs alone. `trials` partitions the module by the best
//! proposals and measures it, so the answer is a plan whose figures are those of `explain`.

mod answer;
mod goal;
mod model;
mod polish;
mod proposals;
mod queue;
mod search;
mod trials;

use shardwright_diagnostics::Error;
use shardwright_queries::Revision;
use shardwright_sharding::amounts;

pub use answer::{Choice, Found, Outcome, Shortfall};
pub use goal::{Goal, Progress};
use search::Search;

/// How often the devices are doubled in the search for enough of them.
const MOST_DOUBLINGS: u32 = 12;

/// The best plan for `goal`. If none fits, the error says how many devices would do.
pub fn find(
    revision: &Revision,
    goal: &Goal,
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Found, Error> {
    let search = Search::new(revision, goal, progress)?;
    let devices = search.devices(goal.devices)?;
    let Shortfall { cap_bytes, least_bytes, account } = match search.run(devices)? {
        Outcome::Fits(found) => return Ok(*found),
        Outcome::Exceeds(shortfall) => shortfall,
    };
    let mut advice = "the grid is fixed, so no other number of devices was tried".to_owned();
    let mut last = least_bytes;
    let counts = (1..=MOST_DOUBLINGS).map(|doublings| devices << doublings);
    for more in counts.take_while(|&more| search.devices(Some(more)).is_ok()) {
        // At best, memory falls in proportion to the devices.
        if u128::from(least_bytes) * u128::from(devices) > u128::from(cap_bytes) * u128::from(more)
        {
            advice = format!("not even {more} devices would do");
            continue;
        }
        let Outcome::Exceeds(shortfall) = search.run(more)? else {
            advice = format!("{more} devices would do");
            break;
        };
        advice = format!(
            "more devices would not do either: {more} need {} each",
            amounts::bytes(shortfall.least_bytes)
        );
        if shortfall.least_bytes >= std::mem::replace(&mut last, shortfall.least_bytes) / 100 * 99 {
            break;
        }
    }
    Err(Error::Request(format!(
        "no plan fits in {} on {devices} device{}: the least that a device holds at its peak is {} \
         ({least_bytes} bytes)\n{account}\n{advice}",
        amounts::bytes(cap_bytes),
        if devices == 1 { "" } else { "s" },
        amounts::bytes(least_bytes),
    )))
}

/// The best plan for each of `counts` of devices, which stand in the place of the goal's.
pub fn scale(
    revision: &Revision,
    goal: &Goal,
    counts: &[u64],
    progress: &(dyn Fn(Progress) + Sync),
) -> Result<Vec<Outcome>, Error> {
    let search = Search::new(revision, goal, progress)?;
    let counts =
        counts.iter().map(|&count| search.devices(Some(count))).collect::<Result<Vec<_>, _>>()?;
    counts.into_iter().map(|devices| search.run(devices)).collect()
}
