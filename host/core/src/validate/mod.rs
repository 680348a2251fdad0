//! Holds a whole plan against the manifest, the grant, the snapshot and the budgets. Start at [`validate`].

mod actions;
mod deletion_budget;
mod denial;
mod extensions;
mod http;
mod metric;
mod patch;
mod plan;
mod request;
mod validated;

pub use self::deletion_budget::{DeletionBudget, is_deletion};
pub use self::denial::{Denial, DiscoveryError, InvalidAction};
pub use self::plan::{Constraints, validate, written_kinds};
pub(crate) use self::validated::{Call, Confirm, ValidatedAction, Work};
pub use self::validated::{ExtensionCall, HttpCall, MAX_EVENTS, Sample, ValidatedPlan};
