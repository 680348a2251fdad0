//! What a reconcile can know.

use std::time::Duration;

use serde::Deserialize;
use serde::de::DeserializeOwned;

use crate::{Error, Key, Kind, Meta, Object, ObjectRef, Outcome, Query, Result, Time};

/// The host, or its stand-in for native tests.
#[allow(missing_docs, reason = "as in the WIT's `snapshot`")]
pub trait Source {
    fn controller(&self) -> String;
    fn key(&self) -> Key;
    fn target(&self) -> Option<String>;
    fn get(&self, object: ObjectRef) -> Result<Option<String>, String>;
    fn select(&self, kind: Kind, query: Query) -> Result<Vec<String>, String>;
    fn now(&self) -> Time;
    fn monotonic(&self) -> Duration {
        Duration::ZERO
    }
    fn random_bytes(&self, length: u32) -> Vec<u8>;
    fn memo(&self) -> Vec<u8>;
    fn outcomes(&self) -> Vec<String>;
}

/// The cluster as one reconcile sees it. It does not change during the call, and shows all of the
/// key's earlier writes.
///
/// Reads are subscriptions: the key runs again when the answer to one of them would differ.
pub struct Snapshot<'a>(pub(crate) &'a dyn Source);

impl<'a> Snapshot<'a> {
    /// The name of the controller that is running.
    pub fn controller(&self) -> String {
        self.0.controller()
    }

    /// The key to reconcile.
    pub fn key(&self) -> Key {
        self.0.key()
    }

    /// The object at that key, unless it is gone. The controller's filter does not hide it.
    pub fn target<T: Deserialize<'a>>(&self) -> Result<Option<T>> {
        self.0.target().map(parse).transpose()
    }

    /// One object. A read that the manifest does not declare is an error, never an absence.
    pub fn get<T: Object + Deserialize<'a>>(&self, namespace: Option<&str>, name: &str) -> Result<Option<T>> {
        self.get_as(ObjectRef::to::<T>(namespace, name))
    }

    /// As [`get`](Self::get), for a kind chosen at run time.
    pub fn get_as<T: Deserialize<'a>>(&self, object: ObjectRef) -> Result<Option<T>> {
        self.0.get(object).map_err(Error::retry)?.map(parse).transpose()
    }

    /// The matching objects, ordered by namespace and name.
    pub fn select<T: Object + Deserialize<'a>>(&self, query: Query) -> Result<Vec<T>> {
        self.select_as(T::KIND, query)
    }

    /// As [`select`](Self::select), for a kind chosen at run time.
    pub fn select_as<T: Deserialize<'a>>(&self, kind: Kind, query: Query) -> Result<Vec<T>> {
        let found = self.0.select(kind, query).map_err(Error::retry)?;
        let mut objects = Vec::with_capacity(found.len());
        for json in found {
            objects.push(parse(json)?);
        }
        Ok(objects)
    }

    /// When the snapshot was taken.
    pub fn now(&self) -> Time {
        self.0.now()
    }

    /// The same moment on a clock that is never set. Readings can be compared for as long as a memo lasts.
    pub fn monotonic(&self) -> Duration {
        // Through the trait, every plugin would import the function, and none would load in an older host.
        #[cfg(target_family = "wasm")]
        return Duration::from_millis(crate::component::bindings::trimtab::plugin::snapshot::monotonic_ms());
        #[cfg(not(target_family = "wasm"))]
        self.0.monotonic()
    }

    /// Up to 65,536 random bytes, fit for secrets.
    pub fn random_bytes(&self, length: u32) -> Vec<u8> {
        self.0.random_bytes(length)
    }

    /// What [`Plan::remember`](crate::Plan::remember) last stored for this key. It is lost on a restart, a change of
    /// leader or of the target's uid, and a swap without [`Manifest::memo_version`](crate::Manifest::memo_version). So a
    /// plugin must stay correct without it.
    pub fn memo<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(str::from_utf8(&self.memo_bytes()).ok()?).ok()
    }

    /// What [`Plan::remember_bytes`](crate::Plan::remember_bytes) last stored, or nothing.
    pub fn memo_bytes(&self) -> Vec<u8> {
        self.0.memo()
    }

    /// From this key's previous plan: every failure, and each action that had an id. Lost whenever
    /// the memo is, and in every swap.
    pub fn outcomes(&self) -> Result<Vec<Outcome>> {
        self.0.outcomes().iter().map(|json| Ok(serde_json::from_str(json)?)).collect()
    }

    /// The outcome of the previous plan's action with this id.
    pub fn outcome(&self, id: &str) -> Result<Option<Outcome>> {
        Ok(self.outcomes()?.into_iter().find(|outcome| outcome.id.as_deref() == Some(id)))
    }
}

fn parse<'a, T: Deserialize<'a>>(json: String) -> Result<T> {
    // The instance ends with the call, so text that objects may borrow need never be freed.
    let json: &str = json.leak();
    serde_json::from_str(json).map_err(|error| unfit(json, std::any::type_name::<T>(), &error))
}

#[cold]
fn unfit(json: &str, wanted: &str, error: &serde_json::Error) -> Error {
    #[derive(Default, Deserialize)]
    struct Named {
        kind: String,
        metadata: Meta,
    }

    let Named { kind, metadata } = serde_json::from_str(json).unwrap_or_default();
    let key = Key { namespace: metadata.namespace, name: metadata.name };
    // The parser quotes the value that it could not take.
    let cause = if kind == "Secret" { format!("at column {}", error.column()) } else { error.to_string() };
    Error::retry(format!(
        "{kind} {key} does not fit {wanted}: {cause}; declare the fields that the type needs, and give a default to \
         those that may be absent"
    ))
}
