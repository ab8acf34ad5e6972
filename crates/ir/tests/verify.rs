//! The verifier refuses each kind of mistake at its op, and accepts the parts of a file.

use shardwright_ir::shard::Grid;
use shardwright_ir::verify::{self, Strictness, Symbols};
use shardwright_ir::views::Function;
use shardwright_ir::{AttrId, Body, Builder, OpKind, Problem, Scalar, Severity, Table, TypeId};
use shardwright_syntax::{Aliases, parse_file, parse_ops};

const VALUES: &str = "%m: tensor<4x8xf32>, %v: tensor<8xf32>, %b: tensor<1x4x8xf32>, %f: f32, %n: i32, %i: index, %c: i1, \
    %z: tensor<f32>, %k: tensor<2xi32>";

/// A statement that may use [`VALUES`], and a part of the message that refuses it.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str)] = &[
    (r#"%0 = "arith.addf"(%f) : (f32) -> f32"#, "has 1 operands, but needs 2"),
    ("%0 = arith.addf %n, %n : i32", "works on floats"),
    ("%0 = arith.extf %f : f32 to f16", "cannot convert f32 to f16"),
    (r#"%0 = "arith.cmpi"(%n, %n) {predicate = 12} : (i32, i32) -> i1"#, "unknown predicate 12"),
    (r#"%0 = "arith.constant"() {value = 1 : i32} : () -> f32"#, "not of its result's type"),
    ("%0 = tensor.empty() : tensor<?xf32>", "needs 1 dynamic sizes"),
    ("%0 = tensor.empty() : tensor<1073741824x1073741824xf32>", "at most 2^56 elements"),
    ("%0 = tensor.extract %m[%i] : tensor<4x8xf32>", "needs 2 indices"),
    ("%0 = tensor.extract_slice %v[6] [4] [1] : tensor<8xf32> to tensor<4xf32>", "reaches outside"),
    ("%0 = tensor.collapse_shape %m [[0, 1]] : tensor<4x8xf32> into tensor<30xf32>", "product of its group"),
    ("%0 = tensor.concat dim(1) %v, %v : (tensor<8xf32>, tensor<8xf32>) -> tensor<16xf32>", "`dim = 1`"),
    ("%0 = linalg.matmul ins(%m, %m : tensor<4x8xf32>, tensor<4x8xf32>) outs(%m : tensor<4x8xf32>) -> tensor<4x8xf32>", "needs size 8 in dimension 0 of operand 1"),
    ("%0 = linalg.conv_1d ins(%v, %v : tensor<8xf32>, tensor<8xf32>) outs(%v : tensor<8xf32>) -> tensor<8xf32>", "reaches index 14"),
    ("%0 = linalg.transpose ins(%m : tensor<4x8xf32>) outs(%m : tensor<4x8xf32>) permutation = [1, 1]", "needs a `permutation`"),
    ("%0 = linalg.index 0 : index", "in the body of a linalg op"),
    ("%0 = tosa.reduce_sum %m {axis = 2 : i32} : (tensor<4x8xf32>) -> tensor<4x1xf32>", "`axis = 2`"),
    ("%0 = tosa.matmul %b, %b : (tensor<1x4x8xf32>, tensor<1x4x8xf32>) -> tensor<1x4x8xf32>", "needs size 8"),
    ("%0 = tosa.abs %v : (tensor<8xf32>) -> tensor<4xf32>", "gives the shape [8]"),
    ("%0 = scf.if %c -> f32 { scf.yield %f : f32 } else { scf.yield %n : i32 }", "needs (f32) as what a region yields"),
    ("%0 = scf.if %c -> f32 { scf.yield %f : f32 }", "exactly one block in region 1"),
    ("%0 = func.call @missing() : () -> f32", "@missing, which does not exist"),
    ("func.call @main(%f) : (f32) -> ()", "passes (f32), but its callee takes"),
    ("func.return", "must be the last op"),
    ("%0 = shard.sharding @g split_axes = [[0], [0]] : !shard.sharding", "names grid axis 0 twice"),
    ("%0 = shard.sharding @g split_axes = [[2]] : !shard.sharding", "@g has axes 0 to 1"),
    ("%0 = shard.sharding @h split_axes = [[0]] : !shard.sharding", "@h, which does not exist"),
    ("%0 = shard.sharding @g split_axes = [[0]] halo_sizes = [1] : !shard.sharding", "two halo sizes"),
    ("%0 = shard.sharding @g split_axes = [[0]] sharded_dims_offsets = [0, 5, 3] : !shard.sharding", "offsets that fall"),
    ("%0 = shard.sharding @g split_axes = [[], [0]] : !shard.sharding %1 = shard.shard %v to %0 : tensor<8xf32>", "splits dimension 1"),
    ("%0 = shard.grid_shape @g : index", "asks about 2 axes"),
    ("%0:2 = shard.neighbors_linear_indices on @g[%i] split_axes = [0] : index, index", "needs 2 coordinates"),
    ("%0 = shard.all_gather %v on @g grid_axes = [1] gather_axis = 0 : tensor<8xf32> -> tensor<16xf32>", "gives size 24"),
    ("%0 = shard.all_slice %v on @g grid_axes = [1] slice_axis = 0 : tensor<8xf32> -> tensor<?xf32>", "among 3 devices"),
    ("%0 = shard.broadcast %v on @g grid_axes = [0] root = [2] : (tensor<8xf32>) -> tensor<8xf32>", "names device 2"),
    ("%0 = shard.shift %v on @g grid_axes = [0] shift_axis = 1 offset = 1 : tensor<8xf32> -> tensor<8xf32>", "shifts along axis 1"),
    ("%0 = stablehlo.add %m, %v : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4x8xf32>", "needs one shape"),
    ("%0 = stablehlo.compare LESS, %z, %z : (tensor<f32>, tensor<f32>) -> tensor<i1>", "one of EQ, NE"),
    ("%0 = stablehlo.broadcast_in_dim %v, dims = [0] : (tensor<8xf32>) -> tensor<4x8xf32>", "cannot broadcast"),
    ("%0 = stablehlo.transpose %m, dims = [1, 2] : (tensor<4x8xf32>) -> tensor<8x4xf32>", "distinct dimensions below 2"),
    ("%0 = stablehlo.slice %v [2:9] : (tensor<8xf32>) -> tensor<7xf32>", "does not fit"),
    ("%0 = stablehlo.pad %v, %z, low = [1], high = [0], interior = [1] : (tensor<8xf32>, tensor<f32>) -> tensor<9xf32>", "gives the shape [16]"),
    ("%0 = stablehlo.dot_general %m, %v, contracting_dims = [0] x [0] : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<8xf32>", "contracting dimensions of equal sizes"),
    ("%0 = stablehlo.dot_general %m, %v, contracting_dims = [1] x [1] : (tensor<4x8xf32>, tensor<8xf32>) -> tensor<4xf32>", "below 1 in its right operand"),
    ("%0 = stablehlo.reduce(%m init: %z) applies stablehlo.add across dimensions = [0] : (tensor<4x8xf32>, tensor<f32>) -> tensor<4xf32>", "needs the shape [8]"),
    ("%0 = stablehlo.convolution(%b, %b) dim_numbers = [b, f, 0]x[o, i, 0]->[b, f, 0], window = {stride = [0]} {batch_group_count = 1, feature_group_count = 1} : (tensor<1x4x8xf32>, tensor<1x4x8xf32>) -> tensor<1x1x1xf32>", "out of range"),
    (r#"%0 = "stablehlo.gather"(%v, %k) {dimension_numbers = #stablehlo.gather<collapsed_slice_dims = [0], start_index_map = [0], index_vector_dim = 0>, slice_sizes = array<i64: 1>} : (tensor<8xf32>, tensor<2xi32>) -> tensor<f32>"#, "index vectors of 2 entries"),
    (r#"%0 = "stablehlo.collective_permute"(%v) {source_target_pairs = dense<[[0, 1], [2, 1]]> : tensor<2x2xi64>} : (tensor<8xf32>) -> tensor<8xf32>"#, "distinct targets"),
    ("%0 = stablehlo.while(%x = %z) : tensor<f32> cond { stablehlo.return %x : tensor<f32> } do { stablehlo.return %x : tensor<f32> }", "needs i1"),
    (r#"%0 = stablehlo.negate %v {mhlo.sharding = "{devices=[2]0,1}"} : tensor<8xf32>"#, "jax_use_shardy_partitioner"),
    ("%0 = sdy.sharding_constraint %v <@g, [{}]> : tensor<8xf32>", "the mesh @g, which does not exist"),
    (r#"%0 = sdy.sharding_constraint %v <@m, [{"z"}]> : tensor<8xf32>"#, r#"but its mesh has ["x", "y"]"#),
    (r#"%0 = sdy.sharding_constraint %v <@m, [{"x"}], replicated={"x"}> : tensor<8xf32>"#, r#""x" twice"#),
    (r#"%0 = sdy.sharding_constraint %m <@m, [{"y"}, {"y":(2)2}]> : tensor<4x8xf32>"#, "which overlap"),
    (r#"%0 = sdy.sharding_constraint %v <@m, [{"y":(3)2}]> : tensor<8xf32>"#, "no proper part"),
    ("%0 = stablehlo.abs %m {sdy.sharding = #sdy.sharding_per_value<[<@m, [{}]>]>} : tensor<4x8xf32>", "whose rank is 2"),
    ("%0 = stablehlo.custom_call @f(%v) {sdy.sharding_rule = #sdy.op_sharding_rule<([i])->([j]) {i=8}>} : (tensor<8xf32>) -> tensor<8xf32>", "has no size"),
    (r#"sdy.manual_computation(%v) in_shardings=[<@m, [{"x"}]>] out_shardings=[] manual_axes={"x"} (%x: tensor<8xf32>) {} : (tensor<8xf32>) -> ()"#, "not one device's part"),
    (r#"sdy.manual_computation(%v) in_shardings=[<@m, [{}]>] out_shardings=[] manual_axes={"x"} (%x: tensor<8xf32>) { %y = sdy.reshard %x <@m, [{"x"}]> : tensor<8xf32> } : (tensor<8xf32>) -> ()"#, "which is manual here"),
];

fn problems(statements: &str, strictness: Strictness) -> Vec<Problem> {
    let text = format!(
        "shard.grid @g(shape = 2x3)\nsdy.mesh @m = <[\"x\"=2, \"y\"=4]>\nfunc.func @main({VALUES}) {{\n{statements}\nreturn\n}}"
    );
    verify::module(&parse_file(&text.into()).expect(statements).parsed.body, strictness)
}

fn part(text: &str) -> Body {
    parse_ops(&text.into(), &Aliases::default()).unwrap().body
}

#[test]
fn each_mistake_is_named() {
    for (statement, cause) in MISTAKES {
        let found = problems(statement, Strictness::Strict);
        assert!(
            matches!(&found[..], [only] if only.message.contains(cause)),
            "{statement}: {found:?}"
        );
    }
}

#[test]
fn a_missing_axis_of_a_sharding_can_be_a_warning() {
    let found = problems(
        "%0 = shard.sharding @g split_axes = [[2]] : !shard.sharding",
        Strictness::Lenient,
    );
    assert!(matches!(found[..], [Problem { severity: Severity::Warning, .. }]));
}

#[test]
fn a_value_is_visible_only_in_the_blocks_that_it_dominates() {
    let diamond = |used: &str| {
        let blocks = format!(
            "%top = arith.negf %f : f32
             cf.cond_br %c, ^left, ^join
             ^left: %side = arith.negf %f : f32
             cf.br ^join
             ^join: %last = arith.negf {used} : f32"
        );
        problems(&blocks, Strictness::Strict)
    };
    assert_eq!(diamond("%top"), []);
    assert!(diamond("%side")[0].message.contains("where it is not defined"));
}

#[test]
fn a_symbol_is_defined_once() {
    let file = parse_file(&"shard.grid @g(shape = 2)\nshard.grid @g(shape = 2)".into()).unwrap();
    let found = verify::module(&file.parsed.body, Strictness::Strict);
    assert!(matches!(&found[..], [only] if only.message.contains("a second time")));
}

#[test]
fn a_part_is_checked_against_the_header_of_another_table() {
    struct Header(Body);
    impl Symbols for Header {
        fn grid(&self, _: &str) -> Option<Grid> {
            None
        }

        fn function(&self, _: &str) -> Option<(&Table, TypeId)> {
            Some((self.0.table(), Function::of(&self.0, self.0.all_ops().next_back()?)?.ty))
        }
    }
    let header = Header(part("func.func @f(%x: i8) -> tensor<2xf32> {\n}"));
    assert_eq!(verify::ops(&header.0, verify::Around::Module), []);
    let (table, ty) = header.function("f").unwrap();
    for (result, mistakes) in [("tensor<2xf32>", 0), ("tensor<3xf32>", 1)] {
        let run = part(&format!("%y = call @f(%x) : (i8) -> {result}\nreturn %y : {result}"));
        assert_eq!(verify::ops(&run, verify::Around::Function), []);
        assert_eq!(verify::symbol_uses(&run, &header, Strictness::Strict).len(), mistakes);
        assert_eq!(verify::returns(&run, table, ty).len(), mistakes);
    }
}

/// The checks of one op rely on each other, so they are tried on every combination of a few shapes.
#[test]
fn an_op_of_any_form_is_judged_without_a_panic() {
    let mut refused = 0;
    for &kind in OpKind::ALL {
        let mut out = Builder::default();
        let float = out.table_mut().scalar_type(Scalar::F32);
        let tensors =
            [&[][..], &[2], &[2, 2, 2, 2]].map(|shape| out.table_mut().tensor_type(shape, float));
        for ty in tensors.into_iter().chain([TypeId::INDEX]) {
            let value = out.add_argument(ty);
            for form in 0..6 * 3 * 3 {
                let regions: Vec<_> = (0..form / 18).map(|_| out.region(&[])).collect();
                out.op(
                    kind,
                    &vec![value; form % 6],
                    &vec![ty; form / 6 % 3],
                    AttrId::EMPTY,
                    &regions,
                );
            }
        }
        refused += usize::from(!verify::ops(&out.finish(), verify::Around::Module).is_empty());
    }
    assert_eq!(refused, OpKind::ALL.len());
}
