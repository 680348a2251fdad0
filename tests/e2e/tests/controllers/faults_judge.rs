//! The judges of the fault runs, on histories made by hand: what they must catch, and what they must allow.

use serde_json::{Value, json};
use trimtab_harness::faults::churn::{self, Sample};
use trimtab_harness::faults::{Change, CleanupJudge, Judge, Rule};
use trimtab_harness::workloads::with;

const TRACKING: &str = "batch.kubernetes.io/job-tracking";

fn object(kind: &str, name: &str, rest: Value) -> Value {
    with(json!({ "kind": kind, "metadata": { "name": name, "uid": format!("{kind}/{name}"), "generation": 1 } }), rest)
}

fn child(kind: &str, name: &str, owner: &str) -> Value {
    object(kind, name, json!({ "metadata": { "ownerReferences": [{ "uid": format!("{owner}/web") }] } }))
}

fn sized(kind: &str, replicas: u32, generation: u32, observed: u32) -> Value {
    let (metadata, status) = (json!({ "generation": generation }), json!({ "observedGeneration": observed }));
    object(kind, "web", json!({ "metadata": metadata, "spec": { "replicas": replicas }, "status": status }))
}

fn replica(name: &str) -> Value {
    child("Pod", name, "ReplicaSet")
}

fn job(completions: u32, status: Value) -> Value {
    object("Job", "web", json!({ "spec": { "parallelism": 2, "completions": completions }, "status": status }))
}

fn complete(succeeded: u32) -> Value {
    json!({ "succeeded": succeeded, "conditions": [{ "type": "Complete", "status": "True" }] })
}

fn worker(name: &str, phase: &str) -> Value {
    with(child("Pod", name, "Job"), json!({ "metadata": { "finalizers": [TRACKING] }, "status": { "phase": phase } }))
}

fn marked(object: Value, member: &str, value: Value) -> Value {
    with(object, json!({ "metadata": { member: value } }))
}

fn late(object: Value) -> Value {
    marked(object, "managedFields", json!([{ "manager": "delivered-late" }]))
}

fn released(pod: Value) -> Value {
    marked(pod, "finalizers", Value::Null)
}

fn gone(object: Value) -> Value {
    with(object, json!({ "gone": true }))
}

fn judged(history: impl IntoIterator<Item = Value>) -> Judge {
    let mut judge = Judge::default();
    for (object, revision) in history.into_iter().zip(1..) {
        let key = object["metadata"]["uid"].to_string();
        judge.observe(Change { revision, key, object: object["gone"].is_null().then(|| object.to_string()) }).unwrap();
    }
    judge
}

fn broken(history: impl IntoIterator<Item = Value>) -> Vec<Rule> {
    judged(history).breaches().iter().map(|(rule, _)| *rule).collect()
}

fn behind(history: impl IntoIterator<Item = Value>) -> Vec<Rule> {
    judged(history).unconverged(1).iter().map(|(rule, _)| *rule).collect()
}

#[test]
fn one_pod_too_many_is_caught_though_it_goes_at_once() {
    let set = sized("ReplicaSet", 1, 1, 1);
    assert_eq!(broken([set.clone(), replica("a"), replica("b"), gone(replica("b"))]), [Rule::Excess]);
    assert_eq!(broken([set.clone(), replica("a"), late(replica("b"))]), [Rule::Excess]);
    assert_eq!(broken([set, replica("a"), marked(replica("a"), "deletionTimestamp", json!("t")), replica("b")]), []);
}

#[test]
fn an_earlier_size_holds_until_the_later_is_observed_and_for_a_late_create() {
    let shrunk =
        |observed, pod| broken([sized("ReplicaSet", 2, 1, 1), replica("a"), sized("ReplicaSet", 1, 2, observed), pod]);
    assert_eq!(shrunk(1, replica("b")), []);
    assert_eq!(shrunk(2, replica("b")), [Rule::Excess]);
    assert_eq!(shrunk(2, late(replica("b"))), []);
}

#[test]
fn a_surge_is_allowed_and_no_more() {
    let surge = json!({ "rollingUpdate": { "maxSurge": 1 } });
    let deployment = with(sized("Deployment", 2, 1, 1), json!({ "spec": { "strategy": surge } }));
    let set = |name, size: u32| with(child("ReplicaSet", name, "Deployment"), json!({ "spec": { "replicas": size } }));
    assert_eq!(broken([deployment.clone(), set("old", 2), set("new", 1)]), []);
    assert_eq!(broken([deployment, set("old", 2), set("new", 1), set("new", 2)]), [Rule::Excess]);

    let on = |name, node: &str| {
        let required = json!({ "nodeSelectorTerms": [{ "matchFields": [{ "values": [node] }] }] });
        let affinity = json!({ "nodeAffinity": { "requiredDuringSchedulingIgnoredDuringExecution": required } });
        with(child("Pod", name, "DaemonSet"), json!({ "spec": { "affinity": affinity } }))
    };
    let daemons = |strategy| object("DaemonSet", "web", json!({ "spec": { "updateStrategy": strategy } }));
    assert_eq!(broken([daemons(json!({})), on("a", "x"), on("b", "y")]), []);
    assert_eq!(broken([daemons(json!({})), on("a", "x"), on("b", "x")]), [Rule::Excess]);
    assert_eq!(broken([daemons(surge), on("a", "x"), on("b", "x")]), []);
}

#[test]
fn work_is_run_once_unless_it_fails() {
    let after = |phase| broken([job(1, json!({})), worker("a", "Running"), worker("a", phase), worker("b", "Pending")]);
    assert_eq!(after("Succeeded"), [Rule::RunTwice]);
    assert_eq!(after("Failed"), []);

    let at = |name, index| {
        marked(worker(name, "Pending"), "annotations", json!({ "batch.kubernetes.io/job-completion-index": index }))
    };
    assert_eq!(broken([job(5, json!({})), at("a", "0"), at("b", "0")]), [Rule::RunTwice]);
    assert_eq!(broken([job(5, json!({})), at("a", "0"), at("b", "1")]), []);
}

#[test]
fn each_end_is_counted_once() {
    let counted = |status| {
        let ends = [worker("a", "Running"), worker("a", "Failed"), worker("b", "Running"), worker("b", "Succeeded")];
        broken([job(1, json!({}))].into_iter().chain(ends).chain([job(1, status)]))
    };
    assert_eq!(counted(with(complete(1), json!({ "failed": 1 }))), []);
    assert_eq!(counted(json!({ "succeeded": 2 })), [Rule::CountedTwice]);
    assert_eq!(counted(complete(1)), [Rule::Lost]);
}

#[test]
fn only_a_job_that_was_cut_may_give_up_a_running_pod() {
    let given_up = |suspend: bool| {
        let edited = with(job(2, json!({})), json!({ "spec": { "suspend": suspend } }));
        broken([job(2, json!({})), worker("a", "Running"), edited, released(worker("a", "Running"))])
    };
    assert_eq!(given_up(false), [Rule::Lost]);
    assert_eq!(given_up(true), []);
}

#[test]
fn a_late_create_that_revives_a_name_is_counted_apart() {
    let revival = |pod| judged([sized("ReplicaSet", 1, 1, 1), replica("a"), gone(replica("a")), replica("b"), pod]);
    let (excused, blamed) = (revival(late(replica("a"))), revival(replica("a")));
    assert_eq!((excused.revived, excused.breaches().len()), (1, 0));
    assert_eq!((blamed.revived, blamed.breaches().len()), (0, 1));
}

#[test]
fn a_finalizer_must_not_outlast_its_job() {
    let (start, pod) = (job(1, json!({})), worker("a", "Succeeded"));
    assert_eq!(behind([start.clone(), pod.clone()]), [Rule::Unconverged]);
    assert_eq!(behind([start.clone(), pod.clone(), gone(start)]), [Rule::Stranded]);
    assert_eq!(behind([pod.clone(), job(1, complete(1))]), [Rule::Stranded]);
    assert_eq!(behind([released(pod), job(1, complete(1))]), []);
}

#[test]
fn convergence_takes_the_pods_the_status_and_the_addresses() {
    let ready = json!({ "podIP": "10.0.0.1", "conditions": [{ "type": "Ready", "status": "True" }] });
    let converged = [
        with(marked(replica("a"), "labels", json!({ "app": "web" })), json!({ "status": ready })),
        object("Endpoints", "web", json!({ "subsets": [{ "addresses": [{ "ip": "10.0.0.1" }] }] })),
        with(child("EndpointSlice", "web-a", "Service"), json!({ "endpoints": [{ "addresses": ["10.0.0.1"] }] })),
        object("Service", "web", json!({})),
        with(sized("ReplicaSet", 1, 1, 1), json!({ "status": { "readyReplicas": 1 } })),
        object("PodDisruptionBudget", "web", json!({ "status": { "currentHealthy": 1, "observedGeneration": 1 } })),
    ];
    let with_last = |last: Value| behind(converged.iter().cloned().chain([last]));
    assert_eq!(behind(converged.clone()), []);
    for spoiler in [
        replica("b"),
        gone(converged[1].clone()),
        gone(converged[2].clone()),
        sized("ReplicaSet", 1, 1, 1),
        marked(converged[5].clone(), "generation", json!(2)),
    ] {
        assert_eq!(with_last(spoiler.clone()), [Rule::Unconverged], "{spoiler}");
    }
}

#[test]
fn a_pod_must_not_outlast_its_owner() {
    assert_eq!(behind([replica("a")]), [Rule::Uncollected]);
}

/// A ConfigMap in the namespace `side`, with other ConfigMaps as its owners.
fn part(name: &str, owners: &[&str]) -> Value {
    let owners: Vec<_> = owners.iter().map(|owner| json!({ "uid": format!("ConfigMap/{owner}") })).collect();
    object("ConfigMap", name, json!({ "metadata": { "namespace": "side", "ownerReferences": owners } }))
}

fn deleting(object: Value, finalizer: &str) -> Value {
    with(object, json!({ "metadata": { "deletionTimestamp": "t", "finalizers": [finalizer] } }))
}

/// The user deletes the ConfigMaps `a` and `b` and the Namespace. Every other deletion is the manager's.
fn cleaned(history: impl IntoIterator<Item = Value>) -> CleanupJudge {
    let mut judge = CleanupJudge::default();
    for uid in ["ConfigMap/a", "ConfigMap/b", "Namespace/side"] {
        judge.expect_deletion(uid);
    }
    for (object, revision) in history.into_iter().zip(1..) {
        let key = format!("{}/{}", object["kind"], object["metadata"]["name"]);
        judge.observe(Change { revision, key, object: object["gone"].is_null().then(|| object.to_string()) }).unwrap();
    }
    judge
}

fn wronged(history: impl IntoIterator<Item = Value>) -> Vec<Rule> {
    cleaned(history).breaches().iter().map(|(rule, _)| *rule).collect()
}

fn left(history: impl IntoIterator<Item = Value>) -> Vec<Rule> {
    cleaned(history).unconverged().iter().map(|(rule, _)| *rule).collect()
}

#[test]
fn an_object_stays_while_any_owner_lives() {
    let (a, b, child) = (part("a", &[]), part("b", &[]), part("child", &["a", "b"]));
    let after = |rest: &[Value]| wronged([&[a.clone(), b.clone(), child.clone(), gone(a.clone())][..], rest].concat());
    assert_eq!(after(&[gone(child.clone())]), [Rule::LiveOwner]);
    assert_eq!(after(&[deleting(child.clone(), "foregroundDeletion"), gone(child.clone())]), [Rule::LiveOwner]);
    assert_eq!(after(&[part("child", &["a"]), gone(child.clone())]), [Rule::LiveOwner]);
    assert_eq!(after(&[deleting(b.clone(), "example.com/hold"), gone(child.clone())]), [Rule::LiveOwner]);
    assert_eq!(after(&[deleting(b.clone(), "foregroundDeletion"), gone(child.clone())]), []);
    assert_eq!(after(&[gone(b.clone()), marked(b.clone(), "uid", json!("namesake")), gone(child.clone())]), []);
    assert_eq!(wronged([a.clone(), part("b", &["a"]), gone(b.clone())]), []);
}

#[test]
fn an_orphan_stays_unless_it_goes_with_another_owner() {
    let (a, b) = (part("a", &[]), part("b", &[]));
    let orphaned = |before: &[&str], after: &[&str]| {
        let start = [a.clone(), b.clone(), part("child", before), deleting(a.clone(), "orphan"), part("child", after)];
        wronged(start.into_iter().chain([a.clone(), b.clone(), part("child", &[])].map(gone)))
    };
    assert_eq!(orphaned(&["a"], &["a"]), [Rule::OrphanDeleted]);
    assert_eq!(orphaned(&["a"], &[]), [Rule::OrphanDeleted]);
    assert_eq!(orphaned(&["a", "b"], &["a", "b"]), [Rule::OrphanDeleted]);
    assert_eq!(orphaned(&["a", "b"], &["b"]), []);

    let late = part("late", &["a"]);
    assert_eq!(wronged([a.clone(), deleting(a.clone(), "orphan"), late.clone(), gone(a), gone(late)]), []);
}

#[test]
fn a_quota_holds_from_when_it_has_a_status() {
    let quota =
        |status: Value| object("ResourceQuota", "q", json!({ "metadata": { "namespace": "side" }, "status": status }));
    let (new, counted) = (quota(json!({})), quota(json!({ "hard": { "count/configmaps": "1" } })));
    let (a, b) = (part("a", &[]), part("b", &[]));
    assert_eq!(wronged([counted.clone(), a.clone(), b.clone()]), [Rule::OverQuota]);
    assert_eq!(wronged([counted.clone(), a.clone(), gone(a.clone()), b.clone()]), []);
    assert_eq!(wronged([new.clone(), a, b, counted]), []);
    assert_eq!(left([new]), [Rule::Unconverged]);
}

#[test]
fn a_namespace_goes_after_its_content() {
    let (side, content) = (object("Namespace", "side", json!({})), part("content", &[]));
    let start = [side.clone(), content.clone(), deleting(side.clone(), "kubernetes")];
    assert_eq!(wronged(start.iter().cloned().chain([gone(side.clone())])), [Rule::ContentLeft]);
    assert_eq!(wronged(start.iter().cloned().chain([gone(content.clone()), gone(side.clone())])), []);
    assert_eq!(wronged([side, content.clone(), gone(content)]), [Rule::OrphanDeleted]);
    assert_eq!(left(start), [Rule::Uncollected]);
}

#[test]
fn garbage_goes_and_deletions_finish() {
    let (a, child) = (part("a", &[]), part("child", &["a"]));
    assert_eq!(left([a.clone(), child.clone()]), []);
    assert_eq!(left([a.clone(), child.clone(), gone(a.clone())]), [Rule::Uncollected]);
    assert_eq!(left([a.clone(), child, deleting(a, "foregroundDeletion")]), [Rule::Uncollected]);
}

#[test]
fn a_slow_leak_is_no_warming_up() {
    let run = |sample: fn(f64) -> Sample| churn::rising(&(0..1800).map(|at| sample(at.into())).collect::<Vec<_>>());
    assert_eq!(run(|second| [second.min(500.0) * 1e5, 1e8, 40.0, 9.0, 30.0 + second % 7.0]), [""; 0]);
    assert_eq!(run(|second| [second * 2048.0, 1e8, 40.0, 9.0, 30.0]), ["RssAnon"]);
    assert_eq!(run(|second| [1e7, 1e8, second / 45.0, 9.0, second / 45.0]), ["trimtab_tasks", "process_open_fds"]);
}

fn member(ordinal: u32, edition: &str, is_ready: bool) -> Value {
    let metadata = json!({ "labels": { "apps.kubernetes.io/pod-index": ordinal.to_string() }, "annotations": { "edition": edition } });
    let ready = json!({ "type": "Ready", "status": if is_ready { "True" } else { "False" } });
    with(
        child("Pod", &format!("web-{ordinal}"), "StatefulSet"),
        json!({ "metadata": metadata, "status": { "conditions": [ready] } }),
    )
}

#[test]
fn a_stateful_sets_pod_must_wait_for_its_turn() {
    let after = |rest: &[Value]| broken([&[sized("StatefulSet", 2, 1, 1), member(0, "a", true)], rest].concat());
    let (second, first_goes) = (member(1, "a", true), gone(member(0, "a", true)));
    assert_eq!(after(&[second.clone(), gone(second.clone()), member(1, "b", true), first_goes.clone()]), []);
    assert_eq!(after(&[late(member(2, "a", true))]), []);
    let deleting = marked(member(0, "a", true), "deletionTimestamp", "2026-01-01T00:00:00Z".into());
    for history in [
        vec![member(2, "a", true)],
        vec![member(0, "a", false), second.clone()],
        vec![second, deleting.clone(), gone(deleting)],
        vec![member(1, "b", false), first_goes],
    ] {
        assert_eq!(after(&history), [Rule::OutOfOrder], "{history:?}");
    }
}

#[test]
fn a_claim_must_stay_and_a_cron_job_must_run_each_time_once_and_alone() {
    let claim = object("PersistentVolumeClaim", "data", json!({}));
    assert_eq!(broken([claim.clone(), gone(claim)]), [Rule::ClaimLost]);

    let (cron, run) = (object("CronJob", "web", json!({})), |name| child("Job", name, "CronJob"));
    let done = with(run("web-1"), json!({ "status": complete(0) }));
    assert_eq!(broken([cron.clone(), run("web-1"), done.clone(), run("web-2")]), []);
    assert_eq!(broken([cron.clone(), run("web-1"), run("web-2")]), [Rule::Concurrent]);
    assert_eq!(broken([cron, done.clone(), gone(done), run("web-1")]), [Rule::ScheduledTwice]);
}
