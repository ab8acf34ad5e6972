//! Moving the borders between the shards of one dimension.

use shardwright_ir::DYNAMIC;

use super::{Action, Step};
use crate::{Axis, Dim, Intervals, Layout, TensorSize, Tiling};

/// Up to this many devices, the cost of an exchange is counted pair by pair.
const MOST_COUNTED: i64 = 64;

/// How the shards of one dimension get other borders.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Retiling {
    /// Each device has what it needs.
    Local,
    /// Each device needs this much of each neighbour, and nothing of the others.
    Halo {
        /// The indices before its block.
        low: i64,
        /// The indices after it.
        high: i64,
    },
    /// Each device sends each other one what that needs.
    Exchange,
}

/// The step that gives `dim` the shards that it has in `target`.
pub(super) fn step(size: &TensorSize, current: &mut Layout, target: &Layout, dim: Dim) -> Step {
    let global = size.shape[dim.index()];
    let (held, wanted) = (Intervals::of(current, dim, global), Intervals::of(target, dim, global));
    let devices = Axis::group_size(current.splits.of(dim).iter().map(|split| split.axis));
    let (retiling, rows) = match (current.tiling(dim), target.tiling(dim)) {
        _ if devices == 1 => (Retiling::Local, 0.0),
        (Some(Tiling::Halo { .. }), _) => (Retiling::Local, 0.0),
        (None, Some(&Tiling::Halo { low, high })) if held.at(0).is_none() => {
            (Retiling::Halo { low, high }, (low + high) as f64)
        }
        _ => choose(held, wanted, devices, global),
    };
    let mut one_row = current.clone();
    one_row.tilings.retain(|entry| entry.0 != dim);
    one_row.tilings.push((dim, Tiling::Window { start: 0, step: 1, len: 1 }));
    let bytes = size.shard_bytes(&one_row) * rows;
    current.copy_dim(target, dim);
    Step { action: Action::Retile(dim, retiling), layout: current.clone(), bytes }
}

/// The cheapest way, and the indices that a device sends. An exchange often burdens few devices, and the
/// next one others, so it counts as halfway between the busiest device and the mean.
fn choose(held: Intervals, wanted: Intervals, devices: i64, size: i64) -> (Retiling, f64) {
    let longest =
        wanted.at(0).map_or(TensorSize::NOMINAL_SIZE, |interval| interval.end - interval.start);
    let counted =
        (devices <= MOST_COUNTED).then(|| exchanged(held, wanted, devices, size)).flatten();
    if counted == Some((0, 0))
        && matches!((held, wanted), (Intervals::Regular { .. }, Intervals::Regular { .. }))
    {
        return (Retiling::Local, 0.0);
    }
    if let (Intervals::Regular { step: block @ 1.., .. }, Intervals::Regular { start, step, len }) =
        (held, wanted)
        && step == block
    {
        let (low, high) = ((-start).max(0), (start + len - block).max(0));
        let sent = if devices == 2 { low.max(high) } else { low + high };
        if low.max(high) <= block && counted.is_none_or(|(most, _)| sent <= most) {
            return (
                if sent == 0 { Retiling::Local } else { Retiling::Halo { low, high } },
                sent as f64,
            );
        }
    }
    let blend = |(most, total): (i64, i64)| (most as f64 + total as f64 / devices as f64) / 2.0;
    (Retiling::Exchange, counted.map_or(longest as f64, blend))
}

/// The indices that the busiest device sends, and that all do.
fn exchanged(held: Intervals, wanted: Intervals, devices: i64, size: i64) -> Option<(i64, i64)> {
    let end = if size == DYNAMIC { i64::MAX } else { size };
    let (mut most, mut total) = (0, 0i64);
    for sender in 0..devices {
        let own = held.at(sender)?;
        let overlap = |receiver| {
            let theirs = wanted.at(receiver)?;
            Some(
                (own.end.min(theirs.end).min(end).saturating_sub(own.start.max(theirs.start)))
                    .max(0),
            )
        };
        let receivers = (0..devices).filter(|&receiver| receiver != sender);
        let sent = receivers.map(overlap).sum::<Option<i64>>()?;
        (most, total) = (most.max(sent), total.saturating_add(sent));
    }
    Some((most, total))
}
