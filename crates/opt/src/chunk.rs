//! One module's way from text to text.

use std::sync::Arc;
use std::time::Instant;

use rustc_hash::FxHashSet;
use shardwright_dialects::CustomRules;
use shardwright_ir::verify::{self, Strictness};
use shardwright_ir::{Body, OpKind, Problem, Severity, SharedText};
use shardwright_queries::Llvm;
use shardwright_syntax::{File, Names, PrintOptions, Release, parse_file, print_file};

use super::passes::Runner;
use super::{Finding, Options, Outcome, locations};

/// After this many diagnostics, the rest tell a reader nothing new.
const MOST_FINDINGS: usize = 100;

/// The text of one module, and what is to be done with it.
pub(super) struct Chunk<'a> {
    pub(super) name: &'a str,
    pub(super) text: &'a SharedText,
    pub(super) first_line: usize,
    pub(super) options: &'a Options,
    pub(super) rules: &'a Arc<CustomRules>,
    /// Unwinds if the file has changed.
    pub(super) poll: &'a dyn Fn(),
}

impl Chunk<'_> {
    /// Adds the module and its timings to `outcome`. The findings count bytes from the chunk's start.
    pub(super) fn run(&self, outcome: &mut Outcome) -> Vec<Finding> {
        let mut clock = Clock { outcome, step: 0 };
        let file = match clock.time("parse", || parse_file(self.text)) {
            Ok(file) => file,
            Err(error) => {
                return vec![Finding {
                    help: error.help,
                    ..Finding::error(error.span, error.message)
                }];
            }
        };
        let mut problems = Vec::new();
        if let Some(text) = self.transform(&file, &mut clock, &mut problems) {
            outcome.text.extend([&text, "\n"]);
        }
        let has_errors = problems.iter().any(is_error);
        let mut seen = FxHashSet::default();
        problems.retain(|problem| match problem.severity {
            Severity::Error => seen.insert((Some(problem.op), problem.message.clone())),
            Severity::Warning => !has_errors && seen.insert((None, problem.message.clone())),
        });
        let finding = |Problem { severity, op, message, help }| Finding {
            severity,
            anchor: file.parsed.map.op(op),
            message: respelled(message, file.parsed.releases.preferred()),
            help,
        };
        problems.into_iter().take(MOST_FINDINGS).map(finding).collect()
    }

    /// The printed module, unless one of `problems` is an error. They are at ops of `file`.
    fn transform(
        &self,
        file: &File,
        clock: &mut Clock,
        problems: &mut Vec<Problem>,
    ) -> Option<String> {
        let options = self.options;
        *problems = clock.time("verify", || verify::module(&file.parsed.body, Strictness::Lenient));
        if problems.iter().any(is_error) {
            return None;
        }
        let source = file.parsed.releases.preferred();
        let release = options.llvm.map_or(source, Llvm::release);
        let mut runner = Runner { rules: self.rules, source, target: release, problems };
        let mut changed = None;
        for pass in &options.passes {
            (self.poll)();
            let body = changed.as_ref().unwrap_or(&file.parsed.body);
            let body = changed.insert(clock.time(pass.name(), || runner.run(body, pass.action))?);
            if options.verify_each
                && let Some(fault) = clock.time("verify", || fault(body, pass.name()))
            {
                runner.problems.push(fault);
                return None;
            }
        }
        let print = PrintOptions {
            release,
            generic: options.generic,
            locations: options.locations,
            names: Names::Upstream,
            aliases: &file.aliases,
        };
        let body = changed.as_ref().unwrap_or(&file.parsed.body);
        let printed = clock.time("print", || {
            let located = options
                .locations
                .then(|| locations::complete(body, file, self.name, self.text, self.first_line));
            let body = located.as_ref().unwrap_or(body);
            print_file(file, body, &print).map_err(|problem| problem.at_origin(body))
        });
        printed.map_err(|problem| problems.push(problem)).ok()
    }
}

fn is_error(problem: &Problem) -> bool {
    problem.severity == Severity::Error
}

/// `message`, with each op that it quotes called as `release` calls it.
fn respelled(message: String, release: Release) -> String {
    let renamed = OpKind::ALL.iter().filter(|&&kind| release.op_name(kind) != kind.name());
    renamed.fold(message, |message, &kind| {
        message.replace(&format!("`{}`", kind.name()), &format!("`{}`", release.op_name(kind)))
    })
}

/// The first error in what `pass` has written.
fn fault(body: &Body, pass: &str) -> Option<Problem> {
    let problem = verify::module(body, Strictness::Lenient).into_iter().find(is_error)?;
    let message = format!("internal error: after `{pass}`, {}", problem.message);
    let help = "this is a bug in Shardwright; please report it with this input";
    Some(Problem::error(body.origin(problem.op), message).with_help(help))
}

/// Adds the time of each step to that of the same step of earlier chunks.
struct Clock<'a> {
    outcome: &'a mut Outcome,
    step: usize,
}

impl Clock<'_> {
    fn time<R>(&mut self, name: &'static str, work: impl FnOnce() -> R) -> R {
        let (start, result) = (Instant::now(), work());
        match self.outcome.timings.get_mut(self.step) {
            Some(timing) => timing.1 += start.elapsed(),
            None => self.outcome.timings.push((name, start.elapsed())),
        }
        self.step += 1;
        result
    }
}
