//! Carries out a checked plan: hands out requests, takes in replies, and does no I/O itself.

use std::collections::HashMap;

use serde_json::Value;

use crate::applied::{object_print, request_print};
use crate::check::{Call, Checked, Step, Work};
use crate::events::Occurrence;
use crate::memory::{Memory, Unsettled, fresh_name};
use crate::names::{ObjectRef, clip};
use crate::object::{Object, ResourceVersion};
use crate::order::Order;
use crate::outcome::{Outcome, State};
use crate::plan::{Notice, Verb};
use crate::projection::Projection;
use crate::report::{Failure, LastWrite, Report};
use crate::snapshot::Snapshot;
use crate::term::fingerprint;
use crate::wait::{Evidence, Wait};
use crate::wire::{Outgoing, Receipt, Refusal, Reply};

/// How many fresh names a create tries before a clash counts as a failure.
const NAME_ATTEMPTS: u8 = 8;
const MAX_FIELD_MANAGER: usize = 128;

/// A plan on its way. Call [`Execution::next_request`] until it has nothing and no reply is due.
pub struct Execution<'a> {
    snapshot: &'a Snapshot,
    memory: &'a mut Memory,
    steps: Vec<Step>,
    progress: Vec<Progress>,
    order: Order,
    /// Second requests of steps under way, which go before new steps.
    follow_ups: Vec<Outgoing>,
    /// While there are names to lend: how many generated creates with each body have yet to start.
    to_come: HashMap<u64, usize>,
    /// The previous plan's applies.
    applied: HashMap<u64, u64>,
    /// Stands for this plan's updates; absent once it has created or deleted.
    updates: Option<u64>,
    report: Report,
}

#[derive(Default)]
struct Progress {
    state: Option<State>,
    status: Option<Value>,
    /// As text, which takes a tenth of the room.
    answer: Option<String>,
    /// The object's resourceVersion as far as this plan knows, before the step and then after it.
    version: Option<ResourceVersion>,
    /// The earlier create whose name this one took.
    borrowed: Option<Unsettled>,
    names_tried: u8,
    /// The write's own result, while a live read finds out what became of the object.
    probing: Option<Result<String, Refusal>>,
    /// That read found the object, so a 404 was about its subresource.
    lacks_subresource: bool,
}

impl<'a> Execution<'a> {
    /// Begins the plan that was made from this snapshot.
    pub fn new(plan: Checked, snapshot: &'a Snapshot, memory: &'a mut Memory) -> Self {
        memory.settle_seen(snapshot);
        let mut to_come = HashMap::new();
        if memory.has_unsettled() {
            let generated = plan.steps.iter().filter_map(Step::call).filter(|call| call.generate_name.is_some());
            generated.for_each(|call| *to_come.entry(fingerprint(&call.body)).or_default() += 1);
        }
        Self {
            snapshot,
            to_come,
            applied: std::mem::take(&mut memory.applied),
            memory,
            progress: plan.steps.iter().map(|_| Progress::default()).collect(),
            order: Order::new(&plan.steps),
            steps: plan.steps,
            follow_ups: Vec::new(),
            updates: Some(0),
            report: Report::default(),
        }
    }

    /// A request that may be sent now.
    pub fn next_request(&mut self) -> Option<Outgoing> {
        if let Some(request) = self.follow_ups.pop() {
            return Some(request);
        }
        loop {
            let index = self.order.next()?;
            match &mut self.steps[index].work {
                Work::Event(event) => self.report.events.extend(event.take()),
                Work::Remember(memo) => self.memory.memo = std::mem::take(memo),
                Work::Call(_) => {
                    if let Some(request) = self.start(index) {
                        return Some(request);
                    }
                }
            }
            self.end(index, State::Succeeded);
        }
    }

    /// Takes the reply to a request.
    pub fn reply(&mut self, action: usize, reply: Reply) {
        match self.progress[action].probing.take() {
            Some(written) => self.probed(action, written, reply.into_result()),
            None => self.answered(action, reply.into_result()),
        }
    }

    /// Whether the answer to this action becomes part of an outcome.
    pub fn keeps_answer(&self, action: usize) -> bool {
        self.steps[action].id.is_some()
    }

    /// Starts no further action; those under way go on to their end. Returns whether that may leave one out.
    pub fn skip_the_rest(&mut self) -> bool {
        self.order.close()
    }

    /// Ends the plan, and leaves its outcomes for the key's next reconcile.
    pub fn finish(mut self) -> Report {
        let kept = self.steps.iter().zip(self.progress).enumerate();
        let kept = kept.filter(|(_, (step, progress))| step.id.is_some() || progress.state == Some(State::Failed));
        let outcomes = kept.map(|(index, (step, progress))| outcome(index, step, progress));
        self.memory.outcomes = outcomes.filter_map(|outcome| serde_json::to_string(&outcome).ok()).collect();
        if self.report.wrote {
            let before = std::mem::replace(&mut self.memory.last_updates, self.updates.unwrap_or(0));
            self.report.repeated = self.updates == Some(before);
        }
        self.report
    }

    /// Returns nothing if the call has nothing to change.
    fn start(&mut self, index: usize) -> Option<Outgoing> {
        let Work::Call(call) = &mut self.steps[index].work else { return None };
        let seen_version = call.seen.as_ref().map(|seen| seen.version());
        let version = call.follows.map_or(seen_version, |earlier| self.progress[earlier].version);
        self.progress[index].version = version;
        if let Some(prefix) = &call.generate_name {
            let body = fingerprint(&call.body);
            self.to_come.entry(body).and_modify(|count| *count -= 1);
            let borrowed = self.memory.borrow_name(&call.object, prefix, body, &self.to_come);
            call.object.key.name = match &borrowed {
                Some(earlier) => earlier.object.key.name.clone(),
                None => fresh_name(&call.object, prefix, self.snapshot),
            };
            self.progress[index].borrowed = borrowed;
        }
        if let (Verb::Apply, Some(seen), true) = (call.verb, &call.seen, version == seen_version) {
            let (request, object) = (request_print(call), object_print(call, seen, self.snapshot));
            if let Some(object) = object.filter(|object| self.applied.get(&request) == Some(object)) {
                self.memory.applied.insert(request, object);
                self.progress[index].answer = self.shown(index, self.steps[index].call()?.seen.as_deref());
                return None;
            }
        }
        self.outgoing(index)
    }

    fn outgoing(&self, action: usize) -> Option<Outgoing> {
        let step = &self.steps[action];
        let call = step.call()?;
        Some(Outgoing {
            action,
            verb: call.verb,
            object: call.object.clone(),
            subresource: call.subresource.clone(),
            body: call.guarded_body(self.progress[action].version),
            field_manager: field_manager(self.snapshot, call.verb),
            force: call.options.force,
            wants_object: step.id.is_some() || call.verb == Verb::Apply,
        })
    }

    fn answered(&mut self, index: usize, result: Result<String, Refusal>) {
        let Work::Call(call) = &mut self.steps[index].work else { return };
        let progress = &mut self.progress[index];
        if is_ambiguous_404(call, &result) {
            return self.probe(index, result);
        }
        if call.verb == Verb::Get {
            let result = match &call.confirm {
                Some(uid) => confirmation(&call.object, uid.as_deref(), result),
                None => result,
            };
            return self.conclude(index, result);
        }
        if let (Some(prefix), Err(refusal), None) = (&call.generate_name, &result, &progress.borrowed)
            && refusal.reason() == "AlreadyExists"
            && progress.names_tried < NAME_ATTEMPTS
        {
            progress.names_tried += 1;
            call.object.key.name = fresh_name(&call.object, prefix, self.snapshot);
            return self.follow_ups.extend(self.outgoing(index));
        }
        let needs_probe = match &result {
            // A repeated create can be refused for its first attempt's sake in many words: quota, say.
            Err(refusal) => refusal.uncertain || progress.borrowed.is_some(),
            Ok(body) => {
                let receipt = Receipt::of(body);
                // Bindings and evictions are answered without a version.
                receipt.may_be_finalized() || (call.verb != Verb::Delete && receipt.version.is_none())
            }
        };
        if needs_probe && watched_kinds(self.snapshot, &call.object).next().is_some() {
            return self.probe(index, result);
        }
        self.conclude(index, result);
    }

    /// Reads the object live, and holds the request's own result back until then.
    fn probe(&mut self, action: usize, result: Result<String, Refusal>) {
        let step = &self.steps[action];
        let Some(call) = step.call() else { return };
        self.progress[action].probing = Some(result);
        let (verb, object, wants_object) = (Verb::Get, call.object.clone(), step.id.is_some());
        let (subresource, body, field_manager, force) = Default::default();
        self.follow_ups.push(Outgoing { action, verb, object, subresource, body, field_manager, force, wants_object });
    }

    /// A live read has shown what became of a request whose reply did not say.
    fn probed(&mut self, index: usize, mut written: Result<String, Refusal>, live: Result<String, Refusal>) {
        let Some(call) = self.steps[index].call() else { return };
        if is_ambiguous_404(call, &written) {
            let is_same = |uid: String| call.seen.as_ref().is_none_or(|seen| seen.uid() == uid);
            if let (Err(refusal), Some(part)) = (&mut written, &call.subresource)
                && live.is_ok_and(|body| Receipt::of(&body).uid.is_some_and(is_same))
            {
                self.progress[index].lacks_subresource = true;
                refusal.status["message"] = format!(
                    "{} has no {part} subresource; if it is a custom resource, add that under `subresources` in its CRD",
                    call.object.kind
                )
                .into();
            }
            return self.conclude(index, written);
        }
        let version = live.as_ref().ok().and_then(|body| Receipt::of(body).version);
        let evidence = match (&live, version) {
            (_, Some(version)) => Some(Evidence::Reached(version)),
            (Err(refusal), _) if refusal.code == 404 => {
                call.seen.as_ref().map(|seen| Evidence::Gone(seen.uid().into()))
            }
            _ => Some(Evidence::Relist),
        };
        self.report.waits.extend(waits(self.snapshot, &call.object, evidence));
        if written.is_ok() {
            self.report.own.versions.extend(version);
        }
        // Nobody else has a generated name, so the object is this create's, or its forerunner's.
        let same_body =
            self.progress[index].borrowed.as_ref().is_none_or(|earlier| earlier.bodies == [fingerprint(&call.body)]);
        let stored = call.generate_name.is_some() && same_body && live.is_ok();
        self.conclude(index, if stored { live } else { written });
    }

    fn conclude(&mut self, index: usize, result: Result<String, Refusal>) {
        let state = match result {
            Ok(body) => {
                self.succeeded(index, &body);
                State::Succeeded
            }
            Err(refusal) => self.refused(index, refusal),
        };
        self.end(index, state);
    }

    fn end(&mut self, index: usize, state: State) {
        self.progress[index].state = Some(state);
        self.order.finish(index, state);
    }

    fn succeeded(&mut self, index: usize, body: &str) {
        let step = &self.steps[index];
        let Some(call) = step.call() else { return };
        let receipt = Receipt::of(body);
        let whole = || Object::parse(body, &Projection::whole()).ok();
        if step.id.is_some() {
            self.progress[index].answer = match call.verb {
                Verb::Get | Verb::Create => {
                    serde_json::from_str(body).ok().map(without_managed_fields).as_ref().map(Value::to_string)
                }
                _ => self.shown(index, whole().as_ref()),
            };
        }
        let notice = call.options.on_success.as_ref();
        self.report
            .events
            .extend(notice.and_then(|notice| self.occurrence(call, notice, receipt.uid.as_deref(), None)));
        if call.verb == Verb::Get {
            return;
        }
        if let Some(object) = (call.verb == Verb::Apply).then(whole).flatten() {
            self.memory
                .applied
                .extend(object_print(call, &object, self.snapshot).map(|print| (request_print(call), print)));
        }

        let version = receipt.version;
        let removed = receipt.is_finalized() || (call.verb == Verb::Delete && version.is_none());
        let uid = call.seen.as_ref().map(|seen| seen.uid().into_owned()).or(receipt.uid);
        let evidence = version.map(Evidence::Reached).into_iter().chain(uid.filter(|_| removed).map(Evidence::Gone));
        self.report.waits.extend(waits(self.snapshot, &call.object, evidence));
        if removed || call.verb == Verb::Delete {
            self.report.own.removed.insert(call.object.key.clone());
        }
        let progress = &mut self.progress[index];
        if removed || version != progress.version {
            self.report.wrote = true;
            self.report.own.versions.extend(version);
            let is_update = !removed && !matches!(call.verb, Verb::Create | Verb::Delete);
            self.updates = self.updates.filter(|_| is_update).map(|sum| sum.wrapping_add(update_print(call)));
            let body = if is_update { call.body.to_string() } else { String::new() };
            let seen = call.seen.clone().filter(|_| is_update);
            self.report.last_write = Some(LastWrite { verb: call.verb, object: call.object.clone(), body, seen });
        }
        progress.version = version.or(progress.version);
    }

    fn refused(&mut self, index: usize, refusal: Refusal) -> State {
        let Some(call) = self.steps[index].call() else { return State::Failed };
        let refusal = refusal.without_secrets(&call.object);
        let progress = &mut self.progress[index];
        progress.status = Some(refusal.status.clone());
        if let Some(prefix) = &call.generate_name {
            let watched = watched_kinds(self.snapshot, &call.object).next().is_some();
            let body = fingerprint(&call.body);
            let this = || Unsettled { object: call.object.clone(), prefix: prefix.clone(), bodies: vec![body] };
            match progress.borrowed.take() {
                // No snapshot will ever show it, so this answer is all the evidence that there is.
                Some(_) if !watched && refusal.reason() == "AlreadyExists" => return State::Succeeded,
                Some(mut earlier) => {
                    if refusal.uncertain && !earlier.bodies.contains(&body) {
                        earlier.bodies.push(body);
                    }
                    self.memory.keep_unsettled(earlier);
                }
                None if refusal.uncertain => self.memory.keep_unsettled(this()),
                None => {}
            }
        }
        let failure = Failure { verb: call.verb, object: call.object.clone(), refusal };
        // Deciding again from the state that was just proved stale would only repeat the mistake.
        let gone = failure.refusal.is_not_found(&call.object.key.name) && !progress.lacks_subresource;
        // A precondition that the plugin made up proves nothing about the cache.
        let is_stale = failure.is_stale() && (call.conditional || call.verb == Verb::Delete);
        if let Some(seen) = call.seen.as_ref().filter(|_| gone || is_stale) {
            let evidence = Some(Evidence::MovedOn(seen.version()));
            self.report.waits.extend(waits(self.snapshot, &call.object, evidence));
        }
        if failure.refusal.is_among(&call.options.tolerate) {
            return State::Tolerated;
        }
        let notice = call.options.on_failure.as_ref().filter(|_| !failure.is_stale());
        let event = notice.and_then(|notice| self.occurrence(call, notice, None, Some(failure.refusal.message())));
        self.report.events.extend(event);
        self.report.failures.push(failure);
        State::Failed
    }

    fn occurrence(&self, call: &Call, notice: &Notice, uid: Option<&str>, error: Option<&str>) -> Option<Occurrence> {
        // One pass, so that braces in a name or an error stay text.
        let pieces = clip(&notice.message, 2048).split("{name}");
        let pieces: Vec<_> =
            pieces.map(|piece| piece.replace("{error}", clip(error.unwrap_or_default(), 1024))).collect();
        let about = notice.about_object.then(|| call.object.clone());
        let mut event = Occurrence::new(
            self.snapshot,
            about,
            error.is_some(),
            &notice.reason,
            &pieces.join(&call.object.key.name),
        )?;
        if let Some(uid) = uid.filter(|_| notice.about_object && call.subresource.is_none()) {
            event.uid = uid.to_owned();
        }
        Some(event)
    }

    /// The object as an outcome shows it: no more than the plugin could have read.
    fn shown(&self, index: usize, object: Option<&Object>) -> Option<String> {
        let step = &self.steps[index];
        let ObjectRef { kind, key } = &step.call().filter(|_| step.id.is_some())?.object;
        let view = self.snapshot.readable(kind, key.namespace.as_deref()).ok();
        let fields =
            view.map_or(Projection::of([]).into(), |view| self.snapshot.contract.views[view].projection.clone());
        Some(object?.view(kind, &fields))
    }
}

/// Whether a 404 could be about the object or about its subresource. For a mere read, that matters only to a wait.
fn is_ambiguous_404(call: &Call, result: &Result<String, Refusal>) -> bool {
    call.subresource.is_some()
        && (call.verb != Verb::Get || call.seen.is_some())
        && result.as_ref().is_err_and(|refusal| refusal.is_not_found(&call.object.key.name))
}

/// The kinds through which the plugin can see this object. Writes to others are not waited for.
fn watched_kinds<'s>(snapshot: &'s Snapshot, object: &'s ObjectRef) -> impl Iterator<Item = ObjectRef> + 's {
    let views = snapshot
        .contract
        .views
        .iter()
        .filter(|view| view.kind.same_resource(&object.kind) && view.reaches(&object.key));
    views.map(|view| ObjectRef { kind: view.kind.clone(), key: object.key.clone() })
}

fn waits(snapshot: &Snapshot, object: &ObjectRef, evidence: impl IntoIterator<Item = Evidence>) -> Vec<Wait> {
    let each =
        |until: Evidence| watched_kinds(snapshot, object).map(move |object| Wait { object, until: until.clone() });
    evidence.into_iter().flat_map(each).collect()
}

fn confirmation(object: &ObjectRef, uid: Option<&str>, live: Result<String, Refusal>) -> Result<String, Refusal> {
    let cause = match (live, uid) {
        (Err(refusal), None) if refusal.code == 404 && refusal.reason() == "NotFound" => return Ok(String::new()),
        (Err(refusal), _) => return Err(refusal),
        (Ok(_), None) => "exists",
        (Ok(body), Some(uid)) => match Receipt::of(&body) {
            live if live.uid.as_deref() != Some(uid) => "has been replaced by a namesake",
            live if live.is_deleting => "is being deleted",
            _ => return Ok(String::new()),
        },
    };
    Err(Refusal::new(409, "NotConfirmed", &format!("{object} {cause}")))
}

/// The same for the same update, whichever version of the object it was based on.
fn update_print(call: &Call) -> u64 {
    let base = call.seen.as_ref().map(|seen| format!("\"{}\"", seen.version())).unwrap_or_default();
    let body = if base.is_empty() { call.body.to_string() } else { call.body.replace(&base, "") };
    fingerprint(&(&call.object, &call.subresource, body))
}

/// Applies that share a manager erase each other's fields, so each key has its own.
fn field_manager(snapshot: &Snapshot, verb: Verb) -> String {
    let plugin = &snapshot.contract.name;
    if verb != Verb::Apply {
        return format!("trimtab/{plugin}");
    }
    let name = format!("trimtab/{plugin}/{}/{}", snapshot.manifest_entry().name, snapshot.key);
    if name.len() <= MAX_FIELD_MANAGER {
        return name;
    }
    // FNV-1a, because this name is stored and must come out the same in every release.
    let hash = name
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{}~{hash:016x}", clip(&name, MAX_FIELD_MANAGER - 17))
}

fn without_managed_fields(mut object: Value) -> Value {
    if let Some(metadata) = object.get_mut("metadata").and_then(Value::as_object_mut) {
        metadata.remove("managedFields");
    }
    object
}

fn outcome(index: usize, step: &Step, progress: Progress) -> Outcome {
    let call = step.call();
    let object = call.map(|call| &call.object);
    let state = progress.state.unwrap_or(State::Skipped);
    Outcome {
        index: index as u32,
        id: step.id.clone(),
        state,
        verb: call.map(|call| call.verb),
        api_version: object.map(|object| object.kind.api_version.clone()),
        kind: object.map(|object| object.kind.kind.clone()),
        namespace: object.and_then(|object| object.key.namespace.clone()),
        name: object.map(|object| object.key.name.clone()).filter(|name| !name.is_empty()),
        subresource: call.and_then(|call| call.subresource.clone()),
        status: progress.status.filter(|_| state != State::Succeeded),
        object: progress.answer.and_then(|answer| serde_json::from_str(&answer).ok()),
    }
}
