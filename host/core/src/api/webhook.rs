//! A plugin's webhooks, as its manifest declares them. `docs/webhooks.md` gives the meaning.

use std::time::Duration;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::names::Kind;

/// The API groups that the host needs in order to start.
const EXEMPT: [&str; 5] = [
    "coordination.k8s.io",
    "trimtab.dev",
    "admissionregistration.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
];

/// One webhook, for one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Webhook")]
pub struct WebhookSpec {
    /// A DNS label, unique in the plugin.
    pub name: String,
    /// What it does.
    pub r#type: WebhookType,
    /// For example `apps/v1`. Objects of the kind's other versions are converted to this one for admission.
    pub api_version: String,
    /// For example `Deployment`.
    pub kind: String,
    /// For admission: the requests that it is asked about. By default, creates and updates.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub operations: Vec<Operation>,
    /// For admission: lets requests through when the webhook fails or cannot be reached.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub ignore_failure: bool,
    /// From 1 to 30. By default, 10.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timeout_seconds: Option<u32>,
}

/// What a webhook does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum WebhookType {
    /// Allows or denies a request.
    Validating,
    /// May also change its object.
    Mutating,
    /// Converts a custom resource between its versions.
    Conversion,
}

/// What a request to the API server does.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub enum Operation {
    Create,
    Update,
    Delete,
}

impl WebhookSpec {
    /// The kind that it is for.
    pub fn target(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }

    /// The requests that it is asked about.
    pub fn intercepted(&self) -> &[Operation] {
        if self.operations.is_empty() { &[Operation::Create, Operation::Update] } else { &self.operations }
    }

    /// How long the API server waits for it.
    pub fn timeout(&self) -> Duration {
        Duration::from_secs(self.timeout_seconds.unwrap_or(10).into())
    }

    /// What is wrong with it, if anything is.
    pub(super) fn flaw(&self) -> Option<String> {
        let kind = self.target();
        Some(if let Err(cause) = kind.validate() {
            cause.to_string()
        } else if EXEMPT.contains(&kind.group()) {
            format!("the host needs {kind} in order to start, so no webhook may intercept that")
        } else if !(1..=30).contains(&self.timeout().as_secs()) {
            "timeoutSeconds must be from 1 to 30".to_owned()
        } else if self.r#type == WebhookType::Conversion && (self.ignore_failure || !self.operations.is_empty()) {
            "a conversion takes neither `operations` nor `ignoreFailure`".to_owned()
        } else {
            return None;
        })
    }
}
