//! What further plugins cost when they watch the kinds that others do.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;
use trimtab_harness::{Manager, usage};

use super::{announce, apps};
use crate::bench::{Bench, Programs};
use crate::figure::{self, Sample};
use crate::objects::App;

const PLUGINS: usize = 100;
/// For the threads of the start to end.
const COOLING: Duration = Duration::from_secs(4);

/// Loads the ReplicaSet plugin under many names. Each maps its own code and reconciles every set.
pub async fn run(programs: &Programs, repeats: usize) -> Result<Vec<Sample>> {
    let (mut bench, apps) = (Bench::start(programs).await?, App::many(10, 20, 1));
    bench.warm_up().await?;
    bench.launch(Manager::Trimtab)?;
    apps::create(&mut bench, &apps).await?;
    apps::make_ready(&mut bench, &apps).await?;
    let (folder, component) = (TempDir::new()?, programs.builtin("replicaset")?);
    for number in 0..PLUGINS {
        fs::write(folder.path().join(format!("copy-{number}.wasm")), &component)?;
    }

    let flags = [&format!("--plugin-dir={}", folder.path().display()), "--trust-plugin-dir"];
    let mut samples = Vec::new();
    for _ in 0..repeats {
        let (alone, crowded) = (cost(&mut bench, programs, &[]).await?, cost(&mut bench, programs, &flags).await?);
        let (_, metrics) = bench.harness.host()?.get("/metrics").await?;
        let is_success = |line: &&str| line.starts_with("trimtab_reconciles_total") && line.contains("success");
        let working = metrics.lines().filter(is_success).filter(|line| line.contains("copy-")).count();
        ensure!(working == PLUGINS, "only {working} of the {PLUGINS} plugins reconciled");
        let run = vec![
            (figure::PER_PLUGIN, (crowded.0 - alone.0) / PLUGINS as f64),
            (figure::FURTHER_WATCHES, crowded.1 - alone.1),
        ];
        samples.extend(announce(Manager::Trimtab, run));
    }
    Ok(samples)
}

/// The resident memory of a host with these flags, and the API server's open watches.
async fn cost(bench: &mut Bench<'_>, programs: &Programs, flags: &[&str]) -> Result<(f64, f64)> {
    bench.launch_host(&programs.warm_cache(), flags)?;
    bench.harness.host()?.wait_until_ready().await?;
    bench.rest().await?;
    tokio::time::sleep(COOLING).await;
    let watches = bench.driver.metric("apiserver_longrunning_requests", |labels| labels.contains("WATCH")).await?;
    Ok((usage::resident_mib(bench.pid()?)?, watches))
}
