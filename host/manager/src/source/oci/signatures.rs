//! Finds the signatures that cosign has attached to an artifact.

use anyhow::{Context, Result};
use oci_client::errors::{OciDistributionError, OciErrorCode};
use oci_client::manifest::{IMAGE_MANIFEST_MEDIA_TYPE, OCI_IMAGE_MEDIA_TYPE, OciDescriptor, OciManifest};
use oci_client::{Client, Reference, RegistryOperation};

use super::Registry;
use crate::signatures::{Proof, SimpleSignature};

/// How many referrers, and how many signatures of either form, are looked at.
const MAX_SIGNATURES: usize = 32;
const MAX_SIGNATURE_BYTES: u64 = 256 << 10;

impl Registry {
    /// The manifest and its signatures. The reference must have a digest.
    pub async fn proof(&self) -> Result<Proof> {
        let subject = &self.reference;
        let digest = subject.digest().context("the reference has no digest")?;
        let read = |client: Client, auth| async move {
            client.pull_manifest_raw(subject, &auth, &[OCI_IMAGE_MEDIA_TYPE, IMAGE_MANIFEST_MEDIA_TYPE]).await
        };
        let manifest = String::from_utf8(self.send(RegistryOperation::Pull, read).await?.0.into())?;
        let mut proof = Proof { manifest, ..Proof::default() };
        let text = async |layer| anyhow::Ok(String::from_utf8(self.blob(&layer, MAX_SIGNATURE_BYTES).await?)?);

        let list = |client: Client, _| async move { client.pull_referrers(subject, None).await };
        // An index made for a registry without that API does not say which of them are bundles.
        for referrer in self.send(RegistryOperation::Pull, list).await?.manifests.into_iter().take(MAX_SIGNATURES) {
            let layers = self.layers(&subject.clone_with_digest(referrer.digest)).await?;
            let is_bundle = |layer: &OciDescriptor| {
                layer.media_type.starts_with("application/vnd.dev.sigstore.bundle")
                    && layer.size <= MAX_SIGNATURE_BYTES as i64
            };
            if let Some(layer) = layers.into_iter().find(is_bundle) {
                proof.bundles.push(text(layer).await?);
            }
        }

        let tag = format!("{}.sig", digest.replace(':', "-"));
        let tagged = Reference::with_tag(subject.registry().to_owned(), subject.repository().to_owned(), tag);
        for layer in self.layers(&tagged).await?.into_iter().take(MAX_SIGNATURES) {
            let signature = layer.annotations.as_ref().and_then(|all| all.get("dev.cosignproject.cosign/signature"));
            if let Some(signature) = signature.cloned() {
                proof.simple.push(SimpleSignature { signature, payload: text(layer).await? });
            }
        }
        Ok(proof)
    }

    /// None if there is no such manifest.
    async fn layers(&self, reference: &Reference) -> Result<Vec<OciDescriptor>> {
        let read = |client: Client, auth| async move {
            match client.pull_manifest(reference, &auth).await {
                Ok((OciManifest::Image(manifest), _)) => Ok(manifest.layers),
                Err(error) if !is_absent(&error) => Err(error),
                _ => Ok(Vec::new()),
            }
        };
        self.send(RegistryOperation::Pull, read).await
    }
}

fn is_absent(error: &OciDistributionError) -> bool {
    match error {
        OciDistributionError::RegistryError { envelope, .. } => {
            envelope.errors.iter().any(|it| matches!(it.code, OciErrorCode::ManifestUnknown | OciErrorCode::NotFound))
        }
        OciDistributionError::ImageManifestNotFoundError(_) | OciDistributionError::ServerError { code: 404, .. } => {
            true
        }
        _ => false,
    }
}
