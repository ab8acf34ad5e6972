//! `--plan`, `--grid` and `completions` on the command line.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;
use std::time::Duration;

use tempfile::TempDir;

const MODEL: &str = "func.func @main(%arg0: tensor<24xf32>) -> tensor<24xf32> {
  %y = math.exp %arg0 : tensor<24xf32>
  return %y : tensor<24xf32>
}";

const PLAN: &str = "version = 1
names = 'first.names'
grid = { axes = ['data'], shape = [2] }
shard = [{ arguments = 'input', split = [['data']] }]";

/// The module, and the plan with its names in a folder of their own.
fn project() -> TempDir {
    let folder = TempDir::new().unwrap();
    fs::create_dir(folder.path().join("plans")).unwrap();
    for (path, text) in
        [("m.mlir", MODEL), ("plans/p.toml", PLAN), ("plans/first.names", "input\n")]
    {
        fs::write(folder.path().join(path), text).unwrap();
    }
    folder
}

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_shardwright"));
    command.current_dir(folder).args(arguments.split(' '));
    command
}

/// Standard output after a success, or standard error after a failure.
fn run(folder: &Path, arguments: &str) -> Result<String, String> {
    let output = command(folder, arguments).output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    if output.status.success() { Ok(text(output.stdout)) } else { Err(text(output.stderr)) }
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no `{part}` in:\n{text}");
}

#[test]
fn the_grid_can_be_overridden() {
    let folder = project();
    let partition = |rest: &str| run(folder.path(), &format!("partition m.mlir{rest}"));
    assert_has(&partition(" --plan plans/p.toml").unwrap(), "tensor<12xf32>");
    assert_has(&partition(" --plan plans/p.toml --grid 8").unwrap(), "tensor<3xf32>");
    assert_has(&partition(" --plan plans/p.toml --grid 2x4").unwrap_err(), "p.toml:3:35");
    assert_has(&partition(" --plan plans/p.toml --grid 0").unwrap_err(), "a positive size");
    assert_has(&partition(" --grid 8").unwrap_err(), "--plan");
}

#[test]
fn a_missing_names_file_leaves_the_output_alone() {
    let folder = project();
    fs::remove_file(folder.path().join("plans/first.names")).unwrap();
    fs::write(folder.path().join("out"), "old").unwrap();
    let error = run(folder.path(), "partition m.mlir --plan plans/p.toml -o out").unwrap_err();
    assert_has(&error, "`names` in plans/p.toml: cannot read");
    assert_eq!(fs::read_to_string(folder.path().join("out")).unwrap(), "old");
}

#[test]
fn check_takes_names_and_layouts_from_the_plan() {
    let folder = project();
    let run = |arguments: &str| run(folder.path(), arguments);
    let check = "check m.mlir --plan plans/p.toml";
    assert_has(&run(&format!("{check} --input input=positive")).unwrap(), "on 2 devices");
    run("partition m.mlir --plan plans/p.toml -o halves").unwrap();
    assert_has(&run(&format!("{check} --against halves")).unwrap(), "on 2 devices");

    // This computes the right values, but does not take what the plan says.
    let whole = PLAN.replace("[['data']]", "[]");
    fs::write(folder.path().join("plans/whole.toml"), whole).unwrap();
    run("partition m.mlir --plan plans/whole.toml -o whole").unwrap();
    assert_has(&run(&format!("{check} --against whole")).unwrap_err(), "argument 0");
}

/// Stops the process even if the test fails.
struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

#[test]
fn watch_follows_the_plan_and_its_names() {
    let folder = project();
    let mut command = command(folder.path(), "partition m.mlir --plan plans/p.toml -o out --watch");
    let mut watch = Running(command.stderr(Stdio::piped()).spawn().unwrap());
    let (sender, lines) = mpsc::channel();
    let stream = BufReader::new(watch.0.stderr.take().unwrap());
    std::thread::spawn(move || {
        stream.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
    });
    let wait_for = |part: &str| {
        while !lines.recv_timeout(Duration::from_secs(60)).expect(part).contains(part) {}
    };
    let save = |path: &str, text: &str| {
        fs::write(folder.path().join("new"), text).unwrap();
        fs::rename(folder.path().join("new"), folder.path().join(path)).unwrap();
    };
    let output = || fs::read_to_string(folder.path().join("out")).unwrap();

    wait_for("built in");
    save("plans/p.toml", &PLAN.replace("[2]", "[4]"));
    wait_for("pieces parsed: 0, functions propagated: 1");
    assert_has(&output(), "tensor<6xf32>");
    save("plans/first.names", "inptu\n");
    wait_for("the nearest name is `inptu`");
    save("plans/p.toml", &PLAN.replace("first", "../second"));
    wait_for("cannot read");
    save("second.names", "input\n");
    wait_for("built in");
    assert_has(&output(), "tensor<12xf32>");
}

#[test]
fn completions_know_the_flags() {
    for shell in ["bash", "zsh", "fish", "powershell", "elvish"] {
        let script = run(Path::new("."), &format!("completions {shell}")).unwrap();
        assert_has(&script, "deny-fallback");
    }
}

#[test]
fn a_machine_comes_from_the_flag_or_else_the_plan() {
    let folder = project();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let explain =
        |rest: &str| run(folder.path(), &format!("explain m.mlir --plan plans/p.toml{rest}"));
    write("plans/own.toml", "\u{feff}like = 'a100'\r\nname = 'ours'\r\nmemory_gib = 40");
    assert!(!explain("").unwrap().contains("step time"));
    for (value, name) in
        [("'b200'", "b200"), ("'own.toml'", "ours"), ("{ like = 'cpu' }", "custom")]
    {
        write("plans/p.toml", &format!("machine = {value}\n{PLAN}"));
        assert_has(&explain("").unwrap(), &format!(" on {name}, "));
        assert_has(&explain(" --machine tpu-v5p").unwrap(), " on tpu-v5p, ");
    }
    assert_has(&explain(" --machine plans/own.toml").unwrap(), "of 40.0 GiB");
}

#[test]
fn a_wrong_machine_is_refused_with_the_choices() {
    let folder = project();
    let refusal = |machine: &str| {
        run(folder.path(), &format!("partition m.mlir --machine {machine}")).unwrap_err()
    };
    assert_has(&refusal("h200"), "the built-in machines are `a100`, `h100`, `b200`");
    assert_has(&refusal("missing.toml"), "missing.toml");
    let link = "like = 'h100'\n[[link]]\ngb_per_s = 1\nhop_us = 1\n";
    for (text, message) in [
        ("like = 'h100'\ntflop = 1", "the nearest is `tflops`"),
        ("tflops = 1", "a machine needs `memory_gib`"),
        ("like = 'h100'\ntflops = nan", "this must be from"),
        ("like = 'h100'\ntflops = 989e12", "the key names its unit"),
        ("like = 'h100'\nmemory_gib = '80GiB'", "expected a number"),
        (&format!("{link}devices = 8"), "the last link joins all devices"),
        (&format!("{link}[[link]]"), "a link needs `devices`"),
    ] {
        fs::write(folder.path().join("x.toml"), text).unwrap();
        assert_has(&refusal("x.toml"), message);
    }
}

#[test]
fn a_found_plan_partitions_and_a_hopeless_cap_leaves_it_alone() {
    let folder = project();
    let model = MODEL.replace("24x", "4096x4096x");
    fs::write(folder.path().join("m.mlir"), model).unwrap();
    let run = |arguments: &str| run(folder.path(), arguments);
    let plan = "plan m.mlir --machine cpu --devices 2 -o found.toml";
    run(plan).unwrap();
    let found = fs::read_to_string(folder.path().join("found.toml")).unwrap();
    assert_has(&found, "machine = \"cpu\"");
    assert_has(&run("partition m.mlir --plan found.toml").unwrap(), "2048x");
    assert_has(&run(&format!("{plan} --memory 1KiB")).unwrap_err(), "devices");
    assert_eq!(fs::read_to_string(folder.path().join("found.toml")).unwrap(), found);
}
