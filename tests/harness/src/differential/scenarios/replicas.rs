//! ReplicaSets and ReplicationControllers: scaling, claiming and status.

use super::prelude::*;
use super::replicas_removal;
use crate::Kind;

/// One of the two kinds that keep replicas. Its object is always named `web`.
#[derive(Clone, Copy)]
pub struct Owner {
    pub kind: Kind,
    pub object: fn(&str, u32) -> Value,
}

const SET: Owner = Owner { kind: REPLICA_SET, object: replica_set };
const CONTROLLER: Owner = Owner { kind: REPLICATION_CONTROLLER, object: replication_controller };

impl Owner {
    pub fn scenario(self, name: &str, feature: &str) -> Scenario {
        Scenario::new(format!("{}-{name}", self.kind.name.to_lowercase()), format!("{}: {feature}", self.kind.name))
    }

    pub fn web(self, replicas: u32) -> Value {
        (self.object)("web", replicas)
    }
}

pub fn scenarios() -> Vec<Scenario> {
    let of_both = [scales, replaces, adopts, releases, being_deleted, counts, becomes_available, create_refused];
    let of_sets = [
        copies_template,
        long_name,
        leaves_others_pods,
        recreated,
        repairs_status,
        cause_changes,
        delete_refused,
        namespace_terminating,
    ];
    let mut all = vec![expressions(), equality_selector_changes()];
    all.extend(of_both.iter().flat_map(|scenario| [scenario(SET), scenario(CONTROLLER)]));
    all.extend(of_sets.map(|scenario| scenario(SET)));
    all.extend(replicas_removal::scenarios(SET, CONTROLLER));
    all
}

fn controlled() -> Pick {
    all_pods().having("/metadata/ownerReferences/0/name", "web")
}

fn label(key: &str, value: impl Into<Value>) -> Act {
    edit(json!({ "metadata": { "labels": { key: value.into() } } }))
}

fn scales(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("scales", "scaling").create(kind, owner.web(0)))
        .expect_status(kind, "web", json!({ "replicas": 0, "observedGeneration": 1 }))
        .patch_spec(kind, "web", json!({ "replicas": 9 }))
        .expect_pods(controlled(), 9)
        .expect_event(kind, "web", "SuccessfulCreate")
        .patch_spec(kind, "web", json!({ "replicas": 2 }))
        .expect_status(kind, "web", json!({ "replicas": 2, "observedGeneration": 3 }))
        .expect_event(kind, "web", "SuccessfulDelete")
        .delete(kind, "web")
        .expect_pods(controlled(), 2)
}

fn replaces(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("replaces-pods", "replacing Pods").create(kind, owner.web(4)))
        .on(pods("web"), start())
        .on(pods("web").ready().first(1), fail(1))
        .on(pods("web").ready().first(1), succeed())
        .on(pods("web").ready().first(1), delete())
        .on(pods("web").ready(), remove())
        .expect_pods(pods("web").pending(), 4)
        .patch_spec(kind, "web", json!({ "replicas": 0 }))
        .expect_pods(pods("web").finished(), 2)
        .expect_pods(pods("web").terminating(), 1)
}

fn copies_template(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let metadata =
        json!({ "name": "unused", "annotations": { "note": "a \"b\"" }, "finalizers": ["example.com/hold"] });
    let own = json!({ "labels": { "own": "x" }, "annotations": { "own": "x" } });
    let object = with(owner.web(1), json!({ "metadata": own, "spec": { "template": { "metadata": metadata } } }));
    (owner.scenario("copies-template", "Pod templates").create(kind, object))
        .expect(POD, "web-#0", "/metadata/finalizers", json!(["example.com/hold"]))
        .patch_spec(kind, "web", json!({ "replicas": 2, "template": { "spec": { "hostname": "new" } } }))
        .expect_pods(pods("web").having("/spec/hostname", "new"), 1)
        .expect_pods(pods("web"), 2)
}

fn long_name(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let named = |length| with(owner.web(1), json!({ "metadata": { "name": "n".repeat(length) } }));
    (owner.scenario("long-names", "Pod templates").create(kind, named(70)))
        .expect_pods(all_pods().having("/metadata/generateName", format!("{}-", "n".repeat(70))), 1)
        .create(kind, named(252))
        .expect_pods(pods("web"), 2)
}

fn adopts(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("adopts", "adoption and release").create_pods(2, pod("early", "web")).and())
        .create(POD, pod("late", "other"))
        .create(kind, owner.web(3))
        .expect_pods(controlled(), 3)
        .expect_count(POD, 4)
        .on(all_pods().active(), start())
        .on(pod_named("early-0"), unready())
        .on(pod_named("late"), label("app", "web"))
        .expect_pods(pod_named("early-0").terminating(), 1)
        .expect(POD, "late", "/metadata/ownerReferences/0/name", "web")
}

fn releases(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("releases", "adoption and release").create(kind, owner.web(2)))
        .on(pods("web").first(1), label("app", "debug"))
        .expect_pods(pods("debug").having("/metadata/ownerReferences", Value::Null), 1)
        .expect_pods(controlled(), 2)
        .on(pods("web").first(1), fail(1))
        .on(pods("web").finished(), label("app", "ended"))
        .expect_pods(controlled().label("app", "ended"), 1)
        .on(pods("web").first(1), edit(json!({ "metadata": { "ownerReferences": null } })).on("a1"))
        .expect_pods(controlled().active(), 2)
}

fn leaves_others_pods(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let owned = |name, controller| {
        let other =
            json!({ "apiVersion": "v1", "kind": "ConfigMap", "name": "x", "uid": "1", "controller": controller });
        with(pod(name, "web"), json!({ "metadata": { "ownerReferences": [other] } }))
    };
    (owner.scenario("adopts-only-active-orphans", "adoption and release").create(POD, owned("taken", true)).and())
        .create(POD, owned("shared", false))
        .and()
        .create_pods(2, pod("gone", "web"))
        .on(pod_named("gone-0"), succeed())
        .and()
        .on(pod_named("gone-1"), start().then_delete())
        .create(kind, owner.web(2))
        .expect_pods(controlled().having("/metadata/generateName", "web-"), 1)
        .expect_that("the owners of the shared Pod", 2, |view| {
            view.at(POD, "shared", "/metadata/ownerReferences").as_array().map(Vec::len)
        })
}

fn being_deleted(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let held = with(owner.web(3), json!({ "metadata": { "finalizers": ["example.com/hold"] } }));
    (owner.scenario("being-deleted", "an owner that is being deleted").create(kind, held))
        .delete(kind, "web")
        .on(pods("web").first(1), remove())
        .on(pods("web").first(1), label("app", "debug"))
        .create(POD, pod("orphan", "web"))
        .expect_pods(controlled(), 2)
        .expect_status(kind, "web", json!({ "replicas": 1 }))
}

fn recreated(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("recreated", "a new owner under an old name").create(kind, owner.web(2)))
        .delete(kind, "web")
        .and()
        .create(kind, owner.web(1))
        .expect_pods(pods("web"), 3)
        .expect_status(kind, "web", json!({ "replicas": 1 }))
}

fn expressions() -> Scenario {
    let selector = json!({ "matchExpressions": [
        { "key": "app", "operator": "In", "values": ["web", "www"] },
        { "key": "app", "operator": "Exists" },
        { "key": "track", "operator": "NotIn", "values": ["canary"] },
        { "key": "debug", "operator": "DoesNotExist" },
    ], "matchLabels": null });
    (SET.scenario("selector-expressions", "selectors").create_pods(3, pod("old", "www")))
        .create(REPLICA_SET, with(SET.web(3), json!({ "spec": { "selector": selector } })))
        .expect_count(POD, 3)
        .on(pod_named("old-0"), label("track", "canary"))
        .on(pod_named("old-1"), label("debug", ""))
        .on(pod_named("old-2"), label("track", "stable"))
        .expect_pods(controlled().label("app", "www"), 1)
        .expect_count(POD, 5)
}

fn equality_selector_changes() -> Scenario {
    let next = json!({ "selector": { "app": "next" }, "template": { "metadata": { "labels": { "app": "next" } } } });
    (CONTROLLER.scenario("selector-changes", "selectors"))
        .create(CONTROLLER.kind, with(CONTROLLER.web(2), json!({ "spec": { "selector": null } })))
        .patch_spec(CONTROLLER.kind, "web", next)
        .expect_pods(pods("web").having("/metadata/ownerReferences", Value::Null), 2)
        .expect_pods(controlled().label("app", "next"), 2)
}

fn counts(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let tiered = json!({ "spec": { "template": { "metadata": { "labels": { "tier": "front" } } } } });
    (owner.scenario("counts", "status").create(kind, with(owner.web(4), tiered)))
        .on(pods("web").first(3), start())
        .on(pods("web").ready().first(1), unready())
        .on(pods("web").pending(), label("tier", Value::Null))
        .expect_status(
            kind,
            "web",
            json!({ "replicas": 4, "fullyLabeledReplicas": 3, "readyReplicas": 2, "availableReplicas": 2 }),
        )
        .on(pods("web").ready(), delete())
        .expect_status(kind, "web", json!({ "replicas": 4, "readyReplicas": null, "terminatingReplicas": null }))
}

fn becomes_available(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let timeless = json!({ "phase": "Running", "conditions": [{ "type": "Ready", "status": "True" }] });
    (owner.scenario("min-ready-seconds", "minReadySeconds"))
        .create(kind, with(owner.web(4), json!({ "spec": { "minReadySeconds": 1000 } })))
        .on(pods("web").pending().first(1), start().ago(2000))
        .on(pods("web").pending().first(1), start())
        .on(pods("web").pending().first(1), bind("a1").status(timeless))
        .expect_status(kind, "web", json!({ "readyReplicas": 3, "availableReplicas": 1 }))
        .on(pods("web").pending(), start().ago(995))
        .expect_status(kind, "web", json!({ "availableReplicas": 2 }))
        .patch_spec(kind, "web", json!({ "minReadySeconds": 0 }))
        .expect_status(kind, "web", json!({ "availableReplicas": 4 }))
}

fn repairs_status(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let condition = |name| json!({ "type": name, "status": "True", "reason": "Set", "lastTransitionTime": ago(100) });
    (owner.scenario("repairs-status", "status").create(kind, owner.web(1)))
        .patch_status(
            kind,
            "web",
            json!({ "replicas": 7, "conditions": [condition("ReplicaFailure"), condition("Foreign")] }),
        )
        .expect_status(kind, "web", json!({ "replicas": 1, "conditions/0/type": "Foreign", "conditions/1": null }))
}

fn create_refused(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("create-refused", "ReplicaFailure").exhaust("pods").create(kind, owner.web(2)))
        .expect_condition(kind, "web", "ReplicaFailure", "FailedCreate")
        .expect_event(kind, "web", "FailedCreate")
        .delete(RESOURCE_QUOTA, "quota")
        .once_admission_knows()
        .patch_spec(kind, "web", json!({ "replicas": 3 }))
        .expect_status(kind, "web", json!({ "replicas": 3, "conditions": null }))
}

fn cause_changes(owner @ Owner { kind, .. }: Owner) -> Scenario {
    let message = |used| {
        format!(
            r#"pods "web-#" is forbidden: exceeded quota: quota, requested: pods=1, used: pods={used}, limited: pods=0"#
        )
    };
    (owner.scenario("failure-cause-changes", "ReplicaFailure").exhaust("pods").create(kind, owner.web(1)))
        .expect(kind, "web", "/status/conditions/0/message", message(0))
        .patch_status(RESOURCE_QUOTA, "quota", json!({ "used": { "pods": "5" } }))
        .once_admission_knows()
        .patch_spec(kind, "web", json!({ "replicas": 2 }))
        .differs("replica-failure-is-current", (kind, "web", "/status/conditions/0/message"), message(0), message(5))
}

fn delete_refused(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("delete-refused", "ReplicaFailure").create(kind, owner.web(2)).deny("DELETE", "pods"))
        .patch_spec(kind, "web", json!({ "replicas": 1 }))
        .expect_condition(kind, "web", "ReplicaFailure", "FailedDelete")
        .expect_event(kind, "web", "FailedDelete")
        .allow()
        .patch_spec(kind, "web", json!({ "replicas": 0 }))
        .expect_status(kind, "web", json!({ "replicas": 0, "conditions": null }))
}

fn namespace_terminating(owner @ Owner { kind, .. }: Owner) -> Scenario {
    (owner.scenario("namespace-terminating", "a namespace that is being deleted").create(kind, owner.web(1)))
        .delete(NAMESPACE, "")
        .once_admission_knows()
        .patch_spec(kind, "web", json!({ "replicas": 3 }))
        .expect_status(kind, "web", json!({ "replicas": 1, "observedGeneration": 2, "conditions": null }))
}
