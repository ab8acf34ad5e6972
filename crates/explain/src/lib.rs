//! What a partition costs and why, without running it.

mod collectives;
mod conversions;
mod costs;
mod layouts;
mod listing;
mod location;
mod memory;
mod origins;
mod picture;
mod places;
mod report;
mod spread;
mod time;
mod value;

use std::sync::Arc;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use shardwright_diagnostics::Error;
use shardwright_ir::id_at;
use shardwright_measure::{self as measure, CodeId, Guess, Program, Run, Trace, entry_functions};
use shardwright_queries::inspect::Tensor;
use shardwright_queries::plan::Side;
use shardwright_queries::questions::find_function;
use shardwright_queries::{Database, Function, Revision, driver, module};
use shardwright_sharding::{Axis, NodeId, NodeKind, TensorSize, describe};

pub use layouts::Layout;
use layouts::Layouts;
pub use listing::{Definition, Listing};
pub use location::{Location, Origin};
pub use memory::{Live, Memory, Sample};
use origins::Spreads;
pub use picture::{Bands, Picture};
use places::Places;
pub use report::{
    Assumption, Cause, Collective, Fallback, GridAxis, Padded, Padding, Parameter, Repeated,
    Report, Site, Work,
};
pub use time::{Span, Time};
pub use value::{Chain, RuleFactor, RulePort, Step, Value};

/// What a [`Report`] is to have.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Settings {
    /// What each dynamic dimension of an argument counts as. The default is 64.
    pub dynamic_size: u32,
    /// A tensor to say all about: a value of the function, or the name of an argument.
    pub value: Option<String>,
    /// Whether to list the source with all its layouts.
    pub listing: bool,
}

impl Default for Settings {
    fn default() -> Settings {
        Settings { dynamic_size: TensorSize::NOMINAL_SIZE as u32, value: None, listing: false }
    }
}

/// What one call of `function` costs once the module is partitioned.
pub fn explain(revision: &Revision, function: &str, settings: &Settings) -> Result<Report, Error> {
    driver::module_output(revision)?;
    let program = Program::new(&revision.db, find_function(revision, function)?);
    let program = program.ok_or_else(|| Error::Request(format!("@{function} has no body")))?;
    Explainer::new(revision, program, settings).report(revision, settings)
}

/// The functions that the module is run through: that of the plan, or else `main`, or else each
/// public one.
pub fn entry_points(revision: &Revision) -> Result<Vec<String>, Error> {
    driver::module_output(revision)?;
    let db = &revision.db;
    let name = |function: Function| module::name(db, function).as_deref();
    Ok(entry_functions(db).into_iter().filter_map(name).map(str::to_owned).collect())
}

/// What the parts of a report are made from.
struct Explainer<'db> {
    db: &'db Database,
    program: Program<'db>,
    trace: Trace,
    places: Places<'db>,
    layouts: Layouts,
    spreads: Spreads,
}

impl<'db> Explainer<'db> {
    fn new(revision: &'db Revision, program: Program<'db>, settings: &Settings) -> Self {
        let trace = measure::trace(&program, settings.dynamic_size.into());
        Explainer {
            db: &revision.db,
            places: Places::new(revision),
            layouts: Layouts::new(&program, &trace, settings.dynamic_size.into()),
            spreads: Spreads::default(),
            program,
            trace,
        }
    }

    /// How `tensor`, of the function `code`, is shown in `layout`.
    fn layout(
        &self,
        code: CodeId,
        tensor: Tensor,
        layout: &shardwright_sharding::Layout,
    ) -> Arc<Layout> {
        self.layouts.of(code, &self.program[code].solved, tensor, layout)
    }

    fn report(&self, revision: &Revision, settings: &Settings) -> Result<Report, Error> {
        let value = settings.value.as_deref().map(|name| self.value(name)).transpose()?;
        let solved = &self.program[CodeId::ENTRY].solved;
        let trace = &self.trace;
        let run = Run::new(&self.program, trace, self.program.machine());
        let (collectives, (work, padded_work)) = (self.collectives(), self.work(trace));
        let (arguments, results) = self.parameters();
        let grid = self.program.main_grid();
        let axis = |(index, &size): (usize, &i64)| GridAxis {
            name: describe::axis_name(index, grid.as_ref(), solved.axis_names()),
            size: size.try_into().ok(),
        };
        Ok(Report {
            version: 1,
            file: revision.index.name.clone(),
            function: solved.name().to_owned(),
            grid: grid.iter().flat_map(|grid| grid.shape.iter().enumerate()).map(axis).collect(),
            devices: measure::devices(grid.as_ref()),
            bytes_per_device: trace.bytes(),
            busiest_device: trace.device,
            assumptions: self.assumptions(trace, settings.dynamic_size),
            time: self.time(&run, work.whole),
            work,
            memory: self.memory(&run),
            fallbacks: self.fallbacks(&collectives),
            padding: self.padding(&arguments, padded_work),
            collectives,
            arguments,
            results,
            value,
            listing: settings.listing.then(|| self.listing()),
        })
    }

    /// The arguments and the results of the entry function.
    fn parameters(&self) -> (Vec<Parameter>, Vec<Parameter>) {
        let solved = &self.program[CodeId::ENTRY].solved;
        let (graph, boundary) = (solved.graph, &solved.solution.boundary);
        let annotations: FxHashMap<u32, NodeId> = (graph.nodes.ids())
            .filter_map(|node| match graph.nodes[node].kind {
                NodeKind::Annotation(number) => Some((number, node)),
                _ => None,
            })
            .collect();
        let parameter = |node: NodeId| {
            let (side, index, wire, layout) = match graph.nodes[node].kind {
                NodeKind::Argument(n) => {
                    (Side::Argument, n as usize, id_at(n as usize), boundary.argument(n as usize))
                }
                NodeKind::Result(n) => {
                    (Side::Result, n as usize, graph.uses(node)[0], boundary.result(n as usize))
                }
                _ => return None,
            };
            let tensor = solved.tensor(wire)?;
            let inline = match graph.nodes[graph.producers[wire]].kind {
                NodeKind::Annotation(number) => Some(number),
                _ => graph.pinned(wire),
            };
            let inline = || self.node_location(solved, annotations[&inline?]);
            let parameter = Parameter {
                index,
                name: self.parameter_name(solved, side, index).unwrap_or_else(|| tensor.name()),
                layout: (*self.layout(CodeId::ENTRY, tensor, layout)).clone(),
                annotation: self.planned(solved, node).or_else(inline),
            };
            Some((side, parameter))
        };
        let (mut arguments, mut results) = (Vec::new(), Vec::new());
        for (side, parameter) in graph.nodes.ids().filter_map(parameter) {
            if side == Side::Argument { &mut arguments } else { &mut results }.push(parameter);
        }
        (arguments, results)
    }

    /// Each kind of guess once, at its first op.
    fn assumptions(&self, trace: &Trace, size: u32) -> Vec<Assumption> {
        let mut first = IndexMap::<String, Option<Location>, FxBuildHasher>::default();
        for &guess in &trace.guesses {
            let (message, op) = match guess {
                Guess::ArgumentSizes => {
                    (format!("each dynamic dimension of an argument counts as {size}"), None)
                }
                Guess::GridSize => {
                    (format!("each dynamic axis counts as {} devices", Axis::NOMINAL_SIZE), None)
                }
                Guess::Size(op) => {
                    (format!("a size that is known only at run time counts as {size}"), Some(op))
                }
                Guess::GrowingSize(op) => {
                    ("a tensor whose size changes in a loop keeps its first size".into(), Some(op))
                }
                Guess::Trips(op) => ("a loop of unknown length counts once".into(), Some(op)),
                Guess::End(op) => (
                    "a `while` loop ends where its condition can no longer be followed".into(),
                    Some(op),
                ),
                Guess::Branch(op) => {
                    ("a branch that depends on data goes the costliest way".into(), Some(op))
                }
                Guess::Call(op) => ("a recursive or indirect call sends nothing".into(), Some(op)),
                Guess::Sample => (
                    "a sample stands for all devices and iterations, which are too many".into(),
                    None,
                ),
            };
            first.entry(message).or_insert_with(|| op.map(|op| self.op_location(op)));
        }
        first.into_iter().map(|(message, location)| Assumption { message, location }).collect()
    }
}
