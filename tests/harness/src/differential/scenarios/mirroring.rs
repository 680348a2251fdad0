//! Hand-made Endpoints, and the slices that mirror them.

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    vec![follows(), families(), metadata(), skipped(), selector(), too_many()]
}

fn subset(ready: &[&str], unready: &[&str], port: u16) -> Value {
    let addresses = |ips: &[&str]| Vec::from_iter(ips.iter().map(|ip| json!({ "ip": ip })));
    json!({ "addresses": addresses(ready), "notReadyAddresses": addresses(unready), "ports": [{ "port": port }] })
}

fn mirrored(name: &str, feature: &str, subsets: Value) -> Scenario {
    Scenario::new(format!("endpointslice-mirroring-{name}"), format!("EndpointSlice mirroring: {feature}"))
        .create(SERVICE, with(service("ext"), json!({ "spec": { "selector": null } })))
        .create(ENDPOINTS, json!({ "metadata": { "name": "ext" }, "subsets": subsets }))
}

fn one(name: &str, feature: &str) -> Scenario {
    mirrored(name, feature, json!([subset(&["192.0.2.1"], &["192.0.2.2"], 80)])).expect_count(ENDPOINT_SLICE, 1)
}

fn follows() -> Scenario {
    let target = json!({ "kind": "Pod", "namespace": "other", "name": "p" });
    let address = json!({ "ip": "192.0.2.3", "hostname": "h", "nodeName": "a1", "targetRef": target });
    let ports =
        json!([{ "name": "b", "port": 53, "protocol": "UDP" }, { "name": "a", "port": 81, "appProtocol": "http" }]);
    one("follows", "addresses and ports")
        .patch(ENDPOINTS, "ext", json!({ "subsets": [{ "addresses": [address], "ports": ports }] }))
        .expect(ENDPOINT_SLICE, "ext-#0", "/endpoints/0/hostname", "h")
        .delete(ENDPOINT_SLICE, "ext-#0")
        .expect_count(ENDPOINT_SLICE, 1)
        .delete(ENDPOINTS, "ext")
        .expect_count(ENDPOINT_SLICE, 0)
}

fn families() -> Scenario {
    let no_ports = json!({ "addresses": [{ "ip": "192.0.2.9" }] });
    let subsets = json!([subset(&["192.0.2.1", "2001:db8::1"], &[], 80), subset(&["192.0.2.1"], &[], 81), no_ports]);
    mirrored("families", "addresses and ports", subsets)
        .expect_count(ENDPOINT_SLICE, 4)
        .patch(ENDPOINTS, "ext", json!({ "subsets": null }))
        .expect_count(ENDPOINT_SLICE, 0)
}

fn metadata() -> Scenario {
    let annotations = json!({ "note": "x", "kubectl.kubernetes.io/last-applied-configuration": "{}" });
    one("metadata", "labels and annotations")
        .patch(ENDPOINTS, "ext", json!({ "metadata": { "labels": { "tier": "db" }, "annotations": annotations } }))
        .expect(ENDPOINT_SLICE, "ext-#0", "/metadata/annotations", json!({ "note": "x" }))
        .patch(ENDPOINTS, "ext", json!({ "metadata": { "labels": null, "annotations": null } }))
        .expect(ENDPOINT_SLICE, "ext-#0", "/metadata/labels/tier", Value::Null)
}

fn skipped() -> Scenario {
    let leader = json!({ "control-plane.alpha.kubernetes.io/leader": "me" });
    one("skipped", "what is mirrored")
        .patch(
            ENDPOINTS,
            "ext",
            json!({ "metadata": { "labels": { "endpointslice.kubernetes.io/skip-mirror": "true" } } }),
        )
        .expect_count(ENDPOINT_SLICE, 0)
        .patch(ENDPOINTS, "ext", json!({ "metadata": { "labels": null } }))
        .expect_count(ENDPOINT_SLICE, 1)
        .patch(ENDPOINTS, "ext", json!({ "metadata": { "annotations": leader } }))
        .expect_count(ENDPOINT_SLICE, 0)
}

fn selector() -> Scenario {
    one("selector", "what is mirrored")
        .patch_spec(SERVICE, "ext", json!({ "selector": { "app": "ext" } }))
        .expect_count(ENDPOINT_SLICE, 0)
        .patch_spec(SERVICE, "ext", json!({ "selector": null }))
        .expect_count(ENDPOINT_SLICE, 1)
        .delete(SERVICE, "ext")
        .expect_count(ENDPOINT_SLICE, 0)
}

fn too_many() -> Scenario {
    let ready = Vec::from_iter((0..1000).map(|number| format!("10.1.{}.{}", number / 100 + 100, number % 100 + 100)));
    let ready = Vec::from_iter(ready.iter().map(String::as_str));
    mirrored("too-many", "addresses and ports", json!([subset(&ready, &["192.0.2.1"], 80)]))
        .expect_event(ENDPOINTS, "ext", "TooManyAddressesToMirror")
        .expect(ENDPOINT_SLICE, "ext-#0", "/endpoints/999/conditions/ready", true)
}
