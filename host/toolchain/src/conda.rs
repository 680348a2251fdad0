//! Sets of conda-forge packages in the user's cache.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};

use crate::paths::{cache_dir, find_on_path};
use crate::tether::Tether;

const INSTALLERS: [&str; 3] = ["micromamba", "mamba", "conda"];

/// A set of conda-forge packages that lives in its own folder of the user's cache.
#[derive(Clone, Copy, Debug)]
pub struct Environment {
    /// The folder's name.
    pub name: &'static str,
    /// What the packages are, for messages: "etcd and Kubernetes".
    pub purpose: &'static str,
    /// The packages, each as `name` or `name=version`.
    pub packages: &'static [&'static str],
    /// How to do without an installer, as a clause that follows "or".
    pub alternative: &'static str,
}

impl Environment {
    /// The folder of the programs, if the packages are completely installed.
    pub fn find(&self) -> Option<PathBuf> {
        self.find_under(&cache_dir().ok()?)
    }

    /// The folder of the programs, installing them first if need be. Progress goes to stderr.
    ///
    /// Concurrent callers wait for one install, and one that was interrupted starts afresh.
    pub fn ensure(&self) -> Result<PathBuf> {
        self.ensure_under(&cache_dir()?, INSTALLERS.into_iter().find_map(find_on_path).as_deref())
    }

    fn find_under(&self, cache: &Path) -> Option<PathBuf> {
        let prefix = cache.join(self.name);
        let records: Vec<String> = (fs::read_dir(prefix.join("conda-meta")).ok()?)
            .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
            .collect();
        let recorded = self.packages.iter().all(|package| records.iter().any(|record| satisfies(record, package)));
        (recorded && !self.unfinished_mark(cache).exists()).then(|| prefix.join("bin"))
    }

    fn ensure_under(&self, cache: &Path, installer: Option<&Path>) -> Result<PathBuf> {
        if let Some(bin) = self.find_under(cache) {
            return Ok(bin);
        }
        let (purpose, packages) = (self.purpose, self.packages.join(" "));
        let Some(installer) = installer else {
            bail!(
                "cannot find {purpose}: install micromamba, mamba or conda, which will be used to fetch `{packages}` \
                 from conda-forge, or {}",
                self.alternative
            );
        };
        let unwritable = || format!("cannot write to {}; set TRIMTAB_CACHE_DIR to a writable folder", cache.display());
        let lock = self.lock(cache).with_context(unwritable)?;
        if let Some(bin) = self.find_under(cache) {
            return Ok(bin);
        }

        // A prefix cannot be built aside and renamed, since its path is written into the programs.
        let prefix = cache.join(self.name);
        fs::write(self.unfinished_mark(cache), "").with_context(unwritable)?;
        match fs::remove_dir_all(&prefix) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error).with_context(unwritable),
            _ => {}
        }
        eprintln!("Installing {purpose} from conda-forge into {} (needed once)", prefix.display());
        let mut command = Command::new(installer);
        command
            .args(["create", "--yes", "--override-channels", "--channel", "conda-forge", "--prefix"])
            .arg(&prefix)
            .args(self.packages)
            // The installer shares the lock, so the prefix stays guarded for as long as it writes.
            .stdin(lock.try_clone()?)
            .stdout(io::stderr());
        let status = Tether::spawn(&mut command)
            .and_then(|(mut child, _tether)| child.wait())
            .with_context(|| format!("cannot run {}", installer.display()))?;
        ensure!(
            status.success(),
            "{} could not install `{packages}` from conda-forge ({status}); try again, or {}",
            installer.display(),
            self.alternative
        );
        fs::remove_file(self.unfinished_mark(cache)).with_context(unwritable)?;
        self.find_under(cache)
            .with_context(|| format!("{} succeeded, yet {} lacks `{packages}`", installer.display(), prefix.display()))
    }

    fn lock(&self, cache: &Path) -> io::Result<File> {
        fs::create_dir_all(cache)?;
        let file =
            File::options().read(true).append(true).create(true).open(cache.join(format!("{}.lock", self.name)))?;
        match file.try_lock() {
            Ok(()) => {}
            Err(TryLockError::WouldBlock) => {
                eprintln!("Waiting for another process to install {}", self.purpose);
                file.lock()?;
            }
            Err(TryLockError::Error(error)) => return Err(error),
        }
        Ok(file)
    }

    fn unfinished_mark(&self, cache: &Path) -> PathBuf {
        cache.join(format!("{}.unfinished", self.name))
    }
}

/// Whether a `conda-meta` record, named `NAME-VERSION-BUILD.json`, is of this `name` or `name=version`.
fn satisfies(record: &str, package: &str) -> bool {
    let [_build, version, name] = record.rsplitn(3, '-').collect::<Vec<_>>()[..] else { return false };
    package.split_once('=').map_or(package == name, |wanted| wanted == (name, version))
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use super::*;

    const TOOLS: Environment = Environment {
        name: "tools",
        purpose: "the tools",
        packages: &["a-tool=1.2", "other"],
        alternative: "put them on PATH",
    };

    /// Stands in for an installer: counts its runs, and fails after writing its records while `cut` exists.
    fn installer() -> PathBuf {
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/installer.sh")
    }

    fn runs(cache: &Path) -> usize {
        fs::read_to_string(cache.join("runs")).unwrap().lines().count()
    }

    #[test]
    fn a_record_satisfies_only_its_own_name_and_version() {
        assert!(satisfies("rust-1.96.0-h5_0.json", "rust=1.96.0"));
        assert!(satisfies("rust-1.96.0-h5_0.json", "rust"));
        assert!(!satisfies("rust-1.95.0-h5_0.json", "rust=1.96.0"));
        assert!(!satisfies("rust-std-1.96.0-h5_0.json", "rust"));
        assert!(!satisfies("history", "history"));
    }

    #[test]
    fn concurrent_callers_share_one_install() {
        let cache = tempfile::tempdir().unwrap();
        std::thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    let bin = TOOLS.ensure_under(cache.path(), Some(&installer())).unwrap();
                    assert_eq!(bin, cache.path().join("tools/bin"));
                });
            }
        });
        assert_eq!(runs(cache.path()), 1);
    }

    #[test]
    fn an_interrupted_install_is_never_used_and_starts_afresh() {
        let cache = tempfile::tempdir().unwrap();
        let cache = cache.path();
        fs::write(cache.join("cut"), "").unwrap();
        let error = TOOLS.ensure_under(cache, Some(&installer())).unwrap_err().to_string();
        assert!(error.contains("could not install `a-tool=1.2 other`"), "{error}");
        assert_eq!(TOOLS.find_under(cache), None);

        symlink("nowhere", cache.join("tools/debris")).unwrap();
        fs::remove_file(cache.join("cut")).unwrap();
        TOOLS.ensure_under(cache, Some(&installer())).unwrap();
        assert!(!cache.join("tools/debris").is_symlink());
        assert_eq!(runs(cache), 2);
    }

    #[test]
    fn without_an_installer_the_message_says_what_to_install() {
        let cache = tempfile::tempdir().unwrap();
        let error = TOOLS.ensure_under(cache.path(), None).unwrap_err().to_string();
        for part in ["micromamba", "a-tool=1.2 other", "or put them on PATH"] {
            assert!(error.contains(part), "{error}");
        }
    }
}
