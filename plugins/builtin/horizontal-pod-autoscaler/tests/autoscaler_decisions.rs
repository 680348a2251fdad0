//! The autoscaler's decisions, with the answers that a test gives it.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, pod, ready};
use trimtab_plugin_horizontal_pod_autoscaler::Autoscalers;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

fn autoscaler(spec: Value) -> Value {
    let metric = json!({"type": "External", "external": {"metric": {"name": "queue"}, "target": {"type": "Value", "value": "100m"}}});
    let target = json!({"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"});
    json!({
        "apiVersion": "autoscaling/v2",
        "kind": "HorizontalPodAutoscaler",
        "metadata": {"namespace": "default", "name": "web"},
        "spec": json!({"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 10, "metrics": [metric]}).but(spec),
    })
}

fn cluster(spec: Value, pods: u32) -> Scenario {
    let served = Scenario::new().serving(Kind::new("apps/v1", "Deployment"), "deployments", true);
    served.with(autoscaler(spec)).with_all((0..pods).map(|number| pod(&format!("p{number}"))))
}

fn run(scenario: &Scenario) -> Planned {
    scenario.reconcile::<Autoscalers>("default/web")
}

fn answer(scenario: &Scenario, last: &Planned, id: &str, object: Value) -> Planned {
    run(&scenario.clone().remembering(last).outcome(json!({"id": id, "state": "succeeded", "object": object})))
}

fn scale(replicas: u32) -> Value {
    json!({"metadata": {"uid": "u"}, "spec": {"replicas": replicas}, "status": {"replicas": replicas, "selector": "app=web"}})
}

/// The run that has the metric's value.
fn decide(scenario: &Scenario, replicas: u32, value: &str) -> Planned {
    let asked = answer(scenario, &run(scenario), "scale", scale(replicas));
    answer(scenario, &asked, "0", json!({"items": [{"value": value}]}))
}

fn written(planned: &Planned) -> Option<u64> {
    planned.actions.iter().find(|action| action.summary.starts_with("replace"))?.body["spec"]["replicas"].as_u64()
}

/// kubernetes#126892.
#[test]
fn no_value_is_too_large_to_scale_up() {
    for value in ["300M", "9e28"] {
        assert_eq!(
            [4, 8].map(|replicas| written(&decide(&cluster(json!({}), replicas), replicas, value))),
            [Some(8), Some(10)]
        );
    }
}

#[test]
fn without_its_memo_an_autoscaler_shrinks_nothing_for_one_window() {
    let scenario = cluster(json!({}), 4);
    let first = decide(&scenario, 4, "25m");
    let after = |seconds| {
        written(&decide(&scenario.clone().remembering(&first).at(NOW + Duration::from_secs(seconds)), 4, "25m"))
    };
    assert_eq!([written(&first), after(299), after(301)], [None, None, Some(1)]);
}

#[test]
fn a_metric_above_its_target_never_scales_down() {
    let unready = (1..4).map(|number| pod(&format!("p{number}")).but(ready(false, ago(5))));
    let scenario = cluster(json!({}), 1).with_all(unready).config(json!({"downscaleStabilizationMs": 0}));
    assert_eq!([written(&decide(&scenario, 4, "200m")), written(&decide(&scenario, 4, "600m"))], [None, Some(6)]);
}

#[test]
fn the_tolerance_is_inclusive_and_can_be_set_for_one_direction() {
    let up = json!({"tolerance": "10m", "policies": [{"type": "Pods", "value": 4, "periodSeconds": 15}]});
    let sizes =
        |spec: Value| ["102m", "110m", "111m"].map(|value| written(&decide(&cluster(spec.clone(), 4), 4, value)));
    assert_eq!(sizes(json!({})), [None, None, Some(5)]);
    assert_eq!(sizes(json!({"behavior": {"scaleUp": up}})), [Some(5); 3]);
}

#[test]
fn a_conflict_is_written_again_unless_somebody_has_resized_the_workload() {
    let scenario = cluster(json!({}), 2);
    let conflict = json!({"id": "scale", "state": "tolerated", "status": {"code": 409}});
    let reread = run(&scenario.clone().remembering(&decide(&scenario, 2, "200m")).outcome(conflict));
    assert_eq!(reread.summary(), ["get Deployment default/web scale"]);
    assert_eq!([2, 7].map(|replicas| written(&answer(&scenario, &reread, "scale", scale(replicas)))), [Some(4), None]);
}

#[test]
fn a_sync_waits_for_its_period_but_not_for_a_clock_that_stepped_back() {
    let scenario = cluster(json!({}), 2);
    let synced = scenario.clone().remembering(&decide(&scenario, 2, "100m"));
    let early = run(&synced.clone().at(NOW + Duration::from_secs(5)));
    assert_eq!((early.actions.len(), early.requeue_after), (0, Some(Duration::from_secs(10))));
    assert_eq!(run(&synced.at(ago(3600))).summary(), ["get Deployment default/web scale"]);
}

#[test]
fn a_bad_answer_or_name_fails_the_metric_and_scales_nothing() {
    let named = |name: &str| json!({"metrics": [{"type": "External", "external": {"metric": {"name": name}}}]});
    let unaskable = ["watch", "a/b", ""].map(|name| {
        let scenario = cluster(named(name), 2);
        answer(&scenario, &run(&scenario), "scale", scale(2))
    });
    for planned in unaskable.into_iter().chain(["NaN", ""].map(|value| decide(&cluster(json!({}), 2), 2, value))) {
        let status = "merge-patch HorizontalPodAutoscaler default/web status";
        assert_eq!(
            planned.summary(),
            ["warning FailedGetExternalMetric", "warning FailedComputeMetricsReplicas", status]
        );
    }
}

#[test]
fn autoscalers_of_two_workloads_that_share_a_pod_both_stop() {
    let target = json!({"scaleTargetRef": {"kind": "ReplicaSet", "name": "web-1"}});
    let other = autoscaler(target).but(json!({"metadata": {"name": "other"}}));
    let decided = |app: &str| {
        let (metadata, spec) =
            (json!({"namespace": "default", "name": "web-1"}), json!({"selector": {"matchLabels": {"app": app}}}));
        let set = json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata, "spec": spec});
        decide(&cluster(json!({}), 2).with_all([other.clone(), set]), 2, "200m")
    };
    assert_eq!(decided("web").summary()[0], "warning AmbiguousSelector");
    assert_eq!(written(&decided("db")), Some(4));
}
