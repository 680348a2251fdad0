//! The Job controller as a Trimtab plugin.

mod backoff;
mod failure_policy;
mod indexed;
mod indexes;
mod job;
mod ledger;
mod orphans;
mod pace;
mod scale;
mod success_policy;
mod sync;
mod template;
mod verdict;

use serde::Deserialize;
use trimtab_plugin_common::pod::Pod;
use trimtab_sdk::prelude::*;

use self::failure_policy::Evidence;
use self::job::{Job, STOCK_MANAGER};

/// The controller of Pods that have the finalizer and no controlling owner.
const ORPHANS: &str = "job-orphans";
/// Spares a busy Job a run for each Pod, and is short enough not to be felt.
const BATCH: Duration = Duration::from_millis(20);

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Jobs {
    /// The `spec.managedBy` that it serves. By default, that of Jobs which name none.
    managed_by: Option<String>,
}

impl Jobs {
    fn manager(&self) -> &str {
        self.managed_by.as_deref().unwrap_or(STOCK_MANAGER)
    }
}

impl Plugin for Jobs {
    fn describe(&self) -> Result<Manifest> {
        let manager = self.manager();
        if manager.len() > 63
            || manager.split_once('/').is_none_or(|(domain, path)| domain.is_empty() || path.is_empty())
        {
            return Err(Error::terminal(format!(
                "no Job can have the managedBy {manager:?}; use a domain and a path of up to 63 characters, such as \
                 trimtab.dev/job-controller"
            )));
        }
        // A filter cannot say "absent or equal", so the stock manager looks at every Job.
        let served = match manager {
            STOCK_MANAGER => Filter::new(),
            _ => Filter::new().field("spec.managedBy", Is::equal(manager)),
        };
        let paced = |controller: Controller| {
            controller.retry(Duration::from_secs(1), Duration::from_secs(60)).event_source("job-controller")
        };
        let jobs = Controller::of::<Job>("job").filter(served).batch(BATCH);
        let annotations = indexed::ANNOTATIONS.into_iter().chain([orphans::MANAGED_BY]).map(orphans::annotation_path);
        let annotations: Vec<_> = annotations.collect();
        Ok(Manifest::new("job", env!("CARGO_PKG_VERSION"))
            .controller(paced(jobs.wake_by(WakeBy::owner_of::<Pod>().filter(orphans::in_care_of(manager)))))
            .controller(paced(Controller::of::<Pod>(ORPHANS).filter(orphans::in_care_of(manager).without_controller())))
            .writes_status::<Job>()
            .claims::<Job, Pod>()
            .finalizes::<Pod>()
            .reads::<Evidence>()
            .reads_fields::<Pod>(&annotations.iter().map(String::as_str).collect::<Vec<_>>())
            .reads_fields::<Pod>(&[
                "metadata.deletionGracePeriodSeconds",
                "status.containerStatuses.state.terminated.finishedAt",
                "status.initContainerStatuses.state.terminated.finishedAt",
            ])
            .may::<Pod>(&[Permission::Create, Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        if snapshot.controller() == ORPHANS {
            return orphans::release_uncontrolled(self.manager(), snapshot, plan);
        }
        let job = snapshot.target::<Job>()?;
        orphans::release_abandoned(self.manager(), job.as_ref(), snapshot, plan)?;
        let Some(job) = job.filter(|job| job.manager() == self.manager()) else { return Ok(()) };
        if job.is_finished() {
            return orphans::release_finished(&job, snapshot, plan);
        }
        let mode = match job.spec.completion_mode.as_deref() {
            None | Some("NonIndexed" | "Indexed") => return sync::sync(&job, snapshot, plan),
            Some(mode) => mode,
        };
        let message =
            format!("Skipped the Job: the completion mode {mode:?} is not known; run it with another controller");
        plan.warning("UnknownCompletionMode", &message);
        plan.terminal(message);
        Ok(())
    }
}

trimtab_sdk::export!(Jobs);
