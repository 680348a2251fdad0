//! Claims for devices. The steps stand in for the scheduler.

use super::prelude::*;

const TEMPLATE: Kind = Kind::namespaced("resource.k8s.io/v1", "ResourceClaimTemplate", "resourceclaimtemplates");
const TEMPLATES: &str = "Resource claims: templates";
const RESERVATIONS: &str = "Resource claims: reservations";

pub fn scenarios() -> Vec<Scenario> {
    vec![from_template(), long_names(), two_claims(), reserved(), deleted()]
}

fn devices() -> Value {
    json!({ "devices": { "requests": [{ "name": "one", "exactly": { "deviceClassName": "gpu" } }] } })
}

fn template() -> Value {
    let metadata = json!({ "labels": { "from": "template" }, "annotations": { "note": "kept" } });
    json!({ "metadata": { "name": "gpu" }, "spec": { "metadata": metadata, "spec": devices() } })
}

fn claiming(name: &str, entries: &[&str]) -> Value {
    let entries: Vec<_> =
        entries.iter().map(|name| json!({ "name": name, "resourceClaimTemplateName": "gpu" })).collect();
    with(pod(name, "web"), json!({ "spec": { "resourceClaims": entries } }))
}

fn allocated(scenario: Scenario, claim: &str) -> Scenario {
    let result = json!({ "request": "one", "driver": "gpu.example.com", "pool": "pool", "device": "gpu-0" });
    scenario
        .patch(
            RESOURCE_CLAIM,
            claim,
            json!({ "metadata": { "finalizers": ["resource.kubernetes.io/delete-protection"] } }),
        )
        .and()
        .patch_status(RESOURCE_CLAIM, claim, json!({ "allocation": { "devices": { "results": [result] } } }))
}

fn from_template() -> Scenario {
    let scenario = Scenario::new("resourceclaim-from-a-template", TEMPLATES)
        .create(POD, claiming("web", &["first"]))
        .expect_event(POD, "web", "FailedResourceClaimCreation")
        .create(TEMPLATE, template())
        .expect(POD, "web", "/status/resourceClaimStatuses/0/resourceClaimName", "web-first-#");
    allocated(scenario, "web-first-#0")
        .on(pods("web"), start())
        .expect(RESOURCE_CLAIM, "web-first-#0", "/status/reservedFor/0/name", "web")
        .on(pods("web"), succeed())
        .expect_count(RESOURCE_CLAIM, 0)
}

fn long_names() -> Scenario {
    Scenario::new("resourceclaim-long-names", TEMPLATES)
        .create(TEMPLATE, template())
        .create(POD, claiming(&"pod".repeat(20), &[&"entry".repeat(6)]))
        .expect_count(RESOURCE_CLAIM, 1)
}

fn two_claims() -> Scenario {
    let listed = |view: &View| view.at(POD, "web", "/status/resourceClaimStatuses").as_array().map_or(0, Vec::len);
    Scenario::new("resourceclaim-two-from-templates", TEMPLATES)
        .create(TEMPLATE, template())
        .create(POD, claiming("web", &["first", "second"]))
        .expect_that("the claims listed", 2, listed)
        .expect_count(RESOURCE_CLAIM, 2)
}

fn shared() -> Value {
    json!({ "metadata": { "name": "shared" }, "spec": devices() })
}

fn reserved() -> Scenario {
    let user = |name| {
        let spec = json!({ "nodeName": "a1", "resourceClaims": [{ "name": "gpu", "resourceClaimName": "shared" }] });
        with(pod(name, name), json!({ "spec": spec }))
    };
    let count = |view: &View| view.at(RESOURCE_CLAIM, "shared", "/status/reservedFor").as_array().map_or(0, Vec::len);
    allocated(
        Scenario::new("resourceclaim-last-reservation-goes", RESERVATIONS).create(RESOURCE_CLAIM, shared()),
        "shared",
    )
    .create(POD, user("first"))
    .expect_that("the reservations", 1, count)
    .create(POD, user("second"))
    .expect_that("the reservations", 2, count)
    .on(pods("first"), remove())
    .expect_that("the reservations", 1, count)
    .on(pods("second"), succeed())
    .expect(RESOURCE_CLAIM, "shared", "/status/allocation", Value::Null)
    .expect(RESOURCE_CLAIM, "shared", "/metadata/finalizers", Value::Null)
}

fn deleted() -> Scenario {
    allocated(
        Scenario::new("resourceclaim-deleted-while-allocated", RESERVATIONS).create(RESOURCE_CLAIM, shared()),
        "shared",
    )
    .expect_count(RESOURCE_CLAIM, 1)
    .delete(RESOURCE_CLAIM, "shared")
    .expect_count(RESOURCE_CLAIM, 0)
}
