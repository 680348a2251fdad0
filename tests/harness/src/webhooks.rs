//! Calling a webhook of the plugin in `tests/guests/caller` while it is swapped and its certificate is rotated.

use std::cell::Cell;
use std::collections::BTreeSet;

use anyhow::{Context, Result, ensure};
use futures::future::join_all;
use kube::Client;
use serde_json::json;
use trimtab_local::kinds::CONFIG_MAP;
use trimtab_local::{Collection, Host, Kind};

use crate::eventually;
use crate::plugins::{PluginDir, rebuilt};

/// The objects that tell the API server of validating webhooks.
pub const VALIDATING: Kind = Kind::cluster_wide(
    "admissionregistration.k8s.io/v1",
    "ValidatingWebhookConfiguration",
    "validatingwebhookconfigurations",
);
/// After two, the API server no longer trusts the certificate that was served at first.
const ROTATIONS: usize = 2;
const CLIENTS: usize = 2;

/// What became of the requests.
#[derive(Debug)]
pub struct Calls {
    /// How many the webhook answered.
    pub answered: usize,
    /// What happened to each of the others.
    pub failures: Vec<String>,
}

/// Asks for a ConfigMap that the webhook denies. Fails unless it does, and otherwise returns the denial.
pub async fn ask_for_denial(client: &Client, namespace: &str) -> Result<String> {
    let object = json!({"metadata": {"generateName": "denied-", "labels": {"wish": "deny"}}});
    let refusal = Collection::new(client, CONFIG_MAP, Some(namespace)).create(object).await.err();
    let refusal = refusal.context("it was let through")?.to_string();
    ensure!(refusal.contains("says no"), refusal);
    Ok(refusal)
}

/// The plugin must be `caller.wasm` in `dir`, and validate ConfigMaps. The host's rotation period must be short.
pub async fn swap_under_calls(client: &Client, host: &Host, dir: &PluginDir, component: &[u8], swaps: usize) -> Calls {
    let (builds, is_over) = ([rebuilt(component, 1), component.to_vec()], Cell::new(false));
    let call = async |_| {
        let mut results = Vec::new();
        while !is_over.get() {
            results.push(ask_for_denial(client, "default").await.map(drop));
        }
        results
    };
    let swap = async {
        for build in builds.iter().cycle().take(swaps) {
            let before = eventually("the plugin is active", async || active_version(host).await).await;
            dir.put("caller.wasm", build);
            eventually("the plugin is swapped", async || {
                ensure!(active_version(host).await? != before, "it is {before}");
                Ok(())
            })
            .await;
        }
    };
    let rotate = async {
        let mut bundles = BTreeSet::new();
        eventually("the certificate is rotated", async || {
            let all = Collection::new(client, VALIDATING, None).list("").await?;
            bundles.extend(all.iter().map(|it| it["webhooks"][0]["clientConfig"]["caBundle"].to_string()));
            ensure!(bundles.len() > ROTATIONS, "there were {} bundles", bundles.len());
            Ok(())
        })
        .await;
    };
    let disturb = async {
        tokio::join!(swap, rotate);
        is_over.set(true);
    };
    let (results, ()) = tokio::join!(join_all((0..CLIENTS).map(call)), disturb);
    let failures = Vec::from_iter(results.iter().flatten().filter_map(|it| Some(it.as_ref().err()?.to_string())));
    Calls { answered: results.iter().flatten().count() - failures.len(), failures }
}

async fn active_version(host: &Host) -> Result<String> {
    let (_, metrics) = host.get("/metrics").await?;
    let is_it =
        |line: &&str| ["trimtab_plugin_info", "\"caller\"", "\"Active\""].iter().all(|part| line.contains(part));
    Ok(metrics.lines().find(is_it).context("it is not active")?.to_owned())
}
