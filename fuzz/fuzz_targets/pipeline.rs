//! Any text is partitioned or refused, and only a valid one is partitioned. The output is valid,
//! and does not depend on segments or on edits.

#![no_main]

use libfuzzer_sys::{Corpus, fuzz_mutator, fuzz_target};
use shardwright_engine::{Engine, FileId, explain, mpi, opt};
use shardwright_fuzz::{assert_valid, with_file};

const PASSES: &str = "func.func(sharding-propagation,shard-partition),canonicalize,cse";

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shardwright_fuzz::mutate(data, size, max_size, seed)
});

// Most changes make a text invalid. If those were kept, few runs would get past the verifier.
fuzz_target!(|data: &[u8]| -> Corpus {
    let Ok(text) = str::from_utf8(data) else { return Corpus::Reject };
    let cold = with_file(text, false, |engine, file| {
        // A refusal is fine for these questions, and a panic is not.
        let snapshot = engine.snapshot(file).unwrap();
        let mut options = opt::Options::default();
        options.passes = opt::Pass::pipeline(PASSES).unwrap();
        for diagnostic in snapshot.opt(&options).unwrap().diagnostics {
            assert!(!diagnostic.message.starts_with("internal error"), "{diagnostic}");
        }
        let cold = output(engine, file)?;
        let _ = snapshot.mpi_module(&mpi::Options::default());
        let _ = snapshot.explain("main", &explain::Settings::default());
        Some(cold)
    });
    let Some(cold) = cold else { return Corpus::Reject };
    assert_valid(text);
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
    Corpus::Keep
});

fn output(engine: &Engine, file: FileId) -> Option<String> {
    engine.snapshot(file).unwrap().output().ok().map(|output| output.to_string())
}
