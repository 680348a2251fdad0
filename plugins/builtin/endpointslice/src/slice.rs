//! EndpointSlices as the API server holds them.

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize};
use trimtab_plugin_common::service::{Port, Service, TargetRef};
use trimtab_plugin_common::trigger_time;
use trimtab_sdk::prelude::*;

const SERVICE_NAME: &str = "kubernetes.io/service-name";
const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
/// The same as kube-controller-manager's, so that either can take over the other's slices.
const MANAGER: &str = "endpointslice-controller.k8s.io";

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Slice<'a> {
    pub metadata: Meta,
    pub address_type: String,
    #[serde(deserialize_with = "list_or_null")]
    pub ports: Vec<Port<'a>>,
    #[serde(borrow, deserialize_with = "list_or_null")]
    pub endpoints: Vec<Endpoint<'a>>,
}

impl Object for Slice<'_> {
    const KIND: Kind = Kind::new("discovery.k8s.io/v1", "EndpointSlice");
    const FIELDS: Fields = Fields::Only(&["addressType", "ports", "endpoints", trigger_time::FIELD]);

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

impl Slice<'_> {
    /// Whether it was made for this very Service, and not for an earlier one of that name.
    pub fn belongs_to(&self, service: &Service) -> bool {
        self.metadata.owner_references.iter().any(|owner| owner.uid == service.uid())
    }
}

fn list_or_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(list: D) -> Result<Vec<T>, D::Error> {
    Option::deserialize(list).map(Option::unwrap_or_default)
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Endpoint<'a> {
    pub addresses: Vec<String>,
    pub conditions: EndpointConditions,
    #[serde(borrow, skip_serializing_if = "str::is_empty")]
    pub hostname: Cow<'a, str>,
    #[serde(borrow)]
    pub target_ref: TargetRef<'a>,
    #[serde(borrow, skip_serializing_if = "str::is_empty")]
    pub node_name: Cow<'a, str>,
    #[serde(borrow, skip_serializing_if = "str::is_empty")]
    pub zone: Cow<'a, str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hints: Option<Hints>,
}

impl Endpoint<'_> {
    pub fn is_ready(&self) -> bool {
        self.conditions.ready == Some(true)
    }

    /// The zone whose traffic its hints ask for.
    pub fn hinted_zone(&self) -> Option<&str> {
        Some(&self.hints.as_ref()?.for_zones.first()?.name)
    }
}

/// A condition that is absent means something else than one that is false.
#[derive(Default, PartialEq, Serialize, Deserialize)]
pub struct EndpointConditions {
    pub ready: Option<bool>,
    pub serving: Option<bool>,
    pub terminating: Option<bool>,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Hints {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    for_zones: Vec<Named>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    for_nodes: Vec<Named>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Named {
    name: String,
}

impl Hints {
    /// Hints for whichever of the two is not empty.
    pub fn new(zone: &str, node: &str) -> Option<Self> {
        let list = |name: &str| Vec::from_iter((!name.is_empty()).then(|| Named { name: name.to_owned() }));
        Some(Self { for_zones: list(zone), for_nodes: list(node) }).filter(|hints| *hints != Self::default())
    }
}

/// The labels of a Service's slices.
pub fn labels_for(service: &Service) -> Labels {
    let mut labels = service.inherited_labels();
    labels.insert(SERVICE_NAME.to_owned(), service.name().to_owned());
    labels.insert(MANAGED_BY.to_owned(), MANAGER.to_owned());
    labels
}

/// This controller's slices under the Service's name, each with its ports in order.
pub fn held_for<'a>(snapshot: &Snapshot<'a>, service: &Service) -> Result<Vec<Slice<'a>>> {
    let query = Query::beside(service)
        .label(SERVICE_NAME, Is::equal(service.name()))
        .label(MANAGED_BY, Is::equal(MANAGER))
        .field("metadata.deletionTimestamp", Is::Absent);
    let mut slices: Vec<Slice> = snapshot.select(query)?;
    slices.iter_mut().for_each(|slice| slice.ports.sort_unstable());
    Ok(slices)
}
