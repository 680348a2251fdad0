//! Retires the tokens that old releases of Kubernetes generated, once nobody has used them for a long time.

use serde::Deserialize;
use serde_json::Value;
use trimtab_plugin_common::live;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{ListOptions, Page};

use crate::objects::{ACCOUNT_FIELDS, ConfigMap, Secret, ServiceAccount, TOKEN_TYPE, named, of_type};

/// In `kube-system`. It says since when the API server has labelled the tokens that are used.
const TRACKING: &str = "kube-apiserver-legacy-service-account-token-tracking";
const LAST_USED: &str = "kubernetes.io/legacy-token-last-used";
/// The API server refuses a token with this label.
const INVALID_SINCE: &str = "kubernetes.io/legacy-token-invalid-since";
const DAY: Duration = Duration::from_secs(24 * 3600);
const POD: Kind = Kind::new("v1", "Pod");
const PODS: &str = "pods";
/// Where a Pod can name a Secret.
const POD_FIELDS: [&str; 8] = [
    "spec.volumes",
    "spec.imagePullSecrets",
    "spec.containers.env",
    "spec.containers.envFrom",
    "spec.initContainers.env",
    "spec.initContainers.envFrom",
    "spec.ephemeralContainers.env",
    "spec.ephemeralContainers.envFrom",
];

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct LegacyTokenCleaner {
    period_ms: u64,
}

impl Default for LegacyTokenCleaner {
    fn default() -> Self {
        Self { period_ms: 365 * DAY.as_millis() as u64 }
    }
}

impl Plugin for LegacyTokenCleaner {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("legacy-serviceaccount-token-cleaner", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Secret>("legacy-serviceaccount-token-cleaner").every(DAY))
            .reads_fields::<Secret>(&[&ACCOUNT_FIELDS[..], &["metadata.creationTimestamp"]].concat())
            .selecting(Secret::KIND, of_type(TOKEN_TYPE))
            .may::<Secret>(&[Permission::Patch, Permission::Delete])
            .reads_fields::<ServiceAccount>(&["secrets"])
            .reads::<ConfigMap>()
            .selecting(ConfigMap::KIND, named(TRACKING))
            .in_namespaces(ConfigMap::KIND, &["kube-system"])
            .may_on(POD, None, &[Permission::List]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(secret) = snapshot.target::<Secret>()?.filter(|secret| !secret.is_deleting()) else { return Ok(()) };
        let cutoff = snapshot.now() - Duration::from_millis(self.period_ms);
        // A date stands for its whole day. One that cannot be read proves nothing.
        let is_old = |date: &String| start_of(date).is_some_and(|start| start + DAY <= cutoff);
        let tracking = snapshot.get::<ConfigMap>(Some("kube-system"), TRACKING)?;
        let invalid_since = secret.labels().get(INVALID_SINCE).filter(|date| start_of(date).is_some());
        let is_unused = tracking.is_some_and(|tracking| tracking.data.get("since").is_some_and(is_old))
            && secret.metadata.creation_timestamp.is_some_and(|created| created < cutoff)
            && secret.labels().get(LAST_USED).is_none_or(is_old);
        if !is_unused || !invalid_since.is_none_or(is_old) {
            return Ok(());
        }
        // An account lists only the tokens that were generated for it.
        let lists_it = |account: ServiceAccount| account.secrets.iter().any(|listed| listed.name == secret.name());
        if !secret.belongs_to(snapshot)?.is_some_and(lists_it) || !is_unmounted(&secret, snapshot, plan)? {
            return Ok(());
        }
        let today = &snapshot.now().to_string()[..10];
        match invalid_since {
            Some(_) => plan.delete(&secret).if_unchanged(),
            None => plan.merge_patch(&secret, json!({"metadata": {"labels": {INVALID_SINCE: today}}})).if_unchanged(),
        };
        Ok(())
    }
}

fn start_of(date: &str) -> Option<Time> {
    Time::parse(&format!("{date}T00:00:00Z"))
}

/// Whether the last page of a live list has just shown that no Pod uses it. This is needed too seldom for a cache.
fn is_unmounted(secret: &Secret, snapshot: &Snapshot, plan: &mut Plan) -> Result<bool> {
    let mut options = ListOptions::in_namespace(secret.namespace().unwrap_or_default()).fields(&POD_FIELDS).limit(100);
    match live::answer::<Page<Value>>(snapshot, PODS)? {
        Some(page) if page.items.iter().any(|pod| mentions(&pod["spec"], "", secret.name())) => return Ok(false),
        Some(Page { token: Some(token), .. }) => options = options.continue_from(token),
        Some(_) => return Ok(true),
        None => {}
    }
    plan.list(POD, options).id(PODS).wake();
    Ok(false)
}

/// Every reference to a Secret is a `secretName`, or the `name` in a member whose own name says so.
fn mentions(value: &Value, member: &str, secret: &str) -> bool {
    match value {
        Value::Array(items) => items.iter().any(|item| mentions(item, member, secret)),
        Value::Object(members) => {
            (member.to_lowercase().contains("secret") && value["name"] == secret)
                || members.iter().any(|(member, value)| mentions(value, member, secret))
        }
        _ => member == "secretName" && value == secret,
    }
}
