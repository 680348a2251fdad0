//! A key does not run again until the cache shows its writes.

use std::time::Duration;

use serde_json::{Value, json};
use trimtab_core::cache::News;
use trimtab_core::plan::{Request, Verb};
use trimtab_core::wait::PATIENCE;
use trimtab_core::wire::Reply;

use crate::rig::*;

fn resize() -> Request {
    request(Verb::MergePatch, reference("Part", "a"), json!({"spec": {"size": 2}}))
}

/// Runs one request, lets others change the Widget, and checks that the key is held all the same.
fn held_after(request: Request, replies: &[Reply]) -> Rig {
    let mut rig = Rig::new(&[part("a", 1)]);
    let mut replies = replies.iter().cloned();
    rig.run(plan([request]), |_| replies.next().unwrap());
    assert_eq!(replies.next(), None, "every reply should have been asked for");
    rig.version = 101;
    rig.poke();
    rig.pass(Duration::from_secs(3600));
    rig.assert_idle();
    rig
}

#[test]
fn a_key_waits_for_the_watch_to_pass_its_write_whatever_the_lag() {
    let mut rig = held_after(resize(), &[stored(104)]);
    rig.put(&part("b", 1));
    rig.assert_idle();
    rig.put(&part("a", 2));
    rig.take();
}

#[test]
fn a_wait_outlives_a_swap() {
    let mut rig = held_after(resize(), &[stored(104)]);
    rig.state.install(contract(&manifest(), None), (), None, rig.now);
    rig.assert_idle();
    rig.tell("Part", News::Bookmark(104));
    rig.take();
}

#[test]
fn a_delete_without_a_version_waits_for_the_uid_to_vanish() {
    let status = Reply::Answer(200, json!({"kind": "Status", "metadata": {}}).to_string());
    let mut rig = held_after(request(Verb::Delete, reference("Part", "a"), Value::Null), &[status]);
    rig.put(&part("a", 5));
    rig.assert_idle();
    rig.remove(&part("a", 5));
    rig.take();
}

#[test]
fn lifting_the_last_finalizer_waits_although_the_reply_has_the_old_version() {
    let metadata = json!({"resourceVersion": "100", "deletionTimestamp": "2026-01-01T00:00:00Z"});
    let mut rig = held_after(resize(), &[Reply::Answer(200, json!({"metadata": metadata}).to_string())]);
    rig.remove(&part("a", 1));
    rig.take();
}

#[test]
fn a_reply_that_says_nothing_is_followed_by_a_live_read() {
    let evict = on("eviction", request(Verb::Create, reference("Part", "a"), json!({})));
    for (request, reply) in [(evict, Reply::Answer(201, "{}".into())), (resize(), Reply::Lost("cut".into()))] {
        let mut rig = held_after(request, &[reply, stored(103)]);
        rig.put(&part("a", 2));
        rig.take();
    }
}

#[test]
fn a_conflict_waits_for_the_cache_to_move_on() {
    let conditional = Request { options: json!({"ifUnchanged": true}).to_string(), ..resize() };
    let mut rig = held_after(conditional, &[refused(409, "Conflict")]);
    rig.put(&part("a", 1));
    let made_up = request(Verb::MergePatch, reference("Part", "a"), json!({"metadata": {"resourceVersion": "1"}}));
    let (_, report) = execute(&mut rig.take(), plan([made_up]), |_| refused(409, "Conflict"));
    assert_eq!(report.waits, [], "a plugin must not be able to force relists at will");
}

#[test]
fn an_overdue_wait_forces_a_relist_and_only_a_later_one_ends_it() {
    let mut rig = Rig::new(&[part("a", 1)]);
    rig.begin_list("Part");
    rig.run(plan([resize()]), |_| Reply::Lost("cut".into()));
    rig.tell("Part", News::Listed(vec![rig.trim(&part("a", 1), 100)], 100));
    assert!(rig.state.overdue_feeds(rig.now).is_empty());
    rig.pass(PATIENCE);
    rig.assert_idle();
    assert_eq!(rig.state.overdue_feeds(rig.now), [rig.feed("Part")].into());
    rig.list("Part", &[part("a", 1)]);
    rig.pass(Duration::from_secs(1));
    rig.take();
}

#[test]
fn writes_to_unwatched_kinds_are_not_waited_for() {
    let mut secret = request(Verb::Create, reference("Secret", "s"), json!({}));
    secret.object.kind.api_version = "v1".into();
    let mut rig = Rig::new(&[]);
    rig.run(plan([secret]), |_| stored(999));
    rig.poke();
    rig.take();
}

#[test]
fn a_keys_own_writes_do_not_bypass_its_back_off_but_those_of_others_do() {
    let mut rig = Rig::new(&[part("a", 1)]);
    let reply = |verb| if verb == Verb::Create { refused(403, "Forbidden") } else { stored(101) };
    rig.run(plan([resize(), generated_part()]), |request| reply(request.verb));
    rig.put(&part("a", 2));
    rig.assert_idle();
    rig.put(&part("a", 3));
    rig.take();
}

#[test]
fn a_key_that_never_converges_is_slowed_and_the_field_is_named() {
    let mut rig = Rig::new(&[part("a", 0)]);
    let mut rounds = 0;
    while rig.state.next_due(rig.now).is_some_and(|due| due <= rig.now) && rounds < 100 {
        rounds += 1;
        let next = rig.version + 1;
        rig.run(plan([request(Verb::MergePatch, reference("Part", "a"), json!({"spec": {"size": rounds}}))]), |_| {
            stored(next)
        });
        rig.put(&part("a", rounds));
    }
    assert_eq!(rounds, 33);
    assert_eq!(rig.state.take_slowed()[0].cause, "spec.size of Part ns/a keeps changing");
}

#[test]
fn a_fight_over_a_field_is_slowed_too() {
    let mut rig = Rig::new(&[part("a", 1)]);
    for _ in 0..33 {
        let next = rig.version + 1;
        rig.run(plan([resize()]), |_| stored(next));
        rig.put(&part("a", 2));
        rig.put(&part("a", 1));
        rig.calm_down();
    }
    rig.assert_idle();
    assert_eq!(rig.state.take_slowed().len(), 1);
}
