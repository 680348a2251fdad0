//! What one reconcile is given: its plugin, its key and its snapshot.

mod event;
mod owners;
mod plugin;
mod reads;
mod recording;
mod snapshot;
mod subscription;
mod triggers;
mod views;

pub use self::event::EventRecord;
pub(crate) use self::owners::departing;
pub use self::plugin::{ResolveError, ResolvedPlugin};
pub(crate) use self::reads::{check_wildcard_fields, declared};
pub use self::recording::{LazyRecording, Recording, RecordingError};
pub use self::snapshot::{ClockAndSeed, Snapshot};
pub(crate) use self::subscription::{Subscription, weight};
pub(crate) use self::triggers::Triggers;
pub(crate) use self::views::{ANY, Availability, Views};
