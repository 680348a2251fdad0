//! One kind's watches as they fail and take over from each other, and its indexes.

use serde_json::{Value, json};
use trimtab_core::api::{Inputs, Query};
use trimtab_core::cache::{UNREADABLE_AFTER, WatchEvent, WatchId};
use trimtab_core::execute::Report;

use crate::harness::*;

fn other_plugin(part_fields: Value) -> Value {
    let mut other = manifest();
    (other["name"], other["reads"][1]["fields"]) = ("other".into(), part_fields);
    other
}

fn needed(harness: &Harness) -> Vec<Option<String>> {
    harness.state.demand()[&kind("Part").into()].watches.iter().cloned().collect()
}

fn sizes(harness: &mut Harness) -> Vec<Value> {
    harness.calm_down();
    harness.poke();
    let mut work = harness.take();
    let sizes = parts(&mut work).iter().map(|part| part["spec"]["size"].clone()).collect();
    harness.conclude(work, Report::default());
    sizes
}

/// A running plugin whose Parts come from a watch of `ns` alone.
fn in_one_namespace(parts: &[Value]) -> Harness {
    let mut harness = Harness::unsynced(resolved(&manifest(), Some(&["ns"])));
    let cluster_wide = harness.open("Part", Some("ns"));
    harness.state.close_watch(&cluster_wide, harness.now);
    harness.list("Widget", &[object("Widget", "w", json!({}))]);
    harness.list("Part", parts);
    harness.run_idle();
    harness
}

fn fail_for_long(harness: &mut Harness) {
    harness.tell("Part", WatchEvent::Failed("refused".into()));
    harness.pass(UNREADABLE_AFTER);
    harness.tell("Part", WatchEvent::Failed("refused".into()));
}

#[test]
fn deletions_that_share_a_resource_version_are_all_applied() {
    let expiring: Vec<_> = (0..50).map(|number| part(&format!("p{number}"), 1)).collect();
    let mut harness = Harness::new(&expiring);
    expiring.iter().for_each(|part| harness.tell("Part", WatchEvent::Deleted(harness.prune(part, 101))));
    assert_eq!(parts(&mut harness.take()), [Value::Null; 0]);
}

#[test]
fn a_refused_cluster_wide_watch_does_not_stop_the_plugin_of_one_namespace() {
    let mut harness = in_one_namespace(&[part("a", 1)]);
    let wide = resolved(&other_plugin(json!([])), None);
    harness.state.stage(&wide.name, vec![wide.clone()]);
    assert_eq!(needed(&harness), [None, Some("ns".into())]);
    let namespaced = harness.open("Part", None);
    harness.begin_list("Part");
    fail_for_long(&mut harness);
    harness.switch_to(namespaced);
    harness.assert_idle();

    harness.put(&part("a", 2));
    assert_eq!(sizes(&mut harness), [2]);
    assert_eq!((harness.state.unreadable(&wide), needed(&harness).len()), (Some("refused"), 2));
}

#[test]
fn a_cluster_wide_watch_takes_over_without_a_pause_and_without_going_back_in_time() {
    let mut harness = in_one_namespace(&[part("a", 1), part("b", 1)]);
    let wide = resolved(&other_plugin(json!(["spec.colour"])), None);
    let events = [(part("a", 2), 101), (part("a", 3), 102)];
    let pruned_narrowly = events.clone().map(|(part, version)| harness.prune(&part, version));
    harness.state.stage(&wide.name, vec![wide.clone()]);
    let namespaced = harness.open("Part", None);
    harness.begin_list("Part");
    harness.state.handle(&namespaced, pruned_narrowly.map(WatchEvent::Applied), harness.now);
    harness.state.handle(&namespaced, [WatchEvent::Deleted(harness.prune(&part("b", 1), 103))], harness.now);
    harness.run_idle();

    harness.tell(
        "Part",
        WatchEvent::Listed(vec![harness.prune(&part("a", 1), 100), harness.prune(&part("b", 1), 100)], 100),
    );
    assert_eq!(needed(&harness), [None]);
    harness.state.close_watch(&namespaced, harness.now);
    harness.calm_down();
    harness.assert_idle();
    for (part, version) in events {
        assert_eq!(harness.state.unsynced(&wide), [&kind("Part")], "a Part lacks its colour");
        harness.tell("Part", WatchEvent::Applied(harness.prune(&part, version)));
        assert_eq!(sizes(&mut harness), [3]);
    }
    harness.tell("Part", WatchEvent::Deleted(harness.prune(&part("b", 1), 103)));
    assert!(harness.state.unsynced(&wide).is_empty());
}

#[test]
fn a_cluster_wide_watch_stays_until_those_of_the_namespaces_have_listed() {
    let mut harness = Harness::with(resolved(&manifest(), Some(&["ns"])), &[part("a", 1)]);
    harness.run_idle();
    assert_eq!(needed(&harness), [None, Some("ns".into())]);
    let cluster_wide = harness.open("Part", Some("ns"));
    assert_eq!(sizes(&mut harness), [1]);
    harness.list("Part", &[part("a", 2)]);
    assert_eq!(needed(&harness), [Some("ns".into())]);
    harness.state.close_watch(&cluster_wide, harness.now);
    assert_eq!(sizes(&mut harness), [2]);
}

#[test]
fn a_namespace_gets_its_own_watch_for_as_long_as_the_cluster_wide_one_is_refused() {
    let mut harness = Harness::with(resolved(&manifest(), Some(&["ns"])), &[part("a", 1)]);
    let wide = resolved(&other_plugin(json!([])), None);
    harness.state.stage(&wide.name, vec![wide.clone()]);
    assert_eq!(needed(&harness), [None]);
    fail_for_long(&mut harness);
    assert_eq!(needed(&harness), [None, Some("ns".into())]);
    let cluster_wide: WatchId = harness.open("Part", Some("ns"));
    harness.list("Part", &[part("a", 2)]);
    assert_eq!(sizes(&mut harness), [2]);
    assert!(harness.state.overdue_watches(harness.now).is_empty());

    harness.switch_to(cluster_wide.clone());
    harness.tell("Part", WatchEvent::Recovered);
    harness.put(&part("a", 1));
    assert_eq!(sizes(&mut harness), [2], "the namespace has one watch at a time");
    assert_eq!(harness.state.overdue_watches(harness.now), [cluster_wide].into());
    harness.list("Part", &[part("a", 3)]);
    assert_eq!((sizes(&mut harness), needed(&harness)), (vec![json!(3)], vec![None]));
}

#[test]
fn a_plugin_pauses_while_a_kind_is_unreadable_but_not_for_a_short_outage() {
    let mut harness = Harness::new(&[]);
    let own = resolved(&manifest(), None);
    harness.tell("Part", WatchEvent::Failed("refused".into()));
    assert_eq!((sizes(&mut harness).len(), harness.state.unreadable(&own)), (0, None));
    fail_for_long(&mut harness);
    harness.poke();
    harness.assert_idle();
    assert_eq!(harness.state.unreadable(&own), Some("refused"));
    harness.tell("Part", WatchEvent::Recovered);
    harness.take();
}

#[test]
fn each_plugin_has_its_own_share_of_indexes_and_takes_them_with_it() {
    let fields: Vec<_> = (0..9).map(|number| format!("spec.f{number}")).collect();
    let query = |work: &mut Work, field: &str| {
        let query = Query { fields: vec![one_of(field, "1")], ..Query::default() };
        work.snapshot.select(kind("Part"), query).unwrap().len()
    };
    let mut harness = Harness::with(resolved(&other_plugin(json!(["spec"])), None), &[]);
    let mut greedy = harness.take();
    fields.iter().for_each(|field| _ = query(&mut greedy, field));
    harness.conclude(greedy, Report::default());
    assert_eq!(harness.state.indexed_fields(&kind("Part")).len(), 8);

    harness.state.install(resolved(&manifest(), None), (), None, harness.now);
    let mut late = harness.take();
    query(&mut late, "spec.size");
    harness.conclude(late, Report::default());
    assert_eq!(harness.state.indexed_fields(&kind("Part")).len(), 9);
    harness.state.uninstall("other", harness.now);
    assert_eq!(harness.state.indexed_fields(&kind("Part")), ["spec.size"]);
    harness.put(&part("a", 1));
    assert_eq!(query(&mut harness.take(), "spec.size"), 1);
}
