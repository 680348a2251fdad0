//! One Pod's claims: making those that it asks for by template, and reserving them if no scheduler has.

use trimtab_sdk::prelude::*;

use crate::objects::{Consumer, ENTRY, Entry, Pod, ResourceClaim, ResourceClaimTemplate};

const FAILED: &str = "FailedResourceClaimCreation";
/// Leaves room in a name of 63 characters for the random part.
const LONGEST_PREFIX: usize = 57;
const MOST_CONSUMERS: usize = 256;

pub fn reconcile(snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(pod) = snapshot.target::<Pod>()?.filter(|pod| !pod.is_deleting() && !pod.is_done()) else { return Ok(()) };
    let own = snapshot.select::<ResourceClaim>(Query::controlled_by(&pod))?;
    let mut statuses = pod.status.resource_claim_statuses.clone();
    for entry in &pod.spec.resource_claims {
        if let Some(name) = &entry.resource_claim_name {
            snapshot.get::<ResourceClaim>(pod.namespace(), name)?.iter().for_each(|claim| reserve(claim, &pod, plan));
            continue;
        }
        let Some(template) = &entry.resource_claim_template_name else { continue };
        let listed = statuses.iter().position(|status| status.name == entry.name);
        let listed_name = match listed.map(|at| &statuses[at].resource_claim_name) {
            // Somebody has decided that this entry needs no claim.
            Some(None) => continue,
            name => name.and_then(Option::as_deref),
        };
        if let Some(claim) = own.iter().find(|claim| Some(claim.name()) == listed_name) {
            reserve(claim, &pod, plan);
        } else if let Some(claim) = own.iter().find(|claim| claim.annotation(ENTRY) == Some(&entry.name)) {
            let status =
                Entry { name: entry.name.clone(), resource_claim_name: Some(claim.name().into()), ..Entry::default() };
            match listed {
                Some(at) => statuses[at] = status,
                None => statuses.push(status),
            }
        } else {
            create(&pod, &entry.name, template, snapshot, plan)?;
        }
    }
    // The whole list, so that no entry can displace another.
    if statuses != pod.status.resource_claim_statuses {
        plan.merge_patch(&pod, json!({"status": {"resourceClaimStatuses": statuses}}))
            .subresource("status")
            .tolerate(404);
    }
    Ok(())
}

fn create(pod: &Pod, entry: &str, template: &str, snapshot: &Snapshot, plan: &mut Plan) -> Result {
    let Some(ResourceClaimTemplate { spec: template, .. }) = snapshot.get(pod.namespace(), template)? else {
        plan.warning(FAILED, format!("PodResourceClaim {entry}: there is no ResourceClaimTemplate {template}"));
        return Ok(());
    };
    let mut metadata = json!({"generateName": prefix(pod.name(), entry), "annotations": {}});
    for member in ["labels", "annotations"].into_iter().filter(|member| template["metadata"][member].is_object()) {
        metadata[member] = template["metadata"][member].clone();
    }
    metadata["annotations"][ENTRY] = entry.into();
    plan.create_child::<ResourceClaim>(pod, "", json!({"metadata": metadata, "spec": template["spec"]}))
        .tolerate_reason("NamespaceTerminating")
        .on_failure(Notice::new(FAILED, format!("PodResourceClaim {entry}: {{error}}")));
    Ok(())
}

/// Where both names do not fit, each is cut in proportion. They are DNS names, so any cut is between characters.
fn prefix(pod: &str, entry: &str) -> String {
    let whole = format!("{pod}-{entry}-");
    if whole.len() <= LONGEST_PREFIX {
        return whole;
    }
    let [pod, entry] = [pod, entry].map(|name| name.get(..name.len() * LONGEST_PREFIX / whole.len()).unwrap_or(name));
    // A dot before a hyphen would make it no name.
    format!("{}-{entry}", pod.trim_end_matches('.'))
}

/// The kubelet starts no Pod that its claims are not reserved for, and a Pod that named its Node has met no scheduler.
fn reserve(claim: &ResourceClaim, pod: &Pod, plan: &mut Plan) {
    let mut consumers = claim.status.reserved_for.clone();
    let is_due = !pod.spec.node_name.is_empty() && claim.status.allocation.is_some() && !claim.is_deleting();
    if is_due && consumers.len() < MOST_CONSUMERS && consumers.iter().all(|consumer| consumer.uid != pod.uid()) {
        let (name, uid) = (pod.name().to_owned(), pod.uid().to_owned());
        consumers.push(Consumer { resource: "pods".to_owned(), name, uid, ..Consumer::default() });
        plan.merge_patch(claim, json!({"status": {"reservedFor": consumers}})).subresource("status");
    }
}
