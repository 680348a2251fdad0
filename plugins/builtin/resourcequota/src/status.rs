//! One run for one quota: from its counts to a status, the syncs that it needs, and a timer.

use std::collections::BTreeMap;

use trimtab_sdk::State;
use trimtab_sdk::prelude::*;

use crate::baseline::{Baseline, Next, SETTLING};
use crate::memo::Memo;
use crate::quota::{ResourceQuota, Status};
use crate::resources::{Resources, is_same, read};
use crate::usage::{Count, Counter};

const WRITE: &str = "status";

pub fn reconcile(quota: &ResourceQuota, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(namespace) = quota.namespace() else { return Ok(()) };
    let (now, outcomes) = (snapshot.now(), snapshot.outcomes()?);
    let outcome = |id: &str| outcomes.iter().find(|outcome| outcome.id.as_deref() == Some(id));
    let remembered = snapshot.memo::<Memo>().unwrap_or_default();
    let earlier = remembered.after(outcome(WRITE));
    let counter = Counter::new(snapshot, namespace, quota.spec.all_scopes());

    let mut wanted = Status { hard: limits(quota), used: quota.status.used.clone() };
    wanted.used.retain(|name, _| quota.spec.hard.contains_key(name));
    let (mut decisions, mut syncs) = (Vec::new(), BTreeMap::new());
    for name in quota.spec.hard.keys() {
        let Count { kind, amount } = match counter.count(name, plan) {
            Ok(Some(count)) => count,
            Ok(None) => {
                wanted.used.remove(name);
                continue;
            }
            // The key is woken when the kind can be read again.
            Err(error) => {
                log::warn(format_args!("cannot count {name}, so its usage stays as it is: {error}"));
                continue;
            }
        };
        let used = quota.status.used.get(name).map(String::as_str).map(read);
        let id = format!("sync {} {}", kind.api_version, kind.kind);
        let mut baseline = Baseline::resume(earlier.get(name), used, now);
        baseline.note_sync(outcome(&id).is_some_and(|sync| sync.state == State::Succeeded));
        let next = baseline.advance(amount, used, now);
        match &next {
            Next::Keep => {}
            Next::Wait(delay) => plan.requeue_after(*delay),
            Next::Sync => {
                syncs.insert(id, kind);
            }
            Next::Write(figure, _) => {
                wanted.used.insert(name.clone(), figure.to_string());
                // Nothing wakes the key if a reservation that was left in place comes to nothing.
                if *figure > amount {
                    plan.requeue_after(SETTLING);
                }
            }
        }
        decisions.push((name.as_str(), baseline, next));
    }

    let write = plan.set_status(quota, &quota.status, &wanted).map(|step| step.id(WRITE).handle());
    // Once a new limit is written, admission holds creates back until it has a figure, so the sync misses none.
    let new_limits = write.filter(|_| wanted.hard != quota.status.hard);
    for (id, kind) in syncs {
        // One for each kind, so that a kind which cannot be listed holds up no other.
        plan.sync(&[kind], Some(namespace)).id(id).wake().after(new_limits);
    }
    let memo = Memo::of(decisions);
    if memo != remembered {
        plan.remember(memo);
    }
    Ok(())
}

/// `spec.hard`, in the status's own spelling where that means the same.
fn limits(quota: &ResourceQuota) -> Resources {
    let mut limits = quota.spec.hard.clone();
    for (name, limit) in &mut limits {
        if let Some(written) = quota.status.hard.get(name).filter(|written| is_same(written, limit)) {
            limit.clone_from(written);
        }
    }
    limits
}
