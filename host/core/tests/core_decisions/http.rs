//! HTTP requests: what a grant allows, and an exchange's way through the queue.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use trimtab_core::api::{Action, Effect, Inputs, Limits, Plan, is_allowed_address, parse_manifest};
use trimtab_core::execute::Reply;
use trimtab_core::reconcile::ResolvedPlugin;

use crate::harness::*;

const API: &str = "https://api.example.com/v1";

fn granted(asked: &str, rule: Value) -> Result<Arc<ResolvedPlugin>, String> {
    let mut manifest = manifest();
    manifest["http"] = json!([{"url": asked, "methods": ["GET", "POST"]}]);
    let mut grant = json!(resolved(&manifest, None).grant);
    grant["http"][0].as_object_mut().unwrap().extend(rule.as_object().unwrap().clone());
    let (manifest, grant) = (parse_manifest(&manifest.to_string()).unwrap(), serde_json::from_value(grant).unwrap());
    let limits = Limits { workers: 1, ..Limits::default() };
    ResolvedPlugin::new("widgets", manifest, grant, "{}".into(), limits).map(Arc::new).map_err(|it| it.to_string())
}

fn caller() -> Harness {
    Harness::with(granted(API, json!({})).unwrap(), &[])
}

fn post() -> Plan {
    extension("http", json!({"method": "POST", "url": API, "body": "it"}))
}

fn answer(status: u16) -> Reply {
    Reply::Answer(200, json!({"status": status, "headers": {}, "body": ""}).to_string())
}

#[track_caller]
fn assert_refused(result: Result<(), String>, words: &str, input: &dyn std::fmt::Display) {
    let cause = result.err().unwrap_or_default();
    assert!(cause.contains(words) && cause.is_empty() == words.is_empty(), "{input}: {cause:?}");
}

#[test]
fn a_url_is_allowed_only_if_every_reader_would_place_it_within_the_prefix() {
    let (outside, climbs) = ("does not ask for that method and URL", "decodes to, . or ..");
    let service = "http://*.*.svc:80/up";
    for (prefix, url, words) in [
        (API, API, ""),
        (API, "https://API.example.com:443/v1/a%2Fb/c..d?next=../x", ""),
        (API, "https://api.example.com/v10", outside),
        (API, "https://api.example.com//v1", outside),
        (API, "http://api.example.com/v1", outside),
        (API, "https://api.example.com:8443/v1", outside),
        (API, "https://api.example.com.other.test/v1", outside),
        (API, "https://api.example.com/v1/../admin", climbs),
        (API, "https://api.example.com/v1/%2e%2E/admin", climbs),
        (API, "https://api.example.com/v1/..%2fadmin", climbs),
        (API, "https://api.example.com/v1/%252e%252e%255cadmin", climbs),
        (API, "https://api.example.com/v1/..;x/admin", climbs),
        (API, "https://api.example.com/v1/%c0%ae%c0%ae/admin", climbs),
        (API, "https://api.example.com/v1/.\t./admin", "control character"),
        (API, "https://api.example.com\\@other.test/v1", "backslash"),
        (API, "https://api.example.com@other.test/v1", "plain host"),
        (API, "https://me@api.example.com/v1", "plain host"),
        (API, "https://api%2eexample.com/v1", "plain host"),
        (API, "file:///v1", "must start with"),
        ("https://*.example.com", "https://a.example.com/x", ""),
        ("https://*.example.com", "https://a.b.example.com/x", outside),
        (service, "http://db.ns.svc/up", ""),
        (service, "http://db.other.svc/up", outside),
    ] {
        let mut work = Harness::with(granted(prefix, json!({})).unwrap(), &[]).take();
        let checked = check(extension("http", json!({"method": "GET", "url": url})), &mut work.snapshot);
        assert_refused(checked.map(drop), words, &url);
    }
}

#[test]
fn a_plugin_sets_no_header_that_redirects_a_request_or_replaces_its_credentials() {
    let credentials = json!({"credentials": {"header": {"name": "X-Key", "value": {"file": "key"}}}});
    let mut work = Harness::with(granted(API, credentials).unwrap(), &[]).take();
    let reserved = "Host Transfer-Encoding X-Forwarded-Host X-HTTP-Method-Override Authorization x_key Accept-Encoding";
    let reserved = reserved.split(' ').map(|name| (name, "x", "only the host may set"));
    for (name, value, words) in reserved.chain([("Accept", "*/*", ""), ("Accept", "a\r\nHost: b", "is not valid")]) {
        let request = json!({"method": "GET", "url": API, "headers": {name: value}});
        assert_refused(check(extension("http", request), &mut work.snapshot).map(drop), words, &name);
    }
    let delete = extension("http", json!({"method": "DELETE", "url": API}));
    assert_refused(check(delete, &mut work.snapshot).map(drop), "does not ask for that method", &"DELETE");
}

#[test]
fn a_name_may_resolve_only_to_public_addresses_or_to_those_of_its_rule() {
    let is_allowed = |address: &str, range: Option<&str>| {
        is_allowed_address(address.parse().unwrap(), &Vec::from_iter(range.map(|range| range.parse().unwrap())))
    };
    let special = "169.254.169.254 127.0.0.1 0.0.0.0 10.0.0.1 172.31.0.1 192.168.0.1 100.100.100.200 168.63.129.16 \
        224.0.0.1 255.255.255.255 :: ::1 fe80::1 fd00:ec2::254 ff02::1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe \
        2002:a9fe:a9fe::";
    for address in special.split_whitespace() {
        assert!(!is_allowed(address, None), "{address}");
    }
    for address in ["1.2.3.4", "172.32.0.1", "::ffff:1.2.3.4", "2a00::1"] {
        assert!(is_allowed(address, None) && !is_allowed(address, Some("10.0.0.0/8")), "{address}");
    }
    assert!(is_allowed("::ffff:10.1.2.3", Some("10.0.0.0/8")));
}

#[test]
fn a_rule_that_cannot_work_or_gives_too_little_is_refused_at_load() {
    let basic = |password: Value| json!({"credentials": {"basic": {"username": {"text": "me"}, "password": password}}});
    let token = json!({"namespace": "ns", "name": "me", "audience": ""});
    for (rule, words) in [
        (json!({"url": "https://*.example.com/"}), ""),
        (basic(json!({"file": "password"})), ""),
        (json!({"url": format!("{API}/zones")}), "it asks to send GET, POST to"),
        (json!({"methods": ["GET"]}), "it asks to send GET, POST to"),
        (json!({"url": "https://*/"}), "not the last"),
        (json!({"addresses": ["10.0.0.1"]}), "no range"),
        (json!({"timeoutMs": 0}), "timeoutMs must be from 1"),
        (json!({"credentials": {}}), "exactly one member"),
        (json!({"credentials": {"serviceAccountToken": token}}), "needs an audience"),
        (basic(json!({"text": "hunter2"})), "cannot be given as text"),
        (basic(json!({"file": "/etc/shadow"})), "is not valid"),
    ] {
        assert_refused(granted(API, rule.clone()).map(drop), words, &rule);
    }
}

#[test]
fn a_request_keeps_its_idempotency_key_until_it_has_a_final_answer() {
    let mut harness = caller();
    let keys = [Reply::Lost("cut".into()), answer(503), answer(201), answer(201)].map(|reply| {
        let key = harness.run(post(), |_| reply.clone()).remove(0).idempotency_key.unwrap();
        harness.pass(Duration::from_secs(1));
        harness.poke();
        key
    });
    assert!(keys[0] == keys[1] && keys[1] == keys[2] && keys[2] != keys[3], "{keys:?}");
}

#[test]
fn a_key_that_waits_for_an_answer_holds_no_worker() {
    let mut harness = caller();
    let waiting = harness.take();
    harness.put(&object("Widget", "other", json!({})));
    harness.assert_idle();
    harness.state.park(&waiting.snapshot);
    assert_eq!(&*harness.take().snapshot.key().name, "other");
}

#[test]
fn a_step_of_an_exchange_runs_the_key_again_with_the_answers_that_it_keeps() {
    let step = |id: &str, keep: &[&str]| {
        let request = Action { id: Some(id.into()), ..post().actions.remove(0) };
        let next = action(Effect::Extension("continue".into(), json!({"keep": keep}).to_string()), &[]);
        Plan { actions: vec![request, next], ..Plan::default() }
    };
    let mut harness = caller();
    for plan in [step("a", &[]), step("b", &["a"]), step("c", &["a"])] {
        harness.run(plan, |_| answer(200));
        harness.calm_down();
    }
    let id = |outcome: &String| serde_json::from_str::<Value>(outcome).unwrap()["id"].take();
    assert_eq!(Vec::from_iter(harness.take().snapshot.outcomes().iter().map(id)), ["c", "a"]);
}
