//! Guessing which pattern comes next. A right guess saves the search among those that look alike.

use std::num::NonZeroU16;

const SLOTS: usize = 512;

/// The two patterns that last followed each pair of patterns. Pairs may share a slot.
#[derive(Default)]
pub(super) struct Forecast {
    /// Each number plus one, the latest first. Empty until there is a pattern.
    slots: Vec<[Option<NonZeroU16>; 2]>,
    last: u32,
    /// That of the last two patterns.
    slot: usize,
}

impl Forecast {
    #[inline]
    pub(super) fn expected(&self) -> [Option<u32>; 2] {
        let slot = self.slots.get(self.slot).copied().unwrap_or_default();
        slot.map(|entry| entry.map(|entry| u32::from(entry.get()) - 1))
    }

    /// Notes that `pattern` came next.
    #[inline]
    pub(super) fn observe(&mut self, pattern: u32) {
        const SPREAD: usize = 37;
        // A number that is cut short still names a pattern, which is then a wrong guess.
        let entry = NonZeroU16::new((pattern as u16).wrapping_add(1));
        match self.slots.get_mut(self.slot) {
            Some([latest, _]) if *latest == entry => {}
            Some(slot) => *slot = [entry, slot[0]],
            None => self.slots = vec![[None; 2]; SLOTS],
        }
        self.slot = (self.last as usize % SLOTS * SPREAD + pattern as usize % SLOTS) % SLOTS;
        self.last = pattern;
    }
}
