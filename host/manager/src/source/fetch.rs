//! Getting a component's bytes from its source.

use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use flate2::read::MultiGzDecoder;
use serde_json::Value;
use tracing::warn;
use trimtab_client::{ApiRequest, Client, mirror};
use trimtab_core::api::{Key, Kind};
use trimtab_core::json::FieldSet;
use trimtab_core::text::one_line;

use super::oci::{Access, Credentials, MAX_COMPONENT_BYTES, Registry};
use crate::catalog::Origin;
use crate::spec::{Artifact, ConfigMapEntry, Source};

/// Finds the digest and the component of a built-in plugin by its name.
pub type FindBuiltin = fn(&str) -> Result<(&'static str, &'static [u8])>;

/// A component, and where to find that very one again.
pub(crate) struct Fetched {
    /// The source with its digests filled in.
    pub pinned: Source,
    pub digest: String,
    /// Absent if the caller said that it has this digest already.
    pub bytes: Option<Cow<'static, [u8]>>,
}

/// What it takes to reach one plugin's sources.
pub(crate) struct Fetcher<'a> {
    pub client: &'a Client,
    pub builtins: FindBuiltin,
    /// The host's own logins, for an artifact without a pull secret.
    pub registry_config: Option<&'a Path>,
}

impl Fetcher<'_> {
    /// Fetches and verifies a component. A registry is not asked for one that the caller `has`.
    pub async fn fetch(&self, origin: &Origin, source: &Source, has: impl Fn(&str) -> bool) -> Result<Fetched> {
        let mut pinned = source.clone();
        let bytes: Cow<[u8]> = match (source, origin) {
            (Source { builtin: Some(name), .. }, _) => {
                let (digest, bytes) = (self.builtins)(name)?;
                return verified(pinned, digest.to_owned(), Some(bytes.into()));
            }
            (Source { file: Some(file), .. }, Origin::Folder(folder)) => {
                let read = async {
                    ensure!(
                        tokio::fs::metadata(folder.join(file)).await?.len() <= MAX_COMPONENT_BYTES,
                        "it is too large for a plugin"
                    );
                    Ok(tokio::fs::read(folder.join(file)).await?)
                };
                read.await.with_context(|| format!("cannot read {file}"))?.into()
            }
            (Source { config_map: Some(entry), .. }, _) => from_config_map(self.client, entry).await?.into(),
            (Source { oci: Some(artifact), .. }, _) => {
                let registry = self.registry(artifact).await?;
                let located = registry.locate().await?;
                pinned.oci = Some(Artifact { reference: located.reference.clone(), ..artifact.clone() });
                if has(&located.layer.digest) {
                    return verified(pinned, located.layer.digest, None);
                }
                registry.download(&located).await?.into()
            }
            _ => bail!("the source of a Plugin object must be one of builtin, configMap and oci"),
        };
        let digest = tokio::task::block_in_place(|| trimtab_sandbox::digest(&bytes));
        verified(pinned, digest, Some(bytes))
    }

    /// Whether a source still names the component that it was `pinned` to. Only a tag can move without notice, and a
    /// registry that does not answer has not moved it.
    pub async fn is_unchanged(&self, source: &Source, pinned: &Source) -> bool {
        let Some(artifact) = source.oci.as_ref().filter(|_| source.may_move()) else { return true };
        let current = async { self.registry(artifact).await?.manifest_digest().await };
        match current.await {
            Ok(digest) => pinned.manifest_digest() == Some(&digest),
            Err(error) => {
                warn!("cannot tell whether the tag has moved: {}", one_line(&format!("{error:#}")));
                true
            }
        }
    }

    /// An artifact's registry, with the logins that are for it.
    pub async fn registry(&self, artifact: &Artifact) -> Result<Registry> {
        let credentials = match (&artifact.pull_secret, self.registry_config) {
            (Some(secret), _) => from_pull_secret(self.client, &secret.key()?).await?,
            (None, Some(file)) => Credentials::read(file, &artifact.reference).await?,
            (None, None) => Credentials::default(),
        };
        let (ca_bundle, plain_http) = (artifact.ca_bundle.clone(), artifact.plain_http);
        Registry::new(&artifact.reference, Access { credentials, ca_bundle, plain_http })
    }
}

fn verified(mut pinned: Source, digest: String, bytes: Option<Cow<'static, [u8]>>) -> Result<Fetched> {
    if let Some(expected) = pinned.digest.replace(digest.clone()).filter(|expected| *expected != digest) {
        bail!("the component has the digest {digest}, but {expected} is required; correct the digest or the source");
    }
    Ok(Fetched { pinned, digest, bytes })
}

/// Calls `changed` whenever the source's ConfigMap changes, and once at the start. Never returns.
pub(crate) async fn follow_source(client: &Client, source: &Source, mut changed: impl FnMut()) {
    let Some(key) = source.config_map.as_ref().and_then(|entry| entry.object().ok()) else {
        return std::future::pending().await;
    };
    let mut last = None;
    mirror(client, &Kind::new("v1", "ConfigMap"), Some(&key), FieldSet::of([]), |objects| {
        let Ok(objects) = objects else { return };
        let version = objects.get(&key).map(|object| object.version());
        if last.replace(version) != Some(version) {
            changed();
        }
    })
    .await
}

async fn from_config_map(client: &Client, entry: &ConfigMapEntry) -> Result<Vec<u8>> {
    let key = entry.object()?;
    let config_map = read(client, "ConfigMap", &key).await?;
    let entries = config_map["binaryData"].as_object().cloned().unwrap_or_default();
    let encoded = match &entry.key {
        Some(name) => entries.get_key_value(name),
        None => entries.iter().next().filter(|_| entries.len() == 1),
    };
    let (name, encoded) = encoded.and_then(|(name, value)| Some((name, value.as_str()?))).with_context(|| {
        let (names, wanted): (Vec<_>, _) = (entries.keys().collect(), entry.key.as_deref().unwrap_or("a single entry"));
        format!(
            "the ConfigMap {key} has {names:?} in binaryData, not {wanted}; set the source's key to the component's"
        )
    })?;
    let bytes = STANDARD.decode(encoded)?;
    if !name.ends_with(".gz") {
        return Ok(bytes);
    }
    let (mut reader, mut component) = (MultiGzDecoder::new(&bytes[..]).take(MAX_COMPONENT_BYTES + 1), Vec::new());
    tokio::task::block_in_place(|| reader.read_to_end(&mut component))
        .with_context(|| format!("{name} in the ConfigMap {key} is not compressed with gzip, as its name says"))?;
    ensure!(component.len() as u64 <= MAX_COMPONENT_BYTES, "{name} in the ConfigMap {key} is too large for a plugin");
    Ok(component)
}

async fn from_pull_secret(client: &Client, key: &Key) -> Result<Credentials> {
    let secret = read(client, "Secret", key).await?;
    let config = secret["data"][".dockerconfigjson"].as_str().and_then(|encoded| STANDARD.decode(encoded).ok());
    config.and_then(|config| Credentials::parse(&config)).with_context(|| {
        format!("the Secret {key} has no valid .dockerconfigjson; make it with `kubectl create secret docker-registry`")
    })
}

async fn read(client: &Client, kind: &str, key: &Key) -> Result<Value> {
    let resource = client.resolve(&Kind::new("v1", kind)).await?;
    let body = client.send(&ApiRequest::get(resource.path(key, None))).await.into_result();
    let body = body.map_err(|refusal| anyhow!("cannot read the {kind} {key}: {}", refusal.message()))?;
    Ok(serde_json::from_str(&body)?)
}
