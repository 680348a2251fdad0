//! Jobs without indexes or policies.

use super::*;

#[test]
fn a_new_job_creates_tracked_pods_and_then_writes_one_status_with_the_true_start() {
    let new = job(json!({"parallelism": 2, "completions": 5}), Value::Null);
    let first = decide([new.clone()]);
    assert_eq!(first.summary(), [CREATE, CREATE]);
    assert_eq!(first.action(CREATE).body["metadata"]["finalizers"], json!([FINALIZER]));

    let pods = [running("a"), running("b").but(ready(false, NOW))];
    let second = run(&Scenario::new().with(new).with_all(pods).remembering(&first).at(NOW + Duration::from_secs(9)));
    let status = json!({"startTime": NOW, "active": 2, "ready": 1, "terminating": 0, "uncountedTerminatedPods": {}});
    assert_eq!((second.summary(), change(&second)), (vec![STATUS], &status));
}

#[test]
fn a_converged_job_plans_nothing() {
    let planned = decide([job(json!({}), json!({"active": 1, "ready": 1})), running("a")]);
    assert_eq!((planned.actions, planned.requeue_after), (vec![], None));
}

#[test]
fn the_number_of_pods_follows_parallelism_and_what_is_left_to_do() {
    let cases = [
        (json!({"parallelism": 3, "completions": 10}), 0, 3),
        (json!({"parallelism": 3, "completions": 10}), 8, 2),
        (json!({"parallelism": 3, "completions": null}), 0, 3),
        (json!({"parallelism": 3, "completions": null}), 1, 0),
        (json!({"parallelism": 0}), 0, 0),
        (json!({"parallelism": 900, "completions": 900}), 0, 500),
    ];
    for (spec, succeeded, expected) in cases {
        assert_eq!(creates(&decide([job(spec.clone(), json!({"succeeded": succeeded}))])), expected, "{spec}");
    }
}

#[test]
fn a_pod_is_listed_then_let_go_then_counted() {
    let spec = json!({"parallelism": 0, "completions": 5});
    let first = decide([job(spec.clone(), json!({})), ended("a", "Succeeded", 1).but(deleting())]);
    let listed = json!({"uncountedTerminatedPods": {"succeeded": ["a-uid"]}});
    assert_eq!((first.summary(), change(&first)), (vec![STATUS, RELEASE_A], &listed));
    assert_eq!(first.action(RELEASE_A).after, [0]);
    assert_eq!(first.action(RELEASE_A).body, json!({"metadata": {"$deleteFromPrimitiveList/finalizers": [FINALIZER]}}));

    // The finalizer could not be removed: try again, and count nothing yet.
    assert_eq!(decide([job(spec.clone(), listed.clone()), ended("a", "Succeeded", 1)]).summary(), [RELEASE_A]);
    let counted = json!({"succeeded": 1, "uncountedTerminatedPods": {"succeeded": null}});
    assert_eq!(change(&decide([job(spec.clone(), listed.clone())])), &counted);
    assert_eq!(change(&decide([job(spec, listed), ended("a", "Succeeded", 1).but(untracked())])), &counted);
}

#[test]
fn at_most_500_pods_are_listed_and_only_those_are_let_go() {
    let pods = (0..600).map(|n| ended(&format!("p{n}"), "Succeeded", 1));
    let planned = decide(pods.chain([job(json!({"completions": 600}), json!({}))]));
    assert_eq!(change(&planned)["uncountedTerminatedPods"]["succeeded"].as_array().unwrap().len(), 500);
    assert_eq!(planned.summary().len(), 501);
    assert_eq!(conditions(&planned), ["SuccessCriteriaMet True CompletionsReached"]);
}

#[test]
fn a_job_completes_once_everything_is_counted() {
    let planned =
        decide([job(json!({}), json!({"succeeded": 1, "uncountedTerminatedPods": {"succeeded": ["a-uid"]}}))]);
    assert_eq!(
        conditions(&planned),
        ["SuccessCriteriaMet True CompletionsReached", "Complete True CompletionsReached"]
    );
    assert_eq!(change(&planned)["completionTime"], json!(NOW));
    assert_eq!(planned.summary(), [STATUS, "warning TooManySucceededPods", "event Completed"]);
    assert_eq!(planned.action("event").after, [0]);
}

#[test]
fn a_failure_shows_at_once_with_the_true_active_count_and_delays_the_replacement() {
    let two = job(json!({"parallelism": 2, "completions": 2}), json!({"active": 2, "ready": 2}));
    let planned = decide([two, ended("a", "Failed", 3), running("b")]);
    assert_eq!(planned.summary(), [STATUS, RELEASE_A]);
    assert_eq!(change(&planned), &json!({"active": 1, "ready": 1, "uncountedTerminatedPods": {"failed": ["a-uid"]}}));
    assert_eq!(planned.requeue_after, Some(Duration::from_secs(7)));
}

#[test]
fn the_back_off_doubles_to_ten_minutes_and_a_later_success_ends_it() {
    let spec = json!({"completions": 9, "backoffLimit": 99});
    let failures = |count: usize| (0..count).map(|n| ended(&format!("f{n}"), "Failed", 2));
    let with = |count, more: Option<Value>| decide(failures(count).chain(more).chain([job(spec.clone(), json!({}))]));
    for (count, seconds) in [(1, 8), (2, 18), (3, 38), (7, 598), (70, 598)] {
        assert_eq!(with(count, None).requeue_after, Some(Duration::from_secs(seconds)));
    }
    assert_eq!(creates(&with(3, Some(ended("s", "Succeeded", 2)))), 1);
    assert_eq!(creates(&with(3, Some(ended("s", "Succeeded", 3)))), 0);
}

#[test]
fn the_back_off_outlives_the_pod_and_a_restart() {
    let first = decide([plain(), ended("a", "Failed", 3)]);
    assert_eq!(first.action("remember").after, [0]);
    let counted = Scenario::new().with(job(json!({}), json!({"failed": 1})));
    for scenario in [counted.clone().remembering(&first), counted.with(ended("a", "Failed", 3).but(untracked()))] {
        let waiting = run(&scenario);
        assert_eq!((waiting.summary(), waiting.requeue_after), (vec![], Some(Duration::from_secs(7))));
        assert_eq!(creates(&run(&scenario.at(NOW + Duration::from_secs(7)))), 1);
    }
}

#[test]
fn a_deleted_pod_fails_at_once_unless_the_job_waits_for_it_to_end() {
    let grace = json!({"metadata": {"deletionGracePeriodSeconds": 4}});
    let with = |policy| {
        decide([
            job(json!({"podReplacementPolicy": policy}), json!({})),
            running("a").but(deleting()).but(grace.clone()),
        ])
    };
    let eager = with("TerminatingOrFailed");
    assert_eq!(change(&eager), &json!({"terminating": 1, "uncountedTerminatedPods": {"failed": ["a-uid"]}}));
    assert_eq!(eager.requeue_after, Some(Duration::from_secs(6)));
    let patient = with("Failed");
    assert_eq!((patient.summary(), change(&patient)), (vec![STATUS], &json!({"terminating": 1})));
}

#[test]
fn the_backoff_limit_counts_failures_and_restarts_in_place() {
    let limited = |limit: usize, policy: &str, failed: usize, restarts: usize| {
        let spec = json!({"backoffLimit": limit, "template": {"spec": {"restartPolicy": policy}}});
        let pod = running("a").but(json!({"status": {"initContainerStatuses": [{"restartCount": restarts}]}}));
        conditions(&decide([job(spec, json!({"failed": failed})), pod])) == ["FailureTarget True BackoffLimitExceeded"]
    };
    assert_eq!([limited(2, "Never", 2, 9), limited(2, "Never", 3, 0)], [false, true]);
    assert_eq!([limited(2, "OnFailure", 0, 1), limited(2, "OnFailure", 0, 2)], [false, true]);
    assert_eq!([limited(0, "OnFailure", 0, 0), limited(0, "OnFailure", 0, 1)], [false, true]);
}

#[test]
fn a_passed_deadline_is_written_before_the_pods_are_deleted() {
    let with = |seconds| decide([job(json!({"activeDeadlineSeconds": seconds}), json!({})), running("a")]);
    assert_eq!(with(75).requeue_after, Some(Duration::from_secs(15)));
    let planned = with(60);
    assert_eq!(conditions(&planned), ["FailureTarget True DeadlineExceeded"]);
    assert_eq!(change(&planned)["uncountedTerminatedPods"], json!({"failed": ["a-uid"]}));
    assert_eq!(planned.summary(), [STATUS, RELEASE_A, DELETE_A]);
    assert_eq!(planned.action(DELETE_A).after, [0]);
}

#[test]
fn a_verdict_stands_and_becomes_final_when_the_last_pod_has_ended() {
    let doomed = job(json!({}), json!({"failed": 9, "conditions": [holds("FailureTarget", "DeadlineExceeded")]}));
    let waiting = decide([doomed.clone(), running("a").but(untracked()).but(deleting())]);
    assert_eq!(change(&waiting), &json!({"terminating": 1}));
    let planned = decide([doomed]);
    assert_eq!(conditions(&planned), ["FailureTarget True DeadlineExceeded", "Failed True DeadlineExceeded"]);
    assert_eq!(planned.summary(), [STATUS, "warning DeadlineExceeded"]);
    assert_eq!(change(&planned)["completionTime"], Value::Null);
}

#[test]
fn surplus_pods_lose_their_finalizer_before_they_are_deleted_newest_first() {
    let planned = decide([plain(), running("0").but(ready(true, ago(50))), running("a").but(ready(true, ago(49)))]);
    assert_eq!(planned.summary(), [RELEASE_A, DELETE_A]);
    assert_eq!(planned.action(DELETE_A).after, [0]);
}

#[test]
fn suspension_removes_the_pods_and_stops_the_deadline() {
    let suspended = job(json!({"suspend": true, "activeDeadlineSeconds": 1}), json!({}));
    assert_eq!(decide([suspended.clone(), running("a")]).summary(), [RELEASE_A, DELETE_A]);
    let planned = decide([suspended]);
    assert_eq!(conditions(&planned), ["Suspended True JobSuspended"]);
    assert_eq!(planned.summary(), [STATUS, "event Suspended"]);
}

#[test]
fn a_pod_is_given_up_only_as_it_was_seen_since_it_may_have_succeeded() {
    for spec in [json!({"suspend": true}), json!({"parallelism": 0})] {
        let planned = decide([job(spec, json!({})), running("a")]);
        assert_eq!(planned.action(RELEASE_A).options["ifUnchanged"], true);
        assert_eq!(planned.action(DELETE_A).after, [0]);
    }
}

#[test]
fn resumption_restarts_the_clock() {
    let resumed =
        job(json!({"activeDeadlineSeconds": 30}), json!({"conditions": [holds("Suspended", "JobSuspended")]}));
    let planned = decide([resumed, running("a")]);
    assert_eq!(conditions(&planned), ["Suspended False JobResumed"]);
    assert_eq!((&change(&planned)["startTime"], planned.requeue_after), (&json!(NOW), Some(Duration::from_secs(30))));
    assert_eq!(planned.summary(), [STATUS, "event Resumed"]);
}

#[test]
fn a_suspended_job_with_nothing_to_do_completes_without_starting() {
    let planned = decide([job(json!({"suspend": true, "completions": 0}), Value::Null)]);
    assert_eq!(conditions(&planned)[1], "Complete True CompletionsReached");
    assert_eq!(change(&planned)["startTime"], Value::Null);
}

#[test]
fn a_busy_job_replaces_pods_at_once_but_gathers_its_status_writes() {
    let spec = json!({"completions": 50});
    let idle = |status| Scenario::new().with(job(spec.clone(), status)).with(running("z"));
    let listing = run(&idle(json!({})).with(ended("a", "Succeeded", 0)));
    let counting = run(&idle(change(&listing).clone()).remembering(&listing));
    assert_eq!(change(&counting)["succeeded"], 1);

    let busy = idle(json!({"active": 1, "ready": 1, "succeeded": 1})).remembering(&counting);
    assert_eq!(run(&busy.clone().with(ended("z", "Succeeded", 0))).summary(), [CREATE]);
    for news in [ended("a", "Succeeded", 0), running("z").but(ready(false, NOW))] {
        let waiting = run(&busy.clone().with(news.clone()));
        assert_eq!((waiting.summary(), waiting.requeue_after), (vec![], Some(Duration::from_secs(1))));
        assert_eq!(run(&busy.clone().with(news).at(NOW + Duration::from_secs(1))).summary()[0], STATUS);
    }
    assert_eq!(run(&busy.with(ended("a", "Failed", 0))).summary(), [STATUS, RELEASE_A]);
}

#[test]
fn a_finished_pod_is_answered_in_the_same_run_with_no_timer_in_the_way() {
    let manifest = Scenario::new().describe::<Jobs>().unwrap();
    assert_eq!(manifest["controllers"][0]["batchMs"], 20);

    // The clock stands still throughout, and the status has only just been written.
    let spec = json!({"completions": 2});
    let started = decide([job(spec.clone(), json!({})), running("a")]);
    let now = Scenario::new().with(job(spec, change(&started).clone())).with(ended("a", "Succeeded", 0));
    assert_eq!(run(&now.clone().remembering(&started)).summary(), [CREATE]);
    assert_eq!(run(&now.with(running("b")).remembering(&started)).summary(), [STATUS, RELEASE_A]);
}

#[test]
fn a_work_queue_that_is_suspended_after_a_success_completes_instead() {
    let queue = job(json!({"completions": null, "suspend": true}), json!({"succeeded": 1}));
    let scaled = json!({"id": "scale", "verb": "create", "state": "succeeded"});
    let removing = run(&Scenario::new().with(queue.clone()).with(running("a")).outcome(scaled));
    assert_eq!((removing.summary(), conditions(&removing)), (vec![RELEASE_A, DELETE_A, STATUS], vec![]));
    assert_eq!(conditions(&decide([queue]))[1], "Complete True CompletionsReached");
}

#[test]
fn a_job_of_an_unknown_completion_mode_is_not_run() {
    let sideways = job(json!({"completionMode": "Sideways"}), json!({}));
    let planned = Scenario::new().with(sideways).reconcile::<Jobs>("default/pi");
    assert_eq!(planned.summary(), ["warning UnknownCompletionMode"]);
    assert!(matches!(planned.verdict, Verdict::Terminal(_)));
}
