//! The one engine of a process, and the files that commands have opened in it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use shardwright_engine::{Engine, Error, FileId, Snapshot};

/// A worker keeps at most this many files, and this many bytes of their text, beyond those in use.
const MOST_FILES: usize = 64;
const MOST_BYTES: usize = 256 << 20;

#[derive(Default)]
pub(crate) struct Workspace(Mutex<Files>);

#[derive(Default)]
struct Files {
    engine: Engine,
    /// The least recently used comes first.
    open: Vec<OpenFile>,
}

struct OpenFile {
    name: String,
    id: FileId,
    bytes: usize,
    /// Shared with the command that is using the file.
    lease: Arc<()>,
}

/// A file that one command has to itself, so that no other one cancels its snapshot.
pub(crate) struct Model {
    pub(crate) snapshot: Snapshot,
    _lease: Arc<()>,
}

impl Workspace {
    /// Gives the file `name` this text, as an edit if it is still open. `configure` sets its other inputs.
    pub(crate) fn load(
        &self,
        name: &str,
        text: String,
        configure: impl FnOnce(&mut Engine, FileId) -> Result<(), Error>,
    ) -> Result<Model, Error> {
        let Files { engine, open } = &mut *self.lock();
        let bytes = text.len();
        let id = match open.iter().position(|file| file.name == name && file.is_idle()) {
            Some(position) => {
                let id = open.remove(position).id;
                engine.replace(id, text)?;
                id
            }
            None => engine.open(name, text),
        };
        let lease = Arc::new(());
        open.push(OpenFile { name: name.to_owned(), id, bytes, lease: lease.clone() });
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
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl OpenFile {
    fn is_idle(&self) -> bool {
        Arc::strong_count(&self.lease) == 1
    }
}
