//! The probe plugin, and ways to see what it did.

use std::sync::LazyLock;

use anyhow::ensure;
use base64::Engine;
use serde_json::{Value, json};
use trimtab_harness::kinds::CONFIG_MAP;
use trimtab_harness::plugins::{self, PLUGIN, WIDGET};
use trimtab_harness::{TestCluster, eventually};

pub static PROBE: LazyLock<Vec<u8>> = LazyLock::new(|| plugins::build("trimtab-probe-plugin"));

/// What the probe asks for, in `default`.
pub fn grant() -> Value {
    json!({"namespaces": ["default"], "rules": [
        {"apiGroup": "example.com", "kind": "Widget", "verbs": ["watch"]},
        {"kind": "ConfigMap", "verbs": ["watch", "create", "patch"]},
    ]})
}

pub fn probe_spec(config: Value) -> Value {
    json!({"config": config, "grant": grant()})
}

pub async fn cluster_with_widgets() -> TestCluster {
    let cluster = TestCluster::start().await;
    cluster.install_crd(WIDGET).await;
    cluster
}

/// Shows that this version of the probe is at work: it stamps a new Widget.
pub async fn assert_running(cluster: &TestCluster, stamp: &str) {
    let widget = cluster.create(WIDGET, json!({"metadata": {"generateName": "w-"}})).await;
    cluster.wait_for(CONFIG_MAP, trimtab_harness::name_of(&widget), "/data/stamp", stamp).await;
}

pub fn config_map(name: &str, component: &[u8]) -> Value {
    json!({"metadata": {"name": name}, "binaryData": {"plugin.wasm": base64::engine::general_purpose::STANDARD.encode(component)}})
}

pub fn in_config_map(name: &str) -> Value {
    json!({"configMap": {"namespace": "default", "name": name}})
}

/// Waits until the Plugin's current spec is in this state, with these words in its message.
pub async fn wait_for_state(cluster: &TestCluster, name: &str, reason: &str, words: &str) -> Value {
    eventually(&format!("{name} is {reason} with {words:?}"), async || {
        let mut plugin = cluster.get(PLUGIN, name).await.unwrap();
        let ready = &plugin["status"]["conditions"][0];
        let is_current = ready["observedGeneration"] == plugin["metadata"]["generation"];
        ensure!(
            is_current && ready["reason"] == reason && ready["message"].as_str().unwrap().contains(words),
            "{}",
            plugin["status"]
        );
        Ok(plugin["status"].take())
    })
    .await
}

/// How many watches of this resource the API server is serving.
pub async fn open_watches(cluster: &TestCluster, resource: &str) -> u32 {
    let metrics =
        cluster.client().request_text(http::Request::get("/metrics").body(Vec::new()).unwrap()).await.unwrap();
    let marks = ["apiserver_longrunning_requests{", &format!(",resource=\"{resource}\""), "verb=\"WATCH\""];
    let lines = metrics.lines().filter(|line| marks.iter().all(|mark| line.contains(mark)));
    lines.map(|line| line.rsplit(' ').next().unwrap().parse::<u32>().unwrap()).sum()
}
