//! A host with a signature policy, and artifacts that the real cosign has signed.

use std::fs;

use serde_json::json;
use trimtab_harness::kinds::CONFIG_MAP;
use trimtab_harness::plugins::{PLUGIN, PluginDir, document, rebuilt, stdout, trimtab};
use trimtab_harness::registry::{CosignKey, start_registry, tool};
use trimtab_harness::workloads::with;

use super::support::*;

#[tokio::test]
async fn what_is_not_rightly_signed_is_refused_by_name_and_never_compiled() {
    let (registry, port) = start_registry().await;
    let (dir, cache, [key, stranger]) =
        (PluginDir::default(), tempfile::tempdir().unwrap(), [(); 2].map(|()| CosignKey::generate()));
    let at = |name: &str| format!("{}/{name}", port.address());
    let push = |name: &str, mark: u64| {
        dir.put("probe.wasm", rebuilt(&PROBE, mark));
        stdout(trimtab(&["push", "probe.wasm", &at(name), "--plain-http"]).current_dir(dir.path())).trim().to_owned()
    };
    let signature_tag = |pinned: &str| pinned.replace("@sha256:", ":sha256-");
    let (good, older) = (push("team/probe:good", 1), push("team/probe:older", 2));
    key.sign(&good, &[]);
    key.sign(&older, &["--new-bundle-format=false", "-a", "tag=older"]);
    push("team/probe:unsigned", 3);
    stranger.sign(&push("team/probe:stranger", 4), &[]);
    stranger.sign(&push("team/probe:old-stranger", 5), &["--new-bundle-format=false"]);
    key.sign(&push("elsewhere/probe:good", 6), &[]);
    // Another artifact's signatures, in both forms, under this one's name.
    let borrowing = push("team/probe:borrowed", 7);
    for (from, ending) in [(&good, ""), (&older, ".sig")] {
        stdout(&mut tool("crane", &["copy", &(signature_tag(from) + ending), &(signature_tag(&borrowing) + ending)]));
    }
    stdout(&mut tool("crane", &["tag", &older, "retagged"]));

    let cluster = cluster_with_widgets().await;
    cluster.install_plugin_crd().await;
    let source = |name: &str| json!({"source": {"oci": {"reference": at(name), "plainHttp": true}}});
    cluster
        .create(PLUGIN, document("probe", with(probe_spec(json!({"stamp": "one"})), source("team/probe:good"))))
        .await;
    let cache_flag = format!("--cache-dir={}", cache.path().display());
    let host = cluster.host(&[&cache_flag, &key.policy_flag(&at("team/*"))]).await;
    let running = wait_for_state(&cluster, "probe", "Active", "").await["digest"].clone();
    cluster.wait_for(PLUGIN, "probe", "/status/lastGood/source/digest", running.clone()).await;
    let compiled = || fs::read_dir(cache.path().join("v1")).unwrap().count();
    let before = compiled();

    for (name, cause) in [
        ("team/probe:unsigned", "is not signed"),
        ("team/probe:stranger", "no signer of that repository has signed"),
        ("team/probe:old-stranger", "no signer of that repository has signed"),
        ("team/probe:borrowed", "no signer of that repository has signed"),
        ("team/probe:retagged", "is signed for the tag \"older\" only"),
        ("elsewhere/probe:good", "no rule is for"),
    ] {
        cluster.patch(PLUGIN, "probe", json!({"spec": source(name)})).await;
        let status = wait_for_state(&cluster, "probe", "LoadFailed", cause).await;
        assert!(status["lastError"].as_str().unwrap().contains(&format!("refuses {}", at(name))), "{status}");
        assert_eq!(status["digest"], running);
    }
    cluster.create(CONFIG_MAP, config_map("probe", &rebuilt(&PROBE, 8))).await;
    let mut spec = json!({"source": in_config_map("probe")});
    spec["source"]["oci"] = json!(null);
    cluster.patch(PLUGIN, "probe", json!({"spec": spec})).await;
    wait_for_state(&cluster, "probe", "LoadFailed", "refuses a configMap source").await;
    assert_running(&cluster, "one").await;
    assert_eq!(compiled(), before);

    // A tag that is moved to an unsigned artifact.
    let moved = push("team/probe:good", 9);
    let mut spec = source("team/probe:good");
    spec["source"]["configMap"] = json!(null);
    cluster.patch(PLUGIN, "probe", json!({"spec": spec})).await;
    wait_for_state(&cluster, "probe", "LoadFailed", &format!("{} is not signed", moved.split_once('@').unwrap().1))
        .await;
    cluster.patch(PLUGIN, "probe", json!({"spec": source("team/probe:older")})).await;
    let running = wait_for_state(&cluster, "probe", "Active", "").await["digest"].clone();
    assert!(compiled() > before);
    cluster.wait_for(PLUGIN, "probe", "/status/lastGood/source/digest", running).await;

    // Without the registry, the last good version comes from the disk, but only under a policy that accepts it.
    drop((host, registry));
    let host = cluster.host(&[&cache_flag, &key.policy_flag(&at("team/*"))]).await;
    assert_running(&cluster, "one").await;
    drop(host);
    let _host = cluster.host(&[&cache_flag, &stranger.policy_flag(&at("team/*"))]).await;
    cluster.wait_for(PLUGIN, "probe", "/status/conditions/1/reason", "Stopped").await;
}
