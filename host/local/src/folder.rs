//! The folder that holds a cluster's data, credentials and logs.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use tempfile::TempDir;
use trimtab_toolchain::ProcessGuard;

const MEMORY_FILE_SYSTEM: &str = "/dev/shm";
/// A container's is often 64 MiB, less than etcd's first log segments.
const MEMORY_NEEDED: u64 = 2 << 30;
/// After a crash, the pause lets the cluster's processes die before their files go.
const SWEEP: &str = r#"[ -e "$1" ] && command -p sleep 1 && command -p rm -rf -- "$1""#;

/// An owner-only temporary folder that is removed even if this process is killed.
#[derive(Debug)]
pub(crate) struct Folder {
    // Dropped first, which leaves the sweeper nothing to do.
    dir: TempDir,
    _sweeper: ProcessGuard,
}

impl Folder {
    /// Creates it in memory if there is room, which spares etcd its waits for the disk.
    pub fn create() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        builder.prefix("trimtab-").permissions(Permissions::from_mode(0o700));
        let roomy = rustix::fs::statvfs(MEMORY_FILE_SYSTEM)
            .is_ok_and(|space| space.f_bavail.saturating_mul(space.f_frsize) >= MEMORY_NEEDED);
        let dir = match roomy.then(|| builder.tempdir_in(MEMORY_FILE_SYSTEM)) {
            Some(Ok(dir)) => dir,
            _ => builder.tempdir().context("cannot create a temporary folder; set TMPDIR to a writable one")?,
        };
        let sweeper = ProcessGuard::run_afterwards(SWEEP, dir.path().as_os_str()).context("cannot run /bin/sh")?;
        Ok(Self { dir, _sweeper: sweeper })
    }

    pub fn path(&self) -> &Path {
        self.dir.path()
    }

    /// Writes a file that only its owner can read, and returns its path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> Result<PathBuf> {
        let path = self.path().join(name);
        std::fs::write(&path, contents)
            .and_then(|()| std::fs::set_permissions(&path, Permissions::from_mode(0o600)))
            .with_context(|| format!("cannot write {}", path.display()))?;
        Ok(path)
    }
}
