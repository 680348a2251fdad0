//! The Website operator does the same in every language.

use std::fs;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, SECRET, SERVICE};
use trimtab_harness::plugins::PluginDir;
use trimtab_harness::{Kind, TestCluster, eventually};
use trimtab_toolchain::Language;

use super::support::{assert_passes, checkout, example};

const WEBSITE: Kind = Kind::namespaced("example.com/v1", "Website", "websites");
const DEPLOYMENT: Kind = Kind::namespaced("apps/v1", "Deployment", "deployments");
const CHECKSUM: &str = "/spec/template/metadata/annotations/example.com~1content";
const REASON: &str = "/status/conditions/0/reason";

/// Has each language's operator pass the shared cases and then, in turn on one cluster, run a site.
pub async fn pass_the_cases_and_run_a_site(languages: &[Language]) {
    let folder = |language: &Language| {
        let folder = PluginDir::default();
        folder.put("website.wasm", example(*language, &format!("plugins/examples/website/{language}"), "website"));
        assert_passes(&folder.path().join("website.wasm"), "plugins/examples/website/cases");
        folder
    };
    let folders: Vec<_> = languages.iter().map(folder).collect();

    let cluster = TestCluster::start().await;
    cluster.apply(&fs::read_to_string(checkout("plugins/examples/website/crd.yaml")).unwrap());
    cluster.wait_until_served(WEBSITE).await;
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "websites"}, "data": {"other": "kept"}})).await;
    for (language, folder) in languages.iter().zip(folders) {
        let _host = cluster.host(&[&folder.flag(), "--trust-plugin-dir"]).await;
        run_a_site(&cluster, language.name()).await;
    }
}

async fn run_a_site(cluster: &TestCluster, name: &str) {
    let (pages, token, entry) = (format!("{name}-pages"), format!("{name}-token"), format!("/data/{name}"));
    let url = format!("http://{name}.default.svc");
    let secrets = cluster.count("create", "secrets");

    // It waits for its content.
    let sample = fs::read_to_string(checkout("plugins/examples/website/sample.yaml")).unwrap().replace("blog", name);
    let (content, site) = sample.split_once("---\n").unwrap();
    cluster.apply(site);
    let site = cluster.wait_for(WEBSITE, name, REASON, "ContentMissing").await;
    assert_eq!(site["metadata"]["finalizers"], json!(["example.com/directory"]));
    assert_eq!(cluster.get(DEPLOYMENT, name).await, None);
    cluster.apply(content);
    let owner = ("/metadata/ownerReferences/0/uid", site["metadata"]["uid"].clone());
    let deployment = cluster.wait_for(DEPLOYMENT, name, owner.0, owner.1.clone()).await;
    cluster.wait_for(SERVICE, name, owner.0, owner.1.clone()).await;
    let secret = cluster.wait_for(SECRET, &token, owner.0, owner.1).await;
    assert_eq!(secret["data"]["TOKEN"].as_str().map(str::len), Some(44), "32 digits, in base64");
    cluster.wait_for(CONFIG_MAP, "websites", &entry, url).await;
    cluster.wait_for(WEBSITE, name, REASON, "Progressing").await;
    finish_rollout(cluster, name).await;

    // Manual edits of its children are repaired.
    cluster.patch(DEPLOYMENT, name, json!({"spec": {"replicas": 7}})).await;
    cluster.wait_for(DEPLOYMENT, name, "/spec/replicas", 2).await;
    cluster.delete(SERVICE, name).await;
    cluster.wait_for(SERVICE, name, "/spec/ports/0/port", 80).await;

    // It follows its ConfigMap.
    cluster.patch(CONFIG_MAP, &pages, json!({"data": {"index.html": "<h1>News</h1>"}})).await;
    eventually("the Pods' template changes", async || {
        let now = cluster.get(DEPLOYMENT, name).await.unwrap();
        ensure!(now.pointer(CHECKSUM).unwrap() != deployment.pointer(CHECKSUM).unwrap(), "it is {now}");
        Ok(())
    })
    .await;
    cluster.wait_for(WEBSITE, name, REASON, "Progressing").await;
    finish_rollout(cluster, name).await;

    // Woken by a change that makes no difference to it, it writes nothing.
    let settled = cluster.settle().await;
    cluster.patch(WEBSITE, name, json!({"metadata": {"labels": {"poked": "yes"}}})).await;
    cluster.assert_silent_since(settled).await;

    // What is no longer wanted is pruned.
    cluster.patch(WEBSITE, name, json!({"spec": {"expose": false}})).await;
    wait_until_gone(cluster, SERVICE, name).await;
    cluster.wait_for(CONFIG_MAP, "websites", &entry, Value::Null).await;
    cluster.patch(WEBSITE, name, json!({"spec": {"expose": true}})).await;
    cluster.wait_for(CONFIG_MAP, "websites", &entry, format!("http://{name}.default.svc")).await;

    // By the time that it is gone, so is its entry.
    cluster.delete(WEBSITE, name).await;
    wait_until_gone(cluster, WEBSITE, name).await;
    assert_eq!(cluster.get(CONFIG_MAP, "websites").await.unwrap()["data"], json!({"other": "kept"}));

    assert_eq!(cluster.get(SECRET, &token).await, Some(secret));
    assert_eq!(cluster.count("create", "secrets"), secrets + 1);
}

/// Does the part of the Deployment controller, and sees the Website become ready.
async fn finish_rollout(cluster: &TestCluster, name: &str) {
    let generation = &cluster.get(DEPLOYMENT, name).await.unwrap()["metadata"]["generation"];
    let mut status = json!({"replicas": 2, "updatedReplicas": 2, "readyReplicas": 2, "availableReplicas": 2});
    status["observedGeneration"] = generation.clone();
    cluster.patch_status(DEPLOYMENT, name, status).await;
    cluster.wait_for(WEBSITE, name, REASON, "Available").await;
}

async fn wait_until_gone(cluster: &TestCluster, kind: Kind, name: &str) {
    eventually(&format!("{} {name} is gone", kind.name), async || {
        ensure!(cluster.get(kind, name).await.is_none(), "it is there");
        Ok(())
    })
    .await;
}
