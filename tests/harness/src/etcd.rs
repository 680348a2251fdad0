//! A control plane's etcd, through its JSON gateway.

use std::collections::BTreeMap;

use anyhow::{Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::client::Body;
use kube::{Client, Config};
use serde::Deserialize;
use serde_json::{Value, json};

/// etcd's default limit on the operations of a transaction.
const OPERATIONS: usize = 128;

pub(crate) struct Etcd(Client);

/// A stored key. The key and the value are in base64.
#[derive(Deserialize)]
pub(crate) struct Entry {
    pub key: String,
    pub mod_revision: String,
    pub value: Option<String>,
}

#[derive(Deserialize)]
struct Range {
    kvs: Vec<Entry>,
}

impl Etcd {
    pub fn connect(url: &str) -> Result<Self> {
        let mut config = Config::new(url.parse()?);
        config.read_timeout = None;
        Ok(Self(Client::try_from(config)?))
    }

    /// The changes to the API server's keys from now on, as lines of JSON.
    pub async fn watch(&self) -> Result<Body> {
        self.call("watch", json!({ "create_request": registry() })).await
    }

    /// Each of the API server's keys, with the revision of its last change.
    pub async fn revisions(&self) -> Result<BTreeMap<String, String>> {
        let mut request = registry();
        request["keys_only"] = true.into();
        let Range { kvs } = serde_json::from_slice(&self.call("kv/range", request).await?.collect_bytes().await?)?;
        kvs.into_iter().map(|entry| Ok((decode(&entry.key)?, entry.mod_revision))).collect()
    }

    pub async fn delete(&self, keys: &[&String]) -> Result<()> {
        for keys in keys.chunks(OPERATIONS) {
            let deletes =
                keys.iter().map(|key| json!({ "request_delete_range": { "key": BASE64_STANDARD.encode(key) } }));
            self.call("kv/txn", json!({ "success": Vec::from_iter(deletes) })).await?;
        }
        Ok(())
    }

    /// Has it forget every revision before this one.
    pub async fn compact(&self, revision: u64) -> Result<()> {
        self.call("kv/compaction", json!({ "revision": revision })).await.map(drop)
    }

    async fn call(&self, method: &str, body: Value) -> Result<Body> {
        let request = http::Request::post(format!("/v3/{method}")).body(body.to_string().into_bytes().into())?;
        let (head, body) = self.0.send(request).await?.into_parts();
        if !head.status.is_success() {
            bail!("etcd refused {method}: {}", String::from_utf8_lossy(&body.collect_bytes().await?));
        }
        Ok(body)
    }
}

/// The text of a key or a value.
pub(crate) fn decode(base64: &str) -> Result<String> {
    Ok(String::from_utf8(BASE64_STANDARD.decode(base64)?)?)
}

fn registry() -> Value {
    let [key, range_end] = ["/registry/", "/registry0"].map(|key| BASE64_STANDARD.encode(key));
    json!({ "key": key, "range_end": range_end })
}
