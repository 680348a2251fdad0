//! The coordinator behind one lock, and the signals that tell tasks to look at it.

use std::collections::{BTreeSet, HashMap};
use std::ops::{Deref, DerefMut};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use tokio::sync::{Notify, watch};
use trimtab_core::api::{Discovery, Kind};
use trimtab_core::cache::Collection;
use trimtab_core::coordinator::{Coordinator, Scan};
use trimtab_core::reconcile::ResolvedPlugin;

/// What one cluster's tasks share. Parsing, guests and requests all happen outside its lock.
pub struct SharedState<P> {
    coordinator: Mutex<Coordinator<P>>,
    /// In microseconds.
    longest_hold: AtomicU64,
    /// Keys may be due.
    pub(crate) changed: Notify,
    /// What the informers are to cache may have changed.
    pub(crate) demand: Notify,
    /// The latest discovery, and when it was asked for. It is held while another is.
    pub(crate) discovery: tokio::sync::Mutex<Option<(Instant, Arc<Discovery>)>>,
    /// Why each kind that has no watch has none. It is also sent whenever a watch has listed, failed or recovered.
    pub(crate) unwatched: watch::Sender<HashMap<Collection, String>>,
}

/// The coordinator, for as long as its lock is held.
pub struct Locked<'a, P> {
    coordinator: MutexGuard<'a, Coordinator<P>>,
    since: Instant,
    longest_hold: &'a AtomicU64,
}

impl<P> Deref for Locked<'_, P> {
    type Target = Coordinator<P>;

    fn deref(&self) -> &Self::Target {
        &self.coordinator
    }
}

impl<P> DerefMut for Locked<'_, P> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.coordinator
    }
}

impl<P> Drop for Locked<'_, P> {
    fn drop(&mut self) {
        self.longest_hold.fetch_max(self.since.elapsed().as_micros() as u64, Relaxed);
    }
}

impl<P> Default for SharedState<P> {
    fn default() -> Self {
        let (coordinator, longest_hold, changed, demand, discovery, unwatched) = Default::default();
        Self { coordinator, longest_hold, changed, demand, discovery, unwatched }
    }
}

impl<P: Clone> SharedState<P> {
    /// For questions, and for changes that make no key due.
    pub fn lock(&self) -> Locked<'_, P> {
        Locked { coordinator: self.coordinator.lock(), since: Instant::now(), longest_hold: &self.longest_hold }
    }

    /// The longest that the lock has been held.
    pub fn longest_hold(&self) -> Duration {
        Duration::from_micros(self.longest_hold.load(Relaxed))
    }

    /// Does a scan on this thread, and holds the lock only for its short steps.
    pub(crate) fn complete(&self, mut scan: Scan) {
        while !self.update(|coordinator| coordinator.resume(&mut scan, Instant::now())) {
            scan.run();
        }
        // It counts as backlog for as long as it exists.
        drop(scan);
        self.note_milestone();
    }

    /// Makes a change, and wakes the dispatcher.
    pub fn update<T>(&self, change: impl FnOnce(&mut Coordinator<P>) -> T) -> T {
        let result = change(&mut self.lock());
        self.changed.notify_one();
        result
    }

    /// Changes the plugins or the watches, and has the informers look at what is needed now.
    pub fn configure<T>(&self, change: impl FnOnce(&mut Coordinator<P>) -> T) -> T {
        let result = self.update(change);
        self.demand.notify_one();
        result
    }

    /// A kind has joined, left, listed, failed or recovered.
    pub(crate) fn note_milestone(&self) {
        self.demand.notify_one();
        self.unwatched.send_modify(|_| {});
    }

    /// The kinds that are to be cached.
    pub fn kinds(&self) -> BTreeSet<Kind> {
        self.lock().demand().into_keys().map(|collection| collection.kind).collect()
    }

    /// Changes whenever a kind may have become readable or unreadable, so that a plugin has started or paused.
    pub fn sync_signal(&self) -> watch::Receiver<impl Send + Sync + use<P>> {
        self.unwatched.subscribe()
    }

    /// Why one of a plugin's kinds cannot be read, if that is so.
    pub fn unreadable(&self, plugin: &ResolvedPlugin) -> Option<String> {
        let coordinator = self.lock();
        let unsynced = coordinator.unsynced(plugin);
        let views = plugin.views.iter().filter(|view| unsynced.contains(&view.kind()));
        let unwatched = || views.filter_map(|view| self.unwatched.borrow().get(&view.collection).cloned()).next();
        coordinator.unreadable(plugin).map(str::to_owned).or_else(unwatched)
    }
}
