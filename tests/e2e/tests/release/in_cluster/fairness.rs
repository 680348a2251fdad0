//! Where API Priority and Fairness puts a user's requests.

use anyhow::ensure;
use trimtab_harness::{Kind, TestCluster, eventually};

use super::tools::NAMESPACE;

const LEVEL: Kind =
    Kind::cluster_wide("flowcontrol.apiserver.k8s.io/v1", "PriorityLevelConfiguration", "prioritylevelconfigurations");

/// Waits until the API server says that it gives this request of the user's this priority level.
pub async fn assert_level(cluster: &TestCluster, user: &str, request: &str, level: &str) {
    let (method, path) = request.split_once(' ').unwrap();
    eventually(&format!("{request} of {user} is in {level}"), async || {
        // A request is classified after impersonation, and before it is authorized or read.
        let request = http::Request::builder().method(method).uri(path).header("Impersonate-User", user);
        let reply = cluster.client().send(request.body(Vec::new().into())?).await?;
        let uid = reply.headers().get("X-Kubernetes-PF-PriorityLevel-UID").and_then(|uid| uid.to_str().ok());
        let levels = cluster.list(LEVEL, "").await;
        let actual = levels.iter().find(|it| it["metadata"]["uid"].as_str() == uid).map(trimtab_harness::name_of);
        ensure!(actual == Some(level), "it is in {actual:?}");
        Ok(())
    })
    .await;
}

/// Asserts that the host's Leases are protected, and that its other requests rank with kube-controller-manager's.
pub async fn assert_ranks_as_a_controller_manager(cluster: &TestCluster, host: &str) {
    let leases = format!("/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases");
    for request in [format!("GET {leases}/any"), format!("PUT {leases}/any"), format!("POST {leases}")] {
        assert_level(cluster, host, &request, "leader-election").await;
    }
    let elsewhere = "PUT /apis/coordination.k8s.io/v1/namespaces/default/leases/any";
    for request in ["POST /api/v1/namespaces/default/pods", "GET /api/v1/nodes", "GET /apis/apps/v1", elsewhere] {
        assert_level(cluster, host, request, "workload-high").await;
    }
    assert_level(cluster, &format!("system:serviceaccount:{NAMESPACE}:other"), "GET /api/v1/nodes", "workload-low")
        .await;
}
