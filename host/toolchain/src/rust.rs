//! Compiling Rust plugins into WebAssembly modules.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};

use crate::paths::{find_in, find_on_path};
use crate::tools::WASM_RUST;

pub(crate) const TARGET: &str = "wasm32-unknown-unknown";

/// A Rust toolchain that has the `wasm32-unknown-unknown` target.
#[derive(Clone, Debug)]
pub struct WasmRust {
    pub(crate) cargo: PathBuf,
    pub(crate) rustc: PathBuf,
    pub(crate) profile: &'static str,
}

impl WasmRust {
    /// The Rust on `PATH` if it has the target, else the one in the cache. Installs nothing.
    pub fn find() -> Option<Self> {
        Self::usable(find_on_path).or_else(|| {
            let bin = WASM_RUST.find()?;
            Self::usable(|program| find_in(&bin, program))
        })
    }

    /// Like [`find`](Self::find), but installs conda-forge's Rust into the cache if there is none.
    pub fn ensure() -> Result<Self> {
        if let Some(rust) = Self::find() {
            return Ok(rust);
        }
        let bin = WASM_RUST.ensure()?;
        Self::usable(|program| find_in(&bin, program)).with_context(|| {
            let prefix = bin.parent().unwrap_or(&bin);
            format!("the Rust in {} does not work; delete that folder to have it installed again", prefix.display())
        })
    }

    /// Builds with the workspace's `plugin-dev` profile, which is quicker than the `plugin` profile of releases.
    #[must_use]
    pub fn for_development(self) -> Self {
        Self { profile: "plugin-dev", ..self }
    }

    fn usable(find: impl Fn(&str) -> Option<PathBuf>) -> Option<Self> {
        let rust = Self { cargo: find("cargo")?, rustc: find("rustc")?, profile: "plugin" };
        let output = standalone(&rust.rustc).args(["--print", "target-libdir", "--target", TARGET]).output().ok()?;
        let libraries = String::from_utf8(output.stdout).ok()?;
        fs::read_dir(libraries.trim_end()).ok()?.next().map(|_| rust)
    }

    /// Compiles these `cdylib` packages of the workspace in `workspace`, keeping cargo's files in `target_dir`.
    /// Returns the paths of their modules in the same order. The compiler's output goes to stderr.
    pub fn compile(&self, workspace: &Path, packages: &[String], target_dir: &Path) -> Result<Vec<PathBuf>> {
        let target_dir = std::path::absolute(target_dir)?;
        let status = standalone(&self.cargo)
            .current_dir(workspace)
            .env("RUSTC", &self.rustc)
            // Another cargo may be drawing its own meanwhile.
            .env("CARGO_TERM_PROGRESS_WHEN", "never")
            .args(["build", "--lib", "--target", TARGET, "--profile", self.profile, "--target-dir"])
            .arg(&target_dir)
            .args(packages.iter().flat_map(|package| ["--package", package]))
            // A build script's stdout is read by cargo as instructions.
            .stdout(io::stderr())
            .status()
            .with_context(|| format!("cannot run {}", self.cargo.display()))?;
        ensure!(status.success(), "cannot compile {} for {TARGET}; see the compiler's errors", packages.join(", "));

        let artifacts = target_dir.join(TARGET).join(self.profile);
        Ok(packages.iter().map(|package| artifacts.join(package.replace('-', "_")).with_extension("wasm")).collect())
    }
}

/// A command that inherits nothing from a cargo or clippy above it, and that never has rustup download.
fn standalone(program: &Path) -> Command {
    let mut command = Command::new(program);
    for (name, _) in env::vars_os().filter(|(name, _)| name.to_str().is_some_and(describes_outer_build)) {
        command.env_remove(name);
    }
    command.env("RUSTUP_AUTO_INSTALL", "0").stdin(Stdio::null());
    command
}

fn describes_outer_build(variable: &str) -> bool {
    // Where crates come from, how to print, and how many jobs may run, hold for the inner build too.
    const SHARED: [&str; 7] = [
        "CARGO_HOME",
        "CARGO_HTTP_",
        "CARGO_NET_",
        "CARGO_REGISTR",
        "CARGO_TERM_",
        "CARGO_MAKEFLAGS",
        "CARGO_BUILD_JOBS",
    ];
    const OUTER: [&str; 7] = ["CARGO", "CLIPPY_", "DEP_", "OUT_DIR", "RUSTC", "RUSTDOC", "RUSTFLAGS"];
    let among = |prefixes: &[&str]| prefixes.iter().any(|prefix| variable.starts_with(prefix));
    among(&OUTER) && !among(&SHARED)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_inner_build_drops_the_outer_flags_and_keeps_the_registry() {
        for name in ["RUSTC_WORKSPACE_WRAPPER", "CLIPPY_ARGS", "CARGO_ENCODED_RUSTFLAGS", "CARGO_TARGET_DIR", "CARGO"] {
            assert!(describes_outer_build(name), "{name}");
        }
        for name in ["CARGO_HOME", "CARGO_NET_OFFLINE", "CARGO_REGISTRIES_X_INDEX", "RUSTUP_TOOLCHAIN", "PATH"] {
            assert!(!describes_outer_build(name), "{name}");
        }
    }
}
