//! The flags that choose the inputs and the tolerances of a check.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use clap::Args;
use shardwright_engine::check::{Options, TensorFile, Values};

use crate::{Context, read_checkpoint};

#[derive(Args)]
#[command(next_help_heading = "Inputs and tolerances")]
pub(super) struct InputArguments {
    /// The function to run [default: the plan's, main, or the only public one].
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// The seed of the random inputs.
    #[arg(long, default_value_t = 0)]
    seed: u64,
    /// The values of an argument, given by number or name: FILE.npy, `int LO HI`, `float LO HI`,
    /// `normal DEVIATION`, `positive`, `permutation`, `special` or `shape 6x4`.
    #[arg(long, value_name = "ARGUMENT=VALUES", value_parser = assignment)]
    input: Vec<(String, String)>,
    /// Take each argument that this names from it: a safetensors file, a checkpoint's folder, or its index.
    #[arg(long, value_name = "FILE|FOLDER")]
    inputs: Vec<PathBuf>,
    /// The size of dynamic dimensions [default: the least from 8 up that splits evenly].
    #[arg(long, value_name = "SIZE")]
    dynamic_size: Option<usize>,
    /// The shape of a grid with dynamic axes, such as grid=2x4 [default: 2 on each].
    #[arg(long, value_name = "NAME=SHAPE", value_parser = grid_shape)]
    dynamic_grid: Vec<(String, Vec<usize>)>,
    /// The relative tolerance of floats [default: f32 2e-4, f64 1e-9, f16 1e-2, bf16 5e-2].
    #[arg(long, value_name = "NUMBER")]
    rtol: Option<f64>,
    /// The absolute tolerance of floats [default: what rounding is seen to do to each element].
    #[arg(long, value_name = "NUMBER")]
    atol: Option<f64>,
    /// Refuse a model whose check needs more memory than this [default: what is free].
    #[arg(long, value_name = "MIB")]
    max_memory: Option<u64>,
}

impl InputArguments {
    /// Reads the files that the flags name.
    pub(super) fn options(&self, context: &Context) -> Result<Options> {
        let read = |path: &Path| -> Result<TensorFile> {
            let bytes = std::fs::read(context.input(path))
                .with_context(|| format!("cannot read {}", path.display()))?;
            Ok(TensorFile::new(path.display().to_string(), bytes))
        };
        let mut options = Options::default();
        for (argument, text) in &self.input {
            let values = match Path::new(text) {
                path if path.extension().is_some_and(|end| end.eq_ignore_ascii_case("npy")) => {
                    Values::Npy(read(path)?)
                }
                _ => Values::Random(text.clone()),
            };
            options.inputs.push((argument.clone(), values));
        }
        let checkpoint = |path: &PathBuf| read_checkpoint(path, &|file| context.input(file));
        options.files = self.inputs.iter().map(checkpoint).collect::<Result<_>>()?;
        options.entry = self.entry.as_ref().map(|name| name.trim_start_matches('@').into());
        options.seed = self.seed;
        options.dynamic_size = self.dynamic_size;
        options.grids = self.dynamic_grid.clone();
        (options.relative_tolerance, options.absolute_tolerance) = (self.rtol, self.atol);
        options.memory = self.max_memory.map(|mebibytes| mebibytes.saturating_mul(1 << 20));
        Ok(options)
    }
}

fn assignment(text: &str) -> Result<(String, String), &'static str> {
    let (argument, values) =
        text.split_once('=').ok_or("expected a form such as 0=x.npy or '0=int 0 10'")?;
    Ok((argument.into(), values.into()))
}

fn grid_shape(text: &str) -> Result<(String, Vec<usize>), &'static str> {
    let parsed = text.rsplit_once('=').and_then(|(name, shape)| {
        let sizes = shape.split('x').map(|size| size.parse().ok()).collect::<Option<_>>()?;
        Some((name.trim_start_matches('@').into(), sizes))
    });
    parsed.ok_or("expected a form such as grid=2x4")
}
