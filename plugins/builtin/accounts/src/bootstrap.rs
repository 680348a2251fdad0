//! The tokens with which a new Node joins: signing `cluster-info` with each, and deleting those that have expired.

use base64::prelude::*;
use hmac::{Hmac, KeyInit, Mac};
use serde::Deserialize;
use sha2::Sha256;
use trimtab_sdk::merge_diff;
use trimtab_sdk::prelude::*;

use crate::objects::{ConfigMap, Secret, named, of_type};

const CLUSTER_INFO: &str = "cluster-info";
const SIGNATURE: &str = "jws-kubeconfig-";

fn reads_tokens(manifest: Manifest, fields: &[&str]) -> Manifest {
    manifest
        .reads_fields::<Secret>(fields)
        .selecting(Secret::KIND, of_type("bootstrap.kubernetes.io/token"))
        .in_namespaces(Secret::KIND, &["kube-system"])
}

/// Whether a token is still good. If it is, the key runs again when it expires. A time that cannot be read has passed.
fn is_valid(token: &Secret, now: Time, plan: &mut Plan) -> bool {
    let expiration = token.value("expiration");
    if expiration.is_empty() {
        return true;
    }
    let left = str::from_utf8(&expiration).ok().and_then(Time::parse).map(|end| end.since(now));
    left.filter(|left| !left.is_zero()).map(|left| plan.requeue_after(left)).is_some()
}

/// The plugin that deletes expired tokens. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct TokenCleaner {}

impl Plugin for TokenCleaner {
    fn describe(&self) -> Result<Manifest> {
        let manifest = Manifest::new("token-cleaner", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Secret>("token-cleaner"))
            .may::<Secret>(&[Permission::Delete]);
        Ok(reads_tokens(manifest, &["data.expiration"]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        if let Some(token) = snapshot.target::<Secret>()?.filter(|token| !token.is_deleting())
            && !is_valid(&token, snapshot.now(), plan)
        {
            plan.delete(&token).if_unchanged();
        }
        Ok(())
    }
}

/// The plugin that signs. It takes no configuration.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct BootstrapSigner {}

impl Plugin for BootstrapSigner {
    fn describe(&self) -> Result<Manifest> {
        let manifest = Manifest::new("bootstrap-signer", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<ConfigMap>("bootstrap-signer"))
            .selecting(ConfigMap::KIND, named(CLUSTER_INFO))
            .in_namespaces(ConfigMap::KIND, &["kube-public"])
            .may::<ConfigMap>(&[Permission::Patch]);
        Ok(reads_tokens(manifest, &["data"]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(info) = snapshot.target::<ConfigMap>()? else { return Ok(()) };
        let Some(kubeconfig) = info.data.get("kubeconfig") else { return Ok(()) };
        let mut data = info.data.clone();
        data.retain(|key, _| !key.starts_with(SIGNATURE));
        for token in snapshot.select::<Secret>(Query::in_namespace("kube-system"))? {
            let id = token.name().strip_prefix("bootstrap-token-").unwrap_or_default();
            let is_id = id.len() == 6 && id.bytes().all(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
            let secret = token.value("token-secret");
            if is_id
                && token.value("token-id") == id.as_bytes()
                && token.value("usage-bootstrap-signing") == b"true"
                && !secret.is_empty()
                && is_valid(&token, snapshot.now(), plan)
            {
                data.insert(format!("{SIGNATURE}{id}"), detached_signature(kubeconfig, id, &secret)?);
            }
        }
        if let Some(change) = merge_diff(&json!(info.data), &json!(data)) {
            plan.merge_patch(&info, json!({"data": change})).if_unchanged().tolerate(404);
        }
        Ok(())
    }
}

/// A JSON Web Signature without its payload. kubeadm compares it as text, so the header must be exactly this.
fn detached_signature(content: &str, id: &str, secret: &[u8]) -> Result<String> {
    let header = BASE64_URL_SAFE_NO_PAD.encode(format!(r#"{{"alg":"HS256","kid":"{id}"}}"#));
    let mut mac = Hmac::<Sha256>::new_from_slice(secret)?;
    mac.update(format!("{header}.{}", BASE64_URL_SAFE_NO_PAD.encode(content)).as_bytes());
    Ok(format!("{header}..{}", BASE64_URL_SAFE_NO_PAD.encode(mac.finalize().into_bytes())))
}
