//! What slices need to know of Nodes.

use std::collections::BTreeMap;

use serde::Deserialize;
use trimtab_plugin_common::service::Backend;
use trimtab_sdk::Quantity;
use trimtab_sdk::prelude::*;

const ZONE: &str = "topology.kubernetes.io/zone";
const READY: &str = "status.conditions[type=Ready].status";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    metadata: Meta,
    status: Status,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Status {
    allocatable: Resources,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Resources {
    cpu: String,
}

impl Object for Node {
    const KIND: Kind = Kind::new("v1", "Node");
    /// No timestamp is among them, so a heartbeat wakes nothing.
    const FIELDS: Fields = Fields::Only(&[READY, "status.allocatable.cpu"]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

/// The zone of each Node that exists; empty where it has none.
pub struct Zones<'a>(BTreeMap<&'a str, Option<String>>);

impl<'a> Zones<'a> {
    /// Reads only the Nodes that these Pods run on, so that no other Node wakes the Service.
    pub fn of_nodes_under(snapshot: &Snapshot, pods: &'a [Backend]) -> Result<Self> {
        let mut zones = BTreeMap::new();
        for name in pods.iter().map(Backend::node_name) {
            if !name.is_empty() && !zones.contains_key(name) {
                let node = snapshot.get::<Node>(None, name)?;
                zones.insert(name, node.map(|mut node| node.metadata.labels.remove(ZONE).unwrap_or_default()));
            }
        }
        Ok(Self(zones))
    }

    pub fn of(&self, node: &str) -> Option<&str> {
        self.0.get(node)?.as_deref()
    }
}

/// Each zone's part of the CPU of the ready workers; none if one of them lacks a zone or CPU.
/// Every such Node then wakes the Service.
pub fn zone_shares(snapshot: &Snapshot) -> Result<Option<BTreeMap<String, f64>>> {
    let workers = Query::everywhere()
        .label("node-role.kubernetes.io/control-plane", Is::Absent)
        .label("node-role.kubernetes.io/master", Is::Absent)
        .field(READY, Is::equal("True"));
    let mut shares = BTreeMap::<String, f64>::new();
    for mut node in snapshot.select::<Node>(workers)? {
        let zone = node.metadata.labels.remove(ZONE).filter(|zone| !zone.is_empty());
        let cpu = Quantity::parse(&node.status.allocatable.cpu).map(|cpu| cpu.millis() as f64).filter(|cpu| *cpu > 0.0);
        let (Some(zone), Some(cpu)) = (zone, cpu) else { return Ok(None) };
        *shares.entry(zone).or_default() += cpu;
    }
    let total: f64 = shares.values().sum();
    shares.values_mut().for_each(|cpu| *cpu /= total);
    Ok(Some(shares))
}
