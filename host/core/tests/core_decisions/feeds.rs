//! One kind's feeds as they fail and take over from each other, and its indexes.

use serde_json::{Value, json};
use trimtab_core::cache::{FeedId, News, UNREADABLE_AFTER};
use trimtab_core::inputs::Inputs;
use trimtab_core::query::Query;
use trimtab_core::report::Report;

use crate::rig::*;

fn other_plugin(part_fields: Value) -> Value {
    let mut other = manifest();
    (other["name"], other["reads"][1]["fields"]) = ("other".into(), part_fields);
    other
}

fn needed(rig: &Rig) -> Vec<Option<String>> {
    rig.state.demand()[&kind("Part")].feeds.iter().cloned().collect()
}

fn sizes(rig: &mut Rig) -> Vec<Value> {
    rig.calm_down();
    rig.poke();
    let mut turn = rig.take();
    let sizes = parts(&mut turn).iter().map(|part| part["spec"]["size"].clone()).collect();
    rig.conclude(turn, Report::default());
    sizes
}

/// A running plugin whose Parts come from a feed of `ns` alone.
fn in_one_namespace(parts: &[Value]) -> Rig {
    let mut rig = Rig::unsynced(contract(&manifest(), Some(&["ns"])));
    let cluster_wide = rig.open("Part", Some("ns"));
    rig.state.close_feed(&cluster_wide, rig.now);
    rig.list("Widget", &[object("Widget", "w", json!({}))]);
    rig.list("Part", parts);
    rig.run_idle();
    rig
}

fn fail_for_long(rig: &mut Rig) {
    rig.tell("Part", News::Failed("refused".into()));
    rig.pass(UNREADABLE_AFTER);
    rig.tell("Part", News::Failed("refused".into()));
}

#[test]
fn deletions_that_share_a_resource_version_are_all_applied() {
    let expiring: Vec<_> = (0..50).map(|number| part(&format!("p{number}"), 1)).collect();
    let mut rig = Rig::new(&expiring);
    expiring.iter().for_each(|part| rig.tell("Part", News::Deleted(rig.trim(part, 101))));
    assert_eq!(parts(&mut rig.take()), [Value::Null; 0]);
}

#[test]
fn a_refused_cluster_wide_feed_does_not_stop_the_plugin_of_one_namespace() {
    let mut rig = in_one_namespace(&[part("a", 1)]);
    let wide = contract(&other_plugin(json!([])), None);
    rig.state.stage(&wide.name, vec![wide.clone()]);
    assert_eq!(needed(&rig), [None, Some("ns".into())]);
    let namespaced = rig.open("Part", None);
    rig.begin_list("Part");
    fail_for_long(&mut rig);
    rig.switch_to(namespaced);
    rig.assert_idle();

    rig.put(&part("a", 2));
    assert_eq!(sizes(&mut rig), [2]);
    assert_eq!((rig.state.unreadable(&wide), needed(&rig).len()), (Some("refused"), 2));
}

#[test]
fn a_cluster_wide_feed_takes_over_without_a_pause_and_without_going_back_in_time() {
    let mut rig = in_one_namespace(&[part("a", 1), part("b", 1)]);
    let wide = contract(&other_plugin(json!(["spec.colour"])), None);
    let events = [(part("a", 2), 101), (part("a", 3), 102)];
    let trimmed_narrowly = events.clone().map(|(part, version)| rig.trim(&part, version));
    rig.state.stage(&wide.name, vec![wide.clone()]);
    let namespaced = rig.open("Part", None);
    rig.begin_list("Part");
    rig.state.absorb(&namespaced, trimmed_narrowly.map(News::Applied), rig.now);
    rig.state.absorb(&namespaced, [News::Deleted(rig.trim(&part("b", 1), 103))], rig.now);
    rig.run_idle();

    rig.tell("Part", News::Listed(vec![rig.trim(&part("a", 1), 100), rig.trim(&part("b", 1), 100)], 100));
    assert_eq!(needed(&rig), [None]);
    rig.state.close_feed(&namespaced, rig.now);
    rig.calm_down();
    rig.assert_idle();
    for (part, version) in events {
        assert_eq!(rig.state.unsynced(&wide), [&kind("Part")], "a Part lacks its colour");
        rig.tell("Part", News::Applied(rig.trim(&part, version)));
        assert_eq!(sizes(&mut rig), [3]);
    }
    rig.tell("Part", News::Deleted(rig.trim(&part("b", 1), 103)));
    assert!(rig.state.unsynced(&wide).is_empty());
}

#[test]
fn a_cluster_wide_feed_stays_until_those_of_the_namespaces_have_listed() {
    let mut rig = Rig::with(contract(&manifest(), Some(&["ns"])), &[part("a", 1)]);
    rig.run_idle();
    assert_eq!(needed(&rig), [None, Some("ns".into())]);
    let cluster_wide = rig.open("Part", Some("ns"));
    assert_eq!(sizes(&mut rig), [1]);
    rig.list("Part", &[part("a", 2)]);
    assert_eq!(needed(&rig), [Some("ns".into())]);
    rig.state.close_feed(&cluster_wide, rig.now);
    assert_eq!(sizes(&mut rig), [2]);
}

#[test]
fn a_namespace_gets_its_own_feed_for_as_long_as_the_cluster_wide_one_is_refused() {
    let mut rig = Rig::with(contract(&manifest(), Some(&["ns"])), &[part("a", 1)]);
    let wide = contract(&other_plugin(json!([])), None);
    rig.state.stage(&wide.name, vec![wide.clone()]);
    assert_eq!(needed(&rig), [None]);
    fail_for_long(&mut rig);
    assert_eq!(needed(&rig), [None, Some("ns".into())]);
    let cluster_wide: FeedId = rig.open("Part", Some("ns"));
    rig.list("Part", &[part("a", 2)]);
    assert_eq!(sizes(&mut rig), [2]);
    assert!(rig.state.overdue_feeds(rig.now).is_empty());

    rig.switch_to(cluster_wide.clone());
    rig.tell("Part", News::Recovered);
    rig.put(&part("a", 1));
    assert_eq!(sizes(&mut rig), [2], "the namespace has one feed at a time");
    assert_eq!(rig.state.overdue_feeds(rig.now), [cluster_wide].into());
    rig.list("Part", &[part("a", 3)]);
    assert_eq!((sizes(&mut rig), needed(&rig)), (vec![json!(3)], vec![None]));
}

#[test]
fn a_plugin_pauses_while_a_kind_is_unreadable_but_not_for_a_short_outage() {
    let mut rig = Rig::new(&[]);
    let own = contract(&manifest(), None);
    rig.tell("Part", News::Failed("refused".into()));
    assert_eq!((sizes(&mut rig).len(), rig.state.unreadable(&own)), (0, None));
    fail_for_long(&mut rig);
    rig.poke();
    rig.assert_idle();
    assert_eq!(rig.state.unreadable(&own), Some("refused"));
    rig.tell("Part", News::Recovered);
    rig.take();
}

#[test]
fn each_plugin_has_its_own_share_of_indexes_and_takes_them_with_it() {
    let fields: Vec<_> = (0..9).map(|number| format!("spec.f{number}")).collect();
    let query = |turn: &mut Turn, field: &str| {
        let query = Query { fields: vec![one_of(field, "1")], ..Query::default() };
        turn.snapshot.select(kind("Part"), query).unwrap().len()
    };
    let mut rig = Rig::with(contract(&other_plugin(json!(["spec"])), None), &[]);
    let mut greedy = rig.take();
    fields.iter().for_each(|field| _ = query(&mut greedy, field));
    rig.conclude(greedy, Report::default());
    assert_eq!(rig.state.indexed_fields(&kind("Part")).len(), 8);

    rig.state.install(contract(&manifest(), None), (), None, rig.now);
    let mut late = rig.take();
    query(&mut late, "spec.size");
    rig.conclude(late, Report::default());
    assert_eq!(rig.state.indexed_fields(&kind("Part")).len(), 9);
    rig.state.uninstall("other", rig.now);
    assert_eq!(rig.state.indexed_fields(&kind("Part")), ["spec.size"]);
    rig.put(&part("a", 1));
    assert_eq!(query(&mut rig.take(), "spec.size"), 1);
}
