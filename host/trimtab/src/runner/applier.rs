//! Sends a plan's requests, within the plugin's rate and concurrency.

use std::sync::Arc;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tracing::debug;
use trimtab_core::check::Checked;
use trimtab_core::execution::Execution;
use trimtab_core::memory::Memory;
use trimtab_core::names::ObjectRef;
use trimtab_core::plan::Verb;
use trimtab_core::report::Report;
use trimtab_core::snapshot::Snapshot;
use trimtab_core::wire::{Outgoing, Reply};

use crate::api::{ApiRequest, Channel, Resource};
use crate::logging::one_line;
use crate::metrics::Meters;

/// Requests in flight for one plan: fewer than for its plugin, so that other keys get through.
const PER_PLAN: usize = 16;

pub struct Applier {
    pub channel: Channel,
    pub meters: Arc<Meters>,
}

impl Applier {
    /// The part of the check that needs the API server: every write must have a URL.
    pub async fn check(&self, plan: &Checked) -> Result<(), String> {
        for object in plan.written() {
            self.locate(object).await.map_err(|cause| format!("the plan was refused: {cause}"))?;
        }
        Ok(())
    }

    async fn locate(&self, object: &ObjectRef) -> Result<Arc<Resource>, String> {
        let resource = self.channel.api.resolve(&object.kind).await.map_err(|error| error.to_string())?;
        resource.admits(&object.key).map(|()| resource)
    }

    pub async fn apply(&self, plan: Checked, snapshot: &Snapshot, memory: &mut Memory) -> Report {
        let mut execution = Execution::new(plan, snapshot, memory);
        let mut in_flight = FuturesUnordered::new();
        loop {
            while in_flight.len() < PER_PLAN
                && self.channel.fence.is_open()
                && let Some(request) = execution.next_request()
            {
                in_flight.push(async move { (request.action, self.send(request).await) });
            }
            match in_flight.next().await {
                Some((action, reply)) => execution.reply(action, reply),
                None => return execution.finish(),
            }
        }
    }

    async fn send(&self, outgoing: Outgoing) -> Reply {
        let Outgoing { verb, object, subresource, body, field_manager, force, wants_object, .. } = outgoing;
        let resource = match self.locate(&object).await {
            Ok(resource) => resource,
            Err(cause) => return Reply::NotSent(cause),
        };
        let path = match (verb, &subresource) {
            (Verb::Create, None) => resource.collection(object.key.namespace.as_deref()),
            _ => resource.path(&object.key, subresource.as_deref()),
        };
        let mut request = ApiRequest::new(verb, path, body);
        if !matches!(verb, Verb::Get | Verb::Delete) {
            request = request.with("fieldManager", &field_manager);
        }
        if force {
            request = request.with("force", "true");
        }
        if !wants_object {
            request = request.metadata_only();
        }
        let reply = self.channel.send(request).await;
        let result = if matches!(reply, Reply::Answer(200..=299, _)) { "success" } else { "failure" };
        self.meters.actions.with_label_values(&[verb.name(), result]).inc();
        if let Reply::Answer(code, body) = &reply {
            debug!(code, subresource, "{} {}", verb.name(), one_line(&object.to_string()));
            // A missing object is answered with a Status, and a missing kind in plain text.
            if *code == 404 && !body.starts_with('{') {
                self.channel.api.forget(&object.kind);
            }
        }
        reply
    }
}
