//! Restarts in a large cluster. Filling it takes minutes, so the managers take turns on one.

use anyhow::{Result, ensure};

use super::{announce, apps};
use crate::figure::{self, Sample};
use crate::objects::App;
use crate::rig::{Manager, Programs, Rig};
use crate::usage;

/// A new ReplicaSet's Pod, its Event and its status, with room for a retry.
const WRITES_OF_A_RESTART: f64 = 8.0;

pub async fn run(programs: &Programs, apps: &[App], turns: &[Manager]) -> Result<Vec<Sample>> {
    let mut rig = Rig::start(programs).await?;
    rig.warm_up().await?;
    rig.launch(Manager::Trimtab)?;
    eprintln!("  The Pods exist after {:.0?}", apps::create(&mut rig, apps).await?);
    apps::make_ready(&mut rig, apps).await?;

    let mut samples = Vec::new();
    for (turn, &manager) in turns.iter().enumerate() {
        let before = rig.driver.manager_writes().await?;
        let time = apps::restart(&mut rig, manager, &turn.to_string()).await?;
        let writes = rig.driver.manager_writes().await? - before;
        ensure!(writes <= WRITES_OF_A_RESTART, "{manager:?} made {writes} writes, so the managers do not agree");
        let run = vec![(figure::RESTART, time.as_secs_f64()), (figure::PEAK, usage::peak_mib(rig.pid()?)?)];
        samples.extend(announce(manager, run));
    }
    Ok(samples)
}
