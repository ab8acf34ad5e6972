//! After any edits, with any segment size and thread count, the answers are those of a cold run.

use std::ops::Range;

use fastrand::Rng;
use shardwright_engine::{Llvm, Plan};

use crate::{CALLS, Session, chain, outcome, seeds};

const EDITS_PER_SEED: usize = 30;

/// Most of these leave a module valid, in either direction.
const SWAPS: &[(&str, &str)] = &[
    ("math.exp", "math.tanh"),
    ("arith.addf", "arith.mulf"),
    ("stablehlo.tanh", "stablehlo.abs"),
    ("{}", "{?}"),
    ("\"data\"=4", "\"data\"=2"),
    ("{\"y\"}", "{}"),
    ("[[0]]", "[[], [0]]"),
    ("[[0]]", "[[1, 0]]"),
    ("[[], [1]]", "[[1], [0]]"),
    ("to %rows", "to %columns"),
    ("to %inner", "to %columns"),
    ("shape = 2x2", "shape = 2x3"),
    ("shape = 4", "shape = 2"),
    ("0.0", "1.5"),
    ("func.func private", "func.func"),
    ("@leaf(", "@middle("),
    ("@activate(", "@squash("),
    ("@target(", "@other("),
    ("(d0, d1)>", "(d1, d0)>"),
    (" : ", "\n : "),
    ("\n", "\r\n"),
    ("\n", " // } \" é\n"),
    ("\n  ", " "),
];

/// What steers the scan.
const FRAGMENTS: &[&str] = &[
    "{",
    "}",
    "(",
    ")",
    "<",
    ">",
    "\"",
    "//",
    "\n",
    " ",
    "%",
    "=",
    ":",
    ",",
    "é",
    "\\",
    "^bb1:",
    "{-#",
    "#-}",
    "module {\n",
    "\n}\n",
    "\nfunc.func ",
    "func.func @f() {\nreturn\n}\n",
    "\n#a = 1\n",
    "\n%x = ",
    "return\n",
    "loc(unknown)",
    "shard.grid @more(shape = 4)\n",
];

#[test]
fn answers_equal_those_of_a_cold_run() {
    seeds().for_each(edit_at_random);
}

fn edit_at_random(seed: u64) {
    let modules = [
        CALLS,
        include_str!("modules/control.mlir"),
        include_str!("modules/sums.mlir"),
        &chain(6),
        include_str!("../../../../testdata/partition/hlo_scanned_layers.mlir"),
        include_str!("../../../../testdata/partition/hlo_manual_region.mlir"),
        include_str!("../../../../testdata/partition/hlo_called_lookup.mlir"),
    ];
    let mut rng = Rng::with_seed(seed);
    let mut valid = modules[seed as usize % modules.len()].to_owned();
    let (size, threads) = (rng.choice([1, 2, 3, 5, 8, 512]).unwrap(), rng.usize(1..4));
    let mut warm = Session::with(&valid, size, threads);
    let mut cold = Session::with("", 1 << 20, 1).engine;
    let (mut plan, mut llvm) = (None, None);
    warm.snapshot().output().unwrap();
    for step in 0..EDITS_PER_SEED {
        if warm.text != valid && rng.u8(..3) > 0 {
            warm.text.clone_from(&valid);
            warm.engine.replace(warm.file, &valid).unwrap();
        }
        for _ in 0..rng.choice([0, 1, 1, 1, 1, 2]).unwrap() {
            let (range, new) = random_edit(&mut rng, &warm.text);
            warm.text.replace_range(range.clone(), &new);
            match rng.bool() {
                true => warm.engine.edit(warm.file, range, &new).unwrap(),
                false => warm.engine.replace(warm.file, &warm.text).unwrap(),
            }
        }
        let file = cold.open("model.mlir", &warm.text);
        match rng.u8(..16) {
            0 => plan = Some(random_plan(&mut rng)),
            1 => llvm = Some(Llvm::V20),
            2..=4 => (plan, llvm) = (None, None),
            _ => {}
        }
        for (engine, file) in [(&mut warm.engine, warm.file), (&mut cold, file)] {
            engine.set_plan(file, plan.clone()).unwrap();
            engine.set_llvm(file, llvm).unwrap();
        }
        let snapshots = [warm.snapshot(), cold.snapshot(file).unwrap()];
        let asks_layouts = rng.u8(..4) == 0;
        let [actual, expected] = snapshots.each_ref().map(|snapshot| {
            let layouts = asks_layouts.then(|| snapshot.annotations("main"));
            format!("{layouts:#?}\n{}\n{}", outcome(snapshot), snapshot.text().unwrap())
        });
        let difference = actual.lines().zip(expected.lines()).find(|lines| lines.0 != lines.1);
        assert!(
            actual == expected
                && actual.ends_with(&warm.text)
                && !actual.contains("internal error"),
            "seed {seed}, step {step}, segments of {size}: {difference:#?}\n\
             == warm ==\n{actual}\n== cold ==\n{expected}"
        );
        if snapshots[0].output().is_ok() {
            valid.clone_from(&warm.text);
        }
        cold.close(file).unwrap();
    }
}

fn random_plan(rng: &mut Rng) -> Plan {
    let split = rng.choice([r#"[["a"], []]"#, r#"[[], ["b", "a"]]"#, "[]"]).unwrap();
    let function = rng.choice(["main", "main", "middle", "looped"]).unwrap();
    let text = format!(
        "version = 1\nfunction = '{function}'\ngrid = {{ axes = ['a', 'b'], shape = [2, 2] }}
         shard = [{{ arguments = 0, results = 0, split = {split} }}]"
    );
    Plan::parse("plan.toml", text).unwrap()
}

/// A range of `text`, and what to put there.
fn random_edit(rng: &mut Rng, text: &str) -> (Range<usize>, String) {
    let at = text.floor_char_boundary(rng.usize(..=text.len()));
    let (line, other) = (line_at(text, at), line_at(text, rng.usize(..=text.len())));
    let fragment = FRAGMENTS[rng.usize(..FRAGMENTS.len())].to_owned();
    match rng.u8(..16) {
        0 => (at..at, fragment),
        1 => (line.start..line.start, fragment),
        2 => (at..text.floor_char_boundary(at + rng.usize(1..8)), String::new()),
        3 => (at..text.floor_char_boundary(at + rng.usize(..600)), String::new()),
        4 => (line, String::new()),
        5 => (line.start..line.start, text[other].to_owned()),
        6 => (line.start..line.start, text[line].replacen(" = ", &format!("_{at} = "), 1)),
        7 => copy_function(text, at),
        8..=10 => use_earlier_value(rng, text, line),
        _ => {
            let found = |&(a, b): &(&str, &'static str)| {
                text[at..].find(a).map(|start| (at + start..at + start + a.len(), b.to_owned()))
            };
            let swaps = SWAPS.iter().flat_map(|&(a, b)| [(a, b), (b, a)]);
            let possible = Vec::from_iter(swaps.filter_map(|swap| found(&swap)));
            rng.choice(possible).unwrap_or((at..at, fragment))
        }
    }
}

fn line_at(text: &str, at: usize) -> Range<usize> {
    let at = text.floor_char_boundary(at);
    let end = text[at..].find('\n').map_or(text.len(), |end| at + end + 1);
    text[..at].rfind('\n').map_or(0, |start| start + 1)..end
}

/// Repeats the function around `at`, under a new name.
fn copy_function(text: &str, at: usize) -> (Range<usize>, String) {
    let start = text[..at].rfind("func.func ").unwrap_or(at);
    let end = text[at..].find("func.func ").map_or(text.len(), |end| at + end);
    (start..start, text[start..end].replacen('@', &format!("@copy{at}_"), 1))
}

/// Makes the last value that `line` names one of those shortly before it.
fn use_earlier_value(rng: &mut Rng, text: &str, line: Range<usize>) -> (Range<usize>, String) {
    let mut names = text[..line.end].rmatch_indices('%').map(|(start, _)| {
        start..start + 1 + text[start + 1..].bytes().take_while(u8::is_ascii_alphanumeric).count()
    });
    let last = names.next().unwrap_or(line);
    (last, names.nth(rng.usize(..12)).map(|name| text[name].to_owned()).unwrap_or_default())
}
