//! Moving the borders between the shards of one dimension.

use std::ops::Range;

use shardwright_ir::stablehlo::ComparisonDirection;
use shardwright_ir::{OpKind, ValueId};
use shardwright_sharding::reshard::Retiling;
use shardwright_sharding::{Axis, Dim, Layout};

use super::indices::{first_indices, index_type};
use super::ops::Hlo;
use crate::{Held, axes_of};

/// A run of indices that one position of a group sends to another.
struct Message {
    pair: [usize; 2],
    run: Range<i64>,
}

impl Hlo<'_> {
    pub(super) fn retile(
        &mut self,
        held: Held,
        dim: Dim,
        retiling: Retiling,
        next: &Layout,
    ) -> ValueId {
        let (index, size, axes) =
            (dim.index(), held.shape[dim.index()], axes_of(next.splits.of(dim)));
        let (block, len) = (self.shape(held.shard)[index], next.shard_size(dim, size));
        let wanted = first_indices(next, dim, size);
        // A dimension that is whole starts at 0 on every device.
        let own = Vec::from_iter(
            first_indices(held.layout, dim, size).into_iter().cycle().take(wanted.len()),
        );
        let (mut shard, mut margin) = (held.shard, 0);
        if let Retiling::Halo { low, high } = retiling {
            (shard, margin) = (self.with_halos(shard, index, &axes, [low, high]), low);
        }
        let starts =
            Vec::from_iter(wanted.iter().zip(&own).map(|(wanted, own)| wanted - own + margin));
        let filler = self.zero(shard);
        let mut result = self.shifted(shard, filler, (index, len), &axes, &starts);
        if retiling != Retiling::Exchange {
            return result;
        }
        for round in rounds(&own, block, &wanted, len, size) {
            let longest =
                round.iter().map(|message| message.run.end - message.run.start).max().unwrap_or(0);
            // Where each device's message starts in its shard, and where the one that it gets starts and ends.
            let [mut from, mut to, mut ends] = [(); 3].map(|()| vec![0; own.len()]);
            for &Message { pair: [sender, receiver], ref run } in &round {
                from[sender] = run.start - own[sender];
                (to[receiver], ends[receiver]) =
                    (wanted[receiver] - run.start, run.end - run.start);
            }
            let piece = self.shifted(shard, filler, (index, longest), &axes, &from);
            let piece =
                self.send(piece, &axes, &Vec::from_iter(round.iter().map(|message| message.pair)));
            let piece = self.shifted(piece, filler, (index, len), &axes, &to);
            let (indices, start, end) =
                (self.iota(len, index_type(size)), self.own(&axes, &to), self.own(&axes, &ends));
            let in_piece = self.with_scalar(OpKind::StablehloAdd, indices, start);
            let past_end = self.with_scalar(OpKind::StablehloSubtract, in_piece, end);
            let zero = self.like(indices, 0);
            let has_started = self.compare(ComparisonDirection::Ge, in_piece, zero);
            let goes_on = self.compare(ComparisonDirection::Lt, past_end, zero);
            let is_new = self.binary(OpKind::StablehloAnd, has_started, goes_on);
            result = self.select((is_new, &[index]), piece, result);
        }
        result
    }

    fn with_halos(
        &mut self,
        shard: ValueId,
        dim: usize,
        axes: &[Axis],
        [low, high]: [i64; 2],
    ) -> ValueId {
        let (block, devices) =
            (self.shape(shard)[dim], Axis::group_size(axes.iter().copied()) as usize);
        let mut halo = |start: i64, len: i64, pair: fn(usize) -> [usize; 2]| {
            let rows = (len > 0).then(|| self.rows(shard, dim, start, len))?;
            Some(self.send(rows, axes, &Vec::from_iter((1..devices).map(pair))))
        };
        let parts = [
            halo(block - low, low, |it| [it - 1, it]),
            Some(shard),
            halo(0, high, |it| [it, it - 1]),
        ];
        self.concatenate(&Vec::from_iter(parts.into_iter().flatten()), dim)
    }
}

/// The messages that take blocks from `own` to runs of `len` from `wanted`, in rounds in which each device
/// sends one at most and gets one at most. A round sends as much as its longest, so those come first.
fn rounds(own: &[i64], block: i64, wanted: &[i64], len: i64, size: i64) -> Vec<Vec<Message>> {
    let mut messages = Vec::new();
    for (receiver, &start) in wanted.iter().enumerate() {
        let end = start.saturating_add(len).min(size);
        let senders = own.partition_point(|first| first + block <= start)
            ..own.partition_point(|&first| first < end);
        for sender in senders.filter(|&sender| sender != receiver && start < end) {
            messages.push(Message {
                pair: [sender, receiver],
                run: start.max(own[sender])..end.min(own[sender] + block),
            });
        }
    }
    messages.sort_by_key(|message| message.run.start - message.run.end);
    let mut rounds: Vec<(Vec<Message>, Vec<[bool; 2]>)> = Vec::new();
    for message in messages {
        let [sender, receiver] = message.pair;
        let free =
            rounds.iter().position(|(_, is_busy)| !is_busy[sender][0] && !is_busy[receiver][1]);
        let (round, is_busy) = match free {
            Some(free) => &mut rounds[free],
            None => rounds.push_mut((Vec::new(), vec![[false; 2]; own.len()])),
        };
        (is_busy[sender][0], is_busy[receiver][1]) = (true, true);
        round.push(message);
    }
    rounds.into_iter().map(|round| round.0).collect()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_reversal_takes_one_round_and_a_drift_two() {
        let pairs = |wanted: &[i64], len| {
            let rounds = super::rounds(&[0, 4, 8], 4, wanted, len, 12);
            Vec::from_iter(
                rounds.iter().map(|round| Vec::from_iter(round.iter().map(|it| it.pair))),
            )
        };
        assert_eq!(pairs(&[8, 4, 0], 4), [[[2, 0], [0, 2]]]);
        assert_eq!(pairs(&[0, 2, 4], 2), [[[0, 1], [1, 2]]]);
        assert_eq!(pairs(&[5, 7, 9], 6), [vec![[2, 1], [1, 0]], vec![[2, 0]]]);
    }
}
