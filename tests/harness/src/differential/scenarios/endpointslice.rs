//! EndpointSlices: their endpoints, packing and ownership.

use super::endpoints::{listening, web};
use super::prelude::*;

const FAILED: &str = "FailedToUpdateEndpointSlices";

pub fn scenarios() -> Vec<Scenario> {
    let scenarios = [
        conditions,
        placeholder,
        dual_stack,
        family_without_pods,
        port_groups,
        packing,
        labels,
        missing_node,
        node_arrives,
        node_changes,
        recreated,
        being_deleted,
        repaired,
        disregarded,
        reused,
        padded_address,
        create_refused,
        update_refused,
    ];
    scenarios.map(|scenario| scenario()).into()
}

pub fn scenario(name: &str, feature: &str) -> Scenario {
    Scenario::new(format!("endpointslice-{name}"), format!("EndpointSlice: {feature}"))
}

fn endpoints(slice: &Value) -> &[Value] {
    slice["endpoints"].as_array().map_or(&[], Vec::as_slice)
}

impl Scenario {
    /// Expects these numbers of endpoints in the slices, in ascending order.
    fn expect_slices(self, sizes: &[usize]) -> Self {
        self.expect_that("the sizes of the slices", sizes, |view| {
            let mut sizes: Vec<_> = view.all(ENDPOINT_SLICE).into_iter().map(|slice| endpoints(slice).len()).collect();
            sizes.sort_unstable();
            sizes
        })
    }

    /// Expects these values at a JSON pointer into the endpoints, taken in the order of their Pods' names.
    pub(super) fn expect_endpoints(self, pointer: &'static str, values: Value) -> Self {
        self.expect_that(&format!("{pointer} of the endpoints"), values, move |view| {
            let mut all: Vec<_> = view.all(ENDPOINT_SLICE).into_iter().flat_map(endpoints).collect();
            all.sort_by_key(|endpoint| endpoint["targetRef"]["name"].as_str());
            all.iter().map(|endpoint| endpoint.pointer(pointer).cloned()).collect::<Value>()
        })
    }
}

fn conditions() -> Scenario {
    (scenario("conditions", "conditions").serve(5, service("web")).on(pod_named("p-1"), unready()).and())
        .on(pod_named("p-2"), delete())
        .and()
        .on(pod_named("p-3"), unready().then_delete())
        .and()
        .on(pod_named("p-4"), succeed())
        .expect_endpoints("/conditions/ready", json!([true, false, false, false]))
        .expect_endpoints("/conditions/serving", json!([true, false, true, false]))
        .expect_endpoints("/conditions/terminating", json!([false, false, true, true]))
        .patch_spec(SERVICE, "web", json!({ "publishNotReadyAddresses": true }))
        .expect_endpoints("/conditions/ready", json!([true, true, true, true]))
        .on(pods("web").terminating(), remove())
        .expect_slices(&[2])
}

fn placeholder() -> Scenario {
    (scenario("placeholder", "placeholders").create(SERVICE, service("web")).expect_slices(&[0]))
        .patch(SERVICE, "web", json!({ "metadata": { "labels": { "team": "a" } } }))
        .expect(ENDPOINT_SLICE, "web-#0", "/metadata/labels/team", "a")
        .create(POD, pod("p", "web"))
        .on(pods("web"), start())
        .expect_slices(&[1])
        .on(pods("web"), remove())
        .expect_slices(&[0])
        .expect(ENDPOINT_SLICE, "web-#0", "/ports", Value::Null)
}

fn dual_stack() -> Scenario {
    (scenario("dual-stack", "dual stack").serve(2, service("web")))
        .patch_spec(SERVICE, "web", json!({ "ipFamilyPolicy": "RequireDualStack" }))
        .expect_slices(&[2, 2])
        .on(pod_named("p-0"), unready())
        .expect_endpoints("/conditions/ready", json!([false, false, true, true]))
        .patch_spec(SERVICE, "web", json!({ "ipFamilyPolicy": "SingleStack" }))
        .expect_endpoints("/addresses/0", json!(["IPv4 of p-0", "IPv4 of p-1"]))
}

fn family_without_pods() -> Scenario {
    (scenario("family-without-pods", "dual stack").create(SERVICE, web(json!({ "ipFamilyPolicy": "PreferDualStack" }))))
        .expect_slices(&[0, 0])
        .create(POD, pod("p", "web"))
        .on(pods("web"), start().status(json!({ "podIP": "10.9.0.1", "podIPs": [{ "ip": "10.9.0.1" }] })))
        .expect_slices(&[0, 1])
}

fn port_groups() -> Scenario {
    (scenario("port-groups", "grouping by ports").create_pods(2, listening("old", &[("http", 80)])).and())
        .create(POD, listening("new", &[("http", 81)]))
        .and()
        .create(POD, listening("none", &[]))
        .and()
        .create(SERVICE, service("web"))
        .on(pods("web"), start())
        .expect_slices(&[1, 1, 2])
        .on(pod_named("new"), remove())
        .expect_slices(&[1, 2])
        .patch_spec(SERVICE, "web", json!({ "ports": [{ "port": 80 }] }))
        .expect_slices(&[3])
}

fn packing() -> Scenario {
    let early = with(pod("early", "web"), json!({ "metadata": { "labels": { "wave": "1" } } }));
    (scenario("packing", "packing").create_pods(10, early).and())
        .serve(95, web(json!({ "selector": { "wave": "1" } })))
        .expect_slices(&[10])
        .patch_spec(SERVICE, "web", json!({ "selector": { "wave": null, "app": "web" } }))
        .expect_slices(&[10, 95])
        .create(POD, pod("late", "web"))
        .on(pod_named("late"), start())
        .expect_slices(&[10, 96])
        .patch_spec(SERVICE, "web", json!({ "ports": [{ "port": 81 }] }))
        .expect_slices(&[6, 100])
        .patch_spec(SERVICE, "web", json!({ "selector": { "app": "none" } }))
        .expect_slices(&[0])
}

fn labels() -> Scenario {
    let reserved = json!({ "kubernetes.io/service-name": "db", "endpointslice.kubernetes.io/managed-by": "me" });
    (scenario("labels", "labels").serve(1, with(service("web"), json!({ "metadata": { "labels": reserved } }))))
        .expect(ENDPOINT_SLICE, "web-#0", "/metadata/labels/kubernetes.io~1service-name", "web")
        .patch(SERVICE, "web", json!({ "metadata": { "labels": { "team": "a" } } }))
        .expect(ENDPOINT_SLICE, "web-#0", "/metadata/labels/team", "a")
        .patch(SERVICE, "web", json!({ "metadata": { "labels": null } }))
        .expect(ENDPOINT_SLICE, "web-#0", "/metadata/labels/team", Value::Null)
}

/// Pod `p-0` on `a1`, and `stranded` on a Node that does not exist.
fn with_stranded_pod(scenario: Scenario) -> Scenario {
    (scenario.serve(1, service("web")).and().create(POD, pod("stranded", "web")))
        .on(pod_named("stranded"), start().on("d1"))
        .expect_slices(&[1])
        .expect_event(SERVICE, "web", FAILED)
}

fn missing_node() -> Scenario {
    with_stranded_pod(scenario("missing-node", "Nodes and zones"))
        .on(pod_named("p-0"), unready())
        .expect_endpoints("/conditions/ready", json!([false]))
        .patch_spec(SERVICE, "web", json!({ "publishNotReadyAddresses": true }))
        .expect_endpoints("/zone", json!(["a", null]))
}

fn node_arrives() -> Scenario {
    with_stranded_pod(scenario("node-arrives", "Nodes and zones").alone())
        .create(NODE, json!({ "metadata": { "name": "d1", "labels": { "topology.kubernetes.io/zone": "d" } } }))
        .expect_endpoints("/zone", json!(["a", "d"]))
}

fn node_changes() -> Scenario {
    (scenario("node-changes-zone", "Nodes and zones").alone().serve(1, service("web")))
        .patch(NODE, "a1", json!({ "metadata": { "labels": { "topology.kubernetes.io/zone": "z" } } }))
        .differs("slices-follow-nodes", (ENDPOINT_SLICE, "web-#0", "/endpoints/0/zone"), "a", "z")
        .on(pods("web"), unready())
        .expect_endpoints("/zone", json!(["z"]))
}

fn recreated() -> Scenario {
    (scenario("service-recreated", "ownership").serve(1, service("web")).delete(SERVICE, "web").expect_slices(&[1]))
        .create(SERVICE, service("web"))
        .expect_slices(&[1])
        .expect(ENDPOINT_SLICE, "web-#0", "/metadata/ownerReferences/0/uid", "uid of Service web")
}

fn being_deleted() -> Scenario {
    let held = with(service("web"), json!({ "metadata": { "finalizers": ["example.com/hold"] } }));
    (scenario("service-being-deleted", "ownership").serve(1, held).delete(SERVICE, "web"))
        .create(POD, pod("same", "web"))
        .on(pod_named("same"), start())
        .create(POD, listening("other", &[("http", 81)]))
        .on(pod_named("other"), start())
        .expect_slices(&[2])
}

fn repaired() -> Scenario {
    (scenario("repaired", "repair").serve(2, service("web")).delete(ENDPOINT_SLICE, "web-#0").expect_slices(&[2]))
        .patch(ENDPOINT_SLICE, "web-#0", json!({ "endpoints": [{ "addresses": ["10.9.0.1"] }] }))
        .expect_slices(&[2])
        .patch(ENDPOINT_SLICE, "web-#0", json!({ "ports": [{ "port": 1 }] }))
        .expect(ENDPOINT_SLICE, "web-#0", "/ports/0/port", 8080)
        .patch(ENDPOINT_SLICE, "web-#0", json!({ "metadata": { "labels": { "stray": "x" } } }))
        .expect(ENDPOINT_SLICE, "web-#0", "/metadata/labels/stray", Value::Null)
}

fn disregarded() -> Scenario {
    let labels = json!({ "kubernetes.io/service-name": "web", "endpointslice.kubernetes.io/managed-by": "mesh" });
    let metadata = json!({ "name": "foreign", "labels": labels });
    let foreign = json!({ "metadata": metadata, "addressType": "IPv4", "endpoints": [{ "addresses": ["10.9.0.1"] }] });
    (scenario("foreign-slices", "ownership").create(ENDPOINT_SLICE, foreign).and().serve(2, service("web")))
        .expect_slices(&[1, 2])
        .on(pods("web"), remove())
        .expect_slices(&[0, 1])
}

fn reused() -> Scenario {
    (scenario("reused-for-other-ports", "packing").serve(1, service("web")))
        .patch(ENDPOINT_SLICE, "web-#0", json!({ "metadata": { "annotations": { "foreign": "x" } } }))
        .on(pods("web"), unready())
        .expect(ENDPOINT_SLICE, "web-#0", "/metadata/annotations/foreign", "x")
        .patch_spec(SERVICE, "web", json!({ "ports": [{ "port": 81 }] }))
        .differs(
            "reused-slices-keep-metadata",
            (ENDPOINT_SLICE, "web-#0", "/metadata/annotations/foreign"),
            Value::Null,
            "x",
        )
}

fn padded_address() -> Scenario {
    let padded = "::ffff:010.9.0.3";
    (scenario("padded-address", "dual stack").create(SERVICE, service("web")))
        .create(POD, with(pod("p", "web"), json!({ "spec": { "nodeName": "a1" } })))
        .patch_status(POD, "p", json!({ "phase": "Running", "podIP": padded, "podIPs": [{ "ip": padded }] }))
        .expect_endpoints("/addresses/0", json!(["10.9.0.3"]))
}

fn create_refused() -> Scenario {
    (scenario("create-refused", "refused writes")
        .exhaust("count/endpointslices.discovery.k8s.io")
        .serve(1, service("web")))
    .expect_event(SERVICE, "web", FAILED)
    .expect_slices(&[])
    .delete(RESOURCE_QUOTA, "quota")
    .once_admission_knows()
    .on(pods("web"), unready())
    .expect_slices(&[1])
}

fn update_refused() -> Scenario {
    (scenario("update-refused", "refused writes").serve(2, service("web")).deny("UPDATE", "endpointslices"))
        .on(pod_named("p-0"), unready())
        .expect_event(SERVICE, "web", FAILED)
        .allow()
        .on(pod_named("p-1"), unready())
        .expect_endpoints("/conditions/ready", json!([false, false]))
}
