//! One reconcile: evaluate, validate, subscribe, execute, finish.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use tracing::{Instrument, debug};
use trimtab_core::api::Inputs;
use trimtab_core::api::{Effect, Plan, abridge};
use trimtab_core::controller::LastRun;
use trimtab_core::coordinator::{Coordinator, InFlight, ReconcileResult, WorkItem};
use trimtab_core::execute::{KeyState, WriteState};
use trimtab_core::reconcile::{EventRecord, Snapshot};
use trimtab_core::validate::{Constraints, Denial, ValidatedPlan, written_kinds};
use trimtab_sandbox::{Fault, Run};

use crate::metrics::Overrun;
use crate::observers::FailedReconcile;
use crate::reconciler::{Reconciler, reconcile_span};
use crate::record::{Executed, ReconcileError, ReconcileRecord};
use crate::shared::SharedState;
use crate::standby::{StandbyVersion, validate_aside};

const NO_ROOM_FOR_MEMO: &str = "the key's memo and outcomes were dropped, since those of all keys pass their half of \
                                limits.retainedMiB; keep less, or raise that";

const NO_ROOM_FOR_SERIES: &str =
    "values of metrics were dropped, since the plugin has reached limits.series; use fewer labels, or raise that";

/// A key that is due, with the same moment as the plugin's other versions would see it.
pub(crate) struct Reconcile {
    item: WorkItem<Arc<Reconciler>>,
    for_candidate: Option<Snapshot>,
    for_fallback: Option<(StandbyVersion, Snapshot)>,
}

impl Reconcile {
    /// Call this under the lock that made the work item.
    pub fn new(coordinator: &Coordinator<Arc<Reconciler>>, item: WorkItem<Arc<Reconciler>>) -> Self {
        let WorkItem { payload: reconciler, snapshot, .. } = &item;
        let snapshot_for = |version: &StandbyVersion| coordinator.snapshot_for(&version.plugin, snapshot);
        let for_candidate = reconciler.candidate.as_ref().and_then(|candidate| snapshot_for(&candidate.version));
        let fallback = reconciler.rollback.fallback.lock().clone();
        let for_fallback = fallback.and_then(|version| snapshot_for(&version).map(|snapshot| (version, snapshot)));
        Self { item, for_candidate, for_fallback }
    }

    /// Runs it to its end.
    pub async fn run(self, state: &SharedState<Arc<Reconciler>>) {
        let snapshot = &self.item.snapshot;
        let span = reconcile_span(&snapshot.plugin.name, snapshot.controller(), snapshot.key());
        self.run_steps(state).instrument(span).await;
    }

    async fn run_steps(self, state: &SharedState<Arc<Reconciler>>) {
        let (WorkItem { payload: reconciler, snapshot, mut in_flight }, started) = (self.item, Instant::now());

        let Run { result: evaluated, inputs: mut snapshot, elapsed, cpu, memory_bytes, .. } =
            evaluate(&reconciler, snapshot).await;
        let (is_complete, actions) = (evaluated.is_ok(), evaluated.as_ref().map(Plan::outline).unwrap_or_default());
        let is_observed = reconciler.shadow.is_some() || reconciler.candidate.is_some();
        let plan = evaluated.as_ref().ok().filter(|_| is_observed).cloned();

        let validated = match evaluated {
            Ok(plan) => validate(&reconciler, plan, &mut snapshot, &in_flight).await.map_err(ReconcileError::from),
            Err(fault) => Err(fault.into()),
        };

        let is_subscribed = state.lock().subscribe(&snapshot, &in_flight, is_complete, Instant::now());

        let is_checked = validated.is_ok();
        let is_sent = reconciler.shadow.is_none()
            || plan.as_ref().is_some_and(|plan| is_checked && is_sent_in_shadow(plan, reconciler.reads_in_shadow));
        let result = match validated {
            Ok(plan) => Ok(execute(&reconciler, state, plan, is_sent, &snapshot, &mut in_flight.key_state).await),
            Err(error) => Err(error),
        };

        let record = ReconcileRecord {
            snapshot: &snapshot,
            // Comparing parses a plan's bodies, which is safe only once they have been checked.
            plan: plan.filter(|_| !result.as_ref().is_err_and(ReconcileError::is_reproducible)),
            result,
            queued: in_flight.delay,
            in_guest: elapsed,
            guest_cpu: cpu,
            in_all: started.elapsed(),
            guest_memory_bytes: memory_bytes,
        };
        observe(&reconciler, &record, self.for_candidate, self.for_fallback).await;
        finish(&reconciler, state, record, in_flight, actions, is_subscribed);
    }
}

/// Without the answers to its reads over HTTP, a plugin would never get to the writes that a shadow run is to show.
fn is_sent_in_shadow(plan: &Plan, sends_all_reads: bool) -> bool {
    let mut effects = plan.actions.iter().map(|action| &action.effect);
    (sends_all_reads || effects.clone().any(Effect::is_http)) && !effects.any(Effect::is_write)
}

/// Runs the guest.
async fn evaluate(reconciler: &Reconciler, snapshot: Snapshot) -> Run<Snapshot> {
    let limits = snapshot.plugin.limits;
    let run = reconciler.component.reconcile_in_place(snapshot, &limits).await;
    // At once, since the plan may take minutes.
    reconciler.log.guest_lines(&run.logs);
    if let bytes @ 1.. = run.log_bytes_dropped {
        let message = format!("the plugin passed the log limit of one reconcile, and {bytes} bytes were dropped");
        reconciler.overrun(run.inputs.key(), Overrun::Log, &message);
    }
    run
}

/// Gathers what the plan is held against, and has core judge it. A shadow run spends none of the deletion budget.
async fn validate(
    Reconciler { executor, shadow, .. }: &Reconciler,
    plan: Plan,
    snapshot: &mut Snapshot,
    in_flight: &InFlight,
) -> Result<ValidatedPlan, Denial> {
    let mut discovery = HashMap::new();
    for kind in written_kinds(&plan, &snapshot.plugin) {
        // A member that does not answer fails its own actions, and not the plan.
        if kind.cluster().is_some() {
            continue;
        }
        discovery.insert(kind.clone(), executor.client.resolve(kind).await.map(|resource| resource.namespaced));
    }
    let deletions = shadow.is_none().then(|| (&*executor.deletions, Instant::now()));
    validate_aside(plan, snapshot, &Constraints { discovery, other_reads: in_flight.other_reads, deletions })
}

/// Sends the plan's requests if it is to, and records its Events and metrics unless this is a shadow run.
async fn execute(
    reconciler: &Reconciler,
    state: &SharedState<Arc<Reconciler>>,
    plan: ValidatedPlan,
    is_sent: bool,
    snapshot: &Snapshot,
    key_state: &mut KeyState,
) -> Executed {
    let (verdict, requeue_after_ms, events_dropped) =
        (plan.verdict.clone(), plan.requeue_after_ms, plan.events_dropped);
    let (mut report, is_cut_short) =
        if is_sent { reconciler.executor.execute(plan, snapshot, key_state, state).await } else { Default::default() };
    let events = std::mem::take(&mut report.events);
    if reconciler.shadow.is_none() {
        reconciler.events.record(events);
        if let Some(samples) = report.samples.take().filter(|_| !snapshot.plugin.manifest.metrics.is_empty())
            && state.lock().record_samples(snapshot, samples) > 0
        {
            reconciler.overrun(snapshot.key(), Overrun::Series, NO_ROOM_FOR_SERIES);
        }
    }
    let is_leading = reconciler.executor.client.is_open();
    Executed { verdict, requeue_after_ms, events_dropped, report, is_cut_short, is_leading }
}

async fn observe(
    reconciler: &Reconciler,
    record: &ReconcileRecord<'_>,
    for_candidate: Option<Snapshot>,
    for_fallback: Option<(StandbyVersion, Snapshot)>,
) {
    let Reconciler { component, metrics, log, failures, shadow, candidate, rollback, .. } = reconciler;
    metrics.observe(record);
    log.observe(record);
    if let (Err(ReconcileError::Fault(fault)), None) = (&record.result, shadow) {
        reconciler.events.record(Vec::from_iter(failure_event(record.snapshot, fault)));
    }
    if record.result.is_err() {
        let failure = FailedReconcile::new(component.clone(), record.snapshot);
        failures.lock().add(failure);
    }
    if let Some(writes) = shadow.as_ref().and_then(|shadow| shadow.lock().observe(record, reconciler.reads_in_shadow)) {
        log.would(&writes);
    }
    if let Some(candidate) = candidate {
        candidate.observe(record, for_candidate);
    }
    if let Some((fallback, snapshot)) = for_fallback {
        rollback.observe(record, component, &fallback, snapshot).await;
    }
}

/// More people can read Events than the host's log, so words that could hold a secret stay out.
fn failure_event(snapshot: &Snapshot, fault: &Fault) -> Option<EventRecord> {
    let cause = match snapshot.plugin.handles_secrets() {
        true => format!("{}; `trimtab explain` has the details", fault.kind.name()),
        false => fault.to_string(),
    };
    EventRecord::of_host(snapshot, "PluginFailed", &format!("The plugin {} failed: {cause}", snapshot.plugin.name))
}

/// Hands the key back. Without subscriptions nothing would wake it, so it is retried.
fn finish(
    reconciler: &Reconciler,
    state: &SharedState<Arc<Reconciler>>,
    record: ReconcileRecord,
    in_flight: InFlight,
    actions: Vec<String>,
    is_subscribed: bool,
) {
    let (retry, problem) = (record.must_retry() || !is_subscribed, record.problem());
    let ReconcileRecord { snapshot, result, in_guest: cost, .. } = record;
    let (requeue_after_ms, mut report) = result.map(|done| (done.requeue_after_ms, done.report)).unwrap_or_default();
    let (at_ms, digest, failed) = (snapshot.now_ms(), reconciler.digest.clone(), report.failures.len());
    let ineffective = report.writes.iter().filter(|write| write.state != WriteState::Sent);
    let mut writes = abridge(&Vec::from_iter(ineffective.map(|write| format!("{write}: {}", write.state))));
    writes.extend((reconciler.shadow.is_some() && !actions.is_empty()).then(|| "not sent, in shadow mode".to_owned()));
    reconciler.history.add(snapshot, &reconciler.cluster, &digest, std::mem::take(&mut report.writes));
    let last_run = LastRun { at_ms, digest, actions, writes, failed, problem };
    debug!(elapsed = ?cost, "reconciled");
    let result = ReconcileResult { retry, requeue_after_ms, cost, report, last_run };
    if !state.update(|coordinator| coordinator.finish(snapshot, in_flight, result, Instant::now())) {
        reconciler.overrun(snapshot.key(), Overrun::Retained, NO_ROOM_FOR_MEMO);
    }
    reconciler.observed.notify_one();
}
