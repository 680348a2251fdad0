//! Writing some of a Pod's or a Node's conditions, without having read the others whole.

use serde_json::Value;
use trimtab_sdk::prelude::*;

/// The `status` of a strategic patch that merges these conditions in. New ones go last, and not first as they would.
pub fn merging(held: &Conditions, changed: &[Condition]) -> Value {
    let added = changed.iter().filter(|condition| held.get(condition.r#type()).is_none());
    let order: Vec<_> = held.iter().chain(added).map(|condition| json!({"type": condition.r#type()})).collect();
    // The patch must list them in that order too.
    let place = |condition: &&Condition| order.iter().position(|entry| entry["type"] == condition.r#type());
    let mut changed: Vec<_> = changed.iter().collect();
    changed.sort_by_key(place);
    json!({"$setElementOrder/conditions": order, "conditions": changed})
}
