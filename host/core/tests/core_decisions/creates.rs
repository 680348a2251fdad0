//! A create of unknown outcome never yields a second object.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::json;
use trimtab_core::api::{Request, Verb};
use trimtab_core::cache::WatchEvent;
use trimtab_core::execute::{PlannedRequest, Reply};

use crate::harness::*;

fn names(requests: &[PlannedRequest]) -> Vec<String> {
    let creates = requests.iter().filter(|request| request.verb == Verb::Create);
    creates.map(|request| body(request)["metadata"]["name"].as_str().unwrap().to_owned()).collect()
}

/// One create that gets this reply, while a live read does not find its object.
fn create_unseen(harness: &mut Harness, reply: Reply) -> String {
    let server =
        |request: &PlannedRequest| if request.verb == Verb::Get { refused(404, "NotFound") } else { reply.clone() };
    let name = names(&harness.run(plan([generated_part()]), server)).remove(0);
    harness.pass(Duration::from_secs(600));
    name
}

#[test]
fn an_unsettled_create_lends_its_name_until_it_is_settled() {
    let mut harness = Harness::new(&[]);
    let first = create_unseen(&mut harness, refused(504, "Timeout"));
    assert!(first.starts_with("w-") && first.len() == 7);
    assert_eq!(create_unseen(&mut harness, Reply::Lost("cut".into())), first);
    // A full quota may be the first attempt's doing, so it settles nothing.
    assert_eq!(create_unseen(&mut harness, refused(403, "Forbidden")), first);
    harness.state.install(resolved(&manifest(), None), (), None, harness.now);

    let server = |request: &PlannedRequest| match request.verb {
        Verb::Create if request.object.key.name == first => refused(409, "AlreadyExists"),
        _ => stored(101),
    };
    let sent = names(&harness.run(plan([generated_part(), generated_part()]), server));
    assert_eq!((sent.len(), &sent[0]), (2, &first));
    assert_ne!(sent[1], first);
    harness.pass(Duration::from_secs(600));
    harness.tell("Part", WatchEvent::Bookmark(101));
    harness.assert_idle();
}

#[test]
fn a_create_that_a_live_read_finds_has_succeeded() {
    let mut harness = Harness::new(&[]);
    let server =
        |request: &PlannedRequest| if request.verb == Verb::Get { stored(101) } else { Reply::Lost("cut".into()) };
    let (_, report) = execute(&mut harness.take(), plan([generated_part()]), server);
    assert!(report.failures.is_empty() && !report.expectations.is_empty());
}

#[test]
fn a_name_that_the_plugin_has_seen_is_not_lent() {
    let mut harness = Harness::new(&[]);
    let first = create_unseen(&mut harness, refused(504, "Timeout"));
    harness.put(&part(&first, 1));
    assert_ne!(create_unseen(&mut harness, stored(102)), first);
}

#[test]
fn a_plain_refusal_lends_no_name() {
    let mut harness = Harness::new(&[]);
    assert_ne!(create_unseen(&mut harness, refused(403, "Forbidden")), create_unseen(&mut harness, stored(101)));
}

#[test]
fn a_clash_of_fresh_names_is_not_a_failure() {
    let mut replies = [refused(409, "AlreadyExists"), stored(101)].into_iter();
    let (batches, report) =
        execute(&mut Harness::new(&[]).take(), plan([generated_part()]), |_| replies.next().unwrap());
    assert_eq!(BTreeSet::from_iter(names(&batches.concat())).len(), 2);
    assert!(report.failures.is_empty());
}

#[test]
fn creates_start_slowly_and_stop_at_a_failed_batch() {
    let sizes = |allowed: usize| {
        let server =
            |request: &PlannedRequest| if request.action < allowed { stored(101) } else { refused(403, "Forbidden") };
        let (batches, _) = execute(&mut Harness::new(&[]).take(), plan(vec![generated_part(); 20]), server);
        batches.iter().map(Vec::len).collect::<Vec<_>>()
    };
    assert_eq!(sizes(20), [1, 2, 4, 8, 5]);
    assert_eq!(sizes(4), [1, 2, 4]);
    assert_eq!(sizes(0), [1]);
}

/// A generated create for one place, as a Pod is for a Node.
fn part_for(place: &str) -> Request {
    let metadata = json!({"generateName": "w-", "labels": {"of": "w", "place": place}});
    request(Verb::Create, reference("Part", ""), json!({"metadata": metadata}))
}

/// The names that creates for these places get. Each has this reply, and a live read finds nothing.
fn names_for(harness: &mut Harness, places: &[&str], reply: Reply) -> Vec<String> {
    let server =
        |request: &PlannedRequest| if request.verb == Verb::Get { refused(404, "NotFound") } else { reply.clone() };
    let sent = names(&harness.run(plan(places.iter().map(|place| part_for(place))), server));
    harness.pass(Duration::from_secs(600));
    sent
}

#[test]
fn an_unsettled_name_is_kept_for_the_create_with_its_body() {
    let mut harness = Harness::new(&[]);
    let late = names_for(&mut harness, &["b"], refused(504, "Timeout"));
    assert_eq!(names_for(&mut harness, &["a", "b", "c"], stored(101))[1], late[0]);
}

#[test]
fn a_name_that_is_unsettled_with_two_bodies_proves_neither() {
    let mut harness = Harness::new(&[]);
    let late = names_for(&mut harness, &["a"], refused(504, "Timeout"));
    assert_eq!(names_for(&mut harness, &["b"], refused(504, "Timeout")), late);
    // What exists may be the one for `b`, so `b` must wait until the plugin has seen it.
    let server =
        |request: &PlannedRequest| if request.verb == Verb::Get { stored(101) } else { refused(409, "AlreadyExists") };
    assert_eq!(names(&harness.run(plan([part_for("a"), part_for("b")]), server)), late);
}

#[test]
fn a_named_create_that_came_and_went_unseen_is_not_repeated() {
    let create = |size: u32| plan([request(Verb::Create, reference("Part", "a"), json!({"spec": {"size": size}}))]);
    let lose = |request: &PlannedRequest| match request.verb {
        Verb::Get => refused(404, "NotFound"),
        _ => Reply::Lost("cut".into()),
    };
    // The name of what came and went, whether it did so during the run, the size in the repeat, and whether that is sent.
    for (name, is_early, size, is_sent) in
        [("a", false, 1, false), ("a", true, 1, false), ("b", false, 1, true), ("a", false, 2, true)]
    {
        let come_and_go = |harness: &mut Harness| {
            harness.put(&part(name, 1));
            harness.remove(&part(name, 1));
        };
        let mut harness = Harness::new(&[]);
        let mut work = harness.take();
        parts(&mut work);
        harness.state.subscribe(&work.snapshot, &work.in_flight, true, harness.now);
        let (_, report) = execute(&mut work, create(1), lose);
        is_early.then(|| come_and_go(&mut harness));
        harness.conclude(work, report);
        (!is_early).then(|| come_and_go(&mut harness));
        harness.pass(Duration::from_secs(600));
        assert_eq!(names(&harness.run(create(size), lose)).len(), usize::from(is_sent), "{name} {is_early} {size}");
        // A plugin that wants it again gets it.
        harness.pass(Duration::from_secs(600));
        assert_eq!(names(&harness.run(create(size), lose)), ["a"]);
    }
}
