//! The Namespace controller's decisions.

use std::time::Duration;

use serde_json::{Value, json};
use trimtab_plugin_namespace::Namespaces;
use trimtab_sdk::Kind;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

const WHOLE_PASS: [&str; 3] = ["sync APIResource", "list Pod shop", "list Secret shop"];
const STATUS: &str = "merge-patch Namespace shop status";

fn terminating() -> Scenario {
    let metadata = json!({"name": "shop", "deletionTimestamp": "2020-01-01T00:00:00Z", "annotations": {"a": "b"}});
    let spec = json!({"finalizers": ["kubernetes", "example.com/other"]});
    Scenario::new()
        .with(json!({"apiVersion": "v1", "kind": "Namespace", "metadata": metadata, "spec": spec}))
        .serving(Kind::new("v1", "Pod"), "pods", true)
        .serving(Kind::new("v1", "Secret"), "secrets", true)
        .serving(Kind::new("v1", "Node"), "nodes", false)
}

fn run(scenario: &Scenario) -> Planned {
    scenario.reconcile::<Namespaces>("shop")
}

fn after_grace() -> Scenario {
    terminating().remembering(&run(&terminating())).at(NOW + Duration::from_secs(5))
}

fn listed(kind: &str, held: &[bool]) -> Value {
    let item = |is_held: &bool| {
        let mut metadata = json!({"namespace": "shop", "name": "x"});
        if *is_held {
            (metadata["deletionTimestamp"], metadata["finalizers"]) =
                (json!("2020-01-01T00:00:00Z"), json!(["x.io/hold"]));
        }
        json!({"apiVersion": "v1", "kind": kind, "metadata": metadata})
    };
    json!({"id": format!("list {kind}.v1"), "state": "succeeded", "object": {"items": Vec::from_iter(held.iter().map(item))}})
}

fn refused(id: &str) -> Value {
    json!({"id": id, "state": "tolerated", "status": {"code": 500, "message": "the webhook is down"}})
}

fn after_pass(outcomes: &[Value]) -> Scenario {
    let scenario = after_grace().outcome(json!({"id": "discovery", "state": "succeeded"}));
    outcomes.iter().cloned().fold(scenario, Scenario::outcome)
}

fn true_conditions(planned: &Planned) -> Vec<&str> {
    let conditions = planned.action(STATUS).body["status"]["conditions"].as_array().unwrap();
    assert_eq!(conditions.len(), 5);
    conditions.iter().filter(|it| it["status"] == "True").map(|it| it["message"].as_str().unwrap()).collect()
}

#[test]
fn the_first_pass_waits_five_seconds_from_when_the_deletion_was_seen() {
    let first = run(&terminating());
    assert_eq!((first.summary().len(), first.requeue_after), (0, Some(Duration::from_secs(5))));
    assert!(run(&after_grace().at(NOW + Duration::from_secs(4))).summary().is_empty());
    assert_eq!(run(&after_grace()).summary(), WHOLE_PASS);
}

#[test]
fn nothing_else_is_deleted_while_a_pod_is_left_or_may_be() {
    let secret = listed("Secret", &[false]);
    let planned = run(&after_pass(&[listed("Pod", &[false]), secret.clone()]));
    assert_eq!(planned.summary(), ["sync APIResource", "delete-collection Pod shop", "list Pod shop"]);
    assert_eq!(planned.action("list").after, [1]);

    let held = run(&after_pass(&[listed("Pod", &[true]), secret.clone()]));
    assert_eq!((held.summary(), held.requeue_after), (vec![STATUS], Some(Duration::from_secs(1))));
    let finalizers = "Some content in the namespace has finalizers remaining: x.io/hold in 1 resource instances";
    assert_eq!(true_conditions(&held), ["Some resources are remaining: pods. has 1 resource instances", finalizers]);
    let later = after_grace().remembering(&held).at(NOW + Duration::from_secs(6));
    assert_eq!(run(&later).summary(), WHOLE_PASS[..2]);

    assert_eq!(run(&after_pass(&[refused("list Pod.v1"), secret])).summary(), [STATUS]);
}

#[test]
fn the_rest_goes_after_the_pods_and_a_refused_deletion_is_not_repeated_at_once() {
    assert_eq!(run(&after_pass(&[listed("Pod", &[])])).summary(), WHOLE_PASS);
    let left = [listed("Pod", &[]), listed("Secret", &[false]), refused("delete Secret.v1")];
    assert_eq!(run(&after_pass(&left[..2])).action("delete-collection").summary, "delete-collection Secret shop");
    let planned = run(&after_pass(&left));
    assert_eq!(true_conditions(&planned)[0], "Failed to delete all resource types, 1 remaining: the webhook is down");
}

#[test]
fn a_kind_without_deletecollection_has_its_objects_deleted_singly() {
    let secrets = json!({
        "apiVersion": "trimtab.dev/v1alpha1", "kind": "APIResource", "metadata": {"name": "Secret.v1"}, "group": "",
        "version": "v1", "resourceKind": "Secret", "resource": "secrets", "namespaced": true, "preferred": true,
        "verbs": ["list", "delete"],
    });
    let planned = run(&after_pass(&[listed("Pod", &[]), listed("Secret", &[false])]).with(secrets));
    assert_eq!(planned.action("delete-collection").summary, "delete-collection Secret shop/x");
}

#[test]
fn an_empty_namespace_loses_only_the_controllers_finalizer() {
    let planned = run(&after_pass(&[listed("Pod", &[]), listed("Secret", &[])]));
    assert_eq!(planned.summary(), [STATUS, "replace Namespace shop finalize"]);
    assert!(true_conditions(&planned).is_empty());
    let body = &planned.action("replace").body;
    assert_eq!(
        (&body["spec"]["finalizers"], &body["metadata"]["annotations"]),
        (&json!(["example.com/other"]), &json!({"a": "b"}))
    );
}

#[test]
fn what_is_unknown_keeps_the_namespace() {
    let empty = [listed("Pod", &[]), listed("Secret", &[])];
    let stale = json!({
        "apiVersion": "trimtab.dev/v1alpha1", "kind": "APIGroupVersion", "metadata": {"name": "v1.x.io"},
        "group": "x.io", "version": "v1", "stale": true,
    });
    for scenario in [
        after_pass(&[listed("Pod", &[]), refused("list Secret.v1")]),
        after_pass(&empty).with(stale),
        after_pass(&empty).outcome(refused("discovery")),
    ] {
        let planned = run(&scenario);
        assert_eq!((planned.summary(), true_conditions(&planned).len()), (vec![STATUS], 1));
    }
    let newer = after_pass(&empty).serving(Kind::new("x.io/v1", "Widget"), "widgets", true);
    assert_eq!(run(&newer).summary(), [&WHOLE_PASS[..], &["list Widget shop"]].concat());
}
