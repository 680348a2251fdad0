//! Tools that a language's own package manager installs into the user's cache.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::paths::{cache_dir, find_in, find_on_path};
use crate::tether::Tether;

/// Lists the packages, once they are all there.
const RECEIPT: &str = "installed";

pub(super) struct Kit {
    /// The folder's name in the cache.
    pub name: &'static str,
    /// Each with its exact version.
    pub packages: &'static [&'static str],
    /// Where the programs are, both in that folder and in a project that has its own.
    pub bin: &'static str,
}

impl Kit {
    /// The project's own program, else the cache's, else the one on `PATH`, whose version may be any.
    pub fn find(&self, project: &Path, program: &str) -> Option<PathBuf> {
        find_in(&project.join(self.bin), program)
            .or_else(|| find_in(&self.installed_under(&cache_dir().ok()?)?.join(self.bin), program))
            .or_else(|| find_on_path(program))
    }

    /// Unless the kit is in the cache, runs the commands that `steps` gives for its emptied folder.
    pub fn ensure(&self, steps: impl FnOnce(&Path) -> Result<Vec<Command>>) -> Result<()> {
        self.ensure_under(&cache_dir()?, steps)
    }

    fn installed_under(&self, cache: &Path) -> Option<PathBuf> {
        let folder = cache.join(self.name);
        (fs::read_to_string(folder.join(RECEIPT)).ok()? == self.packages.join(" ")).then_some(folder)
    }

    fn ensure_under(&self, cache: &Path, steps: impl FnOnce(&Path) -> Result<Vec<Command>>) -> Result<()> {
        if self.installed_under(cache).is_some() {
            return Ok(());
        }
        let unwritable = || format!("cannot write to {}; set TRIMTAB_CACHE_DIR to a writable folder", cache.display());
        let (folder, packages) = (cache.join(self.name), self.packages.join(" "));
        fs::create_dir_all(cache).with_context(unwritable)?;
        let lock = File::create(folder.with_extension("lock")).with_context(unwritable)?;
        lock.lock().with_context(unwritable)?;
        if self.installed_under(cache).is_some() {
            return Ok(());
        }

        empty(&folder).with_context(unwritable)?;
        eprintln!("Installing {packages} into {} (needed once)", folder.display());
        for mut step in steps(&folder)? {
            run(&mut step).with_context(|| format!("cannot install {packages}"))?;
        }
        fs::write(folder.join(RECEIPT), packages).with_context(unwritable)
    }
}

/// Runs a tool with its output on stderr. It ends if this process does.
pub(super) fn run(command: &mut Command) -> Result<()> {
    let program = PathBuf::from(command.get_program());
    let status = Tether::spawn(command.stdin(Stdio::null()).stdout(io::stderr()))
        .and_then(|(mut child, _tether)| child.wait())
        .with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(status.success(), "{} failed ({status}); see its errors", program.display());
    Ok(())
}

/// Leaves an empty folder at this path.
pub(super) fn empty(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => Err(error),
        _ => fs::create_dir_all(folder),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_finished_install_of_the_same_versions_is_kept() {
        let cache = tempfile::tempdir().unwrap();
        let cache = cache.path();
        let old = Kit { name: "tools", packages: &["tool@1"], bin: "bin" };
        let new = Kit { packages: &["tool@2"], ..old };
        let installs = |kit: &Kit, step: &str| {
            let mut ran = false;
            let result = kit.ensure_under(cache, |folder| {
                ran = true;
                assert_eq!(fs::read_dir(folder)?.count(), 0);
                fs::write(folder.join("debris"), "")?;
                Ok(vec![Command::new(step)])
            });
            (ran, result.is_ok())
        };

        assert_eq!(installs(&old, "false"), (true, false));
        assert_eq!(old.installed_under(cache), None);
        assert_eq!(installs(&old, "true"), (true, true));
        assert_eq!(installs(&old, "false"), (false, true));
        assert_eq!(installs(&new, "true"), (true, true));
    }
}
