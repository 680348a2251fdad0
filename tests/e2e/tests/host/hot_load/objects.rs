//! Plugin objects: status, modes and candidates.

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, EVENT, POD, REPLICA_SET};
use trimtab_harness::plugins::{self, PLUGIN, WIDGET, complaint, stdout, trimtab};
use trimtab_harness::{TestCluster, eventually, workloads};

use super::support::*;

#[tokio::test]
async fn a_plugin_object_goes_through_its_modes_and_a_rollback_and_says_so() {
    let cluster = cluster_with_widgets().await;
    let host = cluster.host(&[]).await;
    cluster.install_plugin_crd().await;
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}})).await;
    let spec = workloads::with(
        probe_spec(json!({"stamp": "one"})),
        json!({"source": in_config_map("code"), "mode": "shadow"}),
    );
    cluster.create(PLUGIN, plugins::document("probe", spec)).await;
    wait_for_state(&cluster, "probe", "LoadFailed", "cannot read the ConfigMap default/code").await;

    cluster.create(CONFIG_MAP, config_map("code", &PROBE)).await;
    stdout(&mut cluster.kubectl(&["wait", "--for=condition=Ready", "plugin/probe", "--timeout=120s"]));
    cluster.wait_for(PLUGIN, "probe", "/status/shadow/sample/0", "default/w: apply ConfigMap default/w").await;
    assert!(cluster.writes().iter().all(|write| ["plugins/status", "events"].contains(&&*write.resource)));
    let table = stdout(&mut cluster.kubectl(&["get", "plugins"]));
    assert_eq!(
        table.split_whitespace().skip(6).take(5).collect::<Vec<_>>(),
        ["probe", "shadow", "True", "Shadowing", "one"]
    );
    let two_sources = r#"{"spec": {"source": {"builtin": "job"}}}"#;
    assert!(
        complaint(&mut cluster.kubectl(&["patch", "plugin/probe", "--type=merge", "-p", two_sources]))
            .contains("exactly one")
    );

    cluster.patch(PLUGIN, "probe", json!({"spec": {"mode": "active"}})).await;
    cluster.wait_for(CONFIG_MAP, "w", "/data/stamp", "one").await;
    let good =
        cluster.wait_for(PLUGIN, "probe", "/status/lastGood/config/stamp", "one").await["status"]["digest"].clone();

    cluster.patch(PLUGIN, "probe", json!({"spec": {"config": {"stamp": "two", "panicOn": "w"}}})).await;
    let status = wait_for_state(&cluster, "probe", "RolledBack", "w is too much for version two").await;
    assert_eq!((&status["digest"], &status["version"]), (&good, &json!("one")));
    eventually("the rollback is an event", async || {
        ensure!(
            cluster
                .list(EVENT, "")
                .await
                .iter()
                .any(|event| event["reason"] == "RolledBack" && event["type"] == "Warning")
        );
        Ok(())
    })
    .await;

    // A new host has none of the old one's files, and finds the last good version through status.
    drop(host);
    let cache = tempfile::tempdir().unwrap();
    let _host = cluster.host(&[&format!("--cache-dir={}", cache.path().display())]).await;
    assert_running(&cluster, "one").await;

    cluster.patch(PLUGIN, "probe", json!({"spec": {"config": {"panicOn": null}, "mode": "paused"}})).await;
    assert_eq!(wait_for_state(&cluster, "probe", "Paused", "").await["conditions"][1]["status"], "False");
    let settled = cluster.settle().await;
    cluster.create(WIDGET, json!({"metadata": {"name": "while-paused"}})).await;
    cluster.assert_silent_since(settled).await;
    cluster.patch(PLUGIN, "probe", json!({"spec": {"mode": "active"}})).await;
    cluster.wait_for(CONFIG_MAP, "while-paused", "/data/stamp", "two").await;

    cluster.delete(PLUGIN, "probe").await;
    eventually("nobody watches Widgets", async || {
        ensure!(open_watches(&cluster, "widgets").await == 0, "somebody does");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn a_candidate_with_a_planted_bug_is_shown_to_differ_and_writes_nothing() {
    let cluster = TestCluster::start().await;
    cluster.install_plugin_crd().await;
    cluster.apply(&stdout(&mut trimtab(&["inspect", "replicaset", "--document"])));
    cluster.create(CONFIG_MAP, config_map("next", &plugins::build("trimtab-broken-plugin"))).await;
    cluster.patch(PLUGIN, "replicaset", json!({"spec": {"candidate": in_config_map("next")}})).await;
    let _host = cluster.host(&[]).await;
    let comparison = async |is_ready: fn(&Value) -> bool| {
        eventually("the comparison is reported", async || {
            let comparison = cluster.get(PLUGIN, "replicaset").await.unwrap()["status"]["candidate"].take();
            ensure!(is_ready(&comparison), "it is {comparison}");
            Ok(comparison)
        })
        .await
    };

    cluster.create(REPLICA_SET, workloads::replica_set("web", 3)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 3).await;
    assert_eq!(comparison(|comparison| comparison["compared"].as_u64() >= Some(2)).await["differed"], 0);

    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": 1}})).await;
    cluster.wait_for_count(POD, "", 1).await;
    let sample = comparison(|comparison| comparison["differed"].as_u64() >= Some(1)).await["sample"].to_string();
    assert!(sample.contains("default/web: action 0: nothing instead of"), "{sample}");
    cluster.settle().await;
    assert_eq!((cluster.count("create", "pods"), cluster.count("delete", "pods")), (3, 2), "each was sent once");
}
