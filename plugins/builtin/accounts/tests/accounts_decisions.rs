//! What the controllers of accounts and bootstrap tokens decide.

use base64::prelude::*;
use serde_json::Value;
use trimtab_plugin_accounts::Accounts;
use trimtab_plugin_common::fixtures::*;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::NOW;

fn token(annotations: Value) -> Value {
    let annotations = json!({"kubernetes.io/service-account.name": "robot"}).but(annotations);
    let metadata = json!({"annotations": annotations, "creationTimestamp": "2020-01-01T00:00:00Z"});
    object(
        "v1",
        "Secret",
        "default/token",
        json!({"metadata": metadata, "type": "kubernetes.io/service-account-token"}),
    )
}

fn account() -> Value {
    object("v1", "ServiceAccount", "default/robot", json!({"secrets": [{"name": "token"}]}))
}

#[test]
fn a_token_is_deleted_only_once_its_account_is_confirmed_gone() {
    let planned = |annotations| {
        scenario_of("serviceaccount-token", json!({})).with(token(annotations)).reconcile::<Accounts>("default/token")
    };
    for (annotations, first) in [
        (json!({}), "confirm-absent ServiceAccount default/robot"),
        (json!({"kubernetes.io/service-account.uid": "old"}), "confirm-gone ServiceAccount default/robot"),
    ] {
        let planned = planned(annotations);
        assert_eq!((planned.summary()[0], &planned.action("delete").after[..]), (first, &[0][..]));
    }
    assert_eq!(
        planned(json!({"kubernetes.io/service-account.name": "no/name"})).summary(),
        ["delete Secret default/token"]
    );
}

#[test]
fn a_token_that_was_signed_for_a_namesake_is_not_given_out() {
    let cluster = scenario_of("serviceaccount-token", json!({})).with(token(json!({}))).with(account());
    let after =
        |uid| cluster.clone().outcome(answered(uid, json!({"token": "a.b.c"}))).reconcile::<Accounts>("default/token");
    assert_eq!(after("earlier-uid").summary(), ["sign service-account"]);
    assert_eq!(
        after("robot-uid").summary(),
        ["confirm ServiceAccount default/robot", "merge-patch Secret default/token"]
    );
}

#[test]
fn a_legacy_token_is_retired_only_after_the_last_page_of_pods() {
    let tracking = |since: &str| {
        object(
            "v1",
            "ConfigMap",
            "kube-system/kube-apiserver-legacy-service-account-token-tracking",
            json!({"data": {"since": since}}),
        )
    };
    let cluster = scenario_of("legacy-serviceaccount-token-cleaner", json!({})).with(token(json!({}))).with(account());
    assert_eq!(cluster.clone().with(tracking("2024-06-01")).reconcile::<Accounts>("default/token").summary(), [""; 0]);
    let after = |page| {
        cluster
            .clone()
            .with(tracking("2023-01-01"))
            .outcome(answered("pods", page))
            .reconcile::<Accounts>("default/token")
    };
    assert_eq!(after(json!({"items": [], "continue": "next"})).action("list Pod default").body["continue"], "next");
    assert_eq!(after(json!({"items": [{"spec": {"imagePullSecrets": [{"name": "token"}]}}]})).summary(), [""; 0]);
    let labels = json!({"kubernetes.io/legacy-token-invalid-since": "2025-01-01"});
    assert_eq!(after(json!({"items": []})).action("merge-patch").body["metadata"]["labels"], labels);
}

#[test]
fn a_signature_goes_when_its_token_expires() {
    let data = [
        ("token-id", "abcdef"),
        ("token-secret", "s"),
        ("usage-bootstrap-signing", "true"),
        ("expiration", "2025-01-01T00:01:00Z"),
    ];
    let data = Value::from_iter(data.map(|(key, value)| (key, BASE64_STANDARD.encode(value))));
    let token = object(
        "v1",
        "Secret",
        "kube-system/bootstrap-token-abcdef",
        json!({"type": "bootstrap.kubernetes.io/token", "data": data}),
    );
    let info = object(
        "v1",
        "ConfigMap",
        "kube-public/cluster-info",
        json!({"data": {"kubeconfig": "a", "jws-kubeconfig-abcdef": "old"}}),
    );
    let (cluster, minute) =
        (scenario_of("bootstrap-signer", json!({})).with(token).with(info), Duration::from_secs(60));
    assert_eq!(cluster.reconcile::<Accounts>("kube-public/cluster-info").requeue_after, Some(minute));
    let later = cluster.at(NOW + minute).reconcile::<Accounts>("kube-public/cluster-info");
    assert_eq!(later.action("merge-patch").body, json!({"data": {"jws-kubeconfig-abcdef": null}}));
}

#[test]
fn without_a_certificate_the_published_one_stays() {
    let cluster = scenario_of("root-ca-certificate-publisher", json!({"rootCa": "text"})).with(object(
        "v1",
        "Namespace",
        "a",
        json!({}),
    ));
    let planned = cluster.reconcile::<Accounts>("a");
    assert!(planned.actions.is_empty() && format!("{:?}", planned.verdict).contains("--root-ca-file"));
}
