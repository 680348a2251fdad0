//! One kind's loop of listing and watching.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tracing::debug;
use trimtab_core::cache::{FeedId, News};
use trimtab_core::projection::Projection;
use trimtab_core::wire::Refusal;

use super::KindTrouble;
use super::source::{self, Stop};
use crate::api::{Api, ApiRequest, Resource};
use crate::backoff::Backoff;
use crate::hub::Hub;

const LONGEST_PAUSE: Duration = Duration::from_secs(5);
/// A watch that lasted this long was healthy, so the next one opens without a pause.
const HEALTHY: Duration = Duration::from_secs(1);

/// Plugins that start together arrive within this time. Until then, a list that one of them could not use starts over.
const GATHERING: Duration = Duration::from_millis(500);
const GATHERING_POLL: Duration = Duration::from_millis(10);

/// A registered feed. Dropping it frees its objects.
pub struct Feed {
    hub: Arc<Hub>,
    api: Arc<Api>,
    resource: Arc<Resource>,
    id: FeedId,
    collection: ApiRequest,
}

impl Feed {
    pub fn open(hub: &Arc<Hub>, api: &Arc<Api>, resource: &Arc<Resource>, namespace: Option<String>) -> Self {
        let collection = ApiRequest::get(resource.collection(namespace.as_deref()));
        let id = hub.update(|state| state.open_feed(&resource.kind, resource.namespaced, namespace, Instant::now()));
        Self { hub: hub.clone(), api: api.clone(), resource: resource.clone(), id, collection }
    }

    /// Returns when the kind is no longer served or wanted.
    pub async fn run(self) {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        let mut trouble = KindTrouble::new(&self.hub, &self.id.kind);
        // Where a healthy watch left off.
        let mut position = None;
        let gathered = Instant::now() + GATHERING;
        while let Some(projection) = self.wanted_fields() {
            self.report(vec![News::Listing(projection.clone())]);
            let listed = tokio::select! {
                listed = source::list(&self.api, &self.collection, &projection) => listed,
                never = self.watch_meanwhile(&projection, position.take()) => never,
                () = self.outdated_before(gathered, &projection) => continue,
            };
            let stop = match listed {
                Ok((objects, mut version)) => {
                    debug!(kind = %self.id.kind, objects = objects.len(), version, "listed");
                    let began = Instant::now();
                    let mut overdue = self.hub.overdue.subscribe();
                    self.report(vec![News::Listed(objects, version)]);
                    let is_overdue = async {
                        while overdue.changed().await.is_ok() && !overdue.borrow_and_update().contains(&self.id) {}
                    };
                    let stop = tokio::select! {
                        stop = self.follow(&projection, &mut version, &mut trouble) => Some(stop),
                        () = self.fields_changed(&projection) => None,
                        () = is_overdue => continue,
                    };
                    if began.elapsed() > LONGEST_PAUSE {
                        backoff.reset();
                    }
                    let Some(stop) = stop else {
                        position = Some(version);
                        continue;
                    };
                    stop
                }
                Err(stop) => stop,
            };
            match stop {
                Stop::Unserved => return,
                Stop::Expired => {}
                Stop::Failed(refusal) => trouble.report(&self.explain("list", &refusal)),
            }
            backoff.pause().await;
        }
    }

    /// Keeps a watch open until only a list can help.
    async fn follow(&self, projection: &Projection, version: &mut u64, trouble: &mut KindTrouble<'_>) -> Stop {
        let mut backoff = Backoff::up_to(LONGEST_PAUSE);
        loop {
            let opened = Instant::now();
            let deliver = |news| {
                trouble.clear();
                self.report(news);
            };
            match source::watch(&self.api, &self.collection, projection, version, deliver).await {
                Ok(()) => {}
                Err(Stop::Failed(refusal)) => trouble.report(&self.explain("watch", &refusal)),
                Err(stop) => return stop,
            }
            if opened.elapsed() > HEALTHY { backoff.reset() } else { backoff.pause().await }
        }
    }

    /// Keeps the cache current during a list for other fields, so that no plugin has to pause.
    async fn watch_meanwhile<T>(&self, projection: &Projection, position: Option<u64>) -> T {
        if let Some(mut version) = position {
            self.follow(projection, &mut version, &mut KindTrouble::new(&self.hub, &self.id.kind)).await;
        }
        std::future::pending().await
    }

    /// Returns if the list under way turns out to be of no use to some plugin.
    async fn outdated_before(&self, deadline: Instant, projection: &Projection) {
        while Instant::now() < deadline {
            tokio::time::sleep(GATHERING_POLL).await;
            if self.wanted_fields().is_some_and(|wanted| !projection.covers(&wanted))
                || self.hub.read(|state| state.is_listing_too_early(&self.id))
            {
                return;
            }
        }
        std::future::pending().await
    }

    fn wanted_fields(&self) -> Option<Arc<Projection>> {
        self.hub.demand.borrow().get(&self.id.kind).map(|view| view.projection.clone())
    }

    async fn fields_changed(&self, from: &Projection) {
        let mut demand = self.hub.demand.subscribe();
        let _ = demand.wait_for(|demand| demand.get(&self.id.kind).is_some_and(|view| *view.projection != *from)).await;
    }

    fn report(&self, news: Vec<News>) {
        self.hub.update(|state| state.absorb(&self.id, news, Instant::now()));
    }

    fn explain(&self, verb: &str, refusal: &Refusal) -> String {
        let resource = &self.resource.plural;
        let remedy = match refusal.code {
            401 => "renew the host's credentials".to_owned(),
            403 => format!("grant the host's user list and watch on {resource} with RBAC"),
            _ => "trying again".to_owned(),
        };
        format!("cannot {verb} {resource}: {}; {remedy}", refusal.message())
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.hub.update(|state| state.close_feed(&self.id, Instant::now()));
    }
}
