//! Builds TypeScript projects with jco and its QuickJS backend.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result, ensure};

use super::kit::{self, Kit};
use crate::conda::Environment;
use crate::paths::find_on_path;

/// The engine and the bundler are named too, since jco takes a range of each.
const TOOLS: Kit = Kit {
    name: "jco",
    packages: &["@bytecodealliance/jco@1.42.0", "componentize-qjs@0.5.0", "rolldown@1.5.1", "typescript@5.9.3"],
    bin: "node_modules/.bin",
};
const NODE: Environment = Environment {
    name: "node",
    purpose: "Node.js",
    packages: &["nodejs=22.17.0"],
    alternative: "put Node.js 20.19, or 22.12 or newer, on PATH with npm",
};
/// Tells the bundler that the host provides these modules.
const BUNDLING: &str = "export default { external: [/^trimtab:/] };\n";

/// Checks the project's types, then bundles `src/plugin.ts` with what it imports.
pub(super) fn build(dir: &Path, _name: &str) -> Result<Vec<u8>> {
    let node = find_node().context(
        "cannot find Node.js 20.19, or 22.12 or newer: install it from https://nodejs.org, or run \
         `conda install --channel conda-forge nodejs`",
    )?;
    let tool = |name| -> Result<Command> {
        let program = TOOLS.find(dir, name).with_context(|| {
            let packages = TOOLS.packages.join(" ");
            format!("cannot find {name}: in {}, run `npm install --save-dev --save-exact {packages}`", dir.display())
        })?;
        let mut command = Command::new(program);
        command.current_dir(dir).env("PATH", path_with(&node)?);
        Ok(command)
    };
    let (mut jco, mut tsc) = (tool("jco")?, tool("tsc")?);
    ensure!(dir.join("src/plugin.ts").is_file(), "{} has no src/plugin.ts to build", dir.display());
    kit::run(tsc.args(["--project", ".", "--noEmit"]))?;

    let scratch = dir.join("target/typescript");
    let (bundling, component) = (scratch.join("bundle.mjs"), scratch.join("plugin.wasm"));
    (kit::empty(&scratch).and_then(|()| fs::write(&bundling, BUNDLING)))
        .with_context(|| format!("cannot write to {}", scratch.display()))?;
    jco.args(["componentize", "src/plugin.ts", "--wit", "wit", "--world-name", "reconciler"]);
    jco.arg("--bundle-config").arg(&bundling);
    kit::run(jco.args(["--backend", "qjs", "--backend-qjs-disable-async", "--out"]).arg(&component))?;
    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))
}

pub(super) fn install() -> Result<()> {
    let node = find_node().map_or_else(|| NODE.ensure(), Ok)?;
    TOOLS.ensure(|folder| {
        let mut npm = Command::new("npm");
        npm.env("PATH", path_with(&node)?).args(["install", "--save-exact", "--ignore-scripts", "--no-audit"]);
        npm.args(["--no-fund", "--prefix"]).arg(folder).args(TOOLS.packages);
        Ok(vec![npm])
    })
}

/// The folder of a `node` that the bundler runs on.
fn find_node() -> Option<PathBuf> {
    let recent = |node: &PathBuf| {
        let output = Command::new(node).arg("--version").output();
        output.is_ok_and(|output| is_supported(&String::from_utf8_lossy(&output.stdout)))
    };
    find_on_path("node").filter(recent).and_then(|node| node.parent().map(Path::to_owned)).or_else(|| NODE.find())
}

fn is_supported(version: &str) -> bool {
    let mut numbers = version.trim_start_matches('v').split('.').map_while(|number| number.parse::<u32>().ok());
    matches!((numbers.next(), numbers.next()), (Some(20), Some(19..)) | (Some(22), Some(12..)) | (Some(23..), _))
}

/// The tools are scripts that look for `node` on `PATH`.
fn path_with(node: &Path) -> Result<OsString> {
    let path = env::var_os("PATH").unwrap_or_default();
    Ok(env::join_paths([node.to_owned()].into_iter().chain(env::split_paths(&path)))?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_node_that_the_bundler_supports_is_used() {
        for version in ["v20.19.0\n", "v22.12.1\n", "v24.0.0\n"] {
            assert!(is_supported(version), "{version}");
        }
        for version in ["v18.20.4\n", "v20.18.3\n", "v21.7.0\n", "v22.11.0\n", ""] {
            assert!(!is_supported(version), "{version}");
        }
    }

    #[test]
    fn a_new_project_pins_the_same_tools() {
        let template = "../../guest-sdk/templates/typescript/package.json.tmpl";
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(template)).unwrap();
        for (name, version) in TOOLS.packages.iter().map(|package| package.rsplit_once('@').unwrap()) {
            assert!(text.contains(&format!("\"{name}\": \"{version}\"")), "{name}");
        }
    }
}
