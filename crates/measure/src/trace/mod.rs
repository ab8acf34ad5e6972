//! Follows the integers and sizes of the per-device program, and never its tensors, to find what each
//! device sends, and how often each region runs.
//!
//! The code is walked once for all devices. What depends on the device becomes a [term](terms), and
//! only the terms of bytes are then evaluated device by device.

mod collectives;
mod control;
mod evaluate;
mod scalars;
mod sizes;
mod stablehlo;
mod tally;
mod terms;
mod walk;

use std::rc::Rc;

use indexmap::{IndexMap, IndexSet};
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_ir::{Body, DYNAMIC, Shape, ValueId, limits};
use shardwright_sharding::{Axis, Dim};
use smallvec::SmallVec;

use super::program::{CodeId, OpRef, Program};
use super::sizes::devices;
pub use collectives::traffic;
use evaluate::Evaluator;
pub use tally::Event;
use tally::Tally;
use terms::{TermId, Terms};

/// A function is walked for this many different arguments, and from then on for unknown ones.
const MOST_VARIANTS: usize = 256;

/// The shape on the first device of each tensor whose type has a dynamic size, by function and segment.
type Shapes = FxHashMap<(CodeId, usize, ValueId), Shape>;

/// What the busiest device does in one call of the entry function.
pub struct Trace {
    /// Its rank.
    pub device: u64,
    /// The amount of each event.
    pub totals: IndexMap<Event, f64, FxBuildHasher>,
    /// What had to be assumed.
    pub guesses: Vec<Guess>,
    /// The bytes of each argument, on the first device.
    pub(crate) arguments: Vec<u64>,
    /// What an unknown size counts as.
    pub(crate) dynamic_size: i64,
    shapes: Shapes,
}

impl Trace {
    /// The amount of `event`.
    pub fn total(&self, event: Event) -> f64 {
        self.totals.get(&event).copied().unwrap_or(0.0)
    }

    /// The bytes that it sends.
    pub fn bytes(&self) -> u64 {
        let bytes = self.totals.iter().filter(|total| matches!(total.0, Event::Bytes(_)));
        bytes.map(|total| total.1).sum::<f64>().round_ties_even() as u64
    }

    /// The function, the segment, the value and the shape on the first device of each tensor whose type has a
    /// dynamic size.
    pub fn shapes(&self) -> impl Iterator<Item = (CodeId, usize, ValueId, &Shape)> {
        self.shapes.iter().map(|(&(code, segment, value), shape)| (code, segment, value, shape))
    }

    /// The shape on the first device of a `value` of the segment that has `op`.
    pub(crate) fn shape(&self, program: &Program, op: OpRef, value: ValueId) -> Shape {
        let declared = program.body(op).shape(value);
        let traced = || self.shapes.get(&(op.code, op.segment, value));
        let guessed = |&size: &i64| if size == DYNAMIC { self.dynamic_size } else { size };
        match declared.contains(&DYNAMIC).then(traced).flatten() {
            Some(shape) => shape.clone(),
            None => declared.iter().map(guessed).collect(),
        }
    }
}

/// Something that is known only at run time, and for which the trace has taken a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Guess {
    /// The dynamic dimensions of the arguments.
    ArgumentSizes,
    /// The dynamic axes of the grid.
    GridSize,
    /// The size of what a collective sends.
    Size(OpRef),
    /// The size of a tensor that a loop carries.
    GrowingSize(OpRef),
    /// How often the regions of an op run.
    Trips(OpRef),
    /// How long a `while` loop goes on after the iterations that could be followed.
    End(OpRef),
    /// Which branch runs.
    Branch(OpRef),
    /// What a recursive or an indirect call does.
    Call(OpRef),
    /// What the devices and iterations do that there was no time for.
    Sample,
}

/// What is known of a value.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct Known {
    /// The integer that it is, or that each of its elements is.
    number: Option<TermId>,
    /// The size of each dimension. Empty if the type says it all.
    sizes: SmallVec<[Option<TermId>; 4]>,
}

/// What a function does with some arguments.
struct Summary {
    /// The number of its tally.
    tally: usize,
    results: Vec<Known>,
}

struct Tracer<'a, 'db> {
    program: &'a Program<'db>,
    /// What an unknown size counts as.
    dynamic_size: i64,
    /// The number of devices.
    devices: u32,
    terms: Terms,
    evaluator: Evaluator,
    /// By function, arguments and depth of loops. `None` while that call is being walked.
    summaries: FxHashMap<(CodeId, Vec<Known>, u32), Option<Rc<Summary>>>,
    variants: FxHashMap<CodeId, usize>,
    tallies: Vec<Tally>,
    /// Whether each tally [is constant](Tally::is_constant).
    constant_tallies: Vec<bool>,
    call_depth: usize,
    /// How many ops have been walked in loops that are followed one iteration at a time.
    unrolled: usize,
    guesses: IndexSet<Guess, FxBuildHasher>,
    shapes: Shapes,
}

/// Traces the entry function of `program`. Each dynamic dimension of an argument has `dynamic_size`.
pub fn trace(program: &Program, dynamic_size: i64) -> Trace {
    let mut tracer = Tracer::new(program, dynamic_size);
    let (known, arguments) = tracer.entry_arguments();
    let summary = tracer.summary(CodeId::ENTRY, known, 0).expect("nothing is being walked yet");
    let Tracer { terms, tallies, mut guesses, shapes, .. } = tracer;
    let tally = tallies[summary.tally].clone().flattened(&tallies);
    let mut evaluator = Evaluator::default();
    let device = evaluator.busiest(&terms, tally.bytes());
    let (mut totals, mut values) = (IndexMap::default(), FxHashMap::default());
    for (&(event, term), weight) in &tally.events {
        let value = *values.entry(term).or_insert_with(|| evaluator.on(&terms, term, device));
        *totals.entry(event).or_default() += weight.min(f64::MAX) * value as f64;
    }
    guesses.extend(evaluator.has_sampled.then_some(Guess::Sample));
    let guesses = guesses.into_iter().collect();
    Trace { device, totals, arguments, guesses, dynamic_size, shapes }
}

/// Enough of a trace to count memory. Where the types have all sizes, that takes no walk and has no totals.
pub(crate) fn sizes(program: &Program, dynamic_size: i64) -> Trace {
    let is_static = |body: &Body| {
        body.table().type_ids().filter_map(|ty| body.table().tensor(ty)).all(|it| it.is_static())
    };
    if !program.codes().flat_map(|(_, code)| code.bodies()).all(is_static) {
        return trace(program, dynamic_size);
    }
    let (_, arguments) = Tracer::new(program, dynamic_size).entry_arguments();
    let (totals, guesses, shapes) = Default::default();
    Trace { device: 0, totals, guesses, arguments, dynamic_size, shapes }
}

impl<'a, 'db> Tracer<'a, 'db> {
    fn new(program: &'a Program<'db>, dynamic_size: i64) -> Self {
        Tracer {
            program,
            dynamic_size,
            devices: devices(program.main_grid().as_ref()) as u32,
            terms: Terms::default(),
            evaluator: Evaluator::default(),
            summaries: FxHashMap::default(),
            variants: FxHashMap::default(),
            tallies: Vec::new(),
            constant_tallies: Vec::new(),
            call_depth: 0,
            unrolled: 0,
            guesses: IndexSet::default(),
            shapes: Shapes::default(),
        }
    }

    /// What is known of each argument of the entry function, and its bytes.
    fn entry_arguments(&mut self) -> (Vec<Known>, Vec<u64>) {
        let solved = &self.program[CodeId::ENTRY].solved;
        if solved.grid().is_some_and(|grid| grid.shape.contains(&DYNAMIC)) {
            self.guesses.insert(Guess::GridSize);
        }
        let argument = |(number, argument): (usize, shardwright_queries::inspect::Tensor)| {
            let (layout, shape) = (solved.solution.boundary.argument(number), argument.shape());
            if shape.contains(&DYNAMIC) {
                self.guesses.insert(Guess::ArgumentSizes);
            }
            let size = |(dim, &size): (usize, &i64)| {
                let axes: SmallVec<[Axis; 2]> =
                    layout.splits.of(Dim::new(dim)).iter().map(|split| split.axis).collect();
                Some(self.shard_size(layout, Dim::new(dim), size, &axes))
            };
            let sizes = shape.iter().enumerate().map(size).collect();
            let known = Known { number: None, sizes };
            let bytes = self.first_device_bytes(argument.body, argument.value, &known);
            (known, bytes)
        };
        solved.arguments().enumerate().map(argument).unzip()
    }

    /// Walks a function, unless it has been. `None` if the call recurs without an end that we can see.
    fn summary(&mut self, code: CodeId, arguments: Vec<Known>, depth: u32) -> Option<Rc<Summary>> {
        let mut key = (code, arguments, depth);
        let variants = self.variants.entry(code).or_default();
        if *variants >= MOST_VARIANTS && !self.summaries.contains_key(&key) {
            key.1.fill(Known::default());
        }
        if let Some(known) = self.summaries.get(&key) {
            return known.clone();
        }
        if self.call_depth > 2 * limits::CALL_DEPTH {
            return None;
        }
        *variants += 1;
        self.summaries.insert(key.clone(), None);
        self.call_depth += 1;
        let (mut tally, results) = walk::function(self, code, &key.1, depth);
        self.call_depth -= 1;
        tally.count(Event::Entry(code), TermId::ONE, 1.0);
        self.constant_tallies.push(tally.is_constant(&self.terms, &self.constant_tallies));
        self.tallies.push(tally);
        let summary = Rc::new(Summary { tally: self.tallies.len() - 1, results });
        self.summaries.insert(key, Some(summary.clone()));
        Some(summary)
    }

    /// Whether `tally` has a collective, itself or in a callee.
    fn communicates(&self, tally: &Tally) -> bool {
        !tally.is_empty() && tally.clone().flattened(&self.tallies).bytes().next().is_some()
    }
}
