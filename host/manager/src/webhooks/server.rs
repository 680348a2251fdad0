//! What a replica knows of all webhooks, the calls that it answers, and the loops that keep both current.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use prometheus::{HistogramOpts, HistogramVec, IntCounterVec, Opts, Registry};
use rustls::sign::CertifiedKey;
use serde_json::Value;
use tokio::sync::watch;
use tokio::time::{sleep, timeout};
use tracing::{Instrument, error_span};
use trimtab_client::{Backoff, Client, Fence, LogDedup};
use trimtab_core::api::{Key, WebhookSpec};
use trimtab_core::json::count_values;
use trimtab_core::webhook::{Decision, WebhookCall};
use trimtab_runtime::{StandbyVersion, clock_and_seed};

use super::call::call_webhook;
use super::certificate::{Certificate, Certificates};
use super::options::WebhookOptions;
use super::registration::{Registration, Wanted};
use super::routes::{Route, Routes, ServedPlugin};
use crate::catalog::Catalog;
use crate::spec::Mode;

/// The leader may register a webhook while this replica is still loading it.
const AWAIT_ROUTE: Duration = Duration::from_secs(8);
/// Two bytes of JSON can take a hundred once parsed.
const MAX_VALUES: usize = 1_000_000;
/// How often configurations that somebody has changed are put right.
const RESYNC: Duration = Duration::from_secs(30);

/// All of a host's webhooks.
pub struct Webhooks {
    routes: watch::Sender<Routes>,
    certificate: watch::Sender<Option<Certificate>>,
    /// For each plugin that this replica leads, whether its webhooks are registered.
    registered: watch::Sender<BTreeMap<String, Result<(), String>>>,
    calls: IntCounterVec,
    durations: HistogramVec,
}

/// Why a call gets no review for an answer. The API server then goes by the webhook's failure policy.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Unanswered(String);

impl Webhooks {
    pub(crate) fn new(registry: &Registry) -> Self {
        let calls = Opts::new("trimtab_webhook_calls_total", "Calls: allowed, mutated, denied, converted or failed.");
        let durations = HistogramOpts::new("trimtab_webhook_duration_seconds", "From a review to its answer.");
        let durations = durations.buckets(vec![0.0001, 0.00025, 0.0005, 0.00075, 0.001, 0.0025, 0.01, 0.1, 1.0, 10.0]);
        let (calls, durations) = IntCounterVec::new(calls, &["plugin", "webhook", "result"])
            .and_then(|calls| Ok((calls, HistogramVec::new(durations, &["plugin", "webhook"])?)))
            .expect("the names of metrics and labels are constants");
        drop((registry.register(Box::new(calls.clone())), registry.register(Box::new(durations.clone()))));
        let (routes, certificate, registered) = Default::default();
        Self { routes, certificate, registered, calls, durations }
    }

    /// What to show in a handshake now.
    pub fn certificate(&self) -> Option<Arc<CertifiedKey>> {
        self.certificate.borrow().as_ref().map(|certificate| certificate.key.clone())
    }

    /// The review that answers this AdmissionReview or ConversionReview.
    pub async fn answer(&self, plugin: &str, webhook: &str, review: &[u8]) -> Result<Value, Unanswered> {
        let started = Instant::now();
        let review = str::from_utf8(review).ok().filter(|text| count_values(text) <= MAX_VALUES);
        let malformed = || Unanswered(format!("a review must be JSON of up to {MAX_VALUES} values and 128 levels"));
        let review: Value = review.and_then(|text| serde_json::from_str(text).ok()).ok_or_else(malformed)?;
        let (request, mut routes, mut route) = (&review["request"], self.routes.subscribe(), None);
        let is_found = |routes: &Routes| {
            route = routes.find(plugin, webhook, Instant::now());
            route.is_some()
        };
        drop(timeout(AWAIT_ROUTE, routes.wait_for(is_found)).await);
        let decision = match route.ok_or_else(|| Unanswered("no running plugin has this webhook".to_owned()))? {
            Route::Retired => Decision::ALLOWED,
            Route::Served(served, spec) => {
                let decided =
                    self.decide(&served, &spec, request).instrument(error_span!("webhook", %plugin, %webhook)).await;
                self.durations.with_label_values(&[plugin, webhook]).observe(started.elapsed().as_secs_f64());
                decided?
            }
        };
        Ok(decision.into_review(&request["uid"]))
    }

    async fn decide(
        &self,
        served: &ServedPlugin,
        webhook: &WebhookSpec,
        request: &Value,
    ) -> Result<Decision, Unanswered> {
        let Some(StandbyVersion { component, plugin }) = &served.version else { return Ok(Decision::ALLOWED) };
        let (decision, lines) =
            call_webhook(component, WebhookCall { plugin, webhook, request }, clock_and_seed()).await;
        served.log.guest_lines(&lines);
        let result = decision.as_ref().map_or("failed", Decision::name);
        self.calls.with_label_values(&[&*plugin.name, &webhook.name, result]).inc();
        let decision = decision.map_err(|error| Unanswered(format!("{error:#}"))).inspect_err(|Unanswered(cause)| {
            let is_first = served.log.last_problem().is_none();
            served.log.problem(&format_args!("webhook {}", webhook.name), cause);
            self.registered.send_if_modified(|_| is_first);
        });
        if served.mode != Mode::Shadow {
            return decision;
        }
        if ["denied", "mutated"].contains(&result) {
            let key = Key::new(request["namespace"].as_str(), request["name"].as_str().unwrap_or_default());
            served.log.would(&format!("have {result} {} {key}", webhook.kind));
        }
        Ok(Decision::ALLOWED)
    }

    /// Takes in what this replica has of a plugin.
    pub(crate) fn set(&self, name: &str, version: Option<StandbyVersion>, mode: Mode, fence: Option<Arc<Fence>>) {
        self.routes.send_if_modified(|routes| {
            let known = routes.plugins.get(name);
            let facts = |version: &Option<StandbyVersion>| {
                version.as_ref().map(|StandbyVersion { component, plugin }| {
                    (component.digest().to_owned(), plugin.config.clone(), plugin.grant.clone(), plugin.limits)
                })
            };
            let same_version = known.filter(|known| facts(&known.version) == facts(&version));
            if same_version.is_some_and(|it| {
                it.mode == mode && it.fence.as_ref().map(Arc::as_ptr) == fence.as_ref().map(Arc::as_ptr)
            }) {
                return false;
            }
            let log = same_version.map(|known| known.log.clone()).unwrap_or_default();
            routes.set(name, Some(ServedPlugin { version, mode, fence, log }), Instant::now());
            true
        });
    }

    pub(crate) fn remove(&self, name: &str) {
        self.routes.send_modify(|routes| routes.set(name, None, Instant::now()));
    }

    /// Why the API server does not call all of the plugin's webhooks, if that is so.
    pub(crate) fn why_unregistered(&self, name: &str) -> Option<String> {
        self.routes.borrow().plugins.get(name)?.webhooks().filter(|webhooks| !webhooks.is_empty())?;
        match self.registered.borrow().get(name) {
            Some(result) => result.as_ref().err().map(|cause| format!("its webhooks cannot be registered: {cause}")),
            None => Some("its webhooks are being registered".to_owned()),
        }
    }

    /// How one of the running version's webhooks last failed.
    pub(crate) fn last_problem(&self, name: &str) -> Option<String> {
        self.routes.borrow().plugins.get(name)?.log.last_problem()
    }

    /// Changes when a plugin's status may have.
    pub(crate) fn signal(&self) -> watch::Receiver<impl Send + Sync + use<>> {
        self.registered.subscribe()
    }

    /// Never returns.
    pub(crate) async fn register(&self, options: &WebhookOptions, client: &Client, catalog: watch::Receiver<Catalog>) {
        tokio::join!(
            self.follow_certificate(Certificates::new(options, client)),
            self.keep_registered(Registration::new(options, client), catalog),
        );
    }

    async fn follow_certificate(&self, mut certificates: Certificates<'_>) {
        let failures = LogDedup::default();
        loop {
            let mut pause = certificates.interval();
            match certificates.current().await {
                Ok(new) => drop(self.certificate.send_if_modified(|held| {
                    let before = held.replace(new.clone());
                    before.is_none_or(|before| before.ca_bundle != new.ca_bundle)
                })),
                Err(error) => {
                    failures.warn(&format!("the webhooks' certificate is not current: {error:#}"));
                    pause = pause.min(Duration::from_secs(2));
                }
            }
            sleep(pause).await;
        }
    }

    async fn keep_registered(&self, mut registration: Registration<'_>, mut catalog: watch::Receiver<Catalog>) {
        let (mut routes, mut certificate) = (self.routes.subscribe(), self.certificate.subscribe());
        let (failures, mut backoff) = (LogDedup::default(), Backoff::up_to(RESYNC));
        let names = |catalog: &Catalog| {
            (catalog.pending + catalog.outdated == 0)
                .then(|| catalog.definitions.keys().map(|(name, _)| name.clone()).collect())
        };
        loop {
            let Ok(ca_bundle) =
                certificate.wait_for(Option::is_some).await.map(|it| it.as_ref().map(|it| it.ca_bundle.clone()))
            else {
                return;
            };
            let (plugins, defined) = (routes.borrow_and_update().plugins.clone(), names(&catalog.borrow_and_update()));
            let wanted =
                Wanted { plugins: &plugins, defined: defined.clone(), ca_bundle: &ca_bundle.unwrap_or_default() };
            let (results, swept) = registration.sync(&wanted).await;
            // A replaced version's code is freed only with its last clone.
            drop(plugins);
            let causes =
                results.iter().filter_map(|(name, result)| Some(format!("{name}: {}", result.as_ref().err()?)));
            let causes: Vec<_> = causes.chain(swept.err().map(|error| format!("{error:#}"))).collect();
            causes.iter().for_each(|cause| failures.warn(&format!("cannot register webhooks: {cause}")));
            self.registered.send_if_modified(|known| std::mem::replace(known, results) != *known);
            if causes.is_empty() {
                backoff.reset();
            }
            tokio::select! {
                _ = routes.changed() => {}
                _ = certificate.changed() => {}
                () = async { drop(catalog.wait_for(|catalog| names(catalog) != defined).await) } => {}
                () = backoff.pause(), if !causes.is_empty() => {}
                () = sleep(RESYNC) => {}
            }
        }
    }
}
