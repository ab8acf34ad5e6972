//! In a repeated layer, a statement is most often followed by what followed its twin.

use shardwright_ir::{OpId, index_of};

/// The numbers of the pattern and of the known region that are worth trying first.
#[derive(Clone, Copy, Default)]
pub(super) struct Guess {
    pub(super) pattern: Option<u32>,
    pub(super) region: Option<u32>,
}

/// A guess for the statement after each op that is its own twin.
#[derive(Default)]
pub(super) struct Forecast {
    guesses: Vec<Guess>,
    /// The position of the twin of the last statement.
    last: usize,
}

impl Forecast {
    /// Notes that a statement with this `twin` has ended.
    #[inline]
    pub(super) fn pass(&mut self, twin: OpId) {
        self.last = index_of(twin);
    }

    /// The guess for the statement that is being read.
    #[inline]
    pub(super) fn guess(&self) -> Guess {
        self.guesses.get(self.last).copied().unwrap_or_default()
    }

    /// That guess, to be corrected.
    pub(super) fn correct(&mut self) -> &mut Guess {
        if self.guesses.len() <= self.last {
            self.guesses.resize(self.last + 1, Guess::default());
        }
        &mut self.guesses[self.last]
    }
}
