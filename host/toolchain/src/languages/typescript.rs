//! Builds TypeScript projects with jco and its QuickJS backend.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::lookup::find_program;
use super::world::World;
use crate::paths::{empty, path_with};
use crate::process_guard::run_tool;
use crate::runtimes::find_node;
use crate::tools::JCO;

/// Tells the bundler that the host provides these modules.
const BUNDLING: &str = "export default { external: [/^trimtab:/] };\n";

/// Checks the project's types, then bundles `src/plugin.ts` with what it imports.
pub(super) fn build(dir: &Path, world: World) -> Result<Vec<u8>> {
    let node = find_node().context(
        "cannot find Node.js 20.19, or 22.12 or newer: install it from https://nodejs.org, or run \
         `conda install --channel conda-forge nodejs`",
    )?;
    let tool = |name| -> Result<Command> {
        let program = find_program(&JCO, dir, name).with_context(|| {
            let packages = JCO.packages.join(" ");
            format!("cannot find {name}: in {}, run `npm install --save-dev --save-exact {packages}`", dir.display())
        })?;
        let mut command = Command::new(program);
        // The tools are scripts that look for `node` on `PATH`.
        command.current_dir(dir).env("PATH", path_with(&node)?);
        Ok(command)
    };
    let (mut jco, mut tsc) = (tool("jco")?, tool("tsc")?);
    ensure!(dir.join("src/plugin.ts").is_file(), "{} has no src/plugin.ts to build", dir.display());
    run_tool(tsc.args(["--project", ".", "--noEmit"]), Stdio::null())?;

    let scratch = dir.join("target/typescript");
    let (bundling, component) = (scratch.join("bundle.mjs"), scratch.join("plugin.wasm"));
    (empty(&scratch).and_then(|()| fs::write(&bundling, BUNDLING)))
        .with_context(|| format!("cannot write to {}", scratch.display()))?;
    jco.args(["componentize", "src/plugin.ts", "--wit", "wit", "--world-name", world.name()]);
    jco.arg("--bundle-config").arg(&bundling);
    run_tool(jco.args(["--backend", "qjs", "--backend-qjs-disable-async", "--out"]).arg(&component), Stdio::null())?;
    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_project_pins_the_same_tools() {
        let template = "../../guest-sdk/templates/typescript/package.json.tmpl";
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(template)).unwrap();
        for (name, version) in JCO.packages.iter().map(|package| package.rsplit_once('@').unwrap()) {
            assert!(text.contains(&format!("\"{name}\": \"{version}\"")), "{name}");
        }
    }
}
