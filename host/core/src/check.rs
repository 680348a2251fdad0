//! Holds a whole plan against the manifest, the grant and the snapshot before any of it runs.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::Arc;

use serde_json::Value;

use crate::deletions::is_deletion;
use crate::events::Occurrence;
use crate::limits::{Limits, count_values};
use crate::manifest::Permission;
use crate::names::{Key, ObjectRef, clip, validate_label, validate_segment};
use crate::object::Object;
use crate::partial::{check_patch, pointer_steps};
use crate::plan::{Action, Effect, Event, Options, Plan, Request, Verb, Verdict};
use crate::snapshot::{Read, Snapshot};

/// The API server takes no larger request.
const MAX_BODY_BYTES: usize = 3 << 20;
const MAX_ID_BYTES: usize = 1024;
const MAX_OPTIONS_BYTES: usize = 16 << 10;
const MAX_TOLERATED: usize = 32;
/// Events of one plan. The rest are dropped, since an Event is never worth failing a plan for.
pub const MAX_EVENTS: usize = 1_000;

/// A plan of which every action is allowed. Only [`check`] makes one.
#[derive(Debug)]
pub struct Checked {
    pub(crate) steps: Vec<Step>,
    /// The plugin's judgement.
    pub verdict: Verdict,
    /// The key's new timer.
    pub requeue_after_ms: Option<u32>,
    /// How many Events it had beyond [`MAX_EVENTS`].
    pub events_dropped: usize,
}

#[derive(Debug)]
pub(crate) struct Step {
    pub work: Work,
    /// Earlier steps that must succeed first.
    pub after: Vec<usize>,
    pub id: Option<String>,
}

#[derive(Debug)]
pub(crate) enum Work {
    Call(Box<Call>),
    /// With none, the event has nothing to be about.
    Event(Option<Occurrence>),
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

impl Checked {
    /// The object of every write, so that the caller can make sure that each has a URL.
    pub fn written(&self) -> impl Iterator<Item = &ObjectRef> {
        self.steps.iter().filter_map(Step::call).filter(|call| call.verb != Verb::Get).map(|call| &call.object)
    }

    /// How many of its requests count against the deletion budget.
    pub fn deletions(&self) -> usize {
        let calls = self.steps.iter().filter_map(Step::call);
        calls.filter(|call| is_deletion(call.verb, call.subresource.as_deref())).count()
    }
}

impl Step {
    pub fn call(&self) -> Option<&Call> {
        match &self.work {
            Work::Call(call) => Some(call),
            _ => None,
        }
    }
}

/// Checks every action, or names the first that is not allowed and why.
pub fn check(plan: Plan, snapshot: &mut Snapshot) -> Result<Checked, String> {
    let (steps, last_request, last_write) = Default::default();
    let mut checker = Checker { snapshot, steps, last_request, last_write, last_body: None, events: 0 };
    for (index, action) in plan.actions.into_iter().enumerate() {
        let summary = action.effect.summary();
        checker
            .add(action)
            .map_err(|cause| format!("action {index} ({summary}) is refused: {}", clip(&cause, 1024)))?;
    }
    let verdict = match plan.verdict {
        Verdict::Done => Verdict::Done,
        Verdict::Retry(cause) => Verdict::Retry(clip(&cause, 2048).to_owned()),
        Verdict::Terminal(cause) => Verdict::Terminal(clip(&cause, 2048).to_owned()),
    };
    let events_dropped = checker.events.saturating_sub(MAX_EVENTS);
    Ok(Checked { steps: checker.steps, verdict, requeue_after_ms: plan.requeue_after_ms, events_dropped })
}

struct Checker<'a> {
    snapshot: &'a mut Snapshot,
    steps: Vec<Step>,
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
    fn add(&mut self, Action { effect, after, id }: Action) -> Result<(), String> {
        let index = self.steps.len();
        let mut after: Vec<usize> = after.into_iter().map(|earlier| earlier as usize).collect();
        if let Some(later) = after.iter().find(|earlier| **earlier >= index) {
            return Err(format!("it comes after action {later}, which is not an earlier one"));
        }
        if id.as_ref().is_some_and(|id| id.len() > MAX_ID_BYTES) {
            return Err(format!("its id is longer than {MAX_ID_BYTES} bytes"));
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
                Work::Call(Box::new(Call { confirm: Some(uid), ..self.request(get)? }))
            }
            Effect::Event(event) => {
                self.events += 1;
                Work::Event(self.event(event)?.filter(|_| self.events <= MAX_EVENTS))
            }
            Effect::Remember(memo) => Work::Remember(memo),
            Effect::Extension(..) => return Err("this host does not know that extension; upgrade Trimtab".to_owned()),
        };
        after.sort_unstable();
        after.dedup();
        self.steps.push(Step { work, after, id });
        Ok(())
    }

    fn request(&mut self, request: Request) -> Result<Call, String> {
        let Request { verb, mut object, subresource, body: text, options } = request;
        let part = subresource.as_deref();
        let options = parse_options(&options, verb)?;
        let parsed = self.body(text, verb)?;
        let body = &parsed.value;
        let generate_name = settle_name(&mut object, verb, part, body)?;
        for permission in permissions(verb, part) {
            self.snapshot.contract.permit(&object, part, *permission)?;
        }
        check_identity(body, &object, part)?;

        let view = self.snapshot.readable(&object.kind, object.key.namespace.as_deref()).ok();
        let fields = view.map(|view| &*self.snapshot.contract.views[view].projection);
        let seen = self.snapshot.seen(&object).cloned();
        let follows = self.last_write.get(&object).copied();
        let mut conditional = options.if_unchanged;
        // A Scale is an object of its own, which a plugin can only have from a live read.
        if part != Some("scale") {
            conditional |= check_patch(verb, body, fields)? || verb == Verb::Replace;
            if verb == Verb::Replace && !fields.is_some_and(|fields| fields.is_whole()) {
                return Err("the plugin sees only part of the object; read the kind whole, or use a patch".to_owned());
            }
        }
        // A plugin that does not watch what it evicts can name the uid from a live read.
        let names_uid = body["deleteOptions"]["preconditions"]["uid"].as_str().is_some_and(|uid| !uid.is_empty());
        if seen.is_none() && ((is_deletion(verb, part) && !names_uid) || (conditional && follows.is_none())) {
            return Err("the object is not in the snapshot; read it first, and act only if it is there".to_owned());
        }
        if part == Some("status") && verb != Verb::Get {
            if self.snapshot.contract.permit(&object, None, Permission::Patch).is_err() {
                check_status(verb, body)?;
            }
            conditional = true;
        }
        let own_version = body["metadata"]["resourceVersion"].as_str();
        conditional |= seen.as_ref().is_some_and(|seen| own_version == Some(&seen.version().to_string()));

        if verb != Verb::Get && generate_name.is_none() {
            self.last_write.insert(object.clone(), self.steps.len());
            if conditional {
                self.make_conditional(follows);
            }
        }
        if let (Verb::Apply, Some(view)) = (verb, view) {
            self.snapshot.note(Read::Object(view, object.key.clone()))?;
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
            seen,
            conditional,
            follows,
        })
    }

    fn body(&mut self, text: String, verb: Verb) -> Result<Rc<Body>, String> {
        self.last_body.take_if(|last| last.verb != verb || *last.text != text);
        if let Some(last) = &self.last_body {
            return Ok(last.clone());
        }
        let value = parse_body(&text, verb, &self.snapshot.contract.limits)?;
        let mut plain = Vec::with_capacity(text.len());
        let is_plain = serde_json::to_writer(&mut plain, &value).is_ok() && plain == text.as_bytes();
        Ok(self.last_body.insert(Rc::new(Body { verb, text: text.into(), value, is_plain })).clone())
    }

    /// A precondition is carried from reply to reply, so it holds only if every link has one.
    fn make_conditional(&mut self, mut earlier: Option<usize>) {
        while let Some(Work::Call(call)) = earlier.map(|index| &mut self.steps[index].work) {
            earlier = if std::mem::replace(&mut call.conditional, true) { None } else { call.follows };
        }
    }

    fn event(&self, Event { about, warning, reason, message }: Event) -> Result<Option<Occurrence>, String> {
        if let Some(about) = &about {
            self.snapshot.readable(&about.kind, about.key.namespace.as_deref())?;
            validate_key(&about.key)?;
        }
        Ok(Occurrence::new(self.snapshot, about, warning, &reason, &message))
    }
}

fn permissions(verb: Verb, subresource: Option<&str>) -> &'static [Permission] {
    match verb {
        Verb::Get => &[Permission::Get],
        Verb::Create => &[Permission::Create],
        Verb::Replace => &[Permission::Update],
        Verb::Apply if subresource.is_none() => &[Permission::Patch, Permission::Create],
        Verb::Apply | Verb::MergePatch | Verb::StrategicPatch | Verb::JsonPatch => &[Permission::Patch],
        Verb::Delete => &[Permission::Delete],
    }
}

fn parse_options(text: &str, verb: Verb) -> Result<Options, String> {
    if text.is_empty() {
        return Ok(Options::default());
    }
    if text.len() > MAX_OPTIONS_BYTES {
        return Err(format!("its options have {} bytes, over the limit of {MAX_OPTIONS_BYTES}", text.len()));
    }
    let options: Options = serde_json::from_str(text).map_err(|error| format!("its options are not valid: {error}"))?;
    if options.tolerate.len() > MAX_TOLERATED {
        return Err(format!("it tolerates more than {MAX_TOLERATED} codes and reasons"));
    }
    let for_delete = options.grace_period_seconds.is_some() || options.propagation_policy.is_some();
    let misplaced = (options.force && verb != Verb::Apply)
        || (for_delete && verb != Verb::Delete)
        || (options.if_unchanged && matches!(verb, Verb::Get | Verb::Create));
    if misplaced {
        return Err(format!("one of its options does not go with {}", verb.name()));
    }
    Ok(options)
}

fn parse_body(text: &str, verb: Verb, limits: &Limits) -> Result<Value, String> {
    if matches!(verb, Verb::Get | Verb::Delete) {
        return if text.is_empty() { Ok(Value::Null) } else { Err(format!("{} takes no body", verb.name())) };
    }
    if text.len() > MAX_BODY_BYTES {
        return Err(format!("its body has {} bytes, and the API server takes {MAX_BODY_BYTES}", text.len()));
    }
    let most = limits.body_values();
    if text.len() > most && count_values(text) > most {
        return Err(format!(
            "its body has over {most} values, too many to parse in its memory; raise limits.memoryMiB"
        ));
    }
    let body: Value = serde_json::from_str(text).map_err(|error| format!("its body is not valid JSON: {error}"))?;
    if verb != Verb::JsonPatch && !(body.is_object() && body.get("metadata").is_none_or(Value::is_object)) {
        return Err("its body and the body's metadata must be JSON objects".to_owned());
    }
    Ok(body)
}

/// Validates every part of the URL. Returns the prefix if the host is to choose the name.
fn settle_name(object: &mut ObjectRef, verb: Verb, part: Option<&str>, body: &Value) -> Result<Option<String>, String> {
    object.kind.validate()?;
    part.iter().try_for_each(|part| validate_label("subresource", part))?;
    if verb == Verb::Create && part.is_none() && object.key.name.is_empty() {
        let named = |member: &str| body["metadata"][member].as_str().filter(|name| !name.is_empty());
        if let (None, Some(prefix)) = (named("name"), named("generateName")) {
            validate_key(&Key { name: clip(prefix, 253).to_owned(), ..object.key.clone() })?;
            return Ok(Some(prefix.to_owned()));
        }
        object.key.name = named("name").ok_or("it has neither a name nor metadata.generateName")?.to_owned();
    }
    validate_key(&object.key).map(|()| None)
}

fn validate_key(key: &Key) -> Result<(), String> {
    key.namespace.iter().try_for_each(|namespace| validate_label("namespace", namespace))?;
    validate_segment("name", &key.name)
}

/// The grant was checked for the request's object, so the body must not name another.
fn check_identity(body: &Value, object: &ObjectRef, subresource: Option<&str>) -> Result<(), String> {
    let namespace = object.key.namespace.as_deref().unwrap_or_default();
    let mut claims = vec![("/metadata/name", &*object.key.name), ("/metadata/namespace", namespace)];
    if subresource.is_none() {
        claims.extend([("/apiVersion", &*object.kind.api_version), ("/kind", &*object.kind.kind)]);
    }
    for (pointer, expected) in claims {
        if let Some(claimed) =
            body.pointer(pointer).filter(|claim| !claim.is_null() && *claim != "" && *claim != expected)
        {
            return Err(format!("its body has {claimed} at {pointer}, but the request is for {expected:?}"));
        }
    }
    if body.pointer("/metadata/managedFields").is_some() {
        return Err("its body has metadata.managedFields, which plugins never see; leave it out".to_owned());
    }
    Ok(())
}

/// Some kinds let a status write change labels, which a grant for status alone must not allow.
fn check_status(verb: Verb, body: &Value) -> Result<(), String> {
    let beyond_status = match body {
        // The host sends the metadata that the snapshot has.
        _ if verb == Verb::Replace => false,
        Value::Array(operations) => operations.iter().any(|operation| {
            let outside = |member: &str| {
                pointer_steps(&operation[member]).is_ok_and(|steps| steps.first().is_none_or(|first| first != "status"))
            };
            operation["op"] != "test" && (outside("path") || outside("from"))
        }),
        _ => {
            let identity = ["name", "namespace", "uid", "resourceVersion"];
            let members =
                |value: &Value| value.as_object().into_iter().flat_map(|map| map.keys().cloned()).collect::<Vec<_>>();
            members(&body["metadata"]).iter().any(|name| !identity.contains(&name.as_str()))
                || members(body)
                    .iter()
                    .any(|name| !["apiVersion", "kind", "metadata", "status"].contains(&name.as_str()))
        }
    };
    if beyond_status {
        Err("without patch on the object, a write to status may hold nothing but status".to_owned())
    } else {
        Ok(())
    }
}
