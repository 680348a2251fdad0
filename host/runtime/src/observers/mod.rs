//! Those who are told of each reconcile, and have no say in it.

mod candidate;
mod failures;
mod history;
mod log;
mod rollback;
mod shadow;

pub(crate) use self::candidate::Candidate;
pub use self::candidate::Comparison;
pub use self::failures::{FailedReconcile, RecentFailures};
pub use self::history::{PastPlan, PlanHistory};
pub use self::log::PluginLog;
pub(crate) use self::rollback::Rollback;
pub use self::shadow::{Pending, Shadowed};
