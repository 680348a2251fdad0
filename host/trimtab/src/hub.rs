//! The coordinator behind one lock, and the signals that tell tasks to look at it.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use tokio::sync::{Notify, watch};
use trimtab_core::cache::FeedId;
use trimtab_core::contract::View;
use trimtab_core::coordinator::Coordinator;
use trimtab_core::names::Kind;

use crate::runner::{Incidents, Runner};

/// The dispatcher comes round at least once a second.
const STUCK: Duration = Duration::from_secs(30);

/// All that the host knows.
pub type State = Coordinator<Arc<Runner>>;

/// What the host's tasks share. Parsing, guests and requests all happen outside its lock.
#[derive(Default)]
pub struct Hub {
    state: Mutex<State>,
    /// The state has changed, so keys may be due.
    pub changed: Notify,
    /// What the informers are to cache.
    pub demand: watch::Sender<HashMap<Kind, View>>,
    /// The feeds that must list anew.
    pub overdue: watch::Sender<HashSet<FeedId>>,
    /// The plugins have changed, so one may be waiting for a fresh list.
    pub reconfigured: AtomicBool,
    /// Why each kind that cannot be read cannot be.
    pub troubles: Mutex<HashMap<Kind, String>>,
    /// Recent failed reconciles.
    pub incidents: Mutex<Incidents>,
    /// When the dispatcher last came round.
    pub heartbeat: Mutex<Option<Instant>>,
}

impl Hub {
    /// Works on the state without waking the dispatcher.
    pub fn read<T>(&self, look: impl FnOnce(&mut State) -> T) -> T {
        look(&mut lock(&self.state))
    }

    /// Changes the state.
    pub fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let result = self.read(change);
        self.changed.notify_one();
        result
    }

    /// Changes the plugins, and with them what is cached.
    pub fn configure(&self, change: impl FnOnce(&mut State)) {
        self.update(|state| {
            change(state);
            self.reconfigured.store(true, Ordering::Relaxed);
            let demand = state.demand();
            self.demand.send_if_modified(|current| std::mem::replace(current, demand) != *current);
        });
    }

    /// What only a restart is likely to mend, if there is such a thing.
    pub fn ailment(&self) -> Option<String> {
        // First, since a stuck dispatcher may be holding the lock.
        if lock(&self.heartbeat).is_some_and(|beat| beat.elapsed() > STUCK) {
            return Some("the dispatcher is stuck".to_owned());
        }
        self.read(|state| state.dead_watch(Instant::now()).map(|kind| format!("the watch of {kind} is dead")))
    }
}

/// Locks, also after a panic elsewhere: the task that panicked ends the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The wall clock, in milliseconds since the Unix epoch.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
