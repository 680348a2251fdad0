//! Builds C projects with clang and wasi-libc.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::bindings::{self, Bindings};
use crate::paths::{find_in, find_on_path};

/// Debian's, since conda-forge has no C library for WASI.
const PACKAGES: [&str; 4] = ["clang-19", "lld-19", "libclang-rt-19-dev-wasm32", "wasi-libc"];
/// Newer libraries go by the first name, and Debian 12's by the second.
const TARGETS: [&str; 2] = ["--target=wasm32-wasip1", "--target=wasm32-wasi"];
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
pub(super) fn build(dir: &Path, _name: &str) -> Result<Vec<u8>> {
    let clang = Clang::find().with_context(missing)?;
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
    let bindings = Bindings::get()?;
    bindings::write(bindings.c, &generated)?;
    // The bindings insist on an object file with the WIT in it, but the WIT is added after linking.
    let (anchor, module) = (generated.join("anchor.c"), generated.join("core.wasm"));
    fs::write(&anchor, "void __component_type_object_force_link_reconciler(void) {}\n")
        .with_context(|| format!("cannot write {}", anchor.display()))?;

    let mut compiler = clang.command();
    // So that `__FILE__`, and with it the component, is the same wherever the project is.
    compiler
        .current_dir(dir)
        .args(sources.iter().map(|file| Path::new(".").join(file.file_name().unwrap_or_default())));
    compiler.arg("-I").arg(&generated).arg(generated.join("reconciler.c")).arg(anchor).arg("-o").arg(&module);
    bindings.compile(&mut compiler, &module)
}

/// Unlike the other toolchains, this one goes onto the machine, which takes root.
pub(super) fn install() -> Result<()> {
    if Clang::find().is_some() {
        return Ok(());
    }
    let root = Command::new("id").arg("-u").output().is_ok_and(|id| id.stdout.trim_ascii() == b"0");
    let apt = find_on_path("apt-get").filter(|_| root).with_context(missing)?;
    eprintln!("Installing {} with apt-get (needed once)", PACKAGES.join(" "));
    let install = [&["install", "--yes", "--no-install-recommends"][..], &PACKAGES].concat();
    for arguments in [&["update"][..], &install] {
        let mut command = Command::new(&apt);
        command.args(["-o", "DPkg::Lock::Timeout=600"]).args(arguments).env("DEBIAN_FRONTEND", "noninteractive");
        let status = command.stdin(Stdio::null()).stdout(io::stderr()).status().with_context(missing)?;
        ensure!(status.success(), "`apt-get {}` failed ({status}); {}", arguments[0], missing());
    }
    Clang::find().map(drop).with_context(missing)
}

fn missing() -> String {
    format!(
        "cannot find a clang that links for WASI: run `sudo apt-get install {}`, or unpack wasi-sdk and set \
         WASI_SDK_PATH to its folder",
        PACKAGES.join(" ")
    )
}

struct Clang {
    program: PathBuf,
    target: &'static str,
}

impl Clang {
    fn find() -> Option<Self> {
        let sdk = env::var_os("WASI_SDK_PATH").and_then(|sdk| find_in(&Path::new(&sdk).join("bin"), "clang"));
        (sdk.into_iter().chain(["clang", PACKAGES[0]].into_iter().filter_map(find_on_path)))
            .flat_map(|program| TARGETS.map(|target| Self { program: program.clone(), target }))
            .find(|clang| clang.links().unwrap_or(false))
    }

    /// The linker and the libraries are packaged apart from clang, so only a trial tells.
    fn links(&self) -> io::Result<bool> {
        let mut trial = self.command();
        // Without optimising, clang does not go on to run wasm-opt on the output.
        trial
            .args(["-O0", "-x", "c", "-", "-o", "-"])
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        let mut trial = trial.spawn()?;
        let written = trial.stdin.take().map(|mut source| source.write_all(b"#include <stdlib.h>\n"));
        Ok(trial.wait()?.success() && written.is_some_and(|written| written.is_ok()))
    }

    fn command(&self) -> Command {
        let mut command = Command::new(&self.program);
        command.arg(self.target).args(FLAGS);
        command
    }
}
