//! Reads the small files that flags name.

use std::io::Read;
use std::path::Path;

use anyhow::{Result, ensure};

/// A file's bytes. One that is larger than this is refused without being read to its end.
pub fn read_at_most(path: &Path, max_bytes: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    std::fs::File::open(path)?.take(max_bytes + 1).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= max_bytes, "it has more than {max_bytes} bytes");
    Ok(bytes)
}
