//! Static sizes on a grid axis whose size is known only at run time.

use expect_test::expect;
use shardwright_engine::Engine;
use shardwright_engine::check::{Options, Verdict};

/// Checks `@main`, which has `signature` and `body`, on a grid of `shape` that turns out to be `actual`.
/// Each `shard %value to AXES` in `body` is an annotation.
fn check(shape: &str, actual: &[usize], signature: &str, body: &str) -> Result<(), String> {
    let statement = |(number, line): (usize, &str)| match line.split_once(" to ") {
        Some((start, rest)) if start.contains("= shard ") => {
            let (start, (axes, ty)) =
                (start.replace("shard ", "shard.shard "), rest.split_once(" : ").unwrap());
            format!(
                "%s{number} = shard.sharding @grid split_axes = {axes} : !shard.sharding
                 {start} to %s{number} : {ty}\n"
            )
        }
        _ => format!("{line}\n"),
    };
    let body: String = body.lines().enumerate().map(statement).collect();
    let text =
        format!("shard.grid @grid(shape = {shape})\nfunc.func @main{signature} {{\n{body}}}");
    let (mut engine, mut options) = (Engine::new(), Options::default());
    options.grids = vec![("grid".to_owned(), actual.to_vec())];
    let file = engine.open("model.mlir", text);
    match engine.snapshot(file).unwrap().check(options) {
        Ok(Verdict::Right(_)) => Ok(()),
        Ok(Verdict::Wrong(diagnostic)) => Err(diagnostic.message),
        Err(error) => Err(error.to_string()),
    }
}

#[test]
fn a_size_that_does_not_divide_is_refused_or_asserted() {
    let negated = |size: u32| {
        let ty = format!("tensor<{size}xf32>");
        let body = format!(
            "%a = shard %x to [[0, 1]] : {ty}
             %y = arith.negf %a : {ty}
             return %y : {ty}"
        );
        check("2x?", &[2, 3], &format!("(%x: {ty}) -> {ty}"), &body)
    };
    assert_eq!(negated(12), Ok(()));
    expect!["model.mlir:4:23: error: dimension 0 is split over a dynamic axis, so it must divide by the sizes of its other axes"].assert_eq(&negated(7).unwrap_err());
    expect!["on device 0: assertion failed: a dynamic size does not divide evenly over the devices that split it"].assert_eq(&negated(8).unwrap_err());
}

#[test]
fn a_static_axis_that_is_left_alone_gives_static_shards() {
    let signature = "(%x: tensor<12x6xf32>) -> tensor<6x2x6xf32>";
    let body = "%a = shard %x to [[1, 0]] : tensor<12x6xf32>
        %y = tensor.expand_shape %a [[0, 1], [2]] output_shape [6, 2, 6] : tensor<12x6xf32> into tensor<6x2x6xf32>
        return %y : tensor<6x2x6xf32>";
    assert_eq!(check("?x2", &[3, 2], signature, body), Ok(()));

    let signature = "(%x: tensor<4x6x5xf32>) -> tensor<5x4x6xf32>";
    let body = "%a = shard %x to [[0, 1]] : tensor<4x6x5xf32>
        %e = tensor.empty() : tensor<5x4x6xf32>
        %t = linalg.transpose ins(%a : tensor<4x6x5xf32>) outs(%e : tensor<5x4x6xf32>) permutation = [2, 0, 1]
        %y = shard %t to [[0], [], [1]] : tensor<5x4x6xf32>
        return %y : tensor<5x4x6xf32>";
    assert_eq!(check("2x?", &[2, 2], signature, body), Ok(()));
}

#[test]
fn a_dynamic_axis_does_not_reach_the_parts_of_a_merged_dimension() {
    let signature = "(%x: tensor<2x6x4xi32>) -> tensor<48xi32>";
    let body = "%m = tensor.collapse_shape %x [[0, 1, 2]] : tensor<2x6x4xi32> into tensor<48xi32>
        %y = shard %m to [[0]] : tensor<48xi32>
        return %y : tensor<48xi32>";
    assert_eq!(check("?", &[4], signature, body), Ok(()));
}
