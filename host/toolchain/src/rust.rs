//! Compiling Rust plugins into components.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

use crate::conda::Environment;
use crate::paths::{find_in, find_on_path};
use crate::tether::Tether;

const TARGET: &str = "wasm32-unknown-unknown";
const PROFILE: &str = "plugin";
const PACKAGES: Environment = Environment {
    name: "rust-wasm",
    purpose: "a Rust with the wasm32-unknown-unknown target",
    packages: &["rust=1.96.0", "rust-std-wasm32-unknown-unknown=1.96.0"],
    alternative: "run `rustup target add wasm32-unknown-unknown`",
};

/// A Rust toolchain that has the `wasm32-unknown-unknown` target.
#[derive(Clone, Debug)]
pub struct WasmRust {
    cargo: PathBuf,
    rustc: PathBuf,
}

/// A built plugin.
#[derive(Clone, Debug)]
pub struct Component {
    /// The component itself.
    pub bytes: Vec<u8>,
    /// The local files that it was built from, manifests included.
    pub sources: BTreeSet<PathBuf>,
}

impl WasmRust {
    /// The Rust on `PATH` if it has the target, else the one in the cache. Installs nothing.
    pub fn find() -> Option<Self> {
        Self::usable(find_on_path).or_else(|| {
            let bin = PACKAGES.find()?;
            Self::usable(|program| find_in(&bin, program))
        })
    }

    /// Like [`find`](Self::find), but installs conda-forge's Rust into the cache if there is none.
    pub fn ensure() -> Result<Self> {
        if let Some(rust) = Self::find() {
            return Ok(rust);
        }
        let bin = PACKAGES.ensure()?;
        Self::usable(|program| find_in(&bin, program)).with_context(|| {
            let prefix = bin.parent().unwrap_or(&bin);
            format!("the Rust in {} does not work; delete that folder to have it installed again", prefix.display())
        })
    }

    fn usable(find: impl Fn(&str) -> Option<PathBuf>) -> Option<Self> {
        let rust = Self { cargo: find("cargo")?, rustc: find("rustc")? };
        let output = standalone(&rust.rustc).args(["--print", "target-libdir", "--target", TARGET]).output().ok()?;
        let libraries = String::from_utf8(output.stdout).ok()?;
        fs::read_dir(libraries.trim_end()).ok()?.next().map(|_| rust)
    }

    /// Builds these `cdylib` packages of the workspace in `workspace` with its `plugin` profile, keeping cargo's
    /// files in `target_dir`. Returns their components in the same order. The compiler's output goes to stderr.
    pub fn build(&self, workspace: &Path, packages: &[String], target_dir: &Path) -> Result<Vec<Component>> {
        let target_dir = std::path::absolute(target_dir)?;
        let status = standalone(&self.cargo)
            .current_dir(workspace)
            .env("RUSTC", &self.rustc)
            .args(["build", "--lib", "--target", TARGET, "--profile", PROFILE, "--target-dir"])
            .arg(&target_dir)
            .args(packages.iter().flat_map(|package| ["--package", package]))
            // A build script's stdout is read by cargo as instructions.
            .stdout(io::stderr())
            .status()
            .with_context(|| format!("cannot run {}", self.cargo.display()))?;
        ensure!(status.success(), "cannot compile {} for {TARGET}; see the compiler's errors", packages.join(", "));

        let artifacts = target_dir.join(TARGET).join(PROFILE);
        let component = |package: &String| {
            let module = artifacts.join(package.replace('-', "_")).with_extension("wasm");
            componentize(&module).with_context(|| format!("cannot make a component of {}", module.display()))
        };
        packages.iter().map(component).collect()
    }

    /// Builds the `cdylib` package in `dir` with the `plugin` profile. Cargo's files go where cargo would put them.
    pub(crate) fn build_package(&self, dir: &Path) -> Result<Vec<u8>> {
        let manifest = dir.join("Cargo.toml");
        // Without one, cargo would go on to a parent's.
        ensure!(manifest.is_file(), "{} is missing", manifest.display());
        let mut cargo = Command::new(&self.cargo);
        cargo
            .current_dir(dir)
            .env("RUSTC", &self.rustc)
            .args(["build", "--lib", "--target", TARGET, "--profile", PROFILE])
            .args(["--message-format", "json-render-diagnostics"])
            .stdin(Stdio::null())
            .stdout(Stdio::piped());
        let output = Tether::spawn(&mut cargo)
            .and_then(|(child, _tether)| child.wait_with_output())
            .with_context(|| format!("cannot run {}", self.cargo.display()))?;
        ensure!(output.status.success(), "cannot compile {}; see the compiler's errors", dir.display());
        let module = last_module(&output.stdout).with_context(|| {
            format!("cargo built no WebAssembly; put `crate-type = [\"cdylib\"]` under [lib] in {}", manifest.display())
        })?;
        encode(&module).with_context(|| format!("cannot make a component of {}", module.display()))
    }
}

/// The module among the last artifact of cargo's messages, which is the package that it was asked for.
fn last_module(messages: &[u8]) -> Option<PathBuf> {
    let mut messages = messages.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let artifact = messages.find(|message: &serde_json::Value| message["reason"] == "compiler-artifact")?;
    let mut files = artifact["filenames"].as_array()?.iter().filter_map(|file| file.as_str());
    files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
}

fn encode(module: &Path) -> Result<Vec<u8>> {
    ComponentEncoder::default().validate(true).module(&fs::read(module)?)?.encode()
}

fn componentize(module: &Path) -> Result<Component> {
    let bytes = encode(module)?;
    let files = prerequisites(&fs::read_to_string(module.with_extension("d"))?);
    let manifests = files.iter().flat_map(|file| file.ancestors()).map(|dir| dir.join("Cargo.toml"));
    let sources = files.iter().cloned().chain(manifests).filter(|file| file.is_file()).collect();
    Ok(Component { bytes, sources })
}

/// The files after the colon of a dependency file, in which a space within a path is escaped.
fn prerequisites(rule: &str) -> Vec<PathBuf> {
    let files = rule.split_once(": ").map_or("", |(_, files)| files).replace("\\ ", "\0");
    files.split_whitespace().map(|file| file.replace('\0', " ").into()).collect()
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
    fn paths_with_spaces_survive_a_dependency_file() {
        let files = prerequisites("/my\\ work/a.wasm: /my\\ work/lib.rs /b.wit\n");
        assert_eq!(files, [Path::new("/my work/lib.rs"), Path::new("/b.wit")]);
    }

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
