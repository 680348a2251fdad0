//! Plugins that cannot be loaded, or are too large.

use anyhow::ensure;
use futures::StreamExt;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, EVENT};
use trimtab_harness::plugins::{self, PLUGIN, PluginDir, stdout, trimtab};
use trimtab_harness::replicas::LEASE;
use trimtab_harness::{HOST_USER, TestCluster, eventually, memory_bytes};

use super::support::*;

#[tokio::test]
async fn a_host_that_starts_without_one_of_its_plugins_is_not_ready_until_it_has_it() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    load(&dir, "broken", reader(CONFIG_MAP));
    dir.put("broken.yaml", "spec: [");
    let mut host = cluster.spawn_host(HOST_USER, &[&dir.flag(), "--trust-plugin-dir"]);
    wait_for_route(&host, "/readyz", 503, "broken is LoadFailed").await;
    load(&dir, "broken", reader(CONFIG_MAP));
    host.ready().await;
    dir.put("broken.yaml", "spec: [");
    wait_for_state(&host, "broken", "LoadFailed").await;
    assert_eq!(host.get("/readyz").await.unwrap().0, 200, "the earlier version goes on");
}

#[tokio::test]
async fn a_replica_that_cannot_compile_a_plugin_says_so_leaves_its_lease_and_tries_again() {
    let (cluster, cache) = (TestCluster::start().await, tempfile::tempdir().unwrap());
    cluster.install_plugin_crd().await;
    cluster.apply(&stdout(&mut trimtab(&["inspect", "replicaset", "--document"])));
    let election = ["--leader-elect-resource-namespace=default", "--leader-elect-retry-period=200ms"];
    let cache = format!("--cache-dir={}", cache.path().display());
    let unable = cluster.host(&[&election[..], &[&cache, "--compile-timeout=1ms"]].concat()).await;
    let ready = "/status/conditions/0/reason";
    cluster.wait_for(PLUGIN, "replicaset", ready, "LoadFailed").await;
    cluster.wait_for(LEASE, "trimtab-replicaset", "/spec/holderIdentity", "").await;
    assert!(cluster.list(EVENT, "").await.iter().any(|event| event["reason"] == "LoadFailed"));

    let mut able = cluster.host(&election).await;
    cluster.wait_for(PLUGIN, "replicaset", ready, "Active").await;
    able.process.signal(rustix::process::Signal::TERM).unwrap();
    cluster.wait_for(PLUGIN, "replicaset", ready, "LoadFailed").await;

    stdout(&mut trimtab(&["inspect", "replicaset", &cache]));
    wait_for_state(&unable, "replicaset", "Active").await;
}

#[tokio::test]
async fn a_huge_spec_is_refused_unparsed_and_the_memory_of_a_burst_goes_back() {
    const MIB: usize = 1 << 20;
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.install_plugin_crd().await;
    let labelled = json!({"labels": [{"key": "absent", "operator": "exists"}]});
    let mut caching = reader(CONFIG_MAP);
    caching["config"]["manifest"]["controllers"][0]["filter"] = labelled;
    load(&dir, "caching", caching);
    let host = host(cluster.kubeconfig(HOST_USER).unwrap(), &dir, &[]).await;
    let (peak, idle) = (memory_bytes(&host, "VmHWM"), memory_bytes(&host, "RssAnon"));

    let spec = json!({"source": {"builtin": "job"}, "config": {"values": vec![json!([0]); 100_000]}});
    cluster.create(PLUGIN, plugins::document("huge", spec)).await;
    assert!(wait_for_state(&host, "huge", "LoadFailed").await.contains("20000 values"));
    assert!(memory_bytes(&host, "VmHWM") < peak + 16 * MIB);

    // What stays lies among what goes, so the heap cannot simply shrink.
    let create = async |number: usize| {
        let (stays, data) = (number.is_multiple_of(2), Value::from("x".repeat(100_000)));
        let labels = json!({"stays": stays.to_string()});
        let metadata = json!({"generateName": "c-", "labels": labels});
        cluster.create(CONFIG_MAP, json!({"metadata": metadata, "data": {"a": (!stays).then_some(data)}})).await;
    };
    futures::stream::iter(0..601).map(create).buffered(4).count().await;
    let wait_for_memory = async |is_right: &dyn Fn(usize) -> bool| {
        eventually("the host's memory has changed", async || {
            ensure!(is_right(memory_bytes(&host, "RssAnon")), "it has {} bytes", memory_bytes(&host, "RssAnon"));
            Ok(())
        })
        .await;
    };
    wait_for_memory(&|bytes| bytes > idle + 24 * MIB).await;
    kubectl(&cluster, "delete --raw /api/v1/namespaces/default/configmaps?labelSelector=stays%3Dfalse");
    wait_for_memory(&|bytes| bytes < idle + 10 * MIB).await;
}
