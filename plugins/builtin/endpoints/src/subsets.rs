//! Packing a Service's Pods into subsets.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::service::{Backend, Family, Port, Service, TargetRef};
use trimtab_sdk::prelude::*;

/// Addresses that all serve the same ports. No port is in two subsets.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Subset<'a> {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ports: Vec<Port<'a>>,
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    pub addresses: Vec<Address<'a>>,
    #[serde(borrow, skip_serializing_if = "Vec::is_empty")]
    pub not_ready_addresses: Vec<Address<'a>>,
}

/// Ordered by IP as text, then by the Pod's uid.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Address<'a> {
    #[serde(borrow)]
    ip: Cow<'a, str>,
    #[serde(borrow)]
    target_ref: TargetRef<'a>,
    #[serde(borrow, skip_serializing_if = "str::is_empty")]
    node_name: Cow<'a, str>,
    #[serde(borrow, skip_serializing_if = "str::is_empty")]
    hostname: Cow<'a, str>,
}

/// The Service's subsets, in the order of [`normalise`].
pub fn pack<'a>(service: &'a Service, pods: &'a [Backend]) -> Vec<Subset<'a>> {
    let mut members: Vec<_> = pods.iter().filter_map(|pod| Some((address(service, pod)?, pod))).collect();
    members.sort_unstable_by(|(a, _), (b, _)| a.cmp(b));

    let mut served: BTreeMap<Port, Vec<usize>> = BTreeMap::new();
    for port in &service.spec.ports {
        for (index, (_, pod)) in members.iter().enumerate() {
            if let Some(port) = pod.resolve(port) {
                served.entry(port).or_default().push(index);
            }
        }
    }
    let mut groups: BTreeMap<Vec<usize>, Vec<Port>> = BTreeMap::new();
    for (port, indexes) in served {
        groups.entry(indexes).or_default().push(port);
    }
    if service.spec.ports.is_empty() && service.is_headless() && !members.is_empty() {
        groups.insert((0..members.len()).collect(), Vec::new());
    }

    let mut subsets = Vec::new();
    for (indexes, ports) in groups {
        let mut subset = Subset { ports, ..Subset::default() };
        for (address, pod) in indexes.into_iter().map(|index| &members[index]) {
            let ready = service.spec.publish_not_ready_addresses || pod.readiness().is_ready();
            if ready { &mut subset.addresses } else { &mut subset.not_ready_addresses }.push(address.clone());
        }
        subsets.push(subset);
    }
    subsets.sort_unstable();
    subsets
}

fn address<'a>(service: &Service, pod: &'a Backend) -> Option<Address<'a>> {
    if pod.is_deleting() && !service.spec.publish_not_ready_addresses {
        return None;
    }
    Some(Address {
        ip: pod.ip(service.spec.ip_families.first().copied().unwrap_or(Family::IPv4))?.into(),
        target_ref: pod.target_ref(),
        node_name: pod.node_name().into(),
        hostname: pod.hostname(service).into(),
    })
}

/// Orders subsets and their lists, so that those of any writer compare as sets.
pub fn normalise(subsets: &mut [Subset]) {
    for subset in subsets.iter_mut() {
        subset.ports.sort_unstable();
        subset.addresses.sort_unstable();
        subset.not_ready_addresses.sort_unstable();
    }
    subsets.sort_unstable();
}
