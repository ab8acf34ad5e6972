//! `shardwright run`.

#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_: &mut crate::Context, _: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!("`run` is not available yet")
}
