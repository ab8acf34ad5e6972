//! Where the inputs come from: comments, flags and files.

use expect_test::expect;
use shardwright_interpreter::Tensor;
use shardwright_interpreter::files::write_safetensors;
use shardwright_ir::Scalar;

use crate::{SUM, check, headline, run};

/// Reads a table of two entries, so its fault shows a larger input.
const LOOKUP: &str = r#"func.func @main(%table: tensor<2xf32>, %ids: tensor<1xindex> loc("model.ids")) -> f32 {
  %first = arith.constant 0 : index
  %id = tensor.extract %ids[%first] : tensor<1xindex>
  %found = tensor.extract %table[%id] : tensor<2xf32>
  %whole = shard.sharding @grid split_axes = [[]] : !shard.sharding
  %unused = shard.shard %table to %whole : tensor<2xf32>
  return %found : f32
}
shard.grid @grid(shape = 2)"#;

fn npy(shape: &str, values: &[i32]) -> Vec<u8> {
    let header = format!("{{'descr': '<i4', 'fortran_order': False, 'shape': {shape}, }}\n");
    let start = [b"\x93NUMPY\x01\x00", &(header.len() as u16).to_le_bytes()[..], header.as_bytes()];
    start.concat().into_iter().chain(values.iter().flat_map(|value| value.to_le_bytes())).collect()
}

fn safetensors(names: &[&str], value: u64) -> Vec<u8> {
    let tensor = Tensor::from_bits(Scalar::Int(64), &[1], [value]).unwrap();
    write_safetensors(names.iter().map(|&name| (name, &tensor))).unwrap()
}

#[test]
fn a_fault_of_the_whole_program_points_at_the_inputs() {
    check(
        LOOKUP,
        &["--input", "1=int 5 6"],
        expect![[r#"
            exit 1
            error: index 5 is out of bounds for dimension 0 of size 2
             --> model.mlir:4:12
              |
            4 |   %found = tensor.extract %table[%id] : tensor<2xf32>
              |            ^^^^^^^^^^^^^^
              |
              = help: the model stops before it is partitioned; if the inputs are to blame, give them a range, as in `// input 0: int 0 10`
        "#]],
    );
}

#[test]
fn flags_override_comments_and_files_override_ranges() {
    let model = format!("\u{feff}\t// input 1: int 11 12\r\n// input 0: the table\r\n{LOOKUP}");
    let files = [
        ("ids.npy", &npy("(1,)", &[13])[..]),
        ("by_location.safetensors", &safetensors(&["model.ids"], 14)),
        ("by_number.safetensors", &safetensors(&["arg1"], 15)),
    ];
    let cases: [(&[&str], u8); 7] = [
        (&[], 11),
        (&["--input", "ids=int 12 13"], 12),
        (&["--input", "model.ids=ids.npy"], 13),
        (&["--inputs", "by_location.safetensors"], 14),
        (&["--inputs", "by_number.safetensors", "--input", "1=int 0 1"], 15),
        (&["--inputs", "by_number.safetensors", "--input", "%ids=ids.npy"], 13),
        (&["--inputs", "by_number.safetensors", "--inputs", "by_location.safetensors"], 15),
    ];
    for (arguments, id) in cases {
        let printed = run(&model, &files, arguments);
        assert!(
            printed.contains(&format!("index {id} is out of bounds")),
            "{arguments:?}: {printed}"
        );
    }
}

#[test]
fn the_seed_decides_the_inputs() {
    let printed = |seed| run(LOOKUP, &[], &["--input", "1=int 2 1000000", "--seed", seed]);
    assert_eq!(printed("1"), printed("1"));
    assert_ne!(printed("1"), printed("2"));
}

#[test]
fn inputs_that_do_not_suit_are_refused() {
    let files = [
        ("long.npy", &npy("(2,)", &[0, 1])[..]),
        ("text.npy", b"1 2 3"),
        ("other.safetensors", &safetensors(&["weights"], 0)),
        ("more.safetensors", &safetensors(&["ids", "weights"], 0)),
    ];
    let cases = [
        ["--input", "2=positive"],
        ["--input", "idz=positive"],
        ["--input", "1=int 3 3"],
        ["--input", "0=shape 3"],
        ["--input", "1=long.npy"],
        ["--input", "0=long.npy"],
        ["--input", "0=text.npy"],
        ["--inputs", "other.safetensors"],
        ["--inputs", "more.safetensors"],
        ["--rtol", "NaN"],
        ["--entry", "other"],
        ["--dynamic-grid", "mesh=2"],
    ];
    let printed = cases.map(|arguments| headline(&run(LOOKUP, &files, &arguments)));
    expect![[r#"
        exit 1: error: input 2: there is no argument 2: the function has 2, counted from 0
        exit 1: error: input idz: no argument is called `idz`
        exit 1: error: input 1: expected `int LO HI` or `float LO HI` with LO below HI, `normal DEVIATION`, `positive`, `permutation`, `special`, or a shape such as `shape 6x4`
        exit 1: error: input 0: the argument has shape 2, not 3
        exit 1: error: input 1: the argument has shape 1, not 2
        exit 1: error: long.npy: it holds integers, not floats
        exit 1: error: text.npy: it is no .npy file: magic not found for NPY file
        exit 1: error: no tensor has the name of an argument
        exit 0: warning: no argument takes the tensor `weights`
        exit 1: error: a tolerance is a finite number from 0 up, not NaN
        exit 1: error: the module defines no function @other
        exit 1: error: model.mlir declares no grid @mesh
    "#]].assert_eq(&printed.concat());
}

#[test]
fn a_bad_comment_is_an_error_at_its_line() {
    check(
        &format!("// A sum.\n// input 0: int 3\n{SUM}"),
        &[],
        expect![[r#"
            exit 1
            error: expected `int LO HI` or `float LO HI` with LO below HI, `normal DEVIATION`, `positive`, `permutation`, `special`, or a shape such as `shape 6x4`
             --> model.mlir:2:1
              |
            2 | // input 0: int 3
              | ^^^^^^^^^^^^^^^^^
        "#]],
    );
}

#[test]
fn dynamic_sizes_and_grids_come_from_flags() {
    let model = SUM.replace("5x", "?x").replace("shape = 2", "shape = ?");
    let cases: [&[&str]; 5] = [
        &[],
        &["--dynamic-grid", "grid=3"],
        &["--dynamic-grid", "grid=4", "--dynamic-size", "100"],
        &["--input", "0=shape 20"],
        &["--input", "0=shape 7"],
    ];
    let printed = cases.map(|arguments| run(&model, &[], arguments));
    expect![[r#"
        exit 0
        right: the results match on 2 devices
        bytes: 4 sent by the busiest device
          devices 0 and 1: 4 bytes each, 1 all_reduce
        work: 1.00 times the whole program's 8 float operations
        exit 0
        right: the results match on 3 devices
        bytes: 5 sent by the busiest device
          devices 0 to 2: 5 bytes each, 1 all_reduce
        work: 1.00 times the whole program's 9 float operations
        exit 0
        right: the results match on 4 devices
        bytes: 6 sent by the busiest device
          devices 0 to 3: 6 bytes each, 1 all_reduce
        work: 1.00 times the whole program's 100 float operations
        exit 0
        right: the results match on 2 devices
        bytes: 4 sent by the busiest device
          devices 0 and 1: 4 bytes each, 1 all_reduce
        work: 1.00 times the whole program's 20 float operations
        exit 1
        warning: dynamic dimension 0 of argument 0 has size 7, which its 2 shards do not divide
         --> model.mlir:2:1
          |
        2 | func.func @main(%x: tensor<?xf32> loc("model.x")) -> tensor<f32> {
          | ^^^^^^^^^
          |
          = help: a partitioned program is right only for a multiple of the number of shards
        error: result 0 differs on device 0: element [] is undefined, but 0.04786676 in the whole program
         --> model.mlir:6:10
          |
        6 |   %sum = linalg.reduce { arith.addf } ins(%a : tensor<?xf32>) outs(%zero : tensor<f32>) dimensions = [0]
          |          ^^^^^^^^^^^^^
    "#]].assert_eq(&printed.concat());
}

#[test]
fn an_index_gets_the_range_of_its_dimension() {
    let many = "func.func @main(%table: tensor<300xf32>, %ids: tensor<64xi32>) -> tensor<64xf32> {
      %found = tensor.generate {
      ^bb0(%at: index):
        %id = tensor.extract %ids[%at] : tensor<64xi32>
        %factor = arith.constant FACTOR : i32
        %scaled = arith.muli %id, %factor : i32
        %row = arith.index_cast %scaled : i32 to index
        %entry = tensor.extract %table[%row] : tensor<300xf32>
        tensor.yield %entry : f32
      } : tensor<64xf32>
      return %found : tensor<64xf32>
    }";
    for factor in ["1", "3"] {
        assert!(run(&many.replace("FACTOR", factor), &[], &[]).contains("\nright"));
    }
    // The range is the whole table: a partition that mistakes its later rows is caught.
    let model = many.replace("FACTOR", "1");
    let other = model.replace("constant 1 :", "constant 200 :").replace("muli", "minsi");
    let printed = run(&model, &[("other.mlir", other.as_bytes())], &["--against", "other.mlir"]);
    assert!(printed.contains("error: result 0 differs"), "{printed}");
}

#[test]
fn a_comment_may_name_several_arguments() {
    assert!(
        run(&format!("// input 0-1,1: int 9 10\n{LOOKUP}"), &[], &[]).contains("index 9 is out")
    );
}
