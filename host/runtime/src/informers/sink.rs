//! Where the informers' findings go: into the cache, the log and the plugins' statuses.

use std::sync::Arc;
use std::time::Instant;

use tracing::info;
use trimtab_client::LogDedup;
use trimtab_core::cache::{Collection, LARGE_STORE, Store, WatchEvent, WatchId};
use trimtab_core::coordinator::Scan;

use crate::shared::SharedState;

/// A reflector's place in the cache. Dropping it frees its objects.
pub(super) struct CacheSink<P: Clone> {
    state: Arc<SharedState<P>>,
    id: WatchId,
    failures: LogDedup,
}

impl<P: Clone> CacheSink<P> {
    pub fn open(
        state: &Arc<SharedState<P>>,
        collection: &Collection,
        namespaced: bool,
        namespace: Option<String>,
    ) -> Self {
        let id =
            state.configure(|coordinator| coordinator.open_watch(collection, namespaced, namespace, Instant::now()));
        Self { state: state.clone(), id, failures: LogDedup::default() }
    }

    pub fn held(&self) -> Store {
        self.state.lock().store(&self.id.collection)
    }

    pub fn handle(&self, mut events: Vec<WatchEvent>) {
        match &mut events[..] {
            [WatchEvent::Listed(objects, version)] if objects.len() >= LARGE_STORE => {
                let objects = std::mem::take(objects);
                return tokio::task::block_in_place(|| self.state.complete(Scan::of_list(&self.id, objects, *version)));
            }
            [WatchEvent::Failed(cause)] => self.failures.warn(cause),
            [WatchEvent::Recovered] if self.failures.clear() => info!("{} can be read now", self.id.collection),
            _ => {}
        }
        if self.state.update(|coordinator| coordinator.handle(&self.id, events, Instant::now())) {
            self.state.note_milestone();
        }
    }
}

impl<P: Clone> Drop for CacheSink<P> {
    fn drop(&mut self) {
        let _freed_outside_the_lock = self.held();
        self.state.update(|coordinator| coordinator.close_watch(&self.id, Instant::now()));
        self.state.note_milestone();
    }
}

/// Why a kind has no watch at all. Dropping it withdraws that.
pub(super) struct Unwatched<'a, P> {
    pub state: &'a SharedState<P>,
    pub collection: &'a Collection,
    pub causes: LogDedup,
}

impl<P> Unwatched<'_, P> {
    pub fn set(&self, cause: String) {
        self.causes.warn(&cause);
        self.state
            .unwatched
            .send_if_modified(|kinds| kinds.insert(self.collection.clone(), cause.clone()) != Some(cause));
    }

    pub fn clear(&self) {
        self.causes.clear();
        if self.withdraw() {
            info!("{} can be read now", self.collection);
        }
    }

    fn withdraw(&self) -> bool {
        self.state.unwatched.send_if_modified(|kinds| kinds.remove(self.collection).is_some())
    }
}

impl<P> Drop for Unwatched<'_, P> {
    fn drop(&mut self) {
        self.withdraw();
    }
}
