//! For compilers that know only core modules and WASI 0.1: bindings to a project's WIT, and the module's way into a
//! component. Both are made in this process, so that the compiler is all that a user installs.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

/// The language of the bindings.
#[derive(Clone, Copy)]
pub(super) enum Generator {
    C,
    Go,
}

/// Replaces `out` with bindings to the WIT of the project in `dir`. Returns the files' paths within `out`.
pub(super) fn generate(generator: Generator, dir: &Path, out: &Path) -> Result<Vec<PathBuf>> {
    let files = tools::generate(generator, dir)?;
    let write = || -> io::Result<()> {
        match fs::remove_dir_all(out) {
            Err(error) if error.kind() != ErrorKind::NotFound => return Err(error),
            _ => {}
        }
        for (name, text) in &files {
            let file = out.join(name);
            fs::create_dir_all(file.parent().unwrap_or(out))?;
            fs::write(file, text)?;
        }
        Ok(())
    };
    write().with_context(|| format!("cannot write the bindings to {}", out.display()))?;
    Ok(files.into_iter().map(|(name, _)| name).collect())
}

/// Runs a compiler that writes `module`, and makes that a component of the WIT of the project in `dir`.
pub(super) fn compile(compiler: &mut Command, dir: &Path, module: &Path) -> Result<Vec<u8>> {
    let program = Path::new(compiler.get_program()).to_owned();
    let status = compiler.stdin(Stdio::null()).stdout(io::stderr()).status();
    let status = status.with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(status.success(), "cannot compile {}; see the compiler's errors", dir.display());
    let bytes = fs::read(module).with_context(|| format!("cannot read {}", module.display()))?;
    tools::componentize(dir, bytes).with_context(|| format!("cannot make a component of {}", module.display()))
}

#[cfg(feature = "bindings")]
mod tools {
    use std::path::{Path, PathBuf};

    use anyhow::{Context, Result};
    use wasi_preview1_component_adapter_provider::{
        WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER,
    };
    use wit_bindgen_core::Files;
    use wit_bindgen_core::wit_parser::{Resolve, WorldId};
    use wit_component::{ComponentEncoder, StringEncoding, embed_component_metadata};

    use super::Generator;
    use crate::languages::go::{GENERATED, HELPER};

    pub(super) fn generate(generator: Generator, dir: &Path) -> Result<Vec<(PathBuf, String)>> {
        let (mut resolve, world) = read_wit(dir)?;
        let go_package = format!("{HELPER}/{GENERATED}");
        let mut generator = match generator {
            Generator::C => wit_bindgen_c::Opts { no_object_file: true, ..Default::default() }.build(),
            Generator::Go => {
                let (format, pkg_name) = (wit_bindgen_go::Format::False, Some(go_package.clone()));
                wit_bindgen_go::Opts { format, pkg_name, ..Default::default() }.build()
            }
        };
        let mut files = Files::default();
        generator.generate(&mut resolve, world, &mut files)?;
        // Go's bindings import a module that would have to be downloaded. The helper has what they need of it.
        let local = |text| String::from_utf8_lossy(text).replace("go.bytecodealliance.org/pkg/wit", &go_package);
        Ok(files.iter().map(|(name, text)| (name.into(), local(text))).collect())
    }

    pub(super) fn componentize(dir: &Path, mut module: Vec<u8>) -> Result<Vec<u8>> {
        let (resolve, world) = read_wit(dir)?;
        embed_component_metadata(&mut module, &resolve, world, StringEncoding::UTF8)?;
        ComponentEncoder::default()
            .validate(true)
            .module(&module)?
            .adapter(WASI_SNAPSHOT_PREVIEW1_ADAPTER_NAME, WASI_SNAPSHOT_PREVIEW1_REACTOR_ADAPTER)?
            .encode()
    }

    fn read_wit(dir: &Path) -> Result<(Resolve, WorldId)> {
        let (wit, mut resolve) = (dir.join("wit"), Resolve::default());
        let world = resolve.push_dir(&wit).and_then(|(package, _)| resolve.select_world(&[package], Some("reconciler")));
        let world = world.with_context(|| {
            format!("cannot read the interface in {}; copy that folder from a new project", wit.display())
        })?;
        Ok((resolve, world))
    }
}

#[cfg(not(feature = "bindings"))]
mod tools {
    use std::path::{Path, PathBuf};

    use anyhow::{Result, bail};

    const LEFT_OUT: &str = "building Go and C needs trimtab-toolchain's `bindings` feature";

    pub(super) fn generate(_: super::Generator, _: &Path) -> Result<Vec<(PathBuf, String)>> {
        bail!(LEFT_OUT)
    }

    pub(super) fn componentize(_: &Path, _: Vec<u8>) -> Result<Vec<u8>> {
        bail!(LEFT_OUT)
    }
}
