//! What the Deployment plugin decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_deployment::Deployments;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};
use trimtab_workloads::fixtures::{But, ago, controlled_by, deleting, pod};

const STATUS: &str = "merge-patch Deployment default/web status";
const REVISION: &str = "deployment.kubernetes.io/revision";
/// The revision whose template the Deployment has.
const CURRENT: u64 = 9;

fn template(version: u64) -> Value {
    let container = json!({"name": "main", "image": format!("web:{version}")});
    json!({"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [container], "futureField": "kept"}})
}

fn web(replicas: i64, surge: i64, unavailable: i64) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "Deployment",
        "metadata": {"namespace": "default", "name": "web", "generation": 1},
        "spec": {
            "replicas": replicas,
            "selector": {"matchLabels": {"app": "web"}},
            "template": template(CURRENT),
            "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": surge, "maxUnavailable": unavailable}},
            "progressDeadlineSeconds": 600,
        },
    })
}

/// The ReplicaSet `web-REVISION`, under a hash that is not ours.
fn set(revision: u64, size: i64, available: i64) -> Value {
    let hashed = json!({"metadata": {"labels": {"app": "web", "pod-template-hash": revision.to_string()}}});
    json!({
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {
            "namespace": "default", "name": format!("web-{revision}"), "creationTimestamp": ago(100 - revision),
            "annotations": {REVISION: revision.to_string()},
        },
        "spec": {"replicas": size, "template": template(revision).but(hashed.clone())},
        "status": {"replicas": size, "readyReplicas": available, "availableReplicas": available},
    })
    .but(hashed)
    .but(controlled_by(&web(0, 0, 0)))
}

fn sized_for(desired: i64, ceiling: i64) -> Value {
    json!({"metadata": {"annotations": {
        "deployment.kubernetes.io/desired-replicas": desired.to_string(),
        "deployment.kubernetes.io/max-replicas": ceiling.to_string(),
    }}})
}

fn progressing(reason: &str, seconds_ago: u64) -> Value {
    let condition = json!({"type": "Progressing", "status": "True", "reason": reason});
    json!({"status": {"conditions": [condition.but(json!({"lastUpdateTime": ago(seconds_ago)}))]}})
}

fn decide(objects: impl IntoIterator<Item = Value>) -> Planned {
    let planned = Scenario::new().with_all(objects).reconcile::<Deployments>("default/web");
    assert_eq!(planned.verdict, Verdict::Done);
    planned
}

/// The new size of each set that gets one, by revision.
fn resized(planned: &Planned) -> Vec<(u64, i64)> {
    let resize = |action: &trimtab_sdk::testing::Action| {
        let revision = action.summary.strip_prefix("merge-patch ReplicaSet default/web-")?;
        Some((revision.parse().ok()?, action.body["spec"]["replicas"].as_i64()?))
    };
    planned.actions.iter().filter_map(resize).collect()
}

fn progress(planned: &Planned) -> &Value {
    let conditions = planned.action(STATUS).body["status"]["conditions"].as_array().unwrap();
    conditions.iter().find(|condition| condition["type"] == "Progressing").unwrap()
}

#[test]
fn a_new_template_gets_a_set_within_the_surge_and_the_status_waits_for_it() {
    let status = json!({"replicas": 4, "updatedReplicas": 4, "readyReplicas": 4, "availableReplicas": 4});
    let planned = decide([web(4, 1, 1).but(json!({"status": status})), set(3, 4, 4)]);
    let created = &planned.action("create").body;
    let hash = &created["metadata"]["labels"]["pod-template-hash"];
    assert_eq!(created["spec"]["replicas"], 1);
    assert_eq!(&created["spec"]["selector"]["matchLabels"]["pod-template-hash"], hash);
    assert_eq!(created["spec"]["template"]["spec"], template(CURRENT)["spec"]);
    assert_eq!(created["metadata"]["annotations"][REVISION], "4");
    assert_eq!(planned.action(STATUS).body["metadata"]["annotations"][REVISION], "4");
    assert_eq!(planned.action(STATUS).after, [0]);
    assert_eq!(progress(&planned)["reason"], "NewReplicaSetCreated");
}

#[test]
fn a_set_under_another_managers_hash_is_current_and_a_second_run_writes_nothing() {
    let first = decide([web(2, 1, 0), set(CURRENT, 2, 2)]);
    assert_eq!(first.summary(), [STATUS]);
    assert_eq!(progress(&first)["reason"], "NewReplicaSetAvailable");
    let second = decide([web(2, 1, 0).but(first.action(STATUS).body.clone()), set(CURRENT, 2, 2)]);
    assert_eq!((second.summary().len(), second.requeue_after), (0, None));
}

#[test]
fn every_rollout_ends_and_never_crosses_its_bounds() {
    for (replicas, surge, unavailable) in (0..96).map(|n| (n / 16 + 1, n / 4 % 4, n % 4)) {
        let floor = replicas - unavailable.max(i64::from(surge == 0));
        let (mut old, mut new, mut available) = (replicas, 0, 0);
        while (old, available) != (0, replicas) {
            let deployment = web(replicas, surge, unavailable);
            let changes = resized(&decide([deployment, set(1, old, old), set(CURRENT, new, available)]));
            available += i64::from(changes.is_empty());
            for (revision, size) in changes {
                *(if revision == CURRENT { &mut new } else { &mut old }) = size;
            }
            let state = format!("{old} old and {available}/{new} new of {replicas} +{surge} -{unavailable}");
            assert!(available <= new, "stuck at {state}");
            assert!(old + new <= replicas + surge && old + available >= floor, "{state}");
        }
    }
}

#[test]
fn unavailable_old_pods_go_before_older_available_ones() {
    let planned = decide([web(4, 2, 0), set(1, 2, 2), set(2, 2, 0), set(CURRENT, 2, 1)]);
    assert_eq!(resized(&planned), [(2, 1)]);
}

#[test]
fn availability_that_an_old_set_is_about_to_lose_is_not_spent() {
    let stale = set(1, 3, 4);
    assert_eq!(resized(&decide([web(4, 1, 1), stale, set(CURRENT, 2, 1)])), []);
}

#[test]
fn scaling_in_a_rollout_keeps_the_proportions() {
    let sets = || [set(1, 8, 8).but(sized_for(10, 13)), set(CURRENT, 5, 0).but(sized_for(10, 13))];
    let scaled_to = |replicas| resized(&decide(sets().into_iter().chain([web(replicas, 3, 2)])));
    assert_eq!(scaled_to(15), [(CURRENT, 7), (1, 11)]);
    assert_eq!(scaled_to(2), [(CURRENT, 2), (1, 3)]);
    assert_eq!(scaled_to(0), [(CURRENT, 0), (1, 0)]);
}

#[test]
fn recreate_waits_for_terminating_pods_but_not_for_finished_ones() {
    let recreated = || web(2, 0, 0).but(json!({"spec": {"strategy": {"type": "Recreate", "rollingUpdate": null}}}));
    assert_eq!(decide([recreated(), set(1, 2, 2)]).summary(), ["merge-patch ReplicaSet default/web-1", STATUS]);
    let last = pod("last").but(controlled_by(&set(1, 0, 0))).but(deleting());
    assert_eq!(decide([recreated(), set(1, 0, 0), last.clone()]).summary(), [STATUS]);
    let planned = decide([recreated(), set(1, 0, 0), last.but(json!({"status": {"phase": "Failed"}}))]);
    assert_eq!(planned.action("create").body["spec"]["replicas"], 2);
}

fn recreated_without_history(replicas: i64) -> Value {
    let strategy = json!({"type": "Recreate", "rollingUpdate": null});
    web(replicas, 0, 0).but(json!({"spec": {"strategy": strategy, "revisionHistoryLimit": 0}}))
}

#[test]
fn recreate_keeps_an_old_set_until_its_last_pod_has_ended() {
    let objects = [recreated_without_history(0), set(1, 0, 0), set(CURRENT, 0, 0)];
    let last = pod("last").but(controlled_by(&set(1, 0, 0))).but(deleting());
    assert_eq!(decide(objects.clone().into_iter().chain([last])).summary(), [STATUS]);
    assert_eq!(decide(objects).summary(), ["delete ReplicaSet default/web-1", STATUS]);
}

#[test]
fn a_pause_does_not_prune_the_set_that_it_scales_up() {
    let planned = decide([recreated_without_history(2).but(json!({"spec": {"paused": true}})), set(1, 0, 0)]);
    assert_eq!(planned.summary(), ["merge-patch ReplicaSet default/web-1", STATUS]);
    assert_eq!(resized(&planned), [(1, 2)]);
}

#[test]
fn a_taken_name_raises_the_collision_count_which_gives_another() {
    let wanted = decide([web(1, 1, 0)]).action("create").summary.clone();
    let name = wanted.rsplit('/').next().unwrap();
    let squatter = set(1, 0, 0).but(json!({"metadata": {"name": name, "ownerReferences": null, "labels": null}}));
    let collided = decide([web(1, 1, 0), squatter.clone()]);
    assert_eq!(collided.action(STATUS).body, json!({"status": {"collisionCount": 1}}));
    assert_ne!(
        decide([web(1, 1, 0).but(collided.action(STATUS).body.clone()), squatter]).action("create").summary,
        wanted
    );
}

#[test]
fn the_longest_name_is_cut_to_fit_the_hash() {
    let name = format!("{}.{}", "a".repeat(241), "b".repeat(11));
    let scenario = Scenario::new().with(web(1, 1, 0).but(json!({"metadata": {"name": name}})));
    let planned = scenario.reconcile::<Deployments>(&format!("default/{name}"));
    let created = planned.action("create").summary.rsplit('/').next().unwrap();
    assert!(created.len() <= 253 && created.contains("a-"), "{created}");
}

#[test]
fn a_refused_set_is_reported_once_and_tried_again() {
    let refused = json!({"id": "create", "state": "failed", "status": {"code": 403, "message": "no room"}});
    let after_refusal =
        |web| Scenario::new().with(web).outcome(refused.clone()).reconcile::<Deployments>("default/web");
    let reported = after_refusal(web(1, 1, 0));
    assert!(matches!(reported.verdict, Verdict::Retry(_)));
    assert_eq!(progress(&reported)["reason"], "ReplicaSetCreateError");
    assert!(after_refusal(web(1, 1, 0).but(reported.action(STATUS).body.clone())).summary()[0].starts_with("create"));
}

#[test]
fn the_deadline_runs_from_the_last_progress() {
    let counted = json!({"status": {"replicas": 2, "updatedReplicas": 2}});
    let since = |seconds| web(2, 1, 0).but(counted.clone()).but(progressing("ReplicaSetUpdated", seconds));
    assert_eq!(decide([since(590), set(CURRENT, 2, 0)]).requeue_after, Some(Duration::from_secs(10)));
    assert_eq!(progress(&decide([since(601), set(CURRENT, 2, 0)]))["reason"], "ProgressDeadlineExceeded");
    let moved = decide([since(601), set(CURRENT, 2, 1)]);
    assert_eq!(progress(&moved)["reason"], "ReplicaSetUpdated");
    assert_eq!(progress(&moved)["lastUpdateTime"], json!(NOW));
    let paused = decide([since(601).but(json!({"spec": {"paused": true}})), set(CURRENT, 2, 0)]);
    assert_eq!((&progress(&paused)["reason"], paused.requeue_after), (&json!("DeploymentPaused"), None));
}

#[test]
fn a_returning_set_becomes_the_latest_revision_and_its_history_is_bounded() {
    let former = "deployment.kubernetes.io/revision-history";
    let long = set(CURRENT, 0, 0).but(json!({"metadata": {"annotations": {former: "1,".repeat(999) + "22"}}}));
    let planned = decide([web(0, 1, 0), long, set(12, 0, 0)]);
    let annotations = &planned.action("merge-patch ReplicaSet").body["metadata"]["annotations"];
    assert_eq!(annotations[REVISION], "13");
    assert_eq!(annotations[former], "1,".repeat(998) + "22,9");
}

#[test]
fn only_empty_sets_beyond_the_history_limit_are_deleted() {
    let limited = web(1, 1, 0).but(json!({"spec": {"revisionHistoryLimit": 1}}));
    let unobserved = set(2, 0, 0).but(json!({"metadata": {"generation": 2}, "status": {"observedGeneration": 1}}));
    let planned = decide([limited, set(1, 0, 0), unobserved, set(3, 0, 0), set(CURRENT, 1, 1)]);
    assert_eq!(planned.summary(), ["delete ReplicaSet default/web-1", STATUS]);
}
