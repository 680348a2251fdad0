//! One Pod that admission denies holds up no other.

use trimtab_plugin_common::fixtures::after_denying;
use trimtab_sdk::testing::Action;

use super::*;

/// The plan after two runs in which index 0 was denied.
fn after_denials(objects: impl IntoIterator<Item = Value>) -> Planned {
    let start = Scenario::new().with_all(objects);
    let denies = |action: &Action| action.body["metadata"]["annotations"][INDEX] == "0";
    run(&(0..2).fold(start.clone(), |scenario, _| after_denying(&start, &run(&scenario), denies)))
}

#[test]
fn a_denied_index_goes_last_and_takes_no_others_place() {
    assert_eq!(created(&after_denials([indexed(json!({}), json!({}))]), INDEX), ["1", "2", "0"]);
    let one_by_one = |done: &str| indexed(json!({"parallelism": 1}), json!({"completedIndexes": done}));
    assert_eq!(created(&after_denials([one_by_one("")]), INDEX), ["1"]);
    assert_eq!(created(&after_denials([one_by_one("1-2")]), INDEX), ["0"]);
}

#[test]
fn a_pod_that_may_not_be_removed_holds_up_no_index() {
    let start = Scenario::new().with_all([indexed(json!({}), json!({})), running("a").but(at(7))]);
    assert_eq!(creates(&run(&start)), 0);
    let denied = after_denying(&start, &run(&start), |action| action.summary == DELETE_A);
    assert_eq!(created(&run(&denied), INDEX), ["0", "1"]);
}
