//! Creating Pods from a template and deleting them, with the usual Events.

use serde::{Deserialize, Serialize};
use serde_json::value::{RawValue, to_raw_value};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Outcome, Request, State, Step, Verb};

use crate::pod::Pod;
use crate::turns;

/// The most Pods that one plan creates or deletes.
pub const BURST: usize = 500;
/// Half of what the host takes in one plan by default, so that large templates get smaller bursts.
const BURST_BYTES: usize = 16 << 20;
/// The API server cuts longer prefixes, to leave room for the random part of a name.
const PREFIX_LENGTH: usize = 58;
const SUFFIX_LENGTH: usize = 5;
/// The id of a plan's first create or delete.
const ATTEMPT: &str = "scale";

/// A Pod template. Its spec is never parsed, so fields of any Kubernetes version pass through.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default)]
pub struct Template<'a> {
    /// What new Pods get.
    pub metadata: TemplateMeta,
    /// The Pods' spec.
    #[serde(borrow)]
    pub spec: Option<&'a RawValue>,
}

/// The part of a template's metadata that new Pods get.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub struct TemplateMeta {
    pub labels: Labels,
    #[serde(skip_serializing_if = "Labels::is_empty")]
    pub annotations: Labels,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub finalizers: Vec<String>,
}

#[derive(Serialize)]
struct NewPod<'a> {
    metadata: NewMeta<'a>,
    spec: Option<&'a RawValue>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct NewMeta<'a> {
    generate_name: &'a str,
    owner_references: [OwnerReference; 1],
    #[serde(flatten)]
    template: &'a TemplateMeta,
}

/// What the names of an owner's Pods start with.
pub fn name_prefix(owner: &str) -> String {
    format!("{owner}-")
}

/// How many Pods of about this JSON one plan may create.
pub fn burst(json: &str) -> usize {
    (BURST_BYTES / json.len().max(1)).clamp(1, BURST)
}

/// Plans one owner's creates and deletes, marked so that its next run can read them as an [`Attempt`].
pub struct Scaler<'p> {
    /// The plan that they go into.
    pub plan: &'p mut Plan,
    marked: bool,
    next_id: Option<String>,
}

impl<'p> Scaler<'p> {
    /// A scaler that has planned nothing yet.
    pub fn new(plan: &'p mut Plan) -> Self {
        Self { plan, marked: false, next_id: None }
    }

    /// Gives the next create or delete the id of its [turn](turns::Turns::take).
    pub fn in_turn(&mut self, id: Option<String>) -> &mut Self {
        self.next_id = id;
        self
    }

    /// Whether it has planned a create or a delete.
    pub fn has_acted(&self) -> bool {
        self.marked
    }

    /// Creates `count` Pods, or one burst of them.
    pub fn create(&mut self, owner: &impl Object, prefix: &str, template: &Template, count: usize) -> Result {
        if template.metadata.labels.is_empty() {
            return Err(Error::terminal("the Pod template has no labels; give it those that the selector matches"));
        }
        let owner_references = [OwnerReference::to(owner)];
        let metadata = NewMeta { generate_name: prefix, owner_references, template: &template.metadata };
        let body = to_raw_value(&NewPod { metadata, spec: template.spec })?;
        for _ in 0..count.min(burst(body.get())) {
            let step = self.plan.create(ObjectRef::to::<Pod>(owner.namespace(), ""), &body);
            mark(step, &mut self.marked, self.next_id.take())
                .tolerate_reason("NamespaceTerminating")
                .on_success(Notice::new("SuccessfulCreate", "Created pod: {name}"))
                .on_failure(Notice::new("FailedCreate", "Error creating: {error}"));
        }
        Ok(())
    }

    /// Deletes one Pod.
    pub fn delete(&mut self, pod: &impl Object) -> Step<'_, Request> {
        mark(self.plan.delete(pod), &mut self.marked, self.next_id.take())
            .on_success(Notice::new("SuccessfulDelete", "Deleted pod: {name}"))
            .on_failure(Notice::new("FailedDelete", "Error deleting: {error}"))
    }
}

fn mark<'a>(step: Step<'a, Request>, marked: &mut bool, id: Option<String>) -> Step<'a, Request> {
    match (id, std::mem::replace(marked, true)) {
        (Some(id), _) => step.id(id),
        (None, false) => step.id(ATTEMPT),
        (None, true) => step,
    }
}

/// How the previous plan's scaling went.
#[derive(Debug, PartialEq)]
pub enum Attempt {
    /// It did not scale, or the host has restarted since.
    None,
    /// Nothing was refused.
    Succeeded,
    /// It was skipped or met a conflict, which says nothing about the next one.
    Inconclusive,
    /// A create or a delete failed.
    Failed {
        /// `FailedCreate` or `FailedDelete`.
        reason: &'static str,
        /// The API server's.
        message: String,
    },
}

impl Attempt {
    /// Reads it from the outcomes.
    pub fn previous(snapshot: &Snapshot) -> Result<Self> {
        let mut attempt = Attempt::None;
        for Outcome { verb, state, refusal, id, .. } in snapshot.outcomes()? {
            let reason = match verb {
                Some(Verb::Create) => "FailedCreate",
                Some(Verb::Delete) => "FailedDelete",
                _ => continue,
            };
            let is_marked = id.is_some_and(|id| id == ATTEMPT || id.starts_with(turns::ID));
            match (state, refusal) {
                (State::Failed, Some(refusal)) if refusal.code != 409 => {
                    return Ok(Attempt::Failed { reason, message: refusal.message });
                }
                (State::Failed | State::Skipped, _) => attempt = Attempt::Inconclusive,
                _ if attempt == Attempt::None && is_marked => attempt = Attempt::Succeeded,
                _ => {}
            }
        }
        Ok(attempt)
    }

    /// Whether a plan that scales should leave the status to the next run, which these very writes
    /// would make it correct. It never waits twice in a row, so failing or endless scaling still shows.
    pub fn lets_status_wait(&self, scaler: Scaler) -> bool {
        let wait = scaler.has_acted() && *self == Attempt::None;
        if wait {
            // A tolerated refusal changes nothing, and so wakes nothing.
            scaler.plan.requeue_after(Duration::from_secs(1));
        }
        wait
    }
}

/// The message without the random part of Pod names, which differs with each attempt.
pub fn without_generated_names(message: &str, prefix: &str) -> String {
    let prefix = prefix.get(..PREFIX_LENGTH).unwrap_or(prefix);
    let mut pieces = message.split(prefix);
    let start = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(start, |text, piece| {
        let generated = piece.bytes().take_while(u8::is_ascii_alphanumeric).count() == SUFFIX_LENGTH;
        text + prefix + if generated { &piece[SUFFIX_LENGTH..] } else { piece }
    })
}
