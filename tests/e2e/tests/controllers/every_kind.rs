//! The controllers of every kind, where a scenario's one namespace and healthy API server do not reach.

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{API_SERVICE, CLUSTER_ROLE, CONFIG_MAP, CRD, EVENT, NAMESPACE, SECRET};
use trimtab_harness::plugins::{self, PluginDir, WIDGET, crd_version, stdout, trimtab};
use trimtab_harness::{Collection, Harness, Kind, Manager, TestCluster, checkout, eventually, name_of};
use trimtab_local::Port;

fn owned(namespace: Option<&str>, name: &str, kind: Kind, owner: &Value) -> Value {
    let owner = json!({"apiVersion": kind.api_version, "kind": kind.name, "name": name_of(owner), "uid": owner["metadata"]["uid"]});
    json!({"metadata": {"namespace": namespace, "name": name, "ownerReferences": [owner]}})
}

fn called(name: &str) -> Value {
    json!({"metadata": {"name": name}})
}

async fn wait_until_gone(cluster: &TestCluster, kind: Kind, namespace: &str, name: &str) {
    eventually(&format!("{} {name} is gone", kind.name), async || {
        ensure!(Collection::new(cluster.client(), kind, Some(namespace)).get(name).await?.is_none(), "it is there");
        Ok(())
    })
    .await;
}

/// Shows that the collector is at work, and has seen what came before.
async fn assert_collects(cluster: &TestCluster) {
    let owner = cluster.create(CONFIG_MAP, json!({"metadata": {"generateName": "control-"}})).await;
    cluster.create(SECRET, owned(None, "controlled", CONFIG_MAP, &owner)).await;
    stdout(&mut cluster.kubectl(&["delete", "configmap", name_of(&owner), "--cascade=foreground", "--timeout=120s"]));
    wait_until_gone(cluster, SECRET, "default", "controlled").await;
}

/// kubernetes#65200.
#[tokio::test(flavor = "multi_thread")]
async fn a_reference_from_outside_the_owners_namespace_harms_no_real_child() {
    let mut harness = Harness::new(TestCluster::start().await);
    harness.cluster.create(NAMESPACE, called("other")).await;
    let owner = harness.cluster.create(CONFIG_MAP, called("owner")).await;
    harness.cluster.create(SECRET, owned(None, "child", CONFIG_MAP, &owner)).await;
    harness.cluster.create(CLUSTER_ROLE, owned(None, "cluster-scoped", CONFIG_MAP, &owner)).await;
    for restart in 0..3 {
        let (name, cluster) = (format!("elsewhere-{restart}"), &harness.cluster);
        cluster.create(SECRET, owned(Some("other"), &name, CONFIG_MAP, &owner)).await;
        harness.start_manager(Manager::Trimtab, &["garbagecollector"], &["--leader-elect=false"]).unwrap();
        let cluster = &harness.cluster;
        wait_until_gone(cluster, SECRET, "other", &name).await;
        eventually("both have their Event", async || {
            let events = Collection::new(cluster.client(), EVENT, None).list("").await?;
            let is_warned = |name: &str| {
                events
                    .iter()
                    .any(|it| it["involvedObject"]["name"] == name && it["reason"] == "OwnerRefInvalidNamespace")
            };
            ensure!(
                is_warned(&name) && is_warned("cluster-scoped") && !is_warned("child"),
                "the Events are {events:?}"
            );
            Ok(())
        })
        .await;
        assert_collects(cluster).await;
        assert!(cluster.get(SECRET, "child").await.is_some());
        harness.kill_manager();
    }
    harness.start_manager(Manager::Trimtab, &["garbagecollector"], &["--leader-elect=false"]).unwrap();
    harness.cluster.delete(CONFIG_MAP, "owner").await;
    wait_until_gone(&harness.cluster, SECRET, "default", "child").await;
    assert_collects(&harness.cluster).await;
    assert!(harness.cluster.get(CLUSTER_ROLE, "cluster-scoped").await.is_some());
}

#[tokio::test(flavor = "multi_thread")]
async fn a_dead_api_service_and_a_dead_conversion_webhook_stop_only_what_depends_on_them() {
    let cluster = TestCluster::start_unshared().await;
    cluster.install_crd(WIDGET).await;
    let mut host = cluster.host(&["--controllers=garbage-collector,namespace"]).await;
    let unconverted = Kind { api_version: "example.com/v2", ..WIDGET };
    let widget = cluster.create(WIDGET, called("owner")).await;
    let parent = cluster.create(CONFIG_MAP, called("parent")).await;
    cluster.create(WIDGET, owned(None, "to-be-orphaned", CONFIG_MAP, &parent)).await;
    for namespace in ["plain", "with-widget"] {
        cluster.create(NAMESPACE, called(namespace)).await;
        cluster.create(SECRET, json!({"metadata": {"namespace": namespace, "name": "content"}})).await;
    }
    cluster.create(WIDGET, json!({"metadata": {"namespace": "with-widget", "name": "content"}})).await;

    // Nothing listens there.
    let port = Port::reserve().unwrap();
    let webhook =
        json!({"clientConfig": {"url": format!("https://{}", port.address())}, "conversionReviewVersions": ["v1"]});
    let versions = [crd_version("v1", true, true), crd_version("v2", true, false)];
    let spec = json!({"versions": versions, "conversion": {"strategy": "Webhook", "webhook": webhook}});
    cluster.patch(CRD, "widgets.example.com", json!({"spec": spec})).await;
    let spec = json!({
        "group": "dead.example.com", "version": "v1", "groupPriorityMinimum": 100, "versionPriority": 100,
        "insecureSkipTLSVerify": true, "service": {"namespace": "default", "name": "absent"},
    });
    cluster.create(API_SERVICE, json!({"metadata": {"name": "v1.dead.example.com"}, "spec": spec})).await;
    host.wait_for_line(&["dead.example.com/v1 does not answer discovery"]).await;
    host.wait_for_line(&["cannot list widgets"]).await;

    let dead = Kind::namespaced("dead.example.com/v1", "Ghost", "ghosts");
    cluster.create(SECRET, owned(None, "of-widget", unconverted, &widget)).await;
    cluster.create(SECRET, owned(None, "of-ghost", dead, &json!({"metadata": {"name": "g", "uid": "g-uid"}}))).await;
    stdout(&mut cluster.kubectl(&["delete", "configmap", "parent", "--cascade=orphan", "--wait=false"]));
    for namespace in ["plain", "with-widget"] {
        cluster.delete(NAMESPACE, namespace).await;
    }
    assert_collects(&cluster).await;
    for namespace in ["plain", "with-widget"] {
        wait_until_gone(&cluster, SECRET, namespace, "content").await;
        cluster.wait_for(NAMESPACE, namespace, "/status/conditions/0/reason", "DiscoveryFailed").await;
    }
    cluster.wait_for(NAMESPACE, "with-widget", "/status/conditions/2/reason", "ContentDeletionFailed").await;
    let (code, metrics) = host.get("/metrics").await.unwrap();
    for line in ["trimtab_stale_group_versions 1\n", "trimtab_unreadable_kinds{plugin=\"garbage-collector\"} 1\n"] {
        assert!(code == 200 && metrics.contains(line), "{line}");
    }
    assert!(host.get("/debug/v1/status").await.unwrap().1.contains("cannot be read: example.com/v2 Widget"));
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);

    // A host that starts in this state collects too.
    drop(host);
    let host = cluster.host(&["--controllers=garbage-collector,namespace", "--leader-elect=false"]).await;
    assert_collects(&cluster).await;
    for (kind, name) in [(SECRET, "of-widget"), (SECRET, "of-ghost"), (CONFIG_MAP, "parent"), (NAMESPACE, "plain")] {
        assert!(cluster.get(kind, name).await.is_some(), "{name} is gone");
    }
    assert_eq!(host.get("/healthz").await.unwrap().0, 200);

    cluster
        .patch(CRD, "widgets.example.com", json!({"spec": {"conversion": {"strategy": "None", "webhook": null}}}))
        .await;
    cluster.delete(API_SERVICE, "v1.dead.example.com").await;
    for (kind, name) in [(NAMESPACE, "plain"), (NAMESPACE, "with-widget"), (CONFIG_MAP, "parent")] {
        wait_until_gone(&cluster, kind, "default", name).await;
    }
    cluster.wait_for(WIDGET, "to-be-orphaned", "/metadata/ownerReferences", Value::Null).await;
    cluster.delete(WIDGET, "owner").await;
    wait_until_gone(&cluster, SECRET, "default", "of-widget").await;
}

#[tokio::test(flavor = "multi_thread")]
async fn the_janitor_deletes_expired_objects_of_more_kinds_than_one_connection_can_watch() {
    let (cluster, dir) = (TestCluster::start_unshared().await, PluginDir::default());
    dir.put("janitor.wasm", plugins::build("trimtab-plugin-janitor"));
    let file = dir.path().join("janitor.wasm");
    let report = stdout(trimtab(&["inspect"]).arg(&file));
    assert!(
        report.contains("the metadata of EVERY KIND") && report.contains("delete on *.*, which is EVERY KIND"),
        "{report}"
    );
    stdout(trimtab(&["test", "--plugin"]).arg(&file).current_dir(checkout("plugins/examples/janitor")));
    let _host = cluster.host(&[&dir.flag(), "--trust-plugin-dir"]).await;

    let name = |form: &str, number: u32| &*format!("{form}{number}").leak();
    let kinds: Vec<_> =
        (0..50).map(|number| Kind::namespaced("example.com/v1", name("K", number), name("ks", number))).collect();
    for kind in &kinds {
        cluster.create(CRD, plugins::crd(*kind)).await;
    }
    let expiring =
        |name: &str, time: &str| json!({"metadata": {"name": name, "annotations": {"example.com/expires": time}}});
    cluster.create(SECRET, expiring("young", "2999-01-01T00:00:00Z")).await;
    cluster.wait_until_served(kinds[49]).await;
    cluster.delete(CRD, "ks0.example.com").await;
    for kind in [SECRET, CLUSTER_ROLE, kinds[1], kinds[49]] {
        cluster.create(kind, expiring("old", "2020-01-01T00:00:00Z")).await;
        wait_until_gone(&cluster, kind, "default", "old").await;
    }
    assert!(cluster.get(SECRET, "young").await.is_some());
    eventually("over 100 watches are open", async || {
        let metrics = stdout(&mut cluster.kubectl(&["get", "--raw=/metrics"]));
        let of_crds = metrics
            .lines()
            .filter(|it| it.starts_with("apiserver_longrunning_requests{") && it.contains("example.com"));
        let open = of_crds.filter(|line| line.contains("WATCH") && line.ends_with(" 1")).count();
        ensure!(open == 49, "{open} of the CRDs have one");
        Ok(())
    })
    .await;
}
