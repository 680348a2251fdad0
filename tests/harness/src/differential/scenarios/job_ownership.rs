//! Jobs: which are served, which Pods are theirs, and what becomes of finalizers that no Job will remove.

use super::job::{AboutPi, FINALIZER, begin, pi, tracked};
use super::prelude::*;

const MANAGED_BY: &str = "Job: managedBy";
const CLAIMS: &str = "Job: adoption and release";
const ORPHANS: &str = "Job: finalizers of orphaned Pods";

pub fn scenarios() -> Vec<Scenario> {
    [managers(), claims(), orphans()].concat()
}

/// The spec of a Job that selects by `app=pi` alone.
pub(super) fn by_app() -> Value {
    json!({ "manualSelector": true, "selector": { "matchLabels": { "app": "pi" } } })
}

/// A Pod with the tracking finalizer, controlled by this owner.
fn owned(name: &str, api_version: &str, kind: &str, uid: &str) -> Value {
    let owner = json!({ "apiVersion": api_version, "kind": kind, "name": "pi", "uid": uid, "controller": true });
    with(pod(name, "pi"), json!({ "metadata": { "finalizers": [FINALIZER], "ownerReferences": [owner] } }))
}

fn managers() -> Vec<Scenario> {
    vec![
        begin("managed-by-the-default", MANAGED_BY, pi(1, 1, json!({ "managedBy": "kubernetes.io/job-controller" })))
            .counts(json!({ "active": 1 })),
        begin("managed-by-another", MANAGED_BY, pi(1, 1, with(by_app(), json!({ "managedBy": "example.com/jobs" }))))
            .create(POD, owned("theirs", "batch/v1", "Job", &uid_of(JOB, "pi")))
            .on(pod_named("theirs"), succeed().then_remove())
            .expect(JOB, "pi", "/status", json!({}))
            .expect_pods(tracked(), 1)
            .delete(JOB, "pi")
            .expect_count(POD, 0),
    ]
}

fn claims() -> Vec<Scenario> {
    vec![
        Scenario::new("job-adopts-pods-of-every-phase", CLAIMS)
            .create_pods(3, pod("stray", "pi"))
            .on(pod_named("stray-0"), succeed())
            .and()
            .on(pod_named("stray-1"), fail(1))
            .create(JOB, pi(3, 2, by_app()))
            .counts(json!({ "active": 2, "succeeded": 1, "failed": 1 }))
            .expect(POD, "stray-2", "/metadata/finalizers", json!([FINALIZER]))
            .expect_count(POD, 4),
        begin("releases-a-relabelled-pod", CLAIMS, pi(1, 1, by_app()))
            .on(pods("pi"), edit(json!({ "metadata": { "labels": { "app": "other" } } })))
            .expect_pods(pods("other").having("/metadata/ownerReferences", Value::Null), 1)
            .expect_pods(tracked(), 1)
            .counts(json!({ "active": 1, "failed": null })),
        begin("does-not-count-an-untracked-pod", CLAIMS, pi(1, 1, json!({})))
            .on(pods("pi"), edit(json!({ "metadata": { "finalizers": null } })))
            .on(pods("pi"), succeed())
            .counts(json!({ "active": 1, "succeeded": null }))
            .expect_count(POD, 2),
        begin("finished-takes-no-more-pods", CLAIMS, pi(0, 1, by_app()))
            .reaches("Complete", "CompletionsReached")
            .create(POD, pod("stray", "pi"))
            .expect(POD, "stray", "/metadata/ownerReferences", Value::Null),
    ]
}

fn orphans() -> Vec<Scenario> {
    let kept = json!({ "metadata": { "finalizers": ["example.com/keep"] } });
    vec![
        begin("deleted", ORPHANS, pi(2, 2, json!({})))
            .expect_pods(tracked(), 2)
            .delete(JOB, "pi")
            .expect_pods(tracked(), 0)
            .create(JOB, pi(1, 1, json!({})))
            .expect_pods(tracked(), 1)
            .expect_count(POD, 3),
        begin("being-deleted", ORPHANS, with(pi(3, 2, json!({})), kept))
            .delete(JOB, "pi")
            .expect_pods(tracked(), 0)
            .on(pods("pi").first(1), remove())
            .counts(json!({ "active": 1, "failed": null })),
        begin("finished-lets-a-late-pod-go", ORPHANS, pi(0, 1, by_app()))
            .reaches("Complete", "CompletionsReached")
            .create(POD, owned("late", "batch/v1", "Job", &uid_of(JOB, "pi")))
            .and()
            .on(pod_named("late"), remove())
            .expect_count(POD, 0),
        Scenario::new("job-finalizer-without-a-job", ORPHANS)
            .create(POD, with(pod("free", "pi"), json!({ "metadata": { "finalizers": [FINALIZER] } })))
            .expect(POD, "free", "/metadata/finalizers", Value::Null)
            .create(POD, owned("lost", "batch/v1", "Job", "gone"))
            .differs(
                "job-orphans-released-at-once",
                (POD, "lost", "/metadata/finalizers"),
                json!([FINALIZER]),
                Value::Null,
            )
            .on(pod_named("lost"), remove())
            .expect_count(POD, 1),
        Scenario::new("job-finalizer-under-another-kind-of-owner", ORPHANS)
            .create(POD, owned("foreign", "example.com/v1", "Job", "other"))
            .on(pod_named("foreign"), remove())
            .expect_pods(tracked(), 1),
    ]
}
