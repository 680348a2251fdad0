//! The sandbox, as every command that runs a plugin sets it up.

use std::path::PathBuf;

use anyhow::Result;
use trimtab_sandbox::{Options, Sandbox};

/// Where compiled plugins go.
#[derive(clap::Args, Default)]
pub struct CacheArgs {
    /// Where to keep compiled plugins and their last good versions [default: the user's cache].
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
}

impl CacheArgs {
    /// The folder, unless the user has no cache.
    pub fn dir(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(|| Some(trimtab_toolchain::cache_dir().ok()?.join("compiled")))
    }

    /// A sandbox whose compiler is a child of this very program.
    pub fn sandbox(&self) -> Result<Sandbox> {
        let compiler = vec![std::env::current_exe()?.into(), "compile-component".into()];
        Sandbox::new(Options { cache_dirs: Vec::from_iter(self.dir()), compiler })
    }
}
