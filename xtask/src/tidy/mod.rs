//! `cargo xtask tidy`: dependencies go one way, and files stay short.

mod crates;
mod modules;
mod paths;

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use modules::Sources;

const MOST_LINES: usize = 600;

pub(crate) fn run() -> Result<()> {
    let xtask = Path::new(env!("CARGO_MANIFEST_DIR"));
    let mut folders = vec![xtask.to_owned()];
    for entry in fs::read_dir(xtask.with_file_name("crates"))? {
        folders.push(entry?.path());
    }
    folders.sort();
    let mut faults = Vec::new();
    for folder in folders {
        let name = folder.file_name().unwrap_or_default().to_string_lossy();
        let mut sources = Sources::new();
        read(&folder.join("src"), &[], &mut sources)?;
        let long = sources.iter().filter(|(_, text)| text.lines().count() > MOST_LINES);
        let long = long.map(|(path, _)| format!("{} has over {MOST_LINES} lines", path.join("::")));
        let uses = crates::faults(&name, &fs::read_to_string(folder.join("Cargo.toml"))?)?;
        let all = uses.into_iter().chain(modules::circles(&sources)).chain(long);
        faults.extend(all.map(|fault| format!("{name}: {fault}")));
    }
    ensure!(faults.is_empty(), "the tree is not tidy\n{}", faults.join("\n"));
    Ok(())
}

/// Adds the files in `folder`, which is that of `module`.
fn read(folder: &Path, module: &[String], sources: &mut Sources) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        let stem = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let is_own = matches!(&*stem, "lib" | "main" | "mod");
        let child = [module, &[stem]].concat();
        if path.is_dir() {
            read(&path, &child, sources)?;
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = sources.entry(if is_own { module.to_vec() } else { child }).or_default();
            *text += &fs::read_to_string(path)?;
        }
    }
    Ok(())
}
