//! Whether a Job has succeeded or failed, and the conditions that say so.

use trimtab_plugin_common::pod::{Phase, Pod};
use trimtab_sdk::prelude::*;

use crate::indexed::Progress;
use crate::job::{Job, Status};
use crate::ledger::Ledger;

const SUCCESS_TARGET: &str = "SuccessCriteriaMet";
const FAILURE_TARGET: &str = "FailureTarget";

/// A Job's fate. Once it is in the status, it stands.
pub struct Verdict {
    pub success: bool,
    reason: String,
    message: String,
}

impl Verdict {
    /// The first rule that applies decides.
    pub fn reach(job: &Job, ledger: &Ledger, deadline_passed: bool) -> Result<Option<Self>> {
        let verdict = |success, reason: &str, message: &str| {
            Ok(Some(Self { success, reason: reason.to_owned(), message: message.to_owned() }))
        };
        for (target, success) in [(SUCCESS_TARGET, true), (FAILURE_TARGET, false)] {
            if let Some(earlier) = job.status.conditions.get(target).filter(|condition| condition.is_true()) {
                return verdict(success, earlier.reason(), earlier.message());
            }
        }
        if let Some(message) = &ledger.rulings.fatal {
            return verdict(false, "PodFailurePolicy", message);
        }
        if is_past_backoff_limit(job, ledger)? {
            return verdict(false, "BackoffLimitExceeded", "Job has reached the specified backoff limit");
        }
        if deadline_passed {
            return verdict(false, "DeadlineExceeded", "Job was active longer than specified deadline");
        }
        let Progress { succeeded, failed, .. } = &ledger.progress;
        if job.spec.max_failed_indexes.is_some_and(|most| failed.len() > most) {
            let message = "Job has exceeded the specified maximal number of failed indexes";
            return verdict(false, "MaxFailedIndexesExceeded", message);
        }
        if !failed.is_empty() && failed.len() + succeeded.len() >= job.completions() {
            return verdict(false, "FailedIndexes", "Job has failed indexes");
        }
        if let Some(rule) =
            job.spec.success_policy.as_ref().and_then(|policy| policy.met_by(succeeded, job.completions()))
        {
            return verdict(true, "SuccessPolicy", &format!("Matched rules at index {rule}"));
        }
        if ledger.active.is_empty() && ledger.succeeded >= job.completions() {
            return verdict(true, "CompletionsReached", "Reached expected number of succeeded pods");
        }
        Ok(None)
    }

    /// Adds the interim condition, which holds while the Job's Pods wind down.
    pub fn announce(&self, status: &mut Status, now: Time) {
        self.add(if self.success { SUCCESS_TARGET } else { FAILURE_TARGET }, status, now);
    }

    /// Adds the terminal condition.
    pub fn finish(&self, job: &Job, status: &mut Status, now: Time) {
        self.add(if self.success { "Complete" } else { "Failed" }, status, now);
        // The API server wants a start time on every other finished Job.
        if !(job.spec.suspend && job.spec.completions == Some(0)) {
            status.start_time.get_or_insert(now);
        }
        if self.success {
            status.completion_time = status.start_time.max(Some(now));
        }
    }

    /// Records the Events of a finished Job.
    pub fn report(&self, job: &Job, status: &Status, plan: &mut Plan, written: Option<Handle>) {
        if !self.success {
            plan.warning(&self.reason, &self.message).after(written);
            return;
        }
        if job.spec.completions.is_some_and(|completions| status.succeeded > completions) {
            let message = "Too many succeeded pods running after completion count reached";
            plan.warning("TooManySucceededPods", message).after(written);
        }
        plan.event("Completed", "Job completed").after(written);
    }

    fn add(&self, r#type: &str, status: &mut Status, now: Time) {
        if !status.conditions.is_true(r#type) {
            set_condition(status, Condition::new(r#type, true, &self.reason, &self.message), now);
        }
    }
}

pub fn set_condition(status: &mut Status, condition: Condition, now: Time) {
    status.conditions.set(condition.with("lastProbeTime", now.to_string()), now);
}

fn is_past_backoff_limit(job: &Job, ledger: &Ledger) -> Result<bool> {
    let limit = job.spec.backoff_limit.unwrap_or(6);
    let restarts: usize = ledger.pods.iter().map(restarts).sum();
    Ok(ledger.failed > limit || (restarts >= limit.max(1) && job.restarts_containers()?))
}

fn restarts(pod: &Pod) -> usize {
    if !matches!(pod.status.phase, Phase::Pending | Phase::Running) {
        return 0;
    }
    let containers = pod.status.container_statuses.iter().chain(&pod.status.init_container_statuses);
    containers.map(|status| usize::try_from(status.restart_count).unwrap_or(0)).sum()
}
