//! Work on a large store happens outside the lock, while the cache goes on changing.

use std::collections::BTreeSet;

use serde_json::{Value, json};
use trimtab_core::api::{Inputs, Query};
use trimtab_core::cache::LARGE_STORE;
use trimtab_core::coordinator::Scan;

use crate::harness::*;

const MANY: usize = LARGE_STORE + 10;

fn many(kind: &str) -> Vec<Value> {
    (0..MANY).map(|number| object(kind, &format!("n{number:04}"), json!({"size": 1}))).collect()
}

/// Takes the scan through its steps, and calls `meanwhile` each time that it has run.
fn complete(harness: &mut Harness, mut scan: Scan, mut meanwhile: impl FnMut(&mut Harness)) {
    while !harness.state.resume(&mut scan, harness.now) {
        scan.run();
        meanwhile(harness);
    }
}

fn only_scan(harness: &mut Harness) -> Scan {
    let mut scans = harness.state.take_scans();
    assert_eq!(scans.len(), 1);
    scans.remove(0)
}

/// Runs the due key, and returns the names of the Parts of this size.
fn of_size(harness: &mut Harness, size: &str) -> BTreeSet<String> {
    harness.calm_down();
    let (mut work, fields) = (harness.take(), vec![one_of("spec.size", size)]);
    let found = work.snapshot.select(kind("Part"), Query { namespace: None, labels: vec![], fields }).unwrap();
    harness.conclude(work, Default::default());
    let name = |json: &String| serde_json::from_str::<Value>(json).unwrap()["metadata"]["name"].to_string();
    found.iter().map(|json| name(json).replace('"', "")).collect()
}

#[test]
fn a_large_list_wakes_its_readers_and_keeps_what_is_newer() {
    // Changes during no attempt, during one, and during so many that the merge is done in place.
    for changes in [0, 1, 5] {
        let mut harness = Harness::new(&[part("vanishes", 2)]);
        assert_eq!(of_size(&mut harness, "2"), ["vanishes".to_owned()].into());
        harness.begin_list("Part");
        let listed = many("Part").into_iter().chain([part("listed", 2)]);
        let listed = listed.map(|object| harness.prune(&object, harness.version)).collect();
        let scan = Scan::of_list(&harness.watch("Part"), listed, harness.version);
        let mut newer = (0..changes).map(|number| format!("n{number:04}"));
        let expected = newer.clone().chain(["listed".to_owned()]).collect();
        complete(&mut harness, scan, |harness| newer.next().into_iter().for_each(|name| harness.put(&part(&name, 2))));
        assert_eq!(of_size(&mut harness, "2"), expected);
        harness.poke();
        assert_eq!(of_size(&mut harness, "1").len(), MANY - changes);
    }
}

#[test]
fn an_index_that_is_being_built_misses_no_change_and_no_wake_up() {
    let mut harness = Harness::new(&many("Part"));
    assert!(of_size(&mut harness, "2").is_empty());
    let (scan, mut changes) = (only_scan(&mut harness), 0);
    complete(&mut harness, scan, |harness| {
        assert!(harness.state.indexed_fields(&kind("Part")).is_empty());
        harness.put(&part("n0001", 2));
        harness.remove(&part("n0002", 1));
        assert_eq!(of_size(harness, "2"), ["n0001".to_owned()].into());
        changes += 1;
    });
    assert_eq!((changes, harness.state.indexed_fields(&kind("Part"))), (1, vec!["spec.size".to_owned()]));
    harness.poke();
    assert_eq!(of_size(&mut harness, "2"), ["n0001".to_owned()].into());
    harness.poke();
    assert_eq!(of_size(&mut harness, "1").len(), MANY - 2);

    harness.state.uninstall("widgets", harness.now);
    let scan = only_scan(&mut harness);
    complete(&mut harness, scan, |_| {});
    assert!(harness.state.indexed_fields(&kind("Part")).is_empty());
}

#[test]
fn the_keys_of_a_large_store_are_backlog_from_the_start_and_a_swap_discards_their_scan() {
    let mut harness = Harness::unsynced(resolved(&manifest(), None));
    harness.list("Widget", &many("Widget"));
    harness.list("Part", &[]);
    let outdated = only_scan(&mut harness);
    assert!(harness.state.has_backlog("widgets"));
    harness.state.install(resolved(&manifest(), None), (), None, harness.now);
    let current = only_scan(&mut harness);
    let depth = |harness: &Harness| harness.state.queue_stats(harness.now)[0].depth;

    complete(&mut harness, outdated, |_| {});
    assert_eq!(depth(&harness), 0);
    complete(&mut harness, current, |_| {});
    assert_eq!(depth(&harness), MANY);
    assert_eq!(harness.due()[0].snapshot.key().name, "n0000");
}

#[test]
fn a_listed_object_shares_its_memory_only_with_its_equal() {
    let harness = Harness::new(&[part("a", 1)]);
    let held = harness.state.store(&kind("Part").into());
    let is_shared = |size, version| {
        let listed = held.deduplicate(harness.prune(&part("a", size), version));
        assert!(listed == harness.prune(&part("a", size), version));
        std::ptr::eq(listed.key(), held.get(listed.key()).unwrap().key())
    };
    assert_eq!([is_shared(1, 100), is_shared(2, 100), is_shared(1, 101)], [true, false, false]);
}
