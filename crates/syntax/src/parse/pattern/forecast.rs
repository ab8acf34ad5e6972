//! Guessing which pattern comes next. A right guess saves the search among those that look alike.

const SLOTS: usize = 512;

/// What followed each pair of patterns last time. Pairs may share a slot.
#[derive(Default)]
pub(super) struct Forecast {
    /// Empty until there is a pattern.
    slots: Vec<Option<u32>>,
    last: u32,
    /// That of the last two patterns.
    slot: usize,
}

impl Forecast {
    #[inline]
    pub(super) fn expected(&self) -> Option<u32> {
        *self.slots.get(self.slot)?
    }

    /// Notes that `pattern` came next.
    #[inline]
    pub(super) fn observe(&mut self, pattern: u32) {
        const SPREAD: usize = 37;
        match self.slots.get_mut(self.slot) {
            Some(slot) => *slot = Some(pattern),
            None => self.slots = vec![None; SLOTS],
        }
        self.slot = (self.last as usize % SLOTS * SPREAD + pattern as usize % SLOTS) % SLOTS;
        self.last = pattern;
    }
}
