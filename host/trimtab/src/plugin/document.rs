//! The Plugin document: the same in a folder and in the cluster.

use std::path::Path;
use std::time::Duration;

use anyhow::{Result, anyhow};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use trimtab_core::grant::Grant;
use trimtab_core::limits::Limits;
use trimtab_core::names::{Key, Kind, validate_label, validate_segment};

use crate::yaml::{self, Limit, Node};

/// The version of the document's format.
pub const API_VERSION: &str = "trimtab.dev/v1alpha1";

/// The members of any object's metadata.
#[rustfmt::skip]
const METADATA: [&str; 15] = [
    "name", "generateName", "namespace", "selfLink", "uid", "resourceVersion", "generation", "creationTimestamp",
    "deletionTimestamp", "deletionGracePeriodSeconds", "labels", "annotations", "ownerReferences", "finalizers",
    "managedFields",
];

/// A spec is copied and kept parsed, and its `config` goes into the status twice.
const MAX_SPEC_BYTES: usize = 512 << 10;
/// The most values in a spec.
pub const MAX_SPEC_VALUES: usize = 20_000;

/// Refuses a spec, given as JSON, that is too large. Nothing is parsed for that.
pub fn check_size(spec: &str) -> Result<(), String> {
    if spec.len() > MAX_SPEC_BYTES || trimtab_core::limits::count_values(spec) > MAX_SPEC_VALUES {
        return Err(format!(
            "its spec passes the limit of {} KiB or {MAX_SPEC_VALUES} values; \
             move the data from `config` into a ConfigMap that the plugin reads",
            MAX_SPEC_BYTES >> 10
        ));
    }
    Ok(())
}

/// The kind of Plugin objects.
pub fn kind() -> Kind {
    Kind::new(API_VERSION, "Plugin")
}

/// A whole document, as `kubectl get -o yaml` may have printed it.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Document {
    pub api_version: String,
    pub kind: String,
    #[serde(default)]
    pub metadata: Map<String, Value>,
    #[serde(default)]
    pub spec: Spec,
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
    /// What the plugin may read and do. `trimtab inspect` prints what it asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
    /// Requests are made as this account, and it must be allowed to list and watch what the plugin reads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub service_account: Option<Reference>,
    /// What the plugin may use.
    #[serde(skip_serializing_if = "Allowance::is_default")]
    pub limits: Allowance,
    /// In shadow mode the plugin runs, and what it would do is reported instead of done.
    #[serde(deserialize_with = "mode_or_default")]
    pub mode: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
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
pub struct ConfigMapEntry {
    /// The ConfigMap's namespace.
    pub namespace: String,
    /// The ConfigMap's name.
    pub name: String,
    /// The entry. It may be left out if there is only one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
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

/// Limits that differ from the host's defaults.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct Allowance {
    /// Wall time of one reconcile, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 300_000))]
    pub time_ms: Option<u32>,
    /// Memory of one reconcile, in MiB.
    #[serde(rename = "memoryMiB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 4096))]
    pub memory_mib: Option<u32>,
    /// Reads in one reconcile.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 200_000))]
    pub reads: Option<u32>,
    /// Actions in one plan.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub actions: Option<u32>,
    /// Requests a second, over all keys.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000))]
    pub requests_per_second: Option<u32>,
    /// Keys that each controller works on at once.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 1000))]
    pub workers: Option<u32>,
    /// Deletes and evictions in an hour, over all keys. A plan with more than are left is refused.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 100_000_000))]
    pub deletions_per_hour: Option<u32>,
    /// What the host keeps between reconciles, over all keys, in MiB: half for reads, half for memos and outcomes.
    #[serde(rename = "retainedMiB", skip_serializing_if = "Option::is_none")]
    #[schemars(range(min = 1, max = 65_536))]
    pub retained_mib: Option<u32>,
}

impl Document {
    /// The document for this spec.
    pub fn new(name: &str, spec: Spec) -> Self {
        let Kind { api_version, kind } = kind();
        Self { api_version, kind, metadata: Map::from_iter([("name".to_owned(), name.into())]), spec, _status: None }
    }

    /// Reads the spec of the plugin `name` from its file, which may hold its roles and other objects too.
    pub fn read(file: &Path, name: &str) -> Result<Spec> {
        let is_foreign = |object: &Node| {
            object.text("kind").is_some_and(|kind| kind != "Plugin")
                && object.text("apiVersion").is_some_and(|version| !version.starts_with("trimtab.dev/"))
        };
        let (foreign, mut own): (Vec<_>, Vec<_>) = yaml::read(file, Limit::DOCUMENT)?.into_iter().partition(is_foreign);
        if !foreign.is_empty() {
            let file = crate::logging::one_line(&file.display().to_string());
            tracing::info!("{file} also holds objects that are no Plugins; only `kubectl apply` creates those");
        }
        let spec = match own.pop() {
            Some(document) if own.is_empty() => (document.into_typed::<Document>().map_err(|error| error.to_string()))
                .and_then(|document| document.check_metadata().and_then(|()| document.into_spec(name))),
            Some(_) => Err("it must hold exactly one Plugin document; give each a file".to_owned()),
            None => {
                Err(format!("it must hold exactly one Plugin document, with apiVersion {API_VERSION} and kind Plugin"))
            }
        };
        spec.map_err(|cause| anyhow!("cannot use {}: {cause}", file.display()))
    }

    /// For a Plugin object, the API server has done this.
    fn check_metadata(&self) -> Result<(), String> {
        let unknown = self.metadata.keys().find(|member| !METADATA.contains(&member.as_str()));
        unknown.map_or(Ok(()), |member| Err(format!("its metadata has the unknown field `{member}`; correct it")))
    }

    /// Checks what the types cannot.
    pub fn into_spec(self, name: &str) -> Result<Spec, String> {
        if Kind::new(self.api_version, self.kind) != kind() {
            return Err(format!("it must have apiVersion {API_VERSION} and kind Plugin"));
        }
        if let Some(other) = self.metadata.get("name").filter(|other| !other.is_null() && *other != name) {
            return Err(format!("its metadata.name is {other}, but the file is named for {name:?}; make them agree"));
        }
        let spec = self.spec;
        check_size(&serde_json::json!(spec).to_string())?;
        spec.source.validate("source")?;
        if let Some(candidate) = &spec.candidate {
            candidate.validate("candidate")?;
            if candidate.places() == 0 {
                return Err("spec.candidate needs one of builtin, file, configMap and oci".to_owned());
            }
        }
        spec.service_account.iter().try_for_each(|account| account.key().map(drop))?;
        spec.limits.validate().map_err(|cause| format!("spec.{cause}"))?;
        Ok(spec)
    }
}

impl Spec {
    /// The source, and the candidate if there is one.
    pub fn sources(&self) -> impl Iterator<Item = &Source> {
        [&self.source].into_iter().chain(&self.candidate)
    }
}

impl Source {
    fn is_unsaid(&self) -> bool {
        *self == Self::default()
    }

    /// How many of the alternatives it names.
    pub fn places(&self) -> usize {
        [self.builtin.is_some(), self.file.is_some(), self.config_map.is_some(), self.oci.is_some()]
            .into_iter()
            .map(usize::from)
            .sum()
    }

    fn validate(&self, member: &str) -> Result<(), String> {
        if self.places() > 1 {
            return Err(format!("spec.{member} may have only one of builtin, file, configMap and oci"));
        }
        let is_digest = |text: &String| {
            text.strip_prefix("sha256:")
                .is_some_and(|hex| hex.len() == 64 && hex.bytes().all(|c| matches!(c, b'0'..=b'9' | b'a'..=b'f')))
        };
        if !self.digest.iter().all(is_digest) {
            return Err(format!("spec.{member}.digest must be sha256: and 64 lower-case hexadecimal digits"));
        }
        self.file.iter().try_for_each(|file| validate_segment("file name", file))
    }
}

impl Reference {
    /// Its key, if both parts are fit for a URL.
    pub fn key(&self) -> Result<Key, String> {
        validate_label("namespace", &self.namespace)?;
        validate_segment("name", &self.name)?;
        Ok(Key::new(Some(&self.namespace), &self.name))
    }

    /// The user that a service account of this name is.
    pub fn user(&self) -> String {
        format!("system:serviceaccount:{}:{}", self.namespace, self.name)
    }
}

impl Allowance {
    /// What sets these limits apart from the defaults.
    pub fn of(limits: &Limits) -> Self {
        let differing =
            |get: fn(&Limits) -> usize| Some(get(limits) as u32).filter(|_| get(limits) != get(&Limits::default()));
        Self {
            time_ms: differing(|limits| limits.time.as_millis() as usize),
            memory_mib: differing(|limits| limits.memory_bytes >> 20),
            reads: differing(|limits| limits.reads),
            actions: differing(|limits| limits.actions),
            requests_per_second: differing(|limits| limits.requests_per_second as usize),
            workers: differing(|limits| limits.workers),
            deletions_per_hour: differing(|limits| limits.deletions_per_hour),
            retained_mib: differing(|limits| limits.retained_bytes >> 20),
        }
    }

    /// Whether it sets nothing.
    pub fn is_default(&self) -> bool {
        *self == Self::default()
    }

    /// The ranges stand once, in the schema.
    pub fn validate(&self) -> Result<(), String> {
        let schema = schemars::schema_for!(Allowance).to_value();
        for (name, value) in serde_json::json!(self).as_object().into_iter().flatten() {
            let [least, most] = ["minimum", "maximum"].map(|bound| &schema["properties"][name][bound]);
            if !(least.as_u64()..=most.as_u64()).contains(&value.as_u64()) {
                return Err(format!("limits.{name} is {value}; it must be from {least} to {most}"));
            }
        }
        Ok(())
    }

    /// These limits, and the defaults for the rest.
    pub fn limits(&self) -> Limits {
        let default = Limits::default();
        let count = |set: Option<u32>, default: usize| set.map_or(default, |count| count as usize);
        let memory_bytes = count(self.memory_mib, default.memory_bytes >> 20) << 20;
        Limits {
            time: self.time_ms.map_or(default.time, |ms| Duration::from_millis(ms.into())),
            memory_bytes,
            // More than fits its memory can only be the same bytes many times.
            output_bytes: default.output_bytes.min(memory_bytes),
            reads: count(self.reads, default.reads),
            actions: count(self.actions, default.actions),
            requests_per_second: self.requests_per_second.unwrap_or(default.requests_per_second),
            workers: count(self.workers, default.workers),
            deletions_per_hour: count(self.deletions_per_hour, default.deletions_per_hour),
            retained_bytes: count(self.retained_mib, default.retained_bytes >> 20) << 20,
            ..default
        }
    }
}
