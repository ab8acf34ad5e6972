//! A bound on what a database keeps about texts that are gone.
//!
//! Salsa frees an interned value, and the answers about it, only from the end of a list. A value that is
//! verified again and again, but never interned again, stays there and shields all the others. So each new
//! grid or shape at a call would leave its instances behind for ever.

use salsa::Setter;

use super::Source;

/// Keeps a small module from starting afresh every few edits.
const SPARE_SLOTS: usize = 64;

/// Counts of interned values.
#[derive(Default)]
pub(super) struct Litter {
    at_last_edit: usize,
    /// The most that one text has added, which is about what one text needs.
    needed: usize,
}

impl Source {
    /// Moves to an empty database if most of this one is litter. The cold run that follows costs no more
    /// than making the litter has.
    pub(super) fn clear_litter(&mut self) {
        let (slots, litter) = (self.db.interned_slots(), &mut self.litter);
        let added = slots - std::mem::replace(&mut litter.at_last_edit, slots);
        litter.needed = litter.needed.max(added);
        if slots <= 2 * litter.needed + SPARE_SLOTS {
            return;
        }
        let (db, module, index) = (&self.db, self.module, &self.index);
        let mut fresh = Source::new(&index.name, self.segment_size, module.rules(db).clone());
        fresh.module.set_target(&mut fresh.db).to(module.target(db));
        fresh.module.set_plan(&mut fresh.db).to(module.plan(db).clone());
        fresh.replace(index.parts(0..index.len()).collect());
        *self = fresh;
    }
}
