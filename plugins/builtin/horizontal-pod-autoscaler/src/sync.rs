//! The stages of one sync. Each run takes the answers to the last one's requests.

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use trimtab_plugin_common::failures::ANY_REFUSAL;
use trimtab_plugin_common::template;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Outcome, Request, State, Step};

use crate::Autoscalers;
use crate::autoscaler::{HorizontalPodAutoscaler, MetricType};
use crate::behavior::{self, History};
use crate::metrics::{self, Answer};
use crate::proposal::Workload;
use crate::status::{ABLE_TO_SCALE, Failure, SCALING_ACTIVE, Status};
use crate::target::{self, Scale};

const SCALE: &str = "scale";
/// A workload's status changes its version too, so a write of its scale often conflicts.
const MOST_CONFLICTS: u8 = 5;

#[derive(Default, Serialize, Deserialize)]
struct Memo {
    stage: Stage,
    /// When the last sync began, in milliseconds.
    began: Option<i64>,
    /// Answers are of no use once the spec has changed.
    spec_hash: String,
    history: History,
}

/// What the next run will have the answer to.
#[derive(Default, Serialize, Deserialize)]
enum Stage {
    #[default]
    Idle,
    ReadingScale,
    /// With the id of each metric's request, or why it has none.
    ReadingMetrics(Scale, Vec<Result<String, String>>),
    WritingScale(Rescale),
    RereadingScale(Rescale),
}

/// A decision to change the replicas.
#[derive(Serialize, Deserialize)]
struct Rescale {
    uid: String,
    replicas: i32,
    cause: String,
    conflicts: u8,
    /// As it is if the write fails.
    status: Status,
}

struct Sync<'a> {
    config: &'a Autoscalers,
    snapshot: &'a Snapshot<'a>,
    autoscaler: &'a HorizontalPodAutoscaler,
    outcomes: Vec<Outcome>,
    plan: &'a mut Plan,
    history: &'a mut History,
    status: Status,
}

pub fn advance(
    config: &Autoscalers,
    snapshot: &Snapshot,
    plan: &mut Plan,
    autoscaler: &HorizontalPodAutoscaler,
) -> Result {
    let mut memo: Memo = snapshot.memo().unwrap_or_default();
    let (now, period) = (snapshot.now(), Duration::from_millis(config.period_ms));
    // A clock that has stepped back must not put the next sync off.
    let began = memo.began.map(Time::from_unix_ms).filter(|began| *began <= now);
    let left = began.map_or(Duration::ZERO, |began| (began + period).since(now));
    let spec_hash = template::hash(&json!(autoscaler.spec), 0);
    let stage = match memo.stage {
        Stage::Idle if !left.is_zero() => {
            plan.requeue_after(left);
            return Ok(());
        }
        Stage::WritingScale(_) => memo.stage,
        _ if spec_hash != memo.spec_hash => Stage::Idle,
        stage => stage,
    };
    if let Stage::Idle = stage {
        (memo.began, memo.spec_hash) = (Some(now.unix_ms()), spec_hash);
    }
    plan.requeue_after(if left.is_zero() { period } else { left });

    let (outcomes, status) = (snapshot.outcomes()?, autoscaler.status.clone());
    let mut sync = Sync { config, snapshot, autoscaler, outcomes, plan, history: &mut memo.history, status };
    memo.stage = match stage {
        Stage::Idle => sync.read_scale(Stage::ReadingScale)?,
        Stage::ReadingScale => sync.take_scale()?,
        Stage::ReadingMetrics(scale, ids) => sync.take_metrics(&scale, &ids)?,
        Stage::WritingScale(rescale) => sync.take_write(rescale)?,
        Stage::RereadingScale(rescale) => sync.write_again(rescale)?,
    };
    if let (Stage::Idle, status) = (&memo.stage, sync.status) {
        plan.set_status(autoscaler, &autoscaler.status, &status);
    }
    plan.remember(memo);
    Ok(())
}

impl Sync<'_> {
    fn read_scale(&mut self, next: Stage) -> Result<Stage> {
        let Some(target) = target::locate(self.snapshot, self.autoscaler)? else {
            let reference = &self.autoscaler.spec.scale_target_ref;
            let cause = format!("no namespaced kind {} is served in the group {:?}", reference.kind, reference.group());
            return Ok(self.without_scale(&cause));
        };
        awaited(self.plan.get(target).subresource(SCALE), SCALE);
        Ok(next)
    }

    fn without_scale(&mut self, cause: &str) -> Stage {
        let failure = Failure::new("FailedGetScale", format!("cannot read the target's scale: {cause}"));
        self.warn(&failure);
        self.set(failure.condition(ABLE_TO_SCALE));
        Stage::Idle
    }

    fn take_scale(&mut self) -> Result<Stage> {
        let scale: Scale = match self.answer(SCALE) {
            Ok(scale) => scale,
            Err(cause) => return Ok(self.without_scale(&cause)),
        };
        let (spec, current) = (&self.autoscaler.spec, scale.spec.replicas);
        self.history.seed(current, self.snapshot.now());
        self.note_scale(&scale);
        if current == 0 && spec.min_replicas() != 0 {
            let message = "scaling is disabled since the replica count of the target is zero";
            self.set(Condition::new(SCALING_ACTIVE, false, "ScalingDisabled", message));
            return self.resize(&scale, 0, "");
        }
        if current > spec.max_replicas {
            return self.resize(&scale, spec.max_replicas, "the replicas are above maxReplicas");
        }
        if current < spec.min_replicas() {
            return self.resize(&scale, spec.min_replicas(), "the replicas are below minReplicas");
        }

        let (mut requests, mut ids) = (Vec::new(), Vec::new());
        // Without a valid selector, a request would be for every Pod in the namespace.
        let has_selector = crate::selector::parse(&scale.status.selector).is_some();
        for metric in spec.metrics.iter().filter(|_| has_selector) {
            ids.push(metrics::request(self.snapshot, metric, &scale.status.selector)?.map(|request| {
                let place = requests.iter().position(|known| *known == request).unwrap_or(requests.len());
                requests.extend((place == requests.len()).then_some(request));
                place.to_string()
            }));
        }
        if requests.is_empty() {
            return self.take_metrics(&scale, &ids);
        }
        for (place, request) in requests.iter().enumerate() {
            let path = Vec::from_iter(request.path.iter().map(String::as_str));
            let parameters = Vec::from_iter(request.parameters.iter().map(|(name, value)| (*name, value.as_str())));
            let step = self.plan.query(request.api_version, self.autoscaler.namespace(), &path, &parameters);
            awaited(step, &place.to_string());
        }
        Ok(Stage::ReadingMetrics(scale, ids))
    }

    fn note_scale(&mut self, scale: &Scale) {
        let message = "the HPA controller was able to get the target's current scale";
        self.set(Condition::new(ABLE_TO_SCALE, true, "SucceededGetScale", message));
        (self.status.current_replicas, self.status.current_metrics) = (scale.spec.replicas, None);
    }

    fn take_metrics(&mut self, scale: &Scale, ids: &[Result<String, String>]) -> Result<Stage> {
        self.note_scale(scale);
        let pods = match target::pods(self.snapshot, self.autoscaler, scale)? {
            Ok(pods) => pods,
            Err(failure) => {
                self.warn(&failure);
                let reason = failure.reason.replace("SelectorRequired", "InvalidSelector");
                return Ok(self.without_proposal(&Failure { reason, ..failure }));
            }
        };
        let (spec, config, now, current) =
            (&self.autoscaler.spec, self.config, self.snapshot.now(), scale.spec.replicas);
        let workload = Workload { config, now, scale, pods: &pods, tolerated: behavior::tolerated(spec, config) };
        let (mut statuses, mut highest, mut first_failure) = (Vec::new(), None::<(i32, String)>, None);
        for (metric, id) in spec.metrics.iter().zip(ids) {
            let answer = id.clone().and_then(|id| self.answer::<Answer>(&id));
            match answer.and_then(|answer| workload.propose(metric, &answer)) {
                Ok(proposal) => {
                    statuses.push(metric.status(proposal.current));
                    if highest.as_ref().is_none_or(|(replicas, _)| proposal.replicas > *replicas) {
                        highest = Some((proposal.replicas, metric.title()));
                    }
                }
                Err(cause) => {
                    statuses.push(json!({"type": ""}));
                    let reason = match metric.r#type {
                        MetricType::Unknown => "InvalidMetricSourceType".to_owned(),
                        known => format!("FailedGet{known:?}Metric"),
                    };
                    let failure = Failure::new(reason, format!("cannot use the {}: {cause}", metric.title()));
                    self.warn(&failure);
                    first_failure.get_or_insert(failure);
                }
            }
        }
        self.status.current_metrics = Some(statuses).filter(|statuses| !statuses.is_empty());

        // A metric that failed might have asked for more, so the others may not scale down.
        let Some((proposed, title)) = highest.filter(|(replicas, _)| first_failure.is_none() || *replicas >= current)
        else {
            let no_metrics = || Failure::new("InvalidMetricSourceType", "the autoscaler has no metrics; add one");
            return Ok(self.without_proposal(&first_failure.unwrap_or_else(no_metrics)));
        };
        let message = format!("the HPA was able to successfully calculate a replica count from {title}");
        self.set(Condition::new(SCALING_ACTIVE, true, "ValidMetricFound", &message));
        let (replicas, conditions) = self.history.follow(proposed, current, spec, config, now);
        conditions.into_iter().for_each(|condition| self.set(condition));
        let cause =
            if replicas > current { format!("{title} above target") } else { "All metrics below target".into() };
        self.resize(scale, replicas, &cause)
    }

    fn without_proposal(&mut self, failure: &Failure) -> Stage {
        self.plan.warning("FailedComputeMetricsReplicas", &failure.message);
        self.set(failure.condition(SCALING_ACTIVE));
        Stage::Idle
    }

    fn resize(&mut self, scale: &Scale, replicas: i32, cause: &str) -> Result<Stage> {
        if replicas == scale.spec.replicas {
            self.status.desired_replicas = replicas;
            return Ok(Stage::Idle);
        }
        let (uid, cause, status) = (scale.metadata.uid.clone(), cause.to_owned(), self.status.clone());
        self.write_scale(scale, Rescale { uid, replicas, cause, conflicts: 0, status })
    }

    fn write_scale(&mut self, scale: &Scale, rescale: Rescale) -> Result<Stage> {
        let Some(target) = target::locate(self.snapshot, self.autoscaler)? else { return Ok(Stage::Idle) };
        awaited(self.plan.replace(target, scale.with_replicas(rescale.replicas)).subresource(SCALE), SCALE);
        Ok(Stage::WritingScale(rescale))
    }

    fn take_write(&mut self, rescale: Rescale) -> Result<Stage> {
        let refusal = self.outcome(SCALE).and_then(|outcome| outcome.refusal.as_ref());
        if refusal.is_some_and(|refusal| refusal.code == 409) && rescale.conflicts < MOST_CONFLICTS {
            return self.read_scale(Stage::RereadingScale(Rescale { conflicts: rescale.conflicts + 1, ..rescale }));
        }
        let Rescale { replicas, cause, status, .. } = rescale;
        self.status = status;
        if let Err(error) = self.succeeded(SCALE) {
            self.plan.warning("FailedRescale", format!("New size: {replicas}; reason: {cause}; error: {error}"));
            let failure = Failure::new("FailedUpdateScale", format!("cannot write the target's scale: {error}"));
            self.set(failure.condition(ABLE_TO_SCALE));
            return Ok(Stage::Idle);
        }
        let (now, message) =
            (self.snapshot.now(), format!("the HPA controller was able to update the target scale to {replicas}"));
        self.set(Condition::new(ABLE_TO_SCALE, true, "SucceededRescale", &message));
        self.plan.event("SuccessfulRescale", format!("New size: {replicas}; reason: {cause}"));
        self.history.note_change(replicas - self.status.current_replicas, now);
        (self.status.desired_replicas, self.status.last_scale_time) = (replicas, Some(now.whole_seconds()));
        Ok(Stage::Idle)
    }

    /// If somebody has resized or replaced the workload, the decision is out of date, and the next sync makes another.
    fn write_again(&mut self, rescale: Rescale) -> Result<Stage> {
        match self.answer::<Scale>(SCALE) {
            Ok(scale)
                if scale.metadata.uid == rescale.uid && scale.spec.replicas == rescale.status.current_replicas =>
            {
                self.write_scale(&scale, rescale)
            }
            Ok(_) => Ok(Stage::Idle),
            Err(cause) => Ok(self.without_scale(&cause)),
        }
    }

    fn outcome(&self, id: &str) -> Option<&Outcome> {
        self.outcomes.iter().find(|outcome| outcome.id.as_deref() == Some(id))
    }

    fn succeeded(&self, id: &str) -> Result<&Outcome, String> {
        match self.outcome(id) {
            Some(outcome) if outcome.state == State::Succeeded => Ok(outcome),
            Some(Outcome { refusal: Some(refusal), .. }) => Err(refusal.message.chars().take(500).collect()),
            _ => Err("the request was not sent".to_owned()),
        }
    }

    fn answer<T: DeserializeOwned>(&self, id: &str) -> Result<T, String> {
        let answer = self.succeeded(id)?.object().map_err(|error| format!("the answer is not valid: {error}"))?;
        answer.ok_or_else(|| "the answer is empty".to_owned())
    }

    /// A condition that ends a sync as it began must keep its time, or every sync would write.
    fn set(&mut self, condition: Condition) {
        let stored = self.autoscaler.status.conditions.get(condition.r#type());
        let since = stored.filter(|it| it.is_true() == condition.is_true()).and_then(Condition::last_transition_time);
        self.status.conditions.set(condition, since.unwrap_or(self.snapshot.now()));
    }

    fn warn(&mut self, failure: &Failure) {
        self.plan.warning(&failure.reason, &failure.message);
    }
}

/// The status shows a refusal, and the next sync is the retry.
fn awaited(step: Step<'_, Request>, id: &str) {
    ANY_REFUSAL.into_iter().fold(step.id(id).wake(), Step::tolerate);
}
