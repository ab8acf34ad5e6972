//! Where one command reads and writes: a process has its streams, and a worker's request its sandbox.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use shardwright_engine::Diagnostic;

use crate::{Workspace, files, render};

/// Whether a path of the command line stands for a standard stream.
pub(crate) fn is_standard(path: &Path) -> bool {
    path == Path::new("-")
}

/// Whether the environment lets text on a terminal have colour.
pub(crate) fn is_colour_wanted() -> bool {
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

pub(crate) struct Context<'a> {
    pub(crate) workspace: &'a Workspace,
    pub(crate) out: &'a mut dyn Write,
    pub(crate) err: &'a mut dyn Write,
    /// What relative paths start from.
    pub(crate) directory: PathBuf,
    /// Whether this is a request to a worker, whose standard input is taken.
    pub(crate) is_request: bool,
    /// Whether the process will be asked again about the files that it has read.
    pub(crate) sees_edits: bool,
    /// Whether `err` is a terminal that may be coloured.
    pub(crate) has_colour: bool,
}

impl<'a> Context<'a> {
    pub(crate) fn of_process(
        workspace: &'a Workspace,
        out: &'a mut dyn Write,
        err: &'a mut dyn Write,
    ) -> Self {
        let has_colour = io::stderr().is_terminal() && is_colour_wanted();
        Context {
            workspace,
            out,
            err,
            directory: PathBuf::new(),
            is_request: false,
            sees_edits: false,
            has_colour,
        }
    }

    /// Where a path of the command line is.
    pub(crate) fn resolve(&self, path: &Path) -> PathBuf {
        self.directory.join(path)
    }

    /// What diagnostics call the input at `path`.
    pub(crate) fn name(path: &Path) -> String {
        if is_standard(path) { "<stdin>".to_owned() } else { path.display().to_string() }
    }

    /// The text of a file, or of standard input for `-`.
    pub(crate) fn read(&self, path: &Path) -> Result<String> {
        let text = match is_standard(path) {
            true if self.is_request => bail!("a worker has no standard input to read; name a file"),
            true => files::read_text(io::stdin().lock(), 0),
            false => files::read_file(&self.resolve(path)),
        };
        text.with_context(|| format!("cannot read {}", Self::name(path)))
    }

    /// Writes to standard output, or replaces the file at `path` once all is written.
    pub(crate) fn write(
        &mut self,
        path: Option<&Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        match path.filter(|path| !is_standard(path)) {
            Some(path) => files::replace(&self.resolve(path), write)
                .with_context(|| format!("cannot write {}", path.display())),
            None => write(self.out)
                .and_then(|()| self.out.flush())
                .context("cannot write to standard output"),
        }
    }

    /// Shows diagnostics with their source lines.
    pub(crate) fn report(&mut self, diagnostics: &[Diagnostic]) {
        for diagnostic in diagnostics {
            self.say(&render::diagnostic(diagnostic, self.has_colour));
        }
    }

    /// Writes a line of `err`. If that fails there is nowhere left to say so.
    pub(crate) fn say(&mut self, line: &str) {
        let _ = writeln!(self.err, "{line}");
    }
}
