//! `Snapshot::opt`.

mod driver;
mod passes;

use expect_test::Expect;
use shardwright_engine::Engine;
use shardwright_engine::opt::{Options, Outcome, Pass};

fn run(text: &str, pipeline: &str, configure: impl FnOnce(&mut Options)) -> Outcome {
    let mut options = Options::default();
    options.passes = Pass::pipeline(pipeline).unwrap();
    configure(&mut options);
    let mut engine = Engine::new();
    let file = engine.open("in.mlir", text);
    engine.snapshot(file).unwrap().opt(&options).unwrap()
}

/// The diagnostics, and then the text.
fn shown(outcome: &Outcome) -> String {
    let lines = outcome.diagnostics.iter().map(|diagnostic| format!("{diagnostic}\n"));
    lines.collect::<String>() + outcome.text.trim_end() + "\n"
}

fn check(pipeline: &str, text: &str, expected: Expect) {
    expected.assert_eq(&shown(&run(text, pipeline, |_| {})));
}
