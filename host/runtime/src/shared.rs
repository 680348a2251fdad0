//! The coordinator behind one lock, and the signals that tell tasks to look at it.

use std::collections::HashMap;

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};
use trimtab_core::api::Kind;
use trimtab_core::coordinator::{Coordinator, Demand};
use trimtab_core::reconcile::ResolvedPlugin;

/// What one cluster's tasks share. Parsing, guests and requests all happen outside its lock.
pub struct SharedState<P> {
    coordinator: Mutex<Coordinator<P>>,
    /// Keys may be due.
    pub(crate) changed: Notify,
    /// What the informers are to cache.
    pub(crate) demand: watch::Sender<HashMap<Kind, Demand>>,
    /// Why each kind that has no watch has none. It is also sent whenever a watch has listed, failed or recovered.
    pub(crate) unwatched: watch::Sender<HashMap<Kind, String>>,
}

impl<P> Default for SharedState<P> {
    fn default() -> Self {
        let (coordinator, changed, demand, unwatched) = Default::default();
        Self { coordinator, changed, demand, unwatched }
    }
}

impl<P: Clone> SharedState<P> {
    /// For questions, and for changes that make no key due.
    pub fn lock(&self) -> MutexGuard<'_, Coordinator<P>> {
        self.coordinator.lock()
    }

    /// Makes a change, and wakes the dispatcher.
    pub fn update<T>(&self, change: impl FnOnce(&mut Coordinator<P>) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_one();
        result
    }

    /// Changes the plugins or the watches, and has the informers look at what is needed now.
    pub fn configure<T>(&self, change: impl FnOnce(&mut Coordinator<P>) -> T) -> T {
        self.update(|coordinator| {
            let result = change(coordinator);
            self.demand.send_replace(coordinator.demand());
            result
        })
    }

    /// The kinds that are to be cached.
    pub fn kinds(&self) -> Vec<Kind> {
        self.demand.borrow().keys().cloned().collect()
    }

    /// Changes whenever a kind may have become readable or unreadable, so that a plugin has started or paused.
    pub fn sync_signal(&self) -> watch::Receiver<impl Send + Sync + use<P>> {
        self.unwatched.subscribe()
    }

    /// Why one of a plugin's kinds cannot be read, if that is so.
    pub fn unreadable(&self, plugin: &ResolvedPlugin) -> Option<String> {
        let coordinator = self.lock();
        let unwatched = |kind: &&Kind| self.unwatched.borrow().get(*kind).cloned();
        coordinator
            .unreadable(plugin)
            .map(str::to_owned)
            .or_else(|| coordinator.unsynced(plugin).iter().find_map(unwatched))
    }
}
