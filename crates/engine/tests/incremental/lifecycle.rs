//! Opening, editing and closing files, while snapshots of them are about.

use std::thread;
use std::time::Duration;

use expect_test::expect;
use shardwright_engine::{Error, Llvm};

use crate::{CALLS, Session, chain, outcome};

#[test]
fn each_question_has_its_answer() {
    let session = Session::new(CALLS);
    let snapshot = session.snapshot();
    let layouts = snapshot.annotations("main").unwrap();
    let line = |layout: &shardwright_engine::ValueLayout| {
        format!("{} {} {}\n", layout.name, layout.shard_type, layout.description)
    };
    expect![[r#"
        x tensor<4x8xf32> [[0], []]
        w tensor<8x4xf32> [[], [1]]
        xs tensor<4x8xf32> [[0], []]
        ws tensor<8x4xf32> [[], [1]]
        empty tensor<8x8xf32> [[], []]
        start tensor<8x8xf32> [[], []]
        product tensor<4x4xf32> [[0], [1]]
        y tensor<4x4xf32> [[0], [1]]
    "#]]
    .assert_eq(&layouts.iter().map(line).collect::<String>());
    assert_eq!(
        snapshot.layout("main", "product").unwrap().split_axes,
        Some(vec![vec![0], vec![1]])
    );
    let option = snapshot.sharding_option("main", "product").unwrap();
    let factors = option.factors.iter().map(|factor| (factor.devices, factor.is_reduction));
    assert_eq!(Vec::from_iter(factors), [(2, false), (2, false), (1, true)]);
    expect![[r#"
        func.func @squash(%x: tensor<2x8xf32> {shardwright.layout = {global_shape = array<i64: 8, 8>, grid = @grid, split_axes = [[0, 1], []]}}) -> (tensor<2x8xf32> {shardwright.layout = {global_shape = array<i64: 8, 8>, grid = @grid, split_axes = [[0, 1], []]}}) {
          %y = math.tanh %x : tensor<2x8xf32>
          return %y : tensor<2x8xf32>
        }
    "#]].assert_eq(&snapshot.function("squash").unwrap().to_string());
    assert!(matches!(snapshot.layout("main", "nothing"), Err(Error::Request(_))));
    assert!(matches!(snapshot.function("nothing"), Err(Error::Request(_))));
}

#[test]
fn a_syntax_error_leaves_the_other_functions_intact() {
    let breaks = [
        ("arith.mulf %in,", "arith.mulf %in,,"),
        ("} -> tensor<8x8xf32>", "-> tensor<8x8xf32>"),
        ("%scaled = ", "{ %scaled = "),
        ("\"parallel\"]", "\"parallel]"),
        ("@scale(%x", "@scale((%x"),
    ];
    let others = |session: &Session| {
        ["main", "squash"].map(|name| session.snapshot().function(name).unwrap().to_string())
    };
    for (good, bad) in breaks {
        let mut session = Session::new(CALLS);
        let (whole, before) = (outcome(&session.snapshot()), others(&session));
        session.edit(good, bad);
        assert_eq!(others(&session), before, "{bad}");
        let Err(Error::Invalid(errors)) = session.snapshot().output() else { panic!("{bad}") };
        let lines = Vec::from_iter(errors.iter().map(|error| error.place.as_ref().unwrap().line));
        assert!(matches!(lines[..], [25..=36]), "{bad}: {errors:#?}");
        session.engine.replace(session.file, CALLS).unwrap();
        assert_eq!(outcome(&session.snapshot()), whole);
    }
}

#[test]
fn a_diagnostic_moves_with_its_text() {
    let mut session = Session::new(CALLS);
    session.edit("math.tanh %xs", "math.tanh %missing");
    let line = |session: &Session| {
        session.snapshot().diagnostics().unwrap()[0].place.as_ref().unwrap().line
    };
    let before = line(&session);
    session.edit("func.func @main", "\n\nfunc.func @main");
    assert_eq!(line(&session), before + 2);
}

#[test]
fn a_change_cancels_the_snapshots_of_its_file_only() {
    let mut session = Session::new(CALLS);
    let other = session.engine.open("other.mlir", chain(2));
    let (stale, unrelated) = (session.snapshot(), session.engine.snapshot(other).unwrap());
    session.edit("2.0", "3.0");
    assert_eq!(stale.diagnostics(), Err(Error::Cancelled));
    assert_eq!(unrelated.diagnostics(), Ok(Vec::new()));

    session.engine.close(other).unwrap();
    assert_eq!(unrelated.diagnostics(), Err(Error::Cancelled));
    assert_eq!(session.engine.replace(other, ""), Err(Error::Closed));
    assert_eq!(session.engine.close(other), Err(Error::Closed));
}

#[test]
fn cancelling_keeps_what_is_known() {
    let mut session = Session::new(CALLS);
    let stale = session.snapshot();
    let before = outcome(&stale);
    session.engine.cancel(session.file).unwrap();
    assert_eq!(stale.diagnostics(), Err(Error::Cancelled));
    assert_eq!(outcome(&session.snapshot()), before);
    assert_eq!(session.snapshot().recomputed(), Ok(Vec::new()));
}

#[test]
fn a_reader_that_races_with_edits_sees_its_own_text_or_nothing() {
    let texts = [chain(30), chain(31).replace("[[0]]", "[[1]]"), CALLS.to_owned()];
    let cold = texts.each_ref().map(|text| outcome(&Session::new(text).snapshot()));
    let mut session = Session::with("", 8, 3);
    thread::scope(|scope| {
        for round in 0..60 {
            let expected = &cold[round % 3];
            session.engine.replace(session.file, &texts[round % 3]).unwrap();
            for snapshot in [session.snapshot(), session.snapshot()] {
                scope.spawn(move || match snapshot.output() {
                    Ok(output) => assert_eq!(format!("{output}[]\n0 fallbacks"), *expected),
                    Err(error) => assert_eq!(error, Error::Cancelled),
                });
            }
            // Each round is cut short at another stage.
            thread::sleep(Duration::from_micros(5 * (round * round) as u64));
        }
    });
    assert_eq!(outcome(&session.snapshot()), cold[2]);
}

#[test]
fn a_range_must_hold_whole_characters_of_the_file() {
    let Session { mut engine, file, .. } = Session::new("// é");
    for (start, end) in [(4, 4), (0, 4), (5, 6), (2, 1)] {
        assert!(matches!(engine.edit(file, start..end, ""), Err(Error::Request(_))));
    }
    engine.edit(file, 3..5, "e").unwrap();
    assert_eq!(engine.snapshot(file).unwrap().text().unwrap(), "// e");
}

#[test]
fn settings_apply_to_what_is_already_built() {
    let mut session = Session::new(&CALLS.replace(
        "math.tanh %xs : tensor<8x8xf32>",
        "\"acme.act\"(%xs) : (tensor<8x8xf32>) -> tensor<8x8xf32>",
    ));
    assert_eq!(session.snapshot().output().unwrap().fallbacks(), 1);
    session.engine.register_rule("acme.act", "ab->ab").unwrap();
    assert_eq!(session.snapshot().output().unwrap().fallbacks(), 0);
    session.engine.set_llvm(session.file, Some(Llvm::V19)).unwrap();
    assert!(session.snapshot().output().unwrap().to_string().contains("mesh.mesh @grid"));
}

#[test]
fn ever_new_grids_lead_to_a_rare_fresh_start_with_the_same_settings() {
    let mut session = Session::new(CALLS);
    session.engine.set_llvm(session.file, Some(Llvm::V19)).unwrap();
    session.snapshot().output().unwrap();
    let mut fresh_starts = 0;
    for size in 2..200 {
        session.edit(&format!("shape = 2x{size})"), &format!("shape = 2x{})", size + 1));
        let output = session.snapshot().output().unwrap().to_string();
        assert!(output.contains(&format!("mesh.mesh @grid(shape = 2x{})", size + 1)));
        let queries = session.snapshot().recomputed().unwrap();
        fresh_starts += queries.iter().filter(|query| query.0 == "parse_header").count();
    }
    assert!((1..20).contains(&fresh_starts), "{fresh_starts}");
}

#[test]
fn an_edit_to_a_helper_reaches_its_caller() {
    let text = include_str!("../../../../testdata/partition/hlo_helper_functions.mlir");
    let mut session = Session::new(text);
    let before = outcome(&session.snapshot());
    assert!(!before.contains("@divide"));
    assert_eq!(before, outcome(&Session::with(text, 1, 1).snapshot()));

    session.edit("stablehlo.divide", "stablehlo.remainder");
    let after = outcome(&session.snapshot());
    assert_ne!(after, before);
    assert_eq!(after, outcome(&Session::new(&session.text).snapshot()));
}
