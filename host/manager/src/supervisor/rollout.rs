//! The quick half of a change: giving the coordinator the right version with the right grant.

use std::sync::Arc;
use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use trimtab_client::{Candidacy, Leadership, Role};
use trimtab_core::api::abridge;
use trimtab_core::reconcile::ResolvedPlugin;
use trimtab_runtime::{Member, Reconciler, StandbyVersion};

use super::instance::{Installed, Instance, Resolved, Setup};
use super::versions::{RolloutError, Versions};
use crate::manager::Manager;
use crate::spec::{ClusterSelector, ClusterStatus, Mode, Phase, Spec};
use crate::version::PluginVersion;

/// A version is good once it has had all of its keys, and has run for this long.
const APPROVE_AFTER: Duration = Duration::from_secs(1);
/// For this long its predecessor stays ready to take over, with its kinds in the cache.
const PROBATION: Duration = Duration::from_secs(600);

/// One plugin's place in the coordinator of each cluster that it runs in. Dropping it removes the plugin.
pub(super) struct Rollout<'a> {
    manager: &'a Manager,
    name: Arc<str>,
    pub versions: Versions,
    /// The one in the host's own cluster or, with a selector, one in each usable member that it picks.
    instances: Vec<Instance>,
    selector: Option<ClusterSelector>,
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
}

impl<'a> Rollout<'a> {
    pub fn new(manager: &'a Manager, name: &str, has_object: bool, versions: Versions) -> Self {
        Self {
            manager,
            name: name.into(),
            versions,
            instances: vec![Instance::new(manager.runtime.clone(), &name.into())],
            selector: None,
            mode: None,
            activated: None,
            awaited: None,
            stopped: None,
            has_object,
            can_run: false,
            must_report: false,
            candidacy: None,
        }
    }

    fn installed(&self) -> impl Iterator<Item = &Installed> {
        self.instances.iter().flat_map(|instance| &instance.installed)
    }

    /// The current version's reconcilers, unless the plugin is paused or has none.
    pub fn reconcilers(&self) -> impl Iterator<Item = &Arc<Reconciler>> {
        self.installed().map(|installed| &installed.reconciler)
    }

    /// The latest problem of one of its keys, in the first cluster that has one.
    pub fn last_problem(&self) -> Option<String> {
        self.instances.iter().find_map(|Instance { runtime, installed, .. }| {
            let problem = installed.as_ref()?.reconciler.last_problem()?;
            Some(runtime.cluster.iter().fold(problem, |problem, cluster| format!("in {cluster}, {problem}")))
        })
    }

    /// Whether it matters to the plugin which members there are.
    pub fn follows_members(&self) -> bool {
        self.selector.is_some() || self.awaited.as_ref().is_some_and(|plugin| plugin.uses_members())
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
        let Some(since) = self.installed().map(|it| it.since).min() else { return self.versions.next.is_some() };
        let regression = self.reconcilers().find_map(|reconciler| reconciler.regression());
        if let Some(cause) = regression.filter(|_| self.versions.previous.is_some()) {
            self.versions.roll_back(cause);
            return true;
        }
        // A member that cannot be reached holds up no other.
        let has_caught_up = self.is_running() && self.instances.iter().all(|it| !it.is_running() || it.has_caught_up());
        if since.elapsed() >= APPROVE_AFTER && has_caught_up {
            self.versions.approve();
        }
        self.versions.previous.take_if(|_| since.elapsed() >= PROBATION).is_some() || self.versions.next.is_some()
    }

    /// When the mere passing of time next gives [`Self::observe`] something to do.
    pub fn next_deadline(&self) -> Option<Instant> {
        let Installed { setup: Setup { version, .. }, since, .. } = self.installed().min_by_key(|it| it.since)?;
        let is_approved = self.versions.history.last_good.as_ref() == Some(&version.release);
        let approval = (!is_approved && self.is_running())
            .then(|| (*since + APPROVE_AFTER).max(Instant::now() + APPROVE_AFTER / 4));
        approval.into_iter().chain(self.versions.previous.as_ref().map(|_| *since + PROBATION)).min()
    }

    /// Brings the coordinator in line with the versions and the spec.
    pub fn apply(&mut self, spec: &Spec, trusted: bool, loading: bool) {
        let (manager, state, name) = (self.manager, &self.manager.runtime.state, self.name.clone());
        self.follow_selector(spec.clusters.clone());
        let mut members = Vec::new();
        for (name, member) in manager.runtime.members.borrow().iter().flatten().filter(|_| spec.clusters.is_none()) {
            members.push((Arc::<str>::from(name.as_str()), member.runtime.as_ref().map(|it| it.client.clone())));
        }
        let resolve = |version: &PluginVersion| {
            let plugin = version.resolve(&name, spec, trusted, &manager.options.namespaces);
            plugin.map(|plugin| Arc::new(plugin.with_members(members.iter().map(|(name, _)| &**name))))
        };
        let mut next = self.versions.next.as_ref().and_then(|version| resolve(version).ok());
        // Each member waits for its own kinds.
        let need_not_wait = self.installed().next().is_none() || spec.clusters.is_some();
        if next.take_if(|next| need_not_wait || state.lock().unsynced(next).is_empty()).is_some() {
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
        self.awaited = Some(next.clone().unwrap_or_else(|| current.clone()));

        let (source, config, clusters) = Default::default();
        let settings = Spec { source, candidate: None, config, clusters, mode, ..spec.clone() };
        let members = if current.uses_members() { members } else { Vec::new() };
        let setup = Setup { version, candidate, settings, fence, members };
        let resolved = Resolved { current, next, candidate: candidate_run, fallback };
        for instance in &mut self.instances {
            instance.install(manager, &setup, &resolved, self.activated.max(since));
        }
    }

    /// Keeps one instance for each cluster that the plugin is to run in.
    fn follow_selector(&mut self, selector: Option<ClusterSelector>) {
        let home = &self.manager.runtime;
        let mut wanted = selector.as_ref().map_or(vec![home.clone()], |selector| {
            let members = home.members.borrow();
            let picked = members.iter().flatten().filter(|(_, member)| selector.matches(&member.labels));
            picked.filter_map(|(_, member)| member.runtime.clone()).collect()
        });
        self.instances.retain(|instance| wanted.extract_if(.., |it| Arc::ptr_eq(it, &instance.runtime)).count() > 0);
        self.instances.extend(wanted.into_iter().map(|runtime| Instance::new(runtime, &self.name)));
        self.selector = selector;
    }

    /// Whether some version is being given keys, in any cluster.
    pub fn is_running(&self) -> bool {
        self.instances.iter().any(Instance::is_running)
    }

    /// How it is doing in each member that its selector picks.
    pub fn clusters(&self) -> Vec<ClusterStatus> {
        let Some((selector, awaited)) = self.selector.as_ref().zip(self.awaited.as_ref()) else { return Vec::new() };
        let members = self.manager.runtime.members.borrow().clone().unwrap_or_default();
        let status = |(name, member): (String, Member)| {
            let instance = self.instances.iter().find(|it| it.runtime.cluster.as_deref() == Some(&name));
            let running = instance.is_some_and(Instance::is_running);
            let phase = instance.map(|it| if running { it.running_phase() } else { it.waiting_phase(awaited) });
            ClusterStatus { name, running, message: member.problem.or(phase.map(|it| it.1)).unwrap_or_default() }
        };
        members.into_iter().filter(|(_, member)| selector.matches(&member.labels)).map(status).collect()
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
        match &self.instances[..] {
            [home] if self.selector.is_none() => match self.versions.next.is_none() && home.is_running() {
                true => (self.manager.webhooks.why_unregistered(&self.name))
                    .map_or_else(|| home.running_phase(), |cause| (Phase::WaitingForWebhooks, cause)),
                false => home.waiting_phase(awaited),
            },
            _ => self.phase_in_members(),
        }
    }

    /// One member's trouble shows in the message, and changes the phase only if no member is left.
    fn phase_in_members(&self) -> (Phase, String) {
        let (running, waiting): (Vec<_>, Vec<_>) = self.clusters().into_iter().partition(|cluster| cluster.running);
        let names = abridge(&Vec::from_iter(waiting.iter().map(|cluster| cluster.name.clone()))).join(", ");
        let phase = if self.mode == Some(Mode::Shadow) { Phase::Shadowing } else { Phase::Active };
        match (running.len(), waiting.len()) {
            (0, 0) => (Phase::WaitingForKinds, "its selector picks no member cluster".to_owned()),
            (0, _) => (Phase::WaitingForKinds, format!("it is waiting for {names}")),
            (count, 0) => (phase, format!("it is running in {count} of {count} clusters")),
            (count, more) => {
                (phase, format!("it is running in {count} of {} clusters, and not in {names}", count + more))
            }
        }
    }

    fn withdraw(&mut self) {
        self.awaited = None;
        self.instances.iter_mut().for_each(Instance::withdraw);
    }
}

impl Drop for Rollout<'_> {
    fn drop(&mut self) {
        self.manager.webhooks.remove(&self.name);
    }
}
