//! Holds each of a plan's actions against the manifest, the grant and the snapshot.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use super::deletion_budget::is_deletion;
use super::denial::{Denial, InvalidAction};
use super::extensions::check_extension;
use super::patch::check_patch;
use super::request::{
    check_identity, check_name, check_status, parse_body, parse_options, permissions, permit, validate_key,
};
use super::validated::{Call, Confirm, MAX_EVENTS, ValidatedAction, ValidatedPlan, Work};
use crate::api::{Action, Effect, Event, ObjectRef, Permission, Plan, Request, Verb, Verdict};
use crate::reconcile::{EventRecord, Snapshot, Subscription};
use crate::text::clip;

const MAX_ID_BYTES: usize = 1024;

/// Checks every action, or names the first that is not allowed and why.
pub(super) fn check_actions(plan: Plan, snapshot: &mut Snapshot) -> Result<ValidatedPlan, Denial> {
    let (actions, last_request, last_write) = Default::default();
    let mut checker = Checker { snapshot, actions, last_request, last_write, last_body: None, events: 0 };
    for (index, action) in plan.actions.into_iter().enumerate() {
        let summary = action.effect.summary();
        checker.add(action).map_err(|cause| Denial::Action { index, summary, cause: cause.into() })?;
    }
    let verdict = match plan.verdict {
        Verdict::Done => Verdict::Done,
        Verdict::Retry(cause) => Verdict::Retry(clip(&cause, 2048).to_owned()),
        Verdict::Terminal(cause) => Verdict::Terminal(clip(&cause, 2048).to_owned()),
    };
    let events_dropped = checker.events.saturating_sub(MAX_EVENTS);
    Ok(ValidatedPlan { actions: checker.actions, verdict, requeue_after_ms: plan.requeue_after_ms, events_dropped })
}

struct Checker<'a> {
    snapshot: &'a mut Snapshot,
    actions: Vec<ValidatedAction>,
    last_request: HashMap<ObjectRef, usize>,
    last_write: HashMap<ObjectRef, usize>,
    /// A burst of creates has one body, which is parsed and kept once.
    last_body: Option<Rc<Body>>,
    events: usize,
}

struct Body {
    verb: Verb,
    text: Arc<str>,
    value: Value,
    is_plain: bool,
}

impl Checker<'_> {
    fn add(&mut self, Action { effect, after, id }: Action) -> Result<(), InvalidAction> {
        let index = self.actions.len();
        let mut after: Vec<usize> = after.into_iter().map(|earlier| earlier as usize).collect();
        if let Some(later) = after.iter().find(|earlier| **earlier >= index) {
            return Err(InvalidAction::AfterLaterAction(*later));
        }
        if id.as_ref().is_some_and(|id| id.len() > MAX_ID_BYTES) {
            return Err(InvalidAction::LongId(MAX_ID_BYTES));
        }
        let work = match effect {
            Effect::Request(request) => {
                let call = self.request(request)?;
                if call.generate_name.is_none() {
                    after.extend(self.last_request.insert(call.object.clone(), index));
                }
                Work::Call(Box::new(call))
            }
            Effect::Confirm(object, uid) => {
                let get = Request { verb: Verb::Get, object, subresource: None, body: "".into(), options: "".into() };
                Work::Call(Box::new(Call {
                    confirm: Some(uid.map_or(Confirm::Absent, Confirm::Live)),
                    ..self.request(get)?
                }))
            }
            Effect::Event(event) => {
                self.events += 1;
                Work::Event(self.event(event)?.filter(|_| self.events <= MAX_EVENTS))
            }
            Effect::Remember(memo) => Work::Remember(memo),
            Effect::Extension(name, argument) => check_extension(&name, &argument, self.snapshot)?,
        };
        after.sort_unstable();
        after.dedup();
        self.actions.push(ValidatedAction { work, after, id });
        Ok(())
    }

    fn request(&mut self, request: Request) -> Result<Call, InvalidAction> {
        let Request { verb, mut object, subresource, body: text, options } = request;
        let part = subresource.as_deref();
        let options = parse_options(&options, verb)?;
        let parsed = self.body(text, verb)?;
        let body = &parsed.value;
        let generate_name = check_name(&mut object, verb, part, body)?;
        for permission in permissions(verb, part) {
            permit(&self.snapshot.plugin, &object, part, *permission)?;
        }
        check_identity(body, &object, part)?;

        let view = self.snapshot.readable(&object.kind, object.key.namespace.as_deref()).ok();
        let fields = view.map(|view| &*self.snapshot.views[view].field_set);
        let seen = self.snapshot.seen(&object).cloned();
        let follows = self.last_write.get(&object).copied();
        let mut conditional = options.if_unchanged;
        // A Scale is an object of its own, which a plugin can only have from a live read.
        if part != Some("scale") {
            conditional |= check_patch(verb, body, fields)? || verb == Verb::Replace;
            if verb == Verb::Replace && !fields.is_some_and(|fields| fields.is_whole()) {
                return Err(InvalidAction::ReplacesUnseen);
            }
        }
        // A plugin that does not watch what it evicts can name the uid from a live read.
        let names_uid = body["deleteOptions"]["preconditions"]["uid"].as_str().is_some_and(|uid| !uid.is_empty());
        if seen.is_none() && ((is_deletion(verb, part) && !names_uid) || (conditional && follows.is_none())) {
            return Err(InvalidAction::Unseen);
        }
        if part == Some("status") && verb != Verb::Get {
            if permit(&self.snapshot.plugin, &object, None, Permission::Patch).is_err() {
                check_status(verb, body)?;
            }
            conditional = true;
        }
        let own_version = body["metadata"]["resourceVersion"].as_str();
        conditional |= seen.as_ref().is_some_and(|seen| own_version == Some(&seen.version().to_string()));

        if verb != Verb::Get && generate_name.is_none() {
            self.last_write.insert(object.clone(), self.actions.len());
            if conditional {
                self.make_conditional(follows);
            }
        }
        if let (Verb::Apply, Some(view)) = (verb, view) {
            self.snapshot.note(Subscription::Object(view, object.key.clone()))?;
        }
        Ok(Call {
            verb,
            object,
            subresource,
            body: parsed.text.clone(),
            is_plain: parsed.is_plain,
            options,
            generate_name,
            confirm: None,
            extension: None,
            seen,
            conditional,
            follows,
        })
    }

    fn body(&mut self, text: String, verb: Verb) -> Result<Rc<Body>, InvalidAction> {
        self.last_body.take_if(|last| last.verb != verb || *last.text != text);
        if let Some(last) = &self.last_body {
            return Ok(last.clone());
        }
        let value = parse_body(&text, verb, &self.snapshot.plugin.limits)?;
        let mut plain = Vec::with_capacity(text.len());
        let is_plain = serde_json::to_writer(&mut plain, &value).is_ok() && plain == text.as_bytes();
        Ok(self.last_body.insert(Rc::new(Body { verb, text: text.into(), value, is_plain })).clone())
    }

    /// A precondition is carried from reply to reply, so it holds only if every link has one.
    fn make_conditional(&mut self, mut earlier: Option<usize>) {
        while let Some(Work::Call(call)) = earlier.map(|index| &mut self.actions[index].work) {
            earlier = if std::mem::replace(&mut call.conditional, true) { None } else { call.follows };
        }
    }

    fn event(&self, Event { about, warning, reason, message }: Event) -> Result<Option<EventRecord>, InvalidAction> {
        if let Some(about) = &about {
            about.kind.validate()?;
            self.snapshot.declared(&about.kind, about.key.namespace.as_deref())?;
            validate_key(&about.key)?;
        }
        Ok(EventRecord::new(self.snapshot, about, warning, &reason, &message))
    }
}
