//! A small private copy of some objects, for the host's own use: Plugins and their sources.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::sync::{mpsc, watch};
use trimtab_core::cache::News;
use trimtab_core::names::{Key, Kind};
use trimtab_core::object::Object;
use trimtab_core::projection::Projection;

use super::reflector::{Reflector, WatchSpec};
use crate::api::{Api, ApiRequest, Unresolved};
use crate::backoff::Backoff;

/// The objects, by key.
pub type Objects = BTreeMap<Key, Object>;

/// Hands `publish` the objects after each change, or why they cannot be had. A kind that does not
/// exist has no objects. With a key, only that object is followed.
pub async fn mirror(
    api: &Api,
    kind: &Kind,
    only: Option<&Key>,
    fields: Projection,
    mut publish: impl FnMut(Result<&Objects, String>),
) -> ! {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    let specs = watch::Sender::new(WatchSpec { fields: fields.into(), not_before: None });
    loop {
        match api.resolve(kind).await {
            Ok(resource) => {
                let mut collection =
                    ApiRequest::get(resource.collection(only.and_then(|key| key.namespace.as_deref())));
                if let Some(key) = only {
                    let name = key.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
                    collection = collection.with("fieldSelector", &format!("metadata.name={name}"));
                }
                let (sender, receiver) = mpsc::unbounded_channel();
                let reflector = Reflector::new(api, &resource, collection, move |news| drop(sender.send(news)));
                tokio::join!(reflector.run(specs.subscribe()), keep(receiver, &mut publish));
                api.forget(kind);
            }
            Err(Unresolved::Unknown(_)) => publish(Ok(&Objects::new())),
            Err(error) => publish(Err(error.to_string())),
        }
        backoff.pause().await;
    }
}

async fn keep(mut batches: mpsc::UnboundedReceiver<Vec<News>>, publish: &mut impl FnMut(Result<&Objects, String>)) {
    let mut objects = Objects::new();
    while let Some(batch) = batches.recv().await {
        let mut has_changed = false;
        for news in batch {
            has_changed |= !matches!(news, News::Listing(_) | News::Bookmark(_) | News::Failed(_));
            match news {
                News::Listed(listed, _) => {
                    objects = listed.into_iter().map(|object| (object.key().clone(), object)).collect();
                }
                News::Applied(object) => drop(objects.insert(object.key().clone(), object)),
                News::Deleted(object) => drop(objects.remove(object.key())),
                News::Failed(cause) => publish(Err(cause)),
                News::Listing(_) | News::Bookmark(_) | News::Recovered => {}
            }
        }
        if has_changed {
            publish(Ok(&objects));
        }
    }
}
