//! Counting each Pod exactly once, though it may vanish as soon as it is let go.
//!
//! A Pod's uid is first listed in the status. Only then is its finalizer removed, and a later run
//! that sees the finalizer gone turns the uid into a count. A crash at any point loses nothing.

use std::collections::BTreeSet;

use trimtab_sdk::prelude::*;
use trimtab_workloads::pod::{Phase, Pod};

use crate::job::{Job, Status, Uncounted, is_tracked};
use crate::verdict::Verdict;

/// The most uids in the status, which keeps it small.
const MOST_LISTED: usize = 500;

/// How a Pod counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    Succeeded,
    Failed,
}

impl End {
    pub fn of(job: &Job, pod: &Pod) -> Option<End> {
        match pod.status.phase {
            Phase::Succeeded => Some(End::Succeeded),
            Phase::Failed => Some(End::Failed),
            _ => (pod.is_deleting() && job.replaces_terminating_pods()).then_some(End::Failed),
        }
    }
}

/// A Job's Pods, set against its status.
pub struct Ledger<'p> {
    pub pods: &'p [Pod],
    pub active: Vec<&'p Pod>,
    pub terminating: usize,
    /// Pods that have ended, and that the status knows nothing of yet.
    pub fresh: Vec<(&'p Pod, End)>,
    /// Every success so far, in the status or not.
    pub succeeded: usize,
    /// Every failure so far, in the status or not.
    pub failed: usize,
    tracked: Vec<&'p Pod>,
    listed: BTreeSet<&'p str>,
}

/// What to do once the status that [`Ledger::settle`] made has been written.
pub struct Settlement<'p> {
    /// The Pods whose finalizer can go.
    pub release: Vec<&'p Pod>,
    /// The Pods that this status lists for the first time.
    pub recorded: Vec<(&'p Pod, End)>,
    /// No Pod is left to list or to count.
    pub is_final: bool,
}

impl<'p> Ledger<'p> {
    pub fn new(job: &'p Job, pods: &'p [Pod]) -> Self {
        let (succeeded, failed) = match &job.status.uncounted {
            Some(uncounted) => (&uncounted.succeeded[..], &uncounted.failed[..]),
            None => (&[][..], &[][..]),
        };
        let listed = set(succeeded.iter().chain(failed).map(String::as_str));
        let tracked: Vec<_> = pods.iter().filter(|pod| is_tracked(pod)).collect();
        let unlisted = tracked.iter().filter(|pod| !listed.contains(pod.uid()));
        let fresh: Vec<_> = unlisted.filter_map(|&pod| Some((pod, End::of(job, pod)?))).collect();
        let count = |wanted| fresh.iter().filter(|(_, end)| *end == wanted).count();
        Self {
            pods,
            active: pods.iter().filter(|pod| pod.is_active()).collect(),
            terminating: pods.iter().filter(|pod| pod.is_terminating()).count(),
            succeeded: job.status.succeeded + succeeded.len() + count(End::Succeeded),
            failed: job.status.failed + failed.len() + count(End::Failed),
            fresh,
            tracked,
            listed,
        }
    }

    /// Whether the status lists this Pod, or has let it go.
    pub fn has_recorded(&self, pod: &Pod) -> bool {
        !is_tracked(pod) || self.listed.contains(pod.uid())
    }

    /// Brings the counts of `status` up to date.
    pub fn settle(&self, job: &Job, verdict: Option<&Verdict>, status: &mut Status) -> Settlement<'p> {
        status.active = self.active.len();
        status.ready = Some(self.active.iter().filter(|pod| pod.is_ready()).count());
        status.terminating = Some(self.terminating);

        let held = set(self.tracked.iter().map(|pod| pod.uid()));
        let uncounted: &mut Uncounted = status.uncounted.get_or_insert_default();
        status.succeeded += uncounted.succeeded.extract_if(.., |uid| !held.contains(uid.as_str())).count();
        status.failed += uncounted.failed.extract_if(.., |uid| !held.contains(uid.as_str())).count();

        let mut settlement = Settlement { release: Vec::new(), recorded: Vec::new(), is_final: true };
        // A Job that fails takes its running Pods with it; one that succeeds or is deleted just drops them.
        let cut_short = verdict.is_some_and(|verdict| !verdict.success).then_some(End::Failed);
        for &pod in &self.tracked {
            match End::of(job, pod).or(cut_short) {
                _ if self.listed.contains(pod.uid()) => {}
                Some(_) if uncounted.len() >= MOST_LISTED => continue,
                Some(end) => {
                    let list = if end == End::Succeeded { &mut uncounted.succeeded } else { &mut uncounted.failed };
                    list.push(pod.uid().to_owned());
                    settlement.recorded.push((pod, end));
                }
                None if verdict.is_some() || job.is_deleting() => {}
                None => continue,
            }
            settlement.release.push(pod);
        }
        settlement.is_final = uncounted.len() == 0;
        settlement
    }
}

/// Collecting would sort first, and link a sort into the component for nothing.
fn set<'a>(uids: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut set = BTreeSet::new();
    set.extend(uids);
    set
}
