//! The arguments of the extensions that this host knows. The manual gives their meaning.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::http::HttpRequest;
use super::metric::MetricValue;
use super::names::Kind;

/// An extension's argument, under its name. Each may also have `options`, as a request does.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Extension {
    /// Lists objects live.
    List(List),
    /// Sends a GET below an API group.
    Query(GroupQuery),
    /// Creates an object that has no name and is not stored.
    Review(Review),
    /// Deletes a kind's objects in a Namespace that is being deleted.
    DeleteCollection(DeleteCollection),
    /// Succeeds if the object with a uid does not exist.
    ConfirmGone(ConfirmGone),
    /// Proves the cache fresh.
    Sync(SyncKinds),
    /// Issues a certificate or a token with a key that the host holds.
    Sign(Sign),
    /// Sends an HTTP request to a URL that the grant allows.
    Http(HttpRequest),
    /// Marks the plan as one step of an exchange, and runs the key again at once. It takes no options.
    Continue(Continue),
    /// Gives one of the plugin's metrics a value. It takes no options.
    Metric(MetricValue),
}

impl Extension {
    /// The names that this host knows.
    pub const NAMES: [&str; 10] =
        ["list", "query", "review", "delete-collection", "confirm-gone", "sync", "sign", "http", "continue", "metric"];
}

/// What the next step of an exchange needs of the earlier ones.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Continue {
    /// The ids of the snapshot's outcomes that the next snapshot is to have too.
    pub keep: Vec<String>,
}

/// A live list.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct List {
    /// For example `apps/v1`.
    pub api_version: String,
    /// For example `Deployment`.
    pub kind: String,
    /// Without this member, every namespace.
    pub namespace: Option<String>,
    /// As kubectl takes one.
    pub label_selector: Option<String>,
    /// As kubectl takes one.
    pub field_selector: Option<String>,
    /// At most this many objects.
    pub limit: Option<u32>,
    /// The `continue` of the previous page.
    pub r#continue: Option<String>,
    /// Paths as in a read. Without this member, the whole objects.
    pub fields: Option<Vec<String>>,
}

/// A GET of `/apis/APIVERSION[/namespaces/NAMESPACE]/PATH`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct GroupQuery {
    /// For example `custom.metrics.k8s.io/v1beta2`.
    pub api_version: String,
    /// Needed if the grant names namespaces.
    pub namespace: Option<String>,
    /// The segments of the rest of the path.
    pub path: Vec<String>,
    /// The URL's query.
    #[serde(default)]
    pub parameters: BTreeMap<String, String>,
}

/// A create of a kind that has no other verb.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Review {
    /// For example `authorization.k8s.io/v1`.
    pub api_version: String,
    /// For example `SubjectAccessReview`.
    pub kind: String,
    /// If the kind has namespaces.
    pub namespace: Option<String>,
    /// The object.
    pub body: Value,
}

/// A deletion of what a terminating Namespace holds of one kind.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct DeleteCollection {
    /// For example `apps/v1`.
    pub api_version: String,
    /// For example `Deployment`.
    pub kind: String,
    /// The Namespace's name.
    pub namespace: String,
    /// Only this object, for a kind that lacks the verb `deletecollection`.
    pub name: Option<String>,
}

/// A check that one object no longer exists.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct ConfirmGone {
    /// For example `apps/v1`.
    pub api_version: String,
    /// For example `Deployment`.
    pub kind: String,
    /// If the kind has namespaces.
    pub namespace: Option<String>,
    /// The object's name.
    pub name: String,
    /// The object's uid.
    pub uid: String,
}

/// The part of the cache that is to be proved fresh.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct SyncKinds {
    /// Kinds that the plugin reads, or `*`.
    pub kinds: Vec<Kind>,
    /// With this member, only that namespace, and no cluster-scoped kind.
    pub namespace: Option<String>,
}

/// What to sign, and with which key. It has either `certificate` or `token`.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Sign {
    /// One of the manifest's `signingKeys`.
    pub key: String,
    /// The answer is `{"certificate": PEM}`.
    pub certificate: Option<CertificateTemplate>,
    /// The claims of a JSON Web Token. The answer is `{"token": TEXT}`.
    pub token: Option<BTreeMap<String, Value>>,
}

/// An X.509 certificate that is no authority.
#[derive(Clone, Debug, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CertificateTemplate {
    /// A certificate request in PEM. Only its subject, its public key and its alternative names are used.
    pub request: String,
    /// What the key may be used for.
    #[serde(default)]
    pub key_usages: Vec<KeyUsage>,
    /// Object identifiers, such as `1.3.6.1.5.5.7.3.2` for a TLS client.
    #[serde(default)]
    pub extended_key_usages: Vec<String>,
    /// In seconds since the Unix epoch.
    pub not_before: u64,
    /// Likewise. The host moves it up to the authority's own end, if that comes first.
    pub not_after: u64,
}

/// A key usage of RFC 5280.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
#[allow(missing_docs, reason = "named as in the RFC")]
pub enum KeyUsage {
    DigitalSignature,
    ContentCommitment,
    KeyEncipherment,
    DataEncipherment,
    KeyAgreement,
    KeyCertSign,
    CrlSign,
    EncipherOnly,
    DecipherOnly,
}
