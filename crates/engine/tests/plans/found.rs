//! Plans that the planner finds, and the cap on memory.

use std::sync::{Mutex, mpsc};

use shardwright_engine::check::{Options, Verdict};
use shardwright_engine::explain::{Report, Settings};
use shardwright_engine::planning::{Found, Goal, Outcome};
use shardwright_engine::{Engine, Error, Plan, read_machine};

use super::{MODEL, annotated, open, output, plan};

/// A machine so slow that it pays to split the smallest tensors.
fn goal(devices: u64, memory: Option<u64>) -> Goal {
    let slow = "tflops = 1e-6\nmemory_gib = 1\nmemory_gb_per_s = 1\nlink = [{ gb_per_s = 0.01, hop_us = 0 }]";
    let mut goal = Goal::new(read_machine("slow", slow).unwrap());
    (goal.devices, goal.memory) = (Some(devices), memory);
    goal
}

/// A training step of a chain of products, which returns the gradient of each weight.
fn step(layers: usize) -> String {
    let (x, w) = ("tensor<32x32xf32>", "tensor<32x32xf32>");
    let dot = |name: String, a: String, b: String, dims: &str| {
        format!(
            "{name} = stablehlo.dot_general {a}, {b}, contracting_dims = {dims} : ({x}, {w}) -> {x}\n"
        )
    };
    let mut body = String::new();
    for at in 0..layers {
        body += &dot(format!("%h{}", at + 1), format!("%h{at}"), format!("%w{at}"), "[1] x [0]");
    }
    body += &format!("%d{layers} = stablehlo.tanh %h{layers} : {x}\n");
    for at in (0..layers).rev() {
        body += &dot(format!("%g{at}"), format!("%h{at}"), format!("%d{}", at + 1), "[0] x [0]");
        body += &dot(format!("%d{at}"), format!("%d{}", at + 1), format!("%w{at}"), "[1] x [1]");
    }
    let list = |item: &dyn Fn(usize) -> String| Vec::from_iter((0..layers).map(item)).join(", ");
    let (weights, gradients) = (list(&|at| format!("%w{at}: {w}")), list(&|at| format!("%g{at}")));
    let types = list(&|_| w.to_owned());
    format!(
        "func.func @main(%h0: {x}, {weights}) -> ({types}) {{\n{body}return {gradients} : {types}\n}}"
    )
}

fn find(model: &str, partial: Option<Plan>, goal: &Goal) -> Result<Found, Error> {
    let (engine, file) = open(model, partial, 512);
    engine.snapshot(file)?.find_plan(goal, &|_| {})
}

/// The report on the program of `plan`, which must be right.
fn checked(model: &str, plan: Plan) -> Report {
    let (engine, file) = open(model, Some(plan), 512);
    let snapshot = engine.snapshot(file).unwrap();
    assert!(matches!(snapshot.check(Options::default()).unwrap(), Verdict::Right(_)));
    snapshot.explain("main", &Settings::default()).unwrap()
}

#[test]
fn the_text_of_a_found_plan_alone_gives_the_program_that_was_priced() {
    for model in [MODEL, &step(2)] {
        let found = find(model, None, &goal(4, None)).unwrap();
        let report = checked(model, Plan::parse("found.toml", found.text.clone()).unwrap());
        let (choice, seconds) = (&found.choices[0], report.time.unwrap().step_seconds);
        assert_eq!((choice.step_seconds, choice.peak_bytes), (seconds, report.memory.peak_bytes));
        assert!((1.0..2.0).contains(&(seconds / found.lower_bound_seconds)), "{}", found.text);
    }
}

#[test]
fn threads_do_not_change_the_plan() {
    let mut options = shardwright_engine::Options::default();
    options.threads = 3;
    let mut engine = Engine::with_options(options);
    let file = engine.open("model.mlir", MODEL);
    let found = engine.snapshot(file).unwrap().find_plan(&goal(2, None), &|_| {});
    assert_eq!(found.unwrap().text, find(MODEL, None, &goal(2, None)).unwrap().text);
}

#[test]
fn what_the_user_has_fixed_stays_fixed() {
    let layout = |model: &str, partial, value| {
        let found = find(model, partial, &goal(4, None)).unwrap();
        assert_eq!(found.choices[0].shape, [2, 2]);
        let (engine, file) = open(model, Some(found.plan), 512);
        engine.snapshot(file).unwrap().shard_type("main", value).unwrap()
    };
    let partial = plan("[[shard]]\narguments = 'x'\nsplit = [[], ['model']]");
    assert_eq!(layout(MODEL, Some(partial), "x"), "tensor<8x2xf32>");
    assert_eq!(layout(&annotated("2x2", "[[], [0, 1]]"), None, "x"), "tensor<8x1xf32>");
    let error = find(MODEL, Some(plan("")), &goal(8, None)).unwrap_err().to_string();
    assert!(error.contains("must be 4, not 8"), "{error}");
}

#[test]
fn a_cap_that_nothing_meets_says_how_many_devices_would_do() {
    let (model, goal) = (step(2), goal(1, Some(10_000)));
    let error = find(&model, None, &goal).unwrap_err().to_string();
    for part in ["the least that a device holds", "32x32xf32", "4 devices would do"] {
        assert!(error.contains(part), "{error}");
    }
    let (engine, file) = open(&model, None, 512);
    let outcomes = engine.snapshot(file).unwrap().find_plans(&goal, &[1, 4], &|_| {}).unwrap();
    let [Outcome::Exceeds(_), Outcome::Fits(found)] = &outcomes[..] else { panic!("{outcomes:?}") };
    assert!(checked(&model, found.plan.clone()).memory.peak_bytes <= 10_000);
}

#[test]
fn a_search_can_be_cancelled() {
    // It has hundreds of partitions ahead of it when it first reports.
    let (mut engine, file) = open(&step(2), None, 512);
    let (snapshot, (started, has_started)) = (engine.snapshot(file).unwrap(), mpsc::channel());
    let started = Mutex::new(started);
    let search = std::thread::spawn(move || {
        snapshot.find_plan(&goal(16, None), &|_| _ = started.lock().unwrap().send(()))
    });
    has_started.recv().unwrap();
    engine.cancel(file).unwrap();
    assert!(matches!(search.join().unwrap(), Err(Error::Cancelled)));
}

#[test]
fn a_partition_gets_leaner_until_it_meets_its_cap() {
    let sharded =
        "[[shard]]\narguments = '*'\nresults = { start = 0 }\nsplit = [['data', 'model'], []]";
    let model = step(8);
    let under = |cap: u64| {
        let text = super::plan_text(&format!("memory = {cap}\n{sharded}"));
        Plan::parse("plan.toml", text).unwrap()
    };
    let free = checked(&model, plan(sharded)).memory.peak_bytes;
    assert!(checked(&model, under(free * 2 / 3)).memory.peak_bytes <= free * 2 / 3);
    let (engine, file) = open(&model, Some(under(1000)), 512);
    let error = output(&engine, file).unwrap_err().to_string();
    assert!(error.contains("least") && error.contains("8x32xf32"), "{error}");
}

#[test]
fn a_plan_keeps_the_order_of_the_devices() {
    let mesh = r#"sdy.mesh @mesh = <["x"=2], device_ids=[1, 0]>"#;
    let model = format!("{mesh}\n{}", step(1));
    checked(&model, find(&model, None, &goal(2, None)).unwrap().plan);
}
