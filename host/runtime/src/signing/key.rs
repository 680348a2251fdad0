//! A private key and its certificate, as their files hold them.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, anyhow, ensure};
use rustls::SignatureScheme;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::Signer;
use x509_cert::Certificate;
use x509_cert::der::{Decode, Encode};

/// One for each type of key.
const SCHEMES: [SignatureScheme; 4] = [
    SignatureScheme::RSA_PKCS1_SHA256,
    SignatureScheme::ECDSA_NISTP256_SHA256,
    SignatureScheme::ECDSA_NISTP384_SHA384,
    SignatureScheme::ED25519,
];

/// Where a signing key is.
#[derive(Clone, Debug, PartialEq)]
pub struct KeyFiles {
    /// The private key, in PEM.
    pub key: PathBuf,
    /// The authority's certificate, in PEM. Without one, the key signs only tokens.
    pub certificate: Option<PathBuf>,
}

pub(super) struct SigningKey {
    pub private: PrivateKeyDer<'static>,
    /// A SubjectPublicKeyInfo, in DER.
    pub public: Vec<u8>,
    pub signer: Box<dyn Signer>,
    pub authority: Option<Certificate>,
}

impl SigningKey {
    pub fn read(files: &KeyFiles) -> Result<Self> {
        let private = first_in(&files.key, "private key that is not encrypted")?;
        let (signer, public) = load(&private).with_context(|| {
            format!(
                "{} must hold an RSA key of 2048 to 4096 bits, or a P-256, P-384 or Ed25519 key",
                files.key.display()
            )
        })?;
        let authority = files.certificate.as_ref().map(|file| {
            let certificate = Certificate::from_der(&first_in::<CertificateDer>(file, "certificate")?)
                .with_context(|| format!("the certificate in {} is not valid", file.display()))?;
            ensure!(
                certificate.tbs_certificate().subject_public_key_info().to_der()? == public,
                "the certificate in {} is not that of the key in {}; replace both together",
                file.display(),
                files.key.display()
            );
            Ok(certificate)
        });
        Ok(Self { authority: authority.transpose()?, private, public, signer })
    }
}

/// A key's signer, and its public part.
pub(super) fn load(private: &PrivateKeyDer) -> Option<(Box<dyn Signer>, Vec<u8>)> {
    let key = rustls::crypto::ring::sign::any_supported_type(private).ok()?;
    Some((key.choose_scheme(&SCHEMES)?, key.public_key()?.to_vec()))
}

fn first_in<T: PemObject>(file: &Path, what: &str) -> Result<T> {
    let text = std::fs::read(file).with_context(|| format!("cannot read {}", file.display()))?;
    // The parser's own error may quote the file.
    T::from_pem_slice(&text).map_err(|_| anyhow!("{} holds no {what}, in PEM", file.display()))
}
