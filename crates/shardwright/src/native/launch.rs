//! Starting a built program on this machine.

use std::env;
use std::ffi::{OsStr, OsString};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context as _, Result, ensure};

use super::compile::Compiler;
use super::tools::{MPIRUN, Tool};
use crate::Context;

const LOOPBACK: &str = if cfg!(target_os = "linux") { "lo" } else { "lo0" };

/// Settings under which MPICH and Open MPI keep a job's traffic on this machine, and start more
/// ranks than it has cores. Each library ignores those of the other.
///
/// Open MPI's channel between hosts is left alone: one host does not use it, and release 5 does not
/// start if it is restricted to loopback.
pub const LOCAL_MPI_ENVIRONMENT: &[(&str, &str)] = &[
    ("HYDRA_IFACE", LOOPBACK),
    ("UCX_TLS", "self,sm"),
    ("FI_TCP_IFACE", LOOPBACK),
    ("FI_SOCKETS_IFACE", LOOPBACK),
    ("OMPI_MCA_pml", "ob1"),
    ("OMPI_MCA_btl_tcp_if_include", LOOPBACK),
    // Open MPI 4.
    ("OMPI_MCA_rmaps_base_oversubscribe", "1"),
    // Open MPI 5.
    ("PRTE_MCA_rmaps_default_mapping_policy", ":oversubscribe"),
];

/// How a program is started.
#[derive(Clone, Debug, Default, PartialEq, clap::Args)]
#[command(next_help_heading = "Launching")]
pub(crate) struct LaunchOptions {
    /// The launcher to use [default: the one beside mpicc]
    #[arg(long, value_name = "PROGRAM")]
    mpirun: Option<PathBuf>,
    /// Arguments for the launcher
    #[arg(last = true, value_name = "LAUNCHER_ARGS")]
    launcher_args: Vec<OsString>,
}

/// The launcher of the MPI that a program is built with.
pub(crate) struct Launcher<'a> {
    mpirun: Tool,
    arguments: &'a [OsString],
}

/// One run of a built program.
pub(crate) struct Job<'a> {
    pub(crate) executable: &'a Path,
    /// How many ranks to start, unless the launcher's arguments say so.
    pub(crate) ranks: Option<u64>,
    /// The shape of a dynamic grid.
    pub(crate) grid: Option<&'a [usize]>,
    pub(crate) inputs: &'a [PathBuf],
    pub(crate) output: &'a Path,
    /// Whether each rank prints its times and its peak memory.
    pub(crate) stats: bool,
}

impl<'a> Launcher<'a> {
    pub(crate) fn find(options: &'a LaunchOptions, compiler: &Compiler) -> Result<Self> {
        let mpirun = MPIRUN.find_beside(options.mpirun.as_deref(), &compiler.mpicc)?;
        Ok(Launcher { mpirun, arguments: &options.launcher_args })
    }

    /// Whether the user's arguments say how many ranks to start.
    pub(crate) fn has_rank_count(&self) -> bool {
        let is_count = |word: &OsStr| {
            let flag = word.to_str().and_then(|word| word.split('=').next());
            matches!(flag, Some("-n" | "--n" | "-np" | "--np" | "--ntasks"))
        };
        self.arguments.iter().any(|word| is_count(word))
    }

    /// Runs `job` to its end, and passes on all that it prints as errors.
    pub(crate) fn run(&self, context: &mut Context, job: &Job) -> Result<()> {
        let (mut printed, writer) = io::pipe()?;
        // The command holds the pipe open, so it must not outlive this statement.
        let child = self.command(job).stdout(writer.try_clone()?).stderr(writer).spawn();
        let mut child = child.with_context(|| format!("cannot start {}", self.mpirun))?;
        if io::copy(&mut printed, context.err).is_err() {
            io::copy(&mut printed, &mut io::sink())?;
        }
        let status = child.wait()?;
        ensure!(status.success(), "the job failed: {} ended with {status}", self.mpirun);
        Ok(())
    }

    fn command(&self, job: &Job) -> Command {
        let mut command = self.mpirun.command();
        command.envs(
            LOCAL_MPI_ENVIRONMENT.iter().copied().filter(|entry| env::var_os(entry.0).is_none()),
        );
        if let Some(ranks) = job.ranks.filter(|_| !self.has_rank_count()) {
            command.args(["-n", &ranks.to_string()]);
        }
        command.args(self.arguments).arg(job.executable).arg("-o").arg(job.output);
        for inputs in job.inputs {
            command.arg("--inputs").arg(inputs);
        }
        if let Some(shape) = job.grid {
            let sizes: Vec<String> = shape.iter().map(usize::to_string).collect();
            command.args(["--grid", &sizes.join("x")]);
        }
        command.args(job.stats.then_some("--stats"));
        command
    }
}
