//! Where the informers' findings go: into the cache, the log and the plugins' statuses.

use std::sync::Arc;
use std::time::Instant;

use tracing::info;
use trimtab_client::{LogDedup, Resource};
use trimtab_core::api::Kind;
use trimtab_core::cache::{WatchEvent, WatchId};

use crate::shared::SharedState;

/// A reflector's place in the cache. Dropping it frees its objects.
pub(super) struct CacheSink<P: Clone> {
    state: Arc<SharedState<P>>,
    id: WatchId,
    failures: LogDedup,
}

impl<P: Clone> CacheSink<P> {
    pub fn open(state: &Arc<SharedState<P>>, resource: &Resource, namespace: Option<String>) -> Self {
        let Resource { kind, namespaced, .. } = resource;
        let id = state.configure(|coordinator| coordinator.open_watch(kind, *namespaced, namespace, Instant::now()));
        Self { state: state.clone(), id, failures: LogDedup::default() }
    }

    pub fn handle(&self, events: Vec<WatchEvent>) {
        match &events[..] {
            [WatchEvent::Failed(cause)] => self.failures.warn(cause),
            [WatchEvent::Recovered] if self.failures.clear() => info!("{} can be read now", self.id.kind),
            _ => {}
        }
        if self.state.update(|coordinator| coordinator.handle(&self.id, events, Instant::now())) {
            self.state.configure(|_| {});
            self.state.unwatched.send_modify(|_| {});
        }
    }
}

impl<P: Clone> Drop for CacheSink<P> {
    fn drop(&mut self) {
        self.state.configure(|coordinator| coordinator.close_watch(&self.id, Instant::now()));
        self.state.unwatched.send_modify(|_| {});
    }
}

/// Why a kind has no watch at all. Dropping it withdraws that.
pub(super) struct Unwatched<'a, P> {
    pub state: &'a SharedState<P>,
    pub kind: &'a Kind,
    pub causes: LogDedup,
}

impl<P> Unwatched<'_, P> {
    pub fn set(&self, cause: String) {
        self.causes.warn(&cause);
        self.state.unwatched.send_if_modified(|kinds| kinds.insert(self.kind.clone(), cause.clone()) != Some(cause));
    }

    pub fn clear(&self) {
        self.causes.clear();
        if self.withdraw() {
            info!("{} can be read now", self.kind);
        }
    }

    fn withdraw(&self) -> bool {
        self.state.unwatched.send_if_modified(|kinds| kinds.remove(self.kind).is_some())
    }
}

impl<P> Drop for Unwatched<'_, P> {
    fn drop(&mut self) {
        self.withdraw();
    }
}
