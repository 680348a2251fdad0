//! Prometheus metrics. What happens is counted as it does; what is, is read at each scrape.

mod process;
mod scrape;

use std::sync::LazyLock;
use std::time::Duration;

use prometheus::core::Collector;
use prometheus::{HistogramOpts, HistogramVec, IntCounter, IntCounterVec, IntGauge, Opts, Registry};
use trimtab_sandbox::FaultKind;

pub use self::scrape::scrape;

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::new);

/// Requests by code, method and host.
pub static REQUESTS: LazyLock<IntCounterVec> = LazyLock::new(|| {
    let options = Opts::new("rest_client_requests_total", "Requests to the API server.");
    let requests = valid(IntCounterVec::new(options, &["code", "method", "host"]));
    let _ = REGISTRY.register(Box::new(requests.clone()));
    requests
});

/// One plugin's counters. They outlive its versions, and leave the scrape with [`Meters::retire`].
pub struct Meters {
    reconciles: IntCounterVec,
    guest_seconds: HistogramVec,
    queue_seconds: HistogramVec,
    work_seconds: HistogramVec,
    retries: IntCounterVec,
    traps: IntCounterVec,
    denials: IntCounter,
    pub actions: IntCounterVec,
    pub slowed: IntCounter,
    overruns: IntCounterVec,
    guest_memory: IntGauge,
}

/// How a reconcile ended.
#[derive(Clone, Copy)]
pub enum Outcome {
    Success,
    Retry,
    Trap(FaultKind),
    Denied,
}

/// A limit that the host enforces outside the sandbox, or without a trap.
#[derive(Clone, Copy)]
pub enum Overrun {
    Answers,
    Deletions,
    Events,
    Log,
    Retained,
}

impl Overrun {
    const ALL: [Self; 5] = [Self::Answers, Self::Deletions, Self::Events, Self::Log, Self::Retained];

    /// Its label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Answers => "answers",
            Self::Deletions => "deletions",
            Self::Events => "events",
            Self::Log => "log",
            Self::Retained => "retained",
        }
    }
}

/// How long a reconcile's parts took.
pub struct Times {
    pub queued: Duration,
    pub guest: Duration,
    pub whole: Duration,
}

impl Meters {
    /// Adds a plugin's counters to the scrape.
    pub fn register(plugin: &str) -> Self {
        let options = |name: &str, help: &str| Opts::new(name, help).const_label("plugin", plugin);
        let counters = |name, help, labels: &[&str]| valid(IntCounterVec::new(options(name, help), labels));
        let histograms = |name, help, label| {
            let buckets = vec![0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1.0, 3.0, 10.0, 100.0];
            valid(HistogramVec::new(HistogramOpts::from(options(name, help)).buckets(buckets), &[label]))
        };
        let meters = Self {
            reconciles: counters(
                "trimtab_reconciles_total",
                "Reconciles: success, retry, trap or denied.",
                &["controller", "result"],
            ),
            guest_seconds: histograms("trimtab_reconcile_duration_seconds", "How long the guest ran.", "controller"),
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
        meters.traps.with_label_values(&[FaultKind::Trap.name()]);
        for limit in Overrun::ALL {
            meters.overruns.with_label_values(&[limit.name()]);
        }
        meters.collectors().into_iter().for_each(|collector| drop(REGISTRY.register(collector)));
        meters
    }

    /// Counts one reconcile.
    pub fn count(&self, controller: &str, outcome: Outcome, times: Times, memory_bytes: usize) {
        let result = match outcome {
            Outcome::Success => "success",
            Outcome::Retry => "retry",
            Outcome::Trap(kind) => {
                self.traps.with_label_values(&[kind.name()]).inc();
                "trap"
            }
            Outcome::Denied => {
                self.denials.inc();
                "denied"
            }
        };
        self.reconciles.with_label_values(&[controller, result]).inc();
        self.retries.with_label_values(&[controller]).inc_by((result != "success").into());
        for (histogram, time) in
            [(&self.queue_seconds, times.queued), (&self.guest_seconds, times.guest), (&self.work_seconds, times.whole)]
        {
            histogram.with_label_values(&[controller]).observe(time.as_secs_f64());
        }
        self.guest_memory.set(self.guest_memory.get().max(memory_bytes as i64));
    }

    /// Counts a reconcile that met this limit.
    pub fn overrun(&self, limit: Overrun) {
        self.overruns.with_label_values(&[limit.name()]).inc();
    }

    /// Takes them out of the scrape.
    pub fn retire(&self) {
        self.collectors().into_iter().for_each(|collector| drop(REGISTRY.unregister(collector)));
    }

    fn collectors(&self) -> [Box<dyn Collector>; 11] {
        [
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
