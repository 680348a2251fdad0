//! Asking a running host.

use anyhow::{Context, Result, bail, ensure};
use serde_json::{Value, json};
use trimtab_core::text::one_line;

use crate::server::DEFAULT_ADDRESS;

/// Where an object is.
#[derive(clap::Args)]
pub struct Place {
    /// Its namespace, unless its kind has none.
    #[arg(long, short, default_value = "default")]
    pub(super) namespace: String,
    /// The member cluster that the plugin runs in, if it has `clusters`.
    #[arg(long, value_name = "NAME")]
    pub(super) cluster: Option<String>,
}

/// The arguments of `trimtab status`, and those that every question has.
#[derive(clap::Args)]
pub struct Question {
    /// The host's --listen address. For one in a Pod, use kubectl port-forward.
    #[arg(long, value_name = "ADDR", env = "TRIMTAB_HOST", default_value = DEFAULT_ADDRESS)]
    host: String,
    /// The form of the answer.
    #[arg(long, short, value_enum, default_value_t = Output::Text)]
    pub(super) output: Output,
}

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub(super) enum Output {
    Text,
    Json,
}

impl Question {
    pub(super) async fn ask(&self, path: &str) -> Result<Value> {
        let address = self.host.trim_start_matches("http://").trim_end_matches('/');
        let exchange = async {
            trimtab_client::install_tls_provider();
            let client = reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?;
            let response = client.get(format!("http://{address}{path}")).send().await?;
            anyhow::Ok((response.status(), response.bytes().await?))
        };
        let (status, body) = exchange
            .await
            .with_context(|| format!("found no host at {address}; pass its --listen address as --host"))?;
        let answer = serde_json::from_slice::<Value>(&body).unwrap_or(json!({}));
        if let Some(error) = answer["error"].as_str() {
            bail!(one_line(error));
        }
        ensure!(status.is_success() && answer != json!({}), "{address} does not answer like a Trimtab host ({status})");
        Ok(answer)
    }
}
