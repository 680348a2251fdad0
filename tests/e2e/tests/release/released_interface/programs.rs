//! A plugin as a release built it, with its document and cases, and that release's flags, routes and metrics.

use serde_json::json;
use trimtab_harness::TestCluster;
use trimtab_harness::kinds::CONFIG_MAP;
use trimtab_harness::plugins::{stdout, trimtab};

use super::{read, releases};

#[test]
fn every_command_and_flag_is_still_there() {
    for release in releases() {
        for line in read(release.join("flags.txt")).lines() {
            let mut words = line.split(' ');
            let help = stdout(&mut trimtab(&[words.next().unwrap(), "--help"]));
            let declared: Vec<_> = help.lines().filter(|line| line.trim_start().starts_with('-')).collect();
            for flag in words {
                let has_it = |line: &&str| {
                    line.split([' ', ',', '=', '[']).filter(|word| !word.is_empty()).take(2).any(|it| it == flag)
                };
                assert!(declared.iter().any(has_it), "{flag} has gone from:\n{help}");
            }
        }
    }
}

#[test]
fn a_built_plugin_still_passes_its_stored_cases() {
    for release in releases() {
        let (plugin, cases) = (release.join("plugins/expiry.wasm"), release.join("cases"));
        let report = stdout(trimtab(&["test", "--plugin"]).arg(plugin).arg(&cases));
        assert!(report.contains(&format!("{} passed, 0 failed", cases.read_dir().unwrap().count())), "{report}");
    }
}

#[tokio::test]
async fn a_built_plugin_still_runs_from_its_document_and_shows_in_the_same_metrics() {
    let cluster = TestCluster::start().await;
    for release in releases() {
        let folder = format!("--plugin-dir={}", release.join("plugins").display());
        let host = cluster.host(&[&folder, "--leader-elect"]).await;
        cluster
            .create(CONFIG_MAP, json!({"metadata": {"name": "it", "labels": {"example.com/ttl-seconds": "1"}}}))
            .await;
        cluster.wait_for_count(CONFIG_MAP, "example.com/ttl-seconds", 0).await;
        cluster.settle().await;

        for route in ["/healthz", "/readyz"] {
            assert_eq!(host.get(route).await.unwrap().0, 200, "{route}");
        }
        let (_, scrape) = host.get("/metrics").await.unwrap();
        for line in read(release.join("metrics.txt")).lines() {
            let (name, labels) = line.split_once(' ').unwrap_or((line, ""));
            let is_it = |series: &str| {
                series.split(['{', ' ']).next() == Some(name)
                    && labels.split_whitespace().all(|label| series.contains(&format!("{label}=\"")))
            };
            assert!(scrape.lines().any(is_it), "{line} has gone from:\n{scrape}");
        }
    }
}
