//! The commands that keep running: the Bazel worker and `--watch`.

mod watch;
mod worker;

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;

use tempfile::TempDir;

/// A test fails after this long, instead of hanging.
const PATIENCE: Duration = Duration::from_secs(120);

/// A module whose result is split over `devices`.
fn model(devices: usize) -> String {
    format!(
        "shard.grid @grid(shape = {devices})
func.func @main(%x: tensor<8xf32>) -> tensor<8xf32> {{
  %split = shard.sharding @grid split_axes = [[0]] : !shard.sharding
  %a = shard.shard %x to %split : tensor<8xf32>
  %y = math.exp %a : tensor<8xf32>
  return %y : tensor<8xf32>
}}
"
    )
}

/// A folder with `model.mlir`.
fn folder() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::write(folder.path().join("model.mlir"), model(2)).unwrap();
    folder
}

/// Whether the file is what becomes of `model(devices)`.
fn is_split(path: &Path, devices: usize) -> bool {
    let shard = format!("math.exp %x : tensor<{}xf32>", 8 / devices);
    fs::read_to_string(path).unwrap().contains(&shard)
}

/// A running `shardwright`, which is killed when this is dropped.
struct Daemon {
    child: Child,
    out: Receiver<String>,
    err: Receiver<String>,
}

impl Daemon {
    fn start(folder: &Path, arguments: &[&str]) -> Daemon {
        let mut child = Command::new(env!("CARGO_BIN_EXE_shardwright"))
            .args(arguments)
            .current_dir(folder)
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let (out, err) = (child.stdout.take().unwrap(), child.stderr.take().unwrap());
        Daemon { child, out: lines(out), err: lines(err) }
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

fn lines(stream: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, receiver) = mpsc::channel();
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    std::thread::spawn(move || lines.try_for_each(|line| sender.send(line)));
    receiver
}
