//! Disruption budgets, and the condition DisruptionTarget.

use super::prelude::*;
use crate::Kind;

const BUDGET: Kind = POD_DISRUPTION_BUDGET;
const LIMITS: &str = "Disruption: minAvailable and maxUnavailable";
const OWNERS: &str = "Disruption: the owners' scale";
const FAIL_SAFE: &str = "Disruption: owners that cannot be counted";
const EVICTIONS: &str = "Disruption: evictions and disruptedPods";
const SELECTORS: &str = "Disruption: selectors";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        plain_minimum(),
        percentages(),
        without_a_limit(),
        selectors(),
        relabelled_pod(),
        scaled_replica_set(),
        rollout(),
        several_owners(),
        deleted_deployment(),
        scaled_owner(),
        unmanaged_pods(),
        missing_owner(),
        owner_without_scale(),
        evictions(),
        lapsed_eviction(),
        stale_targets(),
    ]
}

impl Scenario {
    /// Expects the budget's expected, desired, healthy and allowed Pods.
    fn expect_budget(self, name: &str, [expected, desired, healthy, allowed]: [u32; 4]) -> Self {
        let status = json!({
            "expectedPods": expected, "desiredHealthy": desired, "currentHealthy": healthy, "disruptionsAllowed": allowed,
        });
        self.expect_status(BUDGET, name, status)
    }

    /// Creates Pods `NAME-0` and so on with the label `app=web`, and this controller.
    fn create_owned(self, count: u32, (kind, name): (Kind, &str), uid: String) -> Self {
        let owner =
            json!({ "apiVersion": kind.api_version, "kind": kind.name, "name": name, "uid": uid, "controller": true });
        self.create_pods(count, with(pod(name, "web"), json!({ "metadata": { "ownerReferences": [owner] } })))
    }

    /// Creates an owner that no controller serves here, and Pods for it.
    fn create_idle(self, kind: Kind, name: &str, replicas: u32, count: u32) -> Self {
        let owner =
            if kind == STATEFUL_SET { replica_set(name, replicas) } else { replication_controller(name, replicas) };
        self.create(kind, owner).create_owned(count, (kind, name), uid_of(kind, name))
    }

    /// Starts every Pod, and then gives them a budget.
    fn protect(self, limit: Value) -> Self {
        self.and().on(all_pods(), start()).create(BUDGET, budget("web", limit))
    }
}

fn plain_minimum() -> Scenario {
    Scenario::new("disruption-plain-minimum", LIMITS)
        .create(BUDGET, budget("web", json!({ "minAvailable": 2 })))
        .expect_budget("web", [0, 2, 0, 0])
        .expect_event(BUDGET, "web", "NoPods")
        .create_pods(4, pod("web", "web"))
        .and()
        .on(pods("web"), start())
        .expect_budget("web", [4, 2, 4, 2])
        .expect_condition(BUDGET, "web", "DisruptionAllowed", "SufficientPods")
        .on(pod_named("web-0"), delete())
        .expect_budget("web", [4, 2, 3, 1])
        .on(pod_named("web-1"), fail(1))
        .and()
        .on(pod_named("web-2"), unready())
        .expect_budget("web", [4, 2, 1, 0])
}

fn percentages() -> Scenario {
    Scenario::new("disruption-percentages-round-up", LIMITS)
        .create_idle(STATEFUL_SET, "db", 7, 6)
        .protect(json!({ "minAvailable": "50%" }))
        .expect_budget("web", [7, 4, 6, 2])
        .patch_spec(BUDGET, "web", json!({ "minAvailable": null, "maxUnavailable": "15%" }))
        .expect_budget("web", [7, 5, 6, 1])
        .patch_spec(BUDGET, "web", json!({ "maxUnavailable": 9 }))
        .expect_budget("web", [7, 0, 6, 6])
        .patch_spec(BUDGET, "web", json!({ "maxUnavailable": 0 }))
        .expect_budget("web", [7, 7, 6, 0])
}

fn without_a_limit() -> Scenario {
    Scenario::new("disruption-without-a-limit", LIMITS)
        .create_pods(2, pod("web", "web"))
        .protect(json!({}))
        .expect_budget("web", [0, 0, 2, 0])
}

fn selectors() -> Scenario {
    let expression = json!([{ "key": "app", "operator": "NotIn", "values": ["web"] }]);
    Scenario::new("disruption-selectors", SELECTORS)
        .create_pods(2, pod("web", "web"))
        .and()
        .create(POD, pod("other", "other"))
        .protect(json!({ "minAvailable": 0, "selector": { "matchLabels": null } }))
        .expect_budget("web", [3, 0, 3, 3])
        .patch_spec(BUDGET, "web", json!({ "selector": { "matchExpressions": expression } }))
        .expect_budget("web", [1, 0, 1, 1])
        .patch_spec(BUDGET, "web", json!({ "selector": null }))
        .expect_budget("web", [0, 0, 0, 0])
}

fn relabelled_pod() -> Scenario {
    const FOLLOWS: &str = "budgets-follow-every-change";
    Scenario::new("disruption-pod-leaves-its-budget", SELECTORS)
        .create_pods(3, pod("web", "web"))
        .protect(json!({ "minAvailable": 1 }))
        .on(pod_named("web-0"), edit(json!({ "metadata": { "labels": { "app": "other" } } })))
        .differs(FOLLOWS, (BUDGET, "web", "/status/expectedPods"), 3, 2)
        .differs(FOLLOWS, (BUDGET, "web", "/status/currentHealthy"), 3, 2)
        .differs(FOLLOWS, (BUDGET, "web", "/status/disruptionsAllowed"), 2, 1)
        .on(pod_named("web-1"), unready())
        .expect_budget("web", [2, 1, 1, 0])
}

fn scaled_replica_set() -> Scenario {
    Scenario::new("disruption-follows-a-replicaset", OWNERS)
        .create(REPLICA_SET, replica_set("web", 3))
        .on(pods("web"), start())
        .create(BUDGET, budget("web", json!({ "maxUnavailable": 1 })))
        .expect_budget("web", [3, 2, 3, 1])
        .patch_spec(REPLICA_SET, "web", json!({ "replicas": 5 }))
        .expect_budget("web", [5, 4, 3, 0])
        .patch_spec(REPLICA_SET, "web", json!({ "replicas": 2 }))
        .expect_budget("web", [2, 1, 2, 1])
}

fn rollout() -> Scenario {
    let strategy = json!({ "rollingUpdate": { "maxSurge": 2, "maxUnavailable": 0 } });
    Scenario::new("disruption-counts-a-deployment-once", OWNERS)
        .create(DEPLOYMENT, with(deployment("web", 3), json!({ "spec": { "strategy": strategy } })))
        .on(pods("web"), start())
        .create(BUDGET, budget("web", json!({ "maxUnavailable": 1 })))
        .patch_spec(DEPLOYMENT, "web", json!({ "template": { "metadata": { "labels": { "version": "2" } } } }))
        .expect_pods(pods("web"), 5)
        .expect_budget("web", [3, 2, 3, 1])
}

fn several_owners() -> Scenario {
    Scenario::new("disruption-adds-up-owners", OWNERS)
        .create_idle(STATEFUL_SET, "db", 3, 2)
        .create_idle(REPLICATION_CONTROLLER, "old", 2, 2)
        .protect(json!({ "maxUnavailable": 2 }))
        .expect_budget("web", [5, 3, 4, 1])
}

fn deleted_deployment() -> Scenario {
    let gone =
        json!({ "apiVersion": "apps/v1", "kind": "Deployment", "name": "gone", "uid": "gone", "controller": true });
    Scenario::new("disruption-replicaset-outlives-its-deployment", OWNERS)
        .create(REPLICA_SET, with(replica_set("web", 2), json!({ "metadata": { "ownerReferences": [gone] } })))
        .on(pods("web"), start())
        .create(BUDGET, budget("web", json!({ "maxUnavailable": 1 })))
        .expect_budget("web", [2, 1, 2, 1])
}

fn scaled_owner() -> Scenario {
    const FOLLOWS: &str = "budgets-follow-every-change";
    Scenario::new("disruption-owner-grows-without-pods", OWNERS)
        .create_idle(STATEFUL_SET, "db", 3, 3)
        .protect(json!({ "maxUnavailable": 2 }))
        .patch_spec(STATEFUL_SET, "db", json!({ "replicas": 4 }))
        .differs(FOLLOWS, (BUDGET, "web", "/status/expectedPods"), 3, 4)
        .differs(FOLLOWS, (BUDGET, "web", "/status/desiredHealthy"), 1, 2)
        .differs(FOLLOWS, (BUDGET, "web", "/status/disruptionsAllowed"), 2, 1)
        .on(pod_named("db-0"), unready())
        .expect_budget("web", [4, 2, 2, 0])
}

fn unmanaged_pods() -> Scenario {
    Scenario::new("disruption-unmanaged-pods", OWNERS)
        .create(POD, pod("stray", "web"))
        .protect(json!({ "maxUnavailable": 1 }))
        .expect_budget("web", [0, 0, 1, 0])
        .expect_event(BUDGET, "web", "UnmanagedPods")
        .create_idle(STATEFUL_SET, "db", 2, 2)
        .and()
        .on(pods("web").pending(), start())
        .expect_budget("web", [2, 1, 3, 2])
}

fn missing_owner() -> Scenario {
    Scenario::new("disruption-owner-is-a-namesake", FAIL_SAFE)
        .create_idle(STATEFUL_SET, "db", 2, 2)
        .protect(json!({ "maxUnavailable": 1 }))
        .expect_budget("web", [2, 1, 2, 1])
        .create(STATEFUL_SET, replica_set("former", 1))
        .create_owned(1, (STATEFUL_SET, "former"), "another".into())
        .expect_budget("web", [2, 1, 2, 0])
        .expect(BUDGET, "web", "/status/conditions/0/reason", "SyncFailed")
        .expect_event(BUDGET, "web", "CalculateExpectedPodCountFailed")
        .on(pod_named("former-0"), remove())
        .expect_budget("web", [2, 1, 2, 1])
}

fn owner_without_scale() -> Scenario {
    Scenario::new("disruption-owner-without-a-scale", FAIL_SAFE)
        .create_owned(1, (JOB, "pi"), "pi".into())
        .protect(json!({ "minAvailable": "0%" }))
        .expect(BUDGET, "web", "/status/conditions/0/reason", "SyncFailed")
        .differs(
            "budget-failure-names-the-owner",
            (BUDGET, "web", "/status/conditions/0/message"),
            "jobs.batch does not implement the scale subresource",
            "Job pi is gone or has no scale subresource",
        )
        .patch_spec(BUDGET, "web", json!({ "minAvailable": 0 }))
        .expect_budget("web", [1, 0, 1, 1])
}

fn evictions() -> Scenario {
    Scenario::new("disruption-evictions", EVICTIONS)
        .create(REPLICA_SET, replica_set("web", 3))
        .on(pods("web"), start())
        .create(BUDGET, budget("web", json!({ "maxUnavailable": 1 })))
        .on(pods("web").first(1), evict())
        .expect_budget("web", [3, 2, 2, 0])
        .expect(BUDGET, "web", "/status/disruptedPods", Value::Null)
        .on(pods("web").pending(), start())
        .expect_budget("web", [3, 2, 3, 1])
}

fn lapsed_eviction() -> Scenario {
    let granted = |entries: Value| json!({ "disruptedPods": entries });
    Scenario::new("disruption-evicted-pod-stays", EVICTIONS)
        .create_pods(3, pod("web", "web"))
        .protect(json!({ "minAvailable": 1 }))
        .patch_status(BUDGET, "web", granted(json!({ "web-0": ago(0), "unknown": ago(0) })))
        .expect_budget("web", [3, 1, 2, 1])
        .expect(BUDGET, "web", "/status/disruptedPods", json!({ "web-0": "recently" }))
        .patch_status(BUDGET, "web", granted(json!({ "web-0": ago(116) })))
        .expect_budget("web", [3, 1, 3, 2])
        .expect_event(POD, "web-0", "NotDeleted")
}

fn stale_targets() -> Scenario {
    let marked = |reason: &str, seconds| {
        let mark = json!({
            "type": "DisruptionTarget", "status": "True", "reason": reason, "message": "m", "lastTransitionTime": ago(seconds),
        });
        status(json!({ "conditions": [mark] }))
    };
    let marks = |view: &View| -> Value {
        (0..5).map(|at| view.condition(POD, &format!("web-{at}"), "DisruptionTarget")["status"].clone()).collect()
    };
    Scenario::new("disruption-stale-targets", "Disruption: stale DisruptionTarget conditions")
        .create_pods(5, pod("web", "web"))
        .and()
        .on(pods("web"), start())
        .and()
        .on(pod_named("web-0"), delete())
        .and()
        .on(pod_named("web-1"), fail(1))
        .on(pods("web").having("/status/phase", "Failed"), marked("EvictionByEvictionAPI", 600))
        .and()
        .on(pod_named("web-0"), marked("EvictionByEvictionAPI", 600))
        .and()
        .on(pod_named("web-2"), marked("TerminationByKubelet", 600))
        .and()
        .on(pod_named("web-3"), marked("PreemptionByScheduler", 0))
        .and()
        .on(pod_named("web-4"), marked("PreemptionByScheduler", 116))
        .expect_that("the conditions", json!(["True", "True", "True", "True", "False"]), marks)
}
