//! Sends a plan's requests, within the plugin's rate and concurrency.

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError};

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use tracing::debug;
use trimtab_client::{ApiRequest, ScopedClient};
use trimtab_core::api::Verb;
use trimtab_core::execute::{Execution, KeyState, PlannedRequest, Reply, Report};
use trimtab_core::json::count_values;
use trimtab_core::reconcile::Snapshot;
use trimtab_core::text::one_line;
use trimtab_core::validate::{DeletionBudget, ValidatedPlan, is_deletion};

use super::extensions::{Answer, ExtensionRun};
use super::field_managers::take_over;
use super::locate::locate;
use crate::metrics::PluginMetrics;
use crate::outbound::Outbound;
use crate::shared::SharedState;
use crate::signing::SigningKeys;

/// Requests in flight for one plan: fewer than for its plugin, so that other keys get through.
const PER_PLAN: usize = 16;

pub(crate) struct Executor {
    pub client: ScopedClient,
    pub members: BTreeMap<Arc<str>, ScopedClient>,
    pub metrics: Arc<PluginMetrics>,
    pub deletions: Arc<std::sync::Mutex<DeletionBudget>>,
    pub keys: Arc<SigningKeys>,
    pub outbound: Outbound,
    pub earlier_managers: Vec<String>,
}

impl Executor {
    /// Carries the plan out. Also returns whether its answers took so much room that the rest of it was skipped.
    pub async fn execute(
        &self,
        plan: ValidatedPlan,
        snapshot: &Snapshot,
        key_state: &mut KeyState,
        state: &SharedState<impl Clone>,
    ) -> (Report, bool) {
        let limits = &snapshot.plugin.limits;
        let mut undeleted = plan.deletions();
        let mut execution = Execution::new(plan, snapshot, key_state);
        let (mut in_flight, mut kept_bytes, mut is_cut_short) = (FuturesUnordered::new(), 0, false);
        loop {
            while in_flight.len() < PER_PLAN
                && self.client.is_open()
                && let Some(request) = execution.next_request()
            {
                let deletes = is_deletion(request.verb, request.subresource.as_deref());
                in_flight.push(async move { (request.action, deletes, self.answer(request, snapshot, state).await) });
            }
            let Some((action, deletes, (reply, expectations))) = in_flight.next().await else { break };
            undeleted = undeleted.saturating_sub((deletes && may_have_taken_effect(&reply)).into());
            kept_bytes += kept_of(&reply, execution.keeps_answer(action));
            execution.expect(expectations);
            execution.reply(action, reply);
            is_cut_short = is_cut_short || (kept_bytes > limits.output_bytes && execution.skip_the_rest());
        }
        self.deletions.lock().unwrap_or_else(PoisonError::into_inner).give_back(undeleted);
        (execution.finish(), is_cut_short)
    }

    async fn answer(&self, planned: PlannedRequest, snapshot: &Snapshot, state: &SharedState<impl Clone>) -> Answer {
        let client = match planned.object.kind.cluster().map(|name| self.members.get(name).ok_or(name)) {
            Some(Err(name)) => {
                return (Reply::NotSent(format!("the host has no usable cluster named {name}")), Vec::new());
            }
            Some(Ok(member)) => member,
            None => &self.client,
        };
        let Some(extension) = &planned.extension else { return (self.send(client, planned).await, Vec::new()) };
        let Self { deletions, keys, outbound, .. } = self;
        let run = ExtensionRun { client, deletions, keys, outbound, state, snapshot, object: &planned.object };
        // Boxed, so that plain requests do not pay for its size.
        let answer = Box::pin(run.run(extension, planned.body, planned.idempotency_key)).await;
        self.count(extension.name(), &answer.0);
        answer
    }

    fn count(&self, verb: &str, reply: &Reply) {
        let result = if matches!(reply, Reply::Answer(200..=299, _)) { "success" } else { "failure" };
        self.metrics.actions.with_label_values(&[verb, result]).inc();
    }

    async fn send(&self, client: &ScopedClient, planned: PlannedRequest) -> Reply {
        let PlannedRequest { verb, object, subresource, body, field_manager, force, wants_object, .. } = planned;
        let resource = match locate(client, &object).await {
            Ok(resource) => resource,
            Err(cause) => return Reply::NotSent(cause.to_string()),
        };
        let path = match (verb, &subresource) {
            (Verb::Create, None) => resource.collection(object.key.namespace.as_deref()),
            _ => resource.path(&object.key, subresource.as_deref()),
        };
        let mut request = ApiRequest::new(verb, &path, body);
        if !matches!(verb, Verb::Get | Verb::Delete) {
            request = request.with("fieldManager", &field_manager);
        }
        if force {
            request = request.with("force", "true");
        }
        if !wants_object {
            request = request.metadata_only().in_protobuf();
        }
        let may_take_over = verb == Verb::Apply && subresource.is_none() && !self.earlier_managers.is_empty();
        let reply = match may_take_over {
            true => {
                Box::pin(take_over(client, (&resource.kind, &path), &field_manager, &self.earlier_managers)).await.err()
            }
            false => None,
        };
        let reply = match reply {
            Some(refusal) => refusal.into(),
            None => client.send(request).await,
        };
        self.count(verb.name(), &reply);
        if let Reply::Answer(code, body) = &reply {
            debug!(code, subresource, "{} {}", verb.name(), one_line(&object.to_string()));
            // A missing object is answered with a Status, and a missing kind in plain text.
            if *code == 404 && !body.starts_with('{') {
                client.unscoped.forget(&object.kind);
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
