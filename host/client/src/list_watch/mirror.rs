//! A small private copy of some objects, for the host's own use: Plugins and their sources.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use trimtab_core::api::{Key, Kind};
use trimtab_core::cache::{Object, WatchEvent};
use trimtab_core::json::FieldSet;
use trimtab_core::validate::DiscoveryError;

use super::reflector::{Reflector, WatchSpec};
use crate::backoff::Backoff;
use crate::client::Client;
use crate::request::ApiRequest;

/// The objects, by key.
pub type Objects = BTreeMap<Key, Object>;

/// Why the objects cannot be had.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum MirrorError {
    #[error(transparent)]
    Discovery(#[from] DiscoveryError),
    #[error("{0}")]
    ListWatch(String),
}

/// Hands `publish` the objects after each change, or why they cannot be had. A kind that does not
/// exist has no objects. With a key, only that object is followed.
pub async fn mirror(
    client: &Client,
    kind: &Kind,
    only: Option<&Key>,
    fields: FieldSet,
    publish: impl FnMut(Result<&Objects, MirrorError>),
) -> ! {
    let name = only.map(|key| key.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\="));
    let selector = name.map(|name| ("fieldSelector", format!("metadata.name={name}")));
    mirror_selected(client, kind, only.and_then(|key| key.namespace.as_deref()), selector, fields, publish).await
}

/// As [`mirror`], for the objects of a namespace that a parameter such as `labelSelector` picks.
pub async fn mirror_selected(
    client: &Client,
    kind: &Kind,
    namespace: Option<&str>,
    selector: Option<(&str, String)>,
    fields: FieldSet,
    mut publish: impl FnMut(Result<&Objects, MirrorError>),
) -> ! {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let specs = watch::Sender::new(WatchSpec { fields: fields.into(), not_before: None });
    loop {
        match client.resolve(kind).await {
            Ok(resource) => {
                let all = ApiRequest::get(resource.collection(namespace));
                let collection = selector.iter().fold(all, |request, (name, value)| request.with(name, value));
                let (sender, receiver) = mpsc::unbounded_channel();
                let reflector = Reflector::new(client, &resource, collection, move |events| drop(sender.send(events)));
                tokio::join!(reflector.run(specs.subscribe()), keep(receiver, &mut publish));
                client.forget(kind);
            }
            Err(DiscoveryError::Unknown(_)) => publish(Ok(&Objects::new())),
            Err(error) => publish(Err(error.into())),
        }
        backoff.pause().await;
    }
}

async fn keep(
    mut batches: mpsc::UnboundedReceiver<Vec<WatchEvent>>,
    publish: &mut impl FnMut(Result<&Objects, MirrorError>),
) {
    let mut objects = Objects::new();
    while let Some(batch) = batches.recv().await {
        let mut has_changed = false;
        for event in batch {
            has_changed |= !matches!(event, WatchEvent::Listing(_) | WatchEvent::Bookmark(_) | WatchEvent::Failed(_));
            match event {
                WatchEvent::Listed(listed, _) => {
                    objects = listed.into_iter().map(|object| (object.key().clone(), object)).collect();
                }
                WatchEvent::Applied(object) => drop(objects.insert(object.key().clone(), object)),
                WatchEvent::Deleted(object) => drop(objects.remove(object.key())),
                WatchEvent::Failed(cause) => publish(Err(MirrorError::ListWatch(cause))),
                WatchEvent::Listing(_) | WatchEvent::Bookmark(_) | WatchEvent::Recovered => {}
            }
        }
        if has_changed {
            publish(Ok(&objects));
        }
    }
}
