//! Any plan is applied or refused, and the output is valid. A names file may follow it after a NUL.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shardwright_engine::Plan;
use shardwright_fuzz::{assert_valid, with_file};

const MODEL: &str = include_str!("../model.mlir");

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shardwright_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|data: &[u8]| {
    let Ok(text) = str::from_utf8(data) else { return };
    let (text, names) = text.split_once('\0').unwrap_or((text, "x\nup.weight\nup.bias\nscale\n"));
    let Ok(mut plan) = Plan::parse("plan.toml", text) else { return };
    if plan.names_file().is_some() {
        plan = plan.with_names(names);
    }
    with_file(MODEL, false, |engine, file| {
        engine.set_plan(file, Some(plan)).unwrap();
        if let Ok(output) = engine.snapshot(file).unwrap().output() {
            assert_valid(&output.to_string());
        }
    });
});
