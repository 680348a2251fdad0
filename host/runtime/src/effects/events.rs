//! Writes Events, in the background and at best effort.

use std::sync::Arc;
use std::time::Instant;

use parking_lot::Mutex;
use serde_json::{Value, json};
use tracing::warn;
use trimtab_client::{ApiRequest, Backoff, LogDedup, Resource, ScopedClient};
use trimtab_core::api::{Key, Kind, Verb};
use trimtab_core::execute::{ApiError, Correlator, EventSeries};
use trimtab_core::reconcile::EventRecord;
use trimtab_core::text::{clip, one_line};

use crate::clock::now_ms;

const ATTEMPTS: u32 = 8;

/// Takes one plugin's Events without ever making it wait.
pub struct Recorder {
    client: ScopedClient,
    /// The Events, and whether a task is writing them.
    pending: Mutex<(Correlator, bool)>,
    dedup: LogDedup,
}

impl Recorder {
    /// A recorder that writes through this client.
    pub fn new(client: ScopedClient) -> Arc<Self> {
        Arc::new(Self { client, pending: Mutex::default(), dedup: LogDedup::default() })
    }

    /// Queues these for writing.
    pub fn record(self: &Arc<Self>, events: Vec<EventRecord>) {
        if events.is_empty() {
            return;
        }
        let (now, wall_clock) = (Instant::now(), now_ms());
        let (correlator, is_writing) = &mut *self.pending.lock();
        for event in events {
            correlator.record(event, now, wall_clock);
        }
        if !std::mem::replace(is_writing, true) {
            tokio::spawn(self.clone().write_all());
        }
    }

    fn next(&self) -> Option<EventSeries> {
        let (correlator, is_writing) = &mut *self.pending.lock();
        let series = correlator.pop();
        *is_writing = series.is_some();
        series
    }

    async fn write_all(self: Arc<Self>) {
        while let Some(series) = self.next() {
            let mut backoff = Backoff::up_to(std::time::Duration::from_secs(10));
            for _ in 0..ATTEMPTS {
                let Err(refusal) = write(&self.client, &series).await else { break };
                if (refusal.code == 0 || refusal.uncertain) && self.client.is_open() {
                    backoff.pause().await;
                    continue;
                }
                let is_denial = refusal.code == 403 && !refusal.status["details"]["causes"].is_array();
                if is_denial && self.dedup.is_new(String::new()) {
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

async fn write(client: &ScopedClient, series: &EventSeries) -> Result<String, ApiError> {
    let events = Resource {
        kind: Kind::new("v1", "Event"),
        plural: "events".to_owned(),
        namespaced: true,
        short_names: vec![],
        is_watchable: true,
        verbs: vec![],
    };
    let (key, body) = event(series);
    if series.is_update {
        let patch = json!({"count": body["count"], "lastTimestamp": body["lastTimestamp"], "message": body["message"]});
        let request = ApiRequest::new(Verb::MergePatch, events.path(&key, None), patch.to_string());
        match client.send(request.metadata_only().in_protobuf()).await.into_result() {
            // Events expire.
            Err(refusal) if refusal.code == 404 => {}
            result => return result,
        }
    }
    let request = ApiRequest::new(Verb::Create, events.collection(key.namespace.as_deref()), body.to_string());
    client.send(request.metadata_only().in_protobuf()).await.into_result()
}

fn event(EventSeries { latest, id, count, first_ms, last_ms, .. }: &EventSeries) -> (Key, Value) {
    let EventRecord { source, about, uid, warning, reason, message } = latest;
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
