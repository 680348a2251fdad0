//! One controller's keys: what wakes them, when they run, and what they wait for.

mod explain;
mod key_scan;
mod keys;
mod plugin_cache;
mod series;
mod shrink;
mod subscriptions;
mod wakeups;
mod workqueue;

pub use self::explain::Explanation;
pub(crate) use self::key_scan::KeyScan;
pub(crate) use self::keys::{AwaitedWrites, Controller};
pub use self::keys::{LastRun, Slowed};
pub(crate) use self::plugin_cache::PluginCache;
pub use self::series::{Series, SeriesMap};
pub(crate) use self::subscriptions::IndexedChange;
pub(crate) use self::wakeups::ViewChange;
pub use self::workqueue::{QueueStats, Requeue, Woken, WorkQueue};
