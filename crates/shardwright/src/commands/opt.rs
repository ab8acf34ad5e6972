//! `shardwright opt`.

#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_: &mut crate::Context, _: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!("`opt` is not available yet")
}
