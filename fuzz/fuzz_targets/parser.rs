//! Any text is read or refused, and a valid module prints as text that reads back the same.

#![no_main]

use libfuzzer_sys::{fuzz_mutator, fuzz_target};
use shardwright_ir::verify::{self, Strictness};
use shardwright_syntax::{
    Aliases, File, Names, PrintOptions, Release, parse_file, parse_ops, print_file,
};

fuzz_mutator!(|data: &mut [u8], size: usize, max_size: usize, seed: u32| {
    shardwright_fuzz::mutate(data, size, max_size, seed)
});

fuzz_target!(|data: &[u8]| {
    let Ok(text) = str::from_utf8(data) else { return };
    if let Ok(parsed) = parse_ops(&text.into(), &Aliases::default()) {
        verify::ops(&parsed.body, verify::Around::Function);
    }
    let file = match parse_file(&text.into()) {
        Ok(file) => file,
        Err(error) => return assert!(text.get(error.span).is_some(), "the error has no place"),
    };
    if !verify::module(&file.parsed.body, Strictness::Lenient).is_empty() {
        return;
    }
    let release = Release::ALL[text.len() % Release::ALL.len()];
    print(&file, release, false, Names::Upstream);
    for generic in [false, true] {
        let Some(printed) = print(&file, release, generic, Names::Source) else { continue };
        let again = parse_file(&printed.as_str().into());
        let again = again.unwrap_or_else(|error| panic!("unreadable output: {error}\n{printed}"));
        let problems = verify::module(&again.parsed.body, Strictness::Lenient);
        assert!(problems.is_empty(), "invalid output: {problems:?}\n{printed}");
        let [before, after] = [&file, &again].map(|it| print(it, release, false, Names::Upstream));
        assert_eq!(before, after, "the module has changed");
    }
});

fn print(file: &File, release: Release, generic: bool, names: Names) -> Option<String> {
    let locations = names == Names::Source;
    let options = PrintOptions { release, generic, locations, names, aliases: &file.aliases };
    print_file(file, &file.parsed.body, &options).ok()
}
