//! What one call of a partitioned function sends, holds and takes. Internal to Shardwright: no stable interface.
//!
//! It reads the per-device code as it is written, so whatever the partitioner adds is counted. [`trace()`]
//! finds the sizes, trip counts and bytes. [`Run`] fuses the ops as a compiler would, and follows the kernels
//! through memory and time.

mod flow;
mod program;
mod sizes;
mod trace;

use shardwright_queries::cap::Peak;
use shardwright_queries::{Database, Function, Revision, driver, module, plan};
use shardwright_sharding::{Machine, TensorSize, amounts};

pub use flow::{Lane, LiveTensor, Run, Span, Time};
use program::is_public;
pub use program::{Code, CodeId, OpRef, Program};
pub use sizes::{axes, devices, element_bytes};
pub use trace::{Event, Guess, Trace, trace, traffic};

/// The figures by which partitions are compared. They are those of `explain`.
#[derive(Clone, Debug, PartialEq)]
pub struct Measure {
    /// The time of one call, if there is a machine.
    pub time: Option<Time>,
    /// The most that a device holds at once.
    pub peak_bytes: u64,
    /// The part of that which is arguments and stored constants.
    pub parameter_bytes: u64,
    /// What the busiest device sends.
    pub bytes: u64,
    /// The other tensors at the peak, the largest first.
    pub live_at_peak: Vec<LiveTensor>,
}

/// Measures one call of `function`, and prints nothing. `None` if it has errors or no body.
pub fn measure(revision: &Revision, function: Function) -> Option<Measure> {
    let program = Program::new(&revision.db, function)?;
    Some(Measure::new(&program, &trace(&program, TensorSize::NOMINAL_SIZE), program.machine()))
}

/// The functions that the module is run through: that of the plan, or else `main`, or else each public one.
pub fn entry_functions(db: &Database) -> Vec<Function> {
    let functions = db.module().functions(db).iter().copied();
    let defined = functions.filter(|function| !function.segments(db).is_empty());
    let main = defined.clone().find(|&it| module::name(db, it).as_deref() == Some("main"));
    match plan::target(db).or(main) {
        Some(only) => vec![only],
        None => defined.filter(|&function| is_public(db, function)).collect(),
    }
}

/// The highest peak of those functions, by which a cap on memory is judged. `None` if the module has errors.
pub fn peak(revision: &Revision) -> Option<Peak> {
    driver::errors(&revision.db).is_empty().then_some(())?;
    let measures = entry_functions(&revision.db).into_iter().filter_map(|function| {
        let program = Program::new(&revision.db, function)?;
        Some(Measure::new(&program, &trace::sizes(&program, TensorSize::NOMINAL_SIZE), None))
    });
    let highest = measures.max_by_key(|measure| measure.peak_bytes)?;
    Some(Peak { bytes: highest.peak_bytes, account: highest.account() })
}

impl Measure {
    fn new(program: &Program, trace: &Trace, machine: Option<&Machine>) -> Measure {
        let Run { time, peak_bytes, parameter_bytes, live_at_peak, .. } =
            Run::new(program, trace, machine);
        Measure { time, peak_bytes, parameter_bytes, bytes: trace.bytes(), live_at_peak }
    }

    /// What is held at the peak, in a few lines. Tensors of one type share a line.
    pub fn account(&self) -> String {
        const MOST_LINES: usize = 8;
        let mut kinds = indexmap::IndexMap::<&str, (u64, usize, &str)>::new();
        for LiveTensor { name, shard_type, bytes, .. } in &self.live_at_peak {
            let kind = kinds.entry(shard_type).or_insert((0, 0, name));
            *kind = (kind.0.saturating_add(*bytes), kind.1 + 1, kind.2);
        }
        kinds.sort_by(|_, a, _, b| b.0.cmp(&a.0));
        let line = |bytes: u64, what: &str| format!("{:>10}  {what}", amounts::bytes(bytes));
        let mut lines = vec![line(self.parameter_bytes, "arguments and constants")];
        for (ty, &(bytes, count, name)) in kinds.iter().take(MOST_LINES) {
            let more = if count > 1 { format!(" and {} more", count - 1) } else { String::new() };
            lines.push(line(bytes, &format!("%{name}{more}: {ty}")));
        }
        let rest = kinds.values().skip(MOST_LINES).map(|kind| kind.0).reduce(u64::saturating_add);
        lines.extend(rest.map(|bytes| line(bytes, "other tensors")));
        lines.join("\n")
    }
}
