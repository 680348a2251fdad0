//! Jobs: counting, verdicts, scaling, back-off and suspension.

use super::prelude::*;

pub(super) const FINALIZER: &str = "batch.kubernetes.io/job-tracking";

const NORMAL: &str = "Normal from job-controller";
const WARNING: &str = "Warning from job-controller";

const COMPLETION: &str = "Job: completions and parallelism";
const LIMITS: &str = "Job: backoffLimit and activeDeadlineSeconds";
const BACK_OFF: &str = "Job: back-off";
const REPLACEMENT: &str = "Job: podReplacementPolicy";
const SUSPENSION: &str = "Job: suspension";

pub fn scenarios() -> Vec<Scenario> {
    [completion(), scaling(), limits(), back_off(), replacement(), suspension()].concat()
}

/// The Job `pi`, with more in its spec.
pub(super) fn pi(completions: u32, parallelism: u32, spec: Value) -> Value {
    with(job("pi", completions, parallelism), json!({ "spec": spec }))
}

/// A scenario that begins by creating this Job.
pub(super) fn begin(name: &str, feature: &str, job: Value) -> Scenario {
    Scenario::new(format!("job-{name}"), feature).create(JOB, job)
}

/// The Pods that have the tracking finalizer.
pub(super) fn tracked() -> Pick {
    all_pods().having("/metadata/finalizers/0", FINALIZER)
}

/// Starts a Pod so that, once deleted, it has failed long ago and leaves no back-off.
pub(super) fn start_long_unready() -> Act {
    start().unready().ago(3600)
}

/// Short forms for expectations about the Job `pi`.
pub(super) trait AboutPi {
    fn counts(self, members: Value) -> Self;
    fn reaches(self, condition: &'static str, reason: &str) -> Self;
    fn has_conditions(self, types: &[&str]) -> Self;
}

impl AboutPi for Scenario {
    fn counts(self, members: Value) -> Self {
        self.expect_status(JOB, "pi", members)
    }

    fn reaches(self, condition: &'static str, reason: &str) -> Self {
        self.expect_condition(JOB, "pi", condition, reason)
    }

    fn has_conditions(self, types: &[&str]) -> Self {
        self.expect_that("the conditions of Job pi", types, |view| {
            let conditions = view.at(JOB, "pi", "/status/conditions").as_array().into_iter().flatten();
            conditions.map(|condition| condition["type"].clone()).collect::<Value>()
        })
    }
}

fn completion() -> Vec<Scenario> {
    let metadata = json!({ "name": "unused", "annotations": { "note": "kept" }, "finalizers": ["example.com/own"] });
    vec![
        begin("runs-to-completion", COMPLETION, pi(3, 2, json!({})))
            .counts(json!({ "active": 2, "ready": 0, "terminating": 0, "uncountedTerminatedPods": {} }))
            .expect_pods(tracked(), 2)
            .on(pods("pi"), start())
            .counts(json!({ "ready": 2, "startTime": "recently" }))
            .on(pods("pi").ready().first(1), unready())
            .counts(json!({ "active": 2, "ready": 1 }))
            .on(pods("pi"), succeed())
            .counts(json!({ "active": 1, "succeeded": 2, "completionTime": null }))
            .on(pods("pi").active(), succeed())
            .has_conditions(&["SuccessCriteriaMet", "Complete"])
            .reaches("Complete", "CompletionsReached")
            .expect_event(JOB, "pi", "Completed")
            .expect_pods(tracked(), 0),
        begin("copies-the-template", COMPLETION, pi(1, 1, json!({ "template": { "metadata": metadata } })))
            .expect(POD, "pi-#0", "/metadata/annotations/note", "kept")
            .on(pods("pi"), succeed())
            .expect(POD, "pi-#0", "/metadata/finalizers", json!(["example.com/own"])),
        begin("work-queue", COMPLETION, pi(1, 3, json!({ "completions": null })))
            .on(pods("pi").first(1), fail(1))
            .counts(json!({ "active": 3, "failed": 1 }))
            .on(pods("pi").active().first(1), succeed())
            .counts(json!({ "active": 2, "succeeded": 1, "conditions": null }))
            .on(pods("pi").active(), fail(1))
            .reaches("Complete", "CompletionsReached")
            .counts(json!({ "succeeded": 1, "failed": 3 })),
        begin("zero-completions", COMPLETION, pi(0, 1, json!({})))
            .reaches("Complete", "CompletionsReached")
            .expect_count(POD, 0),
        begin("counts-pods-that-vanish", COMPLETION, pi(20, 15, json!({})))
            .on(pods("pi"), succeed().then_remove())
            .counts(json!({ "active": 5, "succeeded": 15 }))
            .expect_count(POD, 5)
            .on(pods("pi"), succeed().then_remove())
            .counts(json!({ "succeeded": 20, "failed": null }))
            .reaches("Complete", "CompletionsReached"),
        begin("events-outlast-a-flood", COMPLETION, pi(30, 30, json!({})))
            .counts(json!({ "active": 30 }))
            .on(pods("pi"), succeed())
            .reaches("Complete", "CompletionsReached")
            .differs("events-limited-by-writes", (EVENT, "Job pi", "/Completed"), Value::Null, NORMAL),
        begin("counts-listed-pods-that-are-gone", COMPLETION, pi(3, 0, json!({})))
            .patch_status(JOB, "pi", json!({ "uncountedTerminatedPods": { "succeeded": ["a", "b"], "failed": ["c"] } }))
            .counts(json!({ "succeeded": 2, "failed": 1, "uncountedTerminatedPods": {} })),
        begin("too-many-successes", COMPLETION, pi(1, 0, json!({})))
            .patch_status(JOB, "pi", json!({ "succeeded": 2 }))
            .expect_event(JOB, "pi", "TooManySucceededPods")
            .reaches("Complete", "CompletionsReached"),
    ]
}

fn scaling() -> Vec<Scenario> {
    let quota = |pods: u32| json!({ "hard": { "pods": pods } });
    vec![
        begin("parallelism-changes", COMPLETION, pi(4, 0, json!({})))
            .counts(json!({ "active": null, "startTime": "recently" }))
            .patch_spec(JOB, "pi", json!({ "parallelism": 9 }))
            .counts(json!({ "active": 4 }))
            .on(pods("pi"), start())
            .patch_spec(JOB, "pi", json!({ "parallelism": 1 }))
            .counts(json!({ "active": 1, "ready": 1, "terminating": 3, "failed": null }))
            .expect_event(JOB, "pi", "SuccessfulDelete")
            .on(pods("pi").terminating(), fail(143))
            .counts(json!({ "terminating": 0, "failed": null })),
        begin("removes-the-least-useful-first", COMPLETION, pi(4, 4, json!({})))
            .on(pods("pi").first(1), start())
            .on(pods("pi").pending().first(1), start().unready().on("b1"))
            .on(pods("pi").pending().first(1), bind("c1"))
            .patch_spec(JOB, "pi", json!({ "parallelism": 3 }))
            .expect_pods(pods("pi").active().on("c1"), 1)
            .patch_spec(JOB, "pi", json!({ "parallelism": 2 }))
            .expect_pods(pods("pi").terminating().on("c1"), 1)
            .patch_spec(JOB, "pi", json!({ "parallelism": 1 }))
            .expect_pods(pods("pi").ready(), 1),
        begin("removes-the-newest-and-most-restarted-first", COMPLETION, pi(3, 3, json!({})))
            .on(pods("pi").first(1), start().ago(1001))
            .on(pods("pi").pending(), start().on("b1").ago(1100))
            .on(pods("pi").on("b1").first(1), restarts(2))
            .patch_spec(JOB, "pi", json!({ "parallelism": 2 }))
            .expect_pods(pods("pi").terminating().on("a1"), 1)
            .patch_spec(JOB, "pi", json!({ "parallelism": 1 }))
            .expect_pods(pods("pi").active().having("/status/containerStatuses/0/restartCount", 0), 1),
        Scenario::new("job-creates-are-refused", COMPLETION)
            .create(RESOURCE_QUOTA, json!({ "metadata": { "name": "few" }, "spec": quota(1) }))
            .and()
            .patch_status(RESOURCE_QUOTA, "few", with(quota(1), json!({ "used": { "pods": 0 } })))
            .create(JOB, pi(3, 3, json!({})))
            .counts(json!({ "active": 1 }))
            .expect_event(JOB, "pi", "FailedCreate")
            .delete(RESOURCE_QUOTA, "few")
            .counts(json!({ "active": 3 })),
        begin("in-a-terminating-namespace", COMPLETION, pi(2, 1, json!({})))
            .delete(NAMESPACE, "")
            .on(pods("pi"), succeed())
            .counts(json!({ "succeeded": 1 }))
            .expect_count(POD, 1),
    ]
}

fn limits() -> Vec<Scenario> {
    let restarting =
        |limit: u32| json!({ "backoffLimit": limit, "template": { "spec": { "restartPolicy": "OnFailure" } } });
    vec![
        begin("backoff-limit", LIMITS, pi(2, 2, json!({ "backoffLimit": 1 })))
            .on(pods("pi").first(1), fail(1))
            .counts(json!({ "active": 2, "failed": 1 }))
            .on(pods("pi").active(), start())
            .on(pods("pi").active().first(1), fail(1))
            .has_conditions(&["FailureTarget"])
            .counts(json!({ "active": null, "ready": 0, "terminating": 1, "failed": 3 }))
            .on(pods("pi").terminating(), succeed())
            .reaches("Failed", "BackoffLimitExceeded")
            .counts(json!({ "succeeded": null, "failed": 3, "completionTime": null }))
            .expect_event(JOB, "pi", "BackoffLimitExceeded"),
        begin("restarts-reach-the-limit", LIMITS, pi(2, 2, restarting(3)))
            .on(pods("pi"), start().restarts(1))
            .counts(json!({ "ready": 2, "conditions": null }))
            .on(pods("pi").first(1), restarts(2))
            .reaches("FailureTarget", "BackoffLimitExceeded")
            .on(pods("pi"), remove())
            .reaches("Failed", "BackoffLimitExceeded"),
        begin("one-restart-exceeds-a-limit-of-zero", LIMITS, pi(1, 1, restarting(0)))
            .on(pods("pi"), start())
            .counts(json!({ "ready": 1, "conditions": null }))
            .on(pods("pi"), restarts(1))
            .reaches("FailureTarget", "BackoffLimitExceeded"),
        begin("deadline-timer", LIMITS, pi(2, 2, json!({ "activeDeadlineSeconds": 5 })))
            .reaches("Failed", "DeadlineExceeded")
            .counts(json!({ "failed": 2 }))
            .expect_event(JOB, "pi", "DeadlineExceeded"),
        begin("a-verdict-stands", LIMITS, pi(1, 1, json!({ "activeDeadlineSeconds": 3600 })))
            .on(pods("pi"), start())
            .patch_spec(JOB, "pi", json!({ "activeDeadlineSeconds": 1 }))
            .has_conditions(&["FailureTarget"])
            .patch_spec(JOB, "pi", json!({ "activeDeadlineSeconds": 3600, "suspend": true }))
            .on(pods("pi"), remove())
            .has_conditions(&["FailureTarget", "Failed"])
            .reaches("Failed", "DeadlineExceeded"),
    ]
}

fn back_off() -> Vec<Scenario> {
    // Five failures make a Job wait 160 s, which outlasts any quiet point.
    let after_five_failures = |name: &str, parallelism| {
        begin(name, BACK_OFF, pi(9, parallelism, json!({ "backoffLimit": 99 })))
            .on(pods("pi").first(5), fail(1))
            .counts(json!({ "active": parallelism, "failed": 5 }))
    };
    vec![
        begin("back-off-ends", BACK_OFF, pi(1, 1, json!({})))
            .on(pods("pi"), fail(1).ago(4))
            .counts(json!({ "active": 1, "failed": 1 })),
        after_five_failures("back-off-doubles", 5)
            .on(pods("pi").active(), fail(1).ago(601))
            .counts(json!({ "active": 5, "failed": 10 }))
            .on(pods("pi").active().first(1), fail(1).ago(400).then_remove())
            .counts(json!({ "failed": 11 }))
            .expect_pods(pods("pi").active(), 4)
            .differs("job-active-during-back-off", (JOB, "pi", "/status/active"), Value::Null, 4),
        after_five_failures("a-success-ends-the-back-off", 5)
            .on(pods("pi").active().first(1), fail(1).ago(20))
            .counts(json!({ "failed": 6 }))
            .differs("job-active-during-back-off", (JOB, "pi", "/status/active"), Value::Null, 4)
            .on(pods("pi").active().first(1), succeed().ago(0))
            .counts(json!({ "active": 5, "succeeded": 1 })),
        after_five_failures("a-deleted-pod-backs-off-from-its-deletion", 5)
            .patch_spec(JOB, "pi", json!({ "parallelism": 1 }))
            .on(pods("pi").active(), start())
            .on(pods("pi").active(), delete())
            .counts(json!({ "active": null, "terminating": 1, "failed": 6 })),
    ]
}

fn replacement() -> Vec<Scenario> {
    let deleted = |name: &str, policy: &str| {
        begin(name, REPLACEMENT, pi(1, 1, json!({ "podReplacementPolicy": policy })))
            .on(pods("pi"), start_long_unready())
            .on(pods("pi"), delete())
    };
    vec![
        deleted("replaces-a-terminating-pod", "TerminatingOrFailed")
            .counts(json!({ "active": 1, "terminating": 1, "failed": 1 }))
            .on(pods("pi").active(), succeed())
            .has_conditions(&["SuccessCriteriaMet"])
            .on(pods("pi").terminating(), remove())
            .reaches("Complete", "CompletionsReached"),
        deleted("waits-for-a-terminating-pod", "Failed")
            .counts(json!({ "active": null, "terminating": 1, "failed": null }))
            .on(pods("pi"), fail(143))
            .counts(json!({ "active": 1, "terminating": 0, "failed": 1 })),
        deleted("a-terminating-pod-succeeds", "Failed")
            .on(pods("pi"), succeed())
            .reaches("Complete", "CompletionsReached")
            .counts(json!({ "succeeded": 1, "failed": null })),
        deleted("a-verdict-fails-a-terminating-pod", "Failed")
            .patch_spec(JOB, "pi", json!({ "activeDeadlineSeconds": 1 }))
            .counts(json!({ "terminating": 1, "failed": 1 }))
            .has_conditions(&["FailureTarget"]),
    ]
}

fn suspension() -> Vec<Scenario> {
    let suspend = |suspend: bool| json!({ "suspend": suspend });
    vec![
        begin("suspend-and-resume", SUSPENSION, pi(3, 2, json!({})))
            .on(pods("pi"), start())
            .on(pods("pi").first(1), succeed())
            .patch_spec(JOB, "pi", suspend(true))
            .reaches("Suspended", "JobSuspended")
            .counts(json!({ "active": null, "terminating": 1, "succeeded": 1, "startTime": "recently" }))
            .expect_event(JOB, "pi", "Suspended")
            .patch_spec(JOB, "pi", suspend(false))
            .expect(JOB, "pi", "/status/conditions/0/reason", "JobResumed")
            .counts(json!({ "active": 2, "failed": null }))
            .expect_event(JOB, "pi", "Resumed")
            .patch_spec(JOB, "pi", suspend(true))
            .reaches("Suspended", "JobSuspended"),
        begin("created-suspended", SUSPENSION, pi(1, 1, suspend(true)))
            .reaches("Suspended", "JobSuspended")
            .counts(json!({ "startTime": null }))
            .patch_spec(JOB, "pi", suspend(false))
            .counts(json!({ "active": 1, "startTime": "recently" }))
            .on(pods("pi"), succeed())
            .has_conditions(&["Suspended", "SuccessCriteriaMet", "Complete"]),
        begin("suspended-with-nothing-to-do", SUSPENSION, pi(0, 1, suspend(true)))
            .has_conditions(&["SuccessCriteriaMet", "Complete"])
            .counts(json!({ "startTime": null })),
        begin("suspended-work-queue-completes", SUSPENSION, pi(1, 2, json!({ "completions": null })))
            .on(pods("pi").first(1), succeed())
            .patch_spec(JOB, "pi", suspend(true))
            .has_conditions(&["SuccessCriteriaMet", "Complete"]),
        resumed_after_its_deadline(),
    ]
}

/// Upstream holds the old start time against a Job in the very sync that would have reset it.
fn resumed_after_its_deadline() -> Scenario {
    const NAME: &str = "job-resume-restarts-the-deadline";
    const LONG_AGO: &str = "2020-01-01T00:00:00Z";
    let condition = |kind: &str, holds: &str, reason: &str, message: &str| {
        let times = json!({ "lastProbeTime": "recently", "lastTransitionTime": "recently" });
        with(times, json!({ "type": kind, "status": holds, "reason": reason, "message": message }))
    };
    let late = |kind| condition(kind, "True", "DeadlineExceeded", "Job was active longer than specified deadline");
    let failed =
        [condition("Suspended", "True", "JobSuspended", "Job suspended"), late("FailureTarget"), late("Failed")];
    let resumed = [condition("Suspended", "False", "JobResumed", "Job resumed")];
    begin("resumed-after-its-deadline", SUSPENSION, pi(1, 0, json!({ "suspend": true, "activeDeadlineSeconds": 600 })))
        .patch_status(JOB, "pi", json!({ "startTime": LONG_AGO }))
        .has_conditions(&["Suspended"])
        .patch_spec(JOB, "pi", json!({ "suspend": false }))
        .differs(NAME, (JOB, "pi", "/status/conditions"), failed, resumed)
        .differs(NAME, (JOB, "pi", "/status/startTime"), LONG_AGO, "recently")
        .differs(NAME, (EVENT, "Job pi", "/DeadlineExceeded"), WARNING, Value::Null)
        .differs(NAME, (EVENT, "Job pi", "/Resumed"), Value::Null, NORMAL)
}
