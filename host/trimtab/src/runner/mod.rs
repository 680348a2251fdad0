//! One key's turn: the guest, the check, the actions.

mod applier;
mod journal;

use std::sync::Arc;
use std::time::Instant;

use tracing::{Instrument, debug, error_span};
use trimtab_core::check::check;
use trimtab_core::coordinator::{Assignment, Conclusion};
use trimtab_core::inputs::Inputs;
use trimtab_core::limits::Limits;
use trimtab_core::plan::Verdict;
use trimtab_sandbox::{Component, Run};

use self::applier::Applier;
use self::journal::Journal;
use crate::api::{Api, Rate};
use crate::hub::Hub;
use crate::logging::one_line;
use crate::recorder::Recorder;

/// What it takes to run one version of a plugin.
pub struct Runner {
    component: Component,
    applier: Applier,
    journal: Journal,
    recorder: Arc<Recorder>,
}

impl Runner {
    /// `rate` is the operator's limit for every plugin; the plugin's own limit applies too.
    pub fn new(component: Component, limits: &Limits, api: Arc<Api>, rate: Rate, recorder: Arc<Recorder>) -> Self {
        let own = Rate { per_second: limits.requests_per_second.into(), burst: limits.requests_per_second };
        Self { component, applier: Applier::new(api, [rate, own]), journal: Journal::default(), recorder }
    }
}

/// Runs an assignment to its end.
pub async fn take_turn(hub: &Hub, assignment: Assignment<Arc<Runner>>) {
    let snapshot = &assignment.snapshot;
    // At the highest level, so that every line of the turn has these whatever the verbosity.
    let span = error_span!("reconcile", plugin = %snapshot.contract.name, controller = %snapshot.controller(), key = %one_line(&snapshot.key().to_string()));
    reconcile(hub, assignment).instrument(span).await;
}

async fn reconcile(hub: &Hub, Assignment { payload: runner, snapshot, mut turn }: Assignment<Arc<Runner>>) {
    let limits = snapshot.contract.limits;
    let Run { result, inputs: mut snapshot, logs, log_bytes_dropped, elapsed, .. } =
        runner.component.reconcile(snapshot, &limits).await;
    runner.journal.guest_lines(&logs, log_bytes_dropped);

    let completed = result.is_ok();
    let plan = match result {
        Ok(plan) => check(plan, &mut snapshot).map_err(|cause| format!("the plan was refused: {cause}")),
        Err(fault) => Err(format!("the plugin failed: {fault}")),
    };
    hub.read(|state| state.subscribe(&snapshot, &turn, completed, Instant::now()));
    let plan = match plan {
        Ok(plan) => runner.applier.locate(&plan).await.map(|resources| (plan, resources)),
        Err(cause) => Err(cause),
    };

    let mut conclusion = Conclusion { cost: elapsed, ..Conclusion::default() };
    match plan {
        Ok((plan, resources)) => {
            match &plan.verdict {
                Verdict::Done => {}
                Verdict::Retry(cause) => runner.journal.problem(&format!("to be retried: {cause}")),
                Verdict::Terminal(cause) => {
                    runner.journal.problem(&format!("given up until something changes: {cause}"))
                }
            }
            conclusion.retry = matches!(plan.verdict, Verdict::Retry(_));
            conclusion.requeue_after_ms = plan.requeue_after_ms;
            conclusion.report = runner.applier.apply(plan, &resources, &snapshot, &mut turn.memory).await;
            runner.journal.failures(&conclusion.report.failures);
            runner.recorder.record(std::mem::take(&mut conclusion.report.events));
        }
        Err(cause) => {
            runner.journal.problem(&cause);
            conclusion.retry = true;
        }
    }
    debug!(?elapsed, "reconciled");
    hub.update(|state| state.finish(&snapshot, turn, conclusion, Instant::now()));
}
