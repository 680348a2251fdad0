//! What wakes a key, and what a turn sees.

use std::time::Duration;

use serde_json::json;
use trimtab_core::cache::News;
use trimtab_core::coordinator::Conclusion;
use trimtab_core::inputs::Inputs;
use trimtab_core::plan::{Effect, Plan};
use trimtab_core::recording::Recording;
use trimtab_core::report::Report;

use crate::rig::*;

#[test]
fn nothing_runs_before_every_kind_has_synced() {
    let mut rig = Rig::unsynced(contract(&manifest(), None));
    rig.list("Widget", &[object("Widget", "w", json!({}))]);
    rig.poke();
    rig.assert_idle();
    rig.list("Part", &[]);
    rig.take();
}

#[test]
fn a_key_never_runs_twice_at_once_even_across_a_swap() {
    let mut rig = Rig::new(&[]);
    let running = rig.take();
    rig.poke();
    rig.assert_idle();
    rig.state.install(contract(&manifest(), None), (), None, rig.now);
    rig.assert_idle();
    rig.state.uninstall("widgets", rig.now);
    rig.state.install(contract(&manifest(), None), (), None, rig.now);
    rig.assert_idle();
    rig.conclude(running, Report::default());
    rig.take();
}

#[test]
fn a_renamed_controller_waits_for_its_predecessor() {
    let mut rig = Rig::new(&[]);
    let running = rig.take();
    let mut renamed = manifest();
    renamed["controllers"][0]["name"] = "other".into();
    rig.state.install(contract(&renamed, None), (), None, rig.now);
    rig.assert_idle();
    rig.conclude(running, Report::default());
    assert_eq!(rig.take().snapshot.controller(), "other");
}

#[test]
fn a_change_between_the_snapshot_and_its_first_read_runs_the_key_again() {
    let mut rig = Rig::new(&[]);
    let mut turn = rig.take();
    rig.put(&part("late", 1));
    assert!(parts(&mut turn).is_empty());
    rig.conclude(turn, Report::default());
    assert_eq!(parts(&mut rig.take()).len(), 1);
}

#[test]
fn a_relist_reports_what_vanished() {
    let mut rig = Rig::new(&[part("a", 1), part("b", 1)]);
    rig.run_idle();
    rig.list("Part", &[part("a", 1), part("b", 1)]);
    rig.assert_idle();
    rig.list("Part", &[part("a", 1)]);
    assert_eq!(parts(&mut rig.take()).len(), 1);
}

#[test]
fn a_trap_keeps_the_earlier_reads() {
    let mut rig = Rig::new(&[]);
    rig.run_idle();
    rig.calm_down();
    rig.poke();
    let trapped = rig.take();
    rig.state.subscribe(&trapped.snapshot, &trapped.turn, false, rig.now);
    rig.state.finish(&trapped.snapshot, trapped.turn, Conclusion { retry: true, ..Conclusion::default() }, rig.now);
    rig.assert_idle();
    rig.put(&part("a", 1));
    rig.take();
}

#[test]
fn a_snapshot_does_not_change_while_it_is_read() {
    let mut rig = Rig::new(&[part("a", 1), part("b", 1)]);
    let mut turn = rig.take();
    let before = parts(&mut turn);
    rig.put(&part("a", 2));
    rig.remove(&part("b", 1));
    rig.put(&part("c", 1));
    rig.state.subscribe(&turn.snapshot, &turn.turn, true, rig.now);
    assert_eq!(parts(&mut turn), before);
    assert_eq!(before.len(), 2);
}

#[test]
fn a_recording_gives_back_the_same_inputs() {
    let mut elsewhere = part("elsewhere", 1);
    elsewhere["metadata"]["labels"] = json!({});
    let mut rig = Rig::new(&[part("a", 1), elsewhere]);
    let mut remember = action(Effect::Remember(vec![1, 2]), &[]);
    remember.id = Some("memo".into());
    rig.run(Plan { actions: vec![remember], ..Plan::default() }, |_| unreachable!());
    rig.poke();
    let mut turn = rig.take();
    let inputs = |turn: &mut Turn| {
        let (parts, snapshot) = (parts(turn), &mut turn.snapshot);
        (parts, snapshot.target(), snapshot.memo().to_vec(), snapshot.outcomes(), snapshot.now_ms(), snapshot.seed())
    };
    let live = inputs(&mut turn);
    assert_eq!((live.0.len(), &live.2[..], live.3.len()), (1, &[1, 2][..], 1));

    let recording = Recording::of(&turn.snapshot);
    assert_eq!(recording.objects.len(), 2, "only what was read is saved");
    turn.snapshot = recording.snapshot(turn.snapshot.contract.clone()).unwrap();
    assert_eq!(inputs(&mut turn), live);
}

#[test]
fn a_plugin_sees_and_is_woken_by_only_its_own_fields() {
    let mut rig = Rig::new(&[]);
    let mut other = manifest();
    (other["name"], other["reads"][1]["fields"]) = ("other".into(), json!(["spec.colour"]));
    rig.state.stage(&"other".into(), vec![contract(&other, None)]);
    rig.list("Part", &[part("a", 1)]);
    let mut turn = rig.take();
    assert_eq!(parts(&mut turn)[0]["spec"], json!({"size": 1}));
    rig.conclude(turn, Report::default());

    rig.put(&object("Part", "a", json!({"size": 1, "colour": "blue"})));
    rig.assert_idle();
    rig.poke();
    assert_eq!(parts(&mut rig.take())[0]["metadata"]["resourceVersion"], "101", "the version is current all the same");
}

#[test]
fn wider_fields_need_a_relist_during_which_the_others_go_on() {
    let mut rig = Rig::new(&[part("a", 1), part("b", 1)]);
    rig.run_idle();
    let mut wider = manifest();
    (wider["name"], wider["reads"][1]["fields"]) = ("wider".into(), json!(["spec.colour"]));
    let wider = contract(&wider, None);
    rig.state.stage(&wider.name, vec![wider.clone()]);
    rig.begin_list("Part");
    let listed = vec![rig.trim(&part("a", 1), 100), rig.trim(&part("b", 1), 100)];

    rig.put(&part("a", 2));
    rig.remove(&part("b", 1));
    rig.run_idle();
    assert_eq!(rig.state.unsynced(&wider), [&kind("Part")]);
    rig.tell("Part", News::Listed(listed, 100));
    assert!(rig.state.unsynced(&wider).is_empty());

    rig.calm_down();
    rig.assert_idle();
    rig.poke();
    let sizes: Vec<_> = parts(&mut rig.take()).iter().map(|part| part["spec"]["size"].clone()).collect();
    assert_eq!(sizes, [2], "the older list must not undo what the watch has shown");
}

#[test]
fn leftovers_wake_the_key_of_their_missing_owner() {
    let mut manifest = manifest();
    manifest["controllers"][0]["wakeBy"] = json!([{"apiVersion": "example.com/v1", "kind": "Part", "by": "owner"}]);
    let mut leftover = part("a", 1);
    leftover["metadata"]["ownerReferences"] =
        json!([{"apiVersion": "example.com/v2", "kind": "Widget", "name": "gone", "uid": "u", "controller": true}]);
    let mut rig = Rig::with(contract(&manifest, None), &[leftover.clone()]);
    let mut due = rig.due();
    let keys: Vec<_> =
        due.iter_mut().map(|turn| (turn.snapshot.key().name.clone(), turn.snapshot.target().is_some())).collect();
    assert_eq!(keys, [("w".to_owned(), true), ("gone".to_owned(), false)]);
    due.into_iter().for_each(|turn| rig.conclude(turn, Report::default()));

    leftover["spec"]["size"] = 2.into();
    rig.put(&leftover);
    assert_eq!(rig.take().snapshot.key().name, "gone");
}

#[test]
fn a_filter_decides_what_is_queued_but_hides_no_target() {
    let mut manifest = manifest();
    manifest["controllers"][0]["filter"] =
        json!({"fields": [{"key": "spec.on", "operator": "one-of", "values": ["true"]}]});
    let mut rig = Rig::with(contract(&manifest, None), &[]);
    rig.assert_idle();
    rig.put(&object("Widget", "w", json!({"on": true})));
    rig.run_idle();
    rig.put(&object("Widget", "w", json!({"on": false})));
    let mut last = rig.take();
    assert!(last.snapshot.target().is_some());
    parts(&mut last);
    rig.conclude(last, Report::default());
    rig.poke();
    rig.put(&part("a", 1));
    rig.assert_idle();
}

#[test]
fn a_controller_without_a_target_runs_by_its_period() {
    let mut manifest = manifest();
    manifest["controllers"] = json!([{"name": "sweep", "periodMs": 20_000}]);
    let mut rig = Rig::with(contract(&manifest, None), &[]);
    rig.run_idle();
    assert_eq!(rig.state.next_due(rig.now), Some(rig.now + Duration::from_secs(20)));
    rig.pass(Duration::from_secs(20));
    assert_eq!(rig.take().snapshot.key().to_string(), "sweep");
}

#[test]
fn the_memo_is_lost_with_the_targets_uid_and_with_a_swap() {
    let remember = || Plan { actions: vec![action(Effect::Remember(vec![1]), &[])], ..Plan::default() };
    let mut rig = Rig::new(&[]);
    rig.run(remember(), |_| unreachable!());
    let mut namesake = object("Widget", "w", json!({}));
    namesake["metadata"]["uid"] = "another".into();
    rig.put(&namesake);
    let mut turn = rig.take();
    assert!(turn.snapshot.memo().is_empty());
    let (_, report) = execute(&mut turn, remember(), |_| unreachable!());
    rig.conclude(turn, report);
    rig.state.install(contract(&manifest(), None), (), None, rig.now);
    assert!(rig.take().snapshot.memo().is_empty());
}

#[test]
fn a_new_leader_acts_only_on_lists_begun_after_it_won() {
    let mut rig = Rig::new(&[]);
    rig.state.install(contract(&manifest(), None), (), Some(rig.now), rig.now);
    rig.assert_idle();
    assert_eq!(rig.state.overdue_feeds(rig.now), [rig.feed("Widget"), rig.feed("Part")].into());
    rig.list("Widget", &[object("Widget", "w", json!({}))]);
    rig.assert_idle();
    rig.list("Part", &[]);
    rig.take();
}
