//! One plugin in one cluster: its place in that cluster's coordinator.

use std::sync::Arc;
use std::time::Instant;

use trimtab_client::{Client, Fence};
use trimtab_core::api::abridge;
use trimtab_core::reconcile::ResolvedPlugin;
use trimtab_core::validate::DeletionBudget;
use trimtab_runtime::{PluginMetrics, Reconciler, ReconcilerSetup, Runtime, StandbyVersion};

use crate::manager::Manager;
use crate::spec::{Mode, Phase, Spec};
use crate::version::PluginVersion;

/// Dropping it removes the plugin from that cluster.
pub(super) struct Instance {
    pub runtime: Arc<Runtime>,
    name: Arc<str>,
    pub installed: Option<Installed>,
    metrics: Arc<PluginMetrics>,
    deletions: Arc<std::sync::Mutex<DeletionBudget>>,
}

pub(super) struct Installed {
    pub setup: Setup,
    /// Stops the plans under way when the settings that they were checked against are replaced.
    grant: Arc<Fence>,
    pub reconciler: Arc<Reconciler>,
    pub since: Instant,
}

/// All that a change of which takes a new reconciler.
#[derive(Clone)]
pub(super) struct Setup {
    pub version: Arc<PluginVersion>,
    pub candidate: Option<Arc<PluginVersion>>,
    /// Only the members that concern a running version.
    pub settings: Spec,
    pub fence: Arc<Fence>,
    /// The member clusters, if the plugin uses them, each with its client if it has one.
    pub members: Vec<(Arc<str>, Option<Arc<Client>>)>,
}

/// The versions of a [`Setup`], held against its settings.
pub(super) struct Resolved {
    pub current: Arc<ResolvedPlugin>,
    pub next: Option<Arc<ResolvedPlugin>>,
    pub candidate: Option<StandbyVersion>,
    pub fallback: Option<StandbyVersion>,
}

impl PartialEq for Setup {
    fn eq(&self, other: &Self) -> bool {
        let identity = |it: &Self| {
            let members = it.members.iter().map(|(name, client)| (name.clone(), client.as_ref().map(Arc::as_ptr)));
            (
                Arc::as_ptr(&it.version),
                it.candidate.as_ref().map(Arc::as_ptr),
                Arc::as_ptr(&it.fence),
                Vec::from_iter(members),
            )
        };
        identity(self) == identity(other) && self.settings == other.settings
    }
}

impl Instance {
    pub fn new(runtime: Arc<Runtime>, name: &Arc<str>) -> Self {
        let metrics = Arc::new(PluginMetrics::register(&runtime.metrics, name));
        Self { runtime, name: name.clone(), installed: None, metrics, deletions: Arc::default() }
    }

    /// Has the coordinator run this, from lists that began after `listed_after`.
    pub fn install(&mut self, manager: &Manager, setup: &Setup, resolved: &Resolved, listed_after: Option<Instant>) {
        let (Runtime { state, cluster, .. }, name) = (&*self.runtime, &self.name);
        let Resolved { current, next, candidate, fallback } = resolved;
        let staged = candidate.iter().chain(fallback).map(|standby| &standby.plugin).chain(next).cloned().collect();
        if let Some(installed) = self.installed.as_ref().filter(|installed| installed.setup == *setup) {
            installed.reconciler.set_fallback(fallback.clone());
            return state.configure(|coordinator| coordinator.stage(name, staged));
        }
        let terms = |it: &Setup| (it.settings.grant.clone(), it.settings.service_account.clone(), it.settings.mode);
        let grant = match self.installed.take() {
            Some(old) if terms(&old.setup) == terms(setup) => old.grant,
            replaced => {
                replaced.iter().for_each(|installed| installed.grant.close());
                Arc::default()
            }
        };
        let (identity, spec) = (manager.options.identities.of(name), &setup.settings);
        let reconciler = Arc::new(Reconciler::new(ReconcilerSetup {
            component: setup.version.component.clone(),
            limits: current.limits,
            client: if cluster.is_some() { self.runtime.client.clone() } else { identity.client.clone() },
            cluster: cluster.clone(),
            members: setup.members.iter().filter_map(|(name, client)| Some((name.clone(), client.clone()?))).collect(),
            rate: manager.options.rate,
            user: spec.service_account.as_ref().map(|account| account.user()),
            fence: setup.fence.clone(),
            grant: grant.clone(),
            metrics: self.metrics.clone(),
            deletions: self.deletions.clone(),
            credential_files: manager.options.credential_files.clone(),
            keys: identity.signing_keys.clone(),
            failures: self.runtime.failures.clone(),
            history: self.runtime.history.clone(),
            earlier_managers: spec.replaces_field_managers.clone(),
            shadow: spec.mode == Mode::Shadow,
            reads_in_shadow: manager.options.reads_in_shadow,
            candidate: candidate.clone(),
        }));
        reconciler.set_fallback(fallback.clone());
        state.configure(|coordinator| {
            coordinator.stage(name, staged);
            coordinator.install(current.clone(), reconciler.clone(), listed_after, Instant::now());
        });
        self.installed = Some(Installed { setup: setup.clone(), grant, reconciler, since: Instant::now() });
    }

    pub fn withdraw(&mut self) {
        self.installed.take().iter().for_each(|installed| installed.grant.close());
        self.runtime.state.configure(|coordinator| {
            coordinator.stage(&self.name, Vec::new());
            coordinator.uninstall(&self.name, Instant::now());
        });
    }

    /// Whether some version is being given keys.
    pub fn is_running(&self) -> bool {
        self.runtime.state.lock().is_running(&self.name)
    }

    /// Whether it is running, and every key has had its turn.
    pub fn has_caught_up(&self) -> bool {
        !self.runtime.state.lock().has_backlog(&self.name)
    }

    /// How it is doing, given that it runs.
    pub fn running_phase(&self) -> (Phase, String) {
        if self.installed.as_ref().is_some_and(|installed| installed.setup.settings.mode == Mode::Shadow) {
            return (Phase::Shadowing, "it runs in shadow mode, and writes nothing".to_owned());
        }
        match &self.runtime.state.lock().failing_kinds(&self.name)[..] {
            [] => (Phase::Active, "it is running".to_owned()),
            kinds => {
                let kinds = abridge(&Vec::from_iter(kinds.iter().map(ToString::to_string))).join(", ");
                (Phase::Active, format!("it is running without these kinds, which cannot be read: {kinds}"))
            }
        }
    }

    /// Why this version does not run yet.
    pub fn waiting_phase(&self, awaited: &ResolvedPlugin) -> (Phase, String) {
        match self.runtime.state.unreadable(awaited) {
            Some(cause) => (Phase::WaitingForKinds, cause),
            None => (Phase::Syncing, "its kinds are being listed".to_owned()),
        }
    }
}

impl Drop for Instance {
    fn drop(&mut self) {
        self.withdraw();
        self.metrics.retire();
        self.runtime.failures.lock().forget(&self.name);
    }
}
