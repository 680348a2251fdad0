//! One version of a plugin: a compiled component that has accepted its configuration.

use anyhow::{Context, Result, anyhow, ensure};
use serde_json::{Map, Value};
use trimtab_core::api::{Grant, Limits, Manifest, parse_manifest};
use trimtab_core::reconcile::{ResolveError, ResolvedPlugin};
use trimtab_core::text::clip;
use trimtab_sandbox::Component;

use crate::spec::{Release, Spec};

/// One version of a plugin. Its grant, limits and configuration are the spec's, and may change under it.
pub(crate) struct PluginVersion {
    pub component: Component,
    pub manifest: Manifest,
    pub release: Release,
}

/// Hands a component its configuration, and reads its manifest.
pub async fn describe(component: &Component, config: &Map<String, Value>, limits: &Limits) -> Result<Manifest> {
    let described = component.describe(&Value::from(config.clone()).to_string(), limits).await;
    let manifest = described.context("it failed while describing itself")?;
    let manifest = manifest.map_err(|cause| anyhow!("it refused its configuration: {}", clip(&cause, 2048)))?;
    let manifest = parse_manifest(&manifest).map_err(|cause| anyhow!("{}", clip(&cause.to_string(), 2048)))?;
    ensure!(
        manifest.webhooks.is_empty() || component.exports_webhook(),
        "its manifest has webhooks, but it does not export `webhook`; put `world: webhook-server` into its \
         trimtab.yaml or, in Rust, write `export!(YourPlugin, webhooks)`"
    );
    Ok(manifest)
}

impl PluginVersion {
    /// Holds this version against the spec's grant and limits, within the host's namespaces.
    pub fn resolve(
        &self,
        name: &str,
        spec: &Spec,
        trusted: bool,
        namespaces: &[String],
    ) -> Result<ResolvedPlugin, ResolveError> {
        let grant = spec
            .grant
            .clone()
            .unwrap_or_else(|| if trusted { Grant::asked_by(&self.manifest) } else { Grant::default() });
        let config = Value::from(self.release.config.clone()).to_string();
        ResolvedPlugin::new(name, self.manifest.clone(), grant.within(namespaces), config, spec.limits.limits())
    }
}
