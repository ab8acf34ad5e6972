//! Labels for all variables on one grid.
//!
//! One axis at a time is assigned anew for the whole function, given what the others do. Memory has a price,
//! which rises at the moments at which it has been highest until the peak is under the cap.

use rustc_hash::FxHashMap;
use shardwright_sharding::{Axis, Layout, LayoutId, Layouts, Machine, reshard};
use smallvec::SmallVec;

use super::labelling::Problem;
use super::options::{IndexRange, Label, Use};
use super::{End, Link, Model, Place};

/// How often each axis is assigned at most, at one price.
const ROUNDS: usize = 3;
/// The share of the step time that holding all memory costs: at first, where it only breaks ties; when the
/// cap is first exceeded; and at most.
const PRICES: (f64, f64, f64) = (1e-3, 0.02, 1e3);
/// By how much the price rises in one step, and how often the step that has reached the cap is halved.
const RISE: (f64, usize) = (3.0, 2);
/// The peak is an estimate, so the price rises until that is this share of the cap.
const MARGIN: f64 = 0.8;
/// A slower assignment is of interest if its peak is at most this share of a quicker one's.
const LEAST_SAVING: f64 = 0.99;
/// A step is long if it takes this many times the latency of a collective.
const LONG_STEP: f64 = 1e3;
/// The share of the price that is spread over all moments.
const SPREAD: f64 = 0.1;
/// The seconds of a reshard that cannot be made. Infinity would spoil the messages.
const IMPOSSIBLE: f64 = 1e9;

/// A label for each variable, and what the model expects of that.
#[derive(Clone)]
pub(crate) struct Assignment {
    labels: Vec<Label>,
    /// Work and communication, one after the other.
    pub(crate) seconds: f64,
    pub(crate) peak_bytes: f64,
    peak_moment: usize,
}

pub(crate) struct Descent<'a> {
    model: &'a Model,
    machine: &'a Machine,
    axes: Vec<Axis>,
    /// Those of each space.
    ranges: Vec<Vec<IndexRange>>,
    layouts: Layouts,
    choices: Vec<Choice>,
    /// The choice for a space and a label, if there is one.
    numbers: FxHashMap<(usize, Label), Option<usize>>,
    reshards: FxHashMap<(usize, LayoutId, LayoutId), Reshard>,
}

struct Choice {
    ports: SmallVec<[LayoutId; 4]>,
    seconds: f64,
}

#[derive(Clone, Copy)]
struct Reshard {
    seconds: f64,
    /// The bytes for each kind of [`Held`](super::Held).
    bytes: [f64; 3],
}

/// For each link, the seconds that a byte of each kind of [`Held`](super::Held) counts as.
type Prices = Vec<[f64; 3]>;

impl Assignment {
    /// This assignment on a grid in which axis number `axis` has been cut in two.
    pub(crate) fn refined(&self, axis: usize) -> Assignment {
        let mut refined = self.clone();
        refined
            .labels
            .iter_mut()
            .for_each(|it| it.copy_within(axis..Label::default().len() - 1, axis + 1));
        refined
    }
}

impl<'a> Descent<'a> {
    pub(crate) fn new(model: &'a Model, machine: &'a Machine, axes: Vec<Axis>) -> Self {
        Descent {
            model,
            machine,
            axes,
            ranges: model.spaces.iter().map(|it| it.ranges(model.splits_dynamic)).collect(),
            layouts: Layouts::default(),
            choices: Vec::new(),
            numbers: FxHashMap::default(),
            reshards: FxHashMap::default(),
        }
    }

    /// The layout of a tensor under `assignment`.
    pub(crate) fn layout(&mut self, assignment: &Assignment, place: Place) -> &Layout {
        let choice = self.chosen(&assignment.labels, place.end.variable);
        &self.layouts[self.port(choice, place.end)]
    }

    /// Assignments from the quickest to one that is lean enough for `cap`, or as lean as can be. They start
    /// from `start`, or else from each axis in turn, since the first to choose takes the best factors.
    pub(crate) fn assignments(
        &mut self,
        start: Option<&Assignment>,
        cap: f64,
        poll: &dyn Fn(),
    ) -> Vec<Assignment> {
        let whole = self.assess(vec![Label::default(); self.model.variables.len()]);
        let devices = Axis::group_size(self.axes.iter().copied()) as f64;
        let tie = PRICES.0 * whole.seconds.max(1e-9) / devices / cap.min(whole.peak_bytes).max(1.0);
        let mut found = Vec::new();
        for first in 0..if start.is_some() { 1 } else { self.axes.len().max(1) } {
            let mut last = self.descend(start.unwrap_or(&whole), first, tie, &[]);
            let latency = 1e-6 * self.machine.collective_us;
            let unit = last.seconds.max(latency) / cap.max(1.0);
            let (mut price, mut peaks) = (PRICES.1, Vec::new());
            while last.peak_bytes > MARGIN * cap && price < PRICES.2 {
                poll();
                peaks.push(last.peak_moment);
                let next = self.descend(&last, first, price * unit, &peaks);
                if last.peak_bytes > cap && next.peak_bytes <= cap {
                    found.push(self.descend(&whole, first, price * unit, &peaks));
                    let mut prices = [price / RISE.0, price];
                    for _ in 0..RISE.1 {
                        let middle = (prices[0] * prices[1]).sqrt();
                        let between = self.descend(&last, first, middle * unit, &peaks);
                        prices[usize::from(between.peak_bytes <= cap)] = middle;
                        found.push(between);
                    }
                }
                let has_stalled = next.peak_bytes > LEAST_SAVING * last.peak_bytes;
                found.push(std::mem::replace(&mut last, next));
                price *= if has_stalled { RISE.0 * RISE.0 } else { RISE.0 };
                // Only where latency outweighs the work can a much higher price still change much.
                if has_stalled && price > 1.0 && whole.seconds > LONG_STEP * latency {
                    break;
                }
            }
            found.push(last);
        }
        found.sort_by(|a, b| {
            a.seconds.total_cmp(&b.seconds).then(a.peak_bytes.total_cmp(&b.peak_bytes))
        });
        let mut least = f64::INFINITY;
        found.retain(|it| {
            let is_leaner = it.peak_bytes < LEAST_SAVING * least;
            least = if is_leaner { it.peak_bytes } else { least };
            is_leaner
        });
        found
    }

    /// Improves `start`, beginning with the axis `first`, if a byte that is held at all `peaks` costs `price`.
    fn descend(
        &mut self,
        start: &Assignment,
        first: usize,
        price: f64,
        peaks: &[usize],
    ) -> Assignment {
        let (mut labels, prices, count) =
            (start.labels.clone(), self.prices(price, peaks), self.axes.len());
        let mut settled = 0;
        for turn in first..first + ROUNDS * count {
            settled = if self.assign(&mut labels, turn % count, &prices) { 1 } else { settled + 1 };
            if settled == count {
                break;
            }
        }
        self.assess(labels)
    }

    fn prices(&self, price: f64, peaks: &[usize]) -> Prices {
        let spread = if peaks.is_empty() { 1.0 } else { SPREAD };
        let mut prices = vec![[0.0; 3]; self.model.links.len()];
        for holding in &self.model.holdings {
            let met = peaks.iter().filter(|peak| holding.moments.contains(peak)).count();
            let share = spread * holding.moments.len() as f64 / self.model.moments as f64
                + (1.0 - spread) * met as f64 / peaks.len().max(1) as f64;
            prices[holding.link][holding.held as usize] += price * share;
        }
        prices
    }

    /// Finds the best use of one axis in every variable. Returns whether that has changed anything.
    fn assign(&mut self, labels: &mut [Label], axis: usize, prices: &Prices) -> bool {
        let (model, mut problem) = (self.model, Problem::default());
        let mut options: Vec<SmallVec<[(Use, usize); 8]>> = Vec::with_capacity(labels.len());
        for (variable, &label) in model.variables.iter().zip(&*labels) {
            let others = model.spaces[variable.space].uses(self.ranges[variable.space].len());
            let uses = [label[axis]].into_iter().chain(others.filter(|&it| it != label[axis]));
            let option = |how: Use| {
                let mut label = label;
                label[axis] = how;
                Some((how, self.choice(variable.space, label)?))
            };
            let own = options.push_mut(uses.filter_map(option).collect());
            problem.add_vertex(own.iter().map(|it| variable.weight * self.choices[it.1].seconds));
        }
        for (link, prices) in model.links.iter().zip(prices) {
            let [from, to] = link.ends.map(|end| end.variable);
            problem.add_costs([from.min(to), from.max(to)], |[a, b]| {
                let (a, b) = if from <= to { (a, b) } else { (b, a) };
                let Reshard { seconds, bytes } =
                    self.reshard(link, [options[from][a].1, options[to][b].1]);
                link.runs * seconds + bytes.iter().zip(prices).map(|(a, b)| a * b).sum::<f64>()
            });
        }
        let Some(better) = problem.improvement() else { return false };
        for ((label, options), number) in labels.iter_mut().zip(options).zip(better) {
            label[axis] = options[number].0;
        }
        true
    }

    fn assess(&mut self, labels: Vec<Label>) -> Assignment {
        let model = self.model;
        let choices =
            Vec::from_iter((0..labels.len()).map(|variable| self.chosen(&labels, variable)));
        let reshard = |link: &Link| self.reshard(link, link.ends.map(|end| choices[end.variable]));
        let reshards = Vec::from_iter(model.links.iter().map(reshard));
        let work = model
            .variables
            .iter()
            .zip(&choices)
            .map(|(it, &at)| it.weight * self.choices[at].seconds);
        let sent = model.links.iter().zip(&reshards).map(|(link, it)| link.runs * it.seconds);
        let mut changes = vec![0.0; model.moments + 1];
        for holding in &model.holdings {
            let bytes = reshards[holding.link].bytes[holding.held as usize];
            changes[holding.moments.start] += bytes;
            changes[holding.moments.end] -= bytes;
        }
        let (mut live, mut peak_bytes, mut peak_moment) = (0.0, 0.0, 0);
        for (moment, change) in changes.into_iter().enumerate() {
            live += change;
            if live > peak_bytes {
                (peak_bytes, peak_moment) = (live, moment);
            }
        }
        Assignment { seconds: work.chain(sent).sum(), peak_bytes, peak_moment, labels }
    }

    fn chosen(&mut self, labels: &[Label], variable: usize) -> usize {
        let space = self.model.variables[variable].space;
        self.choice(space, labels[variable]).expect("a variable only takes labels that it allows")
    }

    fn choice(&mut self, space: usize, label: Label) -> Option<usize> {
        *self.numbers.entry((space, label)).or_insert_with(|| {
            let grid = (&self.ranges[space][..], &self.axes[..]);
            let (ports, seconds) = self.model.spaces[space].under(&label, grid, self.machine)?;
            let ports = ports.iter().map(|layout| self.layouts.intern(layout)).collect();
            self.choices.push(Choice { ports, seconds });
            Some(self.choices.len() - 1)
        })
    }

    /// A variable that the user has fixed lists one layout for all its ports.
    fn port(&self, choice: usize, end: End) -> LayoutId {
        let ports = &self.choices[choice].ports;
        ports[end.port.min(ports.len() - 1)]
    }

    fn reshard(&mut self, link: &Link, choices: [usize; 2]) -> Reshard {
        let [from, to] = [0, 1].map(|side| self.port(choices[side], link.ends[side]));
        let reshard = *self.reshards.entry((link.size, from, to)).or_insert_with(|| {
            let (size, from, to) =
                (&self.model.sizes[link.size], &self.layouts[from], &self.layouts[to]);
            let seconds = match from.has_windows() {
                _ if from == to || from.is_whole() => 0.0,
                true => IMPOSSIBLE,
                false => self.machine.reshard_seconds(&reshard::plan_on(
                    Some(self.machine),
                    size,
                    from,
                    to,
                )),
            };
            let [from, to] = [from, to].map(|layout| size.shard_bytes(layout));
            let larger = if seconds > 0.0 { from.max(to) } else { 0.0 };
            Reshard { seconds, bytes: [from, from.min(to), larger] }
        });
        let [source, _, larger] = reshard.bytes;
        if link.is_stack && larger > source {
            Reshard { seconds: IMPOSSIBLE, ..reshard }
        } else {
            reshard
        }
    }
}
