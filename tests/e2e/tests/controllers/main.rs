//! The built-in controllers: their exact writes, under kubectl, under faults, and in turns with upstream.

mod admission;
mod cluster_judge;
mod cluster_takeover;
mod daemon_sets;
mod drain;
mod every_kind;
mod exact_counts;
mod faults;
mod faults_judge;
mod heartbeats;
mod host_addresses;
mod job_cluster;
mod leftovers;
mod plugin_fuzz;
mod replica_failure;
mod rollouts;
mod services;
mod signing;
mod takeover;
mod workloads;
