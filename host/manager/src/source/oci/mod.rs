//! Components in OCI registries, in the CNCF Wasm layout.

mod logins;
mod signatures;

use std::sync::OnceLock;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use futures::TryStreamExt;
use oci_client::client::{Certificate, CertificateEncoding, ClientConfig, ClientProtocol, ImageLayer};
use oci_client::errors::OciDistributionError;
use oci_client::manifest::{OciDescriptor, OciImageManifest, OciManifest};
use oci_client::secrets::RegistryAuth;
use oci_client::{Client, Reference, RegistryOperation};
use oci_wasm::{ToConfig, WASM_LAYER_MEDIA_TYPE, WASM_MANIFEST_MEDIA_TYPE, WasmConfig};
use trimtab_client::root_cause;

pub use self::logins::Credentials;
use self::logins::RegistryLogin;

/// Ten times the largest guest that the supported toolchains make.
pub(crate) const MAX_COMPONENT_BYTES: u64 = 256 << 20;

/// What tools used before the CNCF layout.
const OLDER_LAYER_TYPES: [&str; 2] =
    ["application/vnd.wasm.content.layer.v1+wasm", "application/vnd.module.wasm.content.layer.v1+wasm"];

/// The layer with the CRDs that come with a plugin, as YAML.
const CRDS_LAYER_TYPE: &str = "application/vnd.trimtab.crds.v1+yaml";
const MAX_CRDS_BYTES: u64 = 16 << 20;
const TITLE: &str = "org.opencontainers.image.title";

/// How to reach a registry.
pub struct Access {
    /// The logins to choose from.
    pub credentials: Credentials,
    /// Further authorities, in PEM.
    pub ca_bundle: Option<String>,
    /// Whether to do without TLS.
    pub plain_http: bool,
}

/// One artifact's place in a registry.
pub struct Registry {
    reference: Reference,
    authorities: Vec<Certificate>,
    plain_http: bool,
    /// In the order in which they are tried; never empty.
    logins: Vec<RegistryLogin>,
    /// The first login that worked, by its place, and the client that holds its token.
    accepted: OnceLock<(usize, Client)>,
}

/// An artifact whose manifest has been read.
pub struct Located {
    /// With the manifest's digest in place of a tag.
    pub reference: String,
    /// The component.
    pub layer: OciDescriptor,
    crds: Option<OciDescriptor>,
}

impl Registry {
    /// Prepares a client; nothing is sent yet.
    pub fn new(reference: &str, access: Access) -> Result<Self> {
        let parsed = reference.trim_start_matches("oci://").parse::<Reference>();
        let reference =
            parsed.map_err(|error| anyhow!("{reference:?} is not REGISTRY/REPOSITORY:TAG or @DIGEST: {error}"))?;
        trimtab_client::install_tls_provider();
        let authorities =
            access.ca_bundle.iter().flat_map(|bundle| bundle.split_inclusive("-----END CERTIFICATE-----"));
        let authorities = authorities.filter(|pem| pem.contains("-----BEGIN CERTIFICATE-----"));
        let authorities: Vec<_> =
            authorities.map(|pem| Certificate { encoding: CertificateEncoding::Pem, data: pem.into() }).collect();
        ensure!(access.ca_bundle.is_none() || !authorities.is_empty(), "the CA bundle holds no certificate in PEM");
        let logins = access.credentials.logins_for(&reference);
        Ok(Self { reference, authorities, plain_http: access.plain_http, logins, accepted: OnceLock::new() })
    }

    /// Asks for the manifest's digest by HEAD, which registries do not count as a pull.
    pub async fn manifest_digest(&self) -> Result<String> {
        let ask = |client: Client, auth| async move { client.fetch_manifest_digest(&self.reference, &auth).await };
        self.send(RegistryOperation::Pull, ask).await
    }

    /// Reads the manifest, which is verified if the reference has a digest.
    pub async fn locate(&self) -> Result<Located> {
        let read = |client: Client, auth| async move { client.pull_manifest(&self.reference, &auth).await };
        let (OciManifest::Image(manifest), digest) = self.send(RegistryOperation::Pull, read).await? else {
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
        let crds = manifest.layers.iter().find(|layer| layer.media_type == CRDS_LAYER_TYPE).cloned();
        Ok(Located { reference: self.reference.clone_with_digest(digest).whole(), layer: layer.clone(), crds })
    }

    /// Downloads the component, and verifies it against the manifest.
    pub async fn download(&self, Located { layer, .. }: &Located) -> Result<Vec<u8>> {
        self.blob(layer, MAX_COMPONENT_BYTES).await
    }

    /// Downloads the CRDs that were pushed with it, as YAML, if there are any.
    pub async fn download_crds(&self, located: &Located) -> Result<Option<String>> {
        let Some(layer) = &located.crds else { return Ok(None) };
        Ok(Some(String::from_utf8(self.blob(layer, MAX_CRDS_BYTES).await?)?))
    }

    async fn blob(&self, layer: &OciDescriptor, most: u64) -> Result<Vec<u8>> {
        let open = |client: Client, _| async move { client.pull_blob_stream(&self.reference, layer).await };
        let mut stream = self.send(RegistryOperation::Pull, open).await?;
        let mut bytes = Vec::new();
        while let Some(chunk) = stream.try_next().await.with_context(|| format!("cannot pull {}", self.reference))? {
            bytes.extend_from_slice(&chunk);
            ensure!(bytes.len() as u64 <= most, "{} is too large for a plugin", self.reference);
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

    /// Uploads a component with any CRDs, and returns the reference that pins it. `oras pull` names the file by the title.
    pub async fn upload(&self, component: Vec<u8>, title: &str, crds: Option<String>) -> Result<String> {
        let titled = |title: &str| Some([(TITLE.to_owned(), title.to_owned())].into());
        let (config, mut layer) = WasmConfig::from_raw_component(component, None)
            .with_context(|| format!("{title} is not a WebAssembly component"))?;
        layer.annotations = titled(title);
        let crds = crds.map(|yaml| ImageLayer::new(yaml.into_bytes(), CRDS_LAYER_TYPE.to_owned(), titled("crds.yaml")));
        let (config, layers) = (config.to_config()?, Vec::from_iter([layer].into_iter().chain(crds)));
        let mut manifest = OciImageManifest::build(&layers, &config, None);
        manifest.media_type = Some(WASM_MANIFEST_MEDIA_TYPE.to_owned());

        let (blobs, manifest) = (
            &Vec::from_iter(layers.iter().map(|layer| &layer.data).chain([&config.data])),
            &OciManifest::from(manifest),
        );
        let push = |client: Client, _| async move {
            for &blob in blobs {
                match client.push_blob(&self.reference, blob.clone(), &trimtab_sandbox::digest(blob)).await {
                    // Some registries, crane's among them, store a blob without saying where.
                    Ok(_) | Err(OciDistributionError::RegistryNoLocationError) => {}
                    Err(error) => return Err(error),
                }
            }
            client.push_manifest(&self.reference, manifest).await
        };
        self.send(RegistryOperation::Push, push).await?;
        // Reading it back shows that the registry has it after all.
        let located = self.locate().await?;
        self.download(&located).await.map(|_| located.reference)
    }

    /// The last part of the repository's name.
    pub fn short_name(&self) -> &str {
        self.reference.repository().rsplit('/').next().unwrap_or_default()
    }

    /// Makes a request with each login until one works. The error is that of the first.
    async fn send<T, F>(&self, operation: RegistryOperation, request: impl Fn(Client, RegistryAuth) -> F) -> Result<T>
    where
        F: Future<Output = Result<T, OciDistributionError>>,
    {
        let (mut failure, accepted) = (None, self.accepted.get());
        for (place, RegistryLogin { auth, account }) in self.logins.iter().enumerate() {
            let client = match accepted {
                Some((chosen, client)) if *chosen == place => client.clone(),
                Some(_) => continue,
                // A client keeps its first login for good.
                None => self.client()?,
            };
            client.store_auth_if_needed(self.reference.resolve_registry(), auth).await;
            let error = match request(client.clone(), auth.clone()).await {
                Ok(answer) => {
                    self.accepted.get_or_init(|| (place, client));
                    return Ok(answer);
                }
                Err(error) => error,
            };
            let mut cause = root_cause(&error);
            let is_unreachable = matches!(error, OciDistributionError::RequestError(_));
            // The client goes on without a token if it gets none, and tells why only when asked.
            if failure.is_none()
                && !is_unreachable
                && let Err(error) = client.auth(&self.reference, auth, operation).await
            {
                cause = format!("its token server gave no token ({})", root_cause(&error).trim());
            }
            let remedy = match is_unreachable && !self.plain_http && cause.contains("InvalidContentType") {
                true => "it does not speak TLS; if that is intended, pass --plain-http or, in a Plugin, set plainHttp",
                false => "check the reference, the registry and the login",
            };
            let verb = if operation == RegistryOperation::Push { "push" } else { "pull" };
            failure
                .get_or_insert_with(|| anyhow!("cannot {verb} {}: {cause:.500}; {account}; {remedy}", self.reference));
            if is_unreachable {
                break;
            }
        }
        Err(failure.context("there is no login to try")?)
    }

    fn client(&self) -> Result<Client> {
        let config = ClientConfig {
            protocol: if self.plain_http { ClientProtocol::Http } else { ClientProtocol::Https },
            extra_root_certificates: self.authorities.clone(),
            use_monolithic_push: true,
            connect_timeout: Some(Duration::from_secs(10)),
            read_timeout: Some(Duration::from_secs(60)),
            user_agent: concat!("trimtab/", env!("CARGO_PKG_VERSION")),
            ..ClientConfig::default()
        };
        Client::try_from(config).map_err(|error| anyhow!("cannot set up TLS: {}", root_cause(&error)))
    }
}
