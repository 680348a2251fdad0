//! What Endpoints hold, in the shape of slices.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_plugin_common::service::{Family, Port, parse_ip};
use trimtab_sdk::prelude::*;

use crate::slice::{Content, Endpoint, EndpointConditions, LARGEST};

const SKIP_LABEL: &str = "endpointslice.kubernetes.io/skip-mirror";
const LEADER_ANNOTATION: &str = "control-plane.alpha.kubernetes.io/leader";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Endpoints {
    pub metadata: Meta,
    subsets: Vec<Subset>,
}

object!(Endpoints, "v1", ["metadata.annotations", "subsets"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Subset {
    addresses: Vec<Address>,
    not_ready_addresses: Vec<Address>,
    ports: Vec<Port<'static>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Address {
    ip: String,
    hostname: Option<String>,
    node_name: Option<String>,
    target_ref: Option<BTreeMap<String, String>>,
}

/// The reason and the message of an Event.
type Warning = (&'static str, String);

impl Endpoints {
    pub fn is_mirrored(&self) -> bool {
        self.labels().get(SKIP_LABEL).is_none_or(|skip| skip != "true") && self.annotation(LEADER_ANNOTATION).is_none()
    }

    /// One slice for each address family and set of ports, with at most `most` addresses of each subset.
    pub fn contents(&self, most: usize) -> (Vec<Content>, Vec<Warning>) {
        let mut groups = BTreeMap::<_, BTreeMap<_, Endpoint>>::new();
        let (mut invalid, mut skipped) = (Vec::new(), 0);
        for subset in &self.subsets {
            let mut ports = subset.ports.clone();
            ports.sort_unstable();
            let ready = subset.addresses.iter().map(|address| (address, true));
            let mut taken = 0;
            for (address, ready) in ready.chain(subset.not_ready_addresses.iter().map(|address| (address, false))) {
                match parse_ip(&address.ip) {
                    None => invalid.push(&address.ip),
                    Some(_) if taken == most => skipped += 1,
                    Some(ip) => {
                        taken += 1;
                        let family = if ip.is_ipv4() { Family::IPv4 } else { Family::IPv6 };
                        let target = address.target_ref.as_ref().map(|it| (it.get("namespace"), it.get("name")));
                        let group = groups.entry((family.name(), ports.clone())).or_default();
                        group.insert((ip, &address.hostname, target), address.endpoint(ip.to_string(), ready));
                    }
                }
            }
        }
        let mut contents = Vec::new();
        for ((family, ports), group) in groups {
            // Several subsets with the same ports can be more than one slice holds.
            for endpoints in Vec::from_iter(group.into_values()).chunks(LARGEST) {
                let (ports, endpoints) = (Some(ports.clone()), Some(endpoints.to_vec()));
                contents.push(Content { address_type: family.to_owned(), ports, endpoints });
            }
        }
        let invalid = invalid.first().map(|ip| ("InvalidIPAddress", format!("{ip:?} is no IP address; correct it")));
        let message = format!("{skipped} addresses are beyond the {most} of a subset; write EndpointSlices instead");
        (contents, invalid.into_iter().chain((skipped > 0).then_some(("TooManyAddressesToMirror", message))).collect())
    }
}

impl Address {
    fn endpoint(&self, ip: String, ready: bool) -> Endpoint {
        Endpoint {
            addresses: vec![ip],
            conditions: EndpointConditions { ready: Some(ready) },
            hostname: self.hostname.clone(),
            node_name: self.node_name.clone(),
            target_ref: self.target_ref.clone(),
        }
    }
}
