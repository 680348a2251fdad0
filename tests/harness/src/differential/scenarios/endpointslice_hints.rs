//! EndpointSlices: traffic distribution and topology hints.

use super::endpoints::web;
use super::endpointslice::scenario;
use super::prelude::*;

const DISTRIBUTION: &str = "trafficDistribution";
const AUTO: &str = "topology mode Auto";
const ENABLED: &str = "TopologyAwareHintsEnabled";
const DISABLED: &str = "TopologyAwareHintsDisabled";
const ZONE: &str = "/hints/forZones/0/name";

pub fn scenarios() -> Vec<Scenario> {
    let scenarios = [
        same_zone,
        same_node,
        auto,
        lends,
        too_few,
        zoneless,
        older_annotation,
        node_without_zone,
        weighs_cpu,
        one_zone,
    ];
    scenarios.map(|scenario| scenario()).into()
}

fn mode(value: impl Into<Value>) -> Value {
    json!({ "metadata": { "annotations": { "service.kubernetes.io/topology-mode": value.into() } } })
}

fn auto_service() -> Value {
    with(service("web"), mode("Auto"))
}

impl Scenario {
    /// Starts the Pods `p-0`, `p-1` and so on, on these Nodes.
    fn spread(self, nodes: &[&str]) -> Self {
        let start_on = |scenario: Self, (number, node): (usize, &&str)| {
            scenario.and().on(pod_named(&format!("p-{number}")), start().on(node))
        };
        nodes.iter().enumerate().fold(self.create_pods(nodes.len() as u32, pod("p", "web")), start_on)
    }
}

fn same_zone() -> Scenario {
    (scenario("prefer-same-zone", DISTRIBUTION).spread(&["a1", "b1", "control"]))
        .create(SERVICE, web(json!({ "trafficDistribution": "PreferClose" })))
        .expect_endpoints(ZONE, json!(["a", "b", null]))
        .on(pod_named("p-0"), unready())
        .expect_endpoints(ZONE, json!([null, "b", null]))
        .patch_spec(SERVICE, "web", json!({ "trafficDistribution": null }))
        .expect_endpoints("/hints", json!([null, null, null]))
        .patch_spec(SERVICE, "web", json!({ "trafficDistribution": "PreferSameZone" }))
        .expect_endpoints(ZONE, json!([null, "b", null]))
}

fn same_node() -> Scenario {
    (scenario("prefer-same-node", DISTRIBUTION).spread(&["a1", "a2", "control"]))
        .create(SERVICE, web(json!({ "trafficDistribution": "PreferSameNode" })))
        .expect_endpoints("/hints/forNodes/0/name", json!(["a1", "a2", "control"]))
        .on(pod_named("p-1"), delete())
        .expect_endpoints(ZONE, json!(["a", null, null]))
        .patch_spec(SERVICE, "web", json!({ "trafficDistribution": "PreferClose" }))
        .expect_endpoints("/hints/forNodes", json!([null, null, null]))
}

fn auto() -> Scenario {
    (scenario("auto-on-and-off", AUTO).spread(&["a1", "b1", "c1"]).create(SERVICE, auto_service()))
        .expect_endpoints(ZONE, json!(["a", "b", "c"]))
        .expect_event(SERVICE, "web", ENABLED)
        .patch(SERVICE, "web", mode("Disabled"))
        .expect_endpoints(ZONE, json!([null, null, null]))
        .expect_event(SERVICE, "web", DISABLED)
        .patch(SERVICE, "web", mode("auto"))
        .expect_endpoints(ZONE, json!(["a", "b", "c"]))
}

/// Both managers lend a slice's first endpoints, so the Pods join one at a time.
fn lends() -> Scenario {
    (scenario("auto-lends", AUTO).serve(1, web(json!({ "trafficDistribution": "PreferClose" }))).and())
        .create_pods(2, pod("q", "web"))
        .on(pod_named("q-0"), start().on("a2"))
        .on(pod_named("q-1"), start().on("b1"))
        .expect_endpoints(ZONE, json!(["a", "a", "b"]))
        .patch(SERVICE, "web", mode("Auto"))
        .expect_endpoints(ZONE, json!(["c", "a", "b"]))
        .patch(SERVICE, "web", mode(Value::Null))
        .expect_endpoints(ZONE, json!(["a", "a", "b"]))
}

fn too_few() -> Scenario {
    (scenario("auto-with-too-few-endpoints", AUTO).spread(&["a1", "b1", "c1", "a2"]).create(SERVICE, auto_service()))
        .expect_event(SERVICE, "web", DISABLED)
        .expect_endpoints(ZONE, json!([null, null, null, null]))
        .on(pod_named("p-3"), unready())
        .expect_endpoints(ZONE, json!(["a", "b", "c", null]))
        .on(pod_named("p-2"), unready())
        .expect_endpoints(ZONE, json!([null, null, null, null]))
}

fn zoneless() -> Scenario {
    (scenario("auto-with-a-zoneless-endpoint", AUTO).spread(&["a1", "b1", "control"]).create(SERVICE, auto_service()))
        .expect_event(SERVICE, "web", DISABLED)
        .expect_endpoints(ZONE, json!([null, null, null]))
}

fn older_annotation() -> Scenario {
    let older =
        |value| json!({ "metadata": { "annotations": { "service.kubernetes.io/topology-aware-hints": value } } });
    (scenario("auto-by-the-older-annotation", AUTO).spread(&["a1", "b1", "c1"]))
        .create(SERVICE, with(service("web"), older("Disabled")))
        .expect_endpoints(ZONE, json!([null, null, null]))
        .patch(SERVICE, "web", older("Auto"))
        .expect_endpoints(ZONE, json!(["a", "b", "c"]))
}

fn node_without_zone() -> Scenario {
    let zone = |zone: Value| json!({ "metadata": { "labels": { "topology.kubernetes.io/zone": zone } } });
    let hints_return = |scenario: Scenario, (at, zone): (usize, &str)| {
        let place = (ENDPOINT_SLICE, "web-#0", &*format!("/endpoints/{at}/hints"));
        scenario.differs("slices-follow-nodes", place, Value::Null, json!({ "forZones": [{ "name": zone }] }))
    };
    let scenario = (scenario("auto-with-a-zoneless-node", AUTO).alone().spread(&["a1", "b1", "c1"]))
        .create(SERVICE, auto_service())
        .expect_event(SERVICE, "web", ENABLED)
        .patch(NODE, "a2", zone(Value::Null))
        .expect_endpoints(ZONE, json!([null, null, null]))
        .patch(NODE, "a2", zone(json!("a")));
    ["a", "b", "c"].into_iter().enumerate().fold(scenario, hints_return)
}

fn not_ready() -> Value {
    json!({ "conditions": [{ "type": "Ready", "status": "False" }] })
}

/// Upstream reads a Node's CPU only when some Node's readiness or zone changes.
fn weighs_cpu() -> Scenario {
    (scenario("auto-weighs-cpu", AUTO)
        .alone()
        .patch_status(NODE, "b1", json!({ "allocatable": { "cpu": "12000m" } }))
        .and())
    .patch_status(NODE, "c1", not_ready())
    .and()
    .spread(&["a1", "b1", "b1", "b1"])
    .create(SERVICE, auto_service())
    .expect_endpoints(ZONE, json!(["a", "b", "b", "b"]))
}

fn one_zone() -> Scenario {
    (scenario("auto-in-one-zone", AUTO).alone().delete(NODE, "b1").and().patch_status(NODE, "c1", not_ready()).and())
        .spread(&["a1", "a2"])
        .create(SERVICE, auto_service())
        .expect_event(SERVICE, "web", DISABLED)
        .expect_endpoints(ZONE, json!([null, null]))
}
