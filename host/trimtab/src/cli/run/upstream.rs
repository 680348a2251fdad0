//! kube-controller-manager's flags for leader election and for the built-in controllers.
//!
//! They only fill in Plugin specs, so a document can say all that they can.

use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use clap::ArgAction;
use serde_json::json;
use trimtab_core::names::validate_label;

use crate::election::Settings;
use crate::plugin::document::{Allowance, Reference, Source, Spec};

#[derive(clap::Args)]
#[command(next_help_heading = "Leader election")]
pub struct Election {
    /// Whether to act for a plugin only while holding its Lease.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = true, default_missing_value = "true", action = ArgAction::Set)]
    leader_elect: bool,
    /// How long others wait for a leader that has stopped renewing.
    #[arg(long, value_name = "DURATION", default_value = "15s", value_parser = duration)]
    leader_elect_lease_duration: Duration,
    /// How long a leader goes on writing after its last renewal.
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration)]
    leader_elect_renew_deadline: Duration,
    /// How often a Lease is renewed, or looked at.
    #[arg(long, value_name = "DURATION", default_value = "2s", value_parser = duration)]
    leader_elect_retry_period: Duration,
    /// The kind of lock.
    #[arg(long, value_name = "KIND", default_value = "leases", value_parser = ["leases"])]
    leader_elect_resource_lock: String,
    /// Each plugin has the Lease NAME-PLUGIN.
    #[arg(long, value_name = "NAME", default_value = "trimtab", value_parser = label)]
    leader_elect_resource_name: String,
    /// The namespace of the Leases.
    #[arg(long, value_name = "NAME", default_value = "kube-system", value_parser = label)]
    leader_elect_resource_namespace: String,
}

#[derive(clap::Args)]
#[command(next_help_heading = "Built-in controllers")]
pub struct Tuning {
    /// Have each built-in controller act as the service account trimtab-plugin-NAME.
    #[arg(long, value_name = "BOOL", num_args = 0..=1, require_equals = true, default_value_t = false, default_missing_value = "true", action = ArgAction::Set)]
    use_service_account_credentials: bool,
    /// The namespace of those accounts.
    #[arg(long, value_name = "NAME", default_value = "kube-system", value_parser = label)]
    service_account_namespace: String,
    /// ReplicaSets that are synced at once [default: 5].
    #[arg(long, value_name = "N", value_parser = workers())]
    concurrent_replicaset_syncs: Option<u32>,
    /// ReplicationControllers that are synced at once [default: 5].
    #[arg(long, value_name = "N", value_parser = workers(), alias = "concurrent_rc_syncs")]
    concurrent_rc_syncs: Option<u32>,
    /// Jobs that are synced at once [default: 5].
    #[arg(long, value_name = "N", value_parser = workers())]
    concurrent_job_syncs: Option<u32>,
    /// Services whose Endpoints are synced at once [default: 5].
    #[arg(long, value_name = "N", value_parser = workers())]
    concurrent_endpoint_syncs: Option<u32>,
    /// Services whose EndpointSlices are synced at once [default: 5].
    #[arg(long, value_name = "N", value_parser = workers())]
    concurrent_service_endpoint_syncs: Option<u32>,
    /// Deployments that are synced at once [default: 5].
    #[arg(long, value_name = "N", value_parser = workers())]
    concurrent_deployment_syncs: Option<u32>,
    /// DaemonSets that are synced at once [default: 5].
    #[arg(long, value_name = "N", value_parser = workers())]
    concurrent_daemonset_syncs: Option<u32>,
    /// How many terminated Pods may exist before the oldest are deleted; 0 or less for any number [default: 12500].
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    terminated_pod_gc_threshold: Option<i32>,
    /// Changes within this period are folded into one update of Endpoints [default: 0s].
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    endpoint_updates_batch_period: Option<Duration>,
    /// Changes within this period are folded into one update of EndpointSlices [default: 0s].
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    endpointslice_updates_batch_period: Option<Duration>,
    /// The most endpoints in one slice [default: 100].
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=1000))]
    max_endpoints_per_slice: Option<u32>,
}

impl Election {
    /// Absent if there is to be no election.
    pub fn settings(&self) -> Result<Option<Settings>> {
        let settings = Settings {
            namespace: self.leader_elect_resource_namespace.clone(),
            prefix: self.leader_elect_resource_name.clone(),
            lease_duration: self.leader_elect_lease_duration,
            renew_deadline: self.leader_elect_renew_deadline,
            retry_period: self.leader_elect_retry_period,
        };
        ensure!(
            !settings.retry_period.is_zero()
                && settings.retry_period < settings.renew_deadline
                && settings.renew_deadline < settings.lease_duration,
            "--leader-elect-retry-period must be above 0 and shorter than --leader-elect-renew-deadline, and that shorter than --leader-elect-lease-duration"
        );
        Ok(self.leader_elect.then_some(settings))
    }
}

impl Tuning {
    /// The spec of a built-in plugin.
    pub fn spec(&self, plugin: &str) -> Spec {
        let ms = |period: Option<Duration>| period.map(|period| period.as_millis() as u64);
        let (workers, config) = match plugin {
            "replicaset" => (self.concurrent_replicaset_syncs, json!({})),
            "replicationcontroller" => (self.concurrent_rc_syncs, json!({})),
            "job" => (self.concurrent_job_syncs, json!({})),
            "endpoints" => (self.concurrent_endpoint_syncs, json!({"batchMs": ms(self.endpoint_updates_batch_period)})),
            "endpointslice" => (
                self.concurrent_service_endpoint_syncs,
                json!({"batchMs": ms(self.endpointslice_updates_batch_period), "maxEndpointsPerSlice": self.max_endpoints_per_slice}),
            ),
            "deployment" => (self.concurrent_deployment_syncs, json!({})),
            "daemonset" => (self.concurrent_daemonset_syncs, json!({})),
            "podgc" => {
                (None, json!({"terminatedPodThreshold": self.terminated_pod_gc_threshold.map(|count| count.max(0))}))
            }
            _ => (None, json!({})),
        };
        let account =
            Reference { namespace: self.service_account_namespace.clone(), name: format!("trimtab-plugin-{plugin}") };
        Spec {
            source: Source { builtin: Some(plugin.to_owned()), ..Source::default() },
            config: config
                .as_object()
                .into_iter()
                .flatten()
                .filter(|(_, value)| !value.is_null())
                .map(|(name, value)| (name.clone(), value.clone()))
                .collect(),
            service_account: self.use_service_account_credentials.then_some(account),
            limits: Allowance { workers, ..Allowance::default() },
            ..Spec::default()
        }
    }
}

fn workers() -> clap::builder::RangedI64ValueParser<u32> {
    clap::value_parser!(u32).range(1..=1000)
}

/// Reads a DNS label.
pub fn label(text: &str) -> Result<String, String> {
    validate_label("name", text).map(|()| text.to_owned())
}

/// Reads a duration as Go writes one: `0`, `500ms`, `1m30s`.
pub fn duration(text: &str) -> Result<Duration> {
    let parsed = if text == "0" { Ok(jiff::SignedDuration::ZERO) } else { text.parse() };
    let fitting = parsed.ok().filter(|parsed| parsed.as_hours() < 24).and_then(|parsed| parsed.try_into().ok());
    fitting.ok_or_else(|| anyhow!("write a duration of less than a day, such as 500ms, 15s or 1m30s"))
}

#[cfg(test)]
mod tests {
    use clap::Parser;

    use super::*;

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        tuning: Tuning,
    }

    #[test]
    fn upstreams_flags_reach_their_own_plugin_only() {
        let flags = [
            "",
            "--concurrent-service-endpoint-syncs=9",
            "--endpointslice-updates-batch-period=1m0.5s",
            "--max-endpoints-per-slice=7",
        ];
        let Flags { tuning } = Flags::parse_from(flags);
        let slices = tuning.spec("endpointslice");
        assert_eq!(
            (slices.limits.workers, json!(slices.config)),
            (Some(9), json!({"batchMs": 60_500, "maxEndpointsPerSlice": 7}))
        );
        assert_eq!(json!(tuning.spec("endpoints")), json!({"source": {"builtin": "endpoints"}, "mode": "active"}));
    }
}
