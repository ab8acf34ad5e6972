//! Taking several items through the same steps, one step at a time.
//!
//! The code of all steps is larger than the processor's caches and branch tables, and that of one is not.

use std::ops::Index;

use super::guarded;
use crate::note::Anchor;

/// Items that are known by their numbers. One for which a step fails or panics takes no further step.
pub(super) struct Batch {
    len: usize,
    remaining: Vec<usize>,
}

/// What a step has given for each item that remains in its [`Batch`].
pub(super) struct Results<T>(Vec<Option<T>>);

impl Batch {
    pub(super) fn new(len: usize) -> Batch {
        Batch { len, remaining: (0..len).collect() }
    }

    pub(super) fn filter_map<T>(&mut self, mut step: impl FnMut(usize) -> Option<T>) -> Results<T> {
        let mut results = Vec::from_iter((0..self.len).map(|_| None));
        self.remaining.retain(|&item| {
            results[item] = guarded(Anchor::File, || step(item)).ok().flatten();
            results[item].is_some()
        });
        Results(results)
    }

    pub(super) fn map<T>(&mut self, mut step: impl FnMut(usize) -> T) -> Results<T> {
        self.filter_map(|item| Some(step(item)))
    }

    pub(super) fn filter(&mut self, mut step: impl FnMut(usize) -> bool) {
        self.filter_map(|item| step(item).then_some(()));
    }
}

impl<T> Results<T> {
    pub(super) fn take(&mut self, item: usize) -> T {
        self.0[item].take().expect("the item remains")
    }

    pub(super) fn into_vec(self) -> Vec<T> {
        self.0.into_iter().flatten().collect()
    }
}

impl<T> Index<usize> for Results<T> {
    type Output = T;

    fn index(&self, item: usize) -> &T {
        self.0[item].as_ref().expect("the item remains")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_item_that_fails_or_panics_leaves_the_others_their_results() {
        let mut batch = Batch::new(5);
        let tens = batch.filter_map(|item| (item != 0).then_some(10 * item));
        batch.filter(|item| tens[item] != 20);
        let sums = batch.map(|item| if item == 3 { panic!("a bug") } else { tens[item] + item });
        assert_eq!(sums.into_vec(), [11, 44]);
    }
}
