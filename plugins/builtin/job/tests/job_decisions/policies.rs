//! `podFailurePolicy` and `successPolicy`.

use super::*;

fn on_codes(action: &str, operator: &str, code: i32) -> Value {
    json!({"action": action, "onExitCodes": {"operator": operator, "values": [code]}})
}

fn on_condition(action: &str, r#type: &str, status: &str) -> Value {
    json!({"action": action, "onPodConditions": [{"type": r#type, "status": status}]})
}

fn ruled(rules: Value) -> Value {
    json!({"podFailurePolicy": {"rules": rules}})
}

/// A disrupted Pod whose containers `main` and `init` ended with these codes.
fn exited(main: i32, init: i32, seconds_ago: u64) -> Value {
    let ended = |name, code| json!([{"name": name, "state": {"terminated": {"exitCode": code, "finishedAt": ago(seconds_ago)}}}]);
    running("a").but(json!({"status": {
        "phase": "Failed",
        "conditions": [{"type": "DisruptionTarget", "status": "True"}],
        "containerStatuses": ended("main", main),
        "initContainerStatuses": ended("init", init),
    }}))
}

#[test]
fn the_first_matching_rule_decides_and_says_why() {
    let fatal = |rules: Value, pod| {
        let planned = decide([job(ruled(rules), json!({"active": 1})), pod]);
        change(&planned)["conditions"][0]["message"].as_str().map(str::to_owned)
    };
    let by_code = |container, code, rule| {
        let cause = format!("Container {container} for pod default/a failed with exit code {code}");
        Some(format!("{cause} matching FailJob rule at index {rule}"))
    };
    let only_init = json!({"onExitCodes": {"containerName": "init"}});
    let by_condition = "Pod default/a has condition DisruptionTarget matching FailJob rule at index 0";
    let cases = [
        (json!([on_codes("FailJob", "In", 7)]), (7, 7), by_code("main", 7, 0)),
        (json!([on_codes("FailJob", "In", 7)]), (1, 7), by_code("init", 7, 0)),
        (json!([on_codes("FailJob", "In", 7).but(only_init)]), (7, 1), None),
        (json!([on_codes("FailJob", "NotIn", 7)]), (7, 0), None),
        (json!([on_codes("FailJob", "Near", 7)]), (7, 1), None),
        (json!([on_codes("Count", "In", 1), on_codes("FailJob", "NotIn", 1)]), (2, 0), by_code("main", 2, 1)),
        (json!([on_codes("Count", "In", 7), on_codes("FailJob", "In", 7)]), (7, 0), None),
        (json!([on_codes("Later", "In", 7), on_codes("FailJob", "In", 7)]), (7, 0), by_code("main", 7, 1)),
        (json!([on_condition("FailJob", "DisruptionTarget", "True")]), (1, 0), Some(by_condition.to_owned())),
        (json!([on_condition("FailJob", "DisruptionTarget", "False")]), (1, 0), None),
    ];
    for (rules, (main, init), expected) in cases {
        assert_eq!(fatal(rules.clone(), exited(main, init, 0)), expected, "{rules}");
        assert_eq!(fatal(rules.clone(), exited(main, init, 0).but(untracked())), expected, "{rules}");
    }
}

#[test]
fn a_fatal_rule_waits_for_the_pod_to_fail_and_outranks_the_backoff_limit() {
    let spec = ruled(json!([on_codes("FailJob", "In", 7)])).but(json!({"backoffLimit": 0}));
    let leaving = exited(7, 0, 0).but(deleting()).but(json!({"status": {"phase": "Running"}}));
    assert_eq!(change(&decide([job(spec.clone(), json!({})), leaving])), &json!({"terminating": 1}));
    assert_eq!(conditions(&decide([job(spec, json!({})), exited(7, 0, 0)])), ["FailureTarget True PodFailurePolicy"]);
}

#[test]
fn an_ignored_failure_is_not_counted_and_backs_off_once() {
    let spec = ruled(json!([on_condition("Ignore", "DisruptionTarget", "True")])).but(json!({"backoffLimit": 0}));
    let failed = Scenario::new().with(job(spec.clone(), json!({}))).with(exited(1, 0, 3));
    let first = run(&failed);
    // Its finalizer fails to go; it goes; the Pod is gone as well; the host restarts.
    let again = run(&failed.clone().remembering(&first));
    let released = failed.with(exited(1, 0, 3).but(untracked()));
    let gone = Scenario::new().with(job(spec, json!({}))).remembering(&again);
    assert_eq!((first.summary(), again.summary()), (vec![RELEASE_A], vec![RELEASE_A]));
    for planned in [&first, &again, &run(&released.clone().remembering(&again)), &run(&gone), &run(&released)] {
        assert_eq!(planned.requeue_after, Some(Duration::from_secs(7)));
    }
}

#[test]
fn an_ignored_failure_shows_in_the_status_without_a_pause() {
    let spec = ruled(json!([on_codes("Ignore", "In", 1)]));
    let started = decide([job(spec.clone(), json!({})), running("a")]);
    let failed = Scenario::new().with(job(spec, change(&started).clone())).with(exited(1, 0, 0));
    assert_eq!(change(&run(&failed.remembering(&started))), &json!({"active": 0, "ready": 0}));
}

#[test]
fn rules_fail_an_index_or_spare_it() {
    let rules = ruled(json!([on_codes("FailIndex", "In", 7), on_codes("Ignore", "In", 8)]));
    let with = |limit: usize, code| {
        let spec = rules.clone().but(json!({"backoffLimitPerIndex": limit, "completions": 1}));
        let history = json!({"metadata": {"annotations": {FAILURES: "1", IGNORED: "2"}}});
        decide([indexed(spec, json!({})), exited(code, 0, 80).but(at(0)).but(history)])
    };
    assert_eq!(change(&with(9, 7))["failedIndexes"], "0");
    for (planned, expected) in [(with(1, 8), ["1", "3"]), (with(2, 9), ["2", "2"])] {
        assert_eq!([created(&planned, FAILURES), created(&planned, IGNORED)].concat(), expected);
    }
}

#[test]
fn a_success_policy_is_met_by_indexes_a_count_or_a_count_among_indexes() {
    let met = |rules: Value, completed: &str| {
        let spec = json!({"completions": 6, "parallelism": 0, "successPolicy": {"rules": rules}});
        let planned = decide([indexed(spec, json!({"completedIndexes": completed, "active": 1}))]);
        change(&planned)["conditions"][0]["message"].as_str().map(str::to_owned)
    };
    let cases = [
        (json!([{"succeededIndexes": "0,2-3"}]), "0-2,4", None),
        (json!([{"succeededIndexes": "0,2-3"}]), "0,2,3", Some(0)),
        (json!([{"succeededCount": 3}]), "1,5", None),
        (json!([{"succeededCount": 3}, {"succeededCount": 2}, {"succeededCount": 1}]), "1,5", Some(1)),
        (json!([{"succeededIndexes": "1-3", "succeededCount": 2}]), "0,1,4", None),
        (json!([{"succeededIndexes": "1-3", "succeededCount": 2}]), "1,3", Some(0)),
        (json!([{"succeededIndexes": "7"}]), "1", None),
        (json!([{"succeededCount": 0}]), "", None),
    ];
    for (rules, completed, rule) in cases {
        assert_eq!(met(rules.clone(), completed), rule.map(|rule| format!("Matched rules at index {rule}")), "{rules}");
    }
}

#[test]
fn an_early_success_drops_the_other_pods_uncounted() {
    let job = indexed(json!({"successPolicy": {"rules": [{"succeededIndexes": "0"}]}}), json!({}));
    let planned = decide([job, running("a").but(at(1)), ended("b", "Succeeded", 0).but(at(0))]);
    assert_eq!(conditions(&planned), ["SuccessCriteriaMet True SuccessPolicy"]);
    assert_eq!(planned.summary(), [STATUS, RELEASE_A, "strategic-patch Pod default/b", DELETE_A]);
    assert_eq!(change(&planned)["uncountedTerminatedPods"], Value::Null);
}
