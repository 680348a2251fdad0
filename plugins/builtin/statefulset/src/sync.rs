//! Creating and deleting a set's Pods, in their order.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::pod::Phase;
use trimtab_plugin_common::scaling::{BURST, burst};
use trimtab_sdk::State;
use trimtab_sdk::prelude::*;

use crate::history::History;
use crate::objects::{Pod, StatefulSet};
use crate::{claims, new_pod};

/// The API server gives up on a request after this long.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);

/// A delete that got no answer, and may still take effect. Were other steps taken meanwhile, it would break their order.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct UnsettledDelete {
    uid: String,
    until_ms: i64,
}

impl UnsettledDelete {
    pub fn find(snapshot: &Snapshot, known: Option<&Self>, pods: &BTreeMap<u64, &Pod>) -> Result<Option<Self>> {
        let now = snapshot.now();
        let unanswered = snapshot.outcomes()?.into_iter().filter(|outcome| {
            outcome.state == State::Failed && outcome.refusal.as_ref().is_some_and(|it| matches!(it.code, 0 | 504))
        });
        let until_ms = (now + REQUEST_TIMEOUT).unix_ms();
        let new = unanswered.filter_map(|outcome| Some(Self { uid: outcome.id?, until_ms }));
        let mut all = new.chain(known.filter(|known| known.until_ms > now.unix_ms()).cloned());
        Ok(all.find(|delete| pods.values().any(|pod| pod.uid() == delete.uid && !pod.is_deleting())))
    }
}

/// One run's view of a set.
pub struct Sync<'a> {
    pub snapshot: &'a Snapshot<'a>,
    pub set: &'a StatefulSet,
    pub history: &'a History,
    /// By ordinal.
    pub pods: &'a BTreeMap<u64, &'a Pod>,
}

impl Sync<'_> {
    pub fn run(&self, plan: &mut Plan, unsettled: Option<&UnsettledDelete>) -> Result {
        let (set, is_ordered) = (self.set, self.set.is_ordered());
        self.repair(plan)?;
        let repeated = unsettled.and_then(|delete| self.pods.values().find(|pod| pod.uid() == delete.uid));
        if let Some(pod) = repeated.filter(|_| is_ordered) {
            delete(plan, pod, Vec::new());
            return Ok(());
        }
        let are_available = self.scale_up(plan)?;
        if is_ordered && !are_available {
            return Ok(());
        }
        let are_gone = self.scale_down(plan)?;
        if set.rolls() && (are_gone || !is_ordered) {
            self.roll(plan)?;
        }
        Ok(())
    }

    fn is_available(&self, pod: &Pod) -> bool {
        !pod.is_deleting() && pod.available_at(self.set).is_some_and(|at| at <= self.snapshot.now())
    }

    /// What need not wait for its turn: labels, and the owners of the claims that are to stay.
    fn repair(&self, plan: &mut Plan) -> Result {
        let set = self.set;
        claims::release_unused(self.snapshot, plan, set, |ordinal| {
            set.ordinals().contains(&ordinal) && self.pods.contains_key(&ordinal)
        })?;
        let mut writes = 0;
        for (&ordinal, &pod) in self.pods.range(set.ordinals()) {
            writes += claims::set_owners(self.snapshot, plan, set, pod, false)?.len();
            if !pod.is_deleting() && pod.labels().get(new_pod::NAME_LABEL).is_none_or(|name| name != pod.name()) {
                writes += 1;
                (plan.merge_patch(pod, json!({"metadata": {"labels": new_pod::identity(set, ordinal)}})).tolerate(404))
                    .on_success(Notice::new("SuccessfulUpdate", "Updated the labels of Pod {name}"))
                    .on_failure(Notice::new("FailedUpdate", "Error updating Pod {name}: {error}"));
            }
            if writes >= BURST {
                break;
            }
        }
        Ok(())
    }

    /// Gives each wanted ordinal a Pod that can run. True if all of them are available.
    fn scale_up(&self, plan: &mut Plan) -> Result<bool> {
        let set = self.set;
        let most = burst(&set.spec.template.to_string()) / (1 + set.spec.volume_claim_templates.len()) + 1;
        // Each batch is twice the last and waits for its first Pod, so that a refusal costs few requests.
        let (mut steps, mut gate, mut next_gate, mut are_available) = (0_usize, None, None, true);
        for ordinal in set.ordinals() {
            match self.pods.get(&ordinal) {
                Some(pod) if self.is_available(pod) => continue,
                Some(pod) if pod.is_deleting() => {}
                Some(pod) if pod.status.phase.is_terminal() => {
                    steps += 1;
                    delete(plan, pod, Vec::new());
                }
                Some(pod) if pod.status.phase == Phase::Pending => {
                    let created = claims::create_missing(self.snapshot, plan, set, pod.name(), None)?;
                    steps += usize::from(created.is_some_and(|created| !created.is_empty()));
                }
                Some(_) => {}
                None => {
                    steps += 1;
                    if steps.is_power_of_two() {
                        gate = next_gate.take().or(gate);
                    }
                    next_gate = next_gate.or(self.create(plan, ordinal, gate)?);
                }
            }
            are_available = false;
            if set.is_ordered() || steps >= most {
                break;
            }
        }
        Ok(are_available)
    }

    fn create(&self, plan: &mut Plan, ordinal: u64, gate: Option<Handle>) -> Result<Option<Handle>> {
        let (set, name) = (self.set, self.set.pod_name(ordinal));
        if self.snapshot.get::<Pod>(set.namespace(), &name)?.is_some() {
            plan.warning("FailedCreate", format!("Pod {name} exists but is not this StatefulSet's; delete that Pod"));
            return Ok(None);
        }
        let Some(claims) = claims::create_missing(self.snapshot, plan, set, &name, gate)? else { return Ok(None) };
        let (current, update) = (self.history.current(), self.history.update());
        let body = if current.name() != update.name() && self.awaits_rollout(ordinal) {
            new_pod::body(set, ordinal, current.name(), &current.template())?
        } else {
            new_pod::body(set, ordinal, update.name(), &set.spec.template)?
        };
        let step = (plan.create_child::<Pod>(set, &name, body).after(claims).after(gate))
            .on_success(Notice::new("SuccessfulCreate", "Created Pod {name}"))
            .on_failure(Notice::new("FailedCreate", "Error creating Pod {name}: {error}"));
        Ok(Some(step.handle()))
    }

    /// Whether a new Pod of this ordinal keeps to the current revision.
    fn awaits_rollout(&self, ordinal: u64) -> bool {
        let ordinals = self.set.ordinals();
        match &self.set.spec.update_strategy.rolling_update {
            Some(rolling) => ordinal < ordinals.start + u64::from(rolling.partition),
            // With no partition, the boundary is as far as the rollout has come.
            None => {
                let mut higher = self.pods.range(ordinal..ordinals.end);
                self.set.rolls()
                    && higher.any(|(_, pod)| !pod.is_deleting() && pod.revision() == self.history.current().name())
            }
        }
    }

    /// Deletes the Pods whose ordinals are not wanted, the highest first. True if there are none.
    fn scale_down(&self, plan: &mut Plan) -> Result<bool> {
        let set = self.set;
        let condemned = self.pods.iter().filter(|(ordinal, _)| !set.ordinals().contains(ordinal));
        let condemned: Vec<&Pod> = condemned.map(|(_, pod)| *pod).rev().collect();
        let lowest_unavailable = condemned.iter().rposition(|pod| !self.is_available(pod));
        let mut writes = 0;
        for (place, pod) in condemned.iter().enumerate() {
            let owned = claims::set_owners(self.snapshot, plan, set, pod, true)?;
            writes += owned.len();
            let is_its_turn = place == 0 && (self.is_available(pod) || lowest_unavailable == Some(0));
            if !pod.is_deleting() && (is_its_turn || !set.is_ordered()) {
                writes += 1;
                delete(plan, pod, owned);
            }
            if writes >= BURST {
                break;
            }
        }
        Ok(condemned.is_empty())
    }

    /// Deletes outdated Pods from the highest ordinal down to the partition, as far as the set may be unavailable.
    fn roll(&self, plan: &mut Plan) -> Result {
        let (ordinals, rolling) = (self.set.ordinals(), self.set.spec.update_strategy.rolling_update.as_ref());
        let lowest = ordinals.start + rolling.map_or(0, |rolling| u64::from(rolling.partition));
        let replicas = ordinals.end - ordinals.start;
        let allowance: u64 = match rolling.and_then(|rolling| rolling.max_unavailable.as_ref()) {
            Some(amount) => amount.rounded_down(replicas.try_into()?)?.max(1).unsigned_abs().into(),
            None => 1,
        };
        let available = self.pods.range(ordinals.clone()).filter(|(_, pod)| self.is_available(pod)).count();
        // One at a time, only the Pods above count, so that a repaired template can replace a broken Pod.
        let mut spare: u64 =
            if allowance == 1 { 1 } else { (allowance + available as u64).saturating_sub(replicas).min(BURST as u64) };
        let mut above = ordinals.end;
        for (&ordinal, pod) in self.pods.range(lowest.min(ordinals.end)..ordinals.end).rev() {
            let is_going = pod.is_deleting() || pod.status.phase.is_terminal();
            let is_outdated = !is_going && pod.revision() != self.history.update().name();
            let holds_up = ordinal + 1 != above || !(is_outdated || self.is_available(pod));
            if spare == 0 || (allowance == 1 && holds_up) {
                break;
            }
            if is_outdated {
                spare -= 1;
                delete(plan, pod, Vec::new());
            }
            above = ordinal;
        }
        Ok(())
    }
}

fn delete(plan: &mut Plan, pod: &Pod, after: Vec<Handle>) {
    (plan.delete(pod).after(after).id(pod.uid()))
        .on_success(Notice::new("SuccessfulDelete", "Deleted Pod {name}"))
        .on_failure(Notice::new("FailedDelete", "Error deleting Pod {name}: {error}"));
}
