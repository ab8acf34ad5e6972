//! Work and padding, on programs that are small enough to work them out on paper.

use shardwright_engine::explain::Settings;

use crate::{ask, explain, reshard};

/// `%x`, of 64 floats, is split over axis 0 of 4x2 devices. `%y` is returned.
fn on_rows(statements: &str) -> String {
    format!(
        "shard.grid @grid(shape = 4x2)
        func.func @main(%in: tensor<64xf32>) -> tensor<64xf32> {{
          %rows = shard.sharding @grid split_axes = [[0]] : !shard.sharding
          %x = shard.shard %in to %rows : tensor<64xf32>
          {statements}
          return %y : tensor<64xf32>
        }}"
    )
}

#[test]
fn an_unused_axis_repeats_the_work() {
    let work = explain(&on_rows("%y = arith.mulf %x, %x : tensor<64xf32>")).work;
    assert_eq!((work.whole, work.per_device, work.ratio), (64.0, 16.0, 2.0));
    let repeated = &work.repeated[0];
    assert_eq!((&*repeated.op, repeated.copies, repeated.wasted), ("arith.mulf", 2, 8.0));
}

#[test]
fn the_work_of_a_loop_counts_each_iteration() {
    let report = explain(&on_rows(
        "%c0 = arith.constant 0 : index
         %c1 = arith.constant 1 : index
         %c3 = arith.constant 3 : index
         %last, %y = scf.while (%i = %c0, %a = %x) : (index, tensor<64xf32>) -> (index, tensor<64xf32>) {
           %more = arith.cmpi slt, %i, %c3 : index
           scf.condition(%more) %i, %a : index, tensor<64xf32>
         } do {
         ^bb0(%j: index, %b: tensor<64xf32>):
           %next = arith.addi %j, %c1 : index
           %square = arith.mulf %b, %b : tensor<64xf32>
           scf.yield %next, %square : index, tensor<64xf32>
         }",
    ));
    assert_eq!((report.work.whole, report.work.per_device), (3.0 * 64.0, 3.0 * 16.0));
}

#[test]
fn an_uneven_split_costs_padding() {
    let mut settings = Settings::default();
    settings.value = Some("x".to_owned());
    let text = reshard("4", "tensor<5x2xf32>", "[[0]]", "[[0]]");
    let report = ask(&text, "", |snapshot| snapshot.explain("main", &settings)).unwrap();
    // Four shards of 2 rows hold 5: each has three quarters of a row of 8 bytes too many.
    assert_eq!((report.memory.parameter_bytes, report.padding.parameter_bytes), (16, 6));
    assert_eq!(report.padding.tensors[0].count, 1);
    assert_eq!(report.value.unwrap().picture.rows.labels, ["0..2", "2..4", "4..5 +1", "padding"]);
}

#[test]
fn a_custom_call_is_at_most_cubic_in_each_matrix() {
    let report = explain(
        r#"sdy.mesh @mesh = <["x"=2]>
        func.func @main(%a: tensor<4x8x8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"x"}, {}, {}]>}) -> tensor<4x8x8xf32> {
          %b = stablehlo.custom_call @factorize(%a)
            {sdy.sharding_rule = #sdy.op_sharding_rule<([i, j, k])->([i, l, m]) {i=4, j=8, k=8, l=8, m=8}, custom>}
            : (tensor<4x8x8xf32>) -> tensor<4x8x8xf32>
          return %b : tensor<4x8x8xf32>
        }"#,
    );
    assert_eq!(report.work.per_device, 2.0 * 512.0);
}
