//! `cargo xtask plans`: the planner against exhaustive search, on small random programs.

use std::fmt::Write;

use anyhow::{Result, ensure};
use fastrand::Rng;
use shardwright_engine::explain::Settings;
use shardwright_engine::planning::Goal;
use shardwright_engine::{Engine, FileId, Options, Plan, machine_named};

/// How much slower than the best a plan may be, and the share of programs on which it may be slower still.
const TOLERANCE: f64 = 0.01;
/// Among plans this close in step time, the best is the one with the least work and communication.
const AS_QUICK: f64 = 0.02;

/// Compare found plans with the best of all layouts of the arguments and results, on all grids.
#[derive(clap::Args)]
pub(crate) struct Arguments {
    /// How many programs to try.
    #[arg(long, default_value_t = 1000)]
    count: u64,
    /// The seed of the first program. Each later one has the next seed.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// Print each program whose plan is not the best, with both plans.
    #[arg(long)]
    verbose: bool,
}

pub(crate) fn run(&Arguments { count, seed, verbose }: &Arguments) -> Result<()> {
    let mut options = Options::default();
    options.threads = 1;
    let (mut engine, mut misses) = (Engine::with_options(options), 0);
    for seed in (0..count).map(|number| seed.wrapping_add(number)) {
        if let Some(miss) = compare(&mut engine, seed)? {
            println!(
                "seed {seed}: {}",
                if verbose { &miss } else { miss.lines().next().unwrap_or("") }
            );
            misses += 1;
        }
    }
    println!(
        "{} of {count} plans are within 1% of the best, and none is over its cap",
        count - misses
    );
    ensure!(misses as f64 <= (TOLERANCE * count as f64).ceil(), "too many plans are not");
    Ok(())
}

/// The figures of a plan.
#[derive(Clone, Copy, Debug)]
struct Price {
    step: f64,
    serial: f64,
    peak: u64,
}

fn price(engine: &mut Engine, file: FileId, plan: Plan) -> Result<Price> {
    engine.set_plan(file, Some(plan))?;
    let report = engine.snapshot(file)?.explain("main", &Settings::default())?;
    let (step, hidden) = report.time.map_or((0.0, 0.0), |it| (it.step_seconds, it.hidden_seconds));
    Ok(Price { step, serial: step + hidden, peak: report.memory.peak_bytes })
}

/// How the plan for the program of `seed` falls short, if it does.
fn compare(engine: &mut Engine, seed: u64) -> Result<Option<String>> {
    let mut random = Rng::with_seed(seed);
    let machine = machine_named(["h100", "a100", "tpu-v5p", "cpu"][random.usize(..4)])?;
    // A grid of two axes has many more layouts, so its programs have fewer arguments.
    let (devices, arguments) = [(2, 2), (2, 3), (3, 3), (2, 4), (4, 2)][random.usize(..5)];
    let text = program(&mut random, arguments);
    let file = engine.open("program.mlir", text.clone());
    engine.set_machine(file, Some(machine.clone()))?;
    let mut all = Vec::new();
    for plan in all_plans(devices, arguments) {
        all.push((price(engine, file, Plan::parse("plan.toml", plan.clone())?)?, plan));
    }
    // Every other cap is tight: some plan meets it exactly, and at most a quarter of them do.
    all.sort_by_key(|it| it.0.peak);
    let cap = all[if random.bool() { random.usize(..all.len() / 4) } else { all.len() - 1 }].0.peak;
    all.retain(|it| it.0.peak <= cap);
    let least = all.iter().map(|it| it.0.step).fold(f64::INFINITY, f64::min);
    all.retain(|it| it.0.step <= (1.0 + AS_QUICK) * least);
    all.sort_by(|a, b| a.0.serial.total_cmp(&b.0.serial));
    let (best, best_plan) = &all[0];

    engine.set_plan(file, None)?;
    let mut goal = Goal::new(machine);
    (goal.devices, goal.memory) = (Some(devices), Some(cap));
    let found = engine.snapshot(file)?.find_plan(&goal, &|_| {});
    let miss = match found {
        Err(error) => Some(error.to_string()),
        Ok(found) => {
            let own = price(engine, file, found.plan)?;
            ensure!(own.peak <= cap, "seed {seed}: the plan is over its cap");
            let promise = &found.choices[0];
            let is_kept = (own.step, own.peak) == (promise.step_seconds, promise.peak_bytes);
            ensure!(is_kept, "seed {seed}: the plan gives {own:?}, and not {promise:?}");
            let is_good = own.step <= (1.0 + TOLERANCE) * best.step
                || own.step <= (1.0 + AS_QUICK) * least && own.serial <= best.serial;
            (!is_good)
                .then(|| format!("{:.3} times the best\n{}", own.step / best.step, found.text))
        }
    };
    engine.close(file)?;
    Ok(miss.map(|miss| format!("{miss}\n{best:?}\n{best_plan}\n{text}")))
}

/// Each way to lay out `arguments` matrices and one result.
fn all_plans(devices: u64, arguments: usize) -> Vec<String> {
    let line =
        (format!("axes = ['a'], shape = [{devices}]"), vec!["[]", "[['a'], []]", "[[], ['a']]"]);
    let plane = [
        "[]",
        "[['a'], []]",
        "[[], ['a']]",
        "[['b'], []]",
        "[[], ['b']]",
        "[['a'], ['b']]",
        "[['b'], ['a']]",
        "[['a', 'b'], []]",
        "[[], ['a', 'b']]",
    ];
    let (grid, splits) = match devices {
        4 => ("axes = ['a', 'b'], shape = [2, 2]".to_owned(), plane.to_vec()),
        _ => line,
    };
    let mut plans = vec![format!("version = 1\ngrid = {{ {grid} }}\n")];
    for port in (0..arguments).map(|it| format!("arguments = {it}")).chain(["results = 0".into()]) {
        let entries =
            Vec::from_iter(splits.iter().map(|it| format!("[[shard]]\n{port}\nsplit = {it}\n")));
        plans = plans
            .iter()
            .flat_map(|plan| entries.iter().map(move |it| format!("{plan}{it}")))
            .collect();
    }
    plans
}

/// A chain of ops on matrices, which takes in each of `arguments` and reads some values twice.
fn program(random: &mut Rng, arguments: usize) -> String {
    let size = |random: &mut Rng| [12, 96, 768, 3072, 12288][random.usize(..5)];
    let ty = |[rows, columns]: [usize; 2]| format!("tensor<{rows}x{columns}xf32>");
    let mut values = vec![("%a0".to_owned(), [size(random), size(random)])];
    let (mut declared, mut body) = (vec![format!("%a0: {}", ty(values[0].1))], String::new());
    let (mut steps, least) = (0, random.usize(2..9));
    while declared.len() < arguments || steps < least {
        let (x, shape) = values[values.len() - 1].clone();
        let (name, t, dim, kind) =
            (format!("%v{steps}"), ty(shape), random.usize(..2), random.usize(..8));
        // The other operand is an earlier value that suits the op, or a new argument.
        let suits = |it: &&(String, [usize; 2])| {
            if kind < 4 { it.1.contains(&shape[dim]) } else { it.1 == shape }
        };
        let earlier = Vec::from_iter(values.iter().filter(suits).cloned());
        let (mut y, mut other) = earlier[random.usize(..earlier.len())].clone();
        if kind < 5 && declared.len() < arguments && random.usize(..4) > 0 {
            (y, other) = (format!("%a{}", declared.len()), shape);
            if kind < 4 {
                other = [shape[dim], size(random)];
                other.rotate_left(random.usize(..2));
            }
            declared.push(format!("{y}: {}", ty(other)));
            values.push((y.clone(), other));
        }
        let mut result = shape;
        let op = match kind {
            0..4 => {
                let at = usize::from(other[0] != shape[dim]);
                result = [shape[1 - dim], other[1 - at]];
                let (u, r) = (ty(other), ty(result));
                format!(
                    "dot_general {x}, {y}, contracting_dims = [{dim}] x [{at}] : ({t}, {u}) -> {r}"
                )
            }
            4 => format!("multiply {x}, {y} : {t}"),
            5 => format!("tanh {x} : {t}"),
            6 => {
                result.reverse();
                format!("transpose {x}, dims = [1, 0] : ({t}) -> {}", ty(result))
            }
            _ => {
                let (kept, row) = (1 - dim, format!("tensor<{}xf32>", shape[1 - dim]));
                _ = writeln!(
                    body,
                    "{name}s = stablehlo.reduce({x} init: %zero) applies stablehlo.add \
                     across dimensions = [{dim}] : ({t}, tensor<f32>) -> {row}\n\
                     {name}b = stablehlo.broadcast_in_dim {name}s, dims = [{kept}] : ({row}) -> {t}"
                );
                format!("divide {x}, {name}b : {t}")
            }
        };
        _ = writeln!(body, "{name} = stablehlo.{op}");
        values.push((name, result));
        steps += 1;
    }
    let (last, t) = (&values[values.len() - 1].0, ty(values[values.len() - 1].1));
    format!(
        "func.func @main({}) -> {t} {{\n%zero = stablehlo.constant dense<0.0> : tensor<f32>\n\
         {body}return {last} : {t}\n}}\n",
        declared.join(", ")
    )
}

#[test]
fn found_plans_are_as_good_as_any() {
    run(&Arguments { count: 3, seed: 0, verbose: true }).unwrap();
}
