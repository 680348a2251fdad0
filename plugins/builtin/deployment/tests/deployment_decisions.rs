//! What the Deployment plugin decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, after_denying, ago, controlled_by, deleting, pod};
use trimtab_plugin_deployment::Deployments;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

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

/// The plan that follows one whose actions of this summary were denied.
fn after_denial(objects: impl IntoIterator<Item = Value>, denied: &str) -> Planned {
    let scenario = Scenario::new().with_all(objects);
    let first = scenario.reconcile::<Deployments>("default/web");
    first.action(denied);
    after_denying(&scenario, &first, |action| action.summary.starts_with(denied))
        .reconcile::<Deployments>("default/web")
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
fn a_refused_set_is_reported_beside_true_counts_and_tried_again() {
    let reported = after_denial([web(2, 1, 0), set(1, 2, 1)], "create");
    let status = reported.action(STATUS);
    assert!(reported.summary()[0].starts_with("create") && status.after.is_empty());
    assert_eq!(progress(&reported)["reason"], "ReplicaSetCreateError");
    assert_eq!([&status.body["status"]["readyReplicas"], &status.body["status"]["unavailableReplicas"]], [1, 1]);
    let refused = web(2, 1, 0).but(status.body.clone());
    assert_eq!(after_denial([refused.clone(), set(1, 2, 1)], "create").summary().len(), 1);
    assert_eq!(progress(&decide([refused, set(1, 2, 1), set(CURRENT, 0, 0)]))["reason"], "FoundNewReplicaSet");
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

const OLDEST: &str = "merge-patch ReplicaSet default/web-1";

#[test]
fn a_set_that_may_not_be_updated_leaves_the_status_true_and_the_deadline_running() {
    let counts = json!({"status": {"replicas": 3, "updatedReplicas": 1, "readyReplicas": 3, "availableReplicas": 3}});
    let stuck = web(2, 1, 0).but(counts).but(progressing("ReplicaSetUpdated", 601));
    let planned = after_denial([stuck, set(1, 2, 2), set(CURRENT, 1, 1)], OLDEST);
    assert_eq!(planned.summary(), [OLDEST, "warning ReplicaSetUpdateError", STATUS]);
    assert!(planned.action(STATUS).after.is_empty());
    assert_eq!(progress(&planned)["reason"], "ProgressDeadlineExceeded");

    let grown = after_denial([web(5, 1, 0), set(CURRENT, 2, 1)], "merge-patch ReplicaSet");
    assert_eq!(grown.action(STATUS).body["status"]["unavailableReplicas"], 1, "it still asks for 2");
}

#[test]
fn a_rollout_whose_first_write_is_denied_still_has_a_deadline() {
    let counts = json!({"status": {"replicas": 2, "readyReplicas": 2, "availableReplicas": 2}});
    let rested = recreated_without_history(2).but(counts).but(progressing("NewReplicaSetAvailable", 9000));
    assert_eq!(after_denial([rested, set(1, 2, 2)], OLDEST).requeue_after, Some(Duration::from_secs(600)));
}

#[test]
fn a_set_that_may_not_be_updated_holds_up_no_other() {
    let three = [web(3, 1, 0), set(1, 1, 1), set(2, 2, 2), set(CURRENT, 1, 1)];
    assert_eq!(resized(&after_denial(three, OLDEST)), [(2, 1)]);
    let scaled = after_denial([web(4, 1, 0), set(1, 2, 2).but(sized_for(2, 3))], OLDEST);
    assert_eq!(scaled.action("create").body["spec"]["replicas"], 3);
    let current = [web(3, 2, 0), set(1, 3, 3), set(CURRENT, 1, 1)];
    assert_eq!(resized(&after_denial(current, "merge-patch ReplicaSet default/web-9")), [(CURRENT, 2), (1, 2)]);
}

#[test]
fn a_denied_rollback_leaves_the_status_true() {
    let asking = web(2, 1, 0).but(json!({"metadata": {"annotations": {"deprecated.deployment.rollback.to": "1"}}}));
    let planned = after_denial([asking, set(1, 0, 0), set(CURRENT, 2, 2)], "json-patch");
    assert_eq!(planned.summary(), [STATUS, "json-patch Deployment default/web"]);
}

fn with_memory(object: Value, size: &str) -> Value {
    let containers = json!([{"name": "main", "resources": {"limits": {"memory": size}}}]);
    object.but(json!({"spec": {"template": {"spec": {"containers": containers}}}}))
}

#[test]
fn another_spelling_of_a_quantity_rolls_nothing() {
    let running = with_memory(set(2, 2, 2), "1Gi");
    assert_eq!(decide([with_memory(web(2, 1, 0), "1073741824"), running.clone()]).summary(), [STATUS]);
    decide([with_memory(web(2, 1, 0), "1G"), running.clone()]).action("create");
    // An earlier release made a set for each spelling.
    let earlier = with_memory(set(1, 0, 0), "1073741824");
    assert_eq!(decide([with_memory(web(2, 1, 0), "1Gi"), earlier, running]).summary(), [STATUS]);
}

/// The set that this Deployment creates, as admission leaves it.
fn admitted(deployment: &Value, change: Value) -> Value {
    let planned = decide([deployment.clone()]);
    let create = planned.action("create");
    let name = create.summary.rsplit('/').next().unwrap();
    let metadata = json!({"namespace": "default", "name": name, "uid": "made", "generation": 1});
    create.body.clone().but(json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": metadata})).but(change)
}

#[test]
fn a_set_that_was_altered_as_it_was_made_stops_the_rollout() {
    let decide = |objects: [Value; 2]| Scenario::new().with_all(objects).reconcile::<Deployments>("default/web");
    for deployment in [web(2, 1, 0), recreated_without_history(2)] {
        let altered = admitted(&deployment, json!({"spec": {"template": {"spec": {"hostname": "other"}}}}));
        let stopped = decide([deployment.clone(), altered.clone()]);
        assert!(matches!(&stopped.verdict, Verdict::Terminal(why) if why.contains("spec.template.spec.hostname")));
        assert_eq!(stopped.summary()[1..], ["warning ReplicaSetAltered", STATUS]);
        assert_eq!(progress(&stopped)["reason"], "ReplicaSetAltered");

        let deployment = deployment.but(stopped.action(STATUS).body.clone());
        let resized = altered.but(json!({"metadata": {"generation": 2}}));
        let marked = resized.clone().but(stopped.actions[0].body.clone());
        assert_eq!(decide([deployment.clone(), marked]).summary(), [""; 0]);
        assert_eq!(decide([deployment, resized]).verdict, Verdict::Done, "without the mark, it may have been edited");
    }
}

#[test]
fn a_set_that_lost_its_labels_as_it_was_made_stops_the_rollout() {
    let altered = admitted(&web(2, 1, 0), json!({"metadata": {"labels": {"app": "other"}}}));
    let answer = json!({"id": "create", "state": "succeeded", "object": altered});
    let scenario = Scenario::new().with_all([web(2, 1, 0), altered]).outcome(answer);
    let planned = scenario.reconcile::<Deployments>("default/web");
    assert!(matches!(planned.verdict, Verdict::Terminal(why) if why.contains("metadata.labels")));
}

#[test]
fn a_pause_keeps_the_set_whose_pods_recreate_waits_for() {
    let paused = recreated_without_history(0).but(json!({"spec": {"paused": true}}));
    let last = pod("last").but(controlled_by(&set(1, 0, 0))).but(deleting());
    assert_eq!(decide([paused.clone(), set(1, 0, 0), last]).summary(), [STATUS]);
    assert_eq!(decide([paused, set(1, 0, 0)]).summary(), ["delete ReplicaSet default/web-1", STATUS]);
}
