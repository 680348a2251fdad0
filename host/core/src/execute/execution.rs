//! Carries out a checked plan: hands out requests, takes in replies, and does no I/O itself.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use serde_json::value::RawValue;

use super::answers::{Page, confirmation, http_status, without_managed_fields};
use super::apply_cache::{object_print, request_print};
use super::expectation::{Expectation, SatisfiedBy, collection_expectations, expectations, watching};
use super::generate_name::fresh_name;
use super::http::{ApiError, PlannedRequest, Reply, ResponseMeta};
use super::key_state::{KeyState, Unsettled};
use super::order::Order;
use super::preconditions::guarded_body;
use super::report::{Failure, LastWrite, Report};
use super::write_record::{WriteRecord, WriteState};
use crate::api::{Notice, ObjectRef, Outcome, OutcomeState, Permission, Verb};
use crate::cache::{Object, ResourceVersion, fingerprint};
use crate::json::{FieldPath, FieldSet};
use crate::reconcile::{EventRecord, Snapshot};
use crate::text::clip;
use crate::validate::{Call, Confirm, ExtensionCall, ValidatedAction, ValidatedPlan, Work};

/// How many fresh names a create tries before a clash counts as a failure.
const NAME_ATTEMPTS: u8 = 8;
const MAX_FIELD_MANAGER: usize = 128;

/// A plan on its way. Call [`Execution::next_request`] until it has nothing and no reply is due.
pub struct Execution<'a> {
    snapshot: &'a Snapshot,
    key_state: &'a mut KeyState,
    actions: Vec<ValidatedAction>,
    progress: Vec<ActionProgress>,
    order: Order,
    /// Second requests of actions under way, which go before new actions.
    follow_ups: Vec<PlannedRequest>,
    /// While there are names to lend: how many generated creates with each body have yet to start.
    to_come: HashMap<u64, usize>,
    /// The previous plan's applies.
    applied: HashMap<u64, u64>,
    /// Stands for this plan's updates; absent once it has created or deleted.
    updates: Option<u64>,
    /// The ids of the snapshot's outcomes that the next one gets too.
    kept_ids: HashSet<String>,
    report: Report,
}

#[derive(Default)]
struct ActionProgress {
    state: Option<OutcomeState>,
    status: Option<Value>,
    /// As text, which takes a tenth of the room.
    answer: Option<String>,
    /// The object's resourceVersion as far as this plan knows, before the action and then after it.
    version: Option<ResourceVersion>,
    /// The earlier create whose name this one took.
    borrowed: Option<Unsettled>,
    names_tried: u8,
    /// The write's own result, while a live read finds out what became of the object.
    probing: Option<Result<String, ApiError>>,
    /// That read found the object, so a 404 was about its subresource.
    lacks_subresource: bool,
    /// Absent until its turn has come.
    write: Option<WriteState>,
}

impl<'a> Execution<'a> {
    /// Begins the plan that was made from this snapshot.
    pub fn new(plan: ValidatedPlan, snapshot: &'a Snapshot, key_state: &'a mut KeyState) -> Self {
        key_state.settle_seen(snapshot);
        let mut to_come = HashMap::new();
        if key_state.has_unsettled() {
            let generated =
                plan.actions.iter().filter_map(ValidatedAction::call).filter(|call| call.generate_name.is_some());
            generated.for_each(|call| *to_come.entry(fingerprint(&call.body)).or_default() += 1);
        }
        let is_continued = plan.actions.iter().any(|action| matches!(action.work, Work::Continue(_)));
        Self {
            snapshot,
            to_come,
            applied: std::mem::take(&mut key_state.applied),
            key_state,
            progress: plan.actions.iter().map(|_| ActionProgress::default()).collect(),
            order: Order::new(&plan.actions),
            actions: plan.actions,
            follow_ups: Vec::new(),
            updates: Some(0),
            kept_ids: HashSet::new(),
            report: Report { is_continued, samples: (!is_continued).then(Vec::new), ..Report::default() },
        }
    }

    /// A request that may be sent now.
    pub fn next_request(&mut self) -> Option<PlannedRequest> {
        if let Some(request) = self.follow_ups.pop() {
            return Some(request);
        }
        loop {
            let index = self.order.next()?;
            match &mut self.actions[index].work {
                // The exchange's last plan has the Events and metrics of the earlier ones again.
                Work::Event(event) => self.report.events.extend(event.take().filter(|_| !self.report.is_continued)),
                Work::Metric(sample) => {
                    self.report.samples.iter_mut().for_each(|samples| samples.extend(sample.take()))
                }
                Work::Continue(ids) => {
                    self.kept_ids.extend(std::mem::take(ids));
                    self.report.wake = true;
                }
                Work::Remember(memo) => self.key_state.memo = std::mem::take(memo),
                Work::Call(_) => {
                    if let Some(request) = self.start(index) {
                        return Some(request);
                    }
                }
            }
            self.end(index, OutcomeState::Succeeded);
        }
    }

    /// Takes the reply to a request.
    pub fn reply(&mut self, index: usize, reply: Reply) {
        match self.progress[index].probing.take() {
            Some(written) => self.probed(index, written, reply.into_result()),
            None => self.answered(index, reply.into_result()),
        }
    }

    /// Holds the key until the cache shows these too.
    pub fn expect(&mut self, expectations: Vec<Expectation>) {
        self.report.expectations.extend(expectations);
    }

    /// Whether the answer to this action becomes part of an outcome.
    pub fn keeps_answer(&self, index: usize) -> bool {
        self.actions[index].id.is_some()
    }

    /// Starts no further action; those under way go on to their end. Returns whether that may leave one out.
    pub fn skip_the_rest(&mut self) -> bool {
        self.order.close()
    }

    /// Ends the plan, and leaves its outcomes for the key's next reconcile.
    pub fn finish(mut self) -> Report {
        let written: Vec<_> = self.progress.iter().map(|progress| progress.write).collect();
        let is_open = |state| !matches!(state, Some(OutcomeState::Succeeded | OutcomeState::Tolerated));
        let open = self.actions.iter().zip(&self.progress).filter(|(_, progress)| is_open(progress.state));
        self.key_state.unanswered.retain(open.filter_map(|(action, _)| action.call()));
        let kept = self.actions.iter().zip(self.progress).enumerate();
        let kept =
            kept.filter(|(_, (action, progress))| action.id.is_some() || progress.state == Some(OutcomeState::Failed));
        let outcomes = kept.map(|(index, (action, progress))| outcome(index, action, progress));
        self.key_state.outcomes = outcomes.filter_map(|outcome| serde_json::to_string(&outcome).ok()).collect();
        for id in self.actions.iter().filter_map(|action| action.id.as_ref()) {
            self.kept_ids.remove(id);
        }
        let id = FieldPath::of_members(["id"]);
        let is_kept = |outcome: &&String| id.values(outcome).first().is_some_and(|id| self.kept_ids.contains(&**id));
        if !self.kept_ids.is_empty() {
            self.key_state.outcomes.extend(self.snapshot.outcomes.iter().filter(is_kept).cloned());
        }
        if self.report.wrote {
            let before = std::mem::replace(&mut self.key_state.last_updates, self.updates.unwrap_or(0));
            self.report.repeated = self.updates == Some(before);
        }
        for (action, state) in self.actions.into_iter().zip(written) {
            if let Work::Call(call) = action.work
                && (call.verb != Verb::Get || call.http().is_some_and(|http| !http.method.is_safe()))
            {
                self.report.writes.push(WriteRecord::new(*call, state.unwrap_or(WriteState::Skipped)));
            }
        }
        // The history keeps them.
        self.report.writes.shrink_to_fit();
        self.report
    }

    /// Returns nothing if the call has nothing to change.
    fn start(&mut self, index: usize) -> Option<PlannedRequest> {
        let keeps_answer = self.keeps_answer(index);
        let Work::Call(call) = &mut self.actions[index].work else { return None };
        // The earlier create stands for this one. The key runs again, in case that it wants another such object.
        if is_named_create(call) && !keeps_answer && self.key_state.unanswered.has_come_and_gone(call) {
            (self.progress[index].write, self.report.wake) = (Some(WriteState::LeftOut), true);
            return None;
        }
        let seen_version = call.seen.as_ref().map(|seen| seen.version());
        let version = call.follows.map_or(seen_version, |earlier| self.progress[earlier].version);
        self.progress[index].version = version;
        if matches!(&call.confirm, Some(Confirm::Gone(uid)) if self.snapshot.tombstones.contains(&call.object, uid)) {
            return None;
        }
        if let Some(prefix) = &call.generate_name {
            let body = fingerprint(&call.body);
            self.to_come.entry(body).and_modify(|count| *count -= 1);
            let borrowed = self.key_state.borrow_name(&call.object, prefix, body, &self.to_come);
            call.object.key.name = match &borrowed {
                Some(earlier) => earlier.object.key.name.clone(),
                None => fresh_name(&call.object, prefix, self.snapshot),
            };
            self.progress[index].borrowed = borrowed;
        }
        if let (Verb::Apply, Some(seen), true) = (call.verb, &call.seen, version == seen_version) {
            let (request, object) = (request_print(call), object_print(call, seen, self.snapshot));
            if let Some(object) = object.filter(|object| self.applied.get(&request) == Some(object)) {
                self.key_state.applied.insert(request, object);
                self.progress[index].write = Some(WriteState::LeftOut);
                self.progress[index].answer = self.shown(index, self.actions[index].call()?.seen.as_deref());
                return None;
            }
        }
        let idempotency_key = call.http().and_then(|http| self.key_state.idempotency_keys.of(http));
        Some(PlannedRequest { idempotency_key, ..self.planned_request(index)? })
    }

    fn planned_request(&self, index: usize) -> Option<PlannedRequest> {
        let action = &self.actions[index];
        let call = action.call()?;
        Some(PlannedRequest {
            action: index,
            verb: call.verb,
            object: call.object.clone(),
            subresource: call.subresource.clone(),
            body: guarded_body(call, self.progress[index].version),
            field_manager: field_manager(self.snapshot, call.verb),
            force: call.options.force,
            wants_object: self.wants_object(action) || call.verb == Verb::Apply,
            extension: call.extension.clone(),
            idempotency_key: None,
        })
    }

    /// A reply has to be whole for an outcome, and to tell whether a watch with a selector will show the write.
    fn wants_object(&self, action: &ValidatedAction) -> bool {
        let is_narrowed = |view: usize| self.snapshot.views[view].collection.selector.is_some();
        action.id.is_some() || action.call().is_some_and(|call| watching(self.snapshot, &call.object).any(is_narrowed))
    }

    fn answered(&mut self, index: usize, result: Result<String, ApiError>) {
        let has_id = self.keeps_answer(index);
        let Work::Call(call) = &mut self.actions[index].work else { return };
        let progress = &mut self.progress[index];
        if let (Some(http), Ok(answer)) = (call.http(), &result) {
            let status = http_status(answer);
            self.key_state.idempotency_keys.answered(http, status);
            if !http.any_status && !(200..300).contains(&status) {
                progress.answer = has_id.then(|| answer.clone());
                // The body stays out of the message, which is logged.
                return self
                    .conclude(index, Err(ApiError::new(status, "Status", &format!("the server answered {status}"))));
            }
        }
        if is_ambiguous_404(call, &result) {
            return self.probe(index, result);
        }
        if call.verb == Verb::Get || call.extension.is_some() {
            let result = match (&call.confirm, call.extension.as_deref()) {
                (Some(confirm), _) => confirmation(&call.object, confirm, result),
                (_, Some(ExtensionCall::List { fields, .. })) => {
                    result.and_then(|body| Page::parse(&body)?.shown(&call.object.kind, fields))
                }
                _ => result,
            };
            return self.conclude(index, result);
        }
        if let (Some(prefix), Err(refusal), None) = (&call.generate_name, &result, &progress.borrowed)
            && refusal.reason() == "AlreadyExists"
            && progress.names_tried < NAME_ATTEMPTS
        {
            progress.names_tried += 1;
            call.object.key.name = fresh_name(&call.object, prefix, self.snapshot);
            return self.follow_ups.extend(self.planned_request(index));
        }
        let needs_probe = match &result {
            // A repeated create can be refused for its first attempt's sake in many words: quota, say.
            Err(refusal) => refusal.uncertain || progress.borrowed.is_some(),
            Ok(body) => {
                let meta = ResponseMeta::of(body);
                // Bindings and evictions are answered without a version.
                meta.may_be_finalized() || (call.verb != Verb::Delete && meta.version.is_none())
            }
        };
        if needs_probe && watching(self.snapshot, &call.object).next().is_some() {
            return self.probe(index, result);
        }
        self.conclude(index, result);
    }

    /// Reads the object live, and holds the request's own result back until then.
    fn probe(&mut self, index: usize, result: Result<String, ApiError>) {
        let action = &self.actions[index];
        let Some(call) = action.call() else { return };
        let (verb, object, wants_object) = (Verb::Get, call.object.clone(), self.wants_object(action));
        self.progress[index].probing = Some(result);
        let (subresource, body, field_manager, force, extension, idempotency_key) = Default::default();
        self.follow_ups.push(PlannedRequest {
            action: index,
            verb,
            object,
            subresource,
            body,
            field_manager,
            force,
            wants_object,
            extension,
            idempotency_key,
        });
    }

    /// A live read has shown what became of a request whose reply did not say.
    fn probed(&mut self, index: usize, mut written: Result<String, ApiError>, live: Result<String, ApiError>) {
        let Some(call) = self.actions[index].call() else { return };
        if is_ambiguous_404(call, &written) {
            let is_same = |uid: String| call.seen.as_ref().is_none_or(|seen| seen.uid() == uid);
            if let (Err(refusal), Some(part)) = (&mut written, &call.subresource)
                && live.is_ok_and(|body| ResponseMeta::of(&body).uid.is_some_and(is_same))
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
        let version = live.as_ref().ok().and_then(|body| ResponseMeta::of(body).version);
        let evidence = match (&live, version) {
            (_, Some(version)) => Some(SatisfiedBy::Reached(version)),
            (Err(refusal), _) if refusal.code == 404 => {
                call.seen.as_ref().map(|seen| SatisfiedBy::Gone(seen.uid().into()))
            }
            _ => Some(SatisfiedBy::Relist),
        };
        self.report.expectations.extend(expectations(self.snapshot, &call.object, live.as_deref().ok(), evidence));
        if written.is_ok() {
            self.report.own.versions.extend(version);
        }
        // Nobody else has a generated name, so the object is this create's, or its forerunner's.
        let same_body =
            self.progress[index].borrowed.as_ref().is_none_or(|earlier| earlier.bodies == [fingerprint(&call.body)]);
        let stored = call.generate_name.is_some() && same_body && live.is_ok();
        self.conclude(index, if stored { live } else { written });
    }

    fn conclude(&mut self, index: usize, result: Result<String, ApiError>) {
        let state = match result {
            Ok(body) => {
                self.progress[index].write = Some(WriteState::Sent);
                self.succeeded(index, &body);
                OutcomeState::Succeeded
            }
            Err(refusal) => {
                let write = if refusal.uncertain { WriteState::Uncertain } else { WriteState::Refused(refusal.code) };
                self.progress[index].write = Some(write);
                self.refused(index, refusal)
            }
        };
        self.end(index, state);
    }

    fn end(&mut self, index: usize, state: OutcomeState) {
        self.progress[index].state = Some(state);
        self.report.wake |= self.actions[index].call().is_some_and(|call| call.options.wake);
        self.order.finish(index, state);
    }

    fn succeeded(&mut self, index: usize, body: &str) {
        let action = &self.actions[index];
        let Some(call) = action.call() else { return };
        let meta = ResponseMeta::of(body);
        let whole = || Object::parse(body, &FieldSet::whole()).ok();
        if action.id.is_some() {
            let is_named = || self.snapshot.plugin.asks_by_name(&call.object.kind, None, Permission::Get);
            self.progress[index].answer = match call.verb {
                Verb::Get if call.extension.is_some() || call.subresource.is_some() || is_named() => {
                    Some(without_managed_fields(body))
                }
                Verb::Create => Some(without_managed_fields(body)),
                _ if call.extension.is_some() => None,
                _ => self.shown(index, whole().as_ref()),
            };
        }
        let notice = call.options.on_success.as_ref();
        self.report.events.extend(notice.and_then(|notice| self.event(call, notice, meta.uid.as_deref(), None)));
        if call.verb == Verb::Get {
            return;
        }
        if call.extension.is_some() {
            self.report.wrote = true;
            self.updates = None;
            return self.report.expectations.extend(collection_expectations(self.snapshot, &call.object));
        }
        if let Some(object) = (call.verb == Verb::Apply).then(whole).flatten() {
            self.key_state
                .applied
                .extend(object_print(call, &object, self.snapshot).map(|print| (request_print(call), print)));
        }

        let version = meta.version;
        let removed = meta.is_finalized() || (call.verb == Verb::Delete && version.is_none());
        let uid = call.seen.as_ref().map(|seen| seen.uid().into_owned()).or(meta.uid);
        let evidence =
            version.map(SatisfiedBy::Reached).into_iter().chain(uid.filter(|_| removed).map(SatisfiedBy::Gone));
        self.report.expectations.extend(expectations(self.snapshot, &call.object, Some(body), evidence));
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
        } else if version.is_some() {
            progress.write = Some(WriteState::Unchanged);
        }
        progress.version = version.or(progress.version);
    }

    fn refused(&mut self, index: usize, refusal: ApiError) -> OutcomeState {
        let Some(call) = self.actions[index].call() else { return OutcomeState::Failed };
        let refusal = refusal.without_secrets(&call.object);
        let progress = &mut self.progress[index];
        progress.status = Some(refusal.status.clone());
        if let Some(prefix) = &call.generate_name {
            let watched = watching(self.snapshot, &call.object).next().is_some();
            let body = fingerprint(&call.body);
            let this = || Unsettled { object: call.object.clone(), prefix: prefix.clone(), bodies: vec![body] };
            match progress.borrowed.take() {
                // No snapshot will ever show it, so this answer is all the evidence that there is.
                Some(_) if !watched && refusal.reason() == "AlreadyExists" => return OutcomeState::Succeeded,
                Some(mut earlier) => {
                    if refusal.uncertain && !earlier.bodies.contains(&body) {
                        earlier.bodies.push(body);
                    }
                    self.key_state.keep_unsettled(earlier);
                }
                None if refusal.uncertain => self.key_state.keep_unsettled(this()),
                None => {}
            }
        }
        if refusal.uncertain && is_named_create(call) {
            self.key_state.unanswered.add(call);
        }
        let extension = call.extension.as_deref().map(ExtensionCall::name);
        let failure = Failure { verb: call.verb, extension, object: call.object.clone(), refusal };
        // Deciding again from the state that was just proved stale would only repeat the mistake.
        let gone = failure.refusal.is_not_found(&call.object.key.name) && !progress.lacks_subresource;
        // A precondition that the plugin made up proves nothing about the cache.
        let is_stale = failure.is_stale() && (call.conditional || call.verb == Verb::Delete);
        if let Some(seen) = call.seen.as_ref().filter(|_| gone || is_stale) {
            let evidence = Some(SatisfiedBy::MovedOn(seen.version()));
            self.report.expectations.extend(expectations(self.snapshot, &call.object, None, evidence));
        }
        if failure.refusal.is_among(&call.options.tolerate) {
            return OutcomeState::Tolerated;
        }
        let notice = call.options.on_failure.as_ref().filter(|_| !failure.is_stale());
        let event = notice.and_then(|notice| self.event(call, notice, None, Some(failure.refusal.message())));
        self.report.events.extend(event);
        self.report.failures.push(failure);
        OutcomeState::Failed
    }

    fn event(&self, call: &Call, notice: &Notice, uid: Option<&str>, error: Option<&str>) -> Option<EventRecord> {
        // One pass, so that braces in a name or an error stay text.
        let pieces = clip(&notice.message, 2048).split("{name}");
        let pieces: Vec<_> =
            pieces.map(|piece| piece.replace("{error}", clip(error.unwrap_or_default(), 1024))).collect();
        let about = notice.about_object.then(|| call.object.clone());
        let mut event = EventRecord::new(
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
        let action = &self.actions[index];
        let ObjectRef { kind, key } = &action.call().filter(|_| action.id.is_some())?.object;
        let view = self.snapshot.readable(kind, key.namespace.as_deref()).ok();
        let fields = view.map_or(FieldSet::of([]).into(), |view| self.snapshot.views[view].field_set.clone());
        Some(object?.view(kind, &fields))
    }
}

fn is_named_create(call: &Call) -> bool {
    call.verb == Verb::Create && call.generate_name.is_none() && call.subresource.is_none() && call.extension.is_none()
}

/// Whether a 404 could be about the object or about its subresource. For a mere read, that matters only to a wait.
fn is_ambiguous_404(call: &Call, result: &Result<String, ApiError>) -> bool {
    call.subresource.is_some()
        && (call.verb != Verb::Get || call.seen.is_some())
        && result.as_ref().is_err_and(|refusal| refusal.is_not_found(&call.object.key.name))
}

/// The same for the same update, whichever version of the object it was based on.
fn update_print(call: &Call) -> u64 {
    let base = call.seen.as_ref().map(|seen| format!("\"{}\"", seen.version())).unwrap_or_default();
    let body = if base.is_empty() { call.body.to_string() } else { call.body.replace(&base, "") };
    fingerprint(&(&call.object, &call.subresource, body))
}

/// Applies that share a manager erase each other's fields, so each key has its own.
fn field_manager(snapshot: &Snapshot, verb: Verb) -> String {
    let plugin = &snapshot.plugin.name;
    if verb != Verb::Apply {
        return format!("trimtab/{plugin}");
    }
    let name = format!("trimtab/{plugin}/{}/{}", snapshot.controller_spec().name, snapshot.key);
    if name.len() <= MAX_FIELD_MANAGER {
        return name;
    }
    // FNV-1a, because this name is stored and must come out the same in every release.
    let hash = name
        .bytes()
        .fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
    format!("{}~{hash:016x}", clip(&name, MAX_FIELD_MANAGER - 17))
}

fn outcome(index: usize, action: &ValidatedAction, progress: ActionProgress) -> Outcome {
    let call = action.call();
    let object = call.map(|call| &call.object);
    let state = progress.state.unwrap_or(OutcomeState::Skipped);
    Outcome {
        index: index as u32,
        id: action.id.clone(),
        state,
        verb: call.map(|call| call.verb),
        api_version: object.map(|object| object.kind.api_version.clone()),
        kind: object.map(|object| object.kind.kind.clone()),
        namespace: object.and_then(|object| object.key.namespace.as_deref().map(str::to_owned)),
        name: object.map(|object| object.key.name.to_string()).filter(|name| !name.is_empty()),
        subresource: call.and_then(|call| call.subresource.clone()),
        status: progress.status.filter(|_| state != OutcomeState::Succeeded),
        object: progress.answer.and_then(|answer| RawValue::from_string(answer).ok()),
    }
}
