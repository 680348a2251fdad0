//! The Pod garbage collector as a Trimtab plugin: it removes the Pods that no kubelet or owner will.

mod orphaned;
mod pod;
mod stranded;
mod terminated;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::pod::Pod;

const TERMINATED: &str = "podgc-terminated";
const ORPHANED: &str = "podgc-orphaned";
const STRANDED: &str = "podgc-stranded";

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodGc {
    /// How many terminated Pods the cluster keeps. With 0 or less, it keeps all.
    terminated_pod_threshold: i64,
    /// The least time between two looks at all terminated Pods, or at all Nodes.
    period_seconds: u32,
    /// How long a Node must be missing before its Pods are removed.
    quarantine_seconds: u32,
}

impl Default for PodGc {
    fn default() -> Self {
        Self { terminated_pod_threshold: 12_500, period_seconds: 20, quarantine_seconds: 40 }
    }
}

impl PodGc {
    fn threshold(&self) -> Option<usize> {
        (self.terminated_pod_threshold > 0).then(|| self.terminated_pod_threshold.try_into().unwrap_or(usize::MAX))
    }

    fn period(&self) -> Duration {
        Duration::from_secs(self.period_seconds.into())
    }
}

impl Plugin for PodGc {
    fn describe(&self) -> Result<Manifest> {
        let terminating = Filter::new().field("metadata.deletionTimestamp", Is::Present);
        let manifest = Manifest::new("podgc", env!("CARGO_PKG_VERSION"))
            .controller(Controller::singleton(ORPHANED).batch(self.period()))
            .controller(Controller::of::<Pod>(STRANDED).filter(terminating))
            .reads::<stranded::Node>()
            .may::<stranded::Node>(&[Permission::Get])
            .may::<Pod>(&[Permission::Delete])
            .may_on(Pod::KIND, Some("status"), &[Permission::Patch]);
        Ok(match self.threshold() {
            Some(_) => manifest.controller(Controller::singleton(TERMINATED).batch(self.period())),
            None => manifest,
        })
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        match snapshot.controller().as_str() {
            TERMINATED => terminated::reconcile(self.threshold().unwrap_or(usize::MAX), snapshot, plan),
            ORPHANED => orphaned::reconcile(Duration::from_secs(self.quarantine_seconds.into()), snapshot, plan),
            _ => stranded::reconcile(self.period(), snapshot, plan),
        }
    }
}

trimtab_sdk::export!(PodGc);
