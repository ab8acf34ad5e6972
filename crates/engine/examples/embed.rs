//! A tiny daemon: it keeps one engine, edits a module, and asks about it from another thread.
//!
//! Run it with `cargo run -p shardwright-engine --example embed`.

use shardwright_engine::{Engine, Error};

const MODEL: &str = "\
shard.grid @grid(shape = 2)
func.func @main(%x: tensor<8x16xf32>) -> tensor<8x16xf32> {
  %split = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %a = shard.shard %x to %split : tensor<8x16xf32>
  %y = math.exp %a : tensor<8x16xf32>
  return %y : tensor<8x16xf32>
}
";

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut engine = Engine::new();
    let file = engine.open("model.mlir", MODEL);

    // This parses and propagates, but prints nothing.
    let before = engine.snapshot(file)?;
    println!("by rows, %y is a {}", before.shard_type("main", "y")?);

    // An edit replaces a range of bytes, and cancels the snapshots of its file.
    let axes = MODEL.find("[[0]]").ok_or("the model has no annotation")?;
    engine.edit(file, axes..axes + "[[0]]".len(), "[[], [0]]")?;
    assert_eq!(before.shard_type("main", "y"), Err(Error::Cancelled));

    let after = engine.snapshot(file)?;
    let output = std::thread::spawn(move || after.output()).join().expect("no question panics")?;
    println!("by columns, each device runs:");
    output.write_to(&mut std::io::stdout())?;

    // A whole new text is compared with the old one. Its errors are values.
    engine.replace(file, MODEL.replace("math.exp %a", "math.exp %b"))?;
    for diagnostic in engine.snapshot(file)?.diagnostics()? {
        println!("{diagnostic}");
    }
    Ok(engine.close(file)?)
}
