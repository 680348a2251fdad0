//! Runs the workspace's test programs side by side. Cargo would run one after another, and most of their time is
//! spent waiting for a control plane.

use std::io::{Read, Seek, Write};
use std::sync::Mutex;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::workspace::{Workspace, run};

/// Each program also runs as many tests at once as there are cores.
const AT_ONCE: usize = 2;
/// These begin first, so that none of them runs alone at the end.
const LONGEST: [&str; 3] = ["languages", "differential", "in_cluster"];

/// Builds all tests and runs them with these arguments. A program's output is shown when it has ended.
pub fn run_all(workspace: &Workspace, arguments: &[&str]) -> Result<()> {
    run(workspace.cargo().args(["test", "--workspace", "--no-run"]))?;
    let (suites, started) = (suites(workspace)?, Instant::now());
    eprintln!("Running {} suites of tests, {AT_ONCE} at a time", suites.len());
    let waiting = Mutex::new(suites.iter());
    let work = || {
        let mut failed = Vec::new();
        for suite in std::iter::from_fn(|| waiting.lock().ok()?.next()) {
            if let Err(error) = run_one(workspace, suite, arguments) {
                failed.push(format!("{error:#}"));
            }
        }
        failed
    };
    let failed: Vec<_> = std::thread::scope(|scope| {
        let workers = [(); AT_ONCE].map(|()| scope.spawn(work));
        workers.into_iter().flat_map(|worker| worker.join().unwrap_or_else(|_| vec!["xtask panicked".into()])).collect()
    });
    ensure!(failed.is_empty(), "{} of {} suites failed:\n{}", failed.len(), suites.len(), failed.join("\n"));
    eprintln!("All {} suites passed in {:.0?}", suites.len(), started.elapsed());
    Ok(())
}

/// Cargo's flags for each suite. Together they choose all that a plain `cargo test` runs.
fn suites(workspace: &Workspace) -> Result<Vec<String>> {
    let output = workspace.cargo().args(["metadata", "--no-deps", "--format-version=1"]).output()?;
    let metadata: Value = serde_json::from_slice(&output.stdout).context("cannot read `cargo metadata`")?;
    let packages = metadata["packages"].as_array().into_iter().flatten();
    let targets = packages.flat_map(|package| package["targets"].as_array().into_iter().flatten());
    let mut names: Vec<_> =
        targets.filter(|target| target["kind"][0] == "test").filter_map(|target| target["name"].as_str()).collect();
    ensure!(!names.is_empty(), "`cargo metadata` names no test");
    names.sort_by_key(|name| (!LONGEST.contains(name), *name));
    names.dedup();
    let units = ["--doc", "--lib --bins"].map(String::from);
    Ok(names.into_iter().map(|name| format!("--test {name}")).chain(units).collect())
}

fn run_one(workspace: &Workspace, suite: &str, arguments: &[&str]) -> Result<()> {
    // A file, since a pipe would stay open for as long as any child of a test does.
    let mut log = tempfile::tempfile().context("cannot make a temporary file")?;
    let mut cargo = workspace.cargo();
    cargo.args(["test", "--workspace", "--no-fail-fast"]).args(suite.split(' ')).arg("--").args(arguments);
    // Most of the tests' CPU goes to starting Go programs, which is quicker with fewer collections.
    cargo.env("GOGC", "250");
    let result = run(cargo.stdout(log.try_clone()?).stderr(log.try_clone()?));
    let mut output = Vec::new();
    log.rewind()?;
    log.read_to_end(&mut output)?;
    std::io::stdout().write_all(&output)?;
    result
}
