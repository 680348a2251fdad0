//! CronJobs, and Jobs with a TTL. No Job controller runs, so the steps finish the Jobs.

use jiff::tz::TimeZone;
use jiff::{Timestamp, civil};

use super::prelude::*;

pub fn scenarios() -> Vec<Scenario> {
    let mut all =
        vec![allow(), forbid(), replace(), history(), missing(), by_hand(), deadline(), zone(), never(), many()];
    // Upstream also reports a Job of its own if it sees that before its own status write.
    all = all.into_iter().map(|scenario| scenario.overlooking_event("UnexpectedJob")).collect();
    all.extend([unlisted(), interval(), expired("Complete"), expired("Failed"), ttl_changes()]);
    all
}

fn last_new_year() -> Timestamp {
    let year = Timestamp::now().to_zoned(TimeZone::UTC).year();
    TimeZone::UTC.to_timestamp(civil::date(year, 1, 1).into()).expect("the year is in range")
}

/// The name of the Job for this minute after the last New Year.
fn job_at(minute: i64) -> String {
    format!("tick-{}", last_new_year().as_second() / 60 + minute)
}

fn owned_job(name: &str) -> Value {
    let uid = uid_of(CRON_JOB, "tick");
    let owner = json!({ "apiVersion": "batch/v1", "kind": "CronJob", "name": "tick", "uid": uid, "controller": true });
    with(job(name, 1, 1), json!({ "metadata": { "ownerReferences": [owner] } }))
}

/// With its last run long ago, and so one due.
fn overdue(name: &str, feature: &str, spec: Value) -> Scenario {
    Scenario::new(format!("cronjob-{name}"), format!("CronJob: {feature}"))
        .create(CRON_JOB, with(cron_job("tick"), json!({ "spec": with(spec, json!({ "suspend": true })) })))
        .patch_status(CRON_JOB, "tick", json!({ "lastScheduleTime": "2021-03-01T00:00:00Z" }))
        .expect_count(JOB, 0)
        .patch_spec(CRON_JOB, "tick", json!({ "suspend": false }))
}

/// Upstream does not look back when only the schedule changes.
fn next_run(scenario: Scenario, minute: u32) -> Scenario {
    let suspended = scenario.patch_spec(CRON_JOB, "tick", json!({ "suspend": true, "schedule": new_year(minute) }));
    suspended.patch_spec(CRON_JOB, "tick", json!({ "suspend": false }))
}

fn ended(condition: &str, seconds_ago: u32) -> Value {
    let (time, is_complete) = (ago(seconds_ago), condition == "Complete");
    let conditions = [if is_complete { "SuccessCriteriaMet" } else { "FailureTarget" }, condition]
        .map(|r#type| json!({ "type": r#type, "status": "True", "lastTransitionTime": time }));
    json!({ "startTime": time, "completionTime": is_complete.then_some(&time), "conditions": conditions })
}

fn allow() -> Scenario {
    next_run(overdue("allow", "schedules and suspension", json!({})).expect_count(JOB, 1), 1)
        .expect(CRON_JOB, "tick", "/status/active/1/name", job_at(1))
        .patch_status(JOB, &job_at(0), ended("Complete", 600))
        .expect_event(CRON_JOB, "tick", "SawCompletedJob")
        .expect(CRON_JOB, "tick", "/status/active/0/name", job_at(1))
}

fn forbid() -> Scenario {
    next_run(overdue("forbid", "concurrency", json!({ "concurrencyPolicy": "Forbid" })), 1)
        .expect_event(CRON_JOB, "tick", "JobAlreadyActive")
        .expect_count(JOB, 1)
        .patch_status(JOB, &job_at(0), ended("Failed", 600))
        .expect(CRON_JOB, "tick", "/status/active/0/name", job_at(1))
        // Upstream may see its own new Job before its own status write.
        .overlooking_event("JobAlreadyActive")
}

fn replace() -> Scenario {
    next_run(overdue("replace", "concurrency", json!({ "concurrencyPolicy": "Replace" })), 1)
        .expect(CRON_JOB, "tick", "/status/active/0/name", job_at(1))
        .expect_count(JOB, 1)
        .overlooking_event("MissingJob")
        .overlooking_event("FailedGet")
}

fn history() -> Scenario {
    let limits = json!({ "successfulJobsHistoryLimit": 1, "failedJobsHistoryLimit": 0 });
    next_run(next_run(overdue("history", "history limits", limits), 1), 2)
        .patch_status(JOB, &job_at(0), ended("Complete", 600))
        .patch_status(JOB, &job_at(1), ended("Complete", 900))
        .expect(JOB, &job_at(1), "/spec", Value::Null)
        .patch_status(JOB, &job_at(2), ended("Failed", 300))
        .expect_count(JOB, 1)
        // Upstream deletes a Job before it has reported its end, and may try twice.
        .overlooking_event("SawCompletedJob")
        .overlooking_event("FailedDelete")
        .overlooking_event("MissingJob")
}

fn missing() -> Scenario {
    overdue("missing-job", "Jobs of others", json!({}))
        .delete(JOB, &job_at(0))
        .expect_event(CRON_JOB, "tick", "MissingJob")
        .expect_count(JOB, 0)
}

fn by_hand() -> Scenario {
    Scenario::new("cronjob-ignores-a-manual-job", "CronJob: Jobs of others")
        .create(CRON_JOB, with(cron_job("tick"), json!({ "spec": { "concurrencyPolicy": "Forbid" } })))
        .create(JOB, owned_job("manual"))
        .expect_event(CRON_JOB, "tick", "UnexpectedJob")
        .patch_status(CRON_JOB, "tick", json!({ "lastScheduleTime": "2021-03-01T00:00:00Z" }))
        .expect_count(JOB, 2)
        .overlooking_event("JobAlreadyActive")
}

/// As after a crash between the creation of a Job and the write of the status.
fn unlisted() -> Scenario {
    let spec = json!({ "concurrencyPolicy": "Forbid", "schedule": new_year(1), "suspend": true });
    let annotations = json!({ "batch.kubernetes.io/cronjob-scheduled-timestamp": last_new_year() });
    Scenario::new("cronjob-forbid-after-a-crash", "CronJob: concurrency")
        .create(CRON_JOB, with(cron_job("tick"), json!({ "spec": spec })))
        .patch_status(CRON_JOB, "tick", json!({ "lastScheduleTime": "2021-03-01T00:00:00Z" }))
        .create(JOB, with(owned_job(&job_at(0)), json!({ "metadata": { "annotations": annotations } })))
        .and()
        .patch_spec(CRON_JOB, "tick", json!({ "suspend": false }))
        .diverges("forbid-survives-a-crash", "the Jobs", [2, 1], |view| view.all(JOB).len())
}

fn interval() -> Scenario {
    let spec = json!({ "schedule": "@every 24h", "startingDeadlineSeconds": 3600 });
    Scenario::new("cronjob-interval-with-a-deadline", "CronJob: startingDeadlineSeconds")
        .create(CRON_JOB, with(cron_job("tick"), json!({ "spec": spec })))
        .patch_status(CRON_JOB, "tick", json!({ "lastScheduleTime": ago(24 * 3600 + 60) }))
        .and()
        .wait(2)
        .diverges("intervals-run-despite-a-deadline", "the Jobs", [0, 1], |view| view.all(JOB).len())
}

fn deadline() -> Scenario {
    overdue("deadline", "startingDeadlineSeconds", json!({ "startingDeadlineSeconds": 10 }))
        .expect_count(JOB, 0)
        .patch_spec(CRON_JOB, "tick", json!({ "startingDeadlineSeconds": 40_000_000 }))
        .expect_count(JOB, 1)
}

fn zone() -> Scenario {
    overdue("time-zone", "time zones", json!({ "timeZone": "Asia/Kathmandu", "schedule": "20 3 1 FEB ?" }))
        .expect_count(JOB, 1)
}

fn never() -> Scenario {
    overdue("no-such-day", "schedules and suspension", json!({ "schedule": "0 0 31 2 *" })).expect_event(
        CRON_JOB,
        "tick",
        "InvalidSchedule",
    )
}

fn many() -> Scenario {
    overdue("many-missed-times", "schedules and suspension", json!({ "schedule": "@every 240h" }))
        .expect_event(CRON_JOB, "tick", "TooManyMissedTimes")
        .expect_count(JOB, 1)
}

fn with_ttl(name: &str, seconds: u32) -> Scenario {
    Scenario::new(format!("ttl-after-finished-{name}"), "Job: ttlSecondsAfterFinished")
        .create(JOB, with(job("pi", 1, 1), json!({ "spec": { "ttlSecondsAfterFinished": seconds } })))
        .expect(JOB, "pi", "/metadata/finalizers", Value::Null)
}

fn expired(condition: &str) -> Scenario {
    with_ttl(&condition.to_lowercase(), 603).patch_status(JOB, "pi", ended(condition, 600)).expect(
        JOB,
        "pi",
        "/metadata/finalizers/0",
        "foregroundDeletion",
    )
}

fn ttl_changes() -> Scenario {
    with_ttl("lowered", 3600)
        .patch_status(JOB, "pi", ended("Complete", 600))
        .expect(JOB, "pi", "/metadata/finalizers", Value::Null)
        .patch_spec(JOB, "pi", json!({ "ttlSecondsAfterFinished": 0 }))
        .expect(JOB, "pi", "/metadata/finalizers/0", "foregroundDeletion")
}
