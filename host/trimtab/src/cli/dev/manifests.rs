//! Applies a project's manifests, as `kubectl apply --server-side` would.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use trimtab_client::{ApiRequest, Client};
use trimtab_core::api::{Key, Kind, Verb};
use trimtab_core::validate::DiscoveryError;
use trimtab_yaml as yaml;
use trimtab_yaml::Limit;

/// A kind is served a moment after its CRD has been stored.
const CRD_PATIENCE: Duration = Duration::from_secs(20);

/// Applies a file's objects in order, in `default` unless they name a namespace, and returns the last one's kind and
/// key.
pub async fn apply(client: &Client, file: &Path) -> Result<Option<(Kind, Key)>> {
    let mut last = None;
    for object in yaml::read(file, Limit::OBJECTS)? {
        let applied = apply_object(client, &object.into()).await;
        last = Some(applied.with_context(|| format!("cannot apply {}", file.display()))?);
    }
    Ok(last)
}

async fn apply_object(client: &Client, object: &Value) -> Result<(Kind, Key)> {
    let text = |pointer| object.pointer(pointer).and_then(Value::as_str).filter(|text| !text.is_empty());
    let (Some(api_version), Some(kind), Some(name)) = (text("/apiVersion"), text("/kind"), text("/metadata/name"))
    else {
        bail!("each object needs an apiVersion, a kind and a metadata.name");
    };
    let (kind, deadline) = (Kind::new(api_version, kind), Instant::now() + CRD_PATIENCE);
    let resource = loop {
        match client.resolve(&kind).await {
            Err(DiscoveryError::Unknown(_)) if Instant::now() < deadline => sleep(Duration::from_millis(100)).await,
            resolved => break resolved?,
        }
    };
    let key = Key::new(resource.namespaced.then(|| text("/metadata/namespace").unwrap_or("default")), name);
    let request = ApiRequest::new(Verb::Apply, resource.path(&key, None), object.to_string());
    let request = request.with("fieldManager", "trimtab-dev").with("force", "true");
    client
        .send(&request)
        .await
        .into_result()
        .map_err(|refusal| anyhow!("{} {key}: {}", kind.kind, refusal.message()))?;
    Ok((kind, key))
}
