//! Whether a Job is due, and starting it.

use trimtab_sdk::prelude::*;

use crate::Report;
use crate::jobs::{self, Jobs};
use crate::objects::{CronJob, Job, SCHEDULED_ANNOTATION, Status};
use crate::schedule::{self, Schedule};

/// More missed times than this suggest a wrong clock.
const MANY_MISSED: usize = 100;

pub struct Timing {
    pub due: Option<Due>,
    pub until_next: Duration,
}

/// The latest scheduled time, which has had no Job.
pub struct Due {
    pub time: Time,
    /// In RFC 3339, with the offset of the CronJob's zone.
    text: String,
}

pub fn due(
    cron: &CronJob,
    status: &Status,
    default_zone: &str,
    now: Time,
    reports: &mut Vec<Report>,
) -> Result<Timing, Report> {
    let spec = &cron.spec;
    let unknown = |cause| Report::warning("UnknownTimeZone", cause);
    let own_zone = spec.time_zone.as_deref().map(schedule::zone).transpose().map_err(unknown)?;
    let zone = own_zone.clone().map_or_else(|| schedule::zone(default_zone), Ok).map_err(unknown)?;
    if spec.schedule.contains("TZ") {
        reports.push(Report::warning("UnsupportedSchedule", "Move the zone from the schedule to spec.timeZone"));
    }
    let schedule = Schedule::parse(&spec.schedule, zone)
        .map_err(|cause| Report::warning("UnparseableSchedule", format!("Correct the schedule: {cause}")))?;

    // After a step back of the clock this is in the future, and no time runs twice.
    let last = status.last_schedule_time.or(cron.metadata.creation_timestamp).unwrap_or(now);
    let latest = schedule.latest(last, now);
    let Some(next) = schedule.next(latest.unwrap_or(last)) else {
        return Err(Report::warning(
            "InvalidSchedule",
            "The schedule names no time in the next years; correct its days",
        ));
    };
    let oldest = spec.starting_deadline_seconds.map_or(last, |seconds| last.max(now - Duration::from_secs(seconds)));
    let due = latest.filter(|latest| *latest > oldest);
    let missed = std::iter::successors(schedule.next(oldest), |time| schedule.next(*time));
    if due.is_some() && missed.take_while(|time| *time <= now).nth(MANY_MISSED).is_some() {
        let message = format!("Over {MANY_MISSED} times were missed; set startingDeadlineSeconds, or check the clock");
        reports.push(Report::warning("TooManyMissedTimes", message));
    }
    let due = due.map(|time| Due { time, text: schedule::rfc3339(time, own_zone.as_ref()) });
    Ok(Timing { due, until_next: next.since(now) })
}

/// Creates the Job, unless it exists or the concurrency policy forbids it.
pub fn start(
    snapshot: &Snapshot,
    plan: &mut Plan,
    cron: &CronJob,
    jobs: &mut Jobs,
    due: &Due,
    reports: &mut Vec<Report>,
) -> Result<Option<Handle>> {
    let name = cron.job_name(due.time);
    if let Some(namesake) = snapshot.get::<Job>(cron.namespace(), &name)? {
        if namesake.is_controlled_by(cron) {
            jobs.status.last_schedule_time = Some(due.time);
        } else {
            reports.push(Report::warning("FailedCreate", format!("Job {name} exists but is not this CronJob's")));
        }
        return Ok(None);
    }
    match cron.spec.concurrency_policy.as_str() {
        "Forbid" if !jobs.status.active.is_empty() => {
            let message = format!("The run of {} waits, since the concurrency policy is Forbid", due.text);
            reports.push(Report { is_warning: false, reason: "JobAlreadyActive".to_owned(), message });
            return Ok(None);
        }
        "Replace" => {
            for reference in std::mem::take(&mut jobs.status.active) {
                let job =
                    snapshot.get::<Job>(cron.namespace(), &reference.name)?.filter(|job| job.uid() == reference.uid);
                jobs.proof.extend(job.map(|job| jobs::delete(plan, &job, None)));
            }
        }
        _ => {}
    }
    let template = &cron.spec.job_template;
    let mut metadata =
        json!({"labels": template["metadata"]["labels"], "annotations": template["metadata"]["annotations"]});
    metadata["annotations"][SCHEDULED_ANNOTATION] = due.text.as_str().into();
    let step = plan.create_child::<Job>(cron, &name, json!({"metadata": metadata, "spec": template["spec"]}));
    let step = (step.after(jobs.proof.iter().copied()))
        .on_success(Notice::new("SuccessfulCreate", "Created job {name}"))
        .on_failure(Notice::new("FailedCreate", "Error creating job: {error}"));
    Ok(Some(step.handle()))
}
