//! What the fuzz targets share.

use std::cell::RefCell;
use std::ops::Range;

use fastrand::Rng;
use shardwright_engine::{Engine, FileId, Options};

/// Numbers at which sizes, axes and counts go wrong.
const NUMBERS: [&str; 16] = [
    "0",
    "1",
    "2",
    "3",
    "5",
    "7",
    "-1",
    "?",
    "33",
    "32768",
    "16777216",
    "2147483648",
    "4294967296",
    "72057594037927936",
    "9223372036854775807",
    "-9223372036854775808",
];

thread_local! {
    /// One engine with whole functions, and one that cuts them wherever it can.
    static ENGINES: RefCell<[Engine; 2]> = RefCell::new([512, 1].map(|segment_size| {
        let mut options = Options::default();
        (options.threads, options.segment_size) = (1, segment_size);
        Engine::with_options(options)
    }));
}

/// Runs `ask` on `text`, in an engine with small segments if `is_cut`.
pub fn with_file<T>(text: &str, is_cut: bool, ask: impl FnOnce(&mut Engine, FileId) -> T) -> T {
    ENGINES.with_borrow_mut(|engines| {
        let engine = &mut engines[if is_cut { 1 } else { 0 }];
        let file = engine.open("fuzz.mlir", text);
        let answer = ask(engine, file);
        engine.close(file).expect("the file is open");
        answer
    })
}

/// Panics unless `text` is a valid module.
pub fn assert_valid(text: &str) {
    use shardwright_ir::verify::{Strictness, module};
    let file = shardwright_syntax::parse_file(&text.into());
    let file = file.unwrap_or_else(|error| panic!("unreadable output: {error}\n{text}"));
    if let Some(problem) = module(&file.parsed.body, Strictness::Strict).first() {
        panic!("invalid output: {}\n{text}", problem.message);
    }
}

/// Changes whole numbers, words and lines, which keeps a text readable far more often than changing bytes.
pub fn mutate(data: &mut [u8], size: usize, max_size: usize, seed: u32) -> usize {
    let mut random = Rng::with_seed(seed.into());
    let text = str::from_utf8(&data[..size]).ok().filter(|_| random.u8(..4) > 0);
    match text.and_then(|text| changed(text, &mut random)).filter(|new| new.len() <= max_size) {
        Some(new) => {
            data[..new.len()].copy_from_slice(new.as_bytes());
            new.len()
        }
        None => libfuzzer_sys::fuzzer_mutate(data, size, max_size),
    }
}

fn changed(text: &str, random: &mut Rng) -> Option<String> {
    let class: fn(char) -> bool = match random.u8(..8) {
        0..3 => |c| c.is_ascii_digit(),
        3..6 => |c| c.is_ascii_alphanumeric() || "%@#!_.".contains(c),
        6 => |c| !" \n".contains(c),
        _ => |c| c != '\n',
    };
    let runs = runs(text, class);
    let target = random.choice(&runs)?.clone();
    let old = &text[target.clone()];
    let others = runs.iter().map(|run| &text[run.clone()]);
    let alike = Vec::from_iter(others.filter(|other| other.chars().next() == old.chars().next()));
    let new = match random.u8(..8) {
        _ if old.parse::<u64>().is_ok() => random.choice(NUMBERS)?,
        0 => "",
        1 => &text[random.choice(&runs)?.clone()],
        _ => random.choice(alike)?,
    };
    // Types still agree when a size changes everywhere at once.
    let is_everywhere = random.bool();
    let mut result = text.to_owned();
    for run in runs.iter().rev() {
        let is_width = text[..run.start].ends_with(['f', 'i']);
        if *run == target || is_everywhere && !is_width && text[run.clone()] == *old {
            result.replace_range(run.clone(), new);
        }
    }
    Some(result)
}

/// The longest runs of characters of one class.
fn runs(text: &str, class: fn(char) -> bool) -> Vec<Range<usize>> {
    let mut runs = Vec::<Range<usize>>::new();
    for (at, c) in text.char_indices().filter(|&(_, c)| class(c)) {
        match runs.last_mut() {
            Some(run) if run.end == at => run.end += c.len_utf8(),
            _ => runs.push(at..at + c.len_utf8()),
        }
    }
    runs
}
