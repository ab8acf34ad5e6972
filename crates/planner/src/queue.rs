//! Which proposals are worth a trial next. Each trial corrects what the model says of memory.

use rustc_hash::FxHashSet;

use crate::proposals::Proposal;

/// How many grids an answer lists.
pub(crate) const CHOICES: usize = 4;
/// How many proposals are tried at once. It does not depend on the threads, so neither does the answer.
const BATCH: usize = 2;
/// A proposal is tried if the model expects it to be at most this many times as slow as the best one that fits.
const HOPE: f64 = 1.15;
/// The same for its memory as a share of the cap: on a grid without a trial, and on one with.
const SLACK: [f64; 2] = [1.08, 1.01];
/// Each trial that has fit on a grid makes the next one there seem this much slower.
const FATIGUE: f64 = 0.05;
/// If this many of the leanest proposals do not fit, none will.
const MOST_HOPELESS: usize = 4;

pub(crate) struct Queue {
    /// The quickest first.
    waiting: Vec<Proposal>,
    cap: f64,
    /// Each with the peak that it has had.
    tried: Vec<(Proposal, f64)>,
    hopeless: usize,
}

/// Why a proposal is tried, the best reason first.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Reason {
    /// It may be the best, at these seconds.
    Quick(f64),
    /// Its grid has no row among the choices yet.
    Other(f64),
    /// Nothing fits yet, and its peak is this.
    Lean(f64),
}

impl Queue {
    pub(crate) fn new(waiting: Vec<Proposal>, cap: f64) -> Queue {
        Queue { waiting, cap, tried: Vec::new(), hopeless: 0 }
    }

    /// Empty once none is worth a trial.
    pub(crate) fn next_batch(&mut self) -> Vec<Proposal> {
        let mut batch: Vec<Proposal> = Vec::new();
        while batch.len() < BATCH {
            // One trial tells about the others on its grid.
            let is_new = |&at: &usize| batch.iter().all(|it| it.shape != self.waiting[at].shape);
            let reasons = (0..self.waiting.len())
                .filter(is_new)
                .filter_map(|at| Some((self.reason(at)?, at)));
            let Some((reason, at)) = reasons.reduce(|a, b| if b < a { b } else { a }) else {
                break;
            };
            self.hopeless += usize::from(matches!(reason, Reason::Lean(_)));
            batch.push(self.waiting.remove(at));
        }
        batch
    }

    /// Takes in the peak that a proposal has had.
    pub(crate) fn report(&mut self, proposal: Proposal, peak: f64) {
        self.tried.push((proposal, peak));
    }

    fn reason(&self, at: usize) -> Option<Reason> {
        let proposal = &self.waiting[at];
        let fitting = || self.tried.iter().filter(|it| it.1 <= self.cap).map(|it| &it.0);
        let quickest = fitting().map(|it| it.assignment.seconds).fold(f64::INFINITY, f64::min);
        let siblings = fitting().filter(|it| it.draft.axes == proposal.draft.axes).count();
        let seconds = proposal.assignment.seconds * (1.0 + FATIGUE * siblings as f64);
        let (peak, slack) = self.expected_peak(proposal);
        if peak > slack * self.cap {
            let is_worth_it = fitting().next().is_none() && self.hopeless < MOST_HOPELESS;
            return is_worth_it.then_some(Reason::Lean(peak));
        }
        if seconds <= HOPE * quickest {
            return Some(Reason::Quick(seconds));
        }
        let listed = FxHashSet::from_iter(fitting().map(|it| &it.draft.axes));
        (siblings == 0 && listed.len() < CHOICES).then_some(Reason::Other(seconds))
    }

    /// The peak that `proposal` is likely to have, and by what factor that may be too high.
    fn expected_peak(&self, proposal: &Proposal) -> (f64, f64) {
        let own = proposal.assignment.peak_bytes;
        let ratio = |(old, peak): &(Proposal, f64)| peak / old.assignment.peak_bytes.max(1.0);
        let known = || self.tried.iter().filter(|it| it.1.is_finite());
        if let Some(sibling) = known().rfind(|old| old.0.shape == proposal.shape) {
            return (own * ratio(sibling), SLACK[1]);
        }
        // Before any trial, the leanest proposal is given the benefit of the doubt.
        let least = || self.waiting.iter().map(|it| it.assignment.peak_bytes).fold(own, f64::min);
        let ratio =
            known().map(ratio).reduce(f64::min).unwrap_or_else(|| (self.cap / least()).min(1.0));
        (own * ratio, SLACK[0])
    }
}
