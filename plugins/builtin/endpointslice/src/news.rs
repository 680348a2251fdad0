//! Events about a Service's standing conditions. Each is recorded when it arises, not on every run.

use serde::{Deserialize, Serialize};
use trimtab_plugin_common::service::{Backend, Family, Service};
use trimtab_plugin_common::turns::Denials;
use trimtab_sdk::prelude::*;

pub const FAILED: &str = "FailedToUpdateEndpointSlices";
const ENABLED: &str = "TopologyAwareHintsEnabled";
const DISABLED: &str = "TopologyAwareHintsDisabled";

#[derive(PartialEq, Serialize, Deserialize)]
pub struct News {
    reason: String,
    message: String,
}

impl News {
    pub fn node_is_missing(service: &Service, pod: &Backend) -> Self {
        let cause = format!("skipping Pod {}: its Node {:?} does not exist", pod.name(), pod.node_name());
        Self { reason: FAILED.to_owned(), message: failure_message(service, &cause) }
    }

    pub fn of_balancing(result: Result<(), String>, family: Family) -> Self {
        let (reason, text) = match result {
            Ok(()) => (ENABLED, "Topology hints are set".to_owned()),
            Err(why) => (DISABLED, format!("No topology hints, because {why}")),
        };
        Self { reason: reason.to_owned(), message: format!("{text}, addressType: {}", family.name()) }
    }
}

pub fn failure_message(service: &Service, cause: &str) -> String {
    format!("Error updating Endpoint Slices for Service {}: {cause}", ObjectRef::from(service).key)
}

/// Records what is new since `before`. Without a memo, only a run that writes has anything new to
/// tell, so a restart is silent.
pub fn announce(plan: &mut Plan, news: &[News], before: Option<&Memo>, writes: &[Handle]) {
    let known = match before {
        Some(memo) => &memo.news[..],
        None if writes.is_empty() => return,
        None => &[],
    };
    for (at, item) in news.iter().enumerate() {
        if !known.contains(item) && !news[..at].contains(item) {
            let record = if item.reason == ENABLED { Plan::event } else { Plan::warning };
            record(plan, &item.reason, &item.message).after(writes.iter().copied());
        }
    }
    if known.iter().any(|item| item.reason == ENABLED) && news.iter().all(|item| item.reason == FAILED) {
        plan.warning(DISABLED, "The topology mode is no longer Auto").after(writes.iter().copied());
    }
}

/// What a key remembers: a line of JSON, then the trigger time's bytes. Any denials follow the news after a tab.
#[derive(Default)]
pub struct Memo<'a> {
    pub news: Vec<News>,
    pub denials: Denials,
    pub trigger: &'a [u8],
}

impl<'a> Memo<'a> {
    pub fn read(bytes: &'a [u8]) -> Option<Self> {
        let end = bytes.iter().position(|byte| *byte == b'\n')?;
        let mut parts = str::from_utf8(&bytes[..end]).ok()?.split('\t');
        let news = serde_json::from_str(parts.next()?).ok()?;
        let denials = parts.next().and_then(|json| serde_json::from_str(json).ok()).unwrap_or_default();
        Some(Self { news, denials, trigger: &bytes[end + 1..] })
    }

    pub fn write(&self) -> Result<Vec<u8>> {
        let mut line = serde_json::to_string(&self.news)?;
        if !self.denials.is_empty() {
            line = format!("{line}\t{}", serde_json::to_string(&self.denials)?);
        }
        Ok([line.as_bytes(), b"\n", self.trigger].concat())
    }
}
