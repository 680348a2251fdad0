//! Archives that depend on their files' names and contents alone.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};

use crate::workspace::run;

/// Packs these entries of `dir`: owned by root, readable by all, and writable by nobody else.
pub fn tar(dir: &Path, entries: &[&str], archive: &Path) -> Result<()> {
    run(Command::new("tar")
        .args(["--create", "--format=gnu", "--sort=name", "--mtime=@0", "--mode=u=rwX,go=rX,a-s"])
        .args(["--owner=0", "--group=0", "--numeric-owner", "--file"])
        .arg(archive)
        .arg("--directory")
        .arg(dir)
        .args(entries))
}

/// Writes a compressed copy.
pub fn gzip(from: &Path, to: &Path) -> Result<()> {
    let to = File::create(to).with_context(|| format!("cannot create {}", to.display()))?;
    run(Command::new("gzip").arg("--no-name").stdin(File::open(from)?).stdout(to))
}

/// A file's SHA-256, in hexadecimal.
pub fn sha256(file: &Path) -> Result<String> {
    let mut reader = BufReader::new(File::open(file).with_context(|| format!("cannot read {}", file.display()))?);
    let mut hash = Sha256::new();
    while let piece @ [_, ..] = reader.fill_buf()? {
        let length = piece.len();
        hash.update(piece);
        reader.consume(length);
    }
    Ok(hash.finalize().iter().map(|byte| format!("{byte:02x}")).collect())
}
