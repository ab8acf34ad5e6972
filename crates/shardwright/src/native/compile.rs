//! From a lowered module to an executable.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use shardwright_engine::mpi::Program;

use super::tools::{LLC, MLIR_OPT, MLIR_TRANSLATE, MPICC, OPT, Tool};
use crate::Context;

/// What the tools write, in order.
const PRODUCTS: [&str; 5] = ["model.llvm.mlir", "model.ll", "model.bc", "model.o", "model"];

/// The passes of `opt`. A model is one long function, and some passes of `-O2` take quadratic time.
/// So each loop nest becomes a function first, and those of equal layers are compiled once.
const OPTIMISATIONS: &str = "-passes=function(instsimplify),cgscc(inline),\
                             function(instsimplify,adce),loop-extract,mergefunc,default<O2>";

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
    pub(crate) fn find(context: &Context, options: &'a CompileOptions) -> Result<Self> {
        options.mpicc_arg.iter().for_each(|library| _ = context.input(Path::new(library)));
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

    pub(crate) fn compile(&self, context: &mut Context, program: &Program) -> Result<Executable> {
        let scratch = tempfile::Builder::new()
            .prefix("shardwright-")
            .tempdir()
            .context("cannot make a build directory")?;
        let directory = &std::path::absolute(scratch.path())?;
        let names = Vec::from_iter(program.files().map(|file| file.0).chain(PRODUCTS));
        let keep = self.options.keep.as_deref();
        keep.map_or(Ok(()), |keep| make_room(context, keep, &names, program))?;
        let built = self.run_tools(directory, program);
        // The files of a build that has failed are the ones that people want to see.
        keep.map_or(Ok(()), |keep| copy_files(context, directory, keep, &names))?;
        Ok(Executable { path: built?, scratch })
    }

    /// Builds `program` in `directory`, and returns where the executable is.
    fn run_tools(&self, directory: &Path, program: &Program) -> Result<PathBuf> {
        let mut files = program.files();
        files
            .try_for_each(|(name, text)| fs::write(directory.join(name), text))
            .with_context(|| format!("cannot write to {}", directory.display()))?;
        let [lowered, llvm, optimised, object, executable] = PRODUCTS;
        let cpu = &format!("-mcpu={}", self.options.cpu.as_deref().unwrap_or("native"));
        let triple = &format!("-mtriple={}", self.triple);
        let passes = &format!("--pass-pipeline={}", program.pass_pipeline());
        let (quiet, located) = ("--mlir-print-op-on-diagnostic=false", "--mlir-print-debuginfo");
        let blame = |error: anyhow::Error| {
            program.refusal(&error.to_string()).map_or(error, anyhow::Error::from)
        };
        let lower = [program.module_file(), passes, quiet, located, "-o", lowered];
        self.mlir_opt.run(directory, &lower).map_err(blame)?;
        let translate = [lowered, "--mlir-to-llvmir", "-o", llvm];
        self.mlir_translate.run(directory, &translate).map_err(blame)?;
        // The GNU C library has exponentials and the like on vectors, and `-lm` links them.
        let has_vectors = self.triple.starts_with("x86_64") && self.triple.ends_with("linux-gnu");
        let library = if has_vectors { "-vector-library=LIBMVEC" } else { "-vector-library=none" };
        let apart = "-force-attribute=noinline";
        let optimise = [llvm, OPTIMISATIONS, apart, triple, cpu, library, "-o", optimised];
        self.opt.run(directory, &optimise)?;
        let generate =
            [optimised, "-O2", cpu, "-relocation-model=pic", "-filetype=obj", "-o", object];
        self.llc.run(directory, &generate)?;

        // Paths in the user's arguments are relative to the user's directory.
        let paths = [program.c_file(), object, executable].map(|name| directory.join(name));
        let files = paths.each_ref().map(|path| path.to_string_lossy());
        let mut arguments = vec!["-std=c11", "-O2", "-ftree-vectorize", "-ffp-contract=fast"];
        arguments.extend([&files[0], &files[1], "-o", &files[2]]);
        arguments.extend(self.options.mpicc_arg.iter().map(String::as_str).chain(["-lm"]));
        self.mpicc.run(Path::new("."), &arguments)?;
        Ok(directory.join(executable))
    }
}

/// Makes sure that the files `names` can go to `keep`, where they replace only those of an earlier build.
fn make_room(context: &Context, keep: &Path, names: &[&str], program: &Program) -> Result<()> {
    let folder = context.resolve(keep);
    let is_ours = program.has_been_kept(|name| fs::read_to_string(folder.join(name)).ok());
    for name in names {
        context.spare_inputs(&keep.join(name))?;
        ensure!(
            is_ours || !folder.join(name).exists(),
            "--keep would overwrite {}, which no build has written; name another folder",
            keep.join(name).display()
        );
    }
    fs::create_dir_all(folder).with_context(|| format!("cannot write to {}", keep.display()))
}

/// Copies those of `names` that `directory` has.
fn copy_files(context: &mut Context, directory: &Path, keep: &Path, names: &[&str]) -> Result<()> {
    for name in names {
        let Ok(mut file) = fs::File::open(directory.join(name)) else { continue };
        let copy = keep.join(name);
        context.write(Some(&copy), |out| std::io::copy(&mut file, out).map(drop))?;
        fs::set_permissions(context.resolve(&copy), file.metadata()?.permissions())?;
    }
    Ok(())
}
