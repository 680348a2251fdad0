//! Admission webhooks, as the API server calls them.

use std::fs;

use anyhow::ensure;
use base64::prelude::*;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, NAMESPACE};
use trimtab_harness::plugins::{PluginDir, stdout};
use trimtab_harness::server::free_port;
use trimtab_harness::webhooks::{VALIDATING, ask_for_denial, swap_under_calls};
use trimtab_harness::workloads::with;
use trimtab_harness::{HOST_USER, RESTRICTED_USER, TestCluster, eventually};

use super::support::{CALLER, Caller, folder};

const LISTEN: &str = "--webhook-listen=127.0.0.1:0";
const CONFIGURATION: &str = "caller.trimtab.trimtab.dev";

fn guard(stamp: &str) -> Value {
    json!({"config": {"validates": ["ConfigMap"], "mutates": ["ConfigMap"], "stamp": stamp}})
}

fn wishing(wish: &str) -> Value {
    json!({"metadata": {"generateName": "c-", "labels": {"wish": wish}}})
}

async fn wait_for_denial(cluster: &TestCluster, namespace: &str, stamp: &str) {
    eventually(&format!("{stamp} denies in {namespace}"), async || {
        let denial = ask_for_denial(cluster.client(), namespace).await?;
        ensure!(denial.contains(&format!("{stamp} says no")), denial);
        Ok(())
    })
    .await;
}

async fn wait_for_stamp(cluster: &TestCluster, stamp: Value) {
    eventually(&format!("new objects get the stamp {stamp}"), async || {
        let created = cluster.objects(CONFIG_MAP).create(wishing("none")).await?;
        ensure!(created["metadata"]["annotations"]["a/b"] == stamp, "{created}");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn a_plugin_without_a_controller_admits_what_its_grant_covers_for_as_long_as_it_is_there() {
    let mut caller = Caller::start(TestCluster::start().await, guard("one"), &[LISTEN]).await;
    let cluster = &caller.cluster;
    wait_for_denial(cluster, "default", "one").await;
    wait_for_stamp(cluster, "one".into()).await;
    for (wish, words) in [("change", "cannot change the object"), ("panic", "the plugin failed")] {
        let refusal = cluster.objects(CONFIG_MAP).create(wishing(wish)).await.unwrap_err().to_string();
        assert!(refusal.contains(words), "{refusal}");
    }
    cluster.create(CONFIG_MAP, with(wishing("deny"), json!({"metadata": {"namespace": "kube-system"}}))).await;

    cluster.create(NAMESPACE, json!({"metadata": {"name": "shop"}})).await;
    let grant = json!({"namespaces": ["shop"], "rules": [{"kind": "ConfigMap", "verbs": ["validate", "mutate"]}]});
    caller.dir.describe("caller", with(guard("two"), json!({"grant": grant})));
    wait_for_denial(cluster, "shop", "two").await;
    assert!(cluster.create(CONFIG_MAP, wishing("deny")).await["metadata"]["annotations"].is_null());

    caller.dir.describe("caller", with(guard("three"), json!({"mode": "shadow"})));
    eventually("the denial is only logged", async || {
        cluster.objects(CONFIG_MAP).create(wishing("deny")).await?;
        ensure!(!caller.host.lines_with(&["would", "denied ConfigMap"]).is_empty(), "it is not");
        Ok(())
    })
    .await;

    // Another plugin's trouble does not take the host out of the webhooks' Service.
    caller.dir.put("broken.yaml", "kind: [");
    caller.host.wait_for_line(&["broken"]).await;
    assert_eq!(caller.host.get("/readyz").await.unwrap().0, 200);

    // One that is removed while no host runs is found by its label.
    caller.host.process.signal(rustix::process::Signal::KILL).unwrap();
    let empty = PluginDir::default();
    let _host = cluster.host(&[&empty.flag(), LISTEN]).await;
    cluster.wait_for_count(VALIDATING, "", 0).await;
}

#[tokio::test(flavor = "multi_thread")]
async fn a_standby_answers_every_call_across_swaps_and_rotations() {
    let (cluster, port, dir) = (TestCluster::start().await, free_port(), folder(guard("one")));
    let url = format!("--webhook-url=https://{}", port.address());
    let common = [&dir.flag(), "--trust-plugin-dir", "--leader-elect", &url, "--webhook-secret=default/tls"];
    let start =
        async |listen: &str| cluster.host(&[&common[..], &[listen, "--webhook-rotation-period=6s"]].concat()).await;
    let mut leader = start(LISTEN).await;
    leader.wait_for_line(&["plugin=caller", "leading"]).await;
    let _standby = start(&format!("--webhook-listen={}", port.address())).await;
    wait_for_denial(&cluster, "default", "one").await;
    let calls = swap_under_calls(cluster.client(), &leader, &dir, &CALLER, 6).await;
    assert!(calls.answered > 0 && calls.failures.is_empty(), "{calls:?}");
}

#[tokio::test]
async fn a_certificate_from_a_folder_is_followed() {
    let (cluster, files) = (TestCluster::start().await, PluginDir::default());
    let issue = || {
        let issued = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        files.put("tls.key", issued.signing_key.serialize_pem());
        files.put("tls.crt", issued.cert.pem());
        files.put("ca.crt", issued.cert.pem());
    };
    issue();
    let flag = format!("--webhook-cert-dir={}", files.path().display());
    let Caller { cluster, .. } = &Caller::start(cluster, guard("one"), &[LISTEN, &flag]).await;
    for _ in 0..2 {
        let bundle = BASE64_STANDARD.encode(fs::read(files.path().join("ca.crt")).unwrap());
        cluster.wait_for(VALIDATING, CONFIGURATION, "/webhooks/0/clientConfig/caBundle", bundle).await;
        wait_for_denial(cluster, "default", "one").await;
        issue();
    }
}

#[tokio::test]
async fn a_host_says_which_flag_or_right_it_lacks_for_webhooks() {
    let (cluster, dir) = (TestCluster::start().await, folder(guard("one")));
    let mut host = cluster.spawn_host(HOST_USER, &[&dir.flag(), "--trust-plugin-dir"]);
    host.wait_for_line(&["plugin=caller", "--webhook-listen"]).await;

    let mut host = cluster.spawn_host(RESTRICTED_USER, &[&dir.flag(), "--trust-plugin-dir", LISTEN]);
    host.wait_for_line(&["cannot register webhooks", "cannot list resource"]).await;
    let binding = ["create", "clusterrolebinding", "all", "--clusterrole=cluster-admin", "--user", RESTRICTED_USER];
    stdout(&mut cluster.kubectl(&binding));
    wait_for_denial(&cluster, "default", "one").await;
}
