//! What the controllers of certificate signing requests decide.

use base64::prelude::*;
use serde_json::Value;
use trimtab_plugin_certificates::Certificates;
use trimtab_plugin_common::fixtures::*;
use trimtab_sdk::prelude::*;

const NODE: &str = include_str!("node.csr");
const SIGNING: &str = "certificatesigningrequest-signing";

fn request(signer: &str, pem: &str) -> Value {
    let (signer, usages) = (format!("kubernetes.io/{signer}"), ["digital signature", "client auth"]);
    let spec = json!({"signerName": signer, "request": BASE64_STANDARD.encode(pem), "usages": usages, "username": "system:node:a"});
    object("certificates.k8s.io/v1", "CertificateSigningRequest", "r", json!({"spec": spec}))
}

fn with_condition(request: Value, r#type: &str, seconds: u64) -> Value {
    request.but(json!({"status": {"conditions": [{"type": r#type, "status": "True", "lastUpdateTime": ago(seconds)}]}}))
}

#[test]
fn a_signer_takes_its_own_key_before_the_common_one_and_without_either_does_nothing() {
    let approved = with_condition(request("kube-apiserver-client-kubelet", NODE), "Approved", 0);
    for (keys, planned) in [
        (&["cluster-signing", "cluster-signing-kubelet-client"][..], "sign cluster-signing-kubelet-client"),
        (&["cluster-signing", "cluster-signing-kubelet-serving"], "sign cluster-signing"),
        (&["cluster-signing-kubelet-serving"], ""),
    ] {
        let cluster = scenario_of(SIGNING, json!({"signingKeys": keys})).with(&approved);
        assert_eq!(cluster.reconcile::<Certificates>("r").summary().concat(), planned);
    }
}

#[test]
fn a_request_that_could_be_read_in_two_ways_fails_or_is_signed_as_it_was_checked() {
    let planned = |pem: &str| {
        let approved = with_condition(request("kube-apiserver-client-kubelet", pem), "Approved", 0);
        scenario_of(SIGNING, json!({})).with(approved).reconcile::<Certificates>("r").actions.remove(0).body
    };
    for pem in [include_str!("two-names.csr"), "not a request"] {
        assert_eq!(planned(pem)["status"]["conditions"][1]["type"], "Failed");
    }
    let signed = planned(&format!("Text before it.\n{}{}", NODE.replace('\n', "\r\n"), include_str!("two-names.csr")));
    assert_eq!(signed["certificate"]["request"].as_str().unwrap().replace('\r', ""), NODE);
}

#[test]
fn the_legacy_signer_takes_any_usage() {
    let usages = json!({"spec": {"usages": ["signing", "digital signature", "crl sign", "s/mime", "any"]}});
    let approved = with_condition(request("legacy-unknown", NODE).but(usages), "Approved", 0);
    let template =
        &scenario_of(SIGNING, json!({})).with(approved).reconcile::<Certificates>("r").actions[0].body["certificate"];
    assert_eq!(template["keyUsages"], json!(["digitalSignature", "crlSign"]));
    assert_eq!(template["extendedKeyUsages"], json!(["2.5.29.37.0", "1.3.6.1.5.5.7.3.4"]));
}

#[test]
fn a_renewal_is_approved_by_either_right_and_a_refusal_is_reviewed_ever_less_often() {
    let cluster = scenario_of("certificatesigningrequest-approving", json!({}))
        .with(request("kube-apiserver-client-kubelet", NODE));
    assert_eq!(cluster.reconcile::<Certificates>("r").summary(), ["review SubjectAccessReview"; 2]);
    let reviewed = |own: bool, any: bool| {
        let answer = |allowed| json!({"status": {"allowed": allowed}});
        cluster.clone().outcome(answered("selfnodeclient", answer(own))).outcome(answered("nodeclient", answer(any)))
    };
    for allowed in [reviewed(true, false), reviewed(false, true)] {
        assert_eq!(
            allowed.reconcile::<Certificates>("r").summary(),
            ["merge-patch CertificateSigningRequest r approval"]
        );
    }
    let first = reviewed(false, false).reconcile::<Certificates>("r");
    let second = reviewed(false, false).remembering(&first).reconcile::<Certificates>("r");
    assert_eq!([first.requeue_after, second.requeue_after], [200, 400].map(|ms| Some(Duration::from_millis(ms))));
}

#[test]
fn a_request_is_kept_for_an_hour_after_its_answer_and_for_a_day_without_one() {
    let created = request("any", NODE).but(json!({"metadata": {"creationTimestamp": ago(600)}}));
    let issued = with_condition(created.clone(), "Approved", 600).but(json!({"status": {"certificate": "AAAA"}}));
    let answered = ["Denied", "Failed", "Approved"].map(|r#type| with_condition(created.clone(), r#type, 600));
    for (request, hours) in answered.into_iter().chain([issued, created]).zip([1, 1, 24, 1, 24]) {
        let (cluster, left) = (
            scenario_of("certificatesigningrequest-cleaner", json!({})).with(request),
            Duration::from_secs(hours * 3600 - 600),
        );
        assert_eq!(cluster.reconcile::<Certificates>("r").requeue_after, Some(left));
        assert_eq!(
            cluster.later(left).reconcile::<Certificates>("r").summary(),
            ["delete CertificateSigningRequest r"]
        );
    }
}
