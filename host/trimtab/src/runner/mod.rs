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
use trimtab_core::check::{Checked, MAX_EVENTS, check};
use trimtab_core::coordinator::{Assignment, Conclusion, Slowed};
use trimtab_core::deletions::Deletions;
use trimtab_core::inputs::Inputs;
use trimtab_core::insight::LastRun;
use trimtab_core::limits::Limits;
use trimtab_core::memory::Memory;
use trimtab_core::names::{Key, clip};
use trimtab_core::plan::{Plan, Verdict};
use trimtab_core::recording::Recording;
use trimtab_core::snapshot::Snapshot;
use trimtab_sandbox::{Component, FaultKind, Run};

use self::applier::{Applied, Applier};
pub use self::incidents::{Incident, Incidents};
use self::journal::Journal;
pub use self::shadow::Shadowed;
use self::understudy::Candidate;
pub use self::understudy::{Comparison, Understudy};
use crate::api::{Api, Channel, Rate, Throttle};
use crate::election::Fence;
use crate::hub::{Hub, State, lock};
use crate::logging::one_line;
use crate::metrics::{Meters, Outcome, Overrun, Times};
use crate::recorder::Recorder;

/// A starved machine can make any version late once, so time-outs count against one only in numbers.
const LATE_RUNS_FOR_ROLLBACK: u32 = 3;

/// A larger plan takes long enough to check that other tasks should go on meanwhile.
const LARGE_PLAN: usize = 1 << 20;

const NO_ROOM_FOR_READS: &str =
    "the reads of all of the plugin's keys pass their half of limits.retainedMiB; read less, or raise that";
const NO_ROOM_FOR_MEMORY: &str = "the key's memo and outcomes were dropped, since those of all keys pass their half of \
                                  limits.retainedMiB; keep less, or raise that";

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
    /// Closed when its grant, its account or its mode is replaced.
    pub grant: Arc<Fence>,
    pub meters: Arc<Meters>,
    pub deletions: Arc<Mutex<Deletions>>,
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
    pub fn new(
        Setup { component, limits, api, rate, user, fence, grant, meters, deletions, shadow, candidate }: Setup,
    ) -> Self {
        let rates = [rate, Rate { per_second: limits.requests_per_second.into(), burst: limits.requests_per_second }];
        // Events have a channel of their own, so that they never delay a plan.
        let channel =
            || Channel::new(api.clone(), fence.clone(), Throttle::new(rates), user.clone()).within(grant.clone());
        Self {
            digest: component.digest().into(),
            component,
            recorder: Recorder::new(channel()),
            applier: Applier { channel: channel(), meters, deletions },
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

    fn report_loss(&self, key: &Key, limit: Overrun, message: &str) {
        self.applier.meters.overrun(limit);
        self.journal.loss(key, limit, message);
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
        if plan.events_dropped > 0 {
            let message =
                format!("the plan passed the limit of {MAX_EVENTS} Events, and {} were dropped", plan.events_dropped);
            self.report_loss(snapshot.key(), Overrun::Events, &message);
        }
        if self.shadow.is_none() {
            let Applied { report, cut_short } = self.applier.apply(plan, snapshot, memory).await?;
            conclusion.report = report;
            if cut_short.is_some() {
                (conclusion.retry, conclusion.last_run.problem) = (true, cut_short);
            }
            if self.applier.channel.is_open() {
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
            runner.component.reconcile_in_place(snapshot, &contract.limits).await;
        runner.journal.guest_lines(&logs);
        if log_bytes_dropped > 0 {
            let message =
                format!("the plugin passed the log limit of one reconcile, and {log_bytes_dropped} bytes were dropped");
            runner.report_loss(snapshot.key(), Overrun::Log, &message);
        }
        let actions = result.as_ref().map(Plan::outline).unwrap_or_default();
        let fault = result.as_ref().err().map(|fault| fault.kind);
        let plan = result.map_err(|fault| format!("the plugin failed: {fault}"));
        let compared = runner.candidate.as_ref().map(|candidate| (candidate, plan.clone()));
        let shadowed =
            runner.shadow.as_ref().zip(plan.as_ref().ok()).map(|(tally, plan)| (tally, shadow::summarise(plan)));

        let refused = |cause: &str| format!("the plan was refused: {cause}");
        let mut plan = plan.and_then(|plan| vet(plan, &mut snapshot).map_err(|cause| refused(&cause)));
        if let Some((candidate, copy)) = compared {
            // Comparing parses a plan's bodies, which is safe only once they have been checked.
            let running = plan.as_ref().map_err(String::clone).and(copy);
            candidate.compare(self.for_candidate, running, contract.handles_secrets());
        }
        if !hub.read(|state| state.subscribe(&snapshot, &turn, fault.is_none(), Instant::now())) {
            runner.applier.meters.overrun(Overrun::Retained);
            plan = plan.and(Err(refused(NO_ROOM_FOR_READS)));
        }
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
        let conclusion = Conclusion { cost: elapsed, ..conclusion };
        if !hub.update(|state| state.finish(&snapshot, turn, conclusion, Instant::now())) {
            runner.report_loss(snapshot.key(), Overrun::Retained, NO_ROOM_FOR_MEMORY);
        }
    }
}

/// Checks a plan without holding up other tasks.
fn vet(plan: Plan, snapshot: &mut Snapshot) -> Result<Checked, String> {
    if plan.size() > LARGE_PLAN { tokio::task::block_in_place(|| check(plan, snapshot)) } else { check(plan, snapshot) }
}
