//! Which crate may use which.

use anyhow::{Result, anyhow};
use toml::de::DeTable;

/// A crate may use those of earlier rows. Those of one row know nothing of each other.
const LAYERS: &[&[&str]] = &[
    &["ir"],
    &["syntax", "diagnostics", "simplify", "interpreter", "mpi"],
    &["sharding"],
    &["plan", "propagation", "spmd", "emit"],
    &["dialects"],
    &["partition"],
    &["queries"],
    &["runnable"],
    &["measure"],
    &["check", "explain", "opt", "planner"],
    &["engine"],
    &["shardwright"],
    &["python", "xtask"],
];

/// Libraries that only some crates may use.
const RESERVED: &[(&str, &[&str])] = &[("salsa", &["queries"])];

/// What is wrong with the dependencies in the `manifest` of the crate in the folder `name`.
pub(super) fn faults(name: &str, manifest: &str) -> Result<Vec<String>> {
    let layer = |name: &str| LAYERS.iter().position(|row| row.contains(&name));
    let Some(own) = layer(name) else { return Ok(vec![format!("give it a layer in {}", file!())]) };
    let is_allowed = |used: &str| match RESERVED.iter().find(|entry| entry.0 == used) {
        Some((_, users)) => users.contains(&name),
        None => used.strip_prefix("shardwright-").and_then(layer).is_none_or(|it| it < own),
    };
    let manifest =
        DeTable::parse(manifest).map_err(|error| anyhow!("{name}: {}", error.message()))?;
    let table = manifest.get_ref().get("dependencies").and_then(|it| it.get_ref().as_table());
    let used = table.into_iter().flat_map(|table| table.keys()).map(|key| key.get_ref());
    Ok(used.filter(|it| !is_allowed(it)).map(|it| format!("it must not use {it}")).collect())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_crate_uses_only_earlier_layers() {
        let manifest = "[dependencies]\nsalsa = '1'\nshardwright-ir = '1'\nshardwright-opt = '1'";
        let faults = super::faults("check", manifest).unwrap();
        assert_eq!(faults, ["it must not use salsa", "it must not use shardwright-opt"]);
    }
}
