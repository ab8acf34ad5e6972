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
