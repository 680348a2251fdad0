//! Fills the Secrets that ask for an account's token, and deletes those whose account is gone.

use base64::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value};
use trimtab_plugin_common::live;
use trimtab_sdk::Signed;
use trimtab_sdk::prelude::*;

use crate::objects::{ACCOUNT_FIELDS, ACCOUNT_UID, Secret, ServiceAccount, TOKEN_TYPE, of_type};

/// The plugin and its configuration.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Tokens {
    signing_keys: [String; 1],
    /// In PEM.
    root_ca: String,
}

impl Default for Tokens {
    fn default() -> Self {
        Self { signing_keys: ["service-account".to_owned()], root_ca: String::new() }
    }
}

impl Plugin for Tokens {
    fn describe(&self) -> Result<Manifest> {
        Ok(Manifest::new("serviceaccount-token", env!("CARGO_PKG_VERSION"))
            .controller(Controller::of::<Secret>("serviceaccount-token"))
            .reads_fields::<Secret>(&[&ACCOUNT_FIELDS[..], &["data"]].concat())
            .selecting(Secret::KIND, of_type(TOKEN_TYPE))
            .may::<Secret>(&[Permission::Get, Permission::Patch, Permission::Delete])
            .reads_fields::<ServiceAccount>(&["secrets"])
            .may::<ServiceAccount>(&[Permission::Get, Permission::Patch])
            .signs_with(&self.signing_keys[0]))
    }

    fn reconcile(&self, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let Some(secret) = snapshot.target::<Secret>()? else { return unlist(snapshot, plan) };
        match secret.belongs_to(snapshot)? {
            _ if secret.is_deleting() => Ok(()),
            Some(account) if account.is_deleting() => Ok(()),
            Some(account) => self.fill(&secret, &account, snapshot, plan),
            None => {
                // The account may have been created a moment ago.
                let gone = secret.account().map(|account| match secret.account_uid() {
                    Some(uid) => plan.confirm_gone(account, uid).handle(),
                    None => plan.confirm_absent(account).handle(),
                });
                plan.delete(&secret).if_unchanged().after(gone);
                Ok(())
            }
        }
    }
}

impl Tokens {
    fn fill(&self, secret: &Secret, account: &ServiceAccount, snapshot: &Snapshot, plan: &mut Plan) -> Result {
        let (namespace, mut data) = (secret.namespace().unwrap_or_default(), Map::new());
        let mut set = |key: &str, value: &str| data.insert(key.to_owned(), Value::from(BASE64_STANDARD.encode(value)));
        if secret.value("token").is_empty() {
            // The id holds the uid, so that a token is never given out under a namesake of its account.
            let Some(Signed { token, .. }) = live::answer(snapshot, account.uid())? else {
                plan.sign_token(&self.signing_keys[0], claims(secret, account)).id(account.uid()).wake();
                return Ok(());
            };
            set("token", &token);
        }
        if secret.value("namespace").is_empty() {
            set("namespace", namespace);
        }
        if !self.root_ca.is_empty() && secret.value("ca.crt") != self.root_ca.as_bytes() {
            set("ca.crt", &self.root_ca);
        }
        if !data.is_empty() {
            // With the uid of an account that has been replaced, the Secret would be deleted next.
            let confirmed = plan.confirm(account).handle();
            let patch = json!({"metadata": {"annotations": {ACCOUNT_UID: account.uid()}}, "data": data});
            plan.merge_patch(secret, patch).if_unchanged().tolerate(404).after(confirmed);
        }
        Ok(())
    }
}

fn claims(secret: &Secret, account: &ServiceAccount) -> Value {
    let namespace = secret.namespace().unwrap_or_default();
    json!({
        "iss": "kubernetes/serviceaccount",
        "sub": format!("system:serviceaccount:{namespace}:{}", account.name()),
        "kubernetes.io/serviceaccount/namespace": namespace,
        "kubernetes.io/serviceaccount/secret.name": secret.name(),
        "kubernetes.io/serviceaccount/service-account.name": account.name(),
        "kubernetes.io/serviceaccount/service-account.uid": account.uid(),
    })
}

/// Takes a deleted Secret out of the accounts that list it.
fn unlist(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let key = snapshot.key();
    let listing = Query::in_namespace(key.namespace.clone().unwrap_or_default());
    let accounts = snapshot.select::<ServiceAccount>(listing.field("secrets.name", Is::equal(&key.name)))?;
    if accounts.is_empty() {
        return Ok(());
    }
    // The watch would not show a Secret of another type that has taken the name.
    match snapshot.outcome(live::READ)?.map(|outcome| outcome.state) {
        Some(trimtab_sdk::State::Succeeded) => {}
        Some(trimtab_sdk::State::Tolerated) => {
            for account in &accounts {
                let listed = account.secrets.iter().enumerate().rev().filter(|(_, listed)| listed.name == key.name);
                let removals = listed.map(|(at, _)| json!({"op": "remove", "path": format!("/secrets/{at}")}));
                plan.json_patch(account, Vec::from_iter(removals)).tolerate(404);
            }
        }
        _ => _ = plan.get(ObjectRef { kind: Secret::KIND, key }).id(live::READ).tolerate(404).wake(),
    }
    Ok(())
}
