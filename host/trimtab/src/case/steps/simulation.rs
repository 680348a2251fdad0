//! The host's own coordinator and sandbox, on a clock that a case sets and over the objects that it holds.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use serde_json::{Value, json};
use trimtab_core::api::{ApiResource, Discovery, Inputs, Kind, Verdict};
use trimtab_core::cache::{Object, WatchEvent, WatchId};
use trimtab_core::coordinator::{Coordinator, ReconcileResult, WorkItem};
use trimtab_core::execute::{Execution, PlannedRequest, Reply};
use trimtab_core::json::FieldSet;
use trimtab_core::reconcile::{ClockAndSeed, ResolvedPlugin};
use trimtab_core::validate::{Constraints, ExtensionCall, validate};
use trimtab_manager::{guess_resource, named_kinds};
use trimtab_sandbox::{Component, LogLine, Run};

use super::storage::Storage;
use crate::case::schemas::kind_of;

/// Batches and first retries come due within this, although the plugin's clock stands still.
const SETTLE_TIME: Duration = Duration::from_secs(1);
/// How often one key may run before the plugin is taken never to settle.
const MAX_RUNS: usize = 100;

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Answer {
    /// A method and the start of a URL.
    call: String,
    status: Option<u16>,
    #[serde(default)]
    headers: BTreeMap<String, String>,
    /// Text, or any other value for its JSON.
    body: Option<Value>,
}

pub(super) struct Simulation<'a> {
    component: &'a Component,
    coordinator: Coordinator<()>,
    discovery: Discovery,
    watches: Vec<(WatchId, Arc<FieldSet>)>,
    now: Instant,
    clock: ClockAndSeed,
    pub storage: Storage<'a>,
    /// The latest first.
    pub answers: Vec<Answer>,
    /// The reasons of the Events, and each HTTP request's method and URL, since they were last taken.
    pub events: Vec<String>,
    pub calls: Vec<String>,
    /// Why each key whose last run failed is to be retried.
    pub failing: BTreeMap<String, String>,
    pub logs: Vec<LogLine>,
}

impl<'a> Simulation<'a> {
    /// Serves the kinds that the plugin names, those of the objects, and those of the `later` ones.
    pub fn new(
        component: &'a Component,
        plugin: ResolvedPlugin,
        storage: Storage<'a>,
        later: &[&Value],
        clock: ClockAndSeed,
    ) -> Result<Self> {
        let (mut coordinator, now, mut discovery) = (Coordinator::default(), Instant::now(), Discovery::default());
        let shown = storage.objects.values().chain(later.iter().copied());
        let shown = shown.map(|object| (kind_of(object), !object["metadata"]["namespace"].is_null()));
        let shown = shown.filter(|(kind, _)| !kind.concerns_members());
        let named = named_kinds(&plugin.manifest).into_iter().filter(|kind| kind.kind != "*");
        for (kind, namespaced) in named.map(|kind| (kind.clone(), guess_resource(&kind).namespaced)).chain(shown) {
            let (plural, namespaced) =
                (guess_resource(&kind).plural, storage.schemas.is_namespaced(&kind).unwrap_or(namespaced));
            let verbs = "create delete get list patch update watch".split(' ').map(String::from).collect();
            discovery.group_versions.insert(kind.api_version.clone(), false);
            discovery
                .resources
                .insert(kind, ApiResource { plural, namespaced, verbs, is_preferred: true, ..Default::default() });
        }
        coordinator.install(plugin.into(), (), None, now);
        coordinator.discover(Some(discovery.clone().into()), now);
        let (watches, answers, events, calls, failing, logs) = Default::default();
        let mut this = Self {
            component,
            coordinator,
            discovery,
            watches,
            now,
            clock,
            storage,
            answers,
            events,
            calls,
            failing,
            logs,
        };
        this.follow_demand().map(|()| this)
    }

    /// Watches what the plugin reads, as far as that can be reached.
    fn follow_demand(&mut self) -> Result<()> {
        let Self { coordinator, storage, watches, now, .. } = self;
        for (id, _) in watches.extract_if(.., |(id, _)| !storage.is_reachable(&id.collection.kind)) {
            coordinator.close_watch(&id, *now);
        }
        for (collection, demand) in coordinator.demand() {
            let kind = &collection.kind;
            if !storage.is_reachable(kind) || watches.iter().any(|(id, _)| id.collection == collection) {
                continue;
            }
            let known = self.discovery.resources.get(&kind.local()).map(|resource| resource.namespaced);
            let usual = storage.schemas.is_namespaced(kind).unwrap_or(guess_resource(kind).namespaced);
            let namespaced = *kind != Kind::of_clusters() && known.unwrap_or(usual);
            for namespace in demand.watches.into_iter().map(|it| it.filter(|_| namespaced)).collect::<BTreeSet<_>>() {
                let id = coordinator.open_watch(&collection, namespaced, namespace, *now);
                let listed = storage.objects.values().filter(|object| is_watched(&id, object));
                let listed = listed.map(|object| Object::parse(&object.to_string(), &demand.field_set));
                let listed = WatchEvent::Listed(listed.collect::<Result<_, _>>()?, storage.version);
                coordinator.handle(&id, [WatchEvent::Listing(demand.field_set.clone()), listed], *now);
                watches.push((id, demand.field_set.clone()));
            }
        }
        Ok(())
    }

    pub fn advance(&mut self, time: Duration) -> Result<()> {
        let ms = time.as_millis() as u64;
        (self.now, self.clock.now_ms, self.clock.monotonic_ms) =
            (self.now + time, self.clock.now_ms + ms, self.clock.monotonic_ms.saturating_add(ms));
        self.storage.now = timestamp(&self.clock)?;
        Ok(())
    }

    /// Runs the keys that come due first, once each, and carries out their plans.
    pub async fn reconcile(&mut self) -> Result<()> {
        ensure!(!self.round(self.now + SETTLE_TIME).await?.is_empty(), "no key is due");
        Ok(())
    }

    /// Goes on until no key is due.
    pub async fn settle(&mut self) -> Result<()> {
        let (until, mut runs) = (self.now + SETTLE_TIME, BTreeMap::<String, usize>::new());
        while let keys @ [_, ..] = &self.round(until).await?[..] {
            for key in keys {
                let count = runs.entry(key.clone()).or_default();
                *count += 1;
                ensure!(*count < MAX_RUNS, "the plugin never settles: {key} has run {MAX_RUNS} times");
            }
        }
        Ok(())
    }

    /// Returns the keys that ran.
    async fn round(&mut self, until: Instant) -> Result<Vec<String>> {
        self.deliver()?;
        let mut keys = Vec::new();
        while keys.is_empty()
            && let Some(due) = self.coordinator.next_due(self.now).filter(|due| *due <= until)
        {
            self.now = self.now.max(due);
            let clock = &mut self.clock;
            let items = self.coordinator.next_work(self.now, || {
                // Every reconcile has a seed of its own.
                let count = u64::from_le_bytes(std::array::from_fn(|place| clock.seed[place])).wrapping_add(1);
                clock.seed[..8].copy_from_slice(&count.to_le_bytes());
                *clock
            });
            for item in items {
                let key = format!("{} of the controller {}", item.snapshot.key(), item.snapshot.controller());
                self.run(item, &key).await.with_context(|| format!("cannot reconcile {key}"))?;
                keys.push(key);
            }
        }
        self.deliver()?;
        if let Some(slowed) = self.coordinator.take_slowed().pop() {
            bail!("the plugin never settles for {}: {}", slowed.key, slowed.cause);
        }
        Ok(keys)
    }

    async fn run(&mut self, WorkItem { snapshot, mut in_flight, .. }: WorkItem<()>, key: &str) -> Result<()> {
        let limits = snapshot.plugin.limits;
        let Run { result, inputs: mut snapshot, logs, .. } = self.component.reconcile(snapshot, &limits).await;
        self.logs = logs;
        let plan = validate(result?, &mut snapshot, &Constraints::default())?;
        self.coordinator.subscribe(&snapshot, &in_flight, true, self.now);
        let (verdict, requeue_after_ms) = (plan.verdict.clone(), plan.requeue_after_ms);
        let mut execution = Execution::new(plan, &snapshot, &mut in_flight.key_state);
        while let Some(request) = execution.next_request() {
            execution.reply(request.action, self.answer(&request)?);
        }
        let report = execution.finish();
        self.events.extend(report.events.iter().map(|event| event.reason.clone()));
        let retry = if let Verdict::Retry(cause) = verdict { Some(cause) } else { None };
        match report.failures.first().map(ToString::to_string).or(retry.clone()) {
            Some(cause) => self.failing.insert(key.to_owned(), cause),
            None => self.failing.remove(key),
        };
        let result = ReconcileResult { retry: retry.is_some(), requeue_after_ms, report, ..Default::default() };
        self.coordinator.finish(&snapshot, in_flight, result, self.now);
        Ok(())
    }

    fn answer(&mut self, request: &PlannedRequest) -> Result<Reply> {
        let body = match request.extension.as_deref() {
            None => self.storage.request(request)?,
            Some(ExtensionCall::Sync { .. }) => Ok(json!({})),
            Some(ExtensionCall::Http(http)) => {
                let call = format!("{} {}", http.method, http.url);
                let answer = self.answers.iter().find(|answer| call.starts_with(&answer.call));
                let answer = answer.with_context(|| format!("nothing answers {call}; add an `answer` step before"))?;
                self.calls.push(call);
                let body =
                    answer.body.as_ref().map(|body| body.as_str().map_or_else(|| body.to_string(), str::to_owned));
                let headers = BTreeMap::from_iter(answer.headers.iter().map(|(name, it)| (name.to_lowercase(), it)));
                Ok(
                    json!({"status": answer.status.unwrap_or(200), "headers": headers, "body": body.unwrap_or_default()}),
                )
            }
            Some(other) => bail!("steps cannot answer `{}`; test that in a case with `outcomes`", other.name()),
        };
        Ok(body.map_or_else(Reply::from, |body| Reply::Answer(200, body.to_string())))
    }

    /// Has the watches deliver every change so far.
    fn deliver(&mut self) -> Result<()> {
        let changes = std::mem::take(&mut self.storage.changes);
        for (id, fields) in &self.watches {
            let parse = |object: &Value| Object::parse(&object.to_string(), fields);
            let mut events = Vec::new();
            for (old, new) in &changes {
                match [old, new].map(|state| state.as_ref().filter(|object| is_watched(id, object))) {
                    [_, Some(new)] => events.push(WatchEvent::Applied(parse(new)?)),
                    [Some(old), None] => events.push(WatchEvent::Deleted(parse(new.as_ref().unwrap_or(old))?)),
                    [None, None] => {}
                }
            }
            self.coordinator.handle(
                id,
                events.into_iter().chain([WatchEvent::Bookmark(self.storage.version)]),
                self.now,
            );
        }
        self.follow_demand()
    }
}

fn is_watched(WatchId { collection, namespace, .. }: &WatchId, object: &Value) -> bool {
    kind_of(object) == collection.kind
        && namespace.as_ref().is_none_or(|name| object["metadata"]["namespace"] == **name)
        && collection.takes(&object.to_string())
}

pub(super) fn timestamp(clock: &ClockAndSeed) -> Result<String> {
    Ok(jiff::Timestamp::from_second((clock.now_ms / 1000) as i64)?.to_string())
}
