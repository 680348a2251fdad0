//! What leaves for the API server, in which order, and what the plugin learns of it.

use serde_json::{Value, json};
use trimtab_core::api::{Effect, Inputs, Plan, Request, Verb};
use trimtab_core::execute::{PlannedRequest, Reply};

use crate::harness::*;

fn sent(requests: impl IntoIterator<Item = Request>) -> Vec<Value> {
    let (batches, _) = execute(&mut Harness::new(&[part("a", 1)]).take(), plan(requests), |_| stored(101));
    batches.concat().iter().map(body).collect()
}

fn status_patch() -> Request {
    on("status", request(Verb::MergePatch, reference("Widget", "w"), json!({"status": {"ok": true}})))
}

#[test]
fn writes_carry_the_uid_and_version_that_the_plan_was_based_on() {
    assert_eq!(sent([request(Verb::Delete, reference("Part", "a"), Value::Null)])[0]["preconditions"]["uid"], "uid-a");
    assert_eq!(sent([status_patch()])[0]["metadata"], json!({"uid": "uid-w", "resourceVersion": "100"}));
    let patch = |spec| request(Verb::MergePatch, reference("Part", "a"), json!({"spec": spec}));
    assert_eq!(sent([patch(json!({"size": 2}))])[0]["metadata"], json!({"uid": "uid-a"}));
    assert_eq!(sent([patch(json!({"tags": []}))])[0]["metadata"]["resourceVersion"], "100");
}

#[test]
fn only_what_was_checked_of_a_repeated_or_escaped_member_is_sent() {
    let text = r#"{"spec":{"gone":null},"metadata":{"\u0075id":"mine"},"spec":{"size":null,"size":2}}"#;
    let patch = Request { body: text.into(), ..request(Verb::MergePatch, reference("Part", "a"), Value::Null) };
    let (batches, _) = execute(&mut Harness::new(&[part("a", 1)]).take(), plan([patch]), |_| stored(101));
    assert_eq!(str::from_utf8(&batches[0][0].body).unwrap(), r#"{"metadata":{"uid":"uid-a"},"spec":{"size":2}}"#);
}

#[test]
fn creates_that_share_a_body_get_a_name_each() {
    let bodies = sent([generated_part(), generated_part()]);
    assert_eq!(bodies[0]["metadata"]["generateName"], bodies[1]["metadata"]["generateName"]);
    assert_ne!(bodies[0]["metadata"]["name"], bodies[1]["metadata"]["name"]);
}

#[test]
fn a_precondition_is_carried_from_one_write_of_an_object_to_the_next() {
    let label = request(Verb::MergePatch, reference("Widget", "w"), json!({"metadata": {"labels": {"a": "b"}}}));
    let versions: Vec<_> =
        sent([label, status_patch()]).iter().map(|body| body["metadata"]["resourceVersion"].clone()).collect();
    assert_eq!(versions, ["100", "101"]);
}

#[test]
fn replacing_status_sends_the_metadata_of_the_snapshot() {
    let replace =
        on("status", request(Verb::Replace, reference("Widget", "w"), json!({"metadata": {"labels": {"a": "b"}}})));
    assert_eq!(sent([replace])[0]["metadata"]["labels"], json!({"of": "w"}));
}

#[test]
fn a_failure_skips_what_comes_after_it_and_is_reported_next_time() {
    let options =
        json!({"tolerate": [404], "onFailure": {"reason": "Failed", "message": "{name}: {error}"}}).to_string();
    let delete = |name| {
        Effect::Request(Request {
            options: options.clone(),
            ..request(Verb::Delete, reference("Part", name), Value::Null)
        })
    };
    let mut actions = vec![
        action(Effect::Confirm(reference("Widget", "w"), Some("uid-w".into())), &[]),
        action(Effect::Request(generated_part()), &[0]),
        action(delete("a"), &[]),
        action(delete("b"), &[]),
        action(Effect::Remember(vec![1]), &[2]),
        action(Effect::Remember(vec![2]), &[3]),
    ];
    actions[1].id = Some("create".into());
    let server = |request: &PlannedRequest| match request.action {
        0 => Reply::Answer(200, json!({"metadata": {"uid": "a namesake's"}}).to_string()),
        2 => refused(404, "NotFound"),
        3 => refused(403, "{name}"),
        _ => unreachable!(),
    };
    let mut harness = Harness::new(&[part("a", 1), part("b", 1)]);
    let mut work = harness.take();
    let (_, report) = execute(&mut work, Plan { actions, ..Plan::default() }, server);
    assert_eq!(report.events.iter().map(|event| &*event.message).collect::<Vec<_>>(), ["b: it is {name}"]);
    harness.conclude(work, report);

    harness.poke();
    let next = harness.take().snapshot;
    assert_eq!(next.memo(), [1]);
    let outcomes = next.outcomes().into_iter().map(|json| serde_json::from_str::<Value>(&json).unwrap());
    let outcomes: Vec<_> =
        outcomes.map(|outcome| json!([outcome["index"], outcome["state"], outcome["status"]["code"]])).collect();
    assert_eq!(outcomes, [json!([0, "failed", 409]), json!([1, "skipped", null]), json!([3, "failed", 403])]);
}

#[test]
fn an_apply_is_left_out_while_its_body_and_fields_stay_as_they_were() {
    let mut harness = Harness::new(&[]);
    let mut applies = |change: Option<Value>, size: u32| {
        harness.calm_down();
        change.iter().for_each(|object| harness.put(object));
        harness.poke();
        let mut result = part("a", size);
        result["metadata"]["resourceVersion"] = (harness.version + 1).to_string().into();
        let apply = request(Verb::Apply, reference("Part", "a"), json!({"spec": {"size": size}}));
        let sent = harness.run(plan([apply]), |_| Reply::Answer(200, result.to_string()));
        sent.iter().for_each(|request| assert_eq!(request.field_manager, "trimtab/widgets/widget/ns/w"));
        sent.iter().for_each(|_| harness.put(&result));
        sent.len()
    };
    assert_eq!(applies(None, 1), 1);
    assert_eq!(applies(None, 1), 0);
    assert_eq!(applies(Some(object("Part", "a", json!({"size": 1, "tags": ["of others"]}))), 1), 0);
    assert_eq!(applies(Some(part("a", 9)), 1), 1, "an edit is repaired");
    assert_eq!(applies(None, 2), 1, "a new body is sent");
}

#[test]
fn an_apply_subscribes_to_its_object() {
    let mut harness = Harness::new(&[part("a", 1)]);
    let mut work = harness.take();
    let (_, report) =
        execute(&mut work, plan([request(Verb::Apply, reference("Part", "a"), json!({}))]), |_| stored(100));
    harness.conclude(work, report);
    harness.assert_idle();
    harness.remove(&part("a", 1));
    harness.take();
}

#[test]
fn a_refusal_never_quotes_a_secret() {
    let mut secret = request(Verb::MergePatch, reference("Secret", "s"), json!({"data": {"key": "hunter2"}}));
    secret.object.kind.api_version = "v1".into();
    let quoting = Reply::Answer(422, json!({"reason": "Invalid", "message": "Invalid value: hunter2"}).to_string());
    let (_, report) = execute(&mut Harness::new(&[]).take(), plan([secret]), |_| quoting.clone());
    let failure = format!("{:?}", report.failures[0]);
    assert!(failure.contains("Invalid") && !failure.contains("hunter2"), "{failure}");
}

#[test]
fn bodies_are_escaped_as_go_escapes_them() {
    let create = request(Verb::Create, reference("Part", "b"), json!({"spec": "a && b"}));
    let (batches, _) = execute(&mut Harness::new(&[]).take(), plan([create]), |_| stored(101));
    assert!(String::from_utf8_lossy(&batches[0][0].body).contains(r#""a \u0026\u0026 b""#));
}
