//! ReplicaFailure shows why Pods cannot be made now, and writing it does not feed the retries.

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{NAMESPACE, REPLICA_SET, RESOURCE_QUOTA};
use trimtab_harness::{Request, TestCluster, eventually, workloads};

async fn wait_for_cause(cluster: &TestCluster, words: &str) -> Value {
    eventually(&format!("ReplicaFailure says {words:?}"), async || {
        let condition = cluster.get(REPLICA_SET, "web").await.unwrap()["status"]["conditions"][0].clone();
        ensure!(condition["message"].as_str().is_some_and(|message| message.contains(words)), "it is {condition}");
        assert_eq!([&condition["type"], &condition["reason"]], ["ReplicaFailure", "FailedCreate"]);
        Ok(condition)
    })
    .await
}

async fn enforce(cluster: &TestCluster, level: &str) {
    let labels = json!({ "pod-security.kubernetes.io/enforce": level });
    cluster.patch(NAMESPACE, "default", json!({ "metadata": { "labels": labels } })).await;
}

#[tokio::test]
async fn the_condition_follows_its_cause_with_one_write_for_each() {
    let cluster = TestCluster::start().await;
    let none = json!({ "pods": "0" });
    cluster.create(RESOURCE_QUOTA, json!({ "metadata": { "name": "quota" }, "spec": { "hard": none } })).await;
    cluster.patch_status(RESOURCE_QUOTA, "quota", json!({ "hard": none, "used": none })).await;
    let _host = cluster.host(&["--controllers=replicaset"]).await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 3)).await;
    let first = wait_for_cause(&cluster, "exceeded quota").await;

    // Pod security is checked before quota.
    enforce(&cluster, "restricted").await;
    let second = wait_for_cause(&cluster, "violates PodSecurity").await;
    assert_eq!(second["lastTransitionTime"], first["lastTransitionTime"]);

    // Each refusal names another Pod, which is no new cause. The pauses grow until they pass for silence.
    cluster.settle().await;
    let accepted = |request: &&Request| request.resource == "replicasets/status" && request.code == 200;
    assert_eq!(cluster.writes().iter().filter(accepted).count(), 2);
    let attempts = cluster.count("create", "pods");
    assert!(attempts < 20, "{attempts} attempts are more than a doubling back-off allows");

    cluster.delete(RESOURCE_QUOTA, "quota").await;
    enforce(&cluster, "privileged").await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 3).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/conditions", Value::Null).await;
}
