//! Output that cannot be written, and a process that has little room.

use std::fs;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, Output, Stdio};

use crate::{PROGRAM, accepted, command, folder, refusal, with_ops};

/// A module whose output is larger than the buffer of a pipe.
fn large() -> String {
    let ty = "tensor<100000xi8>";
    let weights = format!("%w = arith.constant dense<\"0x{}\"> : {ty}", "7F".repeat(100_000));
    with_ops(&format!("{weights}\n\"my.use\"(%w) : ({ty}) -> ()"))
}

/// Partitions `model.mlir` into `out.mlir`, after the shell has run `setup`.
fn limited(folder: &Path, setup: &str) -> Output {
    let script = format!("{setup}; exec \"$0\" partition model.mlir -o out.mlir");
    Command::new("sh").args(["-c", &script, PROGRAM]).current_dir(folder).output().unwrap()
}

#[track_caller]
fn assert_untouched(folder: &Path) {
    assert_eq!(fs::read_to_string(folder.join("out.mlir")).unwrap(), "earlier");
    assert_eq!(fs::read_dir(folder).unwrap().count(), 2);
}

#[test]
fn a_closed_pipe_is_no_news() {
    let folder = folder(large());
    let mut command = command(folder.path(), &["model.mlir"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert!(!String::from_utf8(output.stderr).unwrap().contains("error"));
}

#[test]
fn a_full_disk_is_reported() {
    let output = command(folder(with_ops("")).path(), &["model.mlir", "-o", "/dev/full"]).output();
    let message = "error: cannot write /dev/full: No space left on device (os error 28)";
    assert_eq!(refusal(&output.unwrap()), message);
}

#[test]
fn a_write_that_fails_leaves_the_earlier_file() {
    let folder = folder(large());
    fs::write(folder.path().join("out.mlir"), "earlier").unwrap();
    let output = limited(folder.path(), "trap '' XFSZ; ulimit -f 8");
    assert_eq!(output.status.code(), Some(1));
    assert!(String::from_utf8(output.stderr).unwrap().contains("error: cannot write out.mlir"));
    assert_untouched(folder.path());
}

/// The signal for a file that grows too large is one that always arrives in the middle of the write.
#[test]
fn a_signal_during_the_write_leaves_the_earlier_file_and_no_other() {
    let folder = folder(large());
    fs::write(folder.path().join("out.mlir"), "earlier").unwrap();
    assert!(limited(folder.path(), "ulimit -c 0; ulimit -f 8").status.signal().is_some());
    assert_untouched(folder.path());
}

#[test]
fn little_address_space_is_enough() {
    let folder = folder(large());
    assert!(limited(folder.path(), "ulimit -v 500000").status.success());
    assert_eq!(fs::read_to_string(folder.path().join("out.mlir")).unwrap(), accepted(large()));
}

/// Runs a line of the shell in `folder`, in which `$0` is the program.
fn shell(folder: &Path, line: &str) -> Output {
    Command::new("sh").args(["-c", line, PROGRAM]).current_dir(folder).output().unwrap()
}

#[test]
fn no_spelling_of_an_input_is_written_to() {
    let folder = folder(with_ops(""));
    let plan = "version = 1\nnames = \"names\"\ngrid = { axes = [\"x\"], shape = [2] }\n";
    let files =
        [("plan", plan), ("names", "x"), ("flags", "model.mlir"), ("model.mlir", &with_ops(""))];
    files.iter().for_each(|(name, text)| fs::write(folder.path().join(name), text).unwrap());
    assert!(shell(folder.path(), "ln model.mlir hard && ln -s model.mlir soft").status.success());
    for words in [
        "partition model.mlir -o ./model.mlir",
        "partition model.mlir -o hard",
        "partition soft -o model.mlir",
        "partition - -o soft < model.mlir",
        "partition model.mlir >> model.mlir",
        "partition @flags -o flags",
        "explain model.mlir --plan plan -o plan",
        "explain model.mlir --plan plan -o names",
        "opt model.mlir -o soft",
    ] {
        let message = refusal(&shell(folder.path(), &format!("\"$0\" {words}")));
        assert!(message.contains("would overwrite its own input"), "{words}: {message}");
    }
    for (name, text) in files {
        assert_eq!(fs::read_to_string(folder.path().join(name)).unwrap(), text);
    }
}

#[test]
fn a_log_keeps_what_it_has() {
    let folder = folder(with_ops(""));
    for words in ["/dev/stdout >> log", "/dev/stderr 2>> log", "log >> log", "/dev/fd/5 5>> log"] {
        let line = format!("echo before > log; \"$0\" partition model.mlir -o {words}; cat log");
        let log = String::from_utf8(shell(folder.path(), &line).stdout).unwrap();
        assert_eq!(log, format!("before\n{}", accepted(with_ops(""))), "{words}");
    }
}

#[test]
fn a_dangling_link_gets_its_target() {
    let folder = folder(with_ops(""));
    let line = "mkdir d; ln -s d/next out; ln -s end d/next; \"$0\" partition model.mlir -o out";
    assert!(shell(folder.path(), line).status.success());
    assert!(folder.path().join("out").is_symlink() && folder.path().join("d/next").is_symlink());
    assert_eq!(fs::read_to_string(folder.path().join("d/end")).unwrap(), accepted(with_ops("")));
}
