//! What a plugin's requests carry, and what is made of the answers.

use anyhow::ensure;
use kube::api::DeleteParams;
use rustix::process::Signal;
use serde_json::{Value, json};
use trimtab_harness::faults::{FaultProfile, RequestFault, WatchFault};
use trimtab_harness::kinds::{CONFIG_MAP, NAMESPACE, POD, SECRET};
use trimtab_harness::plugins::{PluginDir, WIDGET};
use trimtab_harness::{HOST_USER, TestCluster, eventually};

use super::support::*;

fn pod(name: &str) -> Value {
    json!({"metadata": {"name": name}, "spec": {"containers": [{"name": "c", "image": "i"}]}})
}

#[tokio::test]
async fn answers_that_mislead_are_explained_and_cause_no_relist() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.install_crd(WIDGET).await;
    kubectl(
        &cluster,
        r#"patch crd widgets.example.com --type=json -p [{"op":"remove","path":"/spec/versions/0/subresources"}]"#,
    );
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}})).await;
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "c"}})).await;
    cluster.create(SECRET, json!({"metadata": {"name": "s", "finalizers": ["orphan"]}})).await;
    cluster.create(NAMESPACE, json!({"metadata": {"name": "leaving"}})).await;
    cluster.delete(NAMESPACE, "leaving").await;

    load(&dir, "status", scripted(WIDGET, json!([{"verb": "patch", "subresource": "status", "body": {"status": {}}}])));
    load(
        &dir,
        "misspelt",
        within(&["default"], scripted(CONFIG_MAP, json!([{"verb": "patch", "body": {"dtaa": {"a": "b"}}}]))),
    );
    load(&dir, "deleter", scripted(SECRET, json!([{"verb": "delete"}])));
    let label = json!([{"verb": "patch", "body": {"metadata": {"labels": {"seen": "yes"}}}}]);
    load(&dir, "labeller", scripted(NAMESPACE, label));
    let mut host = host(cluster.kubeconfig(HOST_USER).unwrap(), &dir, &[]).await;

    host.wait_for_line(&["plugin=status", "Widget has no status subresource"]).await;
    wait_for_requests(&cluster, "patch", "widgets/status", 3).await;
    host.wait_for_line(&["plugin=labeller", "key=leaving", "saw", "\"seen\""]).await;
    assert_eq!((cluster.count("list", "widgets"), cluster.count("list", "namespaces")), (1, 1));
    host.wait_for_line(&["plugin=misspelt", "warns", "unknown field \"dtaa\""]).await;
    let secret = cluster.wait_for(SECRET, "s", "/metadata/deletionGracePeriodSeconds", 0).await;
    assert_eq!(secret["metadata"]["finalizers"], json!(["orphan"]));
}

#[tokio::test]
async fn an_eviction_or_a_binding_from_a_lagging_cache_does_not_reach_a_namesake() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.create(POD, pod("db-0")).await;
    let (proxy, kubeconfig) = proxy(&cluster, HOST_USER).await;
    load(&dir, "reader", reader(POD));
    let mut host = host(&kubeconfig, &dir, &[]).await;
    proxy.set_watch_fault("pods", Some(WatchFault::Silence));
    cluster.objects(POD).delete("db-0", &DeleteParams::default()).await.unwrap();
    let namesake = cluster.create(POD, pod("db-0")).await;

    let eviction = json!({"apiVersion": "policy/v1", "kind": "Eviction"});
    let binding = json!({"apiVersion": "v1", "kind": "Binding", "target": {"name": "node"}});
    for (subresource, body) in [("eviction", eviction), ("binding", binding)] {
        load(&dir, subresource, scripted(POD, json!([{"verb": "create", "subresource": subresource, "body": body}])));
        host.wait_for_line(&[&format!("plugin={subresource}"), "saw"]).await;
        wait_for_requests(&cluster, "create", &format!("pods/{subresource}"), 1).await;
        assert_eq!(cluster.get(POD, "db-0").await.as_ref(), Some(&namesake));
        assert_eq!(cluster.writes().last().unwrap().code, 409);
    }
}

#[tokio::test]
async fn a_plan_cannot_multiply_discovery_and_no_request_is_repeated_after_sigterm() {
    let (cluster, dir) = (TestCluster::start().await, PluginDir::default());
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "c"}})).await;
    let (proxy, kubeconfig) = proxy(&cluster, HOST_USER).await;
    let gets =
        json!([{"verb": "get", "apiVersion": "absent.example.com/v1", "kind": "Gone", "name": "g", "times": 2000}]);
    let mut asker = within(&["default"], scripted(CONFIG_MAP, gets));
    asker["config"]["manifest"]["controllers"][0]["retry"] = json!({"initialMs": 300_000});
    load(&dir, "asker", asker);
    let mut host = host(&kubeconfig, &dir, &["--kube-api-qps=5", "--kube-api-burst=1"]).await;
    host.wait_for_line(&["plugin=asker", "has no kind absent.example.com/v1 Gone"]).await;
    let lookups = cluster.requests().iter().filter(|request| request.uri.contains("absent.example.com")).count();
    assert!((1..200).contains(&lookups), "{lookups}");

    proxy.set_fault_profile("default", FaultProfile::OnPodCreates(RequestFault::Refuse(429)));
    let create = json!([{"verb": "create", "kind": "Pod", "body": pod("c")}]);
    load(&dir, "creator", within(&["default"], scripted(CONFIG_MAP, create)));
    eventually("the create is repeated", async || {
        ensure!(proxy.requests("default").len() >= 2, "it is not");
        Ok(())
    })
    .await;
    host.process.signal(Signal::TERM).unwrap();
    let sent = proxy.requests("default").len();
    assert!(host.process.wait().await.unwrap().success());
    assert!(proxy.requests("default").len() <= sent + 1, "only one that was on its way may follow");
}
