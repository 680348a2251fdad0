//! The actions that are extensions.

use std::time::Duration;

use serde_json::{Value, json};
use trimtab_core::api::{Grant, Inputs, Key, Plan};
use trimtab_core::cache::Object;
use trimtab_core::execute::{CacheSync, Reply, Report, confirm_terminating};
use trimtab_core::json::FieldSet;
use trimtab_core::reconcile::{Recording, ResolvedPlugin, Snapshot};
use trimtab_core::validate::ExtensionCall;

use crate::any_kind::{collector, owned, running};
use crate::harness::*;

fn about(kind: &str, members: Value) -> Value {
    let mut argument = json!({"apiVersion": "example.com/v1", "kind": kind, "namespace": "ns"});
    argument.as_object_mut().unwrap().extend(members.as_object().unwrap().clone());
    argument
}

fn snapshot(manifest: &Value, namespaces: Option<&[&str]>, objects: &[Value]) -> Snapshot {
    let (memo, outcomes, unreadable, empty) = Default::default();
    let (controller, key, objects) =
        ("collector".into(), Key::default(), objects.iter().map(Value::to_string).collect());
    let recording = Recording { controller, key, clock_and_seed: CLOCK, memo, outcomes, objects, unreadable, empty };
    recording.snapshot(resolved(manifest, namespaces)).unwrap()
}

#[test]
fn an_extension_stays_within_the_manifest_and_the_grant() {
    let mut manifest = collector();
    manifest["writes"]
        .as_array_mut()
        .unwrap()
        .push(json!({"apiVersion": "example.com/v1", "kind": "*", "verbs": ["query"]}));
    let query = |members: Value| {
        let mut argument = about("", members);
        argument.as_object_mut().unwrap().remove("kind");
        argument
    };
    for (name, argument, words) in [
        ("list", about("Part", json!({"fields": []})), ""),
        ("list", about("Part", json!({})), "limited to metadata"),
        ("list", about("Part", json!({"fields": ["spec"]})), "limited to metadata"),
        ("list", about("Part", json!({"fields": [], "fieldSelector": "spec.x=y"})), "more than metadata"),
        ("list", about("Part", json!({"fields": [], "namespace": "other"})), "does not give list"),
        ("list", about("Part", json!({"fields": [], "namespace": null})), "does not give list"),
        ("list", about("Part", json!({"fields": [], "limt": 1})), "unknown field `limt`"),
        ("list", about("Part", json!({"fields": [], "options": {"force": true}})), "does not go with"),
        ("list", about("../Part", json!({"fields": []})), "is not valid"),
        ("query", query(json!({"path": ["parts", "*", "load"]})), ""),
        ("query", query(json!({"path": ["namespaces", "other"], "namespace": null})), "does not give query"),
        ("query", query(json!({"path": [".."]})), "is not valid"),
        ("query", query(json!({"path": ["a/b"]})), "is not valid"),
        ("query", query(json!({"path": ["parts"], "parameters": {"watch": "1"}})), "cannot watch"),
        ("query", query(json!({"path": ["secrets"], "apiVersion": "v1"})), "does not ask for query"),
        ("review", about("Part", json!({"body": {}})), "does not ask for create"),
        ("sync", json!({"kinds": [kind("Part")], "namespace": "ns"}), ""),
        ("sync", json!({"kinds": [{"apiVersion": "*", "kind": "*"}], "namespace": "other"}), "does not give watch"),
        ("teleport", json!({}), "upgrade Trimtab"),
    ] {
        let refusal = check(extension(name, argument.clone()), &mut snapshot(&manifest, Some(&["ns"]), &[])).err();
        assert!(
            refusal.as_ref().map_or(words.is_empty(), |it| !words.is_empty() && it.contains(words)),
            "{argument}: {refusal:?}"
        );
    }
    manifest["writes"][1]["apiVersion"] = "v1".into();
    assert!(flaw(&manifest).contains("other than the core group"));
}

#[test]
fn a_collection_is_deleted_only_in_a_namespace_that_is_seen_and_confirmed_terminating() {
    let namespace = |uid: &str, time: Option<&str>| json!({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": "ns", "uid": uid, "deletionTimestamp": time}});
    let (staying, going) = (namespace("u", None), namespace("u", Some("2020-01-01T00:00:00Z")));
    let checked = |objects: &[Value]| {
        check(extension("delete-collection", about("Part", json!({}))), &mut snapshot(&collector(), None, objects))
    };
    assert!(checked(&[]).unwrap_err().contains("as being deleted") && checked(std::slice::from_ref(&staying)).is_err());
    assert_eq!(checked(std::slice::from_ref(&going)).unwrap().deletions(), 1);

    let confirmed = |live: &Value| confirm_terminating(&reference("Namespace", "ns"), "u", &live.to_string()).is_ok();
    assert_eq!(
        [&going, &staying, &namespace("later", Some("2020-01-01T00:00:00Z"))].map(confirmed),
        [true, false, false]
    );
}

#[test]
fn only_a_404_for_the_object_or_another_uid_confirms_that_it_is_gone() {
    let not_found = json!({"reason": "NotFound", "message": "no", "details": {"name": "missing"}});
    let live = |uid: &str| Reply::Answer(200, json!({"metadata": {"uid": uid}}).to_string());
    for (reply, is_gone) in [
        (Reply::Answer(404, not_found.to_string()), true),
        (live("a-namesake"), true),
        (live("uid-missing"), false),
        (refused(404, "NotFound"), false),
        (refused(500, "InternalError"), false),
        (Reply::NotSent("no such kind".into()), false),
    ] {
        let confirm = extension("confirm-gone", about("Widget", json!({"name": "missing", "uid": "uid-missing"})));
        let (_, report) = execute(&mut running(&collector()).take(), confirm, |_| reply.clone());
        assert_eq!(report.failures.is_empty(), is_gone, "{reply:?}");
    }
}

#[test]
fn an_owner_that_was_seen_being_deleted_needs_no_request_even_after_its_kind_is_gone() {
    let mut harness = running(&collector());
    harness.remove(&owned("Widget", "w", &[]));
    harness.serve(&["Part"]);
    let mut work = harness.due().remove(0);
    for (members, requests) in [(json!({"uid": "uid-w"}), 0), (json!({"uid": "other"}), 1)] {
        let mut argument = about("Widget", members);
        argument["name"] = "w".into();
        let (sent, _) = execute(&mut work, extension("confirm-gone", argument), |_| refused(404, "NotFound"));
        assert_eq!(sent.len(), requests);
    }
}

#[test]
fn an_answer_wakes_its_key_at_once_and_what_is_no_list_is_a_failure() {
    let page = json!({"metadata": {"continue": "next"}, "items": [owned("Part", "p", &[])]}).to_string();
    for (wake, body, is_due) in [(true, &*page, true), (false, &*page, false), (true, "<html>", false)] {
        let mut harness = running(&collector());
        let mut work = harness.take();
        let list = extension("list", about("Part", json!({"fields": [], "options": {"wake": wake}})));
        let (_, report) = execute(&mut work, list, |_| Reply::Answer(200, body.to_owned()));
        assert_eq!(report.failures.len(), usize::from(body != page));
        harness.conclude(work, report);
        let due = harness.due();
        assert_eq!(due.len(), usize::from(is_due));
        for work in due {
            let answer = serde_json::from_str::<Value>(&work.snapshot.outcomes()[0]).unwrap()["object"].take();
            assert_eq!((&answer["continue"], &answer["items"][0]["kind"]), (&json!("next"), &json!("Part")));
            assert!(!answer.to_string().contains("hush"), "{answer}");
        }
    }
}

/// Plans a `sync` of every kind, and returns the views that it names.
fn sync_views(work: &mut Work) -> Vec<usize> {
    let sync: Plan = extension("sync", json!({"kinds": [{"apiVersion": "*", "kind": "*"}], "namespace": "ns"}));
    let (sent, _) = execute(work, sync, |_| Reply::Answer(200, String::new()));
    let Some(ExtensionCall::Sync { views }) = sent[0][0].extension.as_deref() else { panic!("{sent:?}") };
    views.clone()
}

#[test]
fn after_a_sync_the_key_waits_until_the_cache_shows_what_was_listed() {
    let mut harness = running(&collector());
    let mut work = harness.take();
    let views = sync_views(&mut work);
    let sync = CacheSync { snapshot: &work.snapshot, views: &views, namespace: Some("ns") };
    let mut report = Report::default();
    for list in sync.lists(Some(&discovery(&["Widget", "Part"]))).unwrap() {
        // The Part p is gone, and the Widget new has come.
        let listed = match &*list.collection.kind.kind {
            "Part" => vec![("stray", 100)],
            _ => vec![("w", 100), ("new", 102)],
        };
        let object = |(name, version): &(&str, u32)| {
            let json = json!({"metadata": {"namespace": "ns", "name": name, "resourceVersion": version.to_string()}});
            Object::parse(&json.to_string(), &FieldSet::whole()).unwrap()
        };
        report.expectations.extend(sync.expectations(&list, &Vec::from_iter(listed.iter().map(object))));
    }
    harness.conclude(work, report);
    let awaiting = |harness: &Harness| harness.state.queue_stats(harness.now)[0].awaiting;
    harness.pass(Duration::from_secs(1));
    harness.remove(&owned("Part", "p", &["w"]));
    assert_eq!(awaiting(&harness), 1);
    harness.put(&owned("Widget", "new", &[]));
    assert_eq!(awaiting(&harness), 0);
}

#[test]
fn a_sync_of_every_kind_fails_while_one_is_unreadable_or_not_yet_known() {
    let mut harness = running(&collector());
    harness.serve(&["Widget", "Part", "Gauge"]);
    let mut work = harness.take();
    let views = sync_views(&mut work);
    let sync = CacheSync { snapshot: &work.snapshot, views: &views, namespace: Some("ns") };
    let code = |kinds: &[&str]| sync.lists(Some(&discovery(kinds))).err().map(|error| error.code);
    assert_eq!(
        [code(&["Widget", "Part", "Gauge"]), code(&["Widget", "Part", "Gauge", "Dial"])],
        [Some(503), Some(409)]
    );
}

#[test]
fn a_plugin_signs_only_with_a_key_that_it_asks_for_and_is_granted() {
    let mut manifest = collector();
    manifest["signingKeys"] = json!(["own"]);
    let certificate = json!({"request": "", "notBefore": 0, "notAfter": 1});
    for (argument, words) in [
        (json!({"key": "own", "token": {}}), ""),
        (json!({"key": "own", "certificate": certificate}), ""),
        (json!({"key": "other", "token": {}}), "does not ask for that key"),
        (json!({"key": "own"}), "either `certificate` or `token`"),
        (json!({"key": "own", "token": {}, "certificate": certificate}), "either `certificate` or `token`"),
    ] {
        let refusal = check(extension("sign", argument), &mut snapshot(&manifest, None, &[])).err().unwrap_or_default();
        assert!(refusal.contains(words) && refusal.is_empty() == words.is_empty(), "{refusal}");
    }
    let plugin = resolved(&manifest, None);
    let grant = Grant { signing_keys: vec!["other".into()], ..plugin.grant.clone() };
    let refused = ResolvedPlugin::new("p", plugin.manifest.clone(), grant, String::new(), plugin.limits);
    assert!(refused.unwrap_err().to_string().contains("the signing key own"));
}
