//! Each collective is traced to the op that needs it, and each layout to an annotation.

use shardwright_engine::explain::{Cause, Origin, Report, Settings};

use crate::{around_gather, ask, explain, reshard};

const PLAN: &str = r#"version = 1
grid = { axes = ["data", "model"], shape = [2, 4] }
[[shard]]
arguments = "x"
split = [["data"], []]
[[shard]]
arguments = "up*"
split = [[], ["model"]]
[[shard]]
arguments = "down*"
split = [["model"], []]
[[shard]]
results = "*"
split = [["data"], []]
"#;

/// A stack of two-layer perceptrons without annotations. Each takes 4 lines, from line 5 on.
fn layers(count: usize) -> String {
    let (mut weights, mut body) = (String::new(), String::new());
    for (layer, next) in (0..count).zip(1..) {
        weights += &format!(", %up{layer}: tensor<8x64xf32>, %down{layer}: tensor<64x8xf32>");
        body += &format!(
            "%h{layer} = linalg.matmul ins(%x{layer}, %up{layer} : tensor<16x8xf32>, tensor<8x64xf32>) outs(%wide : tensor<16x64xf32>) -> tensor<16x64xf32>
            %a{layer} = math.tanh %h{layer} : tensor<16x64xf32>
            %y{layer} = linalg.matmul ins(%a{layer}, %down{layer} : tensor<16x64xf32>, tensor<64x8xf32>) outs(%narrow : tensor<16x8xf32>) -> tensor<16x8xf32>
            %x{next} = math.exp %y{layer} : tensor<16x8xf32>\n"
        );
    }
    format!(
        "func.func @main(%x: tensor<16x8xf32>{weights}) -> tensor<16x8xf32> {{
        %wide = arith.constant dense<0.0> : tensor<16x64xf32>
        %narrow = arith.constant dense<0.0> : tensor<16x8xf32>
        %x0 = math.exp %x : tensor<16x8xf32>
        {body} return %x{count} : tensor<16x8xf32>
        }}"
    )
}

fn planned(text: &str, value: Option<&str>) -> Report {
    let mut settings = Settings::default();
    settings.value = value.map(str::to_owned);
    ask(text, PLAN, |snapshot| snapshot.explain("main", &settings)).unwrap()
}

fn places(origins: &[Origin]) -> Vec<(&str, &str, usize)> {
    origins.iter().map(|it| (&*it.name, &*it.location.file, it.location.line)).collect()
}

#[test]
fn a_reshard_names_both_layouts_and_both_annotations() {
    let report = explain(&reshard("2x4", "tensor<8x8xf32>", "[[1], []]", "[[], [1]]"));
    let [group] = &report.collectives[..] else { panic!("{report:#?}") };
    assert_eq!((&*group.kind, group.cause, group.group_size), ("all_to_all", Cause::Reshard, 4));
    let layouts = [&group.from, &group.to].map(|end| &*end.as_ref().unwrap().description);
    assert_eq!(layouts, ["[[1], []]", "[[], [1]]"]);
    let site = &group.sites[0];
    assert_eq!((site.location.line, site.location.column), (6, 16));
    assert_eq!(places(&site.from_origins), [("x", "model.mlir", 5)]);
    assert_eq!(places(&site.to_origins), [("a", "model.mlir", 6)]);
}

#[test]
fn layers_are_grouped_across_segments_and_traced_to_the_plan() {
    let report = planned(&layers(900), None);
    assert_eq!(report.bytes_per_device, 900 * 384);
    assert!(report.collectives.len() <= 3, "{:#?}", report.collectives);
    assert!(report.collectives.is_sorted_by_key(|group| std::cmp::Reverse(group.bytes)));
    let reduces = report.collectives.iter().find(|group| group.kind.contains("reduce")).unwrap();
    assert_eq!((&reduces.axes[..], reduces.sites.len()), (&["model".to_owned()][..], 900));
    for (layer, site) in reduces.sites.iter().enumerate() {
        assert_eq!((site.location.line, &site.value), (8 + 4 * layer, &format!("y{layer}")));
        assert_eq!(places(&site.from_origins), [(&*format!("down{layer}"), "plan.toml", 10)]);
    }
}

#[test]
fn a_value_has_its_rule_its_blocks_and_its_chain() {
    let value = planned(&layers(1), Some("%y0")).value.unwrap();
    assert_eq!(value.layout.description, "[[data], []] partial sum [model]");
    let factors: Vec<_> = value.factors.iter().map(|it| (&*it.kind, it.axes.join(" "))).collect();
    let expected = [("parallel", "data"), ("parallel", ""), ("reduction", "model")];
    assert_eq!(factors, expected.map(|(kind, axes)| (kind, axes.to_owned())));
    let maps: Vec<&str> = value.ports.iter().map(|port| &*port.indexing_map).collect();
    assert_eq!(maps, ["(d0, d2)", "(d2, d1)", "(d0, d1)", "(d0, d1)"]);
    assert_eq!(value.ports[3].reduction.as_deref(), Some("sum"));
    assert_eq!(value.picture.rows.labels, ["0..8", "8..16"]);
    assert_eq!(value.picture.blocks, [[[0, 1, 2, 3]], [[4, 5, 6, 7]]]);

    let value = planned(&layers(3), Some("a0")).value.unwrap();
    let chain = &value.chains[0];
    assert_eq!(
        (&*chain.axis, places(chain.origin.as_slice())),
        ("data", vec![("x", "plan.toml", 4)])
    );
    assert_eq!(chain.steps.iter().map(|step| &*step.value).collect::<Vec<_>>(), ["x0", "h0", "a0"]);
}

#[test]
fn a_misspelled_value_gets_the_nearest_name() {
    let mut settings = Settings::default();
    settings.value = Some("%narow".to_owned());
    let error = ask(&layers(1), PLAN, |snapshot| snapshot.explain("main", &settings)).unwrap_err();
    assert_eq!(error.to_string(), "@main has no tensor %narow; the nearest is %narrow");
}

#[test]
fn an_op_without_a_rule_is_blamed_for_its_gather() {
    let text = reshard("4", "tensor<8xf32>", "[[0]]", "[[0]]").replace(
        "%b = shard.shard %a",
        "%sorted = \"my.sort\"(%a) : (tensor<8xf32>) -> tensor<8xf32>\n%b = shard.shard %sorted",
    );
    let report = explain(&text);
    let [fallback] = &report.fallbacks[..] else { panic!("{report:#?}") };
    assert_eq!((&*fallback.op, fallback.location.line, fallback.bytes), ("my.sort", 6, 24));
    assert_eq!(report.collectives[0].cause, Cause::Fallback);
}

#[test]
fn a_collective_of_the_source_is_explicit() {
    let report = explain(&around_gather("GATHER", ""));
    assert_eq!((report.collectives[0].cause, report.devices), (Cause::Explicit, 4));
}

#[test]
fn line_ends_and_a_byte_order_mark_change_nothing() {
    let text = reshard("2x4", "tensor<7x8xf32>", "[[1], [0]]", "[[], [1]]");
    assert_eq!(explain(&format!("\u{feff}{}", text.replace('\n', "\r\n"))), explain(&text));
}

#[test]
fn a_gather_that_dwarfs_its_op_gets_a_hint() {
    let hints = |rows: usize| {
        let text = "shard.grid @grid(shape = 4)
            func.func @main(%a: X, %b: tensor<64x64xf32>) -> X {
              %z = arith.constant dense<0.0> : X
              %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
              %x = shard.shard %a to %rows : X
              %w = shard.shard %b to %rows : tensor<64x64xf32>
              %y = linalg.matmul ins(%x, %w : X, tensor<64x64xf32>) outs(%z : X) -> X
              %r = shard.shard %y to %rows : X
              return %r : X
            }";
        let report = explain(&text.replace('X', &format!("tensor<{rows}x64xf32>")));
        let gathers = report.collectives.into_iter().filter(|group| group.kind == "all_gather");
        Vec::from_iter(gathers.map(|group| group.hint.is_some()))
    };
    assert_eq!((hints(64), hints(256)), (vec![true], vec![false]));
}

#[test]
fn a_dynamic_size_follows_from_those_of_the_arguments() {
    let text = "shard.grid @grid(shape = 2)
        func.func @main(%a: tensor<?x12x8xf32>) -> tensor<?x8xf32> {
          %batch = shard.sharding @grid split_axes = [[0]] : !shard.sharding
          %x = shard.shard %a to %batch : tensor<?x12x8xf32>
          %rows = tensor.collapse_shape %x [[0, 1], [2]] : tensor<?x12x8xf32> into tensor<?x8xf32>
          %y = math.exp %rows : tensor<?x8xf32>
          return %y : tensor<?x8xf32>
        }";
    let report = explain(text);
    let bytes = [&report.arguments[0], &report.results[0]].map(|it| it.layout.shard_bytes);
    assert_eq!(bytes, [32 * 12 * 8 * 4; 2]);
}

#[test]
fn a_sharding_in_the_header_is_an_origin() {
    let report = explain(
        r#"sdy.mesh @mesh = <["x"=2]>
        func.func @main(%a: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}]>})
            -> (tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{}]>}) {
          return %a : tensor<8xf32>
        }"#,
    );
    let site = &report.collectives[0].sites[0];
    let lines = [&site.from_origins[0], &site.to_origins[0]].map(|origin| origin.location.line);
    assert_eq!((lines, report.arguments[0].annotation.is_some()), ([2, 4], true));
}
