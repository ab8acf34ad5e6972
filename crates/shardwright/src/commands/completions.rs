//! `shardwright completions`.

use anyhow::Result;
use clap::{Args, CommandFactory};
use clap_complete::Shell;

use super::CommandLine;
use crate::Context;

/// Print the script with which a shell completes commands and flags.
#[derive(Args)]
#[command(after_help = "\
Examples:
  shardwright completions bash > ~/.local/share/bash-completion/completions/shardwright
  shardwright completions zsh > \"${fpath[1]}/_shardwright\"
  shardwright completions fish > ~/.config/fish/completions/shardwright.fish")]
pub(super) struct Arguments {
    /// The shell.
    shell: Shell,
}

pub(super) fn run(context: &mut Context, arguments: &Arguments) -> Result<()> {
    // The generator panics if a write fails, so it writes to memory.
    let mut script = Vec::new();
    clap_complete::generate(
        arguments.shell,
        &mut CommandLine::command(),
        "shardwright",
        &mut script,
    );
    context.write(None, |out| out.write_all(&script))
}
