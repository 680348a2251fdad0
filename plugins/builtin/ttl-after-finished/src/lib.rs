//! The TTL-after-finished controller as a Trimtab plugin: it deletes a Job some time after its end.

use serde::Deserialize;
use trimtab_plugin_common::job::JobStatus;
use trimtab_sdk::Propagation;
use trimtab_sdk::prelude::*;

const TTL: &str = "spec.ttlSecondsAfterFinished";

#[derive(Default, Deserialize)]
#[serde(default)]
struct Job {
    metadata: Meta,
    spec: Spec,
    status: JobStatus,
}

object!(Job, "batch/v1", [TTL, "status.conditions"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    ttl_seconds_after_finished: Option<u64>,
}

/// The plugin. It takes no configuration.
#[derive(Deserialize)]
pub struct TtlAfterFinished;

impl Plugin for TtlAfterFinished {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("ttl-after-finished", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Job>("ttl-after-finished").filter(Filter::new().field(TTL, Is::Present)))
            .may::<Job>(&[Permission::Delete]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(job) = snapshot.target::<Job>()?.filter(|job| !job.is_deleting()) else { return Ok(()) };
        let Some((ttl, end)) = job.spec.ttl_seconds_after_finished.zip(job.status.end()) else { return Ok(()) };
        let Some(ended) = end.last_transition_time() else {
            return Err(Error::terminal(format!("its {} condition has no lastTransitionTime; set one", end.r#type())));
        };
        let left = (ended + Duration::from_secs(ttl)).since(snapshot.now());
        if left.is_zero() {
            // Somebody may just have raised the TTL.
            plan.delete(&job).if_unchanged().propagation(Propagation::Foreground);
        } else {
            plan.requeue_after(left);
        }
        Ok(())
    }
}

trimtab_sdk::export!(TtlAfterFinished);
