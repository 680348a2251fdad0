//! Components as a release built them, which between them use every import and effect, and WASI as each toolchain does.

use std::path::{Path, PathBuf};

use serde_json::json;
use trimtab_harness::TestCluster;
use trimtab_harness::kinds::CONFIG_MAP;
use trimtab_harness::plugins::{stdout, trimtab};

use super::{checkout, read, releases};

/// Later releases have `examples` in place of `components`.
const FIRST: &str = "tests/frozen/0.1.0";

fn files(folder: PathBuf) -> Vec<PathBuf> {
    let files: Vec<_> = folder.read_dir().unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(!files.is_empty(), "{}", folder.display());
    files
}

fn components(release: &Path) -> Vec<PathBuf> {
    files(release.join("components")).into_iter().filter(|entry| entry.is_dir()).collect()
}

#[test]
fn each_passes_its_stored_cases_and_its_lines_reach_the_log() {
    for folder in components(&checkout(FIRST)) {
        let (plugin, cases) =
            (folder.join(folder.file_name().unwrap()).with_extension("wasm"), files(folder.join("cases")));
        let report = stdout(trimtab(&["test", "--plugin"]).arg(&plugin).arg(&folder));
        assert!(report.contains(&format!("{} passed, 0 failed", cases.len())), "{report}");

        let replays =
            cases.iter().flat_map(|case| trimtab(&["replay"]).arg(case).arg(&plugin).output().unwrap().stderr);
        let log = String::from_utf8(replays.collect()).unwrap();
        for line in read(folder.join("log.txt")).lines() {
            assert!(log.contains(line), "{} no longer logs {line:?}:\n{log}", plugin.display());
        }
    }
}

#[test]
fn the_examples_of_later_releases_pass_their_stored_cases() {
    for release in releases().into_iter().filter(|release| *release != checkout(FIRST)) {
        for folder in files(release.join("examples")) {
            let (plugin, cases) = (folder.join("plugin.wasm"), folder.join("cases"));
            let report = stdout(trimtab(&["test", "--plugin"]).arg(&plugin).arg(&cases));
            assert!(report.contains(&format!("{} passed, 0 failed", files(cases).len())), "{report}");
        }
    }
}

#[tokio::test]
async fn each_runs_from_its_document_and_every_effect_reaches_the_cluster() {
    let cluster = TestCluster::start().await;
    let changed = ["replace", "merge-patch", "strategic-patch", "json-patch"];
    for name in changed.iter().chain(&["delete"]) {
        cluster.create(CONFIG_MAP, json!({"metadata": {"name": format!("it-{name}")}})).await;
    }
    cluster.create(CONFIG_MAP, json!({"metadata": {"name": "it", "labels": {"example.com/every-effect": ""}}})).await;
    let (plugins, components) = (tempfile::tempdir().unwrap(), components(&checkout(FIRST)));
    for file in components.iter().cloned().flat_map(files) {
        if file.extension().is_some_and(|ending| ending == "wasm" || ending == "yaml") {
            std::fs::copy(&file, plugins.path().join(file.file_name().unwrap())).unwrap();
        }
    }
    let mut host = cluster.host(&[&format!("--plugin-dir={}", plugins.path().display())]).await;

    let mut outcomes = json!({"memo": "acted", "get": "Tolerated"});
    let others = ["confirm", "confirm-absent", "get-status", "create", "generate", "apply", "delete"];
    changed.iter().chain(&others).for_each(|id| outcomes[id] = "Succeeded".into());
    cluster.wait_for(CONFIG_MAP, "it-report", "/data", outcomes).await;
    for name in changed.iter().chain(&["created", "applied"]) {
        cluster.wait_for(CONFIG_MAP, &format!("it-{name}"), "/data/text", "é\"😀").await;
    }
    assert_eq!(cluster.get(CONFIG_MAP, "it-delete").await, None);
    trimtab_harness::eventually("the Events are written", async || {
        let events = cluster.list(trimtab_harness::kinds::EVENT, "").await;
        let has = |reason: &&str| events.iter().any(|event| event["reason"] == *reason);
        anyhow::ensure!(["Made", "Inputs", "Found"].iter().all(has), "they are {events:?}");
        Ok(())
    })
    .await;
    host.wait_for_line(&["WARN", "every-effect", "a warning"]).await;
    let (_, scrape) = host.get("/metrics").await.unwrap();
    let active = |line: &&str| line.starts_with("trimtab_plugin_info") && line.contains("state=\"Active\"");
    assert_eq!(scrape.lines().filter(active).count(), components.len(), "{scrape}");
}
