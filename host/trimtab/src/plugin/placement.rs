//! The quick half of a change: giving the coordinator the right version on the right terms.

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use futures::future::OptionFuture;
use trimtab_core::contract::Contract;
use trimtab_core::deletions::Deletions;

use super::Services;
use super::code::Code;
use super::document::{Mode, Spec};
use super::status::Phase;
use super::versions::{Setback, Versions};
use crate::election::{Candidacy, Fence, Standing, Term};
use crate::hub::lock;
use crate::metrics::Meters;
use crate::runner::{Runner, Setup, Understudy};

/// A version is good once it has had all of its keys, and has run for this long.
const PROVING: Duration = Duration::from_secs(1);
/// For this long its predecessor stays ready to take over, with its kinds in the cache.
const PROBATION: Duration = Duration::from_secs(600);

/// One plugin's place in the coordinator. Dropping it removes the plugin.
pub struct Placement<'a> {
    services: &'a Services,
    name: Arc<str>,
    pub versions: Versions,
    installed: Option<Installed>,
    /// The mode in force, which becomes active only together with the version that the spec names.
    mode: Option<Mode>,
    /// Another manager may have been writing until then, so earlier lists are not to be trusted.
    activated: Option<Instant>,
    /// The contract whose kinds are awaited.
    awaited: Option<Arc<Contract>>,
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
    meters: Arc<Meters>,
    deletions: Arc<Mutex<Deletions>>,
}

struct Installed {
    code: Arc<Code>,
    candidate: Option<Arc<Code>>,
    /// Only the members that concern a running version.
    terms: Spec,
    fence: Arc<Fence>,
    /// Stops the plans under way when the terms that they were checked against are replaced.
    grant: Arc<Fence>,
    runner: Arc<Runner>,
    since: Instant,
}

impl<'a> Placement<'a> {
    pub fn new(services: &'a Services, name: &str, has_object: bool, versions: Versions) -> Self {
        Self {
            services,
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
            meters: Arc::new(Meters::register(name)),
            deletions: Arc::default(),
        }
    }

    /// The current version's runner, unless the plugin is paused or has none.
    pub fn runner(&self) -> Option<&Arc<Runner>> {
        self.installed.as_ref().map(|installed| &installed.runner)
    }

    /// The term in which this host acts for the plugin, if it does.
    pub fn term(&self) -> Option<Term> {
        match &*self.candidacy.as_ref()?.1.borrow() {
            Standing::Leading(term) => Some(term.clone()),
            _ => None,
        }
    }

    /// Whether it stands for a Lease of which it cannot say who holds it.
    pub fn is_lease_unknown(&self) -> bool {
        self.candidacy.as_ref().is_some_and(|(_, candidacy)| matches!(*candidacy.borrow(), Standing::Unknown))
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
            (self.can_run || self.must_report || self.services.elections.settings.is_none()).then_some(true)
        } else {
            self.mode.filter(|mode| self.can_run && *mode != Mode::Paused).map(|mode| mode == Mode::Active)
        };
        let has_changed = self.candidacy.as_ref().map(|(has_lease, _)| *has_lease) != needs_lease;
        if has_changed {
            let stand = |needs_lease| (needs_lease, self.services.elections.stand(&self.name, needs_lease));
            self.candidacy = needs_lease.map(stand);
        }
        has_changed
    }

    /// Returns when a term has begun or ended.
    pub async fn term_changed(&mut self) {
        let changed = OptionFuture::from(self.candidacy.as_mut().map(|(_, candidacy)| candidacy.changed()));
        if !matches!(changed.await, Some(Ok(()))) {
            std::future::pending().await
        }
    }

    /// Takes in what the running version has shown. Returns whether [`Self::settle`] has work.
    pub fn observe(&mut self) -> bool {
        let Some(Installed { runner, since, .. }) = &self.installed else { return self.versions.next.is_some() };
        if let Some(cause) = runner.regression().filter(|_| self.versions.previous.is_some()) {
            self.versions.roll_back(cause);
            return true;
        }
        if since.elapsed() > PROVING && !self.services.hub.read(|state| state.has_backlog(&self.name)) {
            self.versions.approve();
        }
        self.versions.previous.take_if(|_| since.elapsed() > PROBATION).is_some() || self.versions.next.is_some()
    }

    /// Brings the coordinator in line with the versions and the spec.
    pub fn settle(&mut self, spec: &Spec, trusted: bool, loading: bool) {
        let (services, hub, name) = (self.services, &self.services.hub, self.name.clone());
        let contract = |code: &Code| code.contract(&name, spec, trusted, &services.namespaces);
        let mut next = self.versions.next.as_ref().and_then(|code| contract(code).ok());
        if next.take_if(|next| self.installed.is_none() || hub.read(|state| state.unsynced(next).is_empty())).is_some()
        {
            self.versions.promote();
        }

        let as_specified = !loading && self.versions.next.is_none() && self.versions.setback.is_none();
        let mode = self.mode.filter(|_| spec.mode == Mode::Active && !as_specified).unwrap_or(spec.mode);
        if self.versions.current.is_some()
            && self.mode.replace(mode).is_some_and(|before| before != mode)
            && mode == Mode::Active
        {
            self.activated = Some(Instant::now());
        }
        let current = self.versions.current.clone().map(|code| match &self.versions.denial {
            Some(denial) => Err(denial.clone()),
            None => contract(&code).map(|contract| (code, contract)),
        });
        self.stopped = current.clone().and_then(Result::err);
        self.can_run = matches!(current, Some(Ok(_)));
        self.stand();
        let current = current.and_then(Result::ok).filter(|_| mode != Mode::Paused);
        let Some(((code, current), Term { since, fence })) = current.zip(self.term()) else {
            return self.withdraw();
        };

        let understudy =
            |code: &Arc<Code>| Some(Understudy { component: code.component.clone(), contract: contract(code).ok()? });
        let candidate = self.versions.candidate.clone().and_then(Result::ok);
        let [candidate_run, fallback] =
            [&candidate, &self.versions.previous].map(|code| code.as_ref().and_then(understudy));
        let staged = [&candidate_run, &fallback].into_iter().flatten().map(|understudy| understudy.contract.clone());
        let staged = staged.chain(next.clone()).collect();
        self.awaited = Some(next.unwrap_or_else(|| current.clone()));

        let terms =
            Spec { source: Default::default(), candidate: None, config: Default::default(), mode, ..spec.clone() };
        let is_current = |installed: &Installed| {
            Arc::ptr_eq(&installed.code, &code)
                && installed.candidate.as_ref().map(Arc::as_ptr) == candidate.as_ref().map(Arc::as_ptr)
                && installed.terms == terms
                && Arc::ptr_eq(&installed.fence, &fence)
        };
        if let Some(installed) = self.installed.as_ref().filter(|installed| is_current(installed)) {
            installed.runner.set_fallback(fallback);
            return hub.configure(|state| state.stage(&name, staged));
        }
        let grant = match self.installed.take() {
            Some(Installed { terms: old, grant, .. })
                if (&old.grant, &old.service_account, old.mode) == (&terms.grant, &terms.service_account, mode) =>
            {
                grant
            }
            replaced => {
                replaced.iter().for_each(|installed| installed.grant.close());
                Arc::default()
            }
        };
        let runner = Arc::new(Runner::new(Setup {
            component: code.component.clone(),
            limits: current.limits,
            api: self.services.api.clone(),
            rate: self.services.rate,
            user: spec.service_account.as_ref().map(|account| account.user()),
            fence: fence.clone(),
            grant: grant.clone(),
            meters: self.meters.clone(),
            deletions: self.deletions.clone(),
            shadow: mode == Mode::Shadow,
            candidate: candidate_run,
        }));
        runner.set_fallback(fallback);
        hub.configure(|state| {
            state.stage(&name, staged);
            state.install(current, runner.clone(), self.activated.max(since), Instant::now());
        });
        self.installed = Some(Installed { code, candidate, terms, fence, grant, runner, since: Instant::now() });
    }

    /// Whether some version is being given keys.
    pub fn is_running(&self) -> bool {
        self.services.hub.read(|state| state.is_running(&self.name))
    }

    /// Where the spec stands, once it has been loaded or has failed to.
    pub fn phase(&self) -> (Phase, String) {
        let stopped = self.stopped.as_ref().map(|cause| format!("the version that was running is stopped: {cause}"));
        match (&self.versions.setback, stopped) {
            (Some(Setback::LoadFailed(cause)), _) => return (Phase::LoadFailed, cause.clone()),
            (Some(Setback::RolledBack(cause)), _) => return (Phase::RolledBack, cause.clone()),
            (None, Some(stopped)) => return (Phase::LoadFailed, stopped),
            (None, None) => {}
        }
        if self.candidacy.is_some() && self.term().is_none() {
            return (Phase::Standby, "this host does not hold its Lease".to_owned());
        }
        let Some(awaited) = &self.awaited else { return (Phase::Paused, "it is paused".to_owned()) };
        if self.versions.next.is_none() && self.is_running() {
            return match self.mode {
                Some(Mode::Shadow) => (Phase::Shadowing, "it runs in shadow mode, and writes nothing".to_owned()),
                _ => (Phase::Active, "it is running".to_owned()),
            };
        }
        let hub = &self.services.hub;
        let (unsynced, unreadable) =
            hub.read(|state| (state.unsynced(awaited), state.unreadable(awaited).map(str::to_owned)));
        match unreadable.or_else(|| unsynced.iter().find_map(|kind| lock(&hub.troubles).get(kind).cloned())) {
            Some(trouble) => (Phase::WaitingForKinds, trouble),
            None => (Phase::Syncing, "its kinds are being listed".to_owned()),
        }
    }

    fn withdraw(&mut self) {
        self.awaited = None;
        self.installed.take().iter().for_each(|installed| installed.grant.close());
        self.services.hub.configure(|state| {
            state.stage(&self.name, Vec::new());
            state.uninstall(&self.name, Instant::now());
        });
    }
}

impl Drop for Placement<'_> {
    fn drop(&mut self) {
        self.withdraw();
        self.meters.retire();
    }
}
