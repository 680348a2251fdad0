//! What goes wrong in setting the host up gets one message that says what it is.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use serde_json::{Value, json};
use trimtab_harness::kinds::{CLUSTER_ROLE, CLUSTER_ROLE_BINDING, REPLICA_SET};
use trimtab_harness::{HOST_USER, Options, RESTRICTED_USER, TestCluster, TestHost, eventually, workloads};

const REPLICA_SETS: &[&str] = &["--controllers=replicaset"];

/// Asserts that the host gives up with one error, which contains these words, and returns its whole log.
async fn assert_refuses(kubeconfig: &Path, flags: &[&str], words: &[&str]) -> String {
    let mut host = TestHost::spawn(kubeconfig, flags);
    let status = host.process.wait().await.unwrap();
    assert!(status.code().is_some_and(|code| code != 0), "{status}");
    let log = host.process.log();
    let errors: Vec<&str> = log.lines().filter(|line| line.starts_with("error: ")).collect();
    let [error] = errors[..] else { panic!("expected one error: {errors:?}") };
    for word in words {
        assert!(error.contains(word), "{word:?} is missing from {error:?}");
    }
    for noise in ["panicked", "backtrace", "WARN", "ERROR"] {
        assert!(!log.contains(noise), "the log has more than the one message");
    }
    log
}

fn edited_kubeconfig(cluster: &TestCluster, pointer: &str, value: Value) -> PathBuf {
    let mut kubeconfig = read_kubeconfig(cluster);
    *kubeconfig.pointer_mut(pointer).unwrap() = value;
    let path = cluster.dir().join("edited.kubeconfig");
    fs::write(&path, kubeconfig.to_string()).unwrap();
    path
}

fn read_kubeconfig(cluster: &TestCluster) -> Value {
    serde_json::from_slice(&fs::read(cluster.kubeconfig(HOST_USER).unwrap()).unwrap()).unwrap()
}

async fn without_api_server() -> TestCluster {
    TestCluster::start_with(Options { defer_api_server: true, ..Options::default() }).await
}

async fn allow(cluster: &TestCluster, role: &str, verbs: &[&str], resources: &[&str]) {
    let rule = json!({ "apiGroups": ["", "apps"], "resources": resources, "verbs": verbs });
    cluster.create(CLUSTER_ROLE, json!({ "metadata": { "name": role }, "rules": [rule] })).await;
    let binding = json!({
        "metadata": { "name": role },
        "roleRef": { "kind": "ClusterRole", "name": role },
        "subjects": [{ "kind": "User", "name": RESTRICTED_USER }],
    });
    cluster.create(CLUSTER_ROLE_BINDING, binding).await;
}

async fn wait_for_retries(cluster: &TestCluster, verb: &str) {
    eventually("the host has tried three times", async || {
        anyhow::ensure!(cluster.count(verb, "pods") >= 3, "it has not");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn a_missing_or_unparsable_kubeconfig_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("config");
    let words = ["kubeconfig", path.to_str().unwrap()];
    assert_refuses(&path, REPLICA_SETS, &words).await;
    for contents in ["clusters: [", "", "just words", "apiVersion: v1\nkind: Config\ncurrent-context: absent\n"] {
        fs::write(&path, contents).unwrap();
        assert_refuses(&path, REPLICA_SETS, &words).await;
    }
}

#[tokio::test]
async fn a_misspelt_field_of_a_kubeconfig_is_named_without_its_value() {
    let cluster = without_api_server().await;
    let kubeconfig = edited_kubeconfig(&cluster, "/users/0/user", json!({"tokn": "hush", "as:hush": null}));
    let mut host = TestHost::spawn(&kubeconfig, REPLICA_SETS);
    host.wait_for_line(&["edited.kubeconfig", "unknown field users.user.tokn"]).await;
    assert_eq!(host.lines_with(&["hush"]), [""; 0]);
}

#[tokio::test]
async fn an_unknown_controller_is_named_beside_the_known_ones_without_waiting_for_a_server() {
    let cluster = without_api_server().await;
    let flags = ["--controllers=job,replicant"];
    assert_refuses(cluster.kubeconfig(HOST_USER).unwrap(), &flags, &["replicant", "replicaset", "endpoints"]).await;
}

#[tokio::test]
async fn a_wrong_token_or_certificate_authority_ends_the_host() {
    let cluster = TestCluster::start().await;
    let kubeconfig = edited_kubeconfig(&cluster, "/users/0/user/token", "a-wrong-secret".into());
    let log = assert_refuses(&kubeconfig, REPLICA_SETS, &["credentials"]).await;
    assert!(!log.contains("a-wrong-secret"));

    let authority = "/clusters/0/cluster/certificate-authority-data";
    let foreign = read_kubeconfig(&without_api_server().await).pointer(authority).unwrap().clone();
    assert_refuses(&edited_kubeconfig(&cluster, authority, foreign), REPLICA_SETS, &["certificate"]).await;
}

#[tokio::test]
async fn a_denied_read_or_write_is_logged_once_and_retried_until_it_is_allowed() {
    let cluster = TestCluster::start().await;
    allow(&cluster, "all-but-pods", &["*"], &["replicasets", "replicasets/status", "events"]).await;
    cluster.create(REPLICA_SET, workloads::replica_set("one", 2)).await;
    cluster.create(REPLICA_SET, workloads::replica_set("two", 2)).await;
    let mut host = cluster.spawn_host(RESTRICTED_USER, REPLICA_SETS);

    let denied_read = ["list", "pods", "RBAC"];
    host.wait_for_line(&denied_read).await;
    wait_for_retries(&cluster, "list").await;
    assert_eq!(host.lines_with(&["pods"]).len(), 1);
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);
    assert_ne!(host.get("/readyz").await.unwrap().0, 200);
    assert_eq!(cluster.writes(), []);

    allow(&cluster, "read-pods", &["get", "list", "watch"], &["pods"]).await;
    host.ready().await;
    let denied_write = ["create", "pods"];
    host.wait_for_line(&denied_write).await;
    for name in ["one", "two"] {
        cluster.wait_for(REPLICA_SET, name, "/status/conditions/0/type", "ReplicaFailure").await;
    }
    wait_for_retries(&cluster, "create").await;

    allow(&cluster, "write-pods", &["create"], &["pods"]).await;
    for name in ["one", "two"] {
        cluster.wait_for(REPLICA_SET, name, "/status/replicas", 2).await;
    }
    assert_eq!(host.lines_with(&denied_write).len(), 1);
}

#[tokio::test]
async fn an_api_server_that_is_not_up_yet_is_waited_for() {
    let waiting = ["waiting for the API server"];
    let mut cluster = without_api_server().await;
    let mut host = cluster.spawn_host(HOST_USER, REPLICA_SETS);
    host.wait_for_line(&waiting).await;
    tokio::time::sleep(Duration::from_secs(1)).await;
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);
    assert_ne!(host.get("/readyz").await.unwrap().0, 200);

    cluster.start_api_server().await.unwrap();
    host.ready().await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 1)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 1).await;
    assert_eq!(host.lines_with(&waiting).len(), 1);
}
