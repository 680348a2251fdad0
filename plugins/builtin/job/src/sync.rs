//! One run of an unfinished Job.

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::failures::Failures;
use trimtab_plugin_common::pod::Pod;
use trimtab_plugin_common::scaling::{Attempt, BURST, Scaler};
use trimtab_plugin_common::turns::{Denials, Turns};
use trimtab_sdk::prelude::*;

use crate::backoff::Backoff;
use crate::failure_policy::Rulings;
use crate::job::{FINALIZER, Job, Status, is_tracked};
use crate::ledger::{End, Ledger, set};
use crate::pace::{Pace, Urgency};
use crate::scale::scale;
use crate::verdict::{Verdict, set_condition};

const SUSPENDED: &str = "Suspended";

#[derive(Default, Serialize, Deserialize)]
struct Memo {
    /// Covers the Pods that have been settled, and so never moves on ahead of the status.
    backoff: Backoff,
    /// The uids of further Pods that it covers, which stay fresh should their finalizer fail to go.
    unlisted: Vec<String>,
    pace: Pace,
    /// When the Job started or resumed, until the status says so.
    started: Option<Time>,
    #[serde(default, skip_serializing_if = "Denials::is_empty")]
    denials: Denials,
}

impl Memo {
    fn backoff_with(&self, ended: &[(&Pod, End)]) -> Backoff {
        let covered = set(self.unlisted.iter().map(String::as_str));
        let news: Vec<_> = ended.iter().copied().filter(|(pod, _)| !covered.contains(pod.uid())).collect();
        self.backoff.including(&news)
    }
}

pub fn sync(job: &Job, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let claim = Claim::new(job, &job.spec.selector).with_finalizer(FINALIZER).despite_denials();
    let Some(pods) = claim.settle::<Pod>(snapshot, plan)? else { return Ok(()) };
    let ledger = Ledger::new(job, &pods, Rulings::read(job, snapshot)?);
    let now = snapshot.now();
    let recovered = || Memo { backoff: Backoff::recover(job, &ledger), ..Memo::default() };
    let mut memo = snapshot.memo().unwrap_or_else(recovered);

    let start = match job.status.start_time {
        _ if job.spec.suspend => None,
        Some(start) if !job.status.conditions.is_true(SUSPENDED) => Some(start),
        _ => Some(memo.started.unwrap_or(now.whole_seconds())),
    };
    let deadline = start.zip(job.spec.active_deadline_seconds).map(|(at, limit)| at + Duration::from_secs(limit));
    let verdict = Verdict::reach(job, &ledger, deadline.is_some_and(|deadline| deadline <= now))?;
    if let (None, Some(deadline)) = (&verdict, deadline) {
        plan.requeue_after(deadline.since(now));
    }

    let running = verdict.is_none() && !job.is_deleting();
    if running {
        let mut scaler = Scaler::new(plan);
        let (failures, mut turns) = (Failures::previous(snapshot)?, Turns::resume(snapshot, &memo.denials)?);
        scale(job, &ledger, memo.backoff_with(&ledger.fresh), now, &failures, &mut turns, &mut scaler)?;
        let denials = turns.finish(scaler.plan);
        if denials != memo.denials {
            memo.denials = denials;
            scaler.plan.remember(&memo);
        }
        if scaler.has_acted() && Attempt::previous(snapshot)?.lets_status_wait(scaler) {
            if start != job.status.start_time && start != memo.started {
                plan.remember(Memo { started: start, ..memo });
            }
            return Ok(());
        }
    }

    let mut status = job.status.clone();
    status.start_time = status.start_time.or(start);
    // Such a Job completes as soon as its Pods are gone.
    let done = job.spec.suspend && ledger.succeeded >= job.completions();
    let suspension = if running && !done { follow_suspension(job, start, &mut status, now) } else { None };
    let settlement = ledger.settle(job, verdict.as_ref(), &mut status);
    let finished = settlement.is_final && ledger.active.is_empty() && ledger.terminating == 0;
    if let Some(verdict) = &verdict {
        verdict.announce(&mut status, now);
        if finished {
            verdict.finish(job, &mut status, now.whole_seconds());
        }
    }

    let failure = ledger.fresh.iter().any(|(_, end)| *end == End::Failed);
    let urgency = if running { Urgency::of(&job.status, &status, failure) } else { Urgency::Now };
    let wait = memo.pace.wait(urgency, now);
    if status != job.status && !wait.is_zero() {
        plan.requeue_after(wait);
        return Ok(());
    }
    let written = plan.set_status(job, &job.status, &status).map(|step| step.handle());
    // A Pod can fail before the status has shown it. Were that ignored and forgotten, the Job would never back off.
    if written.is_some() || !settlement.unlisted.is_empty() {
        let backoff = memo.backoff_with(&[&settlement.listed[..], &settlement.unlisted[..]].concat());
        let unlisted = settlement.unlisted.iter().map(|(pod, _)| pod.uid().to_owned()).collect();
        let pace = if written.is_some() { memo.pace.after_write(urgency, now) } else { memo.pace };
        plan.remember(Memo { backoff, unlisted, pace, started: None, denials: memo.denials }).after(written);
    }
    if let Some((reason, message)) = suspension {
        plan.event(reason, message).after(written);
    }

    // Everything below waits for the status, so that the verdict and the uids are safe first.
    for &pod in &settlement.release {
        plan.remove_finalizer(pod, FINALIZER).map(|step| step.after(written));
    }
    if let Some(verdict) = &verdict {
        let mut scaler = Scaler::new(plan);
        // Deleted with its finalizer, a Pod of a Job that has succeeded would count as a failure.
        let released = set(settlement.release.iter().map(|pod| pod.uid()));
        for pod in ledger.active.iter().filter(|pod| !is_tracked(pod) || released.contains(pod.uid())).take(BURST) {
            scaler.delete(*pod).after(written);
        }
        if finished {
            verdict.report(job, &status, plan, written);
        }
    }
    Ok(())
}

/// Makes the Suspended condition follow the spec, and returns the Event for a change.
fn follow_suspension(
    job: &Job,
    start: Option<Time>,
    status: &mut Status,
    now: Time,
) -> Option<(&'static str, &'static str)> {
    let (reason, event, message) = match (status.conditions.is_true(SUSPENDED), job.spec.suspend) {
        (false, true) => ("JobSuspended", "Suspended", "Job suspended"),
        (true, false) => {
            status.start_time = start;
            ("JobResumed", "Resumed", "Job resumed")
        }
        _ => return None,
    };
    set_condition(status, Condition::new(SUSPENDED, job.spec.suspend, reason, message), now);
    Some((event, message))
}
