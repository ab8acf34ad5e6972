//! From a goal to a plan: proposals on each grid, and trials of the best.

use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use shardwright_diagnostics::Error;
use shardwright_ir::limits;
use shardwright_plan::{Draft, Preamble};
use shardwright_queries::Revision;
use shardwright_queries::Subject;
use shardwright_sharding::{Thrift, amounts, describe};

use crate::answer::{Choice, Found, Outcome, Shortfall};
use crate::goal::{Goal, Progress};
use crate::model::{Assignment, Given, Model};
use crate::polish::Polish;
use crate::proposals::{Proposal, Proposer, cuts};
use crate::trials::{Bench, Trial, best};

/// The trials of one search may partition this many ops in all, but there are at least and at most so many.
const BUDGET: (usize, usize, usize) = (60_000, 8, 2000);
/// How many proposals are tried at once. It does not depend on the threads, so neither does the answer.
const BATCH: usize = 2;
/// How many of the best grids get a third axis, and how much quicker that must make them.
const REFINED: (usize, f64) = (2, 0.99);
/// A proposal is tried if the model expects it to be at most this many times as slow as the best one that fits.
const HOPE: f64 = 1.15;
/// The same for its memory, as a share of the cap.
const SLACK: f64 = 1.1;
/// An inner value is fixed only if the step then takes at most this share of the time.
const WORTH_FIXING: f64 = 0.997;
/// How many grids an answer lists.
const CHOICES: usize = 4;

pub(crate) struct Search<'a> {
    revision: &'a Revision,
    goal: &'a Goal,
    progress: &'a (dyn Fn(Progress) + Sync),
    subject: Subject<'a>,
    model: Model,
    is_even: bool,
    preamble: Preamble<'a>,
    bench: Bench<'a>,
    /// The shape of the grid and the names of its axes, as far as the user has fixed them.
    shape: Option<Vec<i64>>,
    names: Option<Vec<String>>,
}

/// The state of the search for one number of devices.
struct Run<'a, 'db> {
    search: &'a Search<'db>,
    devices: u64,
    grids: AtomicUsize,
    /// How many partitions have been measured.
    spent: usize,
    trials: Vec<Trial>,
    /// Why a draft has failed, in case all do.
    failure: Option<Error>,
}

fn refuse<T>(message: String) -> Result<T, Error> {
    Err(Error::Request(message))
}

fn shape_text(shape: &[i64]) -> String {
    Vec::from_iter(shape.iter().map(i64::to_string)).join("x")
}

impl<'a> Search<'a> {
    pub(crate) fn new(
        revision: &'a Revision,
        goal: &'a Goal,
        progress: &'a (dyn Fn(Progress) + Sync),
    ) -> Result<Self, Error> {
        let (db, subject) = (&revision.db, Subject::of(revision)?);
        let base = db.module().plan(db).as_ref();
        let memory =
            goal.memory.or(db.module().given_memory(db)).or(base.and_then(|it| it.memory()));
        let memory = memory.unwrap_or(goal.machine.memory_bytes()).min(i64::MAX as u64);
        if memory == 0 {
            return refuse("the cap on memory must be positive".to_owned());
        }
        let asked = goal
            .grid
            .as_ref()
            .map(|it| Vec::from_iter(it.iter().map(|&it| it.min(1 << 32) as i64)));
        let own = subject.grid.as_ref().map(|grid| grid.shape.to_vec());
        let shape = asked.clone().or(own.clone());
        if let Some(shape) = &shape
            && (!(1..=limits::GRID_RANK).contains(&shape.len())
                || shape.iter().any(|&size| size < 1))
        {
            let most = limits::GRID_RANK;
            return refuse(format!(
                "a plan needs a grid of 1 to {most} axes, each with a static size"
            ));
        }
        if let Some((asked, own)) = asked.zip(own).filter(|pair| pair.0 != pair.1) {
            let (asked, own) = (shape_text(&asked), shape_text(&own));
            return refuse(format!(
                "the grid cannot be {asked}: the module or its plan has fixed it as {own}"
            ));
        }
        let names = match (base, subject.grid.as_deref()) {
            (Some(base), _) => Some(base.axes().to_vec()),
            (None, Some(grid)) if grid.mesh.is_some() => Some(
                (0..grid.shape.len()).map(|it| describe::axis_name(it, Some(grid), &[])).collect(),
            ),
            _ => None,
        };
        let is_even = subject.is_stablehlo || goal.dtensor;
        let model = Model::new(&subject.inlined, &Given::of(&subject, is_even), &goal.machine);
        let preamble = Preamble { base, machine: &goal.machine, memory, names: [&[]; 2] };
        let bench = Bench::new(preamble);
        Ok(Search {
            revision,
            goal,
            progress,
            subject,
            model,
            is_even,
            preamble,
            bench,
            shape,
            names,
        })
    }

    /// The number of devices, if it suits the grid that the user has fixed.
    pub(crate) fn devices(&self, asked: Option<u64>) -> Result<u64, Error> {
        let product =
            |shape: &Vec<i64>| shape.iter().fold(1u64, |all, &it| all.saturating_mul(it as u64));
        match (asked.or(self.shape.as_ref().map(product)), &self.shape) {
            (None, _) => {
                refuse("say how many devices there are, as in `--devices 8`, or give a grid".into())
            }
            (Some(count), _) if !(1..=limits::DEVICES).contains(&count) => {
                refuse(format!("a plan is for 1 to {} devices, not {count}", limits::DEVICES))
            }
            (Some(count), Some(shape)) if product(shape) != count => refuse(format!(
                "the grid is fixed as {}, so the number of devices must be {}, not {count}",
                shape_text(shape),
                product(shape)
            )),
            (Some(count), _) => Ok(count),
        }
    }

    /// That of the user, or else those of one and of two axes.
    fn shapes(&self, devices: u64) -> Vec<Vec<i64>> {
        let line = vec![devices as i64];
        self.shape
            .clone()
            .map_or_else(|| [vec![line.clone()], cuts(&line, 0)].concat(), |it| vec![it])
    }

    pub(crate) fn run(&self, devices: u64) -> Result<Outcome, Error> {
        let grids = AtomicUsize::new(0);
        let mut run =
            Run { search: self, devices, grids, spent: 0, trials: Vec::new(), failure: None };
        let budget = (BUDGET.0 / self.model.moments.max(1)).clamp(BUDGET.1, BUDGET.2);
        let proposals = run.proposals();
        run.try_proposals(proposals, budget);
        let named = |shape: Vec<i64>| {
            let own = || (1..=shape.len()).map(|number| format!("axis{number}")).collect();
            self.names.clone().unwrap_or_else(own).into_iter().zip(shape.clone()).collect()
        };
        let mut polish = Polish::new(
            &self.model,
            self.is_even,
            self.shapes(devices).into_iter().map(named).collect(),
        );
        while let Some(drafts) = polish.next(&run.trials, budget.saturating_sub(run.spent)) {
            run.try_drafts(&drafts, Thrift::MODEST);
        }
        let Some(leader) = best(run.trials.iter()) else {
            return Err(run.failure.expect("every proposal has failed"));
        };
        if !leader.fits {
            run.try_drafts(&[leader.draft.clone()], Thrift::UTMOST);
        }
        run.drop_inner_values(budget + budget / 2);
        run.outcome()
    }
}

impl Run<'_, '_> {
    /// Maps `items` in parallel, each thread with its own handle on the file.
    fn map<T: Sync, R: Send>(
        &self,
        items: &[T],
        map: impl Fn(&Revision, &T) -> R + Sync,
    ) -> Vec<R> {
        let items = items.par_iter().with_max_len(1);
        items.map_with(self.search.revision.clone(), |revision, item| map(revision, item)).collect()
    }

    /// Those on grids of one and two axes, and on the best of those with one more. The quickest come first.
    fn proposals(&self) -> Vec<Proposal> {
        let Search { model, goal, shape, names, progress, preamble, .. } = self.search;
        let (cap, is_shape_fixed) = (preamble.memory, shape.is_some());
        let proposer = Proposer {
            model,
            machine: &goal.machine,
            cap,
            is_shape_fixed,
            names: names.as_deref(),
        };
        let (devices, grids) = (self.devices, &self.grids);
        let propose = |revision: &Revision, (shape, start): &(Vec<i64>, Option<Assignment>)| {
            revision.db.poll();
            let proposals = proposer.on(shape, start.as_ref(), &|| revision.db.poll());
            progress(Progress {
                devices,
                grids: grids.fetch_add(1, Ordering::Relaxed) + 1,
                trials: 0,
            });
            proposals
        };
        let shapes = self.search.shapes(devices);
        let mut proposals =
            self.map(&Vec::from_iter(shapes.into_iter().map(|it| (it, None))), propose);
        let rank =
            |it: &Proposal| (it.assignment.peak_bytes.max(cap as f64), it.assignment.seconds);
        let by_rank = |a: &&Proposal, b: &&Proposal| {
            rank(a).partial_cmp(&rank(b)).expect("costs are numbers")
        };
        let planes = proposals.iter().filter_map(|all| all.iter().min_by(by_rank));
        let mut planes = Vec::from_iter(planes.filter(|it| it.shape.len() == 2 && !is_shape_fixed));
        planes.sort_by(by_rank);
        let mut finer = Vec::new();
        for (plane, axis) in planes.iter().take(REFINED.0).flat_map(|&it| [(it, 0), (it, 1)]) {
            finer.extend(
                cuts(&plane.shape, axis)
                    .into_iter()
                    .map(|it| (it, Some(plane.assignment.refined(axis)))),
            );
        }
        let refined = self.map(&finer, propose).concat();
        let is_new = |new: &Proposal| {
            let new = &new.assignment;
            proposals.iter().flatten().map(|it| &it.assignment).all(|old| {
                new.seconds < REFINED.1 * old.seconds || new.peak_bytes < REFINED.1 * old.peak_bytes
            })
        };
        proposals.push(refined.into_iter().filter(is_new).collect());
        let mut proposals = proposals.concat();
        proposals.sort_by(|a, b| a.assignment.seconds.total_cmp(&b.assignment.seconds));
        let mut seen = FxHashSet::default();
        proposals.retain(|it| {
            seen.insert((
                it.draft.clone(),
                Vec::from_iter(it.products.iter().map(|it| it.split.clone())),
            ))
        });
        proposals
    }

    /// Tries the quickest proposals that are likely to fit. Each trial corrects the model's memory on its grid.
    fn try_proposals(&mut self, mut waiting: Vec<Proposal>, budget: usize) {
        let cap = self.search.preamble.memory as f64;
        // Each proposal that has been tried, with the peak that it has had.
        let mut tried: Vec<(Proposal, f64)> = Vec::new();
        loop {
            let peak = |it: &Proposal| {
                let ratios = |same_grid: bool| {
                    let others = tried.iter().filter(|old| !same_grid || old.0.shape == it.shape);
                    others
                        .map(|(old, peak)| peak / old.assignment.peak_bytes.max(1.0))
                        .reduce(f64::min)
                };
                it.assignment.peak_bytes * ratios(true).or_else(|| ratios(false)).unwrap_or(1.0)
            };
            let fitting = Vec::from_iter(tried.iter().filter(|it| it.1 <= cap).map(|it| &it.0));
            let quickest =
                fitting.iter().map(|it| it.assignment.seconds).fold(f64::INFINITY, f64::min);
            let listed = FxHashSet::from_iter(fitting.iter().map(|it| &it.draft.axes));
            // The lower it is, the sooner a proposal is tried.
            let urgency = |it: &Proposal| {
                let siblings = fitting.iter().filter(|old| old.draft.axes == it.draft.axes).count();
                let seconds = it.assignment.seconds * (1.0 + 0.02 * siblings as f64);
                match peak(it) <= SLACK * cap {
                    true if seconds <= HOPE * quickest => Some((0, seconds)),
                    true if siblings == 0 && listed.len() < CHOICES => Some((1, seconds)),
                    false if fitting.is_empty() => Some((2, peak(it))),
                    _ => None,
                }
            };
            let mut order = Vec::from_iter(
                (0..waiting.len()).filter_map(|at| Some((urgency(&waiting[at])?, at))),
            );
            order.sort_by(|a, b| a.partial_cmp(b).expect("costs are numbers"));
            let is_hopeless =
                order.first().is_some_and(|it| it.0.0 == 2) && tried.len() >= 2 * BATCH;
            if order.is_empty()
                || is_hopeless
                || self.spent >= if fitting.is_empty() { 4 * budget } else { budget }
            {
                return;
            }
            let mut batch = Vec::from_iter(order.iter().take(BATCH).map(|it| it.1));
            batch.sort();
            let batch = Vec::from_iter(batch.into_iter().rev().map(|at| waiting.remove(at)));
            let peaks = self.try_batch(&batch);
            tried.extend(batch.into_iter().zip(peaks));
        }
    }

    /// Tries each proposal, and again with the inner values that propagation has not found. Returns their peaks.
    fn try_batch(&mut self, batch: &[Proposal]) -> Vec<f64> {
        let Search { model, bench, goal, .. } = self.search;
        let fixes_inner_values = !goal.dtensor;
        let results = self.map(batch, |revision, proposal| {
            let first = bench.run(revision, &proposal.draft, Thrift::MODEST)?;
            let mut draft = proposal.draft.clone();
            let products = || model.products.iter().zip(&proposal.products);
            let differing = products().filter(|(product, expected)| {
                first
                    .products
                    .get(&(product.number, product.argument))
                    .is_some_and(|it| *it != expected.layouts)
            });
            // Layers that are alike are fixed together, so that one selector serves for them all.
            let differing = FxHashSet::from_iter(differing.map(|it| it.0.result));
            for (product, expected) in products().filter(|it| differing.contains(&it.0.result)) {
                draft.products.extend(
                    expected.split.clone().map(|it| ((product.number, product.argument), it)),
                );
            }
            let is_worth_trying = fixes_inner_values && !draft.products.is_empty();
            let second =
                is_worth_trying.then(|| bench.run(revision, &draft, Thrift::MODEST).ok()).flatten();
            Ok((first, second))
        });
        let peak = |result: Result<(Trial, Option<Trial>), Error>| {
            let Ok((first, second)) = result.map_err(|error| self.failure = Some(error)) else {
                self.spent += 1;
                return f64::INFINITY;
            };
            self.spent += second.as_ref().map_or(0, |it| it.runs);
            let second = second.filter(|it| is_worth_fixing(it, &first));
            let peak = second.iter().chain([&first]).map(|it| it.measure.peak_bytes).min();
            self.trials.extend(second);
            self.record(first);
            peak.unwrap_or_default() as f64
        };
        results.into_iter().map(peak).collect()
    }

    fn try_drafts(&mut self, drafts: &[Draft], last: Thrift) {
        let bench = &self.search.bench;
        for result in self.map(drafts, |revision, draft| bench.run(revision, draft, last)) {
            match result {
                Ok(trial) => self.record(trial),
                Err(_) => self.spent += 1,
            }
        }
    }

    fn record(&mut self, trial: Trial) {
        self.spent += trial.runs;
        self.trials.push(trial);
        let grids = self.grids.load(Ordering::Relaxed);
        (self.search.progress)(Progress { devices: self.devices, grids, trials: self.spent });
    }

    /// Leaves out of the best plan each group of inner values that it can do without.
    fn drop_inner_values(&mut self, budget: usize) {
        let Search { model, bench, revision, .. } = self.search;
        let Some(full) = best(self.trials.iter()).filter(|it| it.fits).cloned() else { return };
        let key = |product: &crate::model::Product| (product.number, product.argument);
        let mut fixed = Vec::from_iter(
            model.products.iter().filter(|it| full.draft.products.contains_key(&key(it))),
        );
        fixed.sort_by_key(|product| std::cmp::Reverse((product.number, product.result)));
        let mut lean = full.clone();
        for group in fixed.chunk_by(|a, b| (a.number, a.result) == (b.number, b.result)) {
            let mut draft = lean.draft.clone();
            group.iter().for_each(|product| _ = draft.products.remove(&key(product)));
            if self.spent >= budget {
                break;
            }
            let Ok(trial) = bench.run(revision, &draft, Thrift::MODEST) else { continue };
            self.spent += trial.runs;
            if !is_worth_fixing(&full, &trial) {
                lean = trial;
            }
        }
        self.trials
            .iter_mut()
            .filter(|it| it.draft == full.draft)
            .for_each(|it| *it = lean.clone());
    }

    fn outcome(&self) -> Result<Outcome, Error> {
        let Search { model, subject, preamble, bench, goal, .. } = self.search;
        let (leader, cap_bytes) =
            (best(self.trials.iter()).expect("one has been tried"), preamble.memory);
        if !leader.fits {
            let (least_bytes, account) = (leader.measure.peak_bytes, leader.measure.account());
            return Ok(Outcome::Exceeds(Shortfall { cap_bytes, least_bytes, account }));
        }
        let lower_bound_seconds = model.product_seconds / self.devices as f64;
        let choice = |trial: &Trial| Choice {
            axes: trial.draft.axes.iter().map(|axis| axis.0.clone()).collect(),
            shape: trial.draft.axes.iter().map(|axis| axis.1 as u64).collect(),
            step_seconds: trial.time.step,
            serial_seconds: trial.serial(),
            peak_bytes: trial.measure.peak_bytes,
            bytes_per_device: trial.measure.bytes,
            share_of_peak: lower_bound_seconds / trial.time.step.max(f64::MIN_POSITIVE),
        };
        let (mut choices, mut listed) = (Vec::new(), Vec::new());
        while choices.len() < CHOICES
            && let Some(next) =
                best(self.trials.iter().filter(|it| it.fits && !listed.contains(&&it.draft.axes)))
        {
            choices.push(choice(next));
            listed.push(&next.draft.axes);
        }
        let [arguments, results] = &subject.names;
        let text = format!(
            "# Found by `shardwright plan` for {} on {}: {}.\n\
             # A step takes {}, and no plan takes less than {}.\n\
             # A device holds at most {}, and sends {}.\n{}",
            self.devices,
            goal.machine.name.escape_debug(),
            choices[0].grid_text().escape_debug(),
            amounts::seconds(leader.time.step),
            amounts::seconds(lower_bound_seconds),
            amounts::bytes(leader.measure.peak_bytes),
            amounts::bytes(leader.measure.bytes),
            leader.draft.text(&Preamble { names: [arguments, results], ..*preamble }),
        );
        let plan = bench.plan(text.clone())?;
        Ok(Outcome::Fits(Box::new(Found { text, plan, choices, lower_bound_seconds, cap_bytes })))
    }
}

/// Whether a plan `with` some inner values is better than the same `without` them.
fn is_worth_fixing(with: &Trial, without: &Trial) -> bool {
    match (with.fits, without.fits) {
        (true, true) => {
            with.serial() < WORTH_FIXING * without.serial()
                || with.time.step < WORTH_FIXING * without.time.step
        }
        _ => with.measure.peak_bytes < without.measure.peak_bytes,
    }
}
