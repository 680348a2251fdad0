//! The plugins that the `trimtab` binary embeds.

use std::path::Path;

use anyhow::Result;

use crate::rust::{Component, WasmRust};

/// The built-in plugins. `NAME` is the package `trimtab-plugin-NAME` in `plugins/NAME`.
pub const BUILTIN_PLUGINS: &[&str] = &[
    "daemonset",
    "deployment",
    "disruption",
    "endpoints",
    "endpointslice",
    "job",
    "podgc",
    "replicaset",
    "replicationcontroller",
];

/// Builds every built-in plugin of the Trimtab sources in `workspace`, under `wasm` in cargo's `target_dir`.
pub fn build_builtins(rust: &WasmRust, workspace: &Path, target_dir: &Path) -> Result<Vec<(&'static str, Component)>> {
    let packages: Vec<String> = BUILTIN_PLUGINS.iter().map(|name| format!("trimtab-plugin-{name}")).collect();
    let components = rust.build(workspace, &packages, &target_dir.join("wasm"))?;
    Ok(BUILTIN_PLUGINS.iter().copied().zip(components).collect())
}
