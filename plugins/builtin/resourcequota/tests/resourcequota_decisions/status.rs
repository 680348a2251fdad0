//! The limits in the status, and the manifest.

use trimtab_plugin_common::fixtures::{But, pod};
use trimtab_plugin_resourcequota::ResourceQuotas;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::Scenario;

use crate::fixtures::{NOTHING, WRITE, after, quota, run};

#[test]
fn a_new_quota_gets_its_limits_before_the_sync_for_its_first_figures() {
    let planned = run(&Scenario::new().with(quota(&["pods"], json!({})).but(json!({"status": null}))).with(pod("a")));
    assert_eq!(planned.summary(), [WRITE, "sync Pod default"]);
    assert_eq!(planned.action(WRITE).body, json!({"status": {"hard": {"pods": "100"}}}));
    assert_eq!(planned.action("sync").after, [0]);
    assert_eq!(planned.requeue_after, None);
}

#[test]
fn the_status_follows_a_change_of_limits_at_once() {
    let changed = json!({"spec": {"hard": {"pods": "1", "secrets": null}}});
    let quota = quota(&["pods", "secrets"], json!({"pods": "3", "secrets": "2"})).but(changed);
    let expected = json!({"status": {"hard": {"pods": "1", "secrets": null}, "used": {"secrets": null}}});
    assert_eq!(run(&Scenario::new().with(quota)).action(WRITE).body, expected);
}

#[test]
fn quantities_compare_by_value() {
    let quota = quota(&["pods"], json!({"pods": "1000m"})).but(json!({"spec": {"hard": {"pods": "1e2"}}}));
    assert_eq!(run(&Scenario::new().with(quota).with(pod("a"))).summary(), NOTHING);
}

#[test]
fn a_quota_that_is_gone_or_empty_needs_nothing() {
    assert!(run(&Scenario::new()).actions.is_empty());
    assert!(run(&Scenario::new().with(quota(&[], json!({})))).actions.is_empty());
}

#[test]
fn the_memo_fits_its_limit_however_many_names_there_are() {
    let names: Vec<String> = (0..1000).map(|number| format!("requests.{number:0>240}.io/{:x>63}", "gpu")).collect();
    let names: Vec<&str> = names.iter().map(String::as_str).collect();
    let scenario = Scenario::new().with(quota(&names, json!({})));
    let planned = run(&after(&scenario, &run(&scenario)));
    assert_eq!(planned.summary(), [WRITE, "sync Pod default"]);
    assert!(planned.memo.unwrap().len() < 256 * 1024);
}

#[test]
fn usage_is_quiet_and_the_period_can_be_set() {
    let describe = |config| Scenario::new().config(config).describe::<ResourceQuotas>().unwrap();
    let manifest = describe(json!({}));
    assert_eq!(manifest["reads"][0]["fields"], json!(["spec", "status.hard"]));
    assert_eq!(manifest["reads"][1]["quiet"], json!(["status.used"]));
    assert_eq!(manifest["controllers"][0]["periodMs"], 300_000);
    assert_eq!(describe(json!({"syncPeriodMs": 1000}))["controllers"][0]["periodMs"], 1000);
    assert!(describe(json!({"syncPeriodMs": 0}))["controllers"][0]["periodMs"].is_null());
}
