//! A figure is lowered only with proof that no reservation is lost.

use trimtab_plugin_common::fixtures::pod;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{NOW, Planned, Scenario};

use crate::fixtures::{NOTHING, WRITE, after, quota, run, seconds, written};

const SYNC: [&str; 1] = ["sync Pod default"];

/// A quota's figure and the Pods in the cache, this many seconds in.
fn state(used: u32, pods: u32, second: u64) -> Scenario {
    let pods = (0..pods).map(|number| pod(&format!("pod-{number}")));
    Scenario::new().with(quota(&["pods"], json!({"pods": used.to_string()}))).with_all(pods).at(NOW + seconds(second))
}

/// A figure of 5 has stood for 10 s, and now the cache shows 2 Pods.
fn syncing() -> Planned {
    run(&state(5, 2, 10).remembering(&run(&state(5, 5, 0))))
}

fn lowering() -> Planned {
    run(&after(&state(5, 2, 10), &syncing()))
}

fn failing(scenario: Scenario, planned: &Planned, code: u16) -> Scenario {
    let outcome = json!({"id": planned.actions[0].id, "state": "failed", "status": {"code": code}});
    scenario.remembering(planned).outcome(outcome)
}

#[track_caller]
fn assert_waits(planned: &Planned, delay: u64) {
    assert_eq!(planned.summary(), NOTHING);
    assert_eq!(planned.requeue_after, Some(seconds(delay)));
}

#[test]
fn a_figure_is_raised_at_once() {
    let planned = run(&state(1, 3, 0));
    assert_eq!(planned.summary(), [WRITE]);
    assert_eq!(written(&planned), json!({"pods": "3"}));
}

#[test]
fn a_settled_quota_plans_nothing() {
    let planned = run(&state(2, 2, 60).remembering(&run(&state(2, 2, 0))));
    assert!(planned.actions.is_empty());
    assert_eq!(planned.requeue_after, None);
}

#[test]
fn without_a_memo_lowering_waits_and_then_syncs() {
    let first = run(&state(5, 2, 0));
    assert_waits(&first, 2);
    assert_waits(&run(&state(5, 2, 1).remembering(&first)), 1);
    assert_eq!(run(&state(5, 2, 2).remembering(&first)).summary(), SYNC);
}

#[test]
fn an_old_baseline_needs_only_the_sync() {
    assert_eq!(syncing().summary(), SYNC);
    assert_eq!(syncing().action("sync").options, json!({"wake": true}));
    assert_eq!(written(&lowering()), json!({"pods": "2"}));
    assert_eq!(lowering().requeue_after, None);
}

#[test]
fn what_the_sync_brings_into_the_cache_is_counted() {
    assert_eq!(run(&after(&state(5, 5, 10), &syncing())).summary(), NOTHING);
}

#[test]
fn a_failed_or_forgotten_sync_proves_nothing() {
    assert_eq!(run(&failing(state(5, 2, 11), &syncing(), 500)).summary(), SYNC);
    assert_eq!(run(&state(5, 2, 11).remembering(&syncing())).summary(), SYNC);
    let unasked = json!({"id": syncing().actions[0].id, "state": "succeeded"});
    assert_waits(&run(&state(5, 2, 11).outcome(unasked)), 2);
}

#[test]
fn a_fresh_reservation_causes_no_sync() {
    assert_waits(&run(&state(6, 5, 10).remembering(&run(&state(5, 5, 0)))), 2);
}

#[test]
fn what_was_reserved_since_the_baseline_stays_until_it_has_settled_too() {
    let planned = run(&after(&state(6, 2, 10), &syncing()));
    assert_eq!(written(&planned), json!({"pods": "3"}));
    assert_eq!(planned.requeue_after, Some(seconds(2)));
    assert_waits(&run(&after(&state(3, 2, 11), &planned)), 1);
    assert_eq!(run(&after(&state(3, 2, 12), &planned)).summary(), SYNC);
}

#[test]
fn a_further_deletion_needs_a_new_sync_but_no_wait() {
    assert_eq!(run(&after(&state(2, 1, 10), &lowering())).summary(), SYNC);
}

#[test]
fn a_conflict_needs_no_new_sync() {
    let planned = run(&failing(state(6, 2, 10), &lowering(), 409));
    assert_eq!(planned.summary(), [WRITE]);
    assert_eq!(written(&planned), json!({"pods": "3"}));
}

#[test]
fn a_write_of_unknown_outcome_voids_the_baseline() {
    // It may have been stored, and then three more Pods admitted.
    assert_waits(&run(&failing(state(5, 2, 10), &lowering(), 0)), 2);
}

#[test]
fn a_figure_that_someone_else_lowered_voids_the_baseline() {
    assert_waits(&run(&after(&state(4, 2, 10), &syncing())), 2);
}

#[test]
fn one_kinds_failed_sync_holds_up_no_other() {
    let scenario = Scenario::new().with(quota(&["pods", "cpu", "secrets"], json!({})));
    let first = run(&scenario);
    assert_eq!(first.summary(), ["sync Pod default", "sync Secret default"]);
    let synced = json!({"id": first.action("sync Secret").id, "state": "succeeded"});
    let second = run(&failing(scenario, &first, 500).outcome(synced));
    assert_eq!(second.summary(), [WRITE, "sync Pod default"]);
    assert_eq!(written(&second), json!({"secrets": "0"}));
    assert!(second.action("sync").after.is_empty());
}
