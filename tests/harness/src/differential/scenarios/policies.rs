//! ClusterRole aggregation, Service ranges, and the status of admission policies.

use super::prelude::*;

const SERVICE_CIDR: Kind = Kind::cluster_wide("networking.k8s.io/v1", "ServiceCIDR", "servicecidrs");
const POLICY: Kind =
    Kind::cluster_wide("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies");

pub fn scenarios() -> Vec<Scenario> {
    vec![aggregated(), range_in_use(), acknowledged()]
}

fn aggregated() -> Scenario {
    let rule = |resource: &str| json!({ "apiGroups": [""], "resources": [resource], "verbs": ["get"] });
    let role = |name: &str, label: &str, resources: &[&str]| {
        let rules: Vec<_> = resources.iter().map(|resource| rule(resource)).collect();
        json!({ "metadata": { "name": format!("$ns-{name}"), "labels": { label: "$ns" } }, "rules": rules })
    };
    let selectors = json!([{ "matchLabels": { "first": "$ns" } }, { "matchLabels": { "second": "$ns" } }]);
    let aggregate =
        with(role("all", "first", &["own"]), json!({ "aggregationRule": { "clusterRoleSelectors": selectors } }));
    Scenario::new("clusterrole-aggregation-follows-its-parts", "ClusterRole aggregation")
        .create(CLUSTER_ROLE, role("a", "second", &["pods", "secrets"]))
        .and()
        .create(CLUSTER_ROLE, role("b", "first", &["nodes", "pods"]))
        .and()
        .create(CLUSTER_ROLE, aggregate)
        .expect(CLUSTER_ROLE, "$ns-all", "/rules", json!(["nodes", "pods", "secrets"].map(rule)))
        .patch(CLUSTER_ROLE, "$ns-a", json!({ "metadata": { "labels": null } }))
        .expect(CLUSTER_ROLE, "$ns-all", "/rules", json!(["nodes", "pods"].map(rule)))
        .delete(CLUSTER_ROLE, "$ns-b")
        .expect(CLUSTER_ROLE, "$ns-all", "/rules", Value::Null)
}

fn range_in_use() -> Scenario {
    let range = |name: &str, cidr: &str| json!({ "metadata": { "name": name }, "spec": { "cidrs": [cidr] } });
    Scenario::new("service-cidr-stays-while-an-address-needs-it", "Service ranges")
        .create(SERVICE_CIDR, range("$ns-small", "172.31.0.0/28"))
        .and()
        .create(SERVICE_CIDR, range("$ns-large", "172.31.0.0/24"))
        .expect_condition(SERVICE_CIDR, "$ns-small", "Ready", "")
        .create(SERVICE, with(service("web"), json!({ "spec": { "clusterIP": "172.31.0.7" } })))
        .delete(SERVICE_CIDR, "$ns-small")
        .expect_count(SERVICE_CIDR, 1)
        .delete(SERVICE_CIDR, "$ns-large")
        .expect(SERVICE_CIDR, "$ns-large", "/status/conditions/0/reason", "Terminating")
        .delete(SERVICE, "web")
        .expect_count(SERVICE_CIDR, 0)
}

fn acknowledged() -> Scenario {
    let rule =
        json!({ "apiGroups": ["apps"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["deployments"] });
    let checking = |expression: &str| json!({ "validations": [{ "expression": expression }] });
    let spec = with(json!({ "matchConstraints": { "resourceRules": [rule] } }), checking("object.spec.replicas < 5"));
    let checked = (POLICY, "$ns-policy", "/status/typeChecking");
    Scenario::new("validatingadmissionpolicy-status-observes-each-generation", "Admission policy status")
        .create(POLICY, json!({ "metadata": { "name": "$ns-policy" }, "spec": spec }))
        .expect(POLICY, "$ns-policy", "/status/observedGeneration", 1)
        .differs("no-type-checking", checked, json!({}), Value::Null)
        .patch_spec(POLICY, "$ns-policy", checking("object.spec.replicas < 6"))
        .expect(POLICY, "$ns-policy", "/status/observedGeneration", 2)
        .differs("no-type-checking", checked, json!({}), Value::Null)
}
