//! `cargo xtask node`: installs what the scripts in `tests/node` need, and runs them in namespaces of their own.

use std::path::Path;
use std::process::Command;
use std::{env, fs};

use anyhow::{Context, Result};
use trimtab_toolchain::tools::{CLUSTER, MACHINE_PACKAGES, RELEASE};

use crate::setup::install_on_machine;
use crate::workspace::{Workspace, run};

/// Tests the release files in `dist`.
pub fn test(workspace: &Workspace, dist: &Path) -> Result<()> {
    install_on_machine(MACHINE_PACKAGES)?;
    let tools = [CLUSTER.ensure()?, RELEASE.ensure()?];
    let machine = tools[0].ancestors().nth(2).context("the tools are not in the cache")?.join("machine");
    let path = env::join_paths(tools.into_iter().chain(env::split_paths(&env::var_os("PATH").unwrap_or_default())))?;
    // With the first process of a PID namespace, all others end.
    let script = |name: &str, namespace: &str| {
        let mut unshare = Command::new("unshare");
        unshare.args([namespace, "--pid", "--fork", "--kill-child", "--mount-proc"]).env("PATH", &path);
        unshare.arg(workspace.root.join("tests/node").join(name)).arg(&machine);
        unshare
    };
    if !machine.join("disk").exists() {
        let _ = fs::remove_dir_all(&machine);
        eprintln!("Building the machines' disk (needed once)");
        run(&mut script("machine.sh", "--mount"))?;
    }
    let work = workspace.target.join("node");
    let _ = fs::remove_dir_all(&work);
    fs::create_dir_all(&work)?;
    run(Command::new(workspace.build_program("oversized-component")?).arg(work.join("oversized.wasm")))?;
    run(script("cluster.sh", "--net").arg(dist).arg(&work))
}
