//! Issuing a JSON Web Token.

use std::collections::BTreeMap;

use anyhow::Result;
use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD;
use jsonwebtoken::crypto::{CryptoProvider, JwkUtils, JwtSigner};
use jsonwebtoken::errors::ErrorKind;
use jsonwebtoken::{Algorithm, EncodingKey, Header, signature};
use rustls::SignatureScheme;
use rustls::pki_types::PrivateKeyDer;
use serde_json::Value;
use sha2::{Digest, Sha256};
use x509_cert::der::Decode;
use x509_cert::der::asn1::UintRef;

use super::key::{self, SigningKey};

/// The crate's own providers would each bring a second library of cryptography.
static PROVIDER: CryptoProvider = CryptoProvider {
    signer_factory: |algorithm, key| {
        let loaded = PrivateKeyDer::try_from(key.inner()).ok().and_then(|private| key::load(&private));
        Ok(Box::new(TokenSigner(loaded.ok_or(ErrorKind::InvalidKeyFormat)?.0, *algorithm)))
    },
    verifier_factory: |_, _| Err(ErrorKind::InvalidAlgorithm.into()),
    jwk_utils: JwkUtils::new_unimplemented(),
};

/// The key's id is the one by which the API server knows its public keys.
pub(super) fn issue(key: &SigningKey, claims: &BTreeMap<String, Value>) -> Result<String> {
    let _ = PROVIDER.install_default();
    let der = key.private.secret_der();
    let (alg, private) = match key.signer.scheme() {
        SignatureScheme::RSA_PKCS1_SHA256 => (Algorithm::RS256, EncodingKey::from_rsa_der(der)),
        SignatureScheme::ECDSA_NISTP256_SHA256 => (Algorithm::ES256, EncodingKey::from_ec_der(der)),
        SignatureScheme::ECDSA_NISTP384_SHA384 => (Algorithm::ES384, EncodingKey::from_ec_der(der)),
        _ => (Algorithm::EdDSA, EncodingKey::from_ed_der(der)),
    };
    let kid = Some(URL_SAFE_NO_PAD.encode(Sha256::digest(&key.public)));
    Ok(jsonwebtoken::encode(&Header { typ: None, kid, ..Header::new(alg) }, claims, &private)?)
}

struct TokenSigner(Box<dyn rustls::sign::Signer>, Algorithm);

impl JwtSigner for TokenSigner {
    fn algorithm(&self) -> Algorithm {
        self.1
    }
}

impl signature::Signer<Vec<u8>> for TokenSigner {
    fn try_sign(&self, message: &[u8]) -> Result<Vec<u8>, signature::Error> {
        let signed = self.0.sign(message).ok().and_then(|signed| match self.1 {
            Algorithm::ES256 => fixed_width(&signed, 32),
            Algorithm::ES384 => fixed_width(&signed, 48),
            _ => Some(signed),
        });
        signed.ok_or_else(signature::Error::new)
    }
}

/// A token has the two numbers of an ECDSA signature side by side, where TLS has them in DER.
fn fixed_width(der: &[u8], width: usize) -> Option<Vec<u8>> {
    let mut joined = Vec::new();
    for number in Vec::<UintRef>::from_der(der).ok()? {
        joined.extend(std::iter::repeat_n(0, width.checked_sub(number.as_bytes().len())?));
        joined.extend(number.as_bytes());
    }
    Some(joined)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_number_is_padded_and_a_sign_byte_is_dropped() {
        assert_eq!(fixed_width(&[0x30, 8, 2, 1, 5, 2, 3, 0, 0x80, 1], 2), Some(vec![0, 5, 0x80, 1]));
    }
}
