//! Partitioning the module by a draft, and measuring that.

use std::cmp::Reverse;
use std::collections::hash_map::Entry;
use std::sync::{Mutex, PoisonError};

use rustc_hash::FxHashMap;
use shardwright_diagnostics::Error;
use shardwright_measure::{Measure, Time, measure};
use shardwright_plan::{Draft, Plan, Preamble};
use shardwright_queries::Subject;
use shardwright_queries::inspect::Solved;
use shardwright_queries::instances::{called_instances, entry};
use shardwright_queries::{Revision, Sandbox};
use shardwright_sharding::{Boundary, Layout, Thrift};

/// Plans within this share in step time count as equally quick, as overlap is never certain.
pub(crate) const AS_QUICK: f64 = 0.02;

/// A draft with what `partition` makes of it.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) draft: Draft,
    pub(crate) measure: Measure,
    pub(crate) time: Time,
    pub(crate) fits: bool,
    pub(crate) boundary: Boundary,
    /// By the number of a product and its argument: its result as it is given, and as it is first taken.
    pub(crate) products: FxHashMap<(usize, usize), [Layout; 2]>,
    /// How many partitions it has taken.
    pub(crate) runs: usize,
}

impl Trial {
    /// The seconds of work and of all communication.
    pub(crate) fn serial(&self) -> f64 {
        self.time.step + self.time.hidden
    }
}

/// The best of `trials`: of those that fit and are as quick as any, the one that does least. If none fits, the
/// leanest.
pub(crate) fn best<'a>(trials: impl Iterator<Item = &'a Trial> + Clone) -> Option<&'a Trial> {
    let fitting = trials.clone().filter(|trial| trial.fits);
    let least = fitting.clone().map(|trial| trial.time.step).fold(f64::INFINITY, f64::min);
    // Sums in another order differ in their last digits.
    let key = |it: &&Trial| {
        let seconds = (it.serial() as f32).to_bits() >> 4;
        let Draft { axes, arguments, results, products } = &it.draft;
        (
            seconds,
            products.len(),
            axes.len(),
            Reverse(arguments.len() + results.len()),
            it.measure.peak_bytes,
        )
    };
    let quick = fitting.filter(|trial| trial.time.step <= least * (1.0 + AS_QUICK));
    quick.min_by_key(key).or_else(|| trials.min_by_key(|trial| trial.measure.peak_bytes))
}

/// Tries drafts in copies of a file, which threads take turns with.
pub(crate) struct Bench<'a> {
    preamble: Preamble<'a>,
    idle: Mutex<Vec<Sandbox>>,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(preamble: Preamble<'a>) -> Self {
        Bench { preamble, idle: Mutex::default() }
    }

    /// `text` as a plan with the names of the user's.
    pub(crate) fn plan(&self, text: String) -> Result<Plan, Error> {
        match self.preamble.base {
            Some(base) => base.completed(text),
            None => Plan::parse("plan.toml", text),
        }
    }

    /// Partitions `revision` by `draft`, with thrift up to `last` if it needs any and takes under `bar` seconds.
    pub(crate) fn run(
        &self,
        revision: &Revision,
        draft: &Draft,
        last: Thrift,
        bar: f64,
    ) -> Result<Trial, Error> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let sandbox = idle().pop();
        let mut sandbox = sandbox.unwrap_or_else(|| Sandbox::new(revision, self.preamble.machine));
        sandbox.set_plan(self.plan(draft.text(&self.preamble))?);
        let (cap, mut runs) = (self.preamble.memory, 0);
        let fitted = Thrift::fit(cap, last, |thrift| {
            revision.db.poll();
            sandbox.set_thrift(thrift);
            runs += 1;
            let trial = observe(&sandbox.revision(), draft, cap)?;
            Ok::<_, Error>((
                if trial.time.step < bar { trial.measure.peak_bytes } else { 0 },
                trial,
            ))
        });
        idle().push(sandbox);
        Ok(Trial { runs, ..fitted?.2 })
    }
}

fn observe(revision: &Revision, draft: &Draft, cap: u64) -> Result<Trial, Error> {
    let (db, subject) = (&revision.db, Subject::of(revision)?);
    let failure = || Error::Request("a function that is called cannot be partitioned".to_owned());
    let measure = measure(revision, subject.function).ok_or_else(failure)?;
    // The first instance of each function stands for all.
    let (mut solutions, mut waiting) = (FxHashMap::default(), vec![entry(db, subject.function)]);
    while let Some(instance) = waiting.pop() {
        let Some(solved) = Solved::of(db, instance) else { continue };
        let callee = Some(solved.name()).filter(|_| solved.function != subject.function);
        if let Entry::Vacant(first) = solutions.entry(callee) {
            first.insert(solved);
            waiting.extend(called_instances(db, instance).iter().rev().flatten());
        }
    }
    let (inlined, mut products, mut results) =
        (&subject.inlined, FxHashMap::default(), FxHashMap::default());
    for (argument, list) in inlined.products(subject.names[0].len()).into_iter().enumerate() {
        for (number, (op, _)) in list.into_iter().enumerate() {
            let Some(tensor) = inlined.results(op).next().map(|it| &inlined.tensors[it.1]) else {
                continue;
            };
            let Some(solved) = solutions.get(&tensor.callee) else { continue };
            products
                .insert((number, argument), [(); 2].map(|()| solved.produced(tensor.wire).clone()));
            results
                .entry((tensor.callee, tensor.wire))
                .or_insert_with(Vec::new)
                .push((number, argument));
        }
    }
    for (&callee, Solved { graph, solution, .. }) in &solutions {
        for node in graph.nodes.ids().filter(|&node| graph.live[node]) {
            for (port, &wire) in graph.operands(node).iter().enumerate() {
                for key in results.remove(&(callee, wire)).into_iter().flatten() {
                    let taken = solution.layouts[solution.port(node, port)].clone();
                    products.entry(key).and_modify(|layouts: &mut [Layout; 2]| layouts[1] = taken);
                }
            }
        }
    }
    Ok(Trial {
        draft: draft.clone(),
        time: measure.time.unwrap_or_default(),
        fits: measure.peak_bytes <= cap,
        measure,
        boundary: solutions[&None].solution.boundary.clone(),
        products,
        runs: 1,
    })
}
