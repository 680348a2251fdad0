//! The part of each kind that the operator reads. The host keeps no other field, and none wakes it.

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

#[derive(Deserialize)]
pub struct Website {
    metadata: Meta,
    pub spec: Spec,
    #[serde(default)]
    pub status: Status,
}

/// The API server fills in the defaults of the CRD.
#[derive(Deserialize)]
pub struct Spec {
    pub image: String,
    pub content: String,
    pub replicas: u32,
    pub expose: bool,
}

#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Status {
    pub observed_generation: i64,
    pub conditions: Conditions,
}

#[derive(Deserialize)]
pub struct Deployment {
    metadata: Meta,
    #[serde(default)]
    pub status: Rollout,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Rollout {
    pub observed_generation: i64,
    pub replicas: u32,
    pub updated_replicas: u32,
    pub available_replicas: u32,
}

#[derive(Deserialize)]
pub struct Service {
    metadata: Meta,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ConfigMap {
    metadata: Meta,
    pub data: Labels,
    pub binary_data: Labels,
}

#[derive(Deserialize)]
pub struct Secret {
    metadata: Meta,
}

object!(Website, "example.com/v1", ["spec"]);
// An edit is repaired only if it is seen, so the applied `spec`s are declared though no struct has them.
object!(
    Deployment,
    "apps/v1",
    [
        "metadata.generation",
        r#"metadata.annotations["example.com/revision"]"#,
        "spec",
        "status.observedGeneration",
        "status.replicas",
        "status.updatedReplicas",
        "status.availableReplicas",
    ]
);
object!(Service, "v1", ["spec"]);
object!(ConfigMap, "v1", ["data", "binaryData"]);
// That it exists is all that matters, so no Secret's value reaches the plugin.
object!(Secret, "v1", []);
