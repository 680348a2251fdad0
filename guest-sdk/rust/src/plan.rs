//! What a reconcile decides to do.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::step::{Handle, Options, Step};
use crate::{Error, Object, ObjectRef, Result};

/// The actions that the host checks as a whole and then runs.
///
/// Actions run side by side, except that requests for one object keep their order and
/// [`Step::after`] adds an order. A failed action means a retry after the key's back-off. The key
/// does not run again until the snapshot shows its writes, so a plugin need not track them.
#[derive(Debug, Default)]
pub struct Plan {
    pub(crate) actions: Vec<Action>,
    pub(crate) verdict: Verdict,
    pub(crate) requeue_after: Option<Duration>,
    /// A body that could not be written as JSON spoils the whole plan.
    pub(crate) fault: Option<Error>,
    /// The ids of the calls that have returned their answers.
    pub(crate) answered: Vec<String>,
    /// How many actions it had when a call found no answer.
    pub(crate) ends_at: Option<usize>,
    /// The requests that further ones wait for.
    pub(crate) checked: Vec<u32>,
}

#[derive(Debug)]
pub(crate) struct Action {
    pub effect: Effect,
    pub options: Options,
    pub after: Vec<u32>,
    pub id: Option<String>,
}

#[derive(Debug)]
pub(crate) enum Effect {
    Request { verb: Verb, object: ObjectRef, subresource: Option<String>, body: String },
    Confirm(ObjectRef, Option<String>),
    Event { about: Option<ObjectRef>, warning: bool, reason: String, message: String },
    Remember(Vec<u8>),
    Extension(String, serde_json::Value),
}

/// What a request does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[allow(missing_docs, reason = "each is a method of Plan")]
pub enum Verb {
    Get,
    Create,
    Replace,
    Apply,
    MergePatch,
    StrategicPatch,
    JsonPatch,
    Delete,
}

/// The plugin's judgement of a reconcile.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Verdict {
    /// Nothing more to do until something that was read changes.
    #[default]
    Done,
    /// Run the key again after its back-off.
    Retry(String),
    /// Report this, and do not retry until something that was read changes.
    Terminal(String),
}

/// Marks a [`Step`] that calls the API server, and so takes options.
#[derive(Debug)]
pub enum Request {}

/// Marks a [`Step`] that records an Event.
#[derive(Debug)]
pub enum Event {}

impl Plan {
    /// Reads the object live. Give the step an [`id`](Step::id) to have the answer next time.
    pub fn get(&mut self, object: impl Into<ObjectRef>) -> Step<'_, Request> {
        self.request(Verb::Get, object.into(), Ok(String::new()))
    }

    /// Creates the object. With an empty name the host makes one from `metadata.generateName`, starts
    /// such creates slowly, and sees to it that one of unknown outcome yields no second object.
    pub fn create(&mut self, object: impl Into<ObjectRef>, body: impl Serialize) -> Step<'_, Request> {
        self.request(Verb::Create, object.into(), serde_json::to_string(&body))
    }

    /// Replaces an object that the snapshot holds whole, if it is unchanged since. Fields that the
    /// body's type does not know are lost, so prefer a patch.
    pub fn replace(&mut self, object: impl Into<ObjectRef>, body: impl Serialize) -> Step<'_, Request> {
        self.request(Verb::Replace, object.into(), serde_json::to_string(&body))
    }

    /// Server-side apply; see [`Manifest::applies`](crate::Manifest::applies). Plan it on every run:
    /// the host leaves it out while nothing differs.
    pub fn apply(&mut self, object: impl Into<ObjectRef>, body: impl Serialize) -> Step<'_, Request> {
        self.request(Verb::Apply, object.into(), serde_json::to_string(&body))
    }

    /// A JSON merge patch. A list or a null needs that whole field declared, and makes the patch
    /// conditional on the object being unchanged.
    pub fn merge_patch(&mut self, object: impl Into<ObjectRef>, patch: impl Serialize) -> Step<'_, Request> {
        self.request(Verb::MergePatch, object.into(), serde_json::to_string(&patch))
    }

    /// A strategic merge patch, which custom resources do not take.
    pub fn strategic_patch(&mut self, object: impl Into<ObjectRef>, patch: impl Serialize) -> Step<'_, Request> {
        self.request(Verb::StrategicPatch, object.into(), serde_json::to_string(&patch))
    }

    /// A JSON patch, conditional on the object being unchanged.
    pub fn json_patch(&mut self, object: impl Into<ObjectRef>, patch: impl Serialize) -> Step<'_, Request> {
        self.request(Verb::JsonPatch, object.into(), serde_json::to_string(&patch))
    }

    /// Deletes an object of the snapshot, never a namesake. That it is gone already is no failure.
    pub fn delete(&mut self, object: impl Into<ObjectRef>) -> Step<'_, Request> {
        self.request(Verb::Delete, object.into(), Ok(String::new())).tolerate(404)
    }

    /// A live read that succeeds if this very object still exists and is not being deleted. Put
    /// steps [`after`](Step::after) it that would do harm if the cache lagged.
    pub fn confirm(&mut self, object: &impl Object) -> Step<'_> {
        self.push(Effect::Confirm(object.into(), Some(object.uid().to_owned())))
    }

    /// A live read that succeeds if there is no such object.
    pub fn confirm_absent(&mut self, object: ObjectRef) -> Step<'_> {
        self.push(Effect::Confirm(object, None))
    }

    /// Records a Normal Event about the target.
    pub fn event(&mut self, reason: impl Into<String>, message: impl Into<String>) -> Step<'_, Event> {
        self.push(Effect::Event { about: None, warning: false, reason: reason.into(), message: message.into() })
    }

    /// Records a Warning Event about the target.
    pub fn warning(&mut self, reason: impl Into<String>, message: impl Into<String>) -> Step<'_, Event> {
        self.push(Effect::Event { about: None, warning: true, reason: reason.into(), message: message.into() })
    }

    /// Replaces this key's [`memo`](crate::Snapshot::memo).
    pub fn remember(&mut self, memo: impl Serialize) -> Step<'_> {
        let json = self.written(serde_json::to_string(&memo), &"the memo");
        self.remember_bytes(json.into_bytes())
    }

    /// As [`remember`](Self::remember), in a format of your own.
    pub fn remember_bytes(&mut self, memo: Vec<u8>) -> Step<'_> {
        self.push(Effect::Remember(memo))
    }

    /// Runs the key again after this long. The earliest call wins, and a plan without one clears
    /// the key's timer.
    pub fn requeue_after(&mut self, delay: Duration) {
        self.requeue_after = Some(self.requeue_after.map_or(delay, |earlier| earlier.min(delay)));
    }

    /// Runs the actions, and then the key again after its back-off.
    pub fn retry(&mut self, why: impl Into<String>) {
        self.verdict = Verdict::Retry(why.into());
    }

    /// Runs the actions, and reports a problem that trying again will not solve.
    pub fn terminal(&mut self, why: impl Into<String>) {
        self.verdict = Verdict::Terminal(why.into());
    }

    pub(crate) fn request(
        &mut self,
        verb: Verb,
        object: ObjectRef,
        body: serde_json::Result<String>,
    ) -> Step<'_, Request> {
        let body = self.written(body, &object);
        self.push(Effect::Request { verb, object, subresource: None, body })
    }

    fn written(&mut self, json: serde_json::Result<String>, what: &dyn std::fmt::Display) -> String {
        json.unwrap_or_else(|error| {
            self.fault.get_or_insert(Error::terminal(format!("cannot write {what} as JSON: {error}")));
            String::new()
        })
    }

    pub(crate) fn push<K>(&mut self, effect: Effect) -> Step<'_, K> {
        let index = self.actions.len();
        let after = if matches!(effect, Effect::Request { .. }) { self.checked.clone() } else { Vec::new() };
        self.actions.push(Action { effect, options: Options::default(), after, id: None });
        Step::new(&mut self.actions[index], Handle(index as u32))
    }

    /// The plan to hand over once the plugin has returned `result`.
    pub(crate) fn concluded(mut self, result: Result) -> Plan {
        if let (Some(end), None) = (self.ends_at, &self.fault) {
            self.actions.truncate(end);
            return Plan { actions: self.actions, ..Plan::default() };
        }
        let Some(Error { message, terminal }) = result.err().filter(|_| self.ends_at.is_none()).or(self.fault.take())
        else {
            return self;
        };
        let verdict = if terminal { Verdict::Terminal(message) } else { Verdict::Retry(message) };
        Plan { verdict, ..Plan::default() }
    }

    /// Rounded up, so that the key does not wake just before its time.
    pub(crate) fn requeue_after_ms(&self) -> Option<u32> {
        self.requeue_after.map(millis)
    }
}

/// Saturates at 49 days. A key that wakes early sets its timer again.
pub(crate) fn millis(duration: Duration) -> u32 {
    duration.as_nanos().div_ceil(1_000_000).try_into().unwrap_or(u32::MAX)
}
