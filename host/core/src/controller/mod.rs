//! One controller's keys: what wakes them, when they run, and what they wait for.

mod explain;
mod keys;
mod shrink;
mod subscriptions;
mod workqueue;

pub use self::explain::Explanation;
pub(crate) use self::keys::{AwaitedWrites, Controller};
pub use self::keys::{LastRun, Slowed};
pub use self::workqueue::{QueueStats, Requeue, Woken, WorkQueue};
