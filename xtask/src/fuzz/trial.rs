//! Partitions and checks one program, and says what went wrong.

use std::fmt::{self, Display};

use shardwright_engine::check::{Check, Options, Verdict};
use shardwright_engine::{Diagnostic, Engine, Error, Machine, Severity, Snapshot};

/// An engine that one thread uses for one program after the other.
pub(super) struct Tester(Engine, Option<Machine>);

/// Why a program does not pass.
pub(super) struct Failure {
    stage: Stage,
    message: String,
}

#[derive(Clone, Copy)]
enum Stage {
    /// Partitioning fails.
    Refused,
    /// The output is not valid MLIR.
    Invalid,
    /// The whole program stops, or the interpreter lacks something.
    Unchecked,
    /// A result differs or a device stops.
    Wrong,
}

impl Tester {
    pub(super) fn new(machine: Option<Machine>) -> Tester {
        let mut options = shardwright_engine::Options::default();
        options.threads = 1;
        // Generated functions are short, and must still be cut into segments.
        options.segment_size = 8;
        Tester(Engine::with_options(options), machine)
    }

    pub(super) fn partition(&mut self, text: &str) -> Option<String> {
        self.with_snapshot(text, |snapshot| Some(snapshot.output().ok()?.to_string()))
    }

    pub(super) fn check(&mut self, text: &str) -> Result<(), Failure> {
        self.with_snapshot(text, |snapshot| {
            snapshot.output().map_err(|error| Failure::of_error(Stage::Refused, error))?;
            check(snapshot)
        })
    }

    fn with_snapshot<R>(&mut self, text: &str, job: impl FnOnce(&Snapshot) -> R) -> R {
        let file = self.0.open("program.mlir", text);
        self.0.set_machine(file, self.1.clone()).expect("the file is open");
        let result = job(&self.0.snapshot(file).expect("the file is open"));
        self.0.close(file).expect("the file is open");
        result
    }
}

fn check(snapshot: &Snapshot) -> Result<(), Failure> {
    let check = Check::new(snapshot, Options::default())
        .map_err(|error| Failure::of_error(Stage::Invalid, error))?;
    // Another program finds more than another set of inputs would.
    for trial in check.trials().take(1) {
        let verdict = trial.and_then(|trial| trial.simulate());
        if let Verdict::Wrong(diagnostic) =
            verdict.map_err(|it| Failure::of_error(Stage::Unchecked, it))?
        {
            return Err(Failure { stage: Stage::Wrong, message: diagnostic.message });
        }
    }
    Ok(())
}

impl Failure {
    /// The same for failures that probably have one cause: the message without its particulars.
    pub(super) fn kind(&self) -> String {
        let message = self.to_string();
        let is_plain =
            |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "%[]?".contains(c));
        Vec::from_iter(message.split_whitespace().filter(is_plain)).join(" ")
    }

    fn of_error(stage: Stage, error: Error) -> Failure {
        let is_error = |diagnostic: &&Diagnostic| diagnostic.severity == Severity::Error;
        let first = match &error {
            Error::Invalid(diagnostics) => diagnostics.iter().find(is_error),
            _ => None,
        };
        Failure {
            stage,
            message: first.map_or_else(|| error.to_string(), |first| first.message.clone()),
        }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let stage = match self.stage {
            Stage::Refused => "refused",
            Stage::Invalid => "invalid",
            Stage::Unchecked => "unchecked",
            Stage::Wrong => "wrong",
        };
        write!(f, "{stage}: {}", self.message.replace('\n', " "))
    }
}
