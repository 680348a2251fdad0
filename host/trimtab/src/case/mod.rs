//! Cases: a reconcile's input and the plan that is expected of it. A recording is one too.

mod file;
mod redact;
mod run;
mod schemas;
mod steps;
mod undeclared;
mod webhook;

use std::collections::BTreeSet;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use trimtab_core::api::{Grant, Key, Kind, Manifest, memo_to_value};
use trimtab_core::reconcile::{ClockAndSeed, Recording, ResolvedPlugin};
use trimtab_core::text::one_line;
use trimtab_manager::{API_VERSION, LimitsSpec, defined_crds};

pub use self::run::{Trial, diff, is_met};
use self::schemas::Schemas;
pub use self::schemas::{is_crd, kind_of};

/// The time of a case that names none.
const DEFAULT_NOW: &str = "2026-01-01T00:00:00Z";

/// The document of a case file.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", deny_unknown_fields, default)]
pub struct Case {
    api_version: String,
    kind: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub description: String,
    /// By default, the first.
    #[serde(skip_serializing_if = "Option::is_none")]
    controller: Option<String>,
    /// Calls this webhook instead of a controller.
    #[serde(skip_serializing_if = "Option::is_none")]
    webhook: Option<String>,
    /// Further members of the webhook's request, such as `oldObject` or `desiredAPIVersion`.
    #[serde(skip_serializing_if = "Map::is_empty")]
    request: Map<String, Value>,
    /// By default, the first object of the target's kind.
    #[serde(skip_serializing_if = "Option::is_none")]
    key: Option<String>,
    #[serde(skip_serializing_if = "Map::is_empty")]
    config: Map<String, Value>,
    /// By default, what the plugin asks for.
    #[serde(skip_serializing_if = "Option::is_none")]
    grant: Option<Grant>,
    #[serde(skip_serializing_if = "LimitsSpec::is_default")]
    limits: LimitsSpec,
    #[serde(skip_serializing_if = "Option::is_none")]
    now: Option<String>,
    /// By default, 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    monotonic_ms: Option<u64>,
    /// 32 bytes in base64; by default, zeros.
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<String>,
    /// Text, `{base64: ...}`, or any other value for its JSON.
    #[serde(skip_serializing_if = "Value::is_null")]
    memo: Value,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    outcomes: Vec<Value>,
    /// Files of further objects, relative to the case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    objects_from: Vec<std::path::PathBuf>,
    objects: Vec<Value>,
    /// Optional kinds whose reads fail.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    unreadable: Vec<Kind>,
    /// Kinds that a wildcard read is to find served, although the case has no object of them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    empty: Vec<Kind>,
    /// A plan, or `{failure: ...}`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub expect: Option<Value>,
    /// In place of one reconcile and its `expect`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    steps: Vec<Value>,
    /// Those of its project.
    #[serde(skip)]
    pub crds: Vec<Value>,
}

impl Case {
    /// A case with all that a reconcile was given, and nothing expected yet.
    pub fn from_recording(recording: &Recording, plugin: &ResolvedPlugin) -> Self {
        let Recording { controller, key, clock_and_seed, memo, outcomes, objects, unreadable, empty } = recording;
        let parse = |texts: &[String]| texts.iter().filter_map(|json| serde_json::from_str(json).ok()).collect();
        Self {
            api_version: API_VERSION.to_owned(),
            kind: "Case".to_owned(),
            controller: Some(controller.clone()),
            key: Some(key.to_string()),
            config: serde_json::from_str(&plugin.config).unwrap_or_default(),
            grant: Some(plugin.grant.clone()).filter(|grant| *grant != Grant::asked_by(&plugin.manifest)),
            limits: LimitsSpec::of(&plugin.limits),
            now: jiff::Timestamp::from_millisecond(clock_and_seed.now_ms as i64).ok().map(|time| time.to_string()),
            monotonic_ms: Some(clock_and_seed.monotonic_ms),
            seed: Some(STANDARD.encode(clock_and_seed.seed)),
            memo: if memo.is_empty() { Value::Null } else { memo_to_value(memo) },
            outcomes: parse(outcomes),
            objects: parse(objects),
            unreadable: unreadable.clone(),
            empty: empty.clone(),
            ..Self::default()
        }
    }

    fn clock_and_seed(&self) -> Result<ClockAndSeed> {
        let now = self.now.as_deref().unwrap_or(DEFAULT_NOW);
        let now = now.parse::<jiff::Timestamp>().ok().and_then(|time| u64::try_from(time.as_millisecond()).ok());
        let seed = self.seed.as_ref().map_or(Some([0; 32]), |text| STANDARD.decode(text).ok()?.try_into().ok());
        Ok(ClockAndSeed {
            now_ms: now.with_context(|| format!("`now` must be a time such as {DEFAULT_NOW}"))?,
            monotonic_ms: self.monotonic_ms.unwrap_or_default(),
            seed: seed.context("`seed` must be 32 bytes in base64")?,
        })
    }

    /// The plugin that this manifest makes with the case's grant, configuration and limits.
    fn resolve(&self, manifest: Manifest) -> Result<ResolvedPlugin> {
        let (name, grant) = (manifest.name.clone(), self.grant.clone().unwrap_or_else(|| Grant::asked_by(&manifest)));
        let plugin = ResolvedPlugin::new(&name, manifest, grant, json!(self.config).to_string(), self.limits.limits())?;
        Ok(plugin.with_members(self.clusters().iter().map(String::as_str)))
    }

    /// The member clusters that it has a Cluster of, or names with a kind.
    fn clusters(&self) -> BTreeSet<String> {
        let objects = self.objects.iter().chain(self.steps.iter().map(|step| &step["change"]));
        let described = objects.clone().filter(|object| kind_of(object) == Kind::of_clusters());
        let described = described.filter_map(|cluster| Some(cluster["metadata"]["name"].as_str()?.to_owned()));
        let kinds = objects.map(kind_of).chain(self.unreadable.iter().chain(&self.empty).cloned());
        kinds.filter_map(|kind| kind.cluster().map(str::to_owned)).chain(described).collect()
    }

    fn schemas(&self, manifest: &Manifest) -> Schemas {
        Schemas::new(defined_crds(manifest).iter().chain(&self.crds).chain(&self.objects))
    }

    /// Its objects as the API server would store them. One with a resourceVersion has been stored already.
    fn stored_objects(&self, schemas: &Schemas) -> Result<Vec<Value>> {
        let mut objects = self.objects.clone();
        for (number, object) in (1..).zip(&mut objects) {
            if object["metadata"]["resourceVersion"].is_null() {
                for field in schemas.admit(object).with_context(|| format!("object {number} cannot be used"))? {
                    eprintln!("warning: object {number} loses {}, which its CRD does not have", one_line(&field));
                }
            }
        }
        Ok(objects)
    }

    /// The input for a plugin with this manifest.
    fn recording(&self, manifest: &Manifest) -> Result<Recording> {
        ensure!(self.request.is_empty(), "`request` needs a `webhook`");
        let mut controllers = manifest.controllers.iter();
        let controller = controllers.find(|entry| self.controller.as_ref().is_none_or(|name| *name == entry.name));
        let controller =
            controller.with_context(|| format!("the plugin has no controller named {}", json!(self.controller)))?;
        let key = match (&self.key, &controller.target) {
            (Some(key), _) => Key::parse(key),
            (None, None) => Key::new(None, &controller.name),
            (None, Some(target)) if target.is_wildcard() => {
                let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
                let target = self.objects.iter().find(|object| !kind_of(object).is_discovery());
                let target = target.context("it has no object; add one, or give a `key`")?;
                Key::new(target["metadata"]["namespace"].as_str(), &text(&target["metadata"]["name"]))
                    .with_kind(&kind_of(target))
            }
            (None, Some(Kind { api_version, kind })) => {
                let target = self
                    .objects
                    .iter()
                    .find(|object| object["apiVersion"] == **api_version && object["kind"] == **kind);
                let metadata = &target
                    .with_context(|| format!("it has no {api_version} {kind}; add one, or give a `key`"))?["metadata"];
                Key::new(metadata["namespace"].as_str(), metadata["name"].as_str().unwrap_or_default())
            }
        };
        let memo = match &self.memo {
            Value::Null => Vec::new(),
            Value::String(text) => text.clone().into_bytes(),
            Value::Object(members) if members.len() == 1 && members.contains_key("base64") => STANDARD
                .decode(members["base64"].as_str().unwrap_or("?"))
                .map_err(|_| anyhow!("`memo.base64` is not base64"))?,
            other => other.to_string().into_bytes(),
        };
        if let Some(place) = self.outcomes.iter().position(|outcome| !outcome.is_object()) {
            bail!("outcome {} is not an object", place + 1);
        }
        Ok(Recording {
            controller: controller.name.clone(),
            key,
            clock_and_seed: self.clock_and_seed()?,
            memo,
            outcomes: self.outcomes.iter().map(Value::to_string).collect(),
            objects: self.stored_objects(&self.schemas(manifest))?.iter().map(Value::to_string).collect(),
            unreadable: self.unreadable.clone(),
            empty: self.empty.clone(),
        })
    }
}
