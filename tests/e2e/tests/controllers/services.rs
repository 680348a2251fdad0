//! Endpoints and slices come to rest, as counted by the API server.

use std::collections::BTreeSet;

use anyhow::ensure;
use futures::{StreamExt, stream};
use serde_json::{Value, json};
use trimtab_harness::kinds::{ENDPOINT_SLICE, ENDPOINTS, NODE, POD, SERVICE};
use trimtab_harness::workloads::{self, with};
use trimtab_harness::{TestCluster, eventually, name_of};

const FLAGS: &[&str] = &["--controllers=endpoints,endpointslice"];

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

fn readiness(status: &str) -> Value {
    json!({ "conditions": [{ "type": "Ready", "status": status }] })
}

/// Creates ready Pods of `web` on the Node `node`, with two requests each.
async fn start_pods(cluster: &TestCluster, count: usize) {
    let start = async |number: usize| {
        let (name, ip) = (format!("p{number}"), format!("10.1.{}.{}", number / 200, number % 200 + 1));
        cluster.create(POD, with(workloads::pod(&name, "web"), json!({ "spec": { "nodeName": "node" } }))).await;
        let status = json!({ "phase": "Running", "podIP": ip, "podIPs": [{ "ip": ip }] });
        cluster.patch_status(POD, &name, with(status, readiness("True"))).await;
    };
    cluster.create(NODE, json!({ "metadata": { "name": "node" } })).await;
    stream::iter(0..count).for_each_concurrent(8, start).await;
}

/// Waits until the slices hold this many ready endpoints, and returns them.
async fn wait_for_slices(cluster: &TestCluster, ready: usize) -> Vec<Value> {
    eventually(&format!("the slices hold {ready} ready endpoints"), async || {
        let slices = cluster.list(ENDPOINT_SLICE, "kubernetes.io/service-name=web").await;
        let endpoints = slices.iter().flat_map(|slice| list(&slice["endpoints"]));
        let found = endpoints.filter(|endpoint| endpoint["conditions"]["ready"] == true).count();
        ensure!(found == ready, "they hold {found}");
        Ok(slices)
    })
    .await
}

/// Waits for truncated Endpoints that do not list the Pod `absent`, and returns the first Pod that they do list.
async fn wait_for_truncated(cluster: &TestCluster, absent: &str) -> String {
    eventually("the Endpoints are truncated and up to date", async || {
        let endpoints = cluster.get(ENDPOINTS, "web").await.unwrap_or_default();
        let addresses = list(&endpoints["subsets"][0]["addresses"]).iter();
        let names: Vec<_> = addresses.filter_map(|address| address["targetRef"]["name"].as_str()).collect();
        ensure!(names.len() == 1000 && !names.contains(&absent), "they list {} Pods", names.len());
        assert_eq!(endpoints["subsets"][0]["notReadyAddresses"], Value::Null);
        assert_eq!(endpoints["metadata"]["annotations"]["endpoints.kubernetes.io/over-capacity"], "truncated");
        Ok(names[0].to_owned())
    })
    .await
}

#[tokio::test]
async fn a_service_over_1200_pods_has_truncated_endpoints_and_full_slices_and_then_is_silent() {
    let cluster = TestCluster::start().await;
    start_pods(&cluster, 1200).await;
    let _host = cluster.host(FLAGS).await;
    cluster.create(SERVICE, workloads::service("web")).await;

    let slices = wait_for_slices(&cluster, 1200).await;
    assert_eq!(Vec::from_iter(slices.iter().map(|slice| list(&slice["endpoints"]).len())), [100; 12]);
    let endpoints = slices.iter().flat_map(|slice| list(&slice["endpoints"]));
    assert_eq!(BTreeSet::from_iter(endpoints.map(|endpoint| endpoint["addresses"][0].as_str())).len(), 1200);
    let mut first = wait_for_truncated(&cluster, "").await;
    assert_eq!(cluster.settle().await, 12 + 1);

    for failed in 1..=3 {
        cluster.patch_status(POD, &first, readiness("False")).await;
        first = wait_for_truncated(&cluster, &first).await;
        wait_for_slices(&cluster, 1200 - failed).await;
    }
    let settled = cluster.settle().await;
    assert_eq!([cluster.count("patch", "endpoints"), cluster.count("patch", "endpointslices")], [3, 3]);
    cluster.assert_silent_since(settled).await;
}

#[tokio::test]
async fn a_headless_service_without_ports_is_written_once_whatever_wakes_it() {
    let cluster = TestCluster::start().await;
    start_pods(&cluster, 3).await;
    let host = cluster.host(FLAGS).await;
    let portless = json!({ "spec": { "clusterIP": "None", "ports": null } });
    cluster.create(SERVICE, with(workloads::service("web"), portless)).await;
    wait_for_slices(&cluster, 3).await;
    cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/2/nodeName", "node").await;
    let settled = cluster.settle().await;
    assert_eq!(settled, 2);

    cluster.patch(POD, "p0", json!({ "metadata": { "labels": { "unselected": "x" } } })).await;
    cluster.patch_status(NODE, "node", readiness("True")).await;
    cluster.assert_silent_since(settled).await;
    drop(host);
    let _host = cluster.host(FLAGS).await;
    cluster.assert_silent_since(settled).await;
}

#[tokio::test]
async fn at_the_start_endpoints_without_a_service_are_deleted_unless_they_are_a_lock() {
    let cluster = TestCluster::start().await;
    let lock = json!({ "name": "lock", "annotations": { "control-plane.alpha.kubernetes.io/leader": "{}" } });
    for metadata in [lock, json!({ "name": "leftover" })] {
        cluster
            .create(
                ENDPOINTS,
                with(json!({ "metadata": metadata }), json!({ "metadata": { "labels": { "old": "" } } })),
            )
            .await;
    }
    let _host = cluster.host(FLAGS).await;
    let left = cluster.wait_for_count(ENDPOINTS, "old", 1).await;
    assert_eq!(left[0]["metadata"]["name"], "lock");
    assert_eq!(cluster.settle().await, 1);
}

/// kube-controller-manager reacts to none of these.
#[tokio::test]
async fn a_phase_a_lost_slice_and_a_deleted_node_are_each_followed() {
    let cluster = TestCluster::start().await;
    start_pods(&cluster, 2).await;
    let _host = cluster.host(FLAGS).await;
    cluster.create(SERVICE, workloads::service("web")).await;
    cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/1/targetRef/name", "p1").await;
    wait_for_slices(&cluster, 2).await;

    cluster.patch_status(POD, "p1", json!({ "phase": "Failed" })).await;
    cluster.wait_for(ENDPOINTS, "web", "/subsets/0/addresses/1", Value::Null).await;
    let slices = wait_for_slices(&cluster, 1).await;

    let disown = json!({ "metadata": { "labels": { "kubernetes.io/service-name": null } } });
    cluster.patch(ENDPOINT_SLICE, name_of(&slices[0]), disown).await;
    let second = wait_for_slices(&cluster, 1).await.remove(0);
    assert_ne!(name_of(&second), name_of(&slices[0]));

    cluster
        .patch(ENDPOINT_SLICE, name_of(&second), json!({ "metadata": { "finalizers": ["example.com/hold"] } }))
        .await;
    cluster.delete(ENDPOINT_SLICE, name_of(&second)).await;
    assert_eq!(wait_for_slices(&cluster, 2).await.len(), 2);

    cluster.delete(NODE, "node").await;
    let slices = wait_for_slices(&cluster, 1).await;
    assert!(slices.iter().all(|slice| list(&slice["endpoints"]).is_empty() != (name_of(slice) == name_of(&second))));
}
