//! A copy of one cluster, kept by watches, so that looking at it costs the API server nothing.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::{Arc, Mutex};

use anyhow::{Result, bail};
use futures::StreamExt;
use kube::Client;
use kube::api::WatchEvent;
use serde_json::Value;
use tokio::time::Instant;
use trimtab_local::kinds::{EVENT, POD, SERVICE, VOLUME_ATTACHMENT};
use trimtab_local::{Collection, Kind};

use super::controllers::CONTROLLERS;
use super::hashes::Hashes;
use super::normalise;

/// The kinds whose objects a [`Contents`] holds.
pub(super) fn kinds() -> impl Iterator<Item = Kind> {
    let mut seen = HashSet::new();
    let all = [POD, SERVICE].into_iter().chain(CONTROLLERS.iter().flat_map(|controller| &controller.kinds).copied());
    all.filter(move |kind| seen.insert(kind.name))
}

/// What is in one namespace.
#[derive(Clone, Default)]
pub(super) struct Contents {
    /// By kind and name.
    pub objects: BTreeMap<(&'static str, String), Arc<Value>>,
    /// The kind and name of each object that is deleted, or whose kind is not followed, by uid.
    pub former: HashMap<String, (&'static str, String)>,
    /// The type and source of Events, by subject and reason.
    pub events: BTreeMap<(String, String), String>,
    pub hashes: Hashes,
    changed: Option<Instant>,
}

#[derive(Clone, Default)]
pub(super) struct Mirror(Arc<Mutex<HashMap<String, Contents>>>);

impl Mirror {
    /// Follows a cluster, and returns only if it cannot.
    pub async fn follow(self, client: Client) -> Result<()> {
        let watches = kinds().chain([EVENT]).map(|kind| self.follow_kind(&client, kind));
        futures::future::try_join_all(watches).await.map(drop)
    }

    pub fn contents(&self, namespace: &str) -> Contents {
        self.with(namespace, |contents| contents.clone())
    }

    /// When the namespace last changed. A repeated Event is no change.
    pub fn changed(&self, namespace: &str) -> Option<Instant> {
        self.with(namespace, |contents| contents.changed)
    }

    /// Lets a scenario name the uid of an object whose kind is not followed.
    pub fn note_unfollowed(&self, namespace: &str, kind: Kind, object: &Value) {
        let (uid, name) = (metadata(object, "uid").to_owned(), metadata(object, "name").to_owned());
        self.with(namespace, |contents| contents.former.insert(uid, (kind.name, name)));
    }

    async fn follow_kind(&self, client: &Client, kind: Kind) -> Result<()> {
        let record = |object: Value, exists| {
            let namespace = scenario_of(kind, &object).to_owned();
            self.with(&namespace, |contents| contents.record(kind, object, exists));
        };
        let collection = Collection::new(client, kind, None);
        let (objects, mut version) = collection.snapshot().await?;
        objects.into_iter().for_each(|object| record(object, true));
        loop {
            let mut changes = collection.watch_from(&version).await?;
            while let Some(Ok(change)) = changes.next().await {
                let (object, exists) = match change {
                    WatchEvent::Added(object) | WatchEvent::Modified(object) => (object, true),
                    WatchEvent::Deleted(object) => (object, false),
                    WatchEvent::Bookmark(bookmark) => {
                        version = bookmark.metadata.resource_version;
                        continue;
                    }
                    WatchEvent::Error(status) => bail!("the watch on {} failed: {}", kind.plural, status.message),
                };
                version = metadata(&object, "resourceVersion").to_owned();
                record(object, exists);
            }
        }
    }

    fn with<T>(&self, namespace: &str, look: impl FnOnce(&mut Contents) -> T) -> T {
        look(self.0.lock().expect("no holder panics").entry(namespace.to_owned()).or_default())
    }
}

impl Contents {
    /// Replaces the objects of a kind.
    pub fn refresh(&mut self, kind: Kind, objects: Vec<Value>) {
        self.objects.retain(|(name, _), _| *name != kind.name);
        for object in objects {
            self.record(kind, object, true);
        }
    }

    fn record(&mut self, kind: Kind, object: Value, exists: bool) {
        let key = (kind.name, metadata(&object, "name").to_owned());
        if kind == EVENT {
            let Some((key, source)) = normalise::event(&object) else { return };
            if self.events.insert(key, source).is_some() {
                return;
            }
        } else if exists {
            self.hashes.learn(&object);
            self.objects.insert(key, Arc::new(object));
        } else {
            self.objects.remove(&key);
            self.former.insert(metadata(&object, "uid").to_owned(), (kind.name, normalise::family(&object)));
        }
        self.changed = Some(Instant::now());
    }
}

/// The namespace of the scenario that an object belongs to.
fn scenario_of(kind: Kind, object: &Value) -> &str {
    let subject = &object["involvedObject"];
    let name = match kind {
        EVENT if subject["namespace"].is_null() => &subject["name"],
        VOLUME_ATTACHMENT => &object["spec"]["nodeName"],
        _ => &object["metadata"][if kind.namespaced { "namespace" } else { "name" }],
    };
    let name = object["metadata"]["labels"]["scenario"].as_str().or(name.as_str()).unwrap_or_default();
    name.split('-').next().unwrap_or_default()
}

/// A text member of an object's metadata, or nothing.
pub(super) fn metadata<'a>(object: &'a Value, member: &str) -> &'a str {
    object["metadata"][member].as_str().unwrap_or_default()
}
