//! `shardwright explain`.

#[derive(clap::Args)]
pub(super) struct Arguments {}

pub(super) fn run(_: &mut crate::Context, _: &Arguments) -> anyhow::Result<()> {
    anyhow::bail!("`explain` is not available yet")
}
