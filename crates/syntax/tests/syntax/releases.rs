//! The spellings of the sharding dialect.

use expect_test::expect;
use shardwright_syntax::Release::{self, *};

use crate::{read, reprint};

const LLVM_19: &str = "\
module {
  mesh.mesh @g(shape = 2x2)
  func.func @f(%a: tensor<4xf32>) {
    %b = mesh.shard %a to <@g, [[0]]> annotate_for_users : tensor<4xf32>
    %c = mesh.reduce_scatter %b on @g mesh_axes = [0] reduction = <max> scatter_axis = 0 : tensor<4xf32> -> tensor<2xf32>
    %n = mesh.mesh_shape @g axes = [1] : index
    return
  }
}
";

fn convert(text: &str, release: Release, generic: bool) -> String {
    reprint(text, |options| (options.release, options.generic) = (release, generic))
}

fn in_function(ops: &str) -> String {
    format!("func.func @f(%a: tensor<4xf32>, %i: index) {{\n{ops}\n}}")
}

#[test]
fn every_spelling_converts_back_in_both_forms() {
    for (release, found) in Release::ALL.into_iter().zip([Llvm19, Llvm21, Llvm21, Llvm22, Trunk]) {
        for generic in [false, true] {
            let text = convert(LLVM_19, release, generic);
            assert_eq!(read(&text).parsed.releases.preferred(), found, "{text}");
            assert_eq!(convert(&text, Llvm19, false), LLVM_19);
        }
    }
}

#[test]
fn later_releases_have_their_own_words() {
    expect![[r#"
        module {
          mesh.mesh @g(shape = 2x2)
          func.func @f(%a: tensor<4xf32>) {
            %b.r1 = mesh.sharding @g split_axes = [[0]] : !mesh.sharding
            %b = mesh.shard %a to %b.r1 annotate_for_users : tensor<4xf32>
            %c = mesh.reduce_scatter %b on @g mesh_axes = [0] reduction = max scatter_axis = 0 : tensor<4xf32> -> tensor<2xf32>
            %n = mesh.mesh_shape @g axes = [1] : index
            return
          }
        }
        module {
          shard.grid @g(shape = 2x2)
          func.func @f(%a: tensor<4xf32>) {
            %b.r1 = shard.sharding @g split_axes = [[0]] : !shard.sharding
            %b = shard.shard %a to %b.r1 annotate_for_users : tensor<4xf32>
            %c = shard.reduce_scatter %b on @g grid_axes = [0] reduction = max scatter_dim = 0 : tensor<4xf32> -> tensor<2xf32>
            %n = shard.grid_shape @g axes = [1] : index
            return
          }
        }
    "#]]
        .assert_eq(&[Llvm21, Trunk].map(|release| convert(LLVM_19, release, false)).concat());
}

#[test]
fn a_partial_sharding_converts_only_within_mesh() {
    let text = in_function("%b = mesh.shard %a to <@g, [[]], partial = max[1]> : tensor<4xf32>");
    let newer = convert(&text, Llvm21, false);
    assert!(newer.contains("split_axes = [[]] partial = max [1] : !mesh.sharding"), "{newer}");
    assert_eq!(convert(&newer, Llvm19, false), convert(&text, Llvm19, false));
    assert_eq!(convert(&text, Llvm22, false), "LLVM 22 has no way to write a `partial` sharding");
}

#[test]
fn shard_shape_has_another_form_in_llvm_20() {
    let old = "%n = mesh.shard_shape 8 %s %i : index";
    let text =
        in_function(&format!("%s = mesh.sharding @g split_axes = [[0]] : !mesh.sharding\n{old}"));
    assert!(reprint(&convert(&text, Llvm20, true), |_| {}).contains(old));
    assert!(convert(&text, Llvm22, false).contains("dims = [8] sharding = %s device = [%i]"));
    assert_eq!(convert(&text, Llvm19, false), "LLVM 19 has no way to write `shard.shard_shape`");
}

#[test]
fn llvm_19_refuses_what_it_lacks() {
    let halos = "%s = shard.sharding @g split_axes = [[0]] halo_sizes = [1, 1] : !shard.sharding";
    assert_eq!(convert(halos, Llvm19, false), "LLVM 19 has no way to write `halo_sizes`");
    let passed = "func.func private @f(!shard.sharding)";
    assert_eq!(convert(passed, Llvm19, false), "LLVM 19 has no way to write a sharding as a value");
}

#[test]
fn a_grid_has_its_visibility_in_front_after_llvm_22() {
    let text = "shard.grid \"private\" @g(shape = 2)";
    assert!(reprint(text, |_| {}).contains(text));
    assert!(convert(text, Llvm22, false).contains("@g(shape = 2) {sym_visibility = \"private\"}"));
}

#[test]
fn older_tosa_is_kept_as_written() {
    for op in [
        "%b = tosa.int_div %a, %a : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>",
        "%b = tosa.mul %a, %a {shift = 0 : i8} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>",
        "%b = tosa.maximum %a, %a {nan_mode = \"IGNORE\"} : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>",
    ] {
        assert!(reprint(&in_function(op), |_| {}).contains(op), "{op}");
    }
}

#[test]
fn a_map_has_an_argument_for_its_init_since_llvm_22() {
    let text = in_function(
        "%b = linalg.map ins(%a : tensor<4xf32>) outs(%a : tensor<4xf32>) (%x: f32) { linalg.yield %x : f32 }",
    );
    let newer = convert(&text, Llvm22, false);
    assert!(newer.contains("(%x: f32, %"), "{newer}");
    assert_eq!(convert(&newer, Llvm21, false), convert(&text, Llvm21, false));
}
