//! Nothing outside the grant is seen, and nothing unseen is destroyed.

use std::time::Duration;

use serde_json::{Value, json};
use trimtab_core::api::{Inputs, Key, Request, Verb};
use trimtab_core::execute::Report;
use trimtab_core::reconcile::ClockAndSeed;

use crate::harness::*;

fn sent(parts: &[Value], request: Request) -> Value {
    let mut manifest = manifest();
    let binding =
        json!({"apiVersion": "example.com/v1", "kind": "Part", "subresource": "binding", "verbs": ["create"]});
    manifest["writes"].as_array_mut().unwrap().push(binding);
    let mut work = Harness::with(resolved(&manifest, None), parts).take();
    body(&execute(&mut work, plan([request]), |_| stored(101)).0[0][0])
}

fn create(subresource: &str, body: Value) -> Request {
    on(subresource, request(Verb::Create, reference("Part", "a"), body))
}

#[test]
fn a_namespace_that_leaves_the_grant_is_neither_run_nor_shown_although_it_stays_cached() {
    let mut manifest = manifest();
    manifest["controllers"][0]["periodMs"] = 1000.into();
    for is_running in [false, true] {
        let mut harness = Harness::with(resolved(&manifest, Some(&["ns", "other"])), &[]);
        let mut running = Some(harness.take());
        running.take_if(|_| !is_running).into_iter().for_each(|work| harness.conclude(work, Report::default()));
        harness.state.install(resolved(&manifest, Some(&["other"])), (), None, harness.now);
        running.into_iter().for_each(|work| harness.conclude(work, Report::default()));

        harness.pass(Duration::from_secs(2));
        harness.poke();
        harness.assert_idle();
        assert_eq!((harness.state.next_due(harness.now), harness.state.queue_stats(harness.now)[0].keys), (None, 0));
        let clock_and_seed = ClockAndSeed { now_ms: 0, monotonic_ms: 0, seed: [0; 32] };
        assert_eq!(
            harness.state.peek("widgets", "widget", Key::parse("ns/w"), clock_and_seed).unwrap().1.target(),
            None
        );
    }
}

#[test]
fn an_eviction_and_a_binding_carry_the_uid_that_was_seen() {
    for options in [Value::Null, json!({"preconditions": {"uid": ""}}), json!({"preconditions": 1}), json!([])] {
        let eviction = sent(&[part("a", 1)], create("eviction", json!({"deleteOptions": options})));
        assert_eq!(eviction["deleteOptions"]["preconditions"]["uid"], "uid-a", "{options}");
    }
    let patient = sent(&[part("a", 1)], create("eviction", json!({"deleteOptions": {"gracePeriodSeconds": 9}})));
    assert_eq!(patient["deleteOptions"], json!({"gracePeriodSeconds": 9, "preconditions": {"uid": "uid-a"}}));
    assert_eq!(sent(&[part("a", 1)], create("binding", json!({})))["metadata"]["uid"], "uid-a");
}

#[test]
fn what_is_not_in_the_snapshot_is_evicted_only_by_its_uid() {
    let refusal = check(plan([create("eviction", json!({}))]), &mut Harness::new(&[]).take().snapshot).unwrap_err();
    assert!(refusal.contains("not in the snapshot"), "{refusal}");
    let options = json!({"preconditions": {"uid": "read-live"}});
    assert_eq!(sent(&[], create("eviction", json!({"deleteOptions": options})))["deleteOptions"], options);
}

#[test]
fn a_delete_names_a_policy_unless_the_objects_finalizers_do() {
    let policy = |finalizer: &str, options: Value| {
        let mut part = part("a", 1);
        part["metadata"]["finalizers"] = json!([finalizer]);
        let delete =
            Request { options: options.to_string(), ..request(Verb::Delete, reference("Part", "a"), Value::Null) };
        sent(&[part], delete)["propagationPolicy"].clone()
    };
    assert_eq!(policy("example.com/other", json!({})), "Background");
    assert_eq!(policy("orphan", json!({})), Value::Null);
    assert_eq!(policy("foregroundDeletion", json!({})), Value::Null);
    assert_eq!(policy("orphan", json!({"propagationPolicy": "Background"})), "Background");
}
