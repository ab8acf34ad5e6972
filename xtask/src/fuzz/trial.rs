//! Partitions and checks one program, and says what went wrong.

use std::fmt::{self, Display};

use shardwright_engine::check::{Check, Options, Verdict};
use shardwright_engine::planning::Goal;
use shardwright_engine::{Diagnostic, Engine, Error, Machine, Severity, Snapshot};

/// An engine that one thread uses for one program after the other.
pub(super) struct Tester {
    engine: Engine,
    machine: Option<Machine>,
    /// With a machine, one that cuts no function: a schedule moves reshards between segments.
    uncut: Option<Box<Tester>>,
    finds_plans: bool,
}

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
    /// The output depends on where segments end.
    Unstable,
    /// The whole program stops, or the interpreter lacks something.
    Unchecked,
    /// A result differs or a device stops.
    Wrong,
}

impl Tester {
    pub(super) fn new(machine: Option<Machine>, finds_plans: bool) -> Tester {
        let tester = |segment_size, uncut| {
            let mut options = shardwright_engine::Options::default();
            (options.threads, options.segment_size) = (1, segment_size);
            Tester {
                engine: Engine::with_options(options),
                machine: machine.clone(),
                uncut,
                finds_plans,
            }
        };
        // Generated functions are short, and must still be cut into segments.
        tester(8, machine.is_some().then(|| Box::new(tester(usize::MAX, None))))
    }

    pub(super) fn partition(&mut self, text: &str) -> Option<String> {
        self.with_snapshot(text, |snapshot| Some(snapshot.output().ok()?.to_string())).ok()?
    }

    pub(super) fn check(&mut self, text: &str) -> Result<(), Failure> {
        let uncut = self.uncut.as_mut().and_then(|tester| tester.partition(text));
        self.with_snapshot(text, |snapshot| {
            let output =
                snapshot.output().map_err(|error| Failure::of_error(Stage::Refused, error))?;
            if uncut.is_some_and(|uncut| uncut != output.to_string()) {
                let message = "the output differs in one segment".to_owned();
                return Err(Failure { stage: Stage::Unstable, message });
            }
            check(snapshot)
        })
        .map_err(|error| Failure::of_error(Stage::Refused, error))?
    }

    fn with_snapshot<R>(
        &mut self,
        text: &str,
        job: impl FnOnce(&Snapshot) -> R,
    ) -> Result<R, Error> {
        let engine = &mut self.engine;
        let file = engine.open("program.mlir", text);
        let mut prepare = || {
            engine.set_machine(file, self.machine.clone())?;
            if let Some(machine) = self.machine.clone().filter(|_| self.finds_plans) {
                let found = engine.snapshot(file)?.find_plan(&Goal::new(machine), &|_| {})?;
                engine.set_plan(file, Some(found.plan))?;
            }
            engine.snapshot(file)
        };
        let result = prepare().map(|snapshot| job(&snapshot));
        self.engine.close(file)?;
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
            Stage::Unstable => "unstable",
            Stage::Unchecked => "unchecked",
            Stage::Wrong => "wrong",
        };
        write!(f, "{stage}: {}", self.message.replace('\n', " "))
    }
}
