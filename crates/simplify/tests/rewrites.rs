//! What each rule writes, and where it must not apply.

use expect_test::{Expect, expect};
use shardwright_ir::shard::Grid;
use shardwright_ir::{DYNAMIC, verify};
use shardwright_simplify::function_body;
use shardwright_syntax::{Aliases, Names, PrintOptions, Release, parse_ops, print_ops};

/// `T`, `H` and `I` stand for a tensor of floats, half of one and a tensor of integers.
const TYPES: [(&str, &str); 3] =
    [("T", "tensor<4xf32>"), ("H", "tensor<2xf32>"), ("I", "tensor<4xi32>")];

fn simplified(statements: &str) -> [String; 2] {
    let text =
        TYPES.iter().fold(statements.to_owned(), |text, (short, long)| text.replace(short, long));
    let aliases = Aliases::default();
    let body = parse_ops(&text.into(), &aliases).unwrap().body;
    let grid = Grid { name: "g".into(), shape: [2, DYNAMIC, 1][..].into(), mesh: None };
    let options = PrintOptions {
        release: Release::Llvm22,
        generic: false,
        locations: false,
        names: Names::Source,
        aliases: &aliases,
    };
    [function_body(&body, &[grid]), body].map(|body| {
        assert_eq!(verify::ops(&body, verify::Around::Function), []);
        let mut text = String::new();
        print_ops(&mut text, &body, 0, &options).unwrap();
        TYPES.iter().fold(text, |text, (short, long)| text.replace(long, short))
    })
}

fn check(statements: &str, expected: Expect) {
    expected.assert_eq(&simplified(statements)[0]);
}

fn check_unchanged(statements: &str) {
    let [after, before] = simplified(statements);
    assert_eq!(after, before);
}

#[test]
fn a_chain_of_sums_needs_one_all_reduce() {
    check(
        "%x = shard.all_reduce %a on @g grid_axes = [0] : T -> T
         %y = shard.all_reduce %b on @g grid_axes = [0] : T -> T
         %z = shard.all_reduce %c on @g grid_axes = [0] : T -> T
         %xy = arith.addf %x, %y : T
         %xyz = arith.addf %xy, %z : T
         return %xyz : T",
        expect![[r#"
            %xy.1 = arith.addf %a, %b : T
            %xyz.1 = arith.addf %xy.1, %c : T
            %xyz = shard.all_reduce %xyz.1 on @g grid_axes = [0] : T -> T
            return %xyz : T
        "#]],
    );
}

#[test]
fn an_unsigned_maximum_does_not_merge_signed_reductions() {
    check_unchanged(
        "%x = shard.all_reduce %a on @g grid_axes = [0] reduction = max : I -> I
         %y = shard.all_reduce %b on @g grid_axes = [0] reduction = max : I -> I
         %m = arith.maxui %x, %y : I
         return %m : I",
    );
}

#[test]
fn a_collective_does_not_move_into_a_branch() {
    check_unchanged(
        "%x = shard.all_reduce %a on @g grid_axes = [0] : T -> T
         %y = shard.all_reduce %b on @g grid_axes = [0] : T -> T
         %r = scf.if %condition -> T {
           %sum = arith.addf %x, %y : T
           scf.yield %sum : T
         } else {
           scf.yield %a : T
         }
         return %r : T",
    );
}

#[test]
fn a_slice_of_a_reduction_passes_elementwise_ops_and_scatters() {
    check(
        "%x = shard.all_reduce %a on @g grid_axes = [0] : T -> T
         %half = arith.constant dense<0.5> : T
         %scaled = arith.mulf %x, %half : T
         %square = arith.mulf %scaled, %scaled : T
         %part = shard.all_slice %square on @g grid_axes = [0] slice_axis = 0 : T -> H
         return %part : H",
        expect![[r#"
            %scaled.1 = shard.reduce_scatter %a on @g grid_axes = [0] scatter_axis = 0 : T -> H
            %scaled.2 = arith.constant dense<0.5> : H
            %scaled = arith.mulf %scaled.1, %scaled.2 : H
            %square = arith.mulf %scaled, %scaled : H
            return %square : H
        "#]],
    );
}

#[test]
fn elementwise_ops_move_before_a_gather() {
    check(
        "%x = shard.all_gather %a on @g grid_axes = [0] gather_axis = 0 : H -> T
         %y = shard.all_gather %b on @g grid_axes = [0] gather_axis = 0 : H -> T
         %sum = arith.addf %x, %y : T
         %root = math.sqrt %sum : T
         return %root : T",
        expect![[r#"
            %sum.1 = arith.addf %a, %b : H
            %root.1 = math.sqrt %sum.1 : H
            %root = shard.all_gather %root.1 on @g grid_axes = [0] gather_axis = 0 : H -> T
            return %root : T
        "#]],
    );
}

#[test]
fn an_op_that_widens_stays_after_the_gather() {
    check_unchanged(
        "%x = shard.all_gather %a on @g grid_axes = [0] gather_axis = 0 : H -> T
         %wide = arith.extf %x : T to tensor<4xf64>
         return %wide : tensor<4xf64>",
    );
}

#[test]
fn gathered_slices_of_what_may_differ_between_devices_do_not_cancel() {
    check_unchanged(
        "%part = shard.all_slice %a on @g grid_axes = [0] slice_axis = 0 : T -> H
         %whole = shard.all_gather %part on @g grid_axes = [0] gather_axis = 0 : H -> T
         return %whole : T",
    );
}

#[test]
fn equal_collectives_merge_and_inverse_ones_cancel() {
    check(
        "%x = shard.all_gather %a on @g grid_axes = [0] gather_axis = 0 : H -> T
         %y = shard.all_gather %a on @g grid_axes = [0] gather_axis = 0 : H -> T
         %part = shard.all_slice %y on @g grid_axes = [0] slice_axis = 0 : T -> H
         %alone = shard.all_reduce %part on @g grid_axes = [2] : H -> H
         return %x, %y, %alone : T, T, H",
        expect![[r#"
            %x = shard.all_gather %a on @g grid_axes = [0] gather_axis = 0 : H -> T
            return %x, %x, %a : T, T, H
        "#]],
    );
}

#[test]
fn only_the_dynamic_axes_of_a_grid_are_queried() {
    check(
        "%size:3 = shard.grid_shape @g : index, index, index
         %area = arith.muli %size#0, %size#2 : index
         return %area, %size#1 : index, index",
        expect![[r#"
            %size.r1 = shard.grid_shape @g axes = [1] : index
            %area = arith.constant 2 : index
            return %area, %size.r1 : index, index
        "#]],
    );
}

#[test]
fn unused_transfers_and_annotations_stay() {
    check_unchanged(
        "%sent = shard.send %a on @g grid_axes = [2] destination = [0] : (T) -> T
         %again = shard.send %a on @g grid_axes = [2] destination = [0] : (T) -> T
         %rows = shard.sharding @g split_axes = [[0]] : !shard.sharding
         %pinned = shard.shard %a to %rows : T
         return",
    );
}

#[test]
fn scattered_sums_merge_only_if_they_are_cut_alike() {
    let sum = |axes: &str| {
        format!(
            "%x = shard.reduce_scatter %a on @g grid_axes = [0, 2] scatter_axis = 0 : T -> H
             %y = shard.reduce_scatter %b on @g grid_axes = {axes} scatter_axis = 0 : T -> H
             %z = arith.addf %x, %y : H
             return %z : H"
        )
    };
    assert_eq!(simplified(&sum("[0, 2]"))[0].matches("reduce_scatter").count(), 1);
    check_unchanged(&sum("[2, 0]"));
}
