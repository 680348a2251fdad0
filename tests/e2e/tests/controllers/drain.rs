//! Budgets and the collection of Pods, on a real cluster.

use std::collections::BTreeMap;
use std::process::Stdio;

use futures::StreamExt;
use kube::api::WatchEvent;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use trimtab_harness::kinds::{CRD, NODE, POD, POD_DISRUPTION_BUDGET as BUDGET, REPLICA_SET};
use trimtab_harness::plugins::{PluginDir, WIDGET};
use trimtab_harness::workloads::{budget, pod, replica_set, with};
use trimtab_harness::{Behaviour, TestCluster, name_of};

const REASON: &str = "/status/conditions/0/reason";

fn is_healthy(pod: &Value) -> bool {
    let mut conditions = pod["status"]["conditions"].as_array().into_iter().flatten();
    pod["metadata"]["deletionTimestamp"].is_null()
        && conditions.any(|condition| condition["type"] == "Ready" && condition["status"] == "True")
}

/// The fewest healthy Pods at any moment from these up to the creation of the Pod `end`.
async fn fewest_healthy(cluster: &TestCluster, (pods, version): (Vec<Value>, String)) -> usize {
    let mut health: BTreeMap<_, _> = pods.iter().map(|pod| (name_of(pod).to_owned(), is_healthy(pod))).collect();
    let (mut changes, mut fewest) = (cluster.objects(POD).watch_from(&version).await.unwrap(), usize::MAX);
    while !health.contains_key("end") {
        match changes.next().await.unwrap().unwrap() {
            WatchEvent::Added(pod) | WatchEvent::Modified(pod) => health.insert(name_of(&pod).into(), is_healthy(&pod)),
            WatchEvent::Deleted(pod) => health.remove(name_of(&pod)),
            WatchEvent::Bookmark(_) => continue,
            WatchEvent::Error(status) => panic!("the watch failed: {status:?}"),
        };
        fewest = fewest.min(health.values().filter(|healthy| **healthy).count());
    }
    fewest
}

/// Creates Pods that are labelled and named by their controller.
async fn create_owned(cluster: &TestCluster, owner: &Value, count: u32) {
    let name = name_of(owner);
    let reference = json!({"name": name, "uid": owner["metadata"]["uid"], "controller": true});
    let reference = with(reference, json!({"apiVersion": owner["apiVersion"], "kind": owner["kind"]}));
    for at in 0..count {
        let metadata = json!({"metadata": {"ownerReferences": [reference]}});
        cluster.create(POD, with(pod(&format!("{name}-{at}"), name), metadata)).await;
    }
}

#[tokio::test]
async fn kubectl_drains_a_node_without_ever_dipping_below_the_budget() {
    let mut cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour { bind: false, ..Behaviour::default() }).await;
    // Admission taints a new Node, and no node controller runs to lift that.
    let untainted = json!({"spec": {"taints": null}});
    let first = cluster.patch(NODE, "simulated", untainted.clone()).await;
    cluster.start_scheduler().unwrap();
    let _host = cluster.host(&["--controllers=replicaset,disruption"]).await;
    cluster.create(REPLICA_SET, replica_set("web", 4)).await;
    cluster.create(BUDGET, budget("web", json!({"maxUnavailable": "50%"}))).await;
    cluster.wait_for(BUDGET, "web", "/status/disruptionsAllowed", 2).await;
    let before = cluster.objects(POD).snapshot().await.unwrap();
    let mut drain = tokio::process::Command::from(cluster.kubectl(&["drain", "simulated", "--timeout=120s"]));
    let mut drain = drain.stdout(Stdio::null()).stderr(Stdio::piped()).kill_on_drop(true).spawn().unwrap();

    // With nowhere to go, the replacements stay pending, and the last two Pods must stay too.
    let mut complaints = BufReader::new(drain.stderr.take().unwrap()).lines();
    while !complaints.next_line().await.unwrap().expect("an eviction is refused").contains("disruption budget") {}
    cluster.wait_for(BUDGET, "web", "/status/currentHealthy", 2).await;

    cluster.create(NODE, json!({"metadata": {"name": "spare"}, "status": first["status"]})).await;
    cluster.patch(NODE, "spare", untainted).await;
    assert!(drain.wait().await.unwrap().success(), "the drain does not finish");
    cluster.wait_for(BUDGET, "web", "/status/currentHealthy", 4).await;
    let pods = cluster.list(POD, "").await;
    assert_eq!(pods.iter().map(|pod| &pod["spec"]["nodeName"]).collect::<Vec<_>>(), ["spare"; 4]);
    cluster.create(POD, pod("end", "end")).await;
    assert_eq!(fewest_healthy(&cluster, before).await, 2);
}

#[tokio::test]
async fn taking_over_budgets_writes_nothing_and_a_custom_owner_is_followed() {
    let mut cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour::default()).await;
    cluster.install_crd(WIDGET).await;
    let mut versions = cluster.get(CRD, "widgets.example.com").await.unwrap()["spec"]["versions"].take();
    versions[0]["subresources"]["scale"] =
        json!({"specReplicasPath": ".spec.size", "statusReplicasPath": ".status.size"});
    cluster.patch(CRD, "widgets.example.com", json!({"spec": {"versions": versions}})).await;
    let widget = cluster.create(WIDGET, json!({"metadata": {"name": "custom"}, "spec": {"size": 4}})).await;
    create_owned(&cluster, &widget, 3).await;
    let gone = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": "lost", "uid": "lost"}});
    create_owned(&cluster, &gone, 1).await;
    cluster.create(REPLICA_SET, replica_set("web", 3)).await;
    cluster.create(POD, pod("stray", "stray")).await;

    cluster.start_controller_manager(&["replicaset-controller", "disruption-controller"], &[]).unwrap();
    for (name, limit, pointer, value) in [
        ("web", json!({"minAvailable": "50%"}), "/status/currentHealthy", json!(3)),
        ("custom", json!({"maxUnavailable": 3}), "/status/disruptionsAllowed", json!(2)),
        ("stray", json!({"maxUnavailable": 1}), "/status/currentHealthy", json!(1)),
        ("empty", json!({"minAvailable": 1}), "/status/desiredHealthy", json!(1)),
        ("lost", json!({"maxUnavailable": 1}), REASON, json!("SyncFailed")),
    ] {
        cluster.create(BUDGET, budget(name, limit)).await;
        cluster.wait_for(BUDGET, name, pointer, value).await;
    }
    cluster.stop_controller_manager();

    let _host = cluster.host(&["--controllers=disruption"]).await;
    cluster.assert_silent_since(0).await;

    cluster.patch(WIDGET, "custom", json!({"spec": {"size": 3}})).await;
    cluster.delete(POD, "custom-0").await;
    cluster.wait_for(BUDGET, "custom", "/status/expectedPods", 3).await;
    cluster.wait_for(BUDGET, "custom", "/status/disruptionsAllowed", 2).await;
}

#[tokio::test]
async fn a_budget_allows_nothing_while_an_owner_cannot_even_be_looked_up() {
    let cluster = TestCluster::start().await;
    let _node = cluster.node(Behaviour::default()).await;
    let _host = cluster.host(&["--controllers=replicaset,disruption"]).await;
    cluster.create(REPLICA_SET, replica_set("web", 2)).await;
    cluster.create(BUDGET, budget("web", json!({"maxUnavailable": 1}))).await;
    // One kind is not served, and the other has no namespaces.
    for (api_version, kind) in [("example.com/v1", "Unknown"), ("v1", "Node")] {
        cluster.wait_for(BUDGET, "web", "/status/disruptionsAllowed", 1).await;
        let owner = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "web", "uid": "odd"}});
        create_owned(&cluster, &owner, 1).await;
        let failed = cluster.wait_for(BUDGET, "web", REASON, "SyncFailed").await;
        assert_eq!(failed["status"]["disruptionsAllowed"], 0);
        cluster.delete(POD, "web-0").await;
    }
}

#[tokio::test]
async fn pods_that_nobody_else_will_remove_are_collected() {
    let cluster = TestCluster::start().await;
    let plugins = PluginDir::default();
    let config = json!({"terminatedPodThreshold": 2, "periodSeconds": 1, "quarantineSeconds": 2});
    plugins.describe("podgc", json!({"source": {"builtin": "podgc"}, "config": config}));
    for name in ["sound", "lost", "broken"] {
        let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
        cluster.create(NODE, json!({"metadata": {"name": name}, "status": ready})).await;
        cluster.create(POD, with(pod(name, "bound"), json!({"spec": {"nodeName": name}}))).await;
    }
    cluster.delete(POD, "sound").await;
    cluster.delete(POD, "broken").await;
    let _host = cluster.host(&[&plugins.flag(), "--trust-plugin-dir"]).await;
    cluster.assert_silent_since(0).await;

    cluster.delete(NODE, "lost").await;
    let taint = json!({"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"});
    cluster.patch(NODE, "broken", json!({"spec": {"taints": [taint]}})).await;
    cluster.patch_status(NODE, "broken", json!({"conditions": [{"type": "Ready", "status": "Unknown"}]})).await;
    assert_eq!(name_of(&cluster.wait_for_count(POD, "app=bound", 1).await[0]), "sound");

    for name in ["a", "b", "c"] {
        cluster.create(POD, pod(name, "done")).await;
        cluster.patch_status(POD, name, json!({"phase": "Succeeded"})).await;
    }
    assert_eq!(cluster.wait_for_count(POD, "app=done", 2).await.iter().map(name_of).collect::<Vec<_>>(), ["b", "c"]);

    cluster.create(POD, with(pod("held", "held"), json!({"metadata": {"finalizers": ["example.com/hold"]}}))).await;
    cluster.delete(POD, "held").await;
    cluster.wait_for(POD, "held", "/status/phase", "Failed").await;
    cluster.wait_for_count(POD, "app=done", 1).await;
    cluster.assert_silent_since(cluster.settle().await).await;
}
