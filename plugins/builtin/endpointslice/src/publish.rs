//! Turning drafts into requests.

use serde::Serialize;
use serde_json::Value;
use trimtab_plugin_common::service::{Family, Port, Service};
use trimtab_plugin_common::trigger_time::ANNOTATION;
use trimtab_plugin_common::turns::Turns;
use trimtab_sdk::prelude::*;
use trimtab_sdk::{Request, Step, merge_diff};

use crate::moves::Moves;
use crate::news::{FAILED, failure_message};
use crate::packing::{Draft, Packed};
use crate::slice::{Endpoint, Slice};

/// The most requests in one plan. They wake the key again, which then plans the rest.
const BURST: usize = 500;

/// The body of a create, or of a merge patch, which leaves other people's metadata alone.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Body<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    metadata: Option<Value>,
    address_type: &'static str,
    ports: &'a [Port<'a>],
    endpoints: &'a [Endpoint<'a>],
}

/// The slices to write and to delete.
#[derive(Default)]
pub struct Changes<'a> {
    written: Vec<(Family, Draft<'a>)>,
    deleted: Vec<Meta>,
}

impl<'a> Changes<'a> {
    pub fn add(&mut self, family: Family, packed: Packed<'a>) {
        self.written.extend(packed.drafts.into_iter().filter(|draft| draft.changed).map(|draft| (family, draft)));
        self.deleted.extend(packed.spare);
    }

    pub fn remove(&mut self, slices: Vec<Slice>) {
        self.deleted.extend(slices.into_iter().map(|slice| slice.metadata));
    }

    /// Plans creates, then updates, then deletes, so that an endpoint reaches a new slice before it leaves its old one.
    pub fn publish(
        mut self,
        plan: &mut Plan,
        service: &Service,
        labels: &Labels,
        trigger: Option<Time>,
        mut moves: Moves,
        turns: &mut Turns,
    ) -> Vec<Handle> {
        let annotations = Labels::from_iter(trigger.map(|time| (ANNOTATION.to_owned(), time.to_string())));
        let wanted = json!({"labels": labels, "annotations": annotations});
        let mut fresh = wanted.clone();
        fresh["generateName"] = format!("{}-", service.name()).into();
        fresh["ownerReferences"] = json!([OwnerReference::to(service)]);
        let place = |name: &str| ObjectRef::to::<Slice>(service.namespace(), name);
        let failure = Notice::new(FAILED, failure_message(service, "{error}"));

        self.written.retain(|(_, draft)| draft.held.is_some() || !service.is_deleting());
        turns.sort(&mut self.written, |(family, draft)| (family.name(), draft.ports.clone()));
        self.written.sort_by_key(|(_, draft)| draft.held.is_some());
        let (mut creates, mut updates) = (Vec::new(), Vec::new());
        for (family, Draft { held, ports, endpoints, .. }) in self.written.into_iter().take(BURST) {
            let body = |metadata| Body { metadata, address_type: family.name(), ports: &ports, endpoints: &endpoints };
            let Some(mut held) = held else {
                let step = plan.create(place(""), body(Some(fresh.clone()))).tolerate_reason("NamespaceTerminating");
                let create = in_turn(step, turns.take((family.name(), &ports))).on_failure(failure.clone()).handle();
                moves.note(create, &endpoints);
                creates.push(create);
                continue;
            };
            held.annotations.retain(|key, _| key == ANNOTATION);
            let metadata = merge_diff(&json!({"labels": held.labels, "annotations": held.annotations}), &wanted);
            let step = plan.merge_patch(place(&held.name), body(metadata)).tolerate(404);
            let step = in_turn(step, turns.take(&held.name)).on_failure(failure.clone());
            let update = step.after(moves.awaited(&creates, &held.name, &endpoints)).handle();
            moves.note(update, &endpoints);
            updates.push(update);
        }
        let mut writes = [creates, updates].concat();
        let delete = |slice: &Meta| {
            plan.delete(place(&slice.name))
                .on_failure(failure.clone())
                .after(moves.awaited(&writes, &slice.name, &[]))
                .handle()
        };
        let deletes: Vec<Handle> = self.deleted.iter().take(BURST - writes.len()).map(delete).collect();
        writes.extend(deletes);
        writes
    }
}

fn in_turn(step: Step<'_, Request>, id: Option<String>) -> Step<'_, Request> {
    id.into_iter().fold(step, Step::id)
}
