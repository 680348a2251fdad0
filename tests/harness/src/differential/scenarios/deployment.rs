//! Deployments. The ReplicaSets of `web` are `web-h1`, `web-h2`...

use super::prelude::*;

const REVISION: &str = "/metadata/annotations/deployment.kubernetes.io~1revision";
const DESPITE_REFUSALS: &str = "deployment-status-despite-refusals";

pub fn scenarios() -> Vec<Scenario> {
    vec![
        scales(),
        rolls(),
        rolls_without_surge(),
        rounds_to_nothing(),
        unavailable_go_first(),
        rolls_over(),
        min_ready(),
        recreates(),
        recreates_without_history(),
        changes_strategy(),
        scales_in_proportion(),
        stale_size(),
        pauses(),
        created_paused(),
        returns_to_a_revision(),
        annotations(),
        rolls_back_by_annotation(),
        prunes(),
        collides(),
        long_name(),
        times_out(),
        no_deadline(),
        replica_failure(),
        create_refused(),
        update_refused(),
        respelled(),
        paused_in_recreate(),
        adopts(),
        releases(),
        being_deleted(),
    ]
}

fn scenario(name: &str, feature: &str) -> Scenario {
    Scenario::new(format!("deployment-{name}"), format!("Deployment: {feature}"))
}

fn web(replicas: u32, spec: Value) -> Value {
    with(deployment("web", replicas), json!({ "spec": spec }))
}

fn bounds(surge: impl Into<Value>, unavailable: impl Into<Value>) -> Value {
    json!({ "strategy": { "rollingUpdate": { "maxSurge": surge.into(), "maxUnavailable": unavailable.into() } } })
}

fn recreate() -> Value {
    json!({ "strategy": { "type": "Recreate", "rollingUpdate": null } })
}

/// The Pods of the `number`th template.
fn of(number: u32) -> Pick {
    all_pods().label("pod-template-hash", &format!("h{number}"))
}

trait Steps {
    fn running(self, web: Value) -> Self;
    fn change(self, spec: Value) -> Self;
    fn release(self, version: Option<&str>) -> Self;
    fn expect_sizes<const N: usize>(self, sizes: [u32; N]) -> Self;
    fn expect_progress(self, status: &str, reason: &str) -> Self;
}

impl Steps for Scenario {
    fn running(self, web: Value) -> Self {
        self.create(DEPLOYMENT, web).on(all_pods(), start())
    }

    fn change(self, spec: Value) -> Self {
        self.patch_spec(DEPLOYMENT, "web", spec)
    }

    /// Changes the template. `None` restores the first.
    fn release(self, version: Option<&str>) -> Self {
        self.change(json!({ "template": { "metadata": { "labels": { "version": version } } } }))
    }

    fn expect_sizes<const N: usize>(self, sizes: [u32; N]) -> Self {
        self.expect_that("the ReplicaSets' sizes", sizes.to_vec(), |view| {
            view.all(REPLICA_SET).iter().map(|set| set["spec"]["replicas"].clone()).collect::<Vec<_>>()
        })
    }

    fn expect_progress(self, status: &str, reason: &str) -> Self {
        self.expect_that("Progressing", json!([status, reason]), |view| {
            let condition = view.condition(DEPLOYMENT, "web", "Progressing");
            json!([condition["status"], condition["reason"]])
        })
    }
}

fn scales() -> Scenario {
    (scenario("scales", "scaling").create(DEPLOYMENT, deployment("web", 2)))
        .expect(DEPLOYMENT, "web", REVISION, "1")
        .expect_status(DEPLOYMENT, "web", json!({ "observedGeneration": 1, "unavailableReplicas": 2 }))
        .expect_event(DEPLOYMENT, "web", "ScalingReplicaSet")
        .on(all_pods(), start())
        .expect_condition(DEPLOYMENT, "web", "Available", "MinimumReplicasAvailable")
        .change(json!({ "replicas": 4 }))
        .expect_progress("True", "NewReplicaSetAvailable")
        .change(json!({ "replicas": 0 }))
        .change(json!({ "replicas": 1 }))
        .patch_spec(REPLICA_SET, "web-h1", json!({ "minReadySeconds": 5 }))
        .expect(REPLICA_SET, "web-h1", "/spec/minReadySeconds", Value::Null)
        .expect_sizes([1])
}

fn rolls() -> Scenario {
    (scenario("rolls", "rolling update").running(deployment("web", 4)).release(Some("2")))
        .expect_sizes([3, 2])
        .on(of(2).first(1), start())
        .expect_sizes([2, 3])
        .on(of(2).pending(), start())
        .expect_sizes([0, 4])
        .on(of(2).pending(), start())
        .expect_progress("True", "NewReplicaSetAvailable")
        .expect(DEPLOYMENT, "web", REVISION, "2")
}

fn rolls_without_surge() -> Scenario {
    (scenario("rolls-without-surge", "rolling update").running(web(3, bounds(0, 2))).release(Some("2")))
        .expect_sizes([1, 2])
        .on(of(2).first(1), start())
        .expect_sizes([0, 3])
}

fn rounds_to_nothing() -> Scenario {
    (scenario("bounds-round-to-nothing", "rolling update").running(web(3, bounds("0%", "10%"))).release(Some("2")))
        .expect_sizes([2, 1])
        .change(bounds("100%", 0))
        .expect_sizes([2, 3])
}

fn unavailable_go_first() -> Scenario {
    (scenario("unavailable-pods-go-first", "rolling update").create(DEPLOYMENT, web(4, bounds(1, 1))))
        .on(all_pods().first(2), start())
        .release(Some("2"))
        .expect_sizes([3, 2])
        .on(of(2).first(1), start())
        .expect_sizes([2, 3])
        .expect_pods(of(1).ready(), 2)
}

fn rolls_over() -> Scenario {
    (scenario("rolls-over", "rolling update").running(web(4, bounds(1, 1))).release(Some("2")))
        .release(Some("3"))
        .expect_sizes([3, 0, 2])
        .on(of(3), start())
        .expect_sizes([1, 0, 4])
}

fn min_ready() -> Scenario {
    (scenario("min-ready-seconds", "rolling update").running(web(2, bounds(1, 0))))
        .on(all_pods(), ready().ago(3600))
        .change(json!({ "minReadySeconds": 500, "template": { "spec": { "hostname": "two" } } }))
        .on(of(2), start())
        .expect_sizes([2, 1])
        .on(of(2), ready().ago(600))
        .expect_sizes([1, 2])
}

fn recreates() -> Scenario {
    // With a deadline, whether upstream sees progress depends on a race between its own writes.
    let spec = with(recreate(), json!({ "progressDeadlineSeconds": i32::MAX }));
    (scenario("recreates", "Recreate").running(web(1, spec)).release(Some("2")))
        .expect_sizes([0])
        .expect_pods(of(1).terminating(), 1)
        .on(of(1), remove())
        .expect_sizes([0, 1])
        .on(of(2), start())
        .on(of(2), fail(1))
        .release(Some("3"))
        .expect_sizes([0, 0, 1])
}

fn recreates_without_history() -> Scenario {
    let spec = with(recreate(), json!({ "progressDeadlineSeconds": i32::MAX, "revisionHistoryLimit": 0 }));
    (scenario("recreates-without-history", "Recreate").running(web(1, spec)).release(Some("2")))
        .change(json!({ "replicas": 0 }))
        .change(json!({ "replicas": 1 }))
        .expect_sizes([0])
        .expect_pods(all_pods().active(), 0)
}

fn changes_strategy() -> Scenario {
    (scenario("changes-strategy", "Recreate").running(web(3, bounds(1, 0))).release(Some("2")))
        .change(recreate())
        .expect_sizes([0, 1])
        .on(of(1).first(2), remove())
        .expect_sizes([0, 1])
        .on(of(1), remove())
        .then_wake_deployment(0)
        .expect_sizes([0, 3])
}

fn scales_in_proportion() -> Scenario {
    (scenario("scales-in-proportion", "scaling").running(web(10, bounds(3, 2))).release(Some("2")))
        .expect_sizes([8, 5])
        .change(json!({ "replicas": 15 }))
        .expect_sizes([11, 7])
        .change(json!({ "replicas": 6, "paused": true }))
        .expect_sizes([5, 4])
        .change(json!({ "replicas": 0 }))
        .expect_sizes([0, 0])
        .change(json!({ "replicas": 2 }))
        .expect_sizes([0, 2])
}

fn stale_size() -> Scenario {
    let desired = "/metadata/annotations/deployment.kubernetes.io~1desired-replicas";
    let stale = json!({ "metadata": { "annotations": { "deployment.kubernetes.io/desired-replicas": "7" } } });
    (scenario("stale-size-annotation", "scaling").running(deployment("web", 1)).patch(REPLICA_SET, "web-h1", stale))
        .differs("deployment-scaling-ends", (REPLICA_SET, "web-h1", desired), "7", "1")
}

fn pauses() -> Scenario {
    (scenario("pauses", "pause").running(web(2, bounds(1, 0))).change(json!({ "paused": true })))
        .expect_progress("Unknown", "DeploymentPaused")
        .release(Some("2"))
        .change(json!({ "replicas": 3 }))
        .expect_sizes([3])
        .change(json!({ "paused": false }))
        .expect_sizes([3, 1])
        .change(json!({ "paused": true }))
        .on(of(2), start())
        .expect_sizes([3, 1])
        .change(json!({ "paused": false }))
        .expect_sizes([2, 2])
}

fn created_paused() -> Scenario {
    (scenario("created-paused", "pause").create(DEPLOYMENT, web(2, json!({ "paused": true }))))
        .expect_sizes([])
        .change(json!({ "paused": false }))
        .change(json!({ "paused": true }))
        .change(json!({ "paused": false }))
        .expect_progress("Unknown", "DeploymentResumed")
}

fn returns_to_a_revision() -> Scenario {
    let former = "/metadata/annotations/deployment.kubernetes.io~1revision-history";
    (scenario("returns-to-a-revision", "revisions").create(DEPLOYMENT, deployment("web", 0)).release(Some("2")))
        .release(None)
        .release(Some("2"))
        .release(None)
        .expect(DEPLOYMENT, "web", REVISION, "5")
        .expect(REPLICA_SET, "web-h1", former, "1,3")
        .change(json!({ "replicas": 1 }))
        .expect_sizes([1, 0])
}

fn annotated(annotations: Value) -> Value {
    json!({ "metadata": { "annotations": annotations } })
}

fn annotations() -> Scenario {
    let first = annotated(json!({ "cause": "one", "kubectl.kubernetes.io/last-applied-configuration": "{}" }));
    (scenario("annotations", "revisions").create(DEPLOYMENT, with(deployment("web", 0), first)).release(Some("2")))
        .patch(DEPLOYMENT, "web", annotated(json!({ "cause": "two", "deployment.kubernetes.io/revision": "9" })))
        .expect(DEPLOYMENT, "web", REVISION, "2")
        .patch(DEPLOYMENT, "web", annotated(json!({ "cause": null })))
        .expect(REPLICA_SET, "web-h1", "/metadata/annotations/cause", "one")
        .expect(REPLICA_SET, "web-h2", "/metadata/annotations/cause", "two")
}

fn rolls_back_by_annotation() -> Scenario {
    let to = |revision: &str| annotated(json!({ "deprecated.deployment.rollback.to": revision }));
    (scenario("rolls-back-by-annotation", "revisions").create(DEPLOYMENT, deployment("web", 0)).release(Some("2")))
        .patch(DEPLOYMENT, "web", with(to("2"), annotated(json!({ "cause": "two" }))))
        .expect_event(DEPLOYMENT, "web", "DeploymentRollbackTemplateUnchanged")
        .patch(DEPLOYMENT, "web", to("7"))
        .expect_event(DEPLOYMENT, "web", "DeploymentRollbackRevisionNotFound")
        .patch(DEPLOYMENT, "web", to("0"))
        .expect(REPLICA_SET, "web-h1", REVISION, "3")
}

fn prunes() -> Scenario {
    (scenario("history-limit", "revisions").create(DEPLOYMENT, web(1, json!({ "revisionHistoryLimit": 1 }))))
        .release(Some("2"))
        .release(Some("3"))
        .expect_count(REPLICA_SET, 3)
        .on(of(3), start())
        .expect_sizes([0, 1])
        .expect(REPLICA_SET, "web-h2", REVISION, "2")
        .change(json!({ "revisionHistoryLimit": 0, "paused": true }))
        .expect_sizes([1])
}

fn collides() -> Scenario {
    (scenario("hash-collision", "hash collisions").create(DEPLOYMENT, deployment("web", 0)))
        .patch_spec(REPLICA_SET, "web-h1", json!({ "template": { "spec": { "hostname": "other" } } }))
        .expect_status(DEPLOYMENT, "web", json!({ "collisionCount": 1 }))
        .expect(REPLICA_SET, "web-h2", REVISION, "2")
}

fn long_name() -> Scenario {
    // Longer names are cut to fit the hash, and upstream's hashes vary in length.
    let name = "a".repeat(240);
    let long = with(deployment("web", 0), json!({ "metadata": { "name": name } }));
    scenario("long-name", "revisions").create(DEPLOYMENT, long).expect(
        REPLICA_SET,
        &format!("{name}-h1"),
        REVISION,
        "1",
    )
}

fn times_out() -> Scenario {
    (scenario("progress-deadline", "progress deadline")
        .create(DEPLOYMENT, web(1, json!({ "progressDeadlineSeconds": 2 }))))
    .expect_progress("False", "ProgressDeadlineExceeded")
    .change(json!({ "paused": true }))
    .expect_progress("False", "ProgressDeadlineExceeded")
    .change(json!({ "paused": false }))
    .on(all_pods(), start())
    .on(all_pods(), unready())
    .wait(4)
    .expect_progress("True", "NewReplicaSetAvailable")
}

fn no_deadline() -> Scenario {
    (scenario("no-deadline", "progress deadline").create(DEPLOYMENT, deployment("web", 1)))
        .change(json!({ "progressDeadlineSeconds": i32::MAX }))
        .expect(DEPLOYMENT, "web", "/status/conditions/1", Value::Null)
        .change(json!({ "progressDeadlineSeconds": 600 }))
        .expect_progress("True", "under way")
}

fn replica_failure() -> Scenario {
    (scenario("replica-failure", "refused writes").exhaust("pods").once_admission_knows())
        .create(DEPLOYMENT, deployment("web", 1))
        .expect_condition(DEPLOYMENT, "web", "ReplicaFailure", "FailedCreate")
        .delete(RESOURCE_QUOTA, "quota")
        .once_admission_knows()
        .change(json!({ "replicas": 2 }))
        .expect(DEPLOYMENT, "web", "/status/conditions/2", Value::Null)
}

fn create_refused() -> Scenario {
    let message = |view: &View| view.condition(DEPLOYMENT, "web", "Progressing")["message"].to_string();
    let named = move |view: &View| message(view).contains("exceeded quota");
    (scenario("create-refused", "refused writes").create(DEPLOYMENT, deployment("web", 0)))
        .exhaust("count/replicasets.apps")
        .once_admission_knows()
        .release(Some("2"))
        .expect_progress("False", "ReplicaSetCreateError")
        .expect_that("whether the cause is given", true, named)
        .expect_event(DEPLOYMENT, "web", "ReplicaSetCreateError")
        .differs(DESPITE_REFUSALS, (DEPLOYMENT, "web", "/status/observedGeneration"), 1, 2)
        .delete(RESOURCE_QUOTA, "quota")
        .once_admission_knows()
        // This only ends the back-off. With Pods, the condition would depend on whether a retry had come first.
        .change(json!({ "revisionHistoryLimit": 5 }))
        .expect_sizes([0, 0])
        .expect_progress("True", "NewReplicaSetAvailable")
}

fn update_refused() -> Scenario {
    let timed_out =
        |view: &View| view.condition(DEPLOYMENT, "web", "Progressing")["reason"] == "ProgressDeadlineExceeded";
    let warned = |view: &View| view.get(EVENT, "Deployment web")["ReplicaSetUpdateError"].is_string();
    let ready = |view: &View| view.at(DEPLOYMENT, "web", "/status/readyReplicas").clone();
    (scenario("update-refused", "refused writes").running(web(2, recreate())).deny("UPDATE", "replicasets"))
        .change(json!({ "progressDeadlineSeconds": 2, "template": { "spec": { "hostname": "two" } } }))
        .and()
        .on(all_pods().first(1), unready())
        .and()
        .wait(4)
        .expect_sizes([2])
        .diverges(DESPITE_REFUSALS, "the ready Pods", [2, 1], ready)
        .diverges(DESPITE_REFUSALS, "whether it has timed out", [false, true], timed_out)
        .diverges(DESPITE_REFUSALS, "whether there is a Warning", [false, true], warned)
}

fn respelled() -> Scenario {
    // The new spelling alone does not raise the generation.
    let change = with(memory("1073741824"), json!({ "revisionHistoryLimit": 9 }));
    (scenario("quantity-respelled", "revisions").running(web(1, memory("1Gi"))).change(change))
        .expect_status(DEPLOYMENT, "web", json!({ "observedGeneration": 2, "updatedReplicas": 1 }))
        .expect_sizes([1])
        .change(memory("1G"))
        .expect_sizes([1, 1])
}

fn paused_in_recreate() -> Scenario {
    let spec = with(recreate(), json!({ "progressDeadlineSeconds": i32::MAX, "revisionHistoryLimit": 0 }));
    (scenario("paused-in-recreate", "Recreate").running(web(1, spec)).release(Some("2")))
        .change(json!({ "replicas": 0, "paused": true }))
        .expect_pods(all_pods().terminating(), 1)
        .diverges("recreate-keeps-its-old-sets", "the ReplicaSets", [0, 1], |view| view.all(REPLICA_SET).len())
}

fn orphan(name: &str, replicas: u32) -> Value {
    with(replica_set("web", replicas), json!({ "metadata": { "name": name, "labels": { "app": "web" } } }))
}

fn adopts() -> Scenario {
    (scenario("adopts", "adoption and release").create(REPLICA_SET, orphan("older", 2)).on(all_pods(), start()))
        .create(DEPLOYMENT, deployment("web", 2))
        .expect_sizes([2])
        .expect(REPLICA_SET, "older", REVISION, "1")
        .create(REPLICA_SET, orphan("younger", 0))
        .expect(REPLICA_SET, "younger", "/metadata/ownerReferences/0/uid", "uid of Deployment web")
        .expect_sizes([2, 0])
}

fn releases() -> Scenario {
    (scenario("releases", "adoption and release").create(DEPLOYMENT, deployment("web", 1)))
        .patch(REPLICA_SET, "web-h1", json!({ "metadata": { "labels": { "app": "other" } } }))
        .expect(REPLICA_SET, "web-h1", "/metadata/ownerReferences", Value::Null)
        .expect_sizes([1, 1])
}

fn being_deleted() -> Scenario {
    let held = with(deployment("web", 2), json!({ "metadata": { "finalizers": ["example.com/hold"] } }));
    (scenario("being-deleted", "adoption and release").create(DEPLOYMENT, held).delete(DEPLOYMENT, "web"))
        .change(json!({ "replicas": 3, "template": { "spec": { "hostname": "two" } } }))
        .on(all_pods(), start())
        .create(REPLICA_SET, orphan("orphan", 0))
        .expect(REPLICA_SET, "orphan", "/metadata/ownerReferences", Value::Null)
        .expect_status(DEPLOYMENT, "web", json!({ "readyReplicas": 2, "updatedReplicas": null }))
}
