//! From a lowered module to an executable.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use shardwright_engine::mpi::Program;

use super::tools::{LLC, MLIR_OPT, MLIR_TRANSLATE, MPICC, OPT, Tool};

/// How a program is compiled.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Native code")]
pub(crate) struct CompileOptions {
    /// The processor to compile for, as LLVM names it [default: this machine's]
    #[arg(long)]
    cpu: Option<String>,
    /// Keep the intermediate files and the C runtime in this directory
    #[arg(long, value_name = "DIR")]
    keep: Option<PathBuf>,
    /// The mlir-opt to use [default: from PATH]
    #[arg(long, value_name = "PROGRAM")]
    mlir_opt: Option<PathBuf>,
    /// The mlir-translate to use [default: the one beside mlir-opt]
    #[arg(long, value_name = "PROGRAM")]
    mlir_translate: Option<PathBuf>,
    /// The llc to use [default: from PATH]
    #[arg(long, value_name = "PROGRAM")]
    llc: Option<PathBuf>,
    /// LLVM's optimiser [default: the one beside llc]
    #[arg(long, value_name = "PROGRAM")]
    opt: Option<PathBuf>,
    /// The C compiler of the MPI to use [default: from PATH]
    #[arg(long, value_name = "PROGRAM")]
    mpicc: Option<PathBuf>,
    /// One more argument for mpicc, such as a library; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    mpicc_arg: Vec<String>,
}

/// The programs that a build runs.
pub(crate) struct Compiler<'a> {
    options: &'a CompileOptions,
    mlir_opt: Tool,
    mlir_translate: Tool,
    opt: Tool,
    llc: Tool,
    pub(super) mpicc: Tool,
    /// The target of `llc`. Without it `opt` knows of no vector unit.
    triple: String,
}

/// A program in its build directory.
pub(crate) struct Executable {
    pub(crate) path: PathBuf,
    /// Removed on drop. It is also there for other files of a run.
    pub(crate) scratch: tempfile::TempDir,
}

impl<'a> Compiler<'a> {
    /// Finds every tool, so that a missing one is reported before any work is done.
    pub(crate) fn find(options: &'a CompileOptions) -> Result<Self> {
        let mlir_opt = MLIR_OPT.find(options.mlir_opt.as_deref())?;
        let mlir_translate =
            MLIR_TRANSLATE.find_beside(options.mlir_translate.as_deref(), &mlir_opt)?;
        let llc = LLC.find(options.llc.as_deref())?;
        let mpicc = MPICC.find(options.mpicc.as_deref())?;
        mlir_opt.llvm_version()?;
        let version = llc.llvm_version()?;
        let triple = version.lines().find_map(|line| line.trim().strip_prefix("Default target: "));
        let triple = triple.unwrap_or_default().to_owned();
        let opt = OPT.find_beside(options.opt.as_deref(), &llc)?;
        Ok(Compiler { options, mlir_opt, mlir_translate, opt, llc, mpicc, triple })
    }

    pub(crate) fn compile(&self, program: &Program) -> Result<Executable> {
        let scratch = tempfile::Builder::new()
            .prefix("shardwright-")
            .tempdir()
            .context("cannot make a build directory")?;
        let directory =
            &std::path::absolute(self.options.keep.as_deref().unwrap_or(scratch.path()))?;
        write_sources(directory, program)
            .with_context(|| format!("cannot write to {}", directory.display()))?;

        let (cpu, triple) = (
            &format!("-mcpu={}", self.options.cpu.as_deref().unwrap_or("native")),
            &format!("-mtriple={}", self.triple),
        );
        let passes = &format!("--pass-pipeline={}", program.pass_pipeline());
        self.mlir_opt.run(
            directory,
            &[
                program.module_file(),
                passes,
                "--mlir-print-op-on-diagnostic=false",
                "-o",
                "model.llvm.mlir",
            ],
        )?;
        self.mlir_translate
            .run(directory, &["model.llvm.mlir", "--mlir-to-llvmir", "-o", "model.ll"])?;
        self.opt.run(directory, &["model.ll", "-O2", triple, cpu, "-o", "model.bc"])?;
        self.llc.run(
            directory,
            &["model.bc", "-O2", cpu, "-relocation-model=pic", "-filetype=obj", "-o", "model.o"],
        )?;

        // Paths in the user's arguments are relative to the user's directory.
        let [main, object, path] =
            [program.c_file(), "model.o", "model"].map(|name| directory.join(name));
        let files = [&main, &object, &path].map(|path| path.to_string_lossy());
        let mut arguments = vec!["-std=c11", "-O2", &files[0], &files[1], "-o", &files[2]];
        arguments.extend(self.options.mpicc_arg.iter().map(String::as_str).chain(["-lm"]));
        self.mpicc.run(Path::new("."), &arguments)?;
        Ok(Executable { path, scratch })
    }
}

fn write_sources(directory: &Path, program: &Program) -> std::io::Result<()> {
    fs::create_dir_all(directory)?;
    program.files().try_for_each(|(name, text)| fs::write(directory.join(name), text))
}
