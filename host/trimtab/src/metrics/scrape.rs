//! The text of `/metrics`.

use std::time::Instant;

use prometheus::{Counter, Gauge, Opts, Registry, TextEncoder};

use super::{REGISTRY, process, valid};
use crate::plugin::Services;
use crate::plugin::status::Phase;

/// Samples of this moment.
#[derive(Default)]
pub(super) struct Samples(Registry);

impl Samples {
    /// By convention, a name that ends in `_total` is a counter's.
    pub fn add(&self, name: &str, help: &str, labels: &[(&str, &str)], value: f64) {
        let options =
            labels.iter().fold(Opts::new(name, help), |options, (label, value)| options.const_label(*label, *value));
        let _ = if name.ends_with("_total") {
            let counter = valid(Counter::with_opts(options));
            counter.inc_by(value);
            self.0.register(Box::new(counter))
        } else {
            let gauge = valid(Gauge::with_opts(options));
            gauge.set(value);
            self.0.register(Box::new(gauge))
        };
    }
}

/// Every metric, in Prometheus's text format.
pub fn scrape(services: &Services) -> String {
    let samples = Samples::default();
    process::sample(&samples);
    samples.add("trimtab_build_info", "The host's version.", &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        samples.add("trimtab_tasks", "The host's asynchronous tasks.", &[], runtime.metrics().num_alive_tasks() as f64);
    }

    let (loads, caches) = services.hub.read(|state| (state.loads(Instant::now()), state.cached()));
    for load in loads {
        let queue =
            |name, help, value| samples.add(name, help, &[("plugin", &load.plugin), ("name", &load.controller)], value);
        queue("workqueue_depth", "Keys that are due.", load.depth as f64);
        queue("workqueue_adds_total", "How often a key was queued.", load.adds as f64);
        queue(
            "workqueue_unfinished_work_seconds",
            "The time so far of all runs under way.",
            load.unfinished.as_secs_f64(),
        );
        queue(
            "workqueue_longest_running_processor_seconds",
            "The age of the oldest run under way.",
            load.longest.as_secs_f64(),
        );
        let own = |name, help, value| {
            samples.add(name, help, &[("plugin", &load.plugin), ("controller", &load.controller)], value)
        };
        own("trimtab_failing_keys", "Keys whose last run failed.", load.failing as f64);
        own("trimtab_awaiting_writes", "Keys that wait for the cache to show their writes.", load.awaiting as f64);
        own("trimtab_write_waits_total", "Waits for a key's own writes that have ended.", load.waits as f64);
        own("trimtab_write_wait_seconds_total", "The time that those waits took.", load.waited.as_secs_f64());
    }
    for (plugin, kind, (objects, bytes)) in caches {
        let labels = [("plugin", &*plugin), ("api_version", &kind.api_version), ("kind", &kind.kind)];
        samples.add(
            "trimtab_cache_objects",
            "Cached objects. Plugins that read the same kind share them.",
            &labels,
            objects as f64,
        );
        samples.add("trimtab_cache_bytes", "The trimmed JSON of those objects.", &labels, bytes as f64);
    }
    for (plugin, entry) in services.board.entries() {
        let [version, digest] =
            [&entry.status.version, &entry.status.digest].map(|text| text.as_deref().unwrap_or_default());
        let labels = [("plugin", &*plugin), ("state", entry.status.state()), ("version", version), ("digest", digest)];
        samples.add("trimtab_plugin_info", "Each plugin's state, and the version that runs.", &labels, 1.0);
        if let Some(settings) =
            services.elections.settings.as_ref().filter(|_| entry.leads || entry.phase == Phase::Standby)
        {
            let lease = settings.lease_name(&plugin);
            samples.add(
                "leader_election_master_status",
                "1 if this host holds the Lease.",
                &[("name", &lease)],
                u8::from(entry.leads).into(),
            );
        }
    }
    let families = [REGISTRY.gather(), samples.0.gather()].concat();
    TextEncoder::new().encode_to_string(&families).unwrap_or_default()
}
