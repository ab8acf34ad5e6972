//! Buckets, early starts and the bound on what is in flight, in both languages.

use std::fmt::Write;

use shardwright_engine::check::{Options, Verdict};
use shardwright_engine::explain::{Report, Settings};
use shardwright_engine::{Engine, read_machine};

const LAYERS: usize = 6;
/// A product takes much longer than a collective, and nothing has a latency.
const SLOW: &str = "tflops = 1e-5
    memory_gb_per_s = 1
    link = [{ gb_per_s = 1e-3, hop_us = 0 }]";
/// The same with a latency, beside which copies take no time.
const LATE: &str = "tflops = 1e-5
    memory_gb_per_s = 1e6
    collective_us = 1
    link = [{ gb_per_s = 1e-3, hop_us = 0 }]";

/// Layers on a batch that is split over 4 devices, with weights that are split by rows or by columns and are
/// cast or transposed before use. It returns a partial sum of each layer, as a gradient is, whole or split like its weight.
fn model(is_stablehlo: bool) -> String {
    let split = |dim: usize| match is_stablehlo {
        true => ["[{\"x\"}, {}]", "[{}, {\"x\"}]", "[{}, {}]"][dim],
        false => ["[[0]]", "[[], [0]]", "[[]]"][dim],
    };
    let annotated = |name: &str, value: &str, dim: usize, ty: &str| match is_stablehlo {
        true => {
            format!("%{name} = sdy.sharding_constraint %{value} <@mesh, {}> : {ty}\n", split(dim))
        }
        false => format!("%{name} = shard.shard %{value} to %s{dim} annotate_for_users : {ty}\n"),
    };
    let (mut head, mut body, mut results) = (String::new(), String::new(), Vec::new());
    let mut marks = String::new();
    let mut argument = |name: &str, dim: usize, ty: &str| {
        if is_stablehlo {
            write!(head, ", %{name}: {ty} {{sdy.sharding = #sdy.sharding<@mesh, {}>}}", split(dim))
        } else {
            write!(head, ", %{name}_: {ty}").unwrap();
            writeln!(marks, "%{name} = shard.shard %{name}_ to %s{dim} : {ty}")
        }
        .unwrap();
    };
    argument("h0", 0, "X");
    (0..LAYERS).for_each(|n| argument(&format!("w{n}"), n % 2, ["tensor<16x16xf64>", "W"][n / 4]));
    // Each annotation stands just before its layer.
    let mut marks = marks.split_inclusive('\n');
    body.extend(marks.next());
    for n in 0..LAYERS {
        body.extend(marks.next());
        body += &match (is_stablehlo, n / 4) {
            (true, 0) => format!("%c{n} = stablehlo.convert %w{n} : (tensor<16x16xf64>) -> W\n"),
            (true, _) => format!("%c{n} = stablehlo.transpose %w{n}, dims = [1, 0] : (W) -> W\n"),
            (false, 0) => format!("%c{n} = arith.truncf %w{n} : tensor<16x16xf64> to W\n"),
            (false, _) => format!(
                "%c{n} = linalg.transpose ins(%w{n} : W) outs(%square : W) permutation = [1, 0]\n"
            ),
        };
        body += &match is_stablehlo {
            true => format!(
                "%p{n} = stablehlo.dot_general %h{n}, %c{n}, contracting_dims = [1] x [0] : (X, W) -> X
                %t{n} = stablehlo.tanh %p{n} : X
                %g{n} = stablehlo.dot_general %h{n}, %t{n}, contracting_dims = [0] x [0] : (X, X) -> W\n"
            ),
            false => format!(
                "%p{n} = linalg.matmul ins(%h{n}, %c{n} : X, W) outs(%rows : X) -> X
                %t{n} = math.tanh %p{n} : X
                %g{n} = linalg.matmul_transpose_a ins(%h{n}, %t{n} : X, X) outs(%square : W) -> W\n"
            ),
        };
        body += &annotated(&format!("h{}", n + 1), &format!("t{n}"), 0, "X");
    }
    for n in 0..LAYERS {
        body += &annotated(&format!("r{n}"), &format!("g{n}"), n % 3, "W");
        results.push(format!("%r{n}"));
    }
    let (grid, start) = match is_stablehlo {
        true => ("sdy.mesh @mesh = <[\"x\"=4]>", String::new()),
        false => (
            "shard.grid @grid(shape = 4)",
            String::from_iter((0..3).map(|dim| {
                format!(
                    "%s{dim} = shard.sharding @grid split_axes = {} : !shard.sharding\n",
                    split(dim)
                )
            })) + "%rows = arith.constant dense<0.0> : X\n%square = arith.constant dense<0.0> : W\n",
        ),
    };
    let (types, results) = (["W"; LAYERS].join(", "), results.join(", "));
    format!(
        "{grid}\nfunc.func @main({}) -> ({types}) {{\n{start}{body}return {results} : {types}\n}}",
        &head[2..]
    )
    .replace('X', "tensor<256x16xf32>")
    .replace('W', "tensor<16x16xf32>")
}

fn scheduled(machine: &str, is_stablehlo: bool) -> Report {
    checked(&model(is_stablehlo), machine)
}

/// The report on a machine. The output must be right, and the same however the function is cut.
fn checked(text: &str, machine: &str) -> Report {
    let machine = read_machine("machine", machine).unwrap();
    let [whole, cut, shredded] = [1000, 7, 1].map(|segment_size| {
        let mut options = shardwright_engine::Options::default();
        options.segment_size = segment_size;
        let mut engine = Engine::with_options(options);
        let file = engine.open("model.mlir", text);
        engine.set_machine(file, Some(machine.clone())).unwrap();
        let model = engine.snapshot(file).unwrap();
        let (output, verdict) =
            (model.output().unwrap().to_string(), model.check(Options::default()));
        let report = model.explain("main", &Settings::default()).unwrap();
        let is_right =
            matches!(&verdict, Ok(Verdict::Right(it)) if it.bytes() == report.bytes_per_device);
        assert!(is_right, "{verdict:?}\n{output}");
        (output, report)
    });
    assert_eq!(whole, cut);
    assert_eq!(whole, shredded);
    whole.1
}

fn runs(report: &Report, kind: &str) -> u64 {
    report.collectives.iter().filter(|group| group.kind == kind).map(|group| group.runs).sum()
}

#[test]
fn small_collectives_of_one_kind_travel_together() {
    for is_stablehlo in [false, true] {
        let report = scheduled(&format!("memory_gib = 1\n{LATE}"), is_stablehlo);
        let counts = ["all_gather", "reduce_scatter", "all_reduce"].map(|kind| runs(&report, kind));
        // The first gather and the last sum go alone, since the device waits for them.
        assert_eq!(counts, [2, 1, 2]);
        let gather = report.collectives.iter().find(|group| group.kind == "all_gather").unwrap();
        assert_eq!(
            (&*gather.sites[0].value, gather.sites[0].packed_with.len()),
            ("c1", LAYERS - 2)
        );
    }
}

#[test]
fn a_gather_starts_early_enough_to_hide() {
    for is_stablehlo in [false, true] {
        let report = scheduled(&format!("memory_gib = 1\n{SLOW}"), is_stablehlo);
        // Only the first gather and the last sum have no work beside them: 768 and 1536 bytes.
        assert_eq!(runs(&report, "all_gather"), LAYERS as u64);
        assert_eq!((1e6 * report.time.unwrap().exposed_seconds).round(), 768.0 + 1536.0);
    }
}

#[test]
fn nothing_starts_early_that_would_hold_too_much() {
    for is_stablehlo in [false, true] {
        let report = scheduled(&format!("memory_gib = 2.5e-5\n{SLOW}"), is_stablehlo);
        let exposed = (1e6 * report.time.unwrap().exposed_seconds).round();
        assert!(exposed >= 768.0 * LAYERS as f64, "{exposed}");
        let report = scheduled(&format!("memory_gib = 1.5e-4\n{LATE}"), is_stablehlo);
        assert_eq!(runs(&report, "all_gather"), 1 + LAYERS as u64 / 2);
    }
}

#[test]
fn an_op_that_is_repeated_early_stays_for_its_annotation() {
    let text = r#"sdy.mesh @mesh = <["x"=2]>
        func.func @main(%a: T {sdy.sharding = #sdy.sharding<@mesh, [{}, {"x"}]>}, %b: T) -> (T, T) {
          %p = stablehlo.multiply %b, %b : T
          %t = stablehlo.transpose %a, dims = [1, 0] : (T) -> T
          %rows = sdy.sharding_constraint %t <@mesh, [{"x"}, {}]> : T
          %whole = sdy.sharding_constraint %rows <@mesh, [{}, {}]> : T
          return %p, %whole : T, T
        }"#;
    let report = checked(&text.replace('T', "tensor<6x6xf32>"), &format!("memory_gib = 1\n{SLOW}"));
    assert!(report.time.unwrap().hidden_seconds > 0.0);
}
