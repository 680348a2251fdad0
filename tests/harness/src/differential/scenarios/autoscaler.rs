//! Autoscalers, which sync each second and hold to a proposal for three. [`crate::metrics`] has their metrics.

use super::prelude::*;

const HPA: crate::Kind = HORIZONTAL_POD_AUTOSCALER;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        cpu(),
        starting(),
        missing_sample(),
        no_request(),
        memory(),
        container(),
        of_pods(),
        object(),
        namespace(),
        external(),
        failing_metric(),
        bounds(),
        policies(),
        disabled(),
        overflow(),
        overloaded(),
        no_target(),
        ambiguous(),
        stateful(),
    ]
}

fn scenario(name: &str, feature: &str) -> Scenario {
    Scenario::new(format!("horizontal-pod-autoscaler-{name}"), format!("HorizontalPodAutoscaler: {feature}"))
}

/// A ReplicaSet whose Pods have long been ready, request 100m of CPU and use this much.
fn workload(name: &str, feature: &str, replicas: u32, cpu: &str, metrics: Value) -> Scenario {
    let container =
        json!({ "name": "main", "image": "none", "resources": { "requests": { "cpu": "100m", "memory": "2Mi" } } });
    let usage =
        json!({ "usage.example.com/cpu": cpu, "usage.example.com/memory": "3Mi", "usage.example.com/rps": "15" });
    let template = json!({ "metadata": { "annotations": usage }, "spec": { "containers": [container] } });
    scenario(name, feature)
        .create(CONFIG_MAP, json!({ "metadata": { "name": "metrics" }, "data": metrics }))
        .and()
        .create(REPLICA_SET, with(replica_set("web", replicas), json!({ "spec": { "template": template } })))
        .on(pods("web"), start().ago(3600).status(json!({ "startTime": ago(3700) })))
}

trait Steps {
    fn autoscale(self, metrics: Value, spec: Value) -> Self;
    fn measure(self, data: Value) -> Self;
    /// Expects a sync that finds these replicas, and wants no others.
    fn rests_at(self, replicas: u32) -> Self;
}

impl Steps for Scenario {
    fn autoscale(self, metrics: Value, spec: Value) -> Self {
        self.create(HPA, with(autoscaler("web", "ReplicaSet", metrics), json!({ "spec": spec })))
    }

    fn measure(self, data: Value) -> Self {
        self.patch(CONFIG_MAP, "metrics", json!({ "data": data }))
    }

    fn rests_at(self, replicas: u32) -> Self {
        self.expect_status(HPA, "web", json!({ "currentReplicas": replicas, "desiredReplicas": replicas }))
            .expect_condition(HPA, "web", "AbleToScale", "ReadyForNewScale")
    }
}

fn utilization(percent: u32) -> Value {
    let target = json!({ "type": "Utilization", "averageUtilization": percent });
    json!({ "type": "Resource", "resource": { "name": "cpu", "target": target } })
}

fn average(value: &str) -> Value {
    json!({ "type": "AverageValue", "averageValue": value })
}

fn total(value: &str) -> Value {
    json!({ "type": "Value", "value": value })
}

fn using(cpu: impl Into<Value>) -> Act {
    edit(json!({ "metadata": { "annotations": { "usage.example.com/cpu": cpu.into() } } }))
}

fn inactive(reason: &'static str) -> impl Fn(&View) -> bool {
    move |view| view.condition(HPA, "web", "ScalingActive")["reason"] == reason
}

fn cpu() -> Scenario {
    workload("cpu", "resource metrics", 2, "108m", json!({}))
        .autoscale(json!([utilization(100)]), json!({}))
        .rests_at(2)
        .patch_spec(HPA, "web", json!({ "metrics": [utilization(54)] }))
        .rests_at(4)
        .patch_spec(HPA, "web", json!({ "metrics": [utilization(108)] }))
        .wait(4)
        .rests_at(4)
        .patch_spec(HPA, "web", json!({ "metrics": [utilization(500)] }))
        .rests_at(1)
}

fn starting() -> Scenario {
    workload("starting-pod", "resource metrics", 3, "100m", json!({}))
        .on(pods("web").first(1), using("900m").unready().status(json!({ "startTime": ago(60) })))
        .autoscale(json!([utilization(100)]), json!({}))
        .rests_at(3)
        .expect(HPA, "web", "/status/currentMetrics/0/resource/current/averageUtilization", 100)
}

fn missing_sample() -> Scenario {
    workload("missing-sample", "resource metrics", 2, "10m", json!({}))
        .on(pods("web").first(1), using(Value::Null))
        .autoscale(json!([utilization(100)]), json!({}))
        .and()
        .wait(5)
        .rests_at(2)
}

fn no_request() -> Scenario {
    let sidecar = json!({ "name": "proxy", "image": "none", "restartPolicy": "Always" });
    workload("no-request", "resource metrics", 1, "10m", json!({}))
        .patch_spec(
            REPLICA_SET,
            "web",
            json!({ "replicas": 2, "template": { "spec": { "initContainers": [sidecar] } } }),
        )
        .autoscale(json!([with(utilization(50), json!({ "resource": { "name": "memory" } }))]), json!({}))
        .expect_that("the failure", true, inactive("FailedGetResourceMetric"))
}

fn memory() -> Scenario {
    workload("memory", "resource metrics", 2, "10m", json!({}))
        .autoscale(json!([with(utilization(100), json!({ "resource": { "name": "memory" } }))]), json!({}))
        .rests_at(3)
}

fn container() -> Scenario {
    let source = json!({ "name": "memory", "container": "main", "target": average("1Mi") });
    workload("container", "container metrics", 1, "10m", json!({}))
        .autoscale(json!([{ "type": "ContainerResource", "containerResource": source }]), json!({}))
        .rests_at(3)
}

fn of_pods() -> Scenario {
    workload("pods-metric", "Pod metrics", 2, "10m", json!({}))
        .autoscale(
            json!([{ "type": "Pods", "pods": { "metric": { "name": "rps" }, "target": average("10") } }]),
            json!({}),
        )
        .rests_at(3)
}

fn of_object(api_version: &str, kind: &str, target: Value) -> Value {
    let metric = json!({ "name": "hits", "selector": { "matchLabels": { "verb": "get" } } });
    let object = json!({ "apiVersion": api_version, "kind": kind, "name": "web" });
    json!([{ "type": "Object", "object": { "describedObject": object, "metric": metric, "target": target } }])
}

fn object() -> Scenario {
    workload("object", "object metrics", 2, "10m", json!({ "hits.get": "150" }))
        .autoscale(of_object("v1", "Service", total("100")), json!({}))
        .rests_at(3)
        .patch_spec(HPA, "web", json!({ "metrics": of_object("apps/v1", "ReplicaSet", average("40")) }))
        .rests_at(4)
}

fn namespace() -> Scenario {
    workload("namespace-metric", "object metrics", 1, "10m", json!({ "hits.get": "2500m" }))
        .autoscale(of_object("v1", "Namespace", average("1")), json!({}))
        .rests_at(3)
}

fn external() -> Scenario {
    workload("external", "external metrics", 1, "10m", json!({ "queue": "10 20" }))
        .autoscale(json!([external_metric("Queue", average("10"))]), json!({}))
        .rests_at(3)
        .measure(json!({ "queue": "0" }))
        .rests_at(1)
        .expect_condition(HPA, "web", "ScalingLimited", "TooFewReplicas")
}

fn failing_metric() -> Scenario {
    let metrics = json!([external_metric("absent", average("10")), external_metric("queue", average("10"))]);
    workload("failing-metric", "several metrics", 1, "10m", json!({ "queue": "30" }))
        .autoscale(metrics, json!({}))
        .rests_at(3)
        .measure(json!({ "queue": "10" }))
        .and()
        .wait(5)
        .expect_that("the failure", true, inactive("FailedGetExternalMetric"))
        .expect(REPLICA_SET, "web", "/spec/replicas", 3)
}

fn bounds() -> Scenario {
    workload("bounds", "minReplicas and maxReplicas", 1, "10m", json!({ "queue": "40" }))
        .autoscale(json!([external_metric("queue", average("10"))]), json!({ "minReplicas": 2, "maxReplicas": 3 }))
        .rests_at(3)
        .expect_condition(HPA, "web", "ScalingLimited", "TooManyReplicas")
        .patch_spec(REPLICA_SET, "web", json!({ "replicas": 0 }))
        .expect_that("the reason", true, inactive("ScalingDisabled"))
}

fn policies() -> Scenario {
    let policy = |r#type, value| json!({ "type": r#type, "value": value, "periodSeconds": 600 });
    let up = json!({ "selectPolicy": "Min", "policies": [policy("Pods", 5), policy("Percent", 50)] });
    let down = json!({ "policies": [policy("Pods", 1), policy("Percent", 40)] });
    workload("policies", "behavior", 3, "10m", json!({ "queue": "90" }))
        .autoscale(
            json!([external_metric("queue", average("10"))]),
            json!({ "behavior": { "scaleUp": up, "scaleDown": down } }),
        )
        .rests_at(5)
        .expect_condition(HPA, "web", "ScalingLimited", "ScaleUpLimit")
        .measure(json!({ "queue": "10" }))
        .rests_at(1)
}

fn disabled() -> Scenario {
    let behavior =
        json!({ "scaleUp": { "stabilizationWindowSeconds": 600 }, "scaleDown": { "selectPolicy": "Disabled" } });
    workload("held", "behavior", 2, "10m", json!({ "queue": "90" }))
        .autoscale(json!([external_metric("queue", average("10"))]), json!({ "behavior": behavior }))
        .expect_condition(HPA, "web", "AbleToScale", "ScaleUpStabilized")
        .measure(json!({ "queue": "10" }))
        .rests_at(2)
        .expect_condition(HPA, "web", "ScalingLimited", "ScaleDownLimit")
}

/// kubernetes#126892.
fn overflow() -> Scenario {
    workload("overflow", "external metrics", 4, "10m", json!({ "queue": "300M" }))
        .autoscale(json!([external_metric("queue", total("100m"))]), json!({}))
        .diverges("proposals-do-not-overflow", "the replicas", [1, 10], |view| {
            view.at(REPLICA_SET, "web", "/spec/replicas").clone()
        })
}

fn overloaded() -> Scenario {
    workload("unready-under-load", "external metrics", 4, "10m", json!({ "queue": "200" }))
        .on(pods("web").first(3), unready())
        .autoscale(json!([external_metric("queue", total("100"))]), json!({}))
        .and()
        .wait(5)
        .diverges("overload-never-scales-down", "the replicas", [2, 4], |view| {
            view.at(REPLICA_SET, "web", "/spec/replicas").clone()
        })
}

fn no_target() -> Scenario {
    scenario("no-target", "targets")
        .autoscale(json!([utilization(100)]), json!({}))
        .expect_event(HPA, "web", "FailedGetScale")
        .patch_spec(HPA, "web", json!({ "scaleTargetRef": { "apiVersion": "example.com/v1", "kind": "Absent" } }))
}

fn ambiguous() -> Scenario {
    let second =
        with(autoscaler("web", "ReplicaSet", json!([utilization(100)])), json!({ "metadata": { "name": "second" } }));
    workload("ambiguous", "targets", 1, "100m", json!({}))
        .autoscale(json!([utilization(100)]), json!({}))
        .rests_at(1)
        .create(HPA, second)
        .expect_that("the reason", true, inactive("AmbiguousSelector"))
        .expect_event(HPA, "second", "AmbiguousSelector")
}

fn stateful() -> Scenario {
    scenario("stateful-set", "targets")
        .create(CONFIG_MAP, json!({ "metadata": { "name": "metrics" }, "data": { "queue": "30" } }))
        .create(STATEFUL_SET, with(stateful_set("web", 1), json!({ "spec": { "podManagementPolicy": "Parallel" } })))
        .create(HPA, autoscaler("web", "StatefulSet", json!([external_metric("queue", average("10"))])))
        .rests_at(3)
}
