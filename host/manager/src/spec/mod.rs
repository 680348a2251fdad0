//! The Plugin document, its status and its CRD.

mod clusters;
mod crd;
mod document;
mod error;
mod limits;
mod source;
mod status;

pub use self::clusters::ClusterSelector;
pub use self::crd::crd;
pub use self::document::{Document, Mode, Spec};
pub(crate) use self::document::{check_size, plugin_kind};
pub(crate) use self::error::MAX_SPEC_VALUES;
pub use self::error::{API_VERSION, SpecError};
pub use self::limits::{LimitOutOfRange, LimitsSpec};
pub use self::source::{Artifact, ConfigMapEntry, Reference, Source};
pub use self::status::{ClusterStatus, Condition, History, Phase, Rejection, Release, Status};
