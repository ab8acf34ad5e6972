//! Reading text, and replacing files whole or not at all.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use anyhow::{Result, anyhow, bail};
use file_id::FileId;

const BYTECODE_MAGIC: &[u8] = b"ML\xefR";
/// Offsets in the IR have 32 bits.
const MOST_BYTES: u64 = u32::MAX as u64;
/// As many as Linux follows.
const MOST_LINKS: usize = 40;

/// What changes when a file is saved.
#[derive(PartialEq, Eq)]
pub(crate) struct Stamp {
    id: FileId,
    bytes: u64,
    modified: SystemTime,
}

impl Stamp {
    /// `None` if there is no such file.
    pub(crate) fn of(path: &Path) -> Option<Stamp> {
        let metadata = fs::metadata(path).ok()?;
        Some(Stamp { id: id(path)?, bytes: metadata.len(), modified: metadata.modified().ok()? })
    }
}

/// What all the paths to one file have in common.
pub(crate) fn id(path: impl AsRef<Path>) -> Option<FileId> {
    file_id::get_file_id(path).ok()
}

pub(crate) fn read_file(path: &Path) -> Result<String> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_dir() {
        bail!("it is a folder; name a file in it");
    }
    let (text, after) = (read_text(&file, metadata.len()), file.metadata()?);
    if after.is_file() && (after.len(), after.modified()?) != (metadata.len(), metadata.modified()?)
    {
        bail!("it changed while it was read; try again once it is saved");
    }
    text
}

/// `expected` is about how many bytes there are.
pub(crate) fn read_text(input: impl Read, expected: u64) -> Result<String> {
    let too_large = || anyhow!("it is larger than 4 GiB; export the weights as arguments");
    let mut bytes = Vec::with_capacity(
        Some(expected).filter(|&bytes| bytes <= MOST_BYTES).ok_or_else(too_large)? as usize + 1,
    );
    if input.take(MOST_BYTES + 1).read_to_end(&mut bytes)? as u64 > MOST_BYTES {
        return Err(too_large());
    }
    if bytes.starts_with(BYTECODE_MAGIC) {
        bail!("it is MLIR bytecode; turn it into text with `mlir-opt FILE -o FILE.mlir`");
    }
    String::from_utf8(bytes).map_err(|error| {
        anyhow!("byte {} is not UTF-8; save the file as UTF-8", error.utf8_error().valid_up_to())
    })
}

/// Where the links from `path` end, whether a file is there or not. `None` if one of them stands for an
/// open descriptor, as `/dev/fd/3` does.
fn behind_links(path: &Path) -> io::Result<Option<PathBuf>> {
    let mut path = std::path::absolute(path)?;
    for _ in 0..MOST_LINKS {
        let folder = path.parent().unwrap_or(&path).canonicalize()?;
        if folder == Path::new("/dev/fd") || folder.starts_with("/proc") && folder.ends_with("fd") {
            return Ok(None);
        }
        let Ok(target) = fs::read_link(&path) else { return Ok(Some(path)) };
        path = folder.join(target);
    }
    Err(io::Error::other("its symbolic links go round in a circle"))
}

/// Writes a new file beside `path`, and renames it once it is complete.
pub(crate) fn replace(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> io::Result<()> {
    let existing = fs::metadata(path).ok();
    // A device or a pipe cannot be replaced, and what has been written to a descriptor is not ours.
    let is_stream = existing.as_ref().is_some_and(|metadata| !metadata.is_file());
    let Some(path) = behind_links(path)?.filter(|_| !is_stream) else {
        return write(&mut File::options().append(true).open(path)?);
    };
    let folder = path.parent().unwrap_or(&path);
    let fill = |file: &mut File| {
        existing.map_or(Ok(()), |metadata| file.set_permissions(metadata.permissions()))?;
        write(file)
    };
    let mut names = tempfile::Builder::new();
    names.prefix(".shardwright-");
    #[cfg(target_os = "linux")]
    if let Some(mut file) = nameless::create(folder) {
        fill(&mut file)?;
        let new = names.make_in(folder, |name| nameless::link(&file, name))?;
        // After an exchange, dropping `new` removes the old file.
        return nameless::exchange(new.path(), &path)
            .or_else(|_| new.persist(&path).map_err(|error| error.error));
    }
    // Unlike a plain temporary file, this gets the permissions that the umask gives.
    let mut new = names.make_in(folder, |name| File::create_new(name))?;
    fill(new.as_file_mut())?;
    new.persist(&path).map(drop).map_err(|error| error.error)
}

/// Files that get a name only once they are complete, so that a process that is killed leaves nothing.
#[cfg(target_os = "linux")]
mod nameless {
    use std::fs::File;
    use std::io;
    use std::os::fd::AsRawFd;
    use std::path::Path;

    use rustix::fs::{AtFlags, CWD, Mode, OFlags, RenameFlags};

    const DESCRIPTORS: &str = "/proc/self/fd";

    /// `None` if the system or the folder has no such files.
    pub(super) fn create(folder: &Path) -> Option<File> {
        let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
        let file = rustix::fs::open(folder, flags, Mode::from_raw_mode(0o666)).ok()?;
        Path::new(DESCRIPTORS).is_dir().then(|| file.into())
    }

    pub(super) fn link(file: &File, name: &Path) -> io::Result<()> {
        let descriptor = format!("{DESCRIPTORS}/{}", file.as_raw_fd());
        Ok(rustix::fs::linkat(CWD, descriptor, CWD, name, AtFlags::SYMLINK_FOLLOW)?)
    }

    /// Swaps two files. For a rename over a file, ext4 allocates the new one's blocks and waits to free
    /// the old one's, which takes several times as long as the writing. For this it does neither.
    pub(super) fn exchange(new: &Path, old: &Path) -> io::Result<()> {
        Ok(rustix::fs::renameat_with(CWD, new, CWD, old, RenameFlags::EXCHANGE)?)
    }
}
