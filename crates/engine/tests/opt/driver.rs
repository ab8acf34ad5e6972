//! Pipelines, split input, announced diagnostics and printing.

use expect_test::expect;
use shardwright_engine::Llvm;
use shardwright_engine::opt::{Expectations, Options, Pass, PipelineError};

use crate::{run, shown};

const GOOD: &str = "func.func @f(%x: f32) -> f32 {\n  return %x : f32\n}\n";
const BAD: &str = "shard.grid @g(shape = 2) func.func @f() { \
    %s = shard.sharding @g split_axes = [[0], [0]] : !shard.sharding return }";

fn split(options: &mut Options) {
    options.split_marker = Some("// -----".into());
}

fn announced(text: &str, mode: Expectations) -> Vec<String> {
    let outcome = run(text, "", |options| options.expectations = mode);
    outcome.diagnostics.iter().map(ToString::to_string).collect()
}

#[test]
fn a_pipeline_is_its_passes_in_order() {
    let text = "builtin.module( func.func(sharding-propagation{traversal=forward}, mesh-spmdization), cse)";
    let names: Vec<_> = Pass::pipeline(text).unwrap().into_iter().map(Pass::name).collect();
    assert_eq!(names, ["sharding-propagation", "shard-partition", "cse"]);
    assert_eq!(Pass::pipeline("func.func(cse"), Err(PipelineError::Syntax));
    assert_eq!(Pass::pipeline("gpu.module(cse)"), Err(PipelineError::Anchor("gpu.module".into())));
    assert!(Pass::pipeline("sharding-propagation{traversal=up}").is_err());
}

#[test]
fn an_error_in_one_module_spares_the_others() {
    let text = format!("{GOOD}// -----\n{BAD}\n// -----\n// ----------\n{GOOD}");
    expect![[r#"
        in.mlir:5:48: error: `shard.sharding` names grid axis 0 twice
        module {
          func.func @f(%arg0: f32) -> f32 {
            return %arg0 : f32
          }
        }

        // -----
        // -----
        module {
          func.func @f(%arg0: f32) -> f32 {
            return %arg0 : f32
          }
        }
    "#]]
    .assert_eq(&shown(&run(&text, "", split)));
}

#[test]
fn every_way_to_name_a_line_meets_its_error() {
    for text in [
        format!("// expected-error @+1 {{{{axis 0 twice}}}}\n{BAD}"),
        format!("{BAD} // expected-error {{{{twice}}}}"),
        format!("{BAD}\n\n// expected-error@-2 {{{{twice}}}}"),
        format!(
            "// expected-error @below {{{{axis}}}}\n// expected-error @below {{{{twice}}}}\n{BAD}"
        ),
        format!("{BAD}\n// expected-error @above {{{{twice}}}}"),
        format!("// expected-error @unknown {{{{twice}}}}\n\n{BAD}"),
        format!("\u{feff}// expected-error-re @+1 {{{{axis {{{{[0-9]+}}}} twice}}}}\r\n{BAD}\r\n"),
    ] {
        assert_eq!(announced(&text, Expectations::Exact), [""; 0], "{text}");
    }
}

#[test]
fn an_announcement_must_fit_in_line_and_text() {
    let found = [
        announced(&format!("// expected-error @+2 {{{{twice}}}}\n{BAD}"), Expectations::Exact),
        announced(
            &format!("// expected-error @+1 {{{{axis . twice}}}}\n{BAD}"),
            Expectations::AtLeast,
        ),
        announced(
            &format!("// expected-error-re @+1 {{{{{{{{(}}}}}}}}\n{BAD}"),
            Expectations::Exact,
        ),
        announced(BAD, Expectations::AtLeast),
    ];
    expect![[r#"
        [
            [
                "in.mlir:1:4: error: the expected error did not occur",
                "in.mlir:2:48: error: unexpected error: `shard.sharding` names grid axis 0 twice",
            ],
            [
                "in.mlir:1:4: error: the expected error did not occur",
            ],
            [
                "in.mlir:1:4: error: this is no regular expression: found open group without closing ')'",
            ],
            [],
        ]
    "#]].assert_debug_eq(&found);
}

#[test]
fn an_op_without_a_location_has_its_place() {
    let text = format!("// -----\n{}", GOOD.replace(": f32\n", ": f32 loc(\"kept\")\n"));
    let outcome = run(&text, "cse", |options| {
        split(options);
        (options.locations, options.generic) = (true, true);
    });
    expect![[r#"
        "builtin.module"() ({
        ^bb0:
        }) : () -> () loc("in.mlir":1:1)

        // -----
        "builtin.module"() ({
          "func.func"() <{function_type = (f32) -> f32, sym_name = "f"}> ({
          ^bb0(%arg0: f32):
            "func.return"(%arg0) : (f32) -> () loc("kept")
          }) : () -> () loc("in.mlir":2:1)
        }) : () -> () loc("in.mlir":1:1)
    "#]]
    .assert_eq(&shown(&outcome));
}

#[test]
fn a_release_refuses_what_it_cannot_say() {
    let text = "mesh.mesh @m(shape = 2)
        func.func @f(%x: tensor<4xf32>) -> tensor<4xf32> {
          %0 = mesh.shard %x to <@m, [[]], partial = sum[0]> : tensor<4xf32>
          return %0 : tensor<4xf32>
        }";
    let as_release = |llvm| shown(&run(text, "cse", |options| options.llvm = Some(llvm)));
    expect![[r#"
        module {
          mesh.mesh @m(shape = 2)
          func.func @f(%arg0: tensor<4xf32>) -> tensor<4xf32> {
            %sharding = mesh.sharding @m split_axes = [[]] partial = sum [0] : !mesh.sharding
            %sharding_annotated = mesh.shard %arg0 to %sharding : tensor<4xf32>
            return %sharding_annotated : tensor<4xf32>
          }
        }
        in.mlir:3:16: error: LLVM 22 has no way to write a `partial` sharding

    "#]]
    .assert_eq(&(as_release(Llvm::V21) + &as_release(Llvm::V22)));
}
