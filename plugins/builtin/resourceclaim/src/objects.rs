//! The kinds that it reads.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use trimtab_plugin_common::pod::Phase;
use trimtab_sdk::prelude::*;

/// Names the entry of its Pod that a generated claim is for.
pub const ENTRY: &str = "resource.kubernetes.io/pod-claim-name";

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Pod {
    metadata: Meta,
    pub spec: PodSpec,
    pub status: PodStatus,
}

object!(Pod, "v1", ["spec.nodeName", "spec.resourceClaims", "status.phase", "status.resourceClaimStatuses"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodSpec {
    pub node_name: String,
    pub resource_claims: Vec<Entry>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct PodStatus {
    phase: Phase,
    pub resource_claim_statuses: Vec<Entry>,
}

/// One of a Pod's claims, in its spec or in its status.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Entry {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resource_claim_name: Option<String>,
    #[serde(skip_serializing)]
    pub resource_claim_template_name: Option<String>,
}

impl Pod {
    /// Whether it will never run, or never again.
    pub fn is_done(&self) -> bool {
        self.status.phase.is_terminal() || (self.is_deleting() && self.spec.node_name.is_empty())
    }
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaim {
    metadata: Meta,
    pub status: ClaimStatus,
}

object!(
    ResourceClaim,
    "resource.k8s.io/v1",
    [r#"metadata.annotations["resource.kubernetes.io/pod-claim-name"]"#, "status.allocation", "status.reservedFor"]
);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct ClaimStatus {
    pub allocation: Option<serde::de::IgnoredAny>,
    pub reserved_for: Vec<Consumer>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Consumer {
    #[serde(skip_serializing_if = "String::is_empty")]
    pub api_group: String,
    pub resource: String,
    pub name: String,
    pub uid: String,
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceClaimTemplate {
    metadata: Meta,
    /// The claim's `metadata` and `spec`.
    pub spec: Value,
}

object!(ResourceClaimTemplate, "resource.k8s.io/v1", ["spec"]);
