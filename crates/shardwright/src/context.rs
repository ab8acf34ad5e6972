//! Where one command reads and writes: a process has its streams, and a worker's request its sandbox.

use std::cell::RefCell;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail};
use file_id::FileId;
use shardwright_engine::{Diagnostic, Error};

use crate::{Workspace, files, render};

const FAILURE: u8 = 1;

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
    /// The files that no output may take the place of, each with its name.
    pub(crate) inputs: RefCell<Vec<(FileId, String)>>,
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
            inputs: RefCell::default(),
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

    /// Where an input is. From now on the command cannot write to it.
    pub(crate) fn input(&self, path: &Path) -> PathBuf {
        let file = if is_standard(path) { "/dev/stdin".into() } else { self.resolve(path) };
        let id = files::id(&file).filter(|_| file.is_file());
        self.inputs.borrow_mut().extend(id.map(|id| (id, Self::name(path))));
        file
    }

    /// Fails if `path` leads to an input.
    pub(crate) fn spare_inputs(&self, path: &Path) -> Result<()> {
        let id = files::id(self.resolve(path));
        match self.inputs.borrow().iter().find(|input| Some(input.0) == id) {
            Some((_, name)) => bail!(
                "writing {} would overwrite its own input, {name}; write to another place",
                path.display()
            ),
            None => Ok(()),
        }
    }

    /// The standard stream that goes to the file at `path`, if one does.
    pub(crate) fn stream_to(&mut self, path: &Path) -> Option<&mut dyn Write> {
        match files::id(self.resolve(path)).filter(|&id| Some(id) != files::id("/dev/null"))? {
            id if Some(id) == files::id("/dev/stdout") => Some(&mut *self.out),
            id if Some(id) == files::id("/dev/stderr") => Some(&mut *self.err),
            _ => None,
        }
        .map(|stream| stream as _)
    }

    /// The text of a file, or of standard input for `-`.
    pub(crate) fn read(&self, path: &Path) -> Result<String> {
        let file = self.input(path);
        let text = match is_standard(path) {
            true if self.is_request => bail!("a worker has no standard input to read; name a file"),
            true => files::read_text(io::stdin().lock(), 0),
            false => files::read_file(&file),
        };
        text.with_context(|| format!("cannot read {}", Self::name(path)))
    }

    /// Writes to standard output, or replaces the file at `path` once all is written.
    pub(crate) fn write(
        &mut self,
        path: Option<&Path>,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<()> {
        let Some(path) = path.filter(|path| !is_standard(path)) else {
            self.spare_inputs(Path::new("/dev/stdout"))?;
            let written = write(self.out).and_then(|()| self.out.flush());
            return written.context("cannot write to standard output");
        };
        self.spare_inputs(path)?;
        match self.stream_to(path) {
            Some(stream) => write(stream).and_then(|()| stream.flush()),
            None => files::replace(&self.resolve(path), write),
        }
        .with_context(|| format!("cannot write {}", path.display()))
    }

    /// Reports a command's error, and gives its exit status.
    pub(crate) fn conclude(&mut self, result: Result<()>) -> u8 {
        let Err(error) = result else { return 0 };
        let is_closed_pipe = error
            .downcast_ref::<io::Error>()
            .is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
        match error.downcast_ref() {
            Some(Error::Invalid(diagnostics)) => self.report(diagnostics),
            // The reader has seen all that it wants.
            _ if is_closed_pipe => {}
            _ => self.say(&render::error(&format!("{error:#}"), self.has_colour)),
        }
        FAILURE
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
