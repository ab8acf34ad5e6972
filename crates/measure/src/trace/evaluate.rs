//! The values of terms on one device, and the search for the device on which a sum of them is largest.

use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};
use shardwright_sharding::Axis;
use smallvec::SmallVec;

use super::terms::{Loop, Term, TermId, Terms, amount, amount_product};

/// How many terms one evaluator works out before it makes do with samples: about a second's worth.
const FUEL: u64 = if cfg!(fuzzing) { 1 << 16 } else { 1 << 26 };
/// How many devices are compared even without fuel.
const FEWEST_DEVICES: usize = 16;
/// How many values of one term are remembered, so that memory does not grow with the devices.
const MOST_KNOWN: usize = 1 << 16;
/// A prime above the limit on devices, so that its multiples visit them all, in a scattered order.
const SCATTER: u64 = 2_654_435_761;

/// Evaluates terms. It can be kept while more of them are made.
#[derive(Default)]
pub(super) struct Evaluator {
    /// The terms that each one needs, in order, and then itself.
    schedules: FxHashMap<TermId, Rc<[TermId]>>,
    values: Vec<u64>,
    counters: Vec<u64>,
    steps: u64,
    /// Whether iterations or devices have been left out.
    pub(super) has_sampled: bool,
}

/// A weighted term, with what is known of it so far.
struct Summand {
    term: TermId,
    weight: f64,
    axes: Vec<Axis>,
    /// Its value for each combination of coordinates along those axes.
    known: FxHashMap<u64, u64>,
}

impl Evaluator {
    /// The amount that `term` is on the device with this rank. A free counter counts as 0.
    pub(super) fn on(&mut self, terms: &Terms, term: TermId, device: u64) -> u64 {
        if let Some(constant) = terms.value(term) {
            return amount(constant as u64);
        }
        self.values.resize(terms.len(), 0);
        self.counters.clear();
        self.counters.resize(Loop::MOST_DEPTH as usize, 0);
        let schedule = self.schedule(terms, term);
        self.run(terms, &schedule, device)
    }

    /// The first device on which the weighted sum of the terms is largest.
    pub(super) fn busiest(
        &mut self,
        terms: &Terms,
        sum: impl Iterator<Item = (TermId, f64)>,
    ) -> u64 {
        let mut weights = FxHashMap::<TermId, f64>::default();
        sum.for_each(|(term, weight)| *weights.entry(term).or_default() += weight);
        let summand = |(term, weight)| {
            let axes = self.axes(terms, term);
            (!axes.is_empty()).then(|| Summand { term, weight, axes, known: FxHashMap::default() })
        };
        let mut summands: Vec<Summand> = weights.into_iter().filter_map(summand).collect();
        // Devices that agree along every axis that matters send the same.
        let axes = || summands.iter().flat_map(|summand| &summand.axes);
        let spacing = axes().map(|axis| u64::from(axis.stride)).reduce(gcd).unwrap_or(1);
        let period = axes().map(|axis| u64::from(axis.end())).fold(1, |a, b| a / gcd(a, b) * b);
        let count = period / spacing;
        let order = [count - 1].into_iter().chain((0..count).map(|n| n * SCATTER % count));
        let mut best = (f64::NEG_INFINITY, 0);
        for (visited, device) in order.map(|number| number * spacing).enumerate() {
            if self.steps > FUEL && visited >= FEWEST_DEVICES {
                self.has_sampled = true;
                break;
            }
            let total = summands.iter_mut().map(|summand| self.weigh(terms, summand, device)).sum();
            if total > best.0 || total == best.0 && device < best.1 {
                best = (total, device);
            }
        }
        // What the busiest device sends gets fuel of its own.
        self.steps = 0;
        best.1
    }

    fn weigh(&mut self, terms: &Terms, summand: &mut Summand, device: u64) -> f64 {
        self.steps += 1;
        let digit = |key: u64, &axis: &Axis| {
            key.wrapping_mul(axis.size.into()).wrapping_add(coordinate(axis, device))
        };
        let key = summand.axes.iter().fold(0, digit);
        let value = summand.known.get(&key).copied().unwrap_or_else(|| {
            let value = self.on(terms, summand.term, device);
            if summand.known.len() < MOST_KNOWN {
                summand.known.insert(key, value);
            }
            value
        });
        summand.weight * value as f64
    }

    fn run(&mut self, terms: &Terms, schedule: &[TermId], device: u64) -> u64 {
        self.steps += schedule.len() as u64;
        let mut last = 0;
        for &term in schedule {
            let value = |operand: TermId| self.values[operand.index()];
            last = match terms[term] {
                Term::Constant(bits) => bits,
                Term::Coordinate(axis) => coordinate(axis, device),
                Term::Counter(depth) => self.counters[depth as usize],
                // What is undefined lies in a branch that this device does not take.
                Term::Apply(function, ref operands) => {
                    let words: SmallVec<[u64; 3]> = operands.iter().copied().map(value).collect();
                    function.apply(&words).unwrap_or(0)
                }
                Term::Entry(ref list, index) => list.get(value(index) as usize).map_or(0, |&n| n),
                Term::Product([a, b]) => amount_product(value(a), value(b)),
                Term::Sum(over, body) => self.sum(terms, over, body, device),
            };
            self.values[term.index()] = last;
        }
        amount(last)
    }

    fn sum(&mut self, terms: &Terms, over: Loop, body: TermId, device: u64) -> u64 {
        let [start, step, trips] =
            [over.start, over.step, over.trips].map(|term| self.values[term.index()]);
        let (schedule, trips) = (self.schedule(terms, body), amount(trips));
        let mut total = 0.0;
        for done in 0..trips {
            // A loop may overdraw, so that the device that is being looked at is finished.
            if self.steps > 2 * FUEL && done > 0 {
                self.has_sampled = true;
                return (total * trips as f64 / done as f64) as i64 as u64;
            }
            self.counters[over.depth as usize] = start.wrapping_add(done.wrapping_mul(step));
            total += self.run(terms, &schedule, device) as f64;
        }
        total as i64 as u64
    }

    fn schedule(&mut self, terms: &Terms, root: TermId) -> Rc<[TermId]> {
        let order = || {
            let (mut seen, mut pending) = (FxHashSet::from_iter([root]), vec![root]);
            while let Some(term) = pending.pop() {
                pending.extend(terms[term].operands().into_iter().filter(|&id| seen.insert(id)));
            }
            let mut order: Vec<TermId> = seen.into_iter().collect();
            order.sort_unstable();
            order.into()
        };
        self.schedules.entry(root).or_insert_with(order).clone()
    }

    /// The axes along which `root` can differ.
    fn axes(&mut self, terms: &Terms, root: TermId) -> Vec<Axis> {
        let mut axes = Vec::new();
        for &term in self.schedule(terms, root).iter() {
            match terms[term] {
                Term::Coordinate(axis) => axes.push(axis),
                Term::Sum(_, body) => axes.extend(self.axes(terms, body)),
                _ => {}
            }
        }
        axes.sort_unstable();
        axes.dedup();
        axes
    }
}

fn coordinate(axis: Axis, device: u64) -> u64 {
    device / u64::from(axis.stride) % u64::from(axis.size)
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}
