//! The coordinator behind one lock, and the signals that tell tasks to look at it.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{SystemTime, UNIX_EPOCH};

use tokio::sync::{Notify, watch};
use trimtab_core::cache::FeedId;
use trimtab_core::contract::View;
use trimtab_core::coordinator::Coordinator;
use trimtab_core::names::Kind;

use crate::runner::{Incidents, Runner};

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
    /// True once no more keys are to start. Each running key holds a receiver.
    pub draining: watch::Sender<bool>,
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

    /// Starts no more keys, and waits for those that are running.
    pub async fn drain(&self) {
        self.draining.send_replace(true);
        self.draining.closed().await;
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
