//! The endpoints that a Service should have in one address family.

use std::collections::BTreeMap;

use trimtab_plugin_common::service::{Backend, Family, Port, Service};
use trimtab_sdk::prelude::*;

use crate::nodes::Zones;
use crate::slice::{Endpoint, EndpointConditions};

/// Endpoints that serve the same ports, by the name of their Pod.
pub type Group<'a> = BTreeMap<&'a str, Endpoint<'a>>;

#[derive(Default)]
pub struct Members<'a> {
    pub by_ports: BTreeMap<Vec<Port<'a>>, Group<'a>>,
    /// Pods that are left out because their Node does not exist.
    pub stranded: Vec<&'a Backend>,
}

impl<'a> Members<'a> {
    pub fn of(service: &'a Service, family: Family, pods: &'a [Backend], zones: &'a Zones) -> Self {
        let always_ready = service.spec.publish_not_ready_addresses;
        let mut members = Self::default();
        for pod in pods {
            let Some(ip) = pod.ip(family) else { continue };
            let Some(zone) = zones.of(pod.node_name()).or(always_ready.then_some("")) else {
                members.stranded.push(pod);
                continue;
            };
            let (serving, terminating) = (pod.readiness().is_ready(), pod.is_deleting());
            let endpoint = Endpoint {
                addresses: vec![ip],
                conditions: EndpointConditions {
                    ready: Some(always_ready || (serving && !terminating)),
                    serving: Some(serving),
                    terminating: Some(terminating),
                },
                hostname: pod.hostname(service).into(),
                target_ref: pod.target_ref(),
                node_name: pod.node_name().into(),
                zone: zone.into(),
                hints: None,
            };
            let mut ports: Vec<Port> = service.spec.ports.iter().filter_map(|port| pod.resolve(port)).collect();
            ports.sort_unstable();
            members.by_ports.entry(ports).or_default().insert(pod.name(), endpoint);
        }
        members
    }
}
