//! The Deployment controller as a Trimtab plugin.
//!
//! A run reads the Deployment's ReplicaSets, changes them in memory by one step of a rollout or of scaling, and then
//! writes what differs, followed by the status.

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
        let Some(owned) = Claim::new(&deployment, &selector).settle(snapshot, plan)? else { return Ok(()) };
        let limits = deployment.limits()?;
        let mut sets = Sets::new(owned, &deployment);
        let mut report = Report::new(&deployment, limits, snapshot.now());
        let paused = deployment.spec.paused;

        if !deployment.is_deleting() {
            if !paused && rollback::requested(&deployment, &sets, plan) {
                return Ok(());
            }
            report.note_pause();
        }
        if let Some(current) = &sets.current {
            report.note_current(current);
        }

        let rolls_out = !deployment.is_deleting() && !paused && !scaling::is_due(&sets, limits);
        let mut written = Vec::new();
        let starts = rolls_out && may_start(snapshot, &deployment, &mut sets, limits)?;
        if starts {
            if sets.current.is_none() {
                match creation::attempt(snapshot, plan, &deployment, &mut sets, limits, &mut report)? {
                    Creation::Planned(create) => written.push(create),
                    Creation::Hindered => {
                        report.write(plan, Vec::new());
                        return Ok(());
                    }
                }
            } else if limits.rolling {
                rolling::step(&mut sets, limits);
            } else if let Some(current) = &mut sets.current {
                current.resize(limits.replicas, limits);
            }
        } else if !rolls_out && !deployment.is_deleting() {
            scaling::step(&mut sets, limits, deployment.status.replicas);
        }
        written.extend(sets.write(plan));

        report.count(&sets);
        if rolls_out {
            report.judge_progress(&sets, plan);
        }
        // While Recreate waits, the old sets are how it finds the Pods that it waits for.
        if !deployment.is_deleting() && (paused || (starts && report.is_complete())) {
            history::prune(&sets, deployment.spec.revision_history_limit, plan);
        }
        report.write(plan, written);
        Ok(())
    }
}

/// Whether the strategy lets the current template's Pods start. Recreate first has to clear the way.
fn may_start(snapshot: &Snapshot, deployment: &Deployment, sets: &mut Sets, limits: Limits) -> Result<bool> {
    if limits.rolling { Ok(true) } else { recreate::clear(snapshot, deployment, sets, limits) }
}

trimtab_sdk::export!(Deployments);
