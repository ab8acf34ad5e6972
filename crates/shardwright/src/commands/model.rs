//! The arguments that name a module, which most commands share.

use std::path::PathBuf;

use anyhow::Result;
use clap::{Args, ValueEnum};
use shardwright_engine::Llvm;

use crate::Context;
use crate::workspace::Model;

#[derive(Args)]
pub(super) struct ModelArguments {
    /// The module, as MLIR text; `-` is standard input.
    #[arg(value_name = "MODEL.mlir")]
    pub(super) model: PathBuf,
}

/// A value of `--llvm`.
#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Release {
    #[value(name = "19")]
    V19,
    #[value(name = "20")]
    V20,
    #[value(name = "21")]
    V21,
    #[value(name = "22")]
    V22,
}

impl From<Release> for Llvm {
    fn from(release: Release) -> Llvm {
        [Llvm::V19, Llvm::V20, Llvm::V21, Llvm::V22][release as usize]
    }
}

impl ModelArguments {
    /// Reads the module into the engine. Its output will be spelled for `llvm`, or else as it is itself.
    pub(super) fn load(&self, context: &Context, llvm: Option<Llvm>) -> Result<Model> {
        let text = context.read(&self.model)?;
        Ok(context
            .workspace
            .load(&Context::name(&self.model), text, |engine, file| engine.set_llvm(file, llvm))?)
    }

    /// The files that [`ModelArguments::load`] reads.
    pub(super) fn files(&self) -> Vec<PathBuf> {
        vec![self.model.clone()]
    }
}
