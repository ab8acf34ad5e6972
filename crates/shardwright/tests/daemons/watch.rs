//! `partition --watch`.

use std::fs;
use std::path::Path;

use crate::{Daemon, PATIENCE, folder, is_split, model};

fn start(folder: &Path, input: &str) -> Daemon {
    let daemon = Daemon::start(folder, &["partition", input, "-o", "out.mlir", "--watch"]);
    wait_for(&daemon, "built in");
    assert!(is_split(&folder.join("out.mlir"), 2));
    daemon
}

/// The next line with `text`.
fn wait_for(daemon: &Daemon, text: &str) -> String {
    let mut lines = std::iter::from_fn(|| daemon.err.recv_timeout(PATIENCE).ok());
    lines.find(|line| line.contains(text)).unwrap_or_else(|| panic!("no line has `{text}`"))
}

/// Saves as most editors do.
fn rename_over(path: &Path, text: &str) {
    let new = path.with_extension("new");
    fs::write(&new, text).unwrap();
    fs::rename(new, path).unwrap();
}

#[test]
fn each_way_of_saving_rebuilds() {
    let folder = folder();
    let (input, output) = (folder.path().join("model.mlir"), folder.path().join("out.mlir"));
    let daemon = start(folder.path(), "model.mlir");
    let in_place = |path: &Path, text: &str| fs::write(path, text).unwrap();
    let after_backup = |path: &Path, text: &str| {
        fs::rename(path, path.with_extension("old")).unwrap();
        fs::write(path, text).unwrap();
    };
    let saves: [fn(&Path, &str); 4] = [in_place, rename_over, rename_over, after_backup];
    for (save, devices) in saves.into_iter().zip([4, 8, 2, 4]) {
        save(&input, &model(devices));
        wait_for(&daemon, "segments written: 1");
        assert!(is_split(&output, devices));
    }
}

#[test]
fn the_summary_says_what_was_recomputed() {
    let folder = folder();
    let daemon = start(folder.path(), "model.mlir");
    rename_over(&folder.path().join("model.mlir"), &model(2).replace("  %y", "  // Why.\n  %y"));
    let summary = wait_for(&daemon, "built in");
    let counts = " ms; pieces parsed: 1, functions propagated: 0, segments written: 0";
    assert!(summary.ends_with(counts), "{summary}");
}

#[test]
fn an_error_keeps_the_last_output_until_it_is_mended() {
    let folder = folder();
    let (input, output) = (folder.path().join("model.mlir"), folder.path().join("out.mlir"));
    let daemon = start(folder.path(), "model.mlir");
    rename_over(&input, &model(4).replace("%a :", "%b :"));
    wait_for(&daemon, "is not defined");
    fs::remove_file(&input).unwrap();
    wait_for(&daemon, "cannot read model.mlir");
    assert!(is_split(&output, 2));
    rename_over(&input, &model(4));
    wait_for(&daemon, "built in");
    assert!(is_split(&output, 4));
}

#[cfg(unix)]
#[test]
fn a_link_is_watched_at_both_ends() {
    let folder = folder();
    let link = folder.path().join("links/link.mlir");
    fs::create_dir(folder.path().join("links")).unwrap();
    std::os::unix::fs::symlink("../model.mlir", &link).unwrap();
    let daemon = start(folder.path(), "links/link.mlir");
    for (path, devices) in [(folder.path().join("model.mlir"), 4), (link, 8)] {
        rename_over(&path, &model(devices));
        wait_for(&daemon, "segments written: 1");
        assert!(is_split(&folder.path().join("out.mlir"), devices));
    }
}

#[test]
fn a_folder_may_be_made_anew() {
    let folder = folder();
    let (outer, inner) = (folder.path().join("a"), folder.path().join("a/b"));
    let export = |devices| {
        fs::create_dir_all(&inner).unwrap();
        rename_over(&inner.join("model.mlir"), &model(devices));
    };
    export(2);
    let daemon = start(folder.path(), "a/b/model.mlir");
    fs::remove_dir_all(&outer).unwrap();
    wait_for(&daemon, "cannot read");
    export(4);
    wait_for(&daemon, "built in");
    assert!(is_split(&folder.path().join("out.mlir"), 4));
}

#[test]
fn the_output_cannot_be_the_input() {
    let folder = folder();
    let arguments = ["partition", "model.mlir", "-o", "./model.mlir", "--watch"];
    let mut daemon = Daemon::start(folder.path(), &arguments);
    wait_for(&daemon, "would overwrite its own input");
    assert_eq!(daemon.child.wait().unwrap().code(), Some(1));
}
