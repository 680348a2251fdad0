//! Keeps the cache fed: one reflector for each kind that some plugin reads, or one for each of its
//! granted namespaces.

mod mirror;
mod page;
mod reflector;
mod source;
mod tasks;
mod trouble;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::watch;
use tracing::info;
use trimtab_core::cache::{FeedId, News};
use trimtab_core::coordinator::Demand;
use trimtab_core::names::Kind;

pub use self::mirror::mirror;
use self::reflector::{Reflector, WatchSpec};
use self::tasks::Tasks;
use self::trouble::KindTrouble;
pub use self::trouble::Trouble;
use crate::api::{Api, ApiRequest, Resource};
use crate::backoff::Backoff;
use crate::hub::{Hub, lock};

/// How often overdue waits are looked for.
const TICK: Duration = Duration::from_secs(1);

/// The spec of each of a kind's reflectors, by namespace.
type KindSpec = HashMap<Option<String>, WatchSpec>;

/// Follows the plugins' demand for as long as the host runs.
pub async fn run(hub: Arc<Hub>, api: Arc<Api>) {
    let mut demand = hub.demand.subscribe();
    let mut kinds: Tasks<Kind, KindSpec> = Tasks::default();
    loop {
        let now = Instant::now();
        let overdue = hub.read(|state| state.overdue_feeds(now));
        let specs = |(kind, demand): (&Kind, &Demand)| {
            let earlier = kinds.spec(kind).unwrap_or_default();
            let spec = |namespace: &Option<String>| {
                let earlier = earlier.get(namespace);
                let is_overdue = overdue.iter().any(|feed| (&feed.kind, &feed.namespace) == (kind, namespace));
                let not_before = if is_overdue { Some(now) } else { earlier.and_then(|spec| spec.not_before) };
                // One that only waits for its successors would outdate them by listing.
                let unchanged = earlier.filter(|_| namespace.is_none() && !demand.is_cluster_wide).cloned();
                (namespace.clone(), unchanged.unwrap_or(WatchSpec { fields: demand.projection.clone(), not_before }))
            };
            (kind.clone(), demand.feeds.iter().map(spec).collect())
        };
        let specs = demand.borrow_and_update().iter().map(specs).collect();
        kinds.keep(specs, |kind, specs| inform(hub.clone(), api.clone(), kind.clone(), specs));
        tokio::select! {
            _ = demand.changed() => {}
            () = tokio::time::sleep(TICK) => {}
            () = kinds.one_ended() => return,
        }
    }
}

/// Feeds one kind, also across the deletion and return of its CRD.
async fn inform(hub: Arc<Hub>, api: Arc<Api>, kind: Kind, mut specs: watch::Receiver<KindSpec>) {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let mut trouble = KindTrouble::new(&hub, &kind);
    loop {
        match api.resolve(&kind).await {
            Ok(resource) if resource.is_watchable => {
                trouble.clear();
                feed_namespaces(&hub, &api, &resource, &mut specs).await;
            }
            Ok(_) => trouble.report(&format!(
                "the API server cannot list and watch {kind}; take it out of the plugin's `reads`, and use a live get"
            )),
            Err(error) => trouble.report(&error.to_string()),
        }
        api.forget(&kind);
        backoff.pause().await;
    }
}

/// Returns when the kind is no longer served.
async fn feed_namespaces(
    hub: &Arc<Hub>,
    api: &Arc<Api>,
    resource: &Arc<Resource>,
    specs: &mut watch::Receiver<KindSpec>,
) {
    let mut reflectors = Tasks::default();
    loop {
        // The demand learns that a kind has no namespaces only from its first feed.
        let within = |(namespace, spec): (Option<String>, _)| (namespace.filter(|_| resource.namespaced), spec);
        let wanted = specs.borrow_and_update().clone().into_iter().map(within).collect();
        reflectors.keep(wanted, |namespace, specs| {
            let (feed, api, resource) = (Feed::open(hub, resource, namespace.clone()), api.clone(), resource.clone());
            let collection = ApiRequest::get(resource.collection(namespace.as_deref()));
            async move { Reflector::new(&api, &resource, collection, |news| feed.report(news)).run(specs).await }
        });
        tokio::select! {
            Ok(()) = specs.changed() => {}
            () = reflectors.one_ended() => return,
        }
    }
}

/// A reflector's place in the cache. Dropping it frees its objects.
struct Feed {
    hub: Arc<Hub>,
    id: FeedId,
    trouble: Mutex<Trouble>,
}

impl Feed {
    fn open(hub: &Arc<Hub>, resource: &Resource, namespace: Option<String>) -> Self {
        let id = hub.configure(|state| state.open_feed(&resource.kind, resource.namespaced, namespace, Instant::now()));
        Self { hub: hub.clone(), id, trouble: Mutex::default() }
    }

    fn report(&self, news: Vec<News>) {
        match &news[..] {
            [News::Failed(cause)] => lock(&self.trouble).report(cause),
            [News::Recovered] if lock(&self.trouble).clear() => info!("{} can be read now", self.id.kind),
            _ => {}
        }
        if self.hub.update(|state| state.absorb(&self.id, news, Instant::now())) {
            self.hub.configure(|_| {});
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.hub.configure(|state| state.close_feed(&self.id, Instant::now()));
    }
}
