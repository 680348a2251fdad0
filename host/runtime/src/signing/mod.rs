//! The keys that the host holds for plugins, and the certificates and tokens that it makes with them.

mod certificate;
mod key;
mod token;

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use tracing::info;
use trimtab_core::api::CertificateTemplate;
use trimtab_core::text::{clip, one_line};

pub use self::key::KeyFiles;
use self::key::SigningKey;

/// The host's signing keys, by name. Their files are read for each signature, so a change takes effect at once and no
/// key stays in memory.
#[derive(Debug, Default)]
pub struct SigningKeys(BTreeMap<String, KeyFiles>);

impl SigningKeys {
    /// Reads no file yet.
    pub fn new(keys: BTreeMap<String, KeyFiles>) -> Self {
        Self(keys)
    }

    /// Fails unless every key can be used now.
    pub fn checked(self) -> Result<Self> {
        self.0.keys().try_for_each(|name| self.read(name).map(drop)).map(|()| self)
    }

    /// Fails unless there is a key of this name.
    pub fn find(&self, name: &str) -> Result<&KeyFiles> {
        self.0.get(name).with_context(|| format!("the host has no signing key {name}; pass --signing-key={name}=FILE"))
    }

    /// The answer to a `sign` action for a certificate.
    pub(crate) fn certificate(&self, name: &str, template: &CertificateTemplate) -> Result<Value> {
        let (pem, summary) = certificate::issue(&self.read(name)?, template)?;
        info!(signing_key = name, "signed a certificate: {}", one_line(clip(&summary, 1024)));
        Ok(json!({"certificate": pem}))
    }

    /// The same for a token.
    pub(crate) fn token(&self, name: &str, claims: &BTreeMap<String, Value>) -> Result<Value> {
        let token = token::issue(&self.read(name)?, claims)?;
        let subject = claims.get("sub").and_then(Value::as_str).unwrap_or_default();
        info!(signing_key = name, "signed a token: subject {}", one_line(clip(subject, 1024)));
        Ok(json!({"token": token}))
    }

    fn read(&self, name: &str) -> Result<SigningKey> {
        SigningKey::read(self.find(name)?).with_context(|| format!("cannot use the signing key {name}"))
    }
}
