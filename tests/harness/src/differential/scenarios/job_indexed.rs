//! Indexed Jobs, and the policies for failure and success.

use super::job::{AboutPi, begin, pi, start_long_unready, tracked};
use super::job_ownership::by_app;
use super::prelude::*;

const INDEXED: &str = "Job: Indexed mode";
const ELASTIC: &str = "Job: elastic Indexed Jobs";
const PER_INDEX: &str = "Job: backoffLimitPerIndex and maxFailedIndexes";
const FAILURE_POLICY: &str = "Job: podFailurePolicy";
const SUCCESS_POLICY: &str = "Job: successPolicy";

pub fn scenarios() -> Vec<Scenario> {
    [indexes(), per_index(), failure_policy(), success_policy(), vec![denied_index()]].concat()
}

fn denied_index() -> Scenario {
    let running = |view: &View| view.pods(&pods("pi").active()).len();
    Scenario::new("job-indexed-one-index-is-denied", INDEXED)
        .deny_unless("CREATE", "pods", "object.spec.hostname != 'pi-0'")
        .create(JOB, indexed(3, 3, json!({})))
        .expect_event(JOB, "pi", "FailedCreate")
        .diverges("denied-pods-go-last", "the active Pods", [0, 2], running)
}

fn indexed(completions: u32, parallelism: u32, spec: Value) -> Value {
    pi(completions, parallelism, with(json!({ "completionMode": "Indexed" }), spec))
}

/// The active Pod of an index.
fn at(index: u32) -> Pick {
    pods("pi").active().index(index)
}

/// The active Pod of an index, if it has this many failures behind it.
fn attempt(index: u32, failures: &str) -> Pick {
    at(index).having("/metadata/annotations/batch.kubernetes.io~1job-index-failure-count", failures)
}

fn claiming(name: &str, index: &str) -> Value {
    with(
        pod(name, "pi"),
        json!({ "metadata": { "annotations": { "batch.kubernetes.io/job-completion-index": index } } }),
    )
}

fn on_codes(action: &str, operator: &str, codes: &[i32]) -> Value {
    json!({ "action": action, "onExitCodes": { "operator": operator, "values": codes } })
}

fn on_disruption(action: &str) -> Value {
    json!({ "action": action, "onPodConditions": [{ "type": "DisruptionTarget" }] })
}

fn disrupted(holds: &str) -> Value {
    json!({ "conditions": [{ "type": "DisruptionTarget", "status": holds }] })
}

fn failure_rules(rules: &[Value], spec: Value) -> Value {
    with(json!({ "podFailurePolicy": { "rules": rules } }), spec)
}

fn indexes() -> Vec<Scenario> {
    let size = |size: u32| json!({ "completions": size, "parallelism": size });
    let own = json!([{ "name": "JOB_COMPLETION_INDEX", "value": "mine" }]);
    let init = json!([{ "name": "a", "image": "none", "env": own }, { "name": "b", "image": "none", "env": [{ "name": "X" }] }]);
    let long = "n".repeat(60);
    vec![
        begin("indexed-runs-to-completion", INDEXED, indexed(6, 5, json!({})))
            .on(at(3), succeed())
            .expect_pods(at(5), 1)
            .on(at(4), succeed())
            .and()
            .on(at(0), succeed())
            .counts(json!({ "completedIndexes": "0,3,4", "succeeded": 3 }))
            .on(at(1), fail(1))
            .expect_pods(at(1), 1)
            .on(at(5), succeed())
            .counts(json!({ "completedIndexes": "0,3-5", "failed": 1, "failedIndexes": null }))
            .on(pods("pi").active(), succeed())
            .reaches("Complete", "CompletionsReached"),
        begin(
            "indexed-pod-spec",
            INDEXED,
            indexed(2, 2, json!({ "template": { "spec": { "hostname": "h", "initContainers": init } } })),
        )
        .expect_pods(at(1).having("/spec/hostname", "pi-1").having("/spec/initContainers/0/env", own), 1),
        begin("indexed-long-name", INDEXED, with(indexed(11, 11, json!({})), json!({ "metadata": { "name": long } })))
            .expect_pods(at(10).having("/metadata/generateName", format!("{}-10-", &long[..54])), 1),
        begin("indexed-removes-pods-without-an-index-of-their-own", INDEXED, indexed(2, 2, by_app()))
            .on(pods("pi"), start())
            .create(POD, claiming("twin", "1"))
            .expect_event(JOB, "pi", "SuccessfulDelete")
            .create(POD, claiming("beyond", "2"))
            .and()
            .create(POD, claiming("junk", "x"))
            .and()
            .create(POD, pod("none", "pi"))
            .expect_count(POD, 2)
            .counts(json!({ "ready": 2, "failed": null })),
        Scenario::new("job-indexed-counts-each-valid-index-once", INDEXED)
            .create_pods(2, claiming("twin", "1"))
            .and()
            .create_pods(2, claiming("beyond", "7"))
            .on(pod_named("beyond-0"), fail(1))
            .and()
            .on(pods("pi").active(), succeed())
            .create(JOB, indexed(3, 3, by_app()))
            .counts(json!({ "completedIndexes": "1", "succeeded": 1, "failed": null, "active": 2 }))
            .expect_pods(tracked(), 2),
        begin(
            "indexed-waits-for-a-terminating-index",
            INDEXED,
            indexed(3, 2, json!({ "podReplacementPolicy": "Failed" })),
        )
        .on(at(0), start())
        .on(at(0), delete())
        .on(at(1), succeed())
        .expect_pods(at(0), 0)
        .expect_pods(at(2), 1)
        .on(pods("pi").terminating(), fail(143))
        .expect_pods(at(0), 1),
        begin("indexed-resumes-where-it-was", INDEXED, indexed(4, 2, json!({})))
            .on(at(1), succeed())
            .patch_spec(JOB, "pi", json!({ "suspend": true }))
            .expect_pods(pods("pi").active(), 0)
            .patch_spec(JOB, "pi", json!({ "suspend": false }))
            .expect_pods(at(0), 1)
            .expect_pods(at(2), 1),
        begin("elastic-shrinks-and-grows", ELASTIC, indexed(4, 4, json!({})))
            .on(at(3), succeed())
            .and()
            .on(at(0), succeed())
            .patch_spec(JOB, "pi", size(2))
            .counts(json!({ "completedIndexes": "0", "succeeded": 1, "active": 1 }))
            .patch_spec(JOB, "pi", size(5))
            .counts(json!({ "active": 4, "failed": null }))
            .expect_pods(at(3), 1)
            .patch_spec(JOB, "pi", size(1))
            .reaches("Complete", "CompletionsReached"),
        begin("elastic-forgets-a-failed-index", ELASTIC, indexed(3, 3, json!({ "backoffLimitPerIndex": 0 })))
            .on(at(2), fail(1))
            .counts(json!({ "failedIndexes": "2" }))
            .patch_spec(JOB, "pi", size(2))
            .counts(json!({ "failedIndexes": "", "failed": 1 }))
            .patch_spec(JOB, "pi", size(0))
            .reaches("Complete", "CompletionsReached"),
    ]
}

fn per_index() -> Vec<Scenario> {
    let limit = |limit: u32| json!({ "backoffLimitPerIndex": limit });
    // With five failures behind it, an index waits 320 s after the next, which outlasts any quiet point.
    let history = json!({ "metadata": { "annotations": { "batch.kubernetes.io/job-index-failure-count": "5" } } });
    let junk = json!({ "metadata": { "annotations": { "batch.kubernetes.io/job-index-failure-count": "-x" } } });
    vec![
        begin("per-index-limit", PER_INDEX, indexed(2, 2, limit(1)))
            .counts(json!({ "failedIndexes": "" }))
            .on(attempt(0, "0"), fail(1))
            .counts(json!({ "active": 2, "failed": 1, "failedIndexes": "" }))
            .on(attempt(0, "1"), fail(1))
            .counts(json!({ "active": 1, "failed": 2, "failedIndexes": "0", "conditions": null }))
            .on(at(1), succeed())
            .reaches("Failed", "FailedIndexes")
            .expect_event(JOB, "pi", "FailedIndexes"),
        begin("per-index-max-failed", PER_INDEX, indexed(4, 3, with(limit(0), json!({ "maxFailedIndexes": 1 }))))
            .on(at(0), fail(1))
            .expect_pods(at(3), 1)
            .on(at(2), fail(1))
            .reaches("Failed", "MaxFailedIndexesExceeded")
            .counts(json!({ "failed": 4 })),
        begin("per-index-holds-a-pod-while-it-backs-off", PER_INDEX, indexed(4, 2, limit(9)))
            .on(at(0), fail(1).ago(0).edit(history.clone()).then_remove())
            .expect_pods(tracked().finished(), 1)
            .counts(json!({ "failed": null }))
            .differs("job-active-during-back-off", (JOB, "pi", "/status/active"), Value::Null, 1)
            .on(at(1), fail(1))
            .expect_pods(attempt(1, "1"), 1)
            .counts(json!({ "failed": 1 }))
            .differs("job-active-during-back-off", (JOB, "pi", "/status/active"), Value::Null, 1)
            .patch_spec(JOB, "pi", json!({ "activeDeadlineSeconds": 1 }))
            .reaches("Failed", "DeadlineExceeded")
            .counts(json!({ "failed": 3 })),
        begin("per-index-back-off-ends", PER_INDEX, indexed(1, 1, limit(9)))
            .on(at(0), fail(1).ago(314).edit(history))
            .expect_pods(attempt(0, "6"), 1)
            .on(at(0), fail(1).edit(junk))
            .expect_pods(attempt(0, "1"), 1),
        begin("per-index-deleted-pod", PER_INDEX, indexed(1, 1, limit(1)))
            .on(at(0), start_long_unready())
            .on(at(0), delete())
            .expect_pods(attempt(0, "1"), 1)
            .counts(json!({ "terminating": 1, "failed": 1 })),
        begin("per-index-under-a-global-limit", PER_INDEX, indexed(2, 2, with(limit(5), json!({ "backoffLimit": 0 }))))
            .on(at(1), fail(1))
            .reaches("Failed", "BackoffLimitExceeded"),
    ]
}

fn failure_policy() -> Vec<Scenario> {
    let ruled = |name: &str, rules: &[Value], spec| {
        begin(&format!("failure-policy-{name}"), FAILURE_POLICY, pi(2, 2, failure_rules(rules, spec)))
    };
    let one = || pods("pi").active().first(1);
    let with_init = json!({ "template": { "spec": { "initContainers": [{ "name": "init", "image": "none" }] } } });
    let in_init = with(on_codes("FailJob", "In", &[7]), json!({ "onExitCodes": { "containerName": "init" } }));
    let init_exited = |code: i32| {
        let state = json!({ "terminated": { "exitCode": code } });
        json!({ "initContainerStatuses": [{ "name": "init", "image": "none", "state": state }] })
    };
    let per_index = [on_codes("FailIndex", "In", &[7]), on_codes("Ignore", "In", &[8])];
    let ignored = "/metadata/annotations/batch.kubernetes.io~1job-index-ignored-failure-count";
    vec![
        ruled("first-rule-wins", &[on_codes("Count", "In", &[2]), on_codes("FailJob", "NotIn", &[1])], json!({}))
            .on(one(), fail(1))
            .on(one(), fail(2))
            .counts(json!({ "failed": 2, "conditions": null }))
            .on(one(), fail(3))
            .reaches("Failed", "PodFailurePolicy")
            .expect_event(JOB, "pi", "PodFailurePolicy"),
        ruled("named-init-container", &[in_init], with_init)
            .on(one(), fail(7).status(init_exited(0)))
            .counts(json!({ "failed": 1, "conditions": null }))
            .on(one(), fail(1).status(init_exited(7)))
            .reaches("Failed", "PodFailurePolicy"),
        ruled("ignores-disruption", &[on_disruption("Ignore")], json!({ "backoffLimit": 0 }))
            .on(one(), fail(137).status(disrupted("True")))
            .counts(json!({ "active": 2, "failed": null }))
            .expect_pods(tracked(), 2)
            .on(one(), status(disrupted("True")))
            .on(one().having("/status/conditions", Value::Null), fail(137).status(disrupted("False")))
            .reaches("Failed", "BackoffLimitExceeded")
            .counts(json!({ "failed": 1 })),
        ruled("condition-fails-the-job", &[on_disruption("FailJob")], json!({}))
            .on(one(), start().status(disrupted("True")))
            .on(pods("pi").ready(), delete())
            .counts(json!({ "active": 1, "terminating": 1, "conditions": null }))
            .on(pods("pi").terminating(), fail(143))
            .reaches("Failed", "PodFailurePolicy"),
        ruled("untracked-pod-fails-the-job", &[on_codes("FailJob", "In", &[7])], json!({}))
            .on(one(), fail(7).edit(json!({ "metadata": { "finalizers": null } })))
            .reaches("Failed", "PodFailurePolicy")
            .counts(json!({ "failed": 1 })),
        ruled(
            "ignored-failures-back-off",
            &[on_codes("Ignore", "In", &[8])],
            json!({ "completions": 6, "parallelism": 6 }),
        )
        .on(pods("pi"), start())
        .on(pods("pi").first(5), fail(8))
        .patch_spec(JOB, "pi", json!({ "parallelism": 1 }))
        .on(one(), fail(8).ago(20))
        .counts(json!({ "active": null, "failed": null }))
        .expect_pods(tracked(), 0),
        begin(
            "failure-policy-per-index",
            FAILURE_POLICY,
            indexed(2, 2, failure_rules(&per_index, json!({ "backoffLimitPerIndex": 1 }))),
        )
        .on(at(0), fail(7))
        .counts(json!({ "failedIndexes": "0" }))
        .on(at(1), fail(8))
        .on(attempt(1, "0").having(ignored, "1"), fail(1))
        .on(attempt(1, "1").having(ignored, "1"), fail(8))
        .on(attempt(1, "1").having(ignored, "2"), succeed())
        .reaches("Failed", "FailedIndexes")
        .counts(json!({ "failed": 2 })),
    ]
}

fn success_policy() -> Vec<Scenario> {
    let ruled = |name: &str, rules: Value, spec| {
        let spec = with(json!({ "successPolicy": { "rules": rules } }), spec);
        begin(&format!("success-policy-{name}"), SUCCESS_POLICY, indexed(4, 4, spec))
    };
    vec![
        ruled("leader", json!([{ "succeededIndexes": "0,2" }]), json!({}))
            .on(pods("pi"), start())
            .on(at(0), succeed())
            .counts(json!({ "conditions": null }))
            .on(at(2), succeed())
            .has_conditions(&["SuccessCriteriaMet"])
            .counts(json!({ "active": null, "terminating": 2, "failed": null }))
            .on(pods("pi").terminating(), fail(143))
            .reaches("Complete", "SuccessPolicy")
            .counts(json!({ "succeeded": 2, "failed": null })),
        ruled("count", json!([{ "succeededIndexes": "0" }, { "succeededCount": 2 }]), json!({}))
            .on(at(1), succeed())
            .on(at(3), succeed())
            .expect(JOB, "pi", "/status/conditions/1/message", "Matched rules at index 1"),
        ruled("count-among-indexes", json!([{ "succeededIndexes": "1-3", "succeededCount": 2 }]), json!({}))
            .on(at(0), succeed())
            .on(at(1), succeed())
            .counts(json!({ "succeeded": 2, "conditions": null }))
            .on(at(3), succeed())
            .reaches("Complete", "SuccessPolicy"),
        ruled("despite-a-failed-index", json!([{ "succeededCount": 1 }]), json!({ "backoffLimitPerIndex": 0 }))
            .on(at(0), fail(1))
            .on(at(1), succeed())
            .reaches("Complete", "SuccessPolicy")
            .counts(json!({ "failedIndexes": "0", "failed": 1 })),
    ]
}
