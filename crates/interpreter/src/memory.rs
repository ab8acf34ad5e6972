//! How much memory there is.

use std::sync::LazyLock;

/// What is assumed where the system does not say.
const FALLBACK: u64 = 16 << 30;
/// Every element takes a word, whatever its type.
pub(crate) const WORD: u64 = size_of::<u64>() as u64;

/// The bytes that this process could use when it first asked.
pub fn available_memory() -> u64 {
    static BYTES: LazyLock<u64> = LazyLock::new(|| {
        let free = number_after("/proc/meminfo", "MemAvailable:").map(|kibibytes| kibibytes << 10);
        let quota = number_after("/sys/fs/cgroup/memory.max", "");
        free.into_iter().chain(quota).min().unwrap_or(FALLBACK)
    });
    *BYTES
}

fn number_after(path: &str, label: &str) -> Option<u64> {
    let text = std::fs::read_to_string(path).ok()?;
    text.split_once(label)?.1.split_whitespace().next()?.parse().ok()
}

/// Whether a tensor of `count` elements, and a copy of it, fit in memory.
pub(crate) fn holds_words(count: usize) -> bool {
    count as u64 <= available_memory() / (2 * WORD)
}
