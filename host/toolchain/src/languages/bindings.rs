//! For compilers that know only core modules and WASI 0.1: bindings to the WIT, and the module's way into a
//! component. Both are built in, so that the compiler is all that a user installs.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wit_component::ComponentEncoder;

/// Paths and their contents.
pub(super) type Files = &'static [(&'static str, &'static str)];

/// What the build script generated, and the adapter.
pub(super) struct Bindings {
    pub(super) c: Files,
    pub(super) go: Files,
    /// The custom section that says which world a module implements.
    world: &'static [u8],
    adapter: &'static [u8],
}

#[cfg(feature = "bindings")]
const BUILT_IN: Option<&Bindings> = Some(&Bindings {
    c: include!(concat!(env!("OUT_DIR"), "/c.rs")),
    go: include!(concat!(env!("OUT_DIR"), "/go.rs")),
    world: include_bytes!(concat!(env!("OUT_DIR"), "/world.section")),
    adapter: wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
});
#[cfg(not(feature = "bindings"))]
const BUILT_IN: Option<&Bindings> = None;

impl Bindings {
    pub(super) fn get() -> Result<&'static Self> {
        BUILT_IN.context("building Go and C needs trimtab-toolchain's `bindings` feature")
    }

    /// Runs a compiler that writes `module`, and makes that a component.
    pub(super) fn compile(&self, compiler: &mut Command, module: &Path) -> Result<Vec<u8>> {
        let program = Path::new(compiler.get_program()).display().to_string();
        let status = compiler.stdin(Stdio::null()).stdout(io::stderr()).status();
        let status = status.with_context(|| format!("cannot run {program}"))?;
        ensure!(status.success(), "{program} cannot compile the project ({status}); see its errors");
        self.componentize(module).with_context(|| format!("cannot make a component of {}", module.display()))
    }

    fn componentize(&self, module: &Path) -> Result<Vec<u8>> {
        let module = [&fs::read(module)?, self.world].concat();
        ComponentEncoder::default()
            .validate(true)
            .module(&module)?
            .adapter("wasi_snapshot_preview1", self.adapter)?
            .encode()
    }
}

/// Makes these files all that is in `dir`.
pub(super) fn write(files: Files, dir: &Path) -> Result<()> {
    let replace = || -> io::Result<()> {
        match fs::remove_dir_all(dir) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        for (name, text) in files {
            let file = dir.join(name);
            fs::create_dir_all(file.parent().unwrap_or(dir))?;
            fs::write(file, text)?;
        }
        Ok(())
    };
    replace().with_context(|| format!("cannot write the bindings to {}", dir.display()))
}
