//! The routes behind `trimtab status` and `trimtab explain`. They expose cluster data.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use axum::extract::{Query, State};
use axum::routing::any;
use axum::{Json, Router};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_core::api::{Key, Kind};
use trimtab_core::controller::Explanation;
use trimtab_manager::{Manager, Origin, PluginState, Status};
use trimtab_runtime::Runtime;

use super::error::{HttpError, not_found};
use super::history::{PlanSummary, summarize};
use super::record::Recorded;
use crate::case::Case;

type Answer<T> = Result<T, HttpError>;
type Parameters = HashMap<String, String>;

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

pub(super) fn debug_routes(manager: Arc<Manager>, allows_secrets: bool) -> Router {
    let listing = |items: Value| Json(json!({"version": 1, "items": items}));
    let status = async move |State::<Inspector>(this)| listing(json!(this.overview()));
    let explain = async move |State::<Inspector>(this), Query(query)| {
        this.explain(&query).await.map(|found| listing(json!(found)))
    };
    let record = async |State::<Inspector>(this), Query(query)| this.record(&query).await.map(Json);
    let history = async move |State::<Inspector>(this), Query(query)| {
        this.history(&query).await.map(|plans| listing(json!(plans)))
    };
    let routes = Router::new().route("/status", any(status)).route("/explain", any(explain));
    let routes = routes.route("/record", any(record)).route("/history", any(history));
    routes.with_state(Inspector { manager, allows_secrets })
}

impl Inspector {
    fn overview(&self) -> Vec<Overview> {
        let runtimes = self.manager.runtime.member_runtimes().into_iter().chain([self.manager.runtime.clone()]);
        let queue_stats: Vec<_> = runtimes.flat_map(|it| it.state.lock().queue_stats(Instant::now())).collect();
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

    /// That of the query's `cluster`, or else the host's own.
    fn runtime(&self, query: &Parameters) -> Answer<Arc<Runtime>> {
        let Some(name) = query.get("cluster") else { return Ok(self.manager.runtime.clone()) };
        let found = self.manager.runtime.member_runtimes().into_iter().find(|it| it.cluster.as_deref() == Some(name));
        found.ok_or_else(|| not_found(format!("the host has no usable member cluster named {name}")))
    }

    /// The objects that the query's `kind`, `namespace` and `name` could mean, among these kinds.
    async fn named(runtime: &Runtime, query: &Parameters, kinds: BTreeSet<Kind>) -> Vec<(Option<Kind>, Key)> {
        let given = |name: &str| query.get(name).map_or("", |value| value);
        let (word, name) = (given("kind").to_lowercase(), given("name"));
        let mut targets = Vec::from_iter((word == "controller").then(|| (None, Key::new(None, name))));
        for kind in kinds.into_iter().filter(|kind| !kind.concerns_members()) {
            let short = word.strip_suffix(&format!(".{}", kind.group())).unwrap_or(&word);
            let Ok(resource) = runtime.client.resolve(&kind).await else { continue };
            if short == kind.kind.to_lowercase()
                || short == resource.plural
                || resource.short_names.iter().any(|name| name == short)
            {
                targets.push((Some(kind), Key::new(Some(given("namespace")).filter(|_| resource.namespaced), name)));
            }
        }
        targets
    }

    async fn history(&self, query: &Parameters) -> Answer<Vec<PlanSummary>> {
        let runtime = self.runtime(query)?;
        let mut plans = runtime.history.plans();
        plans.retain(|plan| query.get("plugin").is_none_or(|name| *name == *plan.plugin.name));
        plans.retain(|plan| {
            plan.cluster == runtime.cluster || !(query.contains_key("kind") || query.contains_key("cluster"))
        });
        let mut objects = None;
        if query.contains_key("kind") {
            let mut kinds = runtime.state.kinds();
            kinds.extend(plans.iter().flat_map(|plan| &plan.writes).map(|write| write.object.kind.clone()));
            objects = Some(Self::named(&runtime, query, kinds).await);
        }
        Ok(plans.iter().filter_map(|plan| summarize(plan, objects.as_deref())).collect())
    }

    async fn explain(&self, query: &Parameters) -> Answer<Vec<Explanation>> {
        let given = |name: &str| query.get(name).map_or("", |value| value);
        let (word, name) = (given("kind").to_lowercase(), given("name"));
        let runtime = self.runtime(query)?;
        let targets = Self::named(&runtime, query, runtime.state.kinds()).await;
        let explain =
            |(kind, key): &(Option<Kind>, Key)| runtime.state.lock().explain(kind.as_ref(), key, Instant::now());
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
        let runtime = &self.runtime(query)?;
        if let Some(id) = query.get("plan") {
            return Recorded::of_plan(&self.manager.runtime, id)?.into_case(with_secrets).await;
        }
        let [found] = &self.explain(query).await?[..] else {
            return Err(HttpError(
                StatusCode::BAD_REQUEST,
                "several controllers have that target; choose with --plugin or --controller".to_owned(),
            ));
        };
        Recorded::of_key(runtime, found, query.contains_key("failed")).await?.into_case(with_secrets).await
    }
}
