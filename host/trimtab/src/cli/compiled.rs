//! The sandbox, as every command that runs a plugin sets it up.

use std::borrow::Cow;
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result};
use trimtab_sandbox::{CompileLimits, Sandbox, SandboxOptions};

use crate::builtins;

/// Where compiled plugins go.
#[derive(clap::Args, Default)]
pub struct CacheArgs {
    /// Where to keep compiled plugins and their last good versions [default: the user's cache].
    #[arg(long, value_name = "DIR")]
    cache_dir: Option<PathBuf>,
    /// Another such folder, which is only read.
    #[arg(long, value_name = "DIR", env = "TRIMTAB_PRECOMPILED_DIR")]
    precompiled_dir: Option<PathBuf>,
    /// How long compiling one component may take [default: 5m].
    #[arg(long, value_name = "DURATION", value_parser = super::parse::duration)]
    compile_timeout: Option<Duration>,
}

impl CacheArgs {
    /// The folder, unless the user has no cache.
    pub fn dir(&self) -> Option<PathBuf> {
        self.cache_dir.clone().or_else(|| Some(trimtab_toolchain::cache_dir().ok()?.join("compiled")))
    }

    /// Where a host keeps what its rollbacks need.
    pub fn state_dir(&self) -> Option<PathBuf> {
        self.dir().map(|dir| dir.join("kept"))
    }

    /// A sandbox whose compiler is a child of this very program.
    pub fn sandbox(&self) -> Result<Sandbox> {
        let compiler = vec![std::env::current_exe()?.into(), "compile-component".into()];
        let cache_dirs = self.dir().into_iter().chain(self.precompiled_dir.clone()).collect();
        let usual = CompileLimits::default();
        let limits = CompileLimits { time: self.compile_timeout.unwrap_or(usual.time), ..usual };
        Sandbox::with_compile_limits(SandboxOptions { cache_dirs, compiler }, limits)
    }
}

/// The component in this file or, if there is no such file, the built-in plugin of this name with its proper name.
pub fn read_component(file: &Path) -> Result<(Cow<'static, [u8]>, Option<&'static str>)> {
    match builtins::find(&file.to_string_lossy()) {
        Ok(builtin) if !file.is_file() => Ok((builtin.wasm.into(), Some(builtin.name))),
        _ => Ok((std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?.into(), None)),
    }
}
