//! DaemonSets. With no tolerations of its own, one runs on `a1`, `a2` and `b1`.

use super::prelude::*;

const PLACEMENT: &str = "DaemonSet: node selectors, affinity and taints";
const UPKEEP: &str = "DaemonSet: one Pod for each Node";
const ROLLING: &str = "DaemonSet: RollingUpdate and OnDelete";
const HISTORY: &str = "DaemonSet: ControllerRevisions";
const OWNERSHIP: &str = "DaemonSet: adoption and release";
const APP: &str = "agent";
const ZONE: &str = "topology.kubernetes.io/zone";
const HOUR: u32 = 3600;

pub fn scenarios() -> Vec<Scenario> {
    vec![
        makes_pods(),
        selects_nodes(),
        affinity(),
        taints(),
        follows_nodes(),
        replaces_pods(),
        ended_pods(),
        duplicates(),
        min_ready(),
        creates_refused(),
        max_unavailable(),
        broken_first(),
        max_surge(),
        surge_past_a_broken_pod(),
        surge_leaves_a_node_last(),
        on_delete(),
        undo(),
        history_limit(),
        revision_lost(),
        respelled(),
        adopts(),
        namesake(),
        being_deleted(),
    ]
}

/// Creates the DaemonSet, with these merged into its spec.
fn created<const N: usize>(name: &str, feature: &str, specs: [Value; N]) -> Scenario {
    let set = specs.into_iter().fold(daemon_set(APP), |set, spec| with(set, json!({ "spec": spec })));
    Scenario::new(format!("daemonset-{name}"), feature).create(DAEMON_SET, set)
}

fn running<const N: usize>(name: &str, feature: &str, specs: [Value; N]) -> Scenario {
    created(name, feature, specs).on(pods(APP), start().ago(HOUR))
}

fn pod_spec(spec: Value) -> Value {
    json!({ "template": { "spec": spec } })
}

fn alike() -> Value {
    json!({ "template": { "metadata": { "labels": { "nodes": "alike" } } } })
}

fn only_b1() -> Value {
    pod_spec(json!({ "nodeSelector": { ZONE: "b" } }))
}

fn of(hash: &str) -> Pick {
    pods(APP).label("controller-revision-hash", hash)
}

fn relabel(app: &str) -> Act {
    edit(json!({ "metadata": { "labels": { "app": app } } }))
}

impl Scenario {
    fn respec(self, spec: Value) -> Self {
        self.patch_spec(DAEMON_SET, APP, spec)
    }

    fn counts(self, status: Value) -> Self {
        self.expect_status(DAEMON_SET, APP, status)
    }

    fn expect_daemons_on(self, nodes: &[&str]) -> Self {
        let all = self.expect_pods(pods(APP).active(), nodes.len());
        nodes.iter().fold(all, |scenario, node| scenario.expect_pods(pods(APP).active().pinned_to(node), 1))
    }

    fn expect_revision(self, hash: &str, number: impl Into<Value>) -> Self {
        self.expect(CONTROLLER_REVISION, &format!("{APP}-{hash}"), "/revision", number)
    }
}

fn makes_pods() -> Scenario {
    let brief = |key| json!({ "key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 5 });
    let preferred =
        json!([{ "weight": 1, "preference": { "matchExpressions": [{ "key": "x", "operator": "Exists" }] } }]);
    let spec = json!({
        "hostNetwork": true,
        "tolerations": [brief("node.kubernetes.io/unreachable"), brief("other")],
        "affinity": { "nodeAffinity": { "preferredDuringSchedulingIgnoredDuringExecution": preferred } },
    });
    created("makes-pods", UPKEEP, [pod_spec(spec), edition(0)])
        .expect_daemons_on(&["a1", "a2", "b1"])
        .expect(POD, "agent-#0", "/spec/tolerations/0/tolerationSeconds", Value::Null)
        .expect(POD, "agent-#0", "/spec/tolerations/7/key", "node.kubernetes.io/network-unavailable")
        .expect_event(DAEMON_SET, APP, "SuccessfulCreate")
        .counts(json!({ "desiredNumberScheduled": 3, "currentNumberScheduled": 3, "numberUnavailable": 3 }))
        .on(pods(APP), start())
        .counts(json!({ "numberReady": 3, "numberAvailable": 3, "numberUnavailable": null }))
        .patch_status(DAEMON_SET, APP, json!({ "numberMisscheduled": 7 }))
        .counts(json!({ "numberMisscheduled": 0 }))
}

fn selects_nodes() -> Scenario {
    running("node-selector", PLACEMENT, [pod_spec(json!({ "nodeSelector": { ZONE: "a" } }))])
        .expect_daemons_on(&["a1", "a2"])
        .respec(only_b1())
        .expect_daemons_on(&["b1"])
        .counts(json!({ "numberMisscheduled": 2 }))
        .respec(pod_spec(json!({ "nodeSelector": { ZONE: "nowhere" } })))
        .counts(json!({ "desiredNumberScheduled": 0 }))
        .on(pods(APP).terminating(), remove())
        .respec(pod_spec(json!({ "nodeSelector": null, "nodeName": "a2" })))
        .expect_daemons_on(&["a2"])
}

fn affinity() -> Scenario {
    let requiring = |terms: Value| {
        let required = json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": terms } });
        pod_spec(json!({ "affinity": { "nodeAffinity": required }, "tolerations": [{ "operator": "Exists" }] }))
    };
    let zone = |operator: &str, values: &[&str]| json!([{ "key": ZONE, "operator": operator, "values": values }]);
    let name = |operator: &str, node: &str| json!([{ "key": "metadata.name", "operator": operator, "values": [node] }]);
    created("affinity", PLACEMENT, [requiring(json!([{ "matchExpressions": zone("NotIn", &["a"]) }]))])
        .expect_daemons_on(&["b1", "c1", "control"])
        .respec(requiring(json!([{ "matchExpressions": zone("In", &["a", "b"]), "matchFields": name("NotIn", "a1") }])))
        .expect_daemons_on(&["a2", "b1"])
        .respec(requiring(
            json!([{}, { "matchExpressions": zone("DoesNotExist", &[]) }, { "matchFields": name("In", "a1") }]),
        ))
        .expect_daemons_on(&["a1", "control"])
        .respec(requiring(json!([{ "matchExpressions": zone("Gt", &["0"]) }])))
        .expect_daemons_on(&[])
}

fn taints() -> Scenario {
    let tolerating = |tolerations: Value| pod_spec(json!({ "tolerations": tolerations }));
    let on_delete = json!({ "updateStrategy": { "type": "OnDelete" } });
    running("taints", PLACEMENT, [on_delete, tolerating(json!([{ "operator": "Exists" }]))])
        .expect_daemons_on(&["a1", "a2", "b1", "c1", "control"])
        .respec(tolerating(json!([{ "key": "dedicated", "value": "gpu" }])))
        .expect_pods(pods(APP).active(), 5)
        .counts(json!({ "desiredNumberScheduled": 4, "numberMisscheduled": 1 }))
        .respec(tolerating(json!([{ "key": "dedicated", "value": "disk" }])))
        .expect_daemons_on(&["a1", "a2", "b1", "control"])
        .on(pods(APP).on("control"), remove())
        .expect_daemons_on(&["a1", "a2", "b1"])
}

fn follows_nodes() -> Scenario {
    let taint = |key: &str, effect: &str| json!({ "taints": [{ "key": key, "effect": effect }] });
    let cores = json!([{ "matchExpressions": [{ "key": "cores", "operator": "Gt", "values": ["8"] }] }]);
    let required = json!({ "requiredDuringSchedulingIgnoredDuringExecution": { "nodeSelectorTerms": cores } });
    let node = |name: &str, cores: &str| json!({ "metadata": { "name": name, "labels": { "cores": cores } } });
    created("follows-nodes", PLACEMENT, [pod_spec(json!({ "affinity": { "nodeAffinity": required } }))])
        .alone()
        .and()
        .create(NODE, with(node("big", "16"), json!({ "spec": taint("node.kubernetes.io/unreachable", "NoExecute") })))
        .and()
        .create(NODE, node("small", "8"))
        .expect_daemons_on(&["big"])
        .on(pods(APP), start())
        .and()
        .patch(NODE, "small", node("small", "9"))
        .expect_daemons_on(&["big", "small"])
        .patch_spec(NODE, "big", taint("broken", "NoExecute"))
        .expect_daemons_on(&["small"])
        .patch_spec(NODE, "small", taint("busy", "NoSchedule"))
        // Upstream is woken neither by this nor by a Node's deletion.
        .and()
        .wait(2)
        .and()
        .patch(DAEMON_SET, APP, json!({ "metadata": { "labels": { "poked": "no" } } }))
        .counts(json!({ "numberMisscheduled": 2 }))
        .delete(NODE, "small")
        .and()
        .wait(2)
        .and()
        .patch(DAEMON_SET, APP, json!({ "metadata": { "labels": { "poked": "yes" } } }))
        .expect_daemons_on(&[])
}

fn replaces_pods() -> Scenario {
    running("replaces-pods", UPKEEP, [])
        .on(pods(APP).on("a1"), delete())
        .expect_daemons_on(&["a2", "b1"])
        .counts(json!({ "currentNumberScheduled": 3 }))
        .on(pods(APP).terminating(), remove())
        .expect_daemons_on(&["a1", "a2", "b1"])
}

fn ended_pods() -> Scenario {
    let held = json!({ "template": { "metadata": { "finalizers": ["example.com/hold"] } } });
    running("ended-pods", UPKEEP, [only_b1(), held])
        .on(pods(APP), succeed())
        .expect_event(DAEMON_SET, APP, "SucceededDaemonPod")
        .expect_pods(pods(APP).pending(), 1)
        .on(pods(APP).pending(), fail(1))
        .expect_event(DAEMON_SET, APP, "FailedDaemonPod")
        .expect_pods(pods(APP).pending(), 1)
        .on(pods(APP).pending(), fail(2))
        .expect_pods(pods(APP).pending(), 1)
        .expect_pods(pods(APP).finished(), 3)
}

fn duplicates() -> Scenario {
    let on = |name: &str, node: &str| with(pod(name, APP), json!({ "spec": { "nodeName": node } }));
    created("duplicates", UPKEEP, [only_b1(), json!({ "updateStrategy": { "type": "OnDelete" } })])
        .create(POD, on("scheduled", "b1"))
        .expect_pods(pods(APP), 1)
        .expect_pods(pod_named("scheduled").active(), 1)
        .create(POD, on("younger", "b1"))
        .and()
        .create(POD, on("misplaced", "a1"))
        .and()
        .create(POD, pod("unpinned", APP))
        .expect_pods(pods(APP).terminating(), 2)
        .expect_pods(pod_named("scheduled").active(), 1)
}

fn min_ready() -> Scenario {
    created("min-ready-seconds", UPKEEP, [json!({ "minReadySeconds": 1800 })])
        .on(pods(APP), start())
        .and()
        .on(pods(APP).on("a1"), ready().ago(HOUR))
        .counts(json!({ "numberReady": 3, "numberAvailable": 1 }))
        .respec(json!({ "minReadySeconds": 8 }))
        .counts(json!({ "numberAvailable": 3 }))
}

fn creates_refused() -> Scenario {
    Scenario::new("daemonset-create-refused", UPKEEP)
        .exhaust("pods")
        .once_admission_knows()
        .create(DAEMON_SET, daemon_set(APP))
        .expect_event(DAEMON_SET, APP, "FailedCreate")
        .counts(json!({ "desiredNumberScheduled": 3, "currentNumberScheduled": 0, "observedGeneration": 1 }))
}

fn max_unavailable() -> Scenario {
    running("max-unavailable", ROLLING, [alike(), rolling("34%", 0), json!({ "minReadySeconds": 1800 })])
        .respec(edition(1))
        .expect_pods(pods(APP).terminating(), 2)
        .on(pods(APP).terminating(), remove())
        .on(of("h2"), start())
        .expect_pods(of("h1").active(), 1)
        .on(of("h2").first(1), ready().ago(HOUR))
        .expect_pods(of("h1").terminating(), 1)
        .on(pods(APP).terminating(), remove())
        .counts(json!({ "updatedNumberScheduled": 3, "numberAvailable": 1 }))
}

fn broken_first() -> Scenario {
    running("updates-broken-pods-first", ROLLING, [])
        .on(pods(APP).on("b1"), unready())
        .respec(edition(1))
        .expect_daemons_on(&["a1", "a2"])
        .on(pods(APP).on("a2"), unready())
        .expect_daemons_on(&["a1"])
}

fn max_surge() -> Scenario {
    running("max-surge", ROLLING, [alike(), rolling(0, "34%")])
        .respec(edition(1))
        .expect_pods(of("h2"), 2)
        .expect_pods(of("h1").active(), 3)
        .on(of("h2").first(1), start())
        .expect_pods(of("h2"), 3)
        .expect_pods(of("h1").active(), 2)
        .on(of("h2").pending(), start())
        .on(pods(APP).terminating(), remove())
        .counts(json!({ "updatedNumberScheduled": 3, "numberAvailable": 3 }))
}

fn surge_past_a_broken_pod() -> Scenario {
    running("surge-past-a-broken-pod", ROLLING, [only_b1(), rolling(0, 1)])
        .respec(edition(1))
        .respec(edition(2))
        .expect_pods(of("h1").active(), 1)
        .expect_pods(of("h2"), 0)
        .expect_pods(of("h3"), 1)
        .on(of("h1"), unready())
        .expect_pods(of("h1").terminating(), 1)
}

fn surge_leaves_a_node_last() -> Scenario {
    let tolerant = pod_spec(json!({ "tolerations": [{ "operator": "Exists", "effect": "NoSchedule" }] }));
    running("surge-leaves-a-node-last", ROLLING, [tolerant, rolling(0, "100%")])
        .on(pods(APP).on("a1"), unready())
        .respec(pod_spec(json!({ "tolerations": null })))
        .expect_pods(pods(APP).on("control").active(), 1)
        .on(of("h2").pinned_to("a1"), start())
        .expect_pods(pods(APP).on("control").terminating(), 1)
}

fn on_delete() -> Scenario {
    running("on-delete", ROLLING, [json!({ "updateStrategy": { "type": "OnDelete" } })])
        .respec(edition(1))
        .expect_pods(of("h1").active(), 3)
        .on(pods(APP).on("a2"), remove())
        .expect_pods(of("h2").pinned_to("a2"), 1)
        .counts(json!({ "updatedNumberScheduled": 1, "observedGeneration": 2 }))
}

fn undo() -> Scenario {
    let cause =
        json!({ "metadata": { "annotations": { "kubernetes.io/change-cause": "a test" } }, "spec": edition(1) });
    running("undo", HISTORY, [only_b1(), rolling(0, 1), edition(0)])
        .patch(DAEMON_SET, APP, cause)
        .expect(CONTROLLER_REVISION, "agent-h2", "/metadata/annotations/kubernetes.io~1change-cause", "a test")
        .respec(edition(0))
        .expect_revision("h1", 3)
        .expect_pods(of("h1").ready(), 1)
        .expect_pods(of("h2"), 0)
}

fn history_limit() -> Scenario {
    let spec = json!({ "updateStrategy": { "type": "OnDelete" }, "revisionHistoryLimit": 2 });
    created("history-limit", HISTORY, [only_b1(), spec])
        .respec(edition(1))
        .respec(edition(2))
        .respec(edition(3))
        .expect_revision("h1", 1)
        .expect_revision("h2", Value::Null)
        .respec(json!({ "revisionHistoryLimit": 0 }))
        .expect_count(CONTROLLER_REVISION, 2)
        .on(pods(APP), remove())
        .expect_count(CONTROLLER_REVISION, 1)
}

fn revision_lost() -> Scenario {
    let unlabelled = json!({ "metadata": { "name": "old", "labels": { "app": APP } }, "revision": 5, "data": {} });
    running("revision-lost", HISTORY, [only_b1()])
        .delete(CONTROLLER_REVISION, "agent-h1")
        .expect_revision("h1", 1)
        .create(CONTROLLER_REVISION, unlabelled)
        .and()
        .wait(1)
        .and()
        .respec(json!({ "minReadySeconds": 1 }))
        .expect(CONTROLLER_REVISION, "old", "/metadata/labels/controller-revision-hash", "old")
        .expect_revision("h1", 6)
        .expect_pods(pods(APP).ready(), 1)
}

fn adopts() -> Scenario {
    running("adopts-and-releases", OWNERSHIP, [only_b1()])
        .on(pods(APP), relabel("stray"))
        .expect_pods(pods("stray").having("/metadata/ownerReferences", Value::Null), 1)
        .expect_pods(pods(APP).pending(), 1)
        .on(pods("stray"), relabel(APP))
        .expect_pods(all_pods(), 1)
        .counts(json!({ "numberReady": 1 }))
}

fn respelled() -> Scenario {
    let revisions = |view: &View| view.all(CONTROLLER_REVISION).len();
    running("quantity-respelled", HISTORY, [only_b1(), memory("1Gi")])
        // The new spelling alone does not raise the generation.
        .respec(with(memory("1073741824"), json!({ "revisionHistoryLimit": 9 })))
        .counts(json!({ "observedGeneration": 2, "updatedNumberScheduled": 1 }))
        .expect_pods(of("h1").active(), 1)
        .diverges("daemonset-revisions-by-meaning", "the revisions", [2, 1], revisions)
}

fn namesake() -> Scenario {
    let orphaned = json!({ "metadata": { "ownerReferences": null } });
    let image = pod_spec(json!({ "containers": [{ "name": "main", "image": "another" }] }));
    let rolled = |view: &View| view.pods(&pods(APP).terminating()).len();
    running("namesake-with-another-image", OWNERSHIP, [only_b1()])
        .delete(DAEMON_SET, APP)
        .on(pods(APP), edit(orphaned.clone()))
        .and()
        .patch(CONTROLLER_REVISION, "agent-h1", orphaned)
        .create(DAEMON_SET, with(daemon_set(APP), json!({ "spec": with(only_b1(), image) })))
        .counts(json!({ "observedGeneration": 1, "currentNumberScheduled": 1 }))
        .diverges("daemonset-rolls-a-namesakes-pods", "the Pods that are being replaced", [0, 1], rolled)
}

fn being_deleted() -> Scenario {
    running("being-deleted", OWNERSHIP, [])
        .patch(DAEMON_SET, APP, json!({ "metadata": { "finalizers": ["example.com/hold"] } }))
        .and()
        .delete(DAEMON_SET, APP)
        .on(pods(APP).on("a1"), remove())
        .expect_pods(pods(APP), 2)
        .counts(json!({ "numberReady": 3 }))
}
