//! A small private copy of some objects, for the host's own use: Plugins and their sources.

use std::collections::BTreeMap;
use std::time::Duration;

use trimtab_core::cache::News;
use trimtab_core::names::{Key, Kind};
use trimtab_core::object::Object;
use trimtab_core::projection::Projection;

use super::source::{self, Stop};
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
    fields: &Projection,
    mut publish: impl FnMut(Result<&Objects, String>),
) -> ! {
    let mut backoff = Backoff::up_to(Duration::from_secs(3));
    loop {
        match api.resolve(kind).await {
            Ok(resource) => {
                let mut collection =
                    ApiRequest::get(resource.collection(only.and_then(|key| key.namespace.as_deref())));
                if let Some(key) = only {
                    let name = key.name.replace('\\', "\\\\").replace(',', "\\,").replace('=', "\\=");
                    collection = collection.with("fieldSelector", &format!("metadata.name={name}"));
                }
                match follow(api, &collection, fields, &mut publish).await {
                    Stop::Expired => {}
                    Stop::Unserved => api.forget(kind),
                    Stop::Failed(refusal) => publish(Err(refusal.message().to_owned())),
                }
            }
            Err(Unresolved::Unknown(_)) => publish(Ok(&Objects::new())),
            Err(error) => publish(Err(error.to_string())),
        }
        backoff.pause().await;
    }
}

async fn follow(
    api: &Api,
    collection: &ApiRequest,
    fields: &Projection,
    publish: &mut impl FnMut(Result<&Objects, String>),
) -> Stop {
    let (listed, mut version) = match source::list(api, collection, fields).await {
        Ok(list) => list,
        Err(stop) => return stop,
    };
    let mut objects: Objects = listed.into_iter().map(|object| (object.key().clone(), object)).collect();
    publish(Ok(&objects));
    loop {
        let deliver = |news: Vec<News>| {
            for news in news {
                match news {
                    News::Applied(object) => drop(objects.insert(object.key().clone(), object)),
                    News::Deleted(object) => drop(objects.remove(object.key())),
                    _ => continue,
                }
                publish(Ok(&objects));
            }
        };
        if let Err(stop) = source::watch(api, collection, fields, &mut version, deliver).await {
            return stop;
        }
        tokio::time::sleep(Duration::from_millis(200)).await;
    }
}
