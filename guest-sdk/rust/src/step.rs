//! Refining the action that was just planned.

use std::marker::PhantomData;

use serde::Serialize;

use crate::ObjectRef;
use crate::plan::{Action, Effect, Event, Request};

/// An action that is in the plan. Refine it, take its [`handle`](Self::handle), or just drop it.
#[derive(Debug)]
pub struct Step<'a, K = ()> {
    action: &'a mut Action,
    handle: Handle,
    marker: PhantomData<K>,
}

/// Stands for an action that later ones can wait for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Handle(pub(crate) u32);

impl IntoIterator for Handle {
    type Item = Handle;
    type IntoIter = std::iter::Once<Handle>;

    fn into_iter(self) -> Self::IntoIter {
        std::iter::once(self)
    }
}

/// What becomes of a deleted object's dependents.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub enum Propagation {
    /// They are deleted after it. The default.
    Background,
    /// They are deleted before it.
    Foreground,
    /// They stay.
    Orphan,
}

#[derive(Debug, Default, PartialEq, Serialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Options {
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    force: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    if_unchanged: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tolerate: Vec<Tolerated>,
    #[serde(skip_serializing_if = "Option::is_none")]
    grace_period_seconds: Option<u32>,
    #[serde(skip_serializing_if = "Option::is_none")]
    propagation_policy: Option<Propagation>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_success: Option<Notice>,
    #[serde(skip_serializing_if = "Option::is_none")]
    on_failure: Option<Notice>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) wake: bool,
}

impl Options {
    /// Empty where every option has its default.
    pub(crate) fn to_json(&self) -> String {
        if *self == Self::default() { String::new() } else { serde_json::to_string(self).unwrap_or_default() }
    }

    /// An extension's argument, with these as its `options`.
    pub(crate) fn added_to(&self, mut argument: serde_json::Value) -> serde_json::Value {
        if argument.is_object() && *self != Self::default() {
            argument["options"] = serde_json::json!(self);
        }
        argument
    }
}

#[derive(Debug, PartialEq, Serialize)]
#[serde(untagged)]
enum Tolerated {
    Code(u16),
    Reason(String),
}

/// An Event that depends on how a request went.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
#[must_use]
pub struct Notice {
    reason: String,
    message: String,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    about_object: bool,
}

impl Notice {
    /// An Event about the target. In the message, `{name}` stands for the name of the request's
    /// object, and `{error}` for the API server's message.
    pub fn new(reason: impl Into<String>, message: impl Into<String>) -> Self {
        Self { reason: reason.into(), message: message.into(), about_object: false }
    }

    /// Makes it about the request's object instead.
    pub fn about_object(self) -> Self {
        Self { about_object: true, ..self }
    }
}

impl<'a, K> Step<'a, K> {
    pub(crate) fn new(action: &'a mut Action, handle: Handle) -> Self {
        Self { action, handle, marker: PhantomData }
    }

    /// Runs this only once those have succeeded. Takes a handle, or an `Option` or list of them.
    pub fn after(self, earlier: impl IntoIterator<Item = Handle>) -> Self {
        self.action.after.extend(earlier.into_iter().map(|handle| handle.0));
        self
    }

    /// Keeps the [`outcome`](crate::Snapshot::outcome) for the key's next reconcile.
    pub fn id(self, id: impl Into<String>) -> Self {
        self.action.id = Some(id.into());
        self
    }

    /// For [`after`](Self::after).
    #[must_use]
    pub fn handle(self) -> Handle {
        self.handle
    }
}

impl Step<'_, Event> {
    /// Makes the Event about this object, whose kind the plugin must read, instead of the target.
    pub fn about(self, object: impl Into<ObjectRef>) -> Self {
        if let Effect::Event { about, .. } = &mut self.action.effect {
            *about = Some(object.into());
        }
        self
    }
}

impl Step<'_, Request> {
    /// Addresses a subresource, such as `scale` or `eviction`.
    pub fn subresource(self, name: impl Into<String>) -> Self {
        if let Effect::Request { subresource, .. } = &mut self.action.effect {
            *subresource = Some(name.into());
        }
        self
    }

    /// Counts a refusal with this HTTP status code as success.
    pub fn tolerate(self, code: u16) -> Self {
        self.with(|options| options.tolerate.push(Tolerated::Code(code)))
    }

    /// Counts a refusal with this reason or cause, such as `NamespaceTerminating`, as success.
    pub fn tolerate_reason(self, reason: impl Into<String>) -> Self {
        self.with(|options| options.tolerate.push(Tolerated::Reason(reason.into())))
    }

    /// Fails unless the object is still as in the snapshot.
    pub fn if_unchanged(self) -> Self {
        self.with(|options| options.if_unchanged = true)
    }

    /// For an apply: takes over fields that another manager holds.
    pub fn force(self) -> Self {
        self.with(|options| options.force = true)
    }

    /// For a delete: overrides the object's grace period.
    pub fn grace_period_seconds(self, seconds: u32) -> Self {
        self.with(|options| options.grace_period_seconds = Some(seconds))
    }

    /// For a delete: what becomes of dependents.
    pub fn propagation(self, policy: Propagation) -> Self {
        self.with(|options| options.propagation_policy = Some(policy))
    }

    /// Records a Normal Event if the request succeeds.
    pub fn on_success(self, notice: Notice) -> Self {
        self.with(|options| options.on_success = Some(notice))
    }

    /// Records a Warning Event if the request fails.
    pub fn on_failure(self, notice: Notice) -> Self {
        self.with(|options| options.on_failure = Some(notice))
    }

    /// Runs the key again as soon as this has succeeded or been tolerated, so that it can read the answer.
    pub fn wake(self) -> Self {
        self.with(|options| options.wake = true)
    }

    fn with(self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.action.options);
        self
    }
}
