//! The coordinator behind one lock, and the signals that tell tasks to look at it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use tokio::sync::{Notify, watch};
use trimtab_core::coordinator::{Coordinator, Demand};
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
    pub demand: watch::Sender<HashMap<Kind, Demand>>,
    /// Why each kind that has no feed has none.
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

    /// Changes the plugins or the feeds, and has the informers look at what is needed now.
    pub fn configure<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        self.update(|state| {
            let result = change(state);
            self.demand.send_replace(state.demand());
            result
        })
    }

    /// Whether only a restart is likely to help. A kind that cannot be read is no reason for one.
    pub fn is_stuck(&self) -> bool {
        lock(&self.heartbeat).is_some_and(|beat| beat.elapsed() > STUCK)
    }
}

/// Locks, without regard to poisoning: a panic ends the process.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// The wall clock, in milliseconds since the Unix epoch.
pub fn now_ms() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64)
}
