//! Reading a large module in a process that only partitions it, and then ends.
//!
//! Such a run spends up to a quarter of its time on getting fresh memory from the system.

use std::fs::{self, File};
use std::path::Path;

use crate::files::MOST_BYTES;

/// A smaller file is as quick to read.
const LEAST_BYTES: usize = 1 << 20;
/// A module with this many public functions in its first [`LEAST_BYTES`] is made of small ones.
const MANY_FUNCTIONS: usize = 32;

/// The text of a large file, which stays mapped. `None` leaves the file, and what is wrong with it, to
/// an ordinary read.
pub(crate) fn map(path: &Path) -> Option<&'static str> {
    fs::metadata(path).ok().filter(|it| (LEAST_BYTES as u64..=MOST_BYTES).contains(&it.len()))?;
    let file = File::open(path).ok()?;
    // SAFETY: this process never changes the file, as its output is a new one. No other may write to it
    // during the run, which `docs/limits.md` says. A daemon, whose files are being edited, maps none.
    #[expect(unsafe_code)]
    let mapped = unsafe { memmap2::MmapOptions::new().populate().map(&file) }.ok()?;
    simdutf8::basic::from_utf8(Box::leak(Box::new(mapped))).ok()
}

/// Does without huge pages if the module is made of small public functions.
///
/// They use the same little memory in turn, and only their output is new. Huge pages would then add a third
/// to the memory, and in a virtual machine that has been idle each can take milliseconds to get.
pub(crate) fn choose_pages(text: &str) {
    let start = &text[..text.floor_char_boundary(LEAST_BYTES)];
    if start.matches("func.func @").nth(MANY_FUNCTIONS - 1).is_some() {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}
