//! Member clusters that join and leave. The host's own control plane stands for them, under other names.

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, SECRET};
use trimtab_harness::plugins::{PluginDir, stdout};
use trimtab_harness::workloads::with;
use trimtab_harness::{TestCluster, TestHost, checkout, eventually};

fn flattened_kubeconfig(cluster: &TestCluster) -> Value {
    serde_json::from_str(&stdout(&mut cluster.kubectl(&["config", "view", "--flatten", "--raw", "-o=json"]))).unwrap()
}

async fn register(cluster: &TestCluster, name: &str, kubeconfig: &Value) {
    let metadata = json!({"name": format!("{name}-kubeconfig"), "labels": {"cluster.x-k8s.io/cluster-name": name}});
    cluster.create(SECRET, json!({"metadata": metadata, "stringData": {"value": kubeconfig.to_string()}})).await;
}

async fn wait_for_metric(host: &TestHost, words: &[&str], is_there: bool) {
    eventually(&format!("a series with {words:?}: {is_there}"), async || {
        let (_, metrics) = host.get("/metrics").await?;
        ensure!(metrics.lines().any(|line| words.iter().all(|word| line.contains(word))) == is_there, metrics);
        Ok(())
    })
    .await
}

#[tokio::test]
async fn a_plugin_of_the_first_release_runs_in_the_members_that_its_selector_picks() {
    let (home, member, dir) = (TestCluster::start().await, TestCluster::start().await, PluginDir::default());
    let frozen = |file: &str| std::fs::read(checkout("tests/frozen/0.1.0").join(file)).unwrap();
    let mut document: Value = serde_saphyr::from_slice(&frozen("plugins/expiry.yaml")).unwrap();
    dir.put("expiry.wasm", frozen("plugins/expiry.wasm"));
    dir.describe("expiry", with(document["spec"].take(), json!({"clusters": {"matchLabels": {"tier": "edge"}}})));
    let mut expired = serde_saphyr::from_slice::<Value>(&frozen("cases/expired.yaml")).unwrap()["objects"][0].take();
    expired["metadata"] = json!({"name": "old", "labels": {"example.com/ttl-seconds": "0"}});
    for cluster in [&home, &member] {
        cluster.create(CONFIG_MAP, expired.clone()).await;
    }
    let mut host = home.host(&[&dir.flag(), "--cluster-secrets=default"]).await;
    register(&home, "east", &flattened_kubeconfig(&member)).await;
    wait_for_metric(&host, &["trimtab_cluster_ready{cluster=\"east\"} 1"], true).await;
    assert_eq!(member.list(CONFIG_MAP, "example.com/ttl-seconds").await.len(), 1);

    home.patch(SECRET, "east-kubeconfig", json!({"metadata": {"labels": {"tier": "edge"}}})).await;
    member.wait_for_count(CONFIG_MAP, "example.com/ttl-seconds", 0).await;
    wait_for_metric(&host, &["trimtab_reconciles_total", "expiry", "cluster=\"east\""], true).await;
    home.delete(SECRET, "east-kubeconfig").await;
    host.wait_for_line(&["east", "has left"]).await;
    wait_for_metric(&host, &["cluster=\"east\""], false).await;
    assert_eq!(home.list(CONFIG_MAP, "example.com/ttl-seconds").await.len(), 1);
}

#[tokio::test]
async fn a_kubeconfig_from_a_secret_runs_no_command_and_reads_no_file() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    let (mark, mut host) =
        (dir.path().join("ran"), cluster.host(&["--controllers=replicaset", "--cluster-secrets=default"]).await);
    let exec = json!({"apiVersion": "client.authentication.k8s.io/v1", "command": "touch", "args": [mark]});
    for (name, part, members, words) in [
        ("exec", "user", json!({"exec": exec}), "could run a command"),
        (
            "provider",
            "user",
            json!({"auth-provider": {"name": "gcp", "config": {"cmd-path": "touch"}}}),
            "could run a command",
        ),
        ("token", "user", json!({"tokenFile": mark}), "tokenFile names a local file"),
        ("key", "user", json!({"client-key": mark}), "client-key names a local file"),
        ("certificate", "user", json!({"client-certificate": mark}), "client-certificate names a local file"),
        ("authority", "cluster", json!({"certificate-authority": mark}), "certificate-authority names a local file"),
    ] {
        let mut kubeconfig = flattened_kubeconfig(&cluster);
        let entry = &mut kubeconfig[format!("{part}s")][0][part];
        *entry = with(entry.take(), members);
        register(&cluster, name, &kubeconfig).await;
        host.wait_for_line(&[&format!("default/{name}-kubeconfig"), words]).await;
        wait_for_metric(&host, &[&format!("trimtab_cluster_ready{{cluster=\"{name}\"}} 0")], true).await;
    }
    assert!(!mark.exists());
    assert_eq!(host.get("/readyz").await.unwrap().0, 200);
}
