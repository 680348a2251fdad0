//! A reconcile's input as plain data, so that it can be saved and run again.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use super::plugin::ResolvedPlugin;
use super::snapshot::{ClockAndSeed, Snapshot};
use super::subscription::Subscription;
use crate::api::{Key, Kind};
use crate::cache::{InvalidObject, Object, Store};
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

impl Recording {
    /// Saves what a guest has read of this snapshot.
    pub fn of(snapshot: &Snapshot) -> Self {
        let target = snapshot.plugin.controllers[snapshot.controller].target;
        let target = target.map(|view| Subscription::Object(view, (*snapshot.key).clone()));
        let mut objects = BTreeMap::new();
        for read in target.iter().chain(&snapshot.reads) {
            let (view, store) = (&snapshot.plugin.views[read.view()], &snapshot.stores[read.view()]);
            let found = match read {
                Subscription::Object(_, key) => Vec::from_iter(store.get(key)),
                Subscription::Query(_, selector) => store.select(selector),
            };
            for object in found.into_iter().filter(|object| view.reaches(object.key())) {
                let place = (Some(read.view()) != target.as_ref().map(Subscription::view), read.view(), object.key());
                objects.entry(place).or_insert_with(|| object.view(&view.kind, &view.field_set));
            }
        }
        Self {
            controller: snapshot.controller_spec().name.clone(),
            key: (*snapshot.key).clone(),
            clock_and_seed: snapshot.clock_and_seed,
            memo: snapshot.memo.clone(),
            outcomes: snapshot.outcomes.clone(),
            objects: objects.into_values().collect(),
        }
    }

    /// The snapshot that gives a plugin these inputs. Kinds that it does not read are left out.
    pub fn snapshot(&self, plugin: Arc<ResolvedPlugin>) -> Result<Snapshot, RecordingError> {
        let controller = plugin.manifest.controllers.iter().position(|entry| entry.name == self.controller);
        let controller = controller.ok_or_else(|| RecordingError::NoController(self.controller.clone()))?;
        let mut stores = vec![Store::default(); plugin.views.len()];
        for (number, text) in (1..).zip(&self.objects) {
            let json: Value = serde_json::from_str(text).unwrap_or_default();
            let (Some(api_version), Some(kind)) = (json["apiVersion"].as_str(), json["kind"].as_str()) else {
                return Err(RecordingError::NoKind(number));
            };
            let object =
                Object::parse(text, &FieldSet::whole()).map_err(|cause| RecordingError::Object(number, cause))?;
            let Some(view) = plugin.view_of(&Kind::new(api_version, kind)) else { continue };
            let (store, key) = (&mut stores[view], object.key().clone());
            if *store.namespaced.get_or_insert(key.namespace.is_some()) != key.namespace.is_some() {
                return Err(RecordingError::MixedScopes(number, kind.to_owned()));
            }
            if store.insert(object).old.is_some() {
                return Err(RecordingError::Duplicate(number, kind.to_owned(), key));
            }
        }
        let mut snapshot = Snapshot::new(plugin, controller, Arc::new(self.key.clone()), stores, self.clock_and_seed);
        snapshot.memo = self.memo.clone();
        snapshot.outcomes = self.outcomes.clone();
        Ok(snapshot)
    }
}
