//! What all of a host's plugins share, and how each of them is doing.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::{Map, Value};
use tokio::sync::watch;
use trimtab_client::{Elections, Rate};
use trimtab_core::text::one_line;
use trimtab_runtime::{CredentialFiles, Runtime};
use trimtab_sandbox::Sandbox;

use crate::catalog::{Catalog, Origin, Publisher};
use crate::identity::Identities;
use crate::signatures::SignaturePolicy;
use crate::source::{ConfigFiles, FindBuiltin};
use crate::spec::{Phase, Status};
use crate::webhooks::{WebhookOptions, Webhooks};

/// The host's settings for all of its plugins.
pub struct ManagerOptions {
    /// The operator's limit on each plugin's requests.
    pub rate: Rate,
    /// Where last good versions are kept.
    pub state_dir: Option<PathBuf>,
    /// The only namespaces that any plugin may act in; empty for all.
    pub namespaces: Vec<String>,
    /// The components that come with the host.
    pub builtins: FindBuiltin,
    /// Who must have signed the others.
    pub signature_policy: Option<SignaturePolicy>,
    /// A Docker configuration with the logins for artifacts that name no pull secret.
    pub registry_config: Option<PathBuf>,
    /// The configuration that the name of a built-in plugin implies.
    pub builtin_config: fn(&str) -> Map<String, Value>,
    /// What a spec's `configFrom` may name.
    pub config_files: ConfigFiles,
    /// What their rules for HTTP may name.
    pub credential_files: Arc<CredentialFiles>,
    /// How their webhooks are reached, if the host serves any.
    pub webhooks: Option<WebhookOptions>,
    /// As whom they act.
    pub identities: Identities,
    /// Whether a plugin in shadow mode has its live reads sent.
    pub reads_in_shadow: bool,
}

/// What all supervisors use.
pub struct Manager {
    /// The cluster that the host itself belongs to, which knows its members.
    pub runtime: Arc<Runtime>,
    /// The host's candidacies for their Leases.
    pub elections: Arc<Elections>,
    /// The plugins' webhooks.
    pub webhooks: Webhooks,
    pub(crate) sandbox: Sandbox,
    pub(crate) options: ManagerOptions,
    pub(crate) catalog: watch::Sender<Catalog>,
    pub(crate) states: Mutex<BTreeMap<String, PluginState>>,
    was_ready: AtomicBool,
}

/// One plugin's state, for probes and for people.
#[derive(Clone)]
pub struct PluginState {
    /// Where its definition comes from.
    pub origin: Origin,
    /// As its status says, but `Active` while an earlier version runs during an upgrade.
    pub phase: Phase,
    /// What this host says about it.
    pub status: Status,
    /// Whether this host holds its Lease.
    pub leads: bool,
    /// Whether the host can be ready with the plugin in this state.
    pub is_started: bool,
}

impl Manager {
    /// A manager with no origin of plugins yet.
    pub fn new(runtime: Runtime, elections: Arc<Elections>, sandbox: Sandbox, options: ManagerOptions) -> Self {
        let webhooks = Webhooks::new(&runtime.metrics);
        let (catalog, states, was_ready) = Default::default();
        Self { runtime: runtime.into(), elections, webhooks, sandbox, options, catalog, states, was_ready }
    }

    /// Every plugin's state, by name.
    pub fn plugins(&self) -> BTreeMap<String, PluginState> {
        self.states.lock().clone()
    }

    /// Keeps the webhooks' certificate current and the API server told of them, for as long as the host runs.
    pub async fn register_webhooks(&self) {
        let Some(options) = &self.options.webhooks else { return std::future::pending().await };
        self.webhooks.register(options, &self.options.identities.default.client, self.catalog.subscribe()).await;
    }

    /// Adds an origin. The host is not ready until it has published.
    pub fn publisher(&self) -> Publisher {
        Publisher::new(&self.catalog)
    }

    /// Why the host is not ready, unless it is. Anybody may ask, so the details are left to the log.
    pub fn why_not_ready(&self) -> Option<String> {
        // All replicas would leave the webhooks' Service at once, as when they load a further plugin.
        if self.options.webhooks.is_some() && self.was_ready.load(Ordering::Relaxed) {
            return None;
        }
        let hindrance = self.hindrance();
        self.was_ready.fetch_or(hindrance.is_none(), Ordering::Relaxed);
        hindrance
    }

    fn hindrance(&self) -> Option<String> {
        let (catalog, entries) = (self.catalog.borrow(), self.states.lock());
        if self.runtime.client.is_unauthorized() {
            return Some("the API server refuses the host's credentials".to_owned());
        }
        if self.options.webhooks.is_some() && self.webhooks.certificate().is_none() {
            return Some("the webhooks have no certificate yet".to_owned());
        }
        if catalog.pending + catalog.outdated > 0 {
            return Some("the plugins' documents cannot be read yet, or any longer".to_owned());
        }
        catalog.definitions.keys().find_map(|(name, _)| {
            let state = match entries.get(name) {
                Some(entry) if entry.is_started => return None,
                Some(PluginState { phase: Phase::Standby, .. }) => "without word of its Lease",
                entry => entry.map_or("Loading", |entry| entry.status.state()),
            };
            Some(format!("the plugin {} is {state}", one_line(name)))
        })
    }
}
