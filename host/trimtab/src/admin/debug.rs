//! The routes behind `trimtab status` and `trimtab explain`. They expose cluster data.

use std::collections::HashMap;
use std::time::Instant;

use http::StatusCode;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use trimtab_core::insight::Explanation;
use trimtab_core::names::{Key, Kind};
use trimtab_core::recording::Recording;
use trimtab_core::snapshot::Moment;

use super::Admin;
use crate::case::{Case, Trial};
use crate::hub::{lock, now_ms};
use crate::plugin::status::Status;
use crate::plugin::{Entry, Origin};
use crate::runner::Incident;

type Answer<T> = Result<T, (StatusCode, String)>;
type Query<'a> = HashMap<std::borrow::Cow<'a, str>, std::borrow::Cow<'a, str>>;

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

fn not_found(message: String) -> (StatusCode, String) {
    (StatusCode::NOT_FOUND, message)
}

impl Admin {
    pub(super) async fn debug(&self, route: &str, query: &str) -> Answer<Value> {
        let query: Query = form_urlencoded::parse(query.as_bytes()).collect();
        match route {
            "status" => Ok(json!({"version": 1, "items": self.overview()})),
            "explain" => Ok(json!({"version": 1, "items": self.explain(&query).await?})),
            "record" => Ok(json!(self.record(&query).await?)),
            _ => Err(not_found("there is no such route".to_owned())),
        }
    }

    fn overview(&self) -> Vec<Overview> {
        let loads = self.services.hub.read(|state| state.loads(Instant::now()));
        let row = |(name, Entry { origin, status, .. }): (String, Entry)| {
            let loads = loads.iter().filter(|load| *load.plugin == name);
            let (keys, queued, failing) =
                loads.fold((0, 0, 0), |sum, load| (sum.0 + load.keys, sum.1 + load.depth, sum.2 + load.failing));
            let origin = match origin {
                Origin::Flag => "flag",
                Origin::Folder(_) => "folder",
                Origin::Object(_) => "object",
            };
            let state = status.state().to_owned();
            Overview { name, origin: origin.to_owned(), state, keys, queued, failing, status }
        };
        self.services.board.entries().into_iter().map(row).collect()
    }

    async fn explain(&self, query: &Query<'_>) -> Answer<Vec<Explanation>> {
        let given = |name: &str| query.get(name).map_or("", |value| value);
        let (word, name) = (given("kind").to_lowercase(), given("name"));
        let mut targets = Vec::from_iter((word == "controller").then(|| (None, Key::new(None, name))));
        let kinds: Vec<Kind> = self.services.hub.demand.borrow().keys().cloned().collect();
        for kind in kinds {
            let short = word.strip_suffix(&format!(".{}", kind.group())).unwrap_or(&word);
            let Ok(resource) = self.services.api.resolve(&kind).await else { continue };
            if short == kind.kind.to_lowercase()
                || short == resource.plural
                || resource.short_names.iter().any(|name| name == short)
            {
                targets.push((Some(kind), Key::new(Some(given("namespace")).filter(|_| resource.namespaced), name)));
            }
        }
        let explain = |(kind, key): &(Option<Kind>, Key)| {
            self.services.hub.read(|state| state.explain(kind.as_ref(), key, Instant::now()))
        };
        let mut found: Vec<_> = targets.iter().flat_map(explain).collect();
        found.retain(|one| {
            ["", &one.plugin].contains(&given("plugin")) && ["", &one.controller].contains(&given("controller"))
        });
        if found.is_empty() {
            return Err(not_found(format!(
                "no running controller has {word}/{name} for a target; `trimtab status` lists the plugins"
            )));
        }
        Ok(found)
    }

    async fn record(&self, query: &Query<'_>) -> Answer<Case> {
        let with_secrets = query.contains_key("secrets");
        if with_secrets && !self.allows_secrets {
            return Err((
                StatusCode::FORBIDDEN,
                "this host records no secrets; start it with --allow-recording-secrets".to_owned(),
            ));
        }
        let [found] = &self.explain(query).await?[..] else {
            return Err((
                StatusCode::BAD_REQUEST,
                "several controllers have that target; choose with --plugin or --controller".to_owned(),
            ));
        };
        let only_failed = query.contains_key("failed");
        let has_problem = found.last_run.as_ref().is_some_and(|run| run.problem.is_some());
        let incident =
            lock(&self.services.hub.incidents).latest(&found.plugin, &found.controller, &Key::parse(&found.key));
        let is_last_run = |incident: &Incident| {
            found.last_run.as_ref().is_some_and(|run| run.at_ms <= incident.recording.moment.now_ms)
        };
        let (Incident { component, contract, recording }, what) =
            match incident.filter(|incident| only_failed || (has_problem && is_last_run(incident))) {
                Some(incident) => (incident, "A failed reconcile"),
                None if only_failed => {
                    return Err(not_found(format!("no failure of {} is kept; leave out --failed", found.key)));
                }
                None => (
                    self.rehearse(found).await.ok_or_else(|| not_found(format!("{} has not synced", found.plugin)))?,
                    "A reconcile",
                ),
            };

        let mut case = Case::from_recording(&recording, &contract);
        if !with_secrets {
            case.redact(contract.handles_secrets());
        }
        // From the redacted input, so that the plan gives nothing away either.
        let result = async { Trial::new(&component, &case).await?.run().await }.await;
        let (result, _) = result.map_err(|error| (StatusCode::INTERNAL_SERVER_ERROR, format!("{error:#}")))?;
        case.description = format!("{what} of {} by the plugin {}, {}.", found.key, found.plugin, component.digest());
        if !with_secrets {
            case.description +=
                " Secret values and the random seed are left out, so the result may differ from the live one.";
        }
        case.expect = Some(result);
        Ok(case)
    }

    /// Runs the guest on a snapshot of this moment, to learn what it reads. Nothing is written.
    async fn rehearse(&self, found: &Explanation) -> Option<Incident> {
        let moment = Moment { now_ms: now_ms(), seed: rand::random() };
        let (runner, snapshot) = self
            .services
            .hub
            .read(|state| state.peek(&found.plugin, &found.controller, Key::parse(&found.key), moment))?;
        let (component, contract) = (runner.component.clone(), snapshot.contract.clone());
        let recording = Recording::of(&component.reconcile(snapshot, &contract.limits).await.inputs);
        Some(Incident { component, contract, recording })
    }
}
