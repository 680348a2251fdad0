//! The garbage collector's decisions.

use serde_json::{Value, json};
use trimtab_plugin_garbage_collector::GarbageCollector;
use trimtab_sdk::testing::{Planned, Scenario};
use trimtab_sdk::{Kind, Verdict};

const WIDGET: Kind = Kind::new("example.com/v1", "Widget");
const PART: Kind = Kind::new("example.com/v1", "Part");

fn cluster() -> Scenario {
    Scenario::new().serving(WIDGET, "widgets", true).serving(PART, "parts", true).serving(
        Kind::new("v1", "Node"),
        "nodes",
        false,
    )
}

fn reference(name: &str) -> Value {
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "name": name, "uid": format!("{name}-uid"), "blockOwnerDeletion": true})
}

fn widget(name: &str, owners: &[&str]) -> Value {
    let owners: Vec<_> = owners.iter().map(|owner| reference(owner)).collect();
    let metadata = json!({"namespace": "ns", "name": name, "uid": format!("{name}-uid"), "ownerReferences": owners});
    json!({"apiVersion": "example.com/v1", "kind": "Widget", "metadata": metadata})
}

fn deleting(mut object: Value, finalizer: &str) -> Value {
    object["metadata"]["deletionTimestamp"] = "2025-01-01T00:00:00Z".into();
    object["metadata"]["finalizers"] = json!(["example.com/other", finalizer]);
    object
}

fn collect(scenario: &Scenario, name: &str) -> Planned {
    scenario.reconcile::<GarbageCollector>(&format!("ns/Widget.v1.example.com/{name}"))
}

fn finish(scenario: &Scenario, name: &str) -> Planned {
    collect(&scenario.clone().controller("garbage-collector-owners"), name)
}

fn found_live(scenario: Scenario, owner: &Value) -> Scenario {
    scenario.outcome(json!({"id": owner["metadata"]["uid"], "state": "succeeded", "object": owner}))
}

#[test]
fn an_object_goes_only_after_each_missing_owner_is_confirmed_gone_and_only_as_it_was_seen() {
    let mut namesake = widget("b", &[]);
    namesake["metadata"]["uid"] = "later".into();
    let planned = collect(&cluster().with(widget("child", &["a", "b"])).with(namesake), "child");
    assert_eq!(planned.summary(), ["confirm-gone Widget ns/a", "confirm-gone Widget ns/b", "delete Widget ns/child"]);
    let delete = planned.action("delete");
    assert_eq!((&delete.after[..], &delete.options), (&[0, 1][..], &json!({"ifUnchanged": true, "tolerate": [404]})));
}

#[test]
fn one_solid_owner_keeps_the_object_which_loses_its_other_references() {
    for kept in
        [widget("kept", &[]), deleting(widget("kept", &[]), "orphan"), deleting(widget("kept", &[]), "x.io/held")]
    {
        let planned = collect(&cluster().with(widget("child", &["gone", "kept"])).with(&kept), "child");
        assert_eq!(planned.summary(), ["confirm-gone Widget ns/gone", "merge-patch Widget ns/child"]);
        assert_eq!(planned.action("merge").body, json!({"metadata": {"ownerReferences": [reference("kept")]}}));
        assert_eq!(planned.action("merge").after, [0]);
        assert!(collect(&cluster().with(widget("child", &["kept"])).with(kept), "child").actions.is_empty());
    }
}

#[test]
fn an_owner_of_an_unreadable_or_unserved_kind_is_never_taken_for_absent() {
    for kind in ["Part", "Unknown"] {
        let mut child = widget("child", &["a"]);
        child["metadata"]["ownerReferences"][0]["kind"] = kind.into();
        let planned = collect(&cluster().unreadable(PART).with(child), "child");
        assert_eq!(planned.summary(), [&format!("confirm-gone {kind} ns/a"), "delete Widget ns/child"]);
        assert_eq!(planned.action("delete").after, [0]);
    }
}

#[test]
fn a_reference_that_no_request_could_follow_changes_nothing() {
    assert!(collect(&cluster().with(widget("child", &["gone", "a/b"])), "child").actions.is_empty());
}

#[test]
fn a_cluster_scoped_owner_is_looked_for_without_a_namespace() {
    let mut child = widget("child", &[]);
    child["metadata"]["ownerReferences"] = json!([{"apiVersion": "v1", "kind": "Node", "name": "n", "uid": "n-uid"}]);
    assert_eq!(collect(&cluster().with(child), "child").summary()[0], "confirm-gone Node n");
}

#[test]
fn an_owner_in_another_namespace_is_absent_but_a_cluster_scoped_dependent_stays() {
    let mut owner = widget("a", &[]);
    owner["metadata"]["namespace"] = "other".into();
    let node =
        json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": "n", "ownerReferences": [reference("a")]}});
    let scenario = cluster().with(owner).with(widget("child", &["a"])).with(&node);
    let warning = "warning OwnerRefInvalidNamespace";
    assert_eq!(collect(&scenario, "child").summary(), [warning, "confirm-gone Widget ns/a", "delete Widget ns/child"]);
    assert_eq!(scenario.reconcile::<GarbageCollector>("Node.v1/n").summary(), [warning]);
    assert!(cluster().with(node).reconcile::<GarbageCollector>("Node.v1/n").actions.is_empty());
}

#[test]
fn a_foreground_deletion_is_checked_live_before_a_dependent_goes() {
    let owner = deleting(widget("a", &[]), "foregroundDeletion");
    let scenario = cluster().with(&owner).with(widget("child", &["a"]));
    assert_eq!(collect(&scenario, "child").summary(), ["get Widget ns/a"]);
    assert_eq!(collect(&found_live(scenario.clone(), &owner), "child").summary(), ["delete Widget ns/child"]);
    assert!(collect(&found_live(scenario.clone(), &deleting(owner, "orphan")), "child").actions.is_empty());
    let failed = scenario.outcome(json!({"id": "a-uid", "state": "failed", "status": {"code": 500}}));
    assert_eq!(collect(&failed, "child").summary(), ["get Widget ns/a"]);
}

#[test]
fn the_foreground_is_passed_on_and_a_cycle_is_broken() {
    let owner = deleting(widget("a", &[]), "foregroundDeletion");
    let scenario = found_live(cluster().with(&owner).with(widget("b", &["a"])), &owner);
    let chain = collect(&scenario.clone().with(widget("c", &["b"])), "b");
    assert_eq!(chain.summary(), ["delete Widget ns/b"]);
    assert_eq!(chain.action("delete").options["propagationPolicy"], "Foreground");

    let cycle = collect(&scenario.with(deleting(widget("a", &["b"]), "foregroundDeletion")), "b");
    assert_eq!(cycle.summary(), ["merge-patch Widget ns/b", "delete Widget ns/b"]);
    assert_eq!(cycle.action("merge").body["metadata"]["ownerReferences"][0]["blockOwnerDeletion"], false);
}

#[test]
fn a_foreground_deletion_waits_only_for_blocking_dependents_even_terminating_ones() {
    let scenario = cluster().with(deleting(widget("a", &[]), "foregroundDeletion"));
    assert!(finish(&scenario.clone().with(deleting(widget("b", &["a"]), "x.io/held")), "a").actions.is_empty());
    let mut loose = widget("b", &["a"]);
    loose["metadata"]["ownerReferences"][0]["blockOwnerDeletion"] = false.into();
    let planned = finish(&scenario.with(loose).unreadable(PART), "a");
    assert_eq!(
        planned.action("merge-patch Widget ns/a").body,
        json!({"metadata": {"finalizers": ["example.com/other"]}})
    );
}

#[test]
fn orphaning_proves_the_cache_fresh_then_releases_each_dependent_and_only_then_the_owner() {
    let scenario = cluster().with(deleting(widget("a", &[]), "orphan")).with(widget("b", &["a", "other"]));
    let first = finish(&scenario, "a");
    assert_eq!((first.summary(), &first.action("remember").after[..]), (vec!["sync * ns"], &[0][..]));

    let scenario = scenario.remembering(&first);
    let second = finish(&scenario, "a");
    assert_eq!(second.summary(), ["merge-patch Widget ns/b", "merge-patch Widget ns/a"]);
    assert_eq!(second.actions[0].body, json!({"metadata": {"ownerReferences": [reference("other")]}}));
    assert_eq!(second.actions[1].after, [0]);

    let blind = finish(&scenario.unreadable(PART), "a");
    assert!(blind.actions.is_empty() && matches!(blind.verdict, Verdict::Retry(_)), "{blind:?}");
}

#[test]
fn two_owners_in_foreground_deletion_are_checked_in_one_run_even_if_one_has_been_before() {
    let [a, b] = ["a", "b"].map(|name| deleting(widget(name, &[]), "foregroundDeletion"));
    let half_checked = found_live(cluster().with_all([&a, &b]).with(widget("child", &["a", "b"])), &a);
    assert_eq!(collect(&half_checked, "child").summary(), ["get Widget ns/a", "get Widget ns/b"]);
    assert_eq!(collect(&found_live(half_checked, &b), "child").summary(), ["delete Widget ns/child"]);
}
