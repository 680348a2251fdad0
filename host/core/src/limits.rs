//! What one plugin may use. `docs/limits.md` lists these with the fixed limits.

use std::collections::HashMap;
use std::hash::Hash;
use std::time::Duration;

/// What one plugin may use. Past a limit only that key fails, or that plugin slows down.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Wall time of one call.
    pub time: Duration,
    /// All memories and tables of one instance, in bytes.
    pub memory_bytes: usize,
    /// Calls to `get` and `select` in one reconcile.
    pub reads: usize,
    /// Everything that one call returns, in bytes. The answers that are kept of one plan may take as much.
    pub output_bytes: usize,
    /// Actions in one plan.
    pub actions: usize,
    /// A key's memo, in bytes.
    pub memo_bytes: usize,
    /// Log lines, stdout and stderr of one call, in bytes.
    pub log_bytes: usize,
    /// Requests a second, over all keys.
    pub requests_per_second: u32,
    /// Keys that each controller works on at once.
    pub workers: usize,
    /// Deletes and evictions, over all keys. As many may come at once.
    pub deletions_per_hour: usize,
    /// What the host keeps between runs, over all keys: half for their reads, half for their memos and outcomes.
    pub retained_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            time: Duration::from_secs(5),
            memory_bytes: 256 << 20,
            reads: 20_000,
            output_bytes: 32 << 20,
            actions: 10_000,
            memo_bytes: 256 << 10,
            log_bytes: 16 << 10,
            requests_per_second: 1_000,
            workers: 5,
            // Every Pod of the largest cluster that Kubernetes supports.
            deletions_per_hour: 150_000,
            retained_bytes: 256 << 20,
        }
    }
}

impl Limits {
    /// Values in one body. Two bytes of JSON can take hundreds once parsed, and that must fit the plugin's memory.
    pub fn body_values(&self) -> usize {
        self.memory_bytes / 512
    }
}

/// At least as many as the values in a JSON text, and at most twice that. Nothing is parsed.
pub fn count_values(json: &str) -> usize {
    let (mut count, mut in_string, mut bytes) = (1, false, json.bytes());
    while let Some(byte) = bytes.next() {
        match byte {
            b'"' => in_string = !in_string,
            b'\\' if in_string => _ = bytes.next(),
            b',' | b'[' | b'{' if !in_string => count += 1,
            _ => {}
        }
    }
    count
}

/// Gives back the room of a map that has mostly emptied, so that a burst leaves nothing behind.
pub(crate) fn shrink<K: Eq + Hash, V>(map: &mut HashMap<K, V>) {
    if map.capacity() > 64.max(8 * map.len()) {
        map.shrink_to(2 * map.len());
    }
}
