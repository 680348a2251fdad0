//! The certificate that the webhooks are served with.
//!
//! The host's own are self-signed, and three are trusted at a time: the one that it serves, the one before and the one
//! after. So a replica may switch a whole period early or late, and no call fails.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_client::{ApiRequest, Client};
use trimtab_core::api::Verb;
use trimtab_runtime::now_ms;

use super::options::{CertificateSource, WebhookOptions};
use crate::spec::Reference;

/// What is served, and the authorities that the API server is to trust.
#[derive(Clone)]
pub(super) struct Certificate {
    pub key: Arc<CertifiedKey>,
    pub ca_bundle: String,
}

/// The entries of the Secret.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Issued {
    host: String,
    /// In milliseconds since the Unix epoch.
    #[serde(rename = "rotated-at")]
    rotated_at: String,
    #[serde(rename = "previous.crt", default)]
    previous: String,
    #[serde(rename = "tls.crt")]
    current: String,
    #[serde(rename = "tls.key")]
    current_key: String,
    #[serde(rename = "next.crt")]
    next: String,
    #[serde(rename = "next.key")]
    next_key: String,
}

impl Issued {
    /// What is to follow from the stored state now.
    fn due(stored: Option<&Self>, host: &str, period: Duration, now_ms: u64) -> Result<Self> {
        let issue = || {
            rcgen::generate_simple_self_signed([host.to_owned()])
                .map(|it| (it.cert.pem(), it.signing_key.serialize_pem()))
        };
        let is_usable =
            |it: &&Self| it.host == host && it.certificate().is_ok() && certified(&it.next, &it.next_key).is_ok();
        let age = |it: &Self| Duration::from_millis(now_ms.saturating_sub(it.rotated_at.parse().unwrap_or(0)));
        let (previous, (current, current_key)) = match stored.filter(is_usable) {
            Some(stored) if age(stored) < period => return Ok(stored.clone()),
            Some(stored) => (stored.current.clone(), (stored.next.clone(), stored.next_key.clone())),
            None => (String::new(), issue()?),
        };
        let (next, next_key) = issue()?;
        Ok(Self {
            host: host.to_owned(),
            rotated_at: now_ms.to_string(),
            previous,
            current,
            current_key,
            next,
            next_key,
        })
    }

    fn certificate(&self) -> Result<Certificate> {
        let ca_bundle = [&*self.previous, &self.current, &self.next].concat();
        Ok(Certificate { key: certified(&self.current, &self.current_key)?, ca_bundle })
    }

    fn of_secret(secret: &Value) -> Option<Self> {
        let decoded = |value: &Value| String::from_utf8(STANDARD.decode(value.as_str()?).ok()?).ok();
        let entries = secret["data"].as_object()?.iter().map(|(name, value)| (name, decoded(value)));
        serde_json::from_value(json!(BTreeMap::from_iter(entries))).ok()
    }
}

/// Finds out which certificate is to be served.
pub(super) struct Certificates<'a> {
    options: &'a WebhookOptions,
    client: &'a Client,
    issued: Option<Issued>,
}

impl<'a> Certificates<'a> {
    pub fn new(options: &'a WebhookOptions, client: &'a Client) -> Self {
        Self { options, client, issued: None }
    }

    /// How soon to look again.
    pub fn interval(&self) -> Duration {
        match self.options.certificate {
            CertificateSource::Folder(_) => Duration::from_secs(2),
            CertificateSource::Issued { period, .. } => (period / 8).min(Duration::from_secs(30)),
        }
    }

    pub async fn current(&mut self) -> Result<Certificate> {
        let issued = match &self.options.certificate {
            CertificateSource::Folder(folder) => {
                return read_folder(folder).with_context(|| format!("cannot use the files in {}", folder.display()));
            }
            CertificateSource::Issued { secret: None, period } => {
                Issued::due(self.issued.as_ref(), &self.options.address.host(), *period, now_ms())?
            }
            CertificateSource::Issued { secret: Some(secret), period } => (self.share(secret, *period).await)
                .with_context(|| format!("cannot keep it in the Secret {}/{}", secret.namespace, secret.name))?,
        };
        self.issued.insert(issued).certificate()
    }

    /// Of the replicas that find it due, the first to write wins.
    async fn share(&self, Reference { namespace, name }: &Reference, period: Duration) -> Result<Issued> {
        let collection = format!("/api/v1/namespaces/{namespace}/secrets");
        let (path, mut attempts) = (format!("{collection}/{name}"), 0);
        loop {
            let mut secret = match self.client.send(&ApiRequest::get(&path)).await.into_result() {
                Err(refusal) if refusal.code == 404 => json!({"metadata": {"name": name}}),
                answer => serde_json::from_str(&answer?)?,
            };
            let stored = Issued::of_secret(&secret);
            let is_empty = secret["data"].as_object().is_none_or(|data| data.is_empty());
            ensure!(stored.is_some() || is_empty, "it holds something else; delete it, or name another");
            // One that was deleted is put back as it was, since the API server trusts that.
            let due =
                Issued::due(stored.as_ref().or(self.issued.as_ref()), &self.options.address.host(), period, now_ms())?;
            if stored.as_ref() == Some(&due) {
                return Ok(due);
            }
            secret["stringData"] = json!(due);
            let (verb, path) =
                if secret["metadata"]["uid"].is_null() { (Verb::Create, &collection) } else { (Verb::Replace, &path) };
            attempts += 1;
            match self.client.send(&ApiRequest::new(verb, path, secret.to_string())).await.into_result() {
                Ok(_) => return Ok(due),
                Err(refusal) if refusal.code == 409 && attempts < 3 => {}
                Err(refusal) if [401, 403, 404].contains(&refusal.code) => return Err(refusal.into()),
                // Other refusals may quote the keys.
                Err(refusal) => anyhow::bail!("it was refused with {} {}", refusal.code, refusal.reason()),
            }
        }
    }
}

fn read_folder(folder: &Path) -> Result<Certificate> {
    let read = |name: &str| std::fs::read_to_string(folder.join(name)).with_context(|| format!("cannot read {name}"));
    let ca_bundle = read("ca.crt")?;
    ensure!(CertificateDer::from_pem_slice(ca_bundle.as_bytes()).is_ok(), "ca.crt holds no certificate in PEM");
    Ok(Certificate { key: certified(&read("tls.crt")?, &read("tls.key")?)?, ca_bundle })
}

fn certified(chain: &str, key: &str) -> Result<Arc<CertifiedKey>> {
    let chain =
        CertificateDer::pem_slice_iter(chain.as_bytes()).collect::<Result<_, _>>().context("tls.crt is not PEM")?;
    let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).ok().context("tls.key holds no key in PEM")?;
    #[allow(deprecated, reason = "ring is what the Kubernetes client uses")]
    let provider = rustls::crypto::ring::default_provider();
    Ok(CertifiedKey::from_der(chain, key, &provider).context("tls.key is not the key of tls.crt")?.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_certificate_is_trusted_a_period_before_and_after_it_is_served() {
        let due = |stored, host, now_ms| Issued::due(stored, host, Duration::from_secs(10), now_ms).unwrap();
        let first = due(None, "a.test", 0);
        assert!(due(Some(&first), "a.test", 9_999) == first);
        // However long no host ran, it is one step.
        let second = due(Some(&first), "a.test", 1_000_000);
        let third = due(Some(&second), "a.test", 1_010_000);
        let trusts = |state: &Issued, other: &Issued| state.certificate().unwrap().ca_bundle.contains(&other.current);
        assert!(first.current != second.current && trusts(&first, &second) && trusts(&second, &first));
        assert!(!trusts(&third, &first) && !trusts(&first, &third));
        assert!(!trusts(&due(Some(&first), "b.test", 0), &first));
    }
}
