//! What the DaemonSet plugin decides, as data in and data out.

use serde_json::Value;
use trimtab_plugin_daemonset::DaemonSets;
use trimtab_sdk::Verdict;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};
use trimtab_workloads::fixtures::{self, But, ago, controlled_by, deleting, ready};
use trimtab_workloads::template;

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
    let change = |action: &trimtab_sdk::testing::Action| {
        let term = &action.body["spec"]["affinity"]["nodeAffinity"][REQUIRED]["nodeSelectorTerms"][0];
        let created = term["matchFields"][0]["values"][0].as_str().map(|node| format!("+{node}"));
        created.or_else(|| Some(format!("-{}", action.summary.strip_prefix("delete Pod default/")?)))
    };
    run(scenario).actions.iter().filter_map(change).collect()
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
