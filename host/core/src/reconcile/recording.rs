//! A reconcile's input as plain data, so that it can be saved and run again.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use serde_json::Value;

use super::plugin::ResolvedPlugin;
use super::snapshot::{ClockAndSeed, Snapshot};
use super::subscription::Subscription;
use super::views::{ANY, Availability, Views};
use crate::api::{ApiResource, Discovery, Key, Kind};
use crate::cache::{InvalidObject, Object, Store, View};
use crate::json::FieldSet;

/// All that one reconcile was given, apart from its plugin's configuration and grant.
#[derive(Clone)]
pub struct Recording {
    /// Which controller ran.
    pub controller: String,
    /// For which key.
    pub key: Key,
    /// Its time and seed.
    pub clock_and_seed: ClockAndSeed,
    /// The key's memo.
    pub memo: Vec<u8>,
    /// How the key's previous plan went.
    pub outcomes: Vec<String>,
    /// The target and every object that was read, as JSON with its apiVersion and kind.
    pub objects: Vec<String>,
    /// The optional kinds that could not be read.
    pub unreadable: Vec<Kind>,
    /// The further kinds that it found no object of, through its wildcard read or in a member cluster.
    pub empty: Vec<Kind>,
}

/// Why a recording gives no snapshot. Its objects are numbered from 1.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs, reason = "the messages say it")]
pub enum RecordingError {
    #[error("the plugin has no controller named {0:?}")]
    NoController(String),
    #[error("object {0} cannot be used: it lacks apiVersion or kind")]
    NoKind(usize),
    #[error("object {0} cannot be used: {1}")]
    Object(usize, InvalidObject),
    #[error("object {0} cannot be used: some objects of the kind {1} have a namespace and some have none")]
    MixedScopes(usize, String),
    #[error("object {0} cannot be used: {1} {2} is there twice")]
    Duplicate(usize, String, Key),
}

/// A [`Recording`] whose objects are still the cache's own, which makes it cheap to take and to keep.
pub struct LazyRecording {
    without_objects: Recording,
    views: Arc<Views>,
    objects: Vec<(usize, Arc<Object>)>,
}

impl LazyRecording {
    /// Saves what a guest has read of this snapshot.
    pub fn of(snapshot: &Snapshot) -> Self {
        let Snapshot { views, stores, .. } = snapshot;
        let target = snapshot.plugin.controllers[snapshot.controller].target;
        let target = target.and_then(|target| views.locate(target, &snapshot.key));
        let target = target.map(|(view, key)| Subscription::Object(view, key.into_owned()));
        let (mut objects, mut read) = (BTreeMap::new(), BTreeSet::new());
        for subscription in target.iter().chain(&snapshot.reads) {
            let found = match subscription {
                Subscription::Object(ANY, _) => continue,
                Subscription::Object(view, key) => Vec::from_iter(stores[*view].get(key).map(|object| (*view, object))),
                Subscription::Query(view, selector) => snapshot.matching(*view, selector),
            };
            for (view, object) in found.into_iter().filter(|(view, object)| views[*view].reaches(object.key())) {
                let place = (Some(view) != target.as_ref().map(Subscription::view), view, object.key());
                objects.insert(place, (view, object.clone()));
            }
            read.extend(Some(subscription.view()).filter(|view| *view != ANY));
        }
        let (readable, unreadable): (Vec<_>, Vec<_>) = read.into_iter().partition(|view| views.is_readable(*view));
        let is_unnamed = |view: usize| views.stands_for(ANY, view) || views[view].kind().cluster().is_some();
        let is_empty = |view: &usize| is_unnamed(*view) && objects.keys().all(|place| place.1 != *view);
        let kind = |view: usize| views[view].kind().clone();
        let without_objects = Recording {
            controller: snapshot.controller_spec().name.clone(),
            key: (*snapshot.key).clone(),
            clock_and_seed: snapshot.clock_and_seed,
            memo: snapshot.memo.clone(),
            outcomes: snapshot.outcomes.clone(),
            unreadable: unreadable.into_iter().map(kind).collect(),
            empty: readable.into_iter().filter(is_empty).map(kind).collect(),
            objects: Vec::new(),
        };
        Self { without_objects, views: views.clone(), objects: objects.into_values().collect() }
    }

    /// About how much room it takes once the cache has moved on, in bytes.
    pub fn size(&self) -> usize {
        let Recording { memo, outcomes, .. } = &self.without_objects;
        let objects = self.objects.iter().map(|(_, object)| size_of::<Object>() + object.size());
        size_of::<Self>() + memo.len() + outcomes.iter().map(String::len).chain(objects).sum::<usize>()
    }

    /// With its objects as the guest saw them.
    pub fn to_recording(&self) -> Recording {
        let show =
            |(view, object): &(usize, Arc<Object>)| object.view(self.views[*view].kind(), &self.views[*view].field_set);
        Recording { objects: self.objects.iter().map(show).collect(), ..self.without_objects.clone() }
    }
}

impl Recording {
    /// Saves what a guest has read of this snapshot.
    pub fn of(snapshot: &Snapshot) -> Self {
        LazyRecording::of(snapshot).to_recording()
    }

    /// The snapshot that gives a plugin these inputs. Kinds that it does not read are left out.
    pub fn snapshot(&self, plugin: Arc<ResolvedPlugin>) -> Result<Snapshot, RecordingError> {
        let controller = plugin.manifest.controllers.iter().position(|entry| entry.name == self.controller);
        let controller = controller.ok_or_else(|| RecordingError::NoController(self.controller.clone()))?;
        let mut objects = Vec::new();
        for (number, text) in (1..).zip(&self.objects) {
            let json: Value = serde_json::from_str(text).unwrap_or_default();
            let (Some(api_version), Some(kind)) = (json["apiVersion"].as_str(), json["kind"].as_str()) else {
                return Err(RecordingError::NoKind(number));
            };
            objects.push((number, Kind::new(api_version, kind), text));
        }
        let views = self.views(&plugin, objects.iter().map(|(_, kind, _)| kind));
        let mut stores: Vec<_> = views.all().map(|_| Store::default()).collect();
        for (number, kind, text) in objects {
            let parse =
                || Object::parse(text, &FieldSet::whole()).map_err(|cause| RecordingError::Object(number, cause));
            let key = parse()?.key().clone();
            let of_kind = views.of_resource(kind.group(), &kind.kind);
            for view in of_kind.filter(|view| views.stands_for(ANY, *view) || *views[*view].kind() == kind) {
                let store = &mut stores[view];
                if *store.namespaced.get_or_insert(key.namespace.is_some()) != key.namespace.is_some() {
                    return Err(RecordingError::MixedScopes(number, kind.kind.clone()));
                }
                if views[view].collection.takes(text) && store.insert(parse()?).old.is_some() {
                    return Err(RecordingError::Duplicate(number, kind.kind.clone(), key));
                }
            }
        }
        let key = Arc::new(self.key.clone());
        let mut snapshot = Snapshot::new(plugin, controller, key, (Arc::new(views), stores), self.clock_and_seed);
        snapshot.memo = self.memo.clone();
        snapshot.outcomes = self.outcomes.clone();
        Ok(snapshot)
    }

    /// The views of a cluster that serves these kinds, those of its `APIResource` objects, and all that the plugin names.
    fn views<'k>(&'k self, plugin: &'k ResolvedPlugin, kinds: impl Iterator<Item = &'k Kind>) -> Views {
        let mut discovery = Discovery::default();
        if plugin.wildcard.is_some() {
            self.objects
                .iter()
                .filter_map(|text| serde_json::from_str(text).ok())
                .for_each(|it| discovery.add_object(&it));
        }
        let verbs = ["list", "watch"].map(str::to_owned).to_vec();
        let usual = ApiResource { namespaced: true, verbs, is_preferred: true, ..ApiResource::default() };
        let kinds = kinds.chain(&self.empty).chain(&self.unreadable).chain(plugin.views.iter().map(|view| view.kind()));
        for kind in kinds.filter(|kind| !kind.is_discovery() && !kind.concerns_members() && kind.validate().is_ok()) {
            if !discovery.resources.contains_key(kind) {
                let is_preferred = !discovery.wildcard_kinds().any(|(other, _)| other.same_resource(kind));
                discovery.resources.insert(kind.clone(), ApiResource { is_preferred, ..usual.clone() });
            }
        }
        let mut views = plugin.initial_views();
        views.follow(&discovery);
        let is_unreadable = |view: &View| view.is_optional && self.unreadable.contains(view.kind());
        let readable: Vec<_> =
            views.served().filter(|(_, view)| !is_unreadable(view)).map(|(index, _)| index).collect();
        readable.into_iter().for_each(|view| _ = views.set_availability(view, Availability::Readable));
        views
    }
}
