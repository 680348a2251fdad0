//! Components in OCI registries, in the CNCF Wasm layout.

use std::collections::BTreeMap;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use futures::TryStreamExt;
use oci_client::Reference;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OciDescriptor, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_wasm::{ToConfig, WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE, WasmConfig};
use serde::Deserialize;

use crate::api::root_cause;
use crate::plugin::MAX_COMPONENT_BYTES;

/// What tools used before the CNCF layout.
const OLDER_LAYER_TYPES: [&str; 2] =
    ["application/vnd.wasm.content.layer.v1+wasm", "application/vnd.module.wasm.content.layer.v1+wasm"];

/// How to reach a registry.
pub struct Access {
    pub credentials: Credentials,
    /// Further authorities, in PEM.
    pub ca_bundle: Option<String>,
    pub plain_http: bool,
}

/// The logins in a Docker configuration file or a pull secret.
#[derive(Default, Deserialize)]
pub struct Credentials {
    #[serde(default)]
    auths: BTreeMap<String, Login>,
}

#[derive(Deserialize)]
struct Login {
    username: Option<String>,
    password: Option<String>,
    auth: Option<String>,
}

/// One artifact's place in a registry.
pub struct Registry {
    client: oci_client::Client,
    reference: Reference,
    auth: RegistryAuth,
}

/// An artifact whose manifest has been read.
pub struct Located {
    /// With the manifest's digest in place of a tag.
    pub reference: String,
    /// The component.
    pub layer: OciDescriptor,
}

impl Credentials {
    /// The parser's error is dropped, since it could quote a password.
    pub fn parse(json: &[u8]) -> Option<Self> {
        serde_json::from_slice(json).ok()
    }

    fn for_registry(&self, reference: &Reference) -> Option<RegistryAuth> {
        let is_for_it = |address: &str| {
            let host = address.trim_start_matches("https://").trim_start_matches("http://").split('/').next();
            [Some(reference.registry()), Some(reference.resolve_registry())].contains(&host)
        };
        let (_, login) = self.auths.iter().find(|(address, _)| is_for_it(address))?;
        let joined = login.auth.as_ref().and_then(|auth| String::from_utf8(STANDARD.decode(auth).ok()?).ok());
        let joined = joined.as_ref().and_then(|joined| joined.split_once(':'));
        let (user, password) = joined.or(login.username.as_deref().zip(login.password.as_deref()))?;
        Some(RegistryAuth::Basic(user.to_owned(), password.to_owned()))
    }
}

impl Registry {
    /// Prepares a client; nothing is sent yet.
    pub fn new(reference: &str, access: Access) -> Result<Self> {
        let parsed = reference.trim_start_matches("oci://").parse::<Reference>();
        let reference =
            parsed.map_err(|error| anyhow!("{reference:?} is not REGISTRY/REPOSITORY:TAG or @DIGEST: {error}"))?;
        // The registry client takes the process's provider. This fails only if there is one already.
        #[allow(
            deprecated,
            reason = "ring is what the Kubernetes client uses; a second library would double the build"
        )]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let authorities =
            access.ca_bundle.iter().flat_map(|bundle| bundle.split_inclusive("-----END CERTIFICATE-----"));
        let authorities = authorities.filter(|pem| pem.contains("-----BEGIN CERTIFICATE-----"));
        let authorities: Vec<_> =
            authorities.map(|pem| Certificate { encoding: CertificateEncoding::Pem, data: pem.into() }).collect();
        ensure!(access.ca_bundle.is_none() || !authorities.is_empty(), "the CA bundle holds no certificate in PEM");
        let config = ClientConfig {
            protocol: if access.plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: authorities,
            use_monolithic_push: true,
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(60)),
            user_agent: concat!("trimtab/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        let client = oci_client::Client::try_from(config)
            .map_err(|error| anyhow!("cannot set up TLS: {}", root_cause(&error)))?;
        let auth = access.credentials.for_registry(&reference).unwrap_or(RegistryAuth::Anonymous);
        Ok(Self { client, reference, auth })
    }

    /// Reads the manifest, which is verified if the reference has a digest.
    pub async fn locate(&self) -> Result<Located> {
        let manifest = self.client.pull_manifest(&self.reference, &self.auth).await;
        let (OciManifest::Image(manifest), digest) = manifest.map_err(|error| self.failure("pull", &error))? else {
            bail!("{} is an index of images, not a Wasm artifact; push one with `trimtab push`", self.reference);
        };
        let is_wasm = |layer: &&OciDescriptor| {
            layer.media_type == WASM_LAYER_MEDIA_TYPE || OLDER_LAYER_TYPES.contains(&&*layer.media_type)
        };
        let [layer] = manifest.layers.iter().filter(is_wasm).collect::<Vec<_>>()[..] else {
            let types: Vec<_> = manifest.layers.iter().map(|layer| &layer.media_type).collect();
            bail!(
                "{} has the layers {types:?}, and needs exactly one of {WASM_LAYER_MEDIA_TYPE}; push it with `trimtab push`",
                self.reference
            );
        };
        Ok(Located { reference: self.reference.clone_with_digest(digest).whole(), layer: layer.clone() })
    }

    /// Downloads the component, and verifies it against the manifest.
    pub async fn download(&self, Located { layer, .. }: &Located) -> Result<Vec<u8>> {
        let stream = self.client.pull_blob_stream(&self.reference, layer).await;
        let mut stream = stream.map_err(|error| self.failure("pull", &error))?;
        let mut bytes = Vec::new();
        while let Some(chunk) = stream.try_next().await.with_context(|| format!("cannot pull {}", self.reference))? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() as u64 <= MAX_COMPONENT_BYTES, "{} is too large for a plugin", self.reference);
        }
        let digest = trimtab_sandbox::digest(&bytes);
        ensure!(
            digest == layer.digest,
            "{} came with the digest {digest}, but its manifest says {}",
            self.reference,
            layer.digest
        );
        Ok(bytes)
    }

    /// Uploads a component, and returns the reference that pins it. `oras pull` names the file by the title.
    pub async fn upload(&self, component: Vec<u8>, title: &str) -> Result<String> {
        let (config, mut layer) = WasmConfig::from_raw_component(component, None)
            .with_context(|| format!("{title} is not a WebAssembly component"))?;
        layer.annotations = Some([("org.opencontainers.image.title".to_owned(), title.to_owned())].into());
        let (config, layers) = (config.to_config()?, [layer]);
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.media_type = Some(WASM_MANIFEST_MEDIA_TYPE.to_owned());

        self.client.store_auth_if_needed(self.reference.resolve_registry(), &self.auth).await;
        for blob in [&layers[0].data, &config.data] {
            match self.client.push_blob(&self.reference, blob.clone(), &trimtab_sandbox::digest(blob)).await {
                // Some registries, crane's among them, store a blob without saying where.
                Ok(_) | Err(OciDistributionError::RegistryNoLocationError) => {}
                Err(error) => return Err(self.failure("push", &error)),
            }
        }
        let pushed = self.client.push_manifest(&self.reference, &manifest.into()).await;
        pushed.map_err(|error| self.failure("push", &error))?;
        // Reading it back shows that the registry has it after all.
        let located = self.locate().await?;
        self.download(&located).await.map(|_| located.reference)
    }

    /// The last part of the repository's name.
    pub fn short_name(&self) -> &str {
        self.reference.repository().rsplit('/').next().unwrap_or_default()
    }

    fn failure(&self, verb: &str, error: &(dyn std::error::Error + 'static)) -> anyhow::Error {
        anyhow!(
            "cannot {verb} {}: {}; check the reference, the registry and the login",
            self.reference,
            root_cause(error)
        )
    }
}
