//! Nodes and their Leases.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::Value;
use trimtab_sdk::prelude::*;

/// A Node, for its own key and for a write.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Node {
    pub metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

object!(
    Node,
    "v1",
    [
        "metadata.creationTimestamp",
        "spec.taints",
        "spec.unschedulable",
        "status.conditions.type",
        "status.conditions.status",
    ]
);

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Spec {
    /// Whole, since the list is written back.
    pub taints: Vec<Value>,
    pub unschedulable: bool,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    pub conditions: Conditions,
}

impl Node {
    /// `True`, `False` or `Unknown`, if it has a condition of this type.
    pub fn condition(&self, r#type: &str) -> Option<&str> {
        self.status.conditions.get(r#type)?.get("status")?.as_str()
    }
}

/// What the monitor reads of every Node in every run. It allocates next to nothing.
#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Summary<'a> {
    pub metadata: Identity<'a>,
    pub spec: SummarySpec<'a>,
    status: SummaryStatus<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Identity<'a> {
    #[serde(borrow)]
    pub name: Cow<'a, str>,
    #[serde(borrow)]
    pub uid: Cow<'a, str>,
    #[serde(borrow)]
    pub labels: ZoneLabels<'a>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ZoneLabels<'a> {
    #[serde(rename = "topology.kubernetes.io/region")]
    region: Option<&'a str>,
    #[serde(rename = "topology.kubernetes.io/zone")]
    zone: Option<&'a str>,
    #[serde(rename = "failure-domain.beta.kubernetes.io/region")]
    beta_region: Option<&'a str>,
    #[serde(rename = "failure-domain.beta.kubernetes.io/zone")]
    beta_zone: Option<&'a str>,
    /// A Node with this label says nothing about its zone's health.
    #[serde(rename = "node.kubernetes.io/exclude-disruption")]
    pub excluded: Option<&'a str>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SummarySpec<'a> {
    #[serde(borrow)]
    pub taints: Vec<SummaryTaint<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct SummaryTaint<'a> {
    pub key: &'a str,
    pub effect: &'a str,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct SummaryStatus<'a> {
    #[serde(borrow)]
    conditions: Vec<SummaryCondition<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct SummaryCondition<'a> {
    #[serde(borrow)]
    r#type: Cow<'a, str>,
    #[serde(borrow)]
    pub status: Cow<'a, str>,
    pub last_heartbeat_time: Option<&'a str>,
}

impl<'a> Summary<'a> {
    pub fn ready(&self) -> Option<&SummaryCondition<'a>> {
        self.status.conditions.iter().find(|condition| condition.r#type == "Ready")
    }

    /// Whether its Ready condition has this status.
    pub fn is(&self, status: &str) -> bool {
        self.ready().is_some_and(|ready| ready.status == status)
    }

    /// Its region and its zone.
    pub fn zone(&self) -> (&'a str, &'a str) {
        let ZoneLabels { region, zone, beta_region, beta_zone, .. } = self.metadata.labels;
        (beta_region.or(region).unwrap_or_default(), beta_zone.or(zone).unwrap_or_default())
    }
}

#[derive(Default, Deserialize)]
#[serde(default, bound(deserialize = "'de: 'a"))]
pub struct Lease<'a> {
    pub metadata: Identity<'a>,
    pub spec: LeaseSpec<'a>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LeaseSpec<'a> {
    pub renew_time: Option<&'a str>,
}

impl Lease<'_> {
    pub const KIND: Kind = Kind::new("coordination.k8s.io/v1", "Lease");
}
