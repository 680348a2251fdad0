//! What an idle member cluster costs.

use std::os::unix::fs::symlink;
use std::time::Duration;

use anyhow::{Result, ensure};
use serde_json::json;
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::{HOST_USER, Manager, TestCluster, eventually, usage};

use super::announce;
use crate::bench::{Bench, Programs};
use crate::figure::{self, Sample};

const FURTHER: usize = 20;
/// Two rounds of health checks.
const COOLING: Duration = Duration::from_secs(10);

/// Runs the ReplicaSet plugin in one member, and in twenty more. They are names for two empty control planes.
pub async fn run(programs: &Programs, repeats: usize) -> Result<Vec<Sample>> {
    let (mut bench, plugins) = (Bench::start(programs).await?, PluginDir::default());
    let planes = [TestCluster::start_unshared().await, TestCluster::start_unshared().await];
    bench.warm_up().await?;
    plugins.describe("in-members", json!({"source": {"builtin": "replicaset"}, "clusters": {}}));
    let mut samples = Vec::new();
    for _ in 0..repeats {
        let mut resident = Vec::new();
        for count in [1, 1 + FURTHER] {
            let members = PluginDir::default();
            for (number, plane) in planes.iter().cycle().take(count).enumerate() {
                symlink(plane.kubeconfig(HOST_USER)?, members.path().join(format!("member-{number}.yaml")))?;
            }
            let folder = format!("--cluster-dir={}", members.path().display());
            bench.launch_host(&programs.warm_cache(), &[&plugins.flag(), &folder, "--trust-plugin-dir"])?;
            let host = bench.harness.host()?;
            host.wait_until_ready().await?;
            eventually("the plugin has a queue in every member", async || {
                let (_, metrics) = host.get("/metrics").await?;
                let is_queue = |line: &&str| line.starts_with("workqueue_depth") && line.contains("cluster=");
                ensure!(metrics.lines().filter(is_queue).count() == count, metrics);
                Ok(())
            })
            .await;
            tokio::time::sleep(COOLING).await;
            resident.push(usage::resident_mib(bench.pid()?)?);
        }
        samples.extend(announce(
            Manager::Trimtab,
            vec![(figure::PER_CLUSTER, (resident[1] - resident[0]) / FURTHER as f64)],
        ));
    }
    Ok(samples)
}
