//! Asks the API server whether a plugin's service account may read what the plugin reads.
//!
//! Its writes are made as that account, but its reads come from the shared cache.

use anyhow::{Result, anyhow};
use serde_json::{Value, json};
use trimtab_core::contract::Contract;
use trimtab_core::plan::Verb;

use super::document::Reference;
use crate::api::{Api, ApiRequest, Unresolved};

/// A review of oneself, made as the account, takes in the account's groups.
const REVIEWS: &str = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";

/// Why the account may not read all that the contract reads, if it may not. An error means that
/// no answer was to be had.
pub async fn denial(api: &Api, account: &Reference, contract: &Contract) -> Result<Option<String>> {
    let who = format!("the service account {}/{}", account.namespace, account.name);
    for view in &contract.views {
        let resource = match api.resolve(&view.kind).await {
            Ok(resource) => resource,
            Err(error @ Unresolved::Unknown(_)) => return Ok(Some(error.to_string())),
            Err(error) => return Err(error.into()),
        };
        for namespace in view.scope.parts(resource.namespaced) {
            for verb in ["list", "watch"] {
                let asked = json!({"verb": verb, "group": view.kind.group(), "resource": resource.plural, "namespace": namespace});
                let request =
                    ApiRequest::new(Verb::Create, REVIEWS, json!({"spec": {"resourceAttributes": asked}}).to_string());
                let answer = api.send(&request.made_as(Some(&account.user()))).await.into_result();
                let answer =
                    answer.map_err(|refusal| anyhow!("cannot review the rights of {who}: {}", refusal.message()))?;
                if serde_json::from_str::<Value>(&answer)?["status"]["allowed"] != true {
                    let place = namespace.as_deref().unwrap_or("the whole cluster");
                    return Ok(Some(format!(
                        "{who} may not {verb} {} in {place}; `trimtab inspect` prints the RBAC that it needs",
                        resource.plural
                    )));
                }
            }
        }
    }
    Ok(None)
}
