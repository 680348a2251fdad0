//! Writing the slices that mirror Endpoints.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_plugin_common::service::Port;
use trimtab_sdk::merge_diff;
use trimtab_sdk::prelude::*;

use crate::endpoints::Endpoints;

/// The API server takes no larger slice.
pub const LARGEST: usize = 1000;
pub const SERVICE_NAME: &str = "kubernetes.io/service-name";
const MANAGED_BY: &str = "endpointslice.kubernetes.io/managed-by";
/// The same as kube-controller-manager's, so that either can take over the other's slices.
const MANAGER: &str = "endpointslicemirroring-controller.k8s.io";
const UNCOPIED_ANNOTATIONS: [&str; 2] =
    ["endpoints.kubernetes.io/last-change-trigger-time", "kubectl.kubernetes.io/last-applied-configuration"];

#[derive(Deserialize)]
pub struct EndpointSlice {
    metadata: Meta,
    #[serde(flatten)]
    content: Content,
}

object!(EndpointSlice, "discovery.k8s.io/v1", ["metadata.annotations", "addressType", "ports", "endpoints"]);

/// All of a slice but its metadata. The API server writes an empty list as null.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Content {
    pub address_type: String,
    pub ports: Option<Vec<Port<'static>>>,
    pub endpoints: Option<Vec<Endpoint>>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Endpoint {
    pub addresses: Vec<String>,
    pub conditions: EndpointConditions,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hostname: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub node_name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_ref: Option<BTreeMap<String, String>>,
}

#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct EndpointConditions {
    pub ready: Option<bool>,
}

/// Takes this controller's slices.
pub fn mirrored() -> Filter {
    Filter::new().label(MANAGED_BY, Is::equal(MANAGER)).field("metadata.deletionTimestamp", Is::Absent)
}

/// Writes the contents into the held slices or into new ones. The slices that stay in `held` are not needed.
pub fn publish(plan: &mut Plan, owner: &Endpoints, wanted: Vec<Content>, held: &mut Vec<EndpointSlice>) -> Vec<Handle> {
    let mut labels = owner.labels().clone();
    labels.extend([(SERVICE_NAME, owner.name()), (MANAGED_BY, MANAGER)].map(|(key, value)| (key.into(), value.into())));
    let mut annotations = owner.metadata.annotations.clone();
    annotations.retain(|key, _| !UNCOPIED_ANNOTATIONS.contains(&key.as_str()));

    // The garbage collector is about to delete those of an earlier namesake.
    let mut take = |content: &Content, with_its_ports: bool| {
        let fits = |slice: &EndpointSlice| {
            slice.is_controlled_by(owner)
                && slice.content.address_type == content.address_type
                && (!with_its_ports || sorted(&slice.content.ports) == sorted(&content.ports))
        };
        held.iter().position(fits).map(|at| held.remove(at))
    };
    let matched: Vec<_> = wanted.iter().map(|content| take(content, true)).collect();
    let mut writes = Vec::new();
    for (content, slice) in wanted.iter().zip(matched) {
        let mut body = shape(content, &labels, &annotations);
        let step = match slice.or_else(|| take(content, false)) {
            Some(slice) => {
                let before = shape(&slice.content, slice.labels(), &slice.metadata.annotations);
                let Some(patch) = merge_diff(&before, &body) else { continue };
                plan.merge_patch(&slice, patch)
            }
            None => {
                body["metadata"]["generateName"] = format!("{}-", owner.name()).into();
                plan.create_child::<EndpointSlice>(owner, "", body)
            }
        };
        writes.push(step.on_failure(Notice::new("FailedToMirror", "Cannot write an EndpointSlice: {error}")).handle());
    }
    writes
}

/// With its lists sorted, since their order means nothing.
fn shape(content: &Content, labels: &Labels, annotations: &Labels) -> Value {
    json!({
        "metadata": {"labels": labels, "annotations": annotations},
        "addressType": content.address_type,
        "ports": sorted(&content.ports),
        "endpoints": sorted(&content.endpoints),
    })
}

fn sorted<T: Ord>(list: &Option<Vec<T>>) -> Vec<&T> {
    let mut items = Vec::from_iter(list.iter().flatten());
    items.sort_unstable();
    items
}
