//! What sets a ReplicationController apart from a ReplicaSet, whose tests cover the shared logic.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, controlled_by, pod};
use trimtab_plugin_replicationcontroller::ReplicationControllers;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Planned, Scenario};

fn controller(replicas: usize) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "ReplicationController",
        "metadata": {"namespace": "default", "name": "web", "generation": 1},
        "spec": {"replicas": replicas, "selector": {"app": "web"}, "template": {"metadata": {"labels": {"app": "web"}}}},
    })
}

fn decide(objects: impl IntoIterator<Item = Value>) -> Planned {
    Scenario::new().with_all(objects).reconcile::<ReplicationControllers>("default/web")
}

#[test]
fn new_pods_name_it_as_their_controller() {
    let planned = decide([controller(2)]);
    assert_eq!(planned.summary(), ["create Pod default/"; 2]);
    let owners = &planned.actions[0].body["metadata"]["ownerReferences"];
    assert_eq!(*owners, controlled_by(&controller(2))["metadata"]["ownerReferences"]);
}

#[test]
fn its_selector_is_a_plain_map() {
    let other = pod("other").but(json!({"metadata": {"labels": {"app": "db"}}}));
    assert_eq!(
        decide([controller(1), pod("a"), other]).summary(),
        ["confirm ReplicationController default/web", "strategic-patch Pod default/a"],
    );
}

#[test]
fn it_counts_its_pods_and_then_is_silent() {
    let owned = pod("a").but(controlled_by(&controller(1)));
    let planned = decide([controller(1), owned.clone()]);
    let patch = planned.action("merge-patch ReplicationController default/web status").body.clone();
    assert_eq!([&patch["status"]["replicas"], &patch["status"]["availableReplicas"]], [1, 1]);
    assert_eq!(decide([controller(1).but(patch), owned]).actions, []);
}

#[test]
fn its_events_come_from_the_replication_controller() {
    let manifest = Scenario::new().describe::<ReplicationControllers>().unwrap();
    assert_eq!(manifest["controllers"][0]["eventSource"], "replication-controller");
}
