//! `database`, against the API server.

use anyhow::ensure;
use futures::TryStreamExt;
use kube::api::{Patch, WatchEvent};
use serde_json::json;
use trimtab_harness::kinds::{RESOURCE_QUOTA, SECRET, SERVICE, STATEFUL_SET};
use trimtab_harness::plugins::complaint;
use trimtab_harness::server::{Answer, Server};
use trimtab_harness::{Kind, Options, TestCluster, eventually};
use trimtab_toolchain::Language;

use super::support::Example;

const DATABASE: Kind = Kind::namespaced("example.com/v1", "Database", "databases");
const EARLIER: Kind = Kind { api_version: "example.com/v1alpha1", ..DATABASE };
const REASON: &str = "/status/conditions/0/reason";

#[tokio::test]
async fn a_database_is_converted_defaulted_validated_and_watched() {
    let example = Example::build(Language::Python, "database");
    // The test can then listen at a Service's address.
    let api_server_flags = vec!["--service-cluster-ip-range=127.97.0.0/16".into()];
    let cluster = TestCluster::start_with(Options { api_server_flags, ..Options::default() }).await;
    cluster.apply(&example.file("crd.yaml"));
    cluster.wait_until_served(DATABASE).await;
    let host = example.run(&cluster, &example.spec()).await;
    eventually("its webhooks are called", async || {
        let file = cluster.dir().join("invalid.json");
        let invalid = json!({"apiVersion": EARLIER.api_version, "kind": "Database", "metadata": {"name": "x"}, "spec": {"version": "new"}});
        std::fs::write(&file, invalid.to_string())?;
        let said = cluster.kubectl(&["create", "--dry-run=server", "-f"]).arg(file).output()?;
        ensure!(String::from_utf8_lossy(&said.stderr).contains("must be a version"), "{said:?}");
        Ok(())
    })
    .await;

    let stored = cluster.create(EARLIER, json!({"metadata": {"name": "orders"}, "spec": {"size": "5Gi"}})).await;
    assert_eq!(stored["spec"], json!({"size": "5Gi", "version": "3.4"}));
    let database = cluster.wait_for(DATABASE, "orders", REASON, "Unhealthy").await;
    assert_eq!(database["spec"], json!({"storage": {"size": "5Gi"}, "version": "3.4"}));
    let downgrade = ["patch", "database/orders", "--type=merge", "--patch", r#"{"spec": {"version": "3.3"}}"#];
    assert!(complaint(&mut cluster.kubectl(&downgrade)).contains("cannot go back from 3.4"));
    let image = "/spec/template/spec/containers/0/image";
    cluster.wait_for(STATEFUL_SET, "orders", image, "couchdb:3.4").await;
    let password = cluster.get(SECRET, "orders").await.unwrap();

    let address =
        format!("{}:5984", cluster.get(SERVICE, "orders").await.unwrap()["spec"]["clusterIP"].as_str().unwrap());
    let _couchdb = Server::start_at(address.parse().unwrap(), |_: &_| Answer::ok(r#"{"status": "ok"}"#)).await;
    cluster.wait_for(DATABASE, "orders", REASON, "Healthy").await;
    let series = r#"plugin_database_ready{namespace="default",database="orders",plugin="database"} 1"#;
    eventually("the metric says so", async || {
        ensure!(host.get("/metrics").await?.1.contains(series), "it does not");
        Ok(())
    })
    .await;

    // A generation whose write is refused is never reported as ready, not even at first.
    drop(host);
    let limit = json!({"count/statefulsets.apps": "0"});
    cluster.create(RESOURCE_QUOTA, json!({"metadata": {"name": "none"}, "spec": {"hard": limit}})).await;
    cluster.patch_status(RESOURCE_QUOTA, "none", json!({"hard": limit, "used": limit})).await;
    cluster.delete(STATEFUL_SET, "orders").await;
    let _host = example.run(&cluster, &example.spec()).await;
    let (databases, upgrade) = (cluster.objects(DATABASE), Patch::Merge(json!({"spec": {"version": "3.5"}})));
    let patched = eventually("the new host answers", async || Ok(databases.patch("orders", &upgrade).await?)).await;
    let mut changes = databases.watch_from(patched["metadata"]["resourceVersion"].as_str().unwrap()).await.unwrap();
    let status = loop {
        if let WatchEvent::Modified(mut database) = changes.try_next().await.unwrap().unwrap()
            && database["status"]["observedGeneration"] == patched["metadata"]["generation"]
        {
            break database["status"]["conditions"][0].take();
        }
    };
    assert!(status["reason"] == "WriteFailed" && status["message"].to_string().contains("exceeded quota"), "{status}");
    cluster.delete(RESOURCE_QUOTA, "none").await;
    cluster.wait_for(STATEFUL_SET, "orders", image, "couchdb:3.5").await;
    cluster.wait_for(DATABASE, "orders", REASON, "Healthy").await;
    assert_eq!(cluster.get(SECRET, "orders").await, Some(password));
}
