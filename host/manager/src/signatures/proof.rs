//! What ties a component to its signatures, and what each of those says.

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use sigstore_verify::crypto::VerificationKey;
use sigstore_verify::types::{Bundle, DerPublicKey, Sha256Hash, SignatureBytes, SignatureContent};
use sigstore_verify::{VerificationPolicy, Verifier};

/// What `cosign sign` states. Any other statement, such as a scan's result, approves nothing.
const COSIGN_SIGN: &str = "https://sigstore.dev/cosign/sign/v1";
const IN_TOTO: &str = "application/vnd.in-toto+json";

/// An artifact's manifest with its signatures, none of which has been verified.
#[derive(Default, Serialize, Deserialize)]
pub struct Proof {
    pub(crate) manifest: String,
    /// Sigstore bundles, which cosign 3 attaches as referrers.
    pub(crate) bundles: Vec<String>,
    /// What cosign 2 stores under a tag that ends in `.sig`.
    pub(crate) simple: Vec<SimpleSignature>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct SimpleSignature {
    pub payload: String,
    /// In base64.
    pub signature: String,
}

/// Somebody whose signature counts.
pub(super) enum Signer {
    Key(DerPublicKey),
    Identity { issuer: String, subject: String },
}

impl Proof {
    /// Fails unless the manifest has this digest, and this component for its layer.
    pub(super) fn check_manifest(&self, digest: &str, component: &str) -> Result<()> {
        ensure!(trimtab_sandbox::digest(self.manifest.as_bytes()) == digest, "its manifest has another digest");
        let manifest: Value = serde_json::from_str(&self.manifest)?;
        let mut layers = manifest["layers"].as_array().into_iter().flatten();
        ensure!(layers.any(|layer| layer["digest"] == component), "its manifest is of another component");
        Ok(())
    }

    /// For each signature: its annotations if it is the signer's for this manifest, or else why it is not.
    pub(super) fn verify(&self, verifier: &Verifier, signer: &Signer, digest: &str) -> Vec<Result<Value>> {
        let bundles = self.bundles.iter().map(|bundle| {
            let statement = statement(verifier, signer, bundle, digest)?;
            ensure!(statement["predicateType"] == COSIGN_SIGN, "it is an attestation, and no signature");
            Ok(statement["subject"][0]["annotations"].clone())
        });
        bundles.chain(self.simple.iter().map(|simple| simple.verify(signer, digest))).collect()
    }
}

/// What the signer has stated about the artifact with this digest.
fn statement(verifier: &Verifier, signer: &Signer, bundle: &str, digest: &str) -> Result<Value> {
    let (bundle, hex) = (Bundle::from_json(bundle)?, digest.trim_start_matches("sha256:"));
    let SignatureContent::DsseEnvelope(envelope) = &bundle.content else { bail!("it signs a file, not an artifact") };
    match signer {
        // A key is trusted for its own sake. Only a short-lived certificate needs the log's word on the time.
        Signer::Key(key) => VerificationKey::from_spki(key)?.verify(envelope.pae(), &envelope.signature.sig)?,
        Signer::Identity { issuer, subject } => {
            verifier.verify(Sha256Hash::from_hex(hex)?, &bundle, &VerificationPolicy::new(subject.as_str(), issuer))?;
        }
    }
    ensure!(envelope.payload_type == IN_TOTO, "it is no in-toto statement");
    let statement: Value = serde_json::from_slice(envelope.payload.as_bytes())?;
    let signed = statement["subject"][0]["digest"]["sha256"].as_str().context("it names no artifact")?;
    ensure!(signed == hex, "it was made for sha256:{signed}");
    Ok(statement)
}

impl SimpleSignature {
    fn verify(&self, signer: &Signer, digest: &str) -> Result<Value> {
        let Signer::Key(key) = signer else { bail!("an identity needs a bundle; sign with cosign 3") };
        VerificationKey::from_spki(key)?.verify(&self.payload, &SignatureBytes::from_base64(&self.signature)?)?;
        let payload: Value = serde_json::from_str(&self.payload)?;
        let signed = payload["critical"]["image"]["docker-manifest-digest"].as_str().context("it names no artifact")?;
        ensure!(signed == digest, "it was made for {signed}");
        Ok(payload["optional"].clone())
    }
}

#[cfg(test)]
mod tests {
    use sigstore_verify::trust_root::{SIGSTORE_PRODUCTION_TRUSTED_ROOT, TrustedRoot};

    use super::*;

    const BUNDLE: &str = include_str!("../../tests/data/keyless.sigstore.json");
    const DIGEST: &str = "sha256:54303491a8418fbed24344b513546182c29b43bf282ceb433af65e2299f9271f";
    const ISSUER: &str = "https://token.actions.githubusercontent.com";
    const SUBJECT: &str =
        "https://github.com/prefix-dev/sigstore-example/.github/workflows/action.yaml@refs/heads/main";

    #[test]
    fn a_public_keyless_bundle_counts_only_for_its_identity_and_digest_and_is_no_signature() {
        crate::signatures::crypto::install();
        let verifier = Verifier::new(&TrustedRoot::from_json(SIGSTORE_PRODUCTION_TRUSTED_ROOT).unwrap()).unwrap();
        let signer = |issuer: &str, subject: &str| Signer::Identity { issuer: issuer.into(), subject: subject.into() };
        let stated = statement(&verifier, &signer(ISSUER, SUBJECT), BUNDLE, DIGEST).unwrap();
        assert_eq!(stated["subject"][0]["name"], "signed-package-2.1.0-hb0f4dca_0.conda");
        for (issuer, subject, digest) in [
            ("https://example.com", SUBJECT, DIGEST),
            (ISSUER, &SUBJECT.replace("main", "other"), DIGEST),
            (ISSUER, SUBJECT, &DIGEST.replace("5430", "0000")),
        ] {
            assert!(statement(&verifier, &signer(issuer, subject), BUNDLE, digest).is_err(), "{issuer} {subject}");
        }
        let proof = Proof { bundles: vec![BUNDLE.to_owned()], ..Proof::default() };
        let refusal = proof.verify(&verifier, &signer(ISSUER, SUBJECT), DIGEST).remove(0).unwrap_err();
        assert!(refusal.to_string().contains("attestation"), "{refusal}");
    }
}
