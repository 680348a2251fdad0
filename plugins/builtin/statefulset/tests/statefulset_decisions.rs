//! The StatefulSet controller's decisions, where the scenarios cannot compare them with upstream's.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, controlled_by, deleting, pod, ready};
use trimtab_plugin_common::revision;
use trimtab_plugin_statefulset::StatefulSets;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Planned, Scenario};

fn template(image: &str) -> Value {
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main", "image": image}]}})
}

/// Its status says that it is converged on `db-a`, whose image is `a`.
fn set(spec: Value) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "StatefulSet",
        "metadata": {"namespace": "default", "name": "db", "generation": 1},
        "spec": json!({"replicas": 2, "selector": {"matchLabels": {"app": "web"}}, "template": template("a")}).but(spec),
        "status": {"observedGeneration": 1, "currentRevision": "db-a", "updateRevision": "db-a"},
    })
}

fn revision(name: &str, image: &str) -> Value {
    let metadata = json!({"namespace": "default", "name": name, "labels": {"app": "web"}});
    let (data, number) = (revision::data(&template(image)), image.as_bytes()[0]);
    json!({"apiVersion": "apps/v1", "kind": "ControllerRevision", "metadata": metadata, "data": data, "revision": number})
        .but(controlled_by(&set(json!({}))))
}

fn member(ordinal: u32, revision: &str) -> Value {
    let name = format!("db-{ordinal}");
    let labels = json!({"controller-revision-hash": revision, "statefulset.kubernetes.io/pod-name": name});
    pod(&name).but(json!({"metadata": {"labels": labels}})).but(controlled_by(&set(json!({}))))
}

fn cluster(set: Value) -> Scenario {
    Scenario::new().with_all([set, revision("db-a", "a"), member(0, "db-a"), member(1, "db-a")])
}

fn run(scenario: &Scenario) -> Planned {
    scenario.reconcile::<StatefulSets>("default/db")
}

fn writes(scenario: &Scenario) -> Vec<String> {
    run(scenario).summary().into_iter().filter(|action| !action.ends_with(" status")).map(str::to_owned).collect()
}

#[test]
fn a_default_that_a_newer_api_server_adds_restarts_nothing_but_a_users_field_does() {
    let defaulted = set(json!({"template": {"spec": {"newDefault": true}}}));
    let upgraded = cluster(defaulted.clone());
    assert_eq!(writes(&upgraded), [""; 0]);
    let edited = cluster(defaulted.but(json!({"metadata": {"generation": 2}})));
    assert!(writes(&edited)[0].starts_with("create ControllerRevision"));
    assert_eq!(writes(&edited.remembering(&run(&upgraded))), [""; 0]);
}

#[test]
fn a_name_that_other_data_has_is_a_collision_unless_admission_changed_that_data() {
    let data = revision::data(&template("b"));
    let [first, second] = [0, 1].map(|collisions| revision::data_hash(&data, collisions));
    let rolling = cluster(set(json!({"template": template("b")})).but(json!({"metadata": {"generation": 2}})));
    let namesake = revision(&format!("db-{first}"), "c");

    let collided = run(&rolling.clone().with(namesake.clone()));
    assert_eq!(collided.actions[0].summary, format!("create ControllerRevision default/db-{second}"));
    assert_eq!(collided.actions[1].body, json!({"status": {"collisionCount": 1}}));
    let altered = namesake.but(json!({"metadata": {"labels": {"controller.kubernetes.io/hash": first}}}));
    assert_eq!(writes(&rolling.with(altered)), ["delete Pod default/db-1"]);
}

#[test]
fn pods_that_are_scaled_away_do_not_complete_a_rollout() {
    let spec = json!({"template": template("b"), "updateStrategy": {"rollingUpdate": {"partition": 2}}});
    let scenario = cluster(set(spec)).with_all([revision("db-b", "b"), member(2, "db-b"), member(3, "db-b")]);
    let status = run(&scenario).action("merge-patch").body["status"].clone();
    assert_eq!((&status["updateRevision"], &status["currentRevision"]), (&json!("db-b"), &Value::Null));
}

#[test]
fn a_delete_without_an_answer_is_repeated_before_any_other_step() {
    let lost = json!({"id": "db-1-uid", "state": "failed", "status": {"code": 504}});
    let grown = cluster(set(json!({"replicas": 3})));
    assert_eq!(writes(&grown), ["create Pod default/db-2"]);
    let first = run(&grown.clone().outcome(lost));
    assert_eq!(first.summary()[0], "delete Pod default/db-1");
    let later = grown.remembering(&first);
    assert_eq!(writes(&later), ["delete Pod default/db-1"]);
    assert_eq!(writes(&later.at(ago(0) + Duration::from_secs(61))), ["create Pod default/db-2"]);
}

#[test]
fn an_unavailable_pod_is_scaled_away_only_if_it_is_the_lowest_such() {
    let unready = |ordinal| member(ordinal, "db-a").but(ready(false, ago(5)));
    let shrinking = cluster(set(json!({"replicas": 1}))).with(unready(2));
    assert_eq!(writes(&shrinking), ["delete Pod default/db-2"]);
    assert_eq!(writes(&shrinking.clone().with(unready(1))), [""; 0]);
    assert_eq!(writes(&shrinking.with(member(2, "db-a").but(deleting()))), [""; 0]);
}

#[test]
fn a_huge_parallel_set_starts_slowly_and_in_one_burst() {
    let planned = run(&cluster(set(json!({"replicas": i32::MAX, "podManagementPolicy": "Parallel"}))));
    let waits: Vec<_> = planned.actions.iter().take(5).map(|action| action.after.clone()).collect();
    assert_eq!(waits, [vec![], vec![0], vec![0], vec![1], vec![1]]);
    assert!((500..510).contains(&planned.actions.len()));
}

#[test]
fn a_claim_names_its_pod_before_that_is_deleted_unless_another_controls_it() {
    let policy = json!({"whenScaled": "Delete"});
    let spec = json!({"replicas": 1, "volumeClaimTemplates": [{"metadata": {"name": "data"}}], "persistentVolumeClaimRetentionPolicy": policy});
    let claim = json!({"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"namespace": "default", "name": "data-db-1"}});
    let planned = run(&cluster(set(spec.clone())).with(claim.clone()));
    assert_eq!(planned.actions[0].body["metadata"]["ownerReferences"][0]["uid"], "db-1-uid");
    assert_eq!(planned.action("delete Pod default/db-1").after, [0]);
    let taken = claim.but(controlled_by(&pod("other")));
    assert_eq!(writes(&cluster(set(spec)).with(taken)), ["delete Pod default/db-1"]);
}
