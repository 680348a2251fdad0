//! The HorizontalPodAutoscaler controller as a Trimtab plugin.
//!
//! Once in each period, a `sync` reads the `target`'s scale and then the `metrics`. Each metric makes a `proposal`, the
//! autoscaler's `behavior` limits the highest, and the sync writes the scale and the `status`. The answer to a request
//! comes with the next run, so a sync takes several runs.

mod autoscaler;
mod behavior;
mod metrics;
mod pod;
mod proposal;
mod selector;
mod status;
mod sync;
mod target;

use serde::Deserialize;
use trimtab_sdk::prelude::*;

use self::autoscaler::HorizontalPodAutoscaler;

/// The host would take a shorter timer for a key that does not converge.
const SHORTEST_PERIOD_MS: u64 = 200;

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Autoscalers {
    period_ms: u64,
    downscale_stabilization_ms: u64,
    cpu_initialization_ms: u64,
    initial_readiness_delay_ms: u64,
    tolerance: f64,
}

impl Default for Autoscalers {
    fn default() -> Self {
        Self {
            period_ms: 15_000,
            downscale_stabilization_ms: 300_000,
            cpu_initialization_ms: 300_000,
            initial_readiness_delay_ms: 30_000,
            tolerance: 0.1,
        }
    }
}

impl Plugin for Autoscalers {
    fn describe(&self) -> Result<Manifest> {
        if self.period_ms < SHORTEST_PERIOD_MS {
            return Err(Error::terminal(format!(
                "periodMs is {}; choose {SHORTEST_PERIOD_MS} or more",
                self.period_ms
            )));
        }
        if self.tolerance < 0.0 {
            return Err(Error::terminal(format!("tolerance is {}; choose 0 or more", self.tolerance)));
        }
        const NAME: &str = "horizontal-pod-autoscaler";
        let manifest = Manifest::new(NAME, env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<HorizontalPodAutoscaler>(NAME))
            .writes_status::<HorizontalPodAutoscaler>()
            .reads_quietly(pod::Pod::KIND, pod::FIELDS);
        Ok(metrics::declare(target::declare(manifest)))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        match snapshot.target::<HorizontalPodAutoscaler>()? {
            Some(autoscaler) => sync::advance(self, snapshot, plan, &autoscaler),
            None => Ok(()),
        }
    }
}

trimtab_sdk::export!(Autoscalers);
