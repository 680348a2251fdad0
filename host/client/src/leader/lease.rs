//! One candidate's dealings with one Lease. Every write is conditional on what it last saw.

use std::sync::Arc;
use std::time::Duration;

use serde_json::{Value, json};
use tokio::time::Instant;
use trimtab_core::api::Verb;
use trimtab_core::execute::ApiError;

use crate::client::Client;
use crate::request::ApiRequest;

pub(super) struct Lease {
    client: Arc<Client>,
    collection: String,
    name: String,
    identity: String,
    duration: Duration,
    /// The object, and when its spec was first seen as it is. Others' clocks are never trusted.
    seen: Option<(Value, Instant)>,
}

impl Lease {
    pub fn new(client: Arc<Client>, namespace: &str, name: &str, duration: Duration) -> Self {
        let host = std::fs::read_to_string("/proc/sys/kernel/hostname").unwrap_or_else(|_| "trimtab".to_owned());
        // One for each candidacy, so that a plugin that comes back waits for its own predecessor.
        let identity = format!("{}_{:032x}", host.trim(), rand::random::<u128>());
        let collection = format!("/apis/coordination.k8s.io/v1/namespaces/{namespace}/leases");
        Self { client, collection, name: name.to_owned(), identity, duration, seen: None }
    }

    /// Reads the Lease.
    pub async fn refresh(&mut self) -> Result<(), ApiError> {
        match self.send(Verb::Get, Value::Null).await {
            Err(refusal) if refusal.code == 404 => {
                // Its holder may be acting still, so a deleted Lease has to run out like any other.
                self.seen.iter_mut().for_each(|(lease, _)| lease["metadata"] = json!({"name": self.name}));
                Ok(())
            }
            result => result,
        }
    }

    /// Who held it when it was last seen.
    pub fn holder(&self) -> Option<&str> {
        self.seen.as_ref()?.0["spec"]["holderIdentity"].as_str().filter(|holder| !holder.is_empty())
    }

    pub fn is_ours(&self) -> bool {
        self.holder() == Some(&self.identity)
    }

    /// When it may be taken, unless it changes. Absent if that is now.
    pub fn held_until(&self) -> Option<Instant> {
        let (lease, since) = self.seen.as_ref().filter(|_| self.holder().is_some() && !self.is_ours())?;
        let duration = lease["spec"]["leaseDurationSeconds"].as_u64().map_or(self.duration, Duration::from_secs);
        Some(*since + duration).filter(|until| *until > Instant::now())
    }

    /// Takes or renews it.
    pub async fn claim(&mut self) -> Result<(), ApiError> {
        let now = jiff::Timestamp::now().strftime("%Y-%m-%dT%H:%M:%S%.6fZ").to_string();
        let mut lease =
            self.seen.as_ref().map_or_else(|| json!({"metadata": {"name": self.name}}), |(lease, _)| lease.clone());
        let spec = &mut lease["spec"];
        if !self.is_ours() {
            spec["leaseTransitions"] = spec["leaseTransitions"].as_u64().map_or(0, |count| count + 1).into();
            spec["acquireTime"] = now.as_str().into();
            spec["holderIdentity"] = self.identity.as_str().into();
        }
        spec["renewTime"] = now.into();
        spec["leaseDurationSeconds"] = (self.duration.as_secs_f64().ceil() as u64).into();
        self.send(if lease["metadata"]["resourceVersion"].is_null() { Verb::Create } else { Verb::Replace }, lease)
            .await
    }

    /// Frees it, if it is still ours.
    pub async fn release(&mut self) -> Result<(), ApiError> {
        // A renewal that was cut short may have changed its version.
        self.refresh().await?;
        let Some((mut lease, _)) = self.seen.clone().filter(|_| self.is_ours()) else { return Ok(()) };
        lease["spec"]["holderIdentity"] = "".into();
        self.send(Verb::Replace, lease).await
    }

    async fn send(&mut self, verb: Verb, body: Value) -> Result<(), ApiError> {
        let path =
            if verb == Verb::Create { self.collection.clone() } else { format!("{}/{}", self.collection, self.name) };
        let body = if body.is_null() { String::new() } else { body.to_string() };
        let answer = self.client.send(&ApiRequest::new(verb, path, body)).await.into_result()?;
        let lease = serde_json::from_str::<Value>(&answer).ok().filter(|lease| lease["spec"].is_object());
        let lease = lease.ok_or_else(|| ApiError::new(0, "NoAnswer", "the answer is not a Lease"))?;
        let unchanged = self.seen.take().filter(|(old, _)| old["spec"] == lease["spec"]);
        self.seen = Some((lease, unchanged.map_or_else(Instant::now, |(_, since)| since)));
        Ok(())
    }
}
