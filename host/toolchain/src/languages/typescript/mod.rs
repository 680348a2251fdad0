//! Builds TypeScript projects with Rolldown and componentize-qjs.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};

use super::bindings;
use super::lookup::find_program;
use super::world::World;
use crate::paths::path_with;
use crate::process_guard::run_tool;
use crate::runtimes::find_node;
use crate::tools::TYPESCRIPT;

/// What the bundler finds in the scratch folder.
const FILES: bindings::Files = &[
    ("entry.js", include_str!("entry.js")),
    ("globals.js", include_str!("globals.js")),
    ("rolldown.config.mjs", include_str!("rolldown.js")),
];

/// Checks the project's types, then bundles `src/plugin.ts` with what it imports.
pub(super) fn build(dir: &Path, world: World) -> Result<Vec<u8>> {
    let node = find_node().context(
        "cannot find Node.js 20.19, or 22.12 or newer: install it from https://nodejs.org, or run \
         `conda install --channel conda-forge nodejs`",
    )?;
    let tool = |name| -> Result<Command> {
        let program = find_program(&TYPESCRIPT, dir, name).with_context(|| {
            let packages = TYPESCRIPT.packages.join(" ");
            format!("cannot find {name}: in {}, run `npm install --save-dev --save-exact {packages}`", dir.display())
        })?;
        let mut command = Command::new(program);
        // The tools are scripts that look for `node` on `PATH`.
        command.current_dir(dir).env("PATH", path_with(&node)?);
        Ok(command)
    };
    let (mut tsc, mut rolldown, mut componentize) = (tool("tsc")?, tool("rolldown")?, tool("componentize-qjs")?);
    ensure!(dir.join("src/plugin.ts").is_file(), "{} has no src/plugin.ts to build", dir.display());
    // Packages declare their types for a browser or for Node.js.
    run_tool(tsc.args(["--project", ".", "--noEmit", "--skipLibCheck"]), Stdio::null())?;

    let scratch = dir.join("target/typescript");
    let component = scratch.join("plugin.wasm");
    bindings::write(FILES, &scratch)?;
    run_tool(rolldown.arg("--config").arg(scratch.join("rolldown.config.mjs")), Stdio::null())?;
    componentize.arg("--wit").arg(bindings::wit(dir)?).args(["--world", world.name(), "--sync"]);
    run_tool(componentize.arg("--js").arg(scratch.join("bundle.js")).arg("--output").arg(&component), Stdio::null())?;
    fs::read(&component).with_context(|| format!("cannot read {}", component.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_project_pins_the_same_tools() {
        let template = "../../guest-sdk/templates/typescript/package.json.tmpl";
        let text = fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(template)).unwrap();
        for (name, version) in TYPESCRIPT.packages.iter().map(|package| package.rsplit_once('@').unwrap()) {
            assert!(text.contains(&format!("\"{name}\": \"{version}\"")), "{name}");
        }
    }
}
