//! What a piece of code makes a device do, and how often.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use rustc_hash::FxBuildHasher;

use super::terms::{TermId, Terms};
use crate::program::{CodeId, OpRef};

/// Something that is counted.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Event {
    /// A function starts.
    Entry(CodeId),
    /// The block of a loop or a branch that ends in this op runs.
    Block(OpRef),
    /// A device takes part in a collective.
    Run(OpRef),
    /// The bytes that it sends there.
    Bytes(OpRef),
}

/// Events with their amounts, each a term times a weight.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub(super) events: IndexMap<(Event, TermId), f64, FxBuildHasher>,
    /// How often each earlier tally counts too. Copying those in would take quadratic time.
    calls: BTreeMap<usize, f64>,
}

impl Tally {
    pub(super) fn is_empty(&self) -> bool {
        self.events.is_empty() && self.calls.is_empty()
    }

    pub(super) fn count(&mut self, event: Event, term: TermId, weight: f64) {
        *self.events.entry((event, term)).or_default() += weight;
    }

    /// Counts the tally with this number, which refers only to smaller numbers.
    pub(super) fn call(&mut self, number: usize) {
        *self.calls.entry(number).or_default() += 1.0;
    }

    pub(super) fn add(&mut self, other: &Tally, times: f64) {
        for (&(event, term), weight) in &other.events {
            self.count(event, term, weight * times);
        }
        for (&number, calls) in &other.calls {
            *self.calls.entry(number).or_default() += calls * times;
        }
    }

    /// This tally with those that it calls copied in.
    pub(super) fn flattened(mut self, called: &[Tally]) -> Tally {
        while let Some((number, times)) = self.calls.pop_last() {
            self.add(&called[number], times);
        }
        self
    }

    /// Adds `other`, which is flat, with each of its terms changed.
    pub(super) fn add_mapped(&mut self, other: &Tally, mut change: impl FnMut(TermId) -> TermId) {
        for (&(event, term), &weight) in &other.events {
            self.count(event, change(term), weight);
        }
    }

    /// Whether every amount is a constant, given that for the tallies that it may call.
    pub(super) fn is_constant(&self, terms: &Terms, called: &[bool]) -> bool {
        self.events.keys().all(|&(_, term)| terms.value(term).is_some())
            && self.calls.keys().all(|&number| called[number])
    }

    /// The terms and weights of all bytes. The tally is flat.
    pub(super) fn bytes(&self) -> impl Iterator<Item = (TermId, f64)> {
        let bytes = self.events.iter().filter(|((event, _), _)| matches!(event, Event::Bytes(_)));
        bytes.map(|(&(_, term), &weight)| (term, weight))
    }
}
