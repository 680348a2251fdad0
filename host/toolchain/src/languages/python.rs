//! Builds python projects.

use std::path::Path;

use anyhow::{Result, bail};

pub(super) fn build(_dir: &Path, _name: &str) -> Result<Vec<u8>> {
    bail!("this version cannot build python projects")
}

pub(super) fn install() -> Result<()> {
    bail!("this version cannot build python projects")
}
