//! Indexed Jobs, with and without a back-off for each index.

use super::*;

fn per_index(spec: Value, status: Value) -> Value {
    let limits = json!({"backoffLimitPerIndex": 2, "backoffLimit": i32::MAX}).but(spec);
    indexed(limits, json!({"failedIndexes": ""}).but(status))
}

fn failed_after(name: &str, index: usize, failures: &str, seconds_ago: u64) -> Value {
    ended(name, "Failed", seconds_ago).but(at(index)).but(json!({"metadata": {"annotations": {FAILURES: failures}}}))
}

#[test]
fn each_pod_learns_its_index_in_every_way() {
    let own = json!({"name": "JOB_COMPLETION_INDEX", "value": "mine"});
    let spec = json!({"hostname": "old", "future": 1, "initContainers": [{}], "containers": [{"env": [own]}]});
    let planned = decide([indexed(json!({"template": {"spec": spec}}), json!({"completedIndexes": "0,1"}))]);
    assert_eq!(planned.summary(), [CREATE]);
    let Value::Object(pod) = &planned.action(CREATE).body else { panic!("a Pod is an object") };
    let source = json!({"fieldRef": {"fieldPath": format!("metadata.labels['{INDEX}']")}});
    let init = json!([{"env": [{"name": "JOB_COMPLETION_INDEX", "valueFrom": source}]}]);
    assert_eq!(pod["spec"], spec.but(json!({"hostname": "pi-2", "initContainers": init, "restartPolicy": "Never"})));
    assert_eq!(pod["metadata"]["generateName"], "pi-2-");
    assert_eq!(pod["metadata"]["labels"], json!({"app": "web", INDEX: "2"}));
    assert_eq!(pod["metadata"]["annotations"], json!({INDEX: "2"}));
    assert_eq!(pod["metadata"]["finalizers"], json!([FINALIZER]));
}

#[test]
fn a_long_name_gives_way_to_the_index() {
    let name = "n".repeat(60);
    let long = indexed(json!({"completions": 11}), json!({"completedIndexes": "0-9"}));
    let scenario = Scenario::new().with(long.but(json!({"metadata": {"name": name}})));
    let planned = scenario.reconcile::<Jobs>(&format!("default/{name}"));
    assert_eq!(planned.action(CREATE).body["metadata"]["generateName"], format!("{}-10-", &name[..54]));
}

#[test]
fn the_lowest_indexes_that_need_a_pod_come_first() {
    let with = |policy| {
        let spec = json!({"completions": i32::MAX, "parallelism": 4, "podReplacementPolicy": policy});
        let leaving = running("b").but(at(3)).but(deleting()).but(untracked()).but(ready(false, ago(99)));
        decide([indexed(spec, json!({"completedIndexes": "0,4-2000000000"})), running("a").but(at(2)), leaving])
    };
    assert_eq!(created(&with("TerminatingOrFailed"), INDEX), ["1", "3", "2000000001"]);
    assert_eq!(created(&with("Failed"), INDEX), ["1", "2000000001"]);
}

#[test]
fn a_burst_is_bounded_in_pods_and_in_bytes() {
    let with = |bytes: usize| {
        let template = json!({"spec": {"containers": [{"args": ["x".repeat(bytes)]}]}});
        creates(&decide([indexed(json!({"completions": 900, "parallelism": 900, "template": template}), json!({}))]))
    };
    assert_eq!([with(1), with(1 << 20)], [500, 15]);
}

#[test]
fn an_index_succeeds_once_and_pods_without_one_count_for_nothing() {
    let pods = [("a", "0", "Succeeded"), ("b", "0", "Succeeded"), ("c", "3", "Succeeded"), ("d", "-1", "Failed")];
    let pods = pods.map(|(name, index, phase)| ended(name, phase, 1).but(at(index)));
    let job = indexed(json!({"parallelism": 0}), json!({"completedIndexes": "1", "succeeded": 1}));
    let planned = decide(pods.into_iter().chain([job]));
    assert_eq!(change(&planned), &json!({"completedIndexes": "0,1", "succeeded": 2}));
    assert_eq!((planned.summary().len(), &planned.action(RELEASE_A).after), (5, &vec![0]));
}

#[test]
fn pods_without_an_index_of_their_own_are_removed_before_any_is_created() {
    let old = running("z").but(at(0));
    for unwanted in [json!({}), at("x"), at(3), at(0).but(ready(false, NOW))] {
        let planned = decide([indexed(json!({}), json!({})), old.clone(), running("a").but(unwanted)]);
        assert_eq!(planned.summary(), [RELEASE_A, DELETE_A]);
    }
}

#[test]
fn shrinking_forgets_the_indexes_that_are_cut_off() {
    let status = json!({"completedIndexes": "0,3-5", "succeeded": 4, "failedIndexes": "2,6", "active": 1, "ready": 1});
    let planned = decide([per_index(json!({}), status), running("a").but(at(1))]);
    assert_eq!(change(&planned), &json!({"completedIndexes": "0", "succeeded": 1, "failedIndexes": "2"}));
}

#[test]
fn a_failed_pod_is_held_until_its_replacement_carries_the_count() {
    let job = per_index(json!({"completions": 1}), json!({"active": 1}));
    let failed = failed_after("a", 0, "1", 5);
    let waiting = Scenario::new().with(job).with(failed).with(failed_after("b", 0, "0", 1).but(untracked()));
    let planned = run(&waiting);
    assert_eq!((planned.summary(), change(&planned)), (vec![STATUS], &json!({"active": 0})));
    assert_eq!(planned.requeue_after, Some(Duration::from_secs(15)));

    assert_eq!(created(&run(&waiting.clone().at(NOW + Duration::from_secs(15))), FAILURES), ["2"]);
    let replaced = run(&waiting.with(running("c").but(at(0))));
    assert_eq!(replaced.summary(), [STATUS, RELEASE_A]);
    assert_eq!(change(&replaced)["uncountedTerminatedPods"], json!({"failed": ["a-uid"]}));
}

#[test]
fn only_the_latest_failure_of_an_index_is_held() {
    let job = per_index(json!({"completions": 1}), json!({}));
    for (a, b) in [(("0", 1), ("1", 2)), (("0", 2), ("0", 1)), (("junk", 1), ("1", 1)), (("-3", 1), ("1", 1))] {
        let planned = decide([job.clone(), failed_after("a", 0, a.0, a.1), failed_after("b", 0, b.0, b.1)]);
        assert_eq!(planned.summary(), [STATUS, RELEASE_A]);
    }
}

#[test]
fn an_index_that_backs_off_keeps_its_place_and_delays_no_other() {
    let planned = decide([per_index(json!({"completions": 9}), json!({})), failed_after("a", 1, "0", 0)]);
    assert_eq!((created(&planned, INDEX), created(&planned, FAILURES)), (vec!["0", "2"], vec!["0", "0"]));
}

#[test]
fn failed_indexes_end_the_job_when_they_are_too_many_or_all_is_settled() {
    let with = |spec, status| decide([per_index(spec, status), failed_after("a", 0, "2", 0), running("b").but(at(1))]);
    let going_on = with(json!({"maxFailedIndexes": 1}), json!({"completedIndexes": "2"}));
    assert_eq!((&change(&going_on)["failedIndexes"], going_on.summary()), (&json!("0"), vec![STATUS, RELEASE_A]));
    let too_many = with(json!({"maxFailedIndexes": 1}), json!({"failedIndexes": "2"}));
    assert_eq!(conditions(&too_many), ["FailureTarget True MaxFailedIndexesExceeded"]);
    assert_eq!(conditions(&with(json!({}), json!({"completedIndexes": "1,2"}))), ["FailureTarget True FailedIndexes"]);
}

#[test]
fn no_index_is_both_succeeded_and_failed() {
    let (won, lost) = (ended("a", "Succeeded", 1).but(at(0)), failed_after("b", 0, "2", 1));
    let with = |status| decide([per_index(json!({"parallelism": 0}), status), won.clone(), lost.clone()]);
    let changes = |status| {
        ["completedIndexes", "failedIndexes"].map({
            let planned = with(status);
            move |member| change(&planned)[member].clone()
        })
    };
    assert_eq!(changes(json!({})), [json!("0"), Value::Null]);
    assert_eq!(changes(json!({"failedIndexes": "0"})), [Value::Null, Value::Null]);
}
