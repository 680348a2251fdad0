//! The alert rules and the dashboard.

use std::collections::BTreeSet;
use std::fs::{self, File};

use serde_json::{Value, json};
use trimtab_harness::checkout;
use trimtab_harness::plugins::stdout;

use super::container::{items, text};
use super::tools::promtool;

const ALERTS: &str = "deploy/chart/monitoring/alerts.yaml";
const DASHBOARD: &str = "deploy/chart/monitoring/dashboard.json";

fn dashboard_queries() -> Vec<String> {
    let dashboard: Value = serde_json::from_slice(&fs::read(checkout(DASHBOARD)).unwrap()).unwrap();
    let targets = items(&dashboard["panels"]).flat_map(|panel| items(&panel["targets"]));
    let panels = targets.map(|target| text(&target["expr"]).replace("$__rate_interval", "1m"));
    let variables = items(&dashboard["templating"]["list"]).filter_map(|variable| {
        let (metric, label) = text(&variable["query"]).strip_prefix("label_values(")?.split_once(", ")?;
        Some(format!("sum by ({label} ({metric}{{}})"))
    });
    panels.chain(variables).collect()
}

fn words(text: &str) -> impl DoubleEndedIterator<Item = &str> {
    text.split(|letter: char| !letter.is_alphanumeric() && letter != '_')
}

/// Asserts that promtool accepts a scrape, and that it has each metric with each label that is selected or grouped by.
pub fn assert_scrape_serves_the_dashboard_and_alerts(scrape: &str) {
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, scrape).unwrap();
    stdout(promtool(&["check", "metrics"]).stdin(File::open(&file).unwrap()));

    let alerts = fs::read_to_string(checkout(ALERTS)).unwrap();
    let rules = alerts.lines().filter(|line| line.contains("{job=")).map(str::to_owned);
    let mut checked = BTreeSet::new();
    for query in dashboard_queries().into_iter().chain(rules) {
        for (brace, _) in query.match_indices('{') {
            let (before, after) = query.split_at(brace);
            let metric = words(before).next_back().unwrap();
            let grouped = before.rsplit_once("by (").map_or("", |(_, labels)| labels.split(')').next().unwrap());
            let selector = after.split('}').next().unwrap().split('"').step_by(2);
            // Prometheus adds these itself.
            let labels = selector
                .chain([grouped])
                .flat_map(words)
                .filter(|label| !["", "job", "namespace", "instance"].contains(label));
            let labels: Vec<_> = labels.map(|label| format!("{label}=\"")).collect();
            let serves =
                |line: &str| words(line).next() == Some(metric) && labels.iter().all(|label| line.contains(label));
            // Prometheus makes the first. The second needs a member cluster, and the tests of those check it.
            assert!(
                ["up", "trimtab_cluster_ready"].contains(&metric) || scrape.lines().any(serves),
                "no {metric} has {labels:?}, for {query}"
            );
            checked.insert(metric.to_owned());
        }
    }
    assert!(checked.len() > 20, "{checked:?}");
}

#[test]
fn promtool_accepts_the_alerts_and_the_dashboards_queries() {
    let rules = dashboard_queries().into_iter().enumerate();
    let rules: Vec<_> = rules.map(|(index, query)| json!({"record": format!("query{index}"), "expr": query})).collect();
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!({"groups": [{"name": "dashboard", "rules": rules}]}).to_string()).unwrap();
    stdout(promtool(&["check", "rules"]).arg(checkout(ALERTS)).arg(file.path()));
}

#[test]
fn each_alert_fires_on_its_fault_and_none_on_a_healthy_pair() {
    let series = |name: &str, labels: &str, values: &str| json!({"series": format!("{name}{{job=\"trimtab\",{labels}}}"), "values": values});
    let (zero, one, rising) = ("0x40", "1x40", "0+60x40");
    let healthy = [
        series("up", r#"instance="a""#, one),
        series("up", r#"instance="b""#, zero),
        series("leader_election_master_status", r#"instance="a",name="x""#, one),
        series("leader_election_master_status", r#"instance="b",name="x""#, zero),
        series("trimtab_plugin_info", r#"state="Active""#, one),
        series("trimtab_plugin_info", r#"state="Standby""#, one),
        series("trimtab_traps_total", "", one),
        series("trimtab_failing_keys", "", zero),
        series("rest_client_requests_total", r#"code="200""#, rising),
        series("rest_client_requests_total", r#"code="409""#, rising),
    ];
    let bucket = |bound, values| series("workqueue_queue_duration_seconds_bucket", &format!("le=\"{bound}\""), values);
    let faults = [
        ("PluginHasNoLeader", vec![series("leader_election_master_status", r#"name="y""#, zero)]),
        ("PluginNotReady", vec![series("trimtab_plugin_info", r#"state="RolledBack""#, one)]),
        ("PluginNotReady", vec![series("trimtab_plugin_info", r#"state="WaitingForKinds""#, one)]),
        ("RequestsFailing", vec![series("rest_client_requests_total", r#"code="401""#, rising)]),
        ("KindsUnreadable", vec![series("trimtab_unreadable_kinds", r#"plugin="y""#, one)]),
        ("ClusterNotReady", vec![series("trimtab_cluster_ready", r#"cluster="east""#, zero)]),
        ("DiscoveryStale", vec![series("trimtab_stale_group_versions", "", one)]),
        ("PluginTraps", vec![series("trimtab_traps_total", r#"plugin="y""#, rising)]),
        ("PluginDenied", vec![series("trimtab_denials_total", "", rising)]),
        ("KeysFailing", vec![series("trimtab_failing_keys", r#"plugin="y""#, one)]),
        ("PluginNeverSettles", vec![series("trimtab_slowed_total", "", rising)]),
        ("QueueSlow", vec![bucket("1", zero), bucket("10", rising), bucket("+Inf", rising)]),
        ("RequestsFailing", vec![series("rest_client_requests_total", r#"code="403""#, rising)]),
    ];
    let test = |input: &[Value], alert: Option<&str>| {
        let firing =
            Vec::from_iter(alert.map(|name| json!({"labels": format!("{{alertname=\"Trimtab{name}\"}}"), "value": 1})));
        let query = json!({"expr": r#"count by (alertname) (ALERTS{alertstate="firing"})"#, "eval_time": "35m", "exp_samples": firing});
        json!({"interval": "1m", "input_series": input, "promql_expr_test": [query]})
    };
    let mut tests = vec![test(&healthy, None), test(&healthy[1..2], Some("Down"))];
    tests.extend(faults.iter().map(|(alert, fault)| test(&[&healthy[..], fault].concat(), Some(alert))));
    let tested: BTreeSet<_> = faults.iter().map(|(alert, _)| *alert).chain(["Down"]).collect();
    assert_eq!(tested.len(), fs::read_to_string(checkout(ALERTS)).unwrap().matches("- alert:").count());
    let file = tempfile::NamedTempFile::new().unwrap();
    fs::write(&file, json!({"rule_files": [checkout(ALERTS)], "tests": tests}).to_string()).unwrap();
    stdout(promtool(&["test", "rules"]).arg(file.path()));
}
