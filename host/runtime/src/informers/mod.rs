//! Keeps the cache current: one reflector for each kind that some plugin reads, or one for each of its
//! granted namespaces.

mod discovery;
mod members;
mod sink;
mod tasks;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::FutureExt;
use tokio::sync::watch;
use trimtab_client::{ApiRequest, Backoff, Client, LogDedup, Reflector, Resource, WatchSpec};
use trimtab_core::cache::Collection;
use trimtab_core::coordinator::Demand;

pub(crate) use self::discovery::discover;
pub use self::discovery::discovery_sources;
use self::discovery::follow_discovery;
use self::members::{inform_from_member, list_clusters};
use self::sink::{CacheSink, Unwatched};
use self::tasks::Tasks;
use crate::members::Members;
use crate::shared::SharedState;

/// The spec of each of a kind's reflectors, by namespace.
type KindSpec = HashMap<Option<String>, WatchSpec>;

/// Follows the plugins' demand for as long as the host runs.
pub(crate) async fn run_informers<P: Clone + Send + 'static>(
    state: Arc<SharedState<P>>,
    client: Arc<Client>,
    members: Members,
) {
    let mut kinds: Tasks<Collection, KindSpec> = Tasks::default();
    let mut discovery: Tasks<(), ()> = Tasks::default();
    loop {
        let now = Instant::now();
        if state.update(|coordinator| coordinator.end_patience(now)) {
            state.unwatched.send_modify(|_| {});
        }
        let (demand, needs_discovery, overdue, next_overdue) = {
            let coordinator = state.lock();
            let overdue = coordinator.overdue_watches(now).into_iter().map(|id| (id.collection, id.namespace));
            (
                coordinator.demand(),
                coordinator.needs_discovery(),
                HashSet::<_>::from_iter(overdue),
                coordinator.next_overdue(now),
            )
        };
        let follow = |_: &(), _| follow_discovery(state.clone(), client.clone());
        discovery.keep(needs_discovery.then_some(((), ())).into_iter().collect(), follow);
        let specs = |(kind, demand): (&Collection, &Demand)| {
            let earlier = kinds.spec(kind).unwrap_or_default();
            let spec = |namespace: &Option<String>| {
                let earlier = earlier.get(namespace);
                let is_overdue = !overdue.is_empty() && overdue.contains(&(kind.clone(), namespace.clone()));
                let not_before = if is_overdue { Some(now) } else { earlier.and_then(|spec| spec.not_before) };
                // One that only waits for its successors would outdate them by listing.
                let unchanged = earlier.filter(|_| namespace.is_none() && !demand.is_cluster_wide).cloned();
                (namespace.clone(), unchanged.unwrap_or(WatchSpec { fields: demand.field_set.clone(), not_before }))
            };
            (kind.clone(), demand.watches.iter().map(spec).collect())
        };
        let specs = demand.iter().map(specs).collect();
        kinds.keep(specs, |collection, specs| match &collection.kind {
            kind if kind.cluster().is_some() => {
                inform_from_member(state.clone(), members.clone(), collection.clone(), specs).boxed()
            }
            kind if kind.concerns_members() => {
                list_clusters(state.clone(), members.clone(), collection.clone(), specs).boxed()
            }
            _ => inform(state.clone(), client.clone(), collection.clone(), specs).boxed(),
        });
        // Each look costs as much as there are kinds, and each kind asks for several as it starts.
        tokio::time::sleep(4 * now.elapsed()).await;
        tokio::select! {
            () = state.demand.notified() => {}
            () = tokio::time::sleep_until(next_overdue.into()) => {}
            () = kinds.one_ended() => return,
        }
    }
}

/// Follows one kind, also across the deletion and return of its CRD.
async fn inform<P: Clone + Send + 'static>(
    state: Arc<SharedState<P>>,
    client: Arc<Client>,
    collection: Collection,
    mut specs: watch::Receiver<KindSpec>,
) {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let unwatched = Unwatched { state: &state, collection: &collection, causes: LogDedup::default() };
    let kind = &collection.kind;
    loop {
        match client.resolve(kind).await {
            Ok(resource) if resource.is_watchable => {
                unwatched.clear();
                reflect_namespaces(&state, &client, &collection, &resource, &mut specs).await;
            }
            Ok(_) => unwatched.set(format!(
                "the API server cannot list and watch {kind}; take it out of the plugin's `reads`, and use a live get"
            )),
            Err(error) => unwatched.set(error.to_string()),
        }
        client.forget(kind);
        backoff.pause().await;
    }
}

/// Returns when the kind is no longer served.
async fn reflect_namespaces<P: Clone + Send + 'static>(
    state: &Arc<SharedState<P>>,
    client: &Arc<Client>,
    collection: &Collection,
    resource: &Arc<Resource>,
    specs: &mut watch::Receiver<KindSpec>,
) {
    let mut reflectors = Tasks::default();
    loop {
        // The demand learns that a kind has no namespaces only from its first watch.
        let within = |(namespace, spec): (Option<String>, _)| (namespace.filter(|_| resource.namespaced), spec);
        let wanted = specs.borrow_and_update().clone().into_iter().map(within).collect();
        reflectors.keep(wanted, |namespace, specs| {
            let (sink, client, resource) = (
                CacheSink::open(state, collection, resource.namespaced, namespace.clone()),
                client.clone(),
                resource.clone(),
            );
            let all = ApiRequest::get(resource.collection(namespace.as_deref()));
            let request = collection.parameters().iter().fold(all, |request, (name, value)| request.with(name, value));
            async move { Reflector::new(&client, &resource, request, |events| sink.handle(events)).run(specs).await }
        });
        tokio::select! {
            Ok(()) = specs.changed() => {}
            () = reflectors.one_ended() => return,
        }
    }
}
