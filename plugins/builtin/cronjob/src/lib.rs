//! The CronJob controller as a Trimtab plugin.
//!
//! A run first brings the status up to date with the Jobs that exist (`jobs`). Then it asks the `schedule` for the
//! latest time that has had no Job, and starts one if the concurrency policy allows.

mod jobs;
mod objects;
mod schedule;
mod start;
mod syntax;

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use self::jobs::Jobs;
use self::objects::{CronJob, Job};

/// Timers do not follow the wall clock, so a clock that is set forward is noticed only after this long.
const LONGEST_TIMER: Duration = Duration::from_secs(60);

#[derive(Default, PartialEq, Serialize, Deserialize)]
struct Memo {
    /// The latest time that has had a Job, which may be gone before the status says so.
    scheduled: Option<Time>,
    /// What has been reported and still holds.
    reports: Vec<Report>,
}

/// An Event about a state, which is recorded only as that state arises.
#[derive(PartialEq, Serialize, Deserialize)]
struct Report {
    is_warning: bool,
    reason: String,
    message: String,
}

impl Report {
    fn warning(reason: &str, message: impl Into<String>) -> Self {
        Self { is_warning: true, reason: reason.to_owned(), message: message.into() }
    }
}

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct CronJobs {
    /// For CronJobs that name none.
    time_zone: String,
}

impl Default for CronJobs {
    fn default() -> Self {
        Self { time_zone: "UTC".to_owned() }
    }
}

impl Plugin for CronJobs {
    fn describe(&self) -> Result<Manifest> {
        schedule::zone(&self.time_zone).map_err(Error::terminal)?;
        Ok(Manifest::new("cronjob", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<CronJob>("cronjob").event_source("cronjob-controller"))
            .writes_status::<CronJob>()
            .reads::<Job>()
            .may::<Job>(&[Permission::Get, Permission::Create, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        // The garbage collector removes the Jobs of a CronJob that is gone.
        let Some(cron) = snapshot.target::<CronJob>()? else { return Ok(()) };
        let memo: Memo = snapshot.memo().unwrap_or_default();
        let mut reports = Vec::new();
        let mut jobs = Jobs::survey(snapshot, plan, &cron, &mut reports)?;
        jobs.status.last_schedule_time = jobs.status.last_schedule_time.max(memo.scheduled);

        let mut started = None;
        if !cron.is_deleting() && !cron.spec.suspend {
            match start::due(&cron, &jobs.status, &self.time_zone, snapshot.now(), &mut reports) {
                Ok(timing) => {
                    plan.requeue_after(timing.until_next.min(LONGEST_TIMER));
                    if let Some(due) = timing.due {
                        started =
                            start::start(snapshot, plan, &cron, &mut jobs, &due, &mut reports)?.zip(Some(due.time));
                    }
                }
                Err(report) => reports.push(report),
            }
        }
        let unrecorded = jobs.status.last_schedule_time.filter(|time| Some(*time) != cron.status.last_schedule_time);
        jobs.conclude(plan, &cron);

        for Report { is_warning, reason, message } in reports.iter().filter(|report| !memo.reports.contains(report)) {
            _ = if *is_warning { plan.warning(reason, message) } else { plan.event(reason, message) };
        }
        let next = Memo { scheduled: unrecorded, reports };
        if next != memo {
            plan.remember(&next);
        }
        if let Some((created, time)) = started {
            plan.remember(Memo { scheduled: Some(time), ..next }).after(created);
        }
        Ok(())
    }
}

trimtab_sdk::export!(CronJobs);
