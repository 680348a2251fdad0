//! Where one key stands, for `trimtab explain`.

use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::keys::{Controller, LastRun};
use super::plugin_cache::PluginCache;
use crate::api::{Key, Kind, MAX_LINES, abridge};
use crate::reconcile::Subscription;

/// Where one key stands with one controller.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Explanation {
    /// The plugin's name.
    pub plugin: String,
    /// The controller's name.
    pub controller: String,
    /// Whether the controller's target is `*`.
    #[serde(skip)]
    pub is_wildcard: bool,
    /// `namespace/name` or `name`.
    pub key: String,
    /// `running`, `awaiting-answer`, `awaiting-write`, `queued`, `backing-off`, `done`, `filtered`,
    /// `not-granted`, `absent` or `not-synced`.
    pub state: String,
    /// Failures in a row.
    pub failures: u32,
    /// When it runs next, if nothing changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub due_in_ms: Option<u64>,
    /// The objects whose writes the cache has yet to show.
    pub awaiting: Vec<String>,
    /// What caused its latest run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub woken_by: Option<String>,
    /// What it read, apart from its target. A change to any of these wakes it.
    pub reads: Vec<String>,
    /// Its latest finished run.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub last_run: Option<LastRun>,
    /// What its next run will be told about that one, without the objects.
    pub outcomes: Vec<Value>,
}

impl Explanation {
    pub(crate) fn new(
        controller: &Controller,
        PluginCache { plugin, views, cache }: PluginCache,
        key: &Key,
        now: Instant,
    ) -> Self {
        let status = controller.queue.status(key, now);
        let waiting = controller.waiting.get(key);
        let target = controller.index.and_then(|index| plugin.manifest.controllers[index].target.as_ref());
        let view = controller.index.and_then(|index| plugin.controllers[index].target);
        let located = view.and_then(|view| views.locate(view, key));
        let is_cached = located
            .is_some_and(|(view, key)| cache.store(&views[view].collection).is_some_and(|it| it.get(&key).is_some()));
        let state = match &status {
            _ if waiting.is_some() => "awaiting-write",
            _ if controller.parked.contains(key) => "awaiting-answer",
            Some(status) if status.is_active => "running",
            Some(status) if status.due_in == Some(Duration::ZERO) => "queued",
            Some(status) if status.failures > 0 => "backing-off",
            Some(_) => "done",
            None if view.is_some_and(|view| !views[view].reaches(key)) => "not-granted",
            None if is_cached => "filtered",
            None => "absent",
        };
        let describe = |read: &Subscription| match read {
            Subscription::Object(view, _) if *read == Subscription::failed(*view) => {
                format!("{}, which cannot be read now", views[*view].kind())
            }
            Subscription::Object(view, key) => format!("{} {key}", views[*view].kind().kind),
            Subscription::Query(view, selector) => format!("every {}{selector}", views[*view].kind().kind),
        };
        let without_object = |json: &String| {
            let mut outcome: Value = serde_json::from_str(json).ok()?;
            outcome.as_object_mut()?.remove("object");
            Some(outcome)
        };
        let awaited = waiting.iter().flat_map(|waiting| &waiting.report.expectations).map(ToString::to_string);
        let outcomes = controller.key_states.get(key).into_iter().flat_map(|key_state| &key_state.outcomes);
        Self {
            plugin: plugin.name.to_string(),
            controller: controller.name.clone(),
            is_wildcard: target.is_some_and(Kind::is_wildcard),
            key: key.to_string(),
            state: state.to_owned(),
            failures: status.as_ref().map_or(0, |status| status.failures),
            due_in_ms: status.as_ref().and_then(|status| status.due_in).map(|due| due.as_millis() as u64),
            awaiting: abridge(&awaited.collect::<Vec<_>>()),
            woken_by: status.and_then(|status| status.cause),
            reads: abridge(&controller.subscriptions.reads(key).iter().map(describe).collect::<Vec<_>>()),
            last_run: controller.last_runs.get(key).cloned(),
            outcomes: outcomes.take(MAX_LINES).filter_map(without_object).collect(),
        }
    }
}
