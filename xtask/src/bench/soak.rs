//! `cargo xtask soak`: memory must stay flat over many edits.

use anyhow::{Result, ensure};
use fastrand::Rng;
use shardwright_engine::{Engine, Error, Options};

use super::edits::KINDS;
use super::{memory, modules};

/// The most memory at the end, beside that after a tenth of the edits.
const MOST_GROWTH: f64 = 1.1;
/// After this many edits the text is the first one again, so that the module does not grow.
const ROUND: usize = 16;
const FUNCTIONS: usize = 40;

/// Edit one module many times, and check that memory stays flat.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// The number of edits, each followed by a build.
    #[arg(long, default_value_t = 100_000, value_parser = clap::value_parser!(u32).range(10..))]
    edits: u32,
}

pub(crate) fn run(arguments: &Arguments) -> Result<()> {
    let functions = (0..FUNCTIONS).map(|n| modules::function(n, if n % 10 == 0 { 30 } else { 4 }));
    let first = modules::calls(4) + &functions.collect::<String>();
    let mut options = Options::default();
    options.segment_size = 64;
    let (mut engine, mut rng) = (Engine::with_options(options), Rng::with_seed(1));
    let mut text = first.clone();
    let file = engine.open("soak.mlir", &text);
    let (mut samples, mut failures) = (Vec::new(), 0);
    let edits = arguments.edits as usize;
    for number in 1..=edits {
        match number % ROUND {
            0 => text.clone_from(&first),
            _ => change(&mut text, &mut rng, number),
        }
        engine.replace(file, &text)?;
        match engine.snapshot(file)?.output() {
            Err(Error::Invalid(_)) => failures += 1,
            result => drop(result?),
        }
        if number % (edits / 10) == 0 {
            samples.push(memory("VmRSS")?);
            println!("{number:>8} edits {:8.1} MB", samples[samples.len() - 1] / 1e6);
        }
    }
    ensure!(failures < edits / 2, "most edits have left the module broken");
    let growth = samples[samples.len() - 1] / samples[0];
    println!("{failures} builds had errors; memory is {growth:.3} times that after a tenth");
    ensure!(growth <= MOST_GROWTH, "memory has grown by more than a tenth");
    Ok(())
}

/// Makes an edit. Most bring a name, a size or a constant that the engine has never seen.
fn change(text: &mut String, rng: &mut Rng, number: usize) {
    let from = rng.usize(..text.len());
    match rng.u8(..40) {
        _ if number % ROUND == ROUND - 1 => text.insert(from, ['{', '}', '"', '%'][rng.usize(..4)]),
        0 => *text = text.replace("@grid", &format!("@grid{number}")),
        1 => *text = text.replace("shape = 2x4", &format!("shape = {number}x4")),
        2 => *text = text.replace("@level2", &format!("@level2_{number}")),
        3 => *text = text.replace("<64x64x", &format!("<{}x64x", 2 * number)),
        4 => *text = text.replacen("[[0]]", ["[[1]]", "[[], [0]]", "[[1], [0]]"][number % 3], 1),
        5 => *text += &modules::function(FUNCTIONS + number, 3),
        _ => {
            if let Some((line, new)) = KINDS[rng.usize(..KINDS.len())].edit(text, from, number) {
                text.replace_range(line, &new);
            }
        }
    }
}
