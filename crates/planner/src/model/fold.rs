//! One variable for all that have the same surroundings, as those of repeated layers do.

use std::hash::BuildHasher;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::FxBuildHasher;

use super::{End, Link, Model, Place, Variable};

/// A model with fewer variables is quick enough as it is, and its layers may differ.
const LEAST_FOLDED: usize = 500;
/// How many links away the surroundings reach. With more, the first and last layers stay apart for longer.
const REACH: usize = 3;

impl Model {
    pub(super) fn folded(mut self) -> Model {
        let classes = match self.variables.len() {
            count @ ..LEAST_FOLDED => Vec::from_iter(0..count),
            _ => self.classes(),
        };
        for (variable, &class) in std::mem::take(&mut self.variables).into_iter().zip(&classes) {
            match self.variables.get_mut(class) {
                Some(Variable { weight, .. }) => *weight += variable.weight,
                None => self.variables.push(variable),
            }
        }
        let moved = |end: End| End { variable: classes[end.variable], ..end };
        let key = |link: &Link| {
            let ends = link.ends.map(moved);
            let [a, b] = ends.map(|end| end.variable);
            ([a.min(b), a.max(b)], ends, link.size, link.is_stack)
        };
        let mut links = IndexMap::<_, f64, FxBuildHasher>::default();
        self.links.iter().for_each(|link| *links.entry(key(link)).or_default() += link.runs);
        links.sort_unstable_keys();
        for holding in &mut self.holdings {
            holding.link =
                links.get_index_of(&key(&self.links[holding.link])).expect("it is added");
        }
        let link = |((_, ends, size, is_stack), runs)| Link { ends, size, runs, is_stack };
        self.links = links.into_iter().map(link).collect();
        let products = self.products.iter_mut().flat_map(|it| [&mut it.result, &mut it.read]);
        let boundary = self.arguments.iter_mut().chain(&mut self.results).flatten();
        boundary.chain(products).for_each(|place: &mut Place| place.end = moved(place.end));
        self
    }

    /// The class of each variable, by colour refinement. Classes are numbered by their first member.
    fn classes(&self) -> Vec<usize> {
        let mut classes = Vec::from_iter(self.variables.iter().map(|variable| variable.space));
        for _ in 0..REACH {
            let mut seen = vec![0u64; classes.len()];
            for link in self.links.iter().filter(|link| link.ends[0] != link.ends[1]) {
                for side in 0..2 {
                    let (own, other) = (link.ends[side], link.ends[1 - side]);
                    let look = (side, own.port, other.port, link.size, classes[other.variable]);
                    // Squaring keeps different sets of neighbours from having equal sums.
                    let hash = FxBuildHasher.hash_one(look);
                    let sum = &mut seen[own.variable];
                    *sum = sum.wrapping_add(hash.wrapping_mul(hash >> 32 | 1));
                }
            }
            let mut numbers = IndexSet::<_, FxBuildHasher>::default();
            classes = classes.into_iter().zip(seen).map(|it| numbers.insert_full(it).0).collect();
        }
        classes
    }
}
