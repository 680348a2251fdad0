//! Asks the API server whether a plugin's service account may read what the plugin reads.
//!
//! Its writes are made as that account, but its reads come from the shared cache, and its webhooks see
//! the requests of others.

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use trimtab_client::{ApiRequest, Client};
use trimtab_core::api::Permission::{self, List, Watch};
use trimtab_core::api::Verb;
use trimtab_core::reconcile::ResolvedPlugin;
use trimtab_core::validate::DiscoveryError;

use super::rbac::{guess_resource, rights_for};
use crate::spec::Reference;

/// A review of oneself, made as the account, takes in the account's groups.
const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/// Why a version may not run as its account.
#[derive(Clone, Debug, thiserror::Error)]
pub(crate) enum AccessDenial {
    /// Without discovery's word on a kind, there is no telling which right it takes.
    #[error("{0}")]
    MissingKind(String),
    #[error("{0}")]
    Forbidden(String),
}

/// Why the account may not read all that the plugin reads, if it may not. An error means that
/// no answer was to be had. Without an account to impersonate, it is the client's own.
pub(crate) async fn review_access(
    client: &Client,
    account: Option<&Reference>,
    plugin: &ResolvedPlugin,
) -> Result<Option<AccessDenial>> {
    let (namespace, name) = account.map(|it| (&*it.namespace, &*it.name)).or(client.account()).unwrap_or_default();
    let (who, user) = (format!("the service account {namespace}/{name}"), account.map(Reference::user));
    let views = plugin
        .views
        .iter()
        .chain(&plugin.wildcard)
        .filter(|view| !view.kind().is_discovery() && !view.kind().concerns_members());
    let reads = views.map(|view| (view.kind().clone(), view.scope.clone(), view.is_optional, vec![List, Watch]));
    let webhooks = plugin.manifest.webhooks.iter().filter_map(|webhook| {
        let scope = plugin.grant.scope(&webhook.target(), None, *Permission::for_webhook(webhook.r#type))?;
        Some((webhook.target(), scope, true, rights_for(webhook.r#type).to_vec()))
    });
    for (kind, scope, is_optional, verbs) in reads.chain(webhooks).collect::<Vec<_>>() {
        let resource = match &kind {
            kind if kind.is_wildcard() => Ok(guess_resource(kind).into()),
            kind => client.resolve(kind).await,
        };
        let resource = match resource {
            Ok(resource) => resource,
            // It may be served at any time, so the account must have the right already.
            Err(DiscoveryError::Unknown(_)) if is_optional => guess_resource(&kind).into(),
            Err(error @ DiscoveryError::Unknown(_)) => return Ok(Some(AccessDenial::MissingKind(error.to_string()))),
            Err(error) => return Err(error.into()),
        };
        for namespace in scope.parts(resource.namespaced) {
            for verb in &verbs {
                let asked =
                    json!({"verb": verb, "group": kind.group(), "resource": resource.plural, "namespace": namespace});
                let request =
                    ApiRequest::new(Verb::Create, REVIEWS, json!({"spec": {"resourceAttributes": asked}}).to_string());
                let answer = client.send(&request.made_as(user.as_deref())).await.into_result();
                let answer =
                    answer.map_err(|refusal| anyhow!("cannot review the rights of {who}: {}", refusal.message()))?;
                if serde_json::from_str::<Value>(&answer)?["status"]["allowed"] != true {
                    let place = namespace.as_deref().unwrap_or("the whole cluster");
                    return Ok(Some(AccessDenial::Forbidden(format!(
                        "{who} may not {verb} {} in {place}; `trimtab inspect` prints the RBAC that it needs",
                        resource.plural
                    ))));
                }
            }
        }
    }
    Ok(None)
}
