//! Keeping the right Pods running.

use std::collections::BTreeMap;

use trimtab_plugin_common::failures::Failures;
use trimtab_plugin_common::pod::Pod;
use trimtab_plugin_common::removal::{self, Order};
use trimtab_plugin_common::scaling::{BURST, Scaler};
use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;

use crate::backoff::Backoff;
use crate::indexed::index_of;
use crate::job::{FINALIZER, Job};
use crate::ledger::Ledger;
use crate::template;

/// Creates or removes Pods of a Job that has no verdict.
pub fn scale(
    job: &Job,
    ledger: &Ledger,
    backoff: Backoff,
    now: Time,
    failures: &Failures,
    turns: &mut Turns,
    scaler: &mut Scaler,
) -> Result {
    let wanted = wanted(job, ledger);
    let unwanted = unwanted(job, ledger, wanted);
    unwanted.iter().take(BURST).for_each(|pod| remove(pod, scaler));
    // One that may not be removed counts towards the parallelism, but holds up nothing else.
    if unwanted.iter().any(|pod| !failures.is_denied(*pod)) {
        return Ok(());
    }
    let awaited = if job.replaces_terminating_pods() { 0 } else { ledger.terminating };
    let missing = wanted.saturating_sub(ledger.active.len() + awaited);
    let mut is_over = |backoff: Backoff| {
        let wait = backoff.remaining(now);
        if !wait.is_zero() {
            scaler.plan.requeue_after(wait);
        }
        wait.is_zero()
    };
    if missing == 0 || (job.spec.backoff_limit_per_index.is_none() && !is_over(backoff)) {
        return Ok(());
    }
    if !job.is_indexed() {
        return template::create(job, missing, scaler);
    }
    // An index that waits keeps its place, so that later ones do not crowd it out.
    let progress = &ledger.progress;
    let mut next: Vec<_> = progress.pending(job).filter(|index| !turns.is_denied(index)).take(missing).collect();
    if next.len() < missing {
        next.extend(progress.pending(job).filter(|index| turns.is_denied(index)));
        turns.sort(&mut next, |&index| index);
    }
    let due = next.into_iter().take(missing).filter(|&index| is_over(progress.backoff(index)));
    let due: Vec<_> = due.take(BURST).map(|index| (index, progress.history(index))).collect();
    template::create_indexed(job, &due, turns, scaler)
}

fn wanted(job: &Job, ledger: &Ledger) -> usize {
    let parallelism = job.spec.parallelism.unwrap_or(1);
    match job.spec.completions {
        _ if job.spec.suspend => 0,
        Some(completions) => parallelism.min(completions.saturating_sub(ledger.succeeded)),
        // In a work queue, one success means that the queue is empty.
        None if ledger.succeeded > 0 => ledger.active.len(),
        None => parallelism,
    }
}

/// The active Pods that have no index of their own, and then those that are too many.
fn unwanted<'p>(job: &Job, ledger: &Ledger<'p>, wanted: usize) -> Vec<&'p Pod> {
    let (mut unwanted, mut kept) = (Vec::new(), ledger.active.clone());
    if job.is_indexed() {
        let mut best = BTreeMap::new();
        for pod in kept {
            let Some(index) = index_of(job, pod) else {
                unwanted.push(pod);
                continue;
            };
            if let Some(rival) = best.insert(index, pod) {
                let ranked = removal::pick([rival, pod], 2, &Order::Newest);
                unwanted.push(ranked[0]);
                best.insert(index, ranked[1]);
            }
        }
        kept = best.into_values().collect();
    }
    if kept.len() > wanted {
        unwanted.extend(removal::pick(kept.iter().copied(), kept.len() - wanted, &Order::Newest));
    }
    unwanted
}

/// The finalizer goes first, so that the Pod never counts as failed. If the Pod has ended unseen, it stays to be counted.
fn remove(pod: &Pod, scaler: &mut Scaler) {
    let untracked = scaler.plan.remove_finalizer(pod, FINALIZER).map(|step| step.if_unchanged().handle());
    scaler.delete(pod).after(untracked);
}
