//! Compiles the built-in plugins and lists them in `$OUT_DIR/builtins.rs`.
//!
//! With `TRIMTAB_PREBUILT_PLUGINS=DIR`, every `DIR/NAME.wasm` is embedded instead and no Wasm toolchain is needed.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use trimtab_toolchain::{WasmRust, build_builtins};

const PREBUILT: &str = "TRIMTAB_PREBUILT_PLUGINS";

type Components = BTreeMap<String, Vec<u8>>;

fn main() {
    if let Err(error) = embed() {
        // This fails the build, with one line where a panic would print a page.
        println!("cargo::error={}", format!("{error:#}").replace('\n', " "));
    }
}

fn embed() -> Result<()> {
    let out_dir = PathBuf::from(env::var_os("OUT_DIR").context("OUT_DIR is not set")?);
    let package = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").context("CARGO_MANIFEST_DIR is not set")?);
    let workspace = package.ancestors().nth(2).context("the package is outside its workspace")?;

    println!("cargo::rerun-if-env-changed={PREBUILT}");
    let components = match env::var_os(PREBUILT).filter(|dir| !dir.is_empty()) {
        Some(dir) => {
            let dir = workspace.join(dir);
            prebuilt(&dir).with_context(|| format!("cannot read {}, which {PREBUILT} names", dir.display()))?
        }
        None => compile(workspace, &out_dir)?,
    };

    let mut entries = String::new();
    for (name, component) in components {
        let file = format!("/{name}.wasm");
        fs::write(out_dir.join(&file[1..]), component)?;
        writeln!(entries, "    ({name:?}, include_bytes!(concat!(env!(\"OUT_DIR\"), {file:?}))),")?;
    }
    let header = "/// The built-in plugins, as name and component, sorted by name.";
    let source = format!("{header}\npub const BUILTINS: &[(&str, &[u8])] = &[\n{entries}];\n");
    Ok(fs::write(out_dir.join("builtins.rs"), source)?)
}

fn compile(workspace: &Path, out_dir: &Path) -> Result<Components> {
    let rust = WasmRust::find().context(
        "the built-in plugins need a Wasm target: run `rustup target add wasm32-unknown-unknown`, \
         or `cargo xtask plugins` in a clone to fetch one from conda-forge",
    )?;
    // OUT_DIR is TARGET/PROFILE/build/…, and every profile shares the one build of the plugins in TARGET.
    let build_dir = out_dir.ancestors().find(|dir| dir.ends_with("build"));
    let target_dir = build_dir.and_then(|dir| dir.ancestors().nth(2)).unwrap_or(out_dir);

    watch(&workspace.join("Cargo.lock"));
    let mut components = Components::new();
    for (name, component) in build_builtins(&rust, workspace, target_dir)? {
        // Generated sources are newer than this run's start, and would make the next build repeat it.
        component.sources.iter().filter(|file| !file.starts_with(target_dir)).for_each(|file| watch(file));
        components.insert(name.to_owned(), component.bytes);
    }
    Ok(components)
}

fn prebuilt(dir: &Path) -> Result<Components> {
    watch(dir);
    let mut components = Components::new();
    for entry in fs::read_dir(dir)? {
        let entry = entry?;
        if let Some(name) = entry.file_name().to_str().and_then(|file| file.strip_suffix(".wasm")) {
            components.insert(name.to_owned(), fs::read(entry.path())?);
        }
    }
    Ok(components)
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
