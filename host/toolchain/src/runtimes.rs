//! The programs that install and run the tools: the machine's own if they are recent enough, else the cache's.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Result, bail};

use crate::install::{CONDA_CLIENTS, Source, ToolInstall};
use crate::paths::{cache_dir, find_in, find_on_path};
use crate::tools::{GO, NODE, PYTHON};

/// The first Go whose modules can export functions.
const OLDEST_GO: (u32, u32) = (1, 24);

impl ToolInstall {
    /// The folder of the programs, installing them first if need be. Progress goes to stderr.
    ///
    /// Concurrent callers wait for one install, and one that was interrupted starts afresh.
    pub fn ensure(&self) -> Result<PathBuf> {
        if let Some(bin) = self.find() {
            return Ok(bin);
        }
        let folder = cache_dir()?.join(self.name);
        let commands = match self.source {
            Source::Conda => self.with_conda(CONDA_CLIENTS.into_iter().find_map(find_on_path).as_deref(), &folder)?,
            Source::PyPi => self.with_pip(&ensure_python()?, &folder),
            Source::Npm => self.with_npm(&ensure_node()?, &folder)?,
            Source::Debian => {
                bail!("cannot find {}: run `cargo xtask setup {}`, or {}", self.purpose, self.name, self.alternative)
            }
        };
        self.ensure_with(|_| Ok(commands))
    }
}

/// The `go` program.
pub fn find_go() -> Option<PathBuf> {
    find_on_path("go")
        .filter(|go| go_version(&output(go, &["version"])) >= Some(OLDEST_GO))
        .or_else(|| find_in(&GO.find()?, "go"))
}

/// Like [`find_go`], but installs one if there is none.
pub fn ensure_go() -> Result<PathBuf> {
    find_go().map_or_else(|| Ok(GO.ensure()?.join("go")), Ok)
}

/// The folder of a `node` that the bundler runs on.
pub fn find_node() -> Option<PathBuf> {
    let own = find_on_path("node").filter(|node| is_supported_node(&output(node, &["--version"])));
    own.and_then(|node| node.parent().map(Path::to_owned)).or_else(|| NODE.find())
}

/// Like [`find_node`], but installs one if there is none.
pub fn ensure_node() -> Result<PathBuf> {
    find_node().map_or_else(|| NODE.ensure(), Ok)
}

/// A `python3` that can make virtual environments, installed if there is none.
pub fn ensure_python() -> Result<PathBuf> {
    let check = ["-c", "import ensurepip, sys, venv; print(sys.version_info >= (3, 11))"];
    let own = find_on_path("python3").filter(|python| output(python, &check).trim_end() == "True");
    own.map_or_else(|| Ok(PYTHON.ensure()?.join("python3")), Ok)
}

/// What a program prints, which is nothing if it cannot run.
fn output(program: &Path, arguments: &[&str]) -> String {
    let output = Command::new(program).args(arguments).output();
    output.map(|output| String::from_utf8_lossy(&output.stdout).into_owned()).unwrap_or_default()
}

/// The major and minor version in what `go version` prints.
fn go_version(line: &str) -> Option<(u32, u32)> {
    let word = line.split_whitespace().skip(2).find_map(|word| word.strip_prefix("go"))?;
    let mut numbers = word.split(|character: char| !character.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn is_supported_node(version: &str) -> bool {
    let mut numbers = version.trim_start_matches('v').split('.').map_while(|number| number.parse::<u32>().ok());
    matches!((numbers.next(), numbers.next()), (Some(20), Some(19..)) | (Some(22), Some(12..)) | (Some(23..), _))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_candidates_and_development_builds_have_a_version() {
        assert_eq!(go_version("go version go1.19.8 linux/amd64\n"), Some((1, 19)));
        assert_eq!(go_version("go version go1.27rc1 darwin/arm64"), Some((1, 27)));
        assert_eq!(go_version("go version devel go1.28-3f4ceb0 Mon Jan 4 linux/amd64"), Some((1, 28)));
        assert_eq!(go_version("no such command"), None);
    }

    #[test]
    fn only_a_node_that_the_bundler_supports_is_used() {
        for version in ["v20.19.0\n", "v22.12.1\n", "v24.0.0\n"] {
            assert!(is_supported_node(version), "{version}");
        }
        for version in ["v18.20.4\n", "v20.18.3\n", "v21.7.0\n", "v22.11.0\n", ""] {
            assert!(!is_supported_node(version), "{version}");
        }
    }
}
