//! Selectors, namespaces, quiet fields and optional kinds.

use serde_json::{Value, json};
use trimtab_core::api::{Inputs, Key, ObjectRef, ReadError, Verb};
use trimtab_core::execute::{Reply, Report};

use crate::harness::*;

fn with_parts(members: Value) -> Value {
    let mut manifest = manifest();
    manifest["reads"][1].as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    manifest
}

fn started(members: Value, parts: &[Value]) -> Harness {
    let mut harness = Harness::bare(resolved(&with_parts(members), None));
    harness.serve(&["Widget", "Part"]);
    harness.list("Widget", &[object("Widget", "w", json!({}))]);
    harness.list("Part", parts);
    harness
}

#[test]
fn a_selector_becomes_the_watchs_parameters_and_text_stays_text() {
    let labels = json!([one_of("b", "x"), {"key": "a", "operator": "absent"}]);
    let fields = json!([{"key": "spec.colour", "operator": "none-of", "values": ["a,b=c\\"]}]);
    let harness = started(json!({"selector": {"labels": labels, "fields": fields}, "namespaces": ["ns"]}), &[]);
    let watch = harness.watch("Part");
    let parameters = [("labelSelector", "!a,b=x".to_owned()), ("fieldSelector", r"spec.colour!=a\,b\=c\\".to_owned())];
    assert_eq!((watch.collection.parameters(), watch.namespace), (parameters.to_vec(), Some("ns".to_owned())));

    let several = json!({"key": "spec.colour", "operator": "one-of", "values": ["a", "b"]});
    for selector in [
        json!({"labels": [one_of("a", "x,b=y")]}),
        json!({"labels": [one_of("a,b", "x")]}),
        json!({"fields": [several]}),
    ] {
        assert!(flaw(&with_parts(json!({"selector": selector}))).contains("does not fit a selector"), "{selector}");
    }
}

#[test]
fn a_read_outside_its_namespaces_is_an_error() {
    let elsewhere = ObjectRef { kind: kind("Part"), key: Key::new(Some("other"), "a") };
    let read = started(json!({"namespaces": ["ns"]}), &[]).take().snapshot.get(elsewhere);
    assert!(matches!(read, Err(ReadError::NotGranted(..))), "{read:?}");
}

#[test]
fn a_write_is_waited_for_only_as_far_as_the_selector_will_show_it() {
    // The object, its colour afterwards, and whether the watch has anything to deliver.
    for (name, colour, waits) in [("new", "blue", false), ("new", "red", true), ("a", "blue", true)] {
        let mut harness = started(json!({"selector": {"fields": [one_of("spec.colour", "red")]}}), &[part("a", 1)]);
        let mut written = object("Part", name, json!({"colour": colour}));
        written["metadata"]["resourceVersion"] = "101".into();
        let patch = plan([request(Verb::MergePatch, reference("Part", name), json!({"spec": {"colour": colour}}))]);
        let sent = harness.run(patch, |_| Reply::Answer(200, written.to_string()));
        assert!(sent[0].wants_object);
        let awaiting = |harness: &Harness| harness.state.queue_stats(harness.now)[0].awaiting;
        assert_eq!(awaiting(&harness), usize::from(waits), "{name} {colour}");
        if colour == "red" {
            harness.put(&written)
        } else {
            harness.remove(&written)
        }
        assert_eq!(awaiting(&harness), 0);
    }
}

#[test]
fn a_quiet_field_is_seen_but_wakes_nothing() {
    let mut harness = started(json!({"quiet": ["spec.colour"]}), &[part("a", 1)]);
    harness.run_idle();
    harness.calm_down();
    harness.put(&object("Part", "a", json!({"size": 1, "colour": "blue"})));
    harness.assert_idle();
    harness.put(&object("Part", "a", json!({"size": 2, "colour": "blue"})));
    assert_eq!(parts(&mut harness.take())[0]["spec"], json!({"size": 2, "colour": "blue"}));
}

#[test]
fn a_plugin_runs_without_an_optional_kind_whose_readers_are_woken_as_it_comes_and_goes() {
    let mut harness = Harness::bare(resolved(&with_parts(json!({"optional": true})), None));
    harness.serve(&["Widget"]);
    assert_eq!(harness.state.demand().len(), 1);
    harness.list("Widget", &[object("Widget", "w", json!({}))]);
    let read = |harness: &mut Harness| {
        harness.calm_down();
        let mut work = harness.take();
        let read = work.snapshot.get(reference("Part", "a")).map(|found| found.is_some());
        harness.conclude(work, Report::default());
        read
    };
    assert_eq!(read(&mut harness), Err(ReadError::Unreadable(kind("Part"))));
    harness.serve(&["Widget", "Part"]);
    harness.list("Part", &[]);
    assert_eq!(read(&mut harness), Ok(false));
    harness.serve(&["Widget"]);
    assert_eq!(read(&mut harness), Err(ReadError::Unreadable(kind("Part"))));
}
