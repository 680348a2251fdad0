//! What the API server serves, as the host shows it.

use serde::Deserialize;

use crate::{Fields, Kind, Meta, Metadata, Object, Result, Snapshot};

const API_VERSION: &str = "trimtab.dev/v1alpha1";

/// One version of one kind. Declare it with [`Manifest::reads`](crate::Manifest::reads); it needs no grant.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ApiResource {
    /// Its name is `KIND.VERSION.GROUP`.
    pub metadata: Meta,
    /// Empty for the core group.
    pub group: String,
    /// For example `v1`.
    pub version: String,
    /// For example `Deployment`.
    pub resource_kind: String,
    /// For example `deployments`.
    pub resource: String,
    /// Whether its objects have namespaces.
    pub namespaced: bool,
    /// As in RBAC.
    pub verbs: Vec<String>,
    /// True for one version of each kind.
    pub preferred: bool,
}

/// One version of one API group. Declare it with [`Manifest::reads`](crate::Manifest::reads); it needs no grant.
#[derive(Clone, Debug, Deserialize)]
#[non_exhaustive]
pub struct ApiGroupVersion {
    /// Its name is `VERSION.GROUP`.
    pub metadata: Meta,
    /// Empty for the core group.
    pub group: String,
    /// For example `v1`.
    pub version: String,
    /// Whether its server does not answer, so that it may have kinds which are unknown.
    pub stale: bool,
}

impl ApiResource {
    /// The kind that it describes.
    pub fn served_kind(&self) -> Kind {
        Kind::named(api_version(&self.group, &self.version), &self.resource_kind)
    }

    /// Whether the API server takes this verb for it.
    pub fn has_verb(&self, verb: &str) -> bool {
        self.verbs.iter().any(|served| served == verb)
    }
}

impl ApiGroupVersion {
    /// As objects write it, such as `apps/v1`.
    pub fn api_version(&self) -> String {
        api_version(&self.group, &self.version)
    }
}

fn api_version(group: &str, version: &str) -> String {
    if group.is_empty() { version.to_owned() } else { format!("{group}/{version}") }
}

impl Object for ApiResource {
    const KIND: Kind = Kind::new(API_VERSION, "APIResource");
    const FIELDS: Fields = Fields::All;

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

impl Object for ApiGroupVersion {
    const KIND: Kind = Kind::new(API_VERSION, "APIGroupVersion");
    const FIELDS: Fields = Fields::All;

    fn meta(&self) -> &impl Metadata {
        &self.metadata
    }
}

impl Snapshot<'_> {
    /// What discovery says of this version of a kind. The manifest must read [`ApiResource`].
    pub fn api_resource(&self, kind: &Kind) -> Result<Option<ApiResource>> {
        self.get(None, &kind.qualified_name())
    }

    /// Whether discovery has this version of a kind. The manifest must read [`ApiResource`].
    pub fn is_served(&self, kind: &Kind) -> Result<bool> {
        Ok(self.api_resource(kind)?.is_some())
    }
}
