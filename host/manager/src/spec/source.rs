//! Where a spec says that a component is.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use trimtab_core::api::{InvalidName, Key, validate_label, validate_segment};

use super::error::SpecError;

/// One of builtin, file, configMap and oci.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Source {
    /// A plugin that comes with the host.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub builtin: Option<String>,
    /// A file beside the document. Only for documents in a folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// An entry of a ConfigMap's binaryData.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub config_map: Option<ConfigMapEntry>,
    /// An artifact in a registry.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub oci: Option<Artifact>,
    /// What the component itself must hash to, as sha256:HEX.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub digest: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
#[allow(missing_docs, reason = "the member that holds it describes it in the CRD")]
pub struct ConfigMapEntry {
    /// The ConfigMap's namespace.
    pub namespace: String,
    /// The ConfigMap's name.
    pub name: String,
    /// The entry. It may be left out if there is only one. If its name ends in .gz, it is compressed with gzip.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
#[allow(missing_docs, reason = "the member that holds it describes it in the CRD")]
pub struct Artifact {
    /// REGISTRY/REPOSITORY:TAG, which is looked up again every minute, or REGISTRY/REPOSITORY@DIGEST.
    pub reference: String,
    /// A Secret of the type kubernetes.io/dockerconfigjson.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub pull_secret: Option<Reference>,
    /// Further certificate authorities to trust, in PEM.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ca_bundle: Option<String>,
    /// Use HTTP instead of HTTPS.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub plain_http: bool,
}

/// An object in a namespace.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Reference {
    /// Its namespace.
    pub namespace: String,
    /// Its name.
    pub name: String,
}

impl Source {
    pub(super) fn is_unsaid(&self) -> bool {
        *self == Self::default()
    }

    /// How many of the alternatives it names.
    pub fn places(&self) -> usize {
        [self.builtin.is_some(), self.file.is_some(), self.config_map.is_some(), self.oci.is_some()]
            .into_iter()
            .map(usize::from)
            .sum()
    }

    pub(super) fn validate(&self, member: &'static str) -> Result<(), SpecError> {
        if self.places() > 1 {
            return Err(SpecError::SeveralSources(member));
        }
        let is_digest = |text: &String| {
            text.strip_prefix("sha256:")
                .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f')))
        };
        if !self.digest.iter().all(is_digest) {
            return Err(SpecError::Digest(member));
        }
        Ok(self.file.iter().try_for_each(|file| validate_segment("file name", file))?)
    }

    /// Whether it is a tag, which has to be looked up again and again.
    pub fn may_move(&self) -> bool {
        self.oci.is_some() && self.digest.is_none() && self.manifest_digest().is_none()
    }

    /// Whether its own digests say that it is this component from a registry, so that none need be asked.
    pub fn pins(&self, pinned: &Source) -> bool {
        let (manifest, component) = (self.manifest_digest(), self.digest.as_ref());
        self.oci.is_some()
            && !self.may_move()
            && manifest.is_none_or(|digest| pinned.manifest_digest() == Some(digest))
            && component.is_none_or(|digest| pinned.digest.as_ref() == Some(digest))
    }

    pub(crate) fn manifest_digest(&self) -> Option<&str> {
        Some(self.oci.as_ref()?.reference.split_once('@')?.1)
    }
}

impl ConfigMapEntry {
    pub(crate) fn object(&self) -> Result<Key, InvalidName> {
        Reference { namespace: self.namespace.clone(), name: self.name.clone() }.key()
    }
}

impl Reference {
    /// Its key, if both parts are fit for a URL.
    pub fn key(&self) -> Result<Key, InvalidName> {
        validate_label("namespace", &self.namespace)?;
        validate_segment("name", &self.name)?;
        Ok(Key::new(Some(&self.namespace), &self.name))
    }

    /// The user that a service account of this name is.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}
