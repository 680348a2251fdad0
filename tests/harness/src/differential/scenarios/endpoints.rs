//! Endpoints. The slices of these Services are compared as well.

use super::prelude::*;

const OVER_CAPACITY: &str = "/metadata/annotations/endpoints.kubernetes.io~1over-capacity";
const TRIGGER_TIME: &str = "/metadata/annotations/endpoints.kubernetes.io~1last-change-trigger-time";

pub fn scenarios() -> Vec<Scenario> {
    let scenarios = [
        readiness,
        publishes_unready,
        address_changes,
        selection,
        families,
        hostnames,
        named_ports,
        repacking,
        portless,
        labels,
        trigger_time,
        over_capacity,
        unmanaged,
        service_deleted,
        outside_changes,
        create_refused,
        update_refused,
        namespace_terminating,
    ];
    scenarios.map(|scenario| scenario()).into()
}

fn scenario(name: &str, feature: &str) -> Scenario {
    Scenario::new(format!("endpoints-{name}"), format!("Endpoints: {feature}"))
}

/// The Service `web` with these changes to its spec.
pub fn web(spec: Value) -> Value {
    with(service("web"), json!({ "spec": spec }))
}

/// A Pod of `web` that names these TCP ports.
pub fn listening(name: &str, ports: &[(&str, u16)]) -> Value {
    let ports: Vec<_> = ports.iter().map(|(name, number)| json!({ "name": name, "containerPort": number })).collect();
    with(pod(name, "web"), json!({ "spec": { "containers": [{ "name": "main", "image": "none", "ports": ports }] } }))
}

impl Scenario {
    /// Starts the Pods `p-0`, `p-1` and so on, and only then creates the Service, which so sees them all at once.
    pub(super) fn serve(self, count: u32, service: Value) -> Self {
        self.create_pods(count, pod("p", "web")).and().on(pods("web"), start()).create(SERVICE, service)
    }

    /// Expects the numbers of ready and of other addresses in each subset of `web`, in ascending order.
    fn expect_subsets(self, sizes: &[[usize; 2]]) -> Self {
        self.expect_that("the sizes of the subsets", json!(sizes), |view| {
            let subsets = view.at(ENDPOINTS, "web", "/subsets").as_array().into_iter().flatten();
            let size = |subset: &Value| {
                ["addresses", "notReadyAddresses"].map(|list| subset[list].as_array().map_or(0, Vec::len))
            };
            let mut sizes: Vec<_> = subsets.map(size).collect();
            sizes.sort_unstable();
            json!(sizes)
        })
    }
}

fn readiness() -> Scenario {
    (scenario("follow-readiness", "ready and not-ready addresses").create(SERVICE, service("web")).and())
        .create_pods(4, pod("p", "web"))
        .expect_count(ENDPOINTS, 1)
        .expect_subsets(&[])
        .on(pods("web"), start().unready())
        .expect_subsets(&[[0, 4]])
        .on(pods("web").first(3), ready())
        .expect_subsets(&[[3, 1]])
        .on(pod_named("p-0"), delete())
        .on(pod_named("p-1"), fail(1))
        .on(pod_named("p-2"), remove())
        .expect_subsets(&[[0, 1]])
}

fn publishes_unready() -> Scenario {
    (scenario("publish-not-ready", "publishNotReadyAddresses")
        .serve(4, web(json!({ "publishNotReadyAddresses": true }))))
    .on(pod_named("p-0"), unready())
    .on(pod_named("p-1"), delete())
    .on(pod_named("p-2"), succeed())
    .expect_subsets(&[[3, 0]])
    .patch_spec(SERVICE, "web", json!({ "publishNotReadyAddresses": false }))
    .expect_subsets(&[[1, 1]])
}

fn address_changes() -> Scenario {
    (scenario("pod-changes-address", "ready and not-ready addresses").serve(1, service("web")))
        .on(pods("web"), status(json!({ "podIP": "10.9.0.1", "podIPs": [{ "ip": "10.9.0.1" }, { "ip": "10.128.0.1", "$patch": "delete" }] })))
        .expect(ENDPOINTS, "web", "/subsets/0/addresses/0/ip", "10.9.0.1")
}

fn selection() -> Scenario {
    let label = |key: &str, value| edit(json!({ "metadata": { "labels": { key: value } } }));
    (scenario("follow-labels", "selectors").serve(3, service("web")).and().create(SERVICE, service("db")))
        .on(pod_named("p-0"), label("app", "db"))
        .expect_subsets(&[[2, 0]])
        .expect(ENDPOINTS, "db", "/subsets/0/addresses/0/targetRef/name", "p-0")
        .on(pod_named("p-1"), label("tier", "front"))
        .patch_spec(SERVICE, "web", json!({ "selector": { "tier": "front" } }))
        .expect_subsets(&[[1, 0]])
}

fn families() -> Scenario {
    let only = |ip| start().status(json!({ "podIP": ip, "podIPs": [{ "ip": ip }] }));
    let dual = json!({ "ipFamilyPolicy": "RequireDualStack", "ipFamilies": ["IPv6", "IPv4"] });
    (scenario("first-family-only", "address families").create_pods(4, pod("p", "web")))
        .on(pod_named("p-0"), only("10.9.0.9"))
        .and()
        .on(pod_named("p-1"), only("10.9.0.10"))
        .and()
        .on(pod_named("p-2"), only("fd00:9:0:0:0:0:0:A"))
        .and()
        .on(pod_named("p-3"), start())
        .create(SERVICE, web(dual))
        .expect_subsets(&[[2, 0]])
        .expect(ENDPOINTS, "web", "/subsets/0/addresses/1/ip", "fd00:9::a")
        .delete(SERVICE, "web")
        .create(SERVICE, web(json!({ "clusterIP": "None", "ipFamilyPolicy": "PreferDualStack" })))
        .expect_subsets(&[[3, 0]])
}

fn hostnames() -> Scenario {
    let named = |name, spec| with(pod(name, "web"), json!({ "spec": spec }));
    (scenario("hostnames", "hostnames").create(SERVICE, web(json!({ "clusterIP": "None" }))).and())
        .create(POD, named("ours", json!({ "hostname": "h", "subdomain": "web" })))
        .and()
        .create(POD, named("theirs", json!({ "hostname": "h", "subdomain": "db" })))
        .and()
        .create(POD, named("nameless", json!({ "subdomain": "web" })))
        .on(pods("web"), start())
        .expect_that("the hostnames", json!([["ours", "h"]]), |view| {
            let addresses = view.at(ENDPOINTS, "web", "/subsets/0/addresses").as_array().into_iter().flatten();
            let named = addresses.filter(|address| address["hostname"].is_string());
            named.map(|address| json!([address["targetRef"]["name"], address["hostname"]])).collect::<Value>()
        })
}

fn named_ports() -> Scenario {
    let container = |name, port, protocol, restart: Option<&str>| {
        let ports = json!([{ "name": "http", "containerPort": port, "protocol": protocol }]);
        json!([{ "name": name, "image": "none", "ports": ports, "restartPolicy": restart }])
    };
    let having = |name, spec| with(listening(name, &[]), json!({ "spec": spec }));
    let side = container("side", 9000, "TCP", Some("Always"));
    (scenario("named-ports", "ports").create(POD, having("sidecar", json!({ "initContainers": side }))).and())
        .create(
            POD,
            having("both", json!({ "initContainers": side, "containers": container("main", 80, "TCP", None) })),
        )
        .and()
        .create(POD, having("init", json!({ "initContainers": container("once", 9001, "TCP", None) })))
        .and()
        .create(POD, having("udp", json!({ "containers": container("main", 53, "UDP", None) })))
        .on(pods("web"), start())
        .create(SERVICE, service("web"))
        .expect_subsets(&[[1, 0], [1, 0]])
        .patch_spec(
            SERVICE,
            "web",
            json!({ "ports": [{ "port": 53, "protocol": "UDP", "targetPort": "http", "appProtocol": "dns" }] }),
        )
        .expect(ENDPOINTS, "web", "/subsets/0/ports", json!([{ "port": 53, "protocol": "UDP", "appProtocol": "dns" }]))
        .patch_spec(SERVICE, "web", json!({ "ports": [{ "port": 81 }] }))
        .expect_subsets(&[[4, 0]])
}

fn repacking() -> Scenario {
    let port = |name, number, target: Value| json!({ "name": name, "port": number, "targetPort": target });
    let ports = [port("a", 1, json!(1)), port("b", 2, json!("http")), port("c", 3, json!("admin"))];
    (scenario("repacking", "subsets").create(POD, listening("full", &[("http", 80), ("admin", 90)])).and())
        .create(POD, listening("plain", &[("http", 80)]))
        .and()
        .create(SERVICE, web(json!({ "ports": ports })))
        .on(pods("web"), start())
        .expect_subsets(&[[1, 0], [2, 0]])
        .on(pod_named("full"), unready())
        .expect_subsets(&[[0, 1], [1, 1]])
        .create(POD, listening("twin", &[("http", 81)]))
        .on(pod_named("twin"), start())
        .expect_subsets(&[[0, 1], [1, 0], [1, 1], [2, 1]])
}

fn portless() -> Scenario {
    (scenario("headless-without-ports", "headless Services")
        .serve(2, web(json!({ "clusterIP": "None", "ports": null }))))
    .expect(ENDPOINTS, "web", "/metadata/labels/service.kubernetes.io~1headless", "")
    .expect(ENDPOINTS, "web", "/subsets/0/ports", Value::Null)
    .on(pod_named("p-0"), unready())
    .expect_subsets(&[[1, 1]])
    .on(pods("web"), remove())
    .expect_subsets(&[])
}

fn labels() -> Scenario {
    let labels =
        json!({ "team": "a", "service.kubernetes.io/headless": "x", "endpoints.kubernetes.io/managed-by": "me" });
    let metadata = json!({ "labels": labels, "annotations": { "private": "x" } });
    (scenario("labels", "labels and annotations").serve(1, with(service("web"), json!({ "metadata": metadata }))))
        .expect(
            ENDPOINTS,
            "web",
            "/metadata/labels",
            json!({ "team": "a", "endpoints.kubernetes.io/managed-by": "endpoint-controller" }),
        )
        .patch(ENDPOINTS, "web", json!({ "metadata": { "annotations": { "foreign": "x" } } }))
        .patch(SERVICE, "web", json!({ "metadata": { "labels": { "team": null, "tier": "b" } } }))
        .expect(ENDPOINTS, "web", "/metadata/labels/tier", "b")
        .expect(ENDPOINTS, "web", "/metadata/annotations", json!({ "foreign": "x" }))
}

fn trigger_time() -> Scenario {
    (scenario("trigger-time", "the last-change trigger time").comparing_trigger_time().create_pods(2, pod("p", "web")))
        .on(pods("web"), start().unready().ago(500))
        .create(SERVICE, service("web"))
        .expect(ENDPOINTS, "web", TRIGGER_TIME, "recently")
        .on(pod_named("p-0"), ready().ago(100))
        .expect_that("the trigger time is the Pod's", true, |view| {
            *view.at(ENDPOINTS, "web", TRIGGER_TIME) == view.condition(POD, "p-0", "Ready")["lastTransitionTime"]
        })
        .on(pod_named("p-1"), remove())
        .expect(ENDPOINTS, "web", TRIGGER_TIME, Value::Null)
}

/// Fifty ports, each served by another 25 of 27 Pods, make 1,250 entries. They are cut evenly in any order.
fn over_capacity() -> Scenario {
    let names: Vec<String> = (0..50).map(|port| format!("n{port}")).collect();
    let lacks = |pod: usize, port: usize| pod == port % 25 || pod == 25 + port / 25;
    let ports: Vec<_> =
        names.iter().zip(1..).map(|(name, port)| json!({ "name": name, "port": port, "targetPort": name })).collect();
    let create = |scenario: Scenario, pod: usize| {
        let served = names.iter().zip(1..).filter(|(_, number)| !lacks(pod, usize::from(*number) - 1));
        let served: Vec<(&str, u16)> = served.map(|(name, number): (_, u16)| (name.as_str(), number)).collect();
        scenario.create(POD, listening(&format!("p-{pod}"), &served)).and()
    };
    ((0..27).fold(scenario("over-capacity", "truncation"), create).on(pods("web"), start()))
        .create(SERVICE, web(json!({ "ports": ports })))
        .expect(ENDPOINTS, "web", OVER_CAPACITY, "truncated")
        .expect_subsets(&[[20, 0]; 50])
        .patch_spec(SERVICE, "web", json!({ "ports": ports[..40] }))
        .expect(ENDPOINTS, "web", OVER_CAPACITY, Value::Null)
        .expect_subsets(&[[25, 0]; 40])
}

fn by_hand(name: &str) -> Value {
    json!({ "metadata": { "name": name }, "subsets": [{ "addresses": [{ "ip": "10.9.0.1" }], "ports": [{ "port": 1 }] }] })
}

fn unmanaged() -> Scenario {
    let external = json!({ "type": "ExternalName", "externalName": "example.com" });
    (scenario("unmanaged-services", "Services without a selector").create(ENDPOINTS, by_hand("web")))
        .serve(2, web(json!({ "selector": null })))
        .expect(ENDPOINTS, "web", "/subsets/0/addresses/0/ip", "10.9.0.1")
        .expect_count(ENDPOINT_SLICE, 0)
        .patch_spec(SERVICE, "web", json!({ "selector": { "app": "web" } }))
        .patch_spec(SERVICE, "web", external)
        .on(pod_named("p-0"), remove())
        .expect_subsets(&[[2, 0]])
}

fn service_deleted() -> Scenario {
    let held = with(service("web"), json!({ "metadata": { "finalizers": ["example.com/hold"] } }));
    (scenario("service-deleted", "deleting a Service").serve(2, held).delete(SERVICE, "web"))
        .on(pod_named("p-0"), unready())
        .expect_subsets(&[[1, 1]])
        .patch(SERVICE, "web", json!({ "metadata": { "finalizers": null } }))
        .expect_count(ENDPOINTS, 0)
}

fn outside_changes() -> Scenario {
    let edit = json!({ "metadata": { "labels": { "stray": "x" } } });
    (scenario("outside-changes", "repair").serve(1, service("web")).delete(ENDPOINTS, "web"))
        .expect_subsets(&[[1, 0]])
        .patch(ENDPOINTS, "web", edit)
        .differs("endpoints-are-repaired", (ENDPOINTS, "web", "/metadata/labels/stray"), "x", Value::Null)
        .on(pods("web"), unready())
        .expect_subsets(&[[0, 1]])
}

fn create_refused() -> Scenario {
    let (event, warning) = ((EVENT, "Endpoints web", "/FailedToCreateEndpoint"), "Warning from endpoint-controller");
    (scenario("create-refused", "refused writes").exhaust("count/endpoints").serve(1, service("web")))
        .expect_count(ENDPOINTS, 0)
        .differs("endpoints-create-failure-is-shown", event, Value::Null, warning)
        .delete(RESOURCE_QUOTA, "quota")
        .once_admission_knows()
        .on(pods("web"), unready())
        .expect_subsets(&[[0, 1]])
        .differs("endpoints-create-failure-is-shown", event, Value::Null, warning)
}

fn update_refused() -> Scenario {
    (scenario("update-refused", "refused writes").serve(2, service("web")).deny("UPDATE", "endpoints"))
        .on(pod_named("p-0"), unready())
        .expect_event(ENDPOINTS, "web", "FailedToUpdateEndpoint")
        .allow()
        .on(pod_named("p-1"), unready())
        .expect_subsets(&[[0, 2]])
}

fn namespace_terminating() -> Scenario {
    (scenario("namespace-terminating", "a namespace that is being deleted").serve(1, web(json!({ "selector": null }))))
        .delete(NAMESPACE, "")
        .once_admission_knows()
        .patch_spec(SERVICE, "web", json!({ "selector": { "app": "web" } }))
        .expect_count(ENDPOINTS, 0)
        .expect_count(ENDPOINT_SLICE, 0)
}
