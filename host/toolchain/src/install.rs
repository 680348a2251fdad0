//! Installs a set of packages into a folder of the user's cache.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail};

use crate::paths::{self, cache_dir};
use crate::process_guard::run_tool;

pub(crate) const CONDA_CLIENTS: [&str; 3] = ["micromamba", "mamba", "conda"];
/// Lists the packages, once they are all there.
const RECEIPT: &str = "installed";

/// A set of packages that lives in its own folder of the user's cache.
#[derive(Clone, Copy, Debug)]
pub struct ToolInstall {
    /// The folder's name.
    pub name: &'static str,
    /// What the packages are, for messages: "etcd and Kubernetes".
    pub purpose: &'static str,
    /// Where they come from.
    pub source: Source,
    /// The packages with their versions, as that source's client takes them.
    pub packages: &'static [&'static str],
    /// How to do without installing them, as a clause that follows "or".
    pub alternative: &'static str,
}

/// Where packages come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    /// conda-forge.
    Conda,
    /// The Python Package Index.
    PyPi,
    /// The npm registry.
    Npm,
    /// Debian, whose first package that exists is unpacked. Only `cargo xtask setup` does so.
    Debian,
}

impl Source {
    /// Where the programs are, both in the cache's folder and in a project that has its own.
    pub(crate) fn bin(self) -> &'static str {
        match self {
            Self::Conda => "bin",
            Self::PyPi => ".venv/bin",
            Self::Npm => "node_modules/.bin",
            Self::Debian => "usr/bin",
        }
    }
}

impl ToolInstall {
    /// The folder of the programs, if the packages are completely installed.
    pub fn find(&self) -> Option<PathBuf> {
        self.find_under(&cache_dir().ok()?)
    }

    /// Like [`ensure`](Self::ensure), with the commands that `commands` gives for the emptied folder.
    pub fn ensure_with(&self, commands: impl FnOnce(&Path) -> Result<Vec<Command>>) -> Result<PathBuf> {
        self.ensure_under(&cache_dir()?, commands)
    }

    fn find_under(&self, cache: &Path) -> Option<PathBuf> {
        let folder = cache.join(self.name);
        let recorded = if self.source == Source::Conda {
            // Conda's own records also count for a folder that the user has filled by hand.
            let records: Vec<String> = (fs::read_dir(folder.join("conda-meta")).ok()?)
                .filter_map(|entry| entry.ok()?.file_name().into_string().ok())
                .collect();
            self.packages.iter().all(|package| records.iter().any(|record| satisfies(record, package)))
        } else {
            let receipt = fs::read_to_string(folder.join(RECEIPT)).ok()?;
            receipt == self.packages.join(" ")
        };
        (recorded && !self.unfinished_mark(cache).exists()).then(|| folder.join(self.source.bin()))
    }

    fn ensure_under(&self, cache: &Path, commands: impl FnOnce(&Path) -> Result<Vec<Command>>) -> Result<PathBuf> {
        if let Some(bin) = self.find_under(cache) {
            return Ok(bin);
        }
        let unwritable = || format!("cannot write to {}; set TRIMTAB_CACHE_DIR to a writable folder", cache.display());
        let lock = self.lock(cache).with_context(unwritable)?;
        if let Some(bin) = self.find_under(cache) {
            return Ok(bin);
        }

        // The folder cannot be built aside and renamed, since its path is written into the programs.
        let (folder, packages) = (cache.join(self.name), self.packages.join(" "));
        fs::write(self.unfinished_mark(cache), "").with_context(unwritable)?;
        // Conda creates the folder itself.
        let clear = if self.source == Source::Conda { paths::remove } else { paths::empty };
        clear(&folder).with_context(unwritable)?;
        eprintln!("Installing {} into {} (needed once)", self.purpose, folder.display());
        // The commands share the lock, so the folder stays guarded for as long as they write.
        commands(&folder)
            .and_then(|mut commands| commands.iter_mut().try_for_each(|command| run_tool(command, lock.try_clone()?)))
            .with_context(|| format!("could not install `{packages}`; try again, or {}", self.alternative))?;
        fs::write(folder.join(RECEIPT), &packages).with_context(unwritable)?;
        fs::remove_file(self.unfinished_mark(cache)).with_context(unwritable)?;
        self.find_under(cache)
            .with_context(|| format!("the install succeeded, yet {} lacks `{packages}`", folder.display()))
    }

    pub(crate) fn with_conda(&self, client: Option<&Path>, folder: &Path) -> Result<Vec<Command>> {
        let Some(client) = client else {
            bail!(
                "cannot find {}: install micromamba, mamba or conda, which will be used to fetch `{}` from \
                 conda-forge, or {}",
                self.purpose,
                self.packages.join(" "),
                self.alternative
            );
        };
        let mut create = Command::new(client);
        create.args(["create", "--yes", "--quiet", "--override-channels", "--channel", "conda-forge", "--prefix"]);
        create.arg(folder).args(self.packages);
        Ok(vec![create])
    }

    pub(crate) fn with_pip(&self, python: &Path, folder: &Path) -> Vec<Command> {
        let mut create = Command::new(python);
        create.args(["-m", "venv"]).arg(folder.join(".venv"));
        let mut fill = Command::new(folder.join(self.source.bin()).join("python"));
        fill.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]).args(self.packages);
        vec![create, fill]
    }

    pub(crate) fn with_npm(&self, node: &Path, folder: &Path) -> Result<Vec<Command>> {
        let mut npm = Command::new("npm");
        npm.env("PATH", paths::path_with(node)?).args(["install", "--save-exact", "--ignore-scripts", "--no-audit"]);
        npm.args(["--no-fund", "--prefix"]).arg(folder).args(self.packages);
        Ok(vec![npm])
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

    const TOOLS: ToolInstall = ToolInstall {
        name: "tools",
        purpose: "the tools",
        source: Source::Conda,
        packages: &["a-tool=1.2", "other"],
        alternative: "put them on PATH",
    };

    /// Stands in for an installer: counts its runs, and fails after writing its records while `cut` exists.
    fn installer(folder: &Path) -> Result<Vec<Command>> {
        TOOLS.with_conda(Some(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/installer.sh")), folder)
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
                    let bin = TOOLS.ensure_under(cache.path(), installer).unwrap();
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
        let error = TOOLS.ensure_under(cache, installer).unwrap_err().to_string();
        assert!(error.contains("could not install `a-tool=1.2 other`"), "{error}");
        assert_eq!(TOOLS.find_under(cache), None);

        symlink("nowhere", cache.join("tools/debris")).unwrap();
        fs::remove_file(cache.join("cut")).unwrap();
        TOOLS.ensure_under(cache, installer).unwrap();
        assert!(!cache.join("tools/debris").is_symlink());
        assert_eq!(runs(cache), 2);
    }

    #[test]
    fn without_an_installer_the_message_says_what_to_install() {
        let cache = tempfile::tempdir().unwrap();
        let error = TOOLS.with_conda(None, cache.path()).unwrap_err().to_string();
        for part in ["micromamba", "a-tool=1.2 other", "or put them on PATH"] {
            assert!(error.contains(part), "{error}");
        }
    }

    #[test]
    fn only_a_finished_install_of_the_same_versions_is_kept() {
        let cache = tempfile::tempdir().unwrap();
        let cache = cache.path();
        let old = ToolInstall { source: Source::Npm, packages: &["tool@1"], ..TOOLS };
        let new = ToolInstall { packages: &["tool@2"], ..old };
        let installs = |tools: &ToolInstall, step: &str| {
            let mut ran = false;
            let result = tools.ensure_under(cache, |folder| {
                ran = true;
                assert_eq!(fs::read_dir(folder)?.count(), 0);
                fs::write(folder.join("debris"), "")?;
                Ok(vec![Command::new(step)])
            });
            (ran, result.is_ok())
        };

        assert_eq!(installs(&old, "false"), (true, false));
        assert_eq!(old.find_under(cache), None);
        assert_eq!(installs(&old, "true"), (true, true));
        assert_eq!(installs(&old, "false"), (false, true));
        assert_eq!(installs(&new, "true"), (true, true));
    }
}
