//! What the DaemonSet plugin decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{self, But, after_denying, ago, controlled_by, deleting, ready};
use trimtab_plugin_common::template;
use trimtab_plugin_daemonset::DaemonSets;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Action, NOW, Planned, Scenario};

const STATUS: &str = "merge-patch DaemonSet default/web status";
const HASH: &str = "controller-revision-hash";
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn set() -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "DaemonSet",
        "metadata": {"namespace": "default", "name": "web", "generation": 1},
        "spec": {
            "selector": {"matchLabels": {"app": "web"}},
            "template": {"metadata": {"labels": {"app": "web"}}, "spec": {"containers": [{"name": "main"}]}},
        },
    })
}

fn rolling(unavailable: Value, surge: Value) -> Value {
    set()
        .but(json!({"spec": {"updateStrategy": {"rollingUpdate": {"maxUnavailable": unavailable, "maxSurge": surge}}}}))
}

fn with_pod_spec(spec: Value) -> Value {
    set().but(json!({"spec": {"template": {"spec": spec}}}))
}

/// A revision of this DaemonSet's template, under a hash that is not ours.
fn revision(of: &Value, hash: &str, number: i64) -> Value {
    json!({
        "apiVersion": "apps/v1",
        "kind": "ControllerRevision",
        "metadata": {"namespace": "default", "name": format!("web-{hash}"), "labels": {"app": "web", HASH: hash}},
        "revision": number,
        "data": {"spec": {"template": of["spec"]["template"].clone().but(json!({"$patch": "replace"}))}},
    })
    .but(controlled_by(of))
}

fn node(name: &str) -> Value {
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}})
}

fn pod(node: &str, hash: &str) -> Value {
    let placed = json!({"metadata": {"labels": {HASH: hash}}, "spec": {"nodeName": node}});
    fixtures::pod(&format!("{node}-{hash}")).but(controlled_by(&set())).but(placed)
}

/// The DaemonSet, its revision `new`, and a Node for each letter.
fn cluster(set: Value, nodes: &str) -> Scenario {
    Scenario::new().with(revision(&set, "new", 9)).with(set).with_all(nodes.chars().map(|name| node(&name.to_string())))
}

fn run(scenario: &Scenario) -> Planned {
    let planned = scenario.reconcile::<DaemonSets>("default/web");
    assert_eq!(planned.verdict, Verdict::Done);
    planned
}

/// `+NODE` for each Pod that it creates, and `-NAME` for each that it deletes.
fn changes(scenario: &Scenario) -> Vec<String> {
    run(scenario).actions.iter().filter_map(change).collect()
}

fn change(action: &Action) -> Option<String> {
    let term = &action.body["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0];
    let created = term["matchFields"][0]["values"][0].as_str().map(|node| format!("+{node}"));
    created.or_else(|| Some(format!("-{}", action.summary.strip_prefix("delete Pod default/")?)))
}

/// The scenario after so many runs in which these changes were denied.
fn denying(start: &Scenario, denied: &[&str], runs: usize) -> Scenario {
    let denies = |action: &Action| change(action).is_some_and(|change| denied.contains(&change.as_str()));
    let (mut remembering, mut scenario) = (start.clone(), start.clone());
    for _ in 0..runs {
        let planned = run(&scenario);
        remembering = remembering.remembering(&planned);
        scenario = after_denying(&remembering, &planned, denies);
    }
    scenario
}

fn at_generation(number: &str) -> Value {
    json!({"metadata": {"annotations": {"deprecated.daemonset.template.generation": number}}})
}

#[test]
fn a_converged_set_plans_nothing_whoever_made_its_hash() {
    let status = json!({"status": {
        "desiredNumberScheduled": 1, "currentNumberScheduled": 1, "updatedNumberScheduled": 1, "numberReady": 1,
        "numberAvailable": 1, "observedGeneration": 1,
    }});
    let planned = run(&cluster(set().but(status), "a").with(pod("a", "new")));
    assert_eq!((planned.actions, planned.requeue_after), (vec![], None));
}

#[test]
fn a_pod_of_this_template_generation_is_up_to_date_whatever_its_hash() {
    let set = set().but(json!({"metadata": {"annotations": {"deprecated.daemonset.template.generation": "4"}}}));
    let of =
        |node, number: &str| pod(node, "old").but(json!({"metadata": {"labels": {"pod-template-generation": number}}}));
    assert_eq!(changes(&cluster(set, "ab").with(of("a", "4")).with(of("b", "3"))), ["-b-old"]);
}

#[test]
fn a_new_template_gets_its_revision_before_any_pod_and_with_its_members_in_order() {
    let changed = with_pod_spec(json!({"affinity": {}}));
    let planned = run(&cluster(set(), "a").with(changed));
    assert_eq!(planned.actions.len(), 1);
    let body = &planned.action("create ControllerRevision default/web-").body;
    assert_eq!(body["revision"], 10);
    assert_eq!(
        body["data"].to_string(),
        r#"{"spec":{"template":{"$patch":"replace","metadata":{"labels":{"app":"web"}},"spec":{"affinity":{},"containers":[{"name":"main"}]}}}}"#
    );
}

#[test]
fn a_name_that_another_template_holds_is_a_collision() {
    let hash = |collisions| template::hash(&set()["spec"]["template"], collisions);
    let taken = Scenario::new().with(set()).with(revision(&with_pod_spec(json!({"hostPID": true})), &hash(0), 1));
    assert_eq!(run(&taken).action(STATUS).body, json!({"status": {"collisionCount": 1}}));
    let counted = taken.with(set().but(json!({"status": {"collisionCount": 1}})));
    assert_eq!(run(&counted).summary(), [format!("create ControllerRevision default/web-{}", hash(1))]);
}

#[test]
fn a_duplicate_revision_goes_once_its_own_pods_have_moved() {
    let twice = cluster(set(), "ab").with(revision(&set(), "twin", 1)).with(pod("b", "old"));
    let planned = run(&twice.clone().with(pod("a", "twin")));
    assert_eq!(planned.summary(), ["merge-patch Pod default/a-twin"]);
    assert_eq!(planned.actions[0].body["metadata"]["labels"][HASH], "new");
    run(&twice).action("delete ControllerRevision default/web-twin");
}

#[test]
fn numbers_in_labels_compare_as_numbers() {
    let sized = |name, cores: &str| node(name).but(json!({"metadata": {"labels": {"cores": cores}}}));
    for (operator, wanted) in [("Gt", ["+a"]), ("Lt", ["+b"])] {
        let terms = json!([{"matchExpressions": [{"key": "cores", "operator": operator, "values": ["9"]}]}]);
        let set = with_pod_spec(json!({"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}));
        let nodes = [sized("a", "10"), sized("b", "8"), sized("c", "9"), sized("d", "many")];
        assert_eq!(changes(&cluster(set, "e").with_all(nodes)), wanted);
    }
}

#[test]
fn only_a_pod_on_the_host_network_goes_where_there_is_no_network() {
    let taints = json!([{"key": "node.kubernetes.io/network-unavailable", "effect": "NoSchedule"}]);
    let cut_off = node("a").but(json!({"spec": {"taints": taints}}));
    assert!(changes(&cluster(set(), "").with(&cut_off)).is_empty());
    assert_eq!(changes(&cluster(with_pod_spec(json!({"hostNetwork": true})), "").with(cut_off)), ["+a"]);
}

#[test]
fn an_update_keeps_within_its_allowance_rounded_up() {
    let old = || ["a", "b", "c"].map(|node| pod(node, "old"));
    let update = |unavailable, surge| cluster(rolling(unavailable, surge), "abc").with_all(old());
    assert_eq!(changes(&update(json!("34%"), json!(0))), ["-a-old", "-b-old"]);
    assert_eq!(changes(&update(json!(0), json!(0))), ["-a-old"]);
    assert_eq!(changes(&update(json!(0), json!("34%"))), ["+a", "+b"]);
    assert!(changes(&update(json!(1), json!(0)).with(pod("c", "old").but(deleting()))).is_empty());
    assert!(changes(&update(json!(0), json!(1)).with(pod("c", "new").but(ready(false, NOW)))).is_empty());
}

#[test]
fn a_pod_on_a_node_that_is_gone_does_not_hold_up_a_surge() {
    let scenario = cluster(rolling(json!(0), json!(1)), "b").with_all([pod("a", "old"), pod("b", "old")]);
    assert_eq!(changes(&scenario), ["+b"]);
}

#[test]
fn in_a_surge_an_old_pod_without_a_successor_stays_only_while_it_serves() {
    let closed = node("a").but(json!({"spec": {"taints": [{"key": "reserved", "effect": "NoSchedule"}]}}));
    let scenario = cluster(rolling(json!(0), json!(1)), "b").with(closed).with(pod("b", "new").but(ready(false, NOW)));
    assert!(changes(&scenario.clone().with(pod("a", "old"))).is_empty());
    assert_eq!(changes(&scenario.with(pod("a", "old").but(ready(false, NOW)))), ["-a-old"]);
}

#[test]
fn the_timer_is_set_for_the_moment_that_a_pod_becomes_available() {
    let patient = set().but(json!({"spec": {"minReadySeconds": 30}}));
    let planned = run(&cluster(patient, "a").with(pod("a", "new").but(ready(true, ago(10)))));
    assert_eq!(planned.requeue_after, Some(Duration::from_secs(20)));
    assert_eq!(planned.action(STATUS).body["status"]["numberUnavailable"], 1);
}

#[test]
fn the_pause_between_failed_pods_doubles_up_to_fifteen_minutes_for_each_node() {
    let failed = |node| pod(node, "new").but(json!({"status": {"phase": "Failed"}}));
    let (mut scenario, mut now) = (cluster(set(), "ab").with(failed("a")).with(pod("b", "new")), NOW);
    for seconds in [1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 900, 900] {
        scenario = scenario.at(now);
        assert_eq!(changes(&scenario), ["-a-new"]);
        scenario = scenario.clone().remembering(&run(&scenario));
        assert!(changes(&scenario).is_empty());
        assert_eq!(run(&scenario).requeue_after, Some(Duration::from_secs(seconds)));
        now = now + Duration::from_secs(seconds);
    }
    assert_eq!(changes(&scenario.clone().with(failed("b"))), ["-b-new"]);
    assert_eq!(changes(&scenario.with(set().but(json!({"metadata": {"generation": 2}})))), ["-a-new"]);
}

#[test]
fn nodes_whose_pods_are_denied_go_last_and_take_turns() {
    let after = |runs| denying(&cluster(set(), "abc"), &["+a", "+b"], runs);
    assert_eq!(changes(&after(2)), ["+b", "+c", "+a"]);
    assert_eq!(changes(&after(3)), ["+c", "+a", "+b"]);
    assert!(run(&after(3)).requeue_after.is_some(), "c does not wait for the back-off");

    let served = |runs| denying(&cluster(set(), "abc").with(pod("c", "new")), &["+a", "+b"], runs);
    assert_eq!([changes(&served(3)), changes(&served(4))], [["+a", "+b"], ["+b", "+a"]]);
    assert_eq!(run(&served(4)).requeue_after, None, "what was denied does wait for it");
    assert_eq!(changes(&served(4).with(node("d")))[0], "+d");
    assert!(run(&served(4).at(NOW + Duration::from_secs(300))).requeue_after.is_some(), "a new round begins");
}

#[test]
fn a_full_quota_is_no_nodes_fault_and_is_left_to_the_back_off() {
    let status = json!({"code": 403, "message": "pods \"web-x\" is forbidden: exceeded quota: small"});
    let full = cluster(set(), "ab").outcome(json!({"verb": "create", "state": "failed", "status": status}));
    assert_eq!((run(&full).memo, run(&full).requeue_after), (None, None));
}

#[test]
fn a_denied_pod_holds_up_no_other_nodes_update() {
    let update = |unavailable: i32, surge: i32| {
        cluster(rolling(json!(unavailable), json!(surge)), "abc").with_all([pod("b", "old"), pod("c", "old")])
    };
    assert_eq!(changes(&denying(&update(2, 0), &["+a"], 2)), ["+a", "-b-old"]);
    assert_eq!(changes(&denying(&update(1, 0), &["+a"], 2)), ["+a"], "the empty Node is unavailable");
    assert_eq!(changes(&denying(&update(1, 0).with(pod("a", "old")), &["-a-old"], 2)), ["-b-old"]);
    assert_eq!(changes(&denying(&update(0, 1).with(pod("a", "old")), &["+a"], 2)), ["+b"]);
}

#[test]
fn a_denied_revision_stops_the_rollout_but_not_the_upkeep_or_the_status() {
    let changed = cluster(set(), "ab").with(with_pod_spec(json!({"hostPID": true}))).with(pod("a", "new"));
    let denied = |scenario: &Scenario| after_denying(scenario, &run(scenario), |_| true);
    assert_eq!(changes(&denied(&changed)), ["+b"]);
    let full = denied(&changed.with(pod("b", "new")));
    assert!(changes(&full).is_empty());
    assert_eq!(run(&full).action(STATUS).body["status"]["numberReady"], 2);
    run(&full).action("warning FailedCreateRevision");
}

#[test]
fn a_pod_that_may_not_be_relabelled_holds_up_nothing_and_is_up_to_date() {
    let twice = cluster(set(), "ab").with(revision(&set(), "twin", 1)).with(pod("a", "twin"));
    let denied = after_denying(&twice, &run(&twice), |_| true);
    assert_eq!(changes(&denied), ["+b"]);
    assert!(changes(&denied.with(pod("b", "new"))).is_empty());
}

#[test]
fn another_spelling_of_a_quantity_is_the_same_revision() {
    let sized = |size: &str| with_pod_spec(json!({"volumes": [{"emptyDir": {"sizeLimit": size}}]}));
    let running = cluster(sized("1Gi"), "a").with(pod("a", "new"));
    assert_eq!(run(&running.clone().with(sized("1073741824"))).summary(), [STATUS]);
    run(&running.with(sized("1G"))).action("create ControllerRevision");
}

#[test]
fn a_revision_that_takes_no_patch_is_replaced_by_a_copy_with_its_hash() {
    let later = revision(&with_pod_spec(json!({"hostPID": true})), "later", 10);
    let back = cluster(set(), "a").with(later).with(pod("a", "later"));
    assert_eq!(run(&back).action("merge-patch ControllerRevision default/web-new").body["revision"], 11);
    assert_eq!(changes(&back), ["-a-later"]);
    run(&after_denying(&back, &run(&back), |_| true)).action("warning FailedUpdateRevision");

    let status = json!({"code": 422, "details": {"causes": [{"field": "data"}]}});
    let failed = json!({"verb": "merge-patch", "kind": "ControllerRevision", "name": "web-new", "state": "failed"});
    let planned = run(&back.clone().outcome(failed.but(json!({"status": status}))));
    let copy = &planned.action("create ControllerRevision").body;
    assert_eq!((&copy["revision"], &copy["metadata"]["labels"][HASH]), (&json!(11), &json!("new")));
    let copied = back.with(revision(&set(), "new", 11).but(json!({"metadata": {"name": "web-copy"}})));
    run(&copied).action("delete ControllerRevision default/web-new");
}

#[test]
fn the_generation_of_a_namesake_does_not_make_a_pod_up_to_date() {
    let image = |image: &str| with_pod_spec(json!({"containers": [{"name": "main", "image": image}]}));
    let adopted = pod("a", "old").but(json!({"metadata": {"labels": {"pod-template-generation": "1"}}}));
    let made = |seconds| {
        let set = image("two").but(at_generation("1")).but(json!({"metadata": {"creationTimestamp": ago(seconds)}}));
        cluster(set, "a").with(&adopted)
    };
    assert_eq!(changes(&made(60)), ["-a-old"], "the Pod is the older");
    assert_eq!(changes(&made(3600).with(revision(&image("one"), "old", 1))), ["-a-old"], "its revision differs");
    assert!(changes(&made(3600).with(revision(&set(), "old", 1))).is_empty(), "its revision only lacks a default");
}

#[test]
fn a_revision_that_admission_changed_is_reported_and_not_made_again() {
    let set = set().but(at_generation("1")).but(json!({"spec": {"revisionHistoryLimit": 0}}));
    let hash = template::hash(&set["spec"]["template"], 0);
    let altered = revision(&with_pod_spec(json!({"hostPID": true})), &hash, 1).but(at_generation("1"));
    let planned = run(&Scenario::new().with(set).with(altered).with(node("a")));
    assert_eq!(planned.summary(), ["warning RevisionAltered", "create Pod default/"]);
}
