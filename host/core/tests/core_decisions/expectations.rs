//! A key does not run again until the cache shows its writes.

use std::time::Duration;

use serde_json::{Value, json};
use trimtab_core::api::{Request, Verb};
use trimtab_core::cache::WatchEvent;
use trimtab_core::execute::{PlannedRequest, RELIST_AFTER, Reply};

use crate::harness::*;

fn resize() -> Request {
    request(Verb::MergePatch, reference("Part", "a"), json!({"spec": {"size": 2}}))
}

/// Runs one request, lets others change the Widget, and checks that the key is held all the same.
fn held_after(request: Request, replies: &[Reply]) -> Harness {
    let mut harness = Harness::new(&[part("a", 1)]);
    let mut replies = replies.iter().cloned();
    harness.run(plan([request]), |_| replies.next().unwrap());
    assert_eq!(replies.next(), None, "every reply should have been asked for");
    harness.version = 101;
    harness.poke();
    harness.pass(Duration::from_secs(3600));
    harness.assert_idle();
    harness
}

#[test]
fn a_key_waits_for_the_watch_to_pass_its_write_whatever_the_lag() {
    let mut harness = held_after(resize(), &[stored(104)]);
    harness.put(&part("b", 1));
    harness.assert_idle();
    harness.put(&part("a", 2));
    harness.take();
}

#[test]
fn a_wait_outlives_a_swap() {
    let mut harness = held_after(resize(), &[stored(104)]);
    harness.state.install(resolved(&manifest(), None), (), None, harness.now);
    harness.assert_idle();
    harness.tell("Part", WatchEvent::Bookmark(104));
    harness.take();
}

#[test]
fn a_delete_without_a_version_waits_for_the_uid_to_vanish() {
    let status = Reply::Answer(200, json!({"kind": "Status", "metadata": {}}).to_string());
    let mut harness = held_after(request(Verb::Delete, reference("Part", "a"), Value::Null), &[status]);
    harness.put(&part("a", 5));
    harness.assert_idle();
    harness.remove(&part("a", 5));
    harness.take();
}

#[test]
fn lifting_the_last_finalizer_waits_although_the_reply_has_the_old_version() {
    let metadata =
        json!({"resourceVersion": "100", "deletionTimestamp": "2026-01-01T00:00:00Z", "deletionGracePeriodSeconds": 0});
    let mut harness = held_after(resize(), &[Reply::Answer(200, json!({"metadata": metadata}).to_string())]);
    harness.remove(&part("a", 1));
    harness.take();
}

#[test]
fn a_write_to_an_object_that_its_spec_holds_does_not_wait_for_it_to_vanish() {
    let metadata = json!({"resourceVersion": "103", "deletionTimestamp": "2026-01-01T00:00:00Z"});
    let reply = Reply::Answer(200, json!({"metadata": metadata}).to_string());
    let mut harness = held_after(resize(), &[reply.clone(), reply.clone()]);
    harness.put(&part("a", 2));
    harness.take();

    let mut harness = held_after(resize(), &[reply, refused(404, "NotFound")]);
    harness.put(&part("b", 1));
    harness.assert_idle();
    harness.remove(&part("a", 1));
    harness.take();
}

#[test]
fn a_missing_subresource_is_named_and_only_a_missing_object_is_waited_for() {
    let status = json!({"reason": "NotFound", "message": "widgets \"w\" not found", "details": {"name": "w"}});
    let not_found = Reply::Answer(404, status.to_string());
    let found = |uid: &str| Reply::Answer(200, json!({"metadata": {"uid": uid, "resourceVersion": "100"}}).to_string());
    for (live, words, waits) in [
        (found("uid-w"), "no status subresource", 0),
        (found("other"), "not found", 1),
        (not_found.clone(), "not found", 1),
    ] {
        let write = on("status", request(Verb::MergePatch, reference("Widget", "w"), json!({"status": {}})));
        let server =
            |request: &PlannedRequest| if request.subresource.is_some() { not_found.clone() } else { live.clone() };
        let (_, report) = execute(&mut Harness::new(&[]).take(), plan([write]), server);
        assert!(report.failures[0].to_string().contains(words), "{}", report.failures[0]);
        assert_eq!((report.failures[0].refusal.code, report.expectations.len()), (404, waits));
    }
}

#[test]
fn a_resource_version_may_have_128_bits() {
    let mut harness = Harness::new(&[part("a", 1)]);
    harness.version = u128::MAX - 2;
    harness.run(plan([resize()]), |_| stored(u128::MAX));
    harness.poke();
    harness.assert_idle();
    harness.put(&part("a", 2));
    assert_eq!(parts(&mut harness.take())[0]["metadata"]["resourceVersion"], u128::MAX.to_string());
}

#[test]
fn a_reply_that_says_nothing_is_followed_by_a_live_read() {
    let evict = on("eviction", request(Verb::Create, reference("Part", "a"), json!({})));
    for (request, reply) in [(evict, Reply::Answer(201, "{}".into())), (resize(), Reply::Lost("cut".into()))] {
        let mut harness = held_after(request, &[reply, stored(103)]);
        harness.put(&part("a", 2));
        harness.take();
    }
}

#[test]
fn a_conflict_waits_for_the_cache_to_move_on() {
    let conditional = Request { options: json!({"ifUnchanged": true}).to_string(), ..resize() };
    let mut harness = held_after(conditional, &[refused(409, "Conflict")]);
    harness.put(&part("a", 1));
    let made_up = request(Verb::MergePatch, reference("Part", "a"), json!({"metadata": {"resourceVersion": "1"}}));
    let (_, report) = execute(&mut harness.take(), plan([made_up]), |_| refused(409, "Conflict"));
    assert_eq!(report.expectations, [], "a plugin must not be able to force relists at will");
}

#[test]
fn an_overdue_wait_forces_a_relist_and_only_a_later_one_ends_it() {
    let mut harness = Harness::new(&[part("a", 1)]);
    harness.begin_list("Part");
    harness.run(plan([resize()]), |_| Reply::Lost("cut".into()));
    harness.tell("Part", WatchEvent::Listed(vec![harness.prune(&part("a", 1), 100)], 100));
    assert!(harness.state.overdue_watches(harness.now).is_empty());
    harness.pass(RELIST_AFTER);
    harness.assert_idle();
    assert_eq!(harness.state.overdue_watches(harness.now), [harness.watch("Part")].into());
    harness.list("Part", &[part("a", 1)]);
    harness.pass(Duration::from_secs(1));
    harness.take();
}

#[test]
fn writes_to_unwatched_kinds_are_not_waited_for() {
    let mut secret = request(Verb::Create, reference("Secret", "s"), json!({}));
    secret.object.kind.api_version = "v1".into();
    let mut harness = Harness::new(&[]);
    harness.run(plan([secret]), |_| stored(999));
    harness.poke();
    harness.take();
}

#[test]
fn a_keys_own_writes_do_not_bypass_its_back_off_but_those_of_others_do() {
    let mut harness = Harness::new(&[part("a", 1)]);
    let reply = |verb| if verb == Verb::Create { refused(403, "Forbidden") } else { stored(101) };
    harness.run(plan([resize(), generated_part()]), |request| reply(request.verb));
    harness.put(&part("a", 2));
    harness.assert_idle();
    harness.put(&part("a", 3));
    harness.take();
}

#[test]
fn a_key_that_never_converges_is_slowed_and_the_field_is_named() {
    let mut harness = Harness::new(&[part("a", 0)]);
    let mut rounds = 0;
    while harness.state.next_due(harness.now).is_some_and(|due| due <= harness.now) && rounds < 100 {
        rounds += 1;
        let next = harness.version + 1;
        harness
            .run(plan([request(Verb::MergePatch, reference("Part", "a"), json!({"spec": {"size": rounds}}))]), |_| {
                stored(next)
            });
        harness.put(&part("a", rounds));
    }
    assert_eq!(rounds, 33);
    assert_eq!(harness.state.take_slowed()[0].cause, "spec.size of Part ns/a keeps changing");
}

#[test]
fn a_fight_over_a_field_is_slowed_too() {
    let mut harness = Harness::new(&[part("a", 1)]);
    for _ in 0..33 {
        let next = harness.version + 1;
        harness.run(plan([resize()]), |_| stored(next));
        harness.put(&part("a", 2));
        harness.put(&part("a", 1));
        harness.calm_down();
    }
    harness.assert_idle();
    assert_eq!(harness.state.take_slowed().len(), 1);
}
