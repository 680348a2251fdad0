//! One run for a budget.
//!
//! The cache is enough to tighten a budget. Loosening one waits for live reads of whatever it depends on, and
//! meanwhile the budget allows no more than is certain. Evictions change the budget itself, and a write of its status
//! fails if it was changed, so none of them can be overlooked.

use serde::{Deserialize, Serialize};
use trimtab_sdk::Outcome;
use trimtab_sdk::prelude::*;

use crate::allowance::Demand;
use crate::budget::{Pod, PodDisruptionBudget, Status, count};
use crate::evictions::Evictions;
use crate::owners::Census;

/// How often an owner that cannot be watched is asked for its scale.
const POLL: Duration = Duration::from_secs(30);
/// How soon to look again if the cache and the API server disagree.
const SETTLE: Duration = Duration::from_secs(1);
const AT_ONCE: Duration = Duration::from_millis(1);

#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
struct Memo {
    /// How many Pods were healthy when the previous run asked the owners.
    asked_with: Option<i32>,
    /// What users have been told. Unknown after a restart.
    told: Option<Remark>,
}

/// What is worth an Event when it arises.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Remark {
    Nothing,
    NoPods,
    UnmanagedPods,
}

struct Run<'a> {
    budget: &'a PodDisruptionBudget,
    pods: &'a [Pod],
    evictions: Evictions<'a>,
    healthy: i32,
    now: Time,
}

pub fn reconcile(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(budget) = snapshot.target::<PodDisruptionBudget>()? else { return Ok(()) };
    let pods = match &budget.spec.selector {
        Some(selector) => snapshot.select(Query::beside(&budget).matching(selector))?,
        None => Vec::new(),
    };
    let evictions = Evictions::of(&budget, &pods, snapshot)?;
    let run = Run { budget: &budget, pods: &pods, healthy: evictions.healthy(&pods), evictions, now: snapshot.now() };

    let memo: Memo = snapshot.memo().unwrap_or_default();
    // A Pod that turned healthy since the owners answered may be due to a later scale-up.
    let answers: Vec<Outcome> = match memo.asked_with {
        Some(healthy) if healthy >= run.healthy => snapshot.outcomes()?,
        _ => Vec::new(),
    };
    let census = if budget.spec.needs_scale() { Census::take(&pods, &answers, snapshot)? } else { Census::default() };
    let next = run.decide(&census, memo.told, plan);
    if next != memo {
        plan.remember(next);
    }
    let lapse = run.evictions.next_lapse().map(|time| time.since(run.now));
    let timers = [lapse, census.is_unwatched.then_some(POLL), census.is_disputed.then_some(SETTLE)];
    timers.into_iter().flatten().for_each(|delay| plan.requeue_after(delay));
    Ok(())
}

impl Run<'_> {
    fn decide(&self, census: &Census, told: Option<Remark>, plan: &mut Plan) -> Memo {
        let (spec, current) = (&self.budget.spec, &self.budget.status);
        let unchanged = Memo { asked_with: None, told };
        let expected = if spec.needs_scale() { census.total() } else { count(self.pods) };
        let demand = match (&census.failure, spec.demand(expected)) {
            (None, Ok(demand)) => demand,
            (Some(cause), _) => return self.fail_safe(cause, unchanged, plan),
            (None, Err(cause)) => return self.fail_safe(&cause.to_string(), unchanged, plan),
        };
        if census.awaits_cache {
            self.tighten(0, plan);
            return unchanged;
        }
        let wanted = self.status(demand);
        let must_ask = census.is_incomplete || (census.is_unverified && wanted.is_more_generous_than(current));
        if must_ask || self.evictions.need_confirming() {
            // In a plan of its own, since live reads can be slow or fail.
            let desired = if must_ask { demand.desired.max(current.desired_healthy) } else { demand.desired };
            if self.tighten(self.healthy - self.evictions.doubtful() - desired, plan) {
                plan.requeue_after(AT_ONCE);
                return unchanged;
            }
        }
        if must_ask {
            census.ask(plan);
            plan.requeue_after(AT_ONCE);
            return Memo { asked_with: Some(self.healthy), told };
        }
        let checks = self.evictions.confirm(plan);
        let written = plan.set_status(self.budget, current, &wanted).map(|write| write.after(checks).handle());
        if let Some(written) = written {
            self.evictions.report_lapsed(self.budget, written, plan);
        }
        let remark = self.remark();
        if told.map_or(written.is_some(), |told| told != remark) {
            remark.tell(plan);
        }
        Memo { asked_with: None, told: Some(remark) }
    }

    fn status(&self, demand: Demand) -> Status {
        let status = Status {
            observed_generation: self.budget.generation(),
            disrupted_pods: self.evictions.pending.clone(),
            current_healthy: self.healthy,
            desired_healthy: demand.desired,
            expected_pods: demand.expected,
            ..self.budget.status.clone()
        };
        status.allowing(demand.spare(self.healthy), self.now)
    }

    /// Lowers the allowance to this, and tells whether it was higher.
    fn tighten(&self, most: i32, plan: &mut Plan) -> bool {
        let current = &self.budget.status;
        current.disruptions_allowed > most.max(0)
            && plan.set_status(self.budget, current, &current.clone().allowing(most, self.now)).is_some()
    }

    fn fail_safe(&self, cause: &str, memo: Memo, plan: &mut Plan) -> Memo {
        let current = &self.budget.status;
        if plan.set_status(self.budget, current, &current.clone().failed(cause, self.now)).is_some() {
            let message = format!("No disruption is allowed, as the expected number of Pods is unknown: {cause}");
            plan.warning("CalculateExpectedPodCountFailed", message);
        }
        memo
    }

    fn remark(&self) -> Remark {
        if self.pods.is_empty() {
            Remark::NoPods
        } else if self.budget.spec.needs_scale() && self.pods.iter().any(|pod| pod.controller().is_none()) {
            Remark::UnmanagedPods
        } else {
            Remark::Nothing
        }
    }
}

impl Remark {
    fn tell(self, plan: &mut Plan) {
        const UNMANAGED: &str = "Some selected Pods have no controller, so they are missing from the expected number; \
            give minAvailable as a plain number to protect them";
        match self {
            Remark::Nothing => {}
            Remark::NoPods => _ = plan.event("NoPods", "The selector matches no Pod"),
            Remark::UnmanagedPods => _ = plan.warning("UnmanagedPods", UNMANAGED),
        }
    }
}
