//! The one engine of a process, and the files that commands have opened in it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use shardwright_engine::{Engine, Error, FileId, Options, Snapshot};

/// A worker keeps at most this many files, and this many bytes of their text, beyond those in use.
const MOST_FILES: usize = 64;
const MOST_BYTES: usize = 256 << 20;

/// A handle on the open files. Each request to a worker has its own, which can be cancelled.
#[derive(Default)]
pub(crate) struct Workspace {
    files: Arc<Mutex<Files>>,
    cancelled: Arc<AtomicBool>,
}

#[derive(Default)]
struct Files {
    /// Started by the first file, with `options`.
    engine: Option<Engine>,
    options: Options,
    /// The least recently used comes first.
    open: Vec<OpenFile>,
}

struct OpenFile {
    name: String,
    id: FileId,
    bytes: usize,
    /// Shared with the command that is using the file.
    lease: Arc<()>,
    /// The flag of the handle that loaded it last.
    user: Arc<AtomicBool>,
}

/// A file that one command has to itself, so that no other one cancels its snapshot.
pub(crate) struct Model {
    pub(crate) snapshot: Snapshot,
    _lease: Arc<()>,
}

impl Workspace {
    /// Another handle on the same files.
    pub(crate) fn handle(&self) -> Workspace {
        Workspace { files: self.files.clone(), cancelled: Arc::default() }
    }

    /// Says that the only file will not be edited.
    pub(crate) fn expect_one_run(&self) {
        self.lock().options.expects_edits = false;
    }

    /// Stops the questions about each model that this handle has loaded, or will load.
    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Ordering::Relaxed);
        let Files { engine: Some(engine), open, .. } = &mut *self.lock() else { return };
        for file in open.iter().filter(|file| Arc::ptr_eq(&file.user, &self.cancelled)) {
            engine.cancel(file.id).expect("the file is open");
        }
    }

    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Ordering::Relaxed)
    }

    /// Gives the file `name` this text, as an edit if it is still open. `configure` sets its other inputs.
    pub(crate) fn load(
        &self,
        name: &str,
        text: String,
        configure: impl FnOnce(&mut Engine, FileId) -> Result<(), Error>,
    ) -> Result<Model, Error> {
        let Files { engine, options, open } = &mut *self.lock();
        let engine = engine.get_or_insert_with(|| Engine::with_options(options.clone()));
        if self.is_cancelled() {
            return Err(Error::Cancelled);
        }
        let bytes = text.len();
        let id = match open.iter().position(|file| file.name == name && file.is_idle()) {
            Some(position) => {
                let id = open.remove(position).id;
                engine.replace(id, text)?;
                id
            }
            None => engine.open(name, text),
        };
        let (lease, user) = (Arc::new(()), self.cancelled.clone());
        open.push(OpenFile { name: name.to_owned(), id, bytes, lease: lease.clone(), user });
        while (open.len() > MOST_FILES
            || open.iter().map(|file| file.bytes).sum::<usize>() > MOST_BYTES)
            && let Some(oldest) = open.iter().position(OpenFile::is_idle)
        {
            engine.close(open.remove(oldest).id)?;
        }
        configure(engine, id)?;
        Ok(Model { snapshot: engine.snapshot(id)?, _lease: lease })
    }

    fn lock(&self) -> MutexGuard<'_, Files> {
        self.files.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OpenFile {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.lease) == 1
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn load(workspace: &Workspace, name: &str) -> Result<Model, Error> {
        workspace.load(name, format!("// {name}"), |_, _| Ok(()))
    }

    #[test]
    fn only_the_idle_files_that_were_used_longest_ago_are_closed() {
        let workspace = Workspace::default();
        let busy = load(&workspace, "busy").unwrap();
        for number in 0..2 * MOST_FILES {
            load(&workspace, &number.to_string()).unwrap();
            load(&workspace, "often").unwrap();
        }
        let names = Vec::from_iter(workspace.lock().open.iter().map(|file| file.name.clone()));
        assert_eq!(names.len(), MOST_FILES);
        assert_eq!(names[..2], ["busy".to_owned(), (MOST_FILES + 2).to_string()]);
        assert_eq!(busy.snapshot.text().unwrap(), "// busy");
    }

    #[test]
    fn cancelling_a_handle_stops_only_its_own_models() {
        let workspace = Workspace::default();
        let handles = [workspace.handle(), workspace.handle()];
        let [stopped, spared] = handles.each_ref().map(|handle| load(handle, "same").unwrap());
        handles[0].cancel();
        assert_eq!(stopped.snapshot.text(), Err(Error::Cancelled));
        assert_eq!(load(&handles[0], "later").err(), Some(Error::Cancelled));
        assert_eq!(spared.snapshot.text().unwrap(), "// same");
    }
}
