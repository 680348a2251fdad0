//! What further plugins cost when they watch the kinds that others do.

use std::fs;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempDir;

use super::{announce, apps};
use crate::figure::{self, Sample};
use crate::objects::App;
use crate::rig::{Manager, Programs, Rig};
use crate::usage;

const PLUGINS: usize = 100;
/// For the threads of the start to end.
const COOLING: Duration = Duration::from_secs(4);

/// Loads the ReplicaSet plugin under many names. Each maps its own code and reconciles every set.
pub async fn run(programs: &Programs, repeats: usize) -> Result<Vec<Sample>> {
    let (mut rig, apps) = (Rig::start(programs).await?, App::many(10, 20, 1));
    rig.warm_up().await?;
    rig.launch(Manager::Trimtab)?;
    apps::create(&mut rig, &apps).await?;
    apps::make_ready(&mut rig, &apps).await?;
    let (folder, component) = (TempDir::new()?, programs.builtin("replicaset")?);
    for number in 0..PLUGINS {
        fs::write(folder.path().join(format!("copy-{number}.wasm")), &component)?;
    }

    let flags = [&format!("--plugin-dir={}", folder.path().display()), "--trust-plugin-dir"];
    let mut samples = Vec::new();
    for _ in 0..repeats {
        let (alone, crowded) = (cost(&mut rig, programs, &[]).await?, cost(&mut rig, programs, &flags).await?);
        let (_, metrics) = rig.host()?.get("/metrics").await?;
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
async fn cost(rig: &mut Rig<'_>, programs: &Programs, flags: &[&str]) -> Result<(f64, f64)> {
    rig.launch_host(&programs.warm_cache(), flags)?;
    rig.host()?.wait_until_ready().await?;
    rig.rest().await?;
    tokio::time::sleep(COOLING).await;
    let watches = rig.driver.metric("apiserver_longrunning_requests", |labels| labels.contains("WATCH")).await?;
    Ok((usage::resident_mib(rig.pid()?)?, watches))
}
