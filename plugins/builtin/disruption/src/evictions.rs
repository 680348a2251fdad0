//! `status.disruptedPods`: the evictions that the API server has granted, and that the cache does not show yet.

use std::collections::BTreeMap;

use trimtab_sdk::prelude::*;

use crate::budget::{Pod, PodDisruptionBudget, count};

/// How long after its eviction was granted a Pod is taken to be staying.
const PATIENCE: Duration = Duration::from_secs(120);

#[derive(Default)]
pub struct Evictions<'a> {
    /// The entries that still stand.
    pub pending: BTreeMap<String, Time>,
    /// Pods that outlived their entry.
    lapsed: Vec<&'a Pod>,
    /// Entries for Pods that the cache does not have.
    unseen: Vec<ObjectRef>,
}

impl<'a> Evictions<'a> {
    pub fn of(budget: &PodDisruptionBudget, pods: &'a [Pod], snapshot: &Snapshot) -> Result<Self> {
        let mut evictions = Self::default();
        for (name, &granted) in &budget.status.disrupted_pods {
            match pods.binary_search_by(|pod| pod.name().cmp(name)).map(|at| &pods[at]) {
                Ok(pod) if pod.is_deleting() => {}
                Ok(pod) if granted + PATIENCE <= snapshot.now() => evictions.lapsed.push(pod),
                Ok(_) => _ = evictions.pending.insert(name.clone(), granted),
                Err(_) => {
                    let place = ObjectRef::to::<Pod>(budget.namespace(), name);
                    if place.is_addressable() && snapshot.get_as::<Pod>(place.clone())?.is_none() {
                        evictions.unseen.push(place);
                    }
                }
            }
        }
        Ok(evictions)
    }

    /// How many of the Pods are ready and staying.
    pub fn healthy(&self, pods: &[Pod]) -> i32 {
        count(pods.iter().filter(|pod| is_up(pod) && !self.pending.contains_key(pod.name())))
    }

    /// How many of those count only if a live read bears the cache out.
    pub fn doubtful(&self) -> i32 {
        count(self.lapsed.iter().filter(|pod| is_up(pod)))
    }

    /// Whether dropping the other entries takes live reads.
    pub fn need_confirming(&self) -> bool {
        !self.lapsed.is_empty() || !self.unseen.is_empty()
    }

    /// Plans those reads. If the cache lagged, an evicted Pod would otherwise come to count as healthy.
    pub fn confirm(&self, plan: &mut Plan) -> Vec<Handle> {
        let mut checks: Vec<_> = self.lapsed.iter().map(|pod| plan.confirm(*pod).handle()).collect();
        checks.extend(self.unseen.iter().map(|pod| plan.confirm_absent(pod.clone()).handle()));
        checks
    }

    /// Tells of the Pods that stayed, once their entries are gone.
    pub fn report_lapsed(&self, budget: &PodDisruptionBudget, written: Handle, plan: &mut Plan) {
        for pod in &self.lapsed {
            let message =
                format!("Its eviction under the budget {} was granted, but it was not deleted", budget.name());
            plan.warning("NotDeleted", message).about(*pod).after(written);
        }
    }

    /// When the first pending entry lapses.
    pub fn next_lapse(&self) -> Option<Time> {
        self.pending.values().min().map(|granted| *granted + PATIENCE)
    }
}

fn is_up(pod: &Pod) -> bool {
    pod.status.readiness.is_ready() && !pod.is_deleting()
}
