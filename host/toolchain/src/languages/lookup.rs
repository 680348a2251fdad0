//! Which copy of a tool builds a project.

use std::path::{Path, PathBuf};

use crate::install::ToolInstall;
use crate::paths::{find_in, find_on_path};

/// The project's own program, else the cache's, else the one on `PATH`, whose version may be any.
pub(super) fn find_program(tools: &ToolInstall, project: &Path, program: &str) -> Option<PathBuf> {
    find_in(&project.join(tools.source.bin()), program)
        .or_else(|| find_in(&tools.find()?, program))
        .or_else(|| find_on_path(program))
}
