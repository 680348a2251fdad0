//! Compiles the built-in plugins and lists them in `$OUT_DIR/builtins.rs`, and lists the files of the project
//! templates in `$OUT_DIR/templates.rs`.
//!
//! With `TRIMTAB_PREBUILT_PLUGINS=DIR`, every `DIR/NAME.wasm` is embedded instead and no Wasm toolchain is needed.
//! With `TRIMTAB_ONLY_PLUGINS=NAME,NAME`, only those are compiled and embedded.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use sha2::{Digest, Sha256};
use trimtab_toolchain::{BUILTIN_COMPONENTS, WasmRust, builtin_packages};

const PREBUILT: &str = "TRIMTAB_PREBUILT_PLUGINS";
const ONLY: &str = "TRIMTAB_ONLY_PLUGINS";
/// Set by xtask, which may still be installing a Wasm toolchain. A plain `cargo build` downloads none.
const MAY_INSTALL: &str = "TRIMTAB_INSTALL_WASM_RUST";
/// What tools leave beside the sources that the templates link to. Hidden folders are passed over too.
const LITTER: [&str; 3] = ["target", "node_modules", "__pycache__"];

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

    let (templates, mut files) = (workspace.join("guest-sdk/templates"), String::new());
    watch(&templates);
    list_templates(&templates, &templates, &mut files)?;
    fs::write(out_dir.join("templates.rs"), format!("&[\n{files}]\n"))?;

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
        let hex: String = Sha256::digest(&component).iter().map(|byte| format!("{byte:02x}")).collect();
        fs::write(out_dir.join(&file[1..]), component)?;
        writeln!(entries, "    ({name:?}, \"sha256:{hex}\", include_bytes!(concat!(env!(\"OUT_DIR\"), {file:?}))),")?;
    }
    let header = "/// The built-in components, as name, digest and bytes, sorted by name.";
    let source = format!("{header}\npub const BUILTINS: &[(&str, &str, &[u8])] = &[\n{entries}];\n");
    Ok(fs::write(out_dir.join("builtins.rs"), source)?)
}

fn compile(workspace: &Path, out_dir: &Path) -> Result<Components> {
    let rust = if env::var_os(MAY_INSTALL).is_some() { Some(WasmRust::ensure()?) } else { WasmRust::find() };
    let rust = rust.context(
        "the built-in plugins need a Wasm target: run `rustup target add wasm32-unknown-unknown`, \
         or `cargo xtask setup rust-wasm` in a clone to fetch one from conda-forge",
    )?;
    let rust = if env::var("PROFILE")? == "release" { rust } else { rust.for_development() };
    // OUT_DIR is TARGET/PROFILE/build/…, and xtask has usually compiled the plugins in TARGET already.
    let build_dir = out_dir.ancestors().find(|dir| dir.ends_with("build"));
    let target_dir = build_dir.and_then(|dir| dir.ancestors().nth(2)).unwrap_or(out_dir);

    watch(&workspace.join("Cargo.lock"));
    let mut components = Components::new();
    println!("cargo::rerun-if-env-changed={ONLY}");
    let only = env::var(ONLY).ok();
    let names: Vec<_> = only.as_ref().map_or(BUILTIN_COMPONENTS.to_vec(), |only| only.split(',').collect());
    let built = rust.build(workspace, &builtin_packages(&names), &target_dir.join("wasm"))?;
    for (&name, component) in names.iter().zip(built) {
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

/// Writes a path and an `include_bytes!` for each file under `dir`. Links are followed: they bring in the SDKs.
fn list_templates(root: &Path, dir: &Path, files: &mut String) -> Result<()> {
    let entries = fs::read_dir(dir).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let entries: BTreeSet<PathBuf> = entries.with_context(|| format!("cannot read {}", dir.display()))?;
    for path in entries {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        if name.ends_with("_test.go") {
            continue;
        }
        if !fs::metadata(&path).with_context(|| format!("cannot read {}", path.display()))?.is_dir() {
            writeln!(files, "    ({:?}, include_bytes!({path:?})),", path.strip_prefix(root)?)?;
        } else if !name.starts_with('.') && !LITTER.contains(&&*name) {
            list_templates(root, &path, files)?;
        }
    }
    Ok(())
}

fn watch(path: &Path) {
    println!("cargo::rerun-if-changed={}", path.display());
}
