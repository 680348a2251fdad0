//! The routes behind `trimtab status` and `trimtab explain`. They expose cluster data.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Query, State};
use axum::response::{IntoResponse, Response};
use axum::routing::any;
use axum::{Json, Router};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_core::api::{Key, Kind};
use trimtab_core::controller::Explanation;
use trimtab_manager::{Manager, Origin, PluginState, Status};
use trimtab_runtime::{FailedReconcile, clock_and_seed};

use crate::case::{Case, Trial};

type Answer<T> = Result<T, HttpError>;
type Parameters = HashMap<String, String>;

/// An answer of the form `{"error": ...}`.
pub(super) struct HttpError(pub StatusCode, pub String);

impl IntoResponse for HttpError {
    fn into_response(self) -> Response {
        (self.0, Json(json!({"error": self.1}))).into_response()
    }
}

#[derive(Clone)]
struct Inspector {
    manager: Arc<Manager>,
    allows_secrets: bool,
}

/// One row of `trimtab status`.
#[derive(Serialize, Deserialize)]
pub struct Overview {
    pub name: String,
    /// `flag`, `folder` or `object`.
    pub origin: String,
    /// The reason of its Ready condition.
    pub state: String,
    pub keys: usize,
    pub queued: usize,
    pub failing: usize,
    pub status: Status,
}

pub(super) fn not_found(message: String) -> HttpError {
    HttpError(StatusCode::NOT_FOUND, message)
}

pub(super) fn debug_routes(manager: Arc<Manager>, allows_secrets: bool) -> Router {
    let listing = |items: Value| Json(json!({"version": 1, "items": items}));
    let status = async move |State::<Inspector>(this)| listing(json!(this.overview()));
    let explain = async move |State::<Inspector>(this), Query(query)| {
        this.explain(&query).await.map(|found| listing(json!(found)))
    };
    let record = async |State::<Inspector>(this), Query(query)| this.record(&query).await.map(Json);
    let routes =
        Router::new().route("/status", any(status)).route("/explain", any(explain)).route("/record", any(record));
    routes.with_state(Inspector { manager, allows_secrets })
}

impl Inspector {
    fn overview(&self) -> Vec<Overview> {
        let queue_stats = self.manager.runtime.state.lock().queue_stats(Instant::now());
        let row = |(name, PluginState { origin, status, .. }): (String, PluginState)| {
            let queue_stats = queue_stats.iter().filter(|queue| *queue.plugin == name);
            let (keys, queued, failing) = queue_stats
                .fold((0, 0, 0), |sum, queue| (sum.0 + queue.keys, sum.1 + queue.depth, sum.2 + queue.failing));
            let origin = match origin {
                Origin::Flag => "flag",
                Origin::Folder(_) => "folder",
                Origin::Object(_) => "object",
            };
            let state = status.state().to_owned();
            Overview { name, origin: origin.to_owned(), state, keys, queued, failing, status }
        };
        self.manager.plugins().into_iter().map(row).collect()
    }

    async fn explain(&self, query: &Parameters) -> Answer<Vec<Explanation>> {
        let given = |name: &str| query.get(name).map_or("", |value| value);
        let (word, name) = (given("kind").to_lowercase(), given("name"));
        let mut targets = Vec::from_iter((word == "controller").then(|| (None, Key::new(None, name))));
        for kind in self.manager.runtime.state.kinds() {
            let short = word.strip_suffix(&format!(".{}", kind.group())).unwrap_or(&word);
            let Ok(resource) = self.manager.runtime.client.resolve(&kind).await else { continue };
            if short == kind.kind.to_lowercase()
                || short == resource.plural
                || resource.short_names.iter().any(|name| name == short)
            {
                targets.push((Some(kind), Key::new(Some(given("namespace")).filter(|_| resource.namespaced), name)));
            }
        }
        let explain = |(kind, key): &(Option<Kind>, Key)| {
            self.manager.runtime.state.lock().explain(kind.as_ref(), key, Instant::now())
        };
        let mut found: Vec<_> = targets.iter().flat_map(explain).collect();
        found.retain(|one| {
            ["", &one.plugin].contains(&given("plugin")) && ["", &one.controller].contains(&given("controller"))
        });
        // The garbage collector has every object for a target, and is seldom the controller that is meant.
        if found.iter().any(|one| !one.is_wildcard) {
            found.retain(|one| !one.is_wildcard);
        }
        if found.is_empty() {
            return Err(not_found(format!(
                "no running controller has {word}/{name} for a target; `trimtab status` lists the plugins"
            )));
        }
        Ok(found)
    }

    async fn record(&self, query: &Parameters) -> Answer<Case> {
        let with_secrets = query.contains_key("secrets");
        if with_secrets && !self.allows_secrets {
            return Err(HttpError(
                StatusCode::FORBIDDEN,
                "this host records no secrets; start it with --allow-recording-secrets".to_owned(),
            ));
        }
        let [found] = &self.explain(query).await?[..] else {
            return Err(HttpError(
                StatusCode::BAD_REQUEST,
                "several controllers have that target; choose with --plugin or --controller".to_owned(),
            ));
        };
        let only_failed = query.contains_key("failed");
        let has_problem = found.last_run.as_ref().is_some_and(|run| run.problem.is_some());
        let failure =
            self.manager.runtime.failures.lock().latest(&found.plugin, &found.controller, &Key::parse(&found.key));
        let is_last_run = |failure: &FailedReconcile| {
            found.last_run.as_ref().is_some_and(|run| run.at_ms <= failure.recording.clock_and_seed.now_ms)
        };
        let (FailedReconcile { component, plugin, recording }, what) =
            match failure.filter(|failure| only_failed || (has_problem && is_last_run(failure))) {
                Some(failure) => (failure, "A failed reconcile"),
                None if only_failed => {
                    return Err(not_found(format!("no failure of {} is kept; leave out --failed", found.key)));
                }
                None => (
                    self.dry_run(found).await.ok_or_else(|| not_found(format!("{} has not synced", found.plugin)))?,
                    "A reconcile",
                ),
            };

        let mut case = Case::from_recording(&recording, &plugin);
        if !with_secrets {
            case.redact(plugin.handles_secrets());
        }
        // From the redacted input, so that the plan gives nothing away either.
        let result = async { Trial::new(&component, &case).await?.run().await }.await;
        let (result, _) = result.map_err(|error| HttpError(StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")))?;
        case.description = format!("{what} of {} by the plugin {}, {}.", found.key, found.plugin, component.digest());
        if !with_secrets {
            case.description +=
                " Secret values and the random seed are left out, so the result may differ from the live one.";
        }
        case.expect = Some(result);
        Ok(case)
    }

    /// Runs the guest on a snapshot of this moment, to learn what it reads. Nothing is written.
    async fn dry_run(&self, found: &Explanation) -> Option<FailedReconcile> {
        let (reconciler, snapshot) = self.manager.runtime.state.lock().peek(
            &found.plugin,
            &found.controller,
            Key::parse(&found.key),
            clock_and_seed(),
        )?;
        let limits = snapshot.plugin.limits;
        let run = reconciler.component.reconcile(snapshot, &limits).await;
        Some(FailedReconcile::new(reconciler.component.clone(), &run.inputs))
    }
}
