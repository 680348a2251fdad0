//! The control plane's etcd, for objects that are too many or too odd to make through the API server.

use anyhow::{Context, Result};
use base64::prelude::{BASE64_STANDARD, Engine};
use kube::{Client, Config};
use serde_json::{Value, json};

/// etcd's JSON gateway.
pub struct Store(Client);

impl Store {
    /// Nothing is sent yet.
    pub fn connect(url: &str) -> Result<Self> {
        Ok(Self(Client::try_from(Config::new(url.parse()?))?))
    }

    /// Stores up to 128 objects under their keys, in one transaction.
    pub async fn put(&self, objects: impl Iterator<Item = (String, Value)>) -> Result<()> {
        let put = |(key, object): (String, Value)| {
            let [key, value] = [key, object.to_string()].map(|text| BASE64_STANDARD.encode(text));
            json!({"request_put": {"key": key, "value": value}})
        };
        self.call("txn", json!({"success": Vec::from_iter(objects.map(put))})).await.map(drop)
    }

    /// How many keys start with this.
    pub async fn count(&self, prefix: &str) -> Result<usize> {
        // A count of zero is left out.
        Ok(self.range(prefix, "count_only").await?["count"].as_str().unwrap_or("0").parse()?)
    }

    /// The keys that start with this, in order.
    pub async fn keys(&self, prefix: &str) -> Result<Vec<String>> {
        let range = self.range(prefix, "keys_only").await?;
        let keys = range["kvs"].as_array().into_iter().flatten().filter_map(|entry| entry["key"].as_str());
        keys.map(|key| Ok(String::from_utf8(BASE64_STANDARD.decode(key)?)?)).collect()
    }

    async fn range(&self, prefix: &str, option: &str) -> Result<Value> {
        // Keys are ASCII, so none goes on with a higher character.
        let [key, end] = [prefix.to_owned(), format!("{prefix}\x7f")].map(|text| BASE64_STANDARD.encode(text));
        self.call("range", json!({"key": key, "range_end": end, option: true})).await
    }

    async fn call(&self, method: &str, body: Value) -> Result<Value> {
        let request = http::Request::post(format!("/v3/kv/{method}")).body(body.to_string().into_bytes())?;
        self.0.request(request).await.with_context(|| format!("etcd refused a {method}"))
    }
}
