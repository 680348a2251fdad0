//! Wildcard reads, keys of any kind, and dangling owners.

use serde_json::{Value, json};
use trimtab_core::api::{Inputs, Key, Kind, ObjectRef, Plan, Query, ReadError, Verb};
use trimtab_core::cache::{UNREADABLE_AFTER, WatchEvent};
use trimtab_core::coordinator::OPTIONAL_PATIENCE;
use trimtab_core::execute::{Reply, Report};
use trimtab_core::reconcile::Recording;

use crate::harness::*;

pub fn collector() -> Value {
    let any = json!({"apiVersion": "*", "kind": "*"});
    json!({
        "manifestVersion": 1, "name": "collector", "version": "1",
        "reads": [{"apiVersion": "*", "kind": "*", "fields": ["metadata.annotations[\"named\"]"]}],
        "writes": [{"apiVersion": "*", "kind": "*", "verbs": ["get", "list", "patch", "delete", "deletecollection"]}],
        "controllers": [{"name": "collector", "target": any, "danglingOwners": true}],
    })
}

pub fn owned(kind: &str, name: &str, owners: &[&str]) -> Value {
    let mut object = object(kind, name, json!({"secret": "hush"}));
    let reference = |owner: &&str| json!({"apiVersion": "example.com/v9", "kind": "Widget", "name": owner, "uid": format!("uid-{owner}")});
    object["metadata"]["ownerReferences"] = owners.iter().map(reference).collect();
    object["metadata"]["annotations"] = json!({"named": "seen", "other": "hush"});
    object
}

/// With the Widget `w`, its Part `p`, and the Part `stray` whose owner is missing.
pub fn running(manifest: &Value) -> Harness {
    let mut harness = Harness::bare(resolved(manifest, None));
    harness.serve(&["Widget", "Part"]);
    harness.list("Part", &[owned("Part", "p", &["w"]), owned("Part", "stray", &["missing"])]);
    harness.assert_idle();
    harness.list("Widget", &[owned("Widget", "w", &[])]);
    harness
}

fn run_all(harness: &mut Harness) -> Vec<String> {
    harness.calm_down();
    let due = harness.due();
    let mut names: Vec<_> = due.iter().map(|work| work.snapshot.key().name.to_string()).collect();
    due.into_iter().for_each(|work| harness.conclude(work, Report::default()));
    names.sort();
    names
}

fn keys(harness: &Harness) -> usize {
    harness.state.queue_stats(harness.now)[0].keys
}

fn dependents_of(uid: &str) -> Query {
    Query { fields: vec![one_of("metadata.ownerReferences.uid", uid)], ..Query::default() }
}

const P: &str = "Part.v1.example.com/p";
const STRAY: &str = "Part.v1.example.com/stray";

#[test]
fn only_objects_with_a_dangling_owner_are_keys_and_each_is_forgotten_once_it_has_none() {
    let mut harness = running(&collector());
    assert_eq!((run_all(&mut harness), keys(&harness)), (vec![STRAY.to_owned()], 1));
    harness.put(&owned("Part", "q", &["w"]));
    harness.put(&owned("Part", "stray", &["w"]));
    assert_eq!((run_all(&mut harness), keys(&harness)), (vec![STRAY.to_owned()], 0));
}

#[test]
fn dependents_run_when_their_owner_is_deleted_is_replaced_or_begins_to_go() {
    for (member, value) in [("", ""), ("uid", "a-namesake"), ("deletionTimestamp", "2020-01-01T00:00:00Z")] {
        let mut harness = running(&collector());
        harness.put(&owned("Widget", "second", &["stray", "w"]));
        run_all(&mut harness);
        let mut owner = owned("Widget", "w", &[]);
        owner["metadata"][member] = value.into();
        if member.is_empty() {
            harness.remove(&owner)
        } else {
            harness.put(&owner)
        }
        assert_eq!(run_all(&mut harness), [P, "Widget.v1.example.com/second"], "{member}");
    }
}

#[test]
fn a_wildcard_shows_only_metadata_also_in_the_answer_to_a_live_read() {
    let mut work = running(&collector()).take();
    let other_version = ObjectRef { kind: Kind::new("example.com/v2", "Part"), key: Key::new(Some("ns"), "p") };
    let found = work.snapshot.select(Kind::new("*", "*"), dependents_of("uid-w")).unwrap();
    assert_eq!(found, [work.snapshot.get(other_version).unwrap().unwrap()]);
    for json in [&found[0], &work.snapshot.target().unwrap()] {
        assert!(json.contains("seen") && json.contains(r#""kind":"Part""#) && !json.contains("hush"), "{json}");
    }

    let mut harness = running(&collector());
    let (mut work, mut get) = (harness.take(), plan([request(Verb::Get, reference("Widget", "w"), Value::Null)]));
    get.actions[0].id = Some("it".into());
    let (_, report) = execute(&mut work, get, |_| Reply::Answer(200, owned("Widget", "w", &[]).to_string()));
    harness.conclude(work, report);
    let outcomes =
        harness.state.peek("collector", "collector", Key::new(Some("ns"), STRAY), CLOCK).unwrap().1.outcomes();
    assert!(outcomes[0].contains("seen") && !outcomes[0].contains("hush"), "{outcomes:?}");
}

#[test]
fn a_wildcard_may_not_ask_for_more_than_metadata() {
    let last_applied = r#"metadata.annotations["kubectl.kubernetes.io/last-applied-configuration"]"#;
    for fields in
        [json!(null), json!(["spec"]), json!(["metadata"]), json!(["metadata.annotations"]), json!([last_applied])]
    {
        for member in ["fields", "quiet"].into_iter().filter(|member| *member == "fields" || fields.is_array()) {
            let mut manifest = collector();
            manifest["reads"][0][member] = fields.clone();
            assert!(flaw(&manifest).contains("limited to metadata"), "{fields}");
        }
    }
    for verb in ["create", "update"] {
        let mut manifest = collector();
        manifest["writes"][0]["verbs"] = json!([verb]);
        assert!(flaw(&manifest).contains("may be used only for"), "{verb}");
    }
}

#[test]
fn a_grant_for_some_namespaces_keeps_a_wildcard_from_cluster_scoped_objects() {
    let mut harness = Harness::bare(resolved(&collector(), Some(&["ns"])));
    harness.serve(&["Part", "Region"]);
    assert_eq!(Vec::from_iter(harness.state.demand().into_keys()), [kind("Part").into()]);
    harness.list("Part", &[owned("Part", "stray", &["missing"])]);
    let region = ObjectRef { kind: kind("Region"), key: Key::new(None, "r") };
    let refusal =
        check(plan([request(Verb::MergePatch, region, json!({}))]), &mut harness.take().snapshot).unwrap_err();
    assert!(refusal.contains("the grant does not give patch"), "{refusal}");
}

#[test]
fn a_kind_that_fails_stops_no_other_and_reads_as_an_error_until_it_is_back() {
    let mut harness = running(&collector());
    run_all(&mut harness);
    harness.tell("Widget", WatchEvent::Failed("down".into()));
    harness.pass(UNREADABLE_AFTER);
    harness.tell("Widget", WatchEvent::Failed("down".into()));
    assert_eq!(harness.state.failing_kinds("collector"), [kind("Widget")]);
    let mut due = harness.due();
    assert_eq!(due.len(), 2, "the owner of p is unknown now");
    assert_eq!(due[0].snapshot.get(reference("Widget", "w")), Err(ReadError::Unreadable(kind("Widget"))));
    due.into_iter().for_each(|work| harness.conclude(work, Report::default()));
    harness.tell("Widget", WatchEvent::Recovered);
    assert_eq!((run_all(&mut harness), keys(&harness)), (vec![P.to_owned(), STRAY.to_owned()], 1));
}

#[test]
fn a_kind_joins_without_running_other_keys_and_takes_its_own_along_when_it_leaves() {
    let mut harness = running(&collector());
    run_all(&mut harness);
    harness.serve(&["Widget", "Part", "Gauge"]);
    assert!(run_all(&mut harness).is_empty());
    harness.list("Gauge", &[owned("Gauge", "g", &["missing"])]);
    assert_eq!((run_all(&mut harness), keys(&harness)), (vec!["Gauge.v1.example.com/g".to_owned()], 2));
    harness.serve(&["Widget", "Part"]);
    assert_eq!((run_all(&mut harness), keys(&harness)), (vec![STRAY.to_owned()], 1));
}

#[test]
fn a_query_of_every_kind_is_woken_by_a_new_dependent_and_by_a_kind_that_joins_while_it_runs() {
    let mut harness = running(&collector());
    let ask = |harness: &mut Harness, meanwhile: fn(&mut Harness)| {
        harness.calm_down();
        let mut work = harness.take();
        work.snapshot.select(Kind::new("*", "*"), dependents_of("uid-w")).unwrap();
        meanwhile(harness);
        harness.conclude(work, Report::default());
    };
    ask(&mut harness, |harness| harness.put(&owned("Widget", "early", &["w"])));
    ask(&mut harness, |harness| {
        harness.serve(&["Widget", "Part", "Gauge"]);
        harness.list("Gauge", &[]);
    });
    ask(&mut harness, |_| {});
    harness.calm_down();
    harness.put(&owned("Gauge", "unrelated", &[]));
    harness.assert_idle();
    harness.put(&owned("Gauge", "g", &["w"]));
    harness.take();
}

#[test]
fn a_plugin_waits_only_so_long_for_a_kind_that_never_lists() {
    let mut harness = Harness::bare(resolved(&collector(), None));
    harness.serve(&["Widget", "Part"]);
    harness.list("Part", &[owned("Part", "p", &["w"])]);
    assert!(!harness.state.end_patience(harness.now) && !harness.state.is_running("collector"));
    harness.pass(OPTIONAL_PATIENCE);
    assert!(harness.state.end_patience(harness.now));
    assert_eq!(run_all(&mut harness), [P]);
}

#[test]
fn a_recording_gives_back_what_a_wildcard_found_did_not_find_and_could_not_read() {
    let mut harness = running(&collector());
    harness.serve(&["Widget", "Part", "Gauge"]);
    let mut work = harness.take();
    let reads = |inputs: &mut trimtab_core::reconcile::Snapshot| {
        let gets = ["Widget", "Gauge", "Unserved"].map(|kind| inputs.get(reference(kind, "absent")));
        (inputs.target(), gets, inputs.select(Kind::new("*", "*"), dependents_of("uid-w")))
    };
    let live = reads(&mut work.snapshot);
    assert!(live.0.is_some() && matches!(live.1, [Ok(None), Err(_), Err(_)]), "{live:?}");
    assert_eq!(reads(&mut Recording::of(&work.snapshot).snapshot(work.snapshot.plugin.clone()).unwrap()), live);
}

#[test]
fn discovery_is_read_as_objects_and_wakes_its_readers() {
    let resources = Kind::new("trimtab.dev/v1alpha1", "APIResource");
    let manifest = json!({"manifestVersion": 1, "name": "x", "version": "1", "reads": [resources], "controllers": [{"name": "x"}]});
    let mut harness = Harness::bare(resolved(&manifest, None));
    assert!(harness.state.needs_discovery() && harness.state.demand().is_empty());
    harness.assert_idle();
    let part = ObjectRef { kind: resources, key: Key::new(None, "Part.v1.example.com") };
    for (served, has_part) in [(&["Widget"][..], false), (&["Widget", "Part"], true)] {
        harness.serve(served);
        harness.calm_down();
        let mut work = harness.take();
        assert_eq!(work.snapshot.get(part.clone()).unwrap().is_some(), has_part);
        let (_, report) = execute(&mut work, Plan::default(), |_| unreachable!());
        harness.conclude(work, report);
    }
    harness.serve(&["Part"]);
    harness.calm_down();
    harness.assert_idle();
}

#[test]
fn a_candidate_still_gets_snapshots_after_it_is_staged_again() {
    let mut harness = running(&collector());
    let candidate = resolved(&collector(), None);
    harness.state.stage(&candidate.name, vec![resolved(&collector(), None)]);
    harness.calm_down();
    let work = harness.due().pop().unwrap();
    let snapshot = harness.state.snapshot_for(&candidate, &work.snapshot).expect("its kinds are cached");
    assert_eq!(snapshot.key().name, "Part.v1.example.com/stray");
}

#[test]
fn a_key_of_any_kind_is_forgotten_without_a_run_once_its_object_is_gone() {
    for moment in ["while it is queued", "while it runs", "after its run"] {
        let mut harness = running(&collector());
        let work = (moment != "while it is queued").then(|| harness.take());
        let (before, after) = if moment == "after its run" { (work, None) } else { (None, work) };
        before.into_iter().for_each(|work| harness.conclude(work, Report::default()));
        harness.remove(&owned("Part", "stray", &["missing"]));
        after.into_iter().for_each(|work| harness.conclude(work, Report::default()));
        assert!(moment != "while it runs" || keys(&harness) == 0, "it does not wait for its turn");
        assert_eq!((run_all(&mut harness), keys(&harness)), (vec![], 0), "{moment}");

        harness.put(&owned("Part", "stray", &["missing"]));
        assert_eq!(run_all(&mut harness), [STRAY], "{moment}");
    }
}

#[test]
fn a_wildcard_has_only_the_labels_that_it_declares() {
    for (field, has_it) in [("metadata.labels.other", false), ("metadata.labels.of", true), ("metadata.labels", true)] {
        let mut manifest = collector();
        manifest["reads"][0]["fields"] = json!([field]);
        let mut snapshot = running(&manifest).take().snapshot;
        assert_eq!(snapshot.target().unwrap().contains(r#""of":"w""#), has_it, "{field}");
        let query = Query { labels: vec![one_of("of", "w")], ..Query::default() };
        match snapshot.select(Kind::new("*", "*"), query) {
            Ok(found) => assert_eq!((found.len(), has_it), (3, true)),
            Err(error) => assert!(!has_it && error.to_string().contains("is not declared"), "{error}"),
        }
    }
}
