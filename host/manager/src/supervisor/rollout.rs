//! The quick half of a change: giving the coordinator the right version with the right grant.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use trimtab_client::{Candidacy, Fence, Leadership, Role};
use trimtab_core::api::abridge;
use trimtab_core::reconcile::ResolvedPlugin;
use trimtab_core::validate::DeletionBudget;
use trimtab_runtime::{PluginMetrics, Reconciler, ReconcilerSetup, StandbyVersion};

use super::versions::{RolloutError, Versions};
use crate::manager::Manager;
use crate::spec::{Mode, Phase, Spec};
use crate::version::PluginVersion;

/// A version is good once it has had all of its keys, and has run for this long.
const APPROVE_AFTER: Duration = Duration::from_secs(1);
/// For this long its predecessor stays ready to take over, with its kinds in the cache.
const PROBATION: Duration = Duration::from_secs(600);

/// One plugin's place in the coordinator. Dropping it removes the plugin.
pub(super) struct Rollout<'a> {
    manager: &'a Manager,
    name: Arc<str>,
    pub versions: Versions,
    installed: Option<Running>,
    /// The mode in force, which becomes active only together with the version that the spec names.
    mode: Option<Mode>,
    /// Another manager may have been writing until then, so earlier lists are not to be trusted.
    activated: Option<Instant>,
    /// The plugin whose kinds are awaited.
    awaited: Option<Arc<ResolvedPlugin>>,
    /// Why the current version may not run, if that is so.
    stopped: Option<String>,
    /// Its object's status has one writer, so it takes a Lease in every mode.
    has_object: bool,
    /// Whether it has a version that may run. Without one, its Lease would keep out a replica that has.
    can_run: bool,
    /// Whether its object's status is out of date, for which it takes the Lease all the same.
    must_report: bool,
    /// Whether it takes a Lease, and how it is going.
    candidacy: Option<(bool, Candidacy)>,
    metrics: Arc<PluginMetrics>,
    deletions: Arc<std::sync::Mutex<DeletionBudget>>,
}

struct Running {
    version: Arc<PluginVersion>,
    candidate: Option<Arc<PluginVersion>>,
    /// Only the members that concern a running version.
    settings: Spec,
    fence: Arc<Fence>,
    /// Stops the plans under way when the settings that they were checked against are replaced.
    grant: Arc<Fence>,
    reconciler: Arc<Reconciler>,
    since: Instant,
}

impl<'a> Rollout<'a> {
    pub fn new(manager: &'a Manager, name: &str, has_object: bool, versions: Versions) -> Self {
        Self {
            manager,
            name: name.into(),
            versions,
            installed: None,
            mode: None,
            activated: None,
            awaited: None,
            stopped: None,
            has_object,
            can_run: false,
            must_report: false,
            candidacy: None,
            metrics: Arc::new(PluginMetrics::register(&manager.runtime.metrics, name)),
            deletions: Arc::default(),
        }
    }

    /// The current version's reconciler, unless the plugin is paused or has none.
    pub fn reconciler(&self) -> Option<&Arc<Reconciler>> {
        self.installed.as_ref().map(|installed| &installed.reconciler)
    }

    /// Since when this host leads the plugin, if it does.
    pub fn leadership(&self) -> Option<Leadership> {
        match &*self.candidacy.as_ref()?.1.borrow() {
            Role::Leading(leadership) => Some(leadership.clone()),
            _ => None,
        }
    }

    /// Whether it stands for a Lease of which it cannot say who holds it.
    pub fn is_lease_unknown(&self) -> bool {
        self.candidacy.as_ref().is_some_and(|(_, candidacy)| matches!(*candidacy.borrow(), Role::Unknown))
    }

    /// Whether it has a version that may run, or would but for being paused.
    pub fn can_run(&self) -> bool {
        self.can_run
    }

    /// Sets whether its object's status needs writing. Returns whether that began or ended its candidacy.
    pub fn set_must_report(&mut self, must_report: bool) -> bool {
        self.must_report = must_report;
        self.stand()
    }

    fn stand(&mut self) -> bool {
        let needs_lease = if self.has_object {
            (self.can_run || self.must_report || self.manager.elections.settings.is_none()).then_some(true)
        } else {
            self.mode.filter(|mode| self.can_run && *mode != Mode::Paused).map(|mode| mode == Mode::Active)
        };
        let has_changed = self.candidacy.as_ref().map(|(has_lease, _)| *has_lease) != needs_lease;
        if has_changed {
            let stand = |needs_lease| (needs_lease, self.manager.elections.stand(&self.name, needs_lease));
            self.candidacy = needs_lease.map(stand);
        }
        has_changed
    }

    /// Returns when this host's role has changed.
    pub async fn role_changed(&mut self) {
        let changed = OptionFuture::from(self.candidacy.as_mut().map(|(_, candidacy)| candidacy.changed()));
        if !matches!(changed.await, Some(Ok(()))) {
            std::future::pending().await
        }
    }

    /// Takes in what the running version has shown. Returns whether [`Self::apply`] has work.
    pub fn observe(&mut self) -> bool {
        let Some(Running { reconciler, since, .. }) = &self.installed else { return self.versions.next.is_some() };
        if let Some(cause) = reconciler.regression().filter(|_| self.versions.previous.is_some()) {
            self.versions.roll_back(cause);
            return true;
        }
        if since.elapsed() >= APPROVE_AFTER && !self.manager.runtime.state.lock().has_backlog(&self.name) {
            self.versions.approve();
        }
        self.versions.previous.take_if(|_| since.elapsed() >= PROBATION).is_some() || self.versions.next.is_some()
    }

    /// When the mere passing of time next gives [`Self::observe`] something to do.
    pub fn next_deadline(&self) -> Option<Instant> {
        let Running { version, since, .. } = self.installed.as_ref()?;
        let is_approved = self.versions.history.last_good.as_ref() == Some(&version.release);
        let approval = (!is_approved && self.is_running())
            .then(|| (*since + APPROVE_AFTER).max(Instant::now() + APPROVE_AFTER / 4));
        approval.into_iter().chain(self.versions.previous.as_ref().map(|_| *since + PROBATION)).min()
    }

    /// Brings the coordinator in line with the versions and the spec.
    pub fn apply(&mut self, spec: &Spec, trusted: bool, loading: bool) {
        let (manager, state, name) = (self.manager, &self.manager.runtime.state, self.name.clone());
        let resolve = |version: &PluginVersion| version.resolve(&name, spec, trusted, &manager.options.namespaces);
        let mut next = self.versions.next.as_ref().and_then(|version| resolve(version).ok());
        if next.take_if(|next| self.installed.is_none() || state.lock().unsynced(next).is_empty()).is_some() {
            self.versions.promote();
        }

        let as_specified = !loading && self.versions.next.is_none() && self.versions.error.is_none();
        let mode = self.mode.filter(|_| spec.mode == Mode::Active && !as_specified).unwrap_or(spec.mode);
        if self.versions.current.is_some()
            && self.mode.replace(mode).is_some_and(|before| before != mode)
            && mode == Mode::Active
        {
            self.activated = Some(Instant::now());
        }
        let current = self.versions.current.clone().map(|version| match &self.versions.denial {
            Some(denial) => Err(denial.clone()),
            None => resolve(&version).map(|plugin| (version, plugin)).map_err(|error| error.to_string()),
        });
        self.stopped = current.clone().and_then(Result::err);
        self.can_run = matches!(current, Some(Ok(_)));
        self.stand();
        let current = current.and_then(Result::ok).filter(|_| mode != Mode::Paused);
        let served =
            current.clone().map(|(version, plugin)| StandbyVersion { component: version.component.clone(), plugin });
        manager.webhooks.set(&name, served, mode, self.leadership().map(|leadership| leadership.fence));
        let Some(((version, current), Leadership { since, fence })) = current.zip(self.leadership()) else {
            return self.withdraw();
        };

        let standby = |version: &Arc<PluginVersion>| {
            Some(StandbyVersion { component: version.component.clone(), plugin: resolve(version).ok()? })
        };
        let candidate = self.versions.candidate.clone().and_then(Result::ok);
        let [candidate_run, fallback] =
            [&candidate, &self.versions.previous].map(|version| version.as_ref().and_then(standby));
        let staged = [&candidate_run, &fallback].into_iter().flatten().map(|standby| standby.plugin.clone());
        let staged = staged.chain(next.clone()).collect();
        self.awaited = Some(next.unwrap_or_else(|| current.clone()));

        let settings =
            Spec { source: Default::default(), candidate: None, config: Default::default(), mode, ..spec.clone() };
        let is_current = |installed: &Running| {
            Arc::ptr_eq(&installed.version, &version)
                && installed.candidate.as_ref().map(Arc::as_ptr) == candidate.as_ref().map(Arc::as_ptr)
                && installed.settings == settings
                && Arc::ptr_eq(&installed.fence, &fence)
        };
        if let Some(installed) = self.installed.as_ref().filter(|installed| is_current(installed)) {
            installed.reconciler.set_fallback(fallback);
            return state.configure(|coordinator| coordinator.stage(&name, staged));
        }
        let grant = match self.installed.take() {
            Some(Running { settings: old, grant, .. })
                if (&old.grant, &old.service_account, old.mode)
                    == (&settings.grant, &settings.service_account, mode) =>
            {
                grant
            }
            replaced => {
                replaced.iter().for_each(|installed| installed.grant.close());
                Arc::default()
            }
        };
        let identity = manager.options.identities.of(&name);
        let reconciler = Arc::new(Reconciler::new(ReconcilerSetup {
            component: version.component.clone(),
            limits: current.limits,
            client: identity.client.clone(),
            rate: self.manager.options.rate,
            user: spec.service_account.as_ref().map(|account| account.user()),
            fence: fence.clone(),
            grant: grant.clone(),
            metrics: self.metrics.clone(),
            deletions: self.deletions.clone(),
            credential_files: manager.options.credential_files.clone(),
            keys: identity.signing_keys.clone(),
            failures: self.manager.runtime.failures.clone(),
            history: manager.runtime.history.clone(),
            earlier_managers: spec.replaces_field_managers.clone(),
            shadow: mode == Mode::Shadow,
            reads_in_shadow: manager.options.reads_in_shadow,
            candidate: candidate_run,
        }));
        reconciler.set_fallback(fallback);
        state.configure(|coordinator| {
            coordinator.stage(&name, staged);
            coordinator.install(current, reconciler.clone(), self.activated.max(since), Instant::now());
        });
        self.installed =
            Some(Running { version, candidate, settings, fence, grant, reconciler, since: Instant::now() });
    }

    /// Whether some version is being given keys.
    pub fn is_running(&self) -> bool {
        self.manager.runtime.state.lock().is_running(&self.name)
    }

    /// Where the spec stands, once it has been loaded or has failed to.
    pub fn phase(&self) -> (Phase, String) {
        let stopped = self.stopped.as_ref().map(|cause| format!("the version that was running is stopped: {cause}"));
        match (&self.versions.error, stopped) {
            (Some(RolloutError::LoadFailed(cause)), _) => return (Phase::LoadFailed, cause.clone()),
            (Some(RolloutError::MissingKind(cause)), _) => return (Phase::WaitingForKinds, cause.clone()),
            (Some(RolloutError::RolledBack(cause)), _) => return (Phase::RolledBack, cause.clone()),
            (None, Some(stopped)) => return (Phase::LoadFailed, stopped),
            (None, None) => {}
        }
        if self.candidacy.is_some() && self.leadership().is_none() {
            return (Phase::Standby, "this host does not hold its Lease".to_owned());
        }
        let Some(awaited) = &self.awaited else { return (Phase::Paused, "it is paused".to_owned()) };
        if self.versions.next.is_none() && self.is_running() {
            if let Some(cause) = self.manager.webhooks.why_unregistered(&self.name) {
                return (Phase::WaitingForWebhooks, cause);
            }
            return match self.mode {
                Some(Mode::Shadow) => (Phase::Shadowing, "it runs in shadow mode, and writes nothing".to_owned()),
                _ => match &self.manager.runtime.state.lock().failing_kinds(&self.name)[..] {
                    [] => (Phase::Active, "it is running".to_owned()),
                    kinds => {
                        let kinds = abridge(&Vec::from_iter(kinds.iter().map(ToString::to_string))).join(", ");
                        (Phase::Active, format!("it is running without these kinds, which cannot be read: {kinds}"))
                    }
                },
            };
        }
        match self.manager.runtime.state.unreadable(awaited) {
            Some(cause) => (Phase::WaitingForKinds, cause),
            None => (Phase::Syncing, "its kinds are being listed".to_owned()),
        }
    }

    fn withdraw(&mut self) {
        self.awaited = None;
        self.installed.take().iter().for_each(|installed| installed.grant.close());
        self.manager.runtime.state.configure(|coordinator| {
            coordinator.stage(&self.name, Vec::new());
            coordinator.uninstall(&self.name, Instant::now());
        });
    }
}

impl Drop for Rollout<'_> {
    fn drop(&mut self) {
        self.withdraw();
        self.metrics.retire();
        self.manager.webhooks.remove(&self.name);
    }
}
