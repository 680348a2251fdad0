//! `status.conditions`.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Time;

const TRANSITION: &str = "lastTransitionTime";

/// One condition. It keeps every member that it was read with, so other writers' survive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
#[must_use]
pub struct Condition(Map<String, Value>);

impl Condition {
    /// A condition that is `True` or `False`. The reason is a word in UpperCamelCase.
    pub fn new(r#type: &str, holds: bool, reason: &str, message: &str) -> Self {
        let status = if holds { "True" } else { "False" };
        Self(Map::new()).with("type", r#type).with("status", status).with("reason", reason).with("message", message)
    }

    /// Sets a further member, such as `observedGeneration`.
    pub fn with(mut self, member: &str, value: impl Into<Value>) -> Self {
        self.0.insert(member.to_owned(), value.into());
        self
    }

    /// Any member.
    pub fn get(&self, member: &str) -> Option<&Value> {
        self.0.get(member)
    }

    /// For example `Ready`.
    pub fn r#type(&self) -> &str {
        self.text("type")
    }

    /// Whether its status is `True`.
    pub fn is_true(&self) -> bool {
        self.text("status") == "True"
    }

    /// Empty if it has none.
    pub fn reason(&self) -> &str {
        self.text("reason")
    }

    /// Empty if it has none.
    pub fn message(&self) -> &str {
        self.text("message")
    }

    /// When its status last changed.
    pub fn last_transition_time(&self) -> Option<Time> {
        Time::parse(self.text(TRANSITION))
    }

    fn text(&self, member: &str) -> &str {
        self.get(member).and_then(Value::as_str).unwrap_or_default()
    }

    /// The API server drops empty text from built-in kinds, which must not look like a change.
    fn says_the_same(&self, wanted: &Condition) -> bool {
        wanted.0.iter().all(|(member, value)| self.get(member).map_or(value == "", |held| held == value))
    }
}

/// A list of conditions, one for each type.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Conditions(Vec<Condition>);

impl Conditions {
    /// The condition of this type.
    pub fn get(&self, r#type: &str) -> Option<&Condition> {
        self.iter().find(|condition| condition.r#type() == r#type)
    }

    /// Whether there is one of this type with the status `True`.
    pub fn is_true(&self, r#type: &str) -> bool {
        self.get(r#type).is_some_and(Condition::is_true)
    }

    /// Adds the condition or replaces the one of its type, and tells whether that changed anything.
    /// `lastTransitionTime` becomes `now` only if the status changes.
    pub fn set(&mut self, wanted: Condition, now: Time) -> bool {
        let Some(held) = self.0.iter_mut().find(|held| held.r#type() == wanted.r#type()) else {
            self.0.push(wanted.with(TRANSITION, now.to_string()));
            return true;
        };
        if held.says_the_same(&wanted) {
            return false;
        }
        let since = held.last_transition_time().filter(|_| held.text("status") == wanted.text("status"));
        *held = wanted.with(TRANSITION, since.unwrap_or(now).to_string());
        true
    }

    /// Removes the condition of this type.
    pub fn remove(&mut self, r#type: &str) {
        self.0.retain(|condition| condition.r#type() != r#type);
    }

    /// All of them, in order.
    pub fn iter(&self) -> impl Iterator<Item = &Condition> {
        self.0.iter()
    }

    /// Whether there are none.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}
