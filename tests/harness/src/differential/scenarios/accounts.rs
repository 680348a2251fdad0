//! Service accounts and their tokens, the root CA, and bootstrap tokens.

use super::prelude::*;
use crate::pki::token_secret;

const TOKENS: &str = "Service account tokens";
const ROOT_CA: &str = "kube-root-ca.crt";
const SUBJECT: &str = "/data/token/claims/kubernetes.io~1serviceaccount~1service-account.name";

pub fn scenarios() -> Vec<Scenario> {
    vec![default_account(), root_ca(), issued(), revoked(), recent_token(), signed(), expired()]
}

fn named(name: &str) -> Value {
    json!({ "metadata": { "name": name } })
}

fn default_account() -> Scenario {
    Scenario::new("serviceaccount-default-is-kept", "The default service account")
        .wait(0)
        .expect_count(SERVICE_ACCOUNT, 1)
        .patch(SERVICE_ACCOUNT, "default", json!({ "automountServiceAccountToken": false }))
        .expect(SERVICE_ACCOUNT, "default", "/automountServiceAccountToken", false)
        .delete(SERVICE_ACCOUNT, "default")
        .expect(SERVICE_ACCOUNT, "default", "/automountServiceAccountToken", Value::Null)
        .expect_count(SERVICE_ACCOUNT, 1)
}

fn root_ca() -> Scenario {
    let annotations = json!({ "kubernetes.io/description": null, "example.com/note": "kept" });
    let keys = |view: &View| {
        view.at(CONFIG_MAP, ROOT_CA, "/data").as_object().map(|data| data.keys().cloned().collect::<Value>())
    };
    Scenario::new("root-ca-certificate-publisher-repairs", "The root CA")
        .wait(0)
        .expect_that("the keys", json!(["ca.crt"]), keys)
        .patch(
            CONFIG_MAP,
            ROOT_CA,
            json!({ "metadata": { "annotations": annotations }, "data": { "ca.crt": "x", "more": "y" } }),
        )
        .expect_that("the keys", json!(["ca.crt"]), keys)
        .expect(CONFIG_MAP, ROOT_CA, "/metadata/annotations/example.com~1note", "kept")
        .delete(CONFIG_MAP, ROOT_CA)
        .expect_that("the keys", json!(["ca.crt"]), keys)
}

fn issued() -> Scenario {
    Scenario::new("serviceaccount-token-is-issued-once", TOKENS)
        .create(SERVICE_ACCOUNT, with(named("robot"), json!({ "secrets": [{ "name": "token" }, { "name": "other" }] })))
        .create(SECRET, token_secret("token", "robot"))
        .and()
        .create(
            SECRET,
            with(token_secret("given", "robot"), json!({ "stringData": { "token": "own", "ca.crt": "old" } })),
        )
        .expect(SECRET, "token", SUBJECT, "robot")
        .expect(SECRET, "given", "/data/token", "b3du")
        .patch(SECRET, "token", json!({ "data": null }))
        .expect(SECRET, "token", SUBJECT, "robot")
        .delete(SECRET, "token")
        .expect(SERVICE_ACCOUNT, "robot", "/secrets", json!([{ "name": "other" }]))
}

fn revoked() -> Scenario {
    let of_a_namesake = json!({ "metadata": { "annotations": { "kubernetes.io/service-account.uid": "earlier" } } });
    Scenario::new("serviceaccount-token-goes-with-its-account", TOKENS)
        .create(SERVICE_ACCOUNT, named("robot"))
        .create(SECRET, token_secret("token", "robot"))
        .and()
        .create(SECRET, token_secret("nobodys", "nobody"))
        .and()
        .create(SECRET, with(token_secret("stale", "robot"), of_a_namesake))
        .expect_count(SECRET, 1)
        .expect(SECRET, "token", SUBJECT, "robot")
        .delete(SERVICE_ACCOUNT, "robot")
        .expect_count(SECRET, 0)
}

/// Upstream looks only as it starts and then daily, so `cluster_controllers` has the tokens that are due.
fn recent_token() -> Scenario {
    let unused = json!({ "metadata": { "labels": { "kubernetes.io/legacy-token-last-used": "2020-01-01" } } });
    Scenario::new("legacy-serviceaccount-token-cleaner-spares-a-new-secret", "Legacy token cleaner")
        .create(SERVICE_ACCOUNT, with(named("robot"), json!({ "secrets": [{ "name": "token" }] })))
        .create(SECRET, with(token_secret("token", "robot"), unused))
        .expect(SECRET, "token", SUBJECT, "robot")
        .expect(SECRET, "token", "/metadata/labels/kubernetes.io~1legacy-token-invalid-since", Value::Null)
}

fn bootstrap_token(id: &str, members: Value) -> Value {
    json!({
        "metadata": { "namespace": "kube-system", "name": format!("bootstrap-token-{id}"), "labels": { "scenario": "$ns" } },
        "type": "bootstrap.kubernetes.io/token",
        "stringData": with(json!({ "token-id": id, "token-secret": "0123456789abcdef" }), members),
    })
}

fn signed() -> Scenario {
    let metadata = json!({ "namespace": "kube-public", "name": "cluster-info", "labels": { "scenario": "$ns" } });
    let signing = |members: Value| with(json!({ "usage-bootstrap-signing": "true" }), members);
    let keys = |view: &View| {
        view.at(CONFIG_MAP, "cluster-info", "/data").as_object().map(|data| data.keys().cloned().collect::<Value>())
    };
    Scenario::new("bootstrap-signer-signs-cluster-info", "Bootstrap tokens: signing")
        .create(SECRET, bootstrap_token("signs1", signing(json!({ "expiration": "2099-01-01T00:00:00+02:00" }))))
        .and()
        .create(SECRET, bootstrap_token("other1", json!({ "usage-bootstrap-authentication": "true" })))
        .and()
        .create(SECRET, bootstrap_token("wrong1", signing(json!({ "token-id": "wrong2" }))))
        .and()
        .create(
            CONFIG_MAP,
            json!({ "metadata": metadata, "data": { "kubeconfig": "one", "jws-kubeconfig-gone01": "x" } }),
        )
        .expect_that("the keys", json!(["jws-kubeconfig-signs1", "kubeconfig"]), keys)
        .patch(CONFIG_MAP, "kube-public/cluster-info", json!({ "data": { "kubeconfig": "two" } }))
        .delete(SECRET, "kube-system/bootstrap-token-signs1")
        .expect_that("the keys", json!(["kubeconfig"]), keys)
}

fn expired() -> Scenario {
    let expiring = |id, time: &str| bootstrap_token(id, json!({ "expiration": time }));
    Scenario::new("token-cleaner-deletes-what-has-expired", "Bootstrap tokens: cleaning")
        .create(SECRET, expiring("ended1", "2020-01-01T00:00:00Z"))
        .and()
        .create(SECRET, expiring("unread", "soon"))
        .and()
        .create(SECRET, expiring("lasts1", "2099-01-01T00:00:00Z"))
        .and()
        .create(SECRET, bootstrap_token("always", json!({})))
        .expect_count(SECRET, 2)
}
