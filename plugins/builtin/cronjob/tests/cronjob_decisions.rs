//! The CronJob controller's decisions, on a set clock.

use serde_json::Value;
use trimtab_plugin_common::fixtures::{But, controlled_by};
use trimtab_plugin_cronjob::CronJobs;
use trimtab_sdk::prelude::*;
use trimtab_sdk::testing::{Planned, Scenario};

const SCHEDULED: &str = "batch.kubernetes.io/cronjob-scheduled-timestamp";

fn time(text: &str) -> Time {
    Time::parse(text).or_else(|| Time::parse(&format!("{text}:00Z"))).unwrap()
}

fn cron(spec: Value, last: &str) -> Value {
    json!({
        "apiVersion": "batch/v1",
        "kind": "CronJob",
        "metadata": {"namespace": "default", "name": "tick"},
        "spec": spec,
        "status": {"lastScheduleTime": time(last)},
    })
}

fn job(owner: &Value, scheduled: &str) -> Value {
    let name = format!("tick-{}", time(scheduled).unix_ms() / 60_000);
    let metadata = json!({"namespace": "default", "name": name, "annotations": {SCHEDULED: time(scheduled)}});
    json!({"apiVersion": "batch/v1", "kind": "Job", "metadata": metadata}).but(controlled_by(owner))
}

fn run(scenario: Scenario, now: &str) -> Planned {
    scenario.at(time(now)).reconcile::<CronJobs>("default/tick")
}

/// The time that a Job is started for.
fn started(planned: &Planned) -> Option<String> {
    let create = planned.actions.iter().find(|action| action.summary.starts_with("create"))?;
    Some(create.body["metadata"]["annotations"][SCHEDULED].as_str()?.to_owned())
}

fn due(spec: Value, last: &str, now: &str) -> Option<String> {
    started(&run(Scenario::new().with(cron(spec, last)), now))
}

/// Every run in a span, by a controller that looks each quarter of an hour.
fn runs(schedule: &str, zone: &str, from: &str, hours: u64) -> Vec<String> {
    let mut all: Vec<String> = Vec::new();
    for quarter in 1..=hours * 4 {
        let now = (time(from) + Duration::from_secs(quarter * 900)).to_string();
        all.extend(due(json!({"schedule": schedule, "timeZone": zone}), all.last().map_or(from, String::as_str), &now));
    }
    all
}

#[test]
fn a_time_that_daylight_saving_skips_does_not_run() {
    let days = runs("30 2 * * *", "Europe/Berlin", "2026-03-28T00:00", 50);
    assert_eq!(days, ["2026-03-28T02:30:00+01:00", "2026-03-30T02:30:00+02:00"]);
    let hours = runs("0 * * * *", "America/New_York", "2026-03-08T05:30", 2);
    assert_eq!(hours, ["2026-03-08T01:00:00-05:00", "2026-03-08T03:00:00-04:00"]);
}

#[test]
fn a_time_that_daylight_saving_repeats_runs_twice() {
    let berlin = runs("30 2 * * *", "Europe/Berlin", "2026-10-24T22:00", 6);
    assert_eq!(berlin, ["2026-10-25T02:30:00+02:00", "2026-10-25T02:30:00+01:00"]);
    let half_an_hour = runs("45 1 * * *", "Australia/Lord_Howe", "2026-04-04T12:00", 6);
    assert_eq!(half_an_hour, ["2026-04-05T01:45:00+11:00", "2026-04-05T01:45:00+10:30"]);
}

#[test]
fn after_an_outage_only_the_latest_time_of_an_uneven_schedule_runs() {
    for (schedule, now, latest) in [
        ("0,1 6 * * *", "2026-01-07T12:00", "2026-01-07T06:01:00Z"),
        ("30 6-16/4 * * 1-5", "2026-01-11T23:00", "2026-01-09T14:30:00Z"),
        ("* * 29 2 *", "2031-06-01T00:00", "2028-02-29T23:59:00Z"),
        ("* * * * *", "2999-01-01T00:00", "2999-01-01T00:00:00Z"),
    ] {
        assert_eq!(due(json!({"schedule": schedule}), "2026-01-04T06:01", now).as_deref(), Some(latest), "{schedule}");
    }
    let within = |seconds| {
        due(
            json!({"schedule": "0 6 * * *", "startingDeadlineSeconds": seconds}),
            "2026-01-01T06:00",
            "2026-01-07T06:01",
        )
    };
    assert_eq!([59, 61].map(|seconds| within(seconds).is_some()), [false, true]);
}

#[test]
fn a_clock_that_steps_back_repeats_no_run() {
    let at = |now| due(json!({"schedule": "0 * * * *"}), "2026-01-07T12:00", now);
    assert_eq!(["2026-01-07T10:00", "2026-01-07T11:00", "2026-01-07T12:00"].map(at), [None, None, None]);
    assert_eq!(at("2026-01-07T13:00").as_deref(), Some("2026-01-07T13:00:00Z"));
}

#[test]
fn the_syntax_is_kubernetes_own() {
    // 1 January 2026 is a Thursday. Each row has the last run of that month.
    for (schedule, last) in [
        ("0 0 * * SUN", "25T00:00"),
        ("0 0 13 * fri", "30T00:00"),
        ("0 0 */2 * 1", "31T00:00"),
        ("0 0 */1 * 1", "26T00:00"),
        ("0 0 ? Jan-feb 2/2", "31T00:00"),
        ("5/20 1,,+3 2 * ?", "02T03:45"),
        ("@weekly", "25T00:00"),
        ("@every 100h0.5m", "30T04:03:30"),
        ("CRON_TZ=Asia/Tokyo 0 9 3 * *", "03T00:00"),
    ] {
        let found = due(json!({"schedule": schedule}), "2026-01-01T00:00", "2026-01-31T23:00").unwrap();
        assert!(found.starts_with(&format!("2026-01-{last}")), "{schedule}: {found}");
    }
    for schedule in
        ["0 0 * * 7", "0 0 L * *", "0 0 0 * * *", "5-1 * * * *", "*/0 * * * *", "@every 1d", "@reboot", "TZ=UTC", ""]
    {
        let planned =
            run(Scenario::new().with(cron(json!({"schedule": schedule}), "2026-01-01T00:00")), "2026-02-01T00:00");
        assert_eq!(planned.summary().last(), Some(&"warning UnparseableSchedule"), "{schedule}");
    }
}

#[test]
fn an_interval_runs_although_its_deadline_is_shorter() {
    let spec = json!({"schedule": "@every 1h", "startingDeadlineSeconds": 90});
    assert_eq!(due(spec, "2026-01-01T00:00", "2026-01-01T03:01").as_deref(), Some("2026-01-01T03:00:00Z"));
}

#[test]
fn the_default_zone_is_configured_and_an_unknown_one_is_named() {
    let daily = cron(json!({"schedule": "@daily"}), "2026-01-01T00:00");
    let in_tokyo = Scenario::new().config(json!({"timeZone": "Asia/Tokyo"})).with(daily.clone());
    assert_eq!(started(&run(in_tokyo, "2026-01-01T16:00")).as_deref(), Some("2026-01-01T15:00:00Z"));
    assert!(Scenario::new().config(json!({"timeZone": "Mars"})).describe::<CronJobs>().is_err());
    let on_mars = Scenario::new().with(daily.but(json!({"spec": {"timeZone": "Mars"}})));
    let first = run(on_mars.clone(), "2026-02-01T00:00");
    assert_eq!(first.summary(), ["warning UnknownTimeZone"]);
    assert_eq!(run(on_mars.remembering(&first), "2026-02-01T00:01").summary(), [""; 0]);
}

#[test]
fn a_job_that_a_crash_kept_out_of_the_status_still_forbids_the_next() {
    let hourly = cron(json!({"schedule": "@hourly", "concurrencyPolicy": "Forbid"}), "2026-01-01T00:00");
    let planned = run(Scenario::new().with(job(&hourly, "2026-01-01T01:00")).with(hourly), "2026-01-01T02:00");
    assert_eq!(planned.summary(), ["merge-patch CronJob default/tick status", "event JobAlreadyActive"]);
    assert_eq!(planned.actions[0].body["status"]["lastScheduleTime"], "2026-01-01T01:00:00Z");
}

#[test]
fn a_job_that_is_gone_before_the_status_has_it_is_not_started_again() {
    let scenario = Scenario::new().with(cron(json!({"schedule": "@hourly"}), "2026-01-01T00:00"));
    let first = run(scenario.clone(), "2026-01-01T01:00");
    assert!(started(&first).is_some());
    assert_eq!(
        run(scenario.remembering(&first), "2026-01-01T01:01").summary(),
        ["merge-patch CronJob default/tick status"]
    );
}

#[test]
fn under_forbid_a_job_that_the_cache_lacks_must_be_shown_gone() {
    let hourly = cron(json!({"schedule": "@hourly", "concurrencyPolicy": "Forbid"}), "2026-01-01T00:00");
    let active = json!({"status": {"active": [{"name": "tick-1", "uid": "u"}, {"name": "a/b", "uid": "v"}]}});
    let planned = run(Scenario::new().with(hourly.but(active)), "2026-01-01T01:00");
    assert_eq!(planned.actions[0].summary, "confirm-gone Job default/tick-1");
    assert_eq!([&planned.action("create").after, &planned.action("merge-patch").after], [&[0], &[0]]);
}
