//! What an edit recomputes, and that the answers are always those of a cold run.

mod dataflow_edits;
mod granularity;
mod lifecycle;
mod questions;
mod random_edits;

use std::fmt::Write;

use shardwright_engine::{Engine, Error, FileId, Options, Snapshot};

/// Two grids, a private callee, and functions that have nothing to do with one another.
const CALLS: &str = include_str!("modules/calls.mlir");

/// One file in an engine of its own, with a copy of its text to find things in.
struct Session {
    engine: Engine,
    file: FileId,
    text: String,
}

impl Session {
    fn new(text: &str) -> Session {
        Session::with(text, Options::default().segment_size, 2)
    }

    fn with(text: &str, segment_size: usize, threads: usize) -> Session {
        let mut options = Options::default();
        (options.segment_size, options.threads) = (segment_size, threads);
        let mut engine = Engine::with_options(options);
        Session { file: engine.open("model.mlir", text), engine, text: text.to_owned() }
    }

    fn snapshot(&self) -> Snapshot {
        self.engine.snapshot(self.file).unwrap()
    }

    /// Replaces the first `old` by `new`.
    fn edit(&mut self, old: &str, new: &str) {
        let start = self.text.find(old).unwrap_or_else(|| panic!("the text has no `{old}`"));
        self.engine.edit(self.file, start..start + old.len(), new).unwrap();
        self.text.replace_range(start..start + old.len(), new);
    }
}

/// The output with its warnings, or the errors, with all that a user can see of them.
fn outcome(snapshot: &Snapshot) -> String {
    match snapshot.output() {
        Ok(output) => format!("{output}{:#?}\n{} fallbacks", output.warnings(), output.fallbacks()),
        Err(Error::Invalid(diagnostics)) => format!("{diagnostics:#?}"),
        Err(error) => panic!("{error}"),
    }
}

/// The queries that have run since the last edit.
fn recomputed(session: &Session) -> String {
    let queries = session.snapshot().recomputed().unwrap();
    let counts = Vec::from_iter(queries.iter().map(|(name, count)| format!("{name} {count}")));
    counts.chunks(6).map(|line| line.join(", ")).collect::<Vec<_>>().join("\n")
}

/// One function of `layers` layers, each with a weight of its own.
fn chain(layers: usize) -> String {
    let ty = "tensor<8x8xf32>";
    let weights: String = (0..layers).map(|n| format!(", %w{n}: {ty}")).collect();
    let mut text = format!(
        "shard.grid @grid(shape = 2x2)
func.func @main(%x: {ty}{weights}) -> {ty} {{
  %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %columns = shard.sharding @grid split_axes = [[], [1]] : !shard.sharding
  %inner = shard.sharding @grid split_axes = [[1]] : !shard.sharding
  %h0 = shard.shard %x to %rows : {ty}\n"
    );
    for n in 0..layers {
        writeln!(
            text,
            "  %u{n} = shard.shard %w{n} to %inner : {ty}
  %c{n} = arith.constant {n}.5 : f32
  %e{n} = tensor.empty() : {ty}
  %z{n} = linalg.fill ins(%c{n} : f32) outs(%e{n} : {ty}) -> {ty}
  %m{n} = linalg.matmul ins(%h{n}, %u{n} : {ty}, {ty}) outs(%z{n} : {ty}) -> {ty}
  %t{n} = math.tanh %m{n} : {ty}
  %h{} = shard.shard %t{n} to %rows : {ty}",
            n + 1
        )
        .unwrap();
    }
    text + &format!("  return %h{layers} : {ty}\n}}\n")
}

/// `SHARDWRIGHT_SEEDS=100..5000` lets the property tests try other seeds than the usual few.
fn seeds() -> std::ops::Range<u64> {
    let seeds = std::env::var("SHARDWRIGHT_SEEDS").unwrap_or_else(|_| "0..12".to_owned());
    let (first, end) = seeds.split_once("..").expect("a range such as 0..100");
    first.parse().unwrap()..end.parse().unwrap()
}
