//! The coordinator's state as people and dashboards want it.

use std::sync::Arc;
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::contract::Contract;
use crate::lane::Lane;
use crate::names::Key;
use crate::plan::Plan;
use crate::snapshot::Read;
use crate::store::Store;

/// Every key keeps its last plan, so only the start of a long one is kept.
const LINES: usize = 20;

/// Where one key stands with one controller.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Explanation {
    /// The plugin's name.
    pub plugin: String,
    /// The controller's name.
    pub controller: String,
    /// `namespace/name` or `name`.
    pub key: String,
    /// `running`, `awaiting-write`, `queued`, `backing-off`, `done`, `filtered`, `not-granted`,
    /// `absent` or `not-synced`.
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

/// What is kept of a key's latest run. It holds no body.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct LastRun {
    /// When, in milliseconds since the Unix epoch.
    pub at_ms: u64,
    /// The component that ran.
    pub digest: Arc<str>,
    /// Its actions, in a few words each.
    pub actions: Vec<String>,
    /// How many of its requests failed.
    pub failed: usize,
    /// The trap, the refusal, or the verdict unless that was done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
}

/// The figures of one controller's queue.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Load {
    /// The plugin's name.
    pub plugin: Arc<str>,
    /// The controller's name.
    pub controller: String,
    /// Keys that it has a record of.
    pub keys: usize,
    /// Keys that are due and not running.
    pub depth: usize,
    /// Keys whose last run failed.
    pub failing: usize,
    /// How often a key has been queued.
    pub adds: u64,
    /// Keys that wait for the cache to show their writes.
    pub awaiting: usize,
    /// Such waits that have ended.
    pub waits: u64,
    /// The time that they took.
    pub waited: Duration,
    /// The time so far of all runs under way.
    pub unfinished: Duration,
    /// That of the oldest.
    pub longest: Duration,
}

impl Plan {
    /// Its actions in a few words each, with repeats folded and a long plan cut short.
    pub fn outline(&self) -> Vec<String> {
        let summaries: Vec<_> = self.actions.iter().map(|action| action.effect.summary()).collect();
        fold(&summaries)
    }
}

/// Folds runs of equal lines, and cuts a long list short.
pub fn fold(lines: &[String]) -> Vec<String> {
    let runs = lines.chunk_by(|a, b| a == b).map(|run| match run {
        [single] => single.clone(),
        _ => format!("{} ({} times)", run[0], run.len()),
    });
    let mut runs: Vec<_> = runs.take(LINES + 1).collect();
    if let Some(last) = runs.get_mut(LINES) {
        *last = format!("and more, {} in all", lines.len());
    }
    runs
}

impl Lane {
    /// `targets` is the target kind's store, if the controller has one.
    pub(crate) fn explain(&self, contract: &Contract, key: &Key, targets: Option<&Store>, now: Instant) -> Explanation {
        let standing = self.queue.standing(key, now);
        let waiting = self.waiting.get(key);
        let view = self.controller.and_then(|controller| contract.controllers[controller].target);
        let state = match &standing {
            _ if waiting.is_some() => "awaiting-write",
            Some(standing) if standing.is_active => "running",
            Some(standing) if standing.due_in == Some(Duration::ZERO) => "queued",
            Some(standing) if standing.failures > 0 => "backing-off",
            Some(_) => "done",
            None if view.is_some_and(|view| !contract.views[view].reaches(key)) => "not-granted",
            None if targets.is_some_and(|targets| targets.get(key).is_some()) => "filtered",
            None => "absent",
        };
        let describe = |read: &Read| match read {
            Read::Object(view, key) => format!("{} {key}", contract.views[*view].kind.kind),
            Read::Query(view, selector) => format!("every {}{selector}", contract.views[*view].kind.kind),
        };
        let without_object = |json: &String| {
            let mut outcome: Value = serde_json::from_str(json).ok()?;
            outcome.as_object_mut()?.remove("object");
            Some(outcome)
        };
        let awaited = waiting.iter().flat_map(|waiting| &waiting.report.waits).map(|wait| wait.object.to_string());
        let outcomes = self.memories.get(key).into_iter().flat_map(|memory| &memory.outcomes);
        Explanation {
            plugin: contract.name.to_string(),
            controller: self.name.clone(),
            key: key.to_string(),
            state: state.to_owned(),
            failures: standing.as_ref().map_or(0, |standing| standing.failures),
            due_in_ms: standing.as_ref().and_then(|standing| standing.due_in).map(|due| due.as_millis() as u64),
            awaiting: fold(&awaited.collect::<Vec<_>>()),
            woken_by: standing.and_then(|standing| standing.cause),
            reads: fold(&self.subscriptions.reads(key).iter().map(describe).collect::<Vec<_>>()),
            last_run: self.last_runs.get(key).cloned(),
            outcomes: outcomes.take(LINES).filter_map(without_object).collect(),
        }
    }

    pub(crate) fn load(&self, plugin: &Arc<str>, now: Instant) -> Load {
        let (waits, waited) = self.waits;
        let (plugin, controller) = (plugin.clone(), self.name.clone());
        Load { plugin, controller, awaiting: self.waiting.len(), waits, waited, ..self.queue.load(now) }
    }
}
