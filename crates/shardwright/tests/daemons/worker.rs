//! `--persistent_worker`.

use std::fs;
use std::io::Write;
use std::path::Path;

use serde_json::{Value, json};

use crate::{Daemon, PATIENCE, folder, is_split, model};

const PARTITION: [&str; 4] = ["partition", "model.mlir", "-o", "out.mlir"];

struct Worker(Daemon);

impl Worker {
    fn start(folder: &Path) -> Worker {
        Worker(Daemon::start(folder, &["--persistent_worker"]))
    }

    fn send(&mut self, request: impl ToString) {
        let line = request.to_string() + "\n";
        self.0.child.stdin.as_ref().unwrap().write_all(line.as_bytes()).unwrap();
    }

    fn receive(&self) -> Value {
        serde_json::from_str(&self.0.out.recv_timeout(PATIENCE).unwrap()).unwrap()
    }

    fn ask(&mut self, request: impl ToString) -> Value {
        self.send(request);
        self.receive()
    }

    /// Ends the input, and returns the responses that are left.
    fn finish(mut self) -> Vec<Value> {
        drop(self.0.child.stdin.take());
        assert!(self.0.child.wait().unwrap().success());
        self.0.out.iter().map(|line| serde_json::from_str(&line).unwrap()).collect()
    }
}

fn success(id: usize) -> Value {
    json!({"exitCode": 0, "output": "", "requestId": id})
}

#[test]
fn each_request_sees_the_file_as_it_is_now() {
    let folder = folder();
    let mut worker = Worker::start(folder.path());
    for devices in [2, 4, 4, 8] {
        fs::write(folder.path().join("model.mlir"), model(devices)).unwrap();
        let inputs = json!([{"path": "model.mlir", "digest": "c2FtZQ=="}]);
        let request = json!({"arguments": PARTITION, "inputs": inputs, "verbosity": 10, "new": {}});
        assert_eq!(worker.ask(request), success(0));
        assert!(is_split(&folder.path().join("out.mlir"), devices));
    }
    assert!(worker.finish().is_empty());
}

#[test]
fn a_request_inherits_no_flag_from_the_one_before() {
    let folder = folder();
    let mut worker = Worker::start(folder.path());
    let old = worker.ask(json!({"arguments": ["partition", "model.mlir", "--llvm", "19"]}));
    assert!(old["output"].as_str().unwrap().contains("mesh.mesh @grid"));
    let new = worker.ask(json!({"arguments": ["partition", "model.mlir"]}));
    assert!(new["output"].as_str().unwrap().contains("shard.grid @grid"));
}

#[test]
fn startup_arguments_come_before_those_of_a_flag_file() {
    let folder = folder();
    fs::write(folder.path().join("flags"), "model.mlir\r\n-o\r\nwith space.mlir\r\n").unwrap();
    let mut worker = Worker(Daemon::start(folder.path(), &["partition", "--persistent_worker"]));
    assert_eq!(worker.ask(json!({"arguments": ["@flags"]})), success(0));
    assert!(is_split(&folder.path().join("with space.mlir"), 2));
}

#[test]
fn a_request_may_be_indented() {
    let folder = folder();
    let request = json!({"arguments": PARTITION, "inputs": [{"path": "a"}], "requestId": 12});
    assert_eq!(Worker::start(folder.path()).ask(format!("{request:#}")), success(12));
}

#[test]
fn every_spelling_of_proto3_is_answered_without_a_line_end() {
    let folder = folder();
    let worker = Worker::start(folder.path());
    for (fields, id) in [
        (r#""requestId": "3""#, 3),
        (r#""request_id": 4.0"#, 4),
        (r#""requestId": "1e1""#, 10),
        (r#""requestId": null, "cancel": null, "sandbox_dir": null, "inputs": null"#, 0),
    ] {
        let request = format!("{{\"arguments\":\n{}, {fields}}}", json!(PARTITION));
        worker.0.child.stdin.as_ref().unwrap().write_all(request.as_bytes()).unwrap();
        assert_eq!(worker.receive(), success(id));
    }
}

/// The requests read a named pipe that nobody writes, so they pile up.
#[cfg(target_os = "linux")]
#[test]
fn requests_that_pile_up_start_no_thread_each() {
    let folder = folder();
    let pipe = folder.path().join("pipe");
    assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
    let mut worker = Worker::start(folder.path());
    let most = 8 * std::thread::available_parallelism().unwrap().get() + 8;
    for id in 1..=2 * most {
        worker.send(json!({"arguments": ["partition", "pipe"], "requestId": id}));
    }
    assert_eq!(worker.ask(json!({"arguments": PARTITION})), success(0));
    assert!(fs::read_dir(format!("/proc/{}/task", worker.0.child.id())).unwrap().count() <= most);
}

#[test]
fn a_bad_request_or_input_fails_alone() {
    let folder = folder();
    fs::write(folder.path().join("broken.mlir"), model(2).replace("%a :", "%b :")).unwrap();
    fs::write(folder.path().join("out.mlir"), "old").unwrap();
    let mut worker = Worker::start(folder.path());
    let command = |line: &str| json!({"arguments": Vec::from_iter(line.split(' '))}).to_string();
    for (request, id, status, message) in [
        ("no JSON".to_owned(), 0, 2, "no work request"),
        (r#"{"arguments": ["#.to_owned(), 0, 2, "no work request"),
        (r#"{"arguments": 1, "requestId": 7}"#.to_owned(), 7, 2, "no work request"),
        ("{}".to_owned(), 0, 2, "Usage"),
        (command("partition --nonsense"), 0, 2, "--nonsense"),
        (command("@missing"), 0, 1, "cannot read missing"),
        (command("partition -"), 0, 1, "no standard input"),
        (command("partition model.mlir -o out.mlir --watch"), 0, 1, "never ends"),
        (command("partition model.mlir -o no/folder"), 0, 1, "cannot write no/folder"),
        (command("partition broken.mlir -o out.mlir"), 0, 1, "broken.mlir:5:17"),
    ] {
        let response = worker.ask(&request);
        assert_eq!([&response["requestId"], &response["exitCode"]], [id, status], "{request}");
        assert!(response["output"].as_str().unwrap().contains(message), "{response}");
    }
    assert_eq!(fs::read_to_string(folder.path().join("out.mlir")).unwrap(), "old");
    assert_eq!(worker.ask(json!({"arguments": PARTITION})), success(0));
}

#[test]
fn multiplexed_requests_keep_to_their_sandboxes() {
    let folder = folder();
    let mut worker = Worker::start(folder.path());
    let sandbox = |id: usize| folder.path().join(id.to_string());
    for id in 1..=12 {
        fs::create_dir(sandbox(id)).unwrap();
        fs::write(sandbox(id).join("model.mlir"), model(2 << (id % 3))).unwrap();
        fs::write(sandbox(id).join("flags"), PARTITION.join("\n")).unwrap();
    }
    for id in 1..=12 {
        worker
            .send(json!({"arguments": ["@flags"], "requestId": id, "sandboxDir": id.to_string()}));
    }
    let mut responses = worker.finish();
    responses.sort_by_key(|response| response["requestId"].as_u64());
    assert_eq!(responses, Vec::from_iter((1..=12).map(success)));
    assert!((1..=12).all(|id| is_split(&sandbox(id).join("out.mlir"), 2 << (id % 3))));
    assert!(!folder.path().join("out.mlir").exists());
}

/// The request reads a named pipe, so it cannot end before its cancellation has been read.
#[cfg(unix)]
#[test]
fn a_cancelled_request_is_answered_once_and_writes_nothing() {
    for id in [0, 5] {
        let folder = folder();
        let pipe = folder.path().join("pipe");
        assert!(std::process::Command::new("mkfifo").arg(&pipe).status().unwrap().success());
        let mut worker = Worker::start(folder.path());
        worker.send(json!({"arguments": ["partition", "pipe", "-o", "never"], "requestId": id}));
        worker.send(json!({"cancel": true, "requestId": id}));
        assert_eq!(worker.ask(json!({"arguments": PARTITION, "requestId": 9})), success(9));

        fs::write(pipe, model(2)).unwrap();
        let cancelled = json!({"exitCode": 0, "output": "", "requestId": id, "wasCancelled": true});
        assert_eq!(worker.receive(), cancelled);
        assert!(!folder.path().join("never").exists());

        worker.send(json!({"cancel": true, "requestId": id}));
        worker.send(json!({"arguments": PARTITION, "requestId": id}));
        assert_eq!(worker.finish(), [success(id)]);
    }
}

#[cfg(unix)]
#[test]
fn an_output_is_replaced_whole_behind_its_link_and_keeps_its_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = folder();
    let target = folder.path().join("target.mlir");
    fs::write(&target, "old").unwrap();
    fs::set_permissions(&target, fs::Permissions::from_mode(0o640)).unwrap();
    symlink("target.mlir", folder.path().join("out.mlir")).unwrap();
    let reader = fs::File::open(&target).unwrap();

    assert_eq!(Worker::start(folder.path()).ask(json!({"arguments": PARTITION})), success(0));
    assert_eq!(std::io::read_to_string(reader).unwrap(), "old");
    assert!(is_split(&target, 2));
    assert_eq!(fs::metadata(&target).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 3);
}
