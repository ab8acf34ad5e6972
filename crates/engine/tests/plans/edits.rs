//! A plan is an input like the text.

use crate::{MODEL, open, output, partition, plan};

const ROWS: &str = "shard = [{ arguments = 'x', split = [['data'], []] }]";
const COLUMNS: &str = "shard = [{ arguments = '*.up.*', results = 'h', split = [[], ['model']] }]";

#[test]
fn a_new_plan_parses_nothing() {
    let (mut engine, file) = open(MODEL, Some(plan(ROWS)), 2);
    output(&engine, file).unwrap();
    for next in [Some(plan(COLUMNS)), Some(plan(ROWS).with_shape(&[4, 1]).unwrap()), None] {
        engine.set_plan(file, next.clone()).unwrap();
        assert_eq!(output(&engine, file), partition(MODEL, next));
        let ran = engine.snapshot(file).unwrap().recomputed().unwrap();
        assert!(ran.iter().any(|query| query.0 == "propagate"), "{ran:?}");
        assert!(!ran.iter().any(|query| query.0.starts_with("parse")), "{ran:?}");
    }
}

#[test]
fn a_comment_in_the_plan_propagates_nothing() {
    let (mut engine, file) = open(MODEL, Some(plan(ROWS)), 2);
    let before = output(&engine, file).unwrap();
    engine.set_plan(file, Some(plan(&format!("# The batch.\n{ROWS}")))).unwrap();
    assert_eq!(output(&engine, file).unwrap(), before);
    let ran = engine.snapshot(file).unwrap().recomputed().unwrap();
    assert!(!ran.iter().any(|query| query.0 == "propagate"), "{ran:?}");
}

/// An edit to one function can move the plan to another, or take the name of its grid.
#[test]
fn the_history_of_edits_does_not_show() {
    let function = |head: &str| {
        format!(
            "func.func {head}(%x: tensor<8x4xf32>) -> tensor<8x4xf32> {{\n  return %x : tensor<8x4xf32>\n}}\n"
        )
    };
    let heads = ["@main", "@other", "private @other", "private @grid", "private @main"];
    let mut random = fastrand::Rng::with_seed(7);
    let (mut engine, file) = open("", None, 2);
    let (mut text, mut planned) = (String::new(), Some(plan(ROWS)));
    for _ in 0..60 {
        if random.u8(..4) == 0 {
            planned = random.choice([ROWS, ROWS, COLUMNS, ""]).map(plan);
        } else {
            text = function("@first") + &function(random.choice(heads).unwrap());
        }
        engine.replace(file, &*text).unwrap();
        engine.set_plan(file, planned.clone()).unwrap();
        assert_eq!(output(&engine, file), partition(&text, planned.clone()), "{text}");
    }
}
