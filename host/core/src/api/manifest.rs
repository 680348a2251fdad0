//! The manifest: what a plugin asks for, as `describe` returns it.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::custom_resource::CustomResource;
use super::http::HttpUse;
use super::metric::MetricSpec;
use super::names::Kind;
use super::query::Requirement;
use super::webhook::{WebhookSpec, WebhookType};

/// The manifest format that this host reads.
pub const MANIFEST_VERSION: u32 = 1;

/// What a plugin reads, what it may do, and its controllers. The manifest asks; the operator grants.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Manifest {
    /// The version of this format: 1.
    pub manifest_version: u32,
    /// A DNS label.
    pub name: String,
    /// The plugin's own version, for people.
    pub version: String,
    /// The kinds to cache. Every target and every kind that wakes a controller must be here.
    #[serde(default)]
    pub reads: Vec<Read>,
    /// The requests that plans may hold, live reads included.
    #[serde(default)]
    pub writes: Vec<Write>,
    /// At least one, unless it has a webhook.
    pub controllers: Vec<ControllerSpec>,
    /// The names of the host's signing keys that `sign` actions may use.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub signing_keys: Vec<String>,
    /// Rights that the API server checks on top of a request's own verb. They go into the plugin's roles.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub extra_rules: Vec<ExtraRule>,
    /// Names the format of its memos. They outlive a swap between two versions that have the same number here.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memo_version: Option<u32>,
    /// The HTTP requests that plans may hold.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub http: Vec<HttpUse>,
    /// The metrics that plans may give values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub metrics: Vec<MetricSpec>,
    /// What the API server is to ask it. They need the export `webhook`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub webhooks: Vec<WebhookSpec>,
    /// The custom resources that come with it. A running host does not install them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defines: Vec<CustomResource>,
}

/// An RBAC rule for a verb that is no request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ExtraRule {
    /// What it allows.
    pub verb: ExtraVerb,
    /// For example `certificates.k8s.io`.
    pub api_group: String,
    /// For example `signers`.
    pub resource: String,
    /// Without this member, every name.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_names: Vec<String>,
}

/// A verb that RBAC knows, and that is no request.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "named as in Kubernetes")]
pub enum ExtraVerb {
    Approve,
    Sign,
    Attest,
    Escalate,
    Bind,
}

impl fmt::Display for ExtraRule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} on {}.{}", format!("{:?}", self.verb).to_lowercase(), self.resource, self.api_group)?;
        if self.resource_names.is_empty() { Ok(()) } else { write!(f, " named {}", self.resource_names.join(", ")) }
    }
}

/// A kind that the plugin reads from the cache. Entries for the same kind add up.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Read {
    /// For example `apps/v1`. With `*` here and as the kind: the metadata of every kind. With `*:` before it: the
    /// kind in every member cluster that is granted.
    pub api_version: String,
    /// For example `Deployment`.
    pub kind: String,
    /// Paths such as `spec.nodeName`, `spec.containers.ports` (in every element of a list),
    /// `status.conditions[type=Ready].status` and `metadata.annotations["example.com/key"]`.
    /// Without this member, the whole object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fields: Option<Vec<String>>,
    /// Further paths, which the plugin sees but is not woken by.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub quiet: Vec<String>,
    /// Has the API server send only the objects that match. A requirement on a field needs exactly one value.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub selector: Option<Filter>,
    /// Watches only these of the granted namespaces.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespaces: Option<Vec<String>>,
    /// Runs the plugin whether or not the kind can be read.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub optional: bool,
}

/// Requests that the plugin makes about one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Write {
    /// For example `apps/v1`. With `*` here and as the kind: any kind. With `*` as the kind alone: `query`.
    /// With `*:` before it: the kind in member clusters.
    pub api_version: String,
    /// For example `Deployment`.
    pub kind: String,
    /// For example `status`. A subresource is asked for apart from its object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub subresource: Option<String>,
    /// Any but `watch`, which is asked for through `reads`, and those that `webhooks` ask for.
    pub verbs: Vec<Permission>,
}

/// A verb, as in RBAC.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "documented variants would make the schema a oneOf, which CRDs refuse")]
pub enum Permission {
    Watch,
    Get,
    Create,
    Update,
    Patch,
    Delete,
    List,
    DeleteCollection,
    Query,
    Validate,
    Mutate,
    Convert,
}

impl Permission {
    /// What a webhook of this type needs.
    pub fn for_webhook(r#type: WebhookType) -> &'static Self {
        match r#type {
            WebhookType::Validating => &Self::Validate,
            WebhookType::Mutating => &Self::Mutate,
            WebhookType::Conversion => &Self::Convert,
        }
    }

    /// Whether it is for a webhook, and so is no request.
    pub fn is_for_webhook(self) -> bool {
        matches!(self, Self::Validate | Self::Mutate | Self::Convert)
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// One workqueue.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[schemars(rename = "Controller")]
pub struct ControllerSpec {
    /// A DNS label, unique in the plugin. Keep it across versions: field managers are named by it.
    pub name: String,
    /// Each object of this kind is a key. With `*`, each object of any kind is. Without a target, the
    /// controller has one key.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<Kind>,
    /// Which targets are queued. An object that leaves the filter is run once more.
    #[serde(default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
    /// Queues only the targets that name an owner which the plugin's cache lacks, or which is being deleted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub dangling_owners: bool,
    /// Objects that wake a key although it has not read them: leftovers whose target is gone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub wake_by: Vec<WakeBy>,
    /// A key's first change runs at once; later ones within this period are folded into one run.
    #[serde(default)]
    pub batch_ms: u32,
    /// Runs every key at least this often.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub period_ms: Option<u32>,
    /// The back-off after a failure.
    #[serde(default)]
    pub retry: Retry,
    /// The component that Events name as their source. By default, the controller's name.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub event_source: Option<String>,
}

/// Requirements that must all hold, as in a query.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Filter {
    /// Requirements on labels.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub labels: Vec<Requirement>,
    /// Requirements on fields that the plugin sees, or on `controller.uid`, `.kind` and `.name`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub fields: Vec<Requirement>,
}

impl Filter {
    fn is_empty(&self) -> bool {
        self.labels.is_empty() && self.fields.is_empty()
    }
}

/// Maps objects of one kind to keys, in their own namespace unless the target is cluster-scoped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct WakeBy {
    /// For example `v1`.
    pub api_version: String,
    /// For example `Pod`.
    pub kind: String,
    /// Where the key's name comes from.
    pub by: Mapping,
    /// Which objects count.
    #[serde(default, skip_serializing_if = "Filter::is_empty")]
    pub filter: Filter,
    /// Only the objects that exist when the plugin starts.
    #[serde(default)]
    pub at_start_only: bool,
}

/// Where a key's name comes from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub enum Mapping {
    /// The controlling owner, if it is of the target's kind.
    Owner,
    /// The object's own name.
    Name,
    /// The value of this label.
    Label(String),
}

/// A delay that doubles with each failure in a row.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Retry {
    /// After the first failure.
    pub initial_ms: u32,
    /// At most.
    pub max_ms: u32,
}

impl Default for Retry {
    fn default() -> Self {
        Self { initial_ms: 5, max_ms: 300_000 }
    }
}
