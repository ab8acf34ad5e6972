//! `--watch`: doing a command again whenever an input is saved.

use std::path::{Path, PathBuf};
use std::sync::mpsc;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use notify::{EventKind, RecursiveMode, Watcher};

use crate::Context;
use crate::context::is_standard;
use crate::workspace::Model;

/// An editor saves in several steps. The build starts once they have stopped for this long.
const QUIET: Duration = Duration::from_millis(30);

pub(super) fn run(
    context: &mut Context,
    inputs: impl Fn(&Context) -> Vec<PathBuf>,
    output: Option<&Path>,
    build: impl Fn(&mut Context) -> Result<Model>,
) -> Result<()> {
    ensure!(!context.is_request, "--watch never ends, so it cannot be a work request");
    context.sees_edits = true;
    let (sender, events) = mpsc::channel();
    let mut watcher = notify::recommended_watcher(sender)?;
    let mut files = Vec::new();
    follow(&mut watcher, &mut files, &inputs(context), output)?;
    loop {
        let start = Instant::now();
        let followed = follow(&mut watcher, &mut files, &inputs(context), output);
        match followed.and_then(|()| build(context)) {
            Ok(model) => context.say(&summary(&model.snapshot.recomputed()?, start.elapsed())),
            Err(error) => drop(super::conclude(context, Err(error))),
        }
        let is_save = |event: &notify::Result<notify::Event>| {
            let changes = |event: &notify::Event| {
                !matches!(event.kind, EventKind::Access(_))
                    && event.paths.iter().any(|path| files.contains(path))
            };
            event.as_ref().is_ok_and(|event| event.need_rescan() || changes(event))
        };
        events.iter().find(is_save).context("the file watcher has stopped")??;
        let mut saved = Instant::now();
        while let Some(left) = QUIET.checked_sub(saved.elapsed()) {
            if events.recv_timeout(left).is_ok_and(|event| is_save(&event)) {
                saved = Instant::now();
            }
        }
    }
}

/// Watches those of `inputs` that are not among `files` yet. A file need not exist, but its folder must.
fn follow(
    watcher: &mut impl Watcher,
    files: &mut Vec<PathBuf>,
    inputs: &[PathBuf],
    output: Option<&Path>,
) -> Result<()> {
    for input in inputs {
        ensure!(!is_standard(input), "--watch needs files, not standard input");
        let file = real_path(input).with_context(|| format!("cannot watch {}", input.display()))?;
        ensure!(
            output.and_then(|output| real_path(output).ok()).as_ref() != Some(&file),
            "--watch would overwrite its own input"
        );
        // An editor may rename a new file over the old one, or over a link to it, which only the
        // folder sees.
        for file in [file, in_real_folder(input)?] {
            if !files.contains(&file) {
                watcher.watch(file.parent().unwrap_or(&file), RecursiveMode::NonRecursive)?;
                files.push(file);
            }
        }
    }
    Ok(())
}

/// The path under which events name a file.
fn real_path(path: &Path) -> std::io::Result<PathBuf> {
    path.canonicalize().or_else(|_| in_real_folder(path))
}

/// Like [`real_path`], but a link at the end is not followed.
fn in_real_folder(path: &Path) -> std::io::Result<PathBuf> {
    let path = std::path::absolute(path)?;
    let folder = path.parent().unwrap_or(&path).canonicalize()?;
    Ok(folder.join(path.file_name().unwrap_or_default()))
}

fn summary(recomputed: &[(String, usize)], elapsed: Duration) -> String {
    let count =
        |query: &str| recomputed.iter().find(|entry| entry.0 == query).map_or(0, |entry| entry.1);
    format!(
        "built in {:.1} ms; pieces parsed: {}, functions propagated: {}, segments written: {}",
        elapsed.as_secs_f64() * 1e3,
        count("parse") + count("parse_header"),
        count("propagate"),
        count("spmdize"),
    )
}
