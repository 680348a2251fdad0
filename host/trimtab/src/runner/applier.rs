//! Sends a plan's requests, within the plugin's rate and concurrency.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tracing::debug;
use trimtab_core::check::Checked;
use trimtab_core::deletions::{Deletions, is_deletion};
use trimtab_core::execution::Execution;
use trimtab_core::limits::count_values;
use trimtab_core::memory::Memory;
use trimtab_core::names::ObjectRef;
use trimtab_core::plan::Verb;
use trimtab_core::report::Report;
use trimtab_core::snapshot::Snapshot;
use trimtab_core::wire::{Outgoing, Reply};

use crate::api::{ApiRequest, Channel, Resource};
use crate::hub::lock;
use crate::logging::one_line;
use crate::metrics::{Meters, Overrun};

/// Requests in flight for one plan: fewer than for its plugin, so that other keys get through.
const PER_PLAN: usize = 16;

pub struct Applier {
    pub channel: Channel,
    pub meters: Arc<Meters>,
    pub deletions: Arc<Mutex<Deletions>>,
}

/// What a plan's requests came to.
pub struct Applied {
    pub report: Report,
    /// Why the rest of the plan was skipped, if its answers took too much room.
    pub cut_short: Option<String>,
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
        let resource = self.channel.resolve(&object.kind).await.map_err(|error| error.to_string())?;
        resource.admits(&object.key).map(|()| resource)
    }

    /// Carries the plan out, unless the deletion budget refuses it.
    pub async fn apply(&self, plan: Checked, snapshot: &Snapshot, memory: &mut Memory) -> Result<Applied, String> {
        let limits = &snapshot.contract.limits;
        let mut undeleted = plan.deletions();
        lock(&self.deletions).take(undeleted, limits.deletions_per_hour, Instant::now()).map_err(|cause| {
            self.meters.overrun(Overrun::Deletions);
            format!("the plan was refused: {cause}")
        })?;
        let mut execution = Execution::new(plan, snapshot, memory);
        let (mut in_flight, mut kept_bytes, mut cut_short) = (FuturesUnordered::new(), 0, None);
        loop {
            while in_flight.len() < PER_PLAN
                && self.channel.is_open()
                && let Some(request) = execution.next_request()
            {
                let deletes = is_deletion(request.verb, request.subresource.as_deref());
                in_flight.push(async move { (request.action, deletes, self.send(request).await) });
            }
            let Some((action, deletes, reply)) = in_flight.next().await else { break };
            undeleted = undeleted.saturating_sub((deletes && may_have_taken_effect(&reply)).into());
            kept_bytes += kept_of(&reply, execution.keeps_answer(action));
            execution.reply(action, reply);
            if kept_bytes > limits.output_bytes && cut_short.is_none() && execution.skip_the_rest() {
                self.meters.overrun(Overrun::Answers);
                cut_short = Some(format!(
                    "the answers to the plan passed the limit of {} bytes, so the rest of it was skipped; \
                     give fewer actions an id",
                    limits.output_bytes
                ));
            }
        }
        lock(&self.deletions).give_back(undeleted);
        Ok(Applied { report: execution.finish(), cut_short })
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

fn may_have_taken_effect(reply: &Reply) -> bool {
    matches!(reply, Reply::Answer(200..=299 | 408 | 500.., _) | Reply::Lost(_))
}

/// About how many bytes of a reply stay until the plan ends. A refusal stays parsed.
fn kept_of(reply: &Reply, keeps_answer: bool) -> usize {
    match reply {
        Reply::Answer(200..=299, body) if keeps_answer => body.len(),
        Reply::Answer(300.., body) => body.len() + 128 * count_values(body),
        _ => 0,
    }
}
