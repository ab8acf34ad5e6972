//! What a local edit costs, as a share of a cold run on the edited text. Both end when the engine
//! has the whole output.

use std::ops::Range;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use shardwright_engine::{Engine, Output};

use super::modules::{LAYER_OPS, layered};
use super::{median, milliseconds, timed, verdict};

const COLD_RUNS: usize = 3;
const EDITS_OF_A_KIND: usize = 41;

/// A kind of edit to one line.
pub(super) struct Kind {
    name: &'static str,
    /// What the line has in it.
    mark: &'static str,
    /// The new text for a line, given a number that no other edit has.
    rewrite: fn(&str, usize) -> String,
}

pub(super) const KINDS: [Kind; 5] = [
    Kind { name: "a comment", mark: "%gate", rewrite: |line, n| format!("  // Note {n}.\n{line}") },
    Kind {
        name: "a constant",
        mark: "%gain =",
        rewrite: |line, n| line.replace(".5", &format!(".5{n}")),
    },
    Kind { name: "another op", mark: "sigmoid", rewrite: |line, _| line.replace("sigmoid", "erf") },
    Kind { name: "a new op", mark: "tosa.tanh", rewrite: add_op },
    Kind { name: "a layout", mark: "to %major", rewrite: |line, _| line.replace("major", "minor") },
];

/// Passes the result of a unary op through another one.
fn add_op(line: &str, number: usize) -> String {
    let (result, op) = line.split_once(" = ").unwrap_or_default();
    let types = op.split_once(" : ").unwrap_or_default().1;
    format!("  %new{number} = {op}\n{result} = tosa.abs %new{number} : {types}")
}

impl Kind {
    /// The first line that fits from the offset `from` on, and its new text.
    pub(super) fn edit(
        &self,
        text: &str,
        from: usize,
        number: usize,
    ) -> Option<(Range<usize>, String)> {
        let found = from + text[from..].find(self.mark)?;
        let line = text[..found].rfind('\n')? + 1..found + text[found..].find('\n')?;
        Some((line.clone(), (self.rewrite)(&text[line], number)))
    }
}

/// Prints the table, and returns whether each edit is within its limit.
pub(super) fn run() -> Result<bool> {
    let many = measure("1,000 functions", layered(1000, 8, "2x4"), 1.0)?;
    Ok(many & measure("one function of 50,000 ops", layered(1, 50_000 / LAYER_OPS, "2x4"), 15.0)?)
}

fn measure(name: &str, mut text: String, most_percent: f64) -> Result<bool> {
    println!("\nEdits to {name} (limit: {most_percent}%)");
    let (mut engine, mut rng) = (Engine::new(), fastrand::Rng::with_seed(1));
    let file = engine.open(name, &text);
    let mut output = engine.snapshot(file)?.output()?;
    let mut all_hold = true;
    for kind in KINDS {
        let mut times = Vec::new();
        for number in 1..=EDITS_OF_A_KIND {
            let from = rng.usize(..text.len() * 9 / 10);
            let (range, new) = kind.edit(&text, from, number).context("no line fits")?;
            text.replace_range(range.clone(), &new);
            let (result, time) = timed(|| {
                engine.edit(file, range, &new)?;
                engine.snapshot(file)?.output().map(|new| output = new)
            });
            times.push(result.map(|()| time)?);
        }
        let (warm, cold) = (median(times), cold_run(&text, &output)?);
        let percent = 100.0 * warm.div_duration_f64(cold);
        let (warm, cold, holds) = (milliseconds(warm), milliseconds(cold), percent <= most_percent);
        println!("  {:<12}{warm:8.3} of {cold:6.1} ms {percent:6.2}%{}", kind.name, verdict(holds));
        all_hold &= holds;
    }
    Ok(all_hold)
}

/// The time of a cold run on `text`, which must give the output `warm`.
fn cold_run(text: &str, warm: &Output) -> Result<Duration> {
    let mut times = Vec::new();
    for _ in 0..COLD_RUNS {
        let (output, time) = super::cold_run(text, 0)?;
        ensure!(output.to_string() == warm.to_string(), "warm and cold output differ");
        times.push(time);
    }
    Ok(median(times))
}
