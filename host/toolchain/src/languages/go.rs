//! Builds Go projects with the standard Go compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, json};

use super::bindings;
use super::world::World;
use crate::paths::{cache_dir, copy_sources, empty};
use crate::runtimes::find_go;
use crate::tools::GO;

/// The module of the helper.
const HELPER: &str = "trimtab.dev/trimtab";
/// Where in the helper the bindings belong.
const GENERATED: &str = "internal/wit";

pub(super) fn build(dir: &Path, world: World) -> Result<Vec<u8>> {
    let Some(program) = find_go() else {
        bail!(
            "cannot find Go 1.24 or newer: install it from https://go.dev/dl/, or run \
             `micromamba create --yes --channel conda-forge --prefix '{}' {}`",
            cache_dir()?.join(GO.name).display(),
            GO.packages.join(" ")
        );
    };
    let go = || {
        let mut go = Command::new(&program);
        go.current_dir(dir).envs([("GOOS", "wasip1"), ("GOARCH", "wasm"), ("CGO_ENABLED", "0")]);
        go
    };
    let helper = go().args(["list", "-find", "-f", "{{.Dir}}", HELPER]).output();
    let helper = helper.with_context(|| format!("cannot run {}", program.display()))?;
    ensure!(
        helper.status.success(),
        "cannot find the helper {HELPER}, which the go.mod in {} must name as in a new project: {}",
        dir.display(),
        String::from_utf8_lossy(&helper.stderr).trim()
    );
    let mut helper = PathBuf::from(String::from_utf8(helper.stdout)?.trim_end_matches('\n'));

    let scratch = dir.join("target/go");
    let mut compiler = go();
    compiler.arg("build");
    // Go allows no overlay within its module cache, so a helper from there is replaced with a copy.
    if helper.file_name().is_some_and(|name| name.to_string_lossy().contains("@v")) {
        let (copy, modules) = (scratch.join("_sdk"), scratch.join("project.mod"));
        (empty(&scratch).and_then(|()| copy_sources(&helper, &copy)))
            .and_then(|()| fs::copy(dir.join("go.sum"), scratch.join("project.sum")))
            .and_then(|_| fs::read_to_string(dir.join("go.mod")))
            .and_then(|text| fs::write(&modules, format!("{text}\nreplace {HELPER} => ./target/go/_sdk\n")))
            .with_context(|| format!("cannot copy {HELPER} to {}", copy.display()))?;
        compiler.arg("-modfile").arg(modules);
        helper = copy;
    }
    let (overlay, module) = (scratch.join("overlay.json"), scratch.join("core.wasm"));
    // The leading underscore keeps `./...` from taking these for packages of the project.
    let generated = scratch.join("_bindings");
    let bindings = bindings::of(world);
    bindings::write(bindings.go, &generated)?;
    // An overlay shows them to the compiler as part of the helper, which stays as it is.
    let replace: Map<_, _> = (bindings.go.iter().map(|(file, _)| file).filter(|file| file.ends_with(".go")))
        .map(|file| (text(&helper.join(GENERATED).join(file)), text(&generated.join(file)).into()))
        .collect();
    fs::write(&overlay, json!({"Replace": replace}).to_string())
        .with_context(|| format!("cannot write {}", overlay.display()))?;

    // The helper's allocator links to the runtime's own, which the linker refuses by default.
    compiler.args(["-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -checklinkname=0"]);
    compiler.arg("-overlay").arg(&overlay).arg("-o").arg(&module);
    bindings.compile(&mut compiler, &module)
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}
