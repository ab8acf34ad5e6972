//! Tests of reading and printing.

mod errors;
mod pieces;
mod releases;
mod repeats;
mod round_trip;
mod stablehlo;

use shardwright_syntax::{Aliases, File, Names, PrintOptions, Release, parse_file, print_file};

/// Most custom forms, exactly as they are printed.
const OPS: &str = include_str!("data/ops.mlir");
/// The same for StableHLO, CHLO and sdy.
const HLO: &str = include_str!("data/stablehlo.mlir");

fn read(text: &str) -> File {
    parse_file(&text.into()).unwrap_or_else(|error| panic!("{error:?} in\n{text}"))
}

fn options(aliases: &Aliases) -> PrintOptions<'_> {
    let release = Release::Llvm22;
    PrintOptions { release, generic: false, locations: false, names: Names::Source, aliases }
}

/// `text` as it prints with `change` made to the options, or what the release cannot say.
fn reprint(text: &str, change: impl FnOnce(&mut PrintOptions<'_>)) -> String {
    let file = read(text);
    let mut options =
        PrintOptions { release: file.parsed.releases.preferred(), ..options(&file.aliases) };
    change(&mut options);
    print_file(&file, &file.parsed.body, &options).unwrap_or_else(|problem| problem.message)
}
