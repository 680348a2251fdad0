//! A plugin that follows a script, and a proxy to put faults in its way.

use std::sync::LazyLock;

use anyhow::ensure;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value, json};
use trimtab_harness::faults::Proxy;
use trimtab_harness::plugins::{self, PluginDir, stdout};
use trimtab_harness::{Kind, TestCluster, TestHost, eventually};

static SCRIPTED: LazyLock<Vec<u8>> = LazyLock::new(|| plugins::build("trimtab-hostile-plugin"));

/// The spec of a plugin that logs each object of a kind, and then sends the script's requests.
pub fn scripted(kind: Kind, script: Value) -> Value {
    let target = json!({"apiVersion": kind.api_version, "kind": kind.name});
    let write = |step: &Value| {
        let member = |name: &str| step.get(name).unwrap_or(&target[name]).clone();
        json!({"apiVersion": member("apiVersion"), "kind": member("kind"), "subresource": step["subresource"], "verbs": [step["verb"]]})
    };
    let manifest = json!({
        "manifestVersion": 1, "name": "scripted", "version": "1",
        "reads": [target],
        "writes": script.as_array().unwrap().iter().map(write).collect::<Vec<_>>(),
        "controllers": [{"name": "scripted", "target": target, "retry": {"initialMs": 200, "maxMs": 200}}],
    });
    json!({"config": {"vice": "follows-a-script", "manifest": manifest, "script": script}})
}

pub fn reader(kind: Kind) -> Value {
    scripted(kind, json!([]))
}

/// The same spec, granted everything in these namespaces.
pub fn within(namespaces: &[&str], mut spec: Value) -> Value {
    let rule = json!({"apiGroup": "*", "kind": "*", "verbs": ["watch", "get", "create", "patch", "delete"]});
    spec["grant"] = json!({"namespaces": namespaces, "rules": [rule]});
    spec
}

pub fn load(dir: &PluginDir, name: &str, spec: Value) {
    dir.put(&format!("{name}.yaml"), plugins::document(name, spec).to_string());
    dir.put(&format!("{name}.wasm"), &*SCRIPTED);
}

/// Starts a host that trusts the folder, and waits until it is ready.
pub async fn host(kubeconfig: &std::path::Path, dir: &PluginDir, flags: &[&str]) -> TestHost {
    let mut host = TestHost::spawn(kubeconfig, &[&[&dir.flag(), "--trust-plugin-dir"], flags].concat());
    host.ready().await;
    host
}

/// A proxy that acts as this user, and the kubeconfig that leads to it.
pub async fn proxy(cluster: &TestCluster, user: &str) -> (Proxy, std::path::PathBuf) {
    let kubeconfig = Kubeconfig::read_from(cluster.kubeconfig(user).unwrap()).unwrap();
    let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await.unwrap();
    (config.proxy_url, config.default_retry) = (None, false);
    let (proxy, file) = (Proxy::start(config.try_into().unwrap()).await.unwrap(), cluster.dir().join("proxy.json"));
    std::fs::write(&file, proxy.kubeconfig()).unwrap();
    (proxy, file)
}

pub fn kubectl(cluster: &TestCluster, command: &str) -> String {
    stdout(&mut cluster.kubectl(&command.split_whitespace().collect::<Vec<_>>()))
}

pub async fn wait_for_route(host: &TestHost, route: &str, code: u16, words: &str) {
    eventually(&format!("{route} answers {code} with {words:?}"), async || {
        let answer = host.get(route).await?;
        ensure!(answer.0 == code && answer.1.contains(words), "it answers {answer:?}");
        Ok(())
    })
    .await;
}

/// Waits until the host has a plugin in this state, and returns the message of its Ready condition.
pub async fn wait_for_state(host: &TestHost, name: &str, state: &str) -> String {
    eventually(&format!("{name} is {state}"), async || {
        let status: Value = serde_json::from_str(&host.get("/debug/v1/status").await?.1)?;
        let plugin = status["items"].as_array().into_iter().flatten().find(|plugin| plugin["name"] == name);
        ensure!(plugin.is_some_and(|plugin| plugin["state"] == state), "it is {plugin:?}");
        Ok(plugin.map(|plugin| plugin["status"]["conditions"][0]["message"].to_string()).unwrap_or_default())
    })
    .await
}

/// Shows that a plugin sees changes: it logs a new object.
pub async fn assert_sees(cluster: &TestCluster, host: &mut TestHost, plugin: &str, kind: Kind) {
    let created = cluster.create(kind, json!({"metadata": {"generateName": "new-"}})).await;
    host.wait_for_line(&[&format!("plugin={plugin} "), "saw", trimtab_harness::name_of(&created)]).await;
}

pub async fn wait_for_requests(cluster: &TestCluster, verb: &str, resource: &str, count: usize) {
    eventually(&format!("the host has sent {count} of {verb} {resource}"), async || {
        ensure!(cluster.count(verb, resource) >= count, "it has sent {}", cluster.count(verb, resource));
        Ok(())
    })
    .await;
}
