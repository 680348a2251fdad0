//! Restarts in a large cluster. Filling it takes minutes, so the managers take turns on one.

use anyhow::{Result, ensure};
use trimtab_harness::{Manager, usage};

use super::{announce, apps};
use crate::bench::{Bench, Programs};
use crate::figure::{self, Sample};
use crate::objects::App;

/// A new ReplicaSet's Pod, its Event and its status, with room for a retry.
const WRITES_OF_A_RESTART: f64 = 8.0;

pub async fn run(programs: &Programs, apps: &[App], turns: &[Manager]) -> Result<Vec<Sample>> {
    let mut bench = Bench::start(programs).await?;
    bench.warm_up().await?;
    bench.launch(Manager::Trimtab)?;
    eprintln!("  The Pods exist after {:.0?}", apps::create(&mut bench, apps).await?);
    apps::make_ready(&mut bench, apps).await?;

    let mut samples = Vec::new();
    for (turn, &manager) in turns.iter().enumerate() {
        let before = bench.driver.manager_writes().await?;
        let time = apps::restart(&mut bench, manager, &turn.to_string()).await?;
        let writes = bench.driver.manager_writes().await? - before;
        ensure!(writes <= WRITES_OF_A_RESTART, "{manager:?} made {writes} writes, so the managers do not agree");
        let run = vec![(figure::RESTART, time.as_secs_f64()), (figure::PEAK, usage::peak_mib(bench.pid()?)?)];
        samples.extend(announce(manager, run));
    }
    Ok(samples)
}
