//! The Plugin document: the same in a folder and in the cluster.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use trimtab_core::api::{Grant, Kind};
use trimtab_core::json::count_values;
use trimtab_core::text::one_line;
use trimtab_yaml as yaml;
use trimtab_yaml::{Limit, Node};

use super::clusters::ClusterSelector;
use super::error::{API_VERSION, MAX_SPEC_BYTES, MAX_SPEC_VALUES, SpecError};
use super::limits::LimitsSpec;
use super::source::{Reference, Source};

/// The members of any object's metadata.
#[rustfmt::skip]
const METADATA: [&str; 15] = [
    "name", "generateName", "namespace", "selfLink", "uid", "resourceVersion", "generation", "creationTimestamp",
    "deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "ownerReferences", "finalizers",
    "managedFields",
];

/// Refuses a spec, given as JSON, that is too large. Nothing is parsed for that.
pub(crate) fn check_size(spec: &str) -> Result<(), SpecError> {
    if spec.len() > MAX_SPEC_BYTES || count_values(spec) > MAX_SPEC_VALUES {
        return Err(SpecError::TooLarge);
    }
    Ok(())
}

/// The kind of Plugin objects.
pub(crate) fn plugin_kind() -> Kind {
    Kind::new(API_VERSION, "Plugin")
}

/// A whole document, as `kubectl get -o yaml` may have printed it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Document {
    api_version: String,
    kind: String,
    #[serde(default)]
    metadata: Map<String, Value>,
    #[serde(default)]
    spec: Spec,
    #[serde(default, rename = "status", skip_serializing)]
    _status: Option<serde::de::IgnoredAny>,
}

/// What to run, and on which terms.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Spec {
    /// Where the component is. In a folder, NAME.wasm unless something else is said.
    #[serde(skip_serializing_if = "Source::is_unsaid")]
    pub source: Source,
    /// Another version to run on the same snapshots. It writes nothing; status says how its plans differ.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub candidate: Option<Source>,
    /// Handed to the plugin, which checks it.
    #[serde(skip_serializing_if = "Map::is_empty")]
    pub config: Map<String, Value>,
    /// Further members of the configuration, each with the name of a file that the host offers. Not for secrets.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub config_from: BTreeMap<String, String>,
    /// What the plugin may read and do. `trimtab inspect` prints what it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    /// Requests are made as this account, and it must be allowed to list and watch what the plugin reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<Reference>,
    /// Runs the plugin in each member cluster that this picks, and not in the host's own.
    #[serde(default, deserialize_with = "given", skip_serializing_if = "Option::is_none")]
    pub clusters: Option<ClusterSelector>,
    /// Field managers of an earlier operator. Before each apply that it sends, the plugin takes over their fields.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub replaces_field_managers: Vec<String>,
    /// What the plugin may use.
    #[serde(skip_serializing_if = "LimitsSpec::is_default")]
    pub limits: LimitsSpec,
    /// In shadow mode the plugin runs, and what it would do is reported instead of done.
    #[serde(deserialize_with = "mode_or_default")]
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[allow(missing_docs, reason = "documented variants would make the schema a oneOf, which CRDs refuse")]
pub enum Mode {
    #[default]
    Active,
    Shadow,
    Paused,
}

/// `mode:` without a value counts as left out.
fn mode_or_default<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Mode, D::Error> {
    Ok(Option::deserialize(input)?.unwrap_or_default())
}

/// `clusters:` without a value could mean all members, or the host's own cluster.
fn given<'de, D: serde::Deserializer<'de>>(input: D) -> Result<Option<ClusterSelector>, D::Error> {
    let empty = || serde::de::Error::custom("`clusters` has no value; write {} for every member, or leave it out");
    Option::deserialize(input)?.map(Some).ok_or_else(empty)
}

impl Document {
    /// The document for this spec.
    pub fn new(name: &str, spec: Spec) -> Self {
        let Kind { api_version, kind } = plugin_kind();
        Self { api_version, kind, metadata: Map::from_iter([("name".to_owned(), name.into())]), spec, _status: None }
    }

    /// Reads the spec of the plugin `name` from its file, which may hold its roles and other objects too.
    pub fn read(file: &Path, name: &str) -> Result<Spec, SpecError> {
        let is_foreign = |object: &Node| {
            object.text("kind").is_some_and(|kind| kind != "Plugin")
                && object.text("apiVersion").is_some_and(|version| !version.starts_with("trimtab.dev/"))
        };
        let (foreign, mut own): (Vec<_>, Vec<_>) = yaml::read(file, Limit::DOCUMENT)
            .map_err(|error| SpecError::Malformed(error.to_string()))?
            .into_iter()
            .partition(is_foreign);
        if !foreign.is_empty() {
            let file = one_line(&file.display().to_string());
            tracing::info!("{file} also holds objects that are no Plugins; only `kubectl apply` creates those");
        }
        let spec = match own.pop() {
            Some(document) if own.is_empty() => {
                (document.into_typed::<Document>().map_err(|error| SpecError::Malformed(error.to_string())))
                    .and_then(|document| document.check_metadata().and_then(|()| document.into_spec(name)))
            }
            Some(_) => Err(SpecError::SeveralDocuments),
            None => Err(SpecError::NoDocument),
        };
        spec.map_err(|cause| SpecError::InFile { file: file.to_owned(), cause: cause.into() })
    }

    /// For a Plugin object, the API server has done this.
    fn check_metadata(&self) -> Result<(), SpecError> {
        let unknown = self.metadata.keys().find(|member| !METADATA.contains(&member.as_str()));
        unknown.map_or(Ok(()), |member| Err(SpecError::UnknownMetadata(member.clone())))
    }

    /// Checks what the types cannot.
    pub fn into_spec(self, name: &str) -> Result<Spec, SpecError> {
        if Kind::new(self.api_version, self.kind) != plugin_kind() {
            return Err(SpecError::WrongKind);
        }
        if let Some(other) = self.metadata.get("name").filter(|other| !other.is_null() && *other != name) {
            return Err(SpecError::WrongName(other.to_string(), name.to_owned()));
        }
        let spec = self.spec;
        check_size(&serde_json::json!(spec).to_string())?;
        spec.source.validate("source")?;
        if let Some(candidate) = &spec.candidate {
            candidate.validate("candidate")?;
            if candidate.places() == 0 {
                return Err(SpecError::NoCandidate);
            }
        }
        if let Some(member) = spec.config_from.keys().find(|member| spec.config.contains_key(*member)) {
            return Err(SpecError::Malformed(format!("{member:?} is in both config and configFrom; remove one")));
        }
        if spec.clusters.is_some() && (spec.service_account.is_some() || spec.candidate.is_some()) {
            return Err(SpecError::Malformed(
                "`clusters` goes with neither `serviceAccount` nor `candidate`".to_owned(),
            ));
        }
        spec.service_account.iter().try_for_each(|account| account.key().map(drop))?;
        spec.limits.validate()?;
        Ok(spec)
    }
}

impl Spec {
    /// The source, and the candidate if there is one.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        [&self.source].into_iter().chain(&self.candidate)
    }
}
