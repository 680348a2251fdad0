//! A cluster to install into, and what an installed host must achieve there.

use anyhow::Context;
use serde_json::{Value, json};
use trimtab_harness::kinds::{
    ENDPOINT_SLICE, ENDPOINTS, JOB, NAMESPACE as NAMESPACES, POD, REPLICA_SET, REPLICATION_CONTROLLER, SERVICE,
};
use trimtab_harness::workloads::{self, with};
use trimtab_harness::{Collection, Kind, Options, TestCluster, eventually};
use trimtab_local::{Behaviour, Node};
use trimtab_toolchain::BUILTIN_PLUGINS;

use super::container::items;
use super::tools::NAMESPACE;

/// Who the host is, when a manifest's account is named `trimtab`.
pub const ACCOUNT: &str = "system:serviceaccount:trimtab-system:trimtab";

/// A cluster whose only controller is the real one for StatefulSets, and whose namespace admits only restricted Pods.
/// As on OpenShift, owner references take rights of their own.
pub async fn cluster() -> (TestCluster, Node) {
    let api_server_flags = vec!["--enable-admission-plugins=OwnerReferencesPermissionEnforcement".into()];
    let options = Options { audited_users: vec![ACCOUNT.into()], api_server_flags, ..Options::default() };
    let mut cluster = TestCluster::start_with(options).await;
    cluster.start_controller_manager(&["statefulset"], &[]).unwrap();
    let labels = json!({"pod-security.kubernetes.io/enforce": "restricted"});
    cluster.create(NAMESPACES, json!({"metadata": {"name": NAMESPACE, "labels": labels}})).await;
    let node = cluster.node(Behaviour::default()).await;
    (cluster, node)
}

/// Waits for one of the host's Pods.
pub async fn pod(cluster: &TestCluster, name: &str) -> Value {
    let pods = Collection::new(cluster.client(), POD, Some(NAMESPACE));
    eventually(&format!("the Pod {name} exists"), async || pods.get(name).await?.context("it does not")).await
}

/// Gives the built-in controllers work in `default`, down to adopting and deleting, and waits until it is done.
pub async fn converge(cluster: &TestCluster) {
    cluster.create(POD, workloads::pod("orphan", "web")).await;
    cluster.create(SERVICE, workloads::service("web")).await;
    // Watches have no order between kinds. A host that saw the set first would fill it, and might delete the orphan.
    cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/0/targetRef/name", "orphan").await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 3)).await;
    cluster.create(REPLICATION_CONTROLLER, workloads::replication_controller("old", 2)).await;
    cluster.create(JOB, workloads::job("batch", 3, 2)).await;

    let selector = json!({"matchLabels": {"app": "web"}});
    let others = [
        (
            "deployment",
            "apps/v1",
            "Deployment",
            "deployments",
            workloads::replica_set("rolled", 2),
            "/status/availableReplicas",
            2,
        ),
        (
            "daemonset",
            "apps/v1",
            "DaemonSet",
            "daemonsets",
            with(workloads::replica_set("agent", 1), json!({"spec": {"replicas": null}})),
            "/status/numberReady",
            1,
        ),
        (
            "disruption",
            "policy/v1",
            "PodDisruptionBudget",
            "poddisruptionbudgets",
            json!({"metadata": {"name": "web"}, "spec": {"maxUnavailable": 1, "selector": selector}}),
            "/status/expectedPods",
            3,
        ),
    ];
    for (plugin, api_version, name, plural, object, pointer, count) in others {
        if BUILTIN_PLUGINS.contains(&plugin) {
            let kind = Kind::namespaced(api_version, name, plural);
            let created = cluster.create(kind, object).await;
            cluster.wait_for(kind, trimtab_harness::name_of(&created), pointer, count).await;
        }
    }

    cluster.wait_for(REPLICATION_CONTROLLER, "old", "/status/readyReplicas", 2).await;
    cluster.wait_for(JOB, "batch", "/status/succeeded", 3).await;
    cluster.wait_for(POD, "orphan", "/metadata/ownerReferences/0/name", "web").await;
    scale_web(cluster, 3).await;
    scale_web(cluster, 2).await;
}

/// Scales the ReplicaSet of [`converge`], and waits until its Pods, Endpoints and slices have followed.
pub async fn scale_web(cluster: &TestCluster, replicas: usize) {
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": replicas}})).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/readyReplicas", replicas).await;
    cluster.wait_for_count(POD, "app=web", replicas).await;
    eventually("the Service has an address for each Pod", async || {
        let endpoints = cluster.get(ENDPOINTS, "web").await.unwrap_or_default();
        let slices = cluster.list(ENDPOINT_SLICE, "kubernetes.io/service-name=web").await;
        let in_slices = slices.iter().flat_map(|slice| items(&slice["endpoints"])).count();
        let counts = [items(&endpoints["subsets"][0]["addresses"]).count(), in_slices];
        anyhow::ensure!(counts == [replicas; 2], "its Endpoints and slices have {counts:?}");
        Ok(())
    })
    .await;
}

/// Asserts that the host has made requests, and that the API server allowed them all.
pub fn assert_nothing_was_denied(cluster: &TestCluster) {
    let requests = cluster.requests();
    assert!(requests.iter().any(|request| request.verb == "create" && request.resource == "pods"));
    let denied: Vec<_> = requests.iter().filter(|request| [401, 403].contains(&request.code)).collect();
    assert!(denied.is_empty(), "{denied:#?}");
}

/// Whether RBAC lets a user do this, given as for `kubectl auth can-i`.
pub fn may(cluster: &TestCluster, user: &str, request: &str) -> bool {
    let output = cluster.kubectl(&["auth", "can-i", "--as", user]).args(request.split(' ')).output().unwrap();
    assert!(output.stdout.starts_with(b"yes") || output.stdout.starts_with(b"no"), "{output:?}");
    output.status.success()
}
