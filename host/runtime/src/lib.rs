//! Runs plugins against one cluster: informers fill the cache, and the dispatcher reconciles the keys that are due.
//!
//! Start at `reconcile.rs`, which follows one key from its guest to its writes. [`Runtime`] holds the parts.

mod clock;
mod dispatcher;
mod effects;
mod informers;
mod members;
mod metrics;
mod observers;
mod outbound;
mod reconcile;
mod reconciler;
mod record;
mod runtime;
mod shared;
mod signing;
mod standby;

pub use self::clock::{clock_and_seed, now_ms};
pub use self::effects::Recorder;
pub use self::informers::discovery_sources;
pub use self::metrics::PluginMetrics;
pub use self::observers::{
    Comparison, FailedReconcile, PastPlan, Pending, PlanHistory, PluginLog, RecentFailures, Shadowed,
};
pub use self::outbound::CredentialFiles;
pub use self::reconciler::{Reconciler, ReconcilerSetup};
pub use self::runtime::{Member, Members, Runtime};
pub use self::shared::SharedState;
pub use self::signing::{KeyFiles, SigningKeys};
pub use self::standby::StandbyVersion;
