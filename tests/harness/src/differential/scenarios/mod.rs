//! The written scenarios.

use std::collections::BTreeSet;

use super::Scenario;

/// What a file of scenarios needs.
mod prelude {
    pub use serde_json::{Value, json};

    pub use crate::differential::*;
    pub use crate::kinds::*;
    pub use crate::workloads::*;
}

mod accounts;
mod attach_detach;
mod autoscaler;
mod binder;
mod certificates;
mod cronjob;
mod daemonset;
mod deployment;
mod disruption;
mod endpoints;
mod endpointslice;
mod endpointslice_hints;
mod examples;
mod garbage_collector;
mod job;
mod job_indexed;
mod job_ownership;
mod mirroring;
mod namesakes;
mod namespace;
mod nodes;
mod podgc;
mod policies;
mod refusals;
mod replicas;
mod replicas_removal;
mod resourceclaim;
mod resourcequota;
mod statefulset;
mod volumes;

/// One scenario of each feature, among those that wait only briefly and need no control planes to themselves.
pub fn sample() -> Vec<Scenario> {
    let mut features = BTreeSet::new();
    let quick = all().into_iter().filter(|scenario| !scenario.alone && scenario.seconds_of_waiting() < 20);
    quick.filter(|scenario| features.insert(scenario.feature.clone())).collect()
}

/// Every written scenario.
pub fn all() -> Vec<Scenario> {
    let mut all = Vec::new();
    all.extend(examples::scenarios());
    all.extend(daemonset::scenarios());
    all.extend(replicas::scenarios());
    all.extend(endpoints::scenarios());
    all.extend(endpointslice::scenarios());
    all.extend(endpointslice_hints::scenarios());
    all.extend(job::scenarios());
    all.extend(job_indexed::scenarios());
    all.extend(job_ownership::scenarios());
    all.extend(namesakes::scenarios());
    all.extend(deployment::scenarios());
    all.extend(disruption::scenarios());
    all.extend(podgc::scenarios());
    all.extend(garbage_collector::scenarios());
    all.extend(namespace::scenarios());
    all.extend(resourcequota::scenarios());
    all.extend(autoscaler::scenarios());
    all.extend(cronjob::scenarios());
    all.extend(mirroring::scenarios());
    all.extend(statefulset::scenarios());
    all.extend(nodes::scenarios());
    all.extend(binder::scenarios());
    all.extend(attach_detach::scenarios());
    all.extend(volumes::scenarios());
    all.extend(resourceclaim::scenarios());
    all.extend(accounts::scenarios());
    all.extend(certificates::scenarios());
    all.extend(policies::scenarios());
    all
}
