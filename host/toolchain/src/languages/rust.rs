//! Builds Rust projects with cargo.

use std::path::Path;

use anyhow::{Context, Result};

use crate::rust::WasmRust;

pub(super) fn build(dir: &Path, _name: &str) -> Result<Vec<u8>> {
    let rust = WasmRust::find().context(
        "cannot find a Rust with the WebAssembly target: install rustup, then run \
         `rustup target add wasm32-unknown-unknown`",
    )?;
    rust.build_package(dir)
}

pub(super) fn install() -> Result<()> {
    WasmRust::ensure().map(drop)
}
