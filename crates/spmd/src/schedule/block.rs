//! The schedule of one block.
//!
//! A sum is finished as soon as its parts are made, which frees them. Any other reshard holds more memory the
//! earlier it starts, so it starts as late as still hides it behind work.

use std::mem::{Discriminant, discriminant};
use std::ops::Range;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use shardwright_ir::Scalar;
use shardwright_sharding::reshard::{Action, Step};
use shardwright_sharding::{Axes, Combiner, Layout, Machine};

use super::agenda::{Input, Prelude};
use super::{Place, Transfer};

/// A reshard other than a sum starts at most this many steps early, which keeps the time linear.
const MOST_STEPS: usize = 8192;
/// How many buckets of one kind are tried for a reshard.
const MOST_OPEN: usize = 4;
const MOST_MEMBERS: usize = 256;
/// A tensor in a bucket is read and written to pack it, and again to unpack it.
const COPIES: f64 = 4.0;
/// A bucket is full at this many times the size of the largest tensor that is worth packing.
const CAPACITY: f64 = 4.0;

/// A conversion that can move.
#[derive(Clone, Copy)]
pub(super) struct Candidate<'a> {
    pub(super) place: Place,
    pub(super) transfer: &'a Arc<Transfer>,
    pub(super) input: &'a Input,
    /// The last step that must come before it.
    pub(super) after: Option<Place>,
    /// If that is a prelude which gives its input: its place, itself, and the last step that must come before it.
    pub(super) prelude: Option<(Place, &'a Prelude, Option<Place>)>,
}

/// The steps of a block, in which a loop or a branch is one. A *slot* is the gap before the step of that number.
#[derive(Default)]
pub(super) struct Block<'a> {
    steps: Vec<Place>,
    /// The seconds of work before each slot.
    times: Vec<f64>,
    work: f64,
    /// The slot after the last loop or branch, and whether that has yet to end.
    frame: (usize, bool),
    buckets: Vec<Bucket<'a>>,
}

/// Reshards that can start in any slot from `first` to `last`.
struct Bucket<'a> {
    members: Vec<Candidate<'a>>,
    first: usize,
    last: usize,
    is_sum: bool,
    /// The bytes of the members, where they are largest.
    bytes: u64,
    /// The moves of the first member, with the bytes of all.
    moves: Vec<Step>,
}

/// What the members of a bucket have in common.
type Kind = (Scalar, [bool; 2], Vec<(Discriminant<Action>, Option<Axes>, Option<Combiner>)>);

impl<'a> Block<'a> {
    pub(super) fn add_step(&mut self, place: Place, seconds: f64) {
        if !self.frame.1 {
            self.steps.push(place);
            self.times.push(self.work);
            self.work += seconds;
        }
    }

    pub(super) fn enter_frame(&mut self, place: Place) {
        self.add_step(place, 0.0);
        self.frame = (self.steps.len(), true);
    }

    /// Adds a yield, or ends a loop or a branch.
    pub(super) fn hand(&mut self, place: Place) {
        self.add_step(place, 0.0);
        self.frame.1 = false;
    }

    /// Lets the last step move.
    pub(super) fn add_candidate(&mut self, candidate: Candidate<'a>) {
        if self.frame.1 {
            return;
        }
        let (transfer, is_sum) = (candidate.transfer, candidate.transfer.is_sum());
        let [before, after] = transfer.bytes();
        let (last, slot) =
            (self.steps.len() - 1, |after| self.steps.partition_point(|&it| Some(it) <= after));
        let ready = slot(candidate.prelude.map_or(candidate.after, |prelude| prelude.2));
        // What starts before a loop would be held all through it.
        let first = if is_sum {
            ready
        } else {
            ready.max(self.frame.0).max(last.saturating_sub(MOST_STEPS))
        };
        self.buckets.push(Bucket {
            members: vec![candidate],
            first: first.min(last),
            last,
            is_sum,
            bytes: before.max(after) as u64,
            moves: transfer.moves.to_vec(),
        });
    }

    /// The reshards that move or travel together, and the step that each batch of them comes before.
    pub(super) fn batches(
        mut self,
        machine: &Machine,
        most_in_flight: u64,
    ) -> Vec<(Place, Vec<Candidate<'a>>)> {
        if self.buckets.is_empty() {
            return Vec::new();
        }
        let mut flight = Flight { held: vec![0; self.steps.len()], most: most_in_flight };
        let mut buckets = self.joined(machine, &mut flight);
        buckets.sort_by_key(|bucket| bucket.last);
        // From when on each level of links is busy with the later reshards.
        let (mut busy_from, mut batches) = (vec![f64::INFINITY; machine.links.len()], Vec::new());
        for mut bucket in buckets.into_iter().rev() {
            let mut slot = if bucket.is_sum && (machine.overlaps || bucket.members.len() > 1) {
                bucket.first
            } else {
                bucket.last
            };
            if !bucket.is_sum && machine.overlaps {
                let levels =
                    bucket.moves.iter().filter_map(Step::traffic).map(|it| machine.level_of(&it.1));
                let busy_from = &mut busy_from[levels.max().unwrap_or(0)];
                let start =
                    self.times[slot].min(*busy_from) - machine.reshard_seconds(&bucket.moves);
                while slot > bucket.first
                    && self.times[slot] > start
                    && flight.add(slot - 1..slot, bucket.bytes)
                {
                    slot -= 1;
                }
                *busy_from = start.max(self.times[slot]);
            }
            if bucket.members.len() > 1 || self.times[slot] < self.times[bucket.last] {
                bucket.members.sort_by_key(|member| member.place);
                batches.push((self.steps[slot], bucket.members));
            }
        }
        batches.reverse();
        batches
    }

    /// The buckets, with the small ones of each kind joined where that saves time.
    fn joined(&mut self, machine: &Machine, flight: &mut Flight) -> Vec<Bucket<'a>> {
        let mut singles = std::mem::take(&mut self.buckets);
        singles.sort_by_key(|it| if it.is_sum { it.first } else { it.last });
        let (mut buckets, mut of_kind) =
            (Vec::<Bucket>::new(), FxHashMap::<Kind, Vec<usize>>::default());
        for single in singles {
            let latency = single.latency(machine);
            let worth = latency / machine.memory_seconds(COPIES);
            let Some(kind) = single.kind().filter(|_| single.bytes as f64 <= worth) else {
                buckets.push(single);
                continue;
            };
            let (capacity, open) = (
                ((CAPACITY * worth) as u64).min(flight.most / 2),
                of_kind.entry(kind).or_default(),
            );
            let joins = |&number: &usize| {
                let (old, both) = (&buckets[number], buckets[number].with(&single));
                let exposed = |bucket: &Bucket| self.exposed(machine, bucket);
                let suits = both.first <= both.last
                    && both.bytes <= capacity
                    && old.members.len() < MOST_MEMBERS
                    && exposed(&both) <= exposed(old) + exposed(&single) + latency
                    && (single.is_sum || flight.add(both.last..single.last, single.bytes));
                suits.then_some((number, both))
            };
            if let Some((number, mut both)) = open.iter().rev().take(MOST_OPEN).find_map(joins) {
                both.members = std::mem::take(&mut buckets[number].members);
                both.members.extend(single.members);
                buckets[number] = both;
                // The one that has grown last is tried first.
                open.retain(|&other| other != number);
                open.push(number);
            } else {
                open.drain(..open.len().saturating_sub(MOST_OPEN));
                open.push(buckets.len());
                buckets.push(single);
            }
        }
        buckets
    }

    /// The seconds of `bucket` that no work can hide.
    fn exposed(&self, machine: &Machine, bucket: &Bucket) -> f64 {
        let slack =
            if machine.overlaps { self.times[bucket.last] - self.times[bucket.first] } else { 0.0 };
        (machine.reshard_seconds(&bucket.moves) - slack).max(0.0)
    }
}

impl<'a> Bucket<'a> {
    /// This bucket and `other` as one, without the members.
    fn with(&self, other: &Bucket) -> Bucket<'a> {
        let mut moves = self.moves.clone();
        moves.iter_mut().zip(&other.moves).for_each(|(own, other)| own.bytes += other.bytes);
        Bucket {
            members: Vec::new(),
            first: self.first.max(other.first),
            last: self.last.min(other.last),
            is_sum: self.is_sum,
            bytes: self.bytes.saturating_add(other.bytes),
            moves,
        }
    }

    /// The seconds that its collectives take if they send next to nothing.
    fn latency(&self, machine: &Machine) -> f64 {
        let collectives = self.moves.iter().filter_map(Step::traffic);
        collectives.map(|(traffic, axes)| machine.collective_seconds(traffic, 1.0, &axes)).sum()
    }

    /// `None` if its first member cannot be packed with others.
    fn kind(&self) -> Option<Kind> {
        let Transfer { shape, scalar, ends, moves, is_repeated, .. } = &**self.members[0].transfer;
        let befores = [&*ends[0]].into_iter().chain(moves.iter().map(|step| &step.layout));
        let word = |(step, before): (&Step, &Layout)| {
            let [old, new] = [before, &step.layout].map(|layout| layout.shard_elements(shape));
            let is_plain = match &step.action {
                Action::Gather(run) => new == old * run.devices() as f64,
                Action::ReduceScatter(run) => old == new * run.devices() as f64,
                Action::AllReduce(_) | Action::Slice(_) => true,
                _ => false,
            };
            let (axes, combiner) =
                (step.traffic().map(|it| it.1), before.partial.as_ref().map(|it| it.combiner));
            (is_plain && before.tilings.is_empty())
                .then(|| (discriminant(&step.action), axes, combiner))
        };
        Some((
            *scalar,
            [self.is_sum, *is_repeated],
            moves.iter().zip(befores).map(word).collect::<Option<_>>()?,
        ))
    }
}

/// The bytes of the reshards that have started early, during each step.
struct Flight {
    held: Vec<u64>,
    most: u64,
}

impl Flight {
    /// Adds `bytes` during `steps`, if there is room.
    fn add(&mut self, steps: Range<usize>, bytes: u64) -> bool {
        let held = &mut self.held[steps];
        let fits = held.iter().max().is_none_or(|most| most.saturating_add(bytes) <= self.most);
        if fits {
            held.iter_mut().for_each(|held| *held += bytes);
        }
        fits
    }
}
