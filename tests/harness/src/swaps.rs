//! Swapping plugins over and over while they have work in hand.

use std::time::Duration;

use anyhow::ensure;
use serde_json::json;
use trimtab_local::Behaviour;
use trimtab_local::kinds::{JOB, POD, REPLICA_SET};

use crate::plugins::{self, PluginDir};
use crate::{TestCluster, TestHost, eventually, workloads};

const PLUGINS: [&str; 2] = ["replicaset", "job"];
const COMPLETIONS: u32 = 6;

/// Swaps each of two plugins `rounds` times between two builds, each time with a ReplicaSet
/// scaling and Jobs running. Panics unless every count is exact. `after_round` may measure.
pub async fn swap_under_load(rounds: usize, mut after_round: impl FnMut(usize, &TestHost)) {
    let builds = PLUGINS
        .map(|name| plugins::build(&format!("trimtab-plugin-{name}")))
        .map(|build| [plugins::rebuilt(&build, 1), build]);
    let cluster = TestCluster::start().await;
    let _node =
        cluster.node(Behaviour { finish_after: Some(Duration::from_millis(100)), ..Behaviour::default() }).await;
    let dir = PluginDir::default();
    let host = cluster.host(&[&dir.flag(), "--trust-plugin-dir", "--kube-api-qps=30", "--kube-api-burst=1"]).await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 0)).await;

    let (mut replicas, mut creates, mut deletes) = (0usize, 0, 0);
    for round in 0..=rounds {
        // The throttle keeps this work going until the swap has come.
        let wanted = if round % 2 == 0 { 14 } else { 2 };
        (creates, deletes) =
            (creates + usize::saturating_sub(wanted, replicas), deletes + replicas.saturating_sub(wanted));
        replicas = wanted;
        let job = format!("job-{round}");
        cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": wanted}})).await;
        cluster.create(JOB, workloads::job(&job, COMPLETIONS, 3)).await;
        for (name, builds) in PLUGINS.iter().zip(&builds) {
            dir.put(&format!("{name}.wasm"), &builds[round % 2]);
        }
        eventually("both plugins have been swapped", async || {
            let loads = PLUGINS.map(|name| host.lines_with(&[&format!("plugin={name}}}"), "loaded", "digest"]).len());
            ensure!(loads == [round + 1; 2], "they were loaded {loads:?} times");
            Ok(())
        })
        .await;

        cluster.wait_for(REPLICA_SET, "web", "/status/replicas", wanted).await;
        let status = &cluster.wait_for(JOB, &job, "/status/conditions/1/type", "Complete").await["status"];
        assert!(status["succeeded"] == COMPLETIONS && status["failed"].is_null(), "{status}");
        after_round(round, &host);
        // With nothing piling up in the cluster, what grows in the host is a leak.
        cluster.delete(JOB, &job).await;
        for pod in cluster.list(POD, &format!("job-name={job}")).await {
            cluster.delete(POD, crate::name_of(&pod)).await;
        }
    }
    cluster.settle().await;
    let expected = (creates + (rounds + 1) * COMPLETIONS as usize, deletes);
    assert_eq!((cluster.count("create", "pods"), cluster.count("delete", "pods")), expected);
    cluster.wait_for_count(POD, "", replicas).await;
}
