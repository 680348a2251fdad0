//! StatefulSets. The names of their revisions are compared as they are.

use super::prelude::*;

const CLAIM: crate::Kind = PERSISTENT_VOLUME_CLAIM;
const OWNER: &str = "/metadata/ownerReferences/0/kind";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        ordered(),
        parallel(),
        ended_pod(),
        ordinals(),
        min_ready(),
        rolls("ordered", json!({})),
        rolls("parallel", json!({ "podManagementPolicy": "Parallel" })),
        without_partition(),
        partition(),
        broken(),
        on_delete(),
        history(),
        old_revision(),
        adoption(),
        retention(),
        retain_again(),
        deleted_claim(),
        deleting(),
    ]
}

fn db(replicas: u32, spec: Value) -> Value {
    with(stateful_set("db", replicas), json!({ "spec": spec }))
}

fn scenario(name: &str, feature: &str) -> Scenario {
    Scenario::new(format!("statefulset-{name}"), format!("StatefulSet: {feature}"))
}

/// With every Pod ready.
fn running(name: &str, feature: &str, replicas: u32, spec: Value) -> Scenario {
    let turns = if spec["podManagementPolicy"] == "Parallel" { 1 } else { replicas };
    let created = scenario(name, feature).create(STATEFUL_SET, db(replicas, spec));
    let created = created.expect_pods(pods("db").pending(), (replicas / turns) as usize);
    (0..turns)
        .fold(created, |it, _| it.on(pods("db").pending(), start()))
        .expect_pods(pods("db").ready(), replicas as usize)
}

fn edition_of(name: &'static str) -> impl Fn(&View) -> Value {
    move |view| view.at(POD, name, "/metadata/annotations/edition").as_str().map(|text| &text[..1]).into()
}

/// Lets a Pod that is being deleted go, and starts its successor.
fn replace(scenario: Scenario, name: &str) -> Scenario {
    scenario.expect_pods(pod_named(name).terminating(), 1).on(pod_named(name), remove()).on(pod_named(name), start())
}

fn ordered() -> Scenario {
    let volumes = json!([{ "name": "tmp", "emptyDir": {} }, { "name": "data", "emptyDir": {} }]);
    running("ordered", "order and identity", 3, json!({ "template": { "spec": { "volumes": volumes } } }))
        .expect(POD, "db-2", "/spec/volumes/0/persistentVolumeClaim/claimName", "data-db-2")
        .on(pod_named("db-0"), unready())
        .patch_spec(STATEFUL_SET, "db", json!({ "replicas": 1 }))
        .expect_pods(pods("db").terminating(), 0)
        .on(pod_named("db-0"), ready())
        .expect_pods(pods("db").terminating(), 1)
        .on(pod_named("db-2"), remove())
        .expect_pods(pod_named("db-1").terminating(), 1)
        .on(pod_named("db-1"), remove())
        .expect_count(CLAIM, 3)
}

fn parallel() -> Scenario {
    scenario("parallel", "Parallel")
        .create(STATEFUL_SET, db(6, json!({ "podManagementPolicy": "Parallel" })))
        .expect_pods(pods("db").pending(), 6)
        .on(pods("db"), start())
        .patch_spec(STATEFUL_SET, "db", json!({ "replicas": 2 }))
        .expect_pods(pods("db").terminating(), 4)
}

fn ended_pod() -> Scenario {
    running("ended-pod", "replacing Pods", 2, json!({}))
        .on(pod_named("db-0"), fail(1))
        .expect_pods(pod_named("db-0").pending(), 1)
        .on(pod_named("db-0"), succeed())
        .expect_pods(pod_named("db-0").pending(), 1)
}

fn ordinals() -> Scenario {
    running("start-ordinal", "ordinals", 2, json!({ "ordinals": { "start": 5 } }))
        .patch_spec(STATEFUL_SET, "db", json!({ "ordinals": { "start": 6 } }))
        .on(pod_named("db-7"), start())
        .expect_pods(pod_named("db-5").terminating(), 1)
}

fn min_ready() -> Scenario {
    scenario("min-ready", "minReadySeconds")
        .create(STATEFUL_SET, db(2, json!({ "minReadySeconds": 600 })))
        .on(pod_named("db-0"), start())
        .expect_status(STATEFUL_SET, "db", json!({ "replicas": 1, "readyReplicas": 1, "availableReplicas": 0 }))
        .on(pod_named("db-0"), ready().ago(700))
        .expect_status(STATEFUL_SET, "db", json!({ "replicas": 2, "availableReplicas": 1 }))
        .patch_spec(STATEFUL_SET, "db", json!({ "minReadySeconds": 3 }))
        .on(pod_named("db-1"), start())
        .expect_status(STATEFUL_SET, "db", json!({ "availableReplicas": 2 }))
}

fn rolls(name: &str, spec: Value) -> Scenario {
    let rolling = running(&format!("rolls-{name}"), "rolling update", 2, spec)
        .patch_spec(STATEFUL_SET, "db", edition(1))
        .expect_pods(pods("db").terminating(), 1);
    replace(replace(rolling, "db-1"), "db-0").expect_status(
        STATEFUL_SET,
        "db",
        json!({ "currentReplicas": 2, "updatedReplicas": 2 }),
    )
}

fn without_partition() -> Scenario {
    let spec = json!({ "podManagementPolicy": "Parallel", "updateStrategy": { "type": "RollingUpdate" } });
    running("rolls-without-partition", "rolling update", 3, spec)
        .patch_spec(STATEFUL_SET, "db", edition(1))
        .on(pod_named("db-2"), remove())
        .expect_that("the edition of db-2", "1", edition_of("db-2"))
        .on(pod_named("db-0"), remove())
        .expect_pods(pods("db").pending(), 2)
        .expect_that("the edition of db-0", Value::Null, edition_of("db-0"))
}

fn partition() -> Scenario {
    let rolling =
        running("partition", "partition", 2, json!({ "updateStrategy": { "rollingUpdate": { "partition": 1 } } }))
            .patch_spec(STATEFUL_SET, "db", edition(1));
    replace(rolling, "db-1").on(pod_named("db-0"), remove()).expect_pods(pod_named("db-0").pending(), 1).expect_that(
        "the edition of db-0",
        Value::Null,
        edition_of("db-0"),
    )
}

fn broken() -> Scenario {
    running("broken-pod-blocks", "rolling update", 1, json!({}))
        .on(pod_named("db-0"), unready())
        .patch_spec(STATEFUL_SET, "db", edition(1))
        .expect_count(CONTROLLER_REVISION, 2)
        .expect_pods(pods("db").terminating(), 0)
}

/// kubernetes#73492.
fn on_delete() -> Scenario {
    let is_complete = |view: &View| {
        let revision = |which: &str| view.at(STATEFUL_SET, "db", &format!("/status/{which}Revision"));
        revision("current") == revision("update")
    };
    running("on-delete", "OnDelete", 1, json!({ "updateStrategy": { "type": "OnDelete" } }))
        .patch_spec(STATEFUL_SET, "db", edition(1))
        .expect_pods(pods("db").terminating(), 0)
        .on(pod_named("db-0"), remove())
        .expect_that("the edition of db-0", "1", edition_of("db-0"))
        .on(pod_named("db-0"), start())
        .expect_status(STATEFUL_SET, "db", json!({ "readyReplicas": 1, "updatedReplicas": 1 }))
        .diverges("on-delete-completes", "whether the revisions agree", [false, true], is_complete)
}

fn history() -> Scenario {
    let numbers = |view: &View| {
        let mut numbers = Vec::from_iter(view.all(CONTROLLER_REVISION).iter().map(|it| it["revision"].as_u64()));
        numbers.sort();
        json!(numbers)
    };
    let set =
        with(db(1, json!({ "revisionHistoryLimit": 1 })), json!({ "metadata": { "annotations": { "why": "new" } } }));
    [1, 2, 3, 2]
        .into_iter()
        .fold(scenario("history", "revision history").create(STATEFUL_SET, set), |it, number| {
            it.patch_spec(STATEFUL_SET, "db", edition(number))
        })
        .expect_that("the revisions", json!([1, 4, 5]), numbers)
}

/// kubernetes#134773.
fn old_revision() -> Scenario {
    let container = json!({
        "name": "main", "image": "none", "imagePullPolicy": "Always", "resources": {},
        "ports": [{ "name": "http", "containerPort": 8080, "protocol": "TCP" }],
        "terminationMessagePath": "/dev/termination-log", "terminationMessagePolicy": "File",
    });
    let spec = json!({
        "containers": [container], "dnsPolicy": "ClusterFirst", "restartPolicy": "Always", "securityContext": {},
        "schedulerName": "default-scheduler", "terminationGracePeriodSeconds": 30,
    });
    let metadata = json!({ "creationTimestamp": null, "labels": { "app": "db" } });
    let mut data = json!({ "spec": { "template": { "$patch": "replace", "metadata": metadata, "spec": spec } } });
    data.sort_all_objects();
    let labels = json!({ "controller-revision-hash": "db-old", "statefulset.kubernetes.io/pod-name": "db-0" });
    scenario("revision-from-1-33", "revision history")
        .create(
            CONTROLLER_REVISION,
            json!({ "metadata": { "name": "db-old", "labels": { "app": "db" } }, "revision": 1, "data": data }),
        )
        .create(POD, with(pod("db-0", "db"), json!({ "metadata": { "labels": labels } })))
        .on(pod_named("db-0"), start())
        .create(STATEFUL_SET, db(1, json!({ "volumeClaimTemplates": null })))
        .expect_status(STATEFUL_SET, "db", json!({ "currentRevision": "db-old", "updateRevision": "db-old" }))
        .expect_count(CONTROLLER_REVISION, 1)
        .expect_pods(pods("db").ready(), 1)
}

fn adoption() -> Scenario {
    let spec = json!({ "volumeClaimTemplates": null, "updateStrategy": { "type": "OnDelete" } });
    scenario("adopts-and-releases", "adoption")
        .create(POD, pod("db-0", "db"))
        .create(POD, pod("db-zero", "db"))
        .on(pods("db"), start())
        .create(STATEFUL_SET, db(1, spec))
        .expect(POD, "db-0", "/metadata/labels/statefulset.kubernetes.io~1pod-name", "db-0")
        .expect(POD, "db-zero", OWNER, Value::Null)
        .on(pod_named("db-0"), edit(json!({ "metadata": { "labels": { "app": "other" } } })))
        .expect(POD, "db-0", OWNER, Value::Null)
        .diverges("taken-name-is-shown", "the Event", [false, true], |view| {
            view.get(EVENT, "StatefulSet db")["FailedCreate"].is_string()
        })
}

fn policy(when_deleted: &str, when_scaled: &str) -> Value {
    json!({ "persistentVolumeClaimRetentionPolicy": { "whenDeleted": when_deleted, "whenScaled": when_scaled } })
}

fn retention() -> Scenario {
    running("retention", "claim retention", 2, json!({}))
        .patch_spec(STATEFUL_SET, "db", policy("Delete", "Delete"))
        .expect(CLAIM, "data-db-1", OWNER, "StatefulSet")
        .patch_spec(STATEFUL_SET, "db", json!({ "replicas": 1 }))
        .expect(CLAIM, "data-db-1", OWNER, "Pod")
        .on(pod_named("db-1"), remove())
        .patch_spec(STATEFUL_SET, "db", json!({ "replicas": 2 }))
        .expect_pods(pods("db"), 1)
        .patch_spec(STATEFUL_SET, "db", with(policy("Retain", "Retain"), json!({ "replicas": 1 })))
        .expect(CLAIM, "data-db-0", OWNER, Value::Null)
        .overlooking_event("SuccessfulUpdate")
}

fn retain_again() -> Scenario {
    running("retain-after-scaling-down", "claim retention", 2, json!({}))
        .patch_spec(STATEFUL_SET, "db", policy("Delete", "Retain"))
        .patch_spec(STATEFUL_SET, "db", json!({ "replicas": 1 }))
        .on(pod_named("db-1"), remove())
        .patch_spec(STATEFUL_SET, "db", policy("Retain", "Retain"))
        .expect(CLAIM, "data-db-0", OWNER, Value::Null)
        .diverges("retain-releases-every-claim", "the owner", [json!("StatefulSet"), Value::Null], |view| {
            view.at(CLAIM, "data-db-1", OWNER).clone()
        })
        .overlooking_event("SuccessfulUpdate")
}

fn deleted_claim() -> Scenario {
    running("waits-for-a-deleted-claim", "replacing Pods", 1, json!({}))
        .delete(CLAIM, "data-db-0")
        .on(pod_named("db-0"), remove())
        .expect_event(STATEFUL_SET, "db", "FailedCreate")
        .expect_pods(pods("db"), 0)
        .patch(CLAIM, "data-db-0", json!({ "metadata": { "finalizers": null } }))
        .expect_pods(pods("db").pending(), 1)
        .expect_count(CLAIM, 1)
}

fn deleting() -> Scenario {
    running("being-deleted", "deletion", 1, json!({}))
        .patch(STATEFUL_SET, "db", json!({ "metadata": { "finalizers": ["example.com/hold"] } }))
        .delete(STATEFUL_SET, "db")
        .on(pod_named("db-0"), remove())
        .expect_status(STATEFUL_SET, "db", json!({ "replicas": 0 }))
}
