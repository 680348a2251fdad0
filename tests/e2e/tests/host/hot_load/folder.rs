//! Plugins in a folder.

use std::fs;
use std::os::unix::fs::symlink;

use anyhow::ensure;
use serde_json::json;
use trimtab_harness::kinds::{CONFIG_MAP, CRD};
use trimtab_harness::plugins::{self, PluginDir, WIDGET, stdout, trimtab};
use trimtab_harness::{TestCluster, eventually};

use super::support::*;

/// The probe, with text of the same length in place of some of its own.
fn probe_with(from: &str, to: &str) -> Vec<u8> {
    let mut bytes = PROBE.clone();
    for start in (0..bytes.len() - from.len()).filter(|start| PROBE[*start..].starts_with(from.as_bytes())) {
        bytes[start..start + to.len()].copy_from_slice(to.as_bytes());
    }
    assert_ne!(bytes, *PROBE, "the probe should have {from}");
    bytes
}

#[tokio::test]
async fn every_bad_upgrade_names_its_cause_and_the_previous_version_keeps_working() {
    let cluster = cluster_with_widgets().await;
    let dir = PluginDir::default();
    dir.put("probe.wasm", &*PROBE);
    let mut host = cluster.host(&[&dir.flag()]).await;
    host.wait_for_line(&["probe.wasm is not run", "trimtab inspect probe.wasm --document"]).await;
    let inspect = ["inspect", "probe.wasm", "--document", "--config", "stamp: one"];
    dir.put("probe.yaml", stdout(trimtab(&inspect).current_dir(dir.path())));
    assert_running(&cluster, "one").await;

    for (bytes, cause) in [
        (Vec::new(), "is empty"),
        (PROBE[..PROBE.len() / 2].to_vec(), "is truncated"),
        (b"<html>Not Found</html>".to_vec(), "is not WebAssembly"),
        (b"\0asm\x01\0\0\0".to_vec(), "core WebAssembly module"),
        (b"\0asm\x0d\0\x01\0".to_vec(), "not a Trimtab plugin"),
        (probe_with("@0.1.0", "@0.2.0"), "built for version 0.2.0"),
        (probe_with("trimtab:plugin/log", "example:mailer/out"), "imports `example:mailer/out"),
    ] {
        dir.put("probe.wasm", bytes);
        host.wait_for_line(&["plugin=probe", "cannot load", cause]).await;
        assert_running(&cluster, "one").await;
    }

    dir.put("probe.wasm", &*PROBE);
    let with = |extra| trimtab_harness::workloads::with(probe_spec(json!({"stamp": "two"})), extra);
    for (spec, cause) in [
        (with(json!({"config": {"forgetsItsController": true}})), "the manifest is not valid: it has no controller"),
        (with(json!({"config": {"stmap": 1}})), "stmap"),
        (with(json!({"config": {"asksForSecrets": true}})), "more than its grant: watch on Secret"),
        (with(json!({"source": {"digest": format!("sha256:{}", "0".repeat(64))}})), "but sha256:0000"),
        (with(json!({"mdoe": "shadow"})), "unknown field `mdoe`"),
        (with(json!({"limits": {"workers": 0}})), "spec.limits.workers is 0"),
    ] {
        dir.describe("probe", spec);
        host.wait_for_line(&["plugin=probe", "cannot load", cause]).await;
        assert_running(&cluster, "one").await;
    }

    dir.describe("probe", with(json!({})));
    assert_running(&cluster, "two").await;
    dir.describe("probe", with(json!({"grant": {"rules": []}})));
    host.wait_for_line(&["more than its grant", "watch on Widget"]).await;
    let settled = cluster.settle().await;
    cluster.create(WIDGET, json!({"metadata": {"name": "after-the-grant-was-revoked"}})).await;
    cluster.assert_silent_since(settled).await;
}

#[tokio::test]
async fn a_plugin_follows_link_swaps_and_slow_writes_outlives_its_crd_and_leaves_no_watch() {
    let cluster = TestCluster::start().await;
    let dir = PluginDir::default();
    // The kubelet's way: a new hidden folder, and one link turned to it.
    let mount = |stamp: &str| {
        let data = dir.path().join(format!("..{stamp}"));
        fs::create_dir(&data).unwrap();
        fs::write(data.join("probe.wasm"), &*PROBE).unwrap();
        fs::write(data.join("probe.yaml"), plugins::document("probe", probe_spec(json!({"stamp": stamp}))).to_string())
            .unwrap();
        symlink(&data, dir.path().join("..data_tmp")).unwrap();
        fs::rename(dir.path().join("..data_tmp"), dir.path().join("..data")).unwrap();
    };
    mount("one");
    for file in ["probe.wasm", "probe.yaml"] {
        symlink(format!("..data/{file}"), dir.path().join(file)).unwrap();
    }
    let mut host = cluster.host(&[&dir.flag()]).await;
    host.wait_for_line(&["has no kind example.com/v1 Widget", "install its CRD"]).await;
    cluster.install_crd(WIDGET).await;
    assert_running(&cluster, "one").await;
    mount("two");
    assert_running(&cluster, "two").await;

    cluster.delete(CRD, "widgets.example.com").await;
    cluster.wait_for_count(CRD, "", 0).await;
    cluster.install_crd(WIDGET).await;
    assert_running(&cluster, "two").await;

    let (next, file) = (plugins::rebuilt(&PROBE, 1), dir.path().join("probe.wasm"));
    let loads = host.lines_with(&["loaded", "digest"]).len();
    fs::write(&file, &next[..1000]).unwrap();
    host.wait_for_line(&["truncated"]).await;
    fs::write(&file, &next).unwrap();
    eventually("the finished file is loaded", async || {
        ensure!(host.lines_with(&["loaded", "digest"]).len() > loads, "it is not");
        Ok(())
    })
    .await;

    assert_eq!(open_watches(&cluster, "widgets").await, 1);
    let mut watches = cluster.requests().into_iter().filter(|request| request.verb == "watch");
    assert!(
        watches.all(|watch| watch.uri.contains("/namespaces/default/")),
        "the grant's namespaces limit the watches"
    );
    fs::remove_file(dir.path().join("probe.yaml")).unwrap();
    host.wait_for_line(&["plugin=probe", "removed"]).await;
    eventually("nobody watches Widgets", async || {
        ensure!(open_watches(&cluster, "widgets").await == 0, "somebody does");
        Ok(())
    })
    .await;
}

#[tokio::test]
async fn a_version_that_traps_gives_way_to_the_last_good_one_also_after_a_restart() {
    let cluster = cluster_with_widgets().await;
    let dir = PluginDir::default();
    dir.put("probe.wasm", &*PROBE);
    dir.describe("probe", probe_spec(json!({"stamp": "good"})));
    cluster.create(WIDGET, json!({"metadata": {"name": "tricky"}})).await;
    let mut host = cluster.host(&[&dir.flag()]).await;
    cluster.wait_for(CONFIG_MAP, "tricky", "/data/stamp", "good").await;

    dir.describe("probe", probe_spec(json!({"stamp": "bad", "panicOn": "tricky"})));
    dir.put("probe.wasm", plugins::rebuilt(&PROBE, 1));
    host.wait_for_line(&["rolled back", "default/tricky", "tricky is too much for version bad"]).await;
    assert_running(&cluster, "good").await;
    cluster.settle().await;

    drop(host);
    let mut host = cluster.host(&[&dir.flag()]).await;
    host.wait_for_line(&["rolled back"]).await;
    assert_running(&cluster, "good").await;

    drop(host);
    dir.put("probe.wasm", "broken while the host was down");
    let _host = cluster.host(&[&dir.flag()]).await;
    assert_running(&cluster, "good").await;

    dir.put("probe.wasm", &*PROBE);
    dir.describe("probe", probe_spec(json!({"stamp": "mended"})));
    cluster.wait_for(CONFIG_MAP, "tricky", "/data/stamp", "mended").await;
}
