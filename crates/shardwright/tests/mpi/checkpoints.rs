//! A built program and `check` take the same checkpoints, and the files that the safetensors library takes.

use std::fs;

use safetensors::tensor::TensorView;
use safetensors::{Dtype, SafeTensors};

use crate::support::{Sandbox, printed};

/// It stops unless its arguments are 1, 2 and 3, so a run that ends has read the right tensors.
const MODEL: &str = r#"
    func.func @main(%a: f32 loc("base.up.weight"), %b: f32 loc("base.down.weight"),
                    %c: f32 {shardwright.aliases = ["head.weight"]} loc("base.words.weight")) -> f32 {
      %ten = arith.constant 10.0 : f32
      %0 = math.fma %a, %ten, %b : f32
      %1 = math.fma %0, %ten, %c : f32
      %expected = arith.constant 123.0 : f32
      %is_right = arith.cmpf oeq, %1, %expected : f32
      cf.assert %is_right, "other values"
      return %1 : f32
    }"#;

/// Writes scalars, each of a width of its own: `up.weight=1 down.weight=2`.
fn write(sandbox: &Sandbox, path: &str, tensors: &str) {
    let tensor = |text: &str| match text.split_once('=').unwrap() {
        (name, "1") => (name.to_owned(), Dtype::BF16, vec![0x80, 0x3f]),
        (name, "2") => (name.to_owned(), Dtype::F16, vec![0x00, 0x40]),
        (name, value) => {
            (name.to_owned(), Dtype::F64, value.parse::<f64>().unwrap().to_le_bytes().into())
        }
    };
    let tensors = Vec::from_iter(tensors.split(' ').map(tensor));
    let views = tensors.iter().map(|it| (&it.0, TensorView::new(it.1, vec![], &it.2).unwrap()));
    fs::create_dir_all(sandbox.path(path).parent().unwrap()).unwrap();
    fs::write(sandbox.path(path), safetensors::serialize(views, None).unwrap()).unwrap();
}

#[test]
fn folders_indices_prefixes_and_tied_weights_are_taken_or_the_fault_is_named() {
    let sandbox = Sandbox::new(MODEL);
    sandbox.succeed("build model.mlir -o model");
    for (path, tensors) in [
        ("bare/model.safetensors", "up.weight=1 down.weight=2 words.weight=3"),
        ("longer.safetensors", "x.base.up.weight=1 x.base.down.weight=2 head.weight=3"),
        ("sharded/1.safetensors", "base.up.weight=1 base.down.weight=2"),
        ("sharded/2.safetensors", "head.weight=3"),
        ("sharded/unlisted.safetensors", "head.weight=7"),
        ("twice/1.safetensors", "base.up.weight=1 base.down.weight=2 head.weight=3"),
        ("twice/2.safetensors", "base.down.weight=2"),
        (
            "unsure.safetensors",
            "x.base.up.weight=1 y.base.up.weight=1 base.down.weight=2 head.weight=3",
        ),
        ("misspelt.safetensors", "base.up.weight=1 base.dwon.weight=2 head.weight=3"),
    ] {
        write(&sandbox, path, tensors);
    }
    let index = r#"{"metadata": {"n": 1e3}, "weight_map": {"a": "1.safetensors", "b": "1.safetensors", "c": "2.safetensors"}}"#;
    fs::write(sandbox.path("sharded/model.safetensors.index.json"), index).unwrap();
    fs::write(sandbox.path("outside.json"), index.replace("1.safe", "sharded/1.safe")).unwrap();
    for (inputs, fault) in [
        ("bare", None),
        ("longer.safetensors", None),
        ("sharded/", None),
        ("sharded/model.safetensors.index.json", None),
        (
            "sharded/2.safetensors --inputs sharded/1.safetensors --inputs sharded/unlisted.safetensors",
            None,
        ),
        ("twice", Some("`base.down.weight` is ambiguous: both twice/")),
        ("unsure.safetensors", Some("`base.up.weight` is ambiguous in unsure.safetensors")),
        ("misspelt.safetensors", Some("the nearest key is `base.dwon.weight`")),
        ("outside.json", Some("outside.json is no index")),
    ] {
        let check =
            sandbox.command(&format!("check model.mlir --inputs {inputs}")).output().unwrap();
        for output in [sandbox.launch_on(1, inputs), check] {
            let text = printed(output, fault.is_none());
            assert!(text.contains(fault.unwrap_or_default()), "{inputs}: {text}");
        }
    }
}

#[test]
fn a_header_is_taken_if_and_only_if_the_library_takes_it() {
    let sandbox = Sandbox::new(
        "func.func @main(%x: tensor<2xi8>) -> tensor<2xi8> { return %x : tensor<2xi8> }",
    );
    sandbox.succeed("build model.mlir -o model");
    let header = r#"{"x":{"dtype":"I8","shape":[2],"data_offsets":[0,2]},"y":{"dtype":"U8","shape":[1],"data_offsets":[2,3]}}"#;
    let nested = |depth| format!(r#""n":{}{},"dtype""#, "[".repeat(depth), "]".repeat(depth));
    let [deep, too_deep] = [125, 126].map(nested);
    #[rustfmt::skip]
    let edits = [
        ("{", " \n{"), ("}}", "}} \t"), ("}}", "}}x"), ("}}", "},}"), ("}}", "}}\0"),
        ("[2,3]", "[1,2]"), ("[2,3]", "[3,4]"), ("[2,3]", "[2,3,3]"), ("[1]", "[2]"), ("[1]", "[01]"),
        ("[1]", "[1.0]"), ("[1]", "[+1]"), ("[1]", "[1,]"), ("[1]", "[]"), ("U8", "F4"), ("U8", "U7"),
        (r#""U8","shape":[1]"#, r#""F4","shape":[2]"#), (r#""U8""#, r#"{"U8":null}"#),
        (r#"{"dtype":"U8","shape":[1],"data_offsets":[2,3]}"#, r#"["U8",[1],[2,3]]"#),
        (r#","y":{"dtype":"U8","shape":[1],"data_offsets":[2,3]}"#, ""),
        ("[1]", "[1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1,1]"),
        (r#""y""#, r#""z":["I8",[0,18446744073709551615],[2,2]],"y""#),
        (r#""y""#, r#""z":["I8",[4294967296,4294967296,0],[2,2]],"y""#),
        (r#""x""#, r#""x":["F32",[9],[7,9]],"x""#), (r#""x""#, r#""\u0078""#),
        (r#""y""#, r#""\ud83d\ude00é\u0000""#), (r#""y""#, r#""\ud83d""#), (r#""y""#, "\"\t\""), (r#""y""#, r#""\x""#),
        (r#""dtype""#, r#""more":[-0.5e+3,null,{"a":true}],"dtype""#), (r#""dtype""#, r#""more":1e999,"dtype""#),
        (r#""dtype""#, r#""dtype":"I8","dtype""#), (r#""dtype""#, &deep), (r#""dtype""#, &too_deep),
        (r#""x""#, r#""__metadata__":null,"x""#), (r#""x""#, r#""__metadata__":{"a":1},"x""#),
        (r#""x""#, r#""__metadata__":{},"__metadata__":{},"x""#),
    ];
    let mut headers = Vec::from(edits.map(|(old, new)| header.replacen(old, new, 1).into_bytes()));
    headers.push(header.bytes().map(|byte| if byte == b'y' { 0xc3 } else { byte }).collect());
    let mut taken = 0;
    for header in headers {
        let file = [&(header.len() as u64).to_le_bytes(), &header[..], &[1, 2, 3]].concat();
        fs::write(sandbox.path("in.safetensors"), &file).unwrap();
        let (ours, theirs) = (sandbox.launch(1), SafeTensors::deserialize(&file));
        let header = String::from_utf8_lossy(&header);
        assert_eq!(ours.status.success(), theirs.is_ok(), "{header}\n{ours:?}\n{:?}", theirs.err());
        taken += usize::from(ours.status.success());
    }
    assert_eq!(taken, 14);
}
