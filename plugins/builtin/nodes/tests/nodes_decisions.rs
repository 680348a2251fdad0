//! What the controllers of Nodes decide.

use serde_json::Value;
use trimtab_plugin_common::fixtures::*;
use trimtab_plugin_common::live::{READ, SYNC};
use trimtab_plugin_nodes::Nodes;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

const PERIOD: Duration = Duration::from_secs(5);

fn node(name: &str, zone: &str, ready: &str) -> Value {
    let labels = json!({"topology.kubernetes.io/zone": zone});
    object(
        "v1",
        "Node",
        name,
        json!({"metadata": {"labels": labels}, "status": {"conditions": [{"type": "Ready", "status": ready}]}}),
    )
}

fn lease(node: &str, renewed: Time) -> Value {
    object(
        "coordination.k8s.io/v1",
        "Lease",
        &format!("kube-node-lease/{node}"),
        json!({"spec": {"renewTime": renewed}}),
    )
}

fn no_execute(key: &str) -> Value {
    json!({"spec": {"taints": [{"key": key, "effect": "NoExecute"}]}})
}

/// The monitor, whose Nodes renew their Leases unless they are silent.
struct Monitor {
    cluster: Scenario,
    renewing: Vec<String>,
    runs: u64,
}

impl Monitor {
    fn new(nodes: impl IntoIterator<Item = Value>, silent: &[&str]) -> Self {
        let nodes = Vec::from_iter(nodes);
        let names = nodes.iter().map(|node| node["metadata"]["name"].as_str().unwrap().to_owned());
        let renewing = names.filter(|name| !silent.contains(&&**name)).collect();
        Self {
            cluster: scenario_of("node-lifecycle", json!({})).controller("node-monitor").with_all(nodes),
            renewing,
            runs: 0,
        }
    }

    /// Runs it after so long. If the previous plan asked for a proof, that went so.
    fn run(&mut self, after: Duration, proof: Option<&str>) -> Planned {
        self.runs += 1;
        let leases = self.renewing.iter().map(|name| lease(name, ago(self.runs)));
        self.cluster = self.cluster.clone().later(after).with_all(leases);
        let outcome = proof.map(|state| json!({"id": SYNC, "state": state}));
        let planned =
            outcome.into_iter().fold(self.cluster.clone(), Scenario::outcome).reconcile::<Nodes>("node-monitor");
        self.cluster = self.cluster.clone().remembering(&planned);
        planned
    }

    /// How many periods pass before it plans anything, and what.
    fn until_it_acts(&mut self) -> (u32, String) {
        let acts = |periods| Some((periods, self.run(PERIOD, None).summary().join(", "))).filter(|it| !it.1.is_empty());
        (0..40).find_map(acts).unwrap_or_default()
    }
}

fn one_silent() -> Monitor {
    Monitor::new([node("a", "z", "True"), node("b", "z", "True")], &["a"])
}

#[test]
fn a_node_is_marked_after_its_grace_period_and_only_on_proof_that_the_cache_is_fresh() {
    let mut monitor = one_silent();
    assert_eq!(monitor.until_it_acts(), (11, "sync Lease kube-node-lease".into()));
    assert_eq!(monitor.run(Duration::ZERO, Some("succeeded")).summary(), ["strategic-patch Node a status"]);
}

#[test]
fn a_heartbeat_that_the_proof_brings_in_and_a_failed_proof_each_start_the_grace_period_again() {
    for (proof, lease) in [("succeeded", Some(lease("a", NOW))), ("failed", None)] {
        let mut monitor = one_silent();
        monitor.until_it_acts();
        monitor.cluster = monitor.cluster.with_all(lease);
        assert_eq!(monitor.run(Duration::ZERO, Some(proof)).summary(), [""; 0]);
        assert_eq!(monitor.until_it_acts().0, 10);
    }
}

#[test]
fn neither_a_pause_of_the_host_nor_a_step_of_its_clock_counts_against_a_node() {
    let mut monitor = one_silent();
    monitor.run(PERIOD, None);
    monitor.cluster = monitor.cluster.at(NOW + Duration::from_secs(86_400));
    assert_eq!(monitor.run(Duration::from_secs(3600), None).summary(), [""; 0]);
    assert_eq!(monitor.until_it_acts().0, 8);
}

#[test]
fn a_zones_rate_follows_how_much_of_it_is_down() {
    // Its size, how many are not ready, and the seconds until the second taint.
    for (size, down, pause) in
        [(4, 2, Some(10)), (10, 5, Some(10)), (5, 3, None), (51, 29, Some(100)), (3, 3, Some(10))]
    {
        let nodes = (0..size).map(|at| node(&format!("n{at:02}"), "z", if at < down { "False" } else { "True" }));
        let mut monitor = Monitor::new(nodes.chain([node("other", "healthy", "True")]), &[]);
        let planned = monitor.run(PERIOD, None);
        assert_eq!(planned.requeue_after, pause.map(Duration::from_secs), "{down} of {size}");
        assert_eq!(planned.summary().len(), usize::from(pause.is_some()));
        assert_eq!(monitor.run(PERIOD, None).summary(), [""; 0]);
    }
}

#[test]
fn the_first_of_many_that_fall_silent_is_not_evicted() {
    let mut monitor = Monitor::new([node("a", "z", "True"), node("b", "z", "True")], &["a", "b"]);
    (0..7).for_each(|_| _ = monitor.run(PERIOD, None));
    monitor.cluster = monitor.cluster.with(node("a", "z", "Unknown"));
    assert_eq!(monitor.run(PERIOD, None).summary(), [""; 0]);
    monitor.renewing.push("b".into());
    assert_eq!(monitor.run(PERIOD, None).summary(), ["merge-patch Node a"]);
}

#[test]
fn with_no_node_ready_evictions_stop_and_after_one_returns_the_others_get_a_grace_period() {
    let tainted = node("a", "z", "Unknown").but(no_execute("node.kubernetes.io/unreachable"));
    let excluded =
        node("c", "z", "True").but(json!({"metadata": {"labels": {"node.kubernetes.io/exclude-disruption": ""}}}));
    let mut monitor = Monitor::new([tainted, node("b", "z", "False"), excluded], &["a"]);
    assert_eq!(monitor.run(PERIOD, None).action("merge-patch Node a").body, json!({"spec": {"taints": []}}));
    monitor.cluster = monitor.cluster.with(node("a", "z", "Unknown")).with(node("b", "z", "True"));
    assert_eq!(monitor.until_it_acts(), (9, "merge-patch Node a".into()));
}

#[test]
fn pods_are_marked_only_once_the_api_server_too_shows_their_node_unreachable() {
    let taint = json!({"key": "node.kubernetes.io/unreachable", "effect": "NoSchedule"});
    let cached = node("node", "z", "Unknown").but(json!({"spec": {"taints": [taint]}}));
    let cluster = scenario_of("node-lifecycle", json!({})).with(&cached).with(pod("web"));
    assert_eq!(cluster.reconcile::<Nodes>("node").summary(), ["get Node node"]);
    let with_live = |live| cluster.clone().outcome(answered(READ, live)).reconcile::<Nodes>("node");
    assert_eq!(with_live(node("node", "z", "True")).summary(), [""; 0]);
    assert_eq!(with_live(cached).summary(), ["strategic-patch Pod default/web status", "warning NodeNotReady"]);
}

#[test]
fn a_toleration_runs_on_the_monotonic_clock_and_the_taint_is_confirmed_before_the_eviction() {
    let tainted = node("node", "z", "True").but(no_execute("a")).but(json!({"metadata": {"uid": "node-uid"}}));
    let tolerant = pod("web").but(json!({"spec": {"tolerations": [{"key": "a", "tolerationSeconds": 300}]}}));
    let cluster = scenario_of("taint-eviction", json!({})).with(&tainted).with(tolerant);
    let cluster = cluster.clone().remembering(&cluster.reconcile::<Nodes>("node"));
    let stepped =
        cluster.clone().later(Duration::from_secs(100)).at(NOW + Duration::from_secs(9999)).reconcile::<Nodes>("node");
    assert_eq!((stepped.summary().len(), stepped.requeue_after), (0, Some(Duration::from_secs(200))));

    let due = cluster.later(Duration::from_secs(300));
    assert_eq!(due.reconcile::<Nodes>("node").summary(), ["get Node node"]);
    let with_live = |live| due.clone().outcome(answered(READ, live)).reconcile::<Nodes>("node");
    assert_eq!(with_live(tainted.clone().but(json!({"spec": null}))).summary(), [""; 0]);
    let evicted = ["event TaintManagerEviction", "strategic-patch Pod default/web status", "delete Pod default/web"];
    assert_eq!(with_live(tainted).summary(), evicted);
}

#[test]
fn the_ttl_steps_up_late_and_down_late() {
    for (count, held, wanted) in [(100, "", "0"), (101, "0", "15"), (90, "15", "15"), (89, "15", "0"), (501, "0", "30")]
    {
        let annotated = json!({"metadata": {"annotations": {"node.alpha.kubernetes.io/ttl": held}}});
        let nodes = (1..count).map(|at| node(&format!("n{at}"), "z", "True").but(annotated.clone()));
        let planned =
            scenario_of("ttl", json!({})).with_all(nodes).with(node("new", "z", "True")).reconcile::<Nodes>("ttl");
        let written = &planned.action("merge-patch Node new").body["metadata"]["annotations"];
        assert_eq!(written["node.alpha.kubernetes.io/ttl"], wanted, "{count}");
    }
}

#[test]
fn a_configuration_is_checked_whichever_plugin_it_names() {
    for (plugin, config, words) in [
        ("ttl", json!({"periodMs": 1}), "unknown field `periodMs`"),
        ("node-lifecycle", json!({"periodMs": 0}), "monitor period"),
        ("nodes", json!({}), "unknown variant `nodes`"),
    ] {
        let refusal = scenario_of(plugin, config).describe::<Nodes>().unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
}
