//! States that must be there before a manager starts, so that no scenario can make them.

use std::time::Duration;

use anyhow::ensure;
use kube::api::Patch;
use serde_json::{Value, json};
use trimtab_harness::kinds::*;
use trimtab_harness::pki::token_secret;
use trimtab_harness::workloads::{pod, with};
use trimtab_harness::{Collection, Harness, Manager, TestCluster, eventually, name_of};

/// kubernetes#138407.
#[tokio::test(flavor = "multi_thread")]
async fn a_pod_whose_status_lists_one_of_two_claims_comes_to_list_both_and_writes_stop() {
    let cluster = TestCluster::start().await;
    let entries = ["first", "second"].map(|name| json!({"name": name, "resourceClaimTemplateName": "gpu"}));
    let web = cluster.create(POD, with(pod("web", "web"), json!({"spec": {"resourceClaims": entries}}))).await;
    let owners =
        json!([{"apiVersion": "v1", "kind": "Pod", "name": "web", "uid": web["metadata"]["uid"], "controller": true}]);
    for name in ["first", "second"] {
        let annotations = json!({"resource.kubernetes.io/pod-claim-name": name});
        let metadata = json!({"name": name, "annotations": annotations, "ownerReferences": owners});
        cluster.create(RESOURCE_CLAIM, json!({"metadata": metadata, "spec": {}})).await;
    }
    let listed = ["first", "second"].map(|name| json!({"name": name, "resourceClaimName": name}));
    cluster.patch_status(POD, "web", json!({"resourceClaimStatuses": [listed[0]]})).await;

    let _host = cluster.host(&["--controllers=resourceclaim"]).await;
    cluster.wait_for(POD, "web", "/status/resourceClaimStatuses", json!(listed)).await;
    assert_eq!(cluster.settle().await, 1);
    cluster.assert_silent_since(1).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn both_managers_retire_the_same_legacy_tokens() {
    const LAST_USED: &str = "kubernetes.io/legacy-token-last-used";
    const INVALID: &str = "kubernetes.io/legacy-token-invalid-since";
    let mut harness = Harness::new(TestCluster::start_unshared().await);
    let today = &jiff::Timestamp::now().to_string()[..10];
    let tracking = Collection::new(harness.cluster.client(), CONFIG_MAP, Some("kube-system"));
    let since = Patch::Merge(json!({"data": {"since": "2020-01-01"}}));
    let name = "kube-apiserver-legacy-service-account-token-tracking";
    eventually("tracking began long ago", async || Ok(tracking.patch(name, &since).await?)).await;

    for (manager, namespace) in [(Manager::Upstream, "theirs"), (Manager::Trimtab, "ours")] {
        harness.kill_manager();
        let cluster = &harness.cluster;
        let create = async |kind, object| {
            cluster.create(kind, with(object, json!({"metadata": {"namespace": namespace}}))).await
        };
        cluster.create(NAMESPACE, json!({"metadata": {"name": namespace}})).await;
        let tokens = [
            ("by-hand", json!({})),
            ("in-env", json!({})),
            ("invalid-for-long", json!({INVALID: "2021-01-01"})),
            ("mounted", json!({})),
            ("never-used", json!({})),
            ("used-long-ago", json!({LAST_USED: "2021-01-01"})),
            ("used-today", json!({LAST_USED: today})),
        ];
        let generated: Vec<_> = tokens[1..].iter().map(|(name, _)| json!({"name": name})).collect();
        create(SERVICE_ACCOUNT, json!({"metadata": {"name": "robot"}, "secrets": generated})).await;
        for (name, labels) in tokens {
            create(SECRET, with(token_secret(name, "robot"), json!({"metadata": {"labels": labels}}))).await;
        }
        let env = json!([{"name": "A", "valueFrom": {"secretKeyRef": {"name": "in-env", "key": "token"}}}]);
        let volumes = json!([{"name": "never-used", "secret": {"secretName": "mounted"}}]);
        let spec = json!({"volumes": volumes, "containers": [{"name": "main", "image": "none", "env": env}]});
        create(POD, with(pod("user", "user"), json!({"spec": spec}))).await;
        tokio::time::sleep(Duration::from_secs(2)).await;

        let flags = ["--legacy-service-account-token-clean-up-period=1s"];
        harness.start_manager(manager, &["legacy-serviceaccount-token-cleaner-controller"], &flags).unwrap();
        let secrets = Collection::new(harness.cluster.client(), SECRET, Some(namespace));
        let state = |secret: &Value| {
            format!("{}{}", name_of(secret), if secret["metadata"]["labels"][INVALID].is_string() { "!" } else { "" })
        };
        let is_right = async || {
            let found = Vec::from_iter(secrets.list("").await?.iter().map(state)).join(" ");
            ensure!(
                found == "by-hand in-env mounted never-used! used-long-ago! used-today",
                "{manager:?} left {found}"
            );
            Ok(())
        };
        eventually("the unused tokens are retired", is_right).await;
        tokio::time::sleep(Duration::from_secs(1)).await;
        is_right().await.unwrap();
    }
}
