//! Memory for a process that only partitions one module, and then ends.
//!
//! Such a run spends up to half of its time on getting fresh memory from the system.

use std::fs::{self, File};
use std::path::Path;

use crate::files::MOST_BYTES;

/// A smaller file is as quick to read.
const LEAST_BYTES: usize = 1 << 20;
/// A shorter text makes too short a run for huge pages to pay for certain.
const LEAST_BYTES_FOR_HUGE_PAGES: usize = 32 << 20;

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

/// Does without huge pages, unless `text` is very long.
///
/// They add up to three quarters to the memory of a short run. They can save a third of its time, but in
/// a virtual machine that has been idle each takes milliseconds to get, and they double it.
pub(crate) fn choose_pages(text: &str) {
    if text.len() < LEAST_BYTES_FOR_HUGE_PAGES {
        #[cfg(target_os = "linux")]
        let _ = rustix::thread::disable_transparent_huge_pages(true);
    }
}
