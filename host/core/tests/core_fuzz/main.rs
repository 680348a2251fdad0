//! Fuzzes what the core reads from plugins and from the API server.

#[allow(dead_code, reason = "the other tests use the rest")]
#[path = "../core_decisions/harness.rs"]
mod harness;
mod mutate;
mod pruning;

use std::sync::Arc;

use serde_json::{Value, json};
use trimtab_core::api::{
    Action, Effect, Filter, Grant, Inputs, Key, Limits, ObjectRef, Plan, Query, Request, Verb, parse_manifest,
    validate_segment,
};
use trimtab_core::execute::Reply;
use trimtab_core::json::{FieldPath, FieldSet, count_values};
use trimtab_core::reconcile::ResolvedPlugin;

use crate::harness::*;
use crate::mutate::fuzz;

#[test]
fn a_field_path_is_printed_as_it_is_read() {
    let seeds =
        ["spec.nodeName", "status.conditions[type=Ready].status", "metadata.annotations[\"a.b/c\"]", "a['b'].c"];
    fuzz(&seeds, 20_000, |text| {
        let Ok(path) = FieldPath::parse(text) else { return false };
        assert_eq!(FieldPath::parse(&path.to_string()).as_ref(), Ok(&path));
        assert!(FieldSet::of([path.clone()]).sees(&path));
        true
    });
}

#[test]
fn values_are_never_counted_too_few() {
    fn count(value: &Value) -> usize {
        let members = value.as_object().into_iter().flat_map(|members| members.values());
        1 + members.chain(value.as_array().into_iter().flatten()).map(count).sum::<usize>()
    }
    fuzz(&[r#"{"a":[1,[],{"b":"x,[\"{\\"}],"c\\":{}}"#], 5_000, |text| {
        let Ok(value) = serde_json::from_str::<Value>(text) else { return false };
        assert!(count_values(text) >= count(&value) && count_values(&value.to_string()) <= 2 * count(&value));
        true
    });
}

#[test]
fn a_manifest_is_refused_or_runs() {
    let mut rich = manifest();
    let filter = json!({"fields": [{"key": "spec.size", "operator": "one-of", "values": ["1"]}]});
    rich["controllers"][0]["wakeBy"] =
        json!([{"apiVersion": "example.com/v1", "kind": "Part", "by": {"label": "of"}, "filter": filter}]);
    rich["controllers"][0]["retry"] = json!({"initialMs": 5, "maxMs": 1000});
    rich["controllers"][0]["periodMs"] = 1000.into();
    fuzz(&[&manifest().to_string(), &rich.to_string()], 2_000, |text| {
        let Ok(manifest) = parse_manifest(text) else { return false };
        assert_eq!(parse_manifest(&json!(manifest).to_string()).as_ref(), Ok(&manifest));
        let grant = Grant::asked_by(&manifest);
        let Ok(plugin) = ResolvedPlugin::new("fuzzed", manifest, grant, "{}".into(), Limits::default()) else {
            return false;
        };
        if ["Widget", "Part"].iter().all(|name| plugin.views.iter().any(|view| *view.kind() == kind(name))) {
            let mut harness = Harness::with(Arc::new(plugin), &[part("a", 1)]);
            harness.due().into_iter().for_each(|work| harness.conclude(work, Default::default()));
            harness.put(&part("a", 2));
        }
        true
    });
}

/// A snapshot whose plugin is granted the namespace `ns`, in a cluster that has another.
fn granted_work() -> Work {
    let mut foreign = part("foreign", 1);
    foreign["metadata"]["namespace"] = "other".into();
    Harness::with(resolved(&manifest(), Some(&["ns"])), &[part("a", 1), foreign]).take()
}

#[test]
fn a_query_finds_nothing_outside_the_grant() {
    let seed = json!({
        "labels": [{"key": "of", "operator": "one-of", "values": ["w"]}, {"key": "x", "operator": "absent"}],
        "fields": [{"key": "spec.slots.id", "operator": "none-of", "values": ["1"]}, {"key": "controller.uid", "operator": "absent"}],
    });
    let snapshot = granted_work().snapshot;
    fuzz(&[&seed.to_string()], 3_000, |text| {
        let Ok(Filter { labels, fields }) = serde_json::from_str(text) else { return false };
        let Ok(found) = snapshot.clone().select(kind("Part"), Query { namespace: None, labels, fields }) else {
            return false;
        };
        assert!(!found.concat().contains("foreign") && !found.concat().contains("colour"));
        true
    });
}

/// A body or options that are a string stand for that very text, so that they can be malformed.
fn plan_of(text: &str) -> Option<Plan> {
    let text_of = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let action = |entry: &Value| {
        let request = Request {
            verb: serde_json::from_value(entry["verb"].clone()).ok()?,
            object: ObjectRef { kind: kind(entry["kind"].as_str()?), key: Key::parse(entry["key"].as_str()?) },
            subresource: entry["part"].as_str().map(str::to_owned),
            body: text_of(&entry["body"]),
            options: text_of(&entry["options"]),
        };
        let after = serde_json::from_value(entry["after"].clone()).unwrap_or_default();
        Some(Action { effect: Effect::Request(request), after, id: entry["id"].as_str().map(str::to_owned) })
    };
    let entries: Vec<Value> = serde_json::from_str(text).ok()?;
    Some(Plan { actions: entries.iter().map(action).collect::<Option<_>>()?, ..Plan::default() })
}

const PLANS: [&str; 4] = [
    r#"[{"verb": "create", "kind": "Part", "key": "ns/", "id": "new", "body": {"metadata": {"generateName": "w-"}},
         "options": {"tolerate": [409, "Gone"], "onFailure": {"reason": "Failed", "message": "{name}: {error}"}}},
        {"verb": "delete", "kind": "Part", "key": "ns/a", "after": [0], "options": {"gracePeriodSeconds": 0}}]"#,
    r#"[{"verb": "json-patch", "kind": "Part", "key": "ns/a", "body": [{"op": "move", "from": "/spec/tags/0", "path": "/spec/size"}]},
        {"verb": "strategic-patch", "kind": "Part", "key": "ns/a", "body": "{\"spec\": {\"tags\": [{\"$patch\": \"delete\"}]}}"}]"#,
    r#"[{"verb": "apply", "kind": "Part", "key": "ns/a", "id": "a", "body": {"metadata": {"name": "a", "namespace": "ns"}, "spec": {"size": 1}}},
        {"verb": "merge-patch", "kind": "Widget", "key": "ns/w", "part": "status", "body": {"status": {"n": 1}}, "after": [0]}]"#,
    r#"[{"verb": "replace", "kind": "Widget", "key": "ns/w", "part": "status", "body": {"metadata": {"uid": "u"}, "status": {"a": [1]}}},
        {"verb": "get", "kind": "Part", "key": "ns/b", "id": "b"}]"#,
];

#[test]
fn no_request_of_an_accepted_plan_leaves_the_grant_or_names_another_object() {
    let mut work = granted_work();
    let pristine = work.snapshot.clone();
    fuzz(&PLANS, 5_000, |text| {
        let Some(plan) = plan_of(text) else { return false };
        assert_eq!(plan.difference(&plan, true), None);
        work.snapshot = pristine.clone();
        if check(plan.clone(), &mut work.snapshot).is_err() {
            return false;
        }
        execute(&mut work, plan, |request| {
            let Key { namespace, name } = &request.object.key;
            // The applier refuses a namespaced kind without a namespace.
            assert!(namespace.as_deref().is_none_or(|namespace| namespace == "ns"));
            validate_segment("name", name).unwrap();
            if request.verb != Verb::Get {
                let sent = body(request);
                assert!(sent["metadata"]["name"].as_str().is_none_or(|claimed| claimed.is_empty() || claimed == name));
                assert!(request.verb != Verb::Delete || sent["preconditions"]["uid"] == "uid-a");
            }
            stored(200)
        });
        true
    });
}

#[test]
fn any_reply_ends_a_plan() {
    let seeds = [
        r#"{"metadata": {"name": "a", "uid": "u", "resourceVersion": "7", "deletionTimestamp": "t", "finalizers": ["f"], "managedFields": []}}"#,
        r#"{"kind": "Status", "reason": "AlreadyExists", "message": "m", "details": {"name": "a", "causes": [{"reason": "Gone"}]}}"#,
    ];
    fuzz(&seeds, 500, |text| {
        for (plan, code) in [(0, 201), (0, 409), (1, 404), (3, 200), (3, 500)] {
            let mut replies = 0;
            execute(&mut granted_work(), plan_of(PLANS[plan]).unwrap(), |_| {
                replies += 1;
                assert!(replies < 20);
                Reply::Answer(code, text.to_owned())
            });
        }
        serde_json::from_str::<Value>(text).is_ok()
    });
}
