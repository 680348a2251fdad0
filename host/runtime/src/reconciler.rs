//! What it takes to run one version of a plugin.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;
use tracing::{Span, error_span};
use trimtab_client::{Client, Fence, Rate, ScopedClient, Throttle};
use trimtab_core::api::{Key, Limits};
use trimtab_core::controller::Slowed;
use trimtab_core::text::one_line;
use trimtab_core::validate::DeletionBudget;
use trimtab_sandbox::Component;

use crate::effects::{Executor, Recorder};
use crate::metrics::{Overrun, PluginMetrics};
use crate::observers::{Candidate, Comparison, PlanHistory, PluginLog, RecentFailures, Rollback, Shadowed};
use crate::outbound::{CredentialFiles, Outbound};
use crate::signing::SigningKeys;
use crate::standby::StandbyVersion;

/// What a [`Reconciler`] is made from.
pub struct ReconcilerSetup {
    /// The version's code.
    pub component: Component,
    /// What it may use.
    pub limits: Limits,
    /// The cluster's client.
    pub client: Arc<Client>,
    /// The name of that cluster, if it is a member.
    pub cluster: Option<Arc<str>>,
    /// The client of each member cluster that it may use.
    pub members: Vec<(Arc<str>, Arc<Client>)>,
    /// The operator's limit for every plugin; the plugin's own applies too.
    pub rate: Rate,
    /// The user to make requests as.
    pub user: Option<String>,
    /// Open while this host leads the plugin.
    pub fence: Arc<Fence>,
    /// Closed when its grant, its account or its mode is replaced.
    pub grant: Arc<Fence>,
    /// The plugin's counters, which outlive its versions.
    pub metrics: Arc<PluginMetrics>,
    /// Its deletion budget, which does too.
    pub deletions: Arc<std::sync::Mutex<DeletionBudget>>,
    /// The host's signing keys.
    pub keys: Arc<SigningKeys>,
    /// The files that its rules for HTTP may name.
    pub credential_files: Arc<CredentialFiles>,
    /// Where its failed reconciles are kept.
    pub failures: Arc<Mutex<RecentFailures>>,
    /// Where its plans that wrote are kept.
    pub history: Arc<PlanHistory>,
    /// The field managers whose fields its applies take over.
    pub earlier_managers: Vec<String>,
    /// Whether it is only to report what it would do.
    pub shadow: bool,
    /// Whether, if so, the plans that write nothing are carried out, so that their next steps show.
    pub reads_in_shadow: bool,
    /// A version whose plans are to be compared with its own.
    pub candidate: Option<StandbyVersion>,
}

/// One version of a plugin, with the means to act and those who observe it.
pub struct Reconciler {
    /// Its code.
    pub component: Component,
    pub(crate) digest: Arc<str>,
    pub(crate) cluster: Option<Arc<str>>,
    pub(crate) executor: Executor,
    pub(crate) events: Arc<Recorder>,
    pub(crate) metrics: Arc<PluginMetrics>,
    pub(crate) log: PluginLog,
    pub(crate) failures: Arc<Mutex<RecentFailures>>,
    pub(crate) history: Arc<PlanHistory>,
    pub(crate) shadow: Option<Mutex<Shadowed>>,
    pub(crate) reads_in_shadow: bool,
    pub(crate) candidate: Option<Arc<Candidate>>,
    pub(crate) rollback: Rollback,
    /// Its observers may have something new to report.
    pub(crate) observed: Arc<Notify>,
}

impl Reconciler {
    /// It runs nothing until it is installed in the coordinator.
    pub fn new(setup: ReconcilerSetup) -> Self {
        let ReconcilerSetup { component, limits, client, rate, user, fence, grant, metrics, deletions, .. } = setup;
        let rates = [rate, Rate { per_second: limits.requests_per_second.into(), burst: limits.requests_per_second }];
        // Events have a client of their own, so that they never delay a plan.
        let scoped = || {
            ScopedClient::new(client.clone(), fence.clone(), Throttle::new(rates), user.clone()).within(grant.clone())
        };
        // A member knows nothing of this cluster's accounts, and has a rate of its own.
        let in_member = |(name, client)| {
            (name, ScopedClient::new(client, fence.clone(), Throttle::new(rates), None).within(grant.clone()))
        };
        let members = setup.members.into_iter().map(in_member).collect();
        let outbound = Outbound::new(scoped(), setup.credential_files);
        let observed = Arc::<Notify>::default();
        Self {
            digest: component.digest().into(),
            component,
            cluster: setup.cluster,
            executor: Executor {
                client: scoped(),
                metrics: metrics.clone(),
                deletions,
                keys: setup.keys,
                outbound,
                members,
                earlier_managers: setup.earlier_managers,
            },
            events: Recorder::new(scoped()),
            metrics,
            log: PluginLog::default(),
            failures: setup.failures,
            history: setup.history,
            shadow: setup.shadow.then(Mutex::default),
            reads_in_shadow: setup.reads_in_shadow,
            candidate: setup.candidate.map(|version| Arc::new(Candidate::new(version, observed.clone()))),
            rollback: Rollback::default(),
            observed,
        }
    }

    /// Sets the version that is tried on the snapshots that this one fails on.
    pub fn set_fallback(&self, fallback: Option<StandbyVersion>) {
        *self.rollback.fallback.lock() = fallback;
    }

    /// Returns once any of the reports below may have changed.
    pub async fn observed(&self) {
        self.observed.notified().await;
    }

    /// How this version failed on a snapshot that its fallback handled, if it has.
    pub fn regression(&self) -> Option<String> {
        self.rollback.regression.get().cloned()
    }

    /// In shadow mode, what it would have done.
    pub fn shadowed(&self) -> Option<Shadowed> {
        self.shadow.as_ref().map(|shadow| shadow.lock().clone())
    }

    /// How its candidate compares, if it has one.
    pub fn comparison(&self) -> Option<Comparison> {
        self.candidate.as_ref().map(|candidate| candidate.comparison.lock().clone())
    }

    /// The latest thing that went wrong with one of its keys.
    pub fn last_problem(&self) -> Option<String> {
        self.log.last_problem()
    }

    /// Reports a key that does not converge.
    pub(crate) fn slowed(&self, slowed: &Slowed) {
        let _span = reconcile_span(&slowed.plugin, &slowed.controller, &slowed.key).entered();
        self.metrics.slowed.inc();
        self.log.slowed(slowed);
        self.observed.notify_one();
    }

    /// Reports a limit that costs the key something, but does not fail it.
    pub(crate) fn overrun(&self, key: &Key, limit: Overrun, message: &str) {
        self.metrics.overrun(limit);
        self.log.overrun(key, limit, message);
    }
}

/// At the highest level, so that every line of a reconcile has these whatever the verbosity.
pub(crate) fn reconcile_span(plugin: &str, controller: &str, key: &Key) -> Span {
    error_span!("reconcile", %plugin, %controller, key = %one_line(&key.to_string()))
}
