//! Nodes: their conditions and taints, the eviction of their Pods, and their blocks of addresses.

use trimtab_local::SILENT;

use super::prelude::*;
use crate::differential::podgc::{held, pod_on};
use crate::storage::readiness;

const SILENCE: &str = "Node lifecycle: heartbeats";
const TAINTS: &str = "Node lifecycle: taints";
const EVICTION: &str = "Taint eviction";
const A: &str = "$ns-a";
const UNREACHABLE: [&str; 2] = ["unreachable:NoExecute", "unreachable:NoSchedule"];

pub fn scenarios() -> Vec<Scenario> {
    vec![
        silent(),
        never_reported(),
        not_ready_then_silent(),
        conditions(),
        unhealthy_zone(),
        untolerated(),
        tolerated_for_a_time(),
        blocks(),
        ttl(),
    ]
}

/// A Node in the scenario's own zone.
fn node(name: &str) -> Value {
    let labels = json!({ "topology.kubernetes.io/zone": "$ns" });
    json!({ "metadata": { "name": name, "labels": labels }, "status": readiness("True") })
}

fn silence() -> Value {
    json!({ "metadata": { "labels": { SILENT: "" } } })
}

fn taints_of(name: &'static str) -> impl Fn(&View) -> Value {
    move |view| {
        let taints = view.at(NODE, name, "/spec/taints").as_array().into_iter().flatten();
        let text = |value: &Value| value.as_str().unwrap_or_default().replace("node.kubernetes.io/", "");
        let mut all: Vec<_> =
            taints.map(|taint| format!("{}:{}", text(&taint["key"]), text(&taint["effect"]))).collect();
        all.sort();
        json!(all)
    }
}

fn ready_of(pod: &'static str) -> impl Fn(&View) -> Value {
    move |view| view.condition(POD, pod, "Ready")["status"].clone()
}

fn tolerating(pod: Value, tolerations: Value) -> Value {
    with(pod, json!({ "spec": { "tolerations": tolerations } }))
}

fn silent() -> Scenario {
    Scenario::new("node-lifecycle-silence-and-return", SILENCE)
        .create(NODE, node(A))
        .and()
        .create(POD, tolerating(pod_on(A, "web", "web"), json!([{ "operator": "Exists" }])))
        .and()
        .on(pods("web"), start())
        .expect_event(NODE, A, "RegisteredNode")
        .patch(NODE, A, silence())
        .expect_that("the taints", json!(UNREACHABLE), taints_of(A))
        .expect_that("the Pod's readiness", "False", ready_of("web"))
        .expect_event(NODE, A, "NodeNotReady")
        .expect_event(POD, "web", "NodeNotReady")
        .patch(NODE, A, json!({ "metadata": { "labels": { SILENT: null } } }))
        .and()
        .wait(3)
        .and()
        .patch_status(NODE, A, readiness("True"))
        .expect_that("the taints", json!([]), taints_of(A))
        .delete(NODE, A)
        .expect_event(NODE, A, "RemovingNode")
}

fn never_reported() -> Scenario {
    Scenario::new("node-lifecycle-never-reported", SILENCE)
        .create(NODE, with(with(node(A), silence()), json!({ "status": null })))
        .expect_that("the taints", json!(UNREACHABLE), taints_of(A))
        .expect(NODE, A, "/status/conditions/0/reason", "NodeStatusNeverUpdated")
}

/// kubernetes#112733.
fn not_ready_then_silent() -> Scenario {
    Scenario::new("node-lifecycle-not-ready-then-silent", SILENCE)
        .create(NODE, node(A))
        .and()
        .create(POD, tolerating(pod_on(A, "web", "web"), json!([{ "operator": "Exists" }])))
        .patch_status(NODE, A, readiness("False"))
        .expect_that("the taints", json!(["not-ready:NoExecute", "not-ready:NoSchedule"]), taints_of(A))
        .on(pods("web"), start())
        .expect_that("the Pod's readiness", "True", ready_of("web"))
        .patch(NODE, A, silence())
        .expect_that("the taints", json!(UNREACHABLE), taints_of(A))
        .diverges("unready-node-falls-silent", "the Pod's readiness", ["True", "False"], ready_of("web"))
}

fn conditions() -> Scenario {
    let admitted = json!([
        { "key": "node.kubernetes.io/not-ready", "effect": "NoSchedule" },
        { "key": "example.com/own", "value": "kept", "effect": "PreferNoSchedule" },
    ]);
    let labels =
        json!({ "kubernetes.io/os": "linux", "kubernetes.io/arch": "arm64", "beta.kubernetes.io/arch": "amd64" });
    let pressures = ["Ready", "MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable"];
    let own = "example.com/own:PreferNoSchedule";
    let all = ["disk-pressure", "memory-pressure", "network-unavailable", "pid-pressure", "unschedulable"];
    let mut all = all.map(|key| format!("{key}:NoSchedule")).to_vec();
    all.insert(1, own.to_owned());
    Scenario::new("node-lifecycle-conditions-become-taints", TAINTS)
        .create(NODE, with(node(A), json!({ "metadata": { "labels": labels }, "spec": { "taints": admitted } })))
        .expect_that("the taints", json!([own]), taints_of(A))
        .expect(NODE, A, "/metadata/labels/beta.kubernetes.io~1arch", "arm64")
        .patch_status(NODE, A, json!({ "conditions": pressures.map(|name| json!({ "type": name, "status": "True" })) }))
        .and()
        .patch_spec(NODE, A, json!({ "unschedulable": true }))
        .expect_that("the taints", json!(all), taints_of(A))
        .patch_status(NODE, A, readiness("True"))
        .and()
        .patch_spec(NODE, A, json!({ "unschedulable": null }))
        .expect_that("the taints", json!([own]), taints_of(A))
}

/// The first Node is tainted while its zone is healthy. The others come within the ten seconds that the zone then waits.
fn unhealthy_zone() -> Scenario {
    let evicting =
        |view: &View| view.all(NODE).iter().filter(|node| node["spec"].to_string().contains("NoExecute")).count();
    let unready = |name| with(node(name), json!({ "status": readiness("False") }));
    Scenario::new("node-lifecycle-small-unhealthy-zone", TAINTS)
        .create(NODE, node("$ns-d"))
        .and()
        .create(NODE, unready(A))
        .expect_that("the Nodes that evict", 1, evicting)
        .create(NODE, unready("$ns-b"))
        .expect_that("the Nodes that evict", 2, evicting)
        .create(NODE, unready("$ns-c"))
        .and()
        .wait(12)
        .expect_that("the Nodes that evict", 2, evicting)
        .patch_status(NODE, A, readiness("True"))
        .expect_that("the taints of the last Node", 2, |view| {
            view.at(NODE, "$ns-c", "/spec/taints").as_array().map(Vec::len)
        })
}

fn tainted(keys: &[&str]) -> Value {
    json!({ "taints": Vec::from_iter(keys.iter().map(|key| json!({ "key": key, "effect": "NoExecute" }))) })
}

fn untolerated() -> Scenario {
    let first_counts = json!([{ "operator": "Exists" }, { "key": "a", "effect": "NoExecute", "tolerationSeconds": 0 }]);
    Scenario::new("taint-eviction-untolerated", EVICTION)
        .create(NODE, node(A))
        .and()
        .create(POD, pod_on(A, "plain", "web"))
        .and()
        .create(POD, tolerating(pod_on(A, "half", "web"), json!([{ "key": "a" }])))
        .and()
        .create(POD, tolerating(pod_on(A, "tolerant", "web"), first_counts))
        .and()
        .create(POD, held(pod_on(A, "done", "web")))
        .and()
        .on(pods("web"), start())
        .on(pod_named("done"), succeed())
        .patch_spec(NODE, A, tainted(&["a", "b"]))
        .expect_condition(POD, "plain", "DisruptionTarget", "DeletionByTaintManager")
        .expect_condition(POD, "half", "DisruptionTarget", "DeletionByTaintManager")
        .expect_condition(POD, "done", "DisruptionTarget", "DeletionByTaintManager")
        .expect(POD, "tolerant", "/metadata/deletionTimestamp", Value::Null)
        .expect_event(POD, "plain", "TaintManagerEviction")
        .create(POD, pod_on(A, "late", "web"))
        .expect(POD, "late", "/metadata/deletionTimestamp", "recently")
}

fn tolerated_for_a_time() -> Scenario {
    let staying = |name, seconds: u32| {
        let toleration = json!([{ "key": "a", "effect": "NoExecute", "tolerationSeconds": seconds }]);
        tolerating(pod_on(A, name, "web"), toleration)
    };
    let long_ago = json!({ "taints": [{ "key": "a", "effect": "NoExecute", "timeAdded": "2020-01-01T00:00:00Z" }] });
    Scenario::new("taint-eviction-after-toleration-seconds", EVICTION)
        .create(NODE, node(A))
        .and()
        .create(POD, staying("brief", 3))
        .and()
        .create(POD, staying("long", 300))
        .patch_spec(NODE, A, long_ago)
        .expect(POD, "brief", "/metadata/deletionTimestamp", "recently")
        .expect(POD, "long", "/metadata/deletionTimestamp", Value::Null)
        .patch_spec(NODE, A, tainted(&[]))
        .expect_event(POD, "long", "TaintManagerEviction")
        .expect(POD, "long", "/metadata/deletionTimestamp", Value::Null)
}

fn blocks() -> Scenario {
    let own = json!({ "spec": { "podCIDRs": ["10.244.250.0/25", "fd00:244:0:fa::/65"] } });
    Scenario::new("node-ipam-a-block-of-each-family", "Node IPAM")
        .create(NODE, node(A))
        .and()
        .create(NODE, with(node("$ns-b"), own))
        .expect_event(NODE, "$ns-b", "RegisteredNode")
        .expect(NODE, A, "/spec/podCIDRs", json!(["10.244.…/24", "fd00:24…/64"]))
        .expect(NODE, "$ns-b", "/spec/podCIDR", "10.244.…/25")
}

fn ttl() -> Scenario {
    let annotation = "/metadata/annotations/node.alpha.kubernetes.io~1ttl";
    Scenario::new("ttl-of-a-small-cluster", "Node TTL")
        .create(NODE, node(A))
        .expect(NODE, A, annotation, "0")
        .expect_event(NODE, A, "RegisteredNode")
        .patch(NODE, A, json!({ "metadata": { "annotations": { "node.alpha.kubernetes.io/ttl": "15" } } }))
        .expect(NODE, A, annotation, "0")
}
