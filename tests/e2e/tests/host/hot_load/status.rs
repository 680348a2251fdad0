//! What a Plugin's status and an object's Events say of a plugin's trouble.

use std::process::Command;

use anyhow::ensure;
use base64::Engine;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, EVENT};
use trimtab_harness::plugins::{PLUGIN, PluginDir, WIDGET, document, stdout};
use trimtab_harness::workloads::with;
use trimtab_harness::{TestCluster, eventually};

use super::support::*;

#[tokio::test]
async fn a_compressed_plugin_with_an_account_waits_for_its_crd_and_its_error_goes_with_the_object() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.install_plugin_crd().await;
    dir.put("probe.wasm", &*PROBE);
    stdout(Command::new("gzip").arg(dir.path().join("probe.wasm")));
    let zipped =
        base64::engine::general_purpose::STANDARD.encode(std::fs::read(dir.path().join("probe.wasm.gz")).unwrap());
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "probe"}, "binaryData": {"probe.wasm.gz": zipped}})).await;
    stdout(&mut cluster.kubectl(&[
        "create",
        "clusterrolebinding",
        "probe",
        "--clusterrole=cluster-admin",
        "--serviceaccount=default:probe",
    ]));
    let more = json!({"source": in_config_map("probe"), "serviceAccount": {"namespace": "default", "name": "probe"}});
    cluster.create(PLUGIN, document("probe", with(probe_spec(json!({"stamp": "one", "panicOn": "bad"})), more))).await;
    let _host = cluster.host(&[]).await;
    wait_for_state(&cluster, "probe", "WaitingForKinds", "Widget").await;
    cluster.install_crd(WIDGET).await;
    wait_for_state(&cluster, "probe", "Active", "").await;

    let bad = cluster.create(WIDGET, json!({"metadata": {"name": "bad"}})).await;
    eventually("the trap is an Event on the object, and the last error", async || {
        let is_it = |event: &Value| {
            (&event["reason"], &event["involvedObject"]["uid"]) == (&json!("PluginFailed"), &bad["metadata"]["uid"])
                && event["message"].to_string().contains("bad is too much")
        };
        ensure!(cluster.list(EVENT, "").await.iter().any(is_it));
        ensure!(cluster.get(PLUGIN, "probe").await.unwrap()["status"]["lastError"].to_string().contains("default/bad"));
        Ok(())
    })
    .await;
    assert_running(&cluster, "one").await;
    assert!(cluster.get(PLUGIN, "probe").await.unwrap()["status"]["lastError"].is_string());
    cluster.delete(WIDGET, "bad").await;
    cluster.wait_for(PLUGIN, "probe", "/status/lastError", Value::Null).await;

    cluster.patch(CONFIG_MAP, "probe", json!({"binaryData": {"probe.wasm.gz": "eA=="}})).await;
    wait_for_state(&cluster, "probe", "LoadFailed", "is not compressed with gzip").await;
}
