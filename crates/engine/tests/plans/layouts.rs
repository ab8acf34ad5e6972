//! Which value gets which layout.

use expect_test::{Expect, expect};
use shardwright_engine::Plan;

use crate::{MODEL, annotated, partition, plan, plan_text};

/// The grids of the output, and the shard types of its tensor arguments and results.
fn boundary(model: &str, plan: Plan) -> String {
    let output = partition(model, Some(plan)).unwrap();
    let grids = output.lines().filter_map(|line| line.trim().strip_prefix("shard.grid "));
    let header = output.lines().find(|line| line.contains("func.func @main")).unwrap();
    let shapes = |side: &str| {
        let types = side.split("tensor<").skip(1);
        types.map(|ty| ty.split("xf32").next().unwrap()).collect::<Vec<_>>().join(", ")
    };
    let (arguments, results) = header.split_once("->").unwrap();
    format!("{} {} -> {}", grids.collect::<String>(), shapes(arguments), shapes(results))
}

#[track_caller]
fn check(entries: &str, expect: Expect) {
    let rest = format!("unmatched = 'replicate'\nshard = [{entries}]");
    expect.assert_eq(&boundary(MODEL, plan(&rest)));
}

#[test]
fn a_plan_gives_the_output_of_the_same_annotations() {
    let planned = plan("shard = [{ arguments = 'x', split = [['model', 'data'], []] }]");
    let inline = partition(&annotated("2x2", "[[1, 0], []]"), None).unwrap();
    assert_eq!(partition(MODEL, Some(planned)).unwrap(), inline.replace("@devices", "@grid"));
}

#[test]
fn arguments_go_by_value_names_and_locations() {
    check(
        "{ arguments = '%x', split = [['data'], []] }, { arguments = '*.up.*', split = [[], ['model']] },
         { arguments = 'mlp.{down,out}.weight', split = [['model'], []] },
         { arguments = 'bias[0]', split = [['data', 'model']] }",
        expect![["@grid(shape = 2x2) 4x4, 4x6, 6x4, 1 -> 8x4, 8x12"]],
    );
}

#[test]
fn results_go_by_value_names_locations_and_attributes() {
    for name in ["'h'", "'hidden'", "'activ*'", "1", "-1"] {
        check(
            &format!("{{ results = {name}, split = [['data'], ['model']] }}"),
            expect![["@grid(shape = 2x2) 8x4, 4x12, 12x4, 4 -> 8x4, 4x6"]],
        );
    }
}

#[test]
fn ranges_are_slices() {
    for range in ["{ stop = 3, step = 2 }", "{ start = -5, stop = -1, step = 2 }", "[0, 2]"] {
        check(
            &format!("{{ arguments = {range}, split = [['data'], []] }}"),
            expect![["@grid(shape = 2x2) 4x4, 4x12, 6x4, 4 -> 8x4, 8x12"]],
        );
    }
}

#[test]
fn the_first_match_wins() {
    check(
        "{ arguments = 2, split = [[], ['data']] }, { arguments = '*.weight', split = [['model'], []] },
         { arguments = '*', split = [] }",
        expect![["@grid(shape = 2x2) 8x4, 2x12, 12x2, 4 -> 8x4, 8x12"]],
    );
}

#[test]
fn the_rest_is_left_to_propagation() {
    let plan = plan("shard = [{ arguments = 'x', split = [['data', 'model'], []] }]");
    assert_eq!(boundary(MODEL, plan), "@grid(shape = 2x2) 2x4, 4x12, 12x4, 4 -> 2x4, 2x12");
}

#[test]
fn another_shape_may_be_uneven() {
    let plan =
        plan("unmatched = 'replicate'\nshard = [{ arguments = 0, split = [['data'], ['model']] }]");
    assert_eq!(
        boundary(MODEL, plan.with_shape(&[3, 1]).unwrap()),
        "@grid(shape = 3x1) 3x4, 4x12, 12x4, 4 -> 8x4, 8x12"
    );
}

#[test]
fn files_may_have_a_bom_returns_and_any_script() {
    let text = plan_text(
        "names = 'n'\nunmatched = 'replicate'\n[[shard]]\n\targuments = '*.重み'\n\tsplit = [['data'], []]",
    );
    let plan = Plan::parse("plan.toml", format!("\u{feff}{}", text.replace('\n', "\r\n"))).unwrap();
    assert_eq!(plan.names_file(), Some("n"));
    assert_eq!(
        boundary(MODEL, plan.with_names("\u{feff}\r\n\r\n層/0.重み\r\nb\r\nz")),
        "@grid(shape = 2x2) 8x4, 4x12, 6x4, 4 -> 8x4, 8x12"
    );
}

#[test]
fn annotations_stand_beside_a_plan() {
    let rest = "unmatched = 'replicate'\nshard = [{ arguments = 1, split = [[], ['model']] }]";
    assert_eq!(
        boundary(&annotated("2x2", "[[0]]"), plan(rest)),
        "@devices(shape = 2x2) 4x4, 4x6, 12x4, 4 -> 8x4, 8x12"
    );
    assert_eq!(
        boundary(&annotated("4", "[[0]]"), plan(rest)),
        "@devices(shape = 4)@grid(shape = 2x2) 2x4, 4x6, 12x4, 4 -> 8x4, 8x12"
    );
}

#[test]
fn the_grid_gets_a_free_name() {
    let model = format!("{MODEL}func.func private @grid()");
    assert!(boundary(&model, plan("")).starts_with("@plan1(shape = 2x2) "));
}

#[test]
fn layouts_flow_into_callees() {
    let model = "
        func.func @forward(%x: tensor<8xf32>) -> tensor<8xf32> {
          %y = call @exp(%x) : (tensor<8xf32>) -> tensor<8xf32>
          return %y : tensor<8xf32>
        }
        func.func private @exp(%x: tensor<8xf32>) -> tensor<8xf32> {
          %y = math.exp %x : tensor<8xf32>
          return %y : tensor<8xf32>
        }";
    let output = partition(model, Some(plan("shard = [{ arguments = 0, split = [['data']] }]")));
    assert!(output.unwrap().contains("math.exp %x : tensor<4xf32>"));
}

#[test]
fn the_plan_of_the_manual_is_valid() {
    let manual = include_str!("../../../../docs/plans.md");
    let text = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    assert_eq!(Plan::parse("plans.md", text).unwrap().names_file(), Some("llama.names"));
}
