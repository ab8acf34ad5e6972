use shardwright_interpreter::{Program, Settings};

use crate::{module, show_error, show_results};

/// Runs `body` on a 2x2 grid, where device `n` has `%x = [n0, n1]` and `%row`, `%column`.
#[track_caller]
fn check_body(body: &str, expected: &str, bytes: f64) {
    let prelude = "%rank = shard.process_linear_index on @line : index
        %row, %column = shard.process_multi_index on @grid : index, index
        %n = arith.index_cast %rank : index to i32
        %ns = tensor.splat %n : tensor<2xi32>
        %ten = arith.constant dense<10> : tensor<2xi32>
        %digits = arith.constant dense<[0, 1]> : tensor<2xi32>
        %tens = arith.muli %ns, %ten : tensor<2xi32>
        %x = arith.addi %tens, %digits : tensor<2xi32>
        %c0 = arith.constant 0 : index
        %is_top = arith.cmpi eq, %row, %c0 : index";
    let module = module(
        "shard.grid @grid(shape = 2x?)\nshard.grid @line(shape = 4)",
        &format!("{prelude}\n{body}"),
    );
    let program = Program::new(&module, Settings::default()).unwrap();
    match program.run_on_devices(vec![Vec::new(); 4], &|_| {}) {
        Ok(outcomes) => {
            assert_eq!(outcomes.iter().map(show_results).collect::<Vec<_>>().join(", "), expected);
            assert_eq!(
                outcomes.iter().map(|outcome| outcome.traffic.bytes).fold(0.0, f64::max),
                bytes
            );
        }
        Err(error) => assert_eq!(show_error(&module, &error), expected),
    }
}

#[track_caller]
fn check(op: &str, size: usize, expected: &str, bytes: f64) {
    let (operand, result) = ("tensor<2xi32>", format!("tensor<{size}xi32>"));
    let operand = if op.contains("root") { format!("({operand})") } else { operand.into() };
    check_body(
        &format!("%r = shard.{op} : {operand} -> {result}\nreturn %r : {result}"),
        expected,
        bytes,
    );
}

#[test]
fn the_first_axis_of_a_group_is_the_most_significant() {
    let all = ["8: 0 1 20 21 10 11 30 31"; 4].join(", ");
    check("all_gather %x on @grid grid_axes = [1, 0] gather_axis = 0", 8, &all, 24.0);
}

#[test]
fn collectives_of_a_whole_group() {
    check(
        "all_reduce %x on @grid grid_axes = [0]",
        2,
        "2: 20 22, 2: 40 42, 2: 20 22, 2: 40 42",
        8.0,
    );
    check(
        "all_reduce %x on @line grid_axes = [0] reduction = max",
        2,
        &["2: 30 31"; 4].join(", "),
        12.0,
    );
    check(
        "reduce_scatter %x on @grid grid_axes = [1] scatter_axis = 0",
        1,
        "1: 10, 1: 12, 1: 50, 1: 52",
        4.0,
    );
    check(
        "all_slice %x on @grid grid_axes = [0] slice_axis = 0",
        1,
        "1: 0, 1: 10, 1: 21, 1: 31",
        0.0,
    );
    check(
        "all_to_all %x on @grid grid_axes = [1] split_axis = 0 concat_axis = 0",
        2,
        "2: 0 10, 2: 1 11, 2: 20 30, 2: 21 31",
        4.0,
    );
}

#[test]
fn only_the_root_has_a_rooted_result() {
    check(
        "reduce %x on @grid grid_axes = [1] root = [1]",
        2,
        "2: ? ?, 2: 10 12, 2: ? ?, 2: 50 52",
        8.0,
    );
    check(
        "gather %x on @grid grid_axes = [0] gather_axis = 0 root = [0]",
        4,
        "4: 0 1 20 21, 4: 10 11 30 31, 4: ? ? ? ?, 4: ? ? ? ?",
        8.0,
    );
    check(
        "broadcast %x on @grid grid_axes = [0] root = [1]",
        2,
        "2: 20 21, 2: 30 31, 2: 20 21, 2: 30 31",
        8.0,
    );
    check(
        "scatter %x on @grid grid_axes = [1] scatter_axis = 0 root = [0]",
        1,
        "1: 0, 1: 1, 1: 20, 1: 21",
        4.0,
    );
}

#[test]
fn a_shift_wraps_only_if_it_rotates() {
    check(
        "shift %x on @line grid_axes = [0] shift_axis = 0 offset = 1",
        2,
        "2: ? ?, 2: 0 1, 2: 10 11, 2: 20 21",
        8.0,
    );
    check(
        "shift %x on @line grid_axes = [0] shift_axis = 0 offset = -1 rotate",
        2,
        "2: 10 11, 2: 20 21, 2: 30 31, 2: 0 1",
        8.0,
    );
}

#[test]
fn halos_come_from_the_neighbours() {
    check_body(
        "%wide = tensor.concat dim(0) %ten, %x, %digits : (tensor<2xi32>, tensor<2xi32>, tensor<2xi32>) -> tensor<6xi32>
         %shard = tensor.extract_slice %wide[1] [5] [1] : tensor<6xi32> to tensor<5xi32>
         %r = shard.update_halo %shard on @grid split_axes = [[0]] halo_sizes = [1, 2] : tensor<5xi32>
         return %r : tensor<5xi32>",
        "5: 10 0 1 20 21, 5: 10 10 11 30 31, 5: 1 20 21 0 1, 5: 11 30 31 0 1",
        8.0,
    );
}

#[test]
fn queries_about_the_grid() {
    check_body(
        "%before, %after = shard.neighbors_linear_indices on @grid[%row, %column] split_axes = [0] : index, index
         %s = shard.sharding @line split_axes = [[0]] sharded_dims_offsets = [0, 1, 1, 4, 9] : !shard.sharding
         %size = shard.shard_shape dims = [9] sharding = %s device = [%rank] : index
         return %before, %after, %size : index, index, index",
        "-1 | 2 | 1, -1 | 3 | 0, 0 | -1 | 3, 1 | -1 | 5",
        0.0,
    );
}

/// The top row runs one op and the bottom row another.
fn by_row(top: &str, bottom: &str) -> String {
    let branch = |op| {
        format!("{{\n%y = {op} : tensor<2xi32> -> tensor<2xi32>\nscf.yield %y : tensor<2xi32>\n}}")
            .replace("ROOTED : tensor<2xi32>", ": (tensor<2xi32>)")
    };
    format!(
        "%r = scf.if %is_top -> tensor<2xi32> {} else {}\nreturn %r : tensor<2xi32>",
        branch(top),
        branch(bottom)
    )
}

const SEND: &str = "shard.send %x on @grid grid_axes = [0] destination = [1] ROOTED";
const RECEIVE: &str = "shard.recv %x on @grid grid_axes = [0] source = [0] ROOTED";
const SUM: &str = "shard.all_reduce %x on @grid grid_axes = [0]";

#[test]
fn a_message_reaches_its_peer() {
    check_body(&by_row(SEND, RECEIVE), "2: 0 1, 2: 10 11, 2: 0 1, 2: 10 11", 8.0);
}

#[test]
fn devices_that_disagree_are_faults() {
    let stuck =
        "shard.all_reduce: on device 0: deadlock: it waits for device 2, which sends nothing more";
    check_body(&by_row(SUM, RECEIVE), stuck, 0.0);
    let mismatched =
        "shard.all_reduce: on device 0: device 2 is in another collective, a `shard.all_reduce`";
    check_body(&by_row(SUM, &format!("{SUM} reduction = max")), mismatched, 0.0);
    check_body(
        &by_row(SEND, "shard.all_reduce %x on @grid grid_axes = [1]"),
        "shard.send: on device 0: device 2 never receives what this op sends",
        0.0,
    );
}
