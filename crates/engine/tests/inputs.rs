//! The ways in which a module may be spelled, and functions that more than calls refer to.

use shardwright_engine::Engine;

fn partition(text: &str) -> Result<String, String> {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", text);
    let output = engine.snapshot(file).unwrap().output();
    output.map(|output| output.to_string()).map_err(|error| error.to_string())
}

const CUSTOM: &str = r#"module @net attributes {net.version = 3 : i64} {
  shard.grid @g(shape = 2)
  func.func @main(%x: tensor<8xf32> {net.name = "x"}) -> tensor<8xf32> {
    %rows = shard.sharding @g split_axes = [[0]] : !shard.sharding
    %a = shard.shard %x to %rows : tensor<8xf32>
    %b = arith.negf %a : tensor<8xf32>
    return %b : tensor<8xf32>
  }
}
"#;

const GENERIC: &str = r#""builtin.module"() <{sym_name = "net"}> ({
  "shard.grid"() <{shape = array<i64: 2>, sym_name = "g"}> : () -> ()
  "func.func"() <{arg_attrs = [{net.name = "x"}], function_type = (tensor<8xf32>) -> tensor<8xf32>, sym_name = "main"}> ({
  ^bb0(%x: tensor<8xf32>):
    %rows = shard.sharding @g split_axes = [[0]] : !shard.sharding
    %a = "shard.shard"(%x, %rows) : (tensor<8xf32>, !shard.sharding) -> tensor<8xf32>
    %b = "arith.negf"(%a) <{fastmath = #arith.fastmath<none>}> : (tensor<8xf32>) -> tensor<8xf32>
    "func.return"(%b) : (tensor<8xf32>) -> ()
  }) : () -> ()
}) {net.version = 3 : i64} : () -> ()
"#;

#[test]
fn a_generic_module_is_partitioned_as_its_custom_form_is() {
    let expected = partition(CUSTOM).unwrap();
    assert!(expected.contains("arith.negf %x : tensor<4xf32>"), "{expected}");
    for text in [GENERIC.to_owned(), format!("\"builtin.module\"() ({{\n{GENERIC}}}) : () -> ()")] {
        let output = partition(&text).unwrap();
        assert!(output.contains("arith.negf %x : tensor<4xf32>"), "{output}");
        assert!(output.contains("net.version = 3") && output.contains("net.name = \"x\""));
    }
}

#[test]
fn an_attribute_may_be_the_alias_of_a_location() {
    let text = CUSTOM.replace("negf %a :", "negf %a {origin = #here} :");
    let output = partition(&format!("#here = loc(\"net.py\":7:1)\n{text}")).unwrap();
    assert!(output.contains("loc(\"net.py\":7:1)"), "{output}");
}

#[test]
fn a_function_that_an_unknown_op_names_keeps_its_signature() {
    let mentions = ["@helper", "[{deep = [@helper]}]", "#net.hook<run = @helper>"];
    for (mention, visibility) in mentions.into_iter().zip(["private", "", "private"]) {
        for call in ["", "%c = call @helper(%a) : (tensor<8xf32>) -> tensor<8xf32>"] {
            let user =
                format!("{call}\n\"net.later\"() {{what = {mention}}} : () -> ()\nreturn %b");
            let helper = format!(
                "func.func {visibility} @helper(%y: tensor<8xf32>) -> tensor<8xf32> {{
                   %rows = shard.sharding @g split_axes = [[0]] : !shard.sharding
                   %z = shard.shard %y to %rows annotate_for_users : tensor<8xf32>
                   %e = math.exp %z : tensor<8xf32>
                   return %e : tensor<8xf32>
                 }}
                 func.func @main"
            );
            let text = CUSTOM.replace("return %b", &user).replace("func.func @main", &helper);
            let output = partition(&text).unwrap();
            let header = output.lines().find(|line| line.contains(" @helper(%")).expect(&output);
            assert!(!header.contains("tensor<4xf32>"), "{output}");
        }
    }
}

#[test]
fn tosa_may_leave_a_size_to_be_inferred() {
    let shape = |name: &str, values: &str| {
        format!(
            "{name} = tosa.const_shape {{values = dense<{values}> : tensor<2xindex>}} : () -> !tosa.shape<2>\n"
        )
    };
    let ops = shape("%s", "[2, -1]")
        + &shape("%o", "[0, 1]")
        + "%r = tosa.reshape %b, %s : (tensor<8xf32>, !tosa.shape<2>) -> tensor<2x4xf32>
           %t = tosa.slice %r, %o, %s : (tensor<2x4xf32>, !tosa.shape<2>, !tosa.shape<2>) -> tensor<2x3xf32>
           return %t : tensor<2x3xf32>";
    let text = CUSTOM.replace("-> tensor<8xf32>", "-> tensor<2x3xf32>");
    partition(&text.replace("return %b : tensor<8xf32>", &ops)).unwrap();
}

#[test]
fn a_wrong_sharding_in_a_header_is_an_error_at_its_line() {
    let text = r#"sdy.mesh @mesh = <["x"=2]>

func.func @main(%x: tensor<8xf32> {sdy.sharding = #sdy.sharding<@mesh, [{"y"}]>}) -> tensor<8xf32> {
  return %x : tensor<8xf32>
}"#;
    let error = partition(text).unwrap_err();
    assert!(error.contains("model.mlir:3:") && error.contains("\"y\""), "{error}");
}
