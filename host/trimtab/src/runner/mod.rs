//! One key's turn: the guest, the check, the actions.

mod applier;
mod incidents;
mod journal;
mod shadow;
mod understudy;

use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Instant;

use tracing::{Instrument, debug, error_span};
use trimtab_core::check::{Checked, check};
use trimtab_core::coordinator::{Assignment, Conclusion, Slowed};
use trimtab_core::inputs::Inputs;
use trimtab_core::insight::LastRun;
use trimtab_core::limits::Limits;
use trimtab_core::memory::Memory;
use trimtab_core::names::clip;
use trimtab_core::plan::{Plan, Verdict};
use trimtab_core::recording::Recording;
use trimtab_core::snapshot::Snapshot;
use trimtab_sandbox::{Component, FaultKind, Run};

use self::applier::Applier;
pub use self::incidents::{Incident, Incidents};
use self::journal::Journal;
pub use self::shadow::Shadowed;
use self::understudy::Candidate;
pub use self::understudy::{Comparison, Understudy};
use crate::api::{Api, Channel, Rate, Throttle};
use crate::election::Fence;
use crate::hub::{Hub, State, lock};
use crate::logging::one_line;
use crate::metrics::{Meters, Outcome, Times};
use crate::recorder::Recorder;

/// A starved machine can make any version late once, so time-outs count against one only in numbers.
const LATE_RUNS_FOR_ROLLBACK: u32 = 3;

/// What a [`Runner`] is made from.
pub struct Setup {
    pub component: Component,
    pub limits: Limits,
    pub api: Arc<Api>,
    /// The operator's limit for every plugin; the plugin's own applies too.
    pub rate: Rate,
    /// The user to make requests as.
    pub user: Option<String>,
    pub fence: Arc<Fence>,
    pub meters: Arc<Meters>,
    pub shadow: bool,
    pub candidate: Option<Understudy>,
}

/// What it takes to run one version of a plugin.
pub struct Runner {
    pub component: Component,
    digest: Arc<str>,
    applier: Applier,
    journal: Journal,
    recorder: Arc<Recorder>,
    shadow: Option<Mutex<Shadowed>>,
    candidate: Option<Arc<Candidate>>,
    fallback: Mutex<Option<Understudy>>,
    late_runs: AtomicU32,
    regression: OnceLock<String>,
}

/// An assignment, with the same moment as the plugin's other versions would see it.
pub struct Turn {
    assignment: Assignment<Arc<Runner>>,
    for_candidate: Option<Snapshot>,
    for_fallback: Option<(Understudy, Snapshot)>,
}

impl Runner {
    pub fn new(Setup { component, limits, api, rate, user, fence, meters, shadow, candidate }: Setup) -> Self {
        let rates = [rate, Rate { per_second: limits.requests_per_second.into(), burst: limits.requests_per_second }];
        // Events have a channel of their own, so that they never delay a plan.
        let channel = || Channel::new(api.clone(), fence.clone(), Throttle::new(rates), user.clone());
        Self {
            digest: component.digest().into(),
            component,
            recorder: Recorder::new(channel()),
            applier: Applier { channel: channel(), meters },
            journal: Journal::default(),
            shadow: shadow.then(Mutex::default),
            candidate: candidate.map(|understudy| Arc::new(Candidate::new(understudy))),
            fallback: Mutex::default(),
            late_runs: AtomicU32::new(0),
            regression: OnceLock::new(),
        }
    }

    /// Sets the version that is tried on the snapshots that this one fails on.
    pub fn set_fallback(&self, fallback: Option<Understudy>) {
        *lock(&self.fallback) = fallback;
    }

    /// How this version failed on a snapshot that its fallback handled, if it has.
    pub fn regression(&self) -> Option<String> {
        self.regression.get().cloned()
    }

    /// In shadow mode, what it would have done.
    pub fn shadowed(&self) -> Option<Shadowed> {
        self.shadow.as_ref().map(|shadow| lock(shadow).clone())
    }

    /// How its candidate compares, if it has one.
    pub fn comparison(&self) -> Option<Comparison> {
        self.candidate.as_ref().map(|candidate| lock(&candidate.comparison).clone())
    }

    /// The latest thing that went wrong with one of its keys.
    pub fn last_problem(&self) -> Option<String> {
        self.journal.last_problem()
    }

    /// Reports a key that does not converge.
    pub fn slowed(&self, slowed: &Slowed) {
        let Slowed { plugin, controller, key, .. } = slowed;
        let _span = error_span!("reconcile", %plugin, %controller, key = %one_line(&key.to_string())).entered();
        self.applier.meters.slowed.inc();
        self.journal.slowed(slowed);
    }

    async fn carry_out(&self, plan: Checked, snapshot: &Snapshot, memory: &mut Memory) -> Result<Conclusion, String> {
        self.applier.check(&plan).await?;
        let problem = match &plan.verdict {
            Verdict::Done => None,
            Verdict::Retry(cause) => Some(format!("to be retried: {cause}")),
            Verdict::Terminal(cause) => Some(format!("given up until something changes: {cause}")),
        };
        let (retry, requeue_after_ms) = (matches!(plan.verdict, Verdict::Retry(_)), plan.requeue_after_ms);
        let mut conclusion = Conclusion { retry, requeue_after_ms, ..Conclusion::default() };
        conclusion.last_run.problem = problem;
        if self.shadow.is_none() {
            conclusion.report = self.applier.apply(plan, snapshot, memory).await;
            if self.applier.channel.fence.is_open() {
                self.journal.failures(snapshot.key(), &conclusion.report.failures);
            }
            self.recorder.record(std::mem::take(&mut conclusion.report.events));
        }
        Ok(conclusion)
    }

    async fn blame(&self, (fallback, snapshot): (Understudy, Snapshot), cause: &str, was_late: bool) {
        let key = snapshot.key().to_string();
        if self.regression.get().is_none()
            && fallback.rehearse(snapshot).await.is_ok()
            && (!was_late || self.late_runs.fetch_add(1, Ordering::Relaxed) + 1 >= LATE_RUNS_FOR_ROLLBACK)
        {
            let digest = self.component.digest();
            let _ = self.regression.set(format!("{digest} cannot handle {key}, and its predecessor can: {cause}"));
        }
    }
}

impl Turn {
    /// Call this under the lock that made the assignment.
    pub fn new(state: &State, assignment: Assignment<Arc<Runner>>) -> Self {
        let Assignment { payload: runner, snapshot, .. } = &assignment;
        let view = |understudy: &Understudy| state.snapshot_for(&understudy.contract, snapshot);
        let for_candidate = runner.candidate.as_ref().and_then(|candidate| view(&candidate.understudy));
        let for_fallback =
            lock(&runner.fallback).as_ref().and_then(|fallback| Some((fallback.clone(), view(fallback)?)));
        Self { assignment, for_candidate, for_fallback }
    }

    /// Runs it to its end.
    pub async fn take(self, hub: &Hub) {
        let snapshot = &self.assignment.snapshot;
        let (plugin, controller) = (&snapshot.contract.name, snapshot.controller());
        // At the highest level, so that every line of the turn has these whatever the verbosity.
        let span = error_span!("reconcile", %plugin, %controller, key = %one_line(&snapshot.key().to_string()));
        self.reconcile(hub).instrument(span).await;
    }

    async fn reconcile(self, hub: &Hub) {
        let Assignment { payload: runner, snapshot, mut turn } = self.assignment;
        let (contract, started) = (snapshot.contract.clone(), Instant::now());
        let Run { result, inputs: mut snapshot, logs, log_bytes_dropped, elapsed, memory_bytes } =
            runner.component.reconcile(snapshot, &contract.limits).await;
        runner.journal.guest_lines(&logs, log_bytes_dropped);
        let actions = result.as_ref().map(Plan::outline).unwrap_or_default();
        let fault = result.as_ref().err().map(|fault| fault.kind);
        let plan = result.map_err(|fault| format!("the plugin failed: {fault}"));
        if let Some(candidate) = &runner.candidate {
            candidate.compare(self.for_candidate, plan.clone(), contract.handles_secrets());
        }
        let shadowed =
            runner.shadow.as_ref().zip(plan.as_ref().ok()).map(|(tally, plan)| (tally, shadow::summarise(plan)));

        let plan =
            plan.and_then(|plan| check(plan, &mut snapshot).map_err(|cause| format!("the plan was refused: {cause}")));
        hub.read(|state| state.subscribe(&snapshot, &turn, fault.is_none(), Instant::now()));
        let conclusion = match plan {
            Ok(plan) => {
                if let Some((tally, (summary, writes))) = shadowed {
                    lock(tally).add(snapshot.key(), &summary, writes);
                    runner.journal.would(&summary);
                }
                runner.carry_out(plan, &snapshot, &mut turn.memory).await
            }
            Err(cause) => {
                if let Some(fallback) = self.for_fallback {
                    runner.blame(fallback, &cause, fault == Some(FaultKind::Time)).await;
                }
                Err(cause)
            }
        };
        let result = match (&conclusion, fault) {
            (_, Some(fault)) => Outcome::Trap(fault),
            (Err(_), None) => Outcome::Denied,
            (Ok(conclusion), None) if conclusion.retry || !conclusion.report.failures.is_empty() => Outcome::Retry,
            (Ok(_), None) => Outcome::Success,
        };
        let times = Times { queued: turn.delay, guest: elapsed, whole: started.elapsed() };
        runner.applier.meters.count(snapshot.controller(), result, times, memory_bytes);
        let mut conclusion = conclusion.unwrap_or_else(|cause| {
            let incident =
                Incident { component: runner.component.clone(), contract, recording: Recording::of(&snapshot) };
            lock(&hub.incidents).add(incident);
            Conclusion {
                retry: true,
                last_run: LastRun { problem: Some(cause), ..LastRun::default() },
                ..Conclusion::default()
            }
        });
        let problem = conclusion.last_run.problem.map(|problem| clip(&problem, 2048).to_owned());
        problem.iter().for_each(|problem| runner.journal.problem(snapshot.key(), problem));
        let failed = conclusion.report.failures.len();
        conclusion.last_run =
            LastRun { at_ms: snapshot.now_ms(), digest: runner.digest.clone(), actions, failed, problem };
        debug!(?elapsed, "reconciled");
        hub.update(|state| state.finish(&snapshot, turn, Conclusion { cost: elapsed, ..conclusion }, Instant::now()));
    }
}
