//! A custom resource that a plugin defines.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::names::{Kind, validate_label};

/// One version of a custom resource, from which `trimtab crd` makes a CustomResourceDefinition.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct CustomResource {
    /// For example `example.com/v1`. Of several versions of one kind, the first is stored.
    pub api_version: String,
    /// For example `Website`.
    pub kind: String,
    /// Without this member, the kind in lower case with an English plural ending.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub plural: Option<String>,
    /// Whether its objects have no namespace.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cluster_scoped: bool,
    /// The OpenAPI schema of a whole object, without references.
    pub schema: Map<String, Value>,
}

impl CustomResource {
    /// Its kind, in this version.
    pub fn target(&self) -> Kind {
        Kind::new(&self.api_version, &self.kind)
    }

    pub(super) fn flaw(&self) -> Option<String> {
        let plural = self.plural.iter().try_for_each(|plural| validate_label("plural", plural));
        let misnamed = self.target().validate().and(plural).err().map(|error| error.to_string());
        let has_domain = self.target().group().contains('.');
        misnamed.or((!has_domain).then(|| "its API group must be a domain, as in example.com/v1".to_owned()))
    }
}
