//! What the Pod garbage collector decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, deleting, pod};
use trimtab_plugin_podgc::PodGc;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

const NOTHING: [&str; 0] = [];
const FAILED_AND_DELETED: [&str; 2] = ["strategic-patch Pod default/a status", "delete Pod default/a"];

fn seconds(count: u64) -> Duration {
    Duration::from_secs(count)
}

fn node(name: &str, ready: &str, taint: &str) -> Value {
    json!({
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name},
        "spec": {"taints": [{"key": taint, "effect": "NoExecute"}]},
        "status": {"conditions": [{"type": "Ready", "status": ready}]},
    })
}

fn ended(name: &str, age: u64) -> Value {
    pod(name).but(json!({"metadata": {"creationTimestamp": ago(age)}, "status": {"phase": "Succeeded"}}))
}

fn held() -> Value {
    deleting().but(json!({"metadata": {"deletionGracePeriodSeconds": 0, "finalizers": ["example.com/hold"]}}))
}

fn terminated(threshold: i64, pods: impl IntoIterator<Item = Value>) -> Planned {
    let scenario = Scenario::new().config(json!({"terminatedPodThreshold": threshold})).with_all(pods);
    scenario.controller("podgc-terminated").reconcile::<PodGc>("podgc-terminated")
}

fn orphaned(scenario: &Scenario) -> Planned {
    scenario.clone().controller("podgc-orphaned").reconcile::<PodGc>("podgc-orphaned")
}

fn after_quarantine(scenario: &Scenario) -> Planned {
    orphaned(&scenario.clone().remembering(&orphaned(scenario)).at(NOW + seconds(40)))
}

fn stranded(objects: impl IntoIterator<Item = Value>) -> Planned {
    Scenario::new().with_all(objects).controller("podgc-stranded").reconcile::<PodGc>("default/a")
}

#[test]
fn the_excess_of_terminated_pods_goes_evicted_first_then_by_age_then_by_name() {
    let evicted = ended("evicted", 1).but(json!({"status": {"phase": "Failed", "reason": "Evicted"}}));
    let pods = [ended("young", 2), ended("b", 5), ended("a", 5), ended("old", 9), evicted, pod("running")];
    let planned = terminated(2, pods.clone());
    assert_eq!(planned.summary(), ["delete Pod default/evicted", "delete Pod default/old", "delete Pod default/a"]);
    assert_eq!(planned.action("delete").options["gracePeriodSeconds"], 0);
    assert_eq!(terminated(5, pods).summary(), NOTHING);
}

#[test]
fn a_held_pod_is_not_deleted_again_and_costs_no_other_its_place() {
    let pods = [ended("a", 3).but(held()), ended("b", 2), ended("c", 1)];
    assert_eq!(terminated(2, pods.clone()).summary(), NOTHING);
    assert_eq!(terminated(1, pods).summary(), ["delete Pod default/b"]);
}

#[test]
fn without_a_positive_threshold_terminated_pods_are_not_even_read() {
    for (threshold, controllers) in [(1, 3), (0, 2), (-1, 2)] {
        let manifest = Scenario::new().config(json!({"terminatedPodThreshold": threshold})).describe::<PodGc>();
        assert_eq!(manifest.unwrap()["controllers"].as_array().unwrap().len(), controllers);
    }
}

#[test]
fn a_pod_goes_only_after_its_nodes_quarantine_and_a_live_check() {
    let unscheduled = pod("unscheduled").but(json!({"spec": {"nodeName": null}}));
    let housed = pod("housed").but(json!({"spec": {"nodeName": "here"}}));
    let scenario = Scenario::new().with_all([pod("a"), unscheduled, housed, node("here", "False", "other")]);
    let first = orphaned(&scenario);
    assert_eq!((first.summary(), first.requeue_after), (vec![], Some(seconds(40))));
    let early = orphaned(&scenario.clone().remembering(&first).at(NOW + seconds(39)));
    assert_eq!((early.summary(), early.requeue_after), (vec![], Some(seconds(1))));

    let due = after_quarantine(&scenario);
    assert_eq!(due.summary(), [&["confirm-absent Node node"][..], &FAILED_AND_DELETED].concat());
    assert_eq!([&due.actions[1].after, &due.actions[2].after], [&[0], &[0]]);
    let status = &due.actions[1].body["status"];
    assert_eq!([&status["phase"], &status["conditions"][0]["reason"]], ["Failed", "DeletionByPodGC"]);
}

#[test]
fn a_node_that_came_back_gets_a_new_quarantine() {
    let without = Scenario::new().with(pod("a"));
    let back = orphaned(&without.clone().with(node("node", "True", "other")).remembering(&orphaned(&without)));
    let again = orphaned(&without.clone().remembering(&orphaned(&without)).remembering(&back).at(NOW + seconds(60)));
    assert_eq!((again.summary(), again.requeue_after), (vec![], Some(seconds(40))));
}

#[test]
fn an_orphan_that_has_ended_keeps_its_phase_and_a_held_one_is_left_in_peace() {
    let planned = after_quarantine(&Scenario::new().with(ended("a", 1)));
    assert_eq!(planned.summary(), ["confirm-absent Node node", "delete Pod default/a"]);
    assert_eq!(after_quarantine(&Scenario::new().with(ended("a", 1).but(held()))).summary(), NOTHING);
}

#[test]
fn a_binding_to_an_impossible_name_does_not_hold_up_other_orphans() {
    let odd = pod("odd").but(json!({"spec": {"nodeName": "no/node"}}));
    let planned = after_quarantine(&Scenario::new().with_all([odd, ended("a", 1)]));
    assert_eq!(planned.summary(), ["confirm-absent Node node", "delete Pod default/a"]);
}

#[test]
fn the_loss_of_many_nodes_fits_the_memo() {
    let lost = |at: u32| pod(&format!("p{at}")).but(json!({"spec": {"nodeName": format!("{at:0253}")}}));
    let memo = orphaned(&Scenario::new().with_all((0..1000).map(lost))).memo.unwrap();
    assert!((200 << 10..256 << 10).contains(&memo.len()), "{}", memo.len());
}

#[test]
fn a_terminating_pod_goes_only_if_its_node_is_both_unready_and_out_of_service() {
    const OUT: &str = "node.kubernetes.io/out-of-service";
    let on = |ready, taint| stranded([pod("a").but(deleting()), node("node", ready, taint)]);
    assert_eq!(on("False", OUT).summary(), FAILED_AND_DELETED);
    assert_eq!(on("Unknown", OUT).summary(), FAILED_AND_DELETED);
    assert_eq!(on("True", OUT).summary(), NOTHING);
    assert_eq!(on("False", "other").summary(), NOTHING);
    assert_eq!(stranded([pod("a").but(deleting())]).summary(), NOTHING);
    assert_eq!(stranded([pod("a"), node("node", "False", OUT)]).summary(), NOTHING);
}

#[test]
fn an_unscheduled_terminating_pod_is_failed_once() {
    let unscheduled = pod("a").but(json!({"spec": {"nodeName": null}})).but(held());
    assert_eq!(stranded([unscheduled.clone()]).summary(), ["strategic-patch Pod default/a status"]);
    assert_eq!(stranded([unscheduled.but(json!({"status": {"phase": "Failed"}}))]).summary(), NOTHING);
}

#[test]
fn a_deletion_that_the_api_server_is_finishing_is_helped_only_after_a_period() {
    let going = |since| {
        let metadata = json!({"deletionTimestamp": ago(since), "deletionGracePeriodSeconds": 0});
        stranded([pod("a").but(json!({"metadata": metadata, "spec": {"nodeName": null}}))])
    };
    assert_eq!((going(1).summary(), going(1).requeue_after), (vec![], Some(seconds(19))));
    assert_eq!(going(20).summary(), FAILED_AND_DELETED);
}
