//! From a goal to a plan: proposals on each grid, and trials of the best.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering};

use rayon::prelude::*;
use rustc_hash::FxHashSet;
use shardwright_diagnostics::Error;
use shardwright_ir::limits;
use shardwright_plan::inlined::{Kind, Tensor};
use shardwright_plan::{Draft, Preamble};
use shardwright_queries::Revision;
use shardwright_queries::Subject;
use shardwright_sharding::{Layout, Thrift, amounts, describe};

use crate::answer::{Choice, Found, Outcome, Shortfall};
use crate::goal::{Goal, Progress};
use crate::model::{Assignment, Given, Model, Product};
use crate::polish::Polish;
use crate::proposals::{Proposal, Proposer, cuts};
use crate::queue::{CHOICES, Queue};
use crate::trials::{AS_QUICK, Bench, Trial, best};

/// The trials of one search may partition this many ops in all, but there are at least and at most so many.
const BUDGET: (usize, usize, usize) = (80_000, 6, 400);
/// With a budget of this many trials, each proposal is also tried without its inner values.
const AMPLE: usize = 24;
/// How many of the best grids get a third axis, and how much quicker that must make them.
const REFINED: (usize, f64) = (2, 0.99);
/// Before any trial, a proposal whose peak is at most this many times the cap may well fit.
const DOUBT: f64 = 1.15;
/// An inner value is fixed only if the step then takes at most this share of the time.
const WORTH_FIXING: f64 = 0.997;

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
    /// A draft that takes this many seconds is not made leaner.
    bar: f64,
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

    /// How many ops a trial counts as. Propagation solves a callee once for each offer that it is made.
    fn effort(&self) -> usize {
        const OFFERS: usize = 12;
        const OVERHEAD: usize = 30;
        let tensors = self.subject.inlined.tensors.as_slice().iter();
        let distinct = FxHashSet::from_iter(tensors.filter_map(|it| Some((it.callee?, it.wire))));
        OVERHEAD + self.subject.inlined.ops.len() + OFFERS * distinct.len()
    }

    fn argument_bytes(&self) -> f64 {
        let inlined = &self.subject.inlined;
        let is_argument =
            |it: &&Tensor| matches!(inlined.ops[it.producer.0].kind, Kind::Argument(..));
        let arguments = inlined.tensors.as_slice().iter().filter(is_argument);
        arguments.map(|it| it.size.shard_bytes(Layout::whole())).sum()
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
        let mut run = Run {
            search: self,
            devices,
            grids,
            spent: 0,
            bar: f64::INFINITY,
            trials: Vec::new(),
            failure: None,
        };
        let budget = (BUDGET.0 / self.effort()).clamp(BUDGET.1, BUDGET.2);
        let proposals = run.proposals();
        // No search helps if an even share of the arguments is too much. It is enough to know the least peak.
        let is_hopeless = self.argument_bytes() / devices as f64 > self.preamble.memory as f64;
        let budget = if is_hopeless { 1 } else { budget };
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
            let leader = best(run.trials.iter()).filter(|it| it.fits);
            run.bar = leader.map_or(f64::INFINITY, |it| (1.0 + AS_QUICK) * it.time.step);
            run.try_drafts(&drafts, Thrift::MODEST);
        }
        run.bar = f64::INFINITY;
        let Some(leader) = best(run.trials.iter()) else {
            return Err(run.failure.expect("every proposal has failed"));
        };
        if !leader.fits {
            let leanest = [leader.draft.clone()];
            run.try_drafts(&leanest, Thrift::UTMOST);
        }
        run.drop_inner_values(budget / 2);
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
        let rank = |it: &Proposal| {
            (it.assignment.peak_bytes.max(DOUBT * cap as f64), it.assignment.seconds)
        };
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
        proposals.retain(|it| seen.insert((it.draft.clone(), it.products.clone())));
        proposals
    }

    /// Tries the quickest proposals that are likely to fit, with all their inner values fixed.
    fn try_proposals(&mut self, proposals: Vec<Proposal>, budget: usize) {
        let Search { model, goal, preamble, .. } = self.search;
        let mut queue = Queue::new(proposals, preamble.memory as f64);
        while self.spent < if self.trials.iter().any(|it| it.fits) { budget } else { 3 * budget } {
            let batch = queue.next_batch();
            if batch.is_empty() {
                return;
            }
            // What a few pins would settle can cost propagation a long search, which only a small function affords.
            let variants: &[bool] = match budget {
                _ if goal.dtensor || model.products.is_empty() => &[false],
                ..AMPLE => &[true],
                _ => &[false, true],
            };
            let draft = |it: &Proposal, is_pinned| {
                if is_pinned { it.pinned(model) } else { it.draft.clone() }
            };
            let drafts =
                batch.iter().flat_map(|it| variants.iter().map(move |&pinned| draft(it, pinned)));
            let peaks = self.try_drafts(&Vec::from_iter(drafts), Thrift::MODEST);
            for (proposal, peaks) in batch.into_iter().zip(peaks.chunks(variants.len())) {
                queue.report(proposal, peaks.iter().copied().fold(f64::INFINITY, f64::min));
            }
        }
    }

    /// Returns the peak of each, which is infinite if it has failed.
    fn try_drafts(&mut self, drafts: &[Draft], last: Thrift) -> Vec<f64> {
        let (Search { bench, progress, .. }, grids) =
            (self.search, self.grids.load(Ordering::Relaxed));
        let bar = self.bar;
        let results = self.map(drafts, |revision, draft| bench.run(revision, draft, last, bar));
        let record = |result: Result<Trial, Error>| match result {
            Ok(trial) => {
                self.spent += 1 + trial.runs / 2;
                self.trials.push_mut(trial).measure.peak_bytes as f64
            }
            Err(error) => {
                (self.spent, self.failure) = (self.spent + 1, Some(error));
                f64::INFINITY
            }
        };
        let peaks = results.into_iter().map(record).collect();
        progress(Progress { devices: self.devices, grids, trials: self.trials.len() });
        peaks
    }

    /// Leaves out of the best plan the inner values that it can do without: all of them, those that
    /// propagation finds by itself, and then ever smaller groups.
    fn drop_inner_values(&mut self, budget: usize) {
        let model = &self.search.model;
        let leader = best(self.trials.iter()).filter(|it| it.fits && !it.draft.products.is_empty());
        let Some(full) = leader.cloned() else { return };
        let end = self.spent + budget;
        let mut lean = full.clone();
        let attempt = |run: &mut Self, lean: &mut Trial, dropped: &dyn Fn(&Product) -> bool| {
            let mut draft = lean.draft.clone();
            model
                .products
                .iter()
                .filter(|it| dropped(it))
                .for_each(|it| _ = draft.products.remove(&it.key()));
            if !run.trials.iter().any(|it| it.draft == draft) && run.spent < end {
                run.try_drafts(std::slice::from_ref(&draft), Thrift::MODEST);
            }
            let trial = run.trials.iter().find(|it| it.draft == draft)?.clone();
            if !is_worth_fixing(&full, &trial) {
                *lean = trial.clone();
            }
            Some(trial)
        };
        if let Some(bare) = attempt(self, &mut lean, &|_| true) {
            let differs =
                |it: &&Product| bare.products.get(&it.key()) != full.products.get(&it.key());
            // Layers that are alike stay together, so that one selector serves for them all.
            let differing =
                FxHashSet::from_iter(model.products.iter().filter(differs).map(|it| it.result));
            attempt(self, &mut lean, &|product| !differing.contains(&product.result));
        }
        let fixed = model.products.iter().filter(|it| lean.draft.products.contains_key(&it.key()));
        let groups = Vec::from_iter(BTreeSet::from_iter(fixed.map(|it| (it.number, it.result))));
        let mut size = groups.len();
        while size > 1 {
            size = size.div_ceil(2);
            for part in groups.chunks(size).rev() {
                attempt(self, &mut lean, &|it| part.contains(&(it.number, it.result)));
            }
        }
        let is_variant = |it: &Trial| {
            Draft { products: lean.draft.products.clone(), ..it.draft.clone() } == lean.draft
        };
        self.trials.retain(|it| !is_variant(it));
        self.trials.push(lean);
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
        let mut choices: Vec<Choice> = Vec::new();
        // A grid has one row, unless its axes have other names and other uses.
        let is_listed = |choices: &[Choice], new: Choice| {
            let mut alike = choices.iter().filter(|old| old.shape == new.shape);
            alike.any(|old| old.axes == new.axes || old.bytes_per_device == new.bytes_per_device)
        };
        while choices.len() < CHOICES
            && let Some(next) =
                best(self.trials.iter().filter(|it| it.fits && !is_listed(&choices, choice(it))))
        {
            choices.push(choice(next));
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
