//! Finding and running the programs of LLVM and MPI.

use std::env;
use std::ffi::OsStr;
use std::fmt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, anyhow, bail};

/// The release of LLVM whose passes the pipeline names.
const LLVM_RELEASE: u32 = 22;
/// A tool that rejects a module may print all of it.
const MOST_OUTPUT_CHARS: usize = 8000;

const MLIR_PACKAGES: &str = "mlir-22-tools (Debian, Ubuntu) or mlir (conda-forge)";
const LLVM_PACKAGES: &str = "llvm-22 (Debian, Ubuntu) or llvm-tools (conda-forge)";
const MPI_PACKAGES: &str =
    "mpich and libmpich-dev, or openmpi-bin and libopenmpi-dev (Debian, Ubuntu)";

/// An external program.
#[derive(Clone, Copy, Debug)]
pub(super) struct Wanted {
    /// Also the name of its flag.
    name: &'static str,
    packages: &'static str,
}

pub(super) const MLIR_OPT: Wanted = Wanted { name: "mlir-opt", packages: MLIR_PACKAGES };
pub(super) const MLIR_TRANSLATE: Wanted =
    Wanted { name: "mlir-translate", packages: MLIR_PACKAGES };
pub(super) const OPT: Wanted = Wanted { name: "opt", packages: LLVM_PACKAGES };
pub(super) const LLC: Wanted = Wanted { name: "llc", packages: LLVM_PACKAGES };
pub(super) const MPICC: Wanted = Wanted { name: "mpicc", packages: MPI_PACKAGES };
pub(super) const MPIRUN: Wanted = Wanted { name: "mpirun", packages: MPI_PACKAGES };

/// An external program that was found.
#[derive(Clone, Debug)]
pub(super) struct Tool {
    wanted: Wanted,
    /// Absolute. Links are not followed, since a compiler wrapper goes by the name it is called.
    path: PathBuf,
}

impl Wanted {
    /// The program that its flag names, or else the first on `PATH`.
    pub(super) fn find(self, flag: Option<&Path>) -> Result<Tool> {
        let Wanted { name, packages } = self;
        let found = match flag {
            Some(path) if path.components().count() > 1 => {
                Some(path.to_owned()).filter(|path| path.is_file())
            }
            Some(path) => on_path(&[path.as_os_str()]),
            None => on_path(&[format!("{name}-{LLVM_RELEASE}").as_ref(), name.as_ref()]),
        };
        let path = found.ok_or_else(|| match flag {
            Some(path) => anyhow!(
                "cannot find {}, which --{name} names; {name} comes with {packages}",
                path.display()
            ),
            None => {
                anyhow!("cannot find {name} on PATH: install {packages}, or name it with --{name}")
            }
        })?;
        Ok(Tool { wanted: self, path: std::path::absolute(path)? })
    }

    /// As [`Wanted::find`], but prefers the program that was installed with `other`, as
    /// `mpirun.openmpi` is with `mpicc.openmpi`.
    pub(super) fn find_beside(self, flag: Option<&Path>, other: &Tool) -> Result<Tool> {
        let sibling = |path: PathBuf| {
            let suffix = path.file_name()?.to_str()?.strip_prefix(other.wanted.name)?;
            Some(path.with_file_name(format!("{}{suffix}", self.name)))
                .filter(|path| path.is_file())
        };
        let sibling = other
            .path
            .canonicalize()
            .ok()
            .and_then(sibling)
            .or_else(|| sibling(other.path.clone()));
        self.find(flag.or(sibling.as_deref()))
    }
}

impl Tool {
    /// A command that reads no input.
    pub(super) fn command(&self) -> Command {
        let mut command = Command::new(&self.path);
        command.stdin(Stdio::null());
        command
    }

    /// Runs it in `directory` and returns what it printed. If it fails, that is in the error.
    pub(super) fn run(&self, directory: &Path, arguments: &[&str]) -> Result<String> {
        let output = self.command().args(arguments).current_dir(directory).output();
        let output = output.with_context(|| format!("cannot start {self}"))?;
        let printed = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            let all = String::from_utf8_lossy(&output.stderr) + printed;
            let shown: String = all.trim_end().chars().take(MOST_OUTPUT_CHARS).collect();
            let cut = if shown.len() < all.trim_end().len() { " [...]" } else { "" };
            bail!("{self} failed ({}):\n{shown}{cut}", output.status);
        }
        Ok(printed.into_owned())
    }

    /// What a program of LLVM says of its version. Fails if that is too old.
    pub(super) fn llvm_version(&self) -> Result<String> {
        let text = self.run(Path::new("."), &["--version"])?;
        let release = text
            .split_once("LLVM version ")
            .and_then(|(_, rest)| rest.split('.').next()?.parse::<u32>().ok());
        if let Some(release) = release.filter(|&release| release < LLVM_RELEASE) {
            let Wanted { name, packages } = self.wanted;
            bail!(
                "{self} is of LLVM {release}, but {LLVM_RELEASE} is needed: install {packages}, or name another with --{name}"
            );
        }
        Ok(text)
    }
}

impl fmt::Display for Tool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.path.display().fmt(f)
    }
}

fn on_path(names: &[&OsStr]) -> Option<PathBuf> {
    let directories = env::var_os("PATH")?;
    let mut candidates = env::split_paths(&directories)
        .flat_map(|directory| names.iter().map(move |name| directory.join(name)));
    candidates.find(|path| path.is_file())
}
