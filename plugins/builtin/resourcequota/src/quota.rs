//! A ResourceQuota.

use serde::{Deserialize, Serialize};
use trimtab_sdk::prelude::*;

use crate::resources::Resources;
use crate::scope::Scope;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct ResourceQuota {
    metadata: Meta,
    pub spec: Spec,
    pub status: Status,
}

// The manifest adds `status.used` as a quiet field.
object!(ResourceQuota, "v1", ["spec", "status.hard"]);

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Spec {
    pub hard: Resources,
    scopes: Vec<String>,
    scope_selector: ScopeSelector,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct ScopeSelector {
    match_expressions: Vec<Scope>,
}

#[derive(Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Status {
    pub hard: Resources,
    pub used: Resources,
}

impl Spec {
    /// An object counts only if it is in all of these.
    pub fn all_scopes(&self) -> Vec<Scope> {
        let plain = self.scopes.iter().map(String::as_str).map(Scope::exists);
        plain.chain(self.scope_selector.match_expressions.iter().cloned()).collect()
    }
}
