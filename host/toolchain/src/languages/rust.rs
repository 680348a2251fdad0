//! Builds Rust projects with cargo.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use crate::component::encode;
use crate::process_guard::ProcessGuard;
use crate::rust::{TARGET, WasmRust};

/// Builds the `cdylib` package in `dir` with its `plugin` profile. Cargo's files go where cargo would put them.
pub(super) fn build(dir: &Path, _name: &str) -> Result<Vec<u8>> {
    let rust = WasmRust::find().context(
        "cannot find a Rust with the WebAssembly target: install rustup, then run \
         `rustup target add wasm32-unknown-unknown`",
    )?;
    let manifest = dir.join("Cargo.toml");
    // Without one, cargo would go on to a parent's.
    ensure!(manifest.is_file(), "{} is missing", manifest.display());
    let mut cargo = Command::new(&rust.cargo);
    cargo
        .current_dir(dir)
        .env("RUSTC", &rust.rustc)
        .args(["build", "--lib", "--target", TARGET, "--profile", rust.profile])
        .args(["--message-format", "json-render-diagnostics"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped());
    let output = ProcessGuard::spawn(&mut cargo)
        .and_then(|(child, _guard)| child.wait_with_output())
        .with_context(|| format!("cannot run {}", rust.cargo.display()))?;
    ensure!(output.status.success(), "cannot compile {}; see the compiler's errors", dir.display());
    let module = last_module(&output.stdout).with_context(|| {
        format!("cargo built no WebAssembly; put `crate-type = [\"cdylib\"]` under [lib] in {}", manifest.display())
    })?;
    encode(&module).with_context(|| format!("cannot make a component of {}", module.display()))
}

/// The module among the last artifact of cargo's messages, which is the package that it was asked for.
fn last_module(messages: &[u8]) -> Option<PathBuf> {
    let mut messages = messages.rsplit(|byte| *byte == b'\n').filter_map(|line| serde_json::from_slice(line).ok());
    let artifact = messages.find(|message: &serde_json::Value| message["reason"] == "compiler-artifact")?;
    let mut files = artifact["filenames"].as_array()?.iter().filter_map(|file| file.as_str());
    files.find(|file| file.ends_with(".wasm")).map(PathBuf::from)
}
