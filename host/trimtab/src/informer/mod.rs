//! Keeps the cache fed: one watch for each kind that some plugin reads, or one for each of its
//! granted namespaces.

mod feed;
mod mirror;
mod page;
mod source;
mod trouble;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::task::{AbortHandle, JoinSet};
use trimtab_core::names::Kind;

use self::feed::Feed;
pub use self::mirror::mirror;
use self::trouble::KindTrouble;
pub use self::trouble::Trouble;
use crate::api::{Api, Resource};
use crate::backoff::Backoff;
use crate::hub::Hub;

/// Follows the plugins' demand for as long as the host runs.
pub async fn run(hub: Arc<Hub>, api: Arc<Api>) {
    let mut demand = hub.demand.subscribe();
    let mut kinds = Tasks::default();
    loop {
        let wanted = demand.borrow_and_update().keys().cloned().collect();
        kinds.keep(wanted, |kind| inform(hub.clone(), api.clone(), kind.clone()));
        tokio::select! {
            _ = demand.changed() => {}
            () = kinds.one_ended() => return,
        }
    }
}

/// Feeds one kind, also across the deletion and return of its CRD.
async fn inform(hub: Arc<Hub>, api: Arc<Api>, kind: Kind) {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let mut trouble = KindTrouble::new(&hub, &kind);
    loop {
        match api.resolve(&kind).await {
            Ok(resource) => {
                trouble.clear();
                feed_namespaces(&hub, &api, &resource).await;
                api.forget(&kind);
            }
            Err(error) => trouble.report(&error.to_string()),
        }
        backoff.pause().await;
    }
}

/// Returns when the kind is no longer served.
async fn feed_namespaces(hub: &Arc<Hub>, api: &Arc<Api>, resource: &Arc<Resource>) {
    let mut demand = hub.demand.subscribe();
    let mut feeds = Tasks::default();
    loop {
        let parts = demand.borrow_and_update().get(&resource.kind).map(|view| view.scope.parts(resource.namespaced));
        feeds.keep(parts.unwrap_or_default(), |namespace| Feed::open(hub, api, resource, namespace.clone()).run());
        tokio::select! {
            _ = demand.changed() => {}
            () = feeds.one_ended() => return,
        }
    }
}

/// One task for each wanted key. Dropping it ends them all.
struct Tasks<K> {
    handles: HashMap<K, AbortHandle>,
    set: JoinSet<()>,
}

impl<K> Default for Tasks<K> {
    fn default() -> Self {
        Self { handles: HashMap::new(), set: JoinSet::new() }
    }
}

impl<K: Eq + std::hash::Hash + Clone> Tasks<K> {
    /// Starts the new tasks before it ends the old ones.
    fn keep<F: Future<Output = ()> + Send + 'static>(&mut self, wanted: Vec<K>, start: impl Fn(&K) -> F) {
        for key in &wanted {
            self.handles.entry(key.clone()).or_insert_with(|| self.set.spawn(start(key)));
        }
        self.handles.extract_if(|key, _| !wanted.contains(key)).for_each(|(_, handle)| handle.abort());
    }

    /// Returns when a task has ended by itself.
    async fn one_ended(&mut self) {
        while let Some(ended) = self.set.join_next().await {
            if !ended.is_err_and(|error| error.is_cancelled()) {
                return;
            }
        }
        std::future::pending().await
    }
}
