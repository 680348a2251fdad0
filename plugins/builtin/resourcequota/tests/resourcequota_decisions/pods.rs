//! What Pods use, and which scopes they are in.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, pod};
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Scenario};

use crate::fixtures::{NOTHING, assert_usage, first_figures, quota, run, seconds, selecting};

fn container(name: &str, cpu: &str) -> Value {
    json!({"name": name, "resources": {"requests": {"cpu": cpu}, "limits": {"cpu": cpu}}})
}

fn sidecar(name: &str, cpu: &str) -> Value {
    container(name, cpu).but(json!({"restartPolicy": "Always"}))
}

fn with_spec(name: &str, spec: Value) -> Value {
    pod(name).but(json!({"spec": spec}))
}

fn deleted(name: &str, age: u64, grace: i64) -> Value {
    pod(name).but(json!({"metadata": {"deletionTimestamp": ago(age), "deletionGracePeriodSeconds": grace}}))
}

#[track_caller]
fn assert_cpu(pod: Value, request: &str, limit: &str) {
    assert_usage(&Scenario::new().with(pod), json!({"cpu": request, "requests.cpu": request, "limits.cpu": limit}));
}

#[test]
fn every_kind_of_resource_is_summed_in_its_own_format() {
    let resources = json!({
        "requests": {
            "cpu": "250m", "memory": "512Mi", "ephemeral-storage": "1G", "hugepages-2Mi": "2Mi", "a.io/gpu": "1",
        },
        "limits": {"cpu": "1", "memory": "768Mi", "ephemeral-storage": "1500M"},
    });
    let pods =
        ["a", "b"].map(|name| with_spec(name, json!({"containers": [{"name": "main", "resources": resources}]})));
    let elsewhere = pods[0].clone().but(json!({"metadata": {"namespace": "other"}}));
    let expected = json!({
        "pods": "2", "cpu": "500m", "limits.cpu": "2", "memory": "1Gi", "requests.memory": "1Gi",
        "limits.memory": "1536Mi", "ephemeral-storage": "2G", "requests.ephemeral-storage": "2G",
        "limits.ephemeral-storage": "3G", "hugepages-2Mi": "4Mi", "requests.hugepages-2Mi": "4Mi",
        "hugepages-1Gi": "0", "requests.a.io/gpu": "2",
    });
    assert_usage(&Scenario::new().with_all(pods).with(elsewhere), expected);
}

#[test]
fn an_init_container_runs_beside_the_sidecars_before_it() {
    let with_init =
        |init: Value| with_spec("a", json!({"containers": [container("main", "2")], "initContainers": init}));
    assert_cpu(with_init(json!([container("one", "1"), container("two", "3")])), "3", "3");
    assert_cpu(with_init(json!([sidecar("one", "1"), container("two", "1")])), "3", "3");
    assert_cpu(with_init(json!([sidecar("one", "1"), container("two", "5")])), "6", "6");
    assert_cpu(with_init(json!([container("one", "5"), sidecar("two", "1")])), "5", "5");
}

#[test]
fn the_pods_own_values_override_and_overhead_is_added() {
    let plain = with_spec("a", json!({"containers": [container("main", "1")], "overhead": {"cpu": "100m"}}));
    assert_cpu(plain.clone(), "1100m", "1100m");
    assert_cpu(plain.clone().but(json!({"spec": {"resources": {"limits": {"cpu": "4"}}}})), "1100m", "4100m");
    assert_cpu(plain.but(json!({"spec": {"containers": [{"name": "main"}]}})), "100m", "0");
}

#[test]
fn a_resize_counts_the_larger_side_unless_it_is_infeasible() {
    let resizing = |wanted: &str, allocated: &str, reason: &str| {
        with_spec("a", json!({"containers": [container("main", wanted)]})).but(json!({"status": {
            "containerStatuses": [container("main", "2").but(json!({"allocatedResources": {"cpu": allocated}}))],
            "conditions": [{"type": "PodResizePending", "status": "True", "reason": reason}],
        }}))
    };
    assert_cpu(resizing("1", "1", "Deferred"), "2", "2");
    assert_cpu(resizing("4", "2", "Deferred"), "4", "4");
    assert_cpu(resizing("1", "3", "Deferred"), "3", "2");
    assert_cpu(resizing("4", "2", "Infeasible"), "2", "2");
}

#[test]
fn pods_that_have_ended_or_lapsed_count_only_as_objects() {
    let ended =
        ["Succeeded", "Failed"].map(|phase| pod(&phase.to_lowercase()).but(json!({"status": {"phase": phase}})));
    let scenario = Scenario::new().with_all(ended).with(deleted("going", 29, 30)).with(deleted("stuck", 31, 30));
    assert_usage(&scenario, json!({"pods": "1", "count/pods": "4"}));
}

#[test]
fn a_timer_is_set_for_the_end_of_a_grace_period() {
    let scenario = Scenario::new().with(quota(&["pods"], json!({"pods": "1"}))).with(deleted("a", 10, 30));
    let planned = run(&scenario);
    assert_eq!(planned.summary(), NOTHING);
    assert_eq!(planned.requeue_after, Some(seconds(20)));
    assert_eq!(run(&scenario.remembering(&planned).at(NOW + seconds(20))).summary(), ["sync Pod default"]);
}

#[test]
fn a_pod_must_be_in_every_scope() {
    let required = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"namespaceSelector": {}}]});
    let preferred =
        json!({"preferredDuringSchedulingIgnoredDuringExecution": [{"podAffinityTerm": {"namespaces": ["x"]}}]});
    let local = json!({"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "zone"}]});
    let scenario = Scenario::new().with_all([
        with_spec("a", json!({"activeDeadlineSeconds": 60, "priorityClassName": "high"})),
        with_spec("b", json!({"priorityClassName": "low", "affinity": {"podAffinity": required}})),
        with_spec("c", json!({"affinity": {"podAntiAffinity": preferred}})),
        with_spec("d", json!({"affinity": {"podAffinity": local}})),
        deleted("e", 0, 30).but(json!({"status": {"qosClass": "BestEffort"}})),
    ]);
    for (spec, count) in [
        (json!({"scopes": ["Terminating"]}), "1"),
        (json!({"scopes": ["NotTerminating"]}), "4"),
        (json!({"scopes": ["BestEffort"]}), "1"),
        (json!({"scopes": ["NotBestEffort"]}), "4"),
        (json!({"scopes": ["NotBestEffort", "NotTerminating"]}), "3"),
        (json!({"scopes": ["CrossNamespacePodAffinity"]}), "2"),
        (json!({"scopes": ["PriorityClass"]}), "2"),
        (json!({"scopes": ["VolumeAttributesClass"]}), "0"),
        (selecting("PriorityClass", "In", &["high"]), "1"),
        (selecting("PriorityClass", "NotIn", &["high"]), "4"),
        (selecting("PriorityClass", "DoesNotExist", &[]), "3"),
        (selecting("PriorityClass", "Exists", &[]).but(json!({"scopes": ["NotTerminating"]})), "1"),
    ] {
        assert_eq!(first_figures(&scenario, &["pods"], spec.clone()), json!({"pods": count}), "{spec}");
    }
}

#[test]
fn absurd_values_neither_panic_nor_count_as_nothing() {
    let asking = |cpu: &str| with_spec("a", json!({"containers": [container("one", cpu), container("two", cpu)]}));
    assert_cpu(asking("1e99"), "18446744073709551614", "18446744073709551614");
    assert_cpu(asking("7Ei"), "9223372036854775807", "9223372036854775807");
    assert_cpu(asking("-1e29"), "0", "0");
    let scenario = Scenario::new().with(deleted("a", 1, i64::MAX)).with(deleted("b", 1, i64::MIN));
    assert_usage(&scenario, json!({"pods": "1"}));
}
