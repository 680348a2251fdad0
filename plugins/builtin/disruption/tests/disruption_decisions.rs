//! What the disruption controller decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, ago, controlled_by, deleting, pod, ready};
use trimtab_plugin_disruption::Disruption;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

const WRITE: &str = "merge-patch PodDisruptionBudget default/web status";
const NOTHING: [&str; 0] = [];

fn budget(spec: Value) -> Value {
    json!({
        "apiVersion": "policy/v1",
        "kind": "PodDisruptionBudget",
        "metadata": {"namespace": "default", "name": "web", "generation": 1},
        "spec": json!({"selector": {"matchLabels": {"app": "web"}}}).but(spec),
        "status": {"expectedPods": 0, "desiredHealthy": 0, "currentHealthy": 0, "disruptionsAllowed": 0},
    })
}

/// A budget of one unavailable Pod, which has settled over three healthy ones.
fn settled() -> Value {
    let condition = json!({
        "type": "DisruptionAllowed", "status": "True", "reason": "SufficientPods", "message": "",
        "observedGeneration": 1, "lastTransitionTime": ago(60),
    });
    budget(json!({"maxUnavailable": 1})).but(json!({"status": {
        "observedGeneration": 1, "expectedPods": 3, "desiredHealthy": 2, "currentHealthy": 3, "disruptionsAllowed": 1,
        "conditions": [condition],
    }}))
}

fn owner(api_version: &str, kind: &str, name: &str, replicas: i32) -> Value {
    let metadata = json!({"namespace": "default", "name": name});
    json!({"apiVersion": api_version, "kind": kind, "metadata": metadata, "spec": {"replicas": replicas}})
}

fn set(replicas: i32) -> Value {
    owner("apps/v1", "ReplicaSet", "set", replicas)
}

fn widget() -> Value {
    owner("example.com/v1", "Widget", "widget", 0)
}

fn pods_of(owner: &Value, count: u32) -> Vec<Value> {
    let name = owner["metadata"]["name"].as_str().unwrap();
    (0..count).map(|at| pod(&format!("{name}-{at}")).but(controlled_by(owner))).collect()
}

fn scale(name: &str, replicas: i32) -> Value {
    let uid = format!("{name}-uid");
    json!({"id": uid, "state": "succeeded", "object": {"metadata": {"uid": uid}, "spec": {"replicas": replicas}}})
}

fn refused(name: &str, code: u16) -> Value {
    let state = if code == 404 { "tolerated" } else { "failed" };
    json!({"id": format!("{name}-uid"), "state": state, "status": {"code": code, "message": "no"}})
}

fn world(budget: &Value, objects: impl IntoIterator<Item = Value>) -> Scenario {
    Scenario::new().with(budget).with_all(objects)
}

fn run(scenario: &Scenario) -> Planned {
    scenario.reconcile::<Disruption>("default/web")
}

/// The run after the one that asks the owners, which must do nothing else.
#[track_caller]
fn answered(scenario: &Scenario, answers: impl IntoIterator<Item = Value>) -> Planned {
    let asking = run(scenario);
    let summary = asking.summary();
    assert!(!summary.is_empty() && summary.iter().all(|action| action.ends_with(" scale")), "{summary:?}");
    assert_eq!(asking.requeue_after, Some(Duration::from_millis(1)));
    run(&answers.into_iter().fold(scenario.clone().remembering(&asking), Scenario::outcome))
}

fn status(budget: &Value, planned: &Planned) -> Value {
    budget.clone().but(planned.action(WRITE).body.clone())["status"].take()
}

/// Expected, desired, healthy and allowed.
fn counts(budget: &Value, planned: &Planned) -> [i64; 4] {
    let status = status(budget, planned);
    ["expectedPods", "desiredHealthy", "currentHealthy", "disruptionsAllowed"]
        .map(|name| status[name].as_i64().unwrap())
}

#[test]
fn a_plain_minimum_counts_every_selected_pod_and_asks_no_owner() {
    let budget = budget(json!({"minAvailable": 1}));
    let pods = [pod("a"), pod("b"), pod("c").but(deleting()), pod("d").but(ready(false, NOW))];
    let planned = run(&world(&budget, pods).with_all(pods_of(&widget(), 1)));
    assert_eq!((planned.summary(), counts(&budget, &planned)), (vec![WRITE], [5, 1, 3, 2]));
}

#[test]
fn relative_budgets_go_by_the_owners_scale_and_round_up() {
    for (spec, expected) in [
        (json!({"minAvailable": "50%"}), [7, 4, 6, 2]),
        (json!({"maxUnavailable": "30%"}), [7, 4, 6, 2]),
        (json!({"maxUnavailable": 1}), [7, 6, 6, 0]),
        (json!({"maxUnavailable": 9}), [7, 0, 6, 6]),
    ] {
        let budget = budget(spec);
        let planned = answered(&world(&budget, pods_of(&set(7), 6)).with(set(7)), [scale("set", 7)]);
        assert_eq!(counts(&budget, &planned), expected);
    }
}

#[test]
fn no_selector_takes_no_pod_an_empty_one_takes_all_and_no_limit_allows_nothing() {
    let over_one_pod = |budget: Value| counts(&budget, &run(&world(&budget, [pod("a")])));
    assert_eq!(over_one_pod(budget(json!({"minAvailable": 0, "selector": null}))), [0, 0, 0, 0]);
    assert_eq!(over_one_pod(budget(json!({"minAvailable": 0, "selector": {"matchLabels": null}}))), [1, 0, 1, 1]);
    assert_eq!(over_one_pod(budget(json!({}))), [0, 0, 1, 0]);
}

#[test]
fn a_deployment_counts_once_for_its_replica_sets_and_they_count_only_once_it_is_confirmed_gone() {
    let (budget, app) = (budget(json!({"maxUnavailable": 1})), owner("apps/v1", "Deployment", "app", 4));
    let sets = [set(1), owner("apps/v1", "ReplicaSet", "new", 2)].map(|set| set.but(controlled_by(&app)));
    let without = world(&budget, sets.iter().flat_map(|set| pods_of(set, 1))).with_all(&sets);
    assert_eq!(counts(&budget, &answered(&without.clone().with(&app), [scale("app", 4)]))[0], 4);
    assert_eq!(counts(&budget, &answered(&without, [scale("app", 4)]))[0], 4);

    // Asking again must not forget the Deployment, or the two questions would take turns for ever.
    let again = answered(&without, [refused("app", 404)]);
    assert_eq!(again.summary().len(), 3, "{:?}", again.summary());
    let answers = [refused("app", 404), scale("set", 1), scale("new", 2)];
    let last = run(&answers.into_iter().fold(without.clone().remembering(&run(&without)), Scenario::outcome));
    assert_eq!(counts(&budget, &last)[0], 3);
}

#[test]
fn a_settled_budget_causes_no_request_and_tightening_needs_no_live_read() {
    let scenario = world(&settled(), pods_of(&set(3), 3));
    let quiet = run(&scenario.clone().with(set(3)));
    assert_eq!((quiet.summary(), quiet.requeue_after), (vec![], None));
    assert_eq!(counts(&settled(), &run(&scenario.with(set(5)))), [5, 4, 3, 0]);
}

#[test]
fn pods_of_a_scale_up_that_the_cache_has_missed_do_not_loosen_the_budget() {
    let planned = answered(&world(&settled(), pods_of(&set(3), 5)).with(set(3)), [scale("set", 5)]);
    assert_eq!(counts(&settled(), &planned), [5, 4, 5, 1]);
    assert_eq!(planned.requeue_after, Some(Duration::from_secs(1)));
}

#[test]
fn an_answer_does_not_vouch_for_a_later_scale_up_or_for_pods_that_came_after_it() {
    let before = world(&settled(), pods_of(&set(3), 4)).with(set(3));
    let after = before.clone().remembering(&run(&before)).outcome(scale("set", 3));
    assert_eq!(counts(&settled(), &run(&after.clone().with(set(5)))), [5, 4, 4, 0]);
    assert_eq!(run(&after.with_all(pods_of(&set(3), 5))).summary(), ["get ReplicaSet default/set scale"]);
}

#[test]
fn a_replica_set_that_the_cache_lacks_allows_nothing_as_it_may_have_a_deployment() {
    let planned = answered(&world(&settled(), pods_of(&set(3), 3)), [scale("set", 3)]);
    assert_eq!((planned.summary(), counts(&settled(), &planned)[3]), (vec![WRITE], 0));
}

#[test]
fn a_custom_owner_is_polled_and_a_lost_pod_counts_before_it_is_asked() {
    let quiet = answered(&world(&settled(), pods_of(&widget(), 3)), [scale("widget", 3)]);
    assert_eq!((quiet.summary(), quiet.requeue_after), (vec![], Some(Duration::from_secs(30))));
    let loss = run(&world(&settled(), pods_of(&widget(), 2)));
    assert_eq!((loss.summary(), counts(&settled(), &loss)[3]), (vec![WRITE], 0));
}

#[test]
fn an_owner_that_cannot_be_counted_allows_nothing_and_is_reported_once() {
    let namesake = scale("widget", 3).but(json!({"object": {"metadata": {"uid": "another"}}}));
    for (owner, answer, message) in [
        (set(3), refused("set", 404), r#"found no controllers for pod "set-0""#),
        (widget(), namesake, r#"found no controllers for pod "widget-0""#),
        (widget(), refused("widget", 404), "Widget widget is gone or has no scale subresource"),
        (widget(), refused("widget", 403), "cannot read the scale of Widget widget: no"),
    ] {
        let planned = answered(&world(&settled(), pods_of(&owner, 3)), [answer.clone()]);
        assert_eq!(planned.summary(), [WRITE, "warning CalculateExpectedPodCountFailed"]);
        assert_eq!(counts(&settled(), &planned), [3, 2, 3, 0]);
        let status = status(&settled(), &planned);
        assert_eq!([&status["conditions"][0]["reason"], &status["conditions"][0]["message"]], ["SyncFailed", message]);
        let failed = settled().but(json!({"status": status}));
        assert_eq!(answered(&world(&failed, pods_of(&owner, 3)), [answer]).summary(), NOTHING);
    }
}

#[test]
fn an_owner_that_no_request_could_name_allows_nothing() {
    for odd in [owner("example.com/v1", "Widget", "a%b", 3), owner("example.com/v1", "Wid get", "a", 3)] {
        assert_eq!(counts(&settled(), &run(&world(&settled(), pods_of(&odd, 3))))[3], 0);
    }
}

#[test]
fn an_evicted_pod_is_not_healthy_until_its_entry_lapses_and_it_is_confirmed_to_be_staying() {
    let evicted =
        |since| budget(json!({"minAvailable": 1})).but(json!({"status": {"disruptedPods": {"a": ago(since)}}}));
    let pending = run(&world(&evicted(100), [pod("a"), pod("b")]));
    assert_eq!((counts(&evicted(100), &pending), pending.requeue_after), ([2, 1, 1, 0], Some(Duration::from_secs(20))));

    let lapsed = run(&world(&evicted(120), [pod("a"), pod("b")]));
    assert_eq!(lapsed.summary(), ["confirm Pod default/a", WRITE, "warning NotDeleted"]);
    assert_eq!((counts(&evicted(120), &lapsed), &lapsed.action(WRITE).after), ([2, 1, 2, 1], &vec![0]));

    let going = run(&world(&evicted(1), [pod("a").but(deleting())]));
    assert_eq!((going.summary(), &status(&evicted(1), &going)["disruptedPods"]), (vec![WRITE], &Value::Null));
    let unseen = run(&world(&evicted(1), [pod("b")]));
    assert_eq!(
        (unseen.summary(), &unseen.action(WRITE).after),
        (vec!["confirm-absent Pod default/a", WRITE], &vec![0])
    );
}

#[test]
fn missing_and_unmanaged_pods_are_reported_when_they_arise_but_not_after_a_restart() {
    let fresh = budget(json!({"maxUnavailable": 1}));
    let first = run(&world(&fresh, []));
    assert_eq!(first.summary(), [WRITE, "event NoPods"]);
    let written = fresh.but(first.action(WRITE).body.clone());
    assert_eq!(run(&world(&written, [])).summary(), NOTHING);
    let stray = world(&written, [pod("a").but(ready(false, NOW))]).remembering(&first);
    assert_eq!(run(&stray).summary(), ["warning UnmanagedPods"]);
    assert_eq!(run(&stray.clone().remembering(&run(&stray))).summary(), NOTHING);
}

#[test]
fn a_disruption_target_is_withdrawn_after_two_minutes_unless_the_pod_is_on_its_way_out() {
    let marked = |reason: &str, since, patch: Value| {
        let mark =
            json!({"type": "DisruptionTarget", "status": "True", "reason": reason, "lastTransitionTime": ago(since)});
        let pod = pod("a").but(json!({"status": {"conditions": [mark]}})).but(patch);
        Scenario::new().with(pod).controller("disruption-stale-targets").reconcile::<Disruption>("default/a")
    };
    let young = marked("PreemptionByScheduler", 100, json!({}));
    assert_eq!((young.summary(), young.requeue_after), (vec![], Some(Duration::from_secs(20))));
    let stale = marked("PreemptionByScheduler", 120, json!({}));
    assert_eq!(stale.action("strategic-patch Pod default/a status").body["status"]["conditions"][0]["status"], "False");
    assert_eq!(marked("TerminationByKubelet", 120, json!({})).summary(), NOTHING);
    assert_eq!(marked("PreemptionByScheduler", 120, deleting()).summary(), NOTHING);
    assert_eq!(marked("PreemptionByScheduler", 120, json!({"status": {"phase": "Failed"}})).summary(), NOTHING);
}
