//! One version of a plugin: a compiled component that has accepted its configuration.

use std::sync::Arc;

use anyhow::{Context, Result, anyhow};
use serde_json::{Map, Value};
use trimtab_core::contract::Contract;
use trimtab_core::grant::Grant;
use trimtab_core::limits::Limits;
use trimtab_core::manifest::Manifest;
use trimtab_core::names::clip;
use trimtab_sandbox::Component;

use super::document::Spec;
use super::status::Release;

/// One version of a plugin. The terms on which it runs are the spec's, and may change under it.
pub struct Code {
    pub component: Component,
    pub manifest: Manifest,
    pub release: Release,
}

/// Hands a component its configuration, and reads its manifest.
pub async fn describe(component: &Component, config: &Map<String, Value>, limits: &Limits) -> Result<Manifest> {
    let described = component.describe(&Value::from(config.clone()).to_string(), limits).await;
    let manifest = described.context("it failed while describing itself")?;
    let manifest = manifest.map_err(|cause| anyhow!("it refused its configuration: {}", clip(&cause, 2048)))?;
    Manifest::parse(&manifest).map_err(|cause| anyhow!("{}", clip(&cause, 2048)))
}

impl Code {
    /// Holds this version against the spec's grant and limits, within the host's namespaces.
    pub fn contract(
        &self,
        name: &str,
        spec: &Spec,
        trusted: bool,
        namespaces: &[String],
    ) -> Result<Arc<Contract>, String> {
        let grant = spec
            .grant
            .clone()
            .unwrap_or_else(|| if trusted { Grant::asked_by(&self.manifest) } else { Grant::default() });
        let config = Value::from(self.release.config.clone()).to_string();
        Contract::new(name, self.manifest.clone(), grant.within(namespaces), config, spec.limits.limits()).map(Arc::new)
    }
}
