//! Internal to Shardwright, with no stable interface: plans, which are the layouts of a function's
//! values in a file beside the module.
//!
//! `read` checks all that the text of a plan decides alone. `fit` and `inner` match it against a module,
//! and `write` makes one.

mod by_name;
mod fit;
pub mod inlined;
mod inner;
mod machine;
mod nearest;
mod read;
mod select;
mod size;
mod values;
mod write;

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use shardwright_diagnostics::{Diagnostic, Error, Lines, Place};
use shardwright_ir::{Severity, limits};
use shardwright_sharding::Machine;

pub use fit::{Pin, Pins, Ports, Tie, subject};
pub use inner::InnerPin;
pub use machine::{is_machine_path, machine_named, read_machine};
use select::Selectors;
pub use size::{SizeError, parse_size};
pub use write::{Draft, Preamble};

/// After this many mistakes in a plan, the rest are not looked for.
pub const MOST_ERRORS: usize = 20;

/// A note about some bytes of a plan, or about all of it.
pub type Note = shardwright_diagnostics::Note<Option<Range<usize>>>;

/// A grid, and the layouts of some arguments and results of one function. It is read from TOML.
#[derive(Clone, Debug)]
pub struct Plan {
    source: Arc<Text>,
    document: Arc<Document>,
    /// That of the document, unless it is overridden.
    shape: Vec<i64>,
    /// The lines of the names file.
    names: Option<Arc<[Box<str>]>>,
    /// The path of the names file, if not that of the document.
    names_file: Option<String>,
    /// What the machine file says.
    machine: Option<Machine>,
}

#[derive(Debug, PartialEq, Eq)]
struct Text {
    name: String,
    lines: Lines<String>,
}

/// What the text of a plan says.
#[derive(Debug)]
struct Document {
    function: Option<At<String>>,
    names_file: Option<At<String>>,
    machine: Option<machine::Wanted>,
    /// Where the plan asks for all that no entry matches to be replicated, if it does.
    replicates_rest: Option<Range<usize>>,
    axes: Vec<String>,
    shape: At<Vec<i64>>,
    /// The `split` of each entry.
    splits: Vec<At<SplitAxes>>,
    arguments: Selectors,
    results: Selectors,
    values: Selectors,
    /// The selectors of `product_of`, by their `nth`.
    products: BTreeMap<usize, Selectors>,
    /// The value of `like` in each entry that has one in the place of a split.
    likes: BTreeMap<usize, At<Selectors>>,
    memory: Option<u64>,
    narrow_sums: bool,
}

/// The numbers of the axes that split each dimension. Empty for a replicated value of any type.
pub type SplitAxes = Box<[Box<[i64]>]>;

/// A value, and its bytes in the plan.
#[derive(Clone, Debug, PartialEq, Eq)]
struct At<T> {
    value: T,
    span: Range<usize>,
}

/// The arguments of a function, or its results.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Side {
    /// Its arguments.
    Argument,
    /// Its results.
    Result,
}

impl Plan {
    /// Reads a plan. Diagnostics call it `name`.
    pub fn parse(name: &str, text: impl Into<String>) -> Result<Plan, Error> {
        let source = Arc::new(Text { name: name.to_owned(), lines: Lines::new(text.into()) });
        match read::document(source.lines.text()) {
            Ok(document) => Ok(Plan {
                source,
                shape: document.shape.value.clone(),
                document: Arc::new(document),
                names: None,
                names_file: None,
                machine: None,
            }),
            Err(notes) => Err(Error::Invalid(source.diagnostics(notes))),
        }
    }

    /// The path that the plan gives as `names`, relative to the plan's folder. The engine reads no
    /// files: pass its text to [`Plan::with_names`].
    pub fn names_file(&self) -> Option<&str> {
        self.names_file.as_deref().or(self.document.names_file.as_ref().map(|path| &*path.value))
    }

    /// The plan with another path for its names file, which a plan that completes it will have.
    #[must_use]
    pub fn with_names_file(self, path: &str) -> Plan {
        Plan { names_file: Some(path.to_owned()), ..self }
    }

    /// The cap that the plan gives as `memory`, in bytes.
    pub fn memory(&self) -> Option<u64> {
        self.document.memory
    }

    /// Whether a sum that the program rounds at once may be rounded on each device, before it travels.
    pub fn narrow_sums(&self) -> bool {
        self.document.narrow_sums
    }

    /// The plan with a name for each argument, one a line. An empty line names nothing.
    #[must_use]
    pub fn with_names(self, text: &str) -> Plan {
        let lines = text.trim_start_matches('\u{feff}').lines();
        Plan { names: Some(lines.map(|line| line.trim().into()).collect()), ..self }
    }

    /// The path that the plan gives as `machine`, relative to the plan's folder. Pass what
    /// [`read_machine`] makes of it to [`Plan::with_machine`].
    pub fn machine_file(&self) -> Option<&str> {
        match &self.document.machine {
            Some(machine::Wanted::File(path)) => Some(&path.value),
            _ => None,
        }
    }

    /// The plan for this machine.
    #[must_use]
    pub fn with_machine(self, machine: Machine) -> Plan {
        Plan { machine: Some(machine), ..self }
    }

    /// The machine that the plan is for, unless it has none or its file has not been read.
    pub fn machine(&self) -> Option<&Machine> {
        self.machine.as_ref().or(match &self.document.machine {
            Some(machine::Wanted::Known(machine)) => Some(machine),
            _ => None,
        })
    }

    /// The plan with other sizes for the axes of its grid.
    pub fn with_shape(self, shape: &[u64]) -> Result<Plan, Error> {
        let shape: Vec<i64> =
            shape.iter().map(|&size| size.try_into().unwrap_or(i64::MAX)).collect();
        let Some(problem) = shape_problem(&shape, &self.document.axes) else {
            return Ok(Plan { shape, ..self });
        };
        let message = format!("the shape that overrides this one {problem}");
        Err(Error::Invalid(self.diagnostics(vec![error(&self.document.shape.span, message)])))
    }
}

/// What the rest of Shardwright reads.
#[doc(hidden)]
impl Plan {
    /// The names of the axes of its grid.
    pub fn axes(&self) -> &[String] {
        &self.document.axes
    }

    /// The size of each of those.
    pub fn shape(&self) -> &[i64] {
        &self.shape
    }

    /// `text` as a plan with the names that this one has been given.
    pub fn completed(&self, text: String) -> Result<Plan, Error> {
        Ok(Plan { names: self.names.clone(), ..Plan::parse(&self.source.name, text)? })
    }

    /// What the names file calls an argument.
    pub fn listed_name(&self, argument: usize) -> Option<&str> {
        self.names.as_deref()?.get(argument).map(|line| &**line).filter(|line| !line.is_empty())
    }

    /// The plan's name, and the line and column of one of its bytes.
    pub fn position(&self, at: usize) -> (&str, (usize, usize)) {
        (&self.source.name, self.source.lines.position(at))
    }

    /// Notes that point into this plan, in the order of its text.
    pub fn diagnostics(&self, notes: Vec<Note>) -> Vec<Diagnostic> {
        self.source.diagnostics(notes)
    }
}

impl PartialEq for Plan {
    fn eq(&self, other: &Plan) -> bool {
        (&self.source, &self.shape, &self.names) == (&other.source, &other.shape, &other.names)
            && (&self.machine, &self.names_file) == (&other.machine, &other.names_file)
    }
}

impl Eq for Plan {}

impl Text {
    fn diagnostics(&self, mut notes: Vec<Note>) -> Vec<Diagnostic> {
        notes.sort_by_key(|note| {
            (note.anchor.as_ref().map(|span| span.start), note.message.clone())
        });
        notes.dedup();
        let diagnostic = |note: Note| {
            let place = note.anchor.clone().map(|span| Place::new(self.lines.text(), 1, span));
            note.at(&self.name, place)
        };
        notes.into_iter().map(diagnostic).collect()
    }
}

impl Side {
    fn noun(self) -> &'static str {
        match self {
            Side::Argument => "argument",
            Side::Result => "result",
        }
    }
}

/// Why `shape` is not that of a grid with these axes, as the end of a sentence.
fn shape_problem(shape: &[i64], axes: &[String]) -> Option<String> {
    let devices = shape.iter().fold(1, |product: i64, &size| product.saturating_mul(size));
    if shape.len() != axes.len() {
        let axes = quoted(axes.iter().map(String::as_str));
        Some(format!("has {}, but needs one for each axis: {axes}", count(shape.len(), "size")))
    } else if let Some(size) = shape.iter().find(|&&size| size < 1) {
        Some(format!("has an axis of size {size}, but each needs at least one device"))
    } else {
        (devices as u64 > limits::DEVICES)
            .then(|| format!("has more than the {} devices that are supported", limits::DEVICES))
    }
}

fn error(span: &Range<usize>, message: impl Into<String>) -> Note {
    Note::error(Some(span.clone()), message)
}

fn warning(span: &Range<usize>, message: impl Into<String>) -> Note {
    Note { severity: Severity::Warning, ..error(span, message) }
}

/// Such as `1 size` or `2 sizes`.
fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    names.into_iter().map(|name| format!("`{name}`")).collect::<Vec<_>>().join(", ")
}
