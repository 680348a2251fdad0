//! Reads the Secrets and files that a grant's rules for HTTP name.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use parking_lot::Mutex;
use serde_json::Value;
use tokio::time::Instant;
use trimtab_client::{ApiRequest, ScopedClient, group_path, read_at_most};
use trimtab_core::api::{Kind, SecretEntry, ValueFrom};

/// A Secret's entry is read again after this long.
const KEEP_FOR: Duration = Duration::from_secs(10);
const MAX_FILE_BYTES: u64 = 1 << 20;
/// Where a Pod finds its own token for the API server.
const CLUSTER_TOKEN: &str = "/var/run/secrets/kubernetes.io/serviceaccount/token";

/// The files that a grant may name. It cannot name a path, or it could send the host's own keys away.
#[derive(Debug, Default)]
pub struct CredentialFiles(BTreeMap<String, PathBuf>);

impl CredentialFiles {
    /// Fails unless every file can be used now.
    pub fn new(files: BTreeMap<String, PathBuf>) -> Result<Self> {
        let files = Self(files);
        files.0.keys().try_for_each(|name| files.read(name).map(drop)).map(|()| files)
    }

    /// Fails unless there is a file of this name.
    pub fn find(&self, name: &str) -> Result<&PathBuf> {
        self.0.get(name).with_context(|| format!("the host has no file {name}; pass --credential-file={name}=FILE"))
    }

    fn read(&self, name: &str) -> Result<String> {
        let path = self.find(name)?;
        let read = || {
            let is_own =
                std::fs::canonicalize(CLUSTER_TOKEN).is_ok_and(|own| path.canonicalize().is_ok_and(|it| it == own));
            ensure!(!is_own, "it is the host's token for the API server; project one with another audience");
            as_text(read_at_most(path, MAX_FILE_BYTES)?)
        };
        read().with_context(|| format!("cannot use {}", path.display()))
    }
}

/// Editors and `echo` add a byte order mark or a line break, which no server expects.
fn as_text(bytes: Vec<u8>) -> Result<String> {
    let text = String::from_utf8(bytes).ok().context("it is not text in UTF-8")?;
    let text = text.trim_start_matches('\u{feff}').trim_end_matches(['\r', '\n']);
    ensure!(!text.is_empty(), "it is empty");
    Ok(text.to_owned())
}

/// One plugin's way to those values. It reads Secrets with the plugin's own rights.
pub(super) struct Values {
    pub client: Arc<ScopedClient>,
    files: Arc<CredentialFiles>,
    secrets: Mutex<HashMap<SecretEntry, (Instant, String)>>,
}

impl Values {
    pub fn new(client: Arc<ScopedClient>, files: Arc<CredentialFiles>) -> Self {
        Self { client, files, secrets: Mutex::default() }
    }

    pub async fn read(&self, value: &ValueFrom) -> Result<String> {
        match value {
            ValueFrom { secret: Some(entry), .. } => self.secret(entry).await.with_context(|| {
                format!("cannot use {:?} of the Secret {}/{}", entry.key, entry.namespace, entry.name)
            }),
            ValueFrom { file: Some(name), .. } => self.files.read(name),
            ValueFrom { text, .. } => Ok(text.clone().unwrap_or_default()),
        }
    }

    pub async fn read_optional(&self, value: Option<&ValueFrom>) -> Result<Option<String>> {
        futures::future::OptionFuture::from(value.map(|value| self.read(value))).await.transpose()
    }

    /// A server has refused them, so they may have been replaced.
    pub fn forget(&self) {
        self.secrets.lock().clear();
    }

    async fn secret(&self, entry: &SecretEntry) -> Result<String> {
        if let Some((_, text)) = self.secrets.lock().get(entry).filter(|(read, _)| read.elapsed() < KEEP_FOR) {
            return Ok(text.clone());
        }
        let secret = ask(&self.client, ApiRequest::get(core_path(&entry.namespace, &["secrets", &entry.name]))).await?;
        ensure!(secret["type"] != "kubernetes.io/service-account-token", "the cluster's own credentials never go out");
        let text = as_text(STANDARD.decode(secret["data"][&entry.key].as_str().context("it has no such entry")?)?)?;
        self.secrets.lock().insert(entry.clone(), (Instant::now(), text.clone()));
        Ok(text)
    }
}

/// A path of the core API group.
pub(super) fn core_path(namespace: &str, segments: &[&str]) -> String {
    group_path(&Kind::new("v1", ""), Some(namespace), &Vec::from_iter(segments.iter().map(ToString::to_string)))
}

/// The API server's answer.
pub(super) async fn ask(client: &ScopedClient, request: ApiRequest) -> Result<Value> {
    // Boxed, since each of the futures that it is nested in would otherwise have its size, and overflow the stack.
    let answer =
        Box::pin(client.send(request)).await.into_result().map_err(|refusal| anyhow!("{}", refusal.message()))?;
    Ok(serde_json::from_str(&answer)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_is_the_same_however_its_file_was_saved() {
        for saved in ["pass word ", "pass word \n", "\u{feff}pass word \r\n"] {
            assert_eq!(as_text(saved.into()).unwrap(), "pass word ");
        }
        assert_eq!(as_text(b"\xff\xfep\0".into()).unwrap_err().to_string(), "it is not text in UTF-8");
        assert_eq!(as_text("\n".into()).unwrap_err().to_string(), "it is empty");
    }
}
