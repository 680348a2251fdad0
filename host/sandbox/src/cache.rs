//! Compiled code on disk: `DIR/v1/KEY.cwasm` holds the code, then the SHA-256 of key and code.
//!
//! Loading such a file runs it unsandboxed. So it is used only if nobody but this user or root can
//! have written it and its checksum holds. Whatever is wrong with a cache, the answer is a miss.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Read, Seek, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{Mode, OFlags};
use sha2::{Digest, Sha256};

/// A directory of our own also keeps the cache private inside a volume that anyone may write.
const FORMAT: &str = "v1";
const SUFFIX: &str = ".cwasm";
const CHECKSUM_BYTES: usize = 32;
/// A link could lead to a file that is ours but holds a stranger's bytes, and a pipe would block.
const READ: OFlags = OFlags::RDONLY.union(OFlags::NOFOLLOW).union(OFlags::NONBLOCK).union(OFlags::CLOEXEC);

pub(crate) struct CompileCache {
    dirs: Vec<PathBuf>,
    limit_bytes: u64,
}

impl CompileCache {
    pub(crate) fn new(dirs: &[PathBuf], limit_bytes: u64) -> Self {
        Self { dirs: dirs.iter().map(|dir| dir.join(FORMAT)).collect(), limit_bytes }
    }

    /// The first sound file for this key.
    pub(crate) fn find(&self, key: &str) -> Option<File> {
        self.dirs.iter().enumerate().find_map(|(index, dir)| match open_verified(dir, key) {
            Ok(file) => {
                if index == 0 {
                    // Only the order of eviction depends on this.
                    let _ = file.set_modified(SystemTime::now());
                }
                Some(file)
            }
            Err(error) => {
                if error.kind() != io::ErrorKind::NotFound {
                    tracing::warn!(dir = %dir.display(), key, %error, "ignoring an entry of the compile cache");
                }
                None
            }
        })
    }

    /// Copies the code into the first directory, and returns the copy.
    pub(crate) fn store(&self, key: &str, code: &mut File) -> Option<File> {
        let dir = self.dirs.first()?;
        let stored = write(dir, key, code).inspect_err(|error| {
            tracing::warn!(dir = %dir.display(), %error, "cannot write the compile cache, so the next start compiles again");
        });
        if let Err(error) = evict(dir, key, self.limit_bytes) {
            tracing::debug!(dir = %dir.display(), %error, "cannot trim the compile cache");
        }
        stored.ok()
    }
}

fn file_name(key: &str) -> String {
    format!("{key}{SUFFIX}")
}

/// Checks the open file, not its path, which could come to mean another.
fn trusted(file: File) -> io::Result<File> {
    let metadata = file.metadata()?;
    if others_may_write(rustix::process::geteuid().as_raw(), metadata.uid(), metadata.mode()) {
        return Err(io::Error::other("another user owns it or may write to it; remove it"));
    }
    Ok(file)
}

/// Root is no stranger: it owns an image's precompiled files, whichever user the container runs as.
fn others_may_write(user: u32, owner: u32, mode: u32) -> bool {
    ![0, user].contains(&owner) || mode & 0o022 != 0
}

fn open_dir(dir: &Path) -> io::Result<File> {
    trusted(rustix::fs::open(dir, READ | OFlags::DIRECTORY, Mode::empty())?.into())
}

fn open_verified(dir: &Path, key: &str) -> io::Result<File> {
    let mut file = trusted(rustix::fs::openat(open_dir(dir)?, file_name(key), READ, Mode::empty())?.into())?;
    let code_bytes = file.metadata()?.len().saturating_sub(CHECKSUM_BYTES as u64);
    let actual = copy_with_checksum(key, (&file).take(code_bytes), io::sink())?;
    let mut recorded = [0; CHECKSUM_BYTES];
    file.read_exact(&mut recorded)?;
    if actual != recorded {
        return Err(io::Error::other("it is damaged"));
    }
    Ok(file)
}

/// Reads in pieces and maps nothing, so the file adds nothing to the host's resident memory.
fn copy_with_checksum(key: &str, mut from: impl Read, mut to: impl Write) -> io::Result<[u8; CHECKSUM_BYTES]> {
    let mut checksum = Sha256::new_with_prefix(key);
    let mut piece = vec![0; 32 << 10];
    loop {
        let length = from.read(&mut piece)?;
        if length == 0 {
            return Ok(checksum.finalize().into());
        }
        checksum.update(&piece[..length]);
        to.write_all(&piece[..length])?;
    }
}

/// Needs no fsync: the checksum exposes a file that a crash left incomplete.
fn write(dir: &Path, key: &str, code: &mut File) -> io::Result<File> {
    DirBuilder::new().recursive(true).mode(0o700).create(dir)?;
    open_dir(dir)?;
    // With the suffix, eviction also clears away what a killed host leaves here.
    let mut draft = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(dir)?;
    code.rewind()?;
    let checksum = copy_with_checksum(key, code, &mut draft)?;
    draft.write_all(&checksum)?;
    Ok(draft.persist(dir.join(file_name(key)))?)
}

/// Components that are loaded keep their files open, so they are not affected.
fn evict(dir: &Path, newest_key: &str, limit_bytes: u64) -> io::Result<()> {
    open_dir(dir)?;
    let mut files: Vec<(SystemTime, u64, PathBuf)> = fs::read_dir(dir)?
        .flatten()
        .filter(|entry| entry.file_name().to_string_lossy().ends_with(SUFFIX))
        .filter_map(|entry| {
            let metadata = entry.metadata().ok()?;
            Some((metadata.modified().ok()?, metadata.len(), entry.path()))
        })
        .collect();
    files.sort();
    let mut total: u64 = files.iter().map(|(_, bytes, _)| bytes).sum();
    for (_, bytes, path) in files {
        if total > limit_bytes && !path.ends_with(file_name(newest_key)) && fs::remove_file(&path).is_ok() {
            total -= bytes;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_user_takes_roots_files_and_its_own_but_no_others() {
        for user in [0, 65532, 1_000_680_000] {
            assert!(!others_may_write(user, 0, 0o644) && !others_may_write(user, user, 0o600));
            assert!(others_may_write(user, 0, 0o664) && others_may_write(user, 0, 0o646));
            assert!(others_may_write(user, 1000, 0o444));
        }
    }
}
