//! Counting each Pod exactly once, though it may vanish as soon as it is let go.
//!
//! A Pod's uid is first listed in the status. Only then is its finalizer removed, and a later run
//! that sees the finalizer gone turns the uid into a count. A crash at any point loses nothing.
//! An Indexed Job records a success as its index instead, which cannot be counted twice.

use std::collections::BTreeSet;

use trimtab_plugin_common::pod::{Phase, Pod};
use trimtab_sdk::prelude::*;

use crate::failure_policy::{Action, Rulings};
use crate::indexed::{Progress, index_of};
use crate::job::{Job, Status, Uncounted, is_tracked};
use crate::orphans::MOST_RELEASED;
use crate::verdict::Verdict;

/// The most uids in the status, which keeps it small.
const MOST_LISTED: usize = 500;
/// The most uids in the memo, for the same reason.
const MOST_UNLISTED: usize = 500;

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

/// In an Indexed Job, a Pod without a valid index counts for nothing.
pub fn can_count(job: &Job, pod: &Pod) -> bool {
    !job.is_indexed() || index_of(job, pod).is_some()
}

/// A Job's Pods, set against its status.
pub struct Ledger<'p> {
    pub pods: &'p [Pod],
    pub active: Vec<&'p Pod>,
    pub terminating: usize,
    /// Pods that have ended, and that the status does not list.
    pub fresh: Vec<(&'p Pod, End)>,
    /// Every success so far, in the status or not.
    pub succeeded: usize,
    /// Every failure so far that is not ignored, in the status or not.
    pub failed: usize,
    pub progress: Progress<'p>,
    pub rulings: Rulings,
    tracked: Vec<&'p Pod>,
    listed: BTreeSet<&'p str>,
}

/// What to do once the status that [`Ledger::settle`] made has been written.
pub struct Settlement<'p> {
    /// The Pods whose finalizer can go.
    pub release: Vec<&'p Pod>,
    /// Those of them that this status lists for the first time.
    pub listed: Vec<(&'p Pod, End)>,
    /// Those of them that have ended and are never listed: ignored failures, and successes of an index.
    pub unlisted: Vec<(&'p Pod, End)>,
    /// No Pod is left to list or to count.
    pub is_final: bool,
}

impl<'p> Ledger<'p> {
    pub fn new(job: &'p Job, pods: &'p [Pod], rulings: Rulings) -> Self {
        let (succeeded, failed) = match &job.status.uncounted {
            Some(uncounted) => (&uncounted.succeeded[..], &uncounted.failed[..]),
            None => (&[][..], &[][..]),
        };
        let listed = set(succeeded.iter().chain(failed).map(String::as_str));
        let tracked: Vec<_> = pods.iter().filter(|pod| is_tracked(pod)).collect();
        let unlisted = tracked.iter().filter(|pod| !listed.contains(pod.uid()) && can_count(job, pod));
        let fresh: Vec<_> = unlisted.filter_map(|&pod| Some((pod, End::of(job, pod)?))).collect();
        let counted = fresh.iter().filter(|&&(pod, end)| is_listable(job, &rulings, pod, end));
        let count = |wanted| counted.clone().filter(|(_, end)| *end == wanted).count();
        let (progress, succeeded) = match job.is_indexed().then(|| Progress::new(job, pods, &fresh, &rulings)) {
            Some(progress) => {
                let succeeded = progress.succeeded.len();
                (progress, succeeded)
            }
            None => (Progress::default(), job.status.succeeded + succeeded.len() + count(End::Succeeded)),
        };
        Self {
            pods,
            active: pods.iter().filter(|pod| pod.is_active()).collect(),
            terminating: pods.iter().filter(|pod| pod.is_terminating()).count(),
            succeeded,
            failed: job.status.failed + failed.len() + count(End::Failed),
            progress,
            rulings,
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

        let mut settlement = Settlement { release: vec![], listed: vec![], unlisted: vec![], is_final: true };
        let winding_down = verdict.is_some() || job.is_deleting();
        // A Job that fails takes its running Pods with it; one that succeeds or is deleted just drops them.
        let cut_short = verdict.is_some_and(|verdict| !verdict.success).then_some(End::Failed);
        for &pod in &self.tracked {
            if settlement.release.len() >= MOST_RELEASED {
                settlement.is_final = false;
                break;
            }
            match End::of(job, pod).or(cut_short) {
                _ if self.listed.contains(pod.uid()) => {}
                None if winding_down => {}
                None => continue,
                Some(_) if !can_count(job, pod) => {}
                Some(_) if !winding_down && self.progress.holds(job, pod) => continue,
                Some(end) if !is_listable(job, &self.rulings, pod, end) => {
                    if settlement.unlisted.len() >= MOST_UNLISTED {
                        continue;
                    }
                    settlement.unlisted.push((pod, end));
                }
                Some(_) if uncounted.len() >= MOST_LISTED => continue,
                Some(end) => {
                    let list = if end == End::Succeeded { &mut uncounted.succeeded } else { &mut uncounted.failed };
                    list.push(pod.uid().to_owned());
                    settlement.listed.push((pod, end));
                }
            }
            settlement.release.push(pod);
        }
        settlement.is_final &= uncounted.len() == 0;
        if job.is_indexed() {
            self.progress.write(job, status);
        }
        settlement
    }
}

/// Whether this end is counted by way of the Pod's uid.
fn is_listable(job: &Job, rulings: &Rulings, pod: &Pod, end: End) -> bool {
    match end {
        End::Succeeded => !job.is_indexed(),
        End::Failed => rulings.action(pod) != Action::Ignore,
    }
}

/// Collecting would sort first, and link a sort into the component for nothing.
pub fn set<'a>(uids: impl Iterator<Item = &'a str>) -> BTreeSet<&'a str> {
    let mut set = BTreeSet::new();
    set.extend(uids);
    set
}
