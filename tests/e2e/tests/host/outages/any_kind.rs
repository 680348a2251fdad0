//! Narrowed and optional reads, and the extensions, against the API server.

use std::time::Duration;

use serde_json::{Value, json};
use trimtab_client::{Client, Login};
use trimtab_harness::kinds::{CONFIG_MAP, CRD, SECRET};
use trimtab_harness::plugins::{self, PluginDir, WIDGET};
use trimtab_harness::{HOST_USER, TestCluster};

use super::support::{host, load};

/// A plugin with one key, which logs what it reads of one kind and how its extensions went.
fn spec(read: Value, writes: Value, extensions: Value) -> Value {
    let controllers = [json!({"name": "one"})];
    let manifest = json!({"manifestVersion": 1, "name": "x", "version": "1", "reads": [read], "writes": writes, "controllers": controllers});
    json!({"config": {"vice": "uses-extensions", "manifest": manifest, "reads": read, "extensions": extensions}})
}

#[tokio::test(flavor = "multi_thread")]
async fn plugins_with_different_selectors_each_see_their_own_part_and_an_optional_kind_comes_and_goes() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    for (name, r#type, app) in [("a", "example.com/x,y=z", "web"), ("b", "Opaque", "web"), ("c", "Opaque", "db")] {
        cluster.create(SECRET, json!({"metadata": {"name": name, "labels": {"app": app}}, "type": r#type})).await;
    }
    let narrowed = |part: &str, key: &str, value: &str| {
        let selector = json!({part: [{"key": key, "operator": "one-of", "values": [value]}]});
        let read = json!({"apiVersion": "v1", "kind": "Secret", "fields": [], "selector": selector, "namespaces": ["default"]});
        spec(read, json!([]), json!([]))
    };
    load(&dir, "by-label", narrowed("labels", "app", "web"));
    load(&dir, "by-field", narrowed("fields", "type", "example.com/x,y=z"));
    load(
        &dir,
        "optional",
        spec(json!({"apiVersion": "example.com/v1", "kind": "Widget", "optional": true}), json!([]), json!([])),
    );
    let mut host = host(cluster.kubeconfig(HOST_USER).unwrap(), &dir, &[]).await;
    host.wait_for_line(&["plugin=by-label ", "read [a b]"]).await;
    host.wait_for_line(&["plugin=by-field ", "read [a]"]).await;
    cluster.patch(SECRET, "a", json!({"metadata": {"labels": {"app": "db"}}})).await;
    host.wait_for_line(&["plugin=by-label ", "read [b]"]).await;
    let lists: Vec<_> = cluster.requests().into_iter().filter(|request| request.resource == "secrets").collect();
    let is_narrow = |uri: &str| uri.contains("/namespaces/default/") && uri.contains("Selector=");
    assert!(lists.len() >= 2 && lists.iter().all(|request| is_narrow(&request.uri)), "{lists:?}");

    host.wait_for_line(&["plugin=optional ", "Widget cannot be read now"]).await;
    cluster.install_crd(WIDGET).await;
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}})).await;
    host.wait_for_line(&["plugin=optional ", "read [w]"]).await;
    let errors = host.lines_with(&["Widget cannot be read now"]).len();
    cluster.delete(CRD, "widgets.example.com").await;
    trimtab_harness::eventually("the kind has left", async || {
        anyhow::ensure!(host.lines_with(&["Widget cannot be read now"]).len() > errors, "it has not");
        Ok(())
    })
    .await;
    assert_eq!(host.get("/readyz").await.unwrap().0, 200);
}

#[tokio::test(flavor = "multi_thread")]
async fn answers_of_lists_queries_and_reviews_wake_the_key() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    for name in ["a", "b"] {
        cluster.create(SECRET, json!({"metadata": {"name": name}, "stringData": {"password": "hush"}})).await;
    }
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "map"}})).await;
    let (review, roles) = ("authorization.k8s.io/v1", "rbac.authorization.k8s.io/v1");
    let writes = json!([
        {"apiVersion": "*", "kind": "*", "verbs": ["list"]},
        {"apiVersion": roles, "kind": "*", "verbs": ["query"]},
        {"apiVersion": review, "kind": "SubjectAccessReview", "verbs": ["create"]},
        {"apiVersion": "v1", "kind": "ConfigMap", "verbs": ["create"]},
    ]);
    let asked = json!({"spec": {"user": "nobody", "resourceAttributes": {"verb": "get", "resource": "secrets"}}});
    let stored = json!({"metadata": {"generateName": "sneaked-"}});
    let steps = [
        (
            "listed",
            "list",
            json!({"apiVersion": "v1", "kind": "Secret", "namespace": "default", "limit": 1, "fields": []}),
        ),
        ("queried", "query", json!({"apiVersion": roles, "path": ["clusterroles", "system:discovery"]})),
        ("reviewed", "review", json!({"apiVersion": review, "kind": "SubjectAccessReview", "body": asked})),
        ("sneaked", "review", json!({"apiVersion": "v1", "kind": "ConfigMap", "namespace": "default", "body": stored})),
        ("synced", "sync", json!({"kinds": [{"apiVersion": "v1", "kind": "ConfigMap"}], "namespace": "default"})),
    ];
    let steps = steps.map(|(id, name, mut argument)| {
        argument["options"] = json!({"wake": true, "tolerate": [0]});
        json!({"id": id, "name": name, "argument": argument})
    });
    load(&dir, "asks", spec(json!({"apiVersion": "v1", "kind": "ConfigMap", "fields": []}), writes, json!(steps)));
    let mut host = host(cluster.kubeconfig(HOST_USER).unwrap(), &dir, &[]).await;

    let listed = host.wait_for_line(&["outcome", "listed", "succeeded", "continue"]).await;
    assert!(listed.matches("uid").count() == 1 && !listed.contains("password"), "{listed}");
    host.wait_for_line(&["outcome", "queried", "succeeded", "nonResourceURLs"]).await;
    host.wait_for_line(&["outcome", "reviewed", "succeeded", "allowed"]).await;
    host.wait_for_line(&["outcome", "sneaked", "is no review"]).await;
    host.wait_for_line(&["outcome", "synced", "succeeded"]).await;
    assert_eq!(cluster.count("create", "configmaps"), 0);
}

#[tokio::test(flavor = "multi_thread")]
async fn the_discovery_of_a_restarting_api_server_never_lacks_a_custom_kind() {
    let mut cluster = TestCluster::start_unshared().await;
    cluster.create(CRD, plugins::crd(WIDGET)).await;
    cluster.wait_until_served(WIDGET).await;
    let login = Login::load(Some(cluster.kubeconfig(trimtab_local::ADMIN).unwrap()), None).await.unwrap();
    let client = Client::new(login).unwrap();
    let has_widgets = async || {
        let discovery = client.discover(&Default::default()).await.ok()?;
        Some(discovery.resources.keys().any(|kind| kind.kind == WIDGET.name))
    };
    cluster.stop_api_server();
    let first_answer = async {
        loop {
            match has_widgets().await {
                Some(answer) => break answer,
                None => tokio::time::sleep(Duration::from_millis(5)).await,
            }
        }
    };
    let (started, answer) =
        tokio::join!(cluster.start_api_server(), tokio::time::timeout(Duration::from_secs(120), first_answer));
    started.unwrap();
    assert_eq!(answer, Ok(true));
}
