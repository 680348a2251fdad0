//! Nothing outside the grant is seen, and nothing unseen is destroyed.

use std::time::Duration;

use serde_json::{Value, json};
use trimtab_core::check::check;
use trimtab_core::inputs::Inputs;
use trimtab_core::names::Key;
use trimtab_core::plan::{Request, Verb};
use trimtab_core::report::Report;
use trimtab_core::snapshot::Moment;

use crate::rig::*;

fn sent(parts: &[Value], request: Request) -> Value {
    let mut manifest = manifest();
    let binding =
        json!({"apiVersion": "example.com/v1", "kind": "Part", "subresource": "binding", "verbs": ["create"]});
    manifest["writes"].as_array_mut().unwrap().push(binding);
    let mut turn = Rig::with(contract(&manifest, None), parts).take();
    body(&execute(&mut turn, plan([request]), |_| stored(101)).0[0][0])
}

fn create(subresource: &str, body: Value) -> Request {
    on(subresource, request(Verb::Create, reference("Part", "a"), body))
}

#[test]
fn a_namespace_that_leaves_the_grant_is_neither_run_nor_shown_although_it_stays_cached() {
    let mut manifest = manifest();
    manifest["controllers"][0]["periodMs"] = 1000.into();
    for is_running in [false, true] {
        let mut rig = Rig::with(contract(&manifest, Some(&["ns", "other"])), &[]);
        let mut running = Some(rig.take());
        running.take_if(|_| !is_running).into_iter().for_each(|turn| rig.conclude(turn, Report::default()));
        rig.state.install(contract(&manifest, Some(&["other"])), (), None, rig.now);
        running.into_iter().for_each(|turn| rig.conclude(turn, Report::default()));

        rig.pass(Duration::from_secs(2));
        rig.poke();
        rig.assert_idle();
        assert_eq!((rig.state.next_due(rig.now), rig.state.loads(rig.now)[0].keys), (None, 0));
        let moment = Moment { now_ms: 0, seed: [0; 32] };
        assert_eq!(rig.state.peek("widgets", "widget", Key::parse("ns/w"), moment).unwrap().1.target(), None);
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
    let refusal = check(plan([create("eviction", json!({}))]), &mut Rig::new(&[]).take().snapshot).unwrap_err();
    assert!(refusal.to_string().contains("not in the snapshot"), "{refusal}");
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
