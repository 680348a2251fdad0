//! What carrying out a plan came to.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::expectation::Expectation;
use super::http::ApiError;
use super::write_record::WriteRecord;
use crate::api::{Key, ObjectRef, Verb};
use crate::cache::{Object, ResourceVersion};
use crate::json::{FieldPath, FieldSet};
use crate::reconcile::EventRecord;
use crate::validate::Sample;

/// What carrying out a plan came to.
#[derive(Debug, Default)]
pub struct Report {
    /// The requests that failed.
    pub failures: Vec<Failure>,
    /// What became of each write.
    pub writes: Vec<WriteRecord>,
    /// The Events to record.
    pub events: Vec<EventRecord>,
    /// The values for the plugin's metrics, unless the plan was a step of an exchange.
    pub samples: Option<Vec<Sample>>,
    /// Whether it was such a step.
    pub(crate) is_continued: bool,
    /// What the cache must show before the key runs again.
    pub expectations: Vec<Expectation>,
    /// Tells the key's own changes from those of others when the watch delivers them.
    pub(crate) own: Own,
    /// Whether an answer is to run the key again at once.
    pub(crate) wake: bool,
    /// Whether anything changed.
    pub(crate) wrote: bool,
    /// Whether the changes were the same updates as the time before.
    pub(crate) repeated: bool,
    pub(crate) last_write: Option<LastWrite>,
}

/// A request that failed.
#[derive(Debug)]
pub struct Failure {
    /// What it was to do.
    pub verb: Verb,
    /// The name of its extension, if it was one.
    pub extension: Option<&'static str>,
    /// To which object.
    pub object: ObjectRef,
    /// Why it failed.
    pub refusal: ApiError,
}

#[derive(Debug, Default)]
pub(crate) struct Own {
    pub versions: HashSet<ResourceVersion>,
    /// A delete can take two steps, and its reply may name neither.
    pub removed: HashSet<Key>,
}

#[derive(Debug)]
pub(crate) struct LastWrite {
    pub verb: Verb,
    pub object: ObjectRef,
    pub body: String,
    pub seen: Option<Arc<Object>>,
}

impl Failure {
    /// Whether the plan merely rested on a cache that has moved on, which is routine.
    pub fn is_stale(&self) -> bool {
        self.refusal.reason() == "Conflict"
            && !(self.verb == Verb::Apply && self.refusal.status["details"]["causes"].is_array())
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {} failed: {}", self.extension.unwrap_or(self.verb.name()), self.object, self.refusal.message())
    }
}

impl LastWrite {
    /// Names the write and the first field that it changed, but no value, which may be a secret.
    pub fn describe(&self) -> String {
        let parse = |text: &str| serde_json::from_str::<Value>(text).unwrap_or_default();
        let before = self.seen.as_ref().map(|seen| parse(&seen.view(&self.object.kind, &FieldSet::whole())));
        let field = match parse(&self.body) {
            Value::Array(operations) => operations.last().and_then(|last| last["path"].as_str()).map(str::to_owned),
            body => before.and_then(|before| {
                first_difference(&body, &before).map(|path| FieldPath::of_members(path.into_iter().rev()).to_string())
            }),
        };
        match field.filter(|field| !field.is_empty()) {
            Some(field) => format!("{field} of {} keeps changing", self.object),
            None => format!("its last write was to {} {}", self.verb.name(), self.object),
        }
    }
}

/// The path, innermost name first, at which the body differs from the object.
fn first_difference<'a>(body: &'a Value, object: &Value) -> Option<Vec<&'a str>> {
    match (body, object) {
        (Value::Object(members), _) => members.iter().find_map(|(name, value)| {
            let mut path = first_difference(value, &object[name])?;
            path.push(name);
            Some(path)
        }),
        (Value::Array(new), Value::Array(old)) if new.len() == old.len() => {
            new.iter().zip(old).find_map(|(new, old)| first_difference(new, old))
        }
        _ => (body != object).then(Vec::new),
    }
}
