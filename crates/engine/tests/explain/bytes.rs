//! `bytes_per_device` is what the busiest device sends when the program runs.

use std::fmt::Write;
use std::fs;

use shardwright_engine::check::{Options, Verdict};
use shardwright_engine::explain::Settings;

use crate::{around_gather, ask, explain, reshard};

/// Compares the bytes and the number of collectives with those of a run on simulated devices.
#[track_caller]
fn assert_as_simulated(text: &str) {
    let (mut options, mut settings) = (Options::default(), Settings::default());
    (options.dynamic_size, settings.dynamic_size) = (Some(8), 8);
    let (verdict, report) = ask(text, "", |snapshot| {
        (snapshot.check(options).unwrap(), snapshot.explain("main", &settings).unwrap())
    });
    let Verdict::Right(run) = verdict else { panic!("{verdict:?}\n{text}") };
    assert_eq!(report.bytes_per_device, run.bytes(), "{text}");
    let busiest = &run.devices[report.busiest_device as usize];
    assert_eq!(busiest.bytes, run.bytes(), "{text}");
    let runs: u64 = report.collectives.iter().map(|group| group.runs).sum();
    assert_eq!(runs, busiest.collectives.values().sum::<u64>(), "{text}");
}

#[track_caller]
fn assert_sends(text: &str, bytes: u64, assumptions: &[&str]) {
    let report = explain(text);
    let assumed: Vec<&str> = report.assumptions.iter().map(|it| &*it.message).collect();
    assert_eq!((report.bytes_per_device, &assumed[..]), (bytes, assumptions));
}

#[test]
fn each_test_model_sends_what_is_predicted() {
    let testdata = concat!(env!("CARGO_MANIFEST_DIR"), "/../../testdata");
    let files = fs::read_dir(format!("{testdata}/partition")).unwrap();
    let paths = files
        .map(|file| file.unwrap().path())
        .chain([format!("{testdata}/transformer.mlir").into()]);
    let is_model = |path: &std::path::PathBuf| {
        path.file_name().unwrap().to_str().unwrap().matches('.').count() == 1
    };
    for path in paths.filter(is_model).filter(|path| path.extension().unwrap() == "mlir") {
        assert_as_simulated(&fs::read_to_string(path).unwrap());
    }
}

#[test]
fn random_reshards_send_what_is_predicted() {
    let mut random = fastrand::Rng::with_seed(7);
    for _ in 0..80 {
        let [from, to] = [(); 2].map(|()| {
            let (mut axes, mut dims) = ([0, 1, 2], [Vec::new(), Vec::new(), Vec::new()]);
            random.shuffle(&mut axes);
            axes.into_iter().for_each(|axis| dims[random.usize(0..3)].push(axis));
            format!("{:?}", &dims[..2])
        });
        let grid = ["2x2x2", "2x3x2", "3x1x2"][random.usize(0..3)];
        let ty = format!("tensor<{}x{}xf32>", random.usize(1..14), random.usize(1..14));
        assert_as_simulated(&reshard(grid, &ty, &from, &to));
    }
}

#[test]
fn halos_and_moved_borders_are_counted_device_by_device() {
    let moves = [
        ("[[0]]", "[[0]] halo_sizes = [2, 1]"),
        ("[[0]]", "[[0]] sharded_dims_offsets = [0, 1, 2, 9, 12]"),
        ("[[0]] sharded_dims_offsets = [0, 7, 8, 9, 12]", "[[0]]"),
    ];
    for (from, to) in moves {
        assert_as_simulated(&reshard("4", "tensor<12x3xf32>", from, to));
    }
}

#[test]
fn a_permutation_on_a_huge_grid_is_exact() {
    let text = reshard("16x16x16x16", "tensor<131072xf32>", "[[0, 1, 2, 3]]", "[[3, 2, 1, 0]]");
    assert_sends(&text, 8, &[]);
    assert_eq!(explain(&text).busiest_device, 1, "device 0 keeps its shard");
}

#[test]
fn a_loop_of_known_length_counts_each_iteration() {
    assert_sends(&around_gather("scf.for %i = %c0 to %c3 step %c1 { GATHER }", ""), 3 * 48, &[]);
    let long = "%end = arith.constant 1000000000000 : index
                scf.for %i = %c0 to %end step %c1 { GATHER }";
    assert_sends(&around_gather(long, ""), 48_000_000_000_000, &[]);
    let triangle =
        "scf.for %i = %c0 to %c3 step %c1 { scf.for %j = %i to %c3 step %c1 { GATHER } }";
    assert_sends(&around_gather(triangle, ""), 6 * 48, &[]);
    let narrow = "%low = arith.constant -2 : i32
                  %two = arith.constant 2 : i32
                  scf.for %i = %low to %two step %two : i32 { GATHER }";
    assert_sends(&around_gather(narrow, ""), 2 * 48, &[]);
}

#[test]
fn a_while_loop_that_counts_in_a_tensor_is_followed() {
    let statements = "
        %zero = arith.constant dense<0> : tensor<i32>
        %one = arith.constant dense<1> : tensor<i32>
        %five = arith.constant 5 : i32
        %last = scf.while (%i = %zero) : (tensor<i32>) -> tensor<i32> {
          %done = tensor.extract %i[] : tensor<i32>
          %more = arith.cmpi slt, %done, %five : i32
          scf.condition(%more) %i : tensor<i32>
        } do {
        ^bb0(%j: tensor<i32>):
          GATHER
          %next = arith.addi %j, %one : tensor<i32>
          scf.yield %next : tensor<i32>
        }";
    assert_sends(&around_gather(statements, ""), 5 * 48, &[]);
}

#[test]
fn a_bound_is_followed_into_a_callee() {
    let calls = "call @repeat(%x, %c3) : (tensor<4xf32>, index) -> ()
                 call @repeat(%x, %c1) : (tensor<4xf32>, index) -> ()";
    let repeat = "func.func private @repeat(%x: tensor<4xf32>, %n: index) {
          %c0 = arith.constant 0 : index
          %c1 = arith.constant 1 : index
          scf.for %i = %c0 to %n step %c1 { GATHER }
          return
        }";
    assert_sends(&around_gather(calls, repeat), 4 * 48, &[]);
}

#[test]
fn a_tree_of_calls_is_not_expanded() {
    let call = |level: u32| format!("call @f{level}(%x) : (tensor<4xf32>) -> ()\n");
    let mut functions = "func.func private @f0(%x: tensor<4xf32>) { GATHER\n return }\n".to_owned();
    for level in 1..=40 {
        let calls = call(level - 1).repeat(2);
        writeln!(functions, "func.func private @f{level}(%x: tensor<4xf32>) {{ {calls} return }}")
            .unwrap();
    }
    assert_sends(&around_gather(&call(40), &functions), 48 << 40, &[]);
}

#[test]
fn what_depends_on_data_is_an_assumption() {
    let unknown_loop = around_gather("scf.for %i = %c0 to %n step %c1 { GATHER }", "");
    assert_sends(&unknown_loop, 48, &["a loop of unknown length counts once"]);
    let branch = "%is_zero = arith.cmpi eq, %n, %c0 : index
                  scf.if %is_zero { GATHER } else { scf.for %i = %c0 to %c3 step %c1 { GATHER } }";
    let assumed = ["a branch that depends on data goes the costliest way"];
    assert_sends(&around_gather(branch, ""), 3 * 48, &assumed);
    let recursive = around_gather("GATHER\n call @main(%x, %n) : (tensor<4xf32>, index) -> ()", "");
    assert_eq!(
        explain(&recursive).assumptions[0].message,
        "a recursive or indirect call sends nothing"
    );
    let dynamic = reshard("4", "tensor<?x2xf32>", "[[0]]", "[[]]");
    assert_sends(&dynamic, 3 * 16 * 8, &["each dynamic dimension of an argument counts as 64"]);
}
