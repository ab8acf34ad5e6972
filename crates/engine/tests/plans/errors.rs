//! Mistakes in a plan.

use std::fmt::Write;

use expect_test::{Expect, expect};
use shardwright_engine::{Error, Plan};

use crate::{MODEL, annotated, open, partition, plan, plan_text};

/// Each diagnostic with the text that it points at, and its help.
fn report(model: &str, plan: Result<Plan, Error>) -> String {
    let diagnostics = plan.and_then(|plan| {
        let (engine, file) = open(model, Some(plan), 512);
        engine.snapshot(file)?.diagnostics()
    });
    let (Ok(diagnostics) | Err(Error::Invalid(diagnostics))) = diagnostics else {
        panic!("{diagnostics:?}")
    };
    let mut report = String::new();
    for diagnostic in diagnostics {
        writeln!(report, "{diagnostic}").unwrap();
        let place = diagnostic.place.map(|place| place.excerpt[place.highlight].to_owned());
        let help = diagnostic.help.map(|help| format!(" {help}"));
        writeln!(report, "  <{}>{}", place.unwrap_or_default(), help.unwrap_or_default()).unwrap();
    }
    report
}

#[track_caller]
fn check(texts: &[String], expect: Expect) {
    let reports = texts.iter().map(|text| report(MODEL, Plan::parse("plan.toml", text)));
    expect.assert_eq(&reports.collect::<String>());
}

fn entries(entries: &[&str]) -> [String; 1] {
    let lines: String = entries.iter().map(|entry| format!("{{ {entry} }},\n")).collect();
    [plan_text(&format!("shard = [\n{lines}]"))]
}

#[test]
fn the_frame() {
    let with_grid = |grid| format!("version = 1\n[grid]\n{grid}");
    check(
        &[
            String::new(),
            "version = 2\nmesh = 1".into(),
            "version = 1\nnames = 'a".into(),
            plan_text("[[shards]]"),
            plan_text("[shard]"),
            plan_text("unmatched = 'replicated'"),
            plan_text("function = 'mian'"),
            with_grid("axes = ['a']"),
            with_grid("axes = ['a', 'a']\nshape = [2, 2]"),
            with_grid("axes = ['a', 'b']\nshape = [4]"),
            with_grid("axes = ['a']\nshape = [0]"),
            with_grid("axes = ['a', 'b']\nshape = [9999999999, 9999999999]"),
        ],
        expect![[r#"
            plan.toml:1:1: error: a plan needs `version`
              <> add it, as in `version = 1`
            plan.toml:1:11: error: this version of the plan format is not supported
              <2> this release reads version 1
            plan.toml:2:11: error: the plan is not valid TOML: invalid literal string, expected `'`
              <>
            plan.toml:3:3: error: a plan has no key `shards`
              <shards> the nearest is `shard`; the keys are `version`, `function`, `names`, `unmatched`, `machine`, `memory`, `narrow_sums`, `grid`, `shard`
            plan.toml:3:1: error: expected entries that start with `[[shard]]`, but this is a table
              <[shard]>
            plan.toml:3:13: error: `unmatched` cannot be `replicated`
              <'replicated'> the nearest is `replicate`; the choices are `propagate`, `replicate`
            plan.toml:3:12: error: the module has no public function `mian`
              <'mian'> the nearest name is `main`
            plan.toml:2:1: error: the grid needs `shape`
              <[grid]> add it, as in `shape = [2, 4]`
            plan.toml:3:14: error: the grid has two axes called `a`
              <'a'>
            plan.toml:4:9: error: the shape has 1 size, but needs one for each axis: `a`, `b`
              <[4]>
            plan.toml:4:9: error: the shape has an axis of size 0, but each needs at least one device
              <[0]>
            plan.toml:4:9: error: the shape has more than the 16777216 devices that are supported
              <[9999999999, 9999999999]>
        "#]],
    );
}

#[test]
fn malformed_entries() {
    check(
        &entries(&[
            "argument = 0, split = []",
            "arguments = 0",
            "arguments = [], split = []",
            "arguments = 1.5, split = []",
            "arguments = { step = 0 }, split = []",
            "arguments = 0, split = ['data']",
            "arguments = 0, split = [[0], []]",
            "arguments = 0, split = [['modle'], []]",
            "arguments = 0, split = [['data'], ['data']]",
        ]),
        expect![[r#"
            plan.toml:4:3: error: an entry has no key `argument`
              <argument> the nearest is `arguments`; the keys are `arguments`, `results`, `values`, `product_of`, `nth`, `split`, `like`
            plan.toml:5:1: error: an entry needs `split`
              <{ arguments = 0 }> add it, as in `split = [["data"], []]`
            plan.toml:6:1: error: this entry selects nothing
              <{ arguments = [], split = [] }> add `arguments` or `results`, as in `arguments = "*.weight"`
            plan.toml:7:15: error: expected a pattern, an index, or a range such as `{ start = 2 }`, but this is a float
              <1.5>
            plan.toml:8:15: error: `step` must be at least 1
              <{ step = 0 }>
            plan.toml:9:27: error: expected a list of axes, but this is a string
              <'data'> `[["data"], []]` splits the rows of a matrix, and `[]` replicates any tensor
            plan.toml:10:28: error: expected the name of an axis, but this is an integer
              <0> `[["data"], []]` splits the rows of a matrix, and `[]` replicates any tensor
            plan.toml:11:28: error: the grid has no axis `modle`
              <'modle'> the nearest is `model`; the axes are `data`, `model`
            plan.toml:12:38: error: the axis `data` is used twice
              <'data'> an axis splits at most one dimension of a tensor, once
        "#]],
    );
}

#[test]
fn entries_that_do_not_fit_the_function() {
    check(
        &entries(&[
            "arguments = ['x', '*.dwn.weight'], split = []",
            "arguments = [5, -6, { start = 5 }, '1:3'], split = []",
            "arguments = '{up', split = []",
            "results = 'hiden', split = []",
            "arguments = '*.weight', split = [['model']]",
            "arguments = 'zero', split = [['model']]",
            "arguments = 0, split = []",
        ]),
        expect![[r#"
            plan.toml:4:21: error: no argument matches `*.dwn.weight`
              <'*.dwn.weight'> the nearest name is `mlp.down.weight`
            plan.toml:5:16: error: there is no argument 5
              <5> the function has 5 arguments, counted from 0
            plan.toml:5:19: error: there is no argument -6
              <-6> the function has 5 arguments, counted from 0
            plan.toml:5:23: error: this range holds no argument
              <{ start = 5 }> the function has 5 arguments, counted from 0
            plan.toml:5:38: error: no argument matches `1:3`
              <'1:3'> write an index as `2`, and a range as `{ start = 2, stop = 20, step = 9 }`
            plan.toml:6:15: error: no argument matches `{up`
              <'{up'> it is no valid pattern either: unclosed alternate group; missing '}' (maybe escape '{' with '[{]'?)
            plan.toml:7:13: error: no result matches `hiden`
              <'hiden'> the nearest name is `hidden`
            plan.toml:8:35: error: this split has 1 dimension, but argument 1 (`mlp.up.weight`) is `tensor<4x12xf32>`
              <[['model']]> write 2 lists of axes, or match it in an earlier entry
            plan.toml:9:31: error: this split has 1 dimension, but argument 4 (`zero`) is `f32`
              <[['model']]> only a ranked tensor can be split; match it earlier with `split = []`
            plan.toml:10:15: warning: every argument that this matches is taken
              <0> the first match wins, so put the narrower entry first
        "#]],
    );
}

#[test]
fn wildcards_are_limited() {
    let [text] = entries(&["arguments = '*.w', split = []"; 1025]);
    let error = Plan::parse("plan.toml", text).unwrap_err().to_string();
    assert_eq!(error, "plan.toml:1028:15: error: a plan has at most 1024 patterns with a `*`");
}

#[test]
fn names_and_shapes_from_outside() {
    let named = || plan("names = 'model.names'");
    let plans = [
        Ok(named()),
        Ok(named().with_names("a\nb\n")),
        Ok(named().with_names(&"a\n".repeat(6))),
        named().with_shape(&[8]),
    ];
    expect![[r#"
        plan.toml:3:9: error: the names file has not been read
          <'model.names'> pass its text to `Plan::with_names`
        plan.toml:3:9: error: the names file has 2 lines, but @main has 5 arguments
          <'model.names'> it needs one line for each argument, in their order
        plan.toml:3:9: error: the names file has 6 lines, but @main has 5 arguments
          <'model.names'> it needs one line for each argument, in their order
        plan.toml:2:44: error: the shape that overrides this one has 1 size, but needs one for each axis: `data`, `model`
          <[2, 2]>
    "#]].assert_eq(&plans.map(|plan| report(MODEL, plan)).concat());
}

#[test]
fn clashes_with_the_module() {
    let rows = || Ok(plan("shard = [{ arguments = 'x', split = [['data'], []] }]"));
    assert_eq!(report(&annotated("2x2", "[[0]]"), rows()), "");
    let returning = annotated("2x2", "[[1]]").replace("return %y", "return %ax");
    let reports = [
        report(&annotated("2x2", "[[], [1]]"), rows()),
        report(&returning, Ok(plan("shard = [{ results = 0, split = [] }]"))),
        report(&annotated("8", "[[0]]"), rows()),
        report("func.func @a() {\n return\n}\nfunc.func @b() {\n return\n}", rows()),
    ];
    expect![[r#"
        plan.toml:3:24: error: this gives argument 0 (`x`) the layout [[data], []], but the module annotates %x with [[], [model]]
          <'x'> remove its `shard.shard`, or let the entry match other values
        plan.toml:3:22: error: this gives result 0 (`ax`) the layout [[], []], but the module annotates %x with [[model], []]
          <0> remove its `shard.shard`, or let the entry match other values
        plan.toml:2:44: error: a grid of 2x2 does not have the devices of the module's @devices, which is 8
          <[2, 2]> give both the same number of devices, or remove the module's grid
        plan.toml: error: the module has several public functions, and none is `main`
          <> say which one is meant, as in `function = "a"`
    "#]].assert_eq(&reports.concat());
}

#[test]
fn a_broken_module_is_not_blamed_on_the_plan() {
    for (from, to) in [("%zero: f32", "%zero f32"), ("return %y, %h", "return %y, %g")] {
        let plan = plan("shard = [{ arguments = 'x', results = 'h', split = [] }]");
        let report = report(&MODEL.replace(from, to), Ok(plan));
        assert!(report.starts_with("model.mlir:") && !report.contains("plan.toml"), "{report}");
    }
}

#[test]
fn no_question_is_answered_under_a_wrong_plan() {
    let (engine, file) = open(MODEL, Some(plan("shard = [{ arguments = 9, split = [] }]")), 512);
    let snapshot = engine.snapshot(file).unwrap();
    assert!(matches!(snapshot.shard_type("main", "y"), Err(Error::Invalid(_))));
    assert!(matches!(snapshot.function("main"), Err(Error::Invalid(_))));
}

#[test]
fn damaged_plans_are_answered_or_refused() {
    let [text] = entries(&[
        "arguments = ['*.{up,down}.*', { start = -5, stop = 1, step = 2 }], split = [['data'], []]",
        "results = 1, split = [[], ['model', 'data']]",
    ]);
    let scraps = ["", "-", "9223372036854775807", "[", "]", "{", "'", "*", "\\", "é", "\n", ", 0"];
    let mut random = fastrand::Rng::with_seed(1);
    let mut accepted = 0;
    for _ in 0..200 {
        let (mut damaged, at) = (text.clone(), random.usize(..text.len()));
        damaged.replace_range(at..at + random.usize(..2), random.choice(scraps).unwrap());
        match Plan::parse("plan.toml", &damaged).and_then(|plan| partition(MODEL, Some(plan))) {
            Ok(_) => accepted += 1,
            Err(error) => {
                assert!(error.to_string().starts_with("plan.toml:"), "{damaged}: {error}")
            }
        }
    }
    assert!(accepted > 0);
}
