//! Applies objects, as `kubectl apply --server-side` would.

use std::time::Duration;

use anyhow::{Result, anyhow, bail};
use serde_json::Value;
use tokio::time::{Instant, sleep};
use trimtab_client::{ApiRequest, Client};
use trimtab_core::api::{Key, Kind, Verb};
use trimtab_core::validate::DiscoveryError;

/// A kind is served a moment after its CRD has been stored.
const CRD_PATIENCE: Duration = Duration::from_secs(20);

/// As whom objects are applied.
#[derive(Clone, Copy)]
pub struct FieldManager {
    pub name: &'static str,
    /// Whether it overwrites what others have set.
    pub force: bool,
}

/// Applies an object, in `default` unless it names a namespace.
pub async fn apply(client: &Client, manager: FieldManager, object: &Value) -> Result<(Kind, Key)> {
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
    let request = request.with("fieldManager", manager.name).with("force", &manager.force.to_string());
    client
        .send(&request)
        .await
        .into_result()
        .map_err(|refusal| anyhow!("{} {key}: {}", kind.kind, refusal.message()))?;
    Ok((kind, key))
}
