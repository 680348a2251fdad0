//! Builds Python projects with componentize-py.

use std::path::Path;
use std::process::Command;
use std::{fs, io};

use anyhow::{Context, Result, ensure};

use super::kit::{self, Kit};
use crate::conda::Environment;
use crate::paths::find_on_path;

const TOOLS: Kit = Kit { name: "componentize-py", packages: &["componentize-py==0.25.1"], bin: ".venv/bin" };
const PYTHON: Environment = Environment {
    name: "python",
    purpose: "Python",
    packages: &["python=3.13.5"],
    alternative: "put a python3 of 3.9 or newer, with its venv module, on PATH",
};

/// Takes `src/plugin.py`, with what it imports from `src` and from the project's `.venv`.
pub(super) fn build(dir: &Path, _name: &str) -> Result<Vec<u8>> {
    let program = TOOLS.find(dir, "componentize-py").with_context(|| {
        format!(
            "cannot find componentize-py: in {}, run `python3 -m venv .venv && .venv/bin/pip install {}`",
            dir.display(),
            TOOLS.packages.join(" ")
        )
    })?;
    ensure!(dir.join("src/plugin.py").is_file(), "{} has no src/plugin.py to build", dir.display());

    // The build runs the code in a sandbox, which cannot follow a link out of its folder and leaves bytecode there.
    let scratch = dir.join("target/python");
    let (sources, component) = (scratch.join("src"), scratch.join("plugin.wasm"));
    (kit::empty(&scratch).and_then(|()| copy(&dir.join("src"), &sources)))
        .with_context(|| format!("cannot copy {}/src to {}", dir.display(), sources.display()))?;

    let mut command = Command::new(program);
    command.current_dir(dir).args(["--quiet", "--wit-path", "wit", "--world", "reconciler", "componentize", "plugin"]);
    command.arg("--python-path").arg(&sources).arg("--output").arg(&component);
    // Without a virtual environment, it would take packages from whatever the machine has.
    let environment = Some(dir.join(".venv")).filter(|own| own.is_dir()).unwrap_or_else(|| scratch.join("bare"));
    fs::create_dir_all(scratch.join("bare/lib/python3/site-packages"))?;
    command.env("VIRTUAL_ENV", environment);
    // The tool's own backtrace would bury the plugin's traceback.
    kit::run(command.env("RUST_LIB_BACKTRACE", "0"))?;
    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))
}

pub(super) fn install() -> Result<()> {
    TOOLS.ensure(|folder| {
        let usable = |python: &_| {
            let check = "import ensurepip, sys, venv; sys.exit(sys.version_info < (3, 9))";
            Command::new(python).args(["-c", check]).output().is_ok_and(|output| output.status.success())
        };
        let python = match find_on_path("python3").filter(usable) {
            Some(python) => python,
            None => PYTHON.ensure()?.join("python3"),
        };
        let mut create = Command::new(python);
        create.args(["-m", "venv"]).arg(folder.join(".venv"));
        let mut fill = Command::new(folder.join(TOOLS.bin).join("python"));
        fill.args(["-m", "pip", "install", "--quiet", "--disable-pip-version-check"]).args(TOOLS.packages);
        Ok(vec![create, fill])
    })
}

/// Follows links. Leaves out bytecode, and hidden files such as an editor's locks.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if !from.is_dir() {
        return fs::copy(from, to).map(drop);
    }
    fs::create_dir(to)?;
    for entry in fs::read_dir(from)? {
        let name = entry?.file_name();
        if name != "__pycache__" && !name.as_encoded_bytes().starts_with(b".") {
            copy(&from.join(&name), &to.join(&name))?;
        }
    }
    Ok(())
}
