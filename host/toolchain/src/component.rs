//! Making components of the modules that Rust compiles.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use wit_component::ComponentEncoder;

use crate::rust::WasmRust;

/// A built plugin.
#[derive(Clone, Debug)]
pub struct Component {
    /// The component itself.
    pub bytes: Vec<u8>,
    /// The local files that it was built from, manifests included.
    pub sources: BTreeSet<PathBuf>,
}

impl WasmRust {
    /// Like [`compile`](Self::compile), but returns the packages' components.
    pub fn build(&self, workspace: &Path, packages: &[String], target_dir: &Path) -> Result<Vec<Component>> {
        let component = |module: &PathBuf| {
            componentize(module).with_context(|| format!("cannot make a component of {}", module.display()))
        };
        self.compile(workspace, packages, target_dir)?.iter().map(component).collect()
    }
}

pub(crate) fn encode(module: &Path) -> Result<Vec<u8>> {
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn paths_with_spaces_survive_a_dependency_file() {
        let files = prerequisites("/my\\ work/a.wasm: /my\\ work/lib.rs /b.wit\n");
        assert_eq!(files, [Path::new("/my work/lib.rs"), Path::new("/b.wit")]);
    }
}
