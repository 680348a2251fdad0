//! Builds Go projects with the standard Go compiler.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Map, json};

use super::bindings::{self, Bindings};
use crate::conda::Environment;
use crate::paths::{cache_dir, find_in, find_on_path};

/// The module of the helper.
const HELPER: &str = "trimtab.dev/trimtab";
/// Where in the helper the bindings belong.
const GENERATED: &str = "internal/wit";
/// The first Go whose modules can export functions.
const OLDEST: (u32, u32) = (1, 24);
const PACKAGES: Environment = Environment {
    name: "go",
    purpose: "Go",
    packages: &["go-nocgo=1.26.3"],
    alternative: "put Go 1.24 or newer on PATH",
};

pub(super) fn build(dir: &Path, _name: &str) -> Result<Vec<u8>> {
    let Some(program) = find() else {
        bail!(
            "cannot find Go 1.24 or newer: install it from https://go.dev/dl/, or run \
             `micromamba create --yes --channel conda-forge --prefix '{}' {}`",
            cache_dir()?.join(PACKAGES.name).display(),
            PACKAGES.packages.join(" ")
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
    let helper = PathBuf::from(String::from_utf8(helper.stdout)?.trim_end_matches('\n'));

    let scratch = dir.join("target/go");
    let (overlay, module) = (scratch.join("overlay.json"), scratch.join("core.wasm"));
    // The leading underscore keeps `./...` from taking these for packages of the project.
    let generated = scratch.join("_bindings");
    let bindings = Bindings::get()?;
    bindings::write(bindings.go, &generated)?;
    // An overlay shows them to the compiler as part of the helper, which stays as it is.
    let replace: Map<_, _> = (bindings.go.iter().map(|(file, _)| file).filter(|file| file.ends_with(".go")))
        .map(|file| (text(&helper.join(GENERATED).join(file)), text(&generated.join(file)).into()))
        .collect();
    fs::write(&overlay, json!({"Replace": replace}).to_string())
        .with_context(|| format!("cannot write {}", overlay.display()))?;

    let mut compiler = go();
    // The helper's allocator links to the runtime's own, which the linker refuses by default.
    compiler.args(["build", "-buildmode=c-shared", "-buildvcs=false", "-trimpath", "-ldflags=-s -checklinkname=0"]);
    compiler.arg("-overlay").arg(&overlay).arg("-o").arg(&module);
    bindings.compile(&mut compiler, &module)
}

pub(super) fn install() -> Result<()> {
    if find().is_none() {
        PACKAGES.ensure()?;
    }
    Ok(())
}

fn find() -> Option<PathBuf> {
    let recent = |go: &PathBuf| {
        let output = Command::new(go).arg("version").output();
        output.is_ok_and(|output| version(&String::from_utf8_lossy(&output.stdout)) >= Some(OLDEST))
    };
    find_on_path("go").filter(recent).or_else(|| find_in(&PACKAGES.find()?, "go"))
}

/// The major and minor version in what `go version` prints.
fn version(line: &str) -> Option<(u32, u32)> {
    let word = line.split_whitespace().skip(2).find_map(|word| word.strip_prefix("go"))?;
    let mut numbers = word.split(|character: char| !character.is_ascii_digit());
    Some((numbers.next()?.parse().ok()?, numbers.next()?.parse().ok()?))
}

fn text(path: &Path) -> String {
    path.to_string_lossy().into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn releases_candidates_and_development_builds_have_a_version() {
        assert_eq!(version("go version go1.19.8 linux/amd64\n"), Some((1, 19)));
        assert_eq!(version("go version go1.27rc1 darwin/arm64"), Some((1, 27)));
        assert_eq!(version("go version devel go1.28-3f4ceb0 Mon Jan 4 linux/amd64"), Some((1, 28)));
        assert_eq!(version("no such command"), None);
    }
}
