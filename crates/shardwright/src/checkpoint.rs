//! The files that one `--inputs` stands for. A built program follows the same rules, in `checkpoint.c`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use shardwright_engine::check::TensorFile;

/// What the index of a sharded checkpoint is called in its folder.
const INDEX: &str = "model.safetensors.index.json";

#[derive(serde::Deserialize)]
struct Index {
    weight_map: BTreeMap<String, String>,
}

/// Reads a safetensors file, the files of an index, or those of a folder. `locate` says where each path leads.
pub fn read_checkpoint(path: &Path, locate: &dyn Fn(&Path) -> PathBuf) -> Result<TensorFile> {
    let read = |path: &Path| {
        fs::read(locate(path)).with_context(|| format!("cannot read {}", path.display()))
    };
    let index = Some(path.join(INDEX)).filter(|index| locate(index).exists());
    let parts = if let Some(index) = index.or(has_extension(path, "json").then(|| path.to_owned()))
    {
        let (bytes, folder) = (read(&index)?, index.parent().unwrap_or(path));
        let listed =
            serde_json::from_slice::<Index>(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes));
        let names = listed.ok().map(|it| BTreeSet::from_iter(it.weight_map.into_values()));
        let names =
            names.filter(|names| names.iter().all(|name| !name.is_empty() && !name.contains('/')));
        let names = names.with_context(|| {
            format!(
                "{} is no index: it needs a `weight_map` to the names of files beside it",
                index.display()
            )
        })?;
        names.into_iter().map(|name| folder.join(name)).collect()
    } else if locate(path).is_dir() {
        let names =
            fs::read_dir(locate(path)).and_then(|all| all.map(|it| Ok(it?.file_name())).collect());
        let names: BTreeSet<_> =
            names.with_context(|| format!("cannot read {}", path.display()))?;
        let shown = names.into_iter().filter(|name| !name.as_encoded_bytes().starts_with(b"."));
        let parts = Vec::from_iter(
            shown.map(|name| path.join(name)).filter(|it| has_extension(it, "safetensors")),
        );
        ensure!(!parts.is_empty(), "{} has no .safetensors file", path.display());
        parts
    } else {
        vec![path.to_owned()]
    };
    let parts =
        parts.iter().map(|part| Ok(TensorFile::new(part.display().to_string(), read(part)?)));
    Ok(TensorFile::joined(path.display().to_string(), parts.collect::<Result<_>>()?))
}

fn has_extension(path: &Path, extension: &str) -> bool {
    path.extension().is_some_and(|own| own == extension)
}
