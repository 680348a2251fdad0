//! Keeps the cache current: one reflector for each kind that some plugin reads, or one for each of its
//! granted namespaces.

mod discovery;
mod kind;
mod members;
mod sink;
mod tasks;

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use trimtab_client::{Client, WatchSpec};
use trimtab_core::cache::Collection;
use trimtab_core::coordinator::Demand;

pub(crate) use self::discovery::discover;
pub use self::discovery::discovery_sources;
use self::discovery::follow_discovery;
use self::kind::{KindSpec, inform};
use self::members::{inform_from_member, list_clusters};
use self::tasks::Tasks;
use crate::members::{HasClient, Members};
use crate::shared::SharedState;

/// Follows the plugins' demand for as long as the host runs.
pub(crate) async fn run_informers<P: Clone + Send + 'static>(
    state: Arc<SharedState<P>>,
    client: Arc<Client>,
    members: Members<impl HasClient>,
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
