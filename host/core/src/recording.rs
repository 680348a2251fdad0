//! A reconcile's input as plain data, so that it can be saved and run again.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::contract::Contract;
use crate::names::{Key, Kind};
use crate::object::Object;
use crate::projection::Projection;
use crate::snapshot::{Moment, Read, Snapshot};
use crate::store::Store;

/// All that one reconcile was given, apart from its plugin's configuration and grant.
#[derive(Clone)]
pub struct Recording {
    /// Which controller ran.
    pub controller: String,
    /// For which key.
    pub key: Key,
    /// Its time and seed.
    pub moment: Moment,
    /// The key's memo.
    pub memo: Vec<u8>,
    /// How the key's previous plan went.
    pub outcomes: Vec<String>,
    /// The target and every object that was read, as JSON with its apiVersion and kind.
    pub objects: Vec<String>,
}

impl Recording {
    /// Saves what a guest has read of this snapshot.
    pub fn of(snapshot: &Snapshot) -> Self {
        let target = snapshot.contract.controllers[snapshot.controller].target;
        let target = target.map(|view| Read::Object(view, (*snapshot.key).clone()));
        let mut objects = BTreeMap::new();
        for read in target.iter().chain(&snapshot.reads) {
            let (view, store) = (&snapshot.contract.views[read.view()], &snapshot.stores[read.view()]);
            let found = match read {
                Read::Object(_, key) => Vec::from_iter(store.get(key)),
                Read::Query(_, selector) => store.select(selector),
            };
            for object in found.into_iter().filter(|object| view.reaches(object.key())) {
                let place = (Some(read.view()) != target.as_ref().map(Read::view), read.view(), object.key());
                objects.entry(place).or_insert_with(|| object.view(&view.kind, &view.projection));
            }
        }
        Self {
            controller: snapshot.manifest_entry().name.clone(),
            key: (*snapshot.key).clone(),
            moment: snapshot.moment,
            memo: snapshot.memo.clone(),
            outcomes: snapshot.outcomes.clone(),
            objects: objects.into_values().collect(),
        }
    }

    /// The snapshot that gives a plugin these inputs. Kinds that it does not read are left out.
    pub fn snapshot(&self, contract: Arc<Contract>) -> Result<Snapshot, String> {
        let controller = contract.manifest.controllers.iter().position(|entry| entry.name == self.controller);
        let controller =
            controller.ok_or_else(|| format!("the plugin has no controller named {:?}", self.controller))?;
        let mut stores = vec![Store::default(); contract.views.len()];
        for (place, text) in self.objects.iter().enumerate() {
            let json: Value = serde_json::from_str(text).unwrap_or_default();
            let unfit = |cause: &str| format!("object {} cannot be used: {cause}", place + 1);
            let (Some(api_version), Some(kind)) = (json["apiVersion"].as_str(), json["kind"].as_str()) else {
                return Err(unfit("it lacks apiVersion or kind"));
            };
            let object = Object::parse(text, &Projection::whole()).map_err(|cause| unfit(&cause))?;
            let Some(view) = contract.view_of(&Kind::new(api_version, kind)) else { continue };
            let (store, key) = (&mut stores[view], object.key().clone());
            if *store.namespaced.get_or_insert(key.namespace.is_some()) != key.namespace.is_some() {
                return Err(unfit(&format!("some objects of the kind {kind} have a namespace and some have none")));
            }
            if store.insert(object).old.is_some() {
                return Err(unfit(&format!("{kind} {key} is there twice")));
            }
        }
        let mut snapshot = Snapshot::new(contract, controller, Arc::new(self.key.clone()), stores, self.moment);
        snapshot.memo = self.memo.clone();
        snapshot.outcomes = self.outcomes.clone();
        Ok(snapshot)
    }
}
