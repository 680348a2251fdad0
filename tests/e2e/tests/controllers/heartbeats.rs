//! Whatever happens to the host, a Node whose kubelet runs is never marked unreachable, and one that has died is.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::time::Duration;

use anyhow::Context;
use futures::StreamExt;
use kube::api::{Patch, WatchEvent};
use rustix::process::Signal;
use serde_json::json;
use tokio::time::sleep;
use trimtab_harness::faults::{WatchFault, proxy_for};
use trimtab_harness::kinds::{LEASE, NODE};
use trimtab_harness::storage::{node, readiness};
use trimtab_harness::{
    Behaviour, Collection, HOST_USER, TestCluster, TestHost, compile_cache, eventually, host_binary, name_of,
};
use trimtab_local::{Host, NODE_NAME, Node, SILENT};
use trimtab_toolchain::tools::FAKETIME;

const FLAGS: [&str; 4] = [
    "--controllers=node-lifecycle",
    "--leader-elect=false",
    "--node-monitor-period=250ms",
    "--node-monitor-grace-period=5s",
];
/// Time enough for the monitor to give up on a Node.
const LONG: Duration = Duration::from_secs(7);
const NODES: [&str; 3] = ["first", "second", "third"];

async fn start_nodes(cluster: &TestCluster) -> Node {
    for name in NODES {
        cluster.create(NODE, node(name)).await;
    }
    start_kubelets(cluster).await
}

async fn start_kubelets(cluster: &TestCluster) -> Node {
    cluster.node(Behaviour { heartbeat: Some(Duration::from_millis(500)), ..Behaviour::IDLE }).await
}

async fn silence(cluster: &TestCluster, name: &str) {
    cluster.patch(NODE, name, json!({"metadata": {"labels": {SILENT: ""}}})).await;
}

/// Shows that the monitor is at work, by a Node that dies. Nothing here would turn a wrong mark back.
async fn assert_only_the_dead_are_marked(cluster: &TestCluster) {
    silence(cluster, NODES[0]).await;
    cluster.wait_for(NODE, NODES[0], "/status/conditions/0/status", "Unknown").await;
    let mut marked = cluster.list(NODE, "").await;
    marked.retain(|node| node["status"]["conditions"][0]["status"] != "True");
    assert_eq!(Vec::from_iter(marked.iter().map(name_of)), [NODES[0]]);
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stalled_or_lagging_lease_watch_marks_no_healthy_node() {
    let cluster = TestCluster::start().await;
    let (_kubelets, (proxy, kubeconfig)) = (start_nodes(&cluster).await, proxy_for(&cluster).await);
    let mut host = TestHost::spawn(&kubeconfig, &FLAGS);
    host.ready().await;
    for fault in [WatchFault::Silence, WatchFault::Lag(Duration::from_secs(8))] {
        proxy.set_watch_fault("leases", Some(fault));
        sleep(2 * LONG).await;
    }
    let (_, metrics) = host.get("/metrics").await.unwrap();
    assert!(metrics.contains("verb=\"sync\""), "the monitor never doubted its cache:\n{metrics}");
    assert_only_the_dead_are_marked(&cluster).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_frozen_host_marks_no_healthy_node() {
    let cluster = TestCluster::start().await;
    let kubelets = start_nodes(&cluster).await;
    let mut host = cluster.host(&FLAGS).await;
    sleep(Duration::from_secs(1)).await;
    // As when a whole cluster's machines are paused: the host wakes a moment before the kubelets do.
    host.process.signal(Signal::STOP).unwrap();
    drop(kubelets);
    sleep(LONG).await;
    host.process.signal(Signal::CONT).unwrap();
    sleep(Duration::from_secs(1)).await;
    let _kubelets = start_kubelets(&cluster).await;
    assert_only_the_dead_are_marked(&cluster).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_stepped_clock_marks_no_healthy_node() {
    let cluster = TestCluster::start().await;
    let _kubelets = start_nodes(&cluster).await;
    let [offset, program, log] = ["offset", "stepped-host", "host.log"].map(|name| cluster.dir().join(name));
    let library = FAKETIME.ensure().unwrap().join("../lib/faketime/libfaketime.so.1");
    let script = format!(
        "#!/bin/sh\nexport LD_PRELOAD={library:?} FAKETIME_TIMESTAMP_FILE={offset:?} FAKETIME_CACHE_DURATION=1\n\
         export DONT_FAKE_MONOTONIC=1 NO_FAKE_STAT=1\nexec {:?} \"$@\"\n",
        host_binary()
    );
    fs::write(&offset, "+0").unwrap();
    fs::write(&program, script).unwrap();
    fs::set_permissions(&program, fs::Permissions::from_mode(0o700)).unwrap();
    let cache = format!("--cache-dir={}", compile_cache().display());
    let flags = [&FLAGS[..], &[&cache]].concat();
    let mut host = Host::spawn(&program, cluster.kubeconfig(HOST_USER).unwrap(), &flags, Some(&log)).unwrap();
    host.wait_until_ready().await.unwrap();

    // One Node's own clock runs backwards, from long ago.
    let leases = Collection::new(cluster.client(), LEASE, Some("kube-node-lease"));
    eventually("the Node has a Lease", async || leases.get(NODES[1]).await?.context("it has none")).await;
    silence(&cluster, NODES[1]).await;
    let backwards = async {
        for year in (1000..2000).rev() {
            let renewed = Patch::Merge(json!({"spec": {"renewTime": format!("{year}-01-01T00:00:00.000000Z")}}));
            leases.patch(NODES[1], &renewed).await.unwrap();
            sleep(Duration::from_millis(500)).await;
        }
    };
    let stepping = async {
        for step in ["-30d", "+30d"] {
            fs::write(&offset, step).unwrap();
            sleep(Duration::from_secs(2)).await;
        }
        assert_only_the_dead_are_marked(&cluster).await;
    };
    tokio::select! { () = backwards => unreachable!(), () = stepping => {} }
    let marked = cluster.get(NODE, NODES[0]).await.unwrap()["status"]["conditions"][0]["lastTransitionTime"].take();
    let ahead = marked.as_str().unwrap().parse::<jiff::Timestamp>().unwrap().duration_since(jiff::Timestamp::now());
    assert!(ahead.as_hours() > 29 * 24, "the host's clock was not stepped: {marked}");
}

#[tokio::test(flavor = "multi_thread")]
async fn with_all_nodes_silent_none_is_ever_tainted_for_eviction() {
    let cluster = TestCluster::start().await;
    let _kubelets = start_nodes(&cluster).await;
    let mut changes = cluster.objects(NODE).watch().await.unwrap();
    let _host = cluster.host(&[&FLAGS[..], &["--node-eviction-rate=100"]].concat()).await;
    // Kubelets renew at different moments, so the Nodes are marked one by one.
    let all = [&NODES[..], &[NODE_NAME]].concat();
    for name in &all {
        silence(&cluster, name).await;
        sleep(Duration::from_millis(300)).await;
    }
    for name in &all {
        cluster.wait_for(NODE, name, "/spec/taints/0/key", "node.kubernetes.io/unreachable").await;
    }
    sleep(Duration::from_secs(1)).await;
    let end = cluster.patch(NODE, NODE_NAME, json!({"metadata": {"labels": {SILENT: null}}})).await;
    while let Some(Ok(WatchEvent::Added(node) | WatchEvent::Modified(node))) = changes.next().await {
        assert!(!node["spec"].to_string().contains("NoExecute"), "{node}");
        if node["metadata"]["resourceVersion"] == end["metadata"]["resourceVersion"] {
            break;
        }
    }

    // Once most are back, the one that stays away is evicted after all.
    for name in &all[1..] {
        cluster.patch(NODE, name, json!({"metadata": {"labels": {SILENT: null}}})).await;
        cluster.patch_status(NODE, name, readiness("True")).await;
    }
    cluster.wait_for(NODE, NODES[0], "/spec/taints/1/effect", "NoExecute").await;
}
