//! A coordinator with one plugin, whose controller targets Widgets and reads their Parts.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use trimtab_core::api::{
    Action, Effect, Grant, Inputs, Key, Kind, Limits, ObjectRef, Operator, Plan, Query, Request, Requirement, Verb,
    parse_manifest,
};
use trimtab_core::api::{ApiResource, Discovery};
use trimtab_core::cache::{Compressor, Object, WatchEvent, WatchId};
use trimtab_core::coordinator::{Coordinator, ReconcileResult, WorkItem};
use trimtab_core::execute::{Execution, PlannedRequest, Reply, Report};
use trimtab_core::reconcile::{ClockAndSeed, ResolvedPlugin, Snapshot};
use trimtab_core::validate::{Constraints, ValidatedPlan, validate};

pub type Work = WorkItem<()>;

pub const CLOCK: ClockAndSeed = ClockAndSeed { now_ms: 1_700_000_000_000, monotonic_ms: 0, seed: [7; 32] };

pub struct Harness {
    pub state: Coordinator<()>,
    pub now: Instant,
    /// The API server's latest resourceVersion.
    pub version: u128,
    watches: HashMap<Kind, WatchId>,
}

pub fn kind(name: &str) -> Kind {
    Kind::new("example.com/v1", name)
}

pub fn discovery(kind_names: &[&str]) -> Discovery {
    let resource = |name: &&str| {
        let verbs = ["list", "watch"].map(String::from).to_vec();
        (kind(name), ApiResource { namespaced: *name != "Region", verbs, is_preferred: true, ..ApiResource::default() })
    };
    Discovery { resources: kind_names.iter().map(resource).collect(), ..Discovery::default() }
}

pub fn extension(name: &str, argument: Value) -> Plan {
    let action = action(Effect::Extension(name.into(), argument.to_string()), &[]);
    Plan { actions: vec![Action { id: Some("it".into()), ..action }], ..Plan::default() }
}

/// Why a manifest cannot be used.
pub fn flaw(manifest: &Value) -> String {
    let manifest = parse_manifest(&manifest.to_string()).unwrap();
    let grant = Grant::asked_by(&manifest);
    ResolvedPlugin::new("x", manifest, grant, "{}".into(), Limits::default()).unwrap_err().to_string()
}

pub fn reference(kind_name: &str, name: &str) -> ObjectRef {
    ObjectRef { kind: kind(kind_name), key: Key::new(Some("ns"), name) }
}

pub fn manifest() -> Value {
    let all = ["get", "create", "update", "patch", "delete"];
    json!({
        "manifestVersion": 1, "name": "widgets", "version": "1",
        "reads": [
            {"apiVersion": "example.com/v1", "kind": "Widget"},
            {"apiVersion": "example.com/v1", "kind": "Part", "fields": ["spec.size", "spec.slots.id", "spec.tags"]},
        ],
        "writes": [
            {"apiVersion": "example.com/v1", "kind": "Part", "verbs": all},
            {"apiVersion": "example.com/v1", "kind": "Widget", "verbs": ["get", "patch", "update"]},
            {"apiVersion": "example.com/v1", "kind": "Widget", "subresource": "status", "verbs": ["patch", "update"]},
            {"apiVersion": "example.com/v1", "kind": "Part", "subresource": "eviction", "verbs": ["create"]},
            {"apiVersion": "example.com/v1", "kind": "Gauge", "subresource": "status", "verbs": ["patch"]},
            {"apiVersion": "v1", "kind": "Secret", "verbs": ["create", "patch"]},
        ],
        "controllers": [{"name": "widget", "target": {"apiVersion": "example.com/v1", "kind": "Widget"}}],
    })
}

pub fn resolved(manifest: &Value, namespaces: Option<&[&str]>) -> Arc<ResolvedPlugin> {
    resolved_within(manifest, namespaces, Limits::default())
}

pub fn resolved_within(manifest: &Value, namespaces: Option<&[&str]>, limits: Limits) -> Arc<ResolvedPlugin> {
    let manifest = parse_manifest(&manifest.to_string()).unwrap();
    let namespaces = namespaces.map(|names| names.iter().map(|name| name.to_string()).collect());
    let grant = Grant { namespaces, ..Grant::asked_by(&manifest) };
    Arc::new(ResolvedPlugin::new(&manifest.name.clone(), manifest, grant, "{}".into(), limits).unwrap())
}

/// An object in `ns`, with the label `of=w` and the uid `uid-NAME`.
pub fn object(kind: &str, name: &str, spec: Value) -> Value {
    let metadata = json!({"name": name, "namespace": "ns", "uid": format!("uid-{name}"), "labels": {"of": "w"}});
    json!({"apiVersion": "example.com/v1", "kind": kind, "metadata": metadata, "spec": spec})
}

pub fn part(name: &str, size: u32) -> Value {
    object("Part", name, json!({"size": size, "colour": "red"}))
}

pub fn one_of(key: &str, value: &str) -> Requirement {
    Requirement { key: key.into(), operator: Operator::OneOf, values: vec![value.into()] }
}

pub fn parts(work: &mut Work) -> Vec<Value> {
    let query = Query { namespace: Some("ns".into()), labels: vec![one_of("of", "w")], fields: vec![] };
    work.snapshot.select(kind("Part"), query).unwrap().iter().map(|json| serde_json::from_str(json).unwrap()).collect()
}

pub fn request(verb: Verb, object: ObjectRef, body: Value) -> Request {
    let body = if body.is_null() { String::new() } else { body.to_string() };
    Request { verb, object, subresource: None, body, options: String::new() }
}

pub fn on(subresource: &str, request: Request) -> Request {
    Request { subresource: Some(subresource.into()), ..request }
}

pub fn generated_part() -> Request {
    request(Verb::Create, reference("Part", ""), json!({"metadata": {"generateName": "w-", "labels": {"of": "w"}}}))
}

pub fn action(effect: Effect, after: &[u32]) -> Action {
    Action { effect, after: after.to_vec(), id: None }
}

pub fn plan(requests: impl IntoIterator<Item = Request>) -> Plan {
    Plan {
        actions: requests.into_iter().map(|request| action(Effect::Request(request), &[])).collect(),
        ..Plan::default()
    }
}

pub fn stored(version: u128) -> Reply {
    Reply::Answer(200, json!({"metadata": {"name": "x", "resourceVersion": version.to_string()}}).to_string())
}

pub fn refused(code: u16, reason: &str) -> Reply {
    Reply::Answer(code, json!({"kind": "Status", "reason": reason, "message": format!("it is {reason}")}).to_string())
}

pub fn body(request: &PlannedRequest) -> Value {
    serde_json::from_slice(&request.body).unwrap()
}

/// Validates a plan with no cluster and with full budgets.
pub fn check(plan: Plan, snapshot: &mut Snapshot) -> Result<ValidatedPlan, String> {
    validate(plan, snapshot, &Constraints::default()).map_err(|denial| denial.to_string())
}

/// Checks and carries out a plan. Returns the requests in the batches that were out together.
pub fn execute(
    work: &mut Work,
    plan: Plan,
    mut server: impl FnMut(&PlannedRequest) -> Reply,
) -> (Vec<Vec<PlannedRequest>>, Report) {
    let checked = check(plan, &mut work.snapshot).unwrap();
    let mut execution = Execution::new(checked, &work.snapshot, &mut work.in_flight.key_state);
    let mut batches = Vec::new();
    loop {
        let batch: Vec<_> = std::iter::from_fn(|| execution.next_request()).collect();
        if batch.is_empty() {
            return (batches, execution.finish());
        }
        batch.iter().for_each(|request| execution.reply(request.action, server(request)));
        batches.push(batch);
    }
}

impl Harness {
    /// With the Widget `w` and these Parts, synced.
    pub fn new(parts: &[Value]) -> Self {
        Self::with(resolved(&manifest(), None), parts)
    }

    pub fn with(plugin: Arc<ResolvedPlugin>, parts: &[Value]) -> Self {
        let mut harness = Self::unsynced(plugin);
        harness.list("Widget", &[object("Widget", "w", json!({}))]);
        harness.list("Part", parts);
        harness
    }

    pub fn unsynced(plugin: Arc<ResolvedPlugin>) -> Self {
        let (mut state, now) = (Coordinator::default(), Instant::now());
        state.install(plugin, (), None, now);
        let watches =
            ["Widget", "Part"].map(|name| (kind(name), state.open_watch(&kind(name).into(), true, None, now)));
        Self { state, now, version: 100, watches: watches.into() }
    }

    /// With no watch yet.
    pub fn bare(plugin: Arc<ResolvedPlugin>) -> Self {
        let (mut state, now) = (Coordinator::default(), Instant::now());
        state.install(plugin, (), None, now);
        Self { state, now, version: 100, watches: HashMap::new() }
    }

    /// Discovery comes to have these kinds, and the watches follow the demand. Only `Region` is cluster-scoped.
    pub fn serve(&mut self, kind_names: &[&str]) {
        self.state.discover(Some(discovery(kind_names).into()), self.now);
        let demand = self.state.demand();
        for (_, id) in self.watches.extract_if(|_, id| !demand.contains_key(&id.collection)) {
            self.state.close_watch(&id, self.now);
        }
        for (collection, demand) in demand {
            let (namespaced, namespace) = (collection.kind.kind != "Region", demand.watches.first().cloned().flatten());
            let open = || self.state.open_watch(&collection, namespaced, namespace, self.now);
            self.watches.entry(collection.kind.clone()).or_insert_with(open);
        }
    }

    fn fields(&self, kind_name: &str) -> Arc<trimtab_core::json::FieldSet> {
        self.state.demand()[&self.watch(kind_name).collection].field_set.clone()
    }

    pub fn pass(&mut self, time: Duration) {
        self.now += time;
    }

    /// Lets enough time pass that the next change is not folded into a burst.
    pub fn calm_down(&mut self) {
        self.pass(Duration::from_millis(200));
    }

    pub fn watch(&self, kind_name: &str) -> WatchId {
        self.watches[&kind(kind_name)].clone()
    }

    /// Opens another watch of a kind, to which all its events go from now on. Returns the one that had it before.
    pub fn open(&mut self, kind_name: &str, namespace: Option<&str>) -> WatchId {
        let id = self.state.open_watch(&kind(kind_name).into(), true, namespace.map(str::to_owned), self.now);
        self.switch_to(id)
    }

    pub fn switch_to(&mut self, id: WatchId) -> WatchId {
        self.watches.insert(id.collection.kind.clone(), id).unwrap()
    }

    pub fn tell(&mut self, kind_name: &str, event: WatchEvent) {
        self.state.handle(&self.watch(kind_name), [event], self.now);
    }

    pub fn begin_list(&mut self, kind_name: &str) {
        self.pass(Duration::from_nanos(1));
        self.tell(kind_name, WatchEvent::Listing(self.fields(kind_name)));
    }

    pub fn list(&mut self, kind_name: &str, objects: &[Value]) {
        self.begin_list(kind_name);
        let objects = objects.iter().map(|object| self.prune(object, self.version)).collect();
        self.tell(kind_name, WatchEvent::Listed(objects, self.version));
    }

    pub fn prune(&self, object: &Value, version: u128) -> Object {
        let mut object = object.clone();
        object["metadata"]["resourceVersion"] = version.to_string().into();
        let field_set = &self.fields(object["kind"].as_str().unwrap());
        // As in a reflector, so that the longer tests work on compressed objects.
        thread_local!(static COMPRESSOR: RefCell<Compressor> = RefCell::default());
        let object = Object::parse(&object.to_string(), field_set).unwrap();
        COMPRESSOR.with_borrow_mut(|compressor| object.compressed(compressor))
    }

    /// The watch delivers this object at the next resourceVersion.
    pub fn put(&mut self, object: &Value) {
        self.version += 1;
        self.tell(object["kind"].as_str().unwrap(), WatchEvent::Applied(self.prune(object, self.version)));
    }

    pub fn remove(&mut self, object: &Value) {
        self.version += 1;
        self.tell(object["kind"].as_str().unwrap(), WatchEvent::Deleted(self.prune(object, self.version)));
    }

    pub fn due(&mut self) -> Vec<Work> {
        self.state.next_work(self.now, || CLOCK)
    }

    #[track_caller]
    pub fn take(&mut self) -> Work {
        let mut due = self.due();
        assert_eq!(due.len(), 1, "exactly one key should be due");
        due.remove(0)
    }

    #[track_caller]
    pub fn assert_idle(&mut self) {
        assert_eq!(self.due().len(), 0, "no key should be due");
    }

    pub fn conclude(&mut self, work: Work, report: Report) {
        self.state.subscribe(&work.snapshot, &work.in_flight, true, self.now);
        self.state.finish(
            &work.snapshot,
            work.in_flight,
            ReconcileResult { report, ..ReconcileResult::default() },
            self.now,
        );
    }

    /// Runs the due key: it reads its Parts and carries out the plan. Returns the requests.
    #[track_caller]
    pub fn run(&mut self, plan: Plan, server: impl FnMut(&PlannedRequest) -> Reply) -> Vec<PlannedRequest> {
        let mut work = self.take();
        parts(&mut work);
        let (batches, report) = execute(&mut work, plan, server);
        self.conclude(work, report);
        batches.concat()
    }

    #[track_caller]
    pub fn run_idle(&mut self) {
        self.run(Plan::default(), |_| unreachable!());
    }

    /// Someone else changes the Widget.
    pub fn poke(&mut self) {
        self.put(&object("Widget", "w", json!({"poked": self.version.to_string()})));
    }
}
