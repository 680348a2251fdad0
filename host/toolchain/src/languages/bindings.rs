//! For compilers that know only core modules and WASI 0.1: bindings to the WIT, and the module's way into a
//! component. Both are built in, so that the compiler is all that a user installs.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use wasi_preview1_component_adapter_provider::WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER as ADAPTER;
use wit_component::ComponentEncoder;

use super::world::World;
use crate::paths::remove;

/// Paths and their contents.
pub(super) type Files = &'static [(&'static str, &'static str)];

/// What is generated from one world.
pub(super) struct Bindings {
    pub c: Files,
    pub go: Files,
    /// The custom section that says which world a module implements.
    section: &'static [u8],
}

pub(super) fn of(world: World) -> Bindings {
    match world {
        World::Reconciler => include!(concat!(env!("OUT_DIR"), "/reconciler.rs")),
        World::WebhookServer => include!(concat!(env!("OUT_DIR"), "/webhook-server.rs")),
    }
}

impl Bindings {
    /// Runs a compiler that writes `module`, and makes that a component.
    pub fn compile(&self, compiler: &mut Command, module: &Path) -> Result<Vec<u8>> {
        let program = Path::new(compiler.get_program()).display().to_string();
        let status = compiler.stdin(Stdio::null()).stdout(io::stderr()).status();
        let status = status.with_context(|| format!("cannot run {program}"))?;
        ensure!(status.success(), "{program} cannot compile the project ({status}); see its errors");
        self.componentize(module).with_context(|| format!("cannot make a component of {}", module.display()))
    }

    fn componentize(&self, module: &Path) -> Result<Vec<u8>> {
        let module = [&fs::read(module)?, self.section].concat();
        ComponentEncoder::default().validate(true).module(&module)?.adapter("wasi_snapshot_preview1", ADAPTER)?.encode()
    }
}

/// The project's copy of the WIT or, if its SDK comes from a package, this program's.
pub(super) fn wit(project: &Path) -> Result<PathBuf> {
    let (own, scratch) = (project.join("wit"), project.join("target/wit"));
    if own.is_dir() {
        return Ok(own);
    }
    write(&[("reconciler.wit", include_str!("../../../../wit/reconciler.wit"))], &scratch).map(|()| scratch)
}

/// Makes these files all that is in `dir`.
pub(super) fn write(files: Files, dir: &Path) -> Result<()> {
    let replace = || -> io::Result<()> {
        remove(dir)?;
        for (name, text) in files {
            let file = dir.join(name);
            fs::create_dir_all(file.parent().unwrap_or(dir))?;
            fs::write(file, text)?;
        }
        Ok(())
    };
    replace().with_context(|| format!("cannot write the bindings to {}", dir.display()))
}
