//! Handing Nodes, volumes, accounts and certificates from one manager to the other, with every controller running.

use std::time::Duration;

use anyhow::ensure;
use tokio::time::sleep;
use trimtab_harness::populate::{self, KINDS, versions};
use trimtab_harness::{Behaviour, Harness, Manager, TestCluster, eventually};

/// Longer than upstream's slowest start, and than a pass of its node monitor.
const WATCHED: Duration = Duration::from_secs(8);

fn start(harness: &mut Harness, manager: Manager) {
    let mut flags = harness.cluster.controller_flags();
    flags.extend(["--node-monitor-period=1s", "--leader-elect=false", "--kube-api-qps=200"].map(String::from));
    let all: &[_] = if manager == Manager::Upstream { &["*", "bootstrapsigner", "tokencleaner"] } else { &["all"] };
    harness.start_manager(manager, all, &Vec::from_iter(flags.iter().map(String::as_str))).unwrap();
}

async fn take_over(first: Manager, second: Manager) {
    let mut harness = Harness::new(TestCluster::start_complete().await);
    let _node = harness.cluster.node(Behaviour::default()).await;
    start(&mut harness, first);
    populate::the_clusters_own(&harness.cluster).await;
    let mut before = eventually("the cluster is quiet", async || {
        let before = versions(&harness.cluster, &KINDS).await;
        sleep(Duration::from_secs(2)).await;
        ensure!(before == versions(&harness.cluster, &KINDS).await, "it is not");
        Ok(before)
    })
    .await;

    start(&mut harness, second);
    eventually("the manager is at work", async || match harness.host() {
        Ok(host) => host.wait_until_ready().await,
        Err(_) => {
            let has_synced = |line: &str| line.contains("Caches are synced") && line.contains("attach detach");
            ensure!(harness.process()?.log().lines().any(has_synced), "it is not");
            Ok(())
        }
    })
    .await;
    sleep(WATCHED).await;
    let mut after = versions(&harness.cluster, &KINDS).await;
    if second == Manager::Upstream {
        // At each start, it lifts a NoExecute taint and adds it again. And it marks the Pods of a Node that is not ready.
        for name in ["Node /down", "Pod default/waiting"] {
            assert!(before.remove(name).is_some() && after.remove(name).is_some(), "{name} is gone");
        }
    }
    assert_eq!(before, after);
    let log = std::fs::read_to_string(harness.host_log()).unwrap();
    assert!(!log.contains("time limit"), "{log}");
}

#[tokio::test(flavor = "multi_thread")]
async fn taking_a_whole_cluster_over_evicts_detaches_rebinds_and_reissues_nothing() {
    take_over(Manager::Upstream, Manager::Trimtab).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn giving_a_whole_cluster_back_evicts_detaches_rebinds_and_reissues_nothing() {
    take_over(Manager::Trimtab, Manager::Upstream).await;
}
