//! One plugin's counters.

use prometheus::core::Collector;
use prometheus::{Counter, HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry};
use trimtab_core::api::Inputs;
use trimtab_core::validate::Denial;
use trimtab_sandbox::FaultKind;

use crate::record::{ReconcileError, ReconcileRecord};

/// One plugin's counters. They outlive its versions, and leave the scrape with [`PluginMetrics::retire`].
pub struct PluginMetrics {
    registry: Registry,
    reconciles: IntCounterVec,
    guest_seconds: HistogramVec,
    guest_cpu: Counter,
    queue_seconds: HistogramVec,
    work_seconds: HistogramVec,
    retries: IntCounterVec,
    traps: IntCounterVec,
    denials: IntCounter,
    pub(crate) actions: IntCounterVec,
    pub(crate) slowed: IntCounter,
    overruns: IntCounterVec,
    guest_memory: IntGauge,
}

/// A limit that the host enforces outside the sandbox, or without a trap.
#[derive(Clone, Copy)]
pub(crate) enum Overrun {
    Answers,
    DeletionBudget,
    Events,
    Log,
    Retained,
    Series,
}

impl Overrun {
    const ALL: [Self; 6] = [Self::Answers, Self::DeletionBudget, Self::Events, Self::Log, Self::Retained, Self::Series];

    /// Its label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Answers => "answers",
            Self::DeletionBudget => "deletions",
            Self::Events => "events",
            Self::Log => "log",
            Self::Retained => "retained",
            Self::Series => "series",
        }
    }
}

impl PluginMetrics {
    /// Adds a plugin's counters to the scrape.
    pub fn register(registry: &Registry, plugin: &str) -> Self {
        let options = |name: &str, help: &str| Opts::new(name, help).const_label("plugin", plugin);
        let counters = |name, help, labels: &[&str]| valid(IntCounterVec::new(options(name, help), labels));
        let histograms = |name, help, label| {
            let buckets = vec![0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0];
            valid(HistogramVec::new(HistogramOpts::from(options(name, help)).buckets(buckets), &[label]))
        };
        let metrics = Self {
            registry: registry.clone(),
            reconciles: counters(
                "trimtab_reconciles_total",
                "Reconciles: success, retry, trap or denied.",
                &["controller", "result"],
            ),
            guest_seconds: histograms("trimtab_reconcile_duration_seconds", "How long the guest ran.", "controller"),
            guest_cpu: valid(Counter::with_opts(options(
                "trimtab_guest_cpu_seconds_total",
                "The CPU time of the guests, with their reads.",
            ))),
            queue_seconds: histograms(
                "workqueue_queue_duration_seconds",
                "How long a key had been due when it ran.",
                "name",
            ),
            work_seconds: histograms(
                "workqueue_work_duration_seconds",
                "How long the guest and its actions took.",
                "name",
            ),
            retries: counters("workqueue_retries_total", "Reconciles that ended in a back-off.", &["name"]),
            traps: counters("trimtab_traps_total", "Reconciles that trapped or passed a limit.", &["kind"]),
            denials: valid(IntCounter::with_opts(options("trimtab_denials_total", "Plans that the host refused."))),
            actions: counters("trimtab_actions_total", "Requests that plans made.", &["verb", "result"]),
            slowed: valid(IntCounter::with_opts(options("trimtab_slowed_total", "Runs of keys that do not converge."))),
            overruns: counters("trimtab_overruns_total", "Reconciles that met a limit and did not trap.", &["limit"]),
            guest_memory: valid(IntGauge::with_opts(options(
                "trimtab_guest_memory_bytes",
                "The most memory that one reconcile has had.",
            ))),
        };
        // A series that starts at 0 shows its first increase.
        metrics.traps.with_label_values(&[FaultKind::Trap.name()]);
        for limit in Overrun::ALL {
            metrics.overruns.with_label_values(&[limit.name()]);
        }
        metrics.collectors().into_iter().for_each(|collector| drop(registry.register(collector)));
        metrics
    }

    /// Counts one reconcile.
    pub(crate) fn observe(&self, record: &ReconcileRecord) {
        let controller = record.snapshot.controller();
        let result = match &record.result {
            Ok(executed) => {
                let overruns =
                    [(executed.events_dropped > 0, Overrun::Events), (executed.is_cut_short, Overrun::Answers)];
                overruns.into_iter().filter(|(is_met, _)| *is_met).for_each(|(_, limit)| self.overrun(limit));
                if record.must_retry() || !executed.report.failures.is_empty() { "retry" } else { "success" }
            }
            Err(ReconcileError::Fault(fault)) => {
                self.traps.with_label_values(&[fault.kind.name()]).inc();
                "trap"
            }
            Err(ReconcileError::Denial(denial)) => {
                match denial {
                    Denial::Reads => self.overrun(Overrun::Retained),
                    Denial::Deletions { .. } => self.overrun(Overrun::DeletionBudget),
                    _ => {}
                }
                self.denials.inc();
                "denied"
            }
        };
        self.reconciles.with_label_values(&[controller, result]).inc();
        self.retries.with_label_values(&[controller]).inc_by((result != "success").into());
        for (histogram, time) in [
            (&self.queue_seconds, record.queued),
            (&self.guest_seconds, record.in_guest),
            (&self.work_seconds, record.in_all),
        ] {
            histogram.with_label_values(&[controller]).observe(time.as_secs_f64());
        }
        self.guest_cpu.inc_by(record.guest_cpu.as_secs_f64());
        self.guest_memory.set(self.guest_memory.get().max(record.guest_memory_bytes as i64));
    }

    /// Counts a reconcile that met this limit.
    pub(crate) fn overrun(&self, limit: Overrun) {
        self.overruns.with_label_values(&[limit.name()]).inc();
    }

    /// Takes them out of the scrape.
    pub fn retire(&self) {
        self.collectors().into_iter().for_each(|collector| drop(self.registry.unregister(collector)));
    }

    fn collectors(&self) -> [Box<dyn Collector>; 12] {
        [
            Box::new(self.guest_cpu.clone()),
            Box::new(self.reconciles.clone()),
            Box::new(self.guest_seconds.clone()),
            Box::new(self.queue_seconds.clone()),
            Box::new(self.work_seconds.clone()),
            Box::new(self.retries.clone()),
            Box::new(self.traps.clone()),
            Box::new(self.denials.clone()),
            Box::new(self.actions.clone()),
            Box::new(self.slowed.clone()),
            Box::new(self.overruns.clone()),
            Box::new(self.guest_memory.clone()),
        ]
    }
}

fn valid<T>(metric: prometheus::Result<T>) -> T {
    metric.expect("the names of metrics and labels are constants")
}
