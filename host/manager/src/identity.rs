//! As whom each plugin acts.

use std::collections::BTreeMap;
use std::sync::Arc;

use trimtab_client::Client;
use trimtab_runtime::SigningKeys;

/// The rights that the host lends a plugin. Its `serviceAccount`, if it has one, is impersonated with these.
pub struct Identity {
    /// For its requests, its source and its status.
    pub client: Arc<Client>,
    /// What its grant's `signingKeys` may name.
    pub signing_keys: Arc<SigningKeys>,
    /// Whether the client may read less than the shared cache, so that the plugin's reads must be reviewed.
    pub is_reviewed: bool,
}

/// Every plugin's identity.
pub struct Identities {
    /// For the plugins of these names.
    pub by_plugin: BTreeMap<String, Identity>,
    /// For all others.
    pub default: Identity,
}

impl Identities {
    /// Every plugin acts as the host.
    pub fn of_host(client: &Arc<Client>, signing_keys: Arc<SigningKeys>) -> Self {
        let default = Identity { client: client.clone(), signing_keys, is_reviewed: false };
        Self { by_plugin: BTreeMap::new(), default }
    }

    pub(crate) fn of(&self, plugin: &str) -> &Identity {
        self.by_plugin.get(plugin).unwrap_or(&self.default)
    }
}
