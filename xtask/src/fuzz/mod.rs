//! `cargo xtask fuzz`: random programs, each of which must partition and check.

mod families;
mod generator;
mod program;
mod shrink;
mod stablehlo;
mod trial;

use std::collections::BTreeMap;
use std::fs;
use std::num::NonZero;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::thread;

use anyhow::{Context, Result, ensure};

use program::Program;
use shrink::shrink;
use trial::Tester;

/// Partition and check random programs, and shrink those that fail.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How many programs to try.
    #[arg(long, default_value_t = 10_000)]
    count: u64,
    /// The seed of the first program. Each later one has the next seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Write StableHLO with sdy annotations.
    #[arg(long)]
    stablehlo: bool,
    /// Partition for this built-in machine, and so with a schedule.
    #[arg(long, value_name = "NAME")]
    machine: Option<String>,
    /// Complete each program's annotations with the planner, and check the plan.
    #[arg(long, requires = "machine")]
    plan: bool,
    /// Where each failing program is saved, shrunk, as SEED.mlir.
    #[arg(long, value_name = "FOLDER", default_value = "target/fuzz")]
    failures: PathBuf,
    /// Save failing programs as they were generated.
    #[arg(long)]
    no_shrink: bool,
    /// Write a sample of the programs to inputs/ and their partitions to outputs/ in this folder.
    #[arg(long, value_name = "FOLDER")]
    sample: Option<PathBuf>,
    /// How many programs the sample has, at even distances.
    #[arg(long, default_value = "1000", requires = "sample")]
    sample_size: NonZero<u64>,
    /// The number of threads [default: one per core].
    #[arg(short, long)]
    jobs: Option<NonZero<usize>>,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    // The engine reports a panic as a diagnostic.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        let usual = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |info| match info.location() {
            Some(place) if !place.file().starts_with("xtask") => {}
            _ => usual(info),
        }));
    }
    let machine =
        arguments.machine.as_deref().map(shardwright_engine::machine_named).transpose()?;
    let next = AtomicU64::new(0);
    let work = || -> Result<Vec<(String, u64)>> {
        let (mut tester, mut failures) = (Tester::new(machine.clone(), arguments.plan), Vec::new());
        let numbers = std::iter::repeat_with(|| next.fetch_add(1, Ordering::Relaxed));
        for number in numbers.take_while(|&number| number < arguments.count) {
            if number > 0 && number.is_multiple_of(5000) {
                eprintln!("{number} of {} programs", arguments.count);
            }
            failures.extend(try_program(&mut tester, number, arguments)?);
        }
        Ok(failures)
    };
    // These are no rayon threads, which would start another program while they wait for the engine.
    let jobs = arguments.jobs.map_or_else(thread::available_parallelism, Ok)?.get();
    let finished: Vec<_> = thread::scope(|scope| {
        let workers: Vec<_> = (0..jobs).map(|_| scope.spawn(work)).collect();
        workers.into_iter().map(|worker| worker.join()).collect()
    });
    let mut seeds_by_kind = BTreeMap::<String, Vec<u64>>::new();
    for failures in finished {
        for (kind, seed) in failures.ok().context("a thread panicked")?? {
            seeds_by_kind.entry(kind).or_default().push(seed);
        }
    }
    for (kind, seeds) in &seeds_by_kind {
        println!("{:6} {kind} (such as seed {})", seeds.len(), seeds[0]);
    }
    let failed: usize = seeds_by_kind.values().map(Vec::len).sum();
    ensure!(
        failed == 0,
        "{failed} of {} programs fail; see {}",
        arguments.count,
        arguments.failures.display()
    );
    println!("{} programs pass", arguments.count);
    Ok(())
}

/// The program with this seed.
fn generate(seed: u64, is_stablehlo: bool) -> Program {
    let families = if is_stablehlo { stablehlo::FAMILIES } else { families::FAMILIES };
    generator::generate(seed, families, is_stablehlo)
}

/// The kind of failure of the program with this number, and its seed.
fn try_program(
    tester: &mut Tester,
    number: u64,
    arguments: &Arguments,
) -> Result<Option<(String, u64)>> {
    let seed = arguments.seed.wrapping_add(number);
    let save = |folder: PathBuf, text: &str| {
        let written = fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(format!("{seed}.mlir")), text));
        written.with_context(|| format!("cannot write to {}", folder.display()))
    };
    let mut program = generate(seed, arguments.stablehlo);
    let text = program.to_string();
    if let Some(folder) = &arguments.sample
        && number.is_multiple_of((arguments.count / arguments.sample_size).max(1))
    {
        save(folder.join("inputs"), &program.for_other_tools())?;
        if let Some(output) = tester.partition(&text) {
            save(folder.join("outputs"), &output)?;
        }
    }
    let Err(mut failure) = tester.check(&text) else { return Ok(None) };
    let kind = failure.kind();
    if !arguments.no_shrink {
        program = shrink(program, |smaller| match tester.check(&smaller.to_string()) {
            Err(other) if other.kind() == kind => {
                failure = other;
                true
            }
            _ => false,
        });
    }
    println!("seed {seed}: {failure} [{}]", program.op_names().join(" "));
    save(arguments.failures.clone(), &format!("// {failure}\n{program}"))?;
    Ok(Some((kind, seed)))
}

#[cfg(test)]
mod tests {
    use super::{Tester, generate};

    #[test]
    fn generated_programs_check() {
        let mut tester = Tester::new(None, false);
        let failure = |(seed, is_stablehlo)| {
            let failure = tester.check(&generate(seed, is_stablehlo).to_string()).err()?;
            Some(format!(
                "seed {seed}{}: {failure}",
                if is_stablehlo { " --stablehlo" } else { "" }
            ))
        };
        let cases = (0..300).flat_map(|seed| [(seed, false), (seed, true)]);
        let failures: Vec<String> = cases.filter_map(failure).collect();
        assert!(
            failures.is_empty(),
            "see `cargo xtask fuzz --count 300`:\n{}",
            failures.join("\n")
        );
    }
}
