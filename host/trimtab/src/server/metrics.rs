//! The text of `/metrics`.

use std::time::Instant;

use prometheus::TextEncoder;
use prometheus::proto::{LabelPair, MetricFamily};
use trimtab_manager::{Manager, Phase};
use trimtab_runtime::Runtime;

use super::plugin_metrics;
use super::process::sample_process;
use super::samples::Samples;

/// Every metric, in Prometheus's text format.
pub(super) fn scrape(manager: &Manager) -> String {
    let samples = Samples::default();
    sample_process(&samples);
    samples.add("trimtab_build_info", "The host's version.", &[("version", env!("CARGO_PKG_VERSION"))], 1.0);
    if let Ok(runtime) = tokio::runtime::Handle::try_current() {
        samples.add("trimtab_tasks", "The host's asynchronous tasks.", &[], runtime.metrics().num_alive_tasks() as f64);
    }

    for (plugin, entry) in manager.plugins() {
        let failing = manager.runtime.state.lock().failing_kinds(&plugin).len();
        let help = "Optional kinds that a plugin runs without, because their watches fail.";
        samples.add("trimtab_unreadable_kinds", help, &[("plugin", &plugin)], failing as f64);
        let [version, digest] =
            [&entry.status.version, &entry.status.digest].map(|text| text.as_deref().unwrap_or_default());
        let labels = [("plugin", &*plugin), ("state", entry.status.state()), ("version", version), ("digest", digest)];
        samples.add("trimtab_plugin_info", "Each plugin's state, and the version that runs.", &labels, 1.0);
        if let Some(settings) =
            manager.elections.settings.as_ref().filter(|_| entry.leads || entry.phase == Phase::Standby)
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
    for (name, member) in manager.runtime.members.borrow().iter().flatten() {
        let is_ready = u8::from(member.problem.is_none()).into();
        samples.add(
            "trimtab_cluster_ready",
            "1 if a member cluster answers and is ready.",
            &[("cluster", name)],
            is_ready,
        );
    }

    let mut families: Vec<MetricFamily> = [cluster_families(&manager.runtime), samples.0.gather()].concat();
    for family in manager.runtime.member_runtimes().iter().flat_map(|runtime| cluster_families(runtime)) {
        match families.iter_mut().find(|known| known.name() == family.name()) {
            Some(known) => known.mut_metric().extend(family.get_metric().iter().cloned()),
            None => families.push(family),
        }
    }
    TextEncoder::new().encode_to_string(&families).unwrap_or_default()
}

/// The metrics of one cluster. Those of a member get its name as a label.
fn cluster_families(runtime: &Runtime) -> Vec<MetricFamily> {
    let samples = Samples::default();
    let (queue_stats, caches, stale) = {
        let coordinator = runtime.state.lock();
        (coordinator.queue_stats(Instant::now()), coordinator.cached(), coordinator.stale_group_versions())
    };
    for stats in queue_stats {
        let queue = |name, help, value| {
            samples.add(name, help, &[("plugin", &stats.plugin), ("name", &stats.controller)], value)
        };
        queue("workqueue_depth", "Keys that are due.", stats.depth as f64);
        queue("workqueue_adds_total", "How often a key was queued.", stats.adds as f64);
        queue(
            "workqueue_unfinished_work_seconds",
            "The time so far of all runs under way.",
            stats.unfinished.as_secs_f64(),
        );
        queue(
            "workqueue_longest_running_processor_seconds",
            "The age of the oldest run under way.",
            stats.longest.as_secs_f64(),
        );
        let own = |name, help, value| {
            samples.add(name, help, &[("plugin", &stats.plugin), ("controller", &stats.controller)], value)
        };
        own("trimtab_failing_keys", "Keys whose last run failed.", stats.failing as f64);
        own("trimtab_awaiting_writes", "Keys that wait for the cache to show their writes.", stats.awaiting as f64);
        own("trimtab_write_waits_total", "Waits for a key's own writes that have ended.", stats.waits as f64);
        own("trimtab_write_wait_seconds_total", "The time that those waits took.", stats.waited.as_secs_f64());
    }
    for (plugin, kind, (objects, bytes)) in caches {
        let labels = [("plugin", &*plugin), ("api_version", &kind.api_version), ("kind", &kind.kind)];
        samples.add(
            "trimtab_cache_objects",
            "Cached objects. Plugins that read the same kind share them.",
            &labels,
            objects as f64,
        );
        samples.add("trimtab_cache_bytes", "The pruned JSON of those objects.", &labels, bytes as f64);
    }
    let help = "API group versions whose servers do not answer discovery.";
    samples.add("trimtab_stale_group_versions", help, &[], stale as f64);
    let help = "The longest that the lock of the cache and the work queues has been held.";
    samples.add("trimtab_longest_lock_hold_seconds", help, &[], runtime.state.longest_hold().as_secs_f64());
    let series = runtime.state.lock().series();
    let mut families = [runtime.metrics.gather(), samples.0.gather(), plugin_metrics::families(series)].concat();
    let Some(cluster) = &runtime.cluster else { return families };
    let mut label = LabelPair::default();
    label.set_name("cluster".to_owned());
    label.set_value(cluster.to_string());
    for metric in families.iter_mut().flat_map(|family| family.mut_metric()) {
        let mut labels = metric.take_label();
        // As Prometheus does when a target's label meets one of its own.
        labels.iter_mut().filter(|it| it.name() == "cluster").for_each(|it| it.set_name("exported_cluster".to_owned()));
        labels.push(label.clone());
        metric.set_label(labels);
    }
    families
}
