//! Keeps one kind cached, with one reflector or with one for each namespace.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::sync::watch;
use trimtab_client::{ApiRequest, Backoff, Client, LogDedup, Reflector, Resource, WatchSpec};
use trimtab_core::cache::Collection;

use super::sink::{CacheSink, Unwatched};
use super::tasks::Tasks;
use crate::shared::SharedState;

/// The spec of each of a kind's reflectors, by namespace.
pub(super) type KindSpec = HashMap<Option<String>, WatchSpec>;

/// Follows one kind, also across the deletion and return of its CRD.
pub(super) async fn inform<P: Clone + Send + 'static>(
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
            async move {
                let held = || sink.held();
                Reflector::new(&client, &resource, request, |events| sink.handle(events))
                    .sharing(&held)
                    .run(specs)
                    .await
            }
        });
        tokio::select! {
            Ok(()) = specs.changed() => {}
            () = reflectors.one_ended() => return,
        }
    }
}
