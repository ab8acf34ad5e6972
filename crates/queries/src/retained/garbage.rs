//! A bound on what a database keeps about texts that are gone.
//!
//! Salsa frees an interned value, and the answers about it, only from the end of a list. A value that is
//! verified again and again, but never interned again, stays there and shields all the others. So each new
//! grid or shape at a call would leave its instances behind for ever.

/// Keeps a small module from starting afresh every few edits.
const SPARE_SLOTS: usize = 64;

/// Counts of interned values.
#[derive(Default)]
pub(crate) struct Garbage {
    at_last_edit: usize,
    /// The most that one text has added, which is about what one text needs.
    needed: usize,
}

impl Garbage {
    /// Whether most of the `slots` that there are after an edit are garbage. A cold run in an empty
    /// database then costs no more than making them has.
    pub(crate) fn prevails(&mut self, slots: usize) -> bool {
        let added = slots - std::mem::replace(&mut self.at_last_edit, slots);
        self.needed = self.needed.max(added);
        slots > 2 * self.needed + SPARE_SLOTS
    }
}
