//! Where the cache folder and programs are.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use anyhow::{Context, Result};

/// The user's cache folder for Trimtab: `TRIMTAB_CACHE_DIR`, else `$XDG_CACHE_HOME/trimtab`, else
/// `~/.cache/trimtab`. It need not exist yet.
pub fn cache_dir() -> Result<PathBuf> {
    let dir = cache_dir_from(|name| env::var_os(name))
        .context("cannot tell where the cache folder is, since HOME is not set; set TRIMTAB_CACHE_DIR")?;
    std::path::absolute(&dir).with_context(|| format!("cannot resolve the cache folder {}", dir.display()))
}

fn cache_dir_from(variable: impl Fn(&str) -> Option<OsString>) -> Option<PathBuf> {
    let path = |name| variable(name).filter(|value| !value.is_empty()).map(PathBuf::from);
    path("TRIMTAB_CACHE_DIR")
        // The XDG specification has relative paths ignored.
        .or_else(|| path("XDG_CACHE_HOME").filter(|dir| dir.is_absolute()).map(|dir| dir.join("trimtab")))
        .or_else(|| path("HOME").map(|home| home.join(".cache/trimtab")))
}

/// The first executable file of this name on `PATH`.
pub fn find_on_path(program: &str) -> Option<PathBuf> {
    std::path::absolute(which::which(program).ok()?).ok()
}

/// The executable file of this name in `dir`, as an absolute path.
pub(crate) fn find_in(dir: &Path, program: &str) -> Option<PathBuf> {
    which::which(std::path::absolute(dir.join(program)).ok()?).ok()
}

/// `PATH` with this folder in front.
pub(crate) fn path_with(folder: &Path) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([folder.to_owned()].into_iter().chain(env::split_paths(&path)))?)
}

/// Removes a folder, if it is there.
pub(crate) fn remove(folder: &Path) -> io::Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        result => result,
    }
}

/// Leaves an empty folder at this path.
pub(crate) fn empty(folder: &Path) -> io::Result<()> {
    remove(folder).and_then(|()| fs::create_dir_all(folder))
}

/// Follows links. Leaves out bytecode, and hidden files such as an editor's locks.
#[cfg(feature = "components")]
pub(crate) fn copy_sources(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        // Not `fs::copy`, which would keep a read-only mode.
        return fs::write(to, fs::read(from)?);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if name != "__pycache__" && !name.as_encoded_bytes().starts_with(b".") {
            copy_sources(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(variables: &[(&str, &str)]) -> Option<PathBuf> {
        cache_dir_from(|name| variables.iter().find(|(key, _)| *key == name).map(|(_, value)| value.into()))
    }

    #[test]
    fn the_most_specific_usable_variable_names_the_cache() {
        let home = ("HOME", "/h");
        assert_eq!(with(&[("TRIMTAB_CACHE_DIR", "/c"), ("XDG_CACHE_HOME", "/x"), home]), Some("/c".into()));
        assert_eq!(with(&[("TRIMTAB_CACHE_DIR", ""), ("XDG_CACHE_HOME", "/x"), home]), Some("/x/trimtab".into()));
        assert_eq!(with(&[("XDG_CACHE_HOME", "relative"), home]), Some("/h/.cache/trimtab".into()));
        assert_eq!(with(&[]), None);
    }
}
