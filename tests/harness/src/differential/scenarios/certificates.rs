//! Certificate signing requests. Their sender is the cluster's admin, who may ask for a Node's certificate.

use std::path::Path;

use super::prelude::*;
use crate::pki::{NODE_SUBJECT, approval, request, signing_request};

const CSR: Kind = CERTIFICATE_SIGNING_REQUEST;
const SIGNING: &str = "Certificates: signing";
const KUBELET: &str = "kube-apiserver-client-kubelet";
const CLIENT: [&str; 2] = ["digital signature", "client auth"];
const SERVER: [&str; 2] = ["digital signature", "server auth"];
const HOSTS: &str = "subjectAltName=DNS:worker,IP:192.0.2.1";
const YEAR: u32 = 365 * 24 * 3600;

pub fn scenarios() -> Vec<Scenario> {
    vec![approved(), issued(), lifetimes(), invalid(), never_issued()]
}

fn asking(name: &str, signer: &str, (subject, extensions): (&str, &[&str]), usages: &[&str]) -> Value {
    signing_request(&format!("$ns-{name}"), signer, &request(subject, extensions, Path::new("/dev/null")), usages)
}

/// Creates each request and approves it.
fn approving(scenario: Scenario, requests: impl IntoIterator<Item = Value>) -> Scenario {
    let each = |scenario: Scenario, request: Value| {
        let name = crate::name_of(&request).to_owned();
        scenario.create(CSR, request).and().patch_subresource(CSR, &name, "approval", approval()).and()
    };
    requests.into_iter().fold(scenario, each).wait(0)
}

fn approved() -> Scenario {
    Scenario::new("certificatesigningrequest-approving-only-a-kubelets-client", "Certificates: approving")
        .create(CSR, asking("node", KUBELET, (NODE_SUBJECT, &[]), &CLIENT))
        .and()
        .create(CSR, asking("master", KUBELET, ("/O=system:nodes/O=system:masters/CN=system:node:a", &[]), &CLIENT))
        .and()
        .create(CSR, asking("named", KUBELET, (NODE_SUBJECT, &[HOSTS]), &CLIENT))
        .and()
        .create(CSR, asking("serving", "kubelet-serving", (NODE_SUBJECT, &[HOSTS]), &SERVER))
        .expect_condition(CSR, "$ns-node", "Approved", "AutoApproved")
        .expect(CSR, "$ns-node", "/status/certificate/seconds", YEAR)
        .expect(CSR, "$ns-master", "/status", json!({}))
        .expect(CSR, "$ns-named", "/status", json!({}))
        .expect(CSR, "$ns-serving", "/status", json!({}))
}

fn issued() -> Scenario {
    let greedy =
        ["basicConstraints=critical,CA:TRUE", "subjectAltName=DNS:a,email:a@example.com,IP:::1,URI:spiffe://a/b"];
    let requests = [
        asking("serving", "kubelet-serving", (NODE_SUBJECT, &[HOSTS]), &["key encipherment", SERVER[0], SERVER[1]]),
        asking("user", "kube-apiserver-client", ("/O=dev/O=ops/CN=a user", &greedy), &["client auth"]),
    ];
    // Go puts a subject's organizations into one set, where they stay as the request has them here.
    let subject = (CSR, "$ns-user", "/status/certificate/subject");
    approving(Scenario::new("certificatesigningrequest-signing-copies-only-names", SIGNING), requests)
        .expect(CSR, "$ns-serving", "/status/certificate/subject", "CN=system:node:worker,O=system:nodes")
        .differs("subject-as-requested", subject, "CN=a user,O=dev+O=ops", "CN=a user,O=ops,O=dev")
}

fn lifetimes() -> Scenario {
    let lasting = |seconds: u32| {
        let request = asking(&seconds.to_string(), "kube-apiserver-client", ("/CN=a", &[]), &CLIENT);
        with(request, json!({ "spec": { "expirationSeconds": seconds } }))
    };
    approving(
        Scenario::new("certificatesigningrequest-signing-lifetimes", SIGNING),
        [600, 86_400, 2 * YEAR].map(lasting),
    )
    .expect(CSR, "$ns-600", "/status/certificate/seconds", 900)
    .expect(CSR, "$ns-86400", "/status/certificate/seconds", 86_400)
    .expect(CSR, &format!("$ns-{}", 2 * YEAR), "/status/certificate/seconds", YEAR)
}

fn invalid() -> Scenario {
    let requests = [
        asking("group", KUBELET, ("/O=system:masters-too/CN=system:node:a", &[]), &CLIENT),
        asking("name", KUBELET, ("/O=system:nodes/CN=admin", &[]), &CLIENT),
        asking("usage", KUBELET, (NODE_SUBJECT, &[]), &SERVER),
        asking("nameless", "kubelet-serving", (NODE_SUBJECT, &[]), &SERVER),
        asking("email", "kubelet-serving", (NODE_SUBJECT, &["subjectAltName=DNS:a,email:a@example.com"]), &SERVER),
        asking("client", "kube-apiserver-client", ("/CN=a", &[]), &["client auth", "server auth"]),
    ];
    let names = requests.each_ref().map(|request| crate::name_of(request).to_owned());
    let scenario = approving(Scenario::new("certificatesigningrequest-signing-refuses", SIGNING), requests);
    names.iter().fold(scenario, |scenario, name| {
        scenario.expect_condition(CSR, name, "Failed", "SignerValidationFailure").expect(
            CSR,
            name,
            "/status/certificate",
            Value::Null,
        )
    })
}

/// kubernetes#132947.
fn never_issued() -> Scenario {
    let request =
        |name| with(asking(name, "", ("/CN=a", &[]), &CLIENT), json!({ "spec": { "signerName": "example.com/none" } }));
    let approved = |seconds| json!({ "status": { "conditions": [{ "type": "Approved", "status": "True", "lastUpdateTime": ago(seconds) }] } });
    Scenario::new("certificatesigningrequest-cleaner-approved-and-never-issued", "Certificates: cleaning")
        .create(CSR, request("recent"))
        .and()
        .create(CSR, request("old"))
        .and()
        .patch_subresource(CSR, "$ns-recent", "approval", approved(7200))
        .expect_count(CSR, 2)
        .patch_subresource(CSR, "$ns-old", "approval", approved(2 * 86_400))
        .diverges("unissued-request", "the requests", [2, 1], |view| view.all(CSR).len())
}
