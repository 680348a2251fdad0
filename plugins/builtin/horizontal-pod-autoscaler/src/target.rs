//! The workload that an autoscaler scales.

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ApiResource, Key};

use crate::autoscaler::{HorizontalPodAutoscaler, Reference};
use crate::pod::Pod;
use crate::selector;
use crate::status::Failure;

/// Their selectors are cached, to tell whether two autoscalers share a Pod.
const WORKLOADS: [Kind; 3] =
    [Kind::new("apps/v1", "Deployment"), Kind::new("apps/v1", "ReplicaSet"), Kind::new("apps/v1", "StatefulSet")];

pub fn declare(manifest: Manifest) -> Manifest {
    let manifest =
        WORKLOADS.into_iter().fold(manifest, |manifest, kind| manifest.reads_quietly(kind, &["spec.selector"]));
    manifest.reads::<ApiResource>().may_on(Kind::ANY, Some("scale"), &[Permission::Get, Permission::Update])
}

/// The `scale` subresource.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scale {
    pub metadata: ScaleMeta,
    pub spec: Replicas,
    pub status: Replicas,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ScaleMeta {
    pub uid: String,
    resource_version: String,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Replicas {
    pub replicas: i32,
    /// Only in the status.
    pub selector: String,
}

impl Scale {
    /// The body that sets the replicas, unless the workload has changed since it was read.
    pub fn with_replicas(&self, replicas: i32) -> impl Serialize {
        json!({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": self.metadata, "spec": {"replicas": replicas}})
    }
}

/// What discovery says of the referenced kind, in the version that the API server prefers.
pub fn resource_of(snapshot: &Snapshot, reference: &Reference) -> Result<Option<ApiResource>> {
    let versions =
        snapshot.select::<ApiResource>(Query::everywhere().field("resourceKind", Is::equal(&reference.kind)))?;
    Ok(versions.into_iter().find(|resource| resource.preferred && resource.group == reference.group()))
}

/// None if its kind is not served in namespaces.
pub fn locate(snapshot: &Snapshot, autoscaler: &HorizontalPodAutoscaler) -> Result<Option<ObjectRef>> {
    let reference = &autoscaler.spec.scale_target_ref;
    let resource = resource_of(snapshot, reference)?.filter(|resource| resource.namespaced);
    let key = Key::new(autoscaler.namespace(), &reference.name);
    Ok(resource.map(|resource| ObjectRef { kind: resource.served_kind(), key }).filter(ObjectRef::is_addressable))
}

/// The target's Pods, unless they cannot be told from those of another autoscaler.
pub fn pods(
    snapshot: &Snapshot,
    autoscaler: &HorizontalPodAutoscaler,
    scale: &Scale,
) -> Result<Result<Vec<Pod>, Failure>> {
    let text = &scale.status.selector;
    if text.is_empty() {
        return Ok(Err(Failure::new(
            "SelectorRequired",
            "the target's scale has no selector; give its CRD a labelSelectorPath",
        )));
    }
    let Some(selector) = selector::parse(text) else {
        return Ok(Err(Failure::new("InvalidSelector", format!("the target's selector {text:?} is not valid"))));
    };
    let pods: Vec<Pod> = snapshot.select(Query::beside(autoscaler).matching(&selector))?;
    let others: Vec<Other> = snapshot.select_as(HorizontalPodAutoscaler::KIND, Query::beside(autoscaler))?;
    for other in others.iter().filter(|other| other.metadata.name != autoscaler.name() && !pods.is_empty()) {
        if other.shares(snapshot, autoscaler, &pods)? {
            let message =
                format!("the autoscaler {} selects some of the same Pods; keep only one", other.metadata.name);
            return Ok(Err(Failure::new("AmbiguousSelector", message)));
        }
    }
    Ok(Ok(pods))
}

/// Another autoscaler, or its workload.
#[derive(Deserialize)]
struct Other {
    metadata: Meta,
    spec: OtherSpec,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct OtherSpec {
    scale_target_ref: Reference,
    selector: Selector,
}

impl Other {
    fn shares(&self, snapshot: &Snapshot, autoscaler: &HorizontalPodAutoscaler, pods: &[Pod]) -> Result<bool> {
        let (theirs, ours) = (&self.spec.scale_target_ref, &autoscaler.spec.scale_target_ref);
        if (theirs.group(), &theirs.kind, &theirs.name) == (ours.group(), &ours.kind, &ours.name) {
            return Ok(true);
        }
        let kind = WORKLOADS.into_iter().find(|kind| kind.group() == theirs.group() && kind.kind == theirs.kind);
        let place = kind.map(|kind| ObjectRef { kind, key: Key::new(autoscaler.namespace(), &theirs.name) });
        let Some(place) = place.filter(ObjectRef::is_addressable) else { return Ok(false) };
        let workload = snapshot.get_as::<Other>(place)?;
        Ok(workload.is_some_and(|workload| pods.iter().any(|pod| workload.spec.selector.matches(pod.labels()))))
    }
}
