//! What one reconcile is given: its plugin, its key and its snapshot.

mod event;
mod plugin;
mod recording;
mod snapshot;
mod subscription;
mod triggers;

pub use self::event::EventRecord;
pub use self::plugin::{ResolveError, ResolvedPlugin};
pub use self::recording::{Recording, RecordingError};
pub use self::snapshot::{ClockAndSeed, Snapshot};
pub(crate) use self::subscription::{Subscription, weight};
