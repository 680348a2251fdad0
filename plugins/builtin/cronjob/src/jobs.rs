//! The Jobs that a CronJob has started: which are active, and which are history.

use std::collections::BTreeSet;

use trimtab_plugin_common::scaling::BURST;
use trimtab_sdk::prelude::*;

use crate::Report;
use crate::objects::{CronJob, Job, Status};

/// Enough to show the cause, and few enough for the memo.
const MOST_UNEXPECTED: usize = 10;

pub struct Jobs {
    /// What the status should say.
    pub status: Status,
    /// The actions after which no Job runs but those in the status.
    pub proof: Vec<Handle>,
    /// The reason and message of each Event that goes with the status.
    news: Vec<(&'static str, String)>,
    controlled: Vec<Job>,
}

impl Jobs {
    pub fn survey(snapshot: &Snapshot, plan: &mut Plan, cron: &CronJob, reports: &mut Vec<Report>) -> Result<Self> {
        let mut status = cron.status.clone();
        let (mut proof, mut news) = (Vec::new(), Vec::new());
        for reference in std::mem::take(&mut status.active) {
            let (place, name) = (ObjectRef::to::<Job>(cron.namespace(), &reference.name), &reference.name);
            if !place.is_addressable() || reference.uid.is_empty() {
                continue;
            }
            let job = snapshot.get_as::<Job>(place.clone())?.filter(|job| job.uid() == reference.uid);
            match job.as_ref().map(|job| job.status.end()) {
                Some(None) => status.active.push(reference),
                Some(Some(end)) => {
                    news.push(("SawCompletedJob", format!("Saw completed job: {name}, condition: {}", end.r#type())));
                }
                // The cache may lag behind a status that another manager wrote.
                None if proof.len() < BURST => {
                    proof.push(plan.confirm_gone(place, &reference.uid).handle());
                    news.push(("MissingJob", format!("Active job went missing: {name}")));
                }
                None => status.active.push(reference),
            }
        }

        let controlled: Vec<Job> = snapshot.select(Query::controlled_by(cron))?;
        let listed: BTreeSet<&str> = cron.status.active.iter().map(|reference| reference.uid.as_str()).collect();
        for job in &controlled {
            let scheduled = job.scheduled_by(cron);
            status.last_schedule_time = status.last_schedule_time.max(scheduled.filter(|time| *time <= snapshot.now()));
            if job.status.is_complete() {
                status.last_successful_time = status.last_successful_time.max(job.status.completion_time);
            }
            if job.status.end().is_some() || job.is_deleting() || listed.contains(job.uid()) {
                continue;
            }
            // This is how every new Job gets into the status, so a crash just after its creation loses nothing.
            if scheduled.is_some() {
                status.active.push(job.reference());
            } else if reports.len() < MOST_UNEXPECTED {
                let message = format!("Job {} was not scheduled, so the concurrency policy ignores it", job.name());
                reports.push(Report::warning("UnexpectedJob", message));
            }
        }
        Ok(Self { status, proof, news, controlled })
    }

    /// Writes the status, and then deletes the finished Jobs beyond the history limits.
    pub fn conclude(self, plan: &mut Plan, cron: &CronJob) {
        let written = plan.set_status(cron, &cron.status, &self.status).map(|step| step.after(self.proof).handle());
        for (reason, message) in self.news {
            plan.event(reason, message).after(written);
        }
        let limits = [(true, cron.spec.successful_jobs_history_limit), (false, cron.spec.failed_jobs_history_limit)];
        for (is_complete, limit) in limits {
            let finished = self.controlled.iter().filter(|job| job.status.end().is_some() && !job.is_deleting());
            let mut history: Vec<&Job> = finished.filter(|job| job.status.is_complete() == is_complete).collect();
            history.sort_by_key(|job| (job.status.start_time.is_none(), job.status.start_time));
            let excess = limit.map_or(0, |limit| history.len().saturating_sub(limit));
            // Until the status has its time, a Job is the only record that it ran.
            history.into_iter().take(excess.min(BURST)).for_each(|job| _ = delete(plan, job, written));
        }
    }
}

pub fn delete(plan: &mut Plan, job: &Job, after: Option<Handle>) -> Handle {
    (plan.delete(job).after(after))
        .on_success(Notice::new("SuccessfulDelete", "Deleted job {name}"))
        .on_failure(Notice::new("FailedDelete", "Error deleting job {name}: {error}"))
        .handle()
}
