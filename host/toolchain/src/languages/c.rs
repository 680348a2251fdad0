//! Builds C projects with clang and wasi-libc.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::bindings;
use super::world::World;
use crate::paths::{find_in, find_on_path};
use crate::tools::C_PACKAGES;

/// Where Debian keeps the C library, under the target's former name.
const DEBIAN_LIBC: &str = "/usr/lib/wasm32-wasi";
const FLAGS: [&str; 6] = [
    "-mexec-model=reactor",
    "-O2",
    "-Wall",
    "-Wextra",
    "-Wl,--strip-debug",
    // With the stack below the data, an overflow traps instead of overwriting it.
    "-Wl,--stack-first,-z,stack-size=262144",
];

/// Compiles every `.c` file that is directly in `dir`.
pub(super) fn build(dir: &Path, world: World) -> Result<Vec<u8>> {
    let mut compiler = clang()?;
    let is_source = |file: &Path| {
        let hidden = file.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
        file.extension() == Some(OsStr::new("c")) && !hidden
    };
    let entries = fs::read_dir(dir).with_context(|| format!("cannot read {}", dir.display()))?;
    let mut sources: Vec<PathBuf> =
        entries.flatten().map(|entry| entry.path()).filter(|file| is_source(file)).collect();
    ensure!(!sources.is_empty(), "{} has no .c file to compile", dir.display());
    sources.sort();

    let generated = dir.join("target/c");
    let bindings = bindings::of(world);
    bindings::write(bindings.c, &generated)?;
    // The bindings insist on an object file with the WIT in it, but the WIT is added after linking.
    let stem = world.name().replace('-', "_");
    let (anchor, module) = (generated.join("anchor.c"), generated.join("core.wasm"));
    fs::write(&anchor, format!("void __component_type_object_force_link_{stem}(void) {{}}\n"))
        .with_context(|| format!("cannot write {}", anchor.display()))?;

    // So that `__FILE__`, and with it the component, is the same wherever the project is.
    compiler
        .current_dir(dir)
        .args(sources.iter().map(|file| Path::new(".").join(file.file_name().unwrap_or_default())));
    compiler.arg("-I").arg(&generated).arg(generated.join(format!("{stem}.c"))).arg(anchor).arg("-o").arg(&module);
    // The linker and the libraries are packaged apart from clang.
    bindings
        .compile(&mut compiler, &module)
        .with_context(|| format!("cannot build {}; if clang lacks a linker or a library, {}", dir.display(), remedy()))
}

/// wasi-sdk's clang, else the system's, with its flags.
pub(super) fn clang() -> Result<Command> {
    let sdk = env::var_os("WASI_SDK_PATH").and_then(|sdk| find_in(&Path::new(&sdk).join("bin"), "clang"));
    let target = if sdk.is_none() && Path::new(DEBIAN_LIBC).is_dir() { "wasm32-wasi" } else { "wasm32-wasip1" };
    let program = sdk.or_else(|| find_on_path(C_PACKAGES[0])).or_else(|| find_on_path("clang"));
    let mut command = Command::new(program.with_context(|| format!("cannot find clang: {}", remedy()))?);
    command.arg(format!("--target={target}")).args(FLAGS);
    Ok(command)
}

fn remedy() -> String {
    format!(
        "run `sudo apt-get install {}`, or unpack wasi-sdk and set WASI_SDK_PATH to its folder",
        C_PACKAGES.join(" ")
    )
}
