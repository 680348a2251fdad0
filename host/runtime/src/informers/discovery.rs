//! Follows discovery while some plugin needs it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use tokio::sync::{Notify, watch};
use tracing::{info, warn};
use trimtab_client::{ApiRequest, Backoff, Client, LogDedup, Reflector, WatchSpec};
use trimtab_core::api::{Discovery, Kind};
use trimtab_core::cache::WatchEvent;
use trimtab_core::execute::ApiError;
use trimtab_core::json::FieldSet;

use crate::shared::SharedState;

const PERIOD: Duration = Duration::from_secs(30);
/// The API server updates discovery a moment after a change is stored. So the host asks again after this pause, and
/// after ever longer ones.
const SHORTEST_PAUSE: Duration = Duration::from_millis(100);

/// The kinds whose objects decide what is served.
pub fn discovery_sources() -> [Kind; 2] {
    [
        Kind::new("apiextensions.k8s.io/v1", "CustomResourceDefinition"),
        Kind::new("apiregistration.k8s.io/v1", "APIService"),
    ]
}

/// Never returns. Dropping it withdraws discovery, so that no later plugin starts on an old one.
pub(super) async fn follow_discovery<P: Clone>(state: Arc<SharedState<P>>, client: Arc<Client>) {
    let _withdrawal = Withdrawal(&state);
    let changed = Notify::new();
    let ask = async {
        let (mut pause, failures) = (PERIOD, LogDedup::default());
        loop {
            if let Err(error) = discover(&state, &client).await {
                failures.warn(&format!("cannot ask for discovery: {}; trying again", error.message()));
                pause = Duration::from_secs(2);
            }
            tokio::time::sleep(SHORTEST_PAUSE).await;
            let is_changed = tokio::time::timeout(pause, changed.notified()).await.is_ok();
            pause = if is_changed { SHORTEST_PAUSE } else { PERIOD.min(3 * pause) };
        }
    };
    let [crds, services] = discovery_sources().map(|kind| notify_changes(&client, kind, &changed));
    tokio::join!(ask, crds, services);
}

/// Returns a discovery that was asked for after this call began, once the coordinator has it.
pub(crate) async fn discover<P: Clone>(state: &SharedState<P>, client: &Client) -> Result<Arc<Discovery>, ApiError> {
    let called = Instant::now();
    let mut latest = state.discovery.lock().await;
    let previous = match &*latest {
        Some((asked, discovery)) if *asked > called => return Ok(discovery.clone()),
        latest => latest.as_ref().map(|(_, discovery)| discovery.clone()).unwrap_or_default(),
    };
    let asked = Instant::now();
    let discovery = Arc::new(client.discover(&previous).await?);
    for (api_version, is_stale) in &discovery.group_versions {
        match (previous.group_versions.get(api_version), is_stale) {
            (None | Some(false), true) => {
                warn!("the server of {api_version} does not answer discovery; check its APIService")
            }
            (Some(true), false) => info!("the server of {api_version} answers discovery again"),
            _ => {}
        }
    }
    publish(state, Some(discovery.clone()));
    *latest = Some((asked, discovery.clone()));
    Ok(discovery)
}

fn publish<P: Clone>(state: &SharedState<P>, discovery: Option<Arc<Discovery>>) {
    let is_news = state.update(|coordinator| {
        let needed = discovery.filter(|_| coordinator.needs_discovery());
        coordinator.discover(needed, Instant::now())
    });
    if is_news {
        state.note_milestone();
    }
}

async fn notify_changes(client: &Client, kind: Kind, changed: &Notify) {
    let specs = watch::Sender::new(WatchSpec { fields: FieldSet::of([]).into(), not_before: None });
    let (mut backoff, failures) = (Backoff::up_to(PERIOD), LogDedup::default());
    let sink = |events: Vec<WatchEvent>| {
        for event in events {
            match event {
                WatchEvent::Failed(cause) => failures.warn(&format!("new kinds are noticed late: {cause}")),
                WatchEvent::Listed(..) | WatchEvent::Applied(_) | WatchEvent::Deleted(_) => changed.notify_one(),
                _ => {}
            }
        }
    };
    loop {
        if let Ok(resource) = client.resolve(&kind).await {
            Reflector::new(client, &resource, ApiRequest::get(resource.collection(None)), &sink)
                .run(specs.subscribe())
                .await;
        }
        backoff.pause().await;
    }
}

struct Withdrawal<'a, P: Clone>(&'a SharedState<P>);

impl<P: Clone> Drop for Withdrawal<'_, P> {
    fn drop(&mut self) {
        publish(self.0, None);
    }
}
