//! Builds Python projects with componentize-py.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::bindings;
use super::lookup::find_program;
use super::world::World;
use crate::paths::{copy_sources, empty};
use crate::process_guard::run_tool;
use crate::tools::COMPONENTIZE_PY;

/// Makes the classes of lightkube-models plain dataclasses. lightkube itself needs a native library and sockets.
const LIGHTKUBE: bindings::Files = &[
    ("__init__.py", "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n"),
    ("core/__init__.py", ""),
    ("core/schema.py", "from dataclasses import dataclass, field\n\nDictMixin = object\n"),
];

/// Takes `src/plugin.py`, with what it imports from `src` and from the project's `.venv`.
pub(super) fn build(dir: &Path, world: World) -> Result<Vec<u8>> {
    let program = find_program(&COMPONENTIZE_PY, dir, "componentize-py").with_context(|| {
        format!(
            "cannot find componentize-py: in {}, run `python3 -m venv .venv && .venv/bin/pip install {}`",
            dir.display(),
            COMPONENTIZE_PY.packages.join(" ")
        )
    })?;
    ensure!(dir.join("src/plugin.py").is_file(), "{} has no src/plugin.py to build", dir.display());

    // The build runs the code in a sandbox, which cannot follow a link out of its folder and leaves bytecode there.
    let scratch = dir.join("target/python");
    let (sources, component) = (scratch.join("src"), scratch.join("plugin.wasm"));
    (empty(&scratch).and_then(|()| copy_sources(&dir.join("src"), &sources)))
        .with_context(|| format!("cannot copy {}/src to {}", dir.display(), sources.display()))?;

    if !sources.join("lightkube").exists() {
        bindings::write(LIGHTKUBE, &sources.join("lightkube"))?;
    }

    let mut command = Command::new(program);
    command.current_dir(dir).args(["--quiet", "--wit-path"]).arg(bindings::wit(dir)?);
    command.args(["--world", world.name(), "componentize", "plugin"]);
    command.arg("--python-path").arg(&sources).arg("--output").arg(&component);
    // Without a virtual environment, it would take packages from whatever the machine has.
    let environment = Some(dir.join(".venv")).filter(|own| own.is_dir()).unwrap_or_else(|| scratch.join("bare"));
    fs::create_dir_all(scratch.join("bare/lib/python3/site-packages"))?;
    command.env("VIRTUAL_ENV", environment);
    // The tool's own backtrace would bury the plugin's traceback.
    run_tool(command.env("RUST_LIB_BACKTRACE", "0"), Stdio::null())?;
    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))
}
