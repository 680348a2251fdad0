//! Writes Events, in the background and at best effort.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use serde_json::{Value, json};
use tracing::warn;
use trimtab_core::events::{Correlator, Occurrence, Series};
use trimtab_core::names::{Key, Kind, clip};
use trimtab_core::plan::Verb;
use trimtab_core::wire::Refusal;

use crate::api::{ApiRequest, Channel, Resource};
use crate::backoff::Backoff;
use crate::hub::{lock, now_ms};
use crate::logging::{Repeats, one_line};

const ATTEMPTS: u32 = 8;

/// Takes one plugin's occurrences without ever making it wait.
pub struct Recorder {
    channel: Channel,
    /// The occurrences, and whether a task is writing them.
    pending: Mutex<(Correlator, bool)>,
    repeats: Repeats,
}

impl Recorder {
    /// A recorder that writes through this channel.
    pub fn new(channel: Channel) -> Arc<Self> {
        Arc::new(Self { channel, pending: Mutex::default(), repeats: Repeats::default() })
    }

    /// Queues these for writing.
    pub fn record(self: &Arc<Self>, events: Vec<Occurrence>) {
        if events.is_empty() {
            return;
        }
        let ((correlator, is_writing), now, now_ms) = (&mut *lock(&self.pending), Instant::now(), now_ms());
        for event in events {
            correlator.record(event, now, now_ms);
        }
        if !std::mem::replace(is_writing, true) {
            tokio::spawn(self.clone().write_all());
        }
    }

    fn next(&self) -> Option<Series> {
        let (correlator, is_writing) = &mut *lock(&self.pending);
        let series = correlator.pop();
        *is_writing = series.is_some();
        series
    }

    async fn write_all(self: Arc<Self>) {
        while let Some(series) = self.next() {
            let mut backoff = Backoff::up_to(std::time::Duration::from_secs(10));
            for _ in 0..ATTEMPTS {
                let Err(refusal) = write(&self.channel, &series).await else { break };
                if (refusal.code == 0 || refusal.uncertain) && self.channel.is_open() {
                    backoff.pause().await;
                    continue;
                }
                let is_denial = refusal.code == 403 && !refusal.status["details"]["causes"].is_array();
                if is_denial && self.repeats.is_news(String::new()) {
                    warn!(
                        "cannot record events: {}; grant create and patch on events with RBAC",
                        one_line(refusal.message())
                    );
                }
                break;
            }
        }
    }
}

async fn write(channel: &Channel, series: &Series) -> Result<String, Refusal> {
    let events = Resource {
        kind: Kind::new("v1", "Event"),
        plural: "events".to_owned(),
        namespaced: true,
        short_names: vec![],
        is_watchable: true,
    };
    let (key, body) = event(series);
    if series.is_update {
        let patch = json!({"count": body["count"], "lastTimestamp": body["lastTimestamp"], "message": body["message"]});
        let request = ApiRequest::new(Verb::MergePatch, events.path(&key, None), patch.to_string());
        match channel.send(request.metadata_only()).await.into_result() {
            // Events expire.
            Err(refusal) if refusal.code == 404 => {}
            result => return result,
        }
    }
    let request = ApiRequest::new(Verb::Create, events.collection(key.namespace.as_deref()), body.to_string());
    channel.send(request.metadata_only()).await.into_result()
}

fn event(Series { latest, id, count, first_ms, last_ms, .. }: &Series) -> (Key, Value) {
    let Occurrence { source, about, uid, warning, reason, message } = latest;
    let time = |ms: u64| jiff::Timestamp::from_second((ms / 1000) as i64).unwrap_or_default().to_string();
    let name = format!("{}.{id:x}", clip(&about.key.name, 230).trim_end_matches(['.', '-']));
    let key = Key::new(Some(about.key.namespace.as_deref().unwrap_or("default")), &name);
    let body = json!({
        "apiVersion": "v1",
        "kind": "Event",
        "metadata": {"name": key.name, "namespace": key.namespace},
        "involvedObject": {
            "apiVersion": about.kind.api_version,
            "kind": about.kind.kind,
            "namespace": about.key.namespace,
            "name": about.key.name,
            "uid": uid,
        },
        "type": if *warning { "Warning" } else { "Normal" },
        "reason": reason,
        "message": message,
        "source": {"component": source},
        "reportingComponent": source,
        "count": count,
        "firstTimestamp": time(*first_ms),
        "lastTimestamp": time(*last_ms),
    });
    (key, body)
}
