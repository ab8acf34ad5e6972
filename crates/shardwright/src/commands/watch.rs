//! `--watch`: doing a command again whenever an input is saved.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Context;
use crate::context::is_standard;
use crate::files::Stamp;
use crate::workspace::Model;

/// How often the inputs are looked at. Unlike the system's notices of changes, that follows a path
/// through folders and links that come and go. An editor saves in several steps, so a build starts
/// once two looks agree.
const INTERVAL: Duration = Duration::from_millis(20);

pub(super) fn run(
    context: &mut Context,
    inputs: impl Fn(&Context) -> Vec<PathBuf>,
    output: Option<&Path>,
    build: impl Fn(&mut Context) -> Result<Model>,
) -> Result<()> {
    ensure!(!context.is_request, "--watch never ends, so it cannot be a work request");
    // The working folder may be made anew as well.
    (context.sees_edits, context.directory) = (true, std::env::current_dir()?);
    for input in inputs(context) {
        ensure!(!is_standard(&input), "--watch needs files, not standard input");
        context.input(&input);
    }
    output.map_or(Ok(()), |output| context.spare_inputs(output))?;
    loop {
        let files = Vec::from_iter(inputs(context).iter().map(|input| context.resolve(input)));
        let stamps = || Vec::from_iter(files.iter().map(|file| Stamp::of(file)));
        let (built, start) = (stamps(), Instant::now());
        match build(context) {
            Ok(model) => context.say(&summary(&model.snapshot.recomputed()?, start.elapsed())),
            Err(error) => drop(context.conclude(Err(error))),
        }
        // The id of a file that is gone may be given to the output.
        context.inputs.get_mut().clear();
        let mut last = None;
        loop {
            std::thread::sleep(INTERVAL);
            let now = Some(stamps()).filter(|now| *now != built);
            if now.is_some() && now == last {
                break;
            }
            last = now;
        }
    }
}

fn summary(recomputed: &[(String, usize)], elapsed: Duration) -> String {
    let count =
        |query: &str| recomputed.iter().find(|entry| entry.0 == query).map_or(0, |entry| entry.1);
    format!(
        "built in {:.1} ms; pieces parsed: {}, functions propagated: {}, segments written: {}",
        elapsed.as_secs_f64() * 1e3,
        count("parse") + count("parse_header"),
        count("propagate"),
        count("print_segment"),
    )
}
