//! A plan that may run, ready for its execution.

use std::sync::Arc;

use super::deletion_budget::is_deletion;
use crate::api::{ObjectRef, Options, Verb, Verdict};
use crate::cache::Object;
use crate::reconcile::EventRecord;

/// Events of one plan. The rest are dropped, since an Event is never worth failing a plan for.
pub const MAX_EVENTS: usize = 1_000;

/// A plan of which every action is allowed. Only [`validate`](super::validate) makes one.
#[derive(Debug)]
pub struct ValidatedPlan {
    pub(crate) actions: Vec<ValidatedAction>,
    /// The plugin's judgement.
    pub verdict: Verdict,
    /// The key's new timer.
    pub requeue_after_ms: Option<u32>,
    /// How many Events it had beyond [`MAX_EVENTS`].
    pub events_dropped: usize,
}

#[derive(Debug)]
pub(crate) struct ValidatedAction {
    pub work: Work,
    /// Earlier actions that must succeed first.
    pub after: Vec<usize>,
    pub id: Option<String>,
}

#[derive(Debug)]
pub(crate) enum Work {
    Call(Box<Call>),
    /// With none, the event has nothing to be about.
    Event(Option<EventRecord>),
    Remember(Vec<u8>),
}

#[derive(Debug)]
pub(crate) struct Call {
    pub verb: Verb,
    /// The name is empty until the host has generated one.
    pub object: ObjectRef,
    pub subresource: Option<String>,
    /// Kept as text: 500 parsed Pod bodies would take ten times the room.
    pub body: Arc<str>,
    /// Whether the text is just what was checked, written out: it has no repeated member and no odd escape.
    pub is_plain: bool,
    pub options: Options,
    pub generate_name: Option<String>,
    /// For a confirm: the uid that must be live or, with none, that nothing is.
    pub confirm: Option<Option<String>>,
    pub seen: Option<Arc<Object>>,
    /// Whether it carries the resourceVersion on which the plan was based.
    pub conditional: bool,
    /// The plan's previous write to the same object.
    pub follows: Option<usize>,
}

impl ValidatedPlan {
    /// The object of every write.
    pub(super) fn written(&self) -> impl Iterator<Item = &ObjectRef> {
        self.actions
            .iter()
            .filter_map(ValidatedAction::call)
            .filter(|call| call.verb != Verb::Get)
            .map(|call| &call.object)
    }

    /// How many of its requests count against the deletion budget.
    pub fn deletions(&self) -> usize {
        let calls = self.actions.iter().filter_map(ValidatedAction::call);
        calls.filter(|call| is_deletion(call.verb, call.subresource.as_deref())).count()
    }
}

impl ValidatedAction {
    pub fn call(&self) -> Option<&Call> {
        match &self.work {
            Work::Call(call) => Some(call),
            _ => None,
        }
    }
}
