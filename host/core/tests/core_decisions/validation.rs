//! Nothing outside the grant, and nothing unseen is destroyed.

use serde_json::{Value, json};
use trimtab_core::api::{Effect, Grant, Inputs, Key, Limits, ObjectRef, Plan, Query, Request, Verb, parse_manifest};
use trimtab_core::reconcile::ResolvedPlugin;

use crate::harness::*;

fn granted_work() -> Work {
    let mut foreign = part("foreign", 1);
    foreign["metadata"]["namespace"] = "other".into();
    Harness::with(resolved(&manifest(), Some(&["ns"])), &[part("a", 1), foreign]).take()
}

#[track_caller]
fn assert_refused(request: Request, words: &str) {
    let cause = check(plan([generated_part(), request]), &mut granted_work().snapshot).unwrap_err();
    assert!(cause.starts_with("action 1 ") && cause.contains(words), "{cause}");
}

fn to_part(verb: Verb, body: Value) -> Request {
    request(verb, reference("Part", "a"), body)
}

#[test]
fn one_action_outside_the_grant_refuses_the_whole_plan() {
    let elsewhere = ObjectRef { kind: kind("Part"), key: Key::new(Some("other"), "b") };
    assert_refused(request(Verb::Create, elsewhere, json!({})), "the grant does not give create");
    assert_refused(request(Verb::Delete, reference("Widget", "w"), Value::Null), "does not ask for delete");
    assert_refused(request(Verb::Apply, reference("Widget", "w"), json!({})), "does not ask for create");
    assert_refused(on("status", to_part(Verb::MergePatch, json!({}))), "Part/status");
}

#[test]
fn nothing_can_be_smuggled_in_a_name_or_a_body() {
    for name in ["a/status", "a%2Fstatus", "..", "a\n"] {
        assert_refused(request(Verb::MergePatch, reference("Part", name), json!({})), "is not valid");
    }
    assert_refused(to_part(Verb::Create, json!({"metadata": {"namespace": "other"}})), "/metadata/namespace");
    assert_refused(to_part(Verb::Apply, json!({"kind": "Secret"})), "/kind");
    let annotate =
        request(Verb::MergePatch, reference("Widget", "w"), json!({"metadata": {"annotations": {"a": "b"}}}));
    check(plan([on("status", annotate)]), &mut granted_work().snapshot).expect("it may patch the Widget itself");
    let status = |verb, body| on("status", request(verb, reference("Gauge", "g"), body));
    assert_refused(status(Verb::MergePatch, json!({"metadata": {"labels": {"a": "b"}}})), "nothing but status");
    let relabel = json!([{"op": "add", "path": "/metadata/labels/a", "value": "b"}]);
    let mut status_only = manifest();
    status_only["writes"][1]["verbs"] = json!(["get"]);
    let relabel = on("status", request(Verb::JsonPatch, reference("Widget", "w"), relabel));
    let cause =
        check(plan([relabel]), &mut Harness::with(resolved(&status_only, None), &[]).take().snapshot).unwrap_err();
    assert!(cause.contains("nothing but status"), "{cause}");
}

#[test]
fn what_is_seen_in_part_cannot_be_overwritten() {
    assert_refused(to_part(Verb::Replace, part("a", 2)), "sees only part");
    assert_refused(to_part(Verb::MergePatch, json!({"spec": {"slots": [{"id": 1}]}})), "overwrites spec.slots");
    assert_refused(to_part(Verb::MergePatch, json!({"spec": null})), "overwrites spec,");
    assert_refused(to_part(Verb::StrategicPatch, json!({"spec": {"$patch": "replace"}})), "overwrites spec,");
    assert_refused(
        to_part(Verb::JsonPatch, json!([{"op": "remove", "path": "/spec/slots/0"}])),
        "overwrites spec.slots",
    );
    assert_refused(request(Verb::Delete, reference("Part", "unseen"), Value::Null), "not in the snapshot");
    check(
        plan([to_part(Verb::MergePatch, json!({"spec": {"tags": ["x"], "colour": "blue"}}))]),
        &mut granted_work().snapshot,
    )
    .unwrap();
}

#[test]
fn malformed_actions_are_refused_with_their_cause() {
    assert_refused(Request { body: "{".into(), ..to_part(Verb::Create, json!({})) }, "not valid JSON");
    assert_refused(Request { body: "[".repeat(100_000), ..to_part(Verb::JsonPatch, json!({})) }, "not valid JSON");
    assert_refused(to_part(Verb::Create, json!({"metadata": 1})), "must be JSON objects");
    assert_refused(Request { options: r#"{"tolerat":[404]}"#.into(), ..generated_part() }, "unknown field `tolerat`");
    let refusal = |effect, after| {
        check(Plan { actions: vec![action(effect, after)], ..Plan::default() }, &mut granted_work().snapshot)
    };
    assert!(refusal(Effect::Remember(vec![]), &[0]).unwrap_err().contains("not an earlier one"));
    assert!(refusal(Effect::Extension("fly".into(), "{}".into()), &[]).unwrap_err().contains("extension fly"));
}

#[test]
fn an_undeclared_or_ungranted_read_is_an_error_not_an_absence() {
    let snapshot = &mut granted_work().snapshot;
    assert!(snapshot.get(reference("Gadget", "g")).unwrap_err().to_string().contains("does not declare"));
    let at = |namespace| ObjectRef { kind: kind("Part"), key: Key::new(namespace, "foreign") };
    assert!(snapshot.get(at(Some("other"))).unwrap_err().to_string().contains("does not give watch"));
    assert!(snapshot.get(at(None)).unwrap_err().to_string().contains("has namespaces"));
    let by_colour = Query { fields: vec![one_of("spec.colour", "red")], ..Query::default() };
    assert!(snapshot.select(kind("Part"), by_colour).unwrap_err().to_string().contains("not declared"));
    assert_eq!(snapshot.select(kind("Part"), Query::default()).unwrap().len(), 1);
}

#[test]
fn a_manifest_that_asks_for_more_than_its_grant_is_refused_with_the_difference() {
    let granted = Grant::asked_by(&parse_manifest(&manifest().to_string()).unwrap());
    let mut greedy = manifest();
    greedy["reads"].as_array_mut().unwrap().push(json!({"apiVersion": "v1", "kind": "Secret"}));
    greedy["writes"][1]["verbs"] = json!(["patch", "delete"]);
    let greedy = parse_manifest(&greedy.to_string()).unwrap();
    let cause =
        ResolvedPlugin::new("widgets", greedy, granted, "{}".into(), Limits::default()).unwrap_err().to_string();
    assert!(cause.contains("grant: delete on Widget.example.com; watch on Secret."), "{cause}");
}
