//! Keeping the right number of Pods running.

use trimtab_sdk::prelude::*;
use trimtab_workloads::pod::Pod;
use trimtab_workloads::removal::{self, Order};
use trimtab_workloads::scaling::{BURST, Scaler, name_prefix};

use crate::job::{FINALIZER, Job};
use crate::ledger::Ledger;

/// Creates or removes Pods of a Job that has no verdict. New Pods wait for `backoff`.
pub fn scale(job: &Job, ledger: &Ledger, backoff: Duration, scaler: &mut Scaler) -> Result {
    let (active, wanted) = (ledger.active.len(), wanted(job, ledger));
    if active > wanted {
        for pod in removal::pick(ledger.active.iter().copied(), (active - wanted).min(BURST), &Order::Newest) {
            remove(pod, scaler);
        }
        return Ok(());
    }
    let awaited = if job.replaces_terminating_pods() { 0 } else { ledger.terminating };
    let missing = wanted.saturating_sub(active + awaited);
    if missing == 0 {
        return Ok(());
    }
    if !backoff.is_zero() {
        scaler.plan.requeue_after(backoff);
        return Ok(());
    }
    let mut template = job.spec.template.clone();
    template.metadata.finalizers.retain(|finalizer| finalizer != FINALIZER);
    template.metadata.finalizers.push(FINALIZER.to_owned());
    scaler.create(job, &name_prefix(job.name()), &template, missing)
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

/// The finalizer goes first, so that the Pod never counts as failed.
fn remove(pod: &Pod, scaler: &mut Scaler) {
    let untracked = scaler.plan.remove_finalizer(pod, FINALIZER).map(|step| step.handle());
    scaler.delete(pod).after(untracked);
}
