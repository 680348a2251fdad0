//! What wakes a key, and what a reconcile sees.

use std::time::Duration;

use serde_json::json;
use trimtab_core::api::{Effect, Inputs, Plan};
use trimtab_core::cache::WatchEvent;
use trimtab_core::coordinator::ReconcileResult;
use trimtab_core::execute::Report;
use trimtab_core::reconcile::Recording;

use crate::harness::*;

#[test]
fn nothing_runs_before_every_kind_has_synced() {
    let mut harness = Harness::unsynced(resolved(&manifest(), None));
    harness.list("Widget", &[object("Widget", "w", json!({}))]);
    harness.poke();
    harness.assert_idle();
    harness.list("Part", &[]);
    harness.take();
}

#[test]
fn a_key_never_runs_twice_at_once_even_across_a_swap() {
    let mut harness = Harness::new(&[]);
    let running = harness.take();
    harness.poke();
    harness.assert_idle();
    harness.state.install(resolved(&manifest(), None), (), None, harness.now);
    harness.assert_idle();
    harness.state.uninstall("widgets", harness.now);
    harness.state.install(resolved(&manifest(), None), (), None, harness.now);
    harness.assert_idle();
    harness.conclude(running, Report::default());
    harness.take();
}

#[test]
fn a_renamed_controller_waits_for_its_predecessor() {
    let mut harness = Harness::new(&[]);
    let running = harness.take();
    let mut renamed = manifest();
    renamed["controllers"][0]["name"] = "other".into();
    harness.state.install(resolved(&renamed, None), (), None, harness.now);
    harness.assert_idle();
    harness.conclude(running, Report::default());
    assert_eq!(harness.take().snapshot.controller(), "other");
}

#[test]
fn a_change_between_the_snapshot_and_its_first_read_runs_the_key_again() {
    let mut harness = Harness::new(&[]);
    let mut work = harness.take();
    harness.put(&part("late", 1));
    assert!(parts(&mut work).is_empty());
    harness.conclude(work, Report::default());
    assert_eq!(parts(&mut harness.take()).len(), 1);
}

#[test]
fn a_relist_reports_what_vanished() {
    let mut harness = Harness::new(&[part("a", 1), part("b", 1)]);
    harness.run_idle();
    harness.list("Part", &[part("a", 1), part("b", 1)]);
    harness.assert_idle();
    harness.list("Part", &[part("a", 1)]);
    assert_eq!(parts(&mut harness.take()).len(), 1);
}

#[test]
fn a_trap_keeps_the_earlier_reads() {
    let mut harness = Harness::new(&[]);
    harness.run_idle();
    harness.calm_down();
    harness.poke();
    let trapped = harness.take();
    harness.state.subscribe(&trapped.snapshot, &trapped.in_flight, false, harness.now);
    harness.state.finish(
        &trapped.snapshot,
        trapped.in_flight,
        ReconcileResult { retry: true, ..ReconcileResult::default() },
        harness.now,
    );
    harness.assert_idle();
    harness.put(&part("a", 1));
    harness.take();
}

#[test]
fn a_snapshot_does_not_change_while_it_is_read() {
    let mut harness = Harness::new(&[part("a", 1), part("b", 1)]);
    let mut work = harness.take();
    let before = parts(&mut work);
    harness.put(&part("a", 2));
    harness.remove(&part("b", 1));
    harness.put(&part("c", 1));
    harness.state.subscribe(&work.snapshot, &work.in_flight, true, harness.now);
    assert_eq!(parts(&mut work), before);
    assert_eq!(before.len(), 2);
}

#[test]
fn a_recording_gives_back_the_same_inputs() {
    let mut elsewhere = part("elsewhere", 1);
    elsewhere["metadata"]["labels"] = json!({});
    let mut harness = Harness::new(&[part("a", 1), elsewhere]);
    let mut remember = action(Effect::Remember(vec![1, 2]), &[]);
    remember.id = Some("memo".into());
    harness.run(Plan { actions: vec![remember], ..Plan::default() }, |_| unreachable!());
    harness.poke();
    let mut work = harness.take();
    let inputs = |work: &mut Work| {
        let (parts, snapshot) = (parts(work), &mut work.snapshot);
        (parts, snapshot.target(), snapshot.memo().to_vec(), snapshot.outcomes(), snapshot.now_ms(), snapshot.seed())
    };
    let live = inputs(&mut work);
    assert_eq!((live.0.len(), &live.2[..], live.3.len()), (1, &[1, 2][..], 1));

    let recording = Recording::of(&work.snapshot);
    assert_eq!(recording.objects.len(), 2, "only what was read is saved");
    work.snapshot = recording.snapshot(work.snapshot.plugin.clone()).unwrap();
    assert_eq!(inputs(&mut work), live);
}

#[test]
fn a_plugin_sees_and_is_woken_by_only_its_own_fields() {
    let mut harness = Harness::new(&[]);
    let mut other = manifest();
    (other["name"], other["reads"][1]["fields"]) = ("other".into(), json!(["spec.colour"]));
    harness.state.stage(&"other".into(), vec![resolved(&other, None)]);
    harness.list("Part", &[part("a", 1)]);
    let mut work = harness.take();
    assert_eq!(parts(&mut work)[0]["spec"], json!({"size": 1}));
    harness.conclude(work, Report::default());

    harness.put(&object("Part", "a", json!({"size": 1, "colour": "blue"})));
    harness.assert_idle();
    harness.poke();
    assert_eq!(
        parts(&mut harness.take())[0]["metadata"]["resourceVersion"],
        "101",
        "the version is current all the same"
    );
}

#[test]
fn wider_fields_need_a_relist_during_which_the_others_go_on() {
    let mut harness = Harness::new(&[part("a", 1), part("b", 1)]);
    harness.run_idle();
    let mut wider = manifest();
    (wider["name"], wider["reads"][1]["fields"]) = ("wider".into(), json!(["spec.colour"]));
    let wider = resolved(&wider, None);
    harness.state.stage(&wider.name, vec![wider.clone()]);
    harness.begin_list("Part");
    let listed = vec![harness.prune(&part("a", 1), 100), harness.prune(&part("b", 1), 100)];

    harness.put(&part("a", 2));
    harness.remove(&part("b", 1));
    harness.run_idle();
    assert_eq!(harness.state.unsynced(&wider), [&kind("Part")]);
    harness.tell("Part", WatchEvent::Listed(listed, 100));
    assert!(harness.state.unsynced(&wider).is_empty());

    harness.calm_down();
    harness.assert_idle();
    harness.poke();
    let sizes: Vec<_> = parts(&mut harness.take()).iter().map(|part| part["spec"]["size"].clone()).collect();
    assert_eq!(sizes, [2], "the older list must not undo what the watch has shown");
}

#[test]
fn leftovers_wake_the_key_of_their_missing_owner() {
    let mut manifest = manifest();
    manifest["controllers"][0]["wakeBy"] = json!([{"apiVersion": "example.com/v1", "kind": "Part", "by": "owner"}]);
    let mut leftover = part("a", 1);
    leftover["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v2", "kind": "Widget", "name": "gone", "uid": "u", "controller": true}]);
    let mut harness = Harness::with(resolved(&manifest, None), &[leftover.clone()]);
    let mut due = harness.due();
    let keys: Vec<_> =
        due.iter_mut().map(|work| (work.snapshot.key().name.to_string(), work.snapshot.target().is_some())).collect();
    assert_eq!(keys, [("w".to_owned(), true), ("gone".to_owned(), false)]);
    due.into_iter().for_each(|work| harness.conclude(work, Report::default()));

    leftover["spec"]["size"] = 2.into();
    harness.put(&leftover);
    assert_eq!(harness.take().snapshot.key().name, "gone");
}

#[test]
fn a_filter_decides_what_is_queued_but_hides_no_target() {
    let mut manifest = manifest();
    manifest["controllers"][0]["filter"] =
        json!({"fields": [{"key": "spec.on", "operator": "one-of", "values": ["true"]}]});
    let mut harness = Harness::with(resolved(&manifest, None), &[]);
    harness.assert_idle();
    harness.put(&object("Widget", "w", json!({"on": true})));
    harness.run_idle();
    harness.put(&object("Widget", "w", json!({"on": false})));
    let mut last = harness.take();
    assert!(last.snapshot.target().is_some());
    parts(&mut last);
    harness.conclude(last, Report::default());
    harness.poke();
    harness.put(&part("a", 1));
    harness.assert_idle();
}

#[test]
fn a_controller_without_a_target_runs_by_its_period() {
    let mut manifest = manifest();
    manifest["controllers"] = json!([{"name": "sweep", "periodMs": 20_000}]);
    let mut harness = Harness::with(resolved(&manifest, None), &[]);
    harness.run_idle();
    assert_eq!(harness.state.next_due(harness.now), Some(harness.now + Duration::from_secs(20)));
    harness.pass(Duration::from_secs(20));
    assert_eq!(harness.take().snapshot.key().to_string(), "sweep");
}

#[test]
fn the_memo_is_lost_with_the_targets_uid_and_with_a_swap() {
    let remember = || Plan { actions: vec![action(Effect::Remember(vec![1]), &[])], ..Plan::default() };
    let mut harness = Harness::new(&[]);
    harness.run(remember(), |_| unreachable!());
    let mut namesake = object("Widget", "w", json!({}));
    namesake["metadata"]["uid"] = "another".into();
    harness.put(&namesake);
    let mut work = harness.take();
    assert!(work.snapshot.memo().is_empty());
    let (_, report) = execute(&mut work, remember(), |_| unreachable!());
    harness.conclude(work, report);
    harness.state.install(resolved(&manifest(), None), (), None, harness.now);
    assert!(harness.take().snapshot.memo().is_empty());
}

#[test]
fn a_memo_outlives_a_swap_only_within_one_format_and_one_term() {
    let versioned = |version: u32| {
        let mut manifest = manifest();
        manifest["memoVersion"] = version.into();
        resolved(&manifest, None)
    };
    for (next, is_new_term, kept) in [(1, false, &[7][..]), (2, false, &[]), (1, true, &[])] {
        let mut harness = Harness::with(versioned(1), &[]);
        let mut remember = action(Effect::Remember(vec![7]), &[]);
        remember.id = Some("memo".into());
        harness.run(Plan { actions: vec![remember], ..Plan::default() }, |_| unreachable!());
        harness.state.install(versioned(next), (), is_new_term.then_some(harness.now), harness.now);
        harness.list("Widget", &[object("Widget", "w", json!({}))]);
        harness.list("Part", &[]);
        let snapshot = harness.take().snapshot;
        assert_eq!((snapshot.memo(), snapshot.outcomes().len()), (kept, 0), "{next} {is_new_term}");
    }
}

#[test]
fn a_new_leader_acts_only_on_lists_begun_after_it_won() {
    let mut harness = Harness::new(&[]);
    harness.state.install(resolved(&manifest(), None), (), Some(harness.now), harness.now);
    harness.assert_idle();
    assert_eq!(harness.state.overdue_watches(harness.now), [harness.watch("Widget"), harness.watch("Part")].into());
    harness.list("Widget", &[object("Widget", "w", json!({}))]);
    harness.assert_idle();
    harness.list("Part", &[]);
    harness.take();
}
