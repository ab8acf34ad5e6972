//! What each target writes for each kind of reshard.

use expect_test::{Expect, expect};
use shardwright_emit::shard::ShardDialect;
use shardwright_emit::{Emitter, Style, Target};
use shardwright_ir::shard::{Grid, Sharding};
use shardwright_ir::verify::{self, Around};
use shardwright_ir::{Body, Builder, Scalar};
use shardwright_sharding::Layout;
use shardwright_syntax::{Aliases, parse_ops, type_text};

/// A tensor's rows, and its `split_axes` with what follows them, before and after.
const RESHARDS: &[(i64, &str, &str)] = &[
    (8, "[[0]]", "[[]]"),
    (8, "[[]]", "[[], [1, 0]]"),
    (8, "[[1]]", "[[], [1]]"),
    (8, "[[0, 1]]", "[[1, 0]]"),
    (7, "[[1]]", "[[]]"),
    (8, "[[]] partial = sum [1]", "[[]]"),
    (8, "[[]] partial = max [1]", "[[1]]"),
    (8, "[[]]", "[[]] partial = sum [0]"),
    (8, "[[1]]", "[[1]] halo_sizes = [1, 0]"),
];

fn parse(text: String) -> Body {
    parse_ops(&text.into(), &Aliases::default()).unwrap().body
}

/// Lists the ops that give tensors. What is written must be valid, and have the shard type of the new layout.
fn check(target: &'static dyn Target, expected: Expect) {
    let declared = parse("shard.grid @g(shape = 2x4)".into());
    let grid = Grid::of(&declared, declared.ops(declared.entry())[0]).unwrap();
    let mut text = String::new();
    for &(rows, from, to) in RESHARDS {
        text += &format!("{rows}x8: {from} -> {to}\n");
        let [from, to] = [from, to].map(|words| {
            let body =
                parse(format!("%s = mesh.sharding @g split_axes = {words} : !mesh.sharding"));
            let sharding = Sharding::of(&body, body.ops(body.entry())[0]).unwrap();
            Layout::from_sharding(&sharding, &grid, &[rows, 8]).unwrap()
        });
        let mut out =
            Emitter::new(Builder::default(), target, Some(grid.clone().into()), Style::Native);
        let element = out.table_mut().scalar_type(Scalar::F32);
        let global = out.table_mut().tensor_type(&[rows, 8], element);
        let [before, after] = [&from, &to].map(|layout| layout.shard_type(out.table_mut(), global));
        let shard = out.add_argument(before);
        let result = out.reshard(shard, global, &from, &to);
        assert_eq!(out.ty(result), after);
        let body = out.finish().0.finish();
        assert_eq!(verify::ops(&body, Around::Function), []);
        for &op in body.ops(body.entry()) {
            if let Some(value) = body.results(op).find(|&it| !body.shape(it).is_empty()) {
                text += &format!(
                    "  {} {}\n",
                    body.op_name(op),
                    type_text(body.table(), body.ty(value))
                );
            }
        }
    }
    expected.assert_eq(&text);
}

#[test]
fn the_shard_dialect() {
    check(
        &ShardDialect,
        expect![[r#"
        8x8: [[0]] -> [[]]
          shard.all_gather tensor<8x8xf32>
        8x8: [[]] -> [[], [1, 0]]
          shard.all_slice tensor<8x1xf32>
        8x8: [[1]] -> [[], [1]]
          shard.all_to_all tensor<8x2xf32>
        8x8: [[0, 1]] -> [[1, 0]]
          shard.send tensor<1x8xf32>
          shard.recv tensor<1x8xf32>
        7x8: [[1]] -> [[]]
          shard.all_gather tensor<8x8xf32>
          tensor.extract_slice tensor<7x8xf32>
        8x8: [[]] partial = sum [1] -> [[]]
          shard.all_reduce tensor<8x8xf32>
        8x8: [[]] partial = max [1] -> [[1]]
          shard.reduce_scatter tensor<2x8xf32>
        8x8: [[]] -> [[]] partial = sum [0]
          scf.if tensor<8x8xf32>
        8x8: [[1]] -> [[1]] halo_sizes = [1, 0]
          tensor.empty tensor<3x8xf32>
          tensor.insert_slice tensor<3x8xf32>
          shard.update_halo tensor<3x8xf32>
    "#]],
    );
}
