//! Any text is partitioned or refused. The output is valid, and does not depend on segments or on edits.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shardwright_engine::{Engine, FileId, mpi};
use shardwright_fuzz::{assert_valid, with_file};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shardwright_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|data: &[u8]| {
    let Ok(text) = str::from_utf8(data) else { return };
    let cold = with_file(text, false, |engine, file| {
        let cold = output(engine, file)?;
        // A refusal is fine here, and a panic is not.
        let _ = engine.snapshot(file).unwrap().mpi_module(&mpi::Options::default());
        Some(cold)
    });
    let Some(cold) = cold else { return };
    assert_valid(&cold);

    let cut = text.floor_char_boundary(text.len() / 2);
    let gap = cut..text.ceil_char_boundary((cut + 40).min(text.len()));
    let edited =
        with_file(&[&text[..gap.start], &text[gap.end..]].concat(), true, |engine, file| {
            output(engine, file);
            engine.edit(file, cut..cut, &text[gap]).unwrap();
            output(engine, file)
        });
    assert_eq!(Some(cold), edited, "segments or edits change the output");
});

fn output(engine: &Engine, file: FileId) -> Option<String> {
    engine.snapshot(file).unwrap().output().ok().map(|output| output.to_string())
}
