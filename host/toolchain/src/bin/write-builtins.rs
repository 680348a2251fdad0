//! `write-builtins WORKSPACE TARGET` builds the built-in plugins for release, and writes `TARGET/plugins/NAME.wasm`.
//!
//! xtask runs this, so that it need not itself be built with the crates that make components.

use std::path::PathBuf;
use std::{env, fs};

use anyhow::{Context, Result, bail};
use trimtab_toolchain::{BUILTIN_COMPONENTS, WasmRust, builtin_packages};

fn main() -> Result<()> {
    let arguments: Vec<PathBuf> = env::args_os().skip(1).map(PathBuf::from).collect();
    let [workspace, target] = &arguments[..] else { bail!("run `cargo xtask plugins`, which passes the folders") };
    let components =
        WasmRust::ensure()?.build(workspace, &builtin_packages(BUILTIN_COMPONENTS), &target.join("wasm"))?;
    let dir = target.join("plugins");
    fs::create_dir_all(&dir).with_context(|| format!("cannot create {}", dir.display()))?;
    for (name, component) in BUILTIN_COMPONENTS.iter().zip(components) {
        let file = dir.join(format!("{name}.wasm"));
        fs::write(&file, &component.bytes).with_context(|| format!("cannot write {}", file.display()))?;
        eprintln!("Built {} ({} KiB)", file.display(), component.bytes.len() / 1024);
    }
    Ok(())
}
