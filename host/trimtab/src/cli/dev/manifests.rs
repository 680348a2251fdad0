//! Applies a project's manifests, as `kubectl apply --server-side` would.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use trimtab_core::names::{Key, Kind};
use trimtab_core::plan::Verb;

use crate::api::{Api, ApiRequest, Unresolved};
use crate::yaml::{self, Limit};

/// A kind is served a moment after its CRD has been stored.
const CRD_PATIENCE: Duration = Duration::from_secs(20);

/// Applies a file's objects in order, in `default` unless they name a namespace, and returns the last one's kind and
/// key.
pub async fn apply(api: &Api, file: &Path) -> Result<Option<(Kind, Key)>> {
    let mut last = None;
    for object in yaml::read(file, Limit::OBJECTS)? {
        let applied = apply_object(api, &object.into()).await;
        last = Some(applied.with_context(|| format!("cannot apply {}", file.display()))?);
    }
    Ok(last)
}

async fn apply_object(api: &Api, object: &Value) -> Result<(Kind, Key)> {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
    let (Some(api_version), Some(kind), Some(name)) = (text("/apiVersion"), text("/kind"), text("/metadata/name"))
    else {
        bail!("each object needs an apiVersion, a kind and a metadata.name");
    };
    let (kind, deadline) = (Kind::new(api_version, kind), Instant::now() + CRD_PATIENCE);
    let resource = loop {
        match api.resolve(&kind).await {
            Err(Unresolved::Unknown(_)) if Instant::now() < deadline => sleep(Duration::from_millis(100)).await,
            resolved => break resolved?,
        }
    };
    let key = Key::new(resource.namespaced.then(|| text("/metadata/namespace").unwrap_or("default")), name);
    let request = ApiRequest::new(Verb::Apply, resource.path(&key, None), object.to_string());
    let request = request.with("fieldManager", "trimtab-dev").with("force", "true");
    api.send(&request).await.into_result().map_err(|refusal| anyhow!("{} {key}: {}", kind.kind, refusal.message()))?;
    Ok((kind, key))
}
