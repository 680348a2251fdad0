//! Runs a plugin natively on objects that a test supplies, and gives back its plan.
//!
//! As under the host, the plugin sees only the fields that its manifest declares, and an undeclared
//! read is an error. A plan that needs a verb the manifest does not ask for panics. The host checks
//! more than that, and nothing here carries a plan out.

mod fields;
mod host;
mod planned;

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};

use self::host::Host;
pub use self::planned::{Action, Planned};
use crate::{ApiResource, Key, Kind, Manifest, Object, ObjectRef, Plugin, Result, Time, plugin};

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
    monotonic: Duration,
    memo: Vec<u8>,
    outcomes: Vec<Value>,
    unreadable: Vec<Kind>,
}

impl Default for Scenario {
    fn default() -> Self {
        let (objects, memo, outcomes, unreadable) = Default::default();
        Self {
            objects,
            config: json!({}),
            controller: None,
            now: NOW,
            monotonic: Duration::ZERO,
            memo,
            outcomes,
            unreadable,
        }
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

    /// Adds a kind to discovery, as its preferred version and with the usual verbs.
    pub fn serving(self, kind: Kind, resource: &str, namespaced: bool) -> Self {
        let version = kind.api_version.rsplit('/').next();
        self.with(json!({
            "apiVersion": ApiResource::KIND.api_version,
            "kind": ApiResource::KIND.kind,
            "metadata": {"name": kind.qualified_name()},
            "group": kind.group(),
            "version": version,
            "resourceKind": kind.kind,
            "resource": resource,
            "namespaced": namespaced,
            "verbs": ["create", "delete", "deletecollection", "get", "list", "patch", "update", "watch"],
            "preferred": true,
        }))
    }

    /// Makes every read of this kind fail, as one of an optional kind can.
    pub fn unreadable(mut self, kind: Kind) -> Self {
        self.unreadable.push(kind);
        self
    }

    /// Sets the operator's configuration.
    pub fn config(self, config: Value) -> Self {
        Self { config, ..self }
    }

    /// Runs this controller instead of the manifest's first.
    pub fn controller(self, name: &str) -> Self {
        Self { controller: Some(name.to_owned()), ..self }
    }

    /// Moves both clocks on.
    pub fn later(self, time: Duration) -> Self {
        Self { now: self.now + time, monotonic: self.monotonic + time, ..self }
    }

    /// Sets the wall clock alone.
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

    /// Reconciles the key `namespace/name` or `name`, where a name may be `KIND.VERSION.GROUP/NAME`. Panics if the configuration is refused.
    #[track_caller]
    pub fn reconcile<P: Plugin>(&self, key: &str) -> Planned {
        let manifest = self.manifest::<P>().expect("the plugin should accept its configuration");
        let mut controllers = manifest.controllers.iter();
        let controller = controllers
            .find(|controller| self.controller.as_ref().is_none_or(|name| *name == controller.name))
            .expect("the manifest should have the controller");
        let key = match key.split_once('/') {
            Some((namespace, name)) if !namespace.contains('.') => Key::new(Some(namespace), name),
            _ => Key::new(None, key),
        };
        let host = Host { scenario: self, manifest: &manifest, controller, key, random: 1.into() };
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
