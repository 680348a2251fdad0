//! Runs a plugin natively on objects that a test supplies, and gives back its plan.
//!
//! As under the host, the plugin sees only the fields that its manifest declares, and an undeclared
//! read is an error. A plan that needs a verb the manifest does not ask for panics. The host checks
//! more than that, and nothing here carries a plan out.

mod fields;
mod planned;

use std::cell::Cell;

use serde::Serialize;
use serde_json::{Value, json};

use self::fields::FieldSet;
pub use self::planned::{Action, Planned};
use crate::snapshot::Source;
use crate::{Key, Kind, Manifest, ObjectRef, Plugin, Query, Result, Time, plugin};

/// The time at which a [`Scenario`] runs unless told otherwise: 2025-01-01T00:00:00Z.
pub const NOW: Time = Time::from_unix_ms(1_735_689_600_000);

/// Everything that a reconcile can see.
#[derive(Clone, Debug)]
#[must_use]
pub struct Scenario {
    objects: Vec<Value>,
    config: Value,
    controller: Option<String>,
    now: Time,
    memo: Vec<u8>,
    outcomes: Vec<Value>,
}

impl Default for Scenario {
    fn default() -> Self {
        Self { objects: vec![], config: json!({}), controller: None, now: NOW, memo: vec![], outcomes: vec![] }
    }
}

impl Scenario {
    /// An empty cluster at [`NOW`], with no configuration.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds an object, or replaces the one of its kind and key. Without a uid it gets `NAME-uid`.
    #[track_caller]
    pub fn with(mut self, object: impl Serialize) -> Self {
        let mut object = json!(object);
        let place = place_of(&object);
        let named = [&*place.kind.api_version, &place.kind.kind, &place.key.name];
        assert!(!named.contains(&""), "an object needs an apiVersion, a kind and a name: {object}");
        if object["metadata"]["uid"].is_null() {
            object["metadata"]["uid"] = format!("{}-uid", place.key.name).into();
        }
        match self.objects.iter_mut().find(|other| is_at(other, &place)) {
            Some(other) => *other = object,
            None => self.objects.push(object),
        }
        self
    }

    /// Adds each of these objects.
    pub fn with_all(self, objects: impl IntoIterator<Item = impl Serialize>) -> Self {
        objects.into_iter().fold(self, Self::with)
    }

    /// Sets the operator's configuration.
    pub fn config(self, config: Value) -> Self {
        Self { config, ..self }
    }

    /// Runs this controller instead of the manifest's first.
    pub fn controller(self, name: &str) -> Self {
        Self { controller: Some(name.to_owned()), ..self }
    }

    /// Sets the clock.
    pub fn at(self, now: Time) -> Self {
        Self { now, ..self }
    }

    /// Takes over what an earlier plan remembered, if anything.
    pub fn remembering(self, earlier: &Planned) -> Self {
        Self { memo: earlier.memo.clone().unwrap_or(self.memo), ..self }
    }

    /// Adds an outcome of the previous plan, such as `{"id": "x", "state": "succeeded"}`.
    pub fn outcome(mut self, mut outcome: Value) -> Self {
        if outcome["index"].is_null() {
            outcome["index"] = self.outcomes.len().into();
        }
        self.outcomes.push(outcome);
        self
    }

    /// The manifest as the host gets it, or why the configuration is refused.
    pub fn describe<P: Plugin>(&self) -> Result<Value> {
        Ok(serde_json::to_value(self.manifest::<P>()?)?)
    }

    /// Reconciles the key `namespace/name` or `name`. Panics if the configuration is refused.
    #[track_caller]
    pub fn reconcile<P: Plugin>(&self, key: &str) -> Planned {
        let manifest = self.manifest::<P>().expect("the plugin should accept its configuration");
        let mut controllers = manifest.controllers.iter();
        let controller = controllers
            .find(|controller| self.controller.as_ref().is_none_or(|name| *name == controller.name))
            .expect("the manifest should have the controller");
        let key = match key.split_once('/') {
            Some((namespace, name)) => Key::new(Some(namespace), name),
            None => Key::new(None, key),
        };
        let host = Host { scenario: self, manifest: &manifest, controller, key, random: Cell::new(1) };
        Planned::new(plugin::run::<P>(&self.config.to_string(), &host), &manifest)
    }

    fn manifest<P: Plugin>(&self) -> Result<Manifest> {
        plugin::configure::<P>(&self.config.to_string())?.describe()
    }
}

fn place_of(object: &Value) -> ObjectRef {
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let key = Key::new(object["metadata"]["namespace"].as_str(), text(&object["metadata"]["name"]));
    ObjectRef { kind: Kind::named(text(&object["apiVersion"]), text(&object["kind"])), key }
}

fn is_at(object: &Value, place: &ObjectRef) -> bool {
    object["metadata"]["name"] == place.key.name.as_str() && place_of(object) == *place
}

struct Host<'a> {
    scenario: &'a Scenario,
    manifest: &'a Manifest,
    controller: &'a crate::Controller,
    key: Key,
    random: Cell<u64>,
}

impl Host<'_> {
    fn declared(&self, kind: &Kind) -> Result<FieldSet<'_>, String> {
        let reads: Vec<_> = self.manifest.reads.iter().filter(|read| read.kind == *kind).collect();
        if reads.is_empty() {
            return Err(format!("the manifest does not read {} {}; declare it", kind.api_version, kind.kind));
        }
        let lists: Option<Vec<_>> = reads.into_iter().map(|read| read.fields.as_ref()).collect();
        Ok(lists.map_or_else(FieldSet::whole, |lists| FieldSet::of(lists.into_iter().flatten().map(String::as_str))))
    }
}

impl Source for Host<'_> {
    fn controller(&self) -> String {
        self.controller.name.clone()
    }

    fn key(&self) -> Key {
        self.key.clone()
    }

    fn target(&self) -> Option<String> {
        self.get(ObjectRef { kind: self.controller.target.clone()?, key: self.key() }).ok()?
    }

    fn get(&self, place: ObjectRef) -> Result<Option<String>, String> {
        let declared = self.declared(&place.kind)?;
        let found = self.scenario.objects.iter().find(|object| is_at(object, &place));
        Ok(found.map(|object| declared.prune(object).to_string()))
    }

    fn select(&self, kind: Kind, Query { namespace, filter }: Query) -> Result<Vec<String>, String> {
        let declared = self.declared(&kind)?;
        let tested: Result<Vec<_>, _> = filter.fields.iter().map(|test| declared.tested(&test.key)).collect();
        let tested = tested.map_err(|cause| format!("a query of {} is refused: {cause}", kind.kind))?;
        let mut found: Vec<_> = self.scenario.objects.iter().map(|object| (place_of(object), object)).collect();
        found.retain(|(place, object)| {
            let label = |key: &str| object["metadata"]["labels"][key].as_str().map(str::to_owned);
            place.kind == kind
                && (namespace.is_none() || namespace == place.key.namespace)
                && filter.labels.iter().all(|test| test.is.holds_for(&label(&test.key)))
                && filter.fields.iter().zip(&tested).all(|(test, field)| test.is.holds_for(&field.values(object)))
        });
        found.sort_by(|(a, _), (b, _)| a.key.cmp(&b.key));
        Ok(found.iter().map(|(_, object)| declared.prune(object).to_string()).collect())
    }

    fn now(&self) -> Time {
        self.scenario.now
    }

    /// The same in every run, so that tests can assert on the result.
    fn random_bytes(&self, length: u32) -> Vec<u8> {
        let next = |_| {
            self.random.update(|state| state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1));
            self.random.get().to_be_bytes()[0]
        };
        (0..length).map(next).collect()
    }

    fn memo(&self) -> Vec<u8> {
        self.scenario.memo.clone()
    }

    fn outcomes(&self) -> Vec<String> {
        self.scenario.outcomes.iter().map(Value::to_string).collect()
    }
}
