//! How time and memory grow with the input. Each run is a process of its own, from file to file.

use std::ffi::OsString;
use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::modules::{self, LAYER_OPS, layered};
use super::{memory, timed, verdict};

const RUNS: usize = 3;
/// The most that ten times the input may cost.
const MOST_GROWTH: f64 = 12.0;
/// The most that 4,096 times the devices may cost. It allows for noise only.
const MOST_FOR_DEVICES: f64 = 1.25;
const WEIGHT_BYTES: usize = 1_000_000_000;
/// The most that weights may cost: in time beside a copy of the file, and in memory beside its size.
const MOST_FOR_WEIGHTS: f64 = 2.0;

#[derive(Clone, Copy)]
struct Cost {
    seconds: f64,
    bytes: f64,
}

/// Prints the table, and returns whether each ratio is within its limit.
pub(super) fn run() -> Result<bool> {
    let folder = tempfile::tempdir()?;
    let input = &folder.path().join("module.mlir");
    println!("\nScale{:>53}{:>34}", "time", "memory");
    let mut holds = true;
    let mut grow = |name: &str, usual: usize, module: fn(usize) -> String| -> Result<()> {
        let costs = [cost(input, module(usual))?, cost(input, module(10 * usual))?];
        holds &= compare(&format!("{name}, {usual} to {}", 10 * usual), costs, MOST_GROWTH);
        Ok(())
    };
    grow("ops", 100_000, |ops| layered(1, ops / LAYER_OPS, "2x4"))?;
    grow("functions", 1_000, |count| layered(count, 4, "2x4"))?;
    grow("arguments", 20_000, modules::arguments)?;
    grow("users", 50_000, modules::users)?;
    grow("call depth", 1_000, modules::calls)?;

    let on_grid = |grid| cost(input, layered(500, 8, grid));
    let costs = [on_grid("2x2x2x2")?, on_grid("16x16x16x16")?];
    holds &= compare("2x2x2x2 to 16x16x16x16", costs, MOST_FOR_DEVICES);

    let weights = cost(input, modules::weights(WEIGHT_BYTES))?;
    let (copied, time) = timed(|| fs::write(input.with_extension("copy"), fs::read(input)?));
    let copy = copied.map(|()| Cost { seconds: time.as_secs_f64(), bytes: WEIGHT_BYTES as f64 })?;
    Ok(holds & compare("a copy to 1 GB of weights", [copy, weights], MOST_FOR_WEIGHTS))
}

/// Partitions `input`, and prints the [`Cost`].
pub(super) fn once(input: &Path) -> Result<()> {
    let output = input.with_extension("out");
    let words = ["shardwright".as_ref(), "partition".as_ref(), input, "-o".as_ref(), &output];
    let (status, time) = timed(|| shardwright::run(words.map(OsString::from)));
    ensure!(status == 0, "partitioning has failed");
    println!("{} {}", time.as_secs_f64(), memory("VmHWM")?);
    Ok(fs::remove_file(output)?)
}

/// The least of a few runs on `module`, which is written to `input`.
fn cost(input: &Path, module: String) -> Result<Cost> {
    fs::write(input, module)?;
    let mut least = Cost { seconds: f64::MAX, bytes: f64::MAX };
    for _ in 0..RUNS {
        let run =
            Command::new(std::env::current_exe()?).args(["bench", "once"]).arg(input).output()?;
        ensure!(run.status.success(), "{}", String::from_utf8_lossy(&run.stderr));
        let report = String::from_utf8(run.stdout)?;
        let (seconds, bytes) = report.trim().split_once(' ').context("the run has no report")?;
        least.seconds = least.seconds.min(seconds.parse()?);
        least.bytes = least.bytes.min(bytes.parse()?);
    }
    Ok(least)
}

fn compare(name: &str, [small, large]: [Cost; 2], most: f64) -> bool {
    let (time, space) = (large.seconds / small.seconds, large.bytes / small.bytes);
    let holds = time.max(space) <= most;
    println!(
        "  {name:<28}{:7.0} to {:5.0} ms {time:5.1}x {:12.0} to {:5.0} MB {space:5.1}x{}",
        small.seconds * 1e3,
        large.seconds * 1e3,
        small.bytes / 1e6,
        large.bytes / 1e6,
        verdict(holds),
    );
    holds
}
