//! Lists and watches that do not go as usual.

use futures::StreamExt;
use serde_json::json;
use trimtab_harness::faults::WatchFault;
use trimtab_harness::kinds::{CONFIG_MAP, EVENT};
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::workloads::with;
use trimtab_harness::{HOST_USER, Kind, Options, TestCluster};

use super::support::*;

#[tokio::test]
async fn the_cache_stays_right_through_expired_pages_a_forced_relist_and_a_restore_of_etcd() {
    let (mut cluster, dir) = (TestCluster::start_unshared().await, PluginDir::default());
    let create = |number| cluster.create(CONFIG_MAP, json!({"metadata": {"name": format!("c{number}")}}));
    futures::stream::iter(0..501).map(create).buffer_unordered(16).count().await;
    let (proxy, kubeconfig) = proxy(&cluster, HOST_USER).await;
    proxy.set_watch_fault("configmaps", Some(WatchFault::ExpirePages));
    let mut quiet = within(&["default"], reader(CONFIG_MAP));
    let is_new = json!({"fields": [{"key": "metadata.generateName", "operator": "exists"}]});
    quiet["config"]["manifest"]["controllers"][0]["filter"] = is_new;
    load(&dir, "first", quiet.clone());
    load(&dir, "second", with(quiet.clone(), json!({"mode": "shadow"})));
    let mut host = host(&kubeconfig, &dir, &[]).await;
    host.wait_for_line(&["in one piece"]).await;
    wait_for_route(&host, "/metrics", 200, "kind=\"ConfigMap\",plugin=\"first\"} 501\n").await;

    // Leaving shadow mode calls for a fresh list.
    proxy.set_watch_fault("configmaps", Some(WatchFault::RefuseLists));
    dir.describe("second", quiet);
    host.wait_for_line(&["cannot list configmaps"]).await;
    assert_sees(&cluster, &mut host, "first", CONFIG_MAP).await;
    proxy.set_watch_fault("configmaps", None);
    assert_sees(&cluster, &mut host, "second", CONFIG_MAP).await;

    cluster.wipe_etcd().await.unwrap();
    assert_sees(&cluster, &mut host, "first", CONFIG_MAP).await;
    wait_for_route(&host, "/metrics", 200, "kind=\"ConfigMap\",plugin=\"first\"} 1\n").await;
}

#[tokio::test]
async fn events_that_expire_together_all_leave_and_a_kind_without_a_watch_is_named() {
    // Objects share a lease in etcd if they come within a twentieth of their time to live.
    let options = Options { api_server_flags: vec!["--event-ttl=20s".to_owned()], ..Options::default() };
    let (cluster, dir) = (TestCluster::start_with(options).await, PluginDir::default());
    load(&dir, "events", within(&["default"], reader(EVENT)));
    load(&dir, "unwatchable", reader(Kind::cluster_wide("v1", "ComponentStatus", "componentstatuses")));
    let host = host(cluster.kubeconfig(HOST_USER).unwrap(), &dir, &[]).await;
    assert!(wait_for_state(&host, "unwatchable", "WaitingForKinds").await.contains("cannot list and watch"));
    assert_eq!(cluster.count("watch", "componentstatuses"), 0);

    let about = json!({"kind": "Pod", "namespace": "default", "name": "p"});
    let create = |_| cluster.create(EVENT, json!({"metadata": {"generateName": "e-"}, "involvedObject": about}));
    futures::future::join_all((0..50).map(create)).await;
    wait_for_route(&host, "/metrics", 200, "kind=\"Event\",plugin=\"events\"} 50\n").await;
    wait_for_route(&host, "/metrics", 200, "kind=\"Event\",plugin=\"events\"} 0\n").await;
    assert_eq!(cluster.count("list", "events"), 1);
}
