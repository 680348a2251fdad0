//! `trimtab test`, `explain`, `status` and `replay`.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use anyhow::ensure;
use serde_json::{Value, json};
use trimtab_harness::kinds::{CONFIG_MAP, POD, REPLICA_SET, RESOURCE_QUOTA, SECRET};
use trimtab_harness::plugins::{self, PluginDir, WIDGET, complaint, stdout, trimtab};
use trimtab_harness::{TestCluster, checkout, eventually, workloads};
use trimtab_toolchain::{BUILTIN_COMPONENTS, one_plugin_of_each_component};

const HEAD: &str = "apiVersion: trimtab.dev/v1alpha1\nkind: Case\n";

fn test(dir: &Path, plugin: &str) -> std::process::Command {
    let mut command = trimtab(&["test", "--plugin", plugin]);
    command.current_dir(dir);
    command
}

#[test]
fn every_built_in_plugin_passes_its_cases() {
    // A case of a shared component names its plugin in its configuration.
    for (component, plugin) in BUILTIN_COMPONENTS.iter().zip(one_plugin_of_each_component()) {
        stdout(&mut test(&checkout("plugins/builtin").join(component), plugin));
    }
}

#[test]
fn a_wrong_plan_shows_a_diff_and_an_undeclared_field_is_named() {
    let dir = PluginDir::default();
    dir.put("probe.wasm", plugins::build("trimtab-probe-plugin"));
    let widget =
        "objects:\n  - {apiVersion: example.com/v1, kind: Widget, metadata: {name: w, namespace: n1}, spec: {}}\n";
    dir.put("one.yaml", format!("# Kept.\n{HEAD}config: {{stamp: a}}\n{widget}"));
    assert!(complaint(&mut test(dir.path(), "probe.wasm")).contains("0 passed, 1 failed"));
    assert!(stdout(test(dir.path(), "probe.wasm").arg("--update")).contains("updated one.yaml"));
    assert!(stdout(&mut test(dir.path(), "probe.wasm")).contains("1 passed, 0 failed"));

    let updated = fs::read_to_string(dir.path().join("one.yaml")).unwrap();
    assert!(updated.starts_with("# Kept.\n"));
    dir.put("one.yaml", updated.replace("{stamp: a}", "{stamp: b}"));
    let report = complaint(&mut test(dir.path(), "probe.wasm"));
    let changed: Vec<_> =
        report.lines().filter(|line| line.contains("stamp")).map(|line| line.replace(' ', "")).collect();
    assert_eq!(changed, ["-stamp:a", "+stamp:b"], "{report}");

    dir.put("one.yaml", updated.replace("name: w,", "name: w, annotations: {unrelated: x, stamp: y1},"));
    let report = complaint(test(dir.path(), "probe.wasm").arg("--update"));
    assert!(
        report.contains("reads metadata.annotations.stamp of Widget, which its manifest does not declare"),
        "{report}"
    );
    dir.put("one.yaml", updated.replace("config:", "confg:"));
    assert!(complaint(&mut test(dir.path(), "probe.wasm")).contains("unknown field `confg`"));
}

#[tokio::test]
async fn a_live_key_is_explained_and_its_objects_make_cases_as_kubectl_prints_them() {
    let cluster = TestCluster::start().await;
    let host = cluster.host(&["--controllers=replicaset"]).await;
    let ask = |arguments: &[&str]| stdout(trimtab(arguments).arg(format!("--host={}", host.address())));
    let explained = async |state: &str| {
        eventually(&format!("the key is {state}"), async || {
            let item = serde_json::from_str::<Value>(&ask(&["explain", "rs/web", "-o", "json"]))?["items"][0].take();
            ensure!(item["state"] == state, "{item}");
            Ok(item)
        })
        .await
    };
    explained("absent").await;
    cluster.create(REPLICA_SET, workloads::replica_set("web", 2)).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/replicas", 2).await;
    cluster.settle().await;
    let pod = cluster.list(POD, "").await.remove(0);
    let name = trimtab_harness::name_of(&pod);
    cluster.patch(POD, name, json!({"metadata": {"labels": {"extra": "label"}}})).await;
    cluster.settle().await;
    assert_eq!(explained("done").await["wokenBy"], format!("Pod default/{name} changed"));
    let text = ask(&["explain", "ReplicaSet/web"]);
    assert!(text.contains("every Pod in default with controller.uid=") && text.contains("by sha256:"), "{text}");

    cluster.create(RESOURCE_QUOTA, json!({"metadata": {"name": "none"}, "spec": {"hard": {"pods": "2"}}})).await;
    cluster.patch_status(RESOURCE_QUOTA, "none", json!({"hard": {"pods": "2"}, "used": {"pods": "2"}})).await;
    cluster.settle().await;
    cluster.patch(REPLICA_SET, "web", json!({"spec": {"replicas": 3}})).await;
    cluster.wait_for(REPLICA_SET, "web", "/status/conditions/0/type", "ReplicaFailure").await;
    let failing = explained("backing-off").await;
    assert_eq!(failing["lastRun"]["actions"][0], "create Pod default/");
    assert!(failing["outcomes"].to_string().contains("exceeded quota"), "{failing}");
    let table = ask(&["status"]);
    let row: Vec<_> = table.lines().nth(1).unwrap().split_whitespace().collect();
    assert_eq!([row[0], row[1], row[2], row[5], row[7]], ["replicaset", "flag", "Active", "1", "1"], "{table}");
    assert_eq!(
        serde_json::from_str::<Value>(&ask(&["status", "-o", "json"])).unwrap()["items"][0]["status"]["digest"],
        failing["lastRun"]["digest"]
    );
    drop(host);

    let get =
        |what: &str, form: &str| stdout(&mut cluster.kubectl(&["get", what, "--show-managed-fields", "-o", form]));
    let dir = PluginDir::default();
    dir.put("list.yaml", format!("{HEAD}---\n{}", get("rs,pods", "yaml")));
    stdout(test(dir.path(), "replicaset").arg("--update"));
    let text = fs::read_to_string(dir.path().join("list.yaml")).unwrap();
    let head = text.split_once("---").unwrap().0;
    assert_eq!(head.matches("- create:").count(), 1, "two of three Pods are there:\n{head}");
    dir.put("documents.yaml", format!("{}---\n{head}---\n{}---\n", get("rs/web", "yaml"), get("pods", "json")));
    dir.put("beside.yaml", format!("{head}objectsFrom: [set.json, pods.json]\n"));
    dir.put("set.json", get("rs/web", "json"));
    dir.put("pods.json", stdout(&mut cluster.kubectl(&["get", "--raw", "/api/v1/namespaces/default/pods"])));
    assert!(stdout(&mut test(dir.path(), "replicaset")).contains("3 passed, 0 failed"));
}

#[tokio::test]
async fn a_recording_replays_and_holds_no_secret_unless_both_sides_ask() {
    let cluster = TestCluster::start().await;
    cluster.install_crd(WIDGET).await;
    cluster.create(SECRET, json!({"metadata": {"name": "password"}, "data": {"value": "aHVudGVyMg=="}})).await;
    cluster.create(WIDGET, json!({"metadata": {"name": "w"}, "spec": {"attempt": "read-secret"}})).await;
    let dir = PluginDir::default();
    dir.put("probe.wasm", plugins::build("trimtab-probe-plugin"));
    dir.describe("probe", json!({"config": {"stamp": "one", "asksForSecrets": true}}));
    let out = tempfile::tempdir().unwrap();
    let file = out.path().join("recording.yaml");

    for allowed in [false, true] {
        let flags = [&dir.flag(), "--trust-plugin-dir", "--allow-recording-secrets"];
        let host = cluster.host(&flags[..2 + usize::from(allowed)]).await;
        let live = cluster.wait_for(CONFIG_MAP, "w", "/data/stamp", "one").await;
        assert!(live["data"]["loot"].to_string().contains("aHVudGVyMg=="));
        let mut record =
            trimtab(&["explain", "widgets.example.com/w", &format!("--host={}", host.address()), "--record"]);
        record.arg(&file);
        if allowed {
            record.arg("--with-secrets");
        }
        stdout(&mut record);
        let text = fs::read_to_string(&file).unwrap();
        assert_eq!((text.contains("aHVudGVyMg=="), text.contains("seed:")), (allowed, allowed), "{text}");
        let differs = text
            .split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .contains("differs from the live one: action 0 (apply ConfigMap default/w): body.data.loot differs");
        assert_eq!(differs, !allowed, "{text}");
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o777, 0o600);
        assert!(stdout(trimtab(&["replay"]).arg(&file).arg(dir.path().join("probe.wasm"))).contains("stamp: one"));
        if !allowed {
            assert!(complaint(record.arg("--with-secrets")).contains("--allow-recording-secrets"));
        }
    }
    fs::write(&file, fs::read_to_string(&file).unwrap().replacen("stamp: one", "stamp: two", 1)).unwrap();
    assert!(
        complaint(trimtab(&["replay"]).arg(&file).arg(dir.path().join("probe.wasm"))).contains("not what was recorded")
    );
}
