//! What the Job plugin decides, as data in and data out.

mod denials;
mod indexed;
mod ownership;
mod plain;
mod policies;

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, controlled_by, deleting, pod, ready};
use trimtab_plugin_job::Jobs;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

const FINALIZER: &str = "batch.kubernetes.io/job-tracking";
const INDEX: &str = "batch.kubernetes.io/job-completion-index";
const FAILURES: &str = "batch.kubernetes.io/job-index-failure-count";
const IGNORED: &str = "batch.kubernetes.io/job-index-ignored-failure-count";
const STATUS: &str = "merge-patch Job default/pi status";
const CREATE: &str = "create Pod default/";
const RELEASE_A: &str = "strategic-patch Pod default/a";
const DELETE_A: &str = "delete Pod default/a";
const NOTHING: [&str; 0] = [];

/// A Job of one Pod that started a minute ago.
fn job(spec: Value, status: Value) -> Value {
    json!({
        "apiVersion": "batch/v1",
        "kind": "Job",
        "metadata": {"namespace": "default", "name": "pi"},
        "spec": {
            "parallelism": 1, "completions": 1, "backoffLimit": 6, "completionMode": "NonIndexed",
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"restartPolicy": "Never"}},
        },
        "status": {"startTime": ago(60), "ready": 0, "terminating": 0, "uncountedTerminatedPods": {}},
    })
    .but(json!({"spec": spec, "status": status}))
}

fn plain() -> Value {
    job(json!({}), json!({}))
}

fn running(name: &str) -> Value {
    pod(name).but(controlled_by(&plain())).but(json!({"metadata": {"finalizers": [FINALIZER]}}))
}

fn ended(name: &str, phase: &str, seconds_ago: u64) -> Value {
    let containers = json!([{"state": {"terminated": {"finishedAt": ago(seconds_ago)}}}]);
    running(name).but(json!({"status": {"phase": phase, "conditions": null, "containerStatuses": containers}}))
}

fn untracked() -> Value {
    json!({"metadata": {"finalizers": null}})
}

fn holds(r#type: &str, reason: &str) -> Value {
    json!({"type": r#type, "status": "True", "reason": reason, "message": "m", "lastTransitionTime": ago(5)})
}

fn run(scenario: &Scenario) -> Planned {
    let planned = scenario.reconcile::<Jobs>("default/pi");
    assert_eq!(planned.verdict, Verdict::Done);
    planned
}

fn decide(objects: impl IntoIterator<Item = Value>) -> Planned {
    run(&Scenario::new().with_all(objects))
}

fn change(planned: &Planned) -> &Value {
    &planned.action(STATUS).body["status"]
}

/// The written conditions, as `type status reason`.
fn conditions(planned: &Planned) -> Vec<String> {
    let line = |c: &Value| ["type", "status", "reason"].map(|member| c[member].as_str().unwrap()).join(" ");
    change(planned)["conditions"].as_array().into_iter().flatten().map(line).collect()
}

fn creates(planned: &Planned) -> usize {
    planned.summary().iter().filter(|summary| **summary == CREATE).count()
}

/// An Indexed Job of three Pods.
fn indexed(spec: Value, status: Value) -> Value {
    job(json!({"completionMode": "Indexed", "completions": 3, "parallelism": 3}), status).but(json!({"spec": spec}))
}

/// The patch that gives a Pod its index.
fn at(index: impl ToString) -> Value {
    json!({"metadata": {"annotations": {INDEX: index.to_string()}}})
}

/// The annotation `key` of each new Pod; empty where it has none.
fn created<'p>(planned: &'p Planned, key: &str) -> Vec<&'p str> {
    let creates = planned.actions.iter().filter(|action| action.summary == CREATE);
    creates.map(|action| action.body["metadata"]["annotations"][key].as_str().unwrap_or_default()).collect()
}
