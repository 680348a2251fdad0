//! What the ReplicaSet plugin decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, after_denying, ago, controlled_by, deleting, pod, ready};
use trimtab_plugin_replicaset::ReplicaSets;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

const STATUS: &str = "merge-patch ReplicaSet default/web status";
const CREATE: &str = "create Pod default/";

/// A ReplicaSet whose status says that it has `has` ready Pods.
fn set(wants: usize, has: usize) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {"namespace": "default", "name": "web", "generation": 1},
        "spec": {
            "replicas": wants,
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main"}]}},
        },
        "status": {
            "replicas": has, "fullyLabeledReplicas": has, "readyReplicas": has, "availableReplicas": has,
            "observedGeneration": 1,
        },
    })
}

fn owned(name: &str) -> Value {
    pod(name).but(controlled_by(&set(0, 0)))
}

fn run(scenario: &Scenario) -> Planned {
    let planned = scenario.reconcile::<ReplicaSets>("default/web");
    assert_eq!(planned.verdict, Verdict::Done);
    planned
}

fn decide(objects: impl IntoIterator<Item = Value>) -> Planned {
    run(&Scenario::new().with_all(objects))
}

fn scaled() -> Value {
    json!({"id": "scale", "verb": "create", "state": "succeeded"})
}

fn refused(message: &str) -> Value {
    json!({"verb": "create", "state": "failed", "status": {"code": 403, "reason": "Forbidden", "message": message}})
}

fn failing(message: &str) -> Value {
    json!({"status": {"conditions": [{
        "type": "ReplicaFailure", "status": "True", "reason": "FailedCreate", "message": message,
        "lastTransitionTime": ago(60),
    }]}})
}

#[test]
fn a_converged_or_absent_set_plans_nothing() {
    for planned in [decide([set(2, 2), owned("a"), owned("b")]), decide([owned("a")])] {
        assert_eq!((planned.actions, planned.requeue_after), (vec![], None));
    }
}

#[test]
fn new_pods_get_the_whole_template_and_nothing_else() {
    let spec = json!({"containers": [{"name": "main"}], "fromTheFuture": {"a": [1, 2.5, "\"<"]}});
    let metadata = json!({"name": "ignored", "annotations": {"a": "b"}, "finalizers": ["example.com/f"]});
    let planned = decide([set(2, 0).but(json!({"spec": {"template": {"metadata": metadata, "spec": spec}}}))]);
    assert_eq!(planned.summary(), [CREATE, CREATE]);
    let metadata = json!({"generateName": "web-", "labels": {"app": "web"}, "annotations": {"a": "b"}, "finalizers": ["example.com/f"]});
    assert_eq!(planned.action(CREATE).body, json!({"metadata": metadata, "spec": spec}).but(controlled_by(&set(0, 0))));
    assert_eq!(planned.action(CREATE).options["onSuccess"]["message"], "Created pod: {name}");
    assert_eq!(planned.action(CREATE).options["tolerate"], json!(["NamespaceTerminating"]));
}

#[test]
fn bursts_are_limited_by_count_and_by_size() {
    assert_eq!(decide([set(600, 0)]).actions.len(), 500);
    assert_eq!(decide((0..600).map(|n| owned(&format!("p{n}"))).chain([set(3, 600)])).actions.len(), 500);
    let huge = json!({"spec": {"template": {"spec": {"padding": "x".repeat(1 << 20)}}}});
    assert_eq!(decide([set(600, 0).but(huge)]).actions.len(), 15);
}

#[test]
fn ended_and_terminating_pods_are_replaced_and_otherwise_ignored() {
    let failed = json!({"status": {"phase": "Failed"}});
    let planned = decide([set(1, 0), owned("a").but(failed.clone()), owned("b").but(deleting()), pod("c").but(failed)]);
    assert_eq!(planned.summary(), [CREATE]);
}

#[test]
fn orphans_are_adopted_after_a_live_check_and_before_any_scaling() {
    let foreign = pod("foreign").but(controlled_by(&set(0, 0).but(json!({"metadata": {"name": "other"}}))));
    let planned = decide([set(3, 0), pod("orphan"), foreign]);
    assert_eq!(planned.summary(), ["confirm ReplicaSet default/web", "strategic-patch Pod default/orphan"]);
    assert_eq!((&planned.actions[1].body, &planned.actions[1].after[..]), (&controlled_by(&set(0, 0)), &[0][..]));
}

#[test]
fn a_relabelled_pod_is_released_and_replaced() {
    let planned = decide([set(1, 1), owned("a").but(json!({"metadata": {"labels": {"app": "debug"}}}))]);
    assert_eq!(planned.summary(), ["strategic-patch Pod default/a", CREATE]);
    assert_eq!(planned.actions[0].body["metadata"]["ownerReferences"], json!([{"$patch": "delete", "uid": "web-uid"}]));
}

#[test]
fn a_set_that_is_being_deleted_only_keeps_its_status() {
    let stray = owned("a").but(json!({"metadata": {"labels": null}}));
    let planned = decide([set(3, 1).but(deleting()), stray, pod("orphan")]);
    assert_eq!(planned.summary(), [STATUS]);
    assert_eq!(planned.action(STATUS).body["status"]["replicas"], 0);
}

#[test]
fn each_rule_of_the_scale_down_order_outranks_the_later_ones() {
    let sidecar = |restarts: i32| {
        json!({
            "spec": {"initContainers": [{"name": "proxy", "restartPolicy": "Always"}, {"name": "setup"}]},
            "status": {"initContainerStatuses": [
                {"name": "proxy", "restartCount": restarts}, {"name": "setup", "restartCount": 9 - restarts},
            ]},
        })
    };
    let flaws = [
        json!({"spec": {"nodeName": null}}),
        json!({"status": {"phase": "Pending"}}),
        json!({"status": {"phase": "Unknown"}}),
        ready(false, ago(3600)),
        json!({"metadata": {"annotations": {"controller.kubernetes.io/pod-deletion-cost": "-5"}}}),
        ready(true, ago(5)),
        json!({"status": {"containerStatuses": [{"restartCount": 1}]}}),
        sidecar(2),
        json!({"metadata": {"creationTimestamp": ago(10)}}),
        json!({}),
    ];
    for (rank, worse) in flaws.iter().enumerate() {
        for milder in &flaws[rank + 1..] {
            let pods = [owned("a").but(sidecar(0)).but(milder.clone()), owned("b").but(worse.clone())];
            let planned = decide(pods.into_iter().chain([set(1, 2)]));
            assert_eq!(planned.summary(), ["delete Pod default/b"], "{worse} against {milder}");
        }
    }
}

#[test]
fn ages_of_one_magnitude_are_decided_by_uid() {
    let planned = decide([set(1, 2), owned("a").but(ready(true, ago(60))), owned("b").but(ready(true, ago(40)))]);
    assert_eq!(planned.summary(), ["delete Pod default/a"]);
}

#[test]
fn crowded_nodes_lose_pods_first_but_only_under_a_parent() {
    let parent = controlled_by(&json!({"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "app"}}));
    let old = json!({"metadata": {"name": "old"}, "spec": {"selector": {"matchLabels": {"app": "old"}}}});
    let busy = json!({"spec": {"nodeName": "busy"}});
    let others = [
        set(1, 1).but(old).but(parent.clone()),
        pod("old-pod").but(json!({"metadata": {"labels": {"app": "old"}}})).but(busy.clone()),
        owned("a").but(ready(true, ago(1))),
        owned("b").but(busy),
    ];
    let with = |set: Value| decide(others.iter().cloned().chain([set]));
    assert_eq!(with(set(1, 2).but(parent)).summary(), ["delete Pod default/b"]);
    assert_eq!(with(set(1, 2)).summary(), ["delete Pod default/a"]);
}

#[test]
fn status_counts_labels_and_readiness_and_wakes_for_the_next_available_pod() {
    let spec = json!({"minReadySeconds": 30, "template": {"metadata": {"labels": {"tier": "front"}}}});
    let planned = decide([
        set(4, 0).but(json!({"metadata": {"generation": 2}, "spec": spec})),
        owned("a").but(json!({"metadata": {"labels": {"tier": "front"}}})).but(ready(true, ago(30))),
        owned("b").but(ready(true, ago(20))),
        owned("c").but(ready(true, ago(5))),
        owned("d").but(ready(false, ago(29))),
    ]);
    let status = json!({"replicas": 4, "fullyLabeledReplicas": 1, "readyReplicas": 3, "availableReplicas": 1, "observedGeneration": 2});
    assert_eq!(planned.action(STATUS).body, json!({"status": status}));
    assert_eq!(planned.requeue_after, Some(Duration::from_secs(10)));
}

#[test]
fn status_waits_for_one_round_of_scaling_but_never_for_two() {
    let scenario = Scenario::new().with(set(1, 1));
    let first = run(&scenario);
    assert_eq!((first.summary(), first.requeue_after), (vec![CREATE], Some(Duration::from_secs(1))));
    assert_eq!(first.action(CREATE).id.as_deref(), Some("scale"));
    assert_eq!(run(&scenario.outcome(scaled())).summary(), [CREATE, STATUS]);
}

#[test]
fn replica_failure_follows_the_cause_but_not_the_pod_name() {
    let quota = |name: &str| format!("pods \"web-{name}\" is forbidden: exceeded quota");
    let first = run(&Scenario::new().with(set(1, 0)).outcome(refused(&quota("abcde"))));
    let expected = failing(&quota("abcde"))["status"]["conditions"][0].clone().but(json!({"lastTransitionTime": NOW}));
    assert_eq!(first.action(STATUS).body, json!({"status": {"conditions": [expected]}}));

    let shown = Scenario::new().with(set(1, 0).but(failing(&quota("abcde"))));
    assert_eq!(run(&shown.clone().outcome(refused(&quota("x7k2q")))).summary(), [CREATE]);
    assert_eq!(run(&shown.outcome(refused("denied by policy"))).action(STATUS).body, failing("denied by policy"));
}

#[test]
fn replica_failure_survives_a_restart_and_ends_with_a_success() {
    let shown = |wants| Scenario::new().with(set(wants, 0).but(failing("quota")));
    assert_eq!(run(&shown(1)).summary(), [CREATE]);
    let conflict = refused("conflict").but(json!({"status": {"code": 409}}));
    assert_eq!(run(&shown(1).outcome(conflict)).summary(), [CREATE]);
    for scenario in [shown(1).outcome(scaled()), shown(0)] {
        assert_eq!(run(&scenario).action(STATUS).body, json!({"status": {"conditions": null}}));
    }
}

#[test]
fn even_the_longest_name_gets_its_dash() {
    let name = "n".repeat(253);
    let scenario = Scenario::new().with(set(1, 0).but(json!({"metadata": {"name": name}})));
    let planned = scenario.reconcile::<ReplicaSets>(&format!("default/{name}"));
    assert_eq!(planned.action(CREATE).body["metadata"]["generateName"], name + "-");
}

#[test]
fn an_orphan_that_may_not_be_adopted_holds_up_nothing() {
    let start = Scenario::new().with_all([set(1, 0), pod("orphan")]);
    let adoption = ["confirm ReplicaSet default/web", "strategic-patch Pod default/orphan"];
    assert_eq!(run(&start).summary(), adoption);
    let denied = run(&after_denying(&start, &run(&start), |action| action.summary == adoption[1]));
    assert_eq!(denied.summary(), [adoption[0], adoption[1], "warning FailedAdopt", CREATE]);
    assert_eq!(denied.action(adoption[1]).options["tolerate"], json!([404, 422]));

    let again = |code: u16| json!({"kind": "Pod", "name": "orphan", "state": "tolerated", "status": {"code": code}});
    assert_eq!(run(&start.clone().outcome(again(422))).summary(), [adoption[0], adoption[1], CREATE]);
    assert_eq!(run(&start.outcome(again(503))).summary(), adoption, "an outage may pass");
}
