//! The Deployment controller as a Trimtab plugin.
//!
//! A run reads the Deployment's ReplicaSets, changes them in memory by one step of a rollout or of scaling, and then
//! writes what differs, followed by the status.

mod altered;
mod creation;
mod deployment;
mod history;
mod recreate;
mod rollback;
mod rolling;
mod scaling;
mod sets;
mod status;

use serde::Deserialize;
use trimtab_plugin_common::failures::Failures;
use trimtab_sdk::prelude::*;

use self::creation::Creation;
use self::deployment::{Deployment, Limits};
use self::sets::{ReplicaSet, Sets};
use self::status::Report;

/// Folds the status changes of a Deployment's ReplicaSets into few runs.
const BATCH: Duration = Duration::from_millis(20);

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct Deployments;

impl Plugin for Deployments {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("deployment", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Deployment>("deployment").batch(BATCH).event_source("deployment-controller"))
            .writes_status::<Deployment>()
            .may::<Deployment>(&[Permission::Patch])
            .claims::<Deployment, ReplicaSet>()
            .may::<ReplicaSet>(&[Permission::Create, Permission::Delete])
            .reads::<recreate::Pod>())
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        // The garbage collector removes the ReplicaSets of a Deployment that is gone.
        let Some(deployment) = snapshot.target::<Deployment>()? else { return Ok(()) };
        let selector = deployment.selector()?;
        let claim = Claim::new(&deployment, &selector).despite_denials();
        let Some(owned) = claim.settle(snapshot, plan)? else { return Ok(()) };
        let (limits, failures) = (deployment.limits()?, Failures::previous(snapshot)?);
        let mut sets = Sets::new(owned, &deployment, &failures);
        let mut report = Report::new(&deployment, limits, snapshot.now());
        let (lives, paused) = (!deployment.is_deleting(), deployment.spec.paused);

        let rollback = rollback::requested(&deployment).filter(|_| lives && !paused);
        if let Some(revision) = rollback.filter(|_| failures.of::<Deployment>(deployment.name()).is_none()) {
            rollback::carry_out(&deployment, revision, &sets, plan);
            return Ok(());
        }
        if lives {
            report.note_pause();
        }
        let altered = if lives && sets.current.is_none() { altered::find(snapshot, plan, &deployment)? } else { None };
        if let Some(message) = altered.as_ref().filter(|_| !paused) {
            report.note_altered(message, plan);
        }

        let may_roll = lives && !paused && rollback.is_none() && altered.is_none();
        if may_roll {
            scaling::pass_over_denied(&mut sets, limits);
        }
        let rolls_out = may_roll && !scaling::is_due(&sets, limits);
        let (mut written, mut is_refused) = (Vec::new(), false);
        let starts = rolls_out && may_start(snapshot, &deployment, &mut sets, limits)?;
        if starts {
            if sets.current.is_none() {
                match creation::attempt(snapshot, plan, &deployment, &mut sets, limits, &mut report)? {
                    Creation::Planned(create) => written.push(create),
                    Creation::Refused => is_refused = true,
                    Creation::Collided => {
                        report.write(plan, Vec::new());
                        return Ok(());
                    }
                }
            } else if limits.rolling {
                rolling::step(&mut sets, limits);
            } else if let Some(current) = &mut sets.current {
                current.resize(limits.replicas, limits);
            }
        } else if !rolls_out && lives {
            scaling::step(&mut sets, limits, deployment.status.replicas);
        }
        written.extend(sets.write(plan));

        if let Some(current) = &sets.current {
            report.note_current(current);
        }
        report.count(&sets);
        if rolls_out && !is_refused {
            report.judge_progress(&sets, plan);
        }
        // While Recreate waits, the old sets are how it finds the Pods that it waits for.
        if lives && (paused || (starts && !is_refused && report.is_complete())) {
            history::prune(snapshot, &deployment, &sets, limits, plan)?;
        }
        report.write(plan, written);
        // Writes to one object keep their order, so one that has failed before goes after the status.
        if let Some(revision) = rollback {
            rollback::carry_out(&deployment, revision, &sets, plan);
        }
        Ok(())
    }
}

/// Whether the strategy lets the current template's Pods start. Recreate first has to clear the way.
fn may_start(snapshot: &Snapshot, deployment: &Deployment, sets: &mut Sets, limits: Limits) -> Result<bool> {
    if limits.rolling { Ok(true) } else { recreate::clear(snapshot, deployment, sets, limits) }
}

trimtab_sdk::export!(Deployments);
