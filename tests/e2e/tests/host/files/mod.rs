//! Files as people and their tools write them, and credentials as they are renewed.

mod documents;
mod kubeconfigs;
mod renewal;

use std::path::{Path, PathBuf};

use serde_json::{Value, json};
use trimtab_harness::TestCluster;
use trimtab_harness::plugins::stdout;

/// Replaces a file of the cluster's folder by a rename.
fn put(cluster: &TestCluster, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
    let (aside, file) = (cluster.dir().join(format!("{name}.new")), cluster.dir().join(name));
    std::fs::write(&aside, content).and_then(|()| std::fs::rename(aside, &file)).unwrap();
    file
}

/// A kubeconfig for the cluster's folder, with this user.
fn kubeconfig(cluster: &TestCluster, user: Value) -> Value {
    json!({
        "current-context": "main",
        "contexts": [{"name": "main", "context": {"cluster": "here", "user": "me"}}],
        "clusters": [{"name": "here", "cluster": {"server": cluster.url(), "certificate-authority": "ca.crt"}}],
        "users": [{"name": "me", "user": user}],
    })
}

fn token_of(kubeconfig: &Path) -> String {
    let kubeconfig: Value = serde_json::from_slice(&std::fs::read(kubeconfig).unwrap()).unwrap();
    kubeconfig["users"][0]["user"]["token"].as_str().unwrap().to_owned()
}

/// A user whose exec plugin runs this script.
fn exec(script: &str) -> Value {
    let version = "client.authentication.k8s.io/v1";
    json!({"exec": {"apiVersion": version, "command": "sh", "args": ["-c", script], "interactiveMode": "Never"}})
}

fn credential(status: Value) -> String {
    json!({"apiVersion": "client.authentication.k8s.io/v1", "kind": "ExecCredential", "status": status}).to_string()
}

/// Runs kubectl as the admin, with these words.
fn kubectl(cluster: &TestCluster, words: &str) -> String {
    stdout(&mut cluster.kubectl(&words.split(' ').collect::<Vec<_>>()))
}
